/*
 * The parts of a run. page_add_*() adds visitors for the next pass, and returns what the writing
 * needs; if memory runs out, the pass fails.
 */
#pragma once

#include "analysis/html/page.h"

/* For the first pass. */
struct page_scopes *
page_add_scopes(struct page *page);
struct page_tables *
page_add_tables(struct page *page);

/* Between the passes: chooses the frames that keep their calls. Returns 0 or a logged error. */
int
page_choose_frames(struct page *page);

/* For the second pass, which writes the calls. */
void
page_add_calls(struct page *page);
struct page_samples *
page_add_samples(struct page *page);
struct page_lanes *
page_add_lanes(struct page *page);

/* After it. */
void
page_write_findings(struct page *page);
void
page_write_scopes(struct page *page, struct page_scopes *scopes);
void
page_write_frames(struct page *page);
void
page_write_samples(struct page *page, const struct page_samples *samples);
void
page_write_lanes(struct page *page, struct page_lanes *lanes);
void
page_write_tables(struct page *page, const struct page_tables *tables);

/* Once the loop has been released. Accepts NULL. */
void
page_release_tables(struct page_tables *tables);

/* Counters, if @result is not NULL, and why the rules in @found hold. */
void
page_write_measure(struct page *page, const char *key, struct pq_result *result, uint64_t found,
		   const struct rule_evidence *evidence);

void
page_write_rows(struct json *json, const char *key, const char *name, const struct rows *rows);
