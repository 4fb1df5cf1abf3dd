/* Chooses what to measure, and gives the rows. */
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
	AT_NOTE,
	AT_UNIT,
	AT_BEFORE,
	AT_AFTER,
	AT_SCENE,
	AT_LABEL,
	AT_MAIN,
	AT_SOURCE,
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
	[AT_NOTE] = { "note" },
	[AT_UNIT] = { "unit", .is_detail = true },
	[AT_BEFORE] = { "before", .is_detail = true },
	[AT_AFTER] = { "after", .is_detail = true },
	[AT_SCENE] = { "scene", .is_detail = true },
	[AT_LABEL] = { "label", .is_detail = true },
	[AT_MAIN] = { DIFF_COLUMN_MAIN, .is_detail = true },
	[AT_SOURCE] = { DIFF_COLUMN_SOURCE, .is_detail = true },
};

/* Above this, an interval's end says only that there is none to speak of. */
#define MAX_CHANGE 1e6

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
		[AT_VERDICT] = cell_text(measure_name_verdict(measure)),
		[AT_UNIT] = cell_text(label->unit),
		[AT_BEFORE] = cell_real(measure->change.before),
		[AT_AFTER] = cell_real(measure->change.after),
		[AT_MAIN] = cell_bool(measure->is_main),
	};

	snprintf(frames, sizeof(frames), "%" PRIu64 "-%" PRIu64, label->frames.first,
		 label->frames.last);
	if (label->frames.is_set)
		cells[AT_FRAMES] = cell_text(frames);
	if (label->scene.is_set)
		cells[AT_SCENE] = cell_uint(label->scene.first);
	if (measure->note)
		cells[AT_NOTE] = cell_text(measure->note);
	if (measure->shader_label)
		cells[AT_LABEL] = cell_text(measure->shader_label);
	if (measure->source_diff && measure->is_main)
		cells[AT_SOURCE] = cell_text(measure->source_diff);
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

static bool
has_times(const struct comparison *comparison)
{
	array_for_each(measure, &comparison->measures) {
		if (!(*measure)->label.is_exact)
			return true;
	}
	return false;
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
	if (comparison->is_identical)
		return;
	if (comparison->run_count == 2 && has_times(comparison))
		comparison_note(comparison, "warnings[]",
				"one run a side cannot show how runs vary, so %g %% is assumed "
				"(--noise); record five or more a side to see small changes",
				100 * request->noise);
	else if (comparison->may_have_drifted && has_times(comparison))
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
	const char *rest = request->selection.counters;
	bool is_of_frames = !request->by || strcmp(request->by, "frame") == 0;

	if (!rest && oa_words_include("frame function shader pass", by))
		return diff_measure_calls(comparison, request->by);
	for (char name[NAME_LIST_NAME_BYTES]; name_list_next(&rest, name);) {
		if (diff_is_frame_metric(name) && !is_of_frames)
			return pq_fail(request->selection.context, -EINVAL,
				       "%s is a figure of whole frames; leave out --by", name);
		if (is_of_frames && (diff_is_frame_metric(name) || comparison->has_frame_counters ||
				     strcmp(by, "function") == 0))
			return diff_measure_calls(comparison, NULL);
	}
	return diff_measure_view(comparison,
				 strcmp(by, "batch") == 0 && !request->by ? "process" : by);
}

int
diff_run(const struct diff_request *request, struct row_sink *sink, struct diff_verdict *verdict)
{
	struct comparison comparison = { request, request->counts[0] + request->counts[1] };

	rows_init(&comparison.text);

	int ret = measure(&comparison);
	if (!ret && !comparison.failed)
		*verdict = diff_decide(&comparison);
	note_method(&comparison);
	if (!ret)
		ret = comparison.failed ? pq_fail_memory(request->selection.context)
					: give(&comparison, sink);
	array_for_each(item, &comparison.measures)
		free(*item);
	free(comparison.measures.items);
	free(comparison.devices.items);
	rows_release(&comparison.text);
	return ret;
}
