/* Contexts through EGL or GLX. The libraries are linked, or with LOAD_AT_RUN_TIME opened. */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>
#include <dlfcn.h>
#include <string.h>

#include "gl-drive.h"

#ifdef LOAD_AT_RUN_TIME
#define FROM(library, name)                                                                        \
	(__extension__(__typeof__(&name)) dlsym(dlopen(library, RTLD_LAZY), #name))
#else
#define FROM(library, name) name
#endif
#define EGL(name) FROM("libEGL.so.1", name)
#define GLX(name) FROM("libGL.so.1", name)

#define SIZE 64

static struct context {
	void *handle;
	EGLSurface surface;
	GLXPbuffer drawable;
} contexts[4];

static EGLDisplay egl_display;
static Display *x_display;

any_function
find_function(const char *name)
{
#ifndef LOAD_AT_RUN_TIME
	/* A linked program reaches core functions by symbol, past GetProcAddress. */
	void *linked = strstr(name, "Perf") ? NULL : dlsym(RTLD_NEXT, name);

	if (linked)
		return __extension__(any_function) linked;
#endif
	return x_display ? GLX(glXGetProcAddressARB)((const GLubyte *)name)
			 : EGL(eglGetProcAddress)(name);
}

static void
create_egl(struct context *context, bool is_es)
{
	const EGLint wanted[] = { EGL_SURFACE_TYPE,
				  EGL_PBUFFER_BIT,
				  EGL_RENDERABLE_TYPE,
				  is_es ? EGL_OPENGL_ES2_BIT : EGL_OPENGL_BIT,
				  EGL_RED_SIZE,
				  8,
				  EGL_NONE };
	const EGLint size[] = { EGL_WIDTH, SIZE, EGL_HEIGHT, SIZE, EGL_NONE };
	const EGLint version[] = { EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE };
	EGLConfig config = NULL;
	EGLint count;

	egl_display = EGL(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
	EGL(eglInitialize)(egl_display, NULL, NULL);
	EGL(eglBindAPI)(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
	EGL(eglChooseConfig)(egl_display, wanted, &config, 1, &count);
	context->surface = EGL(eglCreatePbufferSurface)(egl_display, config, size);
	context->handle = EGL(eglCreateContext)(egl_display, config, NULL, version);
}

static void
create_glx(struct context *context)
{
	const int wanted[] = { GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, GLX_RED_SIZE, 8, None };
	const int size[] = { GLX_PBUFFER_WIDTH, SIZE, GLX_PBUFFER_HEIGHT, SIZE, None };
	int count;

	if (!x_display)
		x_display = FROM("libX11.so.6", XOpenDisplay)(NULL);

	GLXFBConfig *configs = GLX(glXChooseFBConfig)(x_display, 0, wanted, &count);
	context->drawable = GLX(glXCreatePbuffer)(x_display, configs[0], size);
	context->handle =
		GLX(glXCreateNewContext)(x_display, configs[0], GLX_RGBA_TYPE, NULL, True);
}

long
use_context(char **words)
{
	struct context *context = &contexts[script_number(words[0]) % 4];

	if (!context->handle && strcmp(words[1], "glx") == 0)
		create_glx(context);
	else if (!context->handle)
		create_egl(context, strcmp(words[1], "gles") == 0);
	if (x_display ? !GLX(glXMakeContextCurrent)(x_display, context->drawable, context->drawable,
						    context->handle)
		      : !EGL(eglMakeCurrent)(egl_display, context->surface, context->surface,
					     context->handle))
		return -1;
	script_print("\"renderer\": \"%s\", \"version\": \"%s\"", GL(glGetString)(GL_RENDERER),
		     GL(glGetString)(GL_VERSION));
	return 0;
}

long
destroy_context(char **words)
{
	struct context *context = &contexts[script_number(words[0]) % 4];

	if (x_display)
		GLX(glXDestroyContext)(x_display, context->handle);
	else
		EGL(eglDestroyContext)(egl_display, context->handle);
	context->handle = NULL;
	return 0;
}
