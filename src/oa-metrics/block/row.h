/*
 * Runs the steps of columns.h on one row of raw totals. For a caller that evaluates a set again and
 * again, such as once a draw, this is several times quicker than oa_nodes_evaluate().
 */
#pragma once

#include "oa-metrics/link.h"

struct oa_row;

/* For totals with just these @reasons. NULL if they or the set rule it out, or memory ran out. */
struct oa_row *
oa_row_create(const struct oa_set *set, const uint8_t *reasons);

void
oa_row_destroy(struct oa_row *row);

/*
 * Gives each counter of the set the value that oa_nodes_evaluate() would. False if some number is
 * too large for that to be sure. Safe from any thread.
 */
bool
oa_row_evaluate(const struct oa_row *row, const struct oa_raw *raw, struct oa_value *values);
