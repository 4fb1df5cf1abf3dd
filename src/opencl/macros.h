/*
 * The source is preprocessed here but compiled by the driver, so an #if must see the macros of the
 * driver's compiler. We find the names that conditions depend on, and ask that compiler.
 */
#pragma once

#include "opencl/layer.h"
#include "opencl/words.h"

struct macros {
	struct words directives; /* all that were seen, without the '#' */
	struct words tested;	 /* names that conditions depend on */
	size_t asked_count;	 /* how many of them the driver has been asked about */
	struct words options;	 /* a -D for each that it defines */
};

void
macros_scan(struct macros *macros, const char *source);

/* Asks about the names that are new since the last call. On failure it sets @reason. */
bool
macros_ask(struct macros *macros, cl_context context, cl_device_id device, const char *options,
	   char *reason);

void
macros_clear(struct macros *macros);
