/*
 * Measures of GL calls. Each run gives one reading for each: a cost's mean a frame, which has the
 * stutters in it; its median, which stutters do not move; its cost in the quickest frames, which
 * other programs disturb least; and its median in each of some fixed windows of frames, which finds
 * a change that lasts only for a while.
 */
#include <inttypes.h>
#include <math.h>

#include "analysis/diff/series.h"

#define MAX_WINDOWS 16
#define LEAST_WINDOW_FRAMES 8
#define BLOCKS 8

/* For a run too short to show how steady it is. */
#define UNKNOWN_ERROR 1.0

/* What any call can cost more in a run in which other programs keep emptying the caches. */
#define COLD_CACHE_NS 5000

/* A series that adds less than this to all runs cannot reach DIFF_LEAST_SHARE in a window. */
#define LEAST_SERIES_SHARE (DIFF_LEAST_SHARE / MAX_WINDOWS / 8)

/* The quickest frames are this share of all. */
#define QUICK_SHARE 0.03

enum summary {
	SUMMARY_MEAN,
	SUMMARY_MEDIAN,
	SUMMARY_QUICKEST,
	SUMMARY_COUNT,
};

/* Frames by their place among those that are compared. */
struct stretch {
	size_t first, count;
};

/* The measures of one series. */
struct family {
	const struct series *series;
	struct measure *overall[SUMMARY_COUNT], *windows[MAX_WINDOWS];
};

struct measurer {
	struct comparison *comparison;
	struct series_table table;
	size_t frame_count, window_count;
	bool shows_every_window;
	double *values; /* of one series: a row of frames for each run */
	double *scratch;
	ARRAY_OF(struct family) families;
	struct family wholes[2]; /* of frames, on the CPU and the GPU */
};

static struct stretch
part_of(struct stretch whole, size_t index, size_t parts)
{
	size_t start = whole.count * index / parts;

	return (struct stretch){ whole.first + start, whole.count * (index + 1) / parts - start };
}

/* NaN if none of the frames counts. */
static double
summarize(const struct measurer *measurer, const double *values, struct stretch stretch,
	  enum summary summary)
{
	size_t count = 0;
	double sum = 0;

	for (size_t i = stretch.first; i < stretch.first + stretch.count; i++) {
		if (!isnan(values[i]))
			sum += measurer->scratch[count++] = values[i];
	}
	if (!count)
		return NAN;
	if (summary == SUMMARY_MEAN)
		return sum / (double)count;
	return quantile_of(measurer->scratch, count, summary == SUMMARY_MEDIAN ? 0.5 : QUICK_SHARE);
}

/* Neighbouring frames are alike, so the error comes from whole blocks of them. */
static struct reading
read_stretch(const struct measurer *measurer, const double *values, struct stretch stretch,
	     enum summary summary)
{
	struct reading reading = { summarize(measurer, values, stretch, summary), UNKNOWN_ERROR };
	double blocks[BLOCKS], mean;
	size_t count = 0;

	if (stretch.count < BLOCKS)
		return reading;
	for (size_t i = 0; i < BLOCKS; i++) {
		blocks[count] = summarize(measurer, values, part_of(stretch, i, BLOCKS), summary);
		count += !isnan(blocks[count]);
	}
	if (count < BLOCKS / 2)
		return reading;

	double deviation = deviation_of(blocks, count, &mean);
	reading.error = mean > 0 ? deviation / sqrt((double)count) / mean : 0;
	if (reading.value > COLD_CACHE_NS)
		reading.error = hypot(reading.error, COLD_CACHE_NS / reading.value);
	else
		reading.error = UNKNOWN_ERROR;
	return reading;
}

static void
expand(struct measurer *measurer, const struct series *series)
{
	for (size_t run = 0; run < measurer->comparison->run_count; run++)
		series_expand(&measurer->table, series, run,
			      measurer->values + run * measurer->frame_count);
}

/* Of the series last expanded. NULL if memory ran out. */
static struct measure *
add_measure(struct measurer *measurer, const struct series *series, struct stretch stretch,
	    enum summary summary)
{
	static const char *const metrics[2][SUMMARY_COUNT] = {
		{ "cpu_ns", "median_cpu_ns", "quickest_cpu_ns" },
		{ "gpu_ns", "median_gpu_ns", "quickest_gpu_ns" },
	};
	struct comparison *comparison = measurer->comparison;
	uint64_t first = measurer->table.frames.first + stretch.first;
	bool is_part = stretch.count < measurer->frame_count;
	const struct measure_label label = {
		series->name,
		metrics[series->is_gpu][summary],
		"ns",
		{ is_part, first, first + stretch.count - 1 },
		.is_cost = true,
		.is_total = series->is_total && !is_part,
		.is_trimmed = summary == SUMMARY_QUICKEST,
	};
	struct measure *measure = comparison_add(comparison, &label);

