/* perfquery-cli diff: whether anything got slower. */
#include "analysis/diff/diff.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "analysis/statistics.h"
#include "analysis/views/views.h"
#include "cli/cli.h"
#include "cli/destination.h"
#include "cli/diff/runs.h"
#include "cli/input.h"
#include "cli/options.h"
#ifdef HAVE_HTML
#include "analysis/html/html.h"
#endif

/* With neither -r nor --time-limit, rounds may go on until both of these are reached. */
#define USUAL_TIME_LIMIT_NS (120 * NS_PER_S)
#define USUAL_ROUNDS 10

enum format {
	FORMAT_HTML = OUTPUT_JSON + 1,
	FORMAT_MARKDOWN,
};

enum {
	OPTION_BY = 256,
	OPTION_FAIL_ABOVE,
	OPTION_FORMAT,
	OPTION_FRAMES,
	OPTION_KEEP,
	OPTION_MARGIN,
	OPTION_NOISE,
	OPTION_RECORD,
	OPTION_RUN,
	OPTION_TIME,
	OPTION_TIME_LIMIT,
	OPTION_USER,
	OPTION_XML,
};

struct job {
	struct diff_request request;
	struct runs runs;
	bool runs_commands;
	size_t rounds; /* -r, or 0 */
	uint64_t time_limit_ns;
	struct rows rows; /* of the latest comparison */
	struct diff_verdict verdict;
	size_t format;
	const char *output_path;
	struct view_input *inputs[2 * DIFF_MAX_RUNS];
	char *paths[2 * DIFF_MAX_RUNS];
	size_t input_count;
};

static const char help[] =
	"usage: perfquery-cli diff [OPTION...] BEFORE AFTER\n"
	"       perfquery-cli diff --run [OPTION...] 'COMMAND BEFORE' 'COMMAND AFTER'\n"
	"\n"
	"Give each change a confidence interval and a verdict: same, faster, slower or too noisy.\n"
	"A side is a recording, or a folder with a recording of each run. Counts need one run a\n"
	"side. Small changes in time need more, best made in turns, as --run does.\n"
	"\n"
	"  --by VIEW             function, shader, pass, frame, scope, total, process, ...\n"
	"  -e COUNTER,...        compare only these counters, or draws, dispatches, compiles,\n"
	"                        uploaded_bytes, syncs, state_changes, stutters, frame_p50,\n"
	"                        frame_p99 or loading\n"
	"  --frames A-B          only these frames\n"
	"  --time A-B            only this part of each recording\n"
	"  --fail-above PERCENT  exit with 3 if something is slower by more, or with 4 if the\n"
	"                        totals are too noisy to rule that out, or data is missing\n"
	"  --margin PERCENT      same means shown to lie within this; 5, or as --fail-above\n"
	"  --noise PERCENT       how much runs vary, for one recording a side; 25 if not given\n"
	"  --run                 record two shell commands in turns, and compare them\n"
	"  -r N                  with --run: runs of each; if not given, until the verdict is "
	"clear\n"
	"  --time-limit TIME     with --run: or until then; 120s, and 10 rounds, if not given\n"
	"  --record 'OPTIONS'    with --run: options for `record`; light frames if not given\n"
	"  --keep FOLDER         with --run: keep the recordings there\n"
	"  --user NAME           with --run, as root: run them as NAME, not as whoever called "
	"sudo\n"
	"  --format FORMAT       table, csv, json, html or markdown\n"
	"  -o FILE               write there, not to the standard output\n"
	"  --xml FILE            metric definitions, for other tools' recordings of a custom set\n"
	"\n"
	"Examples:\n"
	"  perfquery-cli diff old.record new.record\n"
	"  perfquery-cli diff old-runs/ new-runs/ --by shader --fail-above 5\n"
	"  perfquery-cli diff --run './app' 'LD_LIBRARY_PATH=new-mesa/lib ./app'\n";

static double
parse_percent(const char *option, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 1e6))
		cli_usage_error("%s takes a percentage such as 5 or 2.5, not \"%s\"", option, text);
	return percent / 100;
}

/* Rows that are single events have no counterpart in another run. */
static const char *
parse_view(const char *text)
{
	const char *names[VIEWS_MAX + 1];

	views_list_names(names, "sample scene batch finding experiment");
	return names[cli_parse_choice("--by", text, names)];
}

static void
set_run_option(struct job *job, int letter)
{
	struct runs *runs = &job->runs;

	if (letter == 'r')
		job->rounds = cli_parse_number("-r", optarg, 2, DIFF_MAX_RUNS);
	else if (letter == OPTION_TIME_LIMIT)
		job->time_limit_ns = cli_parse_duration("--time-limit", optarg);
	else if (letter == OPTION_RECORD)
		runs->record_options = optarg;
	else if (letter == OPTION_USER)
		runs->user = optarg;
	else
		runs->kept_folder = optarg;
}

