/* Reads a target's pixels where a pass ends, and around a costly draw. */
#include "layer/gl/calls/inspector.h"

#define MOST_PIXELS (UINT64_C(1) << 24)

static const struct {
	GLenum name;
	GLint plain;
} packing[] = {
	{ GL_PACK_ALIGNMENT, 4 },
	/* From GL ES 3.0 on. */
	{ GL_PACK_ROW_LENGTH },
	{ GL_PACK_SKIP_ROWS },
	{ GL_PACK_SKIP_PIXELS },
	/* Not in GL ES. */
	{ GL_PACK_SWAP_BYTES },
	{ GL_PACK_INVERT_MESA },
};

static void
read_plainly(const struct call_context *context, struct capture_image *image)
{
	const struct call_abilities *can = &context->inspector->can;
	size_t count = !context->gl->is_es	    ? 5 + can->pack_invert
		       : context->gl->version >= 30 ? 4
						    : 1;
	GLuint buffer =
		can->pack_buffers ? (GLuint)call_get_integer(GL_PIXEL_PACK_BUFFER_BINDING) : 0;
	GLint saved[ARRAY_SIZE(packing)];

	for (size_t i = 0; i < count; i++) {
		saved[i] = call_get_integer(packing[i].name);
		GL(PixelStorei)(packing[i].name, packing[i].plain);
	}
	if (buffer)
		GL(BindBuffer)(GL_PIXEL_PACK_BUFFER, 0);
	GL(ReadPixels)
	(0, 0, (GLsizei)image->width, (GLsizei)image->height,
	 image->pixel == CAPTURE_DEPTH_UINT ? GL_DEPTH_COMPONENT : GL_RGBA,
	 image->pixel == CAPTURE_DEPTH_UINT    ? GL_UNSIGNED_INT
	 : image->pixel == CAPTURE_RGBA_FLOATS ? GL_FLOAT
					       : GL_UNSIGNED_BYTE,
	 image->pixels);
	if (buffer)
		GL(BindBuffer)(GL_PIXEL_PACK_BUFFER, buffer);
	for (size_t i = 0; i < count; i++)
		GL(PixelStorei)(packing[i].name, saved[i]);
}

/* The read buffer is state of the framebuffer, not of the context. */
static void
read_target(const struct call_target *target, GLenum buffer, struct capture_image *image)
{
	const struct call_context *context = target->context;
	bool can_bind = context->inspector->can.framebuffers;
	GLint bound = can_bind ? call_get_integer(GL_READ_FRAMEBUFFER_BINDING) : 0;

	if (bound != target->framebuffer)
		GL(BindFramebuffer)(GL_READ_FRAMEBUFFER, (GLuint)target->framebuffer);

	GLenum saved = can_bind ? (GLenum)call_get_integer(GL_READ_BUFFER) : buffer;
	if (saved != buffer)
		GL(ReadBuffer)(buffer);
	read_plainly(context, image);
	if (saved != buffer)
		GL(ReadBuffer)(saved);
	if (bound != target->framebuffer)
		GL(BindFramebuffer)(GL_READ_FRAMEBUFFER, (GLuint)bound);
}

/* Chooses what to read, and as what. The first colour comes before the others and the depth. */
static enum pq_picture_gap
choose_buffer(const struct call_target *target, GLenum *buffer, enum capture_pixel *pixel)
{
	const struct call_context *context = target->context;
	const struct call_attachment *colour = target->colours;

	if (!context->inspector->can.framebuffers)
		return target->framebuffer ? PQ_PICTURE_GAP_FORMAT : PQ_PICTURE_GAP_NONE;
	while (!colour->type && colour < &target->colours[MOST_COLOURS - 1])
		colour++;
	if (!colour->type) {
		*pixel = CAPTURE_DEPTH_UINT;
		return target->depth.type && !context->gl->is_es ? PQ_PICTURE_GAP_NONE
								 : PQ_PICTURE_GAP_FORMAT;
	}

	GLint type = call_attachment_get(colour, GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE);
	GLenum drawn = (GLenum)call_get_integer(GL_DRAW_BUFFER0);

	*buffer = !target->framebuffer && (drawn == GL_BACK || drawn == GL_FRONT) ? drawn
										  : colour->point;
	*pixel = context->gl->is_es && type == GL_FLOAT ? CAPTURE_RGBA_FLOATS : CAPTURE_RGBA_BYTES;
	if (type == GL_INT || type == GL_UNSIGNED_INT ||
	    (context->gl->is_es && type == GL_SIGNED_NORMALIZED) ||
	    (context->inspector->can.multiview && colour->type == GL_TEXTURE &&
	     call_attachment_get(colour, GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_NUM_VIEWS_OVR) > 1))
		return PQ_PICTURE_GAP_FORMAT;
	return PQ_PICTURE_GAP_NONE;
}

static bool
can_restore_pack_buffer(const struct call_inspector *inspector)
{
	GLuint buffer = inspector->can.pack_buffers
				? (GLuint)call_get_integer(GL_PIXEL_PACK_BUFFER_BINDING)
				: 0;

	return !buffer || GL(IsBuffer)(buffer);
}

enum occasion {
	AT_SWAP, /* which is worth any cost */
	AT_PASS_END,
	AROUND_DRAW,
};

