/* Percentiles in fixed memory, to within 1 %. A zeroed histogram is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct histogram {
	uint64_t count;
	uint64_t sum;
	uint64_t least;
	uint64_t most;
	uint16_t few[12];   /* the buckets of the first values, in order: many never get more */
	uint64_t **octaves; /* for more; each is made when a value first falls in it */
};

/* False if memory ran out. */
bool
histogram_add(struct histogram *histogram, uint64_t value);
bool
histogram_merge(struct histogram *histogram, const struct histogram *part);

/* The least value that @percent of all are at or below. Neither may be 0. */
uint64_t
histogram_get_percentile(const struct histogram *histogram, unsigned int percent);

void
histogram_clear(struct histogram *histogram);
