#include "analysis/diff/measures.h"

#include <math.h>

#include "analysis/diff/shaders.h"
#include "analysis/diff/source-diff.h"

/*
 * The chance of any false alarm, half of it for the totals and half for their parts. It is below
 * the 5 % that we promise, because real noise has longer tails than the model's.
 */
#define ALPHA 0.03

/* Clocks tick coarsely, so a few runs can agree exactly by chance. */
#define LEAST_TIME_NOISE 0.005

/*
 * A machine's speed wanders, so runs made one after another are more alike than those of two
 * sittings. Each sitting is taken to be off by this share of the variance between runs.
 */
#define DRIFT_SHARE 0.5

/* Counts vary less from run to run than times do. */
#define COUNT_NOISE_SHARE 0.2

/* And the slowest frames more. */
#define TAIL_NOISE_SHARE 2

struct view_request
comparison_get_request(const struct comparison *comparison, size_t run)
{
	struct view_request request = comparison->request->selection;

	request.input = comparison->request->inputs[run];
	return request;
}

int
comparison_visit_runs(struct comparison *comparison, struct visitor visitor)
{
	int ret = 0;

	for (comparison->run = 0; !ret && comparison->run < comparison->run_count;
	     comparison->run++) {
		const struct view_request request =
			comparison_get_request(comparison, comparison->run);
		struct loop loop = { &request };

		loop_add(&loop, visitor);
		ret = loop_finish(&loop);
		loop_release(&loop);
	}
	return ret;
}

const char *
comparison_keep(struct comparison *comparison, const char *text)
{
	char *copy = strdup(text ? text : "");

	if (copy && array_push(&comparison->text.blocks, copy))
		return copy;
	free(copy);
	comparison->failed = true;
	return "";
}

void
comparison_note(struct comparison *comparison, const char *name, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	comparison->failed |=
		comparison->text.sink.note(&comparison->text.sink, name, cell_text(text)) != 0;
}

void
comparison_note_missing(struct comparison *comparison, const char *sentence)
{
	comparison_note(comparison, "missing[]", "%s: %s",
			comparison->request->inputs[comparison->run]->name, sentence);
}

struct measure *
comparison_add(struct comparison *comparison, const struct measure_label *label)
{
	struct measure *measure =
		calloc(1, sizeof(*measure) + comparison->run_count * sizeof(measure->readings[0]));

	if (!measure || !array_push(&comparison->measures, measure)) {
		free(measure);
		comparison->failed = true;
		return NULL;
	}
	measure->label = *label;
	measure->number = comparison->measures.count;
	return measure;
}

double
measure_get_size(const struct comparison *comparison, const struct measure *measure)
{
	const size_t *counts = comparison->request->counts;
	double means[2] = { 0 };

	for (size_t i = 0; i < comparison->run_count; i++)
		means[i >= counts[0]] +=
			fabs(measure->readings[i].value) / (double)counts[i >= counts[0]];
	return MAX(means[0], means[1]);
}

void
measure_describe_shader(struct comparison *comparison, struct measure *measure,
			const struct shader *shader)
{
	measure->shader_label = shader ? shader->label : NULL;
	if (!shader || !shader_has_changed(shader))
		return;
	measure->note = shader_has_sources(shader) ? "edited" : "replaced";
	if (!shader_has_sources(shader))
		return;

	char *text = source_diff(shader->sources[0], shader->sources[1]);
	comparison->failed |= !text;
	measure->source_diff = comparison_keep(comparison, text);
	free(text);
}

const char *
measure_name_verdict(const struct measure *measure)
{
	static const char *const names[2][VERDICT_UNKNOWN + 1] = {
		{ "higher", "lower", "too noisy", "same", "unknown" },
		{ "slower", "faster", "too noisy", "same", "unknown" },
	};

	return names[measure->label.is_cost][measure->verdict];
}

static bool
is_primary(const struct measure *measure)
{
	return measure->label.role == ROLE_TOTAL || measure->label.is_named;
}

/* Whether every run of one side has a part, and none of the other. */
static bool
is_one_sided(const struct comparison *comparison, const struct measure *measure)
{
	const struct measure_label *label = &measure->label;

	for (size_t i = 0; i < comparison->run_count; i++) {
		if (((measure->readings[i].value == 0) == (measure->readings[0].value == 0)) !=
		    (i < comparison->request->counts[DIFF_BEFORE]))
			return false;
	}
	return label->role >= ROLE_PART && label->is_cost && label->summary == SUMMARY_MEAN &&
	       !label->frames.is_set;
}

