/*
 * The state of draws, clears, blits and dispatches, as groups of named values for people. It knows
 * no graphics API: two states differ where the values of one title and name do. Calls have it that
 * `analyze` timed alone in a detailed frame, and a few slow ones in light frames.
 *
 * It is the model's `draw_states`, with MODEL_DRAW_STATES. All that it lends lives as long as it.
 */
#pragma once

#include "analysis/format/json.h"
#include "analysis/model/call-log.h"
#include "analysis/model/ending.h"
#include "perfquery/recording/state-records.h"

struct draw_states;

struct state_value {
	const char *name; /* such as "Anisotropy"; unique in its group */
	const char *text; /* such as "16"; the reason, if it is unknown */
	bool is_unknown;
	bool is_costly; /* its feature is known to be dear */
	const char
		*feature; /* what the draw thus has, such as "16x anisotropic filtering"; or NULL */
};

/* Equal groups are the same pointer. */
struct state_group {
	uint64_t id;	   /* a hash of what it holds */
	const char *title; /* such as "Call", "Target" or "Texture unit 0"; unique in a state */
	size_t count;
	struct state_value values[];
};

/* The titles of the groups with a call's arguments, and with what the driver says of it. */
#define STATE_CALL_TITLE "Call"
#define STATE_SHADER_TITLE "Compiled shader"
#define STATE_WARNINGS_TITLE "Driver warnings"

struct draw_state {
	uint64_t id; /* equal for equal states */
	size_t count;
	const struct state_group *groups[PQ_STATE_MAX_GROUPS + 2]; /* in the order to show them */
};

/* NULL if memory ran out. */
struct draw_states *
draw_states_create(void);

void
draw_states_destroy(struct draw_states *states);

/* Takes any record. Returns 0 or -ENOMEM; one that is damaged leaves its call without state. */
int
draw_states_add_record(struct draw_states *states, const struct pq_record *record);

/*
 * False if the call has no state, or @states is NULL. An upload or a wait may have just warnings.
 * Ask once the first pass has ended, or what the driver said may be missing.
 */
bool
draw_states_find(const struct draw_states *states, const struct gl_call *call,
		 struct draw_state *out);

/* For a draw without state, why it has none. NULL if the call needs none, or no call has any. */
const char *
draw_states_get_reason(const struct draw_states *states, const struct gl_call *call);

/* Instructions, spills and the like for each stage and SIMD width; NULL if the driver gave none. */
const struct state_group *
draw_states_get_shader(const struct draw_states *states, uint64_t shader);

/* Its values on one line, as many as fit. False if @group is NULL. */
bool
state_group_describe(const struct state_group *group, char *text, size_t size_bytes);

/*
 * Its features, such as `texture "road", lighting, blending`. That is the name to group draws by
 * that have no shader. It may be in @text.
 */
#define DRAW_STATE_NAME_BYTES 200
const char *
draw_state_get_name(const struct draw_state *state, char text[DRAW_STATE_NAME_BYTES]);

/* One of its costly features, and whose it is: `16x anisotropic filtering (texture 7 "road")`. */
const char *
state_group_name_feature(const struct state_group *group, const char *feature,
			 char text[DRAW_STATE_NAME_BYTES]);

/* Gives the ending advice, if the program hung in the first frame to have a costly feature. */
void
draw_states_explain_hang(const struct draw_states *states, struct ending *ending);

/* An object for each group, by title, of values by name. Those that are unknown are null. */
void
draw_state_write_json(const struct draw_state *state, struct json *json, const char *key);
