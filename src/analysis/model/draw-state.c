/* Reads the records of draw state, and joins what the driver said to them. */
#include "analysis/model/draw-state.h"

#include <errno.h>
#include <stdio.h>

#include "util/array.h"
#include "util/id-map.h"

#define MOST_GROUP_BYTES 8192
#define MESSAGE_BYTES 400
#define MOST_WARNINGS 8

struct group_list {
	size_t count;
	const struct state_group *groups[];
};

/* The latest costly feature that no earlier draw had. */
struct novelty {
	uint64_t start_ns;
	const struct state_group *group;
	const char *feature;
};

struct draw_states {
	struct id_map features; /* the costly ones that draws have had */
	struct novelty novelty;
	struct id_map groups, lists; /* owned, by what they hold */
	struct id_map recorded;	     /* groups, by their ids in the records */
	struct id_map calls;	     /* lists */
	struct id_map warnings;	     /* groups, by call */
	struct id_map shaders;	     /* groups, by hash; or by call, if that has no shader */
};

/* The tagged texts of a group that is being made. */
struct texts {
	size_t size_bytes;
	char bytes[MOST_GROUP_BYTES];
};

static uint64_t
make_key(uint32_t thread, uint64_t start_ns)
{
	return hash_u64(hash_u64(0, thread), start_ns);
}

static void
read_text(struct state_group *group, const char *text)
{
	struct state_value *last = group->count ? &group->values[group->count - 1] : NULL;
	char tag = *text++;

	if (tag == PQ_STATE_TITLE) {
		group->title = text;
	} else if (tag == PQ_STATE_NAME) {
		group->values[group->count++] = (struct state_value){ text, "" };
	} else if (last && (tag == PQ_STATE_VALUE || tag == PQ_STATE_UNKNOWN)) {
		last->text = text;
		last->is_unknown = tag == PQ_STATE_UNKNOWN;
	} else if (last && (tag == PQ_STATE_FEATURE || tag == PQ_STATE_COSTLY)) {
		last->feature = text;
		last->is_costly = tag == PQ_STATE_COSTLY;
	}
}

/* The texts are kept behind the values. NULL if memory ran out. */
static struct state_group *
intern_group(struct draw_states *states, const char *bytes, size_t size_bytes)
{
	uint64_t id = hash_bytes(0, bytes, size_bytes);
	size_t count = 0;

	for (size_t at = 0; at < size_bytes; at += strnlen(bytes + at, size_bytes - at) + 1)
		count += bytes[at] == PQ_STATE_NAME;

	struct state_group *group =
		id_map_obtain(&states->groups, id,
			      sizeof(*group) + count * sizeof(*group->values) + size_bytes + 1);
	if (!group || group->title)
		return group;

	char *texts = memcpy(group->values + count, bytes, size_bytes);
	group->id = id;
	group->title = "";
	for (size_t at = 0; at < size_bytes; at += strlen(texts + at) + 1)
		read_text(group, texts + at);
	return group;
}

static int
add_group(struct draw_states *states, const struct pq_state_group_record *record, size_t size_bytes)
{
	const struct state_group *group =
		intern_group(states, record->texts, MIN(size_bytes, MOST_GROUP_BYTES));

	return group && id_map_set(&states->recorded, record->id, (uintptr_t)group) ? 0 : -ENOMEM;
}

static void
note_features(struct draw_states *states, const struct state_group *group, uint64_t start_ns)
{
	for (const struct state_value *value = group->values; value < group->values + group->count;
	     value++) {
		uint64_t key = value->is_costly
				       ? hash_bytes(0, value->feature, strlen(value->feature))
				       : 0;

		if (key && !id_map_get(&states->features, key) &&
		    id_map_set(&states->features, key, true))
			states->novelty = (struct novelty){ start_ns, group, value->feature };
	}
}

static int
add_state(struct draw_states *states, const struct pq_draw_state_record *record, size_t count)
{
	const struct state_group *groups[PQ_STATE_MAX_GROUPS];
	uint64_t id = count;

	if (count > PQ_STATE_MAX_GROUPS)
		return 0;
	for (size_t i = 0; i < count; i++) {
		/* A flight recording may begin between the two. */
		if (!(groups[i] = id_map_get_pointer(&states->recorded, record->groups[i])))
			return 0;
		id = hash_u64(id, groups[i]->id);
	}

	struct group_list *list =
		id_map_obtain(&states->lists, id, sizeof(*list) + count * sizeof(void *));
	if (!list)
		return -ENOMEM;
	if (!list->count) {
		for (; list->count < count; list->count++) {
			list->groups[list->count] = groups[list->count];
			note_features(states, groups[list->count], record->start_ns);
		}
	}
	return id_map_set(&states->calls, make_key(record->thread, record->start_ns),
			  (uintptr_t)list)
		       ? 0
		       : -ENOMEM;
}

