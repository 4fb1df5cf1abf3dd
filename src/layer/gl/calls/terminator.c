/*
 * GL_GREMEDY_frame_terminator, by which a program that never swaps marks its frames. Drivers leave
 * it to debuggers, so the recorder offers it, after the extensions that the layer adds.
 */
#include <stdio.h>

#include "layer/gl/calls/recorder.h"

#define EXTENSION "GL_GREMEDY_frame_terminator"

#define BELOW(name) ((__typeof__(&(name)))layer_gl_find_hook(#name))

static struct call_context *
get_context(GLenum name, GLenum wanted)
{
	struct call_context *context =
		name == wanted && call_this_thread ? call_this_thread->context : NULL;

	return call_context_is_usable(context) ? context : NULL;
}

static void
layer_glFrameTerminatorGREMEDY(void)
{
	/* The wrapper around this has done all there is to do. */
}

static const GLubyte *
layer_glGetString(GLenum name)
{
	const GLubyte *text = BELOW(glGetString)(name);
	struct call_context *context = text ? get_context(name, GL_EXTENSIONS) : NULL;

	if (context && !context->extensions &&
	    asprintf(&context->extensions, EXTENSION " %s", text) < 0)
		context->extensions = NULL;
	return context && context->extensions ? (const GLubyte *)context->extensions : text;
}

static const GLubyte *
layer_glGetStringi(GLenum name, GLuint index)
{
	const struct call_context *context = get_context(name, GL_EXTENSIONS);
	GLint count = -1;

	if (context && context->gl.version >= 30)
		BELOW(glGetIntegerv)(GL_NUM_EXTENSIONS, &count);
	return count >= 0 && index == (GLuint)count ? (const GLubyte *)EXTENSION
						    : BELOW(glGetStringi)(name, index);
}

pq_gl_function
call_find_hook(const char *name)
{
	static const struct layer_hook hooks[] = {
		LAYER_HOOK(glFrameTerminatorGREMEDY),
		LAYER_HOOK(glGetString),
		LAYER_HOOK(glGetStringi),
		{ 0 },
	};
	pq_gl_function hook = layer_hooks_find(hooks, name);

	return hook ? hook : layer_gl_find_hook(name);
}
