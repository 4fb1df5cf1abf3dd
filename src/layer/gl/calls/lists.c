/* Display lists, as far as they bind programs and draw. Calling one goes over those commands. */
#include <inttypes.h>
#include <stdio.h>

#include "layer/gl/calls/profiler.h"

/* GL_MAX_LIST_NESTING, in every known driver. */
#define MOST_DEPTH 64
#define MOST_SHADERS 32

/* Here a ROLE_CALL_LISTS is one of that call's lists, by its offset from the base. */
struct call_list {
	uint32_t name;
	ARRAY_OF(struct call_command) commands;
};

struct run {
	struct call_context *context;
	GLint base;
	bool has_base;
	size_t count;
	struct capture_shader shaders[MOST_SHADERS]; /* that have drawn */
	uint32_t program;			     /* of the first */
};

static void
destroy_list(void *list)
{
	if (list)
		free(((struct call_list *)list)->commands.items);
	free(list);
}

/* Needs the lock. */
static void
delete_list(struct call_group *group, uint32_t name)
{
	destroy_list(id_map_get_pointer(&group->lists, name));
	id_map_remove(&group->lists, name);
}

void
call_lists_delete(struct call_group *group, uint32_t first, int32_t count)
{
	pthread_mutex_lock(&group->lock);
	for (int32_t i = 0; group->lists.count && i < count; i++)
		delete_list(group, first + (uint32_t)i);
	pthread_mutex_unlock(&group->lock);
}

void
call_lists_destroy(struct id_map *lists)
{
	id_map_destroy_all(lists, destroy_list);
}

static uint32_t
get_offset(GLenum type, const void *offsets, size_t index)
{
	size_t width = type - GL_2_BYTES + 2;
	uint32_t offset = 0;

	switch (type) {
	case GL_BYTE:
		return (uint32_t)((const GLbyte *)offsets)[index];
	case GL_UNSIGNED_BYTE:
		return ((const GLubyte *)offsets)[index];
	case GL_SHORT:
		return (uint32_t)((const GLshort *)offsets)[index];
	case GL_UNSIGNED_SHORT:
		return ((const GLushort *)offsets)[index];
	case GL_INT:
	case GL_UNSIGNED_INT:
		return ((const GLuint *)offsets)[index];
	case GL_FLOAT:
		return (uint32_t)(GLint)((const GLfloat *)offsets)[index];
	default:
		for (size_t i = 0; i < width; i++)
			offset = offset << 8 | ((const GLubyte *)offsets)[index * width + i];
		return offset;
	}
}

/* Gives @take each command that the call stands for. */
static void
split(const struct call *call, void (*take)(void *user, const struct call_command *), void *user)
{
	const uintptr_t *arguments = call->arguments;
	struct call_command command = call_get_command(call);

	if (command.role != ROLE_CALL_LISTS) {
		take(user, &command);
		return;
	}
	if (!arguments[2] || (GLenum)arguments[1] < GL_BYTE || (GLenum)arguments[1] > GL_4_BYTES)
		return;
	for (GLsizei i = 0; i < (GLsizei)arguments[0]; i++) {
		command.numbers[0] =
			get_offset((GLenum)arguments[1], (void *)arguments[2], (size_t)i);
		take(user, &command);
	}
}

static void
append(void *user, const struct call_command *command)
{
	struct call_list *list = user;
	size_t count = list->commands.count;

	if ((command->role || !count || list->commands.items[count - 1].role) &&
	    !array_push(&list->commands, *command))
		capture_check_memory(NULL);
}

static void
end_list(struct call_context *context)
{
	struct call_group *group = context->group;

	pthread_mutex_lock(&group->lock);
	delete_list(group, context->list->name);
	if (!id_map_set(&group->lists, context->list->name, (uintptr_t)context->list))
		destroy_list(context->list);
	pthread_mutex_unlock(&group->lock);
	context->list = NULL;
	context->list_mode = 0;
}

void
call_list_begin(struct call_context *context, uint32_t name, GLenum mode)
{
	if (context->list || !name || (mode != GL_COMPILE && mode != GL_COMPILE_AND_EXECUTE))
		return;
	context->list_mode = mode;
	context->list = capture_check_memory(calloc(1, sizeof(*context->list)));
	if (context->list)
		context->list->name = name;
}

void
call_list_abandon(struct call_context *context)
{
	destroy_list(context->list);
	context->list = NULL;
	context->list_mode = 0;
}

