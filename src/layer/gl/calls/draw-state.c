/* A draw's arguments, and the state of the pipeline's fixed stages, as named values. */
#include <stdio.h>

#include "layer/gl/calls/inspector.h"

#define LIGHT_COUNT 8

#define ON_OFF(is_on) ((is_on) ? "on" : "off")
#define GET_ENUM(name) ENUM(call_get_integer(name))

/* One of a function's `parameters`. False after the last. */
struct parameter {
	char type; /* enum call_parameter */
	char name[32];
};

static bool
next_parameter(const char **list, struct parameter *parameter)
{
	size_t length = strcspn(*list, " ");

	if (!length || length > sizeof(parameter->name))
		return false;
	parameter->type = **list;
	memcpy(parameter->name, *list + 1, length - 1);
	parameter->name[length - 1] = '\0';
	*list += length + ((*list)[length] == ' ');
	return true;
}

uint64_t
call_get_likeness(const struct call *call)
{
	const char *list = call_functions[call->function].parameters;
	struct parameter parameter;
	uint64_t hash = hash_u64(0, call->function);

	for (size_t i = 0; list && next_parameter(&list, &parameter); i++) {
		if (strcmp(parameter.name, "count") == 0 || strcmp(parameter.name, "list") == 0)
			hash = hash_u64(hash, call->values[i].word);
	}
	return hash;
}

static void
set_primitive(struct capture_group *group, const char *name, uint32_t mode)
{
#define ROW(mode) [mode] = #mode
	static const char *const names[] = {
		ROW(GL_POINTS),
		ROW(GL_LINES),
		ROW(GL_LINE_LOOP),
		ROW(GL_LINE_STRIP),
		ROW(GL_TRIANGLES),
		ROW(GL_TRIANGLE_STRIP),
		ROW(GL_TRIANGLE_FAN),
		ROW(GL_QUADS),
		ROW(GL_QUAD_STRIP),
		ROW(GL_POLYGON),
		ROW(GL_LINES_ADJACENCY),
		ROW(GL_LINE_STRIP_ADJACENCY),
		ROW(GL_TRIANGLES_ADJACENCY),
		ROW(GL_TRIANGLE_STRIP_ADJACENCY),
		ROW(GL_PATCHES),
	};
#undef ROW

	capture_group_set(group, name, "%s", mode < ARRAY_SIZE(names) ? names[mode] : ENUM(mode));
}

static void
set_buffers(struct capture_group *group, const char *name, GLbitfield mask)
{
	char text[128];

	snprintf(text, sizeof(text), "%s%s%s%s",
		 mask & GL_COLOR_BUFFER_BIT ? " | GL_COLOR_BUFFER_BIT" : "",
		 mask & GL_DEPTH_BUFFER_BIT ? " | GL_DEPTH_BUFFER_BIT" : "",
		 mask & GL_STENCIL_BUFFER_BIT ? " | GL_STENCIL_BUFFER_BIT" : "",
		 mask & GL_ACCUM_BUFFER_BIT ? " | GL_ACCUM_BUFFER_BIT" : "");
	capture_group_set(group, name, "%s", *text ? text + strlen(" | ") : "0");
}

static void
set_argument(struct capture_group *group, const struct parameter *parameter, union call_value value)
{
	const char *name = parameter->name;

	switch (parameter->type) {
	case CALL_PARAMETER_PRIMITIVE:
		set_primitive(group, name, (uint32_t)value.word);
		break;
	case CALL_PARAMETER_ENUM:
		capture_group_set(group, name, "%s", ENUM(value.word));
		break;
	case CALL_PARAMETER_BUFFERS:
		set_buffers(group, name, (GLbitfield)value.word);
		break;
	case CALL_PARAMETER_REAL:
		capture_group_set(group, name, "%g", value.real);
		break;
	case CALL_PARAMETER_SIGNED:
		capture_group_set(group, name, "%d", (int32_t)value.word);
		break;
	case CALL_PARAMETER_INDICES:
		if (call_get_integer(GL_ELEMENT_ARRAY_BUFFER_BINDING))
			capture_group_set(group, name, "offset %u", (uint32_t)value.word);
		else
			capture_group_set(group, name, "in the program's memory");
		break;
	default:
		if (value.word == (uint32_t)value.word)
			capture_group_set(group, name, "%u", (uint32_t)value.word);
		else
			capture_group_set(group, name, "%g", (double)value.word);
	}
}

