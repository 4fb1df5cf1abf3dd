/* Adds up the passes through each scope of a frame, and compares them with usual frames'. */
#include "analysis/model/scope-times.h"

#include "analysis/model/level.h"

#define MOST_USUAL 16

static int
compare_paths(const void *left, const void *right)
{
	return ORDER((uintptr_t)((const struct frame_scope *)left)->path,
		     (uintptr_t)((const struct frame_scope *)right)->path);
}

static int
compare_scopes(const void *left, const void *right)
{
	const struct frame_scope *a = left, *b = right;

	return a->path != b->path ? compare_paths(a, b) : ORDER(a->thread, b->thread);
}

static void
join_equal(struct frame_details *details)
{
	struct frame_scope *last = details->scopes.items;

	if (!details->scopes.count)
		return;
	qsort(last, details->scopes.count, sizeof(*last), compare_scopes);
	for (size_t i = 1; i < details->scopes.count; i++) {
		const struct frame_scope *scope = &details->scopes.items[i];

		if (compare_scopes(last, scope)) {
			*++last = *scope;
			continue;
		}
		last->cpu_ns += scope->cpu_ns;
		last->first_ns = MIN(last->first_ns, scope->first_ns);
		if (scope->longest_ns > last->longest_ns) {
			last->longest_ns = scope->longest_ns;
			last->longest_end_ns = scope->longest_end_ns;
		}
	}
	details->scopes.count = (size_t)(last + 1 - details->scopes.items);
}

static bool
add(struct frame_details *details, struct frame_scope scope)
{
	/* With as much room again, they are not sorted for each new one. */
	if (details->scopes.count == details->scopes.capacity) {
		join_equal(details);
		if (!array_reserve(&details->scopes, details->scopes.count))
			return false;
	}
	return array_push(&details->scopes, scope);
}

bool
scope_times_add(struct frame_details *details, const struct pq_scope_record *scope,
		const char *path)
{
	return scope->cpu_ns == PQ_CALL_UNKNOWN ||
	       add(details,
		   (struct frame_scope){ path, scope->thread, scope->cpu_ns, scope->start_ns,
					 scope->cpu_ns, scope->start_ns + scope->cpu_ns });
}

/* A scope is recorded in the frame in which it ends, which for one around the swap is the next. */
bool
scope_times_finish(struct frame *frame, struct frame *before)
{
	uint64_t start_ns = frame->record.start_ns;

	join_equal(frame->details);
	array_for_each(scope, &frame->details->scopes) {
		uint64_t early_ns = MIN(scope->cpu_ns, start_ns - MIN(start_ns, scope->first_ns));

		scope->cpu_ns -= early_ns;
		if (early_ns && before && before->details &&
		    !add(before->details,
			 (struct frame_scope){ scope->path, scope->thread,
					       MIN(early_ns, before->record.duration_ns) }))
			return false;
	}
	if (before && before->details)
		join_equal(before->details);
	return true;
}

/* On the frame's own thread, all its passes; on the others, the longest. */
static uint64_t
find_time(const struct frame *frame, const struct frame_scope *like, bool is_own_thread)
{
	const struct frame_scope *scopes = frame->details->scopes.items;
	size_t count = frame->details->scopes.count;
	const struct frame_scope *found =
		count ? bsearch(like, scopes, count, sizeof(*like), compare_paths) : NULL;
	uint64_t ns = 0;

	while (found && found > scopes && found[-1].path == like->path)
		found--;
	for (; found && found < scopes + count && found->path == like->path; found++) {
		if ((found->thread == frame->record.thread) == is_own_thread)
			ns = MAX(ns, is_own_thread ? found->cpu_ns : found->longest_ns);
	}
	return ns;
}

static uint64_t
get_excess(const struct frame *frame, const struct frame_scope *scope,
	   const struct frame *const *usual, size_t count)
{
	bool is_own_thread = scope->thread == frame->record.thread;
	uint64_t ns = is_own_thread ? scope->cpu_ns : MIN(scope->longest_ns, scope->cpu_ns);
	uint64_t times[MOST_USUAL];

	count = MIN(count, MOST_USUAL);
	for (size_t i = 0; i < count; i++)
		times[i] = find_time(usual[i], scope, is_own_thread);
	return ns - MIN(ns, count ? sort_for_percentile(times, count, 50) : 0);
}

/* What was waited for ends before the waits for it do, and a scope before those around it. */
static bool
is_better(const struct frame_scope *scope, const struct frame_scope *best, bool is_own_thread)
{
	if (!best)
		return true;
	if (!is_own_thread && scope->longest_end_ns != best->longest_end_ns)
		return scope->longest_end_ns < best->longest_end_ns;
	return strlen(scope->path) > strlen(best->path);
}

/* A job that has run in the background for many frames holds this one's time only by chance. */
static bool
began_with(const struct frame_scope *scope, const struct frame *frame)
{
	return scope->longest_end_ns - scope->longest_ns + FRAMES_IN_FLIGHT * frame->usual_ns >=
	       frame->record.start_ns;
}

/*
 * Where the frame's other extra time is in the scope too, at least two thirds of the cause's must
 * be. Returns the extra time of the frame's own thread's scope, else of the other's.
 */
static uint64_t
locate(const struct frame *frame, struct frame_cause *cause, const struct frame *const *usual,
       size_t count)
{
	uint64_t least_ns = frame_get_excess_ns(frame) - cause->excess_ns / 3;
	const struct frame_scope *best[2] = { NULL };

	array_for_each(scope, &frame->details->scopes) {
		bool is_own_thread = scope->thread == frame->record.thread;

		if (scope->cpu_ns >= least_ns &&
		    (is_own_thread || (!cause->cost && began_with(scope, frame))) &&
		    is_better(scope, best[is_own_thread], is_own_thread) &&
		    get_excess(frame, scope, usual, count) >= least_ns)
			best[is_own_thread] = scope;
	}
	cause->scope = best[true] ? best[true]->path : NULL;
	cause->other_scope = best[false] ? best[false]->path : NULL;
	return best[true] || best[false] ? get_excess(frame, best[best[true] != NULL], usual, count)
					 : 0;
}

void
scope_times_explain(struct frame *frame, const struct frame *const *usual, size_t count)
{
	struct frame_details *details = frame->details;

	for (size_t i = 0; i < details->cause_count; i++) {
		if (!details->causes[i].on_gpu && !details->causes[i].is_other_window)
			locate(frame, &details->causes[i], usual, count);
	}
	if (frame->count)
		return;

	struct frame_cause cause = { .excess_ns = frame_get_excess_ns(frame), .lacks_calls = true };
	uint64_t held_ns = locate(frame, &cause, usual, count);

	cause.excess_ns = MIN(cause.excess_ns, held_ns);
	if (cause.excess_ns)
		details->causes[details->cause_count++] = cause;
}
