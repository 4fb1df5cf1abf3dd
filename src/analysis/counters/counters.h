/* The views of a recording's OA reports. */
#pragma once

#include "analysis/view.h"

/* Lists a recording's facts. It is no way of grouping, so no module offers it. */
extern const struct view view_of_facts;

/* Whether only the recorded command's contexts count. Finding those takes a pass of its own. */
bool
counters_are_of_command(const struct pq_reader *header);
