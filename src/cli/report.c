/* perfquery-cli report: prints a recording through one of the views of src/analysis. */
#include "analysis/budget/budget.h"
#include "analysis/stacks/views.h"
#include "analysis/views/views.h"
#include "cli/cli.h"
#include "cli/destination.h"
#include "cli/input.h"
#include "cli/options.h"
#ifdef HAVE_HTML
#include "analysis/html/html.h"
#endif

enum {
	OPTION_BY = 256,
	OPTION_FORMAT,
	OPTION_FRAMES,
	OPTION_TIME,
	OPTION_XML,
	OPTION_FACTS,
	OPTION_SORT,
	OPTION_LIMIT,
	OPTION_RULES,
	OPTION_BUDGET,
	OPTION_NO_PICTURES,
	OPTION_FLAME,
	OPTION_SCENE,
	OPTION_STUTTERS,
};

enum format {
	FORMAT_TRACE = OUTPUT_JSON + 1,
	FORMAT_HTML,
	FORMAT_FOLDED,
};

#define MAX_BUDGETS 64

struct report {
	struct budget budgets[MAX_BUDGETS];
	size_t budget_count;
	enum budget_verdict worst;
	const char *path, *output_path;
	const struct view *view;
	size_t format;
	struct view_request request;
	struct folded_request folded;
	const char *folded_option; /* the last that was given */
};

static const char help[] =
	"usage: perfquery-cli report [FILE] [OPTION...]\n"
	"\n"
	"Print a recording of perfquery-cli, i915-perf-recorder or xe-perf-recorder. FILE may be\n"
	"compressed with gzip or zstd, or be - for a pipe. It is perfquery.record if not given.\n"
	"\n"
	"  --by VIEW          what a row is; the recording suggests one\n"
	"  -e COUNTER,...     only these counters\n"
	"  --frames A-B       only these frames, counted from 0\n"
	"  --time A-B         only this part, in seconds from the start, or with ms, us or ns\n"
	"  --facts            list the kernel, driver, command and environment instead\n"
	"  --format FORMAT    table, csv, json, trace (for Perfetto), html, or folded (for flame\n"
	"                     graphs)\n"
	"  --flame cpu|gpu    folded: the CPU's time, or the GPU's under the stacks that asked\n"
	"  --scene A-B        folded: only these scenes\n"
	"  --stutters         folded: what the stutters took beyond the frames around them\n"
	"  --no-pictures      leave the recording's thumbnails out of the page\n"
	"  -o FILE            write there, not to the standard output\n"
	"  --xml FILE         metric definitions, for another tool's recording of a custom set\n"
	"  --sort cost|time   the order of calls, functions, shaders, scopes, frames and "
	"scenes\n"
	"  --limit N          only the N costliest of them; 0 for all (calls: 50000)\n"
	"  --rules FILE       bottleneck rules of your own\n"
	"  --budget NAME=LIMIT\n"
	"                     hold the steady frames to a limit: frame_p50, frame_p99, stutters,\n"
	"                     draws, dispatches, uploaded_bytes, compiles, syncs, state_changes "
	"or\n"
	"                     a counter; exit with 3 if one is over, 4 if the recording cannot "
	"tell\n"
	"\n"
	"Views: total context sample scene frame scope call function shader pass site submission "
	"batch process line source launch process-units batch-units finding experiment\n"
	"\n"
	"Examples:\n"
	"  perfquery-cli report app.record --by context\n"
	"  perfquery-cli report app.record --by sample -e EuActive --time 1-2 --format csv\n"
	"  perfquery-cli report app.record --budget frame_p99=16.6ms --budget draws=2000\n"
	"  zstdcat app.record.zst | perfquery-cli report - --format trace -o app.json\n";

static void
add_budget(struct report *report, const char *text)
{
	const char *error = report->budget_count < MAX_BUDGETS
				    ? budget_parse(text, &report->budgets[report->budget_count++])
				    : "there are too many";

	if (error)
		cli_usage_error("--budget %s: %s", text, error);
}

static void
set_folded_option(struct report *report, int letter)
{
	static const char *const kinds[] = { [FLAME_CPU] = "cpu", [FLAME_GPU] = "gpu", NULL };

	report->folded_option = letter == OPTION_FLAME	 ? "--flame"
				: letter == OPTION_SCENE ? "--scene"
							 : "--stutters";
	if (letter == OPTION_FLAME)
		report->folded.kind = (enum flame_kind)cli_parse_choice("--flame", optarg, kinds);
	else if (letter == OPTION_SCENE)
		report->folded.scenes = cli_parse_frames("--scene", optarg);
	else
		report->folded.is_excess = true;
}

