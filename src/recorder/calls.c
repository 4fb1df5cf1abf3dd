/* --calls: preloads the call profiler, and tells it what to do. */
#include <fnmatch.h>

#include "perfquery/plan/plan.h"
#include "perfquery/recording/call-records.h"
#include "perfquery/recording/vulkan-records.h"
#include "recorder/install.h"
#include "recorder/session.h"
#include "util/preload.h"

struct calls {
	struct recorder *recorder;
	ARRAY_OF(char *) command;
	struct pq_plan *plan;
	size_t pass; /* that is running; the plan's first, 0, comes last and has the times */
	bool has_calls, has_draws, has_frames, has_detail, has_submissions;
	bool lacks_timers, has_context, has_counters;
};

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

static void
use_set(struct recorder *recorder, const char *name)
{
	snprintf(recorder->settings.draw_set, sizeof(recorder->settings.draw_set), "%s", name);
}

static void
begin_next_pass(struct calls *calls)
{
	struct capture_settings *settings = &calls->recorder->settings;

	calls->pass = pq_plan_get_pass(calls->plan, calls->pass + 1) ? calls->pass + 1 : 0;
	settings->flags &= ~CAPTURE_EARLIER_PASS;
	settings->flags |= calls->pass ? CAPTURE_EARLIER_PASS : 0;
	use_set(calls->recorder, pq_plan_get_pass(calls->plan, calls->pass)->info.name);
}

static bool
repeats(void *state)
{
	struct calls *calls = state;

	if (!calls->pass)
		return false;
	begin_next_pass(calls);
	return true;
}

static int
plan_passes(struct calls *calls, struct pq_catalog *catalog)
{
	struct recorder *recorder = calls->recorder;
	char names[1024] = "";
	size_t count = 0;

	int ret = pq_plan_create_from_list(catalog, recorder->options.counters, PQ_PLAN_QUERIES,
					   &calls->plan);
	if (ret)
		return ret;
	for (const struct pq_metric_set *set; (set = pq_plan_get_pass(calls->plan, count)); count++)
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
			 count ? ", " : "", set->info.name);
	if (count > 1 && !(recorder->settings.flags & CAPTURE_REPLAY))
		return pq_fail(
			recorder->context, -EINVAL,
			"these counters need %zu passes (%s), and only a replay makes the same "
			"calls each time; trace the program with apitrace, then record: "
			"glretrace -b FILE.trace",
			count, names);
	if (count > 1 && recorder->ranges)
		return pq_fail(recorder->context, -EINVAL,
			       "these counters need %zu passes (%s), whose times differ; choose "
			       "the part to record with --frames",
			       count, names);
	if (count > 1)
		recorder_warn(recorder, "replaying %zu times, for the sets %s", count, names);
	begin_next_pass(calls);
	return pq_writer_add_fact(recorder->writer, PQ_FACT_DRAW_COUNTERS,
				  recorder->options.counters);
}

static int
check_sets(struct recorder *recorder, struct pq_catalog *catalog)
{
	char list[sizeof(recorder->settings.draw_set)];
	const struct pq_metric_set *set;
	int ret = 0;

	memcpy(list, recorder->settings.draw_set, sizeof(list));
	for (char *rest = list, *name; !ret && (name = strsep(&rest, ","));) {
		if (!*name || strcasecmp(name, "Portable") == 0)
			return pq_fail(recorder->context, -EINVAL, "-s %s: %s",
				       recorder->options.set_name,
				       *name ? "Portable cannot take turns with other sets"
					     : "a set's name is missing");
		ret = pq_catalog_find_set(catalog, name, &set);
	}
	return ret;
}

static int
choose_sets(struct calls *calls)
{
	struct recorder *recorder = calls->recorder;
	const char *name = recorder->options.set_name;

	if (name && strlen(name) >= sizeof(recorder->settings.draw_set))
		return pq_fail(recorder->context, -E2BIG,
			       "-s takes at most %zu characters; name fewer sets",
			       sizeof(recorder->settings.draw_set) - 1);
	if (name)
		use_set(recorder, name);
	/* That set is the GL driver's, on any GPU. */
	if (name && strcasecmp(name, "Portable") == 0) {
		recorder->settings.flags |= CAPTURE_PORTABLE;
		return 0;
	}

	struct pq_device *device = recorder_get_device(recorder);
	if (!device)
		return pq_fail(recorder->context, -ENODEV,
			       "without an Intel GPU, draws can have only the set Portable: use "
			       "-s Portable");
	return name ? check_sets(recorder, device->catalog) : plan_passes(calls, device->catalog);
}

