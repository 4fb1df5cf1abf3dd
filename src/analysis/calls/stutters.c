/* A stutter is a frame much longer than the median of those around it. */
#include "analysis/calls/stutters.h"

#include "util/util.h"

/*
 * The median follows a change that lasts longer than this, such as a new scene. A shorter run of
 * slow frames stands out from it.
 */
#define REACH 150

#define LEAST_EXCESS_NS (NS_PER_MS / 2)

/* How many ordinary frames a stutter's calls are compared with. */
#define REFERENCE_COUNT 7

struct sorted {
	uint64_t values[2 * REACH + 1];
	size_t count;
};

struct references {
	const struct call_frame *frames[REFERENCE_COUNT];
	size_t count;
};

int
call_cell_compare(const void *left, const void *right)
{
	const struct call_cell *a = left, *b = right;

	if (a->function != b->function)
		return strcmp(a->function, b->function);
	if (a->shader != b->shader)
		return ORDER(a->shader, b->shader);
	if (a->object != b->object)
		return ORDER(a->object, b->object);
	return ORDER(a->group, b->group);
}

static size_t
sorted_position(const struct sorted *sorted, uint64_t value)
{
	size_t low = 0;

	for (size_t high = sorted->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (sorted->values[middle] < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
sorted_insert(struct sorted *sorted, uint64_t value)
{
	size_t at = sorted_position(sorted, value);

	memmove(sorted->values + at + 1, sorted->values + at,
		(sorted->count++ - at) * sizeof(value));
	sorted->values[at] = value;
}

static void
sorted_remove(struct sorted *sorted, uint64_t value)
{
	size_t at = sorted_position(sorted, value);

	memmove(sorted->values + at, sorted->values + at + 1,
		(--sorted->count - at) * sizeof(value));
}

static uint64_t
sorted_median(const struct sorted *sorted)
{
	return sorted->count ? sorted->values[(sorted->count - 1) / 2] : PQ_CALL_UNKNOWN;
}

static bool
is_whole(const struct call_frame *frame)
{
	return !(frame->record.flags & PQ_FRAME_UNFINISHED);
}

static void
mark(struct call_frame *frames, size_t count)
{
	struct sorted window = { .count = 0 };
	size_t entered = 0;

	for (size_t i = 0; i < count; i++) {
		if (i > REACH && is_whole(&frames[i - REACH - 1]))
			sorted_remove(&window, frames[i - REACH - 1].record.duration_ns);
		for (; entered < count && entered <= i + REACH; entered++) {
			if (is_whole(&frames[entered]))
				sorted_insert(&window, frames[entered].record.duration_ns);
		}

		uint64_t usual_ns = sorted_median(&window);
		uint64_t duration_ns = frames[i].record.duration_ns;
		frames[i].usual_ns = usual_ns;
		frames[i].is_stutter = is_whole(&frames[i]) && duration_ns > usual_ns &&
				       duration_ns - usual_ns > MAX(usual_ns / 2, LEAST_EXCESS_NS);
	}
}

static void
add_reference(struct references *references, const struct call_frame *frame)
{
	if (references->count < REFERENCE_COUNT && is_whole(frame) && !frame->is_stutter)
		references->frames[references->count++] = frame;
}

/* Keeps the largest causes, in order. */
static void
offer(struct call_frame *frame, struct call_cause cause, uint64_t cost_ns,
      const struct sorted *usual)
{
	uint64_t usual_ns = usual->count ? sorted_median(usual) : 0;
	if (cost_ns <= usual_ns)
		return;

	cause.excess_ns = cost_ns - usual_ns;
	size_t at = frame->cause_count;
	for (; at && frame->causes[at - 1].excess_ns < cause.excess_ns; at--) {
		if (at < CALL_FRAME_MAX_CAUSES)
			frame->causes[at] = frame->causes[at - 1];
	}
	if (at < CALL_FRAME_MAX_CAUSES) {
		frame->causes[at] = cause;
		frame->cause_count = MIN(frame->cause_count + 1, CALL_FRAME_MAX_CAUSES);
	}
}

static void
offer_cell(struct call_frame *frame, const struct call_cell *cell,
	   const struct references *references)
{
	struct sorted cpu, gpu;

	cpu.count = gpu.count = 0;
	for (size_t i = 0; i < references->count; i++) {
		const struct call_frame *other = references->frames[i];
		const struct call_cell *same =
			other->cell_count ? bsearch(cell, other->cells, other->cell_count,
						    sizeof(*cell), call_cell_compare)
					  : NULL;

		sorted_insert(&cpu, same ? same->cpu_ns : 0);
		if (!same || !same->gpu_missing)
			sorted_insert(&gpu, same ? same->gpu_ns : 0);
	}
	offer(frame, (struct call_cause){ .cell = cell }, cell->cpu_ns, &cpu);

	/* While the CPU is held up between a call's two timestamps, the GPU only waits for it. */
	uint64_t cpu_excess_ns = cell->cpu_ns - MIN(cell->cpu_ns, sorted_median(&cpu));
	if (gpu.count && cell->gpu_ns > sorted_median(&gpu) + 2 * cpu_excess_ns)
		offer(frame, (struct call_cause){ .cell = cell, .on_gpu = true }, cell->gpu_ns,
		      &gpu);
}

static void
explain(struct call_frame *frame, const struct references *references)
{
	struct sorted program = { .count = 0 }, profiler = { .count = 0 };

	for (size_t i = 0; i < references->count; i++) {
		sorted_insert(&program, references->frames[i]->program_ns);
		sorted_insert(&profiler, references->frames[i]->profiler_ns);
	}
	offer(frame, (struct call_cause){ 0 }, frame->program_ns, &program);
	offer(frame, (struct call_cause){ .is_profiler = true }, frame->profiler_ns, &profiler);
	for (size_t i = 0; i < frame->cell_count; i++)
		offer_cell(frame, &frame->cells[i], references);

	uint64_t least_ns = (frame->record.duration_ns - frame->usual_ns) / 10;
	while (frame->cause_count > 1 && frame->causes[frame->cause_count - 1].excess_ns < least_ns)
		frame->cause_count--;
}

void
call_frames_find_stutters(struct call_frame *frames, size_t count)
{
	mark(frames, count);
	for (size_t i = 0; i < count; i++) {
		/* Without calls there is nothing to tell apart from the program. */
		if (!frames[i].is_stutter || !frames[i].count)
			continue;

		struct references references = { .count = 0 };
		for (size_t step = 1; step <= REACH && references.count < REFERENCE_COUNT; step++) {
			if (step <= i)
				add_reference(&references, &frames[i - step]);
			if (i + step < count)
				add_reference(&references, &frames[i + step]);
		}
		explain(&frames[i], &references);
	}
}
