#include "analysis/calls/histogram.h"

#include "util/util.h"

/* Octave 0 holds the values below STEPS exactly; octave N those with N - 1 more bits than it. */
#define STEP_BITS 6
#define STEPS (1u << STEP_BITS)

bool
histogram_add(struct histogram *histogram, uint64_t value)
{
	int octave = value < STEPS ? 0 : 64 - STEP_BITS - __builtin_clzll(value);
	uint64_t **steps = &histogram->octaves[octave];

	if (!*steps && !(*steps = calloc(STEPS, sizeof(**steps))))
		return false;
	(*steps)[(octave ? value >> (octave - 1) : value) % STEPS]++;
	histogram->least = histogram->count ? MIN(histogram->least, value) : value;
	histogram->most = MAX(histogram->most, value);
	histogram->sum += value;
	histogram->count++;
	return true;
}

static uint64_t
middle_of(unsigned int octave, uint64_t step)
{
	if (!octave)
		return step;
	return ((STEPS + step) << (octave - 1)) + (UINT64_C(1) << (octave - 1)) / 2;
}

uint64_t
histogram_get_percentile(const struct histogram *histogram, unsigned int percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100, seen = 0;

	for (unsigned int octave = 0;
	     rank < histogram->count && octave < ARRAY_SIZE(histogram->octaves); octave++) {
		for (unsigned int step = 0; histogram->octaves[octave] && step < STEPS; step++) {
			seen += histogram->octaves[octave][step];
			if (seen >= rank)
				return MIN(MAX(middle_of(octave, step), histogram->least),
					   histogram->most);
		}
	}
	return histogram->most;
}

void
histogram_clear(struct histogram *histogram)
{
	for (size_t i = 0; i < ARRAY_SIZE(histogram->octaves); i++)
		free(histogram->octaves[i]);
	*histogram = (struct histogram){ 0 };
}
