/* perfquery-cli record */
#include "cli/record.h"

#include <inttypes.h>
#include <unistd.h>

#include "analysis/findings/print.h"
#include "analysis/model/ending.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "opencl/selection.h"

#define STATUS_PERIOD_NS (NS_PER_S / 4)
#define DEFAULT_UNITS_HZ 10000

enum {
	BATCHES = 256,
	CALLS,
	DEBUGINFOD,
	DEVICE,
	FRAMES,
	LAST,
	LINES,
	LINES_ITEMS,
	NO_GPU_TIME,
	PERIOD,
	PIXELS,
	STACKS,
	THREAD_CPU,
	UNITS,
	USER,
	XML,
};

static const struct option known_options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "batches", no_argument, NULL, BATCHES },
	{ "calls", optional_argument, NULL, CALLS },
	{ "counters", required_argument, NULL, 'e' },
	{ "debuginfod", no_argument, NULL, DEBUGINFOD },
	{ "device", required_argument, NULL, DEVICE },
	{ "frames", required_argument, NULL, FRAMES },
	{ "last", required_argument, NULL, LAST },
	{ "lines", required_argument, NULL, LINES },
	{ "lines-items", required_argument, NULL, LINES_ITEMS },
	{ "no-gpu-time", no_argument, NULL, NO_GPU_TIME },
	{ "output", required_argument, NULL, 'o' },
	{ "period", required_argument, NULL, PERIOD },
	{ "pixels", no_argument, NULL, PIXELS },
	{ "quiet", no_argument, NULL, 'q' },
	{ "set", required_argument, NULL, 's' },
	{ "stacks", no_argument, NULL, STACKS },
	{ "thread-cpu", no_argument, NULL, THREAD_CPU },
	{ "units", optional_argument, NULL, UNITS },
	{ "user", required_argument, NULL, USER },
	{ "xml", required_argument, NULL, XML },
	RECORD_RANGE_OPTIONS,
	{ 0 },
};

void
record_set_frames(struct recorder_options *options, const char *range)
{
	const struct view_range frames = cli_parse_frames("--frames", range);

	options->has_frames = true;
	options->first_frame = MIN(frames.first, UINT32_MAX);
	options->last_frame = MIN(frames.last, UINT32_MAX);
}

void
record_add_lines(struct recorder_options *options, const char *text)
{
	struct selection selection = { 0 };
	char error[SELECTION_ERROR_BYTES];

	if ((options->lines &&
	     !selection_parse(&selection, options->lines, SELECTION_PLAIN, error)) ||
	    !selection_parse(&selection, text, SELECTION_PLAIN, error))
		cli_usage_error("--lines %s", error);
	free(options->lines);
	options->lines = selection_format(&selection);
	selection_clear(&selection);
	if (!options->lines)
		exit(cli_fail("out of memory"));
}

void
record_set_range_option(struct recorder_options *options, int letter)
{
	if (letter == RECORD_DELAY)
		options->delay_ns = cli_parse_duration("--delay", optarg);
	else if (letter == RECORD_DURATION)
		options->duration_ns = cli_parse_duration("--duration", optarg);
	else if (letter == RECORD_SLOWER)
		options->slower_than_ns = cli_parse_duration("--when-slower-than", optarg);
	else
		options->is_paused = true;
	/* The limit would be in seconds, and no frame would ever be kept. */
	if (letter == RECORD_SLOWER && optarg[strlen(optarg) - 1] != 's' &&
	    options->slower_than_ns >= 5 * NS_PER_S)
		cli_usage_error("--when-slower-than %s needs a unit, such as %sms", optarg, optarg);
}

/* What to record besides counters. */
static void
set_source_option(struct recorder_options *options, int letter)
{
	if (letter == CALLS && optarg && !optarg[strspn(optarg, ",")])
		cli_usage_error("--calls= needs functions, such as --calls='glDraw*,glTex*'");
	if (letter == CALLS)
		options->calls = optarg ? optarg : "*";
	else if (letter == FRAMES)
		record_set_frames(options, optarg);
	else if (letter == LINES)
		record_add_lines(options, optarg);
	else if (letter == LINES_ITEMS)
		options->most_items = cli_parse_number("--lines-items", optarg, 1, UINT32_MAX);
	else if (letter == STACKS)
		options->wants_stacks = true;
	else if (letter == DEBUGINFOD)
		options->may_download = true;
	else if (letter == BATCHES)
		options->keeps_batches = true;
	else if (letter == UNITS)
		options->units_hz = optarg ? cli_parse_number("--units", optarg, 10, 1000000)
					   : DEFAULT_UNITS_HZ;
	else
		options->call_flags |= letter == PIXELS	      ? CAPTURE_PIXELS
				       : letter == THREAD_CPU ? CAPTURE_THREAD_CPU
							      : CAPTURE_NO_GPU_TIME;
}

