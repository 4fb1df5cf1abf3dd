/*
 * Preloaded behind the profiler, this stands for a driver with faults that the environment picks:
 *
 *   FAULT_SLOW_TEXTURE=N   uploads to it take 20 ms longer in frames 200 to 260
 *   FAULT_DISJOINT_FRAME=N the timer is disjoint once, in that frame
 *   FAULT_GPU_BEHIND=1     no query's result is available until glGetError, which scenes call last
 *   FAULT_GPU_HUNG=1       none ever is, and waiting for one, or asking for the time, aborts
 *   FAULT_COUNT=1          glGetError prints how many queries were made, and how many waited for
 */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <dlfcn.h>
#include <stdio.h>

#include "util/util.h"

#define GL_GPU_DISJOINT_EXT 0x8fbb

#define NEXT(name)                                                                                 \
	__extension__({                                                                            \
		static void *next;                                                                 \
		(__typeof__(&(name)))(next ? next : (next = dlsym(RTLD_NEXT, #name)));             \
	})

static long frame, query_count, wait_count;
static GLuint known_available;
static bool was_disjoint, has_ended;

static long
setting(const char *name)
{
	const char *value = getenv(name);

	return value ? strtol(value, NULL, 10) : -1;
}

EXPORT EGLBoolean
eglSwapBuffers(EGLDisplay dpy, EGLSurface surface)
{
	frame++;
	return NEXT(eglSwapBuffers)(dpy, surface);
}

EXPORT void
glTexSubImage2D(GLenum target, GLint level, GLint xoffset, GLint yoffset, GLsizei width,
		GLsizei height, GLenum format, GLenum type, const void *pixels)
{
	GLint texture;

	NEXT(glGetIntegerv)(GL_TEXTURE_BINDING_2D, &texture);
	if (texture == setting("FAULT_SLOW_TEXTURE") && frame >= 200 && frame <= 260)
		nanosleep(&(struct timespec){ .tv_nsec = 20 * NS_PER_MS }, NULL);
	NEXT(glTexSubImage2D)(target, level, xoffset, yoffset, width, height, format, type, pixels);
}

EXPORT void
glGetIntegerv(GLenum pname, GLint *params)
{
	NEXT(glGetIntegerv)(pname, params);
	if (pname == GL_GPU_DISJOINT_EXT && !was_disjoint &&
	    frame == setting("FAULT_DISJOINT_FRAME"))
		*params = was_disjoint = true;
}

EXPORT void
glGetInteger64v(GLenum pname, GLint64 *data)
{
	if (pname == GL_TIMESTAMP && setting("FAULT_GPU_HUNG") == 1)
		abort();
	NEXT(glGetInteger64v)(pname, data);
}

EXPORT void
glGenQueries(GLsizei n, GLuint *ids)
{
	query_count += n;
	NEXT(glGenQueries)(n, ids);
}

EXPORT void
glGetQueryObjectui64v(GLuint id, GLenum pname, GLuint64 *params)
{
	NEXT(glGetQueryObjectui64v)(id, pname, params);
	if (pname == GL_QUERY_RESULT) {
		wait_count += id != known_available;
		if (setting("FAULT_GPU_HUNG") == 1)
			abort();
		return;
	}
	if (setting("FAULT_GPU_HUNG") == 1 || (setting("FAULT_GPU_BEHIND") == 1 && !has_ended))
		*params = 0;
	known_available = *params ? id : 0;
}

EXPORT GLenum
glGetError(void)
{
	has_ended = true;
	if (setting("FAULT_COUNT") == 1)
		fprintf(stdout, "queries %ld, waits %ld\n", query_count, wait_count);
	return NEXT(glGetError)();
}
