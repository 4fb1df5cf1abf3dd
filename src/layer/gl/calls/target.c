/* Asks for the size, formats and samples of the framebuffer that is drawn to. */
#include <EGL/egl.h>
#include <stdio.h>

#include "layer/gl/calls/inspector.h"

#define GLX_WIDTH 0x801d
#define GLX_HEIGHT 0x801e

typedef unsigned long (*glx_get_drawable)(void);
typedef void *(*glx_get_display)(void);
typedef void (*glx_query)(void *display, unsigned long drawable, int name, GLint *value);

/* GL does not know the window's size. Asking EGL at any other time would clear its error. */
void
call_window_measure(struct call_inspector *inspector, bool is_egl)
{
	GLint *width = &inspector->window.width, *height = &inspector->window.height;

	*width = *height = 0;
	inspector->window.next_frame = capture_get_frame() + 1;
	if (is_egl) {
		EGLDisplay display = LAYER_NEXT(eglGetCurrentDisplay)();
		EGLSurface surface = LAYER_NEXT(eglGetCurrentSurface)(EGL_DRAW);

		inspector->window.is_read = surface == LAYER_NEXT(eglGetCurrentSurface)(EGL_READ);
		/* It fails if the program has destroyed the surface, which stays current. */
		if (surface && (!LAYER_NEXT(eglQuerySurface)(display, surface, EGL_WIDTH, width) ||
				!LAYER_NEXT(eglQuerySurface)(display, surface, EGL_HEIGHT, height)))
			LAYER_NEXT(eglGetError)();
		return;
	}

	void *display = LAYER_NEXT_AS(glx_get_display, glXGetCurrentDisplay)();
	unsigned long drawable = LAYER_NEXT_AS(glx_get_drawable, glXGetCurrentDrawable)();
	glx_query query = LAYER_NEXT_AS(glx_query, glXQueryDrawable);

	inspector->window.is_read =
		drawable == LAYER_NEXT_AS(glx_get_drawable, glXGetCurrentReadDrawable)();
	if (display && drawable) {
		query(display, drawable, GLX_WIDTH, width);
		query(display, drawable, GLX_HEIGHT, height);
	}
}

GLint
call_attachment_get(const struct call_attachment *attachment, GLenum property)
{
	GLint value = 0;

	GL(GetFramebufferAttachmentParameteriv)
	(GL_DRAW_FRAMEBUFFER, attachment->point, property, &value);
	return value;
}

/* One that was deleted lives on while it is attached, or bound in another context. */
static struct call_image
measure_renderbuffer(GLuint name)
{
	GLuint bound = (GLuint)call_get_integer(GL_RENDERBUFFER_BINDING);
	struct call_image image = { .depth = 1 };

	if (!GL(IsRenderbuffer)(name) || (bound && !GL(IsRenderbuffer)(bound)))
		return image;
	GL(BindRenderbuffer)(GL_RENDERBUFFER, name);
	GL(GetRenderbufferParameteriv)(GL_RENDERBUFFER, GL_RENDERBUFFER_WIDTH, &image.width);
	GL(GetRenderbufferParameteriv)(GL_RENDERBUFFER, GL_RENDERBUFFER_HEIGHT, &image.height);
	GL(GetRenderbufferParameteriv)
	(GL_RENDERBUFFER, GL_RENDERBUFFER_INTERNAL_FORMAT, &image.format);
	GL(BindRenderbuffer)(GL_RENDERBUFFER, bound);
	return image;
}

static struct call_attachment
read_attachment(struct call_target *target, GLenum point)
{
	struct call_attachment attachment = { point };
	struct call_image *image = &attachment.image;

	if (point)
		attachment.type =
			call_attachment_get(&attachment, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE);
	if (attachment.type != GL_TEXTURE && attachment.type != GL_RENDERBUFFER)
		return attachment;
	attachment.name = call_attachment_get(&attachment, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);
	*image = attachment.type == GL_RENDERBUFFER
			 ? measure_renderbuffer((GLuint)attachment.name)
			 : call_texture_measure(
				   target->context, (GLuint)attachment.name,
				   call_attachment_get(&attachment,
						       GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL));
	if (image->width) {
		target->width = MIN(target->width ? target->width : INT32_MAX, image->width);
		target->height = MIN(target->height ? target->height : INT32_MAX, image->height);
	}
	return attachment;
}

