/* record --lines: the command runs with the OpenCL layer, which sends its records to the spool. */
#include <inttypes.h>

#include "cli/record/source.h"
#include "opencl/protocol.h"
#include "opencl/selection.h"
#include "perfquery/recording/line-records.h"
#include "util/preload.h"

static struct selection selection;
static const char *most_items;
static uint64_t enqueued_count, refused_count, launch_count;

static const struct extra_option options[] = {
	{ "lines", required_argument,
	  "  --lines KERNEL[:L0,L1-L2,...]\n"
	  "                       time these lines of OpenCL kernels, or every statement; KERNEL "
	  "may\n"
	  "                       be a glob, and the option may be repeated\n" },
	{ "lines-items", required_argument,
	  "  --lines-items N      time up to N work-items of a launch, and estimate the rest\n" },
	{ NULL },
};

static void
set_option(const char *name, const char *value)
{
	char error[SELECTION_ERROR_BYTES];

	if (strcmp(name, "lines-items") == 0) {
		cli_parse_number("--lines-items", value, 1, UINT32_MAX);
		most_items = value;
	} else if (!selection_parse(&selection, value, SELECTION_PLAIN, error)) {
		cli_usage_error("--lines %s", error);
	}
}

static bool
configure(struct record_session *session)
{
	if (most_items && !selection.selectors.count)
		cli_usage_error("--lines-items needs --lines");
	if (!selection.selectors.count)
		return false;
	if (!session->command)
		cli_usage_error("--lines needs a command");
	session->default_view = "line";
	return true;
}

static int
prepare(struct record_session *session)
{
	const char *layer = cli_find_file("src/opencl/libperfquery-opencl.so");

	if (!layer)
		return CLI_FAILED;

	/* Preloaded too, for loaders that have no layers. PyOpenCL's cache would hide the source.
	 */
	char *text = selection_format(&selection);
	bool failed = !text || setenv(LINES_VARIABLE, text, 1) ||
		      (most_items && setenv(LINES_ITEMS_VARIABLE, most_items, 1)) ||
		      pq_environment_add("OPENCL_LAYERS", layer, PRELOAD_LAST) ||
		      pq_preload_add(layer, PRELOAD_FIRST) || setenv("PYOPENCL_NO_CACHE", "1", 0);
	free(text);
	return failed ? cli_fail("out of memory") : CLI_DONE;
}

static void
observe(struct record_session *session, const struct pq_record *record)
{
	enqueued_count += record->type == LAUNCH_ENQUEUEING;
	refused_count += record->type == LAUNCH_REFUSED;
	launch_count += record->type == PQ_RECORD_KERNEL_LAUNCH;
}

static int
finish(struct record_session *session)
{
	char text[160];

	if (!launch_count)
		cli_say("warning: --lines: no OpenCL kernel was seen to finish");
	if (enqueued_count <= refused_count + launch_count)
		return CLI_DONE;

	snprintf(text, sizeof(text),
		 "%" PRIu64 " of %" PRIu64 " OpenCL launches were enqueued but not seen to finish",
		 enqueued_count - refused_count - launch_count, enqueued_count - refused_count);
	cli_say("warning: %s; the recording is incomplete", text);
	if (pq_writer_add_fact(session->writer, "missing.launches", text) ||
	    pq_writer_add_flags(session->writer, PQ_RESULT_INCOMPLETE))
		return CLI_FAILED;
	return CLI_DONE;
}

const struct record_source record_source_lines = {
	.options = options,
	.set_option = set_option,
	.configure = configure,
	.prepare = prepare,
	.observe = observe,
	.finish = finish,
};