static void
put_text(struct texts *texts, enum pq_state_tag tag, const char *text)
{
	size_t length = text ? strlen(text) : 0;

	if (text && texts->size_bytes + length + 2 <= sizeof(texts->bytes)) {
		texts->bytes[texts->size_bytes] = (char)tag;
		memcpy(texts->bytes + texts->size_bytes + 1, text, length + 1);
		texts->size_bytes += length + 2;
	}
}

static void
put_value(struct texts *texts, const struct state_value *value)
{
	put_text(texts, PQ_STATE_NAME, value->name);
	put_text(texts, PQ_STATE_VALUE, value->text);
	put_text(texts, PQ_STATE_COSTLY, value->feature);
}

/* Gives the group under @key the value, in place of one with that name. */
static int
set_value(struct draw_states *states, struct id_map *map, uint64_t key, const char *title,
	  const struct state_value *value)
{
	const struct state_group *group = id_map_get_pointer(map, key);
	struct texts texts = { 0 };

	put_text(&texts, PQ_STATE_TITLE, title);
	for (size_t i = 0; group && i < group->count; i++) {
		if (strcmp(group->values[i].name, value->name) != 0)
			put_value(&texts, &group->values[i]);
	}
	put_value(&texts, value);
	group = intern_group(states, texts.bytes, texts.size_bytes);
	return group && id_map_set(map, key, (uintptr_t)group) ? 0 : -ENOMEM;
}

static const char *
name_stage(const char *abbreviation)
{
	static const char *const names[][2] = {
		{ "VS", "Vertex" },
		{ "TCS", "Tessellation control" },
		{ "TES", "Tessellation evaluation" },
		{ "GS", "Geometry" },
		{ "FS", "Fragment" },
		{ "CS", "Compute" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(abbreviation, names[i][0]) == 0)
			return names[i][1];
	}
	return abbreviation;
}

/* Intel's compiler words them so. Those of Mesa's other drivers stay as they are. */
static int
add_statistics(struct draw_states *states, uint64_t key, const char *message)
{
	char stage[8], width[8], counts[6][11], name[64], text[MESSAGE_BYTES];
	struct state_value value = { name, message };

	if (sscanf(message,
		   "%7s %7s shader: %10[0-9] inst, %10[0-9] loops, %10[0-9] cycles, "
		   "%10[0-9]:%10[0-9] spills:fills, %10[0-9] sends",
		   stage, width, counts[0], counts[1], counts[2], counts[3], counts[4],
		   counts[5]) == 8) {
		snprintf(name, sizeof(name), "%s, %s", name_stage(stage), width);
		snprintf(text, sizeof(text),
			 "%s instructions, %s loops, %s cycles, %s spills, %s fills, %s sends",
			 counts[0], counts[1], counts[2], counts[3], counts[4], counts[5]);
		value.text = text;
		value.feature = strcmp(counts[3], "0") ? "a shader that spills registers" : NULL;
	} else {
		const struct state_group *group = id_map_get_pointer(&states->shaders, key);

		snprintf(name, sizeof(name), "Message %zu", group ? group->count + 1 : 1);
	}
	return set_value(states, &states->shaders, key, STATE_SHADER_TITLE, &value);
}

static int
add_message(struct draw_states *states, const struct pq_driver_message_record *record,
	    size_t size_bytes)
{
	uint64_t key = make_key(record->thread, record->start_ns);
	const struct state_group *group = id_map_get_pointer(&states->warnings, key);
	size_t count = group ? group->count : 0;
	char message[MESSAGE_BYTES], name[32];

	snprintf(message, sizeof(message), "%.*s", (int)MIN(size_bytes, MESSAGE_BYTES),
		 record->text);
	if (record->kind == PQ_MESSAGE_COMPILER)
		return add_statistics(states, record->shader ? record->shader : key, message);
	if (record->kind != PQ_MESSAGE_PERFORMANCE || count == MOST_WARNINGS)
		return 0;
	snprintf(name, sizeof(name), "Warning %zu", count + 1);
	return set_value(states, &states->warnings, key, STATE_WARNINGS_TITLE,
			 &(struct state_value){ name, message });
}

int
draw_states_add_record(struct draw_states *states, const struct pq_record *record)
{
	size_t size_bytes = record->size_bytes;

	if (record->type == PQ_RECORD_STATE_GROUP &&
	    size_bytes >= sizeof(struct pq_state_group_record))
		return add_group(states, record->data,
				 size_bytes - sizeof(struct pq_state_group_record));
	if (record->type == PQ_RECORD_DRAW_STATE &&
	    size_bytes >= sizeof(struct pq_draw_state_record))
		return add_state(states, record->data,
				 (size_bytes - sizeof(struct pq_draw_state_record)) /
					 sizeof(uint64_t));
	if (record->type == PQ_RECORD_DRIVER_MESSAGE &&
	    size_bytes >= sizeof(struct pq_driver_message_record))
		return add_message(states, record->data,
				   size_bytes - sizeof(struct pq_driver_message_record));
	return 0;
}

