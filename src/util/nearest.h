/* Finds the names closest to a misspelt one. */
#pragma once

#include <stddef.h>

#define NEAREST_KEPT 3

/* Start with { .wanted = NAME } and offer every valid name. Names are lent until formatted. */
struct nearest {
	const char *wanted;
	const char *names[NEAREST_KEPT];
	size_t distances[NEAREST_KEPT];
	char text[256];
};

void
pq_nearest_offer(struct nearest *nearest, const char *name);

/* "; nearest: A, B, C", or "" if nothing was offered. Lives as long as @nearest. */
const char *
pq_nearest_format(struct nearest *nearest);
