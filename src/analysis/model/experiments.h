/* What the experiments of a recording have gained, target by target, and what that means. */
#pragma once

#include <perfquery/recording.h>

#include "perfquery/recording/experiment-records.h"
#include "util/array.h"

/* In percent of the ordinary frames' time, with its 95 % interval. */
struct experiment_gain {
	double percent, low, high;
};

/* One change to one target. */
struct experiment {
	ARRAY_OF(struct pq_experiment_round_record) rounds; /* those in the target's scene */

	/* From experiments_judge(). */
	const char *reason; /* why the gain is unknown, and none of the next holds; else NULL */
	struct experiment_gain gain;	 /* in frame time; for a paced target, in GPU time */
	struct experiment_gain gpu_gain; /* NAN if the GPU was not timed */
	double ordinary_ns, changed_ns;	 /* what `gain` compares, for one frame */
	double draws, changed_draws;	 /* of the target, in one frame */
	double own_percent;		 /* that making the change took; it is in gain.high */
	const char *obstacle; /* why some draws that should have been were not; or NULL */
	bool is_moot;	      /* the reason is that there was nothing to change */
	bool is_settled;      /* more rounds would add little */
};

enum experiment_limit {
	LIMIT_UNKNOWN,
	LIMIT_NONE, /* the target does not limit the frame */
	LIMIT_GEOMETRY,
	LIMIT_PIXELS, /* one of the next three */
	LIMIT_FILL,
	LIMIT_ARITHMETIC,
	LIMIT_TEXTURING,
};

struct experiment_target {
	enum pq_target_kind kind;
	uint32_t flags; /* enum pq_target_flag */
	uint32_t process;
	uint32_t frame; /* the last recorded one before its rounds, which tells its scene */
	uint64_t shader;
	char name[PQ_EXPERIMENT_NAME_BYTES]; /* as `--by shader`, `pass` or `scope` gives it */
	struct experiment of_change[PQ_CHANGE_COUNT];
	struct pq_experiment_block scene; /* the first ordinary frames that drew it */
	uint64_t round_count;		  /* with those in other scenes */

	/* From experiments_judge(). */
	enum experiment_limit limit;
	enum pq_change of_pixels; /* the change that best shows what its pixels cost */
	bool is_abandoned; /* its scene ended before any result, and a later one took its place */
};

/* Start with zero. The loop always builds and judges it; most recordings have no targets. */
struct experiments {
	ARRAY_OF(struct experiment_target) targets; /* by number */
	uint64_t kept_count, dropped_count;	    /* of rounds */
};

static inline bool
experiments_want(uint32_t type)
{
	return type == PQ_RECORD_EXPERIMENT_TARGET || type == PQ_RECORD_EXPERIMENT_ROUND;
}

/* These two return 0 or -ENOMEM. A damaged record is left out. */
int
experiments_add_record(struct experiments *experiments, const struct pq_record *record);

/* May be called again after more records. */
int
experiments_judge(struct experiments *experiments);

/*
 * The latest target that is this shader, or NULL. @label may be NULL. A pass is found by the name
 * that `--by pass` gives it.
 */
const struct experiment_target *
experiments_find_shader(const struct experiments *experiments, uint64_t shader, const char *label);
const struct experiment_target *
experiments_find_pass(const struct experiments *experiments, const char *name);

void
experiments_release(struct experiments *experiments);

/* experiment-words.c. "skip", "one-pixel", ...; "shader", "pass" or "scope". */
const char *
experiment_change_get_name(enum pq_change change);
const char *
experiment_kind_get_name(enum pq_target_kind kind);

/* "none", "geometry", "pixels", "fill", "arithmetic" or "texturing"; NULL if it is unknown. */
const char *
experiment_limit_get_name(enum experiment_limit limit);

const char *
experiment_refusal_get_reason(enum pq_refusal refusal);

/* A few words on a gain that is known, such as "what blending costs". */
const char *
experiment_get_meaning(const struct experiment *experiment, enum pq_change change);

/* Such as `shader "water"` or `the pass to the window`. Returns @text. */
#define EXPERIMENT_TITLE_BYTES (PQ_EXPERIMENT_NAME_BYTES + 24)
const char *
experiment_target_get_title(const struct experiment_target *target,
			    char text[EXPERIMENT_TITLE_BYTES]);

/* What limits the target and what to do, in sentences that name it. Returns @text. */
#define EXPERIMENT_VERDICT_BYTES 800
const char *
experiment_target_describe(const struct experiment_target *target,
			   char text[EXPERIMENT_VERDICT_BYTES]);

/* A gain is shown if its interval lies above the first, and ruled out if below the second. */
#define EXPERIMENT_LEAST_GAIN 1.0
#define EXPERIMENT_NO_GAIN 3.0
