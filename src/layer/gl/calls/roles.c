/*
 * Follows GL state from the calls that change it. Asking the driver would make a threaded one
 * wait, and is not allowed between glBegin and glEnd.
 */
#include "layer/gl/calls/profiler.h"

/* Past these, a driver may refuse a debug group. */
#define SAFE_GROUP_LENGTH 254
#define SAFE_GROUP_DEPTH 60

#define NUMBER(index) ((uint32_t)call->arguments[index])
#define POINTER(index) ((void *)call->arguments[index])

/* GL's strings come with a length, which is negative if they end in a NUL. */
static size_t
text_length(const char *text, uint32_t length)
{
	if (!text)
		return 0;
	return (int32_t)length < 0 ? strlen(text) : strnlen(text, length);
}

static void
label(const struct call *call)
{
	const char *text = POINTER(3);
	size_t length = text_length(text, NUMBER(2));

	if (NUMBER(0) == GL_PROGRAM)
		call_program_label(call->context, NUMBER(1), text, length);
	else if (NUMBER(0) == GL_PROGRAM_PIPELINE)
		call_pipeline_label(call->context, NUMBER(1), text, length);
	else if (NUMBER(0) == GL_TEXTURE || NUMBER(0) == GL_BUFFER || NUMBER(0) == GL_FRAMEBUFFER)
		call_object_label(call->context, NUMBER(0), NUMBER(1), text, length);
}

static void
delete_each(const struct call *call, enum call_role role)
{
	const GLuint *names = POINTER(1);

	for (int32_t i = 0; names && i < (int32_t)NUMBER(0); i++) {
		if (role == ROLE_DELETE_PIPELINES)
			call_pipeline_delete(call->context, names[i]);
		else
			call_object_delete(call->context,
					   role == ROLE_DELETE_TEXTURES	 ? GL_TEXTURE
					   : role == ROLE_DELETE_BUFFERS ? GL_BUFFER
									 : GL_FRAMEBUFFER,
					   names[i]);
	}
}

static void
push_group(const struct call *call)
{
	struct call_context *context = call->context;
	size_t length = text_length(POINTER(3), NUMBER(2));
	GLint depth = INT32_MAX; /* with the default group */

	if (NUMBER(0) != GL_DEBUG_SOURCE_APPLICATION && NUMBER(0) != GL_DEBUG_SOURCE_THIRD_PARTY)
		return;
	if ((length > SAFE_GROUP_LENGTH || context->scopes.depth > SAFE_GROUP_DEPTH) &&
	    pq_gl_has_extension(context->gl, "GL_KHR_debug"))
		context->gl->GetIntegerv(GL_DEBUG_GROUP_STACK_DEPTH, &depth);
	if ((uint32_t)depth > context->scopes.depth + 1)
		capture_scopes_push(&context->scopes, POINTER(3), length, call->timed.end_ns);
}

static bool
is_occlusion(GLenum target)
{
	return target == GL_SAMPLES_PASSED || target == GL_ANY_SAMPLES_PASSED ||
	       target == GL_ANY_SAMPLES_PASSED_CONSERVATIVE;
}

/* The commands that a display list can hold. */
static void
follow_listable(const struct call *call, enum call_role role)
{
	struct call_context *context = call->context;

	if (role == ROLE_BEGIN || role == ROLE_END) {
		context->is_in_primitive = role == ROLE_BEGIN;
	} else if (context->is_in_primitive) {
		return;
	} else if (role == ROLE_BEGIN_QUERY || role == ROLE_END_QUERY) {
		if (is_occlusion(NUMBER(0)))
			context->has_occlusion_query = role == ROLE_BEGIN_QUERY;
	} else {
		const struct call_command command = call_get_command(call);

		call_programs_follow(context, &command);
	}
}

