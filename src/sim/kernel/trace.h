/* tracefs: instances with ring buffers, and the events that the GPU drivers write into them. */
#pragma once

#include "sim/kernel/kernel.h"

#define SIM_TRACE_FOLDER "sys/kernel/tracing"

struct sim_trace_field {
	const char *type, *name; /* a list ends with NULL */
	unsigned int size_bytes; /* 0 for a string, which is the GPU's PCI address */
};

struct sim_trace_event {
	const char *system, *name;
	const struct sim_trace_field *fields;
};

/* Ends with a NULL name. */
extern const struct sim_trace_event sim_trace_events[];

/* Makes the top folder. */
void
sim_trace_populate(const struct sim *sim);

/* mkdir and rmdir in instances/. */
int64_t
sim_trace_change_instance(struct sim_call *call, const char *name, bool is_create);

/* per_cpu/cpuN/trace_pipe_raw; -ENOENT for any other path. */
int64_t
sim_trace_open(struct sim_call *call, const char *path);

/* Writes an event where it is enabled. @values follow its fields; @pid 0 is an interrupt. */
void
sim_trace_write(const struct sim_device *device, const char *name, pid_t pid,
		const uint64_t *values);

/* For struct sim_driver. */
void
sim_i915_trace_job(const struct sim_device *device, const struct sim_job *job,
		   enum sim_job_phase phase);
void
sim_xe_trace_job(const struct sim_device *device, const struct sim_job *job,
		 enum sim_job_phase phase);
