/* Reads a recording, and judges its draws, its frames and the whole. */
#pragma once

#include "analysis/calls/profile.h"
#include "analysis/rules/findings.h"
#include "util/id-map.h"

/* The counters of a frame's or a scope's calls, added up. */
struct survey_sum {
	struct oa_raw raw;
	uint32_t flags;
	uint64_t count;
	uint64_t work_ns; /* as in struct rule_subject */
	const char *path; /* of a scope; it ends after path_length bytes */
	size_t path_length;
	uint64_t rule_ns[]; /* of a frame: GPU time of the draws in which each rule holds */
};

struct survey_frame {
	const struct call_frame *costs;
	struct survey_sum *sum; /* or NULL */
	uint64_t found;		/* rules that hold for it as a whole */
	uint8_t pacing;
};

#define SURVEY_COST_CLASSES 64

struct survey {
	const struct view_request *request;
	struct findings findings;
	struct pq_reader *reader; /* at its end; it owns `set` */
	struct call_log *log;
	struct call_profile *profile;
	ARRAY_OF(struct survey_frame) frames; /* those asked for, by process and number */
	struct id_map frame_sums, scope_sums;
	struct pq_result *scratch; /* of the set that the sums are of; NULL without counters */
	bool has_reports;	   /* the sums come from the OA stream, not from calls */
	char *command;
	uint64_t call_count;
	uint64_t cost_counts[SURVEY_COST_CLASSES]; /* calls, by survey_get_cost_class() */
};

/* Returns 0 or a negative errno, logged. Release the survey either way. */
int
survey_take(struct survey *survey, const struct view_request *request);

void
survey_release(struct survey *survey);

/* Ends the use of the reader, so that another can be opened. Sums can no longer be evaluated. */
void
survey_close_reader(struct survey *survey);

/* Lent until the next call. NULL if @sum is. */
struct pq_result *
survey_evaluate(struct survey *survey, const struct survey_sum *sum);

struct rule_verdict
survey_judge_call(struct survey *survey, const struct gl_call *call,
		  struct rule_evidence *evidence);
struct rule_verdict
survey_judge_frame(struct survey *survey, const struct survey_frame *frame,
		   struct rule_evidence *evidence);

/* The binary logarithm of the greater of a call's times. */
unsigned int
survey_get_cost_class(const struct gl_call *call);

/* Gives the whole recording to @log, and then the reader, which the caller closes. */
int
survey_read_calls(const struct view_request *request, struct call_log *log, struct pq_reader **out);

/* Times are since the recording began. Returns 0 or -ENOMEM. */
typedef int (*survey_visit)(void *user, struct pq_result *counts, uint64_t start_ns,
			    uint64_t end_ns);

/* The same for the OA reports that `report` counts, up to @most samples at a time. With none, *out
 * stays as it is. */
int
survey_read_reports(const struct view_request *request, size_t most, survey_visit visit, void *user,
		    struct pq_reader **out);