static double
get_alpha(const struct comparison *comparison, const struct measure *measure)
{
	double share = comparison->request->risk_share > 0 ? comparison->request->risk_share : 1;

	/* The noise that is assumed for one run a side is one factor, common to all totals. */
	if (comparison->run_count == 2 && measure->label.role == ROLE_TOTAL)
		return ALPHA / 2;
	return share * ALPHA / 2 / (double)MAX(comparison->tested_counts[is_primary(measure)], 1);
}

static struct change
estimate(const struct comparison *comparison, const struct measure *measure)
{
	const struct diff_request *request = comparison->request;
	const struct measure_label *label = &measure->label;
	bool is_time = strcmp(label->unit, "ns") == 0;
	double noise_share = label->summary == SUMMARY_P99		     ? TAIL_NOISE_SHARE
			     : is_time || strcmp(label->unit, "cycles") == 0 ? 1
									     : COUNT_NOISE_SHARE;
	double scratch[DIFF_MAX_RUNS];
	const struct sample_plan plan = {
		.counts = { request->counts[0], request->counts[1] },
		.alpha = get_alpha(comparison, measure),
		.noise = request->noise * noise_share,
		.least_noise = is_time ? LEAST_TIME_NOISE : 0,
		.drift = comparison->may_have_drifted ? DRIFT_SHARE : 0,
		.trimming = label->summary == SUMMARY_QUICKEST || label->clock == MEASURE_BUSY
				    ? scratch
				    : NULL,
		.is_paired = request->is_in_rounds,
		.is_exact = label->is_exact,
	};

	return estimate_change(measure->readings, &plan);
}

/* An error that is the same share of both sides cancels. What is left may pass for a change. */
static void
allow_for_doubts(struct measure *measure)
{
	struct change *change = &measure->change;
	double base = change->before > 0 ? change->before : change->after;

	if (!(base > 0) || (change->low <= 0 && change->high >= 0))
		return;

	double left = change->before > 0
			      ? measure->doubts[1] - measure->doubts[0] * change->after / base
			      : measure->doubts[0];
	if (left != 0) {
		change->low = MAX(change->low - fabs(left) / base, -1);
		change->high += fabs(left) / base;
	}
}

void
comparison_judge(const struct comparison *comparison, struct measure *measure)
{
	double margin = comparison->request->margin;
	struct change *change = &measure->change;

	measure->verdict = VERDICT_UNKNOWN;
	if (measure->unknown)
		return;
	*change = estimate(comparison, measure);
	if ((measure->flags | comparison->flags) & DIFF_FLAGS_OF_LOSS)
		return;
	allow_for_doubts(measure);
	measure->is_one_sided = is_one_sided(comparison, measure);
	if (measure->is_one_sided)
		measure->note = change->before == 0 ? "added" : "removed";
	if (measure->is_one_sided || comparison->is_identical)
		change->low = change->high = change->estimate;
	if (change->low >= -margin && change->high <= margin && !measure->is_one_sided)
		measure->verdict = VERDICT_SAME;
	else if (change->low > 0)
		measure->verdict = VERDICT_HIGHER;
	else
		measure->verdict = change->high < 0 ? VERDICT_LOWER : VERDICT_TOO_NOISY;
}

/* No two runs agree in every time, so these are the same recordings. */
static bool
is_identical(const struct comparison *comparison)
{
	const size_t *counts = comparison->request->counts;

	array_for_each(measure, &comparison->measures) {
		const struct reading *readings = (*measure)->readings;

		for (size_t i = 0; i < counts[0]; i++) {
			if (counts[0] != counts[1] ||
			    readings[i].value != readings[counts[0] + i].value)
				return false;
		}
	}
	return true;
}

void
comparison_judge_all(struct comparison *comparison)
{
	comparison->is_identical = is_identical(comparison);
	array_for_each(measure, &comparison->measures)
		comparison->tested_counts[is_primary(*measure)] +=
			!(*measure)->is_hidden && !(*measure)->unknown;
	array_for_each(measure, &comparison->measures) {
		if (!(*measure)->is_hidden)
			comparison_judge(comparison, *measure);
	}
}
