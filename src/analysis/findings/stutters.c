/*
 * Groups a scene's stutters by cause. A busy machine delays any call now and then, so a cause needs
 * more than a long time to show for it.
 */
#include <math.h>

#include "analysis/findings/parts.h"
#include "analysis/findings/sites.h"
#include "analysis/findings/words.h"
#include "analysis/model/level.h"

/* Nobody sees a shorter delay. */
#define LEAST_EXCESS_NS (2 * NS_PER_MS)

/* Slower than this, an upload was held up by something else. */
#define MOST_NS_PER_BYTE 100

#define LEAST_REPEATS 3
#define LONG_WORK_NS (50 * NS_PER_MS)
#define LONG_WAIT_NS (250 * NS_PER_MS)
#define LEAST_SLEEP_NS (20 * NS_PER_MS)
#define LEAST_PERIOD 4
#define LEAST_PERIODIC_NS (10 * NS_PER_MS)

enum proof {
	PROOF_NONE,
	PROOF_WORK,  /* a processor was at work for that time */
	PROOF_CALLS, /* the frame makes calls that usual ones do not, or the program slept */
};

struct stutter {
	const struct frame *frame;
	enum topic topic;
	uint64_t key;
	const struct frame_cause *cause; /* the largest of that topic */
	uint64_t excess_ns;		 /* of all of them */
	enum proof proof;
	uint64_t function; /* of the program, as stutter_find_function() gives it */
};

struct search {
	struct bottlenecks *bottlenecks;
	const struct parts *parts;
	const struct id_map *first_uses;
	ARRAY_OF(struct stutter) stutters;
};

static enum topic
get_topic(const struct search *search, const struct frame *frame, const struct frame_cause *cause)
{
	const struct frame_cost *cost = cause->cost;

	if (!cost)
		return TOPIC_PROGRAM;

	/* Drivers finish compiling at the first draw. */
	if (cost->shader && (!cause->on_gpu || frame->compiles) &&
	    id_map_get_pointer(search->first_uses, call_shader_key(cost->shader, cost->label)) ==
		    frame)
		return TOPIC_COMPILE;
	return cause->on_gpu ? topic_of_gpu_time(cost) : topic_of_cpu_time(cost);
}

static bool
has_unusual_calls(const struct search *search, const struct stutter *stutter)
{
	const struct frame_cost *cost = stutter->cause->cost;
	const struct part *usual = cost ? parts_find(search->parts, cost) : NULL;

	if (!cost || stutter->topic == TOPIC_SWAP)
		return false;
	if (stutter->topic == TOPIC_UPLOAD && !cost_is_allocation(cost))
		return (double)cost->size_bytes > 2 * (usual ? usual->size_bytes : 0) &&
		       stutter->frame->uploaded_bytes > stutter->excess_ns / MOST_NS_PER_BYTE;
	return !usual || fmax(1, (double)cost->count) > 2 * usual->count;
}

static bool
has_risen(uint64_t ns, double usual_ns, double rise_ns)
{
	return ns != PQ_CALL_UNKNOWN && (double)ns > usual_ns + rise_ns;
}

static bool
has_worked(const struct search *search, const struct stutter *stutter)
{
	const struct pq_frame_record *record = &stutter->frame->record;
	const struct usual_frame *usual = &search->parts->usual;
	const struct frame_cost *cost = stutter->cause->cost;
	const struct part *part = cost ? parts_find(search->parts, cost) : NULL;
	double half_ns = (double)stutter->excess_ns / 2;

	/* A processor that slows down, or shares its core, takes up to twice as long. */
	if (!stutter->cause->on_gpu && part && (double)stutter->excess_ns < part->cpu_ns)
		return false;

	/* Some drivers spin while they wait. */
	if (!stutter->cause->on_gpu)
		return stutter->topic != TOPIC_SWAP && stutter->topic != TOPIC_SYNC &&
		       has_risen(record->thread_cpu_ns, usual->thread_cpu_ns, half_ns);

	/* A frame that is merely late also gets the rendering of the one before. */
	return !search->bottlenecks->is_software ||
	       has_risen(record->driver_cpu_ns, 2 * usual->driver_cpu_ns, half_ns);
}

/* Most of the frame passed between calls, and not because others had the processors. */
static bool
has_slept(const struct stutter *stutter)
{
	return !stutter->cause->cost && stutter->frame->record.flags & PQ_FRAME_UNCONTENDED &&
	       stutter->excess_ns >= MAX(LEAST_SLEEP_NS, stutter->frame->duration_ns / 2);
}

