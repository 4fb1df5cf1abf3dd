/*
 * GPU times and counters that have come before their calls. Any thread of a Vulkan program may
 * write them, and only one thread's records are in order.
 */
#pragma once

#include "util/id-map.h"

struct early_record {
	struct early_record *next;
	uint32_t type, size_bytes;
	uint64_t payload[];
};

/* Keeps a copy after the others of that key, unless there are too many. Returns 0 or -ENOMEM. */
int
early_records_add(struct id_map *early, uint64_t key, uint32_t type, const void *payload,
		  size_t size_bytes);

/* Removes those of a key, and gives the first; or NULL. */
struct early_record *
early_records_take(struct id_map *early, uint64_t key);

/* From that one on. */
void
early_records_free(void *first);