/* The replayer prints every call at the second level of -v, and -b starts it at minus one. */
static bool
prepare_replay(struct calls *calls)
{
	struct recorder *recorder = calls->recorder;
	char *const more[] = { "-v", "-v", "-v", NULL };
	bool has_memory = true;

	for (char **word = recorder->command; *word; word++)
		has_memory &= array_push(&calls->command, *word);
	for (size_t i = 0; i < ARRAY_SIZE(more); i++)
		has_memory &= array_push(&calls->command, more[i]);
	recorder->command = calls->command.items;
	recorder->settings.flags |= CAPTURE_REPLAY;
	return has_memory;
}

/* The call profiler has the plain layer built in, and two of them would both act. */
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

/* The loader looks for layers in the folders of data. This one is of no use to other programs. */
static void
offer_vulkan_layer(struct recorder *recorder)
{
	char folder[PATH_MAX];

	if (!install_find_file(NULL, "src/layer/vulkan", folder))
		return;
	*strrchr(folder, '/') = '\0';
	pq_environment_note(recorder->additions, "XDG_DATA_DIRS", "/usr/local/share:/usr/share",
			    PRELOAD_IF_UNSET);
	pq_environment_note(recorder->additions, "XDG_DATA_DIRS", folder, PRELOAD_FIRST);
	pq_environment_note(recorder->additions, "PERFQUERY_VULKAN", "1", PRELOAD_IF_UNSET);
}

static int
create(struct recorder *recorder, void **state)
{
	const struct recorder_options *options = &recorder->options;
	char found[PATH_MAX];

	if (!options->calls)
		return 0;

	struct calls *calls = *state = calloc(1, sizeof(*calls));
	if (!calls)
		return pq_fail_memory(recorder->context);
	calls->recorder = recorder;
	recorder->settings.flags |= CAPTURE_CALLS | options->call_flags;
	recorder->settings.first_frame = options->first_frame;
	recorder->settings.last_frame = options->has_frames ? options->last_frame : UINT32_MAX;
	if (is_replay(options->command) && !prepare_replay(calls))
		return pq_fail_memory(recorder->context);
	drop_plain_layer();
	offer_vulkan_layer(recorder);

	int ret = recorder_preload(recorder, "src/layer/gl/calls/libperfquery-calls.so", found);
	if (!ret && recorder_counts_draws(options))
		ret = choose_sets(calls);
	return ret ? ret : pq_writer_add_fact(recorder->writer, "calls", options->calls);
}

static void
observe(void *state, const struct pq_record *record)
{
	const struct pq_gl_driver_record *driver = record->data;
	const struct pq_call_function_record *function = record->data;
	const struct pq_frame_record *frame = record->data;
	struct calls *calls = state;

	/* A function is declared when it is first recorded. */
	if (record->type == PQ_RECORD_CALL_FUNCTION && record->size_bytes >= sizeof(*function)) {
		calls->has_calls = true;
		calls->has_draws |= call_kind_is_shaded(function->kind);
	}
	if (record->type == PQ_RECORD_FRAME && record->size_bytes >= sizeof(*frame)) {
		calls->has_frames = true;
		calls->has_detail |= !(frame->flags & PQ_FRAME_LIGHT);
	}
	calls->has_submissions |= record->type == PQ_RECORD_SUBMISSION;
	calls->has_counters |= record->type == PQ_RECORD_CALL_COUNTERS &&
			       record->size_bytes > sizeof(struct pq_call_counters_record);
	if (record->type == PQ_RECORD_GL_DRIVER && record->size_bytes >= sizeof(*driver)) {
		calls->has_context = true;
		calls->lacks_timers |= driver->gap == PQ_GAP_NO_TIMERS;
	}
}

static const char *
describe_part(const struct recorder *recorder)
{
	return recorder->settings.flags & CAPTURE_MAY_PAUSE ? " while it was recorded"
	       : recorder->options.has_frames		    ? " in those frames"
							    : "";
}