static void
add_function(const struct search *search, struct stutter *stutter)
{
	const struct stutter_function function = stutter_find_function(
		stutter->frame, stutter->excess_ns, search->bottlenecks->model);

	stutter->function = function.key;
	if (function.has_slept && stutter->excess_ns >= LEAST_SLEEP_NS)
		stutter->proof = PROOF_CALLS;
}

static bool
add_stutter(struct search *search, const struct frame *frame)
{
	const struct frame_cause *causes = frame->details->causes;
	const struct frame_cause *end = causes + frame->details->cause_count;
	struct stutter best = { frame };

	for (const struct frame_cause *cause = causes; cause < end; cause++) {
		struct stutter own = { frame, get_topic(search, frame, cause), .cause = cause };

		for (const struct frame_cause *other = cause; other < end; other++)
			own.excess_ns +=
				get_topic(search, frame, other) == own.topic ? other->excess_ns : 0;
		if (own.excess_ns < LEAST_EXCESS_NS || cause->is_other_window)
			continue;
		own.key = cause->cost
				  ? topic_get_key(own.topic, cause->cost)
				  : (uintptr_t)(cause->scope ? cause->scope : cause->other_scope);
		if (own.topic == TOPIC_DRIVER)
			own.key = (uintptr_t)cause->cost->function;
		if (own.topic == TOPIC_COMPILE || has_unusual_calls(search, &own))
			own.proof = PROOF_CALLS;
		else if (has_worked(search, &own))
			own.proof = PROOF_WORK;
		else if (has_slept(&own))
			own.proof = PROOF_CALLS;
		if (!best.cause ||
		    own.excess_ns * (own.proof + 1) > best.excess_ns * (best.proof + 1))
			best = own;
	}
	if (best.cause && best.topic == TOPIC_PROGRAM && !best.key)
		add_function(search, &best);
	return !best.cause || array_push(&search->stutters, best);
}

/* The number of frames after which most of the longest of them come, or 0. */
static uint32_t
find_period(const struct stutter *stutters, size_t count, uint64_t *values, uint64_t *least_ns)
{
	size_t gaps = 0, alike = 0, fitting = 0;
	const struct frame *last = NULL;

	if (count <= LEAST_REPEATS)
		return 0;
	for (size_t i = 0; i < count; i++)
		values[i] = stutters[i].excess_ns;
	sort_for_percentile(values, count, 50);
	*least_ns = MAX(LEAST_PERIODIC_NS, values[count - LEAST_REPEATS] / 2);
	for (size_t i = 0; i < count; i++) {
		if (stutters[i].excess_ns < *least_ns)
			continue;
		if (last)
			values[gaps++] = stutters[i].frame->record.frame - last->record.frame;
		last = stutters[i].frame;
	}

	uint64_t period = gaps ? sort_for_percentile(values, gaps, 50) : 0;
	for (size_t i = 0; period >= LEAST_PERIOD && i < gaps; i++) {
		/* One that falls in a detailed frame is no stutter. */
		bool fits = (values[i] + period / 32) % period <= period / 32 * 2;

		fitting += fits;
		alike += fits && values[i] < 2 * period - period / 2;
	}
	return alike >= LEAST_REPEATS && 4 * fitting >= 3 * gaps ? (uint32_t)period : 0;
}

static struct part
make_part(const struct stutter *stutter)
{
	const struct frame_cost *cost = stutter->cause->cost;
	struct part part = { .lost_ns = (double)stutter->excess_ns };

	if (cost) {
		part.what = *cost;
		part.count = (double)cost->count;
		part.size_bytes = (double)cost->size_bytes;
	}
	return part;
}

static void
add_to_group(struct bottleneck *group, const struct stutter *stutter)
{
	const struct part part = make_part(stutter);

	group->count++;
	group->lost_ns += part.lost_ns;
	group->rank_ns += get_rank_ns(part.lost_ns, (double)stutter->frame->duration_ns);
	if (group->example && (part.what.object != group->sum.what.object ||
			       part.what.shader != group->sum.what.shader))
		group->part_count = 2;
	if (part.lost_ns <= group->sum.lost_ns)
		return;
	group->sum = group->costliest[0] = part;
	group->example = stutter->frame;
	group->cause = stutter->cause;
	group->is_whole_pass = stutter->cause->is_whole_pass;
	group->was_running = stutter->proof == PROOF_WORK;
}

static bool
is_in_scope(const struct stutter *stutter)
{
	return stutter->topic == TOPIC_PROGRAM &&
	       (stutter->cause->scope || stutter->cause->other_scope);
}

