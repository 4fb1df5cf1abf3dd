/* Findings as rows. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/loop/table.h"

/* Notes what the findings lack, beyond what the recording does. */
int
findings_note_missing(const struct findings *findings, struct row_sink *sink);

/* The whole table, to the visitor's sink. */
int
findings_give_rows(const struct findings *findings, const struct visitor *visitor);
