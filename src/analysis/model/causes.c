/*
 * Shares a stutter's extra time among its causes, by comparing it with its ordinary neighbours. A
 * call that waits for the GPU is only the symptom: its time goes to the work that it waited for.
 */
#include "analysis/model/scope-times.h"
#include "analysis/model/stutters.h"

#define REFERENCE_COUNT 7
#define REFERENCE_REACH 300

struct references {
	const struct frame *frames[REFERENCE_COUNT];
	size_t count;
};

/* The largest, in order. */
struct causes {
	struct frame_cause items[FRAME_MAX_CAUSES];
	size_t count;
};

struct times {
	uint64_t cpu_ns, gpu_ns, gpu_idle_ns;
	bool lacks_gpu_time;
};

static uint64_t
get_rise(uint64_t ns, uint64_t *usual, size_t count)
{
	return ns - MIN(ns, count ? sort_for_percentile(usual, count, 50) : 0);
}

static void
offer(struct causes *causes, struct frame_cause cause)
{
	size_t at = causes->count;

	if (!cause.excess_ns)
		return;
	for (; at && causes->items[at - 1].excess_ns < cause.excess_ns; at--) {
		if (at < FRAME_MAX_CAUSES)
			causes->items[at] = causes->items[at - 1];
	}
	if (at < FRAME_MAX_CAUSES) {
		causes->items[at] = cause;
		causes->count = MIN(causes->count + 1, FRAME_MAX_CAUSES);
	}
}

/* Of the costs in @frame that are the same as @cost to @compare, by which they are sorted too. */
static struct times
add_up(const struct frame *frame, const struct frame_cost *cost,
       int (*compare)(const void *, const void *))
{
	const struct frame_cost *costs = frame->details->costs.items;
	size_t count = frame->details->costs.count;
	const struct frame_cost *found =
		count ? bsearch(cost, costs, count, sizeof(*cost), compare) : NULL;
	struct times times = { 0 };

	while (found && found > costs && !compare(cost, found - 1))
		found--;
	for (; found && found < costs + count && !compare(cost, found); found++) {
		times.cpu_ns += found->cpu_ns;
		times.gpu_ns += found->gpu_ns;
		times.gpu_idle_ns += found->gpu_idle_ns;
		times.lacks_gpu_time |= found->gpu_missing > 0;
	}
	return times;
}

/* How much more it took than usual. The GPU's time is without what it may have spent idle. */
static struct times
get_excess(const struct frame *frame, const struct frame_cost *cost,
	   int (*compare)(const void *, const void *), const struct references *references)
{
	uint64_t cpu[REFERENCE_COUNT], gpu[REFERENCE_COUNT], idle[REFERENCE_COUNT];
	struct times own = add_up(frame, cost, compare);
	size_t timed = 0;

	for (size_t i = 0; i < references->count; i++) {
		struct times usual = add_up(references->frames[i], cost, compare);

		cpu[i] = usual.cpu_ns;
		idle[timed] = usual.gpu_idle_ns;
		gpu[timed] = usual.gpu_ns;
		timed += !usual.lacks_gpu_time;
	}

	struct times excess = { get_rise(own.cpu_ns, cpu, references->count) };
	if (timed) {
		/* While the CPU is held up between two timestamps, the GPU only waits for it. */
		uint64_t idle_ns = MAX(excess.cpu_ns, get_rise(own.gpu_idle_ns, idle, timed));

		excess.gpu_ns = get_rise(own.gpu_ns, gpu, timed);
		excess.gpu_ns -= MIN(excess.gpu_ns, idle_ns);
	}
	return excess;
}

/* Offers the pass that begins at @first, or one shader if that has most of its excess. */
static const struct frame_cost *
offer_pass(struct causes *causes, const struct frame *frame, const struct frame_cost *first,
	   const struct references *references)
{
	const struct frame_cost *end = frame->details->costs.items + frame->details->costs.count;
	uint64_t excess_ns = get_excess(frame, first, frame_cost_compare_passes, references).gpu_ns;
	struct frame_cause cause = { first, excess_ns, .on_gpu = true, .is_whole_pass = true };
	const struct frame_cost *cost = first;

	for (; cost < end && !frame_cost_compare_passes(first, cost); cost++) {
		if (excess_ns && !cost->is_gpu_estimated &&
		    get_excess(frame, cost, frame_cost_compare, references).gpu_ns >
			    excess_ns / 3 * 2)
			cause = (struct frame_cause){ cost, excess_ns, .on_gpu = true };
	}
	offer(causes, cause);
	return cost;
}

static void
offer_gpu_work(struct causes *causes, const struct frame *frame,
	       const struct references *references)
{
	const struct frame_cost *cost = frame->details->costs.items;

	for (size_t i = 0; i < frame->details->costs.count;) {
		if (cost[i].is_in_pass) {
			i = (size_t)(offer_pass(causes, frame, cost + i, references) - cost);
			continue;
		}
		offer(causes,
		      (struct frame_cause){
			      cost + i,
			      get_excess(frame, cost + i, frame_cost_compare, references).gpu_ns,
			      .on_gpu = true });
		i++;
	}
}

