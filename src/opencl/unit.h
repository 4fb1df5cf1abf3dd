/* A translation unit, preprocessed for one device while its headers are still there. */
#pragma once

#include <stdatomic.h>

#include "opencl/layer.h"
#include "opencl/words.h"

struct unit_request {
	cl_program program;
	const char *options;
	cl_uint header_count;
	const cl_program *headers;
	const char **header_names;
};

/* Never changed once made. */
struct unit {
	atomic_uint references;
	char *text;
	char *options;	    /* those that matter after preprocessing */
	char standard[32];  /* the -cl-std option, if any */
	struct words paths; /* of its files, as the text names them; the first is the source */
	struct words names; /* the same, as the user knows them */
	struct words contents;
};

/* NULL on failure, with @reason set. */
struct unit *
unit_create(const struct unit_request *request, cl_device_id device, char *reason);

void
unit_release(struct unit *unit);
