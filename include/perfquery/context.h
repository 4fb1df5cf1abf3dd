/*
 * The root object. Conventions for the whole library:
 *
 * - Functions that can fail return 0 or a negative errno, and leave their outputs untouched on
 *   failure. The cause and its fix go to the log handler. The library never prints.
 *   Any call that allocates can give -ENOMEM, beside the errors that it names.
 * - `destroy` and `close` accept NULL. Destroy an object before the one it was made from. What
 *   `get` and `find` give is lent, and never destroyed. Arguments need not outlive the call, except
 *   for the library's own objects, callbacks and their `user` pointers.
 * - Structs that the caller fills begin with their size; zero means the default. A larger one than
 *   this release knows is refused with -EINVAL unless the rest is zero. Structs that the library
 *   lends may grow at the end, and enums may gain values.
 */
#ifndef PERFQUERY_CONTEXT_H
#define PERFQUERY_CONTEXT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PQ_API __attribute__((visibility("default")))

struct pq_context;

enum pq_log_level {
	PQ_LOG_ERROR,	/**< why a call is failing, and what to do */
	PQ_LOG_WARNING, /**< the call succeeds with less than was asked */
};

struct pq_context_options {
	size_t size;
	/** Gets one line, with no newline, on any thread. It must not call the library. */
	void (*log)(void *user, enum pq_log_level level, const char *message);
	void *log_user;
};

/**
 * Make a context. One is enough for a process: its samplers take turns at a GPU's OA unit.
 * Safe to share between threads.
 *
 * @param options may be NULL
 * @return 0, -EINVAL or -ENOMEM. With no context yet, neither is logged.
 * @since 0.1
 */
PQ_API int
pq_context_create(const struct pq_context_options *options, struct pq_context **out);

/** @since 0.1 */
PQ_API void
pq_context_destroy(struct pq_context *context);

/**
 * Add the sets of a metric XML file to the devices and catalogs opened from now on.
 *
 * @return 0, -EINVAL (logged with file and line), -EFBIG, or the error of reading the file.
 * @since 0.1
 */
PQ_API int
pq_context_load_xml(struct pq_context *context, const char *path);

#ifdef __cplusplus
}
#endif

#endif
