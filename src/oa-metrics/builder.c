#include "oa-metrics/builder.h"

#include <errno.h>

static struct oa_pool_entry *
find_slot(const struct oa_pool *pool, const void *data, size_t size)
{
	uint32_t hash = 2166136261u; /* FNV-1a */

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619u;
	for (hash ^= hash >> 15;; hash++) {
		struct oa_pool_entry *slot = &pool->index[hash & (pool->index_size - 1)];

		if (!slot->size_bytes ||
		    (slot->size_bytes == size &&
		     memcmp(pool->bytes.items + slot->offset_bytes, data, size) == 0))
			return slot;
	}
}

static bool
grow_index(struct oa_pool *pool)
{
	struct oa_pool grown = *pool;

	grown.index_size = MAX(pool->index_size * 2, 256);
	grown.index = calloc(grown.index_size, sizeof(*grown.index));
	if (!grown.index)
		return false;
	for (size_t i = 0; i < pool->index_size; i++) {
		struct oa_pool_entry entry = pool->index[i];

		if (entry.size_bytes)
			*find_slot(&grown, pool->bytes.items + entry.offset_bytes,
				   entry.size_bytes) = entry;
	}
	free(pool->index);
	*pool = grown;
	return true;
}

/* A pool starts with one zero word, which reads as the empty string and as the empty list. */
static bool
pool_reserve(struct oa_pool *pool, size_t size)
{
	if (!array_reserve(&pool->bytes, sizeof(uint32_t) + size))
		return false;
	if (!pool->bytes.count) {
		memset(pool->bytes.items, 0, sizeof(uint32_t));
		pool->bytes.count = sizeof(uint32_t);
	}
	return pool->entry_count * 2 < pool->index_size || grow_index(pool);
}

static uint32_t
intern(struct oa_builder *builder, struct oa_pool *pool, const void *data, size_t size)
{
	if (!pool_reserve(pool, size)) {
		builder->failed = true;
		return 0;
	}

	struct oa_pool_entry *slot = find_slot(pool, data, size);
	if (!slot->size_bytes) {
		*slot = (struct oa_pool_entry){ pool->bytes.count, size };
		memcpy(pool->bytes.items + pool->bytes.count, data, size);
		pool->bytes.count += size;
		pool->entry_count++;
	}
	return slot->offset_bytes;
}

uint32_t
oa_builder_add_string(struct oa_builder *builder, const char *text)
{
	return text && *text ? intern(builder, &builder->strings, text, strlen(text) + 1) : 0;
}

uint32_t
oa_builder_add_record(struct oa_builder *builder, const void *record, size_t size_bytes)
{
	return intern(builder, &builder->words, record, size_bytes) / sizeof(uint32_t);
}

void
oa_builder_append(struct oa_builder *builder, struct oa_words *list, uint32_t word)
{
	if (!array_push(list, word))
		builder->failed = true;
}

uint32_t
oa_builder_add_list(struct oa_builder *builder, struct oa_words *list)
{
	size_t count = list->count;

	if (count)
		oa_builder_append(builder, list, 0);
	list->count = 0;
	if (!count || builder->failed)
		return 0;
	memmove(list->items + 1, list->items, count * sizeof(uint32_t));
	list->items[0] = count;
	return oa_builder_add_record(builder, list->items, (count + 1) * sizeof(uint32_t));
}

int
oa_builder_finish(struct oa_builder *builder, struct oa_tables *tables)
{
	struct oa_words set_platforms = { 0 };

	*tables = (struct oa_tables){ 0 };
	tables->platforms = oa_builder_add_list(builder, &builder->platforms);
	for (size_t i = 0; !builder->failed && i < builder->sets.count; i++) {
		const uint32_t *words = (const void *)builder->words.bytes.items;
		const struct oa_set_def *set = (const void *)(words + builder->sets.items[i]);

		oa_builder_append(builder, &set_platforms, set->platforms);
	}
	tables->set_platforms = oa_builder_add_list(builder, &set_platforms);
	free(set_platforms.items);
	tables->sets = oa_builder_add_list(builder, &builder->sets);
	tables->aliases = oa_builder_add_list(builder, &builder->aliases);
	if (builder->failed || !pool_reserve(&builder->strings, 0) ||
	    !pool_reserve(&builder->words, 0))
		return -ENOMEM;
	tables->strings = builder->strings.bytes.items;
	tables->words = (const void *)builder->words.bytes.items;
	return 0;
}

void
oa_builder_release(struct oa_builder *builder)
{
	free(builder->strings.bytes.items);
	free(builder->strings.index);
	free(builder->words.bytes.items);
	free(builder->words.index);
	free(builder->platforms.items);
	free(builder->sets.items);
	free(builder->aliases.items);
}
