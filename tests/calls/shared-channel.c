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
static bool has_queries;

static void
tear_down(void)
{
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
	atexit(tear_down);
}

EXPORT void
glGenQueries(GLsizei n, GLuint *ids)
{
	has_queries = true;
	(__extension__(PFNGLGENQUERIESPROC) dlsym(RTLD_NEXT, "glGenQueries"))(n, ids);
}