static void
append(struct draw_state *state, const struct state_group *group)
{
	if (!group)
		return;
	state->groups[state->count++] = group;
	state->id = hash_u64(state->id, group->id);
}

bool
draw_states_find(const struct draw_states *states, const struct gl_call *call,
		 struct draw_state *out)
{
	if (!states || !call_is_single(call))
		return false;

	uint64_t key = make_key(call->thread, call->start_ns);
	const struct group_list *list = id_map_get_pointer(&states->calls, key);

	out->id = out->count = 0;
	for (size_t i = 0; list && i < list->count; i++)
		append(out, list->groups[i]);
	if (list && call_kind_is_shaded(call->kind))
		append(out, draw_states_get_shader(states, call->shader ? call->shader : key));
	append(out, id_map_get_pointer(&states->warnings, key));
	return out->count;
}

const char *
draw_states_get_reason(const struct draw_states *states, const struct gl_call *call)
{
	if (!states || !states->calls.count || !call_is_in_pass(call))
		return NULL;
	if (call->is_light)
		return "only detailed frames have state";
	return call->is_in_run ? "its frame could afford the state of only some draws"
			       : "the driver could not be asked at that time";
}

const struct state_group *
draw_states_get_shader(const struct draw_states *states, uint64_t shader)
{
	return states ? id_map_get_pointer(&states->shaders, shader) : NULL;
}

const char *
state_group_name_feature(const struct state_group *group, const char *feature,
			 char text[DRAW_STATE_NAME_BYTES])
{
	for (size_t i = 0; i < group->count; i++) {
		if (group->values[i].feature && !group->values[i].is_costly) {
			snprintf(text, DRAW_STATE_NAME_BYTES, "%s (%s)", feature,
				 group->values[i].feature);
			return text;
		}
	}
	return feature;
}

void
draw_states_explain_hang(const struct draw_states *states, struct ending *ending)
{
	const struct pq_ending_record *record = &ending->record;
	char text[DRAW_STATE_NAME_BYTES];

	if (!states || !states->novelty.feature || *ending->advice || !pq_ending_is_stuck(record) ||
	    !(record->flags & PQ_ENDING_IN_CALL) ||
	    states->novelty.start_ns < record->frame_start_ns)
		return;
	ending->is_advice_inferred = true;
	snprintf(ending->advice, sizeof(ending->advice),
		 "The frame that did not end is the first that was seen to draw with %s. "
		 "The driver may have been at work on those draws: try without that.",
		 state_group_name_feature(states->novelty.group, states->novelty.feature, text));
}

bool
state_group_describe(const struct state_group *group, char *text, size_t size_bytes)
{
	size_t length = 0;

	*text = '\0';
	for (size_t i = 0; group && i < group->count; i++) {
		const struct state_value *value = &group->values[i];

		if (length + strlen(value->name) + strlen(value->text) + sizeof("; : ") <=
		    size_bytes)
			length += sprintf(text + length, "%s%s: %s", length ? "; " : "",
					  value->name, value->text);
	}
	return group;
}

const char *
draw_state_get_name(const struct draw_state *state, char text[DRAW_STATE_NAME_BYTES])
{
	size_t length = 0;

	*text = '\0';
	for (size_t i = 0; i < state->count; i++) {
		for (size_t j = 0; j < state->groups[i]->count; j++) {
			const char *feature = state->groups[i]->values[j].feature;

			if (feature && !strstr(text, feature) &&
			    length + strlen(feature) + sizeof(", ") <= DRAW_STATE_NAME_BYTES)
				length +=
					sprintf(text + length, "%s%s", length ? ", " : "", feature);
		}
	}
	return length ? text : "plain colour";
}

void
draw_state_write_json(const struct draw_state *state, struct json *json, const char *key)
{
	json_begin(json, key, '{');
	for (size_t i = 0; i < state->count; i++) {
		const struct state_group *group = state->groups[i];

		json_begin(json, group->title, '{');
		for (size_t j = 0; j < group->count; j++)
			json_text(json, group->values[j].name,
				  group->values[j].is_unknown ? NULL : group->values[j].text);
		json_end(json, '}');
	}
	json_end(json, '}');
}

struct draw_states *
draw_states_create(void)
{
	return calloc(1, sizeof(struct draw_states));
}

void
draw_states_destroy(struct draw_states *states)
{
	if (!states)
		return;
	id_map_destroy_all(&states->groups, free);
	id_map_destroy_all(&states->lists, free);
	id_map_clear(&states->features);
	id_map_clear(&states->recorded);
	id_map_clear(&states->calls);
	id_map_clear(&states->warnings);
	id_map_clear(&states->shaders);
	free(states);
}
