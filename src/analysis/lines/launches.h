/* Kernel launches, as rows and on the timeline. */
#pragma once

#include "analysis/loop/table.h"

int
launches_view(const struct view_request *request, struct row_sink *sink);

int
launches_trace(const struct view_request *request, struct trace *trace);
