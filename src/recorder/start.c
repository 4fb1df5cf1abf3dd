/* Sets a recorder up, starts its command, and takes it all down again. */
#include <fcntl.h>
#include <perfquery/stream.h>
#include <unistd.h>

#include "layer/variables.h"
#include "perfquery/recording/writer.h"
#include "recorder/ending.h"
#include "recorder/flight.h"
#include "recorder/ranges.h"
#include "util/preload.h"

static int
keep_for_reader(void *user, const void *data, size_t size_bytes)
{
	struct recorder *recorder = user;

	if (recorder->options.output == RECORDER_TO_NOTHING)
		return 0;
	return array_append(&recorder->unread, data, size_bytes) ? 0 : -ENOMEM;
}

static int
open_writer(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	struct pq_writer_options of_stream = { sizeof(of_stream), recorder->device, recorder->set };
	int ret = options->output == RECORDER_TO_PATH
			  ? record_file_open(&recorder->file, recorder->context,
					     &recorder->launcher->user, options->path)
			  : 0;

	if (!ret)
		ret = pq_writer_create(recorder->context, recorder->file.fd,
				       recorder->stream ? &of_stream : NULL, &recorder->writer);
	if (ret)
		return ret;
	if (options->output != RECORDER_TO_PATH)
		pq_writer_divert(recorder->writer, keep_for_reader, recorder);
	else if (ranges_are_wanted(options))
		ret = ranges_create(recorder);
	else if (options->last_ns &&
		 !(recorder->flight = flight_create(recorder->writer, options->last_ns)))
		ret = pq_fail_memory(recorder->context);
	if (!ret && options->output == RECORDER_TO_PATH && options->command &&
	    !(recorder->ending = ending_create(recorder)))
		ret = pq_fail_memory(recorder->context);
	return ret ? ret : recorder_write_metadata(recorder);
}

static void
watch_ring(void *user, const struct ring *ring, bool is_gone)
{
	ending_watch_ring(((struct recorder *)user)->ending, ring, is_gone);
}

static void
clean_up_after_death(int socket, void *user)
{
	const struct recorder *recorder = user;
	char byte;

	setsid();
	if (read(socket, &byte, sizeof(byte)) != 0)
		return;
	spool_stop_listening(&recorder->spool);
	closefrom(0);
	spool_remove(&recorder->spool);
	if (recorder->leftover[0])
		rmdir(recorder->leftover);
}

/* `run` inside another verb's command leaves its program to that verb's recorder. */
static int
open_spool(struct recorder *recorder)
{
	const char *outer = getenv(CAPTURE_VARIABLE), *xml = getenv(LAYER_XML_VARIABLE);

	if (recorder->options.only_serves && outer && access(outer, F_OK) == 0)
		recorder->needs_layer = false;
	if (!recorder->needs_layer)
		return 0;
	recorder->spool.reader =
		(struct ring_reader){ recorder->context, recorder_take_record, recorder };
	recorder->spool.answer = recorder_answer;
	recorder->spool.watch = watch_ring;

	int ret = spool_open(&recorder->spool);
	pq_environment_note(recorder->additions, CAPTURE_VARIABLE, recorder->spool.path,
			    PRELOAD_IF_UNSET);
	if (xml)
		pq_environment_note(recorder->additions, LAYER_XML_VARIABLE, xml, PRELOAD_IF_UNSET);
	return ret;
}

static int
prepare(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;

	recorder->additions = open_memstream(&recorder->additions_text, &recorder->additions_bytes);
	if (!recorder->additions)
		return pq_fail_memory(recorder->context);

	int ret = options->only_serves ? recorder_use_layer(recorder)
				       : recorder_open_stream(recorder);
	ret = ret ? ret : open_writer(recorder);
	for (size_t i = 0; !ret && i < SOURCE_COUNT; i++)
		ret = recorder_sources[i]->create(recorder, &recorder->states[i]);
	ret = ret ? ret : open_spool(recorder);
	ret = ret ? ret : recorder_tap_stream(recorder, recorder_take_reports);
	if (ret)
		return ret;
	if ((recorder->needs_layer || recorder->leftover[0]) &&
	    !helper_start(&recorder->janitor, "pq-janitor", clean_up_after_death, recorder))
		return pq_fail(recorder->context, -EAGAIN, "cannot fork: %s", strerror(errno));

	bool finds_unmeasured = recorder->needs_layer && !options->only_serves;
	if (fflush(recorder->additions) ||
	    (options->command &&
	     !children_start(&recorder->children,
			     finds_unmeasured ? strrchr(recorder->spool.path, '/') : NULL)))
		return pq_fail_memory(recorder->context);
	return 0;
}

