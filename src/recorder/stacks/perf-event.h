/* Has the kernel take snapshots of a thread while it runs, which the thread cannot notice. */
#pragma once

#include "recorder/stacks/snapshot.h"

/* A zeroed one is closed. */
struct perf_event {
	int fd;
	struct perf_event_mmap_page *ring;
};

/* One for each @period_ns of its CPU time. Returns 0 or a negative errno. */
int
perf_event_start(struct perf_event *event, pid_t tid, uint64_t period_ns);

/* False if there is none yet. */
bool
perf_event_next(struct perf_event *event, struct snapshot *snapshot);

void
perf_event_close(struct perf_event *event);
