/* What to record, as the environment says. */
#include <fnmatch.h>
#include <stdio.h>

#include "layer/gl/calls/recorder.h"
#include "layer/gl/calls/variables.h"
#include "util/name-list.h"

struct call_options call_options;

static char *
copy_variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value ? strdup(value) : NULL;
}

static uint32_t
parse_frame(const char *text, char **end)
{
	unsigned long long frame = strtoull(text, end, 10);

	return (uint32_t)MIN(frame, UINT32_MAX);
}

static void
load(void)
{
	const char *frames = secure_getenv(PQ_SPOOL_FRAMES_VARIABLE);
	struct call_options *options = &call_options;
	char *end;

	options->globs = copy_variable(CALLS_VARIABLE);
	options->set_name = copy_variable(CALLS_SET_VARIABLE);
	options->may_fall_back = secure_getenv(CALLS_FALLBACK_VARIABLE);
	options->is_on = options->globs && pq_spool_is_active();
	options->is_filtered = options->globs && strcmp(options->globs, "*") != 0;
	options->is_earlier_pass = secure_getenv(CALLS_EARLIER_PASS_VARIABLE);
	options->wants_gpu = !secure_getenv(CALLS_NO_GPU_VARIABLE) && !options->is_earlier_pass;
	options->wants_pixels = secure_getenv(CALLS_PIXELS_VARIABLE);
	options->wants_thread_cpu = secure_getenv(CALLS_THREAD_CPU_VARIABLE);
	options->is_replay = options->is_on && secure_getenv(CALLS_REPLAY_VARIABLE) &&
			     fnmatch("*glretrace", program_invocation_short_name, 0) == 0;
	options->last_frame = UINT32_MAX;
	if (frames) {
		options->first_frame = parse_frame(frames, &end);
		if (*end == '-')
			options->last_frame = parse_frame(end + 1, &end);
	}
	if (options->is_replay)
		call_replay_start();
}

/* Also a constructor, since a replayer prints its first call before it makes one. */
__attribute__((constructor)) void
call_options_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
}

bool
call_options_include(const char *function)
{
	char glob[NAME_LIST_NAME_BYTES];

	for (const char *at = call_options.globs; name_list_next(&at, glob);) {
		if (fnmatch(glob, function, 0) == 0)
			return true;
	}
	return false;
}

void
call_options_check_globs(void)
{
	char glob[NAME_LIST_NAME_BYTES];

	/* A trace may have another platform's functions. */
	for (const char *at = call_options.globs;
	     !call_options.is_replay && name_list_next(&at, glob);) {
		unsigned int function = 0;

		while (function < call_function_count &&
		       fnmatch(glob, call_functions[function].name, 0))
			function++;
		if (function == call_function_count)
			layer_log("warning: no function of GL, EGL or GLX matches \"%s\"", glob);
	}
}

bool
call_options_include_frame(uint32_t frame)
{
	return frame >= call_options.first_frame && frame <= call_options.last_frame;
}

static int
compare_name(const void *name, const void *function)
{
	return strcmp(name, ((const struct call_function *)function)->name);
}

int
call_find_function(const char *name)
{
	const struct call_function *found =
		bsearch(name, call_functions, call_function_count, sizeof(*found), compare_name);

	return found ? (int)(found - call_functions) : -1;
}
