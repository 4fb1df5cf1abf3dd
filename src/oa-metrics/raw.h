/* Raw counter totals: what equations read. One layout serves every GPU. */
#pragma once

#include <stdint.h>

enum oa_raw_index {
	OA_RAW_TIME = 0, /* timestamp ticks */
	OA_RAW_CLOCK = 1,
	OA_RAW_A = 2, /* A0-44, or PEC0-63 */
	OA_RAW_B = OA_RAW_A + 64,
	OA_RAW_C = OA_RAW_B + 8,
	OA_RAW_PERFCNT = OA_RAW_C + 8,
	OA_RAW_STAT = OA_RAW_PERFCNT + 2, /* in the order of enum oa_statistic */
	OA_RAW_COUNT = OA_RAW_STAT + 20,
};

/* The pipeline statistics, as equations number them with STAT. */
enum oa_statistic {
	OA_STAT_IA_VERTICES,
	OA_STAT_IA_PRIMITIVES,
	OA_STAT_VS_INVOCATIONS,
	OA_STAT_HS_INVOCATIONS,
	OA_STAT_DS_INVOCATIONS,
	OA_STAT_GS_INVOCATIONS,
	OA_STAT_GS_PRIMITIVES,
	OA_STAT_CL_INVOCATIONS,
	OA_STAT_CL_PRIMITIVES,
	OA_STAT_PS_INVOCATIONS,
	OA_STAT_PS_DEPTH,
	OA_STAT_CS_INVOCATIONS,
	OA_STAT_SO_NEEDED, /* four streams */
	OA_STAT_SO_WRITTEN = OA_STAT_SO_NEEDED + 4,
	OA_STAT_COUNT = OA_STAT_SO_WRITTEN + 4,
};

/* Why a value is not known. Of two reasons the later one is reported. */
enum oa_reason {
	OA_KNOWN,
	OA_DIVIDED_BY_ZERO,
	OA_NEGATIVE,
	OA_TOO_LARGE,
	OA_MAY_HAVE_WRAPPED,
	OA_NOT_ROUTED,
	OA_NEEDS_PRIVILEGE,
	OA_QUERY_ONLY,
	OA_NOT_MEASURED,
	OA_UNKNOWN_TOPOLOGY, /* only of a constant, never of a raw counter */
};

struct oa_raw {
	uint64_t values[OA_RAW_COUNT];
	uint8_t reasons[OA_RAW_COUNT]; /* enum oa_reason */
};

/* A sentence for users, or NULL for OA_KNOWN. */
const char *
oa_reason_describe(enum oa_reason reason);

/* Marks the raw counters from @first up to, not including, @end. */
void
oa_raw_mark(struct oa_raw *raw, unsigned int first, unsigned int end, enum oa_reason reason);

void
oa_raw_add(struct oa_raw *total, const struct oa_raw *part);
