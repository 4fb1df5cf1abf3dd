/*
 * A light frame knows the stacks of its slow calls only. The rest of each cost goes to the stacks
 * that did the same work in the scene's detailed frames, by what it took there; failing those, in
 * any detailed frame; and failing those, to the stack that first did it.
 */
#include "analysis/model/stack-shares.h"

struct source {
	const struct stack *stack;
	double count, cpu_ns, gpu_ns, gpu_count;
};

struct sources {
	ARRAY_OF(struct source) list;
	struct id_map index; /* a stack, to its position plus one */
	struct source sum;
};

/* In place of a scene. */
static const char any_scene, first_use;

/* Runs do not say which function drew, so draws also have a key for any function. */
static uint64_t
get_key(const void *scene, uint32_t process, const struct frame_cost *cost, bool is_any_function)
{
	uint64_t key = is_any_function ? cost->kind : (uintptr_t)cost->function;

	key = hash_u64(hash_u64(hash_u64(0, key), cost->shader), (uintptr_t)cost->label);
	key = hash_u64(key, (uint64_t)cost->group << 32 | cost->object);
	key = hash_u64(key, (uint64_t)cost->context << 32 | cost->framebuffer);
	key = hash_u64(hash_u64(key, (uintptr_t)cost->pass_label), process);
	return hash_u64(key, (uintptr_t)scene);
}

static bool
add_source(struct stacks *stacks, uint64_t key, const struct stack *stack,
	   const struct frame_cost *cost)
{
	struct sources *sources = id_map_obtain(&stacks->shares, key, sizeof(*sources));

	if (!sources || (!id_map_get(&sources->index, (uintptr_t)stack) &&
			 (!array_push(&sources->list, (struct source){ stack }) ||
			  !id_map_set(&sources->index, (uintptr_t)stack, sources->list.count))))
		return false;

	struct source *source =
		&sources->list.items[id_map_get(&sources->index, (uintptr_t)stack) - 1];
	source->count += (double)MAX(cost->count, 1);
	source->cpu_ns += (double)cost->cpu_ns;
	source->gpu_ns += (double)cost->gpu_ns;
	source->gpu_count += cost->gpu_count;
	return true;
}

static bool
learn(struct stacks *stacks, const void *scene, uint32_t process, const struct stack *stack,
      const struct frame_cost *cost)
{
	return add_source(stacks, get_key(scene, process, cost, false), stack, cost) &&
	       (!call_kind_is_shaded(cost->kind) ||
		add_source(stacks, get_key(scene, process, cost, true), stack, cost));
}

/* Other calls have a stack only if they are slow, which is no fair sample. */
static bool
always_has_stack(const struct frame_cost *cost)
{
	return cost->is_in_pass || cost->gpu_count ||
	       (cost->kind != PQ_CALL_OTHER && cost->function && !strncmp(cost->function, "vk", 2));
}

static bool
learn_frame(struct stacks *stacks, const struct frame *frame)
{
	uint32_t process = frame->record.process;
	bool ok = true;

	array_for_each(each, &frame->details->stack_costs) {
		const struct stack *stack = stacks_find(stacks, each->stack);
		const struct frame_cost *cost = &each->cost;

		bool is_fair = !(frame->record.flags & PQ_FRAME_LIGHT) && frame_is_whole(frame) &&
			       always_has_stack(cost);
		if (ok && stack && !cost->count)
			ok = learn(stacks, &first_use, process, stack, cost);
		else if (ok && stack && is_fair)
			ok = learn(stacks, frame->scene, process, stack, cost) &&
			     learn(stacks, &any_scene, process, stack, cost);
	}
	return ok;
}

/* Draws that were not timed alone are taken to be like the others of their stack, or of all. */
static void
add_up(struct sources *sources)
{
	double gpu_ns = 0, gpu_count = 0;

	array_for_each(source, &sources->list) {
		gpu_ns += source->gpu_ns;
		gpu_count += source->gpu_count;
	}
	array_for_each(source, &sources->list) {
		source->gpu_ns =
			source->count * (source->gpu_count ? source->gpu_ns / source->gpu_count
							   : gpu_ns / MAX(gpu_count, 1));
		sources->sum.count += source->count;
		sources->sum.cpu_ns += source->cpu_ns;
		sources->sum.gpu_ns += source->gpu_ns;
	}
	id_map_clear(&sources->index);
}

