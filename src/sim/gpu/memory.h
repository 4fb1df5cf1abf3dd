/* Buffers, the address spaces that map them, and fences. All are reference counted. */
#pragma once

#include <sys/types.h>

#include "sim/common/sim.h"

#define SIM_PAGE_BYTES 4096

struct sim_fence {
	unsigned int references;
	bool is_signalled;
	bool is_awaited;	      /* else i915 signals it only when it retires the job */
	bool has_started, is_boosted; /* its job */
	struct sim_fence *parts[2];   /* of a merged fence */
};

struct sim_buffer {
	unsigned int references;
	uint64_t size_bytes;
	int fd;				   /* its memory, which programs map too */
	uint8_t *map;			   /* NULL if the memory is a program's own... */
	uint64_t user_address;		   /* ...at this offset of the descriptor */
	ARRAY_OF(struct sim_fence *) uses; /* of the jobs that list it; some may have finished */
	struct sim_fence *write_fence;	   /* of the last among them that writes */

	/* The kernel's notes. */
	uint64_t mmap_offset;
	uint64_t placed_address;
	uint32_t tiling, stride;
	uint32_t only_vm; /* on xe: the one address space that may map it, or 0 */
	bool is_cpu_cached, is_in_vram;
};

struct sim_mapping {
	uint64_t address, size_bytes;
	struct sim_buffer *buffer;
	uint64_t offset_bytes;
	struct sim_fence *end_fence; /* if set, it is unmapped once this has signalled */
};

struct sim_space {
	unsigned int references;
	ARRAY_OF(struct sim_mapping) mappings;
	bool lacks_scratch_page; /* so even a read of an unbound address faults */
};

#define sim_get(object) ((object)->references++, (object))

struct sim_fence *
sim_fence_create(bool is_signalled);

/* A new fence that signals after both, each of which may be NULL. */
struct sim_fence *
sim_fence_join(struct sim_fence *a, struct sim_fence *b);

/* NULL counts as signalled. */
bool
sim_fence_is_signalled(const struct sim_fence *fence);

/* The same, for someone who will wait if it has not. */
bool
sim_fence_await(struct sim_fence *fence);

/* Points *slot at @fence, which may be NULL, and drops what it held. */
void
sim_fence_assign(struct sim_fence **slot, struct sim_fence *fence);

void
sim_fence_put(struct sim_fence *fence);

/* NULL if the host has no room. */
struct sim_buffer *
sim_buffer_create(uint64_t size_bytes);

/* A buffer that is a range of a program's own memory. NULL if that is out of reach. */
struct sim_buffer *
sim_buffer_borrow(pid_t pid, uint64_t address, uint64_t size_bytes);

/* These return 0, or -EFAULT if the memory was a program's and has gone. */
int
sim_buffer_read(const struct sim_buffer *buffer, uint64_t offset, void *data, size_t size_bytes);
int
sim_buffer_write(struct sim_buffer *buffer, uint64_t offset, const void *data, size_t size_bytes);

void
sim_buffer_use(struct sim_buffer *buffer, struct sim_fence *fence, bool writes);

bool
sim_buffer_is_busy(const struct sim_buffer *buffer);

void
sim_buffer_put(struct sim_buffer *buffer);

struct sim_space *
sim_space_create(void);

/* False, with nothing done, if it would overlap another mapping. */
bool
sim_space_map(struct sim_space *space, struct sim_mapping mapping);

/* Unmaps a range once @after, which may be NULL, has signalled. Mappings are cut at its ends. */
void
sim_space_unmap(struct sim_space *space, uint64_t address, uint64_t size_bytes,
		struct sim_fence *after);

/* NULL if no buffer is bound at the address. */
const struct sim_mapping *
sim_space_find(const struct sim_space *space, uint64_t address);

/* These return what the buffers' functions do, or -ENXIO where no buffer is bound. */
int
sim_space_read(const struct sim_space *space, uint64_t address, void *data, size_t size_bytes);
int
sim_space_write(const struct sim_space *space, uint64_t address, const void *data,
		size_t size_bytes);

void
sim_space_put(struct sim_space *space);
