/* What the parts of the layer share. The layer never prints, and never stops the program. */
#pragma once

#include "perfquery/context-private.h"

/* The process's library context, with the user's XML loaded; NULL if memory ran out. */
struct pq_context *
layer_context(void);

/* Sends a line to the recorder, and to the file that LAYER_LOG_VARIABLE names. */
PRINTF_LIKE(1) void layer_log(const char *format, ...);

/* The last error that the library logged on this thread. */
const char *
layer_last_error(void);

/* dlsym() past our own hook. RTLD_NEXT means: after the layer. */
void *
layer_real_dlsym(void *handle, const char *name);

/* Whether dlsym(), called from the code at @caller, would find nothing if it were not for us. */
bool
layer_is_only_ours(void *handle, const char *name, const void *caller);

/* What dlsym() is to answer in place of libc for a name of GL or EGL, or NULL. */
void *
layer_replace_symbol(void *handle, const char *name);

/* The pointer that @lookup gives, which is not evaluated again once it is not NULL. */
#define LAYER_CACHED(lookup)                                                                       \
	__extension__({                                                                            \
		static __typeof__(lookup) cached_;                                                 \
		__typeof__(lookup) found_ = __atomic_load_n(&cached_, __ATOMIC_RELAXED);           \
		if (!found_)                                                                       \
			__atomic_store_n(&cached_, found_ = (lookup), __ATOMIC_RELAXED);           \
		found_;                                                                            \
	})

/* Has the child of each fork call @function. */
#define LAYER_AT_FORK(function)                                                                    \
	__attribute__((constructor)) static void watch_forks(void)                                 \
	{                                                                                          \
		pthread_atfork(NULL, NULL, function);                                              \
	}

/* ISO C has no cast between function and object pointers; POSIX needs one. */
#define LAYER_CAST(type, pointer) (__extension__(type)(pointer))
