#include "oa-metrics/block/accumulate.h"

#include "util/util.h"

enum oa_isa
oa_isa_detect(void)
{
#ifdef OA_HAS_AVX2
	if (__builtin_cpu_supports("avx2") && !getenv("PERFQUERY_NO_AVX2"))
		return OA_ISA_AVX2;
#endif
	return OA_ISA_PORTABLE;
}

void
oa_accumulator_init(struct oa_accumulator *accumulator, const struct oa_format *format, enum oa_isa isa)
{
	*accumulator = (struct oa_accumulator){ format, isa };
}

void
oa_accumulate(const struct oa_accumulator *accumulator, const struct oa_block *block, uint64_t *totals)
{
	uint64_t masks[OA_REPORT_RAW_COUNT];
	struct oa_sample last, next;

	oa_format_get_masks(accumulator->format, masks);
	oa_report_decode(accumulator->format, block->previous, &last);
	for (size_t i = 0; i < block->count; i++, last = next) {
		oa_report_decode(accumulator->format, block->first + i * block->stride_bytes, &next);
		for (size_t j = 0; j < OA_REPORT_RAW_COUNT; j++)
			totals[j] += (next.values[j] - last.values[j]) & masks[j];
	}
}
