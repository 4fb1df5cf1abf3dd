/*
 * Which program or pipeline draws. A bind counts only if GL takes it, which mostly depends on the
 * object alone: so the driver is asked about each once, with calls that raise no error.
 */
#include "layer/gl/calls/profiler.h"

/* Those of core GL, and the mesh and task stages. */
#define KNOWN_STAGE_BITS 0xffu

/* Under its group's lock. */
struct call_program {
	struct capture_shader shader;
	uint32_t name;
	GLbitfield stage_bits;
	unsigned int holders; /* contexts and pipeline stages, for which a deleted one lives on */
	bool is_deleted;
	bool was_used;
	bool is_linked, is_separable; /* if false, that may not be known yet */
};

struct pipeline {
	struct call_program *programs[CALL_COMPUTE_STAGE + 1]; /* held */
	struct capture_object object;
	struct id_map shaders; /* a program swaps stages for each draw */
	bool exists;	       /* and was not only labelled */
};

static void
destroy_program(void *program)
{
	capture_shader_end(&((struct call_program *)program)->shader);
	free(program);
}

/* This and the next five need the lock. */
static struct call_program *
obtain_program(struct call_group *group, uint32_t name)
{
	struct call_program *program =
		name ? capture_check_memory(id_map_obtain(&group->programs, name, sizeof(*program)))
		     : NULL;

	if (program)
		program->name = name;
	return program;
}

static void
sweep(struct call_group *group, struct call_program *program)
{
	if (!program || program->holders || !program->is_deleted)
		return;
	if (id_map_get_pointer(&group->programs, program->name) == program)
		id_map_remove(&group->programs, program->name);
	destroy_program(program);
}

static void
hold(struct call_group *group, struct call_program **place, struct call_program *program)
{
	struct call_program *old = *place;

	*place = program;
	if (program) {
		program->holders++;
		program->was_used = true;
	}
	if (old)
		old->holders--;
	sweep(group, old);
}

/* A program that is in use comes before the pipeline. */
static struct pipeline *
get_active_pipeline(const struct call_context *context)
{
	return context->program ? NULL : id_map_get_pointer(&context->pipelines, context->pipeline);
}

static struct capture_shader *
get_draw_shader(const struct call_context *context)
{
	struct pipeline *pipeline = get_active_pipeline(context);
	struct capture_shader_part parts[CALL_COMPUTE_STAGE];

	if (!pipeline)
		return context->program ? &context->program->shader : NULL;
	for (size_t stage = 0; stage < CALL_COMPUTE_STAGE; stage++) {
		struct call_program *program = pipeline->programs[stage];

		parts[stage] = (struct capture_shader_part){ call_stages[stage].name,
							     program ? &program->shader : NULL };
	}
	return capture_shader_combine(&pipeline->shaders, parts, CALL_COMPUTE_STAGE);
}

static struct call_shader
identify(struct capture_shader *shader)
{
	return shader ? (struct call_shader){ shader->hash, capture_object_get_id(&shader->object) }
		      : (struct call_shader){ 0 };
}

static void
lock(const struct call_context *context)
{
	pthread_mutex_lock(&context->group->lock);
}

/* Ends each change, since any may be one to what draws. */
static void
update_and_unlock(struct call_context *context)
{
	struct pipeline *pipeline = get_active_pipeline(context);
	struct call_program *compute =
		pipeline ? pipeline->programs[CALL_COMPUTE_STAGE] : context->program;

	context->program_name = context->program ? context->program->name : 0;
	context->compute_shader = identify(compute ? &compute->shader : NULL);
	context->draw_shader = identify(get_draw_shader(context));
	if (pipeline && pipeline->object.label && context->draw_shader.hash)
		context->draw_shader.object = pipeline->object.id;
	pthread_mutex_unlock(&context->group->lock);
}

/* A copy, all zero for a name that is not in use. */
static struct call_program
read_program(const struct call_context *context, uint32_t name)
{
	lock(context);

	const struct call_program *program = id_map_get_pointer(&context->group->programs, name);
	struct call_program copy = program ? *program : (struct call_program){ 0 };
	pthread_mutex_unlock(&context->group->lock);
	return copy;
}

uint64_t
call_program_get_hash(const struct call_context *context, uint32_t name)
{
	return read_program(context, name).shader.hash;
}

/* With no source, the program keeps its own. Either way it must be asked about again. */
static void
define(struct call_context *context, uint32_t name, struct call_source source)
{
	lock(context);

	struct call_program *program =
		source.text ? obtain_program(context->group, name)
			    : id_map_get_pointer(&context->group->programs, name);
	if (program)
		program->is_linked = program->is_separable = false;
	if (program && source.text) {
		capture_shader_set_source(&program->shader, source.text, source.size_bytes);
		program->stage_bits = source.stage_bits;
	}
	update_and_unlock(context);
	free(source.text);
}

