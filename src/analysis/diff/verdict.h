/* What verdict.c has found, for summary.c to put in words. */
#pragma once

#include "analysis/diff/measures.h"

struct decision {
	const struct measure *headline; /* the row that decided; NULL if there are none */
	struct measure *cause;		/* or NULL */
};

/* Adds the notes "verdict", DIFF_NOTE_SUMMARY and DIFF_NOTE_GATE. */
void
summary_note(struct comparison *comparison, const struct decision *decision,
	     enum diff_outcome outcome);
