/* Trace events, in the JSON that Perfetto and chrome://tracing open. Times are CLOCK_MONOTONIC. */
#pragma once

#include "analysis/view.h"

/* The process under which the GPU's own tracks stand. It is above any real pid. */
#define TRACE_GPU_PID 0x7fff0000u

/* Our own tracks pose as threads. These are the GPU's. */
#define TRACE_TID_OA_CONTEXTS 1
#define TRACE_TID_OA_GAPS 2
#define TRACE_TID_LEFT_OUT 3
#define TRACE_TID_ENGINES 0x1000u /* plus the class times 256, and the instance */

/* These are in the program's process, above any real thread. */
#define TRACE_TID_QUEUES 0x7ffd0000u /* and those after it */
#define TRACE_TID_VULKAN 0x7ffd8000u /* plus the queue's family times 256, and its index */
#define TRACE_TID_CALLS 0x7ffe0000u  /* and those after it */

/* The format has no null. No counter of the GPU is negative, so this is no measured value. */
#define TRACE_UNKNOWN cell_int(-1)

struct trace;

struct trace_arg {
	const char *name;
	struct cell value;
};

struct trace_event {
	const char *name;
	const char *category; /* may be NULL */
	uint32_t pid, tid;
	uint64_t start_ns, duration_ns;
	const struct trace_arg *args;
	size_t arg_count;
	uint32_t flags; /* enum pq_result_flag */
};

/* NULL if memory ran out. */
struct trace *
trace_open(FILE *file);

/* Takes the events in place of a file, but for flows and counters. A process is named with tid 0.
 */
struct trace_listener {
	void (*name)(struct trace_listener *listener, uint32_t pid, uint32_t tid, const char *name);
	void (*span)(struct trace_listener *listener, const struct trace_event *event);
	void *user;
};

struct trace *
trace_open_listener(struct trace_listener *listener);

/*
 * Ends the document, with the flags of the recording in @reader and what it lacks, unless that is
 * NULL. Returns 0, or the negative errno of the first write that failed.
 */
int
trace_close(struct trace *trace, const struct pq_reader *reader);

void
trace_name_process(struct trace *trace, uint32_t pid, const char *name);

/* Only a thread's first name counts. */
void
trace_name_thread(struct trace *trace, uint32_t pid, uint32_t tid, const char *name);

void
trace_span(struct trace *trace, const struct trace_event *event);
void
trace_instant(struct trace *trace, const struct trace_event *event);

/* A point on the counter track @name. Cells that are not numbers are left out. */
void
trace_counter(struct trace *trace, uint32_t pid, const char *name, uint64_t time_ns,
	      struct cell value);

/* An arrow between the spans that hold the start of each event. */
void
trace_flow(struct trace *trace, const struct trace_event *from, const struct trace_event *to);
