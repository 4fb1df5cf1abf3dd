#include "oa-metrics/block/accumulate.h"

#include "oa-metrics/block/avx2.h"
#include "util/util.h"

/* Wraps are counted in bytes. */
#define MAX_SPANS 255
#define PREFETCH_BYTES 2048

void
oa_accumulator_init(struct oa_accumulator *accumulator, const struct oa_format *format,
		    enum oa_isa isa)
{
	oa_layout_init(&accumulator->layout, format);
	accumulator->isa = accumulator->layout.has_vectors ? isa : OA_ISA_PORTABLE;
}

/* Both count the wraps of each lane. */
static void
count_wraps(const struct oa_layout *layout, const struct oa_block *block, uint8_t *wraps)
{
	for (const struct oa_field *field = layout->fields;
	     field < layout->fields + layout->field_count; field++) {
		uint64_t last = oa_field_read(field, block->previous);
		unsigned int count = 0;

		/* Totals are modulo 2^64 as well. */
		if (field->width_bits == 64)
			continue;
		for (size_t i = 0; i < block->count; i++) {
			uint64_t value =
				oa_field_read(field, block->first + i * block->stride_bytes);

			count += value < last;
			last = value;
		}
		wraps[oa_field_get_lane(field)] = count;
	}
}

#ifdef OA_HAS_AVX2
/* Loads four vectors into @last, and gives -1 in the byte of each dword that did not fall. */
OA_AVX2 static inline __m256i
compare_four(const uint8_t *report, size_t first, __m256i *last)
{
	__m256i holds[4];

#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++) {
		__m256i next = oa_load_vector(report, first + i);

		holds[i] = _mm256_cmpeq_epi32(_mm256_max_epu32(next, last[first + i]), next);
		last[first + i] = next;
	}
	return oa_pack_vectors(holds);
}

OA_AVX2 static void
count_wraps_avx2(const struct oa_layout *layout, const struct oa_block *block, uint8_t *wraps)
{
	const __m256i is_wide = oa_load_as_packed(layout->is_wide);
	const __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
	__m256i low_wraps = _mm256_set1_epi8((char)block->count), high_wraps = low_wraps;
	__m256i last_tops = _mm256_and_si256(
		oa_load_as_packed(block->previous + OA_TOPS_OFFSET_BYTES), is_wide);
	const uint8_t *report = block->first;
	__m256i last[8];

#pragma GCC unroll 8
	for (size_t i = 0; i < 8; i++)
		last[i] = oa_load_vector(block->previous, i);
	for (size_t left = block->count; left; left--, report += block->stride_bytes) {
		__m256i tops =
			_mm256_and_si256(oa_load_as_packed(report + OA_TOPS_OFFSET_BYTES), is_wide);
		__m256i tops_hold = _mm256_cmpeq_epi8(_mm256_max_epu8(tops, last_tops), tops);

#pragma GCC unroll 4
		for (size_t line = 0; line < 4; line++)
			__builtin_prefetch(report + PREFETCH_BYTES + 64 * line);
		/* The low dwords decide only where the top bytes are equal. */
		low_wraps = _mm256_add_epi8(
			low_wraps, _mm256_blendv_epi8(tops_hold, compare_four(report, 0, last),
						      _mm256_cmpeq_epi8(tops, last_tops)));
		high_wraps = _mm256_add_epi8(high_wraps, compare_four(report, 4, last));
		last_tops = tops;
	}
	_mm256_storeu_si256((void *)wraps, _mm256_permutevar8x32_epi32(low_wraps, in_order));
	_mm256_storeu_si256((void *)(wraps + 32),
			    _mm256_permutevar8x32_epi32(high_wraps, in_order));
}
#endif

void
oa_accumulate(const struct oa_accumulator *accumulator, const struct oa_block *block,
	      uint64_t *totals)
{
	const struct oa_layout *layout = &accumulator->layout;
	uint64_t wraps[OA_REPORT_DWORDS] = { 0 };
	struct oa_block part = *block;

	for (size_t done = 0; done < block->count; done += part.count) {
		uint8_t counts[OA_REPORT_DWORDS] = { 0 };

		part.first = block->first + done * block->stride_bytes;
		part.count = MIN(block->count - done, MAX_SPANS);
#ifdef OA_HAS_AVX2
		if (accumulator->isa == OA_ISA_AVX2)
			count_wraps_avx2(layout, &part, counts);
		else
#endif
			count_wraps(layout, &part, counts);
		for (size_t i = 0; i < OA_REPORT_DWORDS; i++)
			wraps[i] += counts[i];
		part.previous = part.first + (part.count - 1) * block->stride_bytes;
	}
	for (const struct oa_field *field = layout->fields;
	     field < layout->fields + layout->field_count; field++) {
		totals[field->raw] +=
			oa_field_read(field, part.previous) - oa_field_read(field, block->previous);
		if (field->width_bits < 64)
			totals[field->raw] += wraps[oa_field_get_lane(field)] << field->width_bits;
	}
}
