#include "analysis/model/flame.h"

#include <stdio.h>

#define NEIGHBOUR_REACH 2000

struct builder {
	struct flame *flame;
	const struct model *model;
	enum flame_kind kind;
	double weight;	     /* of the frame that is being added; negative for a neighbour */
	struct id_map paths; /* a stack, to its node */
	bool has_failed;
};

static uint32_t
descend(struct builder *builder, uint32_t parent, const char *name, const struct location *location)
{
	struct flame *flame = builder->flame;
	uint64_t key = hash_bytes(hash_u64(0, parent), name, strlen(name));
	uint32_t index = (uint32_t)id_map_get(&flame->index, key);

	if (index || builder->has_failed)
		return index;

	char *copy = strdup(name);
	if (!copy || !array_push(&flame->nodes, (struct flame_node){ copy, location, parent })) {
		free(copy);
		builder->has_failed = true;
		return 0;
	}
	index = (uint32_t)flame->nodes.count - 1;
	builder->has_failed = index && !id_map_set(&flame->index, key, index);
	return index;
}

/* Code without symbols is told apart by where it calls from, and otherwise by its module. */
static const char *
name_location(const struct location *location, bool is_leaf, char text[LOCATION_TEXT_BYTES])
{
	if (location->function)
		return location->function;
	if (!location->module)
		return "[generated code]";
	if (!is_leaf && location->role <= LOCATION_LIBRARY)
		return location_name(location, text);
	if (*location->module == '[')
		return location->module;
	snprintf(text, LOCATION_TEXT_BYTES, "[%s]", basename(location->module));
	return text;
}

static uint32_t
descend_stack(struct builder *builder, const struct stack *stack)
{
	uint32_t node = (uint32_t)id_map_get(&builder->paths, (uintptr_t)stack);
	char text[LOCATION_TEXT_BYTES];

	if (node || !stack)
		return node ? node : descend(builder, 0, "[no stack]", NULL);
	if (stack->is_truncated)
		node = descend(builder, 0, "[truncated]", NULL);
	for (size_t i = stack->count; i-- && !builder->has_failed;) {
		const char *name =
			name_location(stack->locations[i], !i && builder->kind == FLAME_CPU, text);

		/* Only the outermost of the profiler's frames is the call that the program made. */
		if (stack->locations[i]->role == LOCATION_PROFILER && i + 1 < stack->count &&
		    stack->locations[i + 1]->role == LOCATION_PROFILER)
			name = "[perfquery]";
		if (*name != '[' || strcmp(name, builder->flame->nodes.items[node].name) != 0)
			node = descend(builder, node, name, stack->locations[i]);
	}
	builder->has_failed |= node && !id_map_set(&builder->paths, (uintptr_t)stack, node);
	return node;
}

static void
add_samples(struct builder *builder, const struct frame *frame)
{
	const struct stacks *stacks = &builder->model->stacks;
	const struct pq_stack_sample_record *samples;
	size_t count = stacks_get_samples(stacks, frame, &samples);

	for (size_t i = 0; i < count; i++) {
		if (samples[i].thread != frame->record.thread || samples[i].waiter)
			continue;

		uint32_t node = descend_stack(builder, stacks_find(stacks, samples[i].stack));
		if (samples[i].flags & PQ_SAMPLE_BLOCKED)
			node = descend(builder, node, "[waiting]", NULL);
		builder->flame->nodes.items[node].self_ns +=
			builder->weight * (double)samples[i].weight_ns;
		builder->flame->sample_count += builder->weight > 0;
	}
}

static const char *
name_work(const struct frame_cost *what, char text[LOCATION_TEXT_BYTES])
{
	char shader[SHADER_NAME_BYTES];

	if (!call_kind_is_shaded(what->kind))
		return what->function;
	if (!what->label && !what->shader)
		return "fixed-function drawing";
	if (what->label)
		snprintf(text, LOCATION_TEXT_BYTES, "shader %s", what->label);
	else
		snprintf(text, LOCATION_TEXT_BYTES, "shader %.8s",
			 call_format_shader(what->shader, shader));
	return text;
}

