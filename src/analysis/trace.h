/* Trace events, in the JSON that Perfetto and chrome://tracing open. Times are CLOCK_MONOTONIC. */
#pragma once

#include "analysis/output.h"

/* The process under which the GPU's own tracks stand. It is above any real pid. */
#define TRACE_GPU_PID 0x7fff0000u

/* Its thread ids: contexts of the OA stream have the first, other modules take those from here. */
#define TRACE_GPU_FIRST_FREE_TID 16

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

/* Takes the events in place of a file, but for flows. A process is named with tid 0. */
struct trace_listener {
	void (*name)(struct trace_listener *listener, uint32_t pid, uint32_t tid, const char *name);
	void (*span)(struct trace_listener *listener, const struct trace_event *event);
	void (*counter)(struct trace_listener *listener, const char *name, uint64_t time_ns,
			struct cell value);
};

struct trace *
trace_open_listener(struct trace_listener *listener);

/* Ends the document. Returns 0, or the negative errno of the first write that failed. */
int
trace_close(struct trace *trace);

/* Flags of the data as a whole. */
void
trace_add_flags(struct trace *trace, uint32_t flags);

void
trace_name_process(struct trace *trace, uint32_t pid, const char *name);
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
