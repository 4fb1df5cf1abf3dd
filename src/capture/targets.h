/* The part of the recorder's block that only `experiment` has: see "capture/protocol.h". */
#pragma once

#include <stdatomic.h>

#include "perfquery/recording/experiment-records.h"

/* There are PQ_EXPERIMENT_MAX_TARGETS. The recorder fills each in once, and then sets `changes`. */
struct capture_target {
	_Atomic uint32_t changes; /* a bit for each enum pq_change that needs more rounds */
	uint32_t process;
	uint32_t kind;
	char name[PQ_EXPERIMENT_NAME_BYTES];
};
