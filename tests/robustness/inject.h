/* Stands in for the allocator and for ioctl(), to count their use and to make one call fail. */
#pragma once

#include "util/util.h"

enum injection {
	INJECT_ALLOCATION,
	INJECT_IOCTL
};

/* Makes call number @nth from now fail; 0 is the next. */
void
inject_arm(enum injection kind, long nth);

/* Returns whether that call came. */
bool
inject_disarm(void);

/* What the process holds. */
struct holdings {
	long heap_bytes, descriptors, mappings;
	long configs; /* of the OA unit, in the kernel */
};

struct holdings
holdings_now(void);
