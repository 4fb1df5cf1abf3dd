/* The formats of `list`. */
#include "analysis/format/json.h"
#include "cli/list/list.h"
#include "perfquery/catalog.h"

#define SETS_SHOWN 4 /* for each platform, when there are several */
#define LINE_COLUMNS 96

static const struct oa_platform *
platform_of(const struct list_entry *entry)
{
	return &entry->set->catalog->sources.gpu.platform;
}

/* These two give the end of the run of entries that starts at @entry. */
static const struct list_entry *
end_of_platform(const struct list_entry *entry, const struct list_entry *end)
{
	const struct pq_catalog *catalog = entry->set->catalog;

	while (entry < end && entry->set->catalog == catalog)
		entry++;
	return entry;
}

static const struct list_entry *
end_of_set(const struct list_entry *entry, const struct list_entry *end)
{
	const struct pq_metric_set *set = entry->set;

	while (entry < end && entry->set == set)
		entry++;
	return entry;
}

static const char *
type_of(const struct pq_counter *counter)
{
	return counter->type == PQ_COUNTER_DOUBLE ? "float" : "uint64";
}

static void
print_json_set(struct json *json, const struct list_entry *first, const struct list_entry *end)
{
	json_break(json, "\n  ");
	json_begin(json, NULL, '{');
	json_text(json, "name", first->set->info.name);
	json_text(json, "uuid", first->set->info.uuid);
	json_text(json, "title", first->set->info.title);
	json_begin(json, "counters", '[');
	for (const struct list_entry *entry = first; entry < end; entry++) {
		const struct pq_counter *counter = entry->counter;

		json_break(json, "\n   ");
		json_begin(json, NULL, '{');
		json_text(json, "name", counter->name);
		json_text(json, "unit", counter->unit);
		json_text(json, "equation", counter->equation);
		json_text(json, "description", counter->description);
		json_text(json, "title", counter->title);
		json_text(json, "type", type_of(counter));
		json_text(json, "group", counter->group);
		json_end(json, '}');
	}
	json_end(json, ']');
	json_end(json, '}');
}

void
list_print_json(const struct listing *listing)
{
	const struct list_entry *entry = listing->items, *end = entry + listing->count;
	struct pen pen;
	struct json json = { &pen, true };

	pen_init(&pen, stdout);
	json_begin(&json, NULL, '{');
	json_uint(&json, "schema", 1);
	json_begin(&json, "platforms", '[');
	while (entry < end) {
		const struct list_entry *last = end_of_platform(entry, end);

		json_break(&json, "\n ");
		json_begin(&json, NULL, '{');
		json_text(&json, "name", platform_of(entry)->name);
		json_text(&json, "title", platform_of(entry)->title);
		json_begin(&json, "sets", '[');
		for (; entry < last; entry = end_of_set(entry, last))
			print_json_set(&json, entry, end_of_set(entry, last));
		json_end(&json, ']');
		json_end(&json, '}');
	}
	json_end(&json, ']');
	json_end(&json, '}');
	pen_put_char(&pen, '\n');
	pen_flush(&pen);
}

void
list_print_csv(const struct listing *listing)
{
	puts("platform,set,uuid,counter,unit,type,equation,title,description");
	array_for_each(entry, listing) {
		const struct pq_counter *counter = entry->counter;
		const char *fields[] = {
			platform_of(entry)->name,
			entry->set->info.name,
			entry->set->info.uuid,
			counter->name,
			counter->unit,
			type_of(counter),
			counter->equation,
			counter->title,
			counter->description,
		};

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			output_csv_field(stdout, fields[i]);
			putchar(i + 1 < ARRAY_SIZE(fields) ? ',' : '\n');
		}
	}
}

void
list_print_platforms(const struct listing *listing)
{
	const struct list_entry *end = listing->items + listing->count;

	printf("%-9s %5s %9s  %s\n", "PLATFORM", "SETS", "COUNTERS", "NAME");
	for (const struct list_entry *entry = listing->items, *next; entry < end; entry = next) {
		next = end_of_platform(entry, end);
		printf("%-9s %5zu %9td  %s\n", platform_of(entry)->name,
		       pq_catalog_get_set_count(entry->set->catalog), next - entry,
		       platform_of(entry)->title);
	}
	puts("\n--platform NAME shows a platform's sets, and a pattern searches the counters.");
}

void
list_print_sets(const struct listing *listing)
{
	const struct list_entry *end = listing->items + listing->count;
	int width = 3;

	array_for_each(entry, listing)
		width = MAX(width, (int)strlen(entry->set->info.name));
	printf("%-*s %9s  %s\n", width, "SET", "COUNTERS", "TITLE");
	for (const struct list_entry *entry = listing->items; entry < end;
	     entry = end_of_set(entry, end)) {
		printf("%-*s %9zu  ", width, entry->set->info.name, entry->set->info.counter_count);
		output_terminal_text(stdout, entry->set->info.title);
		putchar('\n');
	}
	if (listing->count)
		printf("\nThese are the sets of %s (%s). --set NAME shows a set's counters.\n",
		       platform_of(listing->items)->name, platform_of(listing->items)->title);
}

static int
compare_definitions(const struct pq_counter *a, const struct pq_counter *b)
{
	int order = strcmp(a->name, b->name);

	order = order ? order : strcmp(a->unit, b->unit);
	return order ? order : strcmp(a->equation, b->equation);
}

static int
compare_entries(const void *first, const void *second)
{
	const struct list_entry *a = first, *b = second;
	int order = (int)a->rank - (int)b->rank;

	order = order ? order : compare_definitions(a->counter, b->counter);
	return order ? order : ORDER(a->order, b->order);
}

static void
print_holders(const struct list_entry *first, const struct list_entry *end, bool is_brief)
{
	int column = printf("    on %s:", platform_of(first)->name);

	for (const struct list_entry *entry = first; entry < end; entry++) {
		if (is_brief && entry - first == SETS_SHOWN) {
			printf(" and %td more", end - entry);
			break;
		}
		if (column + strlen(entry->set->info.name) >= LINE_COLUMNS)
			column = printf("\n       ");
		column += printf(" %s", entry->set->info.name);
	}
	putchar('\n');
}

static void
print_definition(const struct pq_counter *counter)
{
	printf("%s (", counter->name);
	output_terminal_text(stdout, output_format_unit(counter->unit));
	fputs(")\n    ", stdout);
	output_terminal_text(stdout, *counter->description ? counter->description : counter->title);
	fputs("\n    = ", stdout);
	output_terminal_text(stdout, counter->equation);
	putchar('\n');
}

void
list_print_counters(struct listing *listing, bool has_many_platforms)
{
	const struct list_entry *entry = listing->items, *end = entry + listing->count;

	if (listing->count)
		qsort(listing->items, listing->count, sizeof(*entry), compare_entries);
	while (entry < end) {
		const struct list_entry *last = entry + 1;

		while (last < end && last->rank == entry->rank &&
		       compare_definitions(last->counter, entry->counter) == 0)
			last++;
		print_definition(entry->counter);
		for (; entry < last; entry = end_of_platform(entry, last))
			print_holders(entry, end_of_platform(entry, last), has_many_platforms);
	}
}
