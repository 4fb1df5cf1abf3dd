/*
 * What a stream's reports say of the span between two of them, read in place. Live streams and
 * recordings share these rules. A span belongs to the context that ran after its first report.
 */
#pragma once

#include <string.h>

#include "oa-metrics/generation.h"

static inline uint32_t
oa_report_get_dword(const uint8_t *report, size_t offset_bytes)
{
	uint32_t value;

	memcpy(&value, report + offset_bytes, sizeof(value));
	return value;
}

/* Every format has at least 32 bits of time, and spans are measured with those. */
static inline uint32_t
oa_report_get_ticks(const struct oa_format *format, const uint8_t *report)
{
	return oa_report_get_dword(report, format->runs[0].offset_bytes);
}

/*
 * Who runs after @report, by the bits of the id in @id_mask; @running if the report does not say.
 * Pass OA_UNKNOWN_CONTEXT at the start and after a loss, when a switch may have gone unseen.
 */
static inline uint32_t
oa_report_get_context(const struct oa_generation *generation, const struct oa_format *format,
		      const uint8_t *report, uint32_t id_mask, uint32_t running)
{
	oa_header_get_context(generation, oa_report_get_dword(report, 0),
			      oa_report_get_dword(report, format->context_offset_bytes), id_mask,
			      &running);
	return running;
}

static inline bool
oa_span_changes_frequency(const struct oa_generation *generation, const uint8_t *before,
			  const uint8_t *report)
{
	return ((oa_report_get_dword(before, 0) ^ oa_report_get_dword(report, 0)) &
		OA_REPORT_CLOCK_RATIO_MASK) &&
	       generation->has_clock_ratio;
}

/* Totals of no span: zeros, and the reasons for the counters that reports with @masks lack. */
static inline void
oa_span_clear_raw(const uint64_t masks[OA_REPORT_RAW_COUNT], struct oa_raw *raw)
{
	*raw = (struct oa_raw){ 0 };
	for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
		raw->reasons[i] = masks[i] ? OA_KNOWN : OA_NOT_MEASURED;
	oa_raw_mark(raw, OA_REPORT_RAW_COUNT, OA_RAW_COUNT, OA_QUERY_ONLY);
}
