/* The one loop: it waits for the command, and moves what the sources give to the writer. */
#include <perfquery/stream.h>
#include <unistd.h>

#include "perfquery/recording/batch-records.h"
#include "perfquery/recording/call-records.h"
#include "perfquery/recording/writer.h"
#include "recorder/ending.h"
#include "recorder/flight.h"
#include "recorder/ranges.h"

#define POLL_NS (10 * NS_PER_MS)
/* A ring that fills gives way to a larger one, whose new pages cost the program time. */
#define BUSY_POLL_NS NS_PER_MS
#define BUSY_RECORDS 1000
/* For children to end once they are told to, and then for the batches of those that do not. */
#define PATIENCE_NS NS_PER_S

/* Batches come before the units, which count for them. */
const struct source *const recorder_sources[SOURCE_COUNT] = {
	&source_of_calls,  &source_of_lines, &source_of_batches,
	&source_of_events, &source_of_units, &source_of_stacks,
};

#define for_each_source(i, recorder, function)                                                     \
	for (size_t i = 0; i < SOURCE_COUNT; i++)                                                  \
		if ((recorder)->states[i] && recorder_sources[i]->function)

/* For the ending, and for slow frames. */
static void
follow_frames(struct recorder *recorder, const struct pq_record *record)
{
	struct slow_frame frame;

	ending_observe(recorder->ending, record);
	if (recorder_frames_add(&recorder->frames, record, &frame) > 0)
		ranges_keep_around(recorder->ranges, &frame);
}

void
recorder_take_record(void *user, const struct pq_record *record)
{
	struct recorder *recorder = user;
	struct pq_record plain = *record;

	plain.type &= ~PQ_RECORD_KEEP;
	if (plain.type == CAPTURE_MESSAGE_LOG)
		recorder_keep_message(recorder, record);
	if (recorder->has_stopped)
		return;
	if (recorder->ending && plain.type != PQ_RECORD_CALL)
		follow_frames(recorder, &plain);
	for_each_source(i, recorder, observe)
		recorder_sources[i]->observe(recorder->states[i], &plain);
	if (plain.type >= CAPTURE_FIRST_MESSAGE && plain.type <= CAPTURE_LAST_MESSAGE)
		return;
	if (recorder->options.observe)
		recorder->options.observe(recorder->options.observer, &plain);
	recorder->record_count++;
	/* The writer keeps its first error. */
	pq_writer_forward(recorder->writer, record);
}

int
recorder_take_reports(void *user, const struct pq_kernel_reports *reports)
{
	struct recorder *recorder = user;

	for_each_source(i, recorder, observe_reports)
		recorder_sources[i]->observe_reports(recorder->states[i], reports);
	return recorder_write_reports(recorder, reports);
}

/* The command runs on. */
static void
stop(struct recorder *recorder)
{
	recorder->has_stopped = true;
	spool_stop_listening(&recorder->spool);
	spool_set_paused(&recorder->spool, true);
	if (recorder->pid)
		recorder_warn(recorder, "recording has stopped; waiting for the command");
}

/* Flushed each time, so that a recorder that is killed has lost only the last moment. */
void
recorder_collect(struct recorder *recorder, bool is_due)
{
	int ret = 0;

	if (!recorder->has_stopped)
		recorder_drain_stream(recorder, is_due);
	spool_drain(&recorder->spool);
	if (recorder->has_stopped)
		return;
	for_each_source(i, recorder, poll)
		ret = ret ? ret : recorder_sources[i]->poll(recorder->states[i], is_due);
	if (ret || pq_writer_flush(recorder->writer))
		stop(recorder);
}

void
recorder_note_lost_records(struct recorder *recorder)
{
	uint32_t lost = spool_get_lost_count(&recorder->spool);
	uint32_t refused = recorder->spool.reader.refused_count;

	if (lost != recorder->told_lost_count)
		recorder_note_missing(recorder, "records",
				      "%u records found no room on their way from the program: the "
				      "recorder fell behind, or `ulimit -f` or `-n` is too low",
				      lost);
	if (refused != recorder->told_refused_count)
		recorder_note_missing(
			recorder, "damaged",
			"%u records were damaged on their way: the program has written "
			"over the memory that it shares with the recorder",
			refused);
	recorder->told_lost_count = lost;
	recorder->told_refused_count = refused;
}

static int
write_flight(struct recorder *recorder, const struct record_file *file)
{
	int ret = pq_writer_flush(recorder->writer);

	ret = ret ? ret : flight_dump(recorder->flight, file->fd);
	return ret ? pq_fail(recorder->context, ret, "cannot write %s: %s", file->path,
			     strerror(-ret))
		   : 0;
}

