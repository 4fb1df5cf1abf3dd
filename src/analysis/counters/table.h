/* The ends of a table of OA reports. */
#pragma once

#include "analysis/loop/table.h"

/*
 * Gives -ENODATA, logged, if the recording is whole and has no reports. One that is cut before its
 * first gets a table without counters.
 */
int
reports_table_begin(struct view_table *table, const struct visitor *visitor,
		    const struct column *fixed, size_t fixed_count);

int
reports_table_end(const struct visitor *visitor);
