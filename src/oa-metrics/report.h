/* The layouts of OA reports, and their decoding. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "oa-metrics/raw.h"

#define OA_REPORT_MAX_BYTES 576

/* Raw counters that a report can hold: those below this index. */
#define OA_REPORT_RAW_COUNT OA_RAW_PERFCNT

/* Bits of a stream report's first dword, Gen8 and later. */
#define OA_REPORT_TIMER (1u << 19)
#define OA_REPORT_CONTEXT_SWITCH (1u << 22)
#define OA_REPORT_CLOCK_RATIO_MASK 0x1ffu

/* From DG2 on, the engine that caused it (metrics-library's ml_oa_buffer_layouts.h). */
#define OA_REPORT_SOURCE_SHIFT 26
#define OA_REPORT_SOURCE_COMPUTE 9u
#define OA_REPORT_SOURCE_COPY 10u

/* Consecutive counters of one width. */
struct oa_field_run {
	uint8_t raw; /* the first one's enum oa_raw_index */
	uint8_t count;
	uint8_t width_bits;	   /* 32, 40 or 64 */
	uint16_t offset_bytes;	   /* of the first one's low 32 or 64 bits */
	uint16_t top_offset_bytes; /* of its top byte, if 40 bits wide */
};

struct oa_format {
	const char *name;
	uint16_t size_bytes;
	uint16_t context_offset_bytes; /* 0 if reports name no context */
	uint32_t i915_id;	       /* 0 if i915 does not offer it */
	uint32_t xe_id;
	bool is_media; /* of the media engines' own unit, which only streams can read */
	struct oa_field_run runs[11]; /* the timestamp first; ends with a count of 0 */
};

extern const struct oa_format oa_format_a45, oa_format_a32u40, oa_format_a24u40, oa_format_oar,
	oa_format_pec64, oa_format_mpec8;

/* A report's counters as the hardware wrote them. Those it lacks are 0. */
struct oa_sample {
	uint32_t header; /* the reason bits, or the id given to MI_REPORT_PERF_COUNT */
	uint32_t context;
	uint64_t values[OA_REPORT_RAW_COUNT];
};

/* @report holds format->size_bytes, at any alignment. */
void
oa_report_decode(const struct oa_format *format, const void *report, struct oa_sample *sample);

/* For each raw counter a mask of its width, 0 if the format lacks it. */
void
oa_format_get_masks(const struct oa_format *format, uint64_t masks[OA_REPORT_RAW_COUNT]);
