/* Confidence intervals for a change, from one reading of each run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What one run gave. */
struct reading {
	double value;
	double error; /* relative: how much parts of the run disagree */
};

struct sample_plan {
	size_t counts[2];   /* of readings: those before, then those after */
	double alpha;	    /* the chance that the interval misses the true change */
	double noise;	    /* the relative spread between runs, if each side has only one */
	double least_noise; /* no spread is taken to be smaller */
	/* How far the sides may have drifted apart, as a share of the variance between runs. */
	double drift;
	/* Scratch space for one side's readings, to compare only the lower ones; else NULL. */
	double *trimming;
	bool is_paired; /* the sides' readings come from the same rounds, in the same order */
	bool is_exact;	/* counts: no noise is assumed, and the readings' errors always hold */
};

struct change {
	double before, after; /* typical values */
	/* As fractions of `before`; if that is 0, of `after`. */
	double estimate, low, high;
};

/* The t that Student's distribution exceeds with the chance @tail, below a half. */
double
student_quantile(double tail, double degrees_of_freedom);

/* The value that has @share of them below it, interpolated. Sorts @values. */
double
quantile_of(double *values, size_t count, double share);

/* The standard deviation of a sample of at least two. */
double
deviation_of(const double *values, size_t count, double *mean);

struct change
estimate_change(const struct reading *readings, const struct sample_plan *plan);

/*
 * For adding rounds until the verdict is clear. Each look at the runs so far takes a share of the
 * chance of a false alarm, and the last takes what is left, so the shares never add up to over 1.
 * 0 if there is to be no look after so many rounds.
 */
double
share_of_look(size_t rounds, bool is_last);
