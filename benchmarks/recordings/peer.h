/* Mesa's intel_perf, as a module that blocks.c loads. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct peer_gpu {
	const char *platform, *set_name;
	uint64_t timestamp_hz, eu_count, subslice_count, subslice_mask;
};

/* Reports lie @stride bytes apart, and there is one more than @count. */
struct peer {
	/* Returns the number of counters, or 0 if Mesa lacks the GPU. */
	int (*open)(const struct peer_gpu *gpu);
	/* Returns the total of A0. */
	uint64_t (*sum)(const uint8_t *reports, size_t stride, size_t count);
	/* Leaves the last span's counters in @values. */
	void (*evaluate)(const uint8_t *reports, size_t stride, size_t count, double *values);
};
