/* The shim: libc's entry points, turned towards the simulator where they concern a GPU. */
#pragma once

/* Each function is defined under its own name, with no inline wrapper or redirection. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>

#include "sim/common/protocol.h"
#include "util/util.h"

/* The next definition of a function. */
#define NEXT(name)                                                                                 \
	__extension__({                                                                            \
		static void *next_;                                                                \
		void *found_ = __atomic_load_n(&next_, __ATOMIC_RELAXED);                          \
		if (!found_) {                                                                     \
			found_ = dlsym(RTLD_NEXT, #name);                                          \
			__atomic_store_n(&next_, found_, __ATOMIC_RELAXED);                        \
		}                                                                                  \
		(__typeof__(&name))found_;                                                         \
	})

struct shim_file {
	uint32_t id;
	int minor; /* -1 unless it is a DRM node */
};

/* NULL outside a simulation. */
const char *
shim_root(void);

/* Whether @fd is a file of the simulated kernel. Keeps errno. */
bool
shim_identify(int fd, struct shim_file *file);

/* Returns the reply's result. *received_fd is the descriptor that came with it, or -1. */
int64_t
shim_call(struct sim_request *request, struct sim_reply *reply, int *received_fd);

int
shim_open_node(int minor, int flags);

/* From now on read() may meet a file of the simulated kernel. */
void
shim_expect_reads(void);

/* The libc convention: -1 and errno for a negative errno. */
static inline long
shim_result(int64_t result)
{
	if (result >= 0)
		return (long)result;
	errno = (int)-result;
	return -1;
}
