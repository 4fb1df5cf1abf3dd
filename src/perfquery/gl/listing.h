/*
 * Which ids a catalog's sets have in the two GL extensions, and which of them a program is shown.
 * Both follow what apitrace needs: it takes a counter from the last listed set that has its name,
 * refuses a query whose id is not below its number of counters, and cannot tell zeros from a
 * failure.
 *
 * A listing is for one thread at a time. A "set" here is an index in the catalog.
 */
#pragma once

#include <perfquery/device.h>

#define PQ_GL_NO_SET SIZE_MAX

struct pq_gl_listing;

/* @device is NULL for the Portable catalog. Both must outlive the listing. NULL without memory. */
struct pq_gl_listing *
pq_gl_listing_create(struct pq_catalog *catalog, struct pq_device *device);

void
pq_gl_listing_destroy(struct pq_gl_listing *listing);

/* INTEL's ids run from 1 to the number of sets, listed or not. PQ_GL_NO_SET for any other. */
size_t
pq_gl_listing_get_query_set(struct pq_gl_listing *listing, uint32_t query_id);

/* The id of the query with this title, today's or i965's, or with this symbol. 0 if none has. */
uint32_t
pq_gl_listing_find_query(struct pq_gl_listing *listing, const char *name);

/* The listed query after this one, or 0. The first is 1. */
uint32_t
pq_gl_listing_get_next_query(struct pq_gl_listing *listing, uint32_t query_id);

/* What to give as a query's number of counters. Only apitrace is ever told more than @count. */
uint32_t
pq_gl_listing_state_counter_count(const struct pq_gl_listing *listing, uint32_t query_id,
				  uint32_t count);

/*
 * AMD's groups are the listed sets, numbered from 0: those that this process could begin when it
 * first asked. Why others are left out is logged.
 */
size_t
pq_gl_listing_get_group_count(struct pq_gl_listing *listing);

/* PQ_GL_NO_SET if there is no such group. */
size_t
pq_gl_listing_get_group_set(struct pq_gl_listing *listing, size_t group);
