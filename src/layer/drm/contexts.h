/* What drivers' ioctls tell of their hardware contexts and address spaces. Safe from any thread. */
#pragma once

#include "perfquery/batch-private.h"
#include "perfquery/recording/batch-records.h"

#define LAYER_MAX_ENGINES 64

struct layer_engine {
	uint8_t class; /* enum pq_engine_class */
	uint8_t instance;
	uint8_t obstacle;   /* enum pq_batch_gap: why no batch may be added there, or 0 */
	bool is_later_slot; /* on i915: its context has an earlier slot of that class */
};

enum layer_object_kind {
	LAYER_I915_CONTEXT,
	LAYER_XE_QUEUE,
	LAYER_XE_SPACE,
};

struct layer_object {
	int fd;
	enum layer_object_kind kind;
	uint32_t id;
	uint32_t space;
	uint32_t previous_id;  /* of the i915 context that its thread made just before, or 0 */
	uint64_t address_base; /* of the range that the layer uses */
	uint8_t obstacle;
	uint8_t engine_count; /* 0 for an i915 context that selects engines in the old way */
	struct layer_engine engines[LAYER_MAX_ENGINES];
};

/* Adds the object, or replaces the one of that descriptor, kind and id. */
void
layer_object_store(const struct layer_object *object);

/* Fills in the rest from the descriptor, kind and id. False, with no change, if it is unknown. */
bool
layer_object_load(struct layer_object *object);

void
layer_object_remove(int fd, enum layer_object_kind kind, uint32_t id);

/* A batch that a driver is about to submit, or has submitted. */
struct layer_submission {
	struct pq_kernel_target target;
	struct layer_engine engine;
	uint32_t previous_context; /* its context's previous_id */
	const void *waits;	   /* as in struct pq_kernel_submission */
	size_t wait_count;
};

/* What the layer needs to know of one kernel driver's ioctls. The last may be NULL. */
struct layer_kernel {
	/* Whether the call submits a batch to this driver. */
	bool (*get_submission)(int fd, unsigned long request, const void *argument,
			       struct layer_submission *submission);
	/* Whether the call destroys a context; if so, which. */
	bool (*get_destroyed)(unsigned long request, const void *argument, uint32_t *context);
	/* Drops what the call is about to destroy. Afterwards, another thread may have its id. */
	void (*forget)(int fd, unsigned long request, const void *argument);
	/* Learns from a call that has succeeded. */
	void (*observe)(int fd, unsigned long request, const void *argument);
	/* Whether the call takes the layer's addresses, for good; if so, in which address space. */
	bool (*takes_addresses)(int fd, unsigned long request, const void *argument,
				uint32_t *space);
};

extern const struct layer_kernel layer_i915, layer_xe;

/* Drivers number their ioctls alike, so ask whose descriptor this is. */
bool
layer_is_driven_by(int fd, const char *name);

/* ioctl() past our own hook. */
int
layer_next_ioctl(int fd, unsigned long request, void *argument);

/* The render engine's timestamp, as a driver last read it on this thread. */
extern _Thread_local uint64_t layer_ticks_read;

/*
 * Whether @other, of the same descriptor, is another engine of @target's context. On xe those are
 * separate queues, and iris makes the one for compute next.
 */
static inline bool
layer_is_beside(const struct pq_kernel_target *target, const struct pq_kernel_target *other)
{
	return other->context == target->context ? other->engine != target->engine
						 : other->vm && other->vm == target->vm &&
							   other->context == target->context + 1;
}

/* Of the two drivers that compute aside, crocus relocates, and makes its two contexts in a row. */
static inline bool
layer_is_compute_of(const struct pq_kernel_target *render,
		    const struct layer_submission *submission)
{
	if (submission->engine.class == PQ_ENGINE_COPY)
		return false;
	return render->relocates ? submission->previous_context &&
					   submission->previous_context == render->context
				 : layer_is_beside(render, &submission->target);
}

/* Whether a buffer at @address overlaps the range that starts at @address_base. */
static inline bool
layer_range_overlaps(uint64_t address_base, uint64_t address, uint64_t size_bytes)
{
	const uint64_t mask = UINT64_MAX >> 16; /* leaves out the sign extension */

	return (address & mask) < (address_base & mask) + PQ_BATCH_ADDRESS_RANGE &&
	       (address & mask) + size_bytes > (address_base & mask);
}

/*
 * Mesa's drivers leave the top 4 GiB of an address space alone. But for sparse resources ANV has
 * the GPU translate the top sixteenth of a 48-bit one (TR-TT), and leaves the 4 GiB below that
 * free. iris allocates downwards, and gets there after 16 TiB. Returns the canonical form.
 */
static inline uint64_t
layer_choose_address_base(uint64_t space_bytes)
{
	uint64_t base = MIN(space_bytes, UINT64_C(0xf) << 44) - (UINT64_C(1) << 31);

	return base >> 47 ? base | UINT64_MAX << 48 : base;
}
