/* Command queues. When recording, the layer turns profiling on, and hides that it did. */
#pragma once

#include "opencl/layer.h"

struct queue {
	cl_command_queue handle;
	uint32_t number;
	bool hides_profiling;
	size_t property_bytes;
	cl_queue_properties properties[32]; /* as the program gave them */

	/* CLOCK_MONOTONIC less the device's clock. Changed only as launches are collected. */
	int64_t offset_ns;
};

/* NULL if it was not made through the layer. Lives until exit. */
struct queue *
queue_find(cl_command_queue handle);
