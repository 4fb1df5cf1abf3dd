/* Says where in the program a bottleneck is. */
#include "analysis/findings/words.h"

/* A site with more of the time than this needs no figure. */
#define WHOLE_SHARE 0.8

static struct phrase
name_place(const struct location *location)
{
	struct phrase phrase;

	location_describe(location, phrase.text);
	return phrase;
}

static struct phrase
name_function(const struct location *location)
{
	const char *name = location->function;

	if (!name)
		return phrase_of("%s",
				 location->module ? basename(location->module) : "generated code");

	/* The C library has several names for many functions. */
	if (location->role == LOCATION_RUNTIME) {
		name += strncmp(name, "__GI_", strlen("__GI_")) == 0 ? strlen("__GI_") : 0;
		name += strncmp(name, "__libc_", strlen("__libc_")) == 0 ? strlen("__libc_") : 0;
		name += strspn(name, "_");
	}
	return phrase_of("%.80s", name);
}

static struct phrase
name_stack(const struct stack *stack)
{
	size_t caller = stack->site_index + 1;

	if (caller == stack->count || stack->locations[caller]->role > LOCATION_LIBRARY ||
	    !stack->locations[caller]->function)
		return name_place(stack->site);
	return phrase_of("%s, called from %s", name_place(stack->site).text,
			 name_place(stack->locations[caller]).text);
}

static struct phrase
describe_inner(const struct bottleneck_site *site)
{
	const struct location *inner = site->inner;

	if (inner && inner->role == LOCATION_GRAPHICS)
		return phrase_of("; the driver mostly %s in %s",
				 site->is_blocked ? "waits" : "works", name_function(inner).text);
	if (!inner)
		return phrase_of("%s", site->is_blocked ? ", waiting" : "");
	return phrase_of(", %s %s", site->is_blocked ? "waiting in" : "mostly in",
			 name_function(inner).text);
}

struct phrase
bottleneck_describe_site(const struct bottleneck *bottleneck)
{
	const struct bottleneck_site *site = &bottleneck->site;

	if (!site->stack)
		return (struct phrase){ "" };

	struct phrase phrase =
		phrase_of("%s %s%s.",
			  site->share > WHOLE_SHARE
				  ? "At"
				  : phrase_of("About %.0f %% of it at", 100 * site->share).text,
			  name_stack(site->stack).text, describe_inner(site).text);
	if (site->holder)
		return phrase_of("%s The thread that holds the lock is at %s.", phrase.text,
				 name_place(site->holder->site).text);
	if (!site->others[0])
		return phrase;
	return phrase_of("%s Also at %s%s%s.", phrase.text, name_place(site->others[0]).text,
			 site->others[1] ? " and " : "",
			 site->others[1] ? name_place(site->others[1]).text : "");
}

const char *
bottleneck_advise_on_site(const struct bottleneck *bottleneck)
{
	const struct bottleneck_site *site = &bottleneck->site;

	if (!site->stack || (bottleneck->topic != TOPIC_PROGRAM && !site->holder))
		return NULL;
	if (site->holder)
		return "Do that thread's work outside the lock, or let the frame go on without it.";
	if (!site->stack->site->function)
		return "For names, build the program with -g, install its debug package, or give "
		       "--debuginfod.";
	if (site->is_blocked)
		return "Wait on another thread than the one that draws, or not at all.";
	return bottleneck->is_stutter
		       ? "Spread that work over several frames, or move it to another thread."
		       : "Make that code quicker. The page's flame graph has all of the time.";
}
