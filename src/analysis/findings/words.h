/* Bottlenecks in plain words. The text holds the program's labels as they are. */
#pragma once

#include "analysis/findings/bottleneck.h"

#define WORDS_BYTES 640

/* A short text that can be passed on by value. */
struct phrase {
	char text[WORDS_BYTES];
};

struct words {
	const char *name; /* in `report --by finding` */
	struct phrase title, extent, evidence;
	struct phrase detail, site; /* may be empty */
	const char *advice;
};

PRINTF_LIKE(1) struct phrase phrase_of(const char *format, ...);

/* As tables give them. */
struct phrase
phrase_of_time(double ns);
struct phrase
phrase_of_count(double count, const char *singular);

/* Such as "12.5 frames/s". */
struct phrase
phrase_of_rate(double frame_ns);

const char *
topic_get_name(enum topic topic);

void
bottleneck_describe(const struct bottlenecks *bottlenecks, const struct bottleneck *bottleneck,
		    struct words *words);

/* Parts of that. The advice is NULL unless the site makes it more exact. */
struct phrase
bottleneck_describe_site(const struct bottleneck *bottleneck);
const char *
bottleneck_advise_on_site(const struct bottleneck *bottleneck);

/* The pass as `--by pass` names it; empty if it is about none. */
struct phrase
bottleneck_get_pass(const struct bottleneck *bottleneck);

/* Where the time of the main scene's frames goes. There must be one. */
struct phrase
bottlenecks_describe_frame(const struct bottlenecks *bottlenecks);

/* Empty if every stutter has a finding. */
struct phrase
bottlenecks_describe_unexplained(const struct bottlenecks *bottlenecks);

/* NULL where the advice for GL holds too. */
const char *
bottleneck_advise_for_vulkan(const struct bottleneck *bottleneck);

/* Vulkan's allocations count as uploads. */
bool
cost_is_allocation(const struct frame_cost *cost);
