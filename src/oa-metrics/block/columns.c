/* Turns a block's reports into columns of deltas, and runs the steps on them. */
#include "oa-metrics/block/avx2.h"
#include "oa-metrics/block/program.h"

static const uint8_t *
report_before(const struct oa_block *block, size_t row)
{
	return row ? block->first + (row - 1) * block->stride_bytes : block->previous;
}

/* Inlined with a constant @width_bits. */
static inline uint32_t
decode_field(struct oa_field field, unsigned int width_bits, const struct oa_block *block,
	     size_t row, size_t end, double *column)
{
	const uint8_t *report = block->first + row * block->stride_bytes;
	uint32_t failed = 0;

	field.width_bits = width_bits;
	for (uint64_t last = oa_field_read(&field, report_before(block, row)); row < end;
	     row++, report += block->stride_bytes) {
		uint64_t value = oa_field_read(&field, report);
		uint64_t delta = (value - last) & (UINT64_MAX >> (64 - width_bits));

		failed |= (uint32_t)(delta >= OA_DELTA_LIMIT) << row;
		column[row] = (double)(int64_t)(delta % OA_DELTA_LIMIT);
		last = value;
	}
	return failed;
}

static uint32_t
decode_rows(struct oa_columns *columns, const struct oa_block *block, size_t row, size_t end)
{
	uint32_t failed = 0;

	for (const struct oa_field *field = columns->inputs;
	     row < end && field < columns->inputs + columns->input_count; field++) {
		double *column = (double *)(columns->memory + columns->raw_offsets[field->raw]);

		if (field->width_bits == 32)
			decode_field(*field, 32, block, row, end, column);
		else if (field->width_bits == 40)
			decode_field(*field, 40, block, row, end, column);
		else
			failed |= decode_field(*field, 64, block, row, end, column);
	}
	return failed;
}

#ifdef OA_HAS_AVX2
/* Turns the eight deltas of four rows into four doubles in each of eight columns. */
OA_AVX2 static inline void
store_transposed(const __m256i *rows, char *to)
{
	const __m256i low01 = _mm256_unpacklo_epi32(rows[0], rows[1]),
		      high01 = _mm256_unpackhi_epi32(rows[0], rows[1]);
	const __m256i low23 = _mm256_unpacklo_epi32(rows[2], rows[3]),
		      high23 = _mm256_unpackhi_epi32(rows[2], rows[3]);
	const __m256i pairs[4] = {
		_mm256_unpacklo_epi64(low01, low23),
		_mm256_unpackhi_epi64(low01, low23),
		_mm256_unpacklo_epi64(high01, high23),
		_mm256_unpackhi_epi64(high01, high23),
	};

#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++) {
		_mm256_store_pd((double *)(to + i * OA_COLUMN_BYTES),
				_mm256_cvtepi32_pd(_mm256_castsi256_si128(pairs[i])));
		_mm256_store_pd((double *)(to + (i + 4) * OA_COLUMN_BYTES),
				_mm256_cvtepi32_pd(_mm256_extracti128_si256(pairs[i], 1)));
	}
}

/* Whether the top bytes took just the carries of low dwords that grew by less than 2^31. */
OA_AVX2 static inline __m256i
find_large_tops(const uint8_t *before, const uint8_t *report)
{
	__m256i carries[4];

#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++)
		carries[i] =
			_mm256_andnot_si256(oa_load_vector(report, i), oa_load_vector(before, i));

	__m256i steps = _mm256_sub_epi8(oa_load_as_packed(report + OA_TOPS_OFFSET_BYTES),
					oa_load_as_packed(before + OA_TOPS_OFFSET_BYTES));
	return _mm256_add_epi8(steps,
			       _mm256_cmpgt_epi8(_mm256_setzero_si256(), oa_pack_vectors(carries)));
}

/* False if some delta of these four rows is 2^31 or more, and so came out wrong. */
OA_AVX2 static inline bool
decode_four(struct oa_columns *columns, const struct oa_block *block, size_t row)
{
	const uint8_t *reports[5] = { report_before(block, row) };
	char *to = columns->memory + row * sizeof(double);
	__m256i signs = _mm256_setzero_si256(), tops = signs;

#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++) {
		reports[i + 1] = block->first + (row + i) * block->stride_bytes;
		tops = _mm256_or_si256(tops, find_large_tops(reports[i], reports[i + 1]));
	}
#pragma GCC unroll 8
	for (size_t index = 0; index < 8; index++) {
		__m256i deltas[4];

#pragma GCC unroll 4
		for (size_t i = 0; i < 4; i++)
			deltas[i] = _mm256_sub_epi32(oa_load_vector(reports[i + 1], index),
						     oa_load_vector(reports[i], index));

		__m256i any = _mm256_or_si256(_mm256_or_si256(deltas[0], deltas[1]),
					      _mm256_or_si256(deltas[2], deltas[3]));
		signs = _mm256_or_si256(
			signs,
			_mm256_and_si256(
				any, _mm256_loadu_si256((const void *)(columns->layout.is_counter +
								       8 * index))));
		store_transposed(deltas, to + 8 * index * OA_COLUMN_BYTES);
	}
	return !_mm256_movemask_ps(_mm256_castsi256_ps(signs)) &&
	       _mm256_testz_si256(tops, oa_load_as_packed(columns->layout.is_wide));
}

OA_AVX2 static uint32_t
evaluate_avx2(struct oa_columns *columns, const struct oa_block *block)
{
	size_t row = 0;

	for (; columns->layout.has_vectors && row + 4 <= block->count; row += 4) {
		if (!decode_four(columns, block, row))
			decode_rows(columns, block, row, row + 4);
	}

	uint32_t failed = decode_rows(columns, block, row, block->count);
	return failed | oa_columns_run_avx2(columns, block->count);
}
#endif

uint32_t
oa_columns_evaluate(struct oa_columns *columns, const struct oa_block *block)
{
	uint32_t rows = (uint32_t)((UINT64_C(1) << block->count) - 1);

	if (columns->is_unsupported)
		return rows;
#ifdef OA_HAS_AVX2
	if (columns->isa == OA_ISA_AVX2)
		return rows & evaluate_avx2(columns, block);
#endif

	uint32_t failed = decode_rows(columns, block, 0, block->count);
	return rows & (failed | oa_columns_run(columns, block->count));
}

const struct oa_column_result *
oa_columns_get_results(const struct oa_columns *columns)
{
	return columns->results;
}

const double *
oa_columns_get_raw(const struct oa_columns *columns, enum oa_raw_index raw)
{
	return (const double *)(columns->memory + columns->raw_offsets[raw]);
}
