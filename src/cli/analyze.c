/* `analyze`: chooses counters, records a command, and writes the page. */
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/html/html.h"
#include "analysis/rules/rules.h"
#include "cli/cli.h"
#include "cli/destination.h"
#include "cli/input.h"
#include "cli/record.h"
#include "perfquery/oa/claim.h"

struct analysis {
	struct record_request record;
	struct cli *cli;
	const char *page, *rules;
	int page_status;
	char set_names[256];
};

/* Only beginning a query shows whether the kernel lets this user count. */
static int
try_set(struct pq_device *device, const struct pq_metric_set *set)
{
	struct pq_batch *batch = NULL;
	struct pq_sampler *sampler = NULL;
	struct pq_query *query = NULL;

	int ret = pq_batch_create(device, &batch);
	if (!ret) {
		const struct pq_sampler_options options = { sizeof(options),
							    pq_batch_get_sink(batch) };

		ret = pq_sampler_create(device, &options, &sampler);
	}
	ret = ret ? ret : pq_query_create(sampler, set, &query);
	ret = ret ? ret : pq_query_begin(query);
	ret = ret ? ret : pq_query_end(query);
	pq_query_destroy(query);
	pq_sampler_destroy(sampler);
	pq_batch_destroy(batch);
	return ret;
}

/* Lists the sets that check the rules and can be counted. The first must be. */
static int
list_sets(struct analysis *analysis, struct pq_context *context, struct pq_device *device)
{
	const struct pq_metric_set *sets[RULES_MAX_SETS];
	char *names = analysis->set_names;
	struct rules *rules;

	int ret = rules_open(context, analysis->rules, &rules);
	if (ret)
		return ret;

	size_t count = rules_choose_sets(rules, pq_device_get_catalog(device), sets);
	rules_close(rules);
	ret = count ? try_set(device, sets[0]) : -EINVAL;
	for (size_t i = 0, length = 0; !ret && i < count; i++) {
		if (length + strlen(sets[i]->info.name) + 1 < sizeof(analysis->set_names) &&
		    (!i || try_set(device, sets[i]) == 0))
			length += sprintf(names + length, "%s%s", i ? "," : "", sets[i]->info.name);
	}
	return ret;
}

static void
choose_set(struct analysis *analysis)
{
	struct recorder_options *recording = &analysis->record.options;
	struct oa_error error = { "" };
	const struct pq_context_options options = { sizeof(options), view_keep_error, &error };
	struct pq_context *context = NULL;
	struct pq_device *device = NULL;

	int ret = pq_context_create(&options, &context);
	ret = ret ? ret : pq_device_open(context, recording->device_name, &device);
	recording->keeps_batches = !ret;
	if (!recording->set_name) {
		ret = ret ? ret : list_sets(analysis, context, device);
		recording->set_name = ret ? "Portable" : analysis->set_names;
		/* The program may well draw with another GPU. */
		recording->call_flags |= CAPTURE_MAY_FALL_BACK;
		if (ret == -ENODEV && !device && !recording->device_name)
			cli_say("no Intel GPU here: recording times and portable counters");
		else if (ret)
			cli_say("recording times and portable counters only: %s", error.message);
	}
	pq_device_close(device);
	pq_context_destroy(context);
}

static int
write_page(const struct analysis *analysis, bool is_summary_due)
{
	const char *recording = analysis->record.options.path;
	struct destination page;
	int status = destination_open(analysis->cli, &page, analysis->page, analysis->record.user,
				      &recording, 1);

	if (!status) {
		const struct view_request request = {
			.context = analysis->cli->context,
			.input = cli_input_open(analysis->cli, recording, false),
			.rules = analysis->rules,
		};
		FILE *summary = is_summary_due ? stderr : NULL;

		status = destination_close(
			&page,
			request.input ? html_write_report(&request, page.file, summary) : -EIO);
		cli_input_close(request.input);
	}
	if (status)
		return cli_fail("there is no page, but the recording is in %s", recording);
	cli_say("open %s in a browser", analysis->page);
	return CLI_DONE;
}

static void
on_written(void *data, bool is_summary_due)
{
	struct analysis *analysis = data;

	analysis->page_status = write_page(analysis, is_summary_due);
}

/* Before the program runs, and leaves no trace. */
static int
check_page(const struct analysis *analysis)
{
	struct destination page;
	struct stat status;

	/* A FIFO's reader would take our closing it for the end. */
	if (!stat(analysis->page, &status) && S_ISFIFO(status.st_mode))
		return CLI_DONE;
	if (destination_open(analysis->cli, &page, analysis->page, analysis->record.user, NULL, 0))
		return CLI_FAILED;
	destination_close(&page, -ENODATA);
	return CLI_DONE;
}