static enum pq_picture_gap
check(const struct call_target *target, enum occasion occasion, GLenum *buffer,
      enum capture_pixel *pixel)
{
	struct call_inspector *inspector = target->context->inspector;
	uint64_t pixel_count = (uint64_t)target->width * (uint64_t)target->height;

	if (!target->is_complete || !pixel_count)
		return PQ_PICTURE_GAP_SIZE;
	if (target->framebuffer && target->samples)
		return PQ_PICTURE_GAP_SAMPLES;
	if ((!target->framebuffer && !inspector->window.is_read) ||
	    !can_restore_pack_buffer(inspector) || choose_buffer(target, buffer, pixel))
		return PQ_PICTURE_GAP_FORMAT;
	if (pixel_count > MOST_PIXELS ||
	    (occasion == AROUND_DRAW &&
	     !capture_pictures_afford_draw(inspector->rank, pixel_count)) ||
	    (occasion == AT_PASS_END &&
	     !capture_pictures_afford_pass(&inspector->pictures, pixel_count)))
		return PQ_PICTURE_GAP_BUDGET;
	return PQ_PICTURE_GAP_NONE;
}

/* No span is open meanwhile, so the GPU's part of it is in no time. */
static struct capture_image
take(struct call_context *context, enum occasion occasion)
{
	const struct call_target target = call_target_read(context);
	struct capture_image image = { .width = (uint32_t)target.width,
				       .height = (uint32_t)target.height };
	GLenum buffer = GL_NONE;

	image.gap = check(&target, occasion, &buffer, &image.pixel);
	if (image.gap)
		return image;
	image.pixels =
		calloc((size_t)image.width * image.height, capture_pixel_get_bytes(image.pixel));
	if (!image.pixels) {
		image.gap = PQ_PICTURE_GAP_BUDGET;
		return image;
	}
	call_gpu_end_run(context);
	call_timer_note_flush(context, monotonic_ns());
	read_target(&target, buffer, &image);
	return image;
}

static bool
ends_pass(const struct call *call)
{
	enum call_role role = call_functions[call->function].role;
	uint32_t bound = call->context->framebuffer;
	const GLuint *names = (const GLuint *)call->arguments[1];

	if (role == ROLE_BIND_FRAMEBUFFER)
		return (GLenum)call->arguments[0] != GL_READ_FRAMEBUFFER &&
		       (uint32_t)call->arguments[1] != bound;
	for (int32_t i = 0;
	     role == ROLE_DELETE_FRAMEBUFFERS && bound && names && i < (int32_t)call->arguments[0];
	     i++) {
		if (names[i] == bound)
			return true;
	}
	return role == ROLE_SWAP;
}

static void
end_pass(struct call_context *context, bool is_swap)
{
	struct call_inspector *inspector = context->inspector;

	if (inspector->pictures.wants_all || (inspector->pictures.wants_window && is_swap)) {
		const struct capture_image image = take(context, is_swap ? AT_SWAP : AT_PASS_END);

		capture_picture_record(&inspector->pictures, &inspector->pass, &image, NULL);
		free(image.pixels);
	}
	inspector->pass.process = 0;
}

bool
call_pictures_begin(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	struct call_context *context = call->context;
	struct call_inspector *inspector = context->inspector;

	/* The simulated GPU draws nothing. */
	if (context->gl->result_flags & PQ_RESULT_SIMULATED)
		return false;
	if (inspector->pictures.next_frame != capture_get_frame() + 1)
		inspector->pass.process = 0;
	capture_pictures_follow_frame(&inspector->pictures);
	if (inspector->pass.process && about->role != ROLE_NONE && ends_pass(call))
		end_pass(context, about->role == ROLE_SWAP);
	if (about->role != ROLE_BEGIN && (about->kind != PQ_CALL_DRAW || about->role == ROLE_END))
		return false;

	free(inspector->before.pixels);
	inspector->rank = capture_pictures_rank_draw(&inspector->pictures, &call->state,
						     call_get_likeness(call));
	inspector->before =
		inspector->rank ? take(context, AROUND_DRAW) : (struct capture_image){ 0 };
	return inspector->rank;
}

static void
end_draw(struct call_context *context)
{
	struct call_inspector *inspector = context->inspector;
	struct capture_image *before = &inspector->before;
	struct capture_image after = before->pixels ? take(context, AROUND_DRAW) : *before;

	if (after.width == before->width && after.height == before->height &&
	    after.pixel == before->pixel)
		capture_picture_record(&inspector->pictures, &inspector->pass, &after, before);
	free(after.pixels);
	free(before->pixels);
	before->pixels = NULL;
	inspector->rank = 0;
}

void
call_pictures_end(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	struct call_context *context = call->context;
	struct call_inspector *inspector = context->inspector;

	if (!inspector->pictures.next_frame || !call_has_target(about))
		return;
	inspector->pass = (struct pq_picture_record){
		.process = call->timed.thread->process,
		.thread = call->timed.thread->id,
		.context = context->id,
		.framebuffer = context->framebuffer,
		.framebuffer_id = context->framebuffer_object,
		.number = capture_call_get_number(&call->timed),
		.start_ns = call->timed.start_ns,
	};
	if (about->kind != PQ_CALL_DRAW)
		return;
	if (call->timed.flags & PQ_CALL_GPU_FOLLOWS)
		capture_pictures_await(&inspector->pictures, inspector->pass.number);
	if (inspector->rank)
		end_draw(context);
}
