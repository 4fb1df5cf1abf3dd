/* perfquery-cli stat: the options, and the passes that they take. */
#include "cli/stat/stat.h"

#include "analysis/findings/print.h"
#include "cli/options.h"
#include "perfquery/plan/plan.h"

enum {
	FORMAT = 256,
	DEVICE,
	XML,
	BY,
	INTERVAL_COUNT,
	RULES,
	USER,
};

static const struct option options[] = {
	{ "set", required_argument, NULL, 's' },
	{ "counters", required_argument, NULL, 'e' },
	{ "all", no_argument, NULL, 'a' },
	{ "interval", required_argument, NULL, 'I' },
	{ "repeat", required_argument, NULL, 'r' },
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, FORMAT },
	{ "device", required_argument, NULL, DEVICE },
	{ "xml", required_argument, NULL, XML },
	{ "by", required_argument, NULL, BY },
	{ "interval-count", required_argument, NULL, INTERVAL_COUNT },
	{ "rules", required_argument, NULL, RULES },
	{ "user", required_argument, NULL, USER },
	{ 0 },
};

struct request {
	const char *set_name, *counters, *device_name, *output_path, *rules_path, *format;
};

static void
set_option(int option, struct request *request, struct stat_job *job)
{
	static const char *const groupings[] = { "total", "context", "process", NULL };

	switch (option) {
	case 's':
		request->set_name = optarg;
		break;
	case 'e':
		request->counters = job->asked_names = cli_parse_counters(job->cli, optarg);
		break;
	case 'a':
		job->recording.is_system_wide = true;
		break;
	case 'I':
		job->recording.interval_ns =
			cli_parse_number("-I", optarg, 1, INT32_MAX) * NS_PER_MS;
		break;
	case 'r':
		job->repeat_count = cli_parse_number("-r", optarg, 1, 1000000);
		break;
	case 'o':
		request->output_path = optarg;
		break;
	case FORMAT:
		request->format = optarg;
		break;
	case DEVICE:
		request->device_name = optarg;
		break;
	case XML:
		cli_load_xml(job->cli, optarg);
		break;
	case BY:
		job->grouping = cli_parse_choice("--by", optarg, groupings);
		break;
	case INTERVAL_COUNT:
		job->recording.interval_limit =
			cli_parse_number("--interval-count", optarg, 1, UINT64_MAX);
		break;
	case USER:
		job->user = optarg;
		break;
	default:
		request->rules_path = optarg;
	}
}

static void
check_usage(const struct stat_job *job)
{
	if (job->repeat_count > 1 && (job->recording.interval_ns || job->grouping != TOTALS_WHOLE))
		cli_usage_error("-r averages totals, so it cannot go with -I or --by");
	if (job->repeat_count > 1 && !job->recording.command)
		cli_usage_error("-r needs a command to repeat");
	if (job->recording.interval_limit &&
	    (!job->recording.interval_ns || job->recording.command))
		cli_usage_error("--interval-count goes with -a and -I, and no command");
	if (job->grouping == TOTALS_BY_CONTEXT && !job->recording.is_system_wide)
		cli_usage_error("--by context divides the whole GPU's counts, so it needs -a");
	if (job->grouping == TOTALS_BY_PROCESS && job->recording.is_system_wide)
		cli_usage_error("--by process divides a command's counts, so it cannot go with -a");
}

/* A counter that is named twice, perhaps by an alias, is shown once. */
static int
add_counter(struct stat_job *job, size_t pass, size_t index)
{
	array_for_each(known, &job->counters) {
		if (known->pass == pass && known->index == index)
			return CLI_DONE;
	}
	return array_push(&job->counters, (struct stat_counter){ .pass = pass, .index = index })
		       ? CLI_DONE
		       : cli_fail("out of memory");
}

static int
add_pass(struct stat_job *job, const struct pq_metric_set *set)
{
	return array_push(&job->passes, (struct stat_pass){ .set = set })
		       ? CLI_DONE
		       : cli_fail("out of memory");
}

static int
choose_from_set(const struct request *request, struct stat_job *job)
{
	struct pq_catalog *catalog = pq_device_get_catalog(job->device);
	const struct pq_metric_set *set;

	if (request->set_name ? pq_catalog_find_set(catalog, request->set_name, &set)
			      : pq_catalog_get_default_set(catalog, &set))
		return CLI_FAILED;

	const struct view_request selection = { job->cli->context, .counters = request->counters };
	size_t indexes[OA_SET_MAX_COUNTERS];
	int count = view_select_counters(&selection, set, indexes);
	if (count < 0)
		return cli_fail("without -s, every set is searched");

	int status = add_pass(job, set);
	for (int i = 0; !status && i < count; i++)
		status = add_counter(job, 0, indexes[i]);
	return status;
}

static int
choose_by_plan(const struct request *request, struct stat_job *job)
{
	const struct pq_metric_set *set;
	struct pq_plan *plan;
	size_t pass, index;
	int status = CLI_DONE;

	if (pq_plan_create_from_list(
		    pq_device_get_catalog(job->device), request->counters,
		    job->recording.is_system_wide ? PQ_PLAN_STREAM : PQ_PLAN_QUERIES, &plan))
		return CLI_FAILED;
	for (size_t i = 0; !status && (set = pq_plan_get_pass(plan, i)); i++)
		status = add_pass(job, set);
	for (size_t i = 0; !status && !pq_plan_locate(plan, i, &pass, &index); i++)
		status = add_counter(job, pass, index);
	pq_plan_destroy(plan);
	if (!status && job->passes.count > 1 &&
	    (!job->recording.command || job->recording.interval_ns ||
	     job->grouping != TOTALS_WHOLE))
		return cli_fail(
			"no one set has all these counters (they need %s, %s%s), and passes "
			"need a command to run again, without -I or --by",
			job->passes.items[0].set->info.name, job->passes.items[1].set->info.name,
			job->passes.count > 2 ? " and more" : "");
	return status;
}

