/* Queries on any vendor's OpenGL or OpenGL ES driver. Needs no GL header and links no GL. */
#ifndef PERFQUERY_GL_H
#define PERFQUERY_GL_H

#include <perfquery/query.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*pq_gl_function)(void);

struct pq_gl_options {
	size_t size;
	/**
	 * Required. eglGetProcAddress fits as it is.
	 *
	 * On OpenGL ES the library reads GL_GPU_DISJOINT_EXT, which clears it. A program that reads
	 * it too must hand out a glGetIntegerv of its own here, through which each side hears once
	 * of what the other has read.
	 */
	pq_gl_function (*get_proc_address)(const char *name);
};

/**
 * Make a sampler whose catalog has the set "Portable": GPU time and, where the driver has them,
 * pipeline statistics. The GL context must be current in every call on the sampler or its queries.
 *
 * @return 0, -EINVAL if no GL context is current, or -ENOTSUP if it has no timer queries.
 * @since 0.1
 */
PQ_API int
pq_sampler_create_gl(struct pq_context *context, const struct pq_gl_options *options,
		     struct pq_sampler **out);

#ifdef __cplusplus
}
#endif

#endif