int
recorder_launch(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	const char *const texts[CAPTURE_TEXT_COUNT] = {
		[CAPTURE_GLOBS] = options->calls,
		[CAPTURE_LINES] = options->lines,
		[CAPTURE_ENVIRONMENT] = recorder->additions_text,
	};
	recorder->spool.has_targets = options->changes_draws;

	int ret = recorder->needs_layer
			  ? spool_publish(&recorder->spool, &recorder->settings, texts)
			  : 0;
	if (ret)
		return ret;

	/* What the command prints must not mix with a recording in a pipe. */
	bool hides_output = options->hides_output || (options->output == RECORDER_TO_PATH &&
						      strcmp(options->path, "-") == 0);
	int null_fd = recorder->settings.flags & CAPTURE_EARLIER_PASS
			      ? open("/dev/null", O_WRONLY | O_CLOEXEC)
			      : -1;
	pid_t pid = launcher_start(recorder->launcher, recorder->command, recorder->additions_text,
				   null_fd >= 0	  ? null_fd
				   : hides_output ? STDERR_FILENO
						  : STDOUT_FILENO);
	if (null_fd >= 0)
		close(null_fd);
	recorder->pid = recorder->last_pid = MAX(pid, 0);
	recorder->outcome->command_status = pid > 0 ? 0 : pid == -ENOENT ? 127 : 126;
	return MIN(pid, 0);
}

void
recorder_close_sources(struct recorder *recorder)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		if (recorder->states[i])
			(recorder_sources[i]->destroy ? recorder_sources[i]->destroy
						      : free)(recorder->states[i]);
		recorder->states[i] = NULL;
	}
	spool_stop_listening(&recorder->spool);
	pq_stream_close(recorder->stream);
	recorder->stream = NULL;
}

void
recorder_destroy(struct recorder *recorder, bool has_run)
{
	recorder_close_sources(recorder);
	spool_close(&recorder->spool);
	helper_stop(&recorder->janitor);
	if (record_file_close(&recorder->file, recorder->context, has_run) || !has_run)
		recorder->outcome->has_failed = true;
	else
		stpcpy(recorder->outcome->kept_path, recorder->file.kept_path);
	pq_writer_destroy(recorder->writer);
	flight_destroy(recorder->flight);
	ranges_destroy(recorder->ranges);
	ending_destroy(recorder->ending);
	recorder_frames_release(&recorder->frames);
	if (!recorder->options.device)
		pq_device_close(recorder->device);
	if (recorder->additions)
		fclose(recorder->additions);
	array_for_each(line, &recorder->messages)
		free(*line);
	children_release(&recorder->children);
	free(recorder->messages.items);
	free(recorder->additions_text);
	free(recorder->unread.items);
	free(recorder);
}

struct recorder *
recorder_start(struct launcher *launcher, const struct recorder_options *options,
	       struct recorder_outcome *outcome)
{
	struct recorder *recorder = malloc(sizeof(*recorder));

	*outcome = (struct recorder_outcome){ .has_failed = !recorder };
	if (!recorder) {
		(void)pq_fail_memory(launcher->context);
		return NULL;
	}
	*recorder = (struct recorder){ launcher->context, launcher,
				       *options,	  outcome,
				       options->device,	  options->set,
				       .file.fd = -1,	  .command = options->command };

	int ret = prepare(recorder);
	recorder->start_ns = monotonic_ns();
	if (!ret && recorder->ranges)
		ret = ranges_start(recorder->ranges);
	if (ret || (options->command && recorder_launch(recorder))) {
		recorder_destroy(recorder, false);
		return NULL;
	}
	recorder->due_ns =
		options->interval_ns ? recorder->start_ns + options->interval_ns : UINT64_MAX;
	return recorder;
}
