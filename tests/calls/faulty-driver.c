/*
 * Preloaded behind the profiler, this stands for a driver with faults that the environment picks:
 *
 *   FAULT_SLOW_TEXTURE=N   uploads to it take 20 ms longer in frames 200 to 260
 *   FAULT_DISJOINT_FRAME=N the timer is disjoint once, in that frame
 *   FAULT_WRAP_FRAME=N     timestamps wrap as that frame starts
 *   FAULT_STALL_TEXTURE=N  an upload to it in frame 1 takes 70 s, and timestamps have 36 bits
 *   FAULT_GPU_BEHIND=1     no query's result is available until glGetError, which scenes call last
 *   FAULT_GPU_HUNG=1       none ever is, and waiting for one, or asking for the time, aborts
 *   FAULT_STALL_DRAW=N     draws do nothing, and the one with that number takes 200 ms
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

#define WRAP_NS (UINT64_C(1) << 36)

#define NEXT(name)                                                                                 \
	__extension__({                                                                            \
		static void *next;                                                                 \
		(__typeof__(&(name)))(next ? next : (next = dlsym(RTLD_NEXT, #name)));             \
	})

static long frame, query_count, wait_count;
static GLuint known_available;
static bool was_disjoint, has_ended;
static uint64_t wrapped_ns = UINT64_MAX;
static time_t stalled_s;

static long
setting(const char *name)
{
	const char *value = getenv(name);

	return value ? strtol(value, NULL, 10) : -1;
}

/* llvmpipe's timestamps come from here too. */
EXPORT int
clock_gettime(clockid_t clock, struct timespec *time)
{
	int ret = NEXT(clock_gettime)(clock, time);

	if (!ret && clock == CLOCK_MONOTONIC)
		time->tv_sec += stalled_s;
	return ret;
}

static uint64_t
wrap(uint64_t ns)
{
	if (setting("FAULT_WRAP_FRAME") >= 0)
		return ns < wrapped_ns ? ns + WRAP_NS : ns;
	return setting("FAULT_STALL_TEXTURE") >= 0 ? ns % WRAP_NS : ns;
}

EXPORT EGLBoolean
eglSwapBuffers(EGLDisplay dpy, EGLSurface surface)
{
	if (++frame == setting("FAULT_WRAP_FRAME"))
		wrapped_ns = monotonic_ns();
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
	if (texture == setting("FAULT_STALL_TEXTURE") && frame == 1) {
		/* The profiler reads the real clock only every so often. */
		nanosleep(&(struct timespec){ .tv_nsec = 2 * NS_PER_MS }, NULL);
		stalled_s = 70;
	}
	NEXT(glTexSubImage2D)(target, level, xoffset, yoffset, width, height, format, type, pixels);
}

EXPORT void
glDrawArrays(GLenum mode, GLint first, GLsizei count)
{
	static long number, stalled;

	if (!stalled)
		stalled = setting("FAULT_STALL_DRAW");
	if (stalled < 0)
		NEXT(glDrawArrays)(mode, first, count);
	else if (number++ == stalled)
		nanosleep(&(struct timespec){ .tv_nsec = 200 * NS_PER_MS }, NULL);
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
	if (pname == GL_TIMESTAMP)
		*data = (GLint64)wrap((uint64_t)*data);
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
		*params = wrap(*params);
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
