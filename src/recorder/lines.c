/* --lines: the command runs with the OpenCL layer. */
#include <inttypes.h>

#include "opencl/protocol.h"
#include "perfquery/procfs.h"
#include "perfquery/recording/line-records.h"
#include "recorder/ranges.h"
#include "util/preload.h"

struct lines {
	struct recorder *recorder;
	uint64_t enqueued_count, refused_count, launch_count;
	struct id_map in_flight; /* how many launches each process has */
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

	int change = record->type == LAUNCH_ENQUEUEING ? 1
						       : -(record->type == LAUNCH_REFUSED ||
							   record->type == PQ_RECORD_KERNEL_LAUNCH);
	uint64_t count = change ? id_map_get(&lines->in_flight, record->pid) : 0;
	if (change > 0 || count > 1)
		id_map_set(&lines->in_flight, record->pid, count + change);
	else if (count)
		id_map_remove(&lines->in_flight, record->pid);
}

/* After the last range, those of a process that runs on are not missing, but left out. */
static uint64_t
count_left_out(const struct lines *lines)
{
	const struct ranges *ranges = lines->recorder->ranges;
	uint64_t count = 0;

	for (size_t i = 0; ranges && !ranges_are_active(ranges) && i < lines->in_flight.capacity;
	     i++) {
		const struct id_map_slot *slot = &lines->in_flight.slots[i];

		count += slot->value && !pq_process_is_gone((pid_t)slot->key) ? slot->value : 0;
	}
	return count;
}

static int
finish(void *state)
{
	const struct lines *lines = state;
	uint64_t accepted =
		lines->enqueued_count -
		MIN(lines->refused_count + count_left_out(lines), lines->enqueued_count);

	if (!lines->launch_count)
		recorder_warn(lines->recorder, "--lines: no OpenCL kernel was seen to finish");
	if (accepted > lines->launch_count)
		recorder_note_missing(lines->recorder, "launches",
				      "%" PRIu64 " of %" PRIu64
				      " OpenCL launches were enqueued but not seen to finish",
				      accepted - lines->launch_count, accepted);
	return 0;
}

static void
destroy(void *state)
{
	id_map_clear(&((struct lines *)state)->in_flight);
	free(state);
}

const struct source source_of_lines = {
	.create = create,
	.observe = observe,
	.finish = finish,
	.destroy = destroy,
};