static bool
add_share(void *user, const struct stack_share *share)
{
	struct builder *builder = user;
	double ns = builder->weight * share->gpu_ns;
	char text[LOCATION_TEXT_BYTES];

	if (share->gpu_ns <= 0)
		return true;

	uint32_t node = descend(builder, descend_stack(builder, share->stack),
				name_work(share->what, text), NULL);
	builder->flame->nodes.items[node].self_ns += ns;
	builder->flame->estimated_ns += share->is_estimated ? ns : 0;
	return !builder->has_failed;
}

static void
add_frame(struct builder *builder, const struct frame *frame, double weight)
{
	builder->weight = weight;
	if (builder->kind == FLAME_CPU)
		add_samples(builder, frame);
	else if (frame->details && weight)
		stacks_share_out(&builder->model->stacks, frame, add_share, builder);
}

static size_t
find_in_scene(const struct frame *frame)
{
	size_t low = 0, high = frame->scene->frames.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (frame->scene->frames.items[middle]->record.frame < frame->record.frame)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t
frame_find_neighbours(const struct frame *frame, bool needs_details,
		      const struct frame *neighbours[FLAME_NEIGHBOURS])
{
	size_t count = 0, at = frame->scene ? find_in_scene(frame) : 0;

	for (size_t i = 2; frame->scene && i < NEIGHBOUR_REACH && count < FLAME_NEIGHBOURS; i++) {
		size_t index = i % 2 ? at + i / 2 : at - i / 2;
		if (index >= frame->scene->frames.count)
			continue;

		const struct frame *other = frame->scene->frames.items[index];
		if (frame_is_ordinary(other) && !other->is_stutter &&
		    (other->details || !needs_details))
			neighbours[count++] = other;
	}
	return count;
}

const struct frame *
frame_find_culprit(const struct frames *frames, const struct frame *stutter,
		   const struct frame_cause *cause)
{
	size_t index = frames_find(frames, stutter->record.process,
				   stutter->record.frame - cause->frames_back);

	return index < frames->list.count ? frames->list.items[index] : stutter;
}

static void
add_excess(struct builder *builder, const struct frame *frame)
{
	const struct frame *neighbours[FLAME_NEIGHBOURS], *culprit = frame;
	size_t count = frame_find_neighbours(frame, builder->kind == FLAME_GPU, neighbours);

	if (builder->kind == FLAME_GPU && frame->details && frame->details->cause_count)
		culprit =
			frame_find_culprit(&builder->model->frames, frame, frame->details->causes);
	add_frame(builder, culprit, 1);
	for (size_t i = 0; i < count; i++)
		add_frame(builder, neighbours[i], -1.0 / (double)count);
}

/* Where only a sample of the frames has details, each stands for some others. */
static double
get_weight(const struct builder *builder, const struct frame *frame, size_t count)
{
	bool is_sampled =
		builder->kind == FLAME_GPU && builder->model->frames.samples_details && count > 1;

	return is_sampled && !frame->may_stutter && !frame_is_detailed(frame)
		       ? frame_get_sample_weight(frame)
		       : 1;
}

int
flame_build(struct flame *flame, const struct model *model, const struct flame_request *request)
{
	struct builder builder = { flame, model, request->kind };
	bool has_others = false;

	descend(&builder, 0, "all", NULL);
	for (size_t i = 0; i < request->count; i++)
		has_others |= !frame_is_detailed(request->frames[i]);
	for (size_t i = 0; !builder.has_failed && i < request->count; i++) {
		const struct frame *frame = request->frames[i];

		if (request->is_excess ? !frame->is_stutter
				       : has_others && frame_is_detailed(frame))
			continue;
		flame->frame_count++;
		if (request->is_excess)
			add_excess(&builder, frame);
		else
			add_frame(&builder, frame, get_weight(&builder, frame, request->count));
	}
	for (size_t i = flame->nodes.count; i--;) {
		struct flame_node *node = &flame->nodes.items[i];

		node->self_ns = MAX(node->self_ns, 0);
		node->total_ns += node->self_ns;
		flame->nodes.items[node->parent].total_ns += i ? node->total_ns : 0;
	}
	flame->estimated_ns = MAX(flame->estimated_ns, 0);
	id_map_clear(&builder.paths);
	id_map_clear(&flame->index);
	return builder.has_failed ? -ENOMEM : 0;
}

void
flame_release(struct flame *flame)
{
	array_for_each(node, &flame->nodes)
		free(node->name);
	free(flame->nodes.items);
}