/* The telemetry's own recordings do not say whether the thread ran. */
static bool
may_be_long_work(const struct stutter *stutter)
{
	return is_in_scope(stutter) && stutter->excess_ns >= LONG_WORK_NS &&
	       stutter->frame->record.thread_cpu_ns == PQ_CALL_UNKNOWN;
}

static bool
add_group(struct search *search, const struct stutter *stutters, size_t count)
{
	struct bottleneck group = { stutters->topic, stutters->key, .is_stutter = true,
				    .usual = search->parts->usual, .part_count = 1 };
	uint64_t *values = calloc(count, sizeof(*values)), periodic_ns = 0;
	size_t working = 0, waiting = 0, unsure = 0;

	if (!values)
		return false;
	group.period = find_period(stutters, count, values, &periodic_ns);
	free(values);
	for (size_t i = 0; i < count; i++) {
		working += stutters[i].proof == PROOF_WORK;
		waiting += stutters[i].excess_ns >= LONG_WAIT_NS;
		unsure += may_be_long_work(stutters + i);
	}
	for (const struct stutter *one = stutters; one < stutters + count; one++) {
		if (one->proof == PROOF_CALLS || (group.period && one->excess_ns >= periodic_ns) ||
		    (one->proof == PROOF_WORK &&
		     (working >= LEAST_REPEATS || one->excess_ns >= LONG_WORK_NS)) ||
		    (unsure >= LEAST_REPEATS && may_be_long_work(one)) ||
		    ((waiting >= LEAST_REPEATS || is_in_scope(one)) &&
		     one->excess_ns >= LONG_WAIT_NS))
			add_to_group(&group, one);
	}
	search->bottlenecks->unexplained_stutters -= group.count;
	return !group.count || bottlenecks_add(search->bottlenecks, &group);
}

/* The function that loses the most stands for those that have none, or one that is of no weight. */
static bool
settle_functions(struct stutter *stutters, size_t count)
{
	struct id_map lost_ns = { 0 }, counts = { 0 };
	uint64_t main_function = 0;
	bool ok = true;

	for (const struct stutter *one = stutters; ok && one < stutters + count; one++) {
		if (!one->function)
			continue;

		uint64_t ns = id_map_get(&lost_ns, one->function) + one->excess_ns;
		if (ns > id_map_get(&lost_ns, main_function))
			main_function = one->function;
		ok = id_map_set(&lost_ns, one->function, ns) &&
		     id_map_set(&counts, one->function, id_map_get(&counts, one->function) + 1);
	}
	for (struct stutter *one = stutters; one < stutters + count; one++) {
		if (id_map_get(&counts, one->function) < LEAST_REPEATS &&
		    id_map_get(&lost_ns, one->function) < LONG_WAIT_NS)
			one->function = main_function;
		if (one->topic == TOPIC_PROGRAM && !one->key)
			one->key = one->function;
	}
	id_map_clear(&lost_ns);
	id_map_clear(&counts);
	return ok;
}

static int
compare_causes(const struct stutter *a, const struct stutter *b)
{
	return a->topic != b->topic ? ORDER(a->topic, b->topic) : ORDER(a->key, b->key);
}

static int
compare_stutters(const void *left, const void *right)
{
	const struct stutter *a = left, *b = right;

	return compare_causes(a, b) ? compare_causes(a, b)
				    : ORDER(a->frame->record.frame, b->frame->record.frame);
}

bool
bottlenecks_add_stutters(struct bottlenecks *bottlenecks, const struct parts *parts,
			 const struct id_map *first_uses)
{
	struct search search = { bottlenecks, parts, first_uses };
	bool ok = true;

	bottlenecks->unexplained_stutters += parts->usual.scene->stutter_count;
	array_for_each(frame, &parts->usual.scene->frames) {
		if (ok && (*frame)->is_stutter && (*frame)->details)
			ok = add_stutter(&search, *frame);
	}

	struct stutter *stutters = search.stutters.items;
	ok = ok && (!stutters || settle_functions(stutters, search.stutters.count));
	if (stutters)
		qsort(stutters, search.stutters.count, sizeof(*stutters), compare_stutters);
	for (size_t first = 0, end = 0; ok && first < search.stutters.count; first = end) {
		while (end < search.stutters.count &&
		       !compare_causes(stutters + first, stutters + end))
			end++;
		ok = add_group(&search, stutters + first, end - first);
	}
	free(stutters);
	return ok;
}
