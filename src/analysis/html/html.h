/* The frame analyzer's page. These return 0 or a negative errno, logged unless it is the file's. */
#pragma once

#include "analysis/diff/diff.h"

/* Prints a summary of the run to @findings too, unless that is NULL. */
int
html_write_report(const struct view_request *request, FILE *file, FILE *findings);

/* The rows that compare the runs, each run in outline, and the middle one of each side in full. */
int
html_write_diff(const struct diff_request *request, const struct rows *comparison, FILE *file);
