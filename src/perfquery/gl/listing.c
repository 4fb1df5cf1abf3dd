/* The ids, names and order of the sets in the two GL extensions. */
#include "perfquery/gl/listing.h"

#include <ctype.h>
#include <sys/auxv.h>

#include "perfquery/layer-hooks.h"
#include "perfquery/oa/open.h"

#define TITLE_BYTES 256

struct pq_gl_listing {
	struct pq_catalog *catalog;
	struct pq_device *device;
	size_t set_count;
	bool is_walked; /* the program has asked for a next query, and there was one */
	/* Each half is filled in when it is first needed, since that links sets. */
	bool has_ids;
	uint32_t *ids;	      /* of each set */
	uint32_t *query_sets; /* at each id */
	size_t group_count;
	uint32_t *group_sets;
	uint32_t storage[];
};

struct pq_gl_listing *
pq_gl_listing_create(struct pq_catalog *catalog, struct pq_device *device)
{
	size_t count = pq_catalog_get_set_count(catalog);
	struct pq_gl_listing *listing =
		calloc(1, sizeof(*listing) + (3 * count + 1) * sizeof(listing->storage[0]));

	if (!listing)
		return NULL;
	listing->catalog = catalog;
	listing->device = device;
	listing->set_count = count;
	listing->ids = listing->storage;
	listing->group_sets = listing->storage + count;
	listing->query_sets = listing->storage + 2 * count;
	return listing;
}

void
pq_gl_listing_destroy(struct pq_gl_listing *listing)
{
	free(listing);
}

/* The first set has id 1, so in query_sets any other 0 stands for a free id. */
static uint32_t
find_free_id(const struct pq_gl_listing *listing, size_t highest)
{
	for (size_t id = MIN(highest, listing->set_count); id > 1; id--) {
		if (!listing->query_sets[id])
			return id;
	}
	return 0;
}

static size_t
count_unconditional(const struct oa_tables *tables, const struct oa_list *counters)
{
	size_t count = 0;

	for (uint32_t i = 0; i < counters->count; i++) {
		const struct oa_counter_def *def = oa_record(tables, counters->items[i]);

		count += !def->availability;
	}
	return count;
}

/* With PerfqueryFlags a query has one counter more than its set. 0 if no such id is left. */
static uint32_t
find_id_below_counter_count(const struct pq_gl_listing *listing, size_t index)
{
	const struct oa_entry *entry = listing->catalog->slots.items[index].entry;
	const struct oa_list *own = oa_list(entry->tables, entry->def->counters);
	const struct pq_metric_set *set;

	/* Linking is slow, and for most sets the id is the same whatever is fused off. */
	uint32_t id = find_free_id(listing, own->count);
	if (!entry->def->extends && (!id || id <= count_unconditional(entry->tables, own)))
		return id;
	return pq_catalog_get_set(listing->catalog, index, &set)
		       ? 0
		       : find_free_id(listing, set->info.counter_count);
}

/* Each set in turn takes the highest id that suits it, which suits as many as any choice could. */
static void
assign_ids(struct pq_gl_listing *listing)
{
	if (listing->has_ids)
		return;
	listing->has_ids = true;
	listing->ids[0] = 1;
	for (size_t i = 1; i < listing->set_count; i++) {
		listing->ids[i] = find_id_below_counter_count(listing, i);
		listing->query_sets[listing->ids[i]] = i;
	}
	for (size_t i = 1, id = 2; i < listing->set_count; i++) {
		if (listing->ids[i])
			continue;
		while (listing->query_sets[id])
			id++;
		listing->ids[i] = id;
		listing->query_sets[id] = i;
	}
}

size_t
pq_gl_listing_get_query_set(struct pq_gl_listing *listing, uint32_t query_id)
{
	if (!query_id || query_id > listing->set_count)
		return PQ_GL_NO_SET;
	if (query_id > 1)
		assign_ids(listing);
	return listing->query_sets[query_id];
}

/*
 * i965 says "Memory Reads Distribution Gen9" where later drivers say "... metrics set". Leaves in
 * @stem what they share, and returns whether the title names a generation.
 */
static bool
reduce_title(const char *title, char stem[TITLE_BYTES])
{
	char words[TITLE_BYTES], *rest = words;
	bool names_generation = false;

	snprintf(words, sizeof(words), "%s", title);
	*stem = '\0';
	for (const char *word; (word = strsep(&rest, " "));) {
		if (strncmp(word, "Gen", 3) == 0 && isdigit((unsigned char)word[3]))
			names_generation = true;
		else if (!oa_words_include("metric metrics set", word))
			stem = stpcpy(stem, word);
	}
	return names_generation;
}

