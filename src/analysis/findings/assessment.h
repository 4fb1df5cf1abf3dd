/* Finds a recording's bottlenecks, and judges its draws, its frames and the whole by the rules. */
#pragma once

#include "analysis/findings/features.h"
#include "analysis/findings/units.h"
#include "analysis/loop/loop.h"

/* The state of view_by_finding. The findings are whole once its visitor is done. */
struct assessment {
	struct visitor visitor;
	struct findings findings;
	/* Of the set that frames are judged by: that of the first call, else of the OA reports or
	 * batches. */
	struct pq_result *result;
	bool has_reports;	   /* the counters are the OA reports' */
	struct counts *of_reports; /* those, for each of the model's frames */
	uint64_t call_count;
	struct id_map judged_draws; /* by frame */
	struct shader_counts by_shader;
	struct state_sums by_state;
	struct pq_result *of_batches;
	struct pq_catalog *catalog;

	/* While OA reports are given to frames. */
	size_t frame;
	struct reports_sum in_frame;
};

/*
 * It gives rows only if its visitor has a sink. It takes a second pass to give OA reports to
 * frames, if there are both and the calls have no counters.
 */
extern const struct view view_by_finding;

/* The counters of the frame that has @index in the model's list; NULL if it has none. */
const struct counts_sum *
assessment_get_sum(const struct assessment *assessment, size_t index);

/* Leaves those counters in assessment->result. */
struct rule_verdict
assessment_judge_frame(struct assessment *assessment, size_t index, struct rule_evidence *evidence);

struct rule_verdict
assessment_judge_call(struct assessment *assessment, const struct gl_call *call,
		      struct rule_evidence *evidence);
