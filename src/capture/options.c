#include "capture/options.h"

#include <fnmatch.h>

#include "util/name-list.h"

struct capture_options capture_options;

static void
load(void)
{
	struct capture_options *options = &capture_options;
	char name[NAME_LIST_NAME_BYTES];

	options->is_on = capture_wants(CAPTURE_CALLS);
	options->last_frame = UINT32_MAX; /* an engine marks frames without calls too */
	options->may_pause = capture_wants(CAPTURE_MAY_PAUSE);
	if (!options->is_on)
		return;

	const struct capture_settings *settings = &capture_get_block()->settings;
	options->globs = capture_get_text(CAPTURE_GLOBS);
	options->set_names = settings->draw_set[0] ? settings->draw_set : NULL;
	for (const char *at = options->set_names; name_list_next(&at, name);)
		options->set_count++;
	options->is_light = capture_wants(CAPTURE_LIGHT) && !capture_wants(CAPTURE_REPLAY);
	options->is_filtered = strcmp(options->globs, "*") != 0;
	options->is_earlier_pass = capture_wants(CAPTURE_EARLIER_PASS);
	options->wants_gpu = !capture_wants(CAPTURE_NO_GPU_TIME | CAPTURE_EARLIER_PASS);
	options->wants_batches = options->wants_gpu && capture_wants(CAPTURE_BRACKETS);
	options->wants_pixels = capture_wants(CAPTURE_PIXELS);
	options->wants_thread_cpu = capture_wants(CAPTURE_THREAD_CPU);
	options->wants_state = capture_wants(CAPTURE_STATE) && !capture_wants(CAPTURE_REPLAY);
	options->wants_pictures = options->wants_state && capture_wants(CAPTURE_PICTURES);
	if (settings->targets_offset)
		options->targets =
			(const void *)((const char *)settings + settings->targets_offset);
	options->wants_stacks = capture_wants(CAPTURE_STACKS) && !capture_wants(CAPTURE_REPLAY);
	options->first_frame = settings->first_frame;
	options->last_frame = settings->last_frame;
}

void
capture_options_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
}

bool
capture_options_include(const char *function)
{
	char glob[NAME_LIST_NAME_BYTES];

	for (const char *at = capture_options.globs; name_list_next(&at, glob);) {
		if (fnmatch(glob, function, 0) == 0)
			return true;
	}
	return false;
}
