/* Every view that there is. Each is defined in the folder of its subject. */
#pragma once

#include "analysis/loop/loop.h"

#define VIEWS_MAX 32

/* Those that --by offers. Ends with NULL. */
extern const struct view *const views[];

extern const struct view view_by_total, view_by_context, view_by_sample, view_by_scene,
	view_by_frame, view_by_scope, view_by_call, view_by_function, view_by_shader, view_by_pass,
	view_by_batch, view_by_process, view_by_line, view_by_source, view_by_launch,
	view_by_process_units, view_by_batch_units, view_by_experiment, view_by_site,
	view_by_submission, view_of_facts;

/* These give trace events. A recording with none for them is no error. */
extern const struct view trace_of_counters, trace_of_calls, trace_of_batches, trace_of_launches,
	trace_of_submissions;

/* NULL if there is none of that name. */
const struct view *
view_find(const char *name);

/* The names of the views, but for the words in @unwanted, and then NULL. */
void
views_list_names(const char *names[VIEWS_MAX + 1], const char *unwanted);

/* These two return as loop_finish(). */

/* Gives a view's rows, and then prints the findings to @findings, unless that is NULL. */
int
views_report(const struct view *view, const struct view_request *request, struct row_sink *sink,
	     FILE *findings);

int
views_write_trace(const struct view_request *request, FILE *file);