static void
set_option(struct cli *cli, struct record_request *request, int letter)
{
	struct recorder_options *options = &request->options;

	if (letter == 'a')
		options->is_system_wide = true;
	else if (letter == 'e')
		options->counters = cli_parse_counters(cli, optarg);
	else if (letter == 'o')
		options->path = optarg;
	else if (letter == 'q')
		request->is_quiet = true;
	else if (letter == 's')
		options->set_name = optarg;
	else if (letter == DEVICE)
		options->device_name = optarg;
	else if (letter >= RECORD_DELAY)
		record_set_range_option(options, letter);
	else if (letter == LAST)
		options->last_ns = cli_parse_duration("--last", optarg);
	else if (letter == PERIOD)
		options->period_ns = cli_parse_duration("--period", optarg);
	else if (letter == USER)
		request->user = optarg;
	else if (letter == XML)
		cli_load_xml(cli, optarg);
	else
		set_source_option(options, letter);
}

static void
check(const struct recorder_options *options)
{
	const uint32_t flags = options->call_flags;

	if (!options->command && !options->is_system_wide)
		cli_usage_error("record needs a command to run, after --, or -a for the whole GPU");
	if (options->slower_than_ns && !options->calls)
		cli_usage_error("--when-slower-than needs --calls, which is what sees frames");
	if (options->last_ns && options->is_paused && !options->slower_than_ns)
		cli_usage_error("--last keeps what came before, and a paused recorder has none of "
				"that; give --last alone, and send it SIGUSR2");
	if (options->last_ns && !options->slower_than_ns &&
	    (options->delay_ns || (options->duration_ns && options->command)))
		cli_usage_error("give --last, or --delay and --duration, not both");
	if (options->set_name && options->counters)
		cli_usage_error("give -s or -e, not both");
	if (options->last_ns && !options->slower_than_ns && strcmp(options->path, "-") == 0)
		cli_usage_error("--last writes files, not a pipe");
	if (flags && !options->calls)
		cli_usage_error("--%s goes with --calls", flags & CAPTURE_PIXELS ? "pixels"
							  : flags & CAPTURE_THREAD_CPU
								  ? "thread-cpu"
								  : "no-gpu-time");
	if ((options->calls || options->lines) && !options->command)
		cli_usage_error("--%s needs a command to run", options->calls ? "calls" : "lines");
	if ((flags & CAPTURE_PIXELS) && (flags & CAPTURE_NO_GPU_TIME))
		cli_usage_error("--pixels needs the GPU's queries, which --no-gpu-time leaves out");
	if (options->wants_stacks && !options->calls)
		cli_usage_error("--stacks goes with --calls");
	if (options->may_download && !options->wants_stacks)
		cli_usage_error("--debuginfod goes with --stacks");
	if (options->has_frames && !options->calls)
		cli_usage_error("--frames needs --calls, which is what sees frames");
	if (options->most_items && !options->lines)
		cli_usage_error("--lines-items needs --lines");
	if (options->units_hz && !options->keeps_batches)
		cli_usage_error("--units counts for each batch, so it needs --batches");
}

void
record_parse(struct cli *cli, struct record_request *request, int argc, char **argv)
{
	*request = (struct record_request){ { .output = RECORDER_TO_PATH,
					      .path = "perfquery.record" } };
	optind = 0;
	for (int letter;
	     (letter = cli_next_option(cli, argc, argv, "+ae:o:qs:", known_options)) != -1;)
		set_option(cli, request, letter);
	request->options.command = optind < argc ? argv + optind : NULL;
	check(&request->options);
}

