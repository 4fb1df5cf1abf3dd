/* xe, as in Linux 6.12, and with the OA interface of 7.2 if asked. */
#pragma once

#include "sim/kernel/drm.h"
#include "sim/kernel/xe-uapi.h"

#define SIM_XE_ADDRESS_BITS 48

struct sim_xe_vm {
	struct sim_space *space;
	bool is_long_running;
	struct sim_fence *last_fence; /* of the bindings that named no queue */
};

struct sim_xe_queue {
	struct sim_context *context; /* NULL if it takes bindings, and no batches */
	struct sim_space *space;
	struct sim_fence *last_fence;
	struct sim_fence
		*barrier; /* of the last submission with no batch; later jobs wait for it */
	bool is_long_running;
};

struct sim_xe_client {
	struct sim_handles vms, queues;
};

#define sim_xe_client_of(call) ((struct sim_xe_client *)sim_client_of(call)->driver_data)

/* Reserved fields and padding must be 0. */
#define sim_xe_is_set(member) sim_xe_has_bits(&(member), sizeof(member))

bool
sim_xe_has_bits(const void *bytes, size_t size_bytes);

/* From Meteor Lake on, the video engines are in a second GT, with an OA unit of its own. */
unsigned int
sim_xe_gt_of(const struct sim_model *model, int class);

/* Of sizes and addresses in the GPU's own memory. */
uint32_t
sim_xe_vram_alignment(const struct sim_model *model);

/* The sync entries of one call. */
struct sim_xe_syncs {
	struct sim_xe_sync *items;
	uint32_t count;
	const struct sim_xe_sync *user_fence; /* one of them, or NULL */
	struct sim_fence *awaited;	      /* all that they wait for, or NULL */
};

/* Reads and checks them. Finish them afterwards, whatever this returns. */
int
sim_xe_syncs_parse(const struct sim_call *call, uint64_t address, uint64_t count,
		   bool is_long_running, struct sim_xe_syncs *syncs);

/* Puts @fence, unless it is NULL, into those that are to be signalled. */
void
sim_xe_syncs_finish(const struct sim_call *call, struct sim_xe_syncs *syncs,
		    struct sim_fence *fence);

int64_t
sim_xe_query(struct sim_call *call);

/* Each takes the ioctls of its kind, and answers -ENOTTY to the others. */
int64_t
sim_xe_memory_ioctl(struct sim_call *call, unsigned int number);
int64_t
sim_xe_queue_ioctl(struct sim_call *call, unsigned int number);

int64_t
sim_xe_observe(struct sim_call *call);

void
sim_xe_vm_destroy(struct sim_xe_vm *vm);
void
sim_xe_queue_destroy(struct sim_xe_queue *queue);

/* Unit 0 is the render engine's, and the rest are media units. */
unsigned int
sim_xe_count_oa_units(const struct sim_gpu *gpu);
