/* Blocks of OA reports, which are summed and evaluated many at a time. */
#pragma once

#include <string.h>

#include "oa-metrics/report.h"

/* @count spans: from `previous` to `first`, and from each report to the next. Any alignment. */
struct oa_block {
	const uint8_t *previous;
	const uint8_t *first;
	size_t count;
	size_t stride_bytes;
};

/* Where a report holds one counter. */
struct oa_field {
	uint8_t raw;
	uint8_t width_bits;
	uint16_t offset_bytes, top_offset_bytes;
};

struct oa_layout {
	const struct oa_format *format;
	struct oa_field fields[OA_REPORT_RAW_COUNT];
	size_t field_count;
	bool has_vectors; /* it is as "oa-metrics/block/avx2.h" expects; then the next two hold */
	uint8_t is_wide[32];	 /* 0xff for each of dwords 4-35 that has a top byte */
	uint32_t is_counter[64]; /* all ones or 0, in the order of the vectors */
};

void
oa_layout_init(struct oa_layout *layout, const struct oa_format *format);

static inline uint64_t
oa_field_read(const struct oa_field *field, const uint8_t *report)
{
	uint64_t value;
	uint32_t low;

	if (field->width_bits == 64) {
		memcpy(&value, report + field->offset_bytes, sizeof(value));
		return value;
	}
	memcpy(&low, report + field->offset_bytes, sizeof(low));
	return field->width_bits == 40 ? (uint64_t)report[field->top_offset_bytes] << 32 | low
				       : low;
}

/* The field's place among the vectors' dwords. */
static inline size_t
oa_field_get_lane(const struct oa_field *field)
{
	return (field->offset_bytes / 4 + 60) % 64;
}

/* Every one gives the same results. */
enum oa_isa {
	OA_ISA_PORTABLE,
	OA_ISA_AVX2,
};

#if defined(__x86_64__) || defined(__i386__)
#define OA_HAS_AVX2 1
#define OA_AVX2 __attribute__((target("avx2")))
#endif

/* The best that this CPU runs; the portable one if PERFQUERY_NO_AVX2 is set. */
enum oa_isa
oa_isa_detect(void);
