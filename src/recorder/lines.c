/* --lines: the command runs with the OpenCL layer. */
#include <inttypes.h>

#include "opencl/protocol.h"
#include "perfquery/recording/line-records.h"
#include "recorder/session.h"
#include "util/preload.h"

struct lines {
	struct recorder *recorder;
	uint64_t enqueued_count, refused_count, launch_count;
};

static int
create(struct recorder *recorder, void **state)
{
	char layer[PATH_MAX];

	if (!recorder->options.lines)
		return 0;

	/* Preloaded too, for loaders that have no layers. */
	int ret = recorder_preload(recorder, "src/opencl/libperfquery-opencl.so", layer);
	if (ret)
		return ret;
	pq_environment_note(recorder->additions, "OPENCL_LAYERS", layer, PRELOAD_LAST);
	/* PyOpenCL's cache would hide the source. */
	pq_environment_note(recorder->additions, "PYOPENCL_NO_CACHE", "1", PRELOAD_IF_UNSET);
	recorder->settings.most_items = recorder->options.most_items;

	struct lines *lines = *state = calloc(1, sizeof(*lines));
	if (!lines)
		return pq_fail_memory(recorder->context);
	lines->recorder = recorder;
	return 0;
}

static void
observe(void *state, const struct pq_record *record)
{
	struct lines *lines = state;

	lines->enqueued_count += record->type == LAUNCH_ENQUEUEING;
	lines->refused_count += record->type == LAUNCH_REFUSED;
	lines->launch_count += record->type == PQ_RECORD_KERNEL_LAUNCH;
}

static int
finish(void *state)
{
	const struct lines *lines = state;
	uint64_t accepted =
		lines->enqueued_count - MIN(lines->refused_count, lines->enqueued_count);

	if (!lines->launch_count)
		recorder_warn(lines->recorder, "--lines: no OpenCL kernel was seen to finish");
	if (accepted > lines->launch_count)
		recorder_note_missing(lines->recorder, "launches",
				      "%" PRIu64 " of %" PRIu64
				      " OpenCL launches were enqueued but not seen to finish",
				      accepted - lines->launch_count, accepted);
	return 0;
}

const struct source source_of_lines = { .create = create, .observe = observe, .finish = finish };
