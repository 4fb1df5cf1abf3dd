/*
 * Time in calls goes by their stacks, and time between them by samples. A stutter counts less the
 * mean of its neighbours, so that what every frame does drops out.
 */
#include "analysis/findings/sites.h"

#include <math.h>

#include "analysis/model/flame.h"

/* Of a steady scene's frames, for the stacks of their calls. */
#define MOST_FRAMES 256

/* Less than this part of what is looked into says nothing of it. */
#define LEAST_SHARE 0.1
#define SAMPLED_SHARE 0.75 /* of a thread's CPU time, if none of it is out of sight */
#define LEAST_SAMPLES 2
#define LEAST_SAMPLES_IN_DRIVER 5

struct entry {
	const struct stack *stack; /* the first */
	uint32_t thread;
	size_t sample_count;
	bool is_usual; /* a stutter's neighbours have it too */
	double ns, blocked_ns;
};

struct search {
	const struct model *model;
	const struct bottleneck *bottleneck; /* or NULL */
	const struct frame *stutter;	     /* or NULL, for the bottleneck's scene */
	/* The key under which a sample counts, or 0 to leave it out. */
	uint64_t (*get_key)(const struct search *search, const struct stack *stack);
	bool is_of_holders;
	const struct stack *chosen; /* by the step before */

	double weight; /* of the frame that is being added */
	struct id_map entries;
	double total_ns;
	bool has_failed;
};

static struct entry *
add(struct search *search, uint64_t key, const struct stack *stack, double ns)
{
	struct entry *entry = id_map_obtain(&search->entries, key, sizeof(*entry));

	search->has_failed |= !entry;
	if (!entry)
		return NULL;
	entry->stack = entry->stack ? entry->stack : stack;
	entry->ns += search->weight * ns;
	entry->is_usual |= search->weight < 0;
	return entry;
}

static void
add_samples(struct search *search, const struct frame *frame)
{
	const struct stacks *stacks = &search->model->stacks;
	const struct pq_stack_sample_record *samples;
	size_t count = stacks_get_samples(stacks, frame, &samples);

	for (size_t i = 0; i < count; i++) {
		const struct pq_stack_sample_record *sample = samples + i;
		const struct stack *stack = stacks_find(stacks, sample->stack);
		bool is_wanted =
			search->is_of_holders
				? sample->waiter == frame->record.thread
				: !sample->waiter && sample->thread == frame->record.thread;
		uint64_t key =
			is_wanted && stack && stack->site ? search->get_key(search, stack) : 0;
		struct entry *entry =
			key ? add(search, key, stack, (double)sample->weight_ns) : NULL;

		if (!entry || search->weight < 0)
			continue;
		entry->thread = sample->thread;
		entry->sample_count++;
		if (sample->flags & PQ_SAMPLE_BLOCKED)
			entry->blocked_ns += search->weight * (double)sample->weight_ns;
	}
}

static bool
is_subject(const struct bottleneck *bottleneck, const struct frame_cost *cost)
{
	const struct frame_cost *what = &bottleneck->sum.what;

	if (frame_cost_compare_passes(what, cost))
		return false;
	return bottleneck->is_whole_pass ||
	       (what->shader == cost->shader && what->label == cost->label &&
		what->object == cost->object &&
		(call_kind_is_shaded(what->kind) ? what->kind == cost->kind
						 : what->function == cost->function));
}

static bool
add_share(void *user, const struct stack_share *share)
{
	struct search *search = user;
	enum topic topic = search->bottleneck->topic;
	double ns = topic == TOPIC_PASS ? share->gpu_ns : MAX(share->cpu_ns, share->gpu_ns);

	if (!is_subject(search->bottleneck, share->what))
		return true;
	search->total_ns += search->weight * ns;
	return !share->stack || !share->stack->site ||
	       add(search, location_get_key(share->stack->site), share->stack, ns);
}

static void
add_calls(struct search *search, const struct frame *frame)
{
	if (frame->details)
		stacks_share_out(&search->model->stacks, frame, add_share, search);
}

static bool
is_usual(const struct frame *frame, bool needs_details)
{
	return frame_is_ordinary(frame) && !frame->is_stutter && (frame->details || !needs_details);
}

static void
add_scene(struct search *search, void (*add_frame)(struct search *, const struct frame *))
{
	const struct scene *scene = search->bottleneck->usual.scene;
	bool is_of_calls = add_frame == add_calls;
	size_t count = 0, seen = 0;

	array_for_each(frame, &scene->frames)
		count += is_usual(*frame, is_of_calls);

	size_t stride = is_of_calls ? count / MOST_FRAMES + 1 : 1;
	search->weight = (double)stride / (double)MAX(count, 1);
	array_for_each(frame, &scene->frames) {
		if (is_usual(*frame, is_of_calls) && seen++ % stride == 0)
			add_frame(search, *frame);
	}
}

