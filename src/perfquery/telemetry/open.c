/* Sets telemetry up and takes it down: everything that allocates. */
#include <fcntl.h>
#include <unistd.h>

#include "perfquery/telemetry/telemetry.h"
#include "util/thread.h"

#define DEFAULT_MAX_SCOPES 256
#define MOST_SCOPES 65536

static bool
allocate_slot(const struct pq_telemetry *telemetry, struct pq_frame_slot *slot)
{
	size_t scopes = telemetry->options.max_scopes;

	slot->scopes = calloc(scopes, sizeof(*slot->scopes));
	slot->scope_list = calloc(scopes, sizeof(*slot->scope_list));
	slot->counters = calloc(telemetry->counter_count + 1, sizeof(*slot->counters));
	if (!slot->scopes || !slot->scope_list || !slot->counters)
		return false;
	for (size_t i = 0; i < scopes; i++) {
		slot->scopes[i].scope.name = slot->scopes[i].name;
		slot->scope_list[i] = &slot->scopes[i].scope;
	}
	slot->frame.scopes = slot->scope_list;
	slot->frame.counters = slot->counters;
	slot->frame.counter_count = telemetry->counter_count;
	return true;
}

static void
release_slot(struct pq_frame_slot *slot)
{
	free(slot->scopes);
	free(slot->scope_list);
	free(slot->counters);
}

static int
open_recording(struct pq_telemetry *telemetry, const char *path)
{
	telemetry->recording_fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (telemetry->recording_fd < 0) {
		int error = errno;

		return pq_fail(telemetry->context, -error, "cannot create %s: %s", path,
			       strerror(error));
	}
	return pq_writer_create(telemetry->context, telemetry->recording_fd, NULL,
				&telemetry->writer);
}

static int
open_gl(struct pq_telemetry *telemetry)
{
	if (!pq_gl_load(&telemetry->gl, telemetry->options.get_proc_address))
		return pq_fail(
			telemetry->context, -EINVAL,
			"telemetry was given get_proc_address, but no GL context is current");

	int ret = pq_gl_pool_create(&telemetry->gl, PQ_STAMP_CAPACITY, &telemetry->pool);
	if (ret != -ENOTSUP)
		return ret ? pq_fail_memory(telemetry->context) : 0;
	pq_log(telemetry->context, PQ_LOG_WARNING,
	       "this GL driver has no timer queries, so GPU times are unknown");
	return 0;
}

static int
start_worker(struct pq_telemetry *telemetry)
{
	int ret = thread_start_in_background(&telemetry->worker, pq_telemetry_work, telemetry);

	telemetry->has_worker = !ret;
	return ret ? pq_fail(telemetry->context, ret, "cannot start a thread: %s", strerror(-ret))
		   : 0;
}

static int
set_up(struct pq_telemetry *telemetry)
{
	const struct pq_telemetry_options *options = &telemetry->options;
	const struct pq_context_options logging = { sizeof(logging), options->log, options->user };

	int ret = pq_context_create(&logging, &telemetry->context);
	if (!ret && options->max_scopes > MOST_SCOPES)
		ret = pq_fail(telemetry->context, -EINVAL, "max_scopes is at most %d", MOST_SCOPES);
	if (!ret && options->get_proc_address)
		ret = open_gl(telemetry);
	if (ret)
		return ret;
	while (options->counters && options->counters[telemetry->counter_count])
		telemetry->counter_count++;
	for (size_t i = 0; i < PQ_FRAME_RING; i++) {
		if (!allocate_slot(telemetry, &telemetry->ring[i]) ||
		    (!options->on_frame && !allocate_slot(telemetry, &telemetry->outbox[i])))
			return pq_fail_memory(telemetry->context);
	}
	if (options->recording_path && (ret = open_recording(telemetry, options->recording_path)))
		return ret;
	if (telemetry->counter_count &&
	    !(telemetry->source = pq_counter_source_create_portable(telemetry)))
		telemetry->source = pq_counter_source_create_oa(telemetry);
	return start_worker(telemetry);
}

int
pq_telemetry_open(const struct pq_telemetry_options *given, struct pq_telemetry **out)
{
	struct pq_telemetry_options options;

	if (!copy_sized(&options, sizeof(options), given))
		return -EINVAL;
	if (!options.max_scopes)
		options.max_scopes = DEFAULT_MAX_SCOPES;

	struct pq_telemetry *telemetry = calloc(1, sizeof(*telemetry));
	if (!telemetry)
		return -ENOMEM;
	telemetry->options = options;
	telemetry->recording_fd = -1;
	telemetry->pid = getpid();
	telemetry->render_tid = gettid();

	int ret = set_up(telemetry);
	if (ret) {
		pq_telemetry_close(telemetry);
		return ret;
	}
	pq_telemetry_start_marks(telemetry);
	*out = telemetry;
	return 0;
}

void
pq_telemetry_close(struct pq_telemetry *telemetry)
{
	if (!telemetry)
		return;
	if (telemetry->has_worker) {
		pq_telemetry_finish_marks(telemetry);
		pq_store(&telemetry->must_stop, true);
		pthread_join(telemetry->worker, NULL);
	}
	if (telemetry->source)
		telemetry->source->destroy(telemetry->source);
	if (telemetry->writer)
		pq_writer_finish(telemetry->writer);
	pq_writer_destroy(telemetry->writer);
	if (telemetry->recording_fd >= 0)
		close(telemetry->recording_fd);
	pq_gl_pool_destroy(telemetry->pool, true);
	for (size_t i = 0; i < PQ_FRAME_RING; i++) {
		release_slot(&telemetry->ring[i]);
		release_slot(&telemetry->outbox[i]);
	}
	pq_context_destroy(telemetry->context);
	free(telemetry);
}
