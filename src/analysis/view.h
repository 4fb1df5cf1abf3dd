/* What a caller asks of the views: which recording, and which part of it. */
#pragma once

#include "analysis/output.h"
#include "perfquery/recording/recording.h"

struct view_input {
	const char *name;
	/*
	 * Makes a reader at the start of the recording, once for each pass. Earlier readers may be
	 * open still, but are read no further.
	 */
	int (*open)(struct view_input *input, struct pq_reader **out);
	bool is_transient; /* no file of that name outlasts the command */
};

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
	struct view_range time_ns;	  /* since pq_reader_get_start_ns() */
	const char *sort, *limit, *rules; /* as the options gave them, or NULL */
	bool omits_pictures;
};

/* Reads the facts that open a recording, such as "view" and "scope". The caller closes *out. */
int
view_read_header(const struct view_request *request, struct pq_reader **out);

/* Whether a fact of that name is a sentence that says what its recording lacks. */
static inline bool
view_is_missing_fact(const char *name)
{
	return strncmp(name, "missing.", strlen("missing.")) == 0;
}

/* The next such sentence from position *@at on, which starts at 0; NULL after the last. */
const char *
view_next_missing(const struct pq_reader *reader, size_t *at);

/* The driver's name for the GPU; NULL if no calls were recorded. */
const char *
view_get_renderer(const struct pq_reader *reader);

/* Whether the calls are Vulkan's. */
bool
view_is_of_vulkan(const struct pq_reader *reader);

/* Whether only the recorded command's contexts count. */
bool
view_is_of_command(const struct pq_reader *reader);

static inline bool
view_range_includes(const struct view_range *range, uint64_t value)
{
	return !range->is_set || (value >= range->first && value <= range->last);
}

static inline void
view_range_extend(struct view_range *range, uint64_t first, uint64_t last)
{
	*range = (struct view_range){ true, range->is_set ? MIN(range->first, first) : first,
				      MAX(range->last, last) };
}

/* Whether --time includes a CLOCK_MONOTONIC time. */
bool
view_includes_time(const struct view_request *request, const struct pq_reader *reader,
		   uint64_t cpu_ns);

/* Whether --frames and --time include what starts then, in that frame. */
static inline bool
view_includes(const struct view_request *request, const struct pq_reader *reader, uint32_t frame,
	      uint64_t start_ns)
{
	return view_range_includes(&request->frames, frame) &&
	       (!request->time_ns.is_set || view_includes_time(request, reader, start_ns));
}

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