void
call_list_compile(const struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	struct call_context *context = call->context;
	struct call_group *group = context->group;
	enum call_role role = about->role;
	bool binds = role == ROLE_USE_PROGRAM || role == ROLE_USE_STAGES ||
		     role == ROLE_BEGIN_FEEDBACK || role == ROLE_END_FEEDBACK;

	if ((role == ROLE_END && !context->list_is_in_primitive) ||
	    (role == ROLE_END_LIST && context->list_is_in_primitive))
		group->lists_split_primitives = true;
	if (role == ROLE_BEGIN || role == ROLE_END || role == ROLE_END_LIST)
		context->list_is_in_primitive = role == ROLE_BEGIN;
	group->lists_use_queries |= role == ROLE_BEGIN_QUERY;
	group->lists_bind |= binds;

	if (role == ROLE_END_LIST)
		(context->list ? end_list : call_list_abandon)(context);
	else if (context->list && (binds || call_role_calls_lists(role) || role == ROLE_LIST_BASE))
		split(call, append, context->list);
	else if (context->list && about->kind == PQ_CALL_DRAW)
		append(context->list, &(struct call_command){ ROLE_NONE });
}

static void
note_draw(struct run *run)
{
	const struct call_shader *shader = &run->context->draw_shader;

	for (size_t i = 0; i < run->count; i++) {
		if (run->shaders[i].hash == shader->hash &&
		    run->shaders[i].object.id == shader->object)
			return;
	}
	if (!run->count)
		run->program = run->context->program_name;
	if (run->count < MOST_SHADERS)
		run->shaders[run->count++] = call_programs_copy_shader(run->context);
}

static uint32_t
get_base(struct run *run)
{
	if (!run->has_base && !run->context->must_not_ask)
		run->context->gl->GetIntegerv(GL_LIST_BASE, &run->base);
	run->has_base = true;
	return (uint32_t)run->base;
}

/* NULL if the command calls none. */
static const struct call_list *
follow(struct run *run, const struct call_command *command)
{
	struct call_group *group = run->context->group;

	if (command->role == ROLE_NONE) {
		note_draw(run);
	} else if (command->role == ROLE_LIST_BASE) {
		run->base = (GLint)command->numbers[0];
		run->has_base = true;
	}
	call_programs_follow(run->context, command);
	if (!call_role_calls_lists(command->role))
		return NULL;

	uint32_t name =
		command->numbers[0] + (command->role == ROLE_CALL_LISTS ? get_base(run) : 0);
	pthread_mutex_lock(&group->lock);

	const struct call_list *list = id_map_get_pointer(&group->lists, name);
	pthread_mutex_unlock(&group->lock);
	return list;
}

static void
run_command(void *run, const struct call_command *command)
{
	struct place {
		const struct call_list *list;
		size_t next;
	} stack[MOST_DEPTH] = { { follow(run, command) } };

	for (size_t depth = stack->list != NULL; depth;) {
		struct place *place = &stack[depth - 1];

		if (place->next == place->list->commands.count) {
			depth--;
			continue;
		}

		const struct call_list *inner =
			follow(run, &place->list->commands.items[place->next++]);
		if (inner && depth < MOST_DEPTH)
			stack[depth++] = (struct place){ inner };
	}
}

/* The GPU's time for one call cannot be divided, so they make up a shader that names them all. */
static struct capture_shader *
combine(struct run *run)
{
	/* The first places are a pipeline's stages. */
	struct capture_shader_part parts[CALL_COMPUTE_STAGE + MOST_SHADERS] = { 0 };

	for (size_t i = 0; i < run->count; i++) {
		struct capture_shader *shader = &run->shaders[i];

		if (!shader->object.label) {
			shader->object.id = 0;
			if (asprintf(&shader->object.label, shader->hash ? "%08" PRIx64 : "none",
				     shader->hash >> 32) < 0)
				shader->object.label = NULL;
		}
		parts[CALL_COMPUTE_STAGE + i] =
			(struct capture_shader_part){ "a display list's", shader };
	}
	return capture_shader_combine(&run->context->list_shaders, parts,
				      CALL_COMPUTE_STAGE + run->count);
}

void
call_lists_run(const struct call *call, struct capture_state *state)
{
	if (!call->context->group->lists_bind)
		return;

	struct run run = { call->context };
	run.context->must_not_ask = run.context->group->lists_split_primitives;
	split(call, run_command, &run);
	run.context->must_not_ask = false;

	struct capture_shader *shader = run.count > 1 ? combine(&run)
					: run.count   ? run.shaders
						      : NULL;
	if (shader) {
		state->program = run.count > 1 ? 0 : run.program;
		state->shader = shader->hash;
		state->shader_object = shader->hash ? capture_object_get_id(&shader->object) : 0;
	}
	for (size_t i = 0; i < run.count; i++)
		free(run.shaders[i].object.label);
}
