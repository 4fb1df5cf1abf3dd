/* What the AVX2 paths share. They serve the formats of 256 bytes, as eight vectors of dwords. */
#pragma once

#include "oa-metrics/block/block.h"

#define OA_REPORT_DWORDS 64

/* Wherever a format has 40-bit counters, these dwords' top bytes lie side by side. */
#define OA_FIRST_WIDE_DWORD 4
#define OA_WIDE_DWORDS 32
#define OA_TOPS_OFFSET_BYTES 160

#ifdef OA_HAS_AVX2
#include <immintrin.h>

/* Vector @index starts at dword 4 + 8 * index, and the last goes round to dwords 0-3. */
OA_AVX2 static inline __m256i
oa_load_vector(const uint8_t *report, size_t index)
{
	const uint8_t *at = report + 16 + 32 * index;

	if (index < 7)
		return _mm256_loadu_si256((const void *)at);
	return _mm256_loadu2_m128i((const void *)report, (const void *)at);
}

/* Narrows four vectors to a byte for each dword, which keeps its sign. */
OA_AVX2 static inline __m256i
oa_pack_vectors(const __m256i *four)
{
	return _mm256_packs_epi16(_mm256_packs_epi32(four[0], four[1]),
				  _mm256_packs_epi32(four[2], four[3]));
}

/* Loads 32 bytes in the order that packing gives. */
OA_AVX2 static inline __m256i
oa_load_as_packed(const uint8_t *bytes)
{
	return _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)bytes),
					   _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
}
#endif
