/* Watches the ioctls that drivers make on Intel GPUs. */
#pragma once

#include "layer/drm/contexts.h"

/* A hardware context that a driver submits to. */
struct layer_queue {
	int fd; /* the driver's */
	struct pq_kernel_target target;
	uint64_t last_submission; /* its number among those to all queues, from 1 */
	/* The last batch of its driver's compute queue, and how many that has had. Not for i965. */
	struct layer_submission compute;
	uint64_t compute_submissions;
	uint64_t side_submissions; /* to its context's other engines */
	bool is_destroyed;
	unsigned int references;
};

/* How many batches the driver has submitted on this thread. */
extern _Thread_local uint64_t layer_thread_submissions;

/* The layer's own ioctls, between these two calls on a thread, are not watched. They nest. */
void
layer_drm_pause(void);
void
layer_drm_resume(void);

/*
 * The queue that receives a batch whenever @submit runs, whichever thread hands it to the kernel;
 * NULL if there is none, or if no batch may be added to it. It is kept until layer_queue_put().
 */
struct layer_queue *
layer_queue_find(void (*submit)(void *user), void *user);

void
layer_queue_put(struct layer_queue *queue);

/* A copy of the queue as it is now. */
struct layer_queue
layer_queue_read(const struct layer_queue *queue);

/* The device on a driver's descriptor, opened once and kept; NULL, logged, if that fails. */
struct pq_device *
layer_device_get(int fd);
