/* The EGL, GLX and X calls that switch and destroy contexts. */
#include "layer/gl/context.h"

/* The old context is given up while it is still current, and held again if the switch fails. */
#define DEFINE_SWITCH(name, parameters, arguments)                                                 \
	static int layer_##name parameters                                                         \
	{                                                                                          \
		const struct layer_gl_context *old = layer_gl_held();                              \
		void *old_display = old ? old->display : NULL,                                     \
		     *old_handle = old ? old->handle : NULL;                                       \
		layer_gl_hold(NULL, NULL);                                                         \
		int succeeded = LAYER_REAL(name) arguments;                                        \
		layer_gl_hold(succeeded ? display : old_display, succeeded ? handle : old_handle); \
		return succeeded;                                                                  \
	}

DEFINE_SWITCH(eglMakeCurrent, (void *display, void *draw, void *read, void *handle),
	      (display, draw, read, handle))
DEFINE_SWITCH(glXMakeCurrent, (void *display, unsigned long draw, void *handle),
	      (display, draw, handle))
DEFINE_SWITCH(glXMakeContextCurrent,
	      (void *display, unsigned long draw, unsigned long read, void *handle),
	      (display, draw, read, handle))
DEFINE_SWITCH(glXMakeCurrentReadSGI,
	      (void *display, unsigned long draw, unsigned long read, void *handle),
	      (display, draw, read, handle))

static unsigned int
layer_eglReleaseThread(void)
{
	layer_gl_hold(NULL, NULL);
	return LAYER_REAL(eglReleaseThread)();
}

static unsigned int
layer_eglDestroyContext(void *display, void *handle)
{
	layer_gl_destroy(NULL, handle);
	return LAYER_REAL(eglDestroyContext)(display, handle);
}

static unsigned int
layer_eglTerminate(void *display)
{
	layer_gl_destroy(display, NULL);
	return LAYER_REAL(eglTerminate)(display);
}

static void
layer_glXDestroyContext(void *display, void *handle)
{
	layer_gl_destroy(NULL, handle);
	LAYER_REAL(glXDestroyContext)(display, handle);
}

/* Closing an X display destroys its contexts, and many programs end that way. */
static int
layer_XCloseDisplay(void *display)
{
	layer_gl_destroy(display, NULL);
	if (layer_gl_held() && layer_gl_held()->display == display)
		layer_gl_hold(NULL, NULL);
	return LAYER_REAL(XCloseDisplay)(display);
}

#define ENTRY_POINTS(X)                                                                            \
	X(eglMakeCurrent)                                                                          \
	X(eglReleaseThread)                                                                        \
	X(eglDestroyContext)                                                                       \
	X(eglTerminate)                                                                            \
	X(glXMakeCurrent)                                                                          \
	X(glXMakeContextCurrent)                                                                   \
	X(glXMakeCurrentReadSGI)                                                                   \
	X(glXDestroyContext)                                                                       \
	X(XCloseDisplay)

LAYER_DEFINE_HOOKS(layer_window_system_hooks, ENTRY_POINTS);
