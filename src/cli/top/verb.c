/* perfquery-cli top: its options. */
#include "cli/top/top.h"

#include <unistd.h>

struct choices {
	bool has_format, is_without_counters;
	enum output_format format;
};

static int
parse(struct cli *cli, int argc, char **argv, struct top *top, struct choices *choices)
{
	static const struct option options[] = {
		CLI_MONITOR_OPTIONS,
		{ "no-counters", no_argument, NULL, 'N' },
		{ "count", required_argument, NULL, 'n' },
		{ "format", required_argument, NULL, 'f' },
		{ 0 },
	};

	for (int option; (option = cli_next_option(cli, argc, argv,
						   CLI_MONITOR_LETTERS "n:", options)) != -1;) {
		if (option == 'N')
			choices->is_without_counters = true;
		else if (option == 'n')
			top->interval_limit = cli_parse_number("-n", optarg, 1, UINT32_MAX);
		else if (option == 'f')
			choices->format = cli_parse_choice("--format", optarg, output_format_names);
		else if (cli_monitor_set_option(cli, &top->monitor, &top->choices, option, optarg))
			return -EINVAL;
		choices->has_format |= option == 'f';
	}
	if (optind < argc)
		cli_usage_error("top takes only options, not \"%s\"", argv[optind]);
	if (choices->is_without_counters && (top->choices.set || top->choices.counters))
		cli_usage_error("--no-counters does not go with -s or -e");
	return 0;
}

static int
run(struct cli *cli, int argc, char **argv)
{
	struct choices choices = { .format = OUTPUT_JSON };
	struct top top = { 0 };

	int ret = pq_monitor_init(&top.monitor);
	if (!ret)
		ret = parse(cli, argc, argv, &top, &choices);
	if (!ret)
		ret = pq_monitor_find_gpus(&top.monitor, top.choices.device);
	if (!ret && !choices.is_without_counters)
		ret = pq_monitor_choose_set(&top.monitor, top.choices.set, top.choices.counters);
	top_catch_stop(&top);
	if (!ret)
		ret = !choices.has_format && isatty(STDOUT_FILENO)
			      ? top_show_screen(&top)
			      : top_print_lines(&top, choices.format);
	if (ret)
		cli_say("%s", top.monitor.message);
	pq_monitor_release(&top.monitor);
	return ret ? CLI_FAILED : CLI_DONE;
}

const struct cli_verb cli_verb_top = {
	"top",
	"watch every GPU, its counters and its processes",
	"usage: perfquery-cli top [OPTION...]\n\n"
	"Shows each GPU's engines, frequency, OA counters and processes. When piped, it prints a\n"
	"line of JSON for each interval. Keys: s and S change the set, c turns the OA counters on\n"
	"or off, the arrows scroll them, q quits.\n\n"
	"  -s, --set NAME             the set to start with (default RenderBasic)\n"
	"  -e, --counters NAME,...    only these counters, which one set must hold\n"
	"  --no-counters              leave the OA unit to others, and let the GPU fall asleep\n"
	"  -I, --interval MS          time between samples (default 1000)\n"
	"  -n, --count N              stop after N intervals\n"
	"  --device GPU               a PCI address or node (default: every Intel GPU)\n"
	"  --xml FILE                 add the sets of your own file\n"
	"  --proc DIR                 the host's /proc, from inside a container\n"
	"  --format FORMAT            print table, csv or json, even on a terminal\n\n"
	"examples:\n"
	"  perfquery-cli top -e GpuBusy,EuActive\n"
	"  perfquery-cli top -I 500 -n 10 | jq .rows[0].engines\n",
	run,
};
