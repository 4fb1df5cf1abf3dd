#include "oa-metrics/catalog.h"

#include <errno.h>
#include <strings.h>

#include "oa-metrics/link.h"
#include "util/nearest.h"

static bool
applies_to(const char *platforms, const struct oa_platform *platform)
{
	if (oa_words_include(platforms, platform->name))
		return true;
	return platform->generation && (oa_words_include(platforms, "all") ||
					oa_words_include(platforms, platform->generation->name));
}

int
oa_catalog_add(struct oa_catalog *catalog, const struct oa_tables *tables)
{
	const struct oa_list *sets = oa_list(tables, tables->sets);
	const uint32_t *platforms = oa_list(tables, tables->set_platforms)->items;
	uint32_t last_platforms = 0;
	bool applies = false;

	for (uint32_t i = 0; i < sets->count; i++) {
		const struct oa_set_def *def = oa_record(tables, sets->items[i]);

		if (platforms[i] != last_platforms)
			applies =
				applies_to(oa_string(tables, platforms[i]), &catalog->gpu.platform);
		last_platforms = platforms[i];
		if (!applies)
			continue;

		struct oa_entry entry = { tables, def, oa_string(tables, def->name),
					  def->is_abstract };
		/* Intel's sets have a uuid, and their names are distinct. */
		const struct oa_entry *replaced =
			def->uuid && tables->has_intel_sets
				? NULL
				: oa_catalog_find(catalog, catalog->entries.count, entry.name);
		if (replaced)
			catalog->entries.items[replaced - catalog->entries.items].is_hidden = true;
		if (!array_push(&catalog->entries, entry))
			return -ENOMEM;
	}
	return 0;
}

const struct oa_entry *
oa_catalog_find(const struct oa_catalog *catalog, size_t end, const char *name)
{
	while (end--) {
		if (strcasecmp(catalog->entries.items[end].name, name) == 0)
			return &catalog->entries.items[end];
	}
	return NULL;
}

void
oa_catalog_release(struct oa_catalog *catalog)
{
	free(catalog->entries.items);
}

static int
check_platform(const struct oa_tables *const *layers, size_t layer_count,
	       const struct oa_platform *platform, struct oa_error *error)
{
	struct oa_catalog catalog = { .gpu = { .platform = *platform, .is_generic = true } };
	size_t first = 0;
	int ret = 0;

	for (size_t i = 0; !ret && i < layer_count; i++) {
		first = catalog.entries.count;
		if (oa_catalog_add(&catalog, layers[i]))
			ret = oa_fail_memory(error);
	}
	for (size_t i = first; !ret && i < catalog.entries.count; i++) {
		struct oa_set set;

		ret = oa_set_link(&catalog, &catalog.entries.items[i], &set, error);
		if (!ret)
			oa_set_release(&set);
	}
	oa_catalog_release(&catalog);
	return ret;
}

static int
check_platform_names(const struct oa_tables *builtin, const struct oa_tables *tables,
		     const struct oa_set_def *def, struct oa_error *error)
{
	const char *words = oa_string(tables, def->platforms);

	for (words += strspn(words, " "); *words; words += strspn(words, " ")) {
		size_t length = strcspn(words, " ");
		char word[64];
		struct nearest nearest = { .wanted = word };
		struct oa_platform platform;
		bool known = false;

		snprintf(word, sizeof(word), "%.*s", (int)MIN(length, sizeof(word)), words);
		words += length;
		for (size_t i = 0; !known && oa_platform_at(builtin, i, &platform); i++)
			known = applies_to(word, &platform);
		if (known)
			continue;
		for (size_t i = 0; oa_platform_at(builtin, i, &platform); i++)
			pq_nearest_offer(&nearest, platform.name);
		return oa_fail(error, -EINVAL, "%s:%u: unknown platform \"%s\"%s",
			       oa_string(tables, def->file), def->line, word,
			       pq_nearest_format(&nearest));
	}
	return 0;
}

int
oa_tables_check(const struct oa_tables *const *layers, size_t layer_count, struct oa_error *error)
{
	const struct oa_tables *tables = layers[layer_count - 1];
	const struct oa_list *sets = oa_list(tables, tables->sets);
	struct oa_platform platform;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < sets->count; i++)
		ret = check_platform_names(layers[0], tables, oa_record(tables, sets->items[i]),
					   error);
	for (size_t i = 0; !ret && oa_platform_at(layers[0], i, &platform); i++)
		ret = check_platform(layers, layer_count, &platform, error);
	return ret;
}

bool
oa_names_are_aliases(const struct oa_catalog *catalog, const char *a, const char *b)
{
	const struct oa_tables *tables = NULL;

	array_for_each(entry, &catalog->entries) {
		if (entry->tables == tables)
			continue;
		tables = entry->tables;

		const struct oa_list *aliases = oa_list(tables, tables->aliases);
		for (uint32_t i = 0; i < aliases->count; i++) {
			const char *names = oa_string(tables, aliases->items[i]);

			if (oa_words_include(names, a) && oa_words_include(names, b))
				return true;
		}
	}
	return false;
}