/* A dump that fails has said so, and the next may work. */
static void
dump_flight(struct recorder *recorder)
{
	struct record_file file;
	char *path = recorder->outcome->dumped_path;
	unsigned int number = 0;

	do
		snprintf(path, PATH_MAX, "%s.%u", recorder->options.path, ++number);
	while (access(path, F_OK) == 0);
	recorder_collect(recorder, true);
	recorder_note_lost_records(recorder);
	recorder_write_stacks(recorder, NULL, NULL);
	if (record_file_open(&file, recorder->context, &recorder->launcher->user, path) ||
	    (write_flight(recorder, &file) | record_file_close(&file, recorder->context, true)))
		*path = '\0';
}

/* A reader lends a record only once the next has begun. */
static void
end_interval(struct recorder *recorder)
{
	uint64_t now_ns = monotonic_ns(), interval_ns = recorder->options.interval_ns;
	const uint64_t elapsed_ns = now_ns - recorder->start_ns;

	if (spool_get_lost_count(&recorder->spool) || recorder->children.unmeasured.count)
		pq_writer_add_flags(recorder->writer, PQ_RESULT_INCOMPLETE);
	pq_writer_add(recorder->writer, PQ_RECORD_INTERVAL, &elapsed_ns, sizeof(elapsed_ns));
	pq_writer_add_flags(recorder->writer, 0);
	pq_writer_flush(recorder->writer);
	recorder->interval_count++;
	/* Boundaries that were missed are skipped, so that no interval is a mere sliver. */
	recorder->due_ns +=
		(now_ns - recorder->due_ns + interval_ns / 2) / interval_ns * interval_ns +
		interval_ns;
}

/* Until the next drain, or a signal. The program's requests are answered at once. */
static void
wait_for_turn(struct recorder *recorder)
{
	struct spool *spool = &recorder->spool;
	uint64_t count = recorder->record_count, now_ns = monotonic_ns();
	uint64_t until_ns = MIN(
		now_ns + (count - recorder->polled_count >= BUSY_RECORDS ? BUSY_POLL_NS : POLL_NS),
		recorder->due_ns);

	recorder->polled_count = count;
	spool->polled[0] = (struct pollfd){ recorder->launcher->signal_fd, POLLIN };
	for (; now_ns < until_ns && !spool->polled[0].revents; now_ns = monotonic_ns()) {
		if (ppoll(spool->polled, MAX(spool->polled_count, 1),
			  &(struct timespec){ 0, (long)(until_ns - now_ns) }, NULL) <= 0)
			break;
		spool_serve(spool);
	}
}

static void
watch_command(struct recorder *recorder)
{
	int status = -1;

	if (!children_poll(&recorder->children, recorder->pid, &status) && !recorder->has_stopped) {
		(void)pq_fail_memory(recorder->context);
		stop(recorder);
	}
	if (status < 0)
		return;
	recorder->outcome->command_status = status;
	recorder->pid = 0;
	recorder->ended_ns = monotonic_ns();
}

static bool
repeats(struct recorder *recorder)
{
	if (recorder->outcome->command_status || recorder->launcher->must_stop)
		return false;
	for_each_source(i, recorder, repeats) {
		if (recorder_sources[i]->repeats(recorder->states[i]))
			return recorder_launch(recorder) == 0;
	}
	return false;
}

static bool
has_ended(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	bool must_stop = recorder->launcher->must_stop;

	if (!options->command)
		return must_stop || recorder->has_stopped || recorder->has_stream_failed ||
		       (options->duration_ns && !recorder->ranges &&
			monotonic_ns() - recorder->start_ns >= options->duration_ns) ||
		       (options->interval_limit &&
			recorder->interval_count >= options->interval_limit);
	watch_command(recorder);
	if (recorder->pid || recorder->has_stopped)
		return !recorder->pid;

	const struct child *child = children_find_living(&recorder->children);
	if (!child)
		return !repeats(recorder);
	if (monotonic_ns() - recorder->ended_ns < PATIENCE_NS)
		return false;
	if (!must_stop && !recorder->has_told_of_wait)
		recorder_warn(recorder,
			      "the command has ended, but %s (pid %d), which it started, has not; "
			      "following it until it ends, or until Ctrl-C",
			      child->name, child->pid);
	recorder->has_told_of_wait = true;
	return must_stop;
}

static bool
is_waiting(const struct recorder *recorder)
{
	for_each_source(i, recorder, is_waiting) {
		if (recorder_sources[i]->is_waiting(recorder->states[i]))
			return true;
	}
	return false;
}

/* A child that lives on may have snapshots in flight, which need the stream open. */
static void
settle(struct recorder *recorder)
{
	uint64_t until_ns = monotonic_ns() + PATIENCE_NS;

	spool_stop_listening(&recorder->spool);
	for (recorder_collect(recorder, false); is_waiting(recorder) && monotonic_ns() < until_ns;
	     recorder_collect(recorder, false))
		poll(NULL, 0, POLL_NS / NS_PER_MS);
	recorder_collect(recorder, true);
}