static void
set_option(struct cli *cli, struct job *job, int letter)
{
	static const char *const formats[] = { "table", "csv", "json", "html", "markdown", NULL };
	struct diff_request *request = &job->request;

	switch (letter) {
	case 'e':
		request->selection.counters = cli_parse_counters(cli, optarg);
		break;
	case 'o':
		job->output_path = optarg;
		break;
	case OPTION_BY:
		request->by = parse_view(optarg);
		break;
	case OPTION_FAIL_ABOVE:
		request->limit = parse_percent("--fail-above", optarg);
		request->has_limit = true;
		break;
	case OPTION_FORMAT:
		job->format = cli_parse_choice("--format", optarg, formats);
		break;
	case OPTION_FRAMES:
		request->selection.frames = cli_parse_frames("--frames", optarg);
		break;
	case OPTION_MARGIN:
		request->margin = parse_percent("--margin", optarg);
		break;
	case OPTION_NOISE:
		request->noise = parse_percent("--noise", optarg);
		break;
	case OPTION_RUN:
		job->runs_commands = true;
		break;
	case OPTION_TIME:
		request->selection.time_ns = cli_parse_times("--time", optarg);
		break;
	case OPTION_XML:
		cli_load_xml(cli, optarg);
		break;
	default:
		set_run_option(job, letter);
	}
}