/* The entries then hold the time in a usual frame, or a stutter's beyond that. */
static void
add_up(struct search *search, void (*add_frame)(struct search *, const struct frame *))
{
	const struct frame *neighbours[FLAME_NEIGHBOURS];

	id_map_destroy_all(&search->entries, free);
	if (search->bottleneck && !search->stutter)
		add_scene(search, add_frame);
	if (!search->stutter)
		return;
	search->weight = 1;
	add_frame(search, search->stutter);

	size_t count = frame_find_neighbours(search->stutter, add_frame == add_calls, neighbours);
	search->weight = -1.0 / (double)MAX(count, 1);
	for (size_t i = 0; i < count; i++)
		add_frame(search, neighbours[i]);
}

/* Keys hold addresses, so ties must not be left to their order. */
static bool
is_heavier(const struct entry *a, const struct entry *b)
{
	if (a->ns != b->ns || !b->stack)
		return a->ns > b->ns;
	return a->stack->site->offset != b->stack->site->offset
		       ? a->stack->site->offset < b->stack->site->offset
		       : a->stack->locations[0]->offset < b->stack->locations[0]->offset;
}

/* Each is taken only once. Its stack is NULL if none is left. */
static struct entry
take_heaviest(struct search *search)
{
	struct entry none = { 0 }, *best = &none, *entry;

	for (size_t at = 0; (entry = id_map_next_pointer(&search->entries, &at));)
		best = is_heavier(entry, best) ? entry : best;

	const struct entry taken = *best;
	best->ns = 0;
	return taken;
}

static struct entry
find_in_samples(struct search *search,
		uint64_t (*get_key)(const struct search *, const struct stack *))
{
	search->get_key = get_key;
	add_up(search, add_samples);
	return take_heaviest(search);
}

/* Without symbols, what one place calls is taken for one function. */
static uint64_t
get_function_key(const struct search *search, const struct stack *stack)
{
	const struct location *site = stack->site;
	size_t caller = stack->site_index + 1;

	if (stack->is_in_graphics && !search->is_of_holders)
		return 0;
	return hash_u64(hash_u64(0, (uintptr_t)site->module),
			site->function		? (uintptr_t)site->function
			: caller < stack->count ? stack->locations[caller]->offset
						: 0);
}

static const struct location *
get_callee(const struct stack *stack)
{
	return stack->site_index ? stack->locations[stack->site_index - 1] : NULL;
}

static uint64_t
get_line_key(const struct search *search, const struct stack *stack)
{
	return get_function_key(search, stack) == get_function_key(search, search->chosen)
		       ? location_get_key(stack->site)
		       : 0;
}

/* By its caller and its callee. */
static uint64_t
get_path_key(const struct search *search, const struct stack *stack)
{
	size_t caller = stack->site_index + 1;

	if (get_line_key(search, stack) != location_get_key(search->chosen->site))
		return 0;
	return hash_u64(caller < stack->count ? location_get_key(stack->locations[caller]) : 0,
			get_callee(stack) ? (uintptr_t)get_callee(stack)->function : 0);
}

/* The heaviest path through the heaviest line of @function. */
static struct entry
narrow(struct search *search, struct entry function)
{
	search->chosen = function.stack;

	struct entry line = find_in_samples(search, get_line_key);
	search->chosen = line.stack ? line.stack : function.stack;

	struct entry path = find_in_samples(search, get_path_key);
	return path.stack ? path : function;
}

static bool
is_telling(struct entry entry, double of_ns)
{
	return entry.stack && entry.sample_count >= LEAST_SAMPLES &&
	       entry.ns >= LEAST_SHARE * of_ns;
}

/*
 * What a function's share is of, once it has been taken. A thread that waits for a processor has
 * no samples, and is no function's fault. One at work in the kernel may have none either.
 */
static double
get_whole_ns(const struct search *search, struct entry function, double lost_ns, double cpu_ns)
{
	const struct entry *entry;
	double ns = function.ns;

	for (size_t at = 0; (entry = id_map_next_pointer(&search->entries, &at));)
		ns += MAX(entry->ns, 0);
	return fmax(ns, fmax(SAMPLED_SHARE * fmin(lost_ns, cpu_ns), LEAST_SHARE * lost_ns));
}

