/* Holds the steady scenes of one recording against limits. docs/ci.md has the rules. */
#pragma once

#include "analysis/view.h"

struct budget {
	char name[64];
	double limit;
	const char
		*unit; /* "ns", "bytes" or "percent", if the limit was given with one; else NULL */
};

enum budget_verdict {
	BUDGET_WITHIN,
	BUDGET_UNKNOWN,
	BUDGET_OVER,
};

/* NAME=LIMIT. Returns NULL, or what is wrong with it. */
const char *
budget_parse(const char *text, struct budget *out);

/* Gives a row for each, and the worst verdict. Returns 0 or a negative errno, as a view does. */
int
budgets_check(const struct view_request *request, const struct budget *budgets, size_t count,
	      struct row_sink *sink, enum budget_verdict *worst);
