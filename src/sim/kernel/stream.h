/* What i915 and xe have in common: named configurations, and one stream on the OA unit. */
#pragma once

#include "sim/gpu/oa.h"
#include "sim/kernel/kernel.h"

struct sim_stream {
	struct sim_device *device;
	uint64_t config_id;
	uint64_t poll_period_ns;
	uint64_t next_poll_ns;
	uint64_t seen_tail;  /* reports up to here can be read */
	uint64_t wake_count; /* so many reports make it readable */
	bool is_readable;
	uint32_t last_tag;	   /* of the last report passed on, for filtering */
	bool ignores_lost_reports; /* Haswell tells of only the first */
	uint32_t status;	   /* on xe: the bits that the last read found */
	uint32_t node_id;	   /* on xe: the file that it was opened on */
};

struct sim_range {
	uint32_t first, last; /* a list ends with zeroes */
};

bool
sim_ranges_include(const struct sim_range *ranges, uint32_t address);

/* Both drivers allow the same mux registers from Tiger Lake to Arrow Lake. */
bool
sim_is_gen12_mux(const struct sim_model *model, uint32_t address);

bool
sim_uuid_is_valid(const char *uuid);

/* Takes the registers. Returns the new id, from @first_id on, or -EADDRINUSE. */
int64_t
sim_config_add(struct sim_device *device, struct sim_config *config, uint64_t first_id);

int64_t
sim_config_remove(struct sim_device *device, uint64_t id);

/* NULL if there is none. */
const struct sim_config *
sim_config_find(const struct sim_device *device, uint64_t id);

/* The stream starts disabled, and the reply carries its descriptor. */
struct sim_stream *
sim_stream_open(struct sim_call *call, const struct sim_file_ops *ops,
		const struct sim_oa_setup *setup, uint64_t config_id, uint64_t poll_period_ns);

void
sim_stream_enable(struct sim_stream *stream, bool is_enabled);

/* Returns the previous configuration's id, or -EINVAL. */
int64_t
sim_stream_configure(struct sim_stream *stream, uint64_t config_id);

/* For struct sim_file_ops. */
bool
sim_stream_is_readable(const struct sim_file *file);
void
sim_stream_release(struct sim_file *file);

/* Brings the device to @ns: its GPU, and the timer that looks for new reports. */
void
sim_device_run_until(struct sim_device *device, uint64_t ns);

/* When the device next changes in a way that a program could be waiting for, or SIM_NEVER. */
uint64_t
sim_device_next_event_ns(const struct sim_device *device);
