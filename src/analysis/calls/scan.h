/* What the views of calls share: reading, the options, counters, and the ends of a table. */
#pragma once

#include "analysis/calls/histogram.h"
#include "analysis/calls/log.h"
#include "analysis/view.h"
#include "util/array.h"

#define CALL_MAX_SETS 32

#define DETAIL_COLUMN(name, unit)                                                                  \
	{                                                                                          \
		name, unit, COLUMN_PLAIN, true                                                     \
	}

/* The counters of some calls. A zeroed one is empty. */
struct call_totals {
	struct pq_result **results; /* by the scan's sets; NULL until a call has counters */
	bool is_incomplete;
	size_t least_passes; /* the fewest sets that one of its calls has had; 0 for no call */
};

struct counter_place {
	size_t set;
	size_t index;
};

struct call_scan {
	const struct view_request *request;
	struct call_handlers handlers; /* they get what --frames and --time let through */
	bool passes_all;	       /* or everything, if this is set */
	bool sorts_by_time;
	size_t limit; /* of rows */

	struct call_log *log;
	struct pq_reader *reader;
	uint64_t record_count; /* of calls, frames and scopes, in the range or not */
	uint64_t call_count;
	uint64_t profiler_ns;
	const struct pq_metric_set *sets[CALL_MAX_SETS];
	size_t set_count;
	size_t pass_count; /* the most sets that one call has had */

	/* From call_scan_begin() on. */
	struct row_sink *sink;
	struct table table;
	struct table_device device;
	ARRAY_OF(struct column) columns;
	ARRAY_OF(struct counter_place) counters;
	struct cell *cells; /* to fill for each row; zeroed after it */
};

/* Takes --sort and --limit. Errors are logged, here and below. */
int
call_scan_init(struct call_scan *scan, const struct view_request *request,
	       const struct call_handlers *handlers, size_t default_limit);

/* Whether --frames and --time let it through. */
bool
call_scan_includes(const struct call_scan *scan, uint32_t frame, uint64_t start_ns);

/* Reads the whole recording. */
int
call_scan_read(struct call_scan *scan);

/* -ENODATA, logged, if the recording has no calls; without @needs_calls, nor frames or scopes. */
int
call_scan_check(const struct call_scan *scan, bool needs_calls);

/* Starts a table of these columns and the counters. */
int
call_scan_begin(struct call_scan *scan, struct row_sink *sink, const struct column *columns,
		size_t count);

/* Gives out the row in scan->cells. */
int
call_scan_row(struct call_scan *scan, const struct call_totals *totals, uint32_t flags);

/* Adds the notes that every view has, and ends the table, of @row_count rows before the limit. */
int
call_scan_end(struct call_scan *scan, uint64_t row_count);

void
call_scan_close(struct call_scan *scan);

int
call_totals_add(struct call_totals *totals, struct call_scan *scan, const struct gl_call *call);
int
call_totals_merge(struct call_totals *totals, const struct call_totals *part);
void
call_totals_clear(struct call_totals *totals);

/* Absent if it is PQ_CALL_UNKNOWN. */
struct cell
cell_if_known(uint64_t value);

/* Null with @reason if it is PQ_CALL_UNKNOWN. */
struct cell
cell_or_null(uint64_t value, const char *reason);

/* Fills PERCENTILE_COUNT cells, in the order of PERCENTILE_COLUMNS. */
#define PERCENTILE_COUNT 4
#define PERCENTILE_COLUMNS(what, is_detail)                                                        \
	{ what "_p50_ns", "ns", COLUMN_PLAIN, is_detail },                                         \
		{ what "_p95_ns", "ns", COLUMN_PLAIN, true },                                      \
		{ what "_p99_ns", "ns", COLUMN_PLAIN, is_detail },                                 \
	{                                                                                          \
		what "_max_ns", "ns", COLUMN_PLAIN, is_detail                                      \
	}

void
fill_percentiles(struct cell *cells, const struct histogram *histogram);

#define SHADER_NAME_BYTES 17
#define PIXELS_REASON "the program's own occlusion query was open, or this API cannot count them"
#define NOT_REPLAYED_REASON "the replayer did not make this call"

const char *
format_shader(uint64_t shader, char text[SHADER_NAME_BYTES]);

/* The views. */
int
calls_by_call(const struct view_request *request, struct row_sink *sink);
int
calls_by_function(const struct view_request *request, struct row_sink *sink);
int
calls_by_shader(const struct view_request *request, struct row_sink *sink);
int
calls_by_scope(const struct view_request *request, struct row_sink *sink);
int
calls_by_frame(const struct view_request *request, struct row_sink *sink);
struct trace;
int
calls_trace(const struct view_request *request, struct trace *trace);