static void
describe_call(struct capture_group *group, const void *data)
{
	const struct call *call = data;
	const struct call_function *about = &call_functions[call->function];
	const char *list = about->parameters;
	struct parameter parameter;

	capture_group_put(group, PQ_STATE_TITLE, "Call");
	capture_group_set(group, "Function", "%s", about->name);
	for (size_t i = 0; next_parameter(&list, &parameter); i++)
		set_argument(group, &parameter, call->values[i]);
	if (about->role == ROLE_END)
		set_primitive(group, "mode", (uint32_t)call->context->inspector->primitive);
	if (call_role_calls_lists(about->role))
		capture_group_set(group, "State", "as the list left it");
}

static void
set_rectangle(struct capture_group *group, const char *name, GLenum state)
{
	GLint box[4] = { 0 };

	GL(GetIntegerv)(state, box);
	capture_group_set(group, name, "%d x %d at %d, %d", box[2], box[3], box[0], box[1]);
}

static void
describe_rasterizer(struct capture_group *group, const void *data)
{
	const struct call *call = data;

	capture_group_put(group, PQ_STATE_TITLE, "Rasterizer");
	if (GL(IsEnabled)(GL_SCISSOR_TEST))
		set_rectangle(group, "Scissor", GL_SCISSOR_BOX);
	else
		capture_group_set(group, "Scissor", "off");
	if (call_functions[call->function].kind != PQ_CALL_DRAW)
		return;
	set_rectangle(group, "Viewport", GL_VIEWPORT);
	capture_group_set(group, "Culling", "%s",
			  GL(IsEnabled)(GL_CULL_FACE) ? GET_ENUM(GL_CULL_FACE_MODE) : "off");
	if (call->context->gl->version >= 30 && GL(IsEnabled)(GL_RASTERIZER_DISCARD))
		capture_group_set(group, "Discard", "on");
}

static void
set_factors(struct capture_group *group, const char *name, GLenum source, GLenum destination,
	    GLenum equation)
{
	GLint from = call_get_integer(source), to = call_get_integer(destination);

	capture_group_set(group, name, "%s, %s, %s",
			  from > GL_ONE ? ENUM(from)
			  : from	? "GL_ONE"
					: "GL_ZERO",
			  to > GL_ONE ? ENUM(to)
			  : to	      ? "GL_ONE"
				      : "GL_ZERO",
			  GET_ENUM(equation));
}

static void
describe_blending(struct capture_group *group, const void *data)
{
	bool is_on = GL(IsEnabled)(GL_BLEND);
	GLboolean mask[4] = { 0 };

	capture_group_put(group, PQ_STATE_TITLE, "Blending");
	capture_group_set(group, "Blending", "%s", ON_OFF(is_on));
	if (is_on) {
		capture_group_put(group, PQ_STATE_FEATURE, "blending");
		set_factors(group, "Colour", GL_BLEND_SRC_RGB, GL_BLEND_DST_RGB,
			    GL_BLEND_EQUATION_RGB);
		set_factors(group, "Alpha", GL_BLEND_SRC_ALPHA, GL_BLEND_DST_ALPHA,
			    GL_BLEND_EQUATION_ALPHA);
	}
	GL(GetBooleanv)(GL_COLOR_WRITEMASK, mask);
	capture_group_set(group, "Writes", "%s%s%s%s%s", mask[0] ? "R" : "", mask[1] ? "G" : "",
			  mask[2] ? "B" : "", mask[3] ? "A" : "",
			  mask[0] || mask[1] || mask[2] || mask[3] ? "" : "none");
}

