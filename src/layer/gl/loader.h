/* Puts our GL functions in the program's hands, and finds the real ones. */
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>
#include <perfquery/gl.h>

#include "layer/layer.h"

struct layer_hook {
	const char *name; /* NULL ends a table */
	pq_gl_function function;
};

#define LAYER_HOOK(name)                                                                           \
	{                                                                                          \
#name, (pq_gl_function)layer_##name                                                \
	}

/* For what another library's constructor, or a sanitizer itself, calls before that has started. */
#define LAYER_UNCHECKED __attribute__((no_sanitize("address", "thread")))

/* The path of the library that holds @address; "" for the program's own, or for none. */
const char *
layer_get_library(const void *address);

/* A table's function for a name, or NULL. */
pq_gl_function
layer_hooks_find(const struct layer_hook *table, const char *name);

/* Our function for a name, or NULL. */
pq_gl_function
layer_gl_find_hook(const char *name);

/* What the program gets in place of @function: the same, unless the call recorder is linked in. */
pq_gl_function
layer_gl_wrap(const char *name, pq_gl_function function);

/* The real GL, EGL or GLX function, or NULL if no library that has it is loaded. */
pq_gl_function
layer_gl_next(const char *name);

/* The real function, of the given pointer type, looked up once it exists. */
#define LAYER_NEXT_AS(type, name) ((type)LAYER_CACHED(layer_gl_next(#name)))

#define LAYER_NEXT(name) LAYER_NEXT_AS(__typeof__(&name), name)

/* The one that layer_NAME hooks. */
#define LAYER_REAL(name) LAYER_NEXT_AS(__typeof__(&layer_##name), name)

/*
 * For programs that link to @name: exports layer_NAME under it. The export is weak, so that a
 * library built on this one can put its own in front.
 */
#define LAYER_EXPORT(name)                                                                         \
	EXPORT extern __typeof__(layer_##name) name __attribute__((weak, alias("layer_" #name)))

#define LAYER_EXPORT_EACH(name) LAYER_EXPORT(name);
#define LAYER_HOOK_EACH(name) LAYER_HOOK(name),

/* Exports each name of an X-macro, and lists them in a table. */
#define LAYER_DEFINE_HOOKS(table, NAMES)                                                           \
	NAMES(LAYER_EXPORT_EACH)                                                                   \
	const struct layer_hook table[] = { NAMES(LAYER_HOOK_EACH){ 0 } }
