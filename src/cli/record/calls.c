/* record --calls: preloads the call recorder, and tells it what to do. */
#include <fnmatch.h>
#include <perfquery/plan.h>
#include <stdio.h>

#include "cli/layer-log.h"
#include "cli/options.h"
#include "cli/record/source.h"
#include "layer/gl/calls/variables.h"
#include "layer/variables.h"
#include "perfquery/recording/call-records.h"
#include "util/abi.h"
#include "util/array.h"
#include "util/preload.h"

/*
 * Replays once for each set in $0, and last of all for the times, with the set that the
 * environment names.
 */
#define PASS_SCRIPT                                                                                \
	"for set in $0; do " CALLS_EARLIER_PASS_VARIABLE "=1 " CALLS_SET_VARIABLE                  \
	"=$set \"$@\" >/dev/null || exit; done; exec \"$@\""

static const char *globs;
static const char *modifier; /* an option that means nothing without --calls */
static const char *program;
static struct cli_layer_log layer_log;
static ARRAY_OF(char *) command;
static char earlier_sets[4096];
static uint64_t call_count;
static bool lacks_timers, has_context, has_counters;

static void
set_option(const char *name, const char *value)
{
	if (strcmp(name, "calls") == 0) {
		if (value && !value[strspn(value, ",")])
			cli_usage_error(
				"--calls= needs functions, such as --calls='glDraw*,glTex*'");
		globs = value ? value : "*";
		return;
	}
	modifier = name;
	setenv(strcmp(name, "pixels") == 0	 ? CALLS_PIXELS_VARIABLE
	       : strcmp(name, "thread-cpu") == 0 ? CALLS_THREAD_CPU_VARIABLE
						 : CALLS_NO_GPU_VARIABLE,
	       "1", true);
}

static bool
configure(struct record_session *session)
{
	if (!globs && modifier)
		cli_usage_error("--%s goes with --calls", modifier);
	if (!globs)
		return false;
	if (!session->command)
		cli_usage_error("--calls needs a command to run");
	if (getenv(CALLS_PIXELS_VARIABLE) && getenv(CALLS_NO_GPU_VARIABLE))
		cli_usage_error("--pixels needs the GPU's queries, which --no-gpu-time leaves out");
	session->default_view = "function";
	session->takes_counters =
		!session->is_system_wide && (session->set_name || session->counters);
	return true;
}

/* The replayer may come after a wrapper such as xvfb-run. Its options are then the last words. */
static bool
is_replay(char **words)
{
	bool found = false;

	for (; *words; words++) {
		const char *name = basename(*words);

		/* Images on standard output would be mixed up with the calls. */
		if (found && (strcmp(*words, "-") == 0 || fnmatch("--*=-", *words, 0) == 0))
			return false;
		found |= strcmp(name, "glretrace") == 0 || strcmp(name, "eglretrace") == 0 ||
			 (strcmp(name, "apitrace") == 0 && words[1] &&
			  strcmp(words[1], "replay") == 0);
	}
	return found;
}

static int
take_plan(const struct pq_plan *plan, bool can_repeat)
{
	const struct pq_metric_set *set;
	size_t used = 0, pass = 1;

	for (; (set = pq_plan_get_pass(plan, pass)) && used < sizeof(earlier_sets); pass++)
		used += (size_t)snprintf(earlier_sets + used, sizeof(earlier_sets) - used, "%s ",
					 pq_metric_set_get_info(set)->name);

	const char *first = pq_metric_set_get_info(pq_plan_get_pass(plan, 0))->name;
	if (pass > 1 && !can_repeat)
		return cli_fail(
			"these counters need %zu passes (%s%s), and only a replay makes the same "
			"calls each time;\n"
			"trace the program with apitrace, then record: glretrace -b FILE.trace",
			pass, earlier_sets, first);
	if (pass > 1)
		cli_say("replaying %zu times, for the sets %s%s", pass, earlier_sets, first);
	setenv(CALLS_SET_VARIABLE, first, true);
	return CLI_DONE;
}

static int
plan_passes(struct pq_catalog *catalog, const char *counters, bool can_repeat)
{
	struct pq_plan *plan;

	if (cli_plan_counters(catalog, counters, &plan))
		return CLI_FAILED;

	int status = take_plan(plan, can_repeat);
	pq_plan_destroy(plan);
	return status;
}

static int
choose_sets(struct record_session *session, bool can_repeat)
{
	const struct pq_metric_set *set;

	/* That set is the GL driver's, on any GPU. */
	if (session->set_name && strcasecmp(session->set_name, "Portable") == 0) {
		setenv(LAYER_PORTABLE_VARIABLE, "1", true);
		return setenv(CALLS_SET_VARIABLE, session->set_name, true) ? CLI_FAILED : CLI_DONE;
	}

	struct pq_device *device = record_get_device(session);
	if (!device)
		return cli_fail("without an Intel GPU, draws can have only the set Portable: use "
				"-s Portable");
	if (!session->set_name) {
		pq_writer_add_fact(session->writer, PQ_FACT_DRAW_COUNTERS, session->counters);
		return plan_passes(pq_device_get_catalog(device), session->counters, can_repeat);
	}
	if (pq_catalog_find_set(pq_device_get_catalog(device), session->set_name, &set))
		return CLI_FAILED;
	return setenv(CALLS_SET_VARIABLE, session->set_name, true) ? CLI_FAILED : CLI_DONE;
}

