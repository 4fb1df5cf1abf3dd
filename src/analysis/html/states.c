/* The state of the calls that are kept. Equal states, and equal groups in them, are written once.
 */
#include "analysis/html/parts.h"
#include "analysis/model/draw-state.h"

/* The frames that were chosen first keep theirs in any case. */
#define MOST_BYTES 3000000
#define FIRST_FRAMES 6

struct page_states {
	ARRAY_OF(struct draw_state) list;
	ARRAY_OF(const struct state_group *) groups;
	struct id_map places, group_places; /* an id, to the position plus one */
	uint64_t size_bytes;
};

static bool
add_group(struct page_states *states, const struct state_group *group)
{
	if (id_map_get(&states->group_places, group->id))
		return true;
	for (size_t i = 0; i < group->count; i++)
		states->size_bytes +=
			strlen(group->values[i].name) + strlen(group->values[i].text) + 12;
	return array_push(&states->groups, group) &&
	       id_map_set(&states->group_places, group->id, states->groups.count);
}

static uint64_t
intern_state(struct page *page, const struct draw_state *state)
{
	struct page_states *states = page->states;
	uint64_t place = id_map_get(&states->places, state->id);

	if (place)
		return place - 1;
	for (size_t i = 0; i < state->count; i++)
		page->lacks_memory |= !add_group(states, state->groups[i]);
	states->size_bytes += 5 * state->count;
	page->lacks_memory |= !array_push(&states->list, *state) ||
			      !id_map_set(&states->places, state->id, states->list.count);
	return states->list.count - 1;
}

void
page_write_call_state(struct page *page, const struct page_frame *frame, const struct gl_call *call)
{
	struct draw_state state;
	bool has_state = draw_states_find(page->model->draw_states, call, &state);
	const char *reason =
		has_state ? NULL : draw_states_get_reason(page->model->draw_states, call);
	char name[DRAW_STATE_NAME_BYTES];

	if (has_state && !page->states && !(page->states = calloc(1, sizeof(*page->states)))) {
		page->lacks_memory = true;
		return;
	}
	if (has_state && page->states->size_bytes > MOST_BYTES && frame->rank >= FIRST_FRAMES)
		reason = "the page has no room for it; report --frames makes a page of this frame";
	json_uint(page->json, NULL, has_state && !reason ? intern_state(page, &state) : UINT64_MAX);
	json_uint(page->json, NULL, reason ? page_intern(page, reason) : UINT64_MAX);
	json_uint(page->json, NULL,
		  has_state && !call->shader && call->kind == PQ_CALL_DRAW
			  ? page_intern(page, draw_state_get_name(&state, name))
			  : UINT64_MAX);
}

static void
write_group(struct json *json, const struct state_group *group)
{
	json_begin(json, NULL, '{');
	json_text(json, "title", group->title);
	json_begin(json, "values", '[');
	for (const struct state_value *value = group->values; value < group->values + group->count;
	     value++) {
		json_begin(json, NULL, '[');
		json_text(json, NULL, value->name);
		page_write_cell(json, NULL,
				value->is_unknown ? cell_null(value->text)
						  : cell_text(value->text));
		if (value->is_costly && value->feature)
			json_text(json, NULL, value->feature);
		json_end(json, ']');
	}
	json_end(json, ']');
	json_end(json, '}');
}

void
page_write_states(struct page *page)
{
	static const struct page_states none;
	const struct page_states *states = page->states ? page->states : &none;
	struct json *json = page->json;

	json_begin(json, "stateGroups", '[');
	array_for_each(group, &states->groups)
		write_group(json, *group);
	json_end(json, ']');
	json_begin(json, "states", '[');
	array_for_each(state, &states->list) {
		json_begin(json, NULL, '[');
		for (size_t i = 0; i < state->count; i++)
			json_uint(json, NULL,
				  id_map_get(&states->group_places, state->groups[i]->id) - 1);
		json_end(json, ']');
	}
	json_end(json, ']');
}

void
page_destroy_states(struct page_states *states)
{
	if (!states)
		return;
	free(states->list.items);
	free(states->groups.items);
	id_map_clear(&states->places);
	id_map_clear(&states->group_places);
	free(states);
}
