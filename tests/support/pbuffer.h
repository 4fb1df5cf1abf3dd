/* For programs that draw with OpenGL ES 3 and need nothing else of the tests'. */
#pragma once

#include <EGL/egl.h>

static inline EGLSurface
pbuffer_make_current(EGLDisplay display, EGLint side)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES3_BIT, EGL_NONE };
	const EGLint extent[] = { EGL_WIDTH, side, EGL_HEIGHT, side, EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE };
	EGLConfig config;
	EGLint count;

	if (!eglInitialize(display, NULL, NULL) ||
	    !eglChooseConfig(display, wanted, &config, 1, &count) || !count)
		return EGL_NO_SURFACE;

	EGLSurface surface = eglCreatePbufferSurface(display, config, extent);
	EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, version);
	return eglMakeCurrent(display, surface, surface, context) ? surface : EGL_NO_SURFACE;
}