static int
explain_no_calls(const struct calls *calls)
{
	struct recorder *recorder = calls->recorder;
	const struct recorder_options *options = &recorder->options;
	const char *program = basename(options->command[0]);

	/* The cause has been named. With --lines as well, an OpenCL program is no mistake. */
	if (!recorder->has_layer || recorder->children.unmeasured.count)
		return -ENODATA;
	if (!calls->has_context && options->lines)
		return 0;
	if (calls->has_context && options->first_frame && !calls->has_frames)
		recorder_advise(recorder,
				"%s did not reach frame %u, so nothing was recorded. Give earlier "
				"--frames, or leave the option out to see how many it has.",
				program, options->first_frame);
	else if (calls->has_context && strcmp(options->calls, "*") != 0)
		recorder_advise(recorder,
				"%s made no call that matches --calls='%s'%s. Give --calls alone "
				"to see which it makes.",
				program, options->calls, describe_part(recorder));
	else if (calls->has_context)
		recorder_advise(recorder,
				"%s made no call%s, or ended no frame: recording begins with the "
				"next one. Keep it drawing meanwhile, or record for longer.",
				program, describe_part(recorder));
	else
		recorder_advise(recorder,
				"%s made no GL call, and none of Vulkan%s. If it only hands its "
				"work to a process that "
				"was already running, end that one first. For OpenCL give --lines "
				"'*'; for video use `record --batches`.",
				program, describe_part(recorder));
	return -ENODATA;
}

/* A program that has crashed may just not have got that far. */
static void
explain_no_frames(const struct calls *calls)
{
	struct recorder *recorder = calls->recorder;
	const struct recorder_options *options = &recorder->options;

	if (!options->wants_frames || options->lines ||
	    (recorder->outcome->command_status && !recorder->launcher->must_stop))
		return;
	if (!calls->has_frames && calls->has_submissions)
		recorder_advise(
			recorder,
			"%s never presented%s, so it has no frames to judge. If it renders off "
			"screen, mark them with VK_EXT_frame_boundary. `report --by "
			"submission` and `--by shader` need no frames.",
			options->command[0], describe_part(recorder));
	else if (!calls->has_frames)
		recorder_advise(
			recorder,
			"%s never swapped buffers%s, so it has no frames to judge. If it "
			"renders off screen, end each frame with glFrameTerminatorGREMEDY(). "
			"`report --by function` and `--by shader` need no frames.",
			options->command[0], describe_part(recorder));
	else if (!calls->has_draws)
		recorder_advise(
			recorder,
			"%s swapped buffers but never drew%s, so it has no shaders to judge. "
			"If it was still loading, let it run longer; if it draws on the CPU, "
			"profile it with `perf`.",
			options->command[0], describe_part(recorder));
}

static int
finish(void *state)
{
	const struct calls *calls = state;
	const struct recorder *recorder = calls->recorder;
	const struct recorder_options *options = &recorder->options;
	bool has_detail = calls->has_detail || !(options->call_flags & CAPTURE_LIGHT);

	if (calls->lacks_timers && !(options->call_flags & CAPTURE_NO_GPU_TIME))
		recorder_warn(recorder,
			      "the driver has no timer queries, so there are CPU times only");
	/* An engine's telemetry marks frames with no call. */
	if (!calls->has_calls && !calls->has_context && calls->has_frames)
		return 0;
	if (!calls->has_calls)
		return explain_no_calls(calls);
	explain_no_frames(calls);
	/* Command buffers cannot always be copied, and nobody has asked for counters. */
	if (calls->has_submissions && recorder->settings.flags & CAPTURE_MAY_FALL_BACK)
		return 0;
	/* If it has been told that it never drew, that is no failure. */
	return recorder_counts_draws(options) && !calls->has_counters && has_detail &&
			       (calls->has_draws || !options->wants_frames)
		       ? pq_fail(recorder->context, -ENODATA,
				 "the calls were recorded, but no draw has counters")
		       : 0;
}

static void
destroy(void *state)
{
	struct calls *calls = state;

	pq_plan_destroy(calls->plan);
	free(calls->command.items);
	free(calls);
}

const struct source source_of_calls = {
	.create = create,
	.observe = observe,
	.repeats = repeats,
	.finish = finish,
	.destroy = destroy,
};
