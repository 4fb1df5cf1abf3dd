#include "cli/options.h"
#include "cli/record/recorder.h"

/* The build makes this from the files that meson.build finds. */
#define SOURCE(name) extern const struct record_source record_source_##name;
#include "record/sources.h"
#undef SOURCE

static const struct record_source *const sources[] = {
#define SOURCE(name) &record_source_##name,
#include "record/sources.h" /* NOLINT(readability-duplicate-include) */
	NULL,
};

enum {
	OPTION_DEVICE = 256,
	OPTION_DURATION,
	OPTION_FRAMES,
	OPTION_LAST,
	OPTION_PERIOD,
	OPTION_XML,
};

static const char usage[] =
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
	"  --duration TIME    with -a and no command: stop after this long\n"
	"  --period TIME      between samples, such as 100us; 1ms if not given\n"
	"  --frames A-B       only these frames, counted from 0\n"
	"  --last SECONDS     keep only the latest; SIGUSR2 writes them to FILE.1, FILE.2, ...\n"
	"  --device GPU       a PCI address or a node in /dev/dri\n"
	"  --xml FILE         more metric sets; the recording carries the one that it uses\n"
	"  -q                 no status line and no summary\n";

static const char examples[] = "\n"
			       "Examples:\n"
			       "  perfquery-cli record -s ComputeBasic -o app.record -- ./app\n"
			       "  perfquery-cli record -a --period 100us --duration 5\n"
			       "  perfquery-cli record --calls --last 10 -- ./game\n";

char record_help[CLI_HELP_BYTES];

static void
add_sources(struct option *options, const struct record_source **owners)
{
	size_t owned = 0;

	cli_add_help(record_help, usage);
	for (const struct record_source *const *source = sources; *source; source++) {
		size_t count = cli_add_options(options, record_help, (*source)->options);

		while (owned < count)
			owners[owned++] = *source;
	}
	cli_add_help(record_help, examples);
}

static void
set_option(struct recorder *recorder, int letter)
{
	struct record_session *session = &recorder->session;

	switch (letter) {
	case 'a':
		session->is_system_wide = true;
		break;
	case 'e':
		session->counters = cli_parse_counters(optarg);
		break;
	case 'o':
		recorder->path = optarg;
		break;
	case 'q':
		recorder->is_quiet = true;
		break;
	case 's':
		session->set_name = optarg;
		break;
	case OPTION_DEVICE:
		session->device_name = optarg;
		break;
	case OPTION_DURATION:
		recorder->duration_ns = cli_parse_duration("--duration", optarg);
		break;
	case OPTION_FRAMES:
		session->frames = cli_parse_frames("--frames", optarg);
		break;
	case OPTION_LAST:
		recorder->last_ns = cli_parse_duration("--last", optarg);
		break;
	case OPTION_PERIOD:
		recorder->period_ns = cli_parse_duration("--period", optarg);
		break;
	default:
		cli_load_xml(optarg);
	}
}

static void
check(const struct recorder *recorder)
{
	const struct record_session *session = &recorder->session;

	if (!session->command && !session->is_system_wide)
		cli_usage_error("record needs a command to run, after --, or -a for the whole GPU");
	if (session->command && recorder->duration_ns)
		cli_usage_error("--duration is for -a with no command");
	if (session->set_name && session->counters)
		cli_usage_error("give -s or -e, not both");
	if (recorder->last_ns && strcmp(recorder->path, "-") == 0)
		cli_usage_error("--last writes files, not a pipe");
}

void
record_parse_options(struct recorder *recorder, int argc, char **argv)
{
	struct option options[CLI_MAX_OPTIONS] = {
		{ "all", no_argument, NULL, 'a' },
		{ "counters", required_argument, NULL, 'e' },
		{ "device", required_argument, NULL, OPTION_DEVICE },
		{ "duration", required_argument, NULL, OPTION_DURATION },
		{ "frames", required_argument, NULL, OPTION_FRAMES },
		{ "last", required_argument, NULL, OPTION_LAST },
		{ "output", required_argument, NULL, 'o' },
		{ "period", required_argument, NULL, OPTION_PERIOD },
		{ "quiet", no_argument, NULL, 'q' },
		{ "set", required_argument, NULL, 's' },
		{ "xml", required_argument, NULL, OPTION_XML },
	};
	const struct record_source *owners[CLI_MAX_OPTIONS] = { NULL };

	add_sources(options, owners);
	recorder->path = "perfquery.record";
	for (int letter; (letter = cli_next_option(argc, argv, "+ae:o:qs:", options)) != -1;) {
		if (letter >= CLI_FIRST_EXTRA_OPTION)
			owners[letter - CLI_FIRST_EXTRA_OPTION]->set_option(
				options[letter - CLI_FIRST_EXTRA_OPTION].name, optarg);
		else
			set_option(recorder, letter);
	}
	recorder->session.command = optind < argc ? argv + optind : NULL;
	check(recorder);
	for (const struct record_source *const *source = sources; *source; source++) {
		if ((*source)->configure(&recorder->session))
			recorder->sources[recorder->source_count++] = *source;
	}
	if (recorder->session.frames.is_set && !recorder->session.default_view)
		cli_usage_error("--frames needs --calls, which is what sees frames");
}
