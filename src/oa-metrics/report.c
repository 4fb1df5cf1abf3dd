#include "oa-metrics/report.h"

#include <string.h>

#define U32(raw, count, dword)                                                                     \
	{                                                                                          \
		raw, count, 32, (dword)*4, 0                                                       \
	}
#define U64(raw, count, qword)                                                                     \
	{                                                                                          \
		raw, count, 64, (qword)*8, 0                                                       \
	}
#define A40(first, count)                                                                          \
	{                                                                                          \
		OA_RAW_A + (first), count, 40, (4 + (first)) * 4, 160 + (first)                    \
	}

#define GEN8_RUNS                                                                                  \
	{                                                                                          \
		U32(OA_RAW_TIME, 1, 1), U32(OA_RAW_CLOCK, 1, 3), A40(0, 32),                       \
			U32(OA_RAW_A + 32, 4, 36), U32(OA_RAW_B, 16, 48)                           \
	}

const struct oa_format oa_format_a45 = {
	.name = "A45_B8_C8",
	.size_bytes = 256,
	.i915_id = 5,
	.runs = { U32(OA_RAW_TIME, 1, 1), U32(OA_RAW_A, 45, 3), U32(OA_RAW_B, 16, 48) },
};

const struct oa_format oa_format_a32u40 = {
	.name = "A32u40_A4u32_B8_C8",
	.size_bytes = 256,
	.context_offset_bytes = 8,
	.i915_id = 10,
	.xe_id = 0x500,
	.runs = GEN8_RUNS,
};

/* What MI_REPORT_PERF_COUNT writes on DG2 and later while the stream has the next format. */
const struct oa_format oa_format_oar = {
	.name = "OAR_A32u40_A4u32_B8_C8",
	.size_bytes = 256,
	.context_offset_bytes = 8,
	.i915_id = 11,
	.xe_id = 0x501,
	.runs = GEN8_RUNS,
};

const struct oa_format oa_format_a24u40 = {
	.name = "A24u40_A14u32_B8_C8",
	.size_bytes = 256,
	.context_offset_bytes = 8,
	.i915_id = 12,
	.xe_id = 0x500,
	.runs = { U32(OA_RAW_TIME, 1, 1), U32(OA_RAW_CLOCK, 1, 3), U32(OA_RAW_A, 4, 4), A40(4, 20),
		  U32(OA_RAW_A + 24, 4, 28), A40(28, 4), U32(OA_RAW_A + 32, 5, 36),
		  U32(OA_RAW_A + 37, 1, 46), U32(OA_RAW_B, 16, 48) },
};

const struct oa_format oa_format_pec64 = {
	.name = "PEC64u64",
	.size_bytes = 576,
	.context_offset_bytes = 16,
	.xe_id = 0x10105,
	.runs = { U64(OA_RAW_TIME, 1, 1), U64(OA_RAW_CLOCK, 1, 3), U64(OA_RAW_A, 64, 4) },
};

const struct oa_format oa_format_mpec8 = {
	.name = "MPEC8u32_B8_C8",
	.size_bytes = 128,
	.i915_id = 14,
	.xe_id = 0x204,
	.is_media = true,
	.runs = { U64(OA_RAW_TIME, 1, 1), U64(OA_RAW_CLOCK, 1, 3), U32(OA_RAW_A, 8, 8),
		  U32(OA_RAW_B, 16, 16) },
};

static uint32_t
load_u32(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static void
widen_u32(uint64_t *restrict values, const uint8_t *restrict low, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = load_u32(low + 4 * i);
}

static void
widen_u40(uint64_t *restrict values, const uint8_t *restrict low, const uint8_t *restrict top,
	  size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = (uint64_t)top[i] << 32 | load_u32(low + 4 * i);
}

void
oa_report_decode(const struct oa_format *format, const void *report, struct oa_sample *sample)
{
	const uint8_t *bytes = report;

	*sample = (struct oa_sample){ .header = load_u32(bytes) };
	if (format->context_offset_bytes)
		sample->context = load_u32(bytes + format->context_offset_bytes);

	for (const struct oa_field_run *run = format->runs; run->count; run++) {
		uint64_t *values = sample->values + run->raw;
		const uint8_t *low = bytes + run->offset_bytes;

		if (run->width_bits == 64)
			memcpy(values, low, run->count * sizeof(*values));
		else if (run->width_bits == 40)
			widen_u40(values, low, bytes + run->top_offset_bytes, run->count);
		else
			widen_u32(values, low, run->count);
	}
}

void
oa_format_get_masks(const struct oa_format *format, uint64_t masks[OA_REPORT_RAW_COUNT])
{
	memset(masks, 0, OA_REPORT_RAW_COUNT * sizeof(*masks));
	for (const struct oa_field_run *run = format->runs; run->count; run++) {
		for (size_t i = 0; i < run->count; i++)
			masks[run->raw + i] = UINT64_MAX >> (64 - run->width_bits);
	}
}
