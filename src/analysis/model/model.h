/* What the loop has learnt of a recording. Each part is whole once the first pass has ended. */
#pragma once

#include "analysis/calls/log.h"
#include "analysis/model/reports.h"
#include "analysis/model/timeline.h"

/* A part is built only if some view of the first pass needs it. */
enum model_part {
	MODEL_TIMELINE = 1 << 0,
	MODEL_REPORT_SUMS = 1 << 1,
	MODEL_CONTEXT_SUMS = 1 << 2, /* those, for each context apart */
	MODEL_CALLS = 1 << 3,	     /* implied by a view's call(), frame() and scope() */
};

struct model {
	unsigned int parts;	  /* enum model_part; a view may add one before its records come */
	struct pq_reader *reader; /* of the latest pass; the sets of all live as long as the loop */
	struct reports reports;
	struct timeline timeline;
	struct call_log *log; /* the names of shaders, threads and objects */
};
