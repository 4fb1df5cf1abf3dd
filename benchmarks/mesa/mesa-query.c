/*
 * The CPU time that GL_INTEL_performance_query costs in whichever driver is loaded, as JSON.
 * With an argument, it ends after the first query.
 * mesa_query.py runs it on the stock and the patched drivers.
 */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/gl.h>
#include <stdio.h>
#include <unistd.h>

#include "own-time.h"

#define QUERIES 1000
#define ROUNDS 15
#define GET(name) __typeof__(&name) name = (__typeof__(name))eglGetProcAddress(#name)

static GLuint
find_render_basic(void)
{
	GET(glGetPerfQueryIdByNameINTEL);
	static char titles[][32] = { "Render Metrics Basic set", "Render Metrics Basic Gen9",
				     "Render Metrics Basic Gen12" };
	GLuint id = 0;

	for (size_t i = 0; !id && i < ARRAY_SIZE(titles); i++)
		glGetPerfQueryIdByNameINTEL(titles[i], &id);
	while (glGetError())
		continue;
	return id;
}

static bool
read_all(const GLuint *queries, size_t count)
{
	GET(glGetPerfQueryDataINTEL);
	static char data[4096];
	GLuint written = 1;

	for (size_t i = 0; i < count && written; i++)
		glGetPerfQueryDataINTEL(queries[i], GL_PERFQUERY_WAIT_INTEL, sizeof(data), data,
					&written);
	return written && !glGetError();
}

/* Stock Mesa spins until a report later than the query's end arrives, so one is provided first. */
static void
let_reports_arrive(void)
{
	glFinish();
	usleep(30000);
	glDrawArrays(GL_POINTS, 0, 1);
	glFinish();
}

/* With @queries NULL, the same draws alone. */
static uint64_t
time_round(const GLuint *queries)
{
	GET(glBeginPerfQueryINTEL);
	GET(glEndPerfQueryINTEL);
	uint64_t start = own_time_ns();

	for (size_t i = 0; i < QUERIES; i++) {
		if (queries)
			glBeginPerfQueryINTEL(queries[i]);
		glDrawArrays(GL_POINTS, 0, 1);
		if (queries)
			glEndPerfQueryINTEL(queries[i]);
	}
	let_reports_arrive();
	if (queries && !read_all(queries, QUERIES))
		exit(1);
	return own_time_ns() - start;
}

int
main(int argc, char **argv)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_BIT, EGL_NONE };
	static const EGLint size[] = { EGL_WIDTH, 64, EGL_HEIGHT, 64, EGL_NONE };
	static GLuint queries[QUERIES];
	GET(glCreatePerfQueryINTEL);
	GET(glBeginPerfQueryINTEL);
	GET(glEndPerfQueryINTEL);
	EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
	EGLConfig config;
	EGLint count;

	if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API) ||
	    !eglChooseConfig(display, wanted, &config, 1, &count) || !count)
		return 1;

	/* Stock Mesa does part of its preparation when the context is made, so that counts too. */
	EGLSurface surface = eglCreatePbufferSurface(display, config, size);
	uint64_t start = own_time_ns(), start_calls = own_time_count_calls();
	if (!eglMakeCurrent(display, surface, surface,
			    eglCreateContext(display, config, NULL, NULL)))
		return 1;

	GLuint id = find_render_basic();
	glCreatePerfQueryINTEL(id, &queries[0]);
	glBeginPerfQueryINTEL(queries[0]);
	glEndPerfQueryINTEL(queries[0]);
	glFinish();
	uint64_t first_ns = own_time_ns() - start,
		 first_calls = own_time_count_calls() - start_calls;

	if (argc > 1) {
		printf("{\"renderer\": \"%s\", \"first_ns\": %.0f}\n", glGetString(GL_RENDERER),
		       (double)first_ns - (double)first_calls * (double)own_time_overhead_ns());
		return glGetError() != GL_NO_ERROR;
	}

	for (size_t i = 1; i < QUERIES; i++)
		glCreatePerfQueryINTEL(id, &queries[i]);
	glEnableClientState(GL_VERTEX_ARRAY);
	glVertexPointer(2, GL_FLOAT, 0, (float[2]){ 0 });
	let_reports_arrive();
	if (!read_all(queries, 1))
		return 1;

	uint64_t bare_ns = UINT64_MAX, round_ns = UINT64_MAX, timing_ns = UINT64_MAX;
	uint64_t round_calls = 0;
	for (int i = 0; i < ROUNDS; i++) {
		uint64_t calls_before = own_time_count_calls(), bare = time_round(NULL);
		uint64_t bare_calls = own_time_count_calls() - calls_before,
			 round = time_round(queries);

		bare_ns = MIN(bare_ns, bare);
		round_ns = MIN(round_ns, round);
		round_calls = own_time_count_calls() - calls_before - 2 * bare_calls;

		uint64_t timing = own_time_overhead_ns();
		timing_ns = MIN(timing_ns, timing);
	}

	double call_ns = (double)timing_ns;
	printf("{\"renderer\": \"%s\", \"query_ns\": %.0f, \"system_calls\": %.2f}\n",
	       glGetString(GL_RENDERER),
	       ((double)round_ns - (double)bare_ns - (double)round_calls * call_ns) / QUERIES,
	       (double)round_calls / QUERIES);
	return 0;
}
