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

static int
compare_entries(const void *first, const void *second)
{
	const struct oa_entry *a = *(const struct oa_entry *const *)first;
	const struct oa_entry *b = *(const struct oa_entry *const *)second;
	int order = strcasecmp(a->name, b->name);

	return order ? order : ORDER(a, b);
}

static bool
build_index(struct oa_catalog *catalog)
{
	size_t count = catalog->entries.count;

	if (!array_reserve(&catalog->index, count))
		return false;
	for (size_t i = 0; i < count; i++)
		catalog->index.items[i] = &catalog->entries.items[i];
	catalog->index.count = count;
	if (count)
		qsort(catalog->index.items, count, sizeof(catalog->index.items[0]),
		      compare_entries);
	return true;
}

/* Intel's sets have a uuid, and their names are distinct. */
static void
hide_replaced(struct oa_catalog *catalog, size_t first)
{
	for (size_t i = first; i < catalog->entries.count; i++) {
		const struct oa_entry *entry = &catalog->entries.items[i];
		const struct oa_entry *replaced =
			entry->def->uuid && entry->tables->has_intel_sets
				? NULL
				: oa_catalog_find(catalog, i, entry->name);

		if (replaced)
			catalog->entries.items[replaced - catalog->entries.items].is_hidden = true;
	}
}

int
oa_catalog_add(struct oa_catalog *catalog, const struct oa_tables *tables)
{
	const struct oa_list *sets = oa_list(tables, tables->sets);
	const uint32_t *platforms = oa_list(tables, tables->set_platforms)->items;
	uint32_t last_platforms = 0;
	size_t first = catalog->entries.count;
	bool applies = false;

	if (!array_push(&catalog->layers, tables))
		return -ENOMEM;
	catalog->index.count = 0;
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
		if (!array_push(&catalog->entries, entry))
			return -ENOMEM;
	}
	if (catalog->layers.count > 1 && !build_index(catalog))
		return -ENOMEM;
	hide_replaced(catalog, first);
	return 0;
}

static const struct oa_entry *
search_index(const struct oa_catalog *catalog, size_t end, const char *name)
{
	const struct oa_entry *const *index = catalog->index.items;
	size_t low = 0, high = catalog->index.count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		int order = strcasecmp(index[middle]->name, name);

		if (order < 0 || (order == 0 && index[middle] < catalog->entries.items + end))
			low = middle + 1;
		else
			high = middle;
	}
	return low && strcasecmp(index[low - 1]->name, name) == 0 ? index[low - 1] : NULL;
}

const struct oa_entry *
oa_catalog_find(const struct oa_catalog *catalog, size_t end, const char *name)
{
	if (catalog->index.count)
		return search_index(catalog, end, name);
	while (end--) {
		if (strcasecmp(catalog->entries.items[end].name, name) == 0)
			return &catalog->entries.items[end];
	}
	return NULL;
}

void
oa_catalog_release(struct oa_catalog *catalog)
{
	free(catalog->layers.items);
	free(catalog->entries.items);
	free(catalog->index.items);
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
		     const struct oa_set_def *def, struct oa_error *warning, struct oa_error *error)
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
		if (known || (def->uuid && *warning->message))
			continue;
		for (size_t i = 0; oa_platform_at(builtin, i, &platform); i++)
			pq_nearest_offer(&nearest, platform.name);

		/* A set with a uuid is one of Intel's, who has more GPUs than we know. */
		oa_error_set(def->uuid ? warning : error, "%s:%u: unknown platform \"%s\"%s%s",
			     oa_string(tables, def->file), def->line, word,
			     def->uuid ? ", whose sets are left out" : "",
			     pq_nearest_format(&nearest));
		if (!def->uuid)
			return -EINVAL;
	}
	return 0;
}

int
oa_tables_check(const struct oa_tables *const *layers, size_t layer_count, struct oa_error *warning,
		struct oa_error *error)
{
	const struct oa_tables *tables = layers[layer_count - 1];
	const struct oa_list *sets = oa_list(tables, tables->sets);
	struct oa_platform platform;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < sets->count; i++)
		ret = check_platform_names(layers[0], tables, oa_record(tables, sets->items[i]),
					   warning, error);
	for (size_t i = 0; !ret && oa_platform_at(layers[0], i, &platform); i++)
		ret = check_platform(layers, layer_count, &platform, error);
	return ret;
}

const char *
oa_find_aliases(const struct oa_catalog *catalog, const char *a, const char *b)
{
	array_for_each(layer, &catalog->layers) {
		const struct oa_tables *tables = *layer;
		const struct oa_list *aliases = oa_list(tables, tables->aliases);

		for (uint32_t i = 0; i < aliases->count; i++) {
			const char *names = oa_string(tables, aliases->items[i]);

			if (oa_words_include(names, a) && oa_words_include(names, b))
				return names;
		}
	}
	return NULL;
}

bool
oa_names_are_aliases(const struct oa_catalog *catalog, const char *a, const char *b)
{
	return oa_find_aliases(catalog, a, b) != NULL;
}
