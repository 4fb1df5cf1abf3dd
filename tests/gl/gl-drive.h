/* The parts of gl-drive, a GL program that follows a script. It links none of perfquery's GL. */
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>

#include "support/script.h"

typedef void (*any_function)(void);

/* A GL function, from the window system's GetProcAddress. */
any_function
find_function(const char *name);

#define GL(name) ((__typeof__(&name))find_function(#name))

/* context N [egl|gles|glx]: makes it current, creating it on first use. */
long
use_context(char **words);

/* destroy-context N */
long
destroy_context(char **words);

long
draw(char **words);
long
dispatch(char **words);
long
read_pixels(char **words);
