#include <stdlib.h>

#include "oa-metrics/block/avx2.h"

enum oa_isa
oa_isa_detect(void)
{
#ifdef OA_HAS_AVX2
	if (__builtin_cpu_supports("avx2") && !getenv("PERFQUERY_NO_AVX2"))
		return OA_ISA_AVX2;
#endif
	return OA_ISA_PORTABLE;
}

static void
add_field(struct oa_layout *layout, struct oa_field field)
{
	size_t lane = oa_field_get_lane(&field);

	layout->fields[layout->field_count++] = field;
	layout->is_counter[lane] = UINT32_MAX;
	if (field.width_bits == 40 && lane < OA_WIDE_DWORDS &&
	    field.top_offset_bytes == OA_TOPS_OFFSET_BYTES + lane)
		layout->is_wide[lane] = UINT8_MAX;
	else if (field.width_bits != 32)
		layout->has_vectors = false;
}

void
oa_layout_init(struct oa_layout *layout, const struct oa_format *format)
{
	*layout = (struct oa_layout){ format,
				      .has_vectors = format->size_bytes == 4 * OA_REPORT_DWORDS };
	for (const struct oa_field_run *run = format->runs; run->count; run++) {
		for (unsigned int i = 0; i < run->count; i++)
			add_field(layout,
				  (struct oa_field){
					  .raw = run->raw + i,
					  .width_bits = run->width_bits,
					  .offset_bytes = run->offset_bytes +
							  i * (run->width_bits == 64 ? 8 : 4),
					  .top_offset_bytes = run->top_offset_bytes + i,
				  });
	}
}