static bool
ask_program(const struct call_context *context, uint32_t name, GLenum property)
{
	GLint value = context->must_not_ask;

	if (!value && context->gl->version >= 20 && LAYER_NEXT(glIsProgram)(name))
		LAYER_NEXT(glGetProgramiv)(name, property, &value);
	return value;
}

/* Afterwards, asking about the program would wait for a link in the background. */
void
call_program_prepare_link(struct call_context *context, uint32_t name)
{
	if (!read_program(context, name).was_used)
		define(context, name, call_source_from_shaders(context->gl, name));
}

/* Where a program is in use, it draws on as it was if its new link fails. */
void
call_program_finish_link(struct call_context *context, uint32_t name)
{
	if (read_program(context, name).was_used)
		define(context, name,
		       ask_program(context, name, GL_LINK_STATUS)
			       ? call_source_from_shaders(context->gl, name)
			       : (struct call_source){ 0 });
}

void
call_program_load_binary(struct call_context *context, uint32_t name, const char *binary,
			 int size_bytes)
{
	bool has_failed =
		read_program(context, name).was_used && !ask_program(context, name, GL_LINK_STATUS);

	define(context, name, call_source_from_binary(has_failed ? NULL : binary, size_bytes));
}

void
call_program_delete(struct call_context *context, uint32_t name)
{
	lock(context);

	struct call_program *program = id_map_get_pointer(&context->group->programs, name);
	if (program)
		program->is_deleted = true;
	sweep(context->group, program);
	pthread_mutex_unlock(&context->group->lock);
}

/* The driver gives out only the name of a program that is gone, even if we missed that. */
void
call_program_create(struct call_context *context, uint32_t name, struct call_source source)
{
	call_program_delete(context, name);
	lock(context);
	id_map_remove(&context->group->programs, name);
	pthread_mutex_unlock(&context->group->lock);
	define(context, name, source);
}

void
call_program_label(struct call_context *context, uint32_t name, const char *text, size_t length)
{
	lock(context);

	struct call_program *program = obtain_program(context->group, name);
	if (program)
		capture_object_set_label(&program->shader.object, text, length);
	update_and_unlock(context);
}

/* While it is, GL refuses to change what draws. */
static bool
is_feeding_back(struct call_context *context)
{
	GLint is_active = true, is_paused = false;

	if (context->may_feed_back && context->gl->version >= (context->gl->is_es ? 30 : 40) &&
	    !context->must_not_ask) {
		context->gl->GetIntegerv(GL_TRANSFORM_FEEDBACK_ACTIVE, &is_active);
		context->gl->GetIntegerv(GL_TRANSFORM_FEEDBACK_PAUSED, &is_paused);
	}
	return context->may_feed_back = context->may_feed_back && is_active && !is_paused;
}

/* Whether GL takes the program, as it does 0. If so, the lock is left taken. */
static bool
lock_if_usable(struct call_context *context, uint32_t name, bool as_stage,
	       struct call_program **out)
{
	lock(context);
	*out = id_map_get_pointer(&context->group->programs, name);
	if (!name || (*out && (*out)->is_linked && (!as_stage || (*out)->is_separable)))
		return true;

	bool has_source = *out && (*out)->shader.hash;
	pthread_mutex_unlock(&context->group->lock);
	if (!ask_program(context, name, GL_LINK_STATUS) ||
	    (as_stage && !ask_program(context, name, GL_PROGRAM_SEPARABLE)))
		return false;
	if (!has_source && !context->must_not_ask)
		define(context, name, call_source_from_shaders(context->gl, name));
	lock(context);
	*out = obtain_program(context->group, name);
	if (*out) {
		(*out)->is_linked = true;
		(*out)->is_separable |= as_stage;
	}
	return true;
}

static void
use_program(struct call_context *context, uint32_t name)
{
	struct call_program *program;

	if (is_feeding_back(context) || !lock_if_usable(context, name, false, &program))
		return;
	hold(context->group, &context->program, program);
	update_and_unlock(context);
}

static struct pipeline *
obtain_pipeline(struct call_context *context, uint32_t name)
{
	return name ? capture_check_memory(
			      id_map_obtain(&context->pipelines, name, sizeof(struct pipeline)))
		    : NULL;
}

