/* perfquery-cli list: finds the counters to show. */
#include "cli/list/list.h"

#include <fnmatch.h>
#include <strings.h>

#include "cli/cli.h"
#include "perfquery/usage/identify.h"
#include "util/nearest.h"

struct search {
	const char *pattern, *set_name, *device_name;
	ARRAY_OF(const char *) platforms;
	struct listing listing;
	struct nearest nearest_set, nearest_counter;
	bool has_set;
};

static void
add_platform(struct search *search, const char *name)
{
	array_for_each(known, &search->platforms) {
		if (strcasecmp(*known, name) == 0)
			return;
	}
	if (!array_push(&search->platforms, name))
		exit(cli_fail("out of memory"));
}

static void
add_all_platforms(struct search *search)
{
	for (size_t i = 0; pq_platform_get_name(i); i++)
		add_platform(search, pq_platform_get_name(i));
}

static int
add_local_platform(void *user, const struct pq_device_address *gpu)
{
	struct oa_platform platform;

	int ret = pq_identify_platform(gpu, &platform);
	if (ret != -ENOTSUP)
		add_platform(user, platform.name);
	while (ret == -EAGAIN && platform.def->max_eus &&
	       oa_platform_by_pci_id(&oa_builtin_tables, gpu->pci_id, platform.def->max_eus + 1,
				     &platform))
		add_platform(user, platform.name);
	return 0;
}

static bool
matches(const char *pattern, const char *text)
{
	return strpbrk(pattern, "*?[") ? fnmatch(pattern, text, FNM_CASEFOLD) == 0
				       : strcasestr(text, pattern) != NULL;
}

static enum list_rank
rank(const char *pattern, const struct pq_metric_set *set, const struct pq_counter *counter)
{
	if (!pattern || strcasecmp(pattern, counter->name) == 0 ||
	    oa_names_are_aliases(&set->catalog->sources, pattern, counter->name))
		return LIST_EXACT;
	if (matches(pattern, counter->name) || matches(pattern, counter->title))
		return LIST_IN_NAME;
	if (matches(pattern, counter->description) || strcasecmp(pattern, set->info.name) == 0)
		return LIST_ELSEWHERE;
	return LIST_NO_MATCH;
}

static int
search_set(struct search *search, const struct pq_metric_set *set)
{
	struct listing *listing = &search->listing;

	search->has_set = true;
	for (size_t i = 0; i < set->info.counter_count; i++) {
		const struct list_entry entry = { set, &set->counters[i],
						  rank(search->pattern, set, &set->counters[i]),
						  listing->count };

		if (entry.rank != LIST_NO_MATCH && !array_push(listing, entry))
			return cli_fail("out of memory");
		if (!listing->count)
			pq_nearest_offer(&search->nearest_counter, entry.counter->name);
	}
	return CLI_DONE;
}

static int
search_catalog(struct search *search, struct pq_catalog *catalog, bool is_only)
{
	const struct pq_metric_set *set;

	if (is_only && search->set_name)
		return pq_catalog_find_set(catalog, search->set_name, &set)
			       ? CLI_FAILED
			       : search_set(search, set);
	for (size_t i = 0; i < catalog->slots.count; i++) {
		const char *name = catalog->slots.items[i].entry->name;

		if (search->set_name && strcasecmp(name, search->set_name) != 0)
			pq_nearest_offer(&search->nearest_set, name);
		else if (pq_catalog_get_set(catalog, i, &set) || search_set(search, set))
			return CLI_FAILED;
	}
	return CLI_DONE;
}

static int
print(struct search *search, enum output_format format)
{
	if (!search->has_set)
		return cli_fail("no set \"%s\" on these platforms%s%s", search->set_name,
				pq_nearest_format(&search->nearest_set),
				oa_builtin_tables.has_intel_sets
					? ""
					: ". This build lacks Intel's sets: configure with "
					  "-Dmesa-source=DIR");
	if (!search->listing.count && search->pattern)
		return cli_fail("no counter matches \"%s\"%s", search->pattern,
				pq_nearest_format(&search->nearest_counter));

	if (format == OUTPUT_JSON)
		list_print_json(&search->listing);
	else if (format == OUTPUT_CSV)
		list_print_csv(&search->listing);
	else if (search->pattern || search->set_name)
		list_print_counters(&search->listing, search->platforms.count > 1);
	else if (search->platforms.count > 1)
		list_print_platforms(&search->listing);
	else
		list_print_sets(&search->listing);
	return CLI_DONE;
}