uint32_t
pq_gl_listing_find_query(struct pq_gl_listing *listing, const char *name)
{
	char wanted[TITLE_BYTES], stem[TITLE_BYTES];
	bool is_older_title = reduce_title(name, wanted);
	uint32_t older_id = 0;

	assign_ids(listing);
	for (size_t i = 0; i < listing->set_count; i++) {
		const struct oa_entry *entry = listing->catalog->slots.items[i].entry;
		const char *title = oa_string(entry->tables, entry->def->title);

		if (strcmp(name, title) == 0 || strcmp(name, entry->name) == 0)
			return listing->ids[i];
		if (is_older_title && !older_id && !reduce_title(title, stem) &&
		    strcmp(stem, wanted) == 0)
			older_id = listing->ids[i];
	}
	return older_id;
}

/* 0, or why no query of @set can begin. A unit that is only busy for now does not count. */
static int
check_access(struct pq_device *device, const struct pq_metric_set *set, bool has_privilege)
{
	uint64_t id;

	if (!set->linked.uuid[0])
		return 0;
	if (device->batches_control_oa ||
	    oa_gpu_get_format(&device->gpu, set->linked.format)->is_media)
		return -ENOTSUP;
	if (has_privilege)
		return 0;
	return device->gpu.platform.generation->scope == OA_SCOPE_GLOBAL ||
			       pq_oa_find_config(device, set, &id)
		       ? -EACCES
		       : 0;
}

/* The statistics come first, as in Mesa. Then the catalog runs backwards, to end with Core. */
static void
list_groups(struct pq_gl_listing *listing)
{
	struct pq_device *device = listing->device;
	bool has_privilege =
		!device || pq_device_has_privilege(device) ||
		(perfquery_layer_has_privilege && perfquery_layer_has_privilege(device->fd));
	size_t denied_count = 0;

	listing->group_sets[listing->group_count++] = 0;
	for (size_t i = listing->set_count; device && --i;) {
		const struct pq_metric_set *set;

		int ret = pq_catalog_get_set(listing->catalog, i, &set);
		if (!ret)
			ret = check_access(device, set, has_privilege);
		if (!ret)
			listing->group_sets[listing->group_count++] = i;
		denied_count += ret == -EACCES;
	}
	if (denied_count)
		pq_log(device->context, PQ_LOG_ERROR,
		       "%zu sets were not listed, since they need privilege: run `sudo sysctl "
		       "%s=0`, or start the program with `sudo perfquery-cli run`",
		       denied_count, device->kernel->paranoid_sysctl);
}

size_t
pq_gl_listing_get_group_count(struct pq_gl_listing *listing)
{
	if (!listing->group_count)
		list_groups(listing);
	return listing->group_count;
}

size_t
pq_gl_listing_get_group_set(struct pq_gl_listing *listing, size_t group)
{
	return group < pq_gl_listing_get_group_count(listing) ? listing->group_sets[group]
							      : PQ_GL_NO_SET;
}

uint32_t
pq_gl_listing_get_next_query(struct pq_gl_listing *listing, uint32_t query_id)
{
	size_t set = pq_gl_listing_get_query_set(listing, query_id);

	assign_ids(listing);
	listing->is_walked = true;
	for (size_t group = 1; group < pq_gl_listing_get_group_count(listing); group++) {
		if (!set || listing->group_sets[group] < set)
			return listing->ids[listing->group_sets[group]];
	}
	listing->is_walked = false;
	return 0;
}

/* It takes the name of the program that it replays, and answers for /proc/self/exe too. */
static bool
is_apitrace(void)
{
	const char *path = (const char *)getauxval(AT_EXECFN);

	return path && oa_words_include("glretrace eglretrace", basename(path));
}

/*
 * From DG2 to Arrow Lake there are more sets than any has counters. apitrace reads the number while
 * it walks the queries, to list their counters, and then once more, only to compare it with the id.
 */
uint32_t
pq_gl_listing_state_counter_count(const struct pq_gl_listing *listing, uint32_t query_id,
				  uint32_t count)
{
	return count <= query_id && !listing->is_walked && is_apitrace() ? query_id + 1 : count;
}
