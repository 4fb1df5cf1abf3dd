/* What the tables of calls, of their groups and of frames share. */
#pragma once

#include "analysis/calls/histogram.h"
#include "analysis/loop/table.h"

#define DETAIL_COLUMN(name, unit)                                                                  \
	{                                                                                          \
		name, unit, COLUMN_PLAIN, true                                                     \
	}

/* Why a row is flagged incomplete. */
enum call_lack {
	LACK_GPU_TIMES,
	LACK_PIXELS,
	LACK_SCOPE_TIMES,
	LACK_FUNCTIONS,
	LACK_DETAIL,
	LACK_COUNTERS,
	LACK_COUNT,
};

struct counter_place {
	size_t set;
	size_t index;
};

/* A view's state begins with it. */
struct call_table {
	struct visitor visitor;
	bool sorts_by_time;
	size_t limit; /* of rows */
	struct counts_sets own_sets, *sets;
	uint64_t profiler_ns;
	uint64_t lacking[LACK_COUNT]; /* how many of each; the view counts all but the last */
	uint32_t gaps;		      /* a bit for each enum pq_call_gap behind the first */
	uint32_t doubts; /* a bit for each enum pq_gpu_doubt that a row is estimated for */
	bool has_counters;
	uint32_t lacks; /* a bit for each that a row is flagged for */

	/* From call_table_begin() on. */
	struct table table;
	struct table_device device;
	ARRAY_OF(struct column) columns;
	ARRAY_OF(struct counter_place) counters;
	size_t first_value; /* the column from which there is one for each of the sets' values */
	struct cell *cells; /* to fill for each row; zeroed after it */
};

/* Takes --sort and --limit. Errors are as a view's, here and below. */
int
call_table_init(struct call_table *table, size_t default_limit);

/* Puts the costliest rows first, in the order asked for. Returns how many of them to give. */
size_t
call_table_sort(const struct call_table *table, void *rows, size_t count, size_t size_bytes,
		int (*by_cost)(const void *, const void *),
		int (*by_time)(const void *, const void *));

/* Starts a table of these columns and the counters. */
int
call_table_begin(struct call_table *table, const struct column *columns, size_t count);

/* PQ_RESULT_INCOMPLETE if @holds, and then the table's notes tell of @lack. Else 0. */
uint32_t
call_table_flag(struct call_table *table, enum call_lack lack, bool holds);

/* The same with PQ_RESULT_ESTIMATED, for sums of the GPU times and doubts of some calls. */
uint32_t
call_table_flag_estimate(struct call_table *table, uint64_t gpu_ns, uint64_t doubt_ns,
			 uint32_t doubts);

/* Gives out the row in table->cells. */
int
call_table_add_row(struct call_table *table, const struct counts *counts, uint32_t flags);

/* Adds the notes that every view has, and ends the table, of @row_count rows before the limit. */
int
call_table_end(struct call_table *table, uint64_t row_count);

void
call_table_release(struct call_table *table);

/* -ENODATA, logged, if the recording has no calls; without @needs_calls, nor frames or scopes. */
int
calls_check(const struct visitor *visitor, bool needs_calls);

/* Absent if it is PQ_CALL_UNKNOWN. */
struct cell
cell_if_known(uint64_t value);

/* Null with @reason if it is PQ_CALL_UNKNOWN. */
struct cell
cell_or_null(uint64_t value, const char *reason);

/* A time of CLOCK_MONOTONIC, since the recording began. */
struct cell
cell_of_time(const struct call_table *table, uint64_t time_ns);

/* Fills PERCENTILE_COUNT cells, in the order of PERCENTILE_COLUMNS. */
#define PERCENTILE_COUNT 4
#define PERCENTILE_COLUMNS(what)                                                                   \
	{ what "_p50_ns", "ns" }, DETAIL_COLUMN(what "_p95_ns", "ns"), { what "_p99_ns", "ns" },   \
	{                                                                                          \
		what "_max_ns", "ns"                                                               \
	}

/* Those that fall among the shortest @unresolved_count values are unknown. */
void
fill_percentiles(struct cell *cells, const struct histogram *histogram, uint64_t unresolved_count);

#define PIXELS_REASON "the program's own occlusion query was open, or this API cannot count them"
#define SAMPLED_COUNTERS_NOTE "rows whose counters are of a sample of their draws"
#define EXECUTED_REASON "Vulkan records a command apart from running it; see --by function"
#define NOT_REPLAYED_REASON "the replayer did not make this call"
