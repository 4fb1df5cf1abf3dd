/* Sets telemetry up and takes it down: everything that allocates. */
#include <fcntl.h>
#include <unistd.h>

#include "perfquery/layer-hooks.h"
#include "perfquery/telemetry/telemetry.h"
#include "util/set-aside.h"
#include "util/thread.h"

#define DEFAULT_MAX_SCOPES 256
#define MOST_SCOPES 65536
#define DEFAULT_MAX_THREADS 64
#define MOST_THREADS 1024

/* For a frame and its counted scopes, and a last row that stays unknown. */
static struct pq_measure *
allocate_counters(const struct pq_telemetry *telemetry)
{
	size_t count = (PQ_MAX_COUNTED_SCOPES + 2) * telemetry->counter_count;
	struct pq_measure *counters = calloc(count + 1, sizeof(*counters));

	for (size_t i = 0; counters && i < count; i++)
		counters[i] = PQ_UNKNOWN_MEASURE;
	return counters;
}

static bool
allocate_frames(struct pq_telemetry *telemetry)
{
	for (size_t i = 0; i < PQ_FRAME_RING; i++) {
		struct pq_frame_slot *slot = &telemetry->ring[i];

		if (!(slot->counters = allocate_counters(telemetry)) ||
		    !(telemetry->outbox[i].counters = allocate_counters(telemetry)) ||
		    (telemetry->has_gpu_scopes &&
		     !(slot->gpu_scopes =
			       calloc(telemetry->options.max_scopes, sizeof(*slot->gpu_scopes)))))
			return false;
	}
	telemetry->unposted.counters = allocate_counters(telemetry);
	telemetry->readers = calloc(telemetry->options.max_threads, sizeof(*telemetry->readers));
	return telemetry->unposted.counters && telemetry->readers;
}

static void
release_gathered(struct pq_gathered_frame *frame)
{
	free(frame->scopes.items);
	free(frame->scope_list.items);
	free(frame->counters);
}

static void
release_frames(struct pq_telemetry *telemetry)
{
	for (size_t i = 0; i < PQ_FRAME_RING; i++) {
		free(telemetry->ring[i].gpu_scopes);
		free(telemetry->ring[i].counters);
		release_gathered(&telemetry->outbox[i]);
	}
	release_gathered(&telemetry->unposted);
	free(telemetry->readers);
}

static int
open_recording(struct pq_telemetry *telemetry, const char *path)
{
	char kept_path[PATH_MAX];
	struct stat status;
	bool is_in_place = file_is_written_in_place(path, &status);

	if (!is_in_place && !file_set_aside(path, kept_path)) {
		int error = errno;

		return pq_fail(telemetry->context, -error, "cannot keep the earlier %s as %s: %s",
			       path, kept_path, strerror(error));
	}
	telemetry->recording_fd =
		open(path, O_WRONLY | O_CLOEXEC | (is_in_place ? 0 : O_CREAT | O_EXCL), 0600);
	if (telemetry->recording_fd < 0) {
		int error = errno;

		return pq_fail(telemetry->context, -error, "cannot create %s: %s", path,
			       strerror(error));
	}
	if (is_in_place && S_ISREG(status.st_mode))
		fchmod(telemetry->recording_fd, status.st_mode & S_IRWXU);

	int ret = pq_writer_create(telemetry->context, telemetry->recording_fd, NULL,
				   &telemetry->writer);
	return ret ? ret : pq_writer_add_fact(telemetry->writer, "writer", "telemetry");
}

/* The engine's names need not outlive the open. */
static int
open_counters(struct pq_telemetry *telemetry)
{
	if (!(telemetry->source = pq_counter_source_create_portable(telemetry)) &&
	    !(telemetry->source = pq_counter_source_create_oa(telemetry)))
		return 0;
	telemetry->counters = calloc(telemetry->counter_count, sizeof(*telemetry->counters));
	for (size_t i = 0, index = 0; i < telemetry->counter_count; i++) {
		const char *name = telemetry->options.counters[i];

		if (!telemetry->counters || !(telemetry->counters[i].name = strdup(name)))
			return pq_fail_memory(telemetry->context);
		pq_metric_set_find_counter(telemetry->source->set, name, &index);
		telemetry->counters[i].info =
			pq_metric_set_get_counter(telemetry->source->set, index);
	}
	return 0;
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
	if (!ret && options->max_threads > MOST_THREADS)
		ret = pq_fail(telemetry->context, -EINVAL, "max_threads is at most %d",
			      MOST_THREADS);
	if (!ret && options->flags && options->flags != PQ_TELEMETRY_DISPATCHES &&
	    options->flags != PQ_TELEMETRY_NO_DISPATCHES)
		ret = pq_fail(telemetry->context, -EINVAL,
			      "flags is 0, PQ_TELEMETRY_DISPATCHES or PQ_TELEMETRY_NO_DISPATCHES");
	if (!ret && options->get_proc_address)
		ret = open_gl(telemetry);
	if (ret || (ret = pq_queues_create(telemetry)))
		return ret;
	while (options->counters && options->counters[telemetry->counter_count])
		telemetry->counter_count++;
	telemetry->has_gpu_scopes = telemetry->pool || telemetry->counter_count;
	if (!allocate_frames(telemetry))
		return pq_fail_memory(telemetry->context);
	if (options->recording_path && (ret = open_recording(telemetry, options->recording_path)))
		return ret;
	if (telemetry->counter_count && (ret = open_counters(telemetry)))
		return ret;
	telemetry->has_recorder = perfquery_layer_wants_marks && perfquery_layer_wants_marks();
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
	if (!options.max_threads)
		options.max_threads = DEFAULT_MAX_THREADS;

	struct pq_telemetry *telemetry = calloc(1, sizeof(*telemetry));
	if (!telemetry)
		return -ENOMEM;
	telemetry->options = options;
	telemetry->recording_fd = -1;
	telemetry->pid = getpid();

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
	for (size_t i = 0; telemetry->counters && i < telemetry->counter_count; i++)
		free(telemetry->counters[i].name);
	free(telemetry->counters);
	pq_writer_destroy(telemetry->writer);
	if (telemetry->recording_fd >= 0)
		close(telemetry->recording_fd);
	pq_gl_pool_destroy(telemetry->pool, true);
	release_frames(telemetry);
	pq_queues_destroy(telemetry);
	pq_context_destroy(telemetry->context);
	free(telemetry);
}
