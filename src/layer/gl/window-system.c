/* The EGL and GLX calls that switch and destroy contexts. */
#include "layer/gl/context.h"

#define NEXT(name) LAYER_NEXT_AS(__typeof__(&layer_##name), name)

static unsigned int
layer_eglMakeCurrent(void *display, void *draw, void *read, void *handle)
{
	layer_gl_release();

	unsigned int succeeded = NEXT(eglMakeCurrent)(display, draw, read, handle);
	if (succeeded && handle)
		layer_gl_hold(display, handle);
	return succeeded;
}

static unsigned int
layer_eglReleaseThread(void)
{
	layer_gl_release();
	return NEXT(eglReleaseThread)();
}

static unsigned int
layer_eglDestroyContext(void *display, void *handle)
{
	layer_gl_destroy(NULL, handle);
	return NEXT(eglDestroyContext)(display, handle);
}

static unsigned int
layer_eglTerminate(void *display)
{
	layer_gl_destroy(display, NULL);
	return NEXT(eglTerminate)(display);
}

static int
layer_glXMakeCurrent(void *display, unsigned long drawable, void *handle)
{
	layer_gl_release();

	int succeeded = NEXT(glXMakeCurrent)(display, drawable, handle);
	if (succeeded && handle)
		layer_gl_hold(NULL, handle);
	return succeeded;
}

static int
layer_glXMakeContextCurrent(void *display, unsigned long draw, unsigned long read, void *handle)
{
	layer_gl_release();

	int succeeded = NEXT(glXMakeContextCurrent)(display, draw, read, handle);
	if (succeeded && handle)
		layer_gl_hold(NULL, handle);
	return succeeded;
}

static void
layer_glXDestroyContext(void *display, void *handle)
{
	layer_gl_destroy(NULL, handle);
	NEXT(glXDestroyContext)(display, handle);
}

#define ENTRY_POINTS(X)                                                                            \
	X(eglMakeCurrent)                                                                          \
	X(eglReleaseThread)                                                                        \
	X(eglDestroyContext)                                                                       \
	X(eglTerminate)                                                                            \
	X(glXMakeCurrent)                                                                          \
	X(glXMakeContextCurrent)                                                                   \
	X(glXDestroyContext)

LAYER_DEFINE_HOOKS(layer_window_system_hooks, ENTRY_POINTS);
