#include "analysis/diff/measures.h"

#include <math.h>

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
comparison_judge(const struct comparison *comparison, struct measure *measure)
{
	const struct diff_request *request = comparison->request;
	bool is_time = strcmp(measure->label.unit, "ns") == 0;
	double scratch[DIFF_MAX_RUNS];
	const struct sample_plan plan = {
		.counts = { request->counts[0], request->counts[1] },
		.alpha = ALPHA / 2 /
			 (double)MAX(comparison->tested_counts[measure->label.is_total], 1),
		.noise = request->noise * (is_time || strcmp(measure->label.unit, "cycles") == 0
						   ? 1
						   : COUNT_NOISE_SHARE),
		.least_noise = is_time ? LEAST_TIME_NOISE : 0,
		.drift = comparison->may_have_drifted ? DRIFT_SHARE : 0,
		.trimming = measure->label.is_trimmed ? scratch : NULL,
	};
	const struct change *change = &measure->change;

	measure->verdict = VERDICT_UNKNOWN;
	if (measure->unknown)
		return;
	measure->change = estimate_change(measure->readings, &plan);
	if ((measure->flags | comparison->flags) & DIFF_FLAGS_OF_LOSS)
		return;
	if (change->low >= -request->margin && change->high <= request->margin)
		measure->verdict = VERDICT_SAME;
	else if (change->low > 0)
		measure->verdict = VERDICT_HIGHER;
	else
		measure->verdict = change->high < 0 ? VERDICT_LOWER : VERDICT_TOO_NOISY;
}

void
comparison_judge_all(struct comparison *comparison)
{
	array_for_each(measure, &comparison->measures)
		comparison->tested_counts[(*measure)->label.is_total] +=
			!(*measure)->is_hidden && !(*measure)->unknown;
	array_for_each(measure, &comparison->measures) {
		if (!(*measure)->is_hidden)
			comparison_judge(comparison, *measure);
	}
}
