/* Student's t, in Welch's, Yuen's and the paired form. */
#include "analysis/statistics.h"

#include <math.h>

#include "util/util.h"

#define MAX_DEGREES 1e5
#define MAX_TERMS 2000

/* Of the runs of a side, where the higher readings are left out. */
#define KEPT_SHARE 0.6
#define LEAST_KEPT 3

/* Of so many rounds or more, this share with the highest and with the lowest change is left out. */
#define LEAST_TRIMMED_ROUNDS 10
#define TRIMMED_SHARE 0.15

#define LOOK_SHARE (1.0 / 14)

/* The regularized incomplete beta function, by its continued fraction (DLMF 8.17.22). */
static double
beta_fraction(double x, double a, double b)
{
	double value = 1, c = 1, d = 0;

	for (int term = 1; term < MAX_TERMS && (term < 3 || fabs(c * d - 1) > 1e-13); term++) {
		double m = floor(term / 2.0);
		double top = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
		double step = top * x / ((a + term - 1) * (a + term));

		d = 1 / (1 + step * d);
		c = 1 + step / c;
		value *= c * d;
	}
	return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / a / value;
}

static double
student_tail(double t, double degrees)
{
	double x = degrees / (degrees + t * t), a = degrees / 2, b = 0.5;

	return (x < (a + 1) / (a + b + 2) ? beta_fraction(x, a, b)
					  : 1 - beta_fraction(1 - x, b, a)) /
	       2;
}

double
student_quantile(double tail, double degrees_of_freedom)
{
	double low = log(1e-3), high = log(1e12);

	while (high - low > 1e-7) {
		double middle = (low + high) / 2;

		*(student_tail(exp(middle), MIN(degrees_of_freedom, MAX_DEGREES)) > tail ? &low
											 : &high) =
			middle;
	}
	return exp(high);
}

static int
compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return ORDER(a, b);
}

double
quantile_of(double *values, size_t count, double share)
{
	double place = share * (double)(count - 1);
	size_t below = (size_t)place, above = MIN(below + 1, count - 1);

	qsort(values, count, sizeof(*values), compare_doubles);
	return values[below] + (place - (double)below) * (values[above] - values[below]);
}

/* Welford's running sums. */
struct moments {
	double count, mean, squares;
};

static void
add_moment(struct moments *moments, double value)
{
	double step = value - moments->mean;

	moments->count++;
	moments->mean += step / moments->count;
	moments->squares += step * (value - moments->mean);
}

double
deviation_of(const double *values, size_t count, double *mean)
{
	struct moments moments = { 0 };

	for (size_t i = 0; i < count; i++)
		add_moment(&moments, values[i]);
	*mean = moments.mean;
	return sqrt(moments.squares / (moments.count - 1));
}

/* What is known of one side, on the scale on which the sides are compared. */
struct side {
	double center;
	double count;	 /* of the readings that went into it */
	double variance; /* of one such reading; the center's is this over the count */
};

static double
rescale(double value, bool takes_logs)
{
	return takes_logs ? log(value) : value;
}

/* Yuen's trimmed mean, whose variance comes from the readings with the highest ones capped. */
static void
trim(struct side *side, double *values, size_t count)
{
	size_t kept = MAX((size_t)ceil(KEPT_SHARE * (double)count), LEAST_KEPT);
	struct moments lower = { 0 }, capped = { 0 };

	qsort(values, count, sizeof(*values), compare_doubles);
	for (size_t i = 0; i < count; i++) {
		if (i < kept)
			add_moment(&lower, values[i]);
		add_moment(&capped, values[MIN(i, kept - 1)]);
	}
	side->center = lower.mean;
	side->count = lower.count;
	side->variance = capped.squares / (lower.count - 1);
}

static struct side
describe_side(const struct reading *readings, size_t count, bool takes_logs, double *trimming)
{
	struct moments all = { 0 };

	for (size_t i = 0; i < count; i++)
		add_moment(&all, rescale(readings[i].value, takes_logs));

	struct side side = { all.mean, all.count, count > 1 ? all.squares / (all.count - 1) : 0 };
	for (size_t i = 0; trimming && i < count; i++)
		trimming[i] = rescale(readings[i].value, takes_logs);
	if (trimming)
		trim(&side, trimming, count);
	return side;
}

/* A side of one run is taken to vary as the other does. @units are the sides' sizes of 100 %. */
static double
half_width(const struct side *sides, const double *units, const struct sample_plan *plan)
{
	double parts[2];

	for (size_t i = 0; i < 2; i++) {
		double variance = sides[sides[i].count > 1 ? i : !i].variance;

		parts[i] = MAX(variance, pow(plan->least_noise * units[i], 2)) / sides[i].count +
			   plan->drift * MAX(sides[0].variance, sides[1].variance);
	}

	double variance = parts[0] + parts[1];
	if (variance == 0)
		return 0;

	/* Welch and Satterthwaite. */
	double degrees = sides[0].count + sides[1].count - 2;
	if (sides[0].count > 1 && sides[1].count > 1)
		degrees = 1 / (pow(parts[0] / variance, 2) / (sides[0].count - 1) +
			       pow(parts[1] / variance, 2) / (sides[1].count - 1));
	return student_quantile(plan->alpha / 2, degrees) * sqrt(variance);
}

