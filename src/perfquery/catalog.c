#include "perfquery/catalog.h"

#include <strings.h>

#include "util/nearest.h"

/* Compiling a set costs about as much as this many evaluations would save. */
#define COMPILE_AFTER 8

const char *
pq_platform_get_name(size_t index)
{
	struct oa_platform platform;

	return oa_platform_at(&oa_builtin_tables, index, &platform) && platform.generation
		       ? platform.name
		       : NULL;
}

static int
gather_sets(struct pq_catalog *catalog)
{
	struct pq_context *context = catalog->context;
	int ret = oa_catalog_add(&catalog->sources, &oa_builtin_tables);

	pthread_mutex_lock(&context->lock);
	for (size_t i = 0; !ret && i < context->files.count; i++)
		ret = oa_catalog_add(&catalog->sources, &context->files.items[i]->tables);
	pthread_mutex_unlock(&context->lock);

	array_for_each(entry, &catalog->sources.entries) {
		if (!entry->is_hidden &&
		    !array_push(&catalog->slots, (struct pq_catalog_slot){ entry, NULL }))
			return -ENOMEM;
	}
	return ret;
}

int
pq_catalog_create(struct pq_context *context, const struct oa_gpu *gpu, struct pq_catalog **out)
{
	struct pq_catalog *catalog = calloc(1, sizeof(*catalog));

	if (!catalog)
		return pq_fail_memory(context);
	catalog->context = context;
	catalog->sources.gpu = *gpu;
	pthread_mutex_init(&catalog->lock, NULL);
	if (gather_sets(catalog)) {
		pq_catalog_close(catalog);
		return pq_fail_memory(context);
	}
	*out = catalog;
	return 0;
}

int
pq_catalog_open(struct pq_context *context, const char *platform, struct pq_catalog **out)
{
	struct oa_gpu gpu = { .is_generic = true };
	struct nearest nearest = { .wanted = platform };

	if (oa_platform_by_name(&oa_builtin_tables, platform, &gpu.platform))
		return pq_catalog_create(context, &gpu, out);
	for (size_t i = 0; pq_platform_get_name(i); i++)
		pq_nearest_offer(&nearest, pq_platform_get_name(i));
	return pq_fail(context, -ENOENT, "unknown platform \"%s\"%s", platform,
		       pq_nearest_format(&nearest));
}

void
pq_metric_set_destroy(struct pq_metric_set *set)
{
	if (!set)
		return;
	for (size_t i = 0; i < set->compiled_count; i++)
		oa_row_destroy(set->compiled[i].row);
	oa_set_release(&set->linked);
	free(set);
}

void
pq_catalog_close(struct pq_catalog *catalog)
{
	if (!catalog)
		return;
	array_for_each(slot, &catalog->slots)
		pq_metric_set_destroy(slot->set);
	free(catalog->slots.items);
	oa_catalog_release(&catalog->sources);
	pthread_mutex_destroy(&catalog->lock);
	free(catalog);
}

size_t
pq_catalog_get_set_count(const struct pq_catalog *catalog)
{
	return catalog->slots.count;
}

static struct pq_counter
describe(const struct oa_counter *counter)
{
	const struct oa_counter_def *def = counter->def;

	return (struct pq_counter){
		.name = oa_string(counter->tables, def->name),
		.title = oa_string(counter->tables, def->title),
		.description = oa_string(counter->tables, def->description),
		.unit = oa_string(counter->tables, def->unit),
		.group = oa_string(counter->tables, def->group),
		.equation = oa_string(counter->tables, def->equation_text),
		.type = def->is_float ? PQ_COUNTER_DOUBLE : PQ_COUNTER_UINT64,
		.semantic = (enum pq_counter_semantic)def->semantic,
	};
}

static int
link_slot(struct pq_catalog *catalog, struct pq_catalog_slot *slot)
{
	struct oa_set linked;
	struct oa_error error;

	int ret = oa_set_link(&catalog->sources, slot->entry, &linked, &error);
	if (ret)
		return pq_fail(catalog->context, ret, "%s", error.message);

	struct pq_metric_set *set =
		calloc(1, sizeof(*set) + linked.counters.count * sizeof(set->counters[0]));
	if (!set) {
		oa_set_release(&linked);
		return pq_fail_memory(catalog->context);
	}
	set->catalog = catalog;
	set->linked = linked;
	set->info = (struct pq_metric_set_info){
		.name = slot->entry->name,
		.title = oa_string(slot->entry->tables, slot->entry->def->title),
		.uuid = set->linked.uuid,
		.counter_count = linked.counters.count,
	};
	for (size_t i = 0; i < linked.counters.count; i++)
		set->counters[i] = describe(&linked.counters.items[i]);
	slot->set = set;
	return 0;
}

