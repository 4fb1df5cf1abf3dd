/* Makes one change for one draw, and then gives the program its state and its errors back. */
#include <stdio.h>

#include "layer/gl/calls/experiment.h"

#define MOST_ERRORS 8
#define NAME_BYTES 512

void
call_changes_init(struct call_changes *changes, const struct pq_gl *gl)
{
	changes->gl = gl;
	if (call_has_version(gl, 30, 32))
		changes->draw_buffer_count = MIN(call_get_integer(GL_MAX_DRAW_BUFFERS), 32);
	changes->has_viewport_array = pq_gl_has_extension(gl, "GL_ARB_viewport_array");
	changes->has_samplers =
		call_has_version(gl, 33, 30) || pq_gl_has_extension(gl, "GL_ARB_sampler_objects");
	changes->has_subroutines = !gl->is_es && gl->version >= 40;
	changes->has_pipelines = call_has_version(gl, 41, 31) ||
				 pq_gl_has_extension(gl, "GL_ARB_separate_shader_objects");
}

/* Its GL objects go with the context's group. */
void
call_changes_release(struct call_changes *changes)
{
	call_flat_release(changes);
	call_small_release(changes);
}

bool
call_visit_uniforms(GLuint program, bool (*visit)(void *user, const struct call_uniform *uniform),
		    void *user)
{
	GLint count = call_get_program_integer(program, GL_ACTIVE_UNIFORMS);

	for (GLuint index = 0; index < (GLuint)count; index++) {
		char name[NAME_BYTES + 16] = "";
		struct call_uniform uniform = { name, index };
		GLsizei length = 0;
		GLint size = 0;

		GL(GetActiveUniform)
		(program, index, NAME_BYTES, &length, &size, &uniform.type, name);
		if (length > 3 && strcmp(name + length - 3, "[0]") == 0)
			length -= 3;
		for (GLint i = 0; i < size; i++) {
			if (size > 1)
				sprintf(name + length, "[%d]", i);
			uniform.location = GL(GetUniformLocation)(program, name);
			if (uniform.location < 0)
				break;
			if (!visit(user, &uniform))
				return false;
		}
	}
	return true;
}

/* Its glGetError() looks there first. */
static void
keep_programs_error(struct call_context *context)
{
	for (GLenum error, count = 0; count < MOST_ERRORS && (error = GL(GetError)()); count++)
		context->layer->error = context->layer->error ? context->layer->error : error;
}

/* Returns whether there were any. */
static bool
drop_errors(void)
{
	unsigned int count = 0;

	while (count < MOST_ERRORS && GL(GetError)())
		count++;
	return count;
}

/* The plain functions would set every viewport's. */
static void
set_scissor(const struct call_changes *changes, const GLint box[4], bool is_enabled)
{
	if (changes->has_viewport_array) {
		GL(ScissorIndexedv)(0, box);
		if (is_enabled)
			GL(Enablei)(GL_SCISSOR_TEST, 0);
		else
			GL(Disablei)(GL_SCISSOR_TEST, 0);
	} else {
		GL(Scissor)(box[0], box[1], box[2], box[3]);
		if (is_enabled)
			GL(Enable)(GL_SCISSOR_TEST);
		else
			GL(Disable)(GL_SCISSOR_TEST);
	}
}

/* A pixel that the draw could have had anyway. */
static void
apply_one_pixel(struct call_changes *changes)
{
	GLint *pixel = changes->pixel;

	changes->had_scissor = GL(IsEnabled)(GL_SCISSOR_TEST);
	GL(GetIntegerv)(GL_SCISSOR_BOX, changes->scissor);
	GL(GetIntegerv)(changes->had_scissor ? GL_SCISSOR_BOX : GL_VIEWPORT, pixel);
	pixel[2] = MIN(pixel[2], 1);
	pixel[3] = MIN(pixel[3], 1);
	set_scissor(changes, pixel, true);
}

