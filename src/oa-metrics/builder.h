/* Builds a struct oa_tables, storing equal strings and records once. */
#pragma once

#include "oa-metrics/tables.h"
#include "util/array.h"

struct oa_pool_entry {
	uint32_t offset_bytes, size_bytes;
};

struct oa_pool {
	ARRAY_OF(char) bytes;
	struct oa_pool_entry *index; /* open addressing; a size of 0 marks a free slot */
	size_t index_size, entry_count;
};

/* A list being collected. */
struct oa_words {
	uint32_t *items;
	size_t count, capacity;
};

/* A zeroed builder is empty. When memory runs out, calls return 0 and `failed` is set. */
struct oa_builder {
	struct oa_pool strings, words;
	struct oa_words platforms, sets, aliases;
	bool failed;
};

uint32_t
oa_builder_add_string(struct oa_builder *builder, const char *text);

uint32_t
oa_builder_add_record(struct oa_builder *builder, const void *record, size_t size_bytes);

/* Stores the list and empties @list. */
uint32_t
oa_builder_add_list(struct oa_builder *builder, struct oa_words *list);

void
oa_builder_append(struct oa_builder *builder, struct oa_words *list, uint32_t word);

/* Call once. @tables then points into the builder. Returns 0 or -ENOMEM. */
int
oa_builder_finish(struct oa_builder *builder, struct oa_tables *tables);

void
oa_builder_release(struct oa_builder *builder);