static void
parse(struct cli *cli, struct job *job, int argc, char **argv)
{
	static const struct option options[] = {
		{ "by", required_argument, NULL, OPTION_BY },
		{ "counters", required_argument, NULL, 'e' },
		{ "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "frames", required_argument, NULL, OPTION_FRAMES },
		{ "keep", required_argument, NULL, OPTION_KEEP },
		{ "margin", required_argument, NULL, OPTION_MARGIN },
		{ "noise", required_argument, NULL, OPTION_NOISE },
		{ "output", required_argument, NULL, 'o' },
		{ "record", required_argument, NULL, OPTION_RECORD },
		{ "repeat", required_argument, NULL, 'r' },
		{ "run", no_argument, NULL, OPTION_RUN },
		{ "time", required_argument, NULL, OPTION_TIME },
		{ "time-limit", required_argument, NULL, OPTION_TIME_LIMIT },
		{ "user", required_argument, NULL, OPTION_USER },
		{ "xml", required_argument, NULL, OPTION_XML },
		{ NULL },
	};
	struct runs *runs = &job->runs;

	job->request = (struct diff_request){ .selection.context = cli->context,
					      .inputs = job->inputs,
					      .margin = -1,
					      .noise = 0.25 };
	for (int letter; (letter = cli_next_option(cli, argc, argv, "e:o:r:", options)) != -1;)
		set_option(cli, job, letter);
	if (argc - optind != 2)
		cli_usage_error("diff takes two sides: BEFORE and AFTER");
	if (!job->runs_commands && (job->rounds || job->time_limit_ns || runs->record_options ||
				    runs->kept_folder || runs->user))
		cli_usage_error("-r, --time-limit, --record, --keep and --user go with --run");
	if (job->rounds && job->time_limit_ns)
		cli_usage_error("give -r or --time-limit, not both");
	if (job->request.margin < 0)
		job->request.margin = job->request.has_limit ? job->request.limit : 0.05;
	job->request.is_in_rounds = job->runs_commands;
	runs->commands[0] = argv[optind];
	runs->commands[1] = argv[optind + 1];
}

static int
add_input(struct cli *cli, struct job *job, enum diff_side side, const char *folder,
	  const char *name)
{
	char **path = &job->paths[job->input_count];

	if (job->request.counts[side] == DIFF_MAX_RUNS)
		return cli_fail("a side can have at most %d recordings", DIFF_MAX_RUNS);
	if (asprintf(path, "%s%s%s", folder,
		     *folder && folder[strlen(folder) - 1] != '/' ? "/" : "", name) < 0)
		return cli_fail("out of memory");
	job->inputs[job->input_count] = cli_input_open(cli, *path, false);
	job->request.counts[side]++;
	return job->inputs[job->input_count++] ? CLI_DONE : CLI_FAILED;
}

/* Not the earlier recordings that `record` has put aside. */
static int
is_listed(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && entry->d_type != DT_DIR &&
	       fnmatch("*.old?(.*)", entry->d_name, FNM_EXTMATCH) != 0;
}

static int
add_side(struct cli *cli, struct job *job, enum diff_side side, const char *path)
{
	struct dirent **entries;
	struct stat status;

	if (stat(path, &status) || !S_ISDIR(status.st_mode))
		return add_input(cli, job, side, "", path);

	int count = scandir(path, &entries, is_listed, alphasort);
	if (count < 0)
		return cli_fail("cannot read %s: %s", path, strerror(errno));

	int result = count ? CLI_DONE : cli_fail("%s has no recordings", path);
	for (int i = 0; i < count; i++) {
		if (!result)
			result = add_input(cli, job, side, path, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return result;
}

static int
print(struct cli *cli, const struct job *job, const struct rows *rows, FILE *file)
{
	if (job->format == FORMAT_HTML) {
#ifdef HAVE_HTML
		return html_write_diff(&job->request, rows, file);
#else
		return pq_fail(cli->context, -ENOTSUP,
			       "this build cannot write HTML; configure it with -Dhtml=enabled");
#endif
	}

	if (job->format == OUTPUT_TABLE || job->format == FORMAT_MARKDOWN)
		return diff_print(rows, job->format == FORMAT_MARKDOWN, file);

	struct row_sink *sink = output_open(file, (enum output_format)job->format);
	int ret = sink ? rows_replay(rows, sink) : pq_fail_memory(cli->context);
	output_close(sink);
	return ret;
}

static int
compare(struct job *job)
{
	rows_release(&job->rows);
	rows_init(&job->rows);
	return diff_run(&job->request, &job->rows.sink, &job->verdict);
}

static bool
is_last_round(const struct job *job, const struct runs *runs)
{
	if (job->rounds || runs->count == DIFF_MAX_RUNS)
		return runs->count >= (job->rounds ? job->rounds : DIFF_MAX_RUNS);
	if (job->time_limit_ns)
		return runs->count >= 2 && runs->elapsed_ns >= job->time_limit_ns;
	return runs->count >= USUAL_ROUNDS && runs->elapsed_ns >= USUAL_TIME_LIMIT_NS;
}

/* After each round of --run: compares the runs if it is time to, and tells whether to go on. */
static int
look(void *user, const struct runs *runs)
{
	struct job *job = user;
	bool is_last = is_last_round(job, runs);

	job->request.risk_share = job->rounds ? is_last : share_of_look(runs->count, is_last);
	if (job->request.risk_share == 0)
		return RUNS_GO_ON;
	for (enum diff_side side = DIFF_BEFORE; side <= DIFF_AFTER; side++) {
		job->request.counts[side] = runs->count;
		for (size_t i = 0; i < runs->count; i++)
			job->inputs[side * runs->count + i] = runs->inputs[side][i];
	}

	int ret = compare(job);
	if (ret || (!is_last && !job->verdict.is_clear))
		return ret ? ret : RUNS_GO_ON;
	if ((ret = job->rows.sink.note(&job->rows.sink, "rounds", cell_uint(runs->count))))
		return ret;
	if (!job->rounds && !job->verdict.is_clear)
		cli_say("stopped at the limit, after %zu rounds%s", runs->count,
			runs->count < DIFF_MAX_RUNS ? "; --time-limit allows more" : "");
	return 0;
}

static int
get_gate_status(const struct job *job)
{
	if (!job->request.has_limit || job->verdict.outcome == DIFF_WITHIN_LIMIT)
		return CLI_DONE;
	array_for_each(note, &job->rows.notes) {
		if (strcmp(note->name, DIFF_NOTE_GATE) == 0)
			cli_say("%s", note->value.text);
	}
	return job->verdict.outcome == DIFF_SLOWER ? CLI_OVER_LIMIT : CLI_UNDECIDED;
}

static size_t
guess_format(const char *path)
{
	if (cli_output_has_suffix(path, ".html"))
		return FORMAT_HTML;
	return cli_output_has_suffix(path, ".md") ? FORMAT_MARKDOWN
						  : (size_t)cli_output_guess_format(path);
}

static int
run(struct cli *cli, int argc, char **argv)
{
	struct job job = { .format = SIZE_MAX };
	struct destination output;

	parse(cli, &job, argc, argv);
	if (job.format == SIZE_MAX)
		job.format = guess_format(job.output_path);
	rows_init(&job.rows);

	int status = CLI_DONE;
	for (enum diff_side side = DIFF_BEFORE; !job.runs_commands && !status && side <= DIFF_AFTER;
	     side++)
		status = add_side(cli, &job, side, job.runs.commands[side]);
	if (!status)
		status = destination_open(cli, &output, job.output_path, job.runs.user,
					  (const char *const *)job.paths, job.input_count);
	if (!status) {
		int ret = !job.runs_commands			    ? compare(&job)
			  : runs_record(cli, &job.runs, look, &job) ? -ECANCELED
								    : 0;

		status = destination_close(&output,
					   ret ? ret : print(cli, &job, &job.rows, output.file));
	}
	if (!status)
		status = get_gate_status(&job);
	rows_release(&job.rows);
	runs_release(&job.runs);
	for (size_t i = 0; i < job.input_count; i++) {
		cli_input_close(job.inputs[i]);
		free(job.paths[i]);
	}
	return status;
}

const struct cli_verb cli_verb_diff = {
	.name = "diff",
	.summary = "compare recordings, or two commands, and give a verdict",
	.help = help,
	.run = run,
};
