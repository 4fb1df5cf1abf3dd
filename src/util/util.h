/* Small language helpers. Nothing here knows about GPUs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))
#define ALIGN_UP(value, alignment) (((value) + (alignment)-1) / (alignment) * (alignment))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define EXPORT __attribute__((visibility("default")))

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t
clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t
monotonic_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

/* value * numerator / denominator, exact while numerator * denominator fits 64 bits. */
static inline uint64_t
scale_u64(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	return value / denominator * numerator + value % denominator * numerator / denominator;
}

/* Copies a caller's struct that begins with its size. False if it sets bits we do not know. */
static inline bool
copy_sized(void *to, size_t to_size, const void *from)
{
	memset(to, 0, to_size);
	if (!from)
		return true;

	size_t size;
	memcpy(&size, from, sizeof(size));
	if (size < sizeof(size))
		return false;
	for (size_t i = to_size; i < size; i++) {
		if (((const uint8_t *)from)[i])
			return false;
	}
	memcpy(to, from, MIN(size, to_size));
	return true;
}
