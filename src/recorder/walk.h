/* Goes through the bytes that a writer has flushed: whole records, or whole pieces of them. */
#pragma once

#include "perfquery/recording/format.h"
#include "util/array.h"

/* Start with `at` and `end` set, and the rest zero. */
struct walk {
	const uint8_t *at, *end;
	struct pq_record_header header;
	struct pq_origin_record origin;
};

/* To the next record that is no origin. */
static inline bool
walk_step(struct walk *walk)
{
	while ((walk->at += walk->header.size_bytes) < walk->end) {
		memcpy(&walk->header, walk->at, sizeof(walk->header));
		if (walk->header.type != PQ_RECORD_ORIGIN)
			return true;
		memcpy(&walk->origin, walk->at + sizeof(walk->header), sizeof(walk->origin));
	}
	return false;
}

/* False if the payload is shorter. */
static inline bool
walk_read(const struct walk *walk, void *to, size_t size_bytes)
{
	if (walk->header.size_bytes < sizeof(walk->header) + size_bytes)
		return false;
	memcpy(to, walk->at + sizeof(walk->header), size_bytes);
	return true;
}

/* Some of those records, with the origins that they need. A zeroed one is empty. */
struct excerpt {
	ARRAY_OF(uint8_t) bytes;
	struct pq_origin_record origin;
};

/* These give false if memory ran out. */
static inline bool
excerpt_set_origin(struct excerpt *excerpt, struct pq_origin_record origin)
{
	const struct pq_record_header header = { PQ_RECORD_ORIGIN, 0,
						 sizeof(header) + sizeof(origin) };

	if (origin.pid == excerpt->origin.pid && origin.tid == excerpt->origin.tid)
		return true;
	excerpt->origin = origin;
	return array_append(&excerpt->bytes, &header, sizeof(header)) &&
	       array_append(&excerpt->bytes, &origin, sizeof(origin));
}

static inline bool
excerpt_add(struct excerpt *excerpt, const struct walk *walk)
{
	return excerpt_set_origin(excerpt, walk->origin) &&
	       array_append(&excerpt->bytes, walk->at, walk->header.size_bytes);
}

/* Resets the origin, as a writer does when it flushes. */
static inline bool
excerpt_end(struct excerpt *excerpt)
{
	return excerpt_set_origin(excerpt, (struct pq_origin_record){ 0 });
}