static void
note_truncation(struct recorder *recorder)
{
	const struct child *child = children_find_living(&recorder->children);

	if (recorder->is_paused || (recorder->ranges && !ranges_are_active(recorder->ranges)))
		child = NULL;
	if (child && !recorder->has_stopped && !recorder->options.only_serves)
		recorder_warn(recorder, "%s (pid %d) runs on, so the recording is truncated",
			      child->name, child->pid);
	if (child || recorder->has_stopped || (recorder->settings.flags & CAPTURE_EARLIER_PASS))
		pq_writer_add_flags(recorder->writer, PQ_RESULT_TRUNCATED);
}

/* Returns whether any has failed. */
static bool
finish_sources(struct recorder *recorder)
{
	struct ranges *ranges = recorder->ranges;
	struct slow_frame hang;

	/* The stream stands in for a layer that never loaded. */
	bool has_failed = recorder_judge_layer(recorder) && !recorder->stream;
	recorder_note_lost_records(recorder);
	if (ranges && ending_find_slow_frame(recorder->ending, &hang))
		ranges_keep_around(ranges, &hang);
	has_failed |= ranges && ranges_flush(ranges);
	/* They would blame the program for what was never measured. */
	for_each_source(i, recorder, finish)
		has_failed |= (!ranges || ranges_have_begun(ranges)) &&
			      recorder_sources[i]->finish(recorder->states[i]);
	return has_failed || (ranges && !recorder->has_advised && ranges_explain(ranges));
}

/* The command may run on, unmeasured. */
static void
close_recording(struct recorder *recorder)
{
	struct recorder_outcome *outcome = recorder->outcome;

	settle(recorder);
	note_truncation(recorder);

	bool has_failed = finish_sources(recorder);
	ending_write(recorder->ending);
	outcome->has_recording = !(recorder->ranges   ? ranges_finish(recorder->ranges)
				   : recorder->flight ? write_flight(recorder, &recorder->file)
						      : pq_writer_finish(recorder->writer));
	outcome->has_failed = has_failed || !outcome->has_recording || recorder->has_stopped ||
			      recorder->has_stream_failed;
	recorder->is_closed = recorder->has_stopped = true;
}

static void
update_progress(struct recorder *recorder)
{
	struct recorder_progress *progress = &recorder->outcome->progress;

	progress->size_bytes = pq_writer_get_size(recorder->writer);
	progress->record_count = recorder->record_count;
	if (recorder->ranges)
		ranges_get_progress(recorder->ranges, progress);
}

/* Once the last range has ended. */
static bool
await_command(struct recorder *recorder)
{
	recorder_close_sources(recorder);
	spool_drain(&recorder->spool);
	if (!has_ended(recorder))
		return true;
	ending_update(recorder->ending);
	recorder->is_finished = true;
	return false;
}

bool
recorder_step(struct recorder *recorder)
{
	if (recorder->is_finished)
		return false;
	recorder->outcome->dumped_path[0] = '\0';
	wait_for_turn(recorder);
	if (launcher_take_signals(recorder->launcher, recorder->pid,
				  recorder->flight ? SIGUSR2 : 0))
		dump_flight(recorder);
	if (recorder->is_closed)
		return await_command(recorder);

	bool is_last = has_ended(recorder), is_due = monotonic_ns() >= recorder->due_ns;
	recorder->outcome->progress.elapsed_ns = monotonic_ns() - recorder->start_ns;
	if (!is_last)
		recorder_collect(recorder, is_due);
	if (!is_last && recorder->ranges && !recorder->has_stopped && ranges_step(recorder->ranges))
		stop(recorder);
	if (is_last || recorder->must_close ||
	    (recorder->ranges && ranges_are_over(recorder->ranges)))
		close_recording(recorder);
	else if (is_due)
		end_interval(recorder);
	update_progress(recorder);
	recorder->is_finished = is_last || (recorder->is_closed && !recorder->pid);
	return !recorder->is_finished;
}

ptrdiff_t
recorder_read(void *user, void *buffer, size_t size_bytes)
{
	struct recorder *recorder = user;

	while (!recorder->unread.count && recorder_step(recorder))
		continue;

	size_t length = MIN(size_bytes, recorder->unread.count - recorder->read_bytes);
	memcpy(buffer, recorder->unread.items + recorder->read_bytes, length);
	recorder->read_bytes += length;
	if (recorder->read_bytes == recorder->unread.count)
		recorder->read_bytes = recorder->unread.count = 0;
	return (ptrdiff_t)length;
}

void
recorder_close(struct recorder *recorder)
{
	if (!recorder)
		return;
	if (!recorder->is_finished && !recorder->has_stopped)
		stop(recorder);
	while (recorder_step(recorder))
		continue;
	recorder_destroy(recorder, true);
}

void
recorder_run(struct launcher *launcher, const struct recorder_options *options,
	     struct recorder_outcome *outcome)
{
	struct recorder *recorder = recorder_start(launcher, options, outcome);

	while (recorder && recorder_step(recorder))
		continue;
	recorder_close(recorder);
}
