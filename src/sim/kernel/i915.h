/* i915, as in Linux 6.12. */
#pragma once

#include <i915_drm.h>

#include "sim/kernel/drm.h"

#define SIM_I915_ENGINE_SLOTS 16
#define SIM_I915_MAX_EXTENSIONS 512

/* A GEM context: a hardware context for each slot of its engine map, made on first use. */
struct sim_i915_context {
	bool is_final; /* a call other than SETPARAM has named it, which ends its set-up */
	bool has_engine_map;
	size_t slot_count;
	int classes[SIM_I915_ENGINE_SLOTS]; /* -1 for an empty slot */
	struct sim_context *slots[SIM_I915_ENGINE_SLOTS];
	uint64_t params[16];
};

struct sim_i915_client {
	struct sim_handles contexts; /* a context's id is its handle less 1 */
	uint32_t vm_count;
};

#define sim_i915_client_of(call) ((struct sim_i915_client *)sim_client_of(call)->driver_data)

uint64_t
sim_i915_address_space_bytes(const struct sim_model *model);

void
sim_i915_open(struct sim_file *file);
void
sim_i915_release(struct sim_file *file);

/* NULL if there is none. It is final from then on. */
struct sim_i915_context *
sim_i915_find_context(const struct sim_call *call, uint32_t id);

/* NULL if the slot is empty. */
struct sim_context *
sim_i915_get_slot(const struct sim_call *call, struct sim_i915_context *context, size_t slot);

/* Each takes the ioctls of its kind, and answers -ENOTTY to the others. */
int64_t
sim_i915_context_ioctl(struct sim_call *call, unsigned int number);
int64_t
sim_i915_buffer_ioctl(struct sim_call *call, unsigned int number);
int64_t
sim_i915_perf_ioctl(struct sim_call *call, unsigned int number);

int64_t
sim_i915_query(struct sim_call *call);

int64_t
sim_i915_execute(struct sim_call *call);

struct sim_i915_signal {
	struct sim_syncobj *syncobj;
	uint64_t point; /* 0 unless it is a timeline */
};

/* The explicit fences of one submission. They are borrowed, for the length of its call. */
struct sim_i915_fences {
	ARRAY_OF(struct sim_fence *) awaited;
	ARRAY_OF(struct sim_i915_signal) signals;
};

/* Reads and checks them. Free both arrays afterwards, whatever this returns. */
int
sim_i915_fences_parse(const struct sim_call *call, const struct drm_i915_gem_execbuffer2 *request,
		      struct sim_i915_fences *fences);

void
sim_i915_fences_attach(const struct sim_i915_fences *fences, struct sim_job *job);

/* A whole GPU's slices, subslices and EUs, as I915_CONTEXT_PARAM_SSEU describes them. */
struct drm_i915_gem_context_param_sseu
sim_i915_describe_sseu(const struct sim_gpu *gpu);

/* Pread, pwrite and relocations ended with Tiger Lake. */
bool
sim_i915_is_after_tiger_lake(const struct sim_model *model);
