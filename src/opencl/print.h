/* What OCL_PROFILING_LINES prints at exit. */
#pragma once

#include "opencl/sample.h"

/* Adds a launch, whose lines sum to @totals, to its profile. */
void
print_add_launch(const struct sample *sample, const struct pq_line_time *totals);

void
print_profiles(void);