static double
half_width_of_single_runs(const struct reading *readings, const double *units,
			  const struct sample_plan *plan)
{
	double quantile = student_quantile(plan->alpha / 2, MAX_DEGREES);
	double errors[2] = { readings[0].error, readings[1].error };
	size_t larger = readings[1].value > readings[0].value;

	/* A count that repeats exactly is taken not to vary. */
	if (plan->least_noise == 0 && readings[0].value == readings[1].value)
		return 0;
	/* One interruption can make up nearly all of a reading, which may then be anything. */
	if (quantile * errors[larger] >= 1)
		return INFINITY;
	errors[larger] = -log1p(-quantile * errors[larger]) / quantile;
	return quantile * hypot(hypot(plan->noise, errors[0]) * units[0],
				hypot(plan->noise, errors[1]) * units[1]);
}

/* The change within each round. Tukey and McLaughlin's interval is Student's if none is cut. */
static double
half_width_of_rounds(const struct reading *readings, bool takes_logs, const double *units,
		     const struct sample_plan *plan, double *step)
{
	size_t count = plan->counts[0];
	double *sorted = count >= LEAST_TRIMMED_ROUNDS && takes_logs ? plan->trimming : NULL;
	size_t cut = sorted ? (size_t)(TRIMMED_SHARE * (double)count) : 0;
	struct moments kept = { 0 }, capped = { 0 };

	for (size_t i = 0; i < count; i++) {
		double change = rescale(readings[count + i].value, takes_logs) -
				rescale(readings[i].value, takes_logs);

		if (sorted)
			sorted[i] = change;
		else
			add_moment(&kept, change);
	}
	if (sorted)
		qsort(sorted, count, sizeof(*sorted), compare_doubles);
	for (size_t i = 0; sorted && i < count; i++) {
		if (i >= cut && i < count - cut)
			add_moment(&kept, sorted[i]);
		add_moment(&capped, sorted[MIN(MAX(i, cut), count - cut - 1)]);
	}

	double variance = MAX((sorted ? capped : kept).squares / (kept.count - 1),
			      pow(plan->least_noise * hypot(units[0], units[1]), 2));
	*step = kept.mean;
	return variance > 0 ? student_quantile(plan->alpha / 2, kept.count - 1) *
				      sqrt(variance / kept.count)
			    : 0;
}

/* Runs of one length share the error of being cut there, so more of them do not narrow it. */
static double
half_width_of_counts(const struct reading *readings, const double *units,
		     const struct sample_plan *plan)
{
	double errors[2] = { 0 };

	for (size_t i = 0; i < plan->counts[0] + plan->counts[1]; i++) {
		size_t side = i >= plan->counts[0];

		errors[side] += readings[i].error * units[side] / (double)plan->counts[side];
	}
	return errors[0] + errors[1] > 0 ? student_quantile(plan->alpha / 2, MAX_DEGREES) *
						   hypot(errors[0], errors[1])
					 : 0;
}

/* Times vary by factors, so logarithms are compared wherever they exist. */
struct change
estimate_change(const struct reading *readings, const struct sample_plan *plan)
{
	size_t count = plan->counts[0] + plan->counts[1];
	bool takes_logs = true;

	for (size_t i = 0; i < count; i++)
		takes_logs &= readings[i].value > 0;

	/* Both sides are trimmed or neither, since trimming lowers the center. */
	bool is_paired = plan->is_paired && count > 2;
	double *trimming = !is_paired && MIN(plan->counts[0], plan->counts[1]) > LEAST_KEPT
				   ? plan->trimming
				   : NULL;
	const struct side sides[2] = {
		describe_side(readings, plan->counts[0], takes_logs, trimming),
		describe_side(readings + plan->counts[0], plan->counts[1], takes_logs, trimming),
	};
	const double units[2] = { takes_logs ? 1 : fabs(sides[0].center),
				  takes_logs ? 1 : fabs(sides[1].center) };
	double before = sides[0].center, step = sides[1].center - before, width = 0;

	if (is_paired)
		width = half_width_of_rounds(readings, takes_logs, units, plan, &step);
	else if (count > 2)
		width = half_width(sides, units, plan);
	else if (!plan->is_exact)
		width = half_width_of_single_runs(readings, units, plan);
	if (plan->is_exact)
		width = hypot(width, half_width_of_counts(readings, units, plan));

	/* A reading that repeats is given as it is, not as it comes back from its logarithm. */
	if (takes_logs && width == 0 && sides[0].variance + sides[1].variance == 0) {
		double first = readings[0].value, last = readings[count - 1].value;
		double change = (last - first) / first;

		return (struct change){ first, last, change, change, change };
	}
	if (takes_logs && count == 2)
		return (struct change){ readings[0].value, readings[1].value, expm1(step),
					expm1(step - width), expm1(step + width) };
	if (takes_logs)
		return (struct change){ exp(before), exp(before + step), expm1(step),
					expm1(step - width), expm1(step + width) };

	double base = units[0] > 0 ? units[0] : units[1] > 0 ? units[1] : 1;
	double least = before >= 0 && sides[1].center >= 0 ? -1 : -INFINITY;
	return (struct change){ before, sides[1].center, MAX(step / base, least),
				MAX((step - width) / base, least),
				MAX((step + width) / base, least) };
}

double
share_of_look(size_t rounds, bool is_last)
{
	static const size_t looks[] = { 3, 5, 8, 12, 17, 24, 34, 50, 80, 160 };
	double left = 1;

	for (size_t i = 0; i < ARRAY_SIZE(looks) && looks[i] <= rounds; i++) {
		if (looks[i] == rounds && !is_last)
			return LOOK_SHARE;
		left -= looks[i] < rounds ? LOOK_SHARE : 0;
	}
	return is_last ? left : 0;
}
