/* What to record, as the recorder says. */
#include <fnmatch.h>
#include <stdio.h>

#include "layer/gl/calls/recorder.h"
#include "util/name-list.h"

struct call_options call_options;

static void
load(void)
{
	struct call_options *options = &call_options;

	options->is_on = capture_wants(CAPTURE_CALLS);
	if (!options->is_on)
		return;

	const struct capture_settings *settings = &capture_get_block()->settings;
	options->globs = capture_get_text(CAPTURE_GLOBS);
	options->set_name = settings->draw_set[0] ? settings->draw_set : NULL;
	options->may_fall_back = capture_wants(CAPTURE_MAY_FALL_BACK);
	options->is_filtered = strcmp(options->globs, "*") != 0;
	options->is_earlier_pass = capture_wants(CAPTURE_EARLIER_PASS);
	options->wants_gpu = !capture_wants(CAPTURE_NO_GPU_TIME | CAPTURE_EARLIER_PASS);
	options->wants_pixels = capture_wants(CAPTURE_PIXELS);
	options->wants_thread_cpu = capture_wants(CAPTURE_THREAD_CPU);
	options->is_replay = capture_wants(CAPTURE_REPLAY) &&
			     fnmatch("*glretrace", program_invocation_short_name, 0) == 0;
	options->first_frame = settings->first_frame;
	options->last_frame = settings->last_frame;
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
