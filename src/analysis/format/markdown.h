/* Markdown, as forges show it in a pull request. */
#pragma once

#include "analysis/rows.h"

/* Anyone's text, on one line, such that none of it is markup. */
void
markdown_put_text(FILE *file, const char *text);

/* Anyone's lines, as a block of code. */
void
markdown_put_code(FILE *file, const char *language, const char *text);

/* A table of the columns that have values, and a list of the reasons, notes and flags. */
void
markdown_put_rows(FILE *file, const struct rows *rows);
