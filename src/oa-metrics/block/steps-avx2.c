#include "oa-metrics/block/avx2.h"

#ifdef OA_HAS_AVX2
#define STEPS_LANES 4
#define STEPS_TARGET OA_AVX2
#include "oa-metrics/block/steps.h"

OA_AVX2 static inline vector
round_to_zero(vector value)
{
	return _mm256_round_pd(value, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

OA_AVX2 static inline bool
has_any(bits mask)
{
	return _mm256_movemask_pd((__m256d)mask);
}

OA_AVX2 uint32_t
oa_columns_run_avx2(struct oa_columns *columns, size_t rows)
{
	return run_steps(columns, rows);
}
#endif
