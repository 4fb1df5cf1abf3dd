/* The instrumented copy of a program, for one device. */
#pragma once

#include "opencl/profile.h"
#include "opencl/unit.h"
#include "opencl/workspace.h"

struct twin {
	cl_device_id device;
	ARRAY_OF(struct unit *) units;
	bool is_linked;
	char reason[REASON_BYTES]; /* why there can be no twin, or empty */

	/* Made by twin_build(). */
	cl_program program;
	ARRAY_OF(struct profile *) profiles;
};

/* Builds it if that has not been tried. False if there is a reason not to. */
bool
twin_build(struct twin *twin, cl_context context, const char *link_options);

void
twin_clear(struct twin *twin);