bool
stack_shares_learn(struct stacks *stacks, const struct frames *frames)
{
	struct sources *sources;

	array_for_each(frame, &frames->list) {
		if ((*frame)->details && !learn_frame(stacks, *frame))
			return false;
	}
	for (size_t at = 0; (sources = id_map_next_pointer(&stacks->shares, &at));)
		add_up(sources);
	return true;
}

static const struct sources *
find_sources(const struct stacks *stacks, const struct frame *frame, const struct frame_cost *cost,
	     bool is_any_function)
{
	const void *scenes[] = { frame->scene, &any_scene, &first_use };
	const struct sources *sources = NULL;

	for (size_t i = 0; !sources && i < ARRAY_SIZE(scenes); i++)
		sources = id_map_get_pointer(
			&stacks->shares,
			get_key(scenes[i], frame->record.process, cost, is_any_function));
	return sources;
}

/* The calls of one cost that have a stack of their own. */
struct known_calls {
	const struct stacks *stacks;
	const struct stack_cost *first, *end;
};

/* The source's part of all the cost's calls, without those that are known to be its own. */
static double
count_other_calls(const struct sources *sources, const struct source *source,
		  const struct frame_cost *cost, struct known_calls known)
{
	double count = (double)cost->count * source->count / sources->sum.count;

	for (const struct stack_cost *each = known.first; each < known.end; each++) {
		if (stacks_find(known.stacks, each->stack) == source->stack)
			count -= (double)each->cost.count;
	}
	return MAX(count, 0);
}

static bool
share_rest(const struct sources *sources, const struct stack_share *rest, struct known_calls known,
	   bool (*visit)(void *user, const struct stack_share *share), void *user)
{
	if (rest->count <= 0 && rest->cpu_ns <= 0 && rest->gpu_ns <= 0)
		return true;
	if (!sources)
		return visit(user, rest);

	double others = 0;
	array_for_each(source, &sources->list)
		others += count_other_calls(sources, source, rest->what, known);
	array_for_each(source, &sources->list) {
		const struct source *sum = &sources->sum;
		double part = source->count / sum->count;
		const struct stack_share share = {
			rest->what,
			source->stack,
			rest->count * (others > 0 ? count_other_calls(sources, source, rest->what,
								      known) /
							    others
						  : part),
			rest->cpu_ns * (sum->cpu_ns > 0 ? source->cpu_ns / sum->cpu_ns : part),
			rest->gpu_ns * (sum->gpu_ns > 0 ? source->gpu_ns / sum->gpu_ns : part),
			.is_estimated = true,
		};

		if (!visit(user, &share))
			return false;
	}
	return true;
}

bool
stacks_share_out(const struct stacks *stacks, const struct frame *frame,
		 bool (*visit)(void *user, const struct stack_share *share), void *user)
{
	const struct frame_details *details = frame->details;
	size_t at = 0;

	array_for_each(cost, &details->costs) {
		struct stack_share rest = { cost, NULL, (double)cost->count, (double)cost->cpu_ns,
					    (double)cost->gpu_ns };
		size_t first = at;

		for (; at < details->stack_costs.count &&
		       !frame_cost_compare(&details->stack_costs.items[at], cost);
		     at++) {
			const struct stack_cost *known = &details->stack_costs.items[at];
			const struct stack_share share = { cost, stacks_find(stacks, known->stack),
							   (double)known->cost.count,
							   (double)known->cost.cpu_ns,
							   (double)known->cost.gpu_ns };

			if (!known->cost.count)
				continue;
			if (!visit(user, &share))
				return false;
			rest.count -= share.count;
			rest.cpu_ns -= share.cpu_ns;
			rest.gpu_ns -= share.gpu_ns;
		}

		const struct sources *sources = cost->count || !call_kind_is_shaded(cost->kind)
							? find_sources(stacks, frame, cost, false)
							: NULL;
		if (!sources && call_kind_is_shaded(cost->kind))
			sources = find_sources(stacks, frame, cost, true);

		const struct stack_cost *costs = details->stack_costs.items;
		const struct known_calls own = { stacks, first < at ? &costs[first] : NULL,
						 first < at ? &costs[at] : NULL };
		if (!share_rest(sources, &rest, own, visit, user))
			return false;
	}
	return true;
}

static void
destroy_sources(void *data)
{
	struct sources *sources = data;

	free(sources->list.items);
	id_map_clear(&sources->index);
	free(sources);
}

void
stack_shares_release(struct stacks *stacks)
{
	id_map_destroy_all(&stacks->shares, destroy_sources);
}
