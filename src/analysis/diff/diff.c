#include <inttypes.h>
#include <math.h>

#include "analysis/diff/measures.h"
#include "analysis/views/views.h"

enum {
	AT_NAME,
	AT_METRIC,
	AT_FRAMES,
	AT_BEFORE_TEXT,
	AT_AFTER_TEXT,
	AT_CHANGE,
	AT_LOW,
	AT_HIGH,
	AT_VERDICT,
	AT_UNIT,
	AT_BEFORE,
	AT_AFTER,
	AT_COUNT,
};

/* Rows differ in unit, so people get the values as text and programs get them as numbers. */
static const struct column columns[AT_COUNT] = {
	[AT_NAME] = { "name", NULL, COLUMN_KEY },
	[AT_METRIC] = { "metric", NULL, COLUMN_KEY },
	[AT_FRAMES] = { "frames", NULL, COLUMN_KEY },
	[AT_BEFORE_TEXT] = { "was" },
	[AT_AFTER_TEXT] = { "is" },
	[AT_CHANGE] = { "change", "percent" },
	[AT_LOW] = { "low", "percent" },
	[AT_HIGH] = { "high", "percent" },
	[AT_VERDICT] = { "verdict" },
	[AT_UNIT] = { "unit", .is_detail = true },
	[AT_BEFORE] = { "before", .is_detail = true },
	[AT_AFTER] = { "after", .is_detail = true },
};

/* Above this, an interval's end says only that there is none to speak of. */
#define MAX_CHANGE 1e6

static const char *
name_verdict(const struct measure *measure)
{
	static const char *const names[2][VERDICT_UNKNOWN + 1] = {
		{ "higher", "lower", "too noisy", "same", "unknown" },
		{ "slower", "faster", "too noisy", "same", "unknown" },
	};

	return names[measure->label.is_cost][measure->verdict];
}

/* The totals, then what changed, by the time that it adds or saves; then the rest by cost. */
static int
compare_measures(const void *left, const void *right)
{
	const struct measure *both[2] = { *(struct measure *const *)left,
					  *(struct measure *const *)right };
	double keys[2][4];

	for (size_t i = 0; i < 2; i++) {
		const struct measure *measure = both[i];
		const struct change *change = &measure->change;
		bool has_changed = measure->verdict <= VERDICT_LOWER;

		keys[i][0] = measure->label.is_total		   ? 0
			     : has_changed			   ? 1
			     : measure->verdict == VERDICT_UNKNOWN ? 3
								   : 2;
		keys[i][1] = !measure->label.is_cost;
		keys[i][2] = measure->label.frames.is_set && !has_changed
				     ? 1 + (double)measure->label.frames.first
				     : 0;
		keys[i][3] = -fabs(!measure->label.is_cost ? change->estimate
				   : has_changed	   ? change->after - change->before
							   : change->before);
	}
	for (size_t i = 0; i < (both[0]->label.is_total ? 1u : 4u); i++) {
		if (keys[0][i] != keys[1][i])
			return keys[0][i] < keys[1][i] ? -1 : 1;
	}

	int order = strcmp(both[0]->label.name, both[1]->label.name);
	return order ? order : strcmp(both[0]->label.metric, both[1]->label.metric);
}

static struct cell
as_percent(const struct measure *measure, double fraction)
{
	if (measure->change.before == 0 && measure->change.after != 0)
		return cell_null("it was 0 before");
	return fabs(fraction) < MAX_CHANGE ? cell_real(100 * fraction)
					   : cell_null("too few runs to bound it");
}

static int
give_row(const struct comparison *comparison, const struct measure *measure, struct row_sink *sink)
{
	const struct measure_label *label = &measure->label;
	char frames[48], before[64], after[64];
	struct cell cells[AT_COUNT] = {
		[AT_NAME] = cell_text(label->name),
		[AT_METRIC] = cell_text(label->metric),
		[AT_BEFORE_TEXT] = cell_text(before),
		[AT_AFTER_TEXT] = cell_text(after),
		[AT_CHANGE] = as_percent(measure, measure->change.estimate),
		[AT_LOW] = as_percent(measure, measure->change.low),
		[AT_HIGH] = as_percent(measure, measure->change.high),
		[AT_VERDICT] = cell_text(name_verdict(measure)),
		[AT_UNIT] = cell_text(label->unit),
		[AT_BEFORE] = cell_real(measure->change.before),
		[AT_AFTER] = cell_real(measure->change.after),
	};

	snprintf(frames, sizeof(frames), "%" PRIu64 "-%" PRIu64, label->frames.first,
		 label->frames.last);
	if (label->frames.is_set)
		cells[AT_FRAMES] = cell_text(frames);
	if (measure->verdict == VERDICT_UNKNOWN)
		cells[AT_LOW] = cells[AT_HIGH] = cell_null("some of the data is missing");
	if (measure->unknown)
		cells[AT_BEFORE] = cells[AT_AFTER] = cells[AT_CHANGE] = cells[AT_LOW] =
			cells[AT_HIGH] = cell_null(measure->unknown);
	output_format_cell(&cells[AT_BEFORE], label->unit, before, sizeof(before));
	output_format_cell(&cells[AT_AFTER], label->unit, after, sizeof(after));
	return sink->row(sink, &(struct row){ cells, measure->flags | (comparison->flags &
								       (PQ_RESULT_SIMULATED |
									DIFF_FLAGS_OF_LOSS)) });
}

