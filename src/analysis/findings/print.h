/* Findings in a terminal. */
#pragma once

#include "analysis/findings/findings.h"

/* All of them, for under a table. */
void
findings_print(FILE *file, const struct findings *findings);

/* What `analyze` says of a run, on one screen. */
void
findings_print_summary(FILE *file, const struct findings *findings, const struct model *model);

/* Anyone's text, wrapped as the summary is. */
void
findings_print_paragraph(FILE *file, const char *opening, const char *text);