static const char *
describe(const struct recorder_progress *progress, char *text, size_t size_bytes)
{
	char size[32];

	output_format_cell(&cell_uint(progress->size_bytes), "bytes", size, sizeof(size));

	int length = snprintf(text, size_bytes, "%.1f s, %s",
			      (double)progress->elapsed_ns / NS_PER_S, size);
	if (progress->range_count > 1)
		length += snprintf(text + length, size_bytes - length, ", %" PRIu64 " ranges",
				   progress->range_count);
	if (progress->slow_count)
		length += snprintf(text + length, size_bytes - length, ", %" PRIu64 " slow frame%s",
				   progress->slow_count, progress->slow_count > 1 ? "s" : "");
	if (progress->has_stream)
		length += snprintf(text + length, size_bytes - length, ", %" PRIu64 " samples",
				   progress->report_count);
	if (progress->record_count)
		length += snprintf(text + length, size_bytes - length, ", %" PRIu64 " records",
				   progress->record_count);
	if (progress->loss_count)
		snprintf(text + length, size_bytes - length, ", reports lost");
	return text;
}

struct watch {
	const struct record_request *request;
	const struct recorder_outcome *outcome;
	uint64_t shown_ns;	/* when the status line was, or 0 if it is not there */
	uint64_t range_count;	/* that the user has been told of */
	uint64_t next_write_ns; /* the earliest for another range */
	bool has_told_of_end;
};

/* The cursor goes back, so that what the command prints covers the line. */
static void
show_status(struct watch *watch)
{
	static const char *const states[] = {
		[RECORDER_RECORDING] = "recording",
		[RECORDER_WATCHING] = "watching for slow frames",
		[RECORDER_DELAYED] = "waiting for the delay",
		[RECORDER_PAUSED] = "paused",
	};
	const struct recorder_progress *progress = &watch->outcome->progress;
	char text[256];

	if (monotonic_ns() - watch->shown_ns < STATUS_PERIOD_NS)
		return;
	watch->shown_ns = monotonic_ns();
	fprintf(stderr, "\033[K%s: %s\r", states[progress->state],
		describe(progress, text, sizeof(text)));
}

static void
clear_status(struct watch *watch)
{
	if (watch->shown_ns)
		fputs("\033[K", stderr);
	watch->shown_ns = 0;
}

static void
tell_written(struct watch *watch)
{
	const struct record_request *request = watch->request;
	const struct recorder_options *options = &request->options;
	const struct recorder_outcome *outcome = watch->outcome;
	bool is_new = !watch->range_count || outcome->progress.range_count > watch->range_count;
	uint64_t start_ns = monotonic_ns();
	char text[256];

	clear_status(watch);
	if (is_new && !request->is_quiet)
		cli_say("wrote %s%s: %s",
			options->last_ns && !options->slower_than_ns ? "the last of the run to "
								     : "",
			options->path, describe(&outcome->progress, text, sizeof(text)));
	if (request->on_written)
		request->on_written(request->data, options->slower_than_ns && !options->is_paused
							   ? outcome->has_recording
							   : is_new);
	watch->range_count = outcome->progress.range_count;
	watch->has_told_of_end = outcome->has_recording;
	/* Pages that followed each other closely would make slow frames themselves. */
	if (options->slower_than_ns)
		watch->next_write_ns = start_ns + 10 * (monotonic_ns() - start_ns);
}

static void
watch_recorder(struct watch *watch, struct recorder *recorder)
{
	const struct recorder_outcome *outcome = watch->outcome;
	bool is_quiet = watch->request->is_quiet, is_terminal = isatty(STDERR_FILENO);

	if (watch->request->options.is_paused && !is_quiet)
		cli_say("paused; to record, run: perfquery-cli capture %d", getpid());
	while (recorder_step(recorder)) {
		if (outcome->dumped_path[0] && !is_quiet)
			cli_say("wrote %s", outcome->dumped_path);
		if (watch->has_told_of_end)
			continue;
		if (outcome->has_recording || (outcome->progress.is_whole &&
					       outcome->progress.range_count > watch->range_count &&
					       monotonic_ns() >= watch->next_write_ns))
			tell_written(watch);
		else if (is_terminal && !is_quiet)
			show_status(watch);
		if (watch->has_told_of_end && !is_quiet)
			cli_say("the recording is complete; %s runs on",
				watch->request->options.command[0]);
	}
	clear_status(watch);
}

