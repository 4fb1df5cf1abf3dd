/* A hash table from 64-bit keys to 64-bit values. A zeroed one is empty. */
#pragma once

#include "util/util.h"

struct id_map_slot {
	uint64_t key;
	uint64_t value; /* 0 marks a free slot, so it cannot be stored */
};

struct id_map {
	struct id_map_slot *slots;
	size_t count;
	size_t capacity; /* a power of two */
};

/* Folds @value into a hash. Hashes are stored in recordings, so this must not change. */
static inline uint64_t
hash_u64(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return (hash ^ hash >> 32) + 1;
}

static inline uint64_t
hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = hash_u64(hash, ((const uint8_t *)bytes)[i]);
	return hash;
}

static inline size_t
id_map_home(const struct id_map *map, uint64_t key)
{
	return (size_t)hash_u64(0, key) & (map->capacity - 1);
}

static inline struct id_map_slot *
id_map_probe(const struct id_map *map, uint64_t key)
{
	size_t at = id_map_home(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

/* 0 if the key is absent. */
static inline uint64_t
id_map_get(const struct id_map *map, uint64_t key)
{
	return map->count ? id_map_probe(map, key)->value : 0;
}

/* Adds or replaces. False if memory ran out. */
static inline bool
id_map_set(struct id_map *map, uint64_t key, uint64_t value)
{
	if (map->count * 2 >= map->capacity) {
		struct id_map grown = { .count = map->count,
					.capacity = MAX(map->capacity * 2, 16) };

		grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
		if (!grown.slots)
			return false;
		for (size_t i = 0; i < map->capacity; i++) {
			if (map->slots[i].value)
				*id_map_probe(&grown, map->slots[i].key) = map->slots[i];
		}
		free(map->slots);
		*map = grown;
	}

	struct id_map_slot *slot = id_map_probe(map, key);
	map->count += !slot->value;
	*slot = (struct id_map_slot){ key, value };
	return true;
}

static inline void
id_map_remove(struct id_map *map, uint64_t key)
{
	if (!id_map_get(map, key))
		return;

	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(id_map_probe(map, key) - map->slots);

	/* Moves up whatever a probe could no longer reach across the hole. */
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - id_map_home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

static inline void
id_map_clear(struct id_map *map)
{
	free(map->slots);
	*map = (struct id_map){ 0 };
}

static inline void *
id_map_get_pointer(const struct id_map *map, uint64_t key)
{
	return (void *)(uintptr_t)id_map_get(map, key);
}

/* The zeroed object of @size bytes under @key, made if absent. NULL if memory ran out. */
static inline void *
id_map_obtain(struct id_map *map, uint64_t key, size_t size)
{
	void *object = id_map_get_pointer(map, key);
	if (object)
		return object;

	object = calloc(1, size);
	if (object && !id_map_set(map, key, (uintptr_t)object)) {
		free(object);
		return NULL;
	}
	return object;
}

/* For maps of pointers: the next one from position *@at on, which starts at 0; NULL at the end. */
static inline void *
id_map_next_pointer(const struct id_map *map, size_t *at)
{
	while (*at < map->capacity) {
		uint64_t value = map->slots[(*at)++].value;
		if (value)
			return (void *)(uintptr_t)value;
	}
	return NULL;
}

/* For maps of pointers: passes each to @destroy, and empties the map. */
static inline void
id_map_destroy_all(struct id_map *map, void (*destroy)(void *))
{
	void *object;

	for (size_t at = 0; (object = id_map_next_pointer(map, &at));)
		destroy(object);
	id_map_clear(map);
}
