/* The parts of the xe back end. */
#pragma once

#include "perfquery/device-private.h"
#include "perfquery/kernel/xe-uapi.h"

struct pq_xe_unit {
	uint32_t id;
	uint64_t timestamp_hz;
	uint64_t capabilities; /* stable kernels gain some, so their version does not tell */
};

/* The OA unit of a type that has @index others before it. -ENODEV if there is none. */
int
pq_xe_find_oa_unit(const struct pq_device *device, uint32_t type, unsigned int index,
		   struct pq_xe_unit *out);

int
pq_xe_add_config(struct pq_device *device, const struct oa_set *set, uint64_t *id);
int
pq_xe_remove_config(struct pq_device *device, uint64_t id);
int
pq_xe_open_stream(struct pq_device *device, const struct pq_kernel_stream_config *config);
int
pq_xe_read_stream(int fd, const struct oa_format *format, void *buffer, size_t size_bytes,
		  struct pq_kernel_reports *reports);

int
pq_xe_create_target(struct pq_device *device, bool is_compute, struct pq_kernel_target *target);
void
pq_xe_destroy_target(struct pq_device *device, const struct pq_kernel_target *target);
int
pq_xe_count_hangs(struct pq_device *device, uint32_t context, uint32_t *count);
int
pq_xe_create_buffer(struct pq_device *device, const struct pq_kernel_target *target,
		    struct pq_kernel_buffer *buffer);
void
pq_xe_destroy_buffer(struct pq_device *device, const struct pq_kernel_target *target,
		     struct pq_kernel_buffer *buffer);
int
pq_xe_submit(struct pq_device *device, const struct pq_kernel_target *target,
	     const struct pq_kernel_submission *submission);
int
pq_xe_wait(struct pq_device *device, const struct pq_kernel_buffer *buffer, uint64_t timeout_ns);
