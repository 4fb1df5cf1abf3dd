/*
 * Folds one context's snapshots and the stream's reports, in order of time, into running totals
 * that never wrap and leave out other contexts. A query is the difference of the totals at its
 * two snapshots, so the cost of a report does not depend on how many queries are open. No I/O.
 */
#pragma once

#include "oa-metrics/gpu.h"

/* How often each thing has happened that casts doubt on a result. */
struct pq_fold_events {
	uint64_t unseen_wraps; /* spans in which a counter may have wrapped */
	uint32_t losses;
	uint32_t foreign_runs;
	uint32_t overlaps; /* spans in which the compute engine had a context too */
	uint32_t frequency_changes;
	uint32_t clock_errors; /* spans whose time in reports is not the command streamer's */
};

/* A sample, with its timestamp extended to 64 bits. */
struct pq_timed_sample {
	struct oa_sample sample;
	uint64_t ticks;
	bool follows_loss;  /* reports just before it may be missing */
	bool follows_pause; /* the unit was off since the last snapshot */
	/* Of a report, as the walker tells. */
	bool names_running, has_compute, changes_frequency;
	uint32_t running;
};

/* Which reports come between the snapshots. */
enum pq_fold_reports {
	PQ_FOLD_NO_REPORTS,
	PQ_FOLD_SWITCH_REPORTS, /* so none comes while a context keeps the GPU */
	PQ_FOLD_ALL_REPORTS,
};

struct pq_fold {
	const struct oa_gpu *gpu;
	bool has_reports, has_timer_reports;
	bool separates_contexts; /* time counts only while the context runs */
	uint64_t safe_ticks;	 /* no counter can wrap in less */
	int64_t skew_ticks;

	/* Width masks: of counters that snapshots and reports share, of those that snapshots take
	 * from the per-context unit, and of all that reports have. */
	uint64_t shared_masks[OA_REPORT_RAW_COUNT];
	uint64_t private_masks[OA_REPORT_RAW_COUNT];
	uint64_t report_masks[OA_REPORT_RAW_COUNT];
	unsigned int shared_a_end; /* from here up to OA_RAW_B none is shared */
	uint8_t reasons[OA_REPORT_RAW_COUNT];

	/* `ticks` is 0 until there is one. Only private counters need the last snapshot's sample.
	 */
	struct pq_timed_sample last, last_report, last_snapshot;
	uint32_t context; /* the hardware's id for ours, learnt from a snapshot */
	uint32_t running; /* whose the time after `last` is */
	bool ran_since_report;
	bool has_stranger; /* on the render engine, after last_report */
	bool is_paused;	   /* the stream has been opened anew since the last snapshot */
	bool has_guest, guest_has_own_engine;
	uint64_t guest_ticks;			 /* how long the last one was counted */
	uint64_t snapshot_time_ticks;		 /* the total of time at last_snapshot */
	uint64_t estimates[OA_REPORT_RAW_COUNT]; /* private counters since last_snapshot, roughly */
	bool has_estimates;
	uint64_t totals[OA_REPORT_RAW_COUNT];
	struct pq_fold_events events;
	uint64_t unseen_wraps[OA_REPORT_RAW_COUNT]; /* the count of events at each one's last */
};

void
pq_fold_init(struct pq_fold *fold, const struct oa_gpu *gpu, enum pq_fold_reports reports);

/* Whether a report was written before a snapshot. */
bool
pq_fold_precedes(const struct pq_fold *fold, const struct pq_timed_sample *report,
		 const struct pq_timed_sample *snapshot);

/* Whether a snapshot can be added only after a later report shows that none is missing. */
bool
pq_fold_needs_later_report(const struct pq_fold *fold, const struct pq_timed_sample *snapshot);

void
pq_fold_add_report(struct pq_fold *fold, const struct pq_timed_sample *report);

void
pq_fold_add_snapshot(struct pq_fold *fold, const struct pq_timed_sample *snapshot);

/*
 * After a snapshot, up to another: whoever else runs on the compute or the render engine is a
 * guest, whose counts go into the totals too. It needs reports that separate contexts.
 */
void
pq_fold_begin_guest(struct pq_fold *fold, bool has_own_engine);
void
pq_fold_end_guest(struct pq_fold *fold);

/*
 * Turns the part of @raw that reports hold, a copy of the totals from when the events were @then,
 * into the counts since. Returns the result flags.
 */
uint32_t
pq_fold_subtract(const struct pq_fold *fold, const struct pq_fold_events *then, struct oa_raw *raw);
