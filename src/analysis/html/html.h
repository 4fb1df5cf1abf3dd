/* The frame analyzer's page. These return 0 or a negative errno, logged unless it is the file's. */
#pragma once

#include "analysis/rows.h"
#include "analysis/view.h"

/* Prints a summary of the run to @findings too, unless that is NULL. */
int
html_write_report(const struct view_request *request, FILE *file, FILE *findings);

/* Two runs side by side, under the rows that compare them. */
int
html_write_diff(const struct view_request *before, const struct view_request *after,
		const struct rows *comparison, FILE *file);
