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

/* After it. */
void
page_write_findings(struct page *page);
void
page_write_frames(struct page *page);
void
page_write_tables(struct page *page);
void
page_write_listings(struct page *page);

/* Accepts NULL. */
void
page_destroy_listings(struct listings *listings);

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
