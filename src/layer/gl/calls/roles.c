/*
 * Follows GL state from the calls that change it. Asking the driver would make a threaded one
 * wait, and is not allowed between glBegin and glEnd.
 */
#include "layer/gl/calls/profiler.h"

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
	struct pq_label_record record = {
		.process = call->timed.thread->process,
		.group = call->context->group->id,
		.object = NUMBER(1),
	};

	switch (NUMBER(0)) {
	case GL_TEXTURE:
		record.kind = PQ_LABEL_TEXTURE;
		break;
	case GL_BUFFER:
		record.kind = PQ_LABEL_BUFFER;
		break;
	case GL_FRAMEBUFFER:
		record.kind = PQ_LABEL_FRAMEBUFFER;
		break;
	case GL_PROGRAM:
		call_program_label(call->context, NUMBER(1), text, length);
		return;
	case GL_PROGRAM_PIPELINE:
		call_pipeline_label(call->context, NUMBER(1), text, length);
		return;
	default:
		return;
	}
	pq_spool_add(PQ_RECORD_LABEL | PQ_RECORD_KEEP, &record, sizeof(record), text, length);
}

static bool
is_occlusion(GLenum target)
{
	return target == GL_SAMPLES_PASSED || target == GL_ANY_SAMPLES_PASSED ||
	       target == GL_ANY_SAMPLES_PASSED_CONSERVATIVE;
}

/* Notes what calling the list will do behind our back. */
static void
follow_into_list(struct call_context *context, enum call_role role)
{
	struct call_group *group = context->group;

	if ((role == ROLE_END && !context->list_is_in_primitive) ||
	    (role == ROLE_END_LIST && context->list_is_in_primitive))
		group->lists_split_primitives = true;
	if (role == ROLE_BEGIN || role == ROLE_END || role == ROLE_END_LIST)
		context->list_is_in_primitive = role == ROLE_BEGIN;
	group->lists_use_programs |= role == ROLE_USE_PROGRAM;
	group->lists_use_queries |= role == ROLE_BEGIN_QUERY;
}

/* The commands that a display list can hold. */
static void
follow_listable(struct call_context *context, const struct call *call, enum call_role role)
{
	GLint program = 0;

	if (role == ROLE_BEGIN || role == ROLE_END) {
		context->is_in_primitive = role == ROLE_BEGIN;
	} else if ((role == ROLE_BEGIN_QUERY || role == ROLE_END_QUERY) &&
		   is_occlusion(NUMBER(0))) {
		context->has_occlusion_query = role == ROLE_BEGIN_QUERY;
	} else if (role == ROLE_USE_PROGRAM) {
		call_program_use(context, NUMBER(0));
	} else if (role == ROLE_CALL_LIST && context->group->lists_use_programs &&
		   !context->group->lists_split_primitives && call_context_is_usable(context)) {
		context->gl->GetIntegerv(GL_CURRENT_PROGRAM, &program);
		call_program_use(context, (uint32_t)program);
	}
}

static void
forget_framebuffers(struct call_context *context, int32_t count, const GLuint *names)
{
	for (int32_t i = 0; names && i < count; i++) {
		if (names[i] == context->framebuffer)
			context->framebuffer = 0;
	}
}

static void
follow_programs(struct call_context *context, const struct call *call, enum call_role role)
{
	if (role == ROLE_CREATE_PROGRAM)
		call_program_create(context, (uint32_t)call->result);
	else if (role == ROLE_CREATE_SHADER_PROGRAM)
		call_program_create_linked(context, (uint32_t)call->result, NUMBER(0),
					   (int)NUMBER(1), POINTER(2));
	else if (role == ROLE_LINK_PROGRAM && call_context_is_usable(context))
		call_program_finish_link(context, NUMBER(0));
	else if (role == ROLE_PROGRAM_BINARY)
		call_program_load_binary(context, NUMBER(0), POINTER(2), (int)NUMBER(3));
	else if (role == ROLE_BIND_PIPELINE)
		call_pipeline_bind(context, NUMBER(0));
	else if (role == ROLE_USE_STAGES)
		call_pipeline_use_stages(context, NUMBER(0), NUMBER(1), NUMBER(2));
	else if (role == ROLE_DELETE_PIPELINES)
		call_pipelines_delete(context, (int)NUMBER(0), POINTER(1));
}

static void
follow_in_context(const struct call *call, enum call_role role)
{
	const struct capture_thread *thread = call->timed.thread;
	struct call_context *context = call->context;

	if (context->list_mode)
		follow_into_list(context, role);
	if (context->list_mode != GL_COMPILE)
		follow_listable(context, call, role);

	switch (role) {
	case ROLE_NEW_LIST:
		if (!context->list_mode && NUMBER(0) &&
		    (NUMBER(1) == GL_COMPILE || NUMBER(1) == GL_COMPILE_AND_EXECUTE))
			context->list_mode = NUMBER(1);
		break;
	case ROLE_END_LIST:
		context->list_mode = 0;
		break;
	case ROLE_BIND_FRAMEBUFFER:
		if (NUMBER(0) != GL_READ_FRAMEBUFFER)
			context->framebuffer = NUMBER(1);
		break;
	case ROLE_DELETE_FRAMEBUFFERS:
		forget_framebuffers(context, (int32_t)NUMBER(0), POINTER(1));
		break;
	case ROLE_PUSH_GROUP:
		capture_scopes_push(&context->scopes, POINTER(3),
				    text_length(POINTER(3), NUMBER(2)), call->timed.end_ns);
		break;
	case ROLE_POP_GROUP:
		capture_scopes_pop(&context->scopes, thread->process, thread->id,
				   call->timed.end_ns);
		break;
	case ROLE_LABEL:
		label(call);
		break;
	case ROLE_SWAP:
		context->swaps_while_current++;
		context->is_in_primitive = false;
		break;
	default:
		follow_programs(context, call, role);
		break;
	}
}

void
call_follow_before(const struct call *call)
{
	enum call_role role = call_functions[call->function].role;
	struct call_context *context = call->context;

	if (!context)
		return;
	if (role == ROLE_MAKE_CURRENT && POINTER(0) != context->layer->handle)
		call_context_put_aside(context);
	else if ((role == ROLE_DESTROY_CONTEXT && POINTER(0) == context->layer->handle) ||
		 (role == ROLE_TERMINATE && POINTER(0) == context->layer->display))
		call_context_collect(context, true);
	else if (role == ROLE_LINK_PROGRAM && call_context_is_usable(context))
		call_program_prepare_link(context, NUMBER(0));
}

void
call_follow_after(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];

	if (about->role == ROLE_CREATE_CONTEXT && call->result)
		call_context_create(POINTER(1), (void *)call->result, POINTER(0));
	else if (about->role != ROLE_NONE && call->context)
		follow_in_context(call, about->role);

	/* A replayer's own swaps end no frame of the trace. */
	if (about->role == ROLE_SWAP && (!capture_options.is_replay || call->ends_trace_frame))
		capture_frames_end(call->timed.end_ns);

	/* The driver has just flushed, so asking for results makes it do nothing more. */
	if (about->kind == PQ_CALL_SWAP || about->kind == PQ_CALL_WAIT)
		call_context_collect(call->context, false);
}