static void
parse(struct cli *cli, struct report *report, int argc, char **argv)
{
	static const char *const formats[] = { "table", "csv",	  "json", "trace",
					       "html",	"folded", NULL };
	static const struct option options[] = {
		{ "by", required_argument, NULL, OPTION_BY },
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "frames", required_argument, NULL, OPTION_FRAMES },
		{ "time", required_argument, NULL, OPTION_TIME },
		{ "xml", required_argument, NULL, OPTION_XML },
		{ "facts", no_argument, NULL, OPTION_FACTS },
		{ "counters", required_argument, NULL, 'e' },
		{ "output", required_argument, NULL, 'o' },
		{ "sort", required_argument, NULL, OPTION_SORT },
		{ "limit", required_argument, NULL, OPTION_LIMIT },
		{ "rules", required_argument, NULL, OPTION_RULES },
		{ "budget", required_argument, NULL, OPTION_BUDGET },
		{ "no-pictures", no_argument, NULL, OPTION_NO_PICTURES },
		{ "flame", required_argument, NULL, OPTION_FLAME },
		{ "scene", required_argument, NULL, OPTION_SCENE },
		{ "stutters", no_argument, NULL, OPTION_STUTTERS },
		{ 0 },
	};
	struct view_request *request = &report->request;
	const char *names[VIEWS_MAX + 1], *format = NULL;

	views_list_names(names, "");
	for (int letter; (letter = cli_next_option(cli, argc, argv, "e:o:", options)) != -1;) {
		if (letter == OPTION_BY)
			report->view = view_find(names[cli_parse_choice("--by", optarg, names)]);
		else if (letter == OPTION_FACTS)
			report->view = &view_of_facts;
		else if (letter == OPTION_FORMAT)
			format = optarg;
		else if (letter == OPTION_FRAMES)
			request->frames = cli_parse_frames("--frames", optarg);
		else if (letter == OPTION_TIME)
			request->time_ns = cli_parse_times("--time", optarg);
		else if (letter == OPTION_XML)
			cli_load_xml(cli, optarg);
		else if (letter == 'e')
			request->counters = cli_parse_counters(cli, optarg);
		else if (letter == 'o')
			report->output_path = optarg;
		else if (letter == OPTION_SORT)
			request->sort = optarg;
		else if (letter == OPTION_LIMIT)
			request->limit = optarg;
		else if (letter == OPTION_NO_PICTURES)
			request->omits_pictures = true;
		else if (letter == OPTION_BUDGET)
			add_budget(report, optarg);
		else if (letter >= OPTION_FLAME && letter <= OPTION_STUTTERS)
			set_folded_option(report, letter);
		else
			request->rules = optarg;
	}
	if (argc - optind > 1)
		cli_usage_error("report reads one recording; `diff` compares two");
	report->path = optind < argc ? argv[optind] : "perfquery.record";
	report->format = cli_output_has_suffix(report->output_path, ".html")
				 ? FORMAT_HTML
				 : (size_t)cli_output_guess_format(report->output_path);
	if (cli_output_has_suffix(report->output_path, ".folded"))
		report->format = FORMAT_FOLDED;
	if (format)
		report->format = cli_parse_choice("--format", format, formats);
	if (report->folded_option && report->format != FORMAT_FOLDED)
		cli_usage_error("%s goes with --format folded", report->folded_option);
	if (report->budget_count &&
	    (report->view || request->counters || report->format >= FORMAT_TRACE))
		cli_usage_error("--budget has rows of its own: as a table, CSV or JSON, with no "
				"--by or -e");
}

static bool
has_findings(const struct report *report)
{
	return report->format == OUTPUT_TABLE &&
	       oa_words_include("total process scene frame function shader scope call",
				report->view->name);
}

static int
print_rows(struct cli *cli, const struct report *report, FILE *file)
{
	struct row_sink *sink = output_open(file, (enum output_format)report->format);
	int ret = sink ? views_report(report->view, &report->request, sink,
				      has_findings(report) ? file : NULL)
		       : pq_fail_memory(cli->context);

	output_close(sink);
	return ret;
}

static int
print_budgets(struct cli *cli, struct report *report, FILE *file)
{
	struct row_sink *sink = output_open(file, (enum output_format)report->format);
	int ret = sink ? budgets_check(&report->request, report->budgets, report->budget_count,
				       sink, &report->worst)
		       : pq_fail_memory(cli->context);

	output_close(sink);
	return ret;
}

static int
get_budget_status(const struct report *report)
{
	if (report->worst == BUDGET_WITHIN)
		return CLI_DONE;
	cli_say(report->worst == BUDGET_OVER
			? "over budget"
			: "the recording cannot tell whether every budget is kept");
	return report->worst == BUDGET_OVER ? CLI_OVER_LIMIT : CLI_UNDECIDED;
}

static int
print(struct cli *cli, struct report *report, FILE *file)
{
	if (report->budget_count)
		return print_budgets(cli, report, file);
	if (report->format == FORMAT_TRACE)
		return views_write_trace(&report->request, file);
	if (report->format == FORMAT_FOLDED)
		return folded_write(&report->request, &report->folded, file);
	if (report->format != FORMAT_HTML)
		return print_rows(cli, report, file);
#ifdef HAVE_HTML
	return html_write_report(&report->request, file, NULL);
#else
	return pq_fail(cli->context, -ENOTSUP,
		       "this build cannot write HTML; configure it with -Dhtml=enabled");
#endif
}

static int
run(struct cli *cli, int argc, char **argv)
{
	struct report report = { .request.context = cli->context };
	struct pq_reader *header;

	parse(cli, &report, argc, argv);
	report.request.input = cli_input_open(cli, report.path, true);
	if (!report.request.input || view_read_header(&report.request, &header)) {
		cli_input_close(report.request.input);
		return CLI_FAILED;
	}

	const char *suggested = pq_reader_get_fact(header, "view");
	const char *writer = pq_reader_get_fact(header, "writer");
	if (!suggested && writer && strcmp(writer, "telemetry") == 0)
		suggested = "frame";
	if (!report.view)
		report.view = view_find(suggested && view_find(suggested) ? suggested : "total");
	report.request.usual_counters = pq_reader_get_fact(header, "counters");
	if (!report.view->reads_once || report.format >= FORMAT_TRACE || has_findings(&report) ||
	    view_is_of_command(header))
		cli_input_keep(report.request.input);

	struct destination output;
	int status = destination_open(cli, &output, report.output_path, NULL, &report.path, 1);
	if (!status)
		status = destination_close(&output, print(cli, &report, output.file));
	pq_reader_close(header);
	cli_input_close(report.request.input);
	return status ? status : get_budget_status(&report);
}

const struct cli_verb cli_verb_report = {
	.name = "report",
	.summary = "print a recording",
	.help = help,
	.run = run,
};
