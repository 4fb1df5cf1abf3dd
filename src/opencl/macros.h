/*
 * The source is preprocessed here but compiled by the driver, whose own macros are left for it to
 * expand. That will not do for those that a condition, a # or a ## depends on. We find all names
 * that can be among them, and ask the driver's compiler about each.
 */
#pragma once

#include "opencl/layer.h"
#include "opencl/words.h"

/* Starts the names that stand for what `__has_builtin(x)` and its like yield in the driver. */
#define MACROS_QUERY "perfquery$"

struct macros {
	struct words definitions; /* the program's, each from its name on */
	struct words names;	  /* to ask about; one with an argument is asked with it */
	struct id_map is_named;	  /* their hashes */
	size_t asked_count;	  /* how many of them the driver has been asked about */
	struct words given;	  /* the program's -D and -U options */
	struct words contested;	  /* those of them that name a macro of the driver's */

	/* The answers. */
	struct words options;  /* a -D for each name that is defined; these go last */
	struct words prefixes; /* by which the driver renames its functions, as PoCL does */
	struct id_map renamed; /* from the hash of such a name to the length of its prefix */
};

void
macros_add_option(struct macros *macros, const char *option);

void
macros_scan(struct macros *macros, const char *source);

/* Adds every name in @text. */
void
macros_add_names(struct macros *macros, const char *text);

/* Whether there are names to ask about, now that all sources and names have been added. */
bool
macros_have_questions(struct macros *macros);

/* Asks about them. On failure it sets @reason. */
bool
macros_ask(struct macros *macros, cl_context context, cl_device_id device, const char *options,
	   char *reason);

/* Takes the driver's prefixes off its functions in preprocessed @text. It will add them again. */
void
macros_restore_names(const struct macros *macros, char *text);

void
macros_clear(struct macros *macros);
