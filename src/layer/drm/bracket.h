/*
 * Under `stat` and `record`, puts a small batch before and after each of the program's, on the
 * same context. Otherwise they do that only on a compute queue that is watched.
 * Call them with the ioctl hook paused.
 */
#pragma once

#include "layer/drm/contexts.h"

struct bracket {
	const struct layer_submission *submission;
	struct pq_device *device; /* NULL if the batch is of no interest, or it cannot be opened */
	bool is_announced;	  /* to the recorder */
	struct lane *lane;	  /* held and locked, or NULL */
	struct pq_batch_record batch; /* it has a gap if it passes untouched */
};

/* The batch is submitted between these two. Other contexts' wait for that, but not for long. */
void
bracket_open(struct bracket *bracket, int fd, const struct layer_submission *submission);
void
bracket_close(struct bracket *bracket, bool was_submitted);

/* Passes on the batches that have finished. Never waits. */
void
bracket_collect(void);

/* The driver is about to destroy this context. */
void
bracket_end_context(int fd, uint32_t context);

/* The driver is about to use the layer's addresses in this address space. */
void
bracket_leave_space(int fd, uint32_t space);