/* Counters that were asked for by name count as costs; if there are no totals, every cost is one.
 */
static enum diff_outcome
decide(const struct comparison *comparison)
{
	const struct diff_request *request = comparison->request;
	bool has_total = comparison->tested_counts[true], is_shown = false, is_open = false;
	bool lacks_data = comparison->flags & DIFF_FLAGS_OF_LOSS;

	array_for_each(item, &comparison->measures) {
		const struct measure *measure = *item;

		if (measure->is_hidden || !(measure->label.is_cost || request->selection.counters))
			continue;
		if (measure->verdict == VERDICT_HIGHER &&
		    (measure->change.estimate > request->limit || measure->change.before == 0))
			return DIFF_SLOWER;

		bool decides = !has_total || measure->label.is_total;
		/* What no run has measured, such as GPU times without timers, has not gone missing.
		 */
		if (measure->verdict == VERDICT_UNKNOWN && (decides || request->selection.counters))
			lacks_data |= measure_get_size(comparison, measure) > 0;
		if (measure->verdict == VERDICT_UNKNOWN || !decides)
			continue;
		is_shown = true;
		is_open |= measure->change.high > request->limit;
	}
	if (lacks_data)
		return DIFF_LACKS_DATA;
	return is_shown && !is_open ? DIFF_WITHIN_LIMIT : DIFF_TOO_NOISY;
}

static void
note_method(struct comparison *comparison)
{
	const struct diff_request *request = comparison->request;

	comparison_note(comparison, "method",
			"%zu and %zu runs; %zu comparisons, whose intervals all hold with 95 %% "
			"confidence; same means within %g %%",
			request->counts[0], request->counts[1],
			comparison->tested_counts[0] + comparison->tested_counts[1],
			100 * request->margin);
	if (comparison->run_count == 2)
		comparison_note(comparison, "warnings[]",
				"one run a side cannot show how runs vary, so %g %% is assumed "
				"(--noise); record five or more a side to see small changes",
				100 * request->noise);
	else if (comparison->may_have_drifted)
		comparison_note(comparison, "warnings[]",
				"one side was recorded after the other, so the intervals allow for "
				"the machine to have drifted; runs made in turns (--run) show "
				"smaller changes");
}

static int
give(struct comparison *comparison, struct row_sink *sink)
{
	const struct table table = { columns, AT_COUNT, comparison->devices.items,
				     comparison->devices.count };
	int ret = sink->begin(sink, &table);

	if (comparison->measures.count)
		qsort(comparison->measures.items, comparison->measures.count,
		      sizeof(struct measure *), compare_measures);
	for (size_t i = 0; !ret && i < comparison->measures.count; i++)
		ret = comparison->measures.items[i]->is_hidden
			      ? 0
			      : give_row(comparison, comparison->measures.items[i], sink);
	for (size_t i = 0; !ret && i < comparison->text.notes.count; i++)
		ret = sink->note(sink, comparison->text.notes.items[i].name,
				 comparison->text.notes.items[i].value);
	return ret ? ret : sink->end(sink, comparison->flags);
}

static int
measure(struct comparison *comparison)
{
	const struct diff_request *request = comparison->request;
	const char *suggested;

	int ret = diff_compare_facts(comparison, &suggested);
	if (ret || comparison->failed)
		return ret;

	const char *by = request->by ? request->by : view_find(suggested) ? suggested : "total";
	if (oa_words_include("frame function shader pass", by) && !request->selection.counters)
		return diff_measure_calls(comparison, request->by);
	return diff_measure_view(comparison,
				 strcmp(by, "batch") == 0 && !request->by ? "process" : by);
}

int
diff_run(const struct diff_request *request, struct row_sink *sink, enum diff_outcome *outcome)
{
	struct comparison comparison = { request, request->counts[0] + request->counts[1] };

	rows_init(&comparison.text);

	int ret = measure(&comparison);
	note_method(&comparison);
	if (!ret && comparison.failed)
		ret = pq_fail_memory(request->selection.context);
	if (!ret) {
		*outcome = decide(&comparison);
		ret = give(&comparison, sink);
	}
	array_for_each(item, &comparison.measures)
		free(*item);
	free(comparison.measures.items);
	free(comparison.devices.items);
	rows_release(&comparison.text);
	return ret;
}
