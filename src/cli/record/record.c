/* perfquery-cli record: runs the command, and moves what its sources give into one file. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "cli/record/recorder.h"
#include "perfquery/recording/spool.h"

#define POLL_MS 10

/* A ring that fills gives way to a larger one, whose new pages cost the program time. */
#define BUSY_POLL_MS 1
#define BUSY_RECORDS 1000

#define STATUS_PERIOD_NS (NS_PER_S / 4)

static volatile sig_atomic_t wants_dump;

static void
ask_for_dump(int number)
{
	wants_dump = true;
}

static int
take_record(void *user, const struct pq_record *record)
{
	struct recorder *recorder = user;
	struct pq_record plain = *record;

	plain.type &= ~PQ_RECORD_KEEP;
	for (size_t i = 0; i < recorder->prepared_count; i++) {
		if (recorder->sources[i]->observe)
			recorder->sources[i]->observe(&recorder->session, &plain);
	}
	if (plain.type >= RECORD_FIRST_MESSAGE && plain.type <= RECORD_LAST_MESSAGE)
		return 0;
	recorder->record_count++;
	return pq_writer_forward(recorder->session.writer, record);
}

static int
open_spool(struct recorder *recorder)
{
	const struct view_range *frames = &recorder->session.frames;
	char range[48];

	if (!recorder->session.command)
		return CLI_DONE;
	if (pq_spool_create(cli_context(), &recorder->spool))
		return CLI_FAILED;
	snprintf(range, sizeof(range), "%" PRIu64 "-%" PRIu64, frames->first, frames->last);
	if (setenv(PQ_SPOOL_VARIABLE, pq_spool_get_folder(recorder->spool), 1) ||
	    (frames->is_set ? setenv(PQ_SPOOL_FRAMES_VARIABLE, range, 1)
			    : unsetenv(PQ_SPOOL_FRAMES_VARIABLE)))
		return cli_fail("out of memory");
	return CLI_DONE;
}

static int
open_writer(struct recorder *recorder)
{
	struct record_session *session = &recorder->session;
	struct pq_writer_options options = { .size = sizeof(options) };

	if (recorder->stream) {
		options.device = recorder->device;
		options.set = session->set;
	}
	if (record_file_open(&recorder->file, recorder->path) ||
	    pq_writer_create(cli_context(), recorder->file.fd, &options, &session->writer))
		return CLI_FAILED;
	if (recorder->last_ns) {
		recorder->flight = flight_create(session->writer, recorder->last_ns);
		if (!recorder->flight)
			return cli_fail("out of memory");
	}
	return record_write_facts(recorder);
}

static int
prepare(struct recorder *recorder)
{
	if (record_open_stream(recorder) || open_writer(recorder) || open_spool(recorder))
		return CLI_FAILED;
	for (; recorder->prepared_count < recorder->source_count; recorder->prepared_count++) {
		const struct record_source *source = recorder->sources[recorder->prepared_count];
		int status = source->prepare ? source->prepare(&recorder->session) : CLI_DONE;

		if (status)
			return status;
	}
	return record_tap_stream(recorder);
}

enum step {
	STEP_START,
	STEP_POLL,
	STEP_FINISH,
};

static int
step_sources(struct recorder *recorder, enum step step)
{
	int status = CLI_DONE;

	for (size_t i = 0; i < recorder->prepared_count; i++) {
		const struct record_source *source = recorder->sources[i];
		int (*function)(struct record_session *) = step == STEP_START  ? source->start
							   : step == STEP_POLL ? source->poll
									       : source->finish;

		if (function && function(&recorder->session))
			status = CLI_FAILED;
	}
	return status;
}

/* Flushed each time, so that a recorder that is killed has lost only the last moment. */
static int
collect(struct recorder *recorder, bool is_last)
{
	if (record_drain_stream(recorder, is_last) ||
	    (recorder->spool && pq_spool_drain(recorder->spool, take_record, recorder)) ||
	    step_sources(recorder, STEP_POLL) || pq_writer_flush(recorder->session.writer))
		return CLI_FAILED;
	return CLI_DONE;
}

static void
describe_progress(const struct recorder *recorder, char *text, size_t size_bytes)
{
	char size[32];

	output_format_cell(&cell_uint(pq_writer_get_size(recorder->session.writer)), "bytes", size,
			   sizeof(size));

	int length = snprintf(text, size_bytes, "%.1f s, %s",
			      (double)(monotonic_ns() - recorder->start_ns) / NS_PER_S, size);
	if (recorder->stream)
		length += snprintf(text + length, size_bytes - length, ", %" PRIu64 " samples",
				   recorder->report_count);
	if (recorder->record_count)
		length += snprintf(text + length, size_bytes - length, ", %" PRIu64 " records",
				   recorder->record_count);
	if (recorder->loss_count)
		snprintf(text + length, size_bytes - length, ", %" PRIu64 " gaps",
			 recorder->loss_count);
}

