/* A stutter is a frame much longer than the median of those around it. */
#include "analysis/model/stutters.h"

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
	const struct frame *frames[REFERENCE_COUNT];
	size_t count;
};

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

static void
mark(struct frame *const *frames, size_t count)
{
	struct sorted window = { .count = 0 };
	size_t entered = 0;

	for (size_t i = 0; i < count; i++) {
		if (i > REACH && frame_is_whole(frames[i - REACH - 1]))
			sorted_remove(&window, frames[i - REACH - 1]->record.duration_ns);
		for (; entered < count && entered <= i + REACH; entered++) {
			if (frame_is_whole(frames[entered]))
				sorted_insert(&window, frames[entered]->record.duration_ns);
		}

		uint64_t usual_ns = sorted_median(&window);
		uint64_t duration_ns = frames[i]->record.duration_ns;
		frames[i]->details->usual_ns = usual_ns;
		frames[i]->details->is_stutter =
			frame_is_whole(frames[i]) && duration_ns > usual_ns &&
			duration_ns - usual_ns > MAX(usual_ns / 2, LEAST_EXCESS_NS);
	}
}

static void
add_reference(struct references *references, const struct frame *frame)
{
	if (references->count < REFERENCE_COUNT && frame_is_whole(frame) &&
	    !frame->details->is_stutter)
		references->frames[references->count++] = frame;
}

/* Keeps the largest causes, in order. */
static void
offer(struct frame_details *details, struct frame_cause cause, uint64_t cost_ns,
      const struct sorted *usual)
{
	uint64_t usual_ns = usual->count ? sorted_median(usual) : 0;
	if (cost_ns <= usual_ns)
		return;

	cause.excess_ns = cost_ns - usual_ns;
	size_t at = details->cause_count;
	for (; at && details->causes[at - 1].excess_ns < cause.excess_ns; at--) {
		if (at < FRAME_MAX_CAUSES)
			details->causes[at] = details->causes[at - 1];
	}
	if (at < FRAME_MAX_CAUSES) {
		details->causes[at] = cause;
		details->cause_count = MIN(details->cause_count + 1, FRAME_MAX_CAUSES);
	}
}

static void
offer_cost(struct frame_details *details, const struct frame_cost *cost,
	   const struct references *references)
{
	struct sorted cpu, gpu;

	cpu.count = gpu.count = 0;
	for (size_t i = 0; i < references->count; i++) {
		const struct frame_details *other = references->frames[i]->details;
		const struct frame_cost *same =
			other->costs.count ? bsearch(cost, other->costs.items, other->costs.count,
						     sizeof(*cost), frame_cost_compare)
					   : NULL;

		sorted_insert(&cpu, same ? same->cpu_ns : 0);
		if (!same || !same->gpu_missing)
			sorted_insert(&gpu, same ? same->gpu_ns : 0);
	}
	offer(details, (struct frame_cause){ .cost = cost }, cost->cpu_ns, &cpu);

	/* While the CPU is held up between a call's two timestamps, the GPU only waits for it. */
	uint64_t cpu_excess_ns = cost->cpu_ns - MIN(cost->cpu_ns, sorted_median(&cpu));
	if (gpu.count && cost->gpu_ns > sorted_median(&gpu) + 2 * cpu_excess_ns)
		offer(details, (struct frame_cause){ .cost = cost, .on_gpu = true }, cost->gpu_ns,
		      &gpu);
}

static void
explain(struct frame *frame, const struct references *references)
{
	struct frame_details *details = frame->details;
	struct sorted program = { .count = 0 }, profiler = { .count = 0 };

	for (size_t i = 0; i < references->count; i++) {
		sorted_insert(&program, frame_get_program_ns(references->frames[i]));
		sorted_insert(&profiler, references->frames[i]->profiler_ns);
	}
	offer(details, (struct frame_cause){ 0 }, frame_get_program_ns(frame), &program);
	offer(details, (struct frame_cause){ .is_profiler = true }, frame->profiler_ns, &profiler);
	array_for_each(cost, &details->costs)
		offer_cost(details, cost, references);

	uint64_t least_ns = (frame->record.duration_ns - details->usual_ns) / 10;
	while (details->cause_count > 1 &&
	       details->causes[details->cause_count - 1].excess_ns < least_ns)
		details->cause_count--;
}

void
stutters_find(struct frame *const *frames, size_t count)
{
	mark(frames, count);
	for (size_t i = 0; i < count; i++) {
		/* Without calls there is nothing to tell apart from the program. */
		if (!frames[i]->details->is_stutter || !frames[i]->count)
			continue;

		struct references references = { .count = 0 };
		for (size_t step = 1; step <= REACH && references.count < REFERENCE_COUNT; step++) {
			if (step <= i)
				add_reference(&references, frames[i - step]);
			if (i + step < count)
				add_reference(&references, frames[i + step]);
		}
		explain(frames[i], &references);
	}
}