static int
list_device(struct cli *cli, struct search *search, enum output_format format)
{
	struct pq_device *device;

	if (pq_device_open(cli->context, search->device_name, &device))
		return CLI_FAILED;

	int status = search_catalog(search, pq_device_get_catalog(device), true);
	if (!status)
		status = print(search, format);
	pq_device_close(device);
	return status;
}

static int
list_platforms(struct cli *cli, struct search *search, enum output_format format)
{
	if (!search->platforms.count)
		pq_device_for_each(add_local_platform, search);
	if (!search->platforms.count)
		add_all_platforms(search);

	size_t count = search->platforms.count;
	struct pq_catalog **catalogs = calloc(count + 1, sizeof(*catalogs));
	int status = catalogs ? CLI_DONE : cli_fail("out of memory");

	for (size_t i = 0; !status && i < count; i++)
		status = pq_catalog_open(cli->context, search->platforms.items[i], &catalogs[i])
				 ? CLI_FAILED
				 : search_catalog(search, catalogs[i], count == 1);
	if (!status)
		status = print(search, format);
	for (size_t i = 0; catalogs && i < count; i++)
		pq_catalog_close(catalogs[i]);
	free(catalogs);
	return status;
}

static void
parse_platforms(struct search *search, char *names)
{
	for (char *name; (name = strsep(&names, ","));) {
		if (strcasecmp(name, "all") == 0)
			add_all_platforms(search);
		else
			add_platform(search, name);
	}
}

static int
run(struct cli *cli, int argc, char **argv)
{
	static const struct option options[] = {
		{ "platform", required_argument, NULL, 'p' },
		{ "set", required_argument, NULL, 's' },
		{ "device", required_argument, NULL, 'd' },
		{ "xml", required_argument, NULL, 'x' },
		{ "format", required_argument, NULL, 'f' },
		{ 0 },
	};
	struct search search = { 0 };
	enum output_format format = OUTPUT_TABLE;

	for (int option; (option = cli_next_option(cli, argc, argv, "s:", options)) != -1;) {
		if (option == 'p')
			parse_platforms(&search, optarg);
		else if (option == 's')
			search.set_name = optarg;
		else if (option == 'd')
			search.device_name = optarg;
		else if (option == 'x')
			cli_load_xml(cli, optarg);
		else
			format = cli_parse_choice("--format", optarg, output_format_names);
	}
	if (argc - optind > 1)
		cli_usage_error("list takes one pattern; quote it if it has spaces");
	if (search.device_name && search.platforms.count)
		cli_usage_error("give --device or --platform, not both");
	search.pattern = argv[optind];
	search.nearest_counter.wanted = search.pattern ? search.pattern : "";
	search.nearest_set.wanted = search.set_name;

	int status = search.device_name ? list_device(cli, &search, format)
					: list_platforms(cli, &search, format);
	free(search.platforms.items);
	free(search.listing.items);
	return status;
}

const struct cli_verb cli_verb_list = {
	"list",
	"show sets and counters, with units and equations",
	"usage: perfquery-cli list [PATTERN] [OPTION...]\n\n"
	"Shows the counters whose name or description holds PATTERN, in any letter case. With\n"
	"* or ? it must match a whole name. It needs no GPU.\n\n"
	"  --platform P[,P...]  or \"all\" (default: this machine's GPUs, else all)\n"
	"  -s, --set NAME       only this set\n"
	"  --device GPU         just what that GPU has, without its fused-off units\n"
	"  --xml FILE           add the sets of your own file\n"
	"  --format FORMAT      table, csv or json\n\n"
	"examples:\n"
	"  perfquery-cli list --platform all\n"
	"  perfquery-cli list --platform sklgt2 --set RenderBasic\n"
	"  perfquery-cli list sampler --platform tglgt2\n",
	run,
};
