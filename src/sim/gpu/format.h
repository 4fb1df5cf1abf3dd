/* The layouts of OA reports, and the numbers by which the kernels know them. */
#pragma once

#include "sim/gpu/gpu.h"

/* Counters that follow each other in a report. */
struct sim_format_run {
	uint8_t first, count; /* of enum sim_counter */
	uint16_t offset_bytes;
	uint8_t width_bytes;
};

struct sim_format {
	uint16_t first_version, last_version; /* of the GPUs that have it */
	uint8_t i915_id;		      /* 0 if that driver lacks it */
	uint32_t xe_id; /* bytes from the lowest: type, counter selector, counter size, B and C */
	uint16_t size_bytes;
	struct sim_format_run runs[3];
	bool is_media;
};

/* NULL if the GPU has no such format. */
const struct sim_format *
sim_format_find(const struct sim_model *model, bool is_xe, uint64_t id);

/* The four fields of a header are the id or reason, the timestamp, the context and the clock. */
void
sim_format_write(const struct sim_format *format, unsigned int version, const uint64_t header[4],
		 const uint64_t *values, uint8_t *report);

size_t
sim_format_get_field_bytes(const struct sim_format *format);
