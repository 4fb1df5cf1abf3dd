/* A pass is a run of work on one render target, or of dispatches. Views join those of a target. */
#pragma once

#include "analysis/model/call-log.h"

struct pass {
	uint32_t process;
	uint32_t context, framebuffer; /* both 0 for the window, and for dispatches */
	bool is_compute;
	uint64_t label_key;
};

/* The call must be in one: see call_is_in_pass(). */
struct pass
pass_of_call(const struct gl_call *call);

/* Tells passes apart while calls come. Several of these may turn out to have one final key. */
uint64_t
pass_get_key(const struct pass *pass);

/* These two are for once the log is whole. Targets of a process that have one label are one. */
uint64_t
pass_get_final_key(const struct pass *pass, const struct call_log *log);

/* Its label; or "window", "framebuffer 3" or "dispatches", perhaps in @text. */
#define PASS_NAME_BYTES 24
const char *
pass_get_name(const struct pass *pass, const struct call_log *log, char text[PASS_NAME_BYTES]);
