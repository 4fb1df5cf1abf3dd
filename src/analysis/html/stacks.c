/* The stacks of the calls that are kept, and flame graphs. Files are named without their folders.
 */
#include "analysis/html/parts.h"
#include "analysis/model/flame.h"

#define MOST_FLAME_BYTES 2000000
#define MOST_STACKS 5000

/* What has less than one part in so many of a graph could not be seen in it. */
#define LEAST_PART 1000

uint64_t
page_intern_stack(struct page *page, uint64_t id)
{
	const struct stack *stack = stacks_find(&page->model->stacks, id);
	uint64_t place = id_map_get(&page->stack_places, id);

	if (!stack || place)
		return place - 1;
	if (page->stacks.count == MOST_STACKS) {
		page->lacks_stacks = true;
		return UINT64_MAX;
	}
	page->lacks_memory |= !array_push(&page->stacks, stack) ||
			      !id_map_set(&page->stack_places, id, page->stacks.count);
	return page->stacks.count - 1;
}

/* Its function, its whole description, and its role. */
static void
write_location(struct page *page, const char *name, const struct location *location)
{
	char text[LOCATION_TEXT_BYTES];

	json_uint(page->json, NULL, page_intern(page, name ? name : location_name(location, text)));
	json_uint(page->json, NULL,
		  location ? page_intern(page, location_describe(location, text)) : UINT64_MAX);
	json_uint(page->json, NULL, location ? location->role : UINT64_MAX);
}

static void
write_stack(struct page *page, const struct stack *stack)
{
	struct json *json = page->json;

	json_begin(json, NULL, '{');
	json_uint(json, "site", stack->site ? stack->site_index : UINT64_MAX);
	json_cell(json, "truncated", cell_bool(stack->is_truncated));
	json_begin(json, "locations", '[');
	for (size_t i = 0; i < stack->count; i++) {
		json_begin(json, NULL, '[');
		write_location(page, NULL, stack->locations[i]);
		json_end(json, ']');
	}
	json_end(json, ']');
	json_end(json, '}');
}

/* A node's time includes its children's, so those of one that is left out are too. */
static void
write_nodes(struct page *page, const struct flame *flame)
{
	uint32_t *places = calloc(flame->nodes.count + 1, sizeof(*places)), count = 0;

	page->lacks_memory |= !places;
	json_begin(page->json, "nodes", '[');
	for (size_t i = 0; places && i < flame->nodes.count; i++) {
		const struct flame_node *node = &flame->nodes.items[i];

		if (i && (!places[node->parent] || node->total_ns <= 0 ||
			  node->total_ns * LEAST_PART < flame->nodes.items->total_ns))
			continue;
		places[i] = ++count;
		json_begin(page->json, NULL, '[');
		json_uint(page->json, NULL, i ? places[node->parent] - 1 : UINT64_MAX);
		json_uint(page->json, NULL, (uint64_t)MIN(node->total_ns + 0.5, 0x1p63));
		json_uint(page->json, NULL, (uint64_t)MIN(node->self_ns + 0.5, 0x1p63));
		write_location(page, node->name, node->location);
		json_end(page->json, ']');
	}
	json_end(page->json, ']');
	free(places);
}

static void
write_flames(struct page *page, const char *subject, uint64_t number, struct flame_request request)
{
	for (request.kind = FLAME_CPU; request.kind <= FLAME_GPU; request.kind++) {
		struct flame flame = { 0 };
		char key[64];

		page->lacks_memory |= flame_build(&flame, page->model, &request) != 0;
		snprintf(key, sizeof(key), "%s %s %ju", request.kind == FLAME_CPU ? "cpu" : "gpu",
			 subject, (uintmax_t)number);
		json_begin(page->json, key, '{');
		json_uint(page->json, "frames", flame.frame_count);
		json_uint(page->json, "samples", flame.sample_count);
		json_cell(page->json, "estimated", cell_real(flame.estimated_ns));
		write_nodes(page, &flame);
		json_end(page->json, '}');
		flame_release(&flame);
	}
}

static void
write_scene_flames(struct page *page, const struct scene *scene)
{
	struct flame_request request = { .frames = scene->frames.items,
					 .count = scene->frames.count };

	write_flames(page, "scene", scene->number, request);
	request.is_excess = true;
	if (scene->stutter_count)
		write_flames(page, "stutters", scene->number, request);
}

static void
write_frame_flames(struct page *page, size_t index)
{
	struct flame_request request = { .frames = &page->model->frames.list.items[index],
					 .count = 1 };

	write_flames(page, "frame", page->frames[index].index, request);
	request.is_excess = true;
	if (request.frames[0]->is_stutter)
		write_flames(page, "stutter", page->frames[index].index, request);
}

static void
write_all_flames(struct page *page)
{
	const struct scene *main_scene = scenes_get_main(&page->model->scenes);
	uint64_t end_bytes = page_get_size_bytes(page) + MOST_FLAME_BYTES / 2;

	if (main_scene)
		write_scene_flames(page, main_scene);
	array_for_each(scene, &page->model->scenes.list) {
		if (*scene != main_scene && page_get_size_bytes(page) < end_bytes)
			write_scene_flames(page, *scene);
	}
	end_bytes += MOST_FLAME_BYTES / 2;
	array_for_each(index, &page->chosen) {
		if (page_get_size_bytes(page) < end_bytes)
			write_frame_flames(page, *index);
	}
}

void
page_write_stacks(struct page *page)
{
	json_begin(page->json, "stacks", '[');
	array_for_each(stack, &page->stacks)
		write_stack(page, *stack);
	json_end(page->json, ']');
	if (page->lacks_stacks)
		page_summarise(page, "Calls have only the first %d different stacks.", MOST_STACKS);
	json_begin(page->json, "flames", '{');
	if (stacks_exist(&page->model->stacks))
		write_all_flames(page);
	json_end(page->json, '}');
}