static void
find_between_calls(struct search *search, struct bottleneck_site *site)
{
	const struct bottleneck *bottleneck = search->bottleneck;
	struct entry function = find_in_samples(search, get_function_key);
	double whole_ns =
		get_whole_ns(search, function, bottleneck->sum.lost_ns,
			     search->stutter ? (double)search->stutter->record.thread_cpu_ns
					     : bottleneck->usual.thread_cpu_ns);

	if (!is_telling(function, whole_ns / 2))
		return;
	site->share = function.ns / whole_ns;
	for (size_t i = 0; i < ARRAY_SIZE(site->others); i++) {
		struct entry other = take_heaviest(search);

		site->others[i] = is_telling(other, whole_ns) ? other.stack->site : NULL;
	}

	struct entry path = narrow(search, function);
	site->stack = path.stack;
	site->is_blocked = path.blocked_ns > path.ns / 2;
	site->inner = path.ns > function.ns / 2 ? get_callee(path.stack) : NULL;

	search->is_of_holders = true;
	function = find_in_samples(search, get_function_key);
	if (site->is_blocked && is_telling(function, whole_ns / 2))
		site->holder = narrow(search, function).stack;
}

/* The wrapper of a call that is timed is on its stack. */
static uint64_t
get_caller_key(const struct search *search, const struct stack *stack)
{
	const char *function = search->bottleneck->sum.what.function;

	for (size_t i = 0; stack->is_in_graphics && i < stack->site_index; i++) {
		if (stack->locations[i]->function &&
		    !strcmp(stack->locations[i]->function, function))
			return location_get_key(stack->site);
	}
	return 0;
}

static const struct location *
find_driver_location(const struct stack *stack)
{
	for (size_t i = 0; i < stack->site_index; i++) {
		if (stack->locations[i]->role == LOCATION_GRAPHICS)
			return stack->locations[i];
	}
	return NULL;
}

static uint64_t
get_driver_key(const struct search *search, const struct stack *stack)
{
	const struct location *inner = find_driver_location(stack);

	return inner && location_get_key(stack->site) == location_get_key(search->chosen->site)
		       ? hash_u64(hash_u64(0, (uintptr_t)inner->module), (uintptr_t)inner->function)
		       : 0;
}

static void
find_of_calls(struct search *search, struct bottleneck_site *site)
{
	const struct bottleneck *bottleneck = search->bottleneck;

	add_up(search, add_calls);

	double total_ns = MAX(search->total_ns, 1);
	struct entry line = take_heaviest(search);
	if (!line.stack || line.ns < LEAST_SHARE * total_ns) {
		line = find_in_samples(search, get_caller_key);
		if (!is_telling(line, total_ns))
			return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(site->others); i++) {
		struct entry other = take_heaviest(search);

		site->others[i] = other.stack && other.ns >= LEAST_SHARE * total_ns
					  ? other.stack->site
					  : NULL;
	}
	site->stack = search->chosen = line.stack;
	site->share = MIN(1, line.ns / total_ns);
	if (bottleneck->topic == TOPIC_PASS || bottleneck->topic == TOPIC_SYNC)
		return;

	struct entry inner = find_in_samples(search, get_driver_key);
	if (inner.sample_count >= LEAST_SAMPLES_IN_DRIVER && inner.ns > line.ns / 2) {
		site->inner = find_driver_location(inner.stack);
		site->is_blocked = inner.blocked_ns > inner.ns / 2;
	}
}

bool
bottleneck_find_site(struct bottleneck *bottleneck, const struct model *model)
{
	struct search search = { model, bottleneck };

	if (!stacks_exist(&model->stacks))
		return true;
	if (bottleneck->is_stutter)
		search.stutter =
			frame_find_culprit(&model->frames, bottleneck->example, bottleneck->cause);
	if (bottleneck->topic == TOPIC_PROGRAM || bottleneck->topic == TOPIC_ASLEEP)
		find_between_calls(&search, &bottleneck->site);
	else if (bottleneck->sum.what.function)
		find_of_calls(&search, &bottleneck->site);

	/* On a busy machine, CPU time alone takes a thread at work for one that waits. */
	if (bottleneck->topic == TOPIC_PROGRAM && bottleneck->site.share > 0.5)
		bottleneck->was_running = !bottleneck->site.is_blocked;
	id_map_destroy_all(&search.entries, free);
	return !search.has_failed;
}

struct stutter_function
stutter_find_function(const struct frame *frame, uint64_t excess_ns, const struct model *model)
{
	struct search search = { model, .stutter = frame };
	struct entry function = stacks_exist(&model->stacks)
					? find_in_samples(&search, get_function_key)
					: (struct entry){ 0 };
	double whole_ns = get_whole_ns(&search, function, (double)excess_ns,
				       (double)frame->record.thread_cpu_ns);

	id_map_destroy_all(&search.entries, free);
	if (!is_telling(function, whole_ns) || function.ns < whole_ns / 2)
		return (struct stutter_function){ 0 };
	return (struct stutter_function){
		get_function_key(&search, function.stack),
		!function.is_usual && function.blocked_ns > (double)excess_ns / 2,
	};
}