int
pq_catalog_get_set(struct pq_catalog *catalog, size_t index, const struct pq_metric_set **out)
{
	if (index >= catalog->slots.count)
		return -ENOENT;

	struct pq_catalog_slot *slot = &catalog->slots.items[index];
	pthread_mutex_lock(&catalog->lock);
	int ret = slot->set ? 0 : link_slot(catalog, slot);
	pthread_mutex_unlock(&catalog->lock);
	if (!ret)
		*out = slot->set;
	return ret;
}

/* The number of sets if there is none. */
static size_t
find_slot(const struct pq_catalog *catalog, const char *name)
{
	size_t index = 0;

	while (index < catalog->slots.count &&
	       strcasecmp(catalog->slots.items[index].entry->name, name) != 0)
		index++;
	return index;
}

int
pq_catalog_find_set(struct pq_catalog *catalog, const char *name, const struct pq_metric_set **out)
{
	const struct oa_platform *platform = &catalog->sources.gpu.platform;
	size_t index = find_slot(catalog, name);
	struct nearest nearest = { .wanted = name };
	bool lacks_intel_sets = platform->generation != NULL;

	if (index < catalog->slots.count)
		return pq_catalog_get_set(catalog, index, out);
	array_for_each(slot, &catalog->slots) {
		pq_nearest_offer(&nearest, slot->entry->name);
		if (slot->entry->tables == &oa_builtin_tables && slot->entry->def->uuid)
			lacks_intel_sets = false;
	}
	return pq_fail(catalog->context, -ENOENT, "%s has no set \"%s\"%s%s", platform->name, name,
		       pq_nearest_format(&nearest),
		       lacks_intel_sets ? ". This build lacks Intel's sets for it: configure with "
					  "-Dmesa-source=DIR, a Mesa 26.1 source tree"
					: "");
}

int
pq_catalog_get_default_set(struct pq_catalog *catalog, const struct pq_metric_set **out)
{
	size_t index = find_slot(catalog, "RenderBasic");

	if (index == catalog->slots.count)
		index = find_slot(catalog, "Core");
	return pq_catalog_get_set(catalog, index < catalog->slots.count ? index : 0, out);
}

static const struct pq_compiled_set *
find_compiled(const struct pq_metric_set *set, const uint8_t *reasons)
{
	for (size_t i = __atomic_load_n(&set->compiled_count, __ATOMIC_ACQUIRE); i--;) {
		if (memcmp(set->compiled[i].reasons, reasons, OA_RAW_COUNT) == 0)
			return &set->compiled[i];
	}
	return NULL;
}

static const struct pq_compiled_set *
compile(struct pq_metric_set *set, const uint8_t *reasons)
{
	pthread_mutex_lock(&set->catalog->lock);

	const struct pq_compiled_set *found = find_compiled(set, reasons);
	if (!found && set->compiled_count < ARRAY_SIZE(set->compiled)) {
		struct pq_compiled_set *added = &set->compiled[set->compiled_count];

		memcpy(added->reasons, reasons, sizeof(added->reasons));
		added->row = oa_row_create(&set->linked, reasons);
		__atomic_fetch_add(&set->compiled_count, 1, __ATOMIC_RELEASE);
		found = added;
	}
	pthread_mutex_unlock(&set->catalog->lock);
	return found;
}

const struct oa_row *
pq_metric_set_get_row(const struct pq_metric_set *given, const uint8_t *reasons)
{
	struct pq_metric_set *set = (struct pq_metric_set *)given;
	const struct pq_compiled_set *found = find_compiled(set, reasons);

	if (!found &&
	    __atomic_add_fetch(&set->evaluation_count, 1, __ATOMIC_RELAXED) % COMPILE_AFTER == 0)
		found = compile(set, reasons);
	return found ? found->row : NULL;
}

const struct pq_metric_set_info *
pq_metric_set_get_info(const struct pq_metric_set *set)
{
	return &set->info;
}

const struct pq_counter *
pq_metric_set_get_counter(const struct pq_metric_set *set, size_t index)
{
	return index < set->info.counter_count ? &set->counters[index] : NULL;
}

int
pq_metric_set_find_counter(const struct pq_metric_set *set, const char *name, size_t *index)
{
	for (int by_alias = 0; by_alias < 2; by_alias++) {
		for (size_t i = 0; i < set->info.counter_count; i++) {
			const char *own = set->counters[i].name;

			if (by_alias ? oa_names_are_aliases(&set->catalog->sources, name, own)
				     : strcasecmp(name, own) == 0) {
				*index = i;
				return 0;
			}
		}
	}
	return -ENOENT;
}