/* With the test off, GL writes no depth either. */
static void
describe_depth(struct capture_group *group, const void *data)
{
	bool is_tested = GL(IsEnabled)(GL_DEPTH_TEST);

	capture_group_put(group, PQ_STATE_TITLE, "Depth and stencil");
	capture_group_set(group, "Depth test", "%s", is_tested ? GET_ENUM(GL_DEPTH_FUNC) : "off");
	capture_group_set(group, "Depth writes", "%s",
			  ON_OFF(is_tested && call_get_integer(GL_DEPTH_WRITEMASK)));
	capture_group_set(group, "Stencil test", "%s",
			  GL(IsEnabled)(GL_STENCIL_TEST) ? GET_ENUM(GL_STENCIL_FUNC) : "off");
}

static void
set_feature(struct capture_group *group, const char *name, const char *value, const char *feature)
{
	capture_group_set(group, name, "%s", value ? value : "off");
	if (value)
		capture_group_put(group, PQ_STATE_FEATURE, "%s", feature);
}

static bool
has_assembly(const struct call_context *context)
{
	return context->inspector->can.assembly && GL(IsEnabled)(GL_FRAGMENT_PROGRAM_ARB);
}

static void
describe_fixed_function(struct capture_group *group, const void *context)
{
	bool is_lit = GL(IsEnabled)(GL_LIGHTING);
	int lights = 0;

	capture_group_put(group, PQ_STATE_TITLE, "Fixed function");
	for (GLenum i = 0; is_lit && i < LIGHT_COUNT; i++)
		lights += GL(IsEnabled)(GL_LIGHT0 + i);
	set_feature(group, "Lighting", is_lit ? "on" : NULL, "lighting");
	if (is_lit)
		capture_group_set(group, "Lights", "%d", lights);
	set_feature(group, "Fog", GL(IsEnabled)(GL_FOG) ? GET_ENUM(GL_FOG_MODE) : NULL, "fog");
	set_feature(group, "Alpha test",
		    GL(IsEnabled)(GL_ALPHA_TEST) ? GET_ENUM(GL_ALPHA_TEST_FUNC) : NULL,
		    "alpha test");
	capture_group_set(group, "Shading", "%s", GET_ENUM(GL_SHADE_MODEL));
	if (has_assembly(context)) {
		set_feature(group, "Fragment program", "on", "an assembly program");
		capture_group_set_unknown(group, "Textures", "an assembly program does not tell");
	}
}

bool
call_has_target(const struct call_function *about)
{
	const char *name = about->name;

	return about->kind == PQ_CALL_DRAW ||
	       (about->kind == PQ_CALL_BLIT && strstr(name, "glBlitFramebuffer")) ||
	       (about->kind == PQ_CALL_CLEAR &&
		(strcmp(name, "glClear") == 0 ||
		 (strstr(name, "glClearBuffer") && !strstr(name, "Data"))));
}

void
call_state_record(const struct call *call, uint64_t shader)
{
	const struct call_function *about = &call_functions[call->function];
	struct call_context *context = call->context;
	struct capture_draw_state *state = &context->inspector->state;
	bool is_draw = about->kind == PQ_CALL_DRAW;
	bool is_fixed = is_draw && !shader && context->gl->has_lists;

	capture_draw_state_begin(state, call->timed.thread);
	capture_draw_state_add(state, describe_call, call);
	if (call_has_target(about)) {
		const struct call_target target = call_target_read(context);

		capture_draw_state_add(state, call_target_describe, &target);
	}
	if (call_kind_is_shaded(about->kind) && !(is_fixed && has_assembly(context)))
		call_textures_add(context, !is_draw, is_fixed);
	if (is_fixed)
		capture_draw_state_add(state, describe_fixed_function, context);
	if (is_draw) {
		capture_draw_state_add(state, describe_blending, NULL);
		capture_draw_state_add(state, describe_depth, NULL);
	}
	if (call_has_target(about))
		capture_draw_state_add(state, describe_rasterizer, call);
	capture_draw_state_end(state, call->timed.start_ns);
}
