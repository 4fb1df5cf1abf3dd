/* `experiment`: measures what a fix would gain, by changing draws of the running program. */
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/findings/print.h"
#include "analysis/views/views.h"
#include "cli/destination.h"
#include "cli/experiment/steering.h"
#include "cli/input.h"
#include "cli/options.h"
#ifdef HAVE_HTML
#include "analysis/html/html.h"
#endif

#define STATUS_PERIOD_NS (NS_PER_S / 4)

/* A command that takes longer to end is worth a line. */
#define ENDING_NS (3 * NS_PER_S)

struct request {
	struct cli *cli;
	struct steering steering;
	char **command;
	const char *user;
	const char *rows_path, *page_path; /* or NULL */
	char recording_path[PATH_MAX];
	enum output_format format;
	bool keeps_running;
};

static void
add_name(struct steering *steering, const char *text)
{
	const char *colon = strchr(text, ':');

	if (steering->name_count == TARGETS_MOST_NAMED)
		cli_usage_error("--on can be given at most %d times", TARGETS_MOST_NAMED);
	for (enum pq_target_kind kind = 0; colon && colon[1] && kind < PQ_TARGET_KIND_COUNT;
	     kind++) {
		const char *word = experiment_kind_get_name(kind);

		if (strlen(word) == (size_t)(colon - text) &&
		    strncmp(text, word, strlen(word)) == 0) {
			steering->names[steering->name_count++] =
				(struct target_name){ kind, colon + 1 };
			return;
		}
	}
	cli_usage_error("--on takes shader:NAME, pass:NAME or scope:NAME, not \"%s\"", text);
}

/* The recording stays beside a file that is none itself. */
static void
set_output(struct request *request, const char *path)
{
	static const char *const suffixes[] = { ".json", ".csv", ".txt", ".html" };
	size_t length = strlen(path);
	const char *added = "";

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		if (!cli_output_has_suffix(path, suffixes[i]))
			continue;
		*(strcmp(suffixes[i], ".html") ? &request->rows_path : &request->page_path) = path;
		length -= strlen(suffixes[i]);
		added = ".record";
	}
	snprintf(request->recording_path, sizeof(request->recording_path), "%.*s%s", (int)length,
		 path, added);
	request->steering.path = request->recording_path;
	request->format = cli_output_guess_format(request->rows_path);
}

static void
parse(struct cli *cli, int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "on", required_argument, NULL, 'n' },
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, 'f' },
		{ "delay", required_argument, NULL, 'd' },
		{ "duration", required_argument, NULL, 't' },
		{ "keep-running", no_argument, NULL, 'k' },
		{ "user", required_argument, NULL, 'u' },
		{ 0 },
	};
	const char *output = "perfquery.record", *format = NULL;
	struct stat status;

	for (int letter; (letter = cli_next_option(cli, argc, argv, "+o:", options)) != -1;) {
		if (letter == 'n')
			add_name(&request->steering, optarg);
		else if (letter == 'o')
			output = optarg;
		else if (letter == 'f')
			format = optarg;
		else if (letter == 'd')
			request->steering.delay_ns = cli_parse_duration("--delay", optarg);
		else if (letter == 't')
			request->steering.duration_ns = cli_parse_duration("--duration", optarg);
		else if (letter == 'k')
			request->keeps_running = true;
		else
			request->user = optarg;
	}
	set_output(request, output);
	if (format)
		request->format = cli_parse_choice("--format", format, output_format_names);
	if (strcmp(output, "-") == 0 ||
	    (!stat(request->recording_path, &status) && !S_ISREG(status.st_mode)))
		cli_usage_error("the recording is read while it grows, so %s must be a plain file",
				request->recording_path);
#ifndef HAVE_HTML
	if (request->page_path)
		cli_usage_error("this build cannot write HTML; configure it with -Dhtml=enabled");
#endif
	request->command = cli_take_command(cli, argc, argv);
}