/* The cursor goes back, so that what the command prints covers the line. */
static void
show_status(struct recorder *recorder)
{
	char text[256];

	if (recorder->is_quiet ||
	    monotonic_ns() - MAX(recorder->shown_ns, recorder->start_ns) < STATUS_PERIOD_NS ||
	    !isatty(STDERR_FILENO))
		return;
	recorder->shown_ns = monotonic_ns();
	describe_progress(recorder, text, sizeof(text));
	fprintf(stderr, "\033[Krecording: %s\r", text);
}

static int
note_lost_records(struct recorder *recorder)
{
	uint32_t count = recorder->spool ? pq_spool_get_lost_count(recorder->spool) : 0;

	if (!count)
		return 0;
	cli_say("warning: %u records found no room in %s; the recording is incomplete", count,
		pq_spool_get_folder(recorder->spool));
	return pq_writer_add_flags(recorder->session.writer, PQ_RESULT_INCOMPLETE);
}

/* A dump that fails has said so, and the next may work. */
static void
dump_flight(struct recorder *recorder)
{
	struct record_file file;
	char path[PATH_MAX];
	unsigned int number = 0;

	do
		snprintf(path, sizeof(path), "%s.%u", recorder->path, ++number);
	while (access(path, F_OK) == 0);
	if (note_lost_records(recorder) || collect(recorder, true) || record_file_open(&file, path))
		return;

	int status = flight_dump(recorder->flight, &file);
	if (!record_file_close(&file, true) && !status && !recorder->is_quiet)
		cli_say("wrote %s", path);
}

/* Gives the command's status. When recording fails, the command runs on to its end. */
static int
follow(struct recorder *recorder, int *command_status)
{
	pid_t pid = recorder->session.pid;
	int status = step_sources(recorder, STEP_START);

	for (uint64_t seen_count = 0; !status;) {
		bool is_busy = recorder->record_count - seen_count >= BUSY_RECORDS;

		seen_count = recorder->record_count;
		poll(NULL, 0, is_busy ? BUSY_POLL_MS : POLL_MS);
		if (pid && (*command_status = cli_wait(pid, false)) >= 0)
			return collect(recorder, true);
		if (!pid && (cli_must_stop() ||
			     (recorder->duration_ns &&
			      monotonic_ns() - recorder->start_ns >= recorder->duration_ns)))
			return collect(recorder, true);
		status = collect(recorder, false);
		if (wants_dump && recorder->flight) {
			wants_dump = false;
			dump_flight(recorder);
		}
		show_status(recorder);
	}
	if (pid) {
		cli_say("recording has stopped; waiting for the command");
		*command_status = cli_wait(pid, true);
	}
	return status;
}

static void
summarize(const struct recorder *recorder)
{
	char text[256];

	describe_progress(recorder, text, sizeof(text));
	if (*recorder->file.kept_path)
		cli_say("the earlier %s is now %s", recorder->path, recorder->file.kept_path);
	cli_say("wrote %s%s: %s", recorder->flight ? "the last of the run to " : "", recorder->path,
		text);
}

static int
finish(struct recorder *recorder, bool is_whole)
{
	struct pq_writer *writer = recorder->session.writer;

	if (recorder->shown_ns)
		fputs("\033[K", stderr);

	int status = step_sources(recorder, STEP_FINISH);
	if (note_lost_records(recorder) ||
	    (!is_whole && pq_writer_add_flags(writer, PQ_RESULT_TRUNCATED)))
		status = CLI_FAILED;
	if (recorder->flight
		    ? pq_writer_flush(writer) | flight_dump(recorder->flight, &recorder->file)
		    : pq_writer_finish(writer))
		return CLI_FAILED;
	if (!recorder->is_quiet)
		summarize(recorder);
	return is_whole ? status : CLI_FAILED;
}

static int
run(int argc, char **argv)
{
	struct recorder recorder = { .file.fd = -1 };
	struct record_session *session = &recorder.session;
	int command_status = CLI_DONE;

	record_parse_options(&recorder, argc, argv);
	cli_catch_stop();
	cli_catch_failed_writes();
	cli_catch_signal(SIGUSR2, ask_for_dump);

	int status = prepare(&recorder);
	if (!status && session->command)
		status = cli_spawn(session->command, &session->pid);

	bool has_run = !status;
	recorder.start_ns = monotonic_ns();
	if (has_run)
		status = finish(&recorder, follow(&recorder, &command_status) == CLI_DONE);
	if (record_file_close(&recorder.file, has_run))
		status = CLI_FAILED;
	pq_stream_close(recorder.stream);
	pq_spool_destroy(recorder.spool);
	pq_writer_destroy(session->writer);
	flight_destroy(recorder.flight);
	pq_device_close(recorder.device);
	return command_status ? command_status : status;
}

const struct cli_verb cli_verb_record = {
	.name = "record",
	.summary = "record counters, GL calls, batches or kernel lines to a file",
	.help = record_help,
	.run = run,
};
