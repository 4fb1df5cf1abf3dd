/*
 * A process's CPU time, less that in ioctl() and read(), which go to the simulator. Link it in, or
 * preload it with OWN_TIME_TELL set: the two times, in ns, then end the standard error.
 */
#pragma once

#include "util/util.h"

/* Of all threads. */
uint64_t
own_time_ns(void);

uint64_t
own_time_count_calls(void);

/* What timing one such call adds to own_time_ns(), as measured now. */
uint64_t
own_time_overhead_ns(void);
