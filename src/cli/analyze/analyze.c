/* `analyze`: chooses counters, records a command, and writes the page. */
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/html/html.h"
#include "analysis/rules/findings.h"
#include "cli/cli.h"
#include "cli/input.h"
#include "layer/gl/calls/variables.h"
#include "perfquery/oa/claim.h"

extern const struct cli_verb cli_verb_record;

#define PORTABLE_SET "Portable"

struct analysis {
	const char *page, *device, *set, *frames, *lines, *xml, *rules;
	char **command;
	char *recording;
	bool has_intel_gpu;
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

static void
choose_set(struct analysis *analysis)
{
	static char name[128];
	struct oa_error error = { "" };
	const struct pq_context_options options = { sizeof(options), view_keep_error, &error };
	struct pq_context *context = NULL;
	struct pq_device *device = NULL;
	const struct pq_metric_set *set;

	int ret = pq_context_create(&options, &context);
	ret = ret ? ret : pq_device_open(context, analysis->device, &device);
	analysis->has_intel_gpu = !ret;
	if (!analysis->set) {
		ret = ret ? ret : pq_catalog_get_default_set(pq_device_get_catalog(device), &set);
		ret = ret ? ret : try_set(device, set);
		snprintf(name, sizeof(name), "%s", ret ? PORTABLE_SET : set->info.name);
		analysis->set = name;
		/* The program may well draw with another GPU. */
		setenv(CALLS_FALLBACK_VARIABLE, "1", true);
		if (ret == -ENODEV && !device && !analysis->device)
			cli_say("no Intel GPU here: recording times and portable counters");
		else if (ret)
			cli_say("recording times and portable counters only: %s", error.message);
	}
	pq_device_close(device);
	pq_context_destroy(context);
}

static int
record(const struct analysis *analysis)
{
	const char *const settings[][2] = {
		{ "-o", analysis->recording },	  { "-s", analysis->set },
		{ "--device", analysis->device }, { "--frames", analysis->frames },
		{ "--lines", analysis->lines },	  { "--xml", analysis->xml },
	};
	size_t words = 0;
	int count = 0;

	while (analysis->command[words])
		words++;

	const char **argv = calloc(words + 2 * ARRAY_SIZE(settings) + 5, sizeof(*argv));
	if (!argv)
		return cli_fail("out of memory");
	argv[count++] = "record";
	argv[count++] = "--calls";
	if (analysis->has_intel_gpu)
		argv[count++] = "--batches";
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (settings[i][1]) {
			argv[count++] = settings[i][0];
			argv[count++] = settings[i][1];
		}
	}
	argv[count++] = "--";
	memcpy(argv + count, analysis->command, words * sizeof(*argv));
	optind = 0;

	int status = cli_verb_record.run(count + (int)words, (char **)argv);
	free(argv);
	return status;
}

static int
write_page(const struct analysis *analysis)
{
	const struct view_setting rules = { "rules", analysis->rules };
	const struct view_request request = {
		.context = cli_context(),
		.input = cli_input_open(analysis->recording, false),
		.settings = &rules,
		.setting_count = analysis->rules != NULL,
	};
	if (!request.input)
		return CLI_FAILED;

	FILE *file = fopen(analysis->page, "we");
	int ret = file ? html_write_report(&request, file) : -errno;
	if (file && fclose(file) && !ret)
		ret = -errno;
	if (!ret)
		ret = findings_print_recording(stderr, &request);
	cli_input_close(request.input);
	if (ret)
		return cli_fail("cannot write %s: %s; the recording is in %s", analysis->page,
				strerror(-ret), analysis->recording);
	cli_say("open %s in a browser", analysis->page);
	return CLI_DONE;
}

static void
parse(int argc, char **argv, struct analysis *analysis)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "set", required_argument, NULL, 's' },
		{ "frames", required_argument, NULL, 'f' },
		{ "lines", required_argument, NULL, 'l' },
		{ "rules", required_argument, NULL, 'r' },
		{ "device", required_argument, NULL, 'd' },
		{ "xml", required_argument, NULL, 'x' },
		{ 0 },
	};
	const char **const targets[] = {
		&analysis->page,  &analysis->set,    &analysis->frames, &analysis->lines,
		&analysis->rules, &analysis->device, &analysis->xml,
	};

	for (int letter; (letter = cli_next_option(argc, argv, "+o:s:", options)) != -1;) {
		for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
			if (options[i].val == letter)
				*targets[i] = optarg;
		}
	}
	analysis->command = cli_take_command(argc, argv);
}

/* Mistakes that would otherwise show only after the program has run. */
static int
check(const struct analysis *analysis)
{
	bool is_new = access(analysis->page, F_OK) != 0;
	struct rules *rules;

	if (rules_open(cli_context(), analysis->rules, &rules))
		return CLI_FAILED;
	rules_close(rules);

	FILE *file = fopen(analysis->page, "ae");
	if (!file)
		return cli_fail("cannot write %s: %s", analysis->page, strerror(errno));
	fclose(file);
	if (is_new)
		unlink(analysis->page);
	return CLI_DONE;
}

/* `record` passes on the command's status, so only the file shows whether it has recorded. */
static struct timespec
written_at(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_mtim : (struct timespec){ 0 };
}

static int
run(int argc, char **argv)
{
	struct analysis analysis = { .page = "report.html" };

	parse(argc, argv, &analysis);
	if (check(&analysis))
		return CLI_FAILED;

	const char *dot = strrchr(analysis.page, '.');
	size_t length =
		strlen(analysis.page) - (dot && strcmp(dot, ".html") == 0 ? strlen(dot) : 0);
	if (asprintf(&analysis.recording, "%.*s.record", (int)length, analysis.page) < 0)
		return cli_fail("out of memory");
	pq_oa_claim_all(cli_context());
	choose_set(&analysis);

	struct timespec before = written_at(analysis.recording);
	int status = record(&analysis);
	struct timespec after = written_at(analysis.recording);
	bool is_recorded =
		after.tv_sec && (after.tv_sec != before.tv_sec || after.tv_nsec != before.tv_nsec);
	int page_status = is_recorded ? write_page(&analysis) : CLI_FAILED;
	free(analysis.recording);
	return status ? status : page_status;
}

const struct cli_verb cli_verb_analyze = {
	.name = "analyze",
	.summary = "record a program and write a page that explains its frames",
	.help = "usage: perfquery-cli analyze [OPTION...] -- COMMAND\n"
		"\n"
		"Records the GL calls, batches and counters of COMMAND, and writes one HTML page "
		"that\n"
		"needs no server. Without an Intel GPU, or without privilege, it uses portable "
		"counters.\n"
		"The recording stays beside the page, with .record in place of .html.\n"
		"\n"
		"  -o, --output FILE  the page (report.html)\n"
		"  --frames A-B       only these frames, counting from 0\n"
		"  -s, --set SET      this set of counters, in place of the one chosen\n"
		"  --lines SPEC       also time the lines of OpenCL kernels, as for record\n"
		"  --rules FILE       bottleneck rules of your own\n"
		"  --device GPU       a PCI address or a node in /dev/dri\n"
		"  --xml FILE         metric sets of your own\n"
		"\n"
		"Examples:\n"
		"  perfquery-cli analyze -o report.html -- ./app\n"
		"  perfquery-cli analyze --frames 200-260 -s RenderPipeProfile -- ./app\n",
	.run = run,
};