/* Before the program runs, and leaves no trace. */
static int
check_output(const struct request *request)
{
	const char *path = request->rows_path ? request->rows_path : request->page_path;
	struct destination output;

	if (path && destination_open(request->cli, &output, path, request->user, NULL, 0))
		return CLI_FAILED;
	if (path)
		destination_close(&output, -ENODATA);
	return CLI_DONE;
}

static int
print_rows(const struct request *request, const struct view_request *view, FILE *file)
{
	struct row_sink *sink = output_open(file, request->format);
	int ret = sink ? loop_run_view(&view_by_experiment, view, sink)
		       : pq_fail_memory(view->context);

	output_close(sink);
	return ret;
}

static int
print_page(const struct request *request, const struct view_request *view, FILE *file)
{
#ifdef HAVE_HTML
	return html_write_report(view, file, NULL);
#else
	return -ENOTSUP;
#endif
}

static int
write_output(const struct request *request, const char *path,
	     int (*print)(const struct request *, const struct view_request *, FILE *))
{
	struct cli *cli = request->cli;
	const struct view_request view = { cli->context,
					   cli_input_open(cli, request->recording_path, false) };
	struct destination output;
	int status = view.input ? destination_open(cli, &output, path, request->user, NULL, 0)
				: CLI_FAILED;

	if (!status)
		status = destination_close(&output, print(request, &view, output.file));
	cli_input_close(view.input);
	fflush(stdout);
	return status;
}

static bool
has_gain(struct experiments *experiments)
{
	if (experiments_judge(experiments))
		return false;
	array_for_each(target, &experiments->targets) {
		for (size_t i = 0; i < PQ_CHANGE_COUNT; i++) {
			if (!target->of_change[i].reason)
				return true;
		}
	}
	return false;
}

static int
explain_no_targets(const struct request *request)
{
	const struct steering *steering = &request->steering;

	if (*steering->chosen.missing)
		return cli_fail(
			"nothing was tried: what --on names was never drawn in a steady scene");
	return cli_fail("nothing was tried: %s ended before it had drawn a steady scene for a "
			"second%s. Let it run for longer",
			request->command[0], steering->delay_ns ? " after the delay" : "");
}

static int
give_results(struct request *request, const struct recorder_outcome *outcome)
{
	if (request->steering.phase == STEERING_FAILED)
		return CLI_FAILED;
	/* The recorder has said why it failed. */
	if (!request->steering.experiments.targets.count)
		return outcome->has_failed ? CLI_FAILED : explain_no_targets(request);

	int status = write_output(request, request->rows_path, print_rows);
	if (!status && request->page_path)
		status = write_output(request, request->page_path, print_page);
	if (status)
		return cli_fail("the results are still in %s", request->recording_path);
	cli_say("wrote %s%s%s", request->recording_path,
		request->rows_path || request->page_path ? " and " : "",
		request->rows_path   ? request->rows_path
		: request->page_path ? request->page_path
				     : "");
	if (!has_gain(&request->steering.experiments))
		return cli_fail("no gain could be measured");
	return outcome->has_failed ? CLI_FAILED : CLI_DONE;
}

/* Returns whether the command still runs. */
static bool
steer(struct steering *steering, const struct recorder_outcome *outcome)
{
	uint64_t shown_ns = isatty(STDERR_FILENO) ? 0 : UINT64_MAX;
	char text[128];
	bool runs;

	while ((runs = recorder_step(steering->recorder)) && !outcome->has_recording &&
	       !outcome->has_failed) {
		if (shown_ns && shown_ns != UINT64_MAX && monotonic_ns() >= steering->due_ns)
			fputs("\033[K", stderr);
		steering_step(steering);
		if (steering->phase >= STEERING_DONE)
			recorder_end_recording(steering->recorder);
		if (shown_ns == UINT64_MAX || monotonic_ns() - shown_ns < STATUS_PERIOD_NS)
			continue;
		shown_ns = monotonic_ns();
		fprintf(stderr, "\033[K%s\r", steering_describe(steering, text, sizeof(text)));
	}
	if (shown_ns != UINT64_MAX)
		fputs("\033[K", stderr);
	return runs;
}

