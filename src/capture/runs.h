/*
 * Where the timestamps go in light and detailed frames. Work that is not timed alone lies in runs.
 * A run ends where the pass, scope or shader changes, while a budget lasts; after that it has a
 * part for each, and its time is shared out by what such work took in the runs that it had alone.
 */
#pragma once

#include "capture/span.h"
#include "capture/thread.h"

#define CAPTURE_MAX_PARTS 16384

/* One shader, or one function that has none, on one target. */
struct capture_work {
	uint64_t key;
	double draw_ns, timed_draws; /* of late, in the mean span that it had alone */
	uint32_t timed_count;
	bool was_detailed;
	uint32_t picked_frame;
	uint64_t part; /* its latest, plus one */
	uint32_t scope_changes;
};

struct capture_part {
	uint64_t number;
	uint64_t key;
	uint32_t draws;
	bool is_unseen; /* in any detailed frame */
};

enum capture_budget {
	CAPTURE_FOR_PASSES,
	CAPTURE_FOR_CALLS, /* timed alone in a light frame */
	CAPTURE_FOR_WAITS,
	CAPTURE_BUDGET_COUNT,
};

/* Of one queue. Start with zero, and keep the first four up to date. */
struct capture_runs {
	bool is_software;
	uint64_t stamp_ns;			  /* as the queue has it */
	uint64_t stamp_cost_ns, counters_cost_ns; /* to the frame, of a timestamp and a query */
	struct id_map works;

	/* The budgets are for a frame, or a tenth of a second of a long one. */
	uint32_t frame;
	uint64_t renewed_ns;
	uint32_t left[CAPTURE_BUDGET_COUNT];
	uint32_t changes, first_cut, cut_count; /* which changes of shader or scope end a run */
	uint64_t detail_ns;			/* spent on draws that were timed alone */
	struct capture_load load;
	uint32_t last_draws;

	bool is_open;
	const struct capture_work *work; /* the latest; only to compare with */
	uint64_t pass;			 /* of that */
	uint64_t first_part, next_part, oldest_part;
	struct capture_part parts[CAPTURE_MAX_PARTS];
};

/* Some work for the GPU, as it is asked for. */
struct capture_job {
	struct capture_thread *thread;
	const struct capture_state *bound;
	enum pq_call_kind kind;
	uint16_t function;
	uint64_t now_ns;
	struct capture_work *work;
	uint16_t flags; /* enum pq_call_flag, for its run */
};

enum capture_plan {
	CAPTURE_NO_ROOM,
	CAPTURE_JOIN_RUN,
	CAPTURE_NEW_RUN,
	CAPTURE_TIME_ALONE,
	CAPTURE_COUNT_ALONE, /* with counters too */
};

/* How many changes of shader or scope may end a run, in a light frame like the last ones. */
uint32_t
capture_runs_count_cuts(bool is_software, uint64_t stamp_cost_ns);

/* Fills in the job's `work`. False if no run can take it. */
bool
capture_runs_admit(struct capture_runs *runs, struct capture_job *job);

/* The same, where the timestamps can still be placed. */
enum capture_plan
capture_runs_plan(struct capture_runs *runs, struct capture_job *job);

/* Adds a job to the open run, or opens one. Its part takes more such until the next of these. */
struct capture_part *
capture_runs_join(struct capture_runs *runs, const struct capture_job *job);

/* Counts more draws in a part. */
static inline void
capture_runs_count(struct capture_runs *runs, struct capture_part *part, uint32_t draws)
{
	part->draws += draws;
	runs->load.draws += draws;
	runs->load.unseen_draws += part->is_unseen ? draws : 0;
}

/* What the frame has had so far. Accepts NULL. */
struct capture_load
capture_runs_get_load(const struct capture_runs *runs);

/* Gives the number of the open run's parts. */
uint32_t
capture_runs_close(struct capture_runs *runs);

bool
capture_runs_spend(struct capture_runs *runs, enum capture_budget budget);

/* Records the oldest run, of this many parts. */
void
capture_runs_record(struct capture_runs *runs, uint32_t part_count, const struct capture_span *span,
		    struct pq_call_rough_gpu_record time);

/* Takes the time of one draw of the work with this key. */
void
capture_runs_learn(struct capture_runs *runs, uint64_t key,
		   const struct pq_call_rough_gpu_record *time);

void
capture_runs_release(struct capture_runs *runs);