static void
parse(struct cli *cli, int argc, char **argv, struct analysis *analysis)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "set", required_argument, NULL, 's' },
		{ "frames", required_argument, NULL, 'f' },
		{ "detail", required_argument, NULL, 'D' },
		{ "no-pictures", no_argument, NULL, 'P' },
		{ "lines", required_argument, NULL, 'l' },
		{ "rules", required_argument, NULL, 'r' },
		{ "device", required_argument, NULL, 'd' },
		{ "user", required_argument, NULL, 'u' },
		{ "xml", required_argument, NULL, 'x' },
		{ "no-stacks", no_argument, NULL, 'S' },
		{ "debuginfod", no_argument, NULL, 'G' },
		RECORD_RANGE_OPTIONS,
		{ 0 },
	};
	static const char *const details[] = { "sampled", "all", NULL };
	struct recorder_options *recording = &analysis->record.options;
	bool details_all = false, omits_pictures = false;

	for (int letter; (letter = cli_next_option(cli, argc, argv, "+o:s:", options)) != -1;) {
		if (letter == 'o')
			analysis->page = optarg;
		else if (letter == 's')
			recording->set_name = optarg;
		else if (letter == 'f')
			record_set_frames(recording, optarg);
		else if (letter >= RECORD_DELAY)
			record_set_range_option(recording, letter);
		else if (letter == 'D')
			details_all = cli_parse_choice("--detail", optarg, details);
		else if (letter == 'P')
			omits_pictures = true;
		else if (letter == 'S')
			recording->wants_stacks = false;
		else if (letter == 'G')
			recording->may_download = true;
		else if (letter == 'l')
			record_add_lines(recording, optarg);
		else if (letter == 'r')
			analysis->rules = optarg;
		else if (letter == 'd')
			recording->device_name = optarg;
		else if (letter == 'u')
			analysis->record.user = optarg;
		else
			cli_load_xml(cli, optarg);
	}
	if (details_all && recording->set_name && strchr(recording->set_name, ','))
		cli_usage_error("--detail all measures every frame with one set, not with \"%s\"",
				recording->set_name);
	recording->call_flags |= CAPTURE_STATE | (details_all ? 0 : CAPTURE_LIGHT) |
				 (details_all || omits_pictures ? 0 : CAPTURE_PICTURES);
	recording->command = cli_take_command(cli, argc, argv);
}

/* A mistake would otherwise show only after the program has run. Warnings come then. */
static int
check_rules(const char *path)
{
	struct oa_error error = { "out of memory" };
	const struct pq_context_options options = { sizeof(options), view_keep_error, &error };
	struct pq_context *context = NULL;
	struct rules *rules = NULL;

	int ret = pq_context_create(&options, &context);
	ret = ret ? ret : rules_open(context, path, &rules);
	rules_close(rules);
	pq_context_destroy(context);
	return ret ? cli_fail("%s", error.message) : CLI_DONE;
}

static int
run(struct cli *cli, int argc, char **argv)
{
	struct analysis analysis = {
		.record = { .options = { .output = RECORDER_TO_PATH,
					 .calls = "*",
					 .wants_stacks = true,
					 .wants_frames = true },
			    .on_written = on_written,
			    .data = &analysis },
		.cli = cli,
		.page = "report.html",
		.page_status = CLI_FAILED,
	};
	struct recorder_outcome outcome;
	char path[PATH_MAX];

	parse(cli, argc, argv, &analysis);

	if (check_rules(analysis.rules) || check_page(&analysis))
		return CLI_FAILED;

	char **command = analysis.record.options.command;
	if (!command[1] && strcmp(command[-1], "--") != 0 &&
	    cli_output_has_suffix(*command, ".record")) {
		analysis.record.options.path = *command;
		free(analysis.record.options.lines);
		return access(*command, R_OK)
			       ? cli_fail("cannot open %s: %s", *command, strerror(errno))
			       : write_page(&analysis, true);
	}

	size_t length = strlen(analysis.page);
	length -= cli_output_has_suffix(analysis.page, ".html") ? strlen(".html") : 0;
	snprintf(path, sizeof(path), "%.*s.record", (int)length, analysis.page);
	analysis.record.options.path = path;
	analysis.record.options.product = analysis.page;
	pq_oa_claim_all(cli->context);
	choose_set(&analysis);

	int status = record_run(cli, &analysis.record, &outcome);
	free(analysis.record.options.lines);
	return status ? status : analysis.page_status;
}

const struct cli_verb cli_verb_analyze = {
	.name = "analyze",
	.summary = "record a program and write a page that explains its frames",
	.help = "usage: perfquery-cli analyze [OPTION...] -- COMMAND\n"
		"       perfquery-cli analyze [-o FILE] [--rules FILE] NAME.record\n"
		"\n"
		"Records the GL or Vulkan calls, batches and counters of COMMAND, and writes one "
		"HTML\n"
		"page that needs no server. Without an Intel GPU, or without privilege, it uses\n"
		"portable counters. The recording stays beside the page, with .record for .html.\n"
		"\n"
		"  -o, --output FILE  the page (report.html)\n"
		"  --frames A-B       only these frames, counting from 0\n" RECORD_RANGE_HELP
		"  --detail sampled|all\n"
		"                     measure each call and draw in a few frames, or in all,\n"
		"                     which slows the program; sampled if not given\n"
		"  --no-pictures      take no thumbnails of what the program draws\n"
		"  -s, --set SET,...  these sets of counters, by turns, in place of those chosen\n"
		"  --no-stacks        leave out call sites and sampled stacks\n"
		"  --debuginfod       download missing debug files from DEBUGINFOD_URLS\n"
		"  --lines SPEC       also time the lines of OpenCL kernels, as for record\n"
		"  --rules FILE       bottleneck rules of your own\n"
		"  --device GPU       a PCI address or a node in /dev/dri\n"
		"  --xml FILE         metric sets of your own\n"
		"  --user NAME        as root: run COMMAND as NAME, not as whoever called sudo\n"
		"\n"
		"Examples:\n"
		"  perfquery-cli analyze -o report.html -- ./app\n"
		"  perfquery-cli analyze --delay 30 --duration 10 -- ./game\n"
		"  perfquery-cli analyze --frames 200-260 -s RenderPipeProfile -- ./app\n",
	.run = run,
};
