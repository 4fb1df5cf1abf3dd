/* Finds a change that lasts only for a while: in fixed windows of frames, then frame by frame. */
#include <math.h>

#include "analysis/diff/calls.h"

struct view_range
windows_get_frames(const struct measurer *measurer, size_t index)
{
	const struct view_range *all = &measurer->table.matching.frames;
	uint64_t count = all->last - all->first + 1;

	return (struct view_range){ true, all->first + count * index / measurer->window_count,
				    all->first + count * (index + 1) / measurer->window_count - 1 };
}

/*
 * 1 if a frame changed by more than half as much as @window did, on the scale of logarithms, else
 * -1. 0 if a side lacks the frame.
 */
static int
vote_on_change(const struct measurer *measurer, uint64_t number, const struct change *window)
{
	const size_t *counts = measurer->comparison->request->counts;
	double sums[2] = { 0 }, known[2] = { 0 },
	       wanted = log((window->after + 1) / (window->before + 1));

	for (size_t i = 0; i < measurer->comparison->run_count; i++) {
		const struct run *run = &measurer->table.matching.runs[i];
		size_t at = run_find_frame(run, number);
		double value = at < run->frames.count && run->frames.items[at].number == number
				       ? measurer->points[i * measurer->stride + at].value
				       : NAN;

		sums[i >= counts[0]] += isnan(value) ? 0 : log1p(value);
		known[i >= counts[0]] += !isnan(value);
	}
	if (known[0] == 0 || known[1] == 0)
		return 0;

	/* A frame at the slower level counts even if the other side's was disturbed. */
	size_t slower = wanted > 0;
	double level = log1p(slower ? window->after : window->before);
	if (fabs(sums[slower] / known[slower] - level) < fabs(wanted) / 20)
		return 1;
	/* Where the change is by a large factor, a small delay is already half way. */
	if (sums[slower] / known[slower] < level - log(3))
		return -1;
	return (sums[1] / known[1] - sums[0] / known[0]) / wanted > 0.5 ? 1 : -1;
}

/* The range in which changed frames most outnumber the others. */
static struct view_range
find_edges(const struct measurer *measurer, struct view_range around, const struct change *window)
{
	struct view_range best = around;
	long best_score = 0, score = 0;

	for (uint64_t frame = around.first, start = frame; frame <= around.last; frame++) {
		if (score <= 0) {
			score = 0;
			start = frame;
		}
		score += vote_on_change(measurer, frame, window);
		if (score > best_score) {
			best_score = score;
			best = (struct view_range){ true, start, frame };
		}
	}
	return best;
}

/* The windows have shown the change; one row then names its frames exactly, if it shows it too. */
static void
merge_windows(struct measurer *measurer, const struct family *family, size_t first, size_t last)
{
	const struct view_range around = {
		true,
		windows_get_frames(measurer, first ? first - 1 : 0).first,
		windows_get_frames(measurer, MIN(last + 1, measurer->window_count - 1)).last,
	};
	const struct measure *middle = family->windows[(first + last) / 2];

	measurer_expand(measurer, family->series);

	struct measure *merged = measurer_add_window(measurer, family->series,
						     find_edges(measurer, around, &middle->change));
	if (!merged)
		return;
	/* An unchanged frame at an edge makes the frames between no less sure. */
	for (size_t run = 0; run < measurer->comparison->run_count; run++)
		merged->readings[run].error =
			MIN(merged->readings[run].error, middle->readings[run].error);
	comparison_judge(measurer->comparison, merged);
	merged->is_explained = middle->is_explained;
	merged->is_hidden = merged->verdict != middle->verdict;
	for (size_t i = first; i <= last; i++)
		family->windows[i]->is_hidden = !merged->is_hidden;
}

/* It is no news if the whole run changed about as much. */
static bool
is_news(const struct family *family, const struct measure *window)
{
	const struct measure *whole = family->overall[SUMMARY_MEDIAN];

	if (window->is_hidden || !measure_has_changed(window))
		return false;
	if (!whole || whole->is_hidden)
		return true;
	if (whole->verdict == window->verdict)
		return window->change.low > whole->change.high ||
		       window->change.high < whole->change.low;
	return whole->verdict != VERDICT_TOO_NOISY || window->change.low > whole->change.estimate ||
	       window->change.high < whole->change.estimate;
}

void
windows_choose(struct measurer *measurer, const struct family *family)
{
	struct measure *const *windows = family->windows;

	for (size_t first = 0, last; windows[0] && first < measurer->window_count;
	     first = last + 1) {
		last = first;
		if (!is_news(family, windows[first])) {
			windows[first]->is_hidden |= !(measurer->shows_every_window &&
						       family->series->label.role == ROLE_TOTAL);
			continue;
		}
		while (last + 1 < measurer->window_count && is_news(family, windows[last + 1]) &&
		       windows[last + 1]->verdict == windows[first]->verdict)
			last++;
		merge_windows(measurer, family, first, last);
	}
}
