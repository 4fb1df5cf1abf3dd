/* Holds records until their calls come. */
#include "analysis/model/early-records.h"

#include <errno.h>

/* Those at the start of a flight recording wait in vain. */
#define MOST_KEYS 65536

int
early_records_add(struct id_map *early, uint64_t key, uint32_t type, const void *payload,
		  size_t size_bytes)
{
	struct early_record *last = id_map_get_pointer(early, key);

	if (!last && early->count >= MOST_KEYS)
		return 0;

	struct early_record *record = malloc(sizeof(*record) + size_bytes);
	if (!record || (!last && !id_map_set(early, key, (uintptr_t)record))) {
		free(record);
		return -ENOMEM;
	}
	*record = (struct early_record){ NULL, type, (uint32_t)size_bytes };
	memcpy(record->payload, payload, size_bytes);

	/* A call has a batch, a time and counters. */
	for (int count = 1; last && last->next && count < 3; count++)
		last = last->next;
	if (last && last->next)
		free(record);
	else if (last)
		last->next = record;
	return 0;
}

struct early_record *
early_records_take(struct id_map *early, uint64_t key)
{
	struct early_record *first = id_map_get_pointer(early, key);

	if (first)
		id_map_remove(early, key);
	return first;
}

void
early_records_free(void *first)
{
	for (struct early_record *record = first, *next; record; record = next) {
		next = record->next;
		free(record);
	}
}