static void
await_command(const struct request *request)
{
	uint64_t due_ns = monotonic_ns() + (request->keeps_running ? 0 : ENDING_NS);

	while (recorder_step(request->steering.recorder)) {
		if (monotonic_ns() < due_ns)
			continue;
		cli_say("%s runs on, and is drawn as usual; waiting for its end",
			request->command[0]);
		due_ns = UINT64_MAX;
	}
}

static int
conduct(struct request *request, struct launcher *launcher)
{
	struct steering *steering = &request->steering;
	const struct recorder_options options = {
		.command = request->command,
		.hides_output = request->format != OUTPUT_TABLE && !request->rows_path,
		.output = RECORDER_TO_PATH,
		.path = request->recording_path,
		.calls = "*",
		.call_flags = CAPTURE_LIGHT | CAPTURE_MAY_PAUSE | CAPTURE_STATE |
			      (request->page_path ? CAPTURE_PICTURES : 0),
		.wants_frames = true,
		.changes_draws = true,
		.observe = steering_observe,
		.observer = steering,
	};
	struct recorder_outcome outcome;
	char text[ENDING_SENTENCE_BYTES];

	steering->recorder = recorder_start(launcher, &options, &outcome);
	if (!steering->recorder)
		return outcome.command_status ? outcome.command_status : CLI_FAILED;

	bool is_stopped = steer(steering, &outcome) && !request->keeps_running;
	if (is_stopped)
		recorder_end_command(steering->recorder);

	int status = outcome.has_recording ? give_results(request, &outcome) : CLI_FAILED;
	await_command(request);
	recorder_close(steering->recorder);
	if (outcome.kept_path[0])
		cli_say("the earlier %s is now %s", options.path, outcome.kept_path);
	if (is_stopped)
		return status;
	if (ending_describe(&outcome.ending, text))
		findings_print_paragraph(stderr, "perfquery-cli: ", text);
	return outcome.command_status ? outcome.command_status : status;
}

static int
run(struct cli *cli, int argc, char **argv)
{
	struct request request = { cli };
	struct launcher launcher;

	parse(cli, argc, argv, &request);
	if (check_output(&request) || launcher_open(&launcher, cli->context, request.user))
		return CLI_FAILED;
	cli_say("this changes what %s draws in some frames, so its picture will flicker%s",
		basename(request.command[0]), request.keeps_running ? "" : "; then it is stopped");

	int status = conduct(&request, &launcher);
	launcher_close(&launcher);
	experiments_release(&request.steering.experiments);
	return status;
}

const struct cli_verb cli_verb_experiment = {
	.name = "experiment",
	.summary = "measure what a fix to a shader or pass would gain",
	.help = "usage: perfquery-cli experiment [OPTION...] -- COMMAND\n"
		"\n"
		"Changes what COMMAND draws in some frames, and compares those with the frames "
		"around\n"
		"them. For its costliest shaders and passes it tries: no draws, one pixel, a flat\n"
		"fragment shader, small unfiltered textures, no blending. The picture flickers. "
		"Once\n"
		"each gain is known, COMMAND gets SIGTERM.\n"
		"\n"
		"  --on TARGET        shader:NAME, pass:NAME or scope:NAME, as report names them; "
		"may\n"
		"                     be repeated\n"
		"  -o, --output FILE  the recording (perfquery.record); for .json, .csv, .txt or "
		".html,\n"
		"                     the results, with the recording beside them\n"
		"  --format FORMAT    table, csv or json\n"
		"  --delay TIME       look for a steady scene only after this long, such as 30s\n"
		"  --duration TIME    change frames for at most this long; if not given, 60s, or\n"
		"                     longer for slow frames\n"
		"  --keep-running     let COMMAND end by itself\n"
		"  --user NAME        as root: run COMMAND as NAME, not as whoever called sudo\n"
		"\n"
		"Examples:\n"
		"  perfquery-cli experiment -- ./app\n"
		"  perfquery-cli experiment --delay 30 --on shader:water -o water.html -- ./game\n",
	.run = run,
};
