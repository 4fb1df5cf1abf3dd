/* What every DRM driver has: handles, sync objects, sync files and shared buffers. */
#pragma once

#include <drm.h>

#include "sim/kernel/kernel.h"

/* Handles start at 1, and the lowest free one is reused. */
struct sim_handles {
	void **items;
	size_t count, capacity;
};

struct sim_syncobj {
	struct sim_fence *fence; /* or NULL */
	uint64_t point; /* a timeline's last; a wait for an earlier one waits for this one too */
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

/* Replaces the fence, or with a @point adds it to the timeline. */
void
sim_syncobj_set(struct sim_syncobj *syncobj, struct sim_fence *fence, uint64_t point);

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
