/* The sets that apply to one GPU, gathered from the built-in tables and users' files. */
#pragma once

#include "oa-metrics/error.h"
#include "oa-metrics/gpu.h"
#include "util/array.h"

struct oa_entry {
	const struct oa_tables *tables;
	const struct oa_set_def *def;
	const char *name;
	bool is_hidden; /* abstract, or replaced by a later set of the same name */
};

/* Start with `gpu` set and the rest zero. */
struct oa_catalog {
	struct oa_gpu gpu;
	ARRAY_OF(const struct oa_tables *) layers;
	ARRAY_OF(struct oa_entry) entries;
	/* The entries by name, then by place. The first layer alone is too small to need it. */
	ARRAY_OF(const struct oa_entry *) index;
};

/* Appends the sets of @tables that apply to the GPU. The tables must outlive the catalog. */
int
oa_catalog_add(struct oa_catalog *catalog, const struct oa_tables *tables);

/* The last entry before index @end with this name in any letter case, or NULL. */
const struct oa_entry *
oa_catalog_find(const struct oa_catalog *catalog, size_t end, const char *name);

void
oa_catalog_release(struct oa_catalog *catalog);

/*
 * Links each set of @tables for each platform that it names, to find unknown names and cycles.
 * @layers are the tables loaded before it, the built-in ones first, and then @tables itself.
 * @warning is left alone unless some of Intel's sets are for a GPU that we do not know.
 */
int
oa_tables_check(const struct oa_tables *const *layers, size_t layer_count, struct oa_error *warning,
		struct oa_error *error);

/* The first <alias> that has both names, as its space-separated list; or NULL. */
const char *
oa_find_aliases(const struct oa_catalog *catalog, const char *a, const char *b);

/* Whether xml/aliases.xml, or a file among @catalog's, gives both names to one counter. */
bool
oa_names_are_aliases(const struct oa_catalog *catalog, const char *a, const char *b);
