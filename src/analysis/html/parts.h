/* The parts of a run. The views take the page as their visitor's `user`, and write in end(). */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/html/page.h"

/* For the first pass. */
extern const struct view page_frame_costs;
void
page_add_tables(struct page *page);
void
page_add_listings(struct page *page);

/* Adds a view that may fail, with a log of its own in @error. Destroy request->context later. */
struct visitor *
page_add_view(struct page *page, const struct view *view, struct row_sink *sink,
	      struct view_request *request, struct oa_error *error);

/* Between the passes: chooses the frames that keep their calls. Returns as loop_read(). */
int
page_choose_frames(struct page *page);

/* For the second pass. The calls are written as they come, so they must be the first. */
extern const struct view page_calls, page_scopes, page_samples, page_values;
void
page_add_lanes(struct page *page);

/* For a call's row: its state, why it has none, and the name of a draw without a shader. */
void
page_write_call_state(struct page *page, const struct page_frame *frame,
		      const struct gl_call *call);

/* The position of a call's stack among the page's; UINT64_MAX if it has none. */
uint64_t
page_intern_stack(struct page *page, uint64_t id);

/* After it. */
void
page_write_findings(struct page *page);
void
page_write_frames(struct page *page);
void
page_write_tables(struct page *page);
void
page_write_listings(struct page *page);
void
page_write_states(struct page *page);
void
page_write_pictures(struct page *page);
void
page_write_stacks(struct page *page);
void
page_write_experiments(struct page *page);

/* Into a bottleneck's object: its experiment, or the command that would make that. */
void
page_write_experiment_of(struct page *page, const struct bottleneck *bottleneck);

/* The frame of @scene that has pictures, or NULL. */
const struct frame *
page_find_pictured_frame(const struct page *page, const struct scene *scene);

/* These accept NULL. */
void
page_destroy_listings(struct listings *listings);
void
page_destroy_states(struct page_states *states);

/* Gives in @middles the input of each side whose frame time is the median. As loop_read(). */
int
page_write_compared_runs(struct json *json, const struct diff_request *diff, size_t middles[2]);

/* What each counter of @set is, as "counters". It may be NULL. */
void
page_write_counters(struct json *json, const struct pq_metric_set *set);

/* Counters, if @result is not NULL, and why the rules in @found hold. */
void
page_write_measure(struct page *page, const char *key, struct pq_result *result, uint64_t found,
		   const struct rule_evidence *evidence);

void
page_write_rows(struct json *json, const char *key, const char *name, const struct rows *rows);
