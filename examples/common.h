/* What the GL examples share: a context with no window, and something to draw. */
#pragma once

#include <EGL/egl.h>
#include <stdint.h>

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>
#include <GL/perfquery.h>

#define GET_FUNCTION(type, name) type name = (type)eglGetProcAddress(#name)

/* Makes a context current. Exits with a message if there is none, or it lacks @extension. */
void
example_start(const char *extension);

void
example_draw(int triangles);

/* Explains the value of the PerfqueryFlags counter. */
void
example_print_flags(uint64_t flags);

void
example_finish(void);

_Noreturn void
example_fail(const char *message);