	if (!measure)
		return NULL;
	if (series->partial.is_set && series->partial.first <= label.frames.last &&
	    series->partial.last >= first)
		measure->flags = PQ_RESULT_INCOMPLETE;
	if (call_is_sum_estimated((uint64_t)series->sum_ns, (uint64_t)series->doubt_ns))
		measure->flags |= PQ_RESULT_ESTIMATED;
	for (size_t run = 0; run < comparison->run_count; run++) {
		struct reading reading = read_stretch(
			measurer, measurer->values + run * measurer->frame_count, stretch, summary);

		if (isnan(reading.value))
			measure->unknown = "a recording has no ordinary frame there";
		else
			measure->readings[run] = reading;
	}
	return measure;
}

/* A time that was not measured must not pass for one that has gone. */
static const char *
find_unknown(const struct measurer *measurer, const struct series *series)
{
	for (size_t run = 0; run < measurer->comparison->run_count; run++) {
		const struct series *whole = measurer->wholes[series->is_gpu].series;

		if (series->is_gpu && !(whole ? whole : series)->runs[run].count)
			return "a recording has no GPU times";
		if (series->is_always_there && !series->runs[run].count)
			return "a recording has not measured it";
	}
	return NULL;
}

static void
weigh(const struct measurer *measurer, const struct series *series, struct measure *measure,
      const struct measure *whole)
{
	if (!measure)
		return;

	double size = measure_get_size(measurer->comparison, measure);
	bool lacks_frames = measure->unknown;

	if (!lacks_frames)
		measure->unknown = find_unknown(measurer, series);
	measure->is_hidden =
		lacks_frames
			? !measure->label.is_total
			: size == 0 ||
				  (whole &&
				   size < DIFF_LEAST_SHARE *
						   measure_get_size(measurer->comparison, whole));
}

static void
add_family(struct measurer *measurer, const struct series *series)
{
	struct family *whole = &measurer->wholes[series->is_gpu];
	const struct stretch all = { 0, measurer->frame_count };
	struct family family = { series };

	if (whole->series && series->sum_ns < LEAST_SERIES_SHARE * whole->series->sum_ns)
		return;
	expand(measurer, series);
	for (enum summary summary = SUMMARY_MEAN; summary < SUMMARY_COUNT; summary++) {
		if (summary == SUMMARY_MEAN || measurer->frame_count >= LEAST_WINDOW_FRAMES)
			family.overall[summary] = add_measure(measurer, series, all, summary);
		weigh(measurer, series, family.overall[summary], whole->overall[summary]);
	}
	for (size_t i = 0; i < measurer->window_count; i++) {
		family.windows[i] = add_measure(
			measurer, series, part_of(all, i, measurer->window_count), SUMMARY_MEDIAN);
		weigh(measurer, series, family.windows[i], whole->windows[i]);
	}
	if (series->is_total)
		*whole = family;
	measurer->comparison->failed |= !array_push(&measurer->families, family);
}

/*
 * 1 if a frame changed by more than half as much as @window did, on the scale of logarithms, else
 * -1. 0 if a side lacks the frame.
 */
static int
vote_on_change(const struct measurer *measurer, size_t frame, const struct change *window)
{
	const size_t *counts = measurer->comparison->request->counts;
	double sums[2] = { 0 }, known[2] = { 0 },
	       wanted = log((window->after + 1) / (window->before + 1));

	for (size_t run = 0; run < measurer->comparison->run_count; run++) {
		double value = measurer->values[run * measurer->frame_count + frame];

		sums[run >= counts[0]] += isnan(value) ? 0 : log1p(value);
		known[run >= counts[0]] += !isnan(value);
	}
	if (known[0] == 0 || known[1] == 0)
		return 0;
	return (sums[1] / known[1] - sums[0] / known[0]) / wanted > 0.5 ? 1 : -1;
}