/* The GPU work of @frames[0], less what it and the others before @frames[@back] waited for. */
static void
offer_work_in_flight(struct causes *causes, struct frame *const *frames, size_t back,
		     const struct references *references)
{
	struct causes work = { .count = 0 };

	offer_gpu_work(&work, frames[0], references);
	for (struct frame_cause *cause = work.items; cause < work.items + work.count; cause++) {
		for (size_t i = 0; i < back; i++) {
			const struct frame_details *details = frames[i]->details;

			for (const struct frame_cause *charged = details->causes;
			     charged < details->causes + details->cause_count; charged++) {
				if (charged->on_gpu && charged->cost == cause->cost)
					cause->excess_ns -=
						MIN(cause->excess_ns, charged->excess_ns);
			}
		}
		cause->frames_back = (uint8_t)back;
		offer(causes, *cause);
	}
}

/* Drivers hold a program back in these when the GPU is behind. */
static bool
may_wait_for_gpu(const struct frame_cost *cost)
{
	return cost->kind == PQ_CALL_SWAP || cost->kind == PQ_CALL_WAIT || cost->is_in_pass ||
	       cost->kind == PQ_CALL_BIND_FRAMEBUFFER || !strcmp(cost->function, "glFlush") ||
	       !strncmp(cost->function, "vkQueueSubmit", strlen("vkQueueSubmit"));
}

static void
offer_time_outside_calls(struct causes *causes, const struct frame *frame,
			 const struct references *references)
{
	uint64_t program[REFERENCE_COUNT], windows[REFERENCE_COUNT];

	for (size_t i = 0; i < references->count; i++) {
		program[i] = frame_get_program_ns(references->frames[i]);
		windows[i] = frame_get_other_windows_ns(references->frames[i]);
	}
	offer(causes, (struct frame_cause){ .excess_ns = get_rise(frame_get_program_ns(frame),
								  program, references->count) });
	offer(causes, (struct frame_cause){ .excess_ns = get_rise(frame_get_other_windows_ns(frame),
								  windows, references->count),
					    .is_other_window = true });
}

/* Moves time from the calls that waited to the GPU's work, and offers both. */
static void
offer_waits(struct causes *causes, struct causes *waits, const struct causes *work)
{
	for (size_t i = 0; i < work->count; i++) {
		struct frame_cause cause = work->items[i];

		cause.excess_ns = 0;
		for (struct frame_cause *wait = waits->items; wait < waits->items + waits->count;
		     wait++) {
			uint64_t ns =
				MIN(wait->excess_ns, work->items[i].excess_ns - cause.excess_ns);

			wait->excess_ns -= ns;
			cause.excess_ns += ns;
		}
		offer(causes, cause);
	}
	for (size_t i = 0; i < waits->count; i++)
		offer(causes, waits->items[i]);
}

/* Calls on other threads overlap with the frame's own time, so the sum may be too large. */
static void
keep_causes(struct frame *frame, const struct causes *causes)
{
	struct frame_details *details = frame->details;
	uint64_t excess_ns = frame_get_excess_ns(frame), rest_ns = excess_ns;

	for (size_t i = 0; i < causes->count; i++) {
		struct frame_cause cause = causes->items[i];

		cause.excess_ns = MIN(cause.excess_ns, rest_ns);
		rest_ns -= cause.excess_ns;
		if (!i || cause.excess_ns >= excess_ns / 10)
			details->causes[details->cause_count++] = cause;
	}
}

static void
explain(struct frame *const *frames, size_t index, const struct references *references)
{
	struct frame *frame = frames[index];
	struct causes causes = { .count = 0 }, waits = { .count = 0 }, work = { .count = 0 };

	array_for_each(cost, &frame->details->costs)
		offer(may_wait_for_gpu(cost) ? &waits : &causes,
		      (struct frame_cause){
			      cost,
			      get_excess(frame, cost, frame_cost_compare, references).cpu_ns });
	for (size_t back = 0; back <= MIN(index, FRAMES_IN_FLIGHT); back++) {
		const struct frame *earlier = frames[index - back];

		if (!earlier->details)
			break;
		if (earlier->scene == frame->scene && frame_is_ordinary(earlier) &&
		    frame->record.frame - earlier->record.frame == back)
			offer_work_in_flight(&work, frames + index - back, back, references);
	}
	offer_waits(&causes, &waits, &work);
	offer_time_outside_calls(&causes, frame, references);
	keep_causes(frame, &causes);
}

static void
add_reference(struct references *references, const struct frame *other, const struct frame *frame)
{
	if (references->count < REFERENCE_COUNT && other->scene == frame->scene &&
	    frame_is_ordinary(other) && !other->is_stutter && other->details)
		references->frames[references->count++] = other;
}

void
stutters_explain(struct frame *const *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!frames[i]->is_stutter || !frames[i]->details)
			continue;

		struct references references = { .count = 0 };
		for (size_t step = 1; step <= REFERENCE_REACH && references.count < REFERENCE_COUNT;
		     step++) {
			if (step <= i)
				add_reference(&references, frames[i - step], frames[i]);
			if (i + step < count)
				add_reference(&references, frames[i + step], frames[i]);
		}
		/* Without calls there is nothing but scopes to tell apart. */
		if (frames[i]->count)
			explain(frames, i, &references);
		scope_times_explain(frames[i], references.frames, references.count);
	}
}