static void
follow_programs(const struct call *call, enum call_role role)
{
	struct call_context *context = call->context;
	uint32_t created = (uint32_t)call->result;

	if (role == ROLE_CREATE_PROGRAM)
		call_program_create(context, created, (struct call_source){ 0 });
	else if (role == ROLE_CREATE_SHADER_PROGRAM && created)
		call_program_create(
			context, created,
			call_source_from_strings(NUMBER(0), (int)NUMBER(1), POINTER(2)));
	else if (role == ROLE_LINK_PROGRAM)
		call_program_finish_link(context, NUMBER(0));
	else if (role == ROLE_PROGRAM_BINARY)
		call_program_load_binary(context, NUMBER(0), POINTER(2), (int)NUMBER(3));
	else if (role == ROLE_DELETE_PROGRAM)
		call_program_delete(context, NUMBER(0));
	else if (role == ROLE_BIND_PIPELINE)
		call_pipeline_bind(context, NUMBER(0));
}

/* The commands that take effect at once, even while a list is being compiled. */
static void
follow_immediate(const struct call *call, enum call_role role)
{
	const struct capture_thread *thread = call->timed.thread;
	struct call_context *context = call->context;

	switch (role) {
	case ROLE_NEW_LIST:
		call_list_begin(context, NUMBER(0), NUMBER(1));
		break;
	case ROLE_DELETE_LISTS:
		call_lists_delete(context->group, NUMBER(0), (int32_t)NUMBER(1));
		break;
	case ROLE_BIND_FRAMEBUFFER:
		call_framebuffer_bind(context, NUMBER(0), NUMBER(1));
		break;
	case ROLE_DELETE_PIPELINES:
	case ROLE_DELETE_FRAMEBUFFERS:
	case ROLE_DELETE_TEXTURES:
	case ROLE_DELETE_BUFFERS:
		delete_each(call, role);
		break;
	case ROLE_PUSH_GROUP:
		push_group(call);
		break;
	case ROLE_POP_GROUP:
		capture_scopes_pop(&context->scopes, thread->process, thread->id,
				   call->timed.end_ns);
		break;
	case ROLE_LABEL:
		label(call);
		break;
	default:
		follow_programs(call, role);
		break;
	}
}

static void
follow_in_context(const struct call *call, enum call_role role)
{
	struct call_context *context = call->context;
	bool only_compiles = context->list_mode == GL_COMPILE;

	if (context->list_mode)
		call_list_compile(call);
	if (role == ROLE_SWAP) {
		context->swaps_while_current++;
		context->is_in_primitive = false;
	} else if (role != ROLE_NONE) {
		if (!only_compiles)
			follow_listable(call, role);
		/* Between glBegin and glEnd, GL refuses them all. */
		if (!context->is_in_primitive)
			follow_immediate(call, role);
	}
}

void
call_follow_before(struct call *call)
{
	enum call_role role = call_functions[call->function].role;
	struct call_context *context = call->context;

	if (!context)
		return;
	if (role == ROLE_MAKE_CURRENT && POINTER(0) != context->layer->handle)
		call_context_put_aside(context);
	else if ((role == ROLE_DESTROY_CONTEXT && POINTER(0) == context->layer->handle) ||
		 (role == ROLE_TERMINATE && POINTER(0) == context->layer->display))
		call_context_finish(context, true);
	else if (role == ROLE_LINK_PROGRAM && call_context_is_usable(context))
		call_program_prepare_link(context, NUMBER(0));
	else if (call_role_calls_lists(role) && context->list_mode != GL_COMPILE &&
		 call_context_is_usable(context))
		call_lists_run(call, &call->state);
}

void
call_follow_after(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];

	if (about->role == ROLE_CREATE_CONTEXT && call->result)
		call_context_create(POINTER(1), (void *)call->result, POINTER(0));
	else if (call->context)
		follow_in_context(call, about->role);

	/* A replayer's own swaps end no frame of the trace. */
	if (about->role == ROLE_SWAP && (!capture_options.is_replay || call->ends_trace_frame))
		capture_frames_end(
			call->timed.end_ns, call->arguments[0],
			capture_runs_get_load(call->context ? call->context->runs : NULL));
}