static void
print_findings(const struct stat_job *job, FILE *file)
{
	struct findings findings = { .rules = job->rules, .verb = "perfquery-cli stat" };
	bool has_totals = false;

	array_for_each(pass, &job->passes) {
		if (pass->sum)
			findings_add_totals(&findings, pass->sum);
		has_totals |= pass->sum != NULL;
	}
	if (has_totals)
		findings_print(file, &findings);
}

static int
measure_to_output(const char *path, enum output_format format, struct stat_job *job)
{
	bool has_lines = job->recording.interval_ns && format == OUTPUT_JSON;
	int command_status = 0;

	if (destination_open(job->cli, &job->output, path, job->user, NULL, 0))
		return CLI_FAILED;
	job->sink = output_open(job->output.file, has_lines ? OUTPUT_JSON_LINES : format);

	int status = job->sink ? stat_measure(job, &command_status) : cli_fail("out of memory");
	if (!status && format == OUTPUT_TABLE)
		print_findings(job, job->output.file);
	output_close(job->sink);
	/* A failure to write rows has been said. */
	if (status)
		clearerr(job->output.file);
	status = destination_close(&job->output, status ? -ECANCELED : 0);
	return command_status ? command_status : status;
}

static int
prepare(const struct request *request, enum output_format format, struct stat_job *job)
{
	if ((format == OUTPUT_TABLE &&
	     rules_open(job->cli->context, request->rules_path, &job->rules)) ||
	    pq_device_open(job->cli->context, request->device_name, &job->device))
		return CLI_FAILED;
	if (job->grouping == TOTALS_BY_CONTEXT &&
	    !job->device->gpu.platform.generation->context_mask)
		return cli_fail("Haswell's samples do not say which context ran; use `stat --by "
				"process -- CMD`");

	int status = request->counters && !request->set_name ? choose_by_plan(request, job)
							     : choose_from_set(request, job);
	job->recording.device = job->device;
	array_for_each(pass, &job->passes) {
		if (!status &&
		    oa_gpu_get_format(&job->device->gpu, pass->set->linked.format)->is_media &&
		    (!job->recording.is_system_wide || job->grouping != TOTALS_WHOLE))
			status = cli_fail(
				"set %s counts the media engines as a whole: use -a, without --by",
				pass->set->info.name);
	}
	return status;
}

static int
run_stat(struct cli *cli, int argc, char **argv)
{
	struct stat_job job = { cli, .recording.output = RECORDER_TO_READER, .repeat_count = 1 };
	struct request request = { 0 };

	for (int option;
	     (option = cli_next_option(cli, argc, argv, "+s:e:aI:r:o:", options)) != -1;)
		set_option(option, &request, &job);
	if (!job.recording.is_system_wide || optind < argc)
		job.recording.command = cli_take_command(cli, argc, argv);
	check_usage(&job);

	enum output_format format =
		request.format ? cli_parse_choice("--format", request.format, output_format_names)
			       : cli_output_guess_format(request.output_path);
	int status = prepare(&request, format, &job);
	if (!status)
		status = measure_to_output(request.output_path, format, &job);
	array_for_each(pass, &job.passes)
		pq_result_destroy(pass->sum);
	array_for_each(sentence, &job.missing)
		free(*sentence);
	free(job.missing.items);
	free(job.passes.items);
	free(job.counters.items);
	rules_close(job.rules);
	pq_device_close(job.device);
	return status;
}

const struct cli_verb cli_verb_stat = {
	.name = "stat",
	.summary = "count what a command, or the whole GPU, does",
	.help = "usage: perfquery-cli stat [OPTION...] -- CMD [ARG...]\n"
		"       perfquery-cli stat -a [OPTION...] [-- CMD [ARG...]]\n"
		"\n"
		"Prints the GPU counts of CMD and its children.\n"
		"\n"
		"  -s, --set SET          the metric set (default: RenderBasic)\n"
		"  -e, --counters A,B,... these counters, from any sets; CMD runs once for each "
		"set\n"
		"  -a, --all              count the whole GPU, until CMD ends or until Ctrl-C\n"
		"  -I, --interval MS      print the counts of every MS milliseconds\n"
		"      --interval-count N stop after N intervals\n"
		"  -r, --repeat N         run CMD N times; print means and standard deviations\n"
		"      --by GROUP         total (default), process, or with -a context\n"
		"  -o, --output FILE      write there, not to standard output\n"
		"      --format FORMAT    table (default), csv or json\n"
		"      --device GPU       a PCI address or a node in /dev/dri\n"
		"      --xml FILE         load more sets and counters\n"
		"      --rules FILE       other rules for the findings under the table\n"
		"      --user NAME        as root: run CMD as NAME, not as whoever called sudo\n"
		"\n"
		"Examples:\n"
		"  perfquery-cli stat -- glmark2\n"
		"  perfquery-cli stat -e GpuTime,EuActive,L3Misses -r 5 -- ./app\n"
		"  perfquery-cli stat -a -I 1000 -e GpuBusy --by context --format json\n",
	.run = run_stat,
};
