/*
 * Views: the ways in which `report` groups a recording. A module is a folder here with a
 * meson.build, which adds to analysis_sources and analysis_dependencies (and sets has_module to
 * false if a feature is off), and defines `const struct view_module view_module_FOLDER`.
 */
#pragma once

#include "analysis/output.h"
#include "analysis/trace.h"
#include "perfquery/recording/recording.h"
#include "util/option.h"

/* A recording that can be read again and again. */
struct view_input {
	const char *name;
	/* Makes a reader at the start of the recording. Close it before opening the next. */
	int (*open)(struct view_input *input, struct pq_reader **out);
};

struct view_setting {
	const char *name, *value;
};

/* Flags of a recording that every sum over it repeats: CSV has no other place for them. */
#define VIEW_FLAGS_OF_SUMS (PQ_RESULT_TRUNCATED | PQ_RESULT_INCOMPLETE)

/* Both ends are included. */
struct view_range {
	bool is_set;
	uint64_t first, last;
};

/* Zero asks for everything. */
struct view_request {
	struct pq_context *context; /* errors and warnings go to its log */
	struct view_input *input;
	const char *counters;	    /* -e: names separated by commas, or NULL */
	const char *usual_counters; /* without -e, the columns of a recorded set; NULL for all */
	struct view_range frames;
	struct view_range time_ns;	     /* since pq_reader_get_start_ns() */
	const struct view_setting *settings; /* modules' options, as given */
	size_t setting_count;
};

/* Functions return 0 or a negative errno, which they have logged unless it is the sink's. */
struct view {
	const char *name; /* for --by; NULL ends a list */
	/* Returns -ENODATA, having logged what to record, if the recording has nothing for it. */
	int (*run)(const struct view_request *request, struct row_sink *sink);
	bool reads_once; /* a pipe need not be copied to a file first */
};

/* Any member may be NULL. */
struct view_module {
	const struct view *views;
	const struct extra_option *options;
	/* Adds the module's events. A recording with none is no error. */
	int (*trace)(const struct view_request *request, struct trace *trace);
	int (*html)(const struct view_request *request, FILE *file);
};

/* Ends with NULL. */
extern const struct view_module *const view_modules[];

/* NULL if this build has no such view. */
const struct view *
view_find(const char *name);

/* Runs a view by name. */
int
view_run(const char *name, const struct view_request *request, struct row_sink *sink);

/* Adds the events of every module. */
int
view_trace(const struct view_request *request, struct trace *trace);

/* The value of a module's option: "" if it takes none, NULL if it was not given. */
const char *
view_get_setting(const struct view_request *request, const char *name);

/* Reads the facts that open a recording, such as "view" and "scope". The caller closes *out. */
int
view_read_header(const struct view_request *request, struct pq_reader **out);

/*
 * Calls @visit, which may be NULL, for each record until it returns other than 0; a positive
 * number just stops. Then gives the reader, which the caller closes, for its flags, sets and
 * facts; @out may be NULL.
 */
int
view_scan(const struct view_request *request,
	  int (*visit)(void *user, struct pq_reader *reader, const struct pq_record *record),
	  void *user, struct pq_reader **out);

static inline bool
view_range_includes(const struct view_range *range, uint64_t value)
{
	return !range->is_set || (value >= range->first && value <= range->last);
}

/* Whether --time includes a CLOCK_MONOTONIC time. */
bool
view_includes_time(const struct view_request *request, const struct pq_reader *reader,
		   uint64_t cpu_ns);

/*
 * The counters of @set that are asked for. @indexes has room for OA_SET_MAX_COUNTERS.
 * Returns their number, or -ENOENT, logged with the nearest names.
 */
int
view_select_counters(const struct view_request *request, const struct pq_metric_set *set,
		     size_t *indexes);

/* Fills in the recording's GPU for a table, and returns the number of devices: 0 or 1. */
size_t
view_get_device(const struct pq_reader *reader, struct table_device *device);

/* A log handler for errors that the caller may pass over: it keeps the last in a struct oa_error.
 */
void
view_keep_error(void *error, enum pq_log_level level, const char *message);
