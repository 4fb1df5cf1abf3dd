/* The few GL functions that perfquery calls itself, from the caller's GetProcAddress. */
#pragma once

#include <perfquery/gl.h>
#include <stdbool.h>

#define PQ_GL_GPU_DISJOINT 0x8fbb

struct pq_gl {
	bool is_es;
	int version; /* 46 for 4.6 */
	bool has_timers, has_statistics, has_query_buffers, has_lists;
	bool is_software;      /* llvmpipe takes a timestamp only when it flushes */
	bool computes_aside;   /* dispatches run in a queue of their own, where timestamps do not go
				*/
	uint32_t result_flags; /* for everything measured through this driver */

	const unsigned char *(*GetString)(unsigned int name);
	const unsigned char *(*GetStringi)(unsigned int name, unsigned int index);
	void (*GetIntegerv)(unsigned int name, int *value);
	void (*Flush)(void);
	void (*BindBuffer)(unsigned int target, unsigned int buffer);
	void (*GenQueries)(int count, unsigned int *queries);
	void (*DeleteQueries)(int count, const unsigned int *queries);
	void (*QueryCounter)(unsigned int query, unsigned int target);
	void (*BeginQuery)(unsigned int target, unsigned int query);
	void (*EndQuery)(unsigned int target);
	void (*GetQueryiv)(unsigned int target, unsigned int name, int *value);
	void (*GetQueryObjectui64v)(unsigned int query, unsigned int name, uint64_t *value);
	void *(*FenceSync)(unsigned int condition, unsigned int flags);
	unsigned int (*ClientWaitSync)(void *sync, unsigned int flags, uint64_t timeout_ns);
	void (*WaitSync)(void *sync, unsigned int flags, uint64_t timeout_ns);
	void (*DeleteSync)(void *sync);
};

/* For the current context. Raises no GL error. Returns false if there is none. */
bool
pq_gl_load(struct pq_gl *gl, pq_gl_function (*get_proc_address)(const char *name));

bool
pq_gl_has_extension(const struct pq_gl *gl, const char *name);

/* A query's result. False if it is not there yet, and @wait is false. */
bool
pq_gl_read_query(const struct pq_gl *gl, unsigned int query, bool wait, uint64_t *value);

/* The flags of what is measured with no pq_device to ask. */
uint32_t
pq_machine_get_result_flags(void);
