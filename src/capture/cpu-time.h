/* CPU time that no call shows: in the driver's own threads, and in the display server. */
#pragma once

#include "capture/spool.h"

struct capture_cpu_times {
	uint64_t calling_threads_ns;
	uint64_t driver_ns;
	uint64_t display_ns; /* or PQ_CALL_UNKNOWN */
};

/* From now on the calling thread counts, as the driver's or as one that makes calls. */
void
capture_cpu_watch_thread(bool is_driver);

bool
capture_cpu_is_driver_thread(void);

/* Once the program has connected to it. */
void
capture_cpu_find_display_server(void);

void
capture_cpu_read(struct capture_cpu_times *times);

/* How long this thread has waited for a processor since it last asked; or PQ_CALL_UNKNOWN. */
uint64_t
capture_cpu_take_contention_ns(void);

/* For the child of a fork. */
void
capture_cpu_forget(void);