int
record_run(struct cli *cli, const struct record_request *request, struct recorder_outcome *outcome)
{
	const struct recorder_options *options = &request->options;
	struct watch watch = { request, outcome };
	struct launcher launcher;
	char text[ENDING_SENTENCE_BYTES];

	*outcome = (struct recorder_outcome){ 0 };
	if (launcher_open(&launcher, cli->context, request->user))
		return CLI_FAILED;

	struct recorder *recorder = recorder_start(&launcher, options, outcome);
	if (recorder)
		watch_recorder(&watch, recorder);
	recorder_close(recorder);
	launcher_close(&launcher);
	if (outcome->kept_path[0] && !request->is_quiet)
		cli_say("the earlier %s is now %s", options->path, outcome->kept_path);
	if (outcome->has_recording && !watch.has_told_of_end)
		tell_written(&watch);
	if (!request->is_quiet && ending_describe(&outcome->ending, text))
		findings_print_paragraph(stderr, "perfquery-cli: ", text);
	return outcome->command_status ? outcome->command_status
	       : outcome->has_failed   ? CLI_FAILED
				       : CLI_DONE;
}

static int
run(struct cli *cli, int argc, char **argv)
{
	struct record_request request;
	struct recorder_outcome outcome;

	record_parse(cli, &request, argc, argv);

	int status = record_run(cli, &request, &outcome);
	free(request.options.lines);
	return status;
}

const struct cli_verb cli_verb_record = {
	"record",
	"record counters, calls, batches or kernel lines to a file",
	"usage: perfquery-cli record [OPTION...] [-o FILE] -- COMMAND...\n"
	"       perfquery-cli record -a [OPTION...] [-o FILE]\n"
	"\n"
	"Record what a command, or the whole GPU, does. `perfquery-cli report` prints the result.\n"
	"\n"
	"  -o FILE            perfquery.record if not given, - for a pipe; an earlier FILE is "
	"kept\n"
	"  -s SET             the metric set; RenderBasic if not given\n"
	"  -e COUNTER,...     choose a set that has these counters\n"
	"  -a                 the whole GPU, until the command ends or Ctrl-C\n"
	"  --period TIME      between samples, such as 100us; 1ms if not given\n"
	"  --frames A-B       only these frames, counted from 0\n" RECORD_RANGE_HELP
	"  --last SECONDS     keep only the latest; SIGUSR2 writes them to FILE.1, FILE.2, ...\n"
	"  --device GPU       a PCI address or a node in /dev/dri\n"
	"  --xml FILE         more metric sets; the recording carries the one that it uses\n"
	"  --user NAME        as root: run the command as NAME, not as whoever called sudo\n"
	"  -q                 no status line and no summary\n"
	"  --calls[=GLOB,...] time every GL and Vulkan call, or those named; with -s or -e,\n"
	"                     each draw gets counters\n"
	"  --no-gpu-time      with --calls: CPU times only, at the least cost\n"
	"  --thread-cpu       with --calls: also each call's thread CPU time\n"
	"  --pixels           with --calls: also the pixels that each draw passes\n"
	"  --stacks           with --calls: also call sites, and samples of the drawing thread\n"
	"  --debuginfod       with --stacks: download debug files from DEBUGINFOD_URLS\n"
	"  --lines KERNEL[:L0,L1-L2,...]\n"
	"                     time these lines of OpenCL kernels, or every statement; KERNEL may\n"
	"                     be a glob, and the option may be repeated\n"
	"  --lines-items N    time up to N work-items of a launch, and estimate the rest\n"
	"  --batches          when each batch was submitted, started and finished; with -s,\n"
	"                     its counters too; with -a, those of every process\n"
	"  --units[=HZ]       with --batches, as root: sample which units of the GPU are busy\n"
	"                     (about 10,000 times a second); see `report --by process-units`\n"
	"\n"
	"Examples:\n"
	"  perfquery-cli record -s ComputeBasic -o app.record -- ./app\n"
	"  perfquery-cli record -a --period 100us --duration 5\n"
	"  perfquery-cli record --calls --last 10 -- ./game\n"
	"  perfquery-cli record --calls --when-slower-than 50ms -- ./game\n",
	run,
};
