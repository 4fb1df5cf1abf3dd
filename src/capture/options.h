/* Which calls to record, and how. */
#pragma once

#include "capture/spool.h"

struct capture_options {
	bool is_on;
	bool is_filtered;
	bool is_light; /* only some frames are detailed */
	bool may_pause;
	bool wants_gpu;
	bool wants_batches; /* that each GPU time says which it went into */
	bool wants_pixels;
	bool wants_thread_cpu;
	bool wants_state, wants_pictures;
	bool wants_stacks;
	bool is_replay;	      /* an adapter sets it, in a process that replays a trace */
	bool is_earlier_pass; /* only counters are recorded */
	const struct capture_target *targets; /* NULL unless the run is an experiment */
	const char *globs;
	const char *set_names; /* separated by commas; or NULL */
	uint32_t set_count;
	uint32_t first_frame, last_frame;
};

/* Valid after capture_options_load(), which may be called again and again. */
extern struct capture_options capture_options;

void
capture_options_load(void);

bool
capture_options_include(const char *function);