/* What a display list has set stays. */
static void
undo_one_pixel(const struct call_changes *changes, bool is_list)
{
	GLint box[4];

	if (!is_list) {
		set_scissor(changes, changes->scissor, changes->had_scissor);
		return;
	}
	GL(GetIntegerv)(GL_SCISSOR_BOX, box);

	bool is_ours = memcmp(box, changes->pixel, sizeof(box)) == 0;
	set_scissor(changes, is_ours ? changes->scissor : box,
		    GL(IsEnabled)(GL_SCISSOR_TEST) && (changes->had_scissor || !is_ours));
}

static enum pq_refusal
apply_no_blend(struct call_changes *changes)
{
	changes->blend_bits = !changes->draw_buffer_count && GL(IsEnabled)(GL_BLEND);
	for (GLint i = 0; i < changes->draw_buffer_count; i++)
		changes->blend_bits |= (uint32_t)GL(IsEnabledi)(GL_BLEND, (GLuint)i) << i;
	if (!changes->blend_bits)
		return PQ_REFUSAL_NO_BLENDING;
	GL(Disable)(GL_BLEND);
	return PQ_REFUSAL_NONE;
}

static void
undo_no_blend(const struct call_changes *changes)
{
	GL(Enable)(GL_BLEND);
	for (GLint i = 0; i < changes->draw_buffer_count; i++) {
		if (!(changes->blend_bits & 1u << i))
			GL(Disablei)(GL_BLEND, (GLuint)i);
	}
}

/* Draws that leave more than pixels behind. */
static enum pq_refusal
find_obstacle(const struct call *call, enum pq_change change)
{
	const struct call_function *about = &call_functions[call->function];
	const struct call_context *context = call->context;

	if (call_role_calls_lists(about->role) && change != PQ_CHANGE_ONE_PIXEL)
		return PQ_REFUSAL_LIST;
	if (change == PQ_CHANGE_SKIP &&
	    (about->role == ROLE_BEGIN || strcmp(about->name, "glBitmap") == 0))
		return PQ_REFUSAL_IMMEDIATE;
	if (context->may_feed_back && change != PQ_CHANGE_ONE_PIXEL && change != PQ_CHANGE_NO_BLEND)
		return PQ_REFUSAL_FEEDBACK;
	if (context->has_occlusion_query && change != PQ_CHANGE_NO_BLEND)
		return PQ_REFUSAL_QUERY;
	return PQ_REFUSAL_NONE;
}

static void
undo(struct call_changes *changes, const struct call *call, enum pq_change change)
{
	if (change == PQ_CHANGE_ONE_PIXEL)
		undo_one_pixel(changes, call_role_calls_lists(call_functions[call->function].role));
	else if (change == PQ_CHANGE_FLAT_SHADER)
		call_flat_undo(changes);
	else if (change == PQ_CHANGE_SMALL_TEXTURES)
		call_small_undo(changes);
	else
		undo_no_blend(changes);
}

enum pq_refusal
call_changes_apply(struct call_changes *changes, const struct call *call, enum pq_change change)
{
	enum pq_refusal refusal = find_obstacle(call, change);

	if (refusal || change == PQ_CHANGE_SKIP)
		return refusal;
	keep_programs_error(call->context);
	if (change == PQ_CHANGE_ONE_PIXEL)
		apply_one_pixel(changes);
	else if (change == PQ_CHANGE_FLAT_SHADER)
		refusal = call_flat_apply(changes, call->context);
	else if (change == PQ_CHANGE_SMALL_TEXTURES)
		refusal = call_small_apply(changes, call->context);
	else
		refusal = apply_no_blend(changes);
	if (!drop_errors())
		return refusal;
	if (!refusal)
		undo(changes, call, change);
	drop_errors();
	return PQ_REFUSAL_ERROR;
}

/* Only other shaders and textures can make a draw fail that would have worked. */
enum pq_refusal
call_changes_undo(struct call_changes *changes, const struct call *call, enum pq_change change)
{
	if (change == PQ_CHANGE_ONE_PIXEL || change == PQ_CHANGE_NO_BLEND)
		keep_programs_error(call->context);
	undo(changes, call, change);
	return drop_errors() ? PQ_REFUSAL_ERROR : PQ_REFUSAL_NONE;
}
