#include "oa-metrics/wrap.h"

#include "util/util.h"

/*
 * Haswell's A counters and the 40-bit ones sum over EUs, two pipes each. The narrow A counters
 * of later GPUs count at most one event for each subslice, and A0 counts busy cycles.
 */
static uint64_t
max_rate(const struct oa_gpu *gpu, unsigned int raw, uint64_t mask)
{
	if (raw < OA_RAW_A || raw >= OA_RAW_B)
		return 1;
	if (gpu->platform.generation->scope == OA_SCOPE_GATED || mask > UINT32_MAX)
		return MAX(2 * gpu->eu_count, 1);
	return raw == OA_RAW_A ? 1 : MAX(oa_gpu_get_subslice_count(gpu), 1);
}

uint64_t
oa_gpu_get_max_rate(const struct oa_gpu *gpu, unsigned int raw)
{
	uint64_t masks[OA_REPORT_RAW_COUNT];

	oa_format_get_masks(gpu->platform.generation->stream_format, masks);
	return max_rate(gpu, raw, raw < OA_REPORT_RAW_COUNT ? masks[raw] : 0);
}

uint64_t
oa_gpu_get_wrap_ns(const struct oa_gpu *gpu)
{
	uint64_t masks[OA_REPORT_RAW_COUNT];
	/* Also the limit for 64-bit counters: timestamps are compared by their low 32 bits. */
	uint64_t clocks = 8 * (uint64_t)UINT32_MAX;

	oa_format_get_masks(gpu->platform.generation->stream_format, masks);
	for (unsigned int i = OA_RAW_CLOCK; i < OA_REPORT_RAW_COUNT; i++) {
		if (masks[i])
			clocks = MIN(clocks, masks[i] / max_rate(gpu, i, masks[i]));
	}
	return scale_u64(clocks, NS_PER_S, gpu->max_frequency_hz);
}

uint64_t
oa_gpu_get_wrap_ticks(const struct oa_gpu *gpu)
{
	return scale_u64(oa_gpu_get_wrap_ns(gpu), gpu->timestamp_hz, NS_PER_S);
}
