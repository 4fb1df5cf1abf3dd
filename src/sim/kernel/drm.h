/* What every DRM driver has: handles, sync objects, sync files and shared buffers. */
#pragma once

#include <drm.h>

#include "sim/kernel/kernel.h"

/* Handles start at 1, and the lowest free one is reused. */
struct sim_handles {
	void **items;
	size_t count, capacity;
};

struct sim_point {
	uint64_t value;
	struct sim_fence *fence; /* it signals after those of all earlier points */
};

/* A binary one has no point, or one of value 0. */
struct sim_syncobj {
	unsigned int references;
	ARRAY_OF(struct sim_point)
	points; /* rising; of those that have signalled, the last stays */
};

/* An open node. */
struct sim_client {
	struct sim_handles buffers, syncobjs;
	ARRAY_OF(struct sim_context *) contexts; /* all that it has ever had */
	void *driver_data;
};

#define sim_client_of(call) ((struct sim_client *)(call)->file->data)

uint32_t
sim_handles_add(struct sim_handles *handles, void *object);

/* NULL for a handle that is not in use. */
void *
sim_handles_find(const struct sim_handles *handles, uint64_t handle);
void *
sim_handles_take(struct sim_handles *handles, uint64_t handle);

int64_t
sim_drm_open(struct sim_call *call);

/* Returns the new handle, or a negative errno. */
int64_t
sim_drm_create_buffer(struct sim_call *call, uint64_t size_bytes);

uint64_t
sim_drm_get_mmap_offset(struct sim_device *device, struct sim_buffer *buffer);

/* Has the shim map a range of the buffer. */
int64_t
sim_drm_reply_memory(struct sim_call *call, const struct sim_buffer *buffer, uint64_t offset,
		     uint64_t size_bytes);

/* The DRM_IOCTL_SYNCOBJ family. */
int64_t
sim_syncobj_ioctl(struct sim_call *call);

/* Replaces the fence, or with a @point adds it to the timeline. NULL is one that has signalled. */
void
sim_syncobj_set(struct sim_syncobj *syncobj, struct sim_fence *fence, uint64_t point);

/* The fence that stands for a point, or with 0 for all. NULL until it has been submitted. */
struct sim_fence *
sim_syncobj_find(const struct sim_syncobj *syncobj, uint64_t point);

void
sim_syncobj_put(struct sim_syncobj *syncobj);

/* DRM_IOCTL_PRIME_HANDLE_TO_FD and its reverse. */
int64_t
sim_dma_buf_export(struct sim_call *call, struct drm_prime_handle *prime);
int64_t
sim_dma_buf_import(struct sim_call *call, struct drm_prime_handle *prime);

/* Makes a sync file, and returns it in this member of the ioctl's argument. */
void
sim_sync_file_create(struct sim_call *call, struct sim_fence *fence, const void *member);

/* The fence of one of the caller's sync files, or NULL. */
struct sim_fence *
sim_sync_file_find(const struct sim_call *call, int fd);

/* A hardware context whose time counts as the caller's. */
struct sim_context *
sim_drm_create_context(const struct sim_call *call, enum sim_engine_class engine);

uint64_t
sim_drm_get_busy_ns(const struct sim_file *file, enum sim_engine_class engine);

void
sim_drm_show_memory(const struct sim_file *file, const char *region, FILE *out);

/* SIM_IDENTIFY and SIM_FDINFO. */
int64_t
sim_drm_inspect(struct sim_call *call);

int64_t
sim_drm_list_modules(struct sim_call *call);
