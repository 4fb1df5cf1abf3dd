/*
 * Preloaded behind the profiler under one of NVIDIA's names, this does at exit what that driver
 * does. It waits for any query, on a channel that a forked child's exit() may have torn down.
 */
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "util/util.h"

static bool *is_torn_down;
static bool has_queries, has_ended;

/* An exit handler and a destructor, whichever comes first. */
__attribute__((destructor)) static void
tear_down(void)
{
	if (!is_torn_down || has_ended)
		return;
	has_ended = true;
	if (*is_torn_down && has_queries)
		abort();
	*is_torn_down = true;
	puts("torn down");
}

__attribute__((constructor)) static void
open_channel(void)
{
	if (strcmp(program_invocation_short_name, "calls-scene") != 0)
		return;
	is_torn_down = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

EXPORT GLuint
glCreateProgram(void)
{
	atexit(tear_down);
	return (__extension__(PFNGLCREATEPROGRAMPROC) dlsym(RTLD_NEXT, "glCreateProgram"))();
}

EXPORT void
glGenQueries(GLsizei n, GLuint *ids)
{
	has_queries = true;
	(__extension__(PFNGLGENQUERIESPROC) dlsym(RTLD_NEXT, "glGenQueries"))(n, ids);
}