/* The stretch in which changed frames most outnumber the others. */
static struct stretch
find_edges(const struct measurer *measurer, struct stretch around, const struct change *window)
{
	struct stretch best = around;
	long best_score = 0, score = 0;

	for (size_t frame = around.first, start = frame; frame < around.first + around.count;
	     frame++) {
		if (score <= 0) {
			score = 0;
			start = frame;
		}
		score += vote_on_change(measurer, frame, window);
		if (score > best_score) {
			best_score = score;
			best = (struct stretch){ start, frame + 1 - start };
		}
	}
	return best;
}

/* The windows have shown the change; one row then names its frames exactly, if it shows it too. */
static void
merge_windows(struct measurer *measurer, const struct family *family, size_t first, size_t last)
{
	const struct stretch all = { 0, measurer->frame_count };
	struct stretch from = part_of(all, first ? first - 1 : 0, measurer->window_count);
	struct stretch to =
		part_of(all, MIN(last + 1, measurer->window_count - 1), measurer->window_count);
	const struct measure *middle = family->windows[(first + last) / 2];

	expand(measurer, family->series);

	struct stretch edges = find_edges(
		measurer, (struct stretch){ from.first, to.first + to.count - from.first },
		&middle->change);
	struct measure *merged = add_measure(measurer, family->series, edges, SUMMARY_MEDIAN);
	if (!merged)
		return;
	comparison_judge(measurer->comparison, merged);
	merged->is_hidden = merged->verdict != middle->verdict || !merged->label.frames.is_set;
	for (size_t i = first; i <= last; i++)
		family->windows[i]->is_hidden = !merged->is_hidden;
}

/* It is no news if the whole run changed as much. */
static bool
is_news(const struct family *family, const struct measure *window)
{
	const struct measure *whole = family->overall[SUMMARY_MEDIAN];

	if (window->is_hidden || window->verdict > VERDICT_LOWER)
		return false;
	return whole->is_hidden || whole->verdict != window->verdict ||
	       window->change.low > whole->change.high || window->change.high < whole->change.low;
}

static void
choose_windows(struct measurer *measurer, const struct family *family)
{
	struct measure *const *windows = family->windows;

	for (size_t first = 0, last; first < measurer->window_count; first = last + 1) {
		last = first;
		if (!is_news(family, windows[first])) {
			windows[first]->is_hidden |=
				!(measurer->shows_every_window && family->series->is_total);
			continue;
		}
		while (last + 1 < measurer->window_count && is_news(family, windows[last + 1]) &&
		       windows[last + 1]->verdict == windows[first]->verdict)
			last++;
		merge_windows(measurer, family, first, last);
	}
}

static void
measure_all(struct measurer *measurer)
{
	struct comparison *comparison = measurer->comparison;

	for (int pass = 0; pass < 2; pass++) {
		array_for_each(series, &measurer->table.all) {
			if ((*series)->is_total == (pass == 0))
				add_family(measurer, *series);
		}
	}
	if (comparison->failed)
		return;
	comparison_judge_all(comparison);
	array_for_each(family, &measurer->families)
		choose_windows(measurer, family);
	comparison_note(comparison, "frames", "%" PRIu64 "-%" PRIu64, measurer->table.frames.first,
			measurer->table.frames.last);
}

int
diff_measure_calls(struct comparison *comparison, const char *by)
{
	struct measurer measurer = { comparison,
				     { comparison, SERIES_FUNCTIONS | SERIES_OBJECTS } };

	measurer.shows_every_window = by && strcmp(by, "frame") == 0;
	if (by && !measurer.shows_every_window)
		measurer.table.parts = strcmp(by, "shader") == 0 ? SERIES_SHADERS
				       : strcmp(by, "pass") == 0 ? SERIES_PASSES
								 : SERIES_FUNCTIONS;

	int ret = series_read(&measurer.table);
	if (!ret) {
		measurer.frame_count = measurer.table.frames.last - measurer.table.frames.first + 1;
		if ((measurer.table.parts & SERIES_OBJECTS) &&
		    measurer.frame_count / LEAST_WINDOW_FRAMES > 1)
			measurer.window_count =
				MIN(measurer.frame_count / LEAST_WINDOW_FRAMES, MAX_WINDOWS);
		measurer.values =
			calloc(measurer.frame_count * (comparison->run_count + 1), sizeof(double));
		comparison->failed |= !measurer.values;
	}
	if (measurer.values) {
		measurer.scratch = measurer.values + measurer.frame_count * comparison->run_count;
		measure_all(&measurer);
	}
	free(measurer.values);
	free(measurer.families.items);
	series_release(&measurer.table);
	return ret;
}