static bool
add_words(char *const *words)
{
	while (*words && array_push(&command, *words))
		words++;
	return !*words;
}

/* The replayer prints every call at the second level of -v, and -b starts it at minus one. */
static int
prepare_replay(struct record_session *session)
{
	if ((*earlier_sets &&
	     !add_words((char *[]){ "/bin/sh", "-c", PASS_SCRIPT, earlier_sets, NULL })) ||
	    !add_words(session->command) || !add_words((char *[]){ "-v", "-v", "-v", NULL }) ||
	    !array_push(&command, NULL))
		return cli_fail("out of memory");
	session->command = command.items;
	setenv(CALLS_REPLAY_VARIABLE, "1", true);
	return CLI_DONE;
}

/* The call recorder has the plain layer built in, and two of them would both act. */
static void
drop_plain_layer(void)
{
	const char *preload = getenv("LD_PRELOAD");
	char *list = preload ? strdup(preload) : NULL;

	if (!list)
		return;
	unsetenv("LD_PRELOAD");
	for (char *rest = list, *entry; (entry = strsep(&rest, ": "));) {
		if (*entry && strcmp(basename(entry), "libperfquery-layer.so") != 0)
			pq_environment_add("LD_PRELOAD", entry, PRELOAD_LAST);
	}
	free(list);
}

static int
prepare(struct record_session *session)
{
	const char *library = cli_find_file("src/layer/gl/calls/" CALLS_LIBRARY);
	bool replays = is_replay(session->command);
	char buffer[PATH_MAX];

	if (!library)
		return CLI_FAILED;
	program = session->command[0];
	drop_plain_layer();
	if (pq_preload_add(pq_path_for_every_abi(library, buffer), PRELOAD_FIRST) ||
	    setenv(CALLS_VARIABLE, globs, true))
		return cli_fail("out of memory");
	if ((session->takes_counters && choose_sets(session, replays)) ||
	    (replays && prepare_replay(session)))
		return CLI_FAILED;
	pq_writer_add_fact(session->writer, "calls", globs);
	return cli_layer_log_open(&layer_log);
}

static void
observe(struct record_session *session, const struct pq_record *record)
{
	const struct pq_gl_driver_record *driver = record->data;

	call_count += record->type == PQ_RECORD_CALL;
	has_counters |= record->type == PQ_RECORD_CALL_COUNTERS &&
			record->size_bytes > sizeof(struct pq_call_counters_record);
	if (record->type == PQ_RECORD_GL_DRIVER && record->size_bytes >= sizeof(*driver)) {
		has_context = true;
		lacks_timers |= driver->gap == PQ_GAP_NO_TIMERS;
	}
}

static int
finish(struct record_session *session)
{
	if (!cli_layer_log_close(&layer_log, session->pid ? program : NULL))
		return CLI_FAILED;
	if (!session->pid)
		return CLI_DONE;

	if (lacks_timers && !getenv(CALLS_NO_GPU_VARIABLE))
		cli_say("warning: the driver has no timer queries, so there are CPU times only");
	if (!call_count && has_context)
		return cli_fail("%s made no GL call that matches --calls='%s'%s", program, globs,
				session->frames.is_set ? " in those frames" : "");
	/* With --lines as well, an OpenCL program is no mistake. */
	if (!call_count && strcmp(session->default_view, "line") == 0)
		return CLI_DONE;
	if (!call_count)
		return cli_fail("%s made no GL call", program);
	if (session->takes_counters && !has_counters)
		return cli_fail("the calls were recorded, but no draw has counters");
	return CLI_DONE;
}

const struct record_source record_source_calls = {
	.options =
		(const struct extra_option[]){
			{ "calls", optional_argument,
			  "  --calls[=GLOB,...] time every GL, EGL and GLX call, or those named; "
			  "with -s or -e,\n"
			  "                     each draw gets counters\n" },
			{ "no-gpu-time", no_argument,
			  "  --no-gpu-time      with --calls: CPU times only, at the least "
			  "cost\n" },
			{ "thread-cpu", no_argument,
			  "  --thread-cpu       with --calls: also each call's thread CPU time\n" },
			{ "pixels", no_argument,
			  "  --pixels           with --calls: also the pixels that each draw "
			  "passes\n" },
			{ 0 },
		},
	.set_option = set_option,
	.configure = configure,
	.prepare = prepare,
	.observe = observe,
	.finish = finish,
};