/* GL names the window's buffers in one way to draw to, and in another to ask about. */
static GLenum
get_window_point(const struct pq_gl *gl, GLenum buffer)
{
	if (gl->is_es || buffer == GL_NONE || (buffer >= GL_FRONT_LEFT && buffer <= GL_BACK_RIGHT))
		return buffer;
	return buffer == GL_BACK ? GL_BACK_LEFT : GL_FRONT_LEFT;
}

struct call_target
call_target_read(struct call_context *context)
{
	const struct call_inspector *inspector = context->inspector;
	struct call_target target = { context, (GLint)context->framebuffer, true,
				      .samples = call_get_integer(GL_SAMPLES) };

	if (inspector->can.framebuffers) {
		target.framebuffer = call_get_integer(GL_DRAW_FRAMEBUFFER_BINDING);
		target.is_complete =
			GL(CheckFramebufferStatus)(GL_DRAW_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE;
	}
	if (!target.framebuffer && inspector->window.next_frame == capture_get_frame() + 1) {
		target.width = inspector->window.width;
		target.height = inspector->window.height;
	}
	if (!inspector->can.framebuffers || !target.is_complete)
		return target;
	for (GLint i = 0; i < (target.framebuffer ? inspector->can.colour_count : 1); i++) {
		GLenum buffer = (GLenum)call_get_integer(GL_DRAW_BUFFER0 + i);

		target.colours[i] = read_attachment(
			&target,
			target.framebuffer ? buffer : get_window_point(context->gl, buffer));
	}
	target.depth =
		read_attachment(&target, target.framebuffer ? GL_DEPTH_ATTACHMENT : GL_DEPTH);
	return target;
}

static void
describe_attachment(struct capture_group *group, const struct call_target *target, const char *name,
		    const struct call_attachment *attachment)
{
#define BITS(part) call_attachment_get(attachment, GL_FRAMEBUFFER_ATTACHMENT_##part##_SIZE)
	if (!attachment->type)
		capture_group_set(group, name, "none");
	else if (attachment->image.format && attachment->type == GL_TEXTURE)
		capture_group_set(group, name, "%s, texture %s", ENUM(attachment->image.format),
				  OBJECT_NAME(target->context, GL_TEXTURE, attachment->name));
	else if (attachment->image.format)
		capture_group_set(group, name, "%s, renderbuffer %d",
				  ENUM(attachment->image.format), attachment->name);
	else if (attachment == &target->depth)
		capture_group_set(group, name, "%d bits", BITS(DEPTH));
	else
		capture_group_set(group, name, "R%d G%d B%d A%d", BITS(RED), BITS(GREEN),
				  BITS(BLUE), BITS(ALPHA));
#undef BITS
}

void
call_target_describe(struct capture_group *group, const void *data)
{
	const struct call_target *target = data;
	char name[] = "Colour 0";

	capture_group_put(group, PQ_STATE_TITLE, "Target");
	capture_group_set(group, "Framebuffer", "%s%s",
			  target->framebuffer ? OBJECT_NAME(target->context, GL_FRAMEBUFFER,
							    target->framebuffer)
					      : "the window",
			  target->is_complete ? "" : ", incomplete");
	if (target->width)
		capture_group_set(group, "Size", "%d x %d", target->width, target->height);
	else
		capture_group_set_unknown(group, "Size", "the driver did not tell");
	capture_group_set(group, "Samples", "%d", MAX(target->samples, 1));
	if (target->samples > 1)
		capture_group_put(group, PQ_STATE_COSTLY, "%dx multisampling", target->samples);
	if (!target->context->inspector->can.framebuffers) {
		capture_group_set(group, name, "R%d G%d B%d A%d", call_get_integer(GL_RED_BITS),
				  call_get_integer(GL_GREEN_BITS), call_get_integer(GL_BLUE_BITS),
				  call_get_integer(GL_ALPHA_BITS));
		capture_group_set(group, "Depth", "%d bits", call_get_integer(GL_DEPTH_BITS));
	} else if (target->is_complete) {
		for (size_t i = 0; i < MOST_COLOURS; i++, name[sizeof(name) - 2]++) {
			if (!i || target->colours[i].type)
				describe_attachment(group, target, name, &target->colours[i]);
		}
		describe_attachment(group, target, "Depth", &target->depth);
	}
}
