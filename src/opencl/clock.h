/* The clocks that kernels can read. */
#pragma once

#include "opencl/layer.h"

struct device_clock {
	const char *name; /* what follows PERFQUERY_CLOCK_ in runtime.cl */
	bool takes_turns; /* one thread runs the work-items of a group one after another */
	bool is_x86;
	bool takes_asm; /* on x86, inside a kernel */
};

/* NULL if the device has none. */
const struct device_clock *
clock_of_device(cl_device_id device);

/* Whether the queue is on the simulated GPU. Other devices of that machine are real. */
bool
clock_is_simulated(cl_command_queue queue);
