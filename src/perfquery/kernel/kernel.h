/* Everything that differs between kernel drivers. Operations return 0 or a negative errno. */
#pragma once

#include "oa-metrics/link.h"

/* An ioctl's argument holds its pointers as 64-bit numbers. */
#define PQ_POINTER(address) ((const void *)(uintptr_t)(address))

/* Where the buffers of a context of our own start. Cherryview's address space has 32 bits. */
#define PQ_OWN_ADDRESS_BASE (UINT64_C(1) << 28)

struct pq_device;

struct pq_kernel_stream_config {
	uint64_t config_id;
	const struct oa_format *format; /* it also chooses between the render and the media unit */
	enum oa_media_unit media_unit;
	bool has_context;
	uint32_t context;
	bool is_sampling; /* reports can be read; else the stream only enables snapshots */
	uint32_t exponent;
	uint64_t wake_count; /* how many reports make it readable, if the kernel can; 0 for any */
};

/* Reports that one read gave. They lie in the caller's buffer, a fixed distance apart. */
struct pq_kernel_reports {
	const uint8_t *first;
	size_t count;
	size_t stride_bytes;
	bool lost; /* the kernel dropped some, at no known place since the previous read */
};

/* One moment on two clocks. */
struct pq_kernel_clock {
	uint64_t ticks; /* the render engine's TIMESTAMP, at device->command_timestamp_hz */
	uint32_t width_bits;
	uint64_t cpu_ns;	 /* CLOCK_MONOTONIC... */
	uint64_t uncertainty_ns; /* ...give or take this */
};

/* Where batches run. */
struct pq_kernel_target {
	uint32_t context;      /* context id or exec queue id */
	uint32_t engine;       /* i915's engine selector */
	uint32_t vm;	       /* xe's address space */
	bool relocates;	       /* the kernel places buffers; else they are pinned... */
	uint64_t address_base; /* ...from here on */
};

struct pq_kernel_buffer {
	uint32_t handle;
	uint32_t syncobj; /* on xe: signalled while the buffer is idle */
	size_t size_bytes;
	void *map;
	uint64_t address; /* chosen by the caller, unless the target relocates */
};

/* A batch's dword that holds a buffer's address. The caller has written the presumed one. */
struct pq_kernel_reference {
	uint32_t dword;
	uint32_t offset_bytes;
	struct pq_kernel_buffer *buffer;
};

struct pq_kernel_submission {
	struct pq_kernel_buffer *batch;
	size_t length_bytes;
	const struct pq_kernel_reference *references;
	size_t reference_count;
	/*
	 * The batch waits for all that a driver's next one will. On i915 this is that driver's one
	 * struct drm_i915_gem_execbuffer2, and on xe its struct pq_xe_sync entries. May be NULL.
	 */
	const void *waits;
	size_t wait_count;
};

struct pq_kernel_ops {
	const char *name;
	const char *paranoid_sysctl; /* as sysctl(8) names it */
	const char *paranoid_path;
	const char *min_frequency_file, *max_frequency_file; /* in MHz, under the card's folder */
	const char *forcewake_file; /* in debugfs; the GPU stays awake while it is open */
	bool filters_reports; /* a context's stream has only reports that name it, and switches */
	const char *stream_link; /* what a stream's descriptor shows in /proc/PID/fd */

	/* Fills device->gpu, apart from its ids and frequency limits, and the clock rates. */
	int (*probe)(struct pq_device *device);

	int (*read_clock)(struct pq_device *device, struct pq_kernel_clock *clock);

	int (*add_config)(struct pq_device *device, const struct oa_set *set, uint64_t *id);
	int (*remove_config)(struct pq_device *device, uint64_t id);

	/* Returns an enabled stream's descriptor, non-blocking and close-on-exec. */
	int (*open_stream)(struct pq_device *device, const struct pq_kernel_stream_config *config);

	/* Never blocks. -EAGAIN if there is nothing to tell. */
	int (*read_stream)(int fd, const struct oa_format *format, void *buffer, size_t size_bytes,
			   struct pq_kernel_reports *reports);

	/* On the render engine, or on the first compute engine. */
	int (*create_target)(struct pq_device *device, bool is_compute,
			     struct pq_kernel_target *target);
	void (*destroy_target)(struct pq_device *device, const struct pq_kernel_target *target);

	/* A number that grows when a reset of the GPU has hit the context. */
	int (*count_hangs)(struct pq_device *device, uint32_t context, uint32_t *count);

	/* Takes size_bytes and address from @buffer. Its map is coherent with the GPU. */
	int (*create_buffer)(struct pq_device *device, const struct pq_kernel_target *target,
			     struct pq_kernel_buffer *buffer);
	void (*destroy_buffer)(struct pq_device *device, const struct pq_kernel_target *target,
			       struct pq_kernel_buffer *buffer);

	int (*submit)(struct pq_device *device, const struct pq_kernel_target *target,
		      const struct pq_kernel_submission *submission);

	/*
	 * Until the buffer's last submission has finished; -ETIME if it has not. Any timeout but 0
	 * may make the kernel raise the GPU's frequency.
	 */
	int (*wait)(struct pq_device *device, const struct pq_kernel_buffer *buffer,
		    uint64_t timeout_ns);
};

extern const struct pq_kernel_ops pq_i915_ops, pq_xe_ops;

/* Repeats an interrupted call. Returns the ioctl's result, or a negative errno. */
int
pq_ioctl(int fd, unsigned long request, void *argument);

/* Maps the buffer from its mmap offset. */
int
pq_kernel_map(int fd, uint64_t offset, struct pq_kernel_buffer *buffer);

/* Unmaps the buffer, if it is mapped, and closes its handle. */
void
pq_kernel_close_buffer(int fd, struct pq_kernel_buffer *buffer);