/* NULL if there is none. A name that was generated becomes one by its first use. */
static struct pipeline *
find_pipeline(struct call_context *context, uint32_t name)
{
	struct pipeline *pipeline = id_map_get_pointer(&context->pipelines, name);

	if (pipeline && pipeline->exists)
		return pipeline;
	pipeline = name && LAYER_NEXT(glIsProgramPipeline)(name) ? obtain_pipeline(context, name)
								 : NULL;
	if (pipeline)
		pipeline->exists = true;
	return pipeline;
}

void
call_pipeline_bind(struct call_context *context, uint32_t name)
{
	if (is_feeding_back(context) || (name && !find_pipeline(context, name)))
		return;
	context->pipeline = name;
	lock(context);
	update_and_unlock(context);
}

static void
use_stages(struct call_context *context, uint32_t name, GLbitfield stage_bits,
	   uint32_t program_name)
{
	struct pipeline *pipeline = find_pipeline(context, name);
	struct call_program *program;

	if (!pipeline || (stage_bits != GL_ALL_SHADER_BITS && stage_bits & ~KNOWN_STAGE_BITS) ||
	    (pipeline == get_active_pipeline(context) && is_feeding_back(context)) ||
	    !lock_if_usable(context, program_name, true, &program))
		return;

	/* Or a deleted one might go between two of its stages. */
	struct call_program *kept = NULL;
	hold(context->group, &kept, program);
	for (size_t stage = 0; stage <= CALL_COMPUTE_STAGE; stage++) {
		GLbitfield bit = call_stages[stage].bit;

		if (stage_bits & bit)
			hold(context->group, &pipeline->programs[stage],
			     program && program->stage_bits & bit ? program : NULL);
	}
	hold(context->group, &kept, NULL);
	update_and_unlock(context);
}

void
call_programs_follow(struct call_context *context, const struct call_command *command)
{
	const uint32_t *numbers = command->numbers;

	if (command->role == ROLE_USE_PROGRAM)
		use_program(context, numbers[0]);
	else if (command->role == ROLE_USE_STAGES)
		use_stages(context, numbers[0], numbers[1], numbers[2]);
	else if (command->role == ROLE_BEGIN_FEEDBACK || command->role == ROLE_END_FEEDBACK)
		context->may_feed_back = command->role == ROLE_BEGIN_FEEDBACK;
}

/* Like any first label, it names earlier draws too: those with the stages that it has now. */
void
call_pipeline_label(struct call_context *context, uint32_t name, const char *text, size_t length)
{
	struct pipeline *pipeline = obtain_pipeline(context, name);
	if (!pipeline)
		return;

	lock(context);
	if (length && !pipeline->object.label && pipeline == get_active_pipeline(context)) {
		pipeline->object.id = context->draw_shader.object;
		capture_combinations_end(&pipeline->shaders);
	}
	capture_object_set_label(&pipeline->object, text, length);
	update_and_unlock(context);
}

/* Needs the lock. */
static void
destroy_pipeline(struct call_group *group, struct pipeline *pipeline)
{
	for (size_t stage = 0; stage <= CALL_COMPUTE_STAGE; stage++)
		hold(group, &pipeline->programs[stage], NULL);
	capture_combinations_end(&pipeline->shaders);
	capture_object_end(&pipeline->object);
	free(pipeline);
}

void
call_pipeline_delete(struct call_context *context, uint32_t name)
{
	struct pipeline *pipeline = id_map_get_pointer(&context->pipelines, name);
	if (!pipeline)
		return;

	id_map_remove(&context->pipelines, name);
	if (name == context->pipeline)
		context->pipeline = 0;
	lock(context);
	destroy_pipeline(context->group, pipeline);
	update_and_unlock(context);
}

struct capture_shader
call_programs_copy_shader(struct call_context *context)
{
	const struct pipeline *pipeline = get_active_pipeline(context);

	lock(context);

	const struct capture_shader *shader = get_draw_shader(context);
	const char *label = pipeline && pipeline->object.label ? pipeline->object.label
			    : shader			       ? shader->object.label
							       : NULL;
	char *copy = label ? strdup(label) : NULL;
	pthread_mutex_unlock(&context->group->lock);
	return (struct capture_shader){ { context->draw_shader.object, copy },
					context->draw_shader.hash };
}

void
call_programs_leave(struct call_context *context)
{
	struct pipeline *pipeline;

	lock(context);
	hold(context->group, &context->program, NULL);
	for (size_t at = 0; (pipeline = id_map_next_pointer(&context->pipelines, &at));)
		destroy_pipeline(context->group, pipeline);
	pthread_mutex_unlock(&context->group->lock);
	id_map_clear(&context->pipelines);
}

void
call_programs_destroy(struct id_map *programs)
{
	id_map_destroy_all(programs, destroy_program);
}
