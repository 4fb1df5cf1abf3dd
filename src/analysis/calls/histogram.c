/* Counts values in buckets that are a 64th of an octave wide. */
#include "analysis/calls/histogram.h"

#include "util/util.h"

/* Octave 0 holds the values below STEPS exactly; octave N those with N - 1 more bits than it. */
#define STEP_BITS 6
#define STEPS (1u << STEP_BITS)
#define OCTAVES (65 - STEP_BITS)

static unsigned int
bucket_of(uint64_t value)
{
	unsigned int octave = value < STEPS ? 0 : 64 - STEP_BITS - __builtin_clzll(value);

	return octave * STEPS + (octave ? value >> (octave - 1) : value) % STEPS;
}

static uint64_t
middle_of(unsigned int bucket)
{
	unsigned int octave = bucket / STEPS;
	uint64_t step = bucket % STEPS;

	if (!octave)
		return step;
	return ((STEPS + step) << (octave - 1)) + (UINT64_C(1) << (octave - 1)) / 2;
}

static bool
count_in(uint64_t **octaves, unsigned int bucket)
{
	uint64_t **steps = &octaves[bucket / STEPS];

	if (!*steps && !(*steps = calloc(STEPS, sizeof(**steps))))
		return false;
	(*steps)[bucket % STEPS]++;
	return true;
}

static bool
add_to_few(struct histogram *histogram, unsigned int bucket)
{
	size_t at = histogram->count;

	if (at < ARRAY_SIZE(histogram->few)) {
		for (; at && histogram->few[at - 1] > bucket; at--)
			histogram->few[at] = histogram->few[at - 1];
		histogram->few[at] = bucket;
		return true;
	}

	bool has_memory = (histogram->octaves = calloc(OCTAVES, sizeof(*histogram->octaves)));
	while (has_memory && at--)
		has_memory = count_in(histogram->octaves, histogram->few[at]);
	return has_memory && count_in(histogram->octaves, bucket);
}

static bool
add_bucket(struct histogram *histogram, unsigned int bucket)
{
	bool has_memory = histogram->octaves ? count_in(histogram->octaves, bucket)
					     : add_to_few(histogram, bucket);

	histogram->count += has_memory;
	return has_memory;
}

bool
histogram_add(struct histogram *histogram, uint64_t value)
{
	histogram->least = histogram->count ? MIN(histogram->least, value) : value;
	histogram->most = MAX(histogram->most, value);
	histogram->sum += value;
	return add_bucket(histogram, bucket_of(value));
}

bool
histogram_merge(struct histogram *histogram, const struct histogram *part)
{
	bool has_memory = true;

	if (!part->count)
		return true;
	histogram->least = histogram->count ? MIN(histogram->least, part->least) : part->least;
	histogram->most = MAX(histogram->most, part->most);
	histogram->sum += part->sum;
	for (size_t i = 0; !part->octaves && has_memory && i < part->count; i++)
		has_memory = add_bucket(histogram, part->few[i]);
	for (unsigned int bucket = 0; part->octaves && bucket < OCTAVES * STEPS; bucket++) {
		const uint64_t *steps = part->octaves[bucket / STEPS];

		for (uint64_t i = 0; steps && has_memory && i < steps[bucket % STEPS]; i++)
			has_memory = add_bucket(histogram, bucket);
	}
	return has_memory;
}

/* Of the value that is @rank in order, from 1. */
static unsigned int
find_bucket(const struct histogram *histogram, uint64_t rank)
{
	if (!histogram->octaves)
		return histogram->few[rank - 1];
	for (unsigned int bucket = bucket_of(histogram->least);; bucket++) {
		const uint64_t *steps = histogram->octaves[bucket / STEPS];

		if (steps && steps[bucket % STEPS] >= rank)
			return bucket;
		rank -= steps ? steps[bucket % STEPS] : 0;
	}
}

uint64_t
histogram_get_percentile(const struct histogram *histogram, unsigned int percent)
{
	uint64_t rank = (histogram->count * percent + 99) / 100;

	if (rank >= histogram->count)
		return histogram->most;

	uint64_t middle = middle_of(find_bucket(histogram, rank));
	return MIN(MAX(middle, histogram->least), histogram->most);
}

void
histogram_clear(struct histogram *histogram)
{
	for (size_t i = 0; histogram->octaves && i < OCTAVES; i++)
		free(histogram->octaves[i]);
	free(histogram->octaves);
	*histogram = (struct histogram){ 0 };
}
