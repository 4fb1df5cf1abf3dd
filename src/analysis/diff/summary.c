/* The sentence that leads a comparison. */
#include <inttypes.h>
#include <math.h>

#include "analysis/diff/verdict.h"

#define MOST_COUNTS 3

static void
put_subject(FILE *file, const struct measure_label *label)
{
	static const char *const summaries[] = { "", "median ", "quickest ",
						 "99th percentile of " };
	static const char *const clocks[] = { "frame time", "GPU time", "CPU time" };
	bool is_frame = strcmp(label->name, "frame") == 0;

	if (label->clock == MEASURE_OTHER || label->role == ROLE_COUNT || !label->is_cost) {
		fprintf(file, is_frame ? "%s" : "%s of %s", label->metric, label->name);
	} else if (label->role <= ROLE_STRETCH) {
		fprintf(file, "the %s%s", summaries[label->summary], clocks[label->clock]);
		if (!is_frame)
			fprintf(file, " of %s", label->name);
	} else {
		fprintf(file, "%s%s", label->name,
			label->clock == MEASURE_GPU ? " on the GPU" : "");
	}
	if (label->frames.is_set)
		fprintf(file, " in frames %" PRIu64 "-%" PRIu64, label->frames.first,
			label->frames.last);
}

static void
put_values(FILE *file, const struct measure *measure)
{
	char before[64], after[64];

	output_format_cell(&cell_real(measure->change.before), measure->label.unit, before,
			   sizeof(before));
	output_format_cell(&cell_real(measure->change.after), measure->label.unit, after,
			   sizeof(after));
	fprintf(file, "from %s to %s", before, after);
}

/* For a part, whose subject does not say. */
static const char *
get_summary_words(const struct measure_label *label)
{
	static const char *const words[] = { "in the mean ", "in the median frame ",
					     "in the quickest frames ", "" };

	return label->role >= ROLE_PART && label->clock != MEASURE_OTHER ? words[label->summary]
									 : "";
}

static void
put_change(FILE *file, const struct measure *measure)
{
	put_subject(file, &measure->label);
	fprintf(file, " went %s", measure->label.summary ? get_summary_words(&measure->label) : "");
	put_values(file, measure);
	if (measure->change.before != 0)
		fprintf(file, " (%+.1f %%)", 100 * measure->change.estimate);
}

static void
put_headline(FILE *file, const struct comparison *comparison, const struct measure *measure)
{
	if (measure->verdict == VERDICT_UNKNOWN) {
		put_subject(file, &measure->label);
		fprintf(file, " cannot be compared, since %s",
			measure->unknown ? measure->unknown : "some of the data is missing");
	} else if (comparison->is_identical) {
		fputs("both sides have the very same readings", file);
	} else {
		put_change(file, measure);
		if (measure->verdict == VERDICT_SAME)
			fprintf(file, ", which is within %g %%", 100 * comparison->request->margin);
		else if (measure->verdict == VERDICT_TOO_NOISY)
			fputs(", but that may be chance", file);
	}
}

static void
put_cause(FILE *file, const struct measure *cause, const struct measure *headline)
{
	fputs(measure_has_changed(cause) ? ", most of all in " : ", probably in ", file);
	put_subject(file, &cause->label);
	fprintf(file, " (%s%s", cause->note ? cause->note : "", cause->note ? ", " : "");
	if (cause->label.summary != headline->label.summary)
		fputs(get_summary_words(&cause->label), file);
	put_values(file, cause);
	fputc(')', file);
}

/* Counts that changed, and what the verdict leaves out. */
static void
put_remarks(FILE *file, const struct comparison *comparison, const struct measure *headline)
{
	size_t count = 0;

	array_for_each(each, &comparison->measures) {
		const struct measure *measure = *each;
		const struct measure_label *label = &measure->label;

		if (measure->is_hidden || measure == headline || !measure_has_changed(measure))
			continue;
		if ((label->role == ROLE_COUNT && count++ < MOST_COUNTS) ||
		    (label->role == ROLE_LOADING && label->is_cost)) {
			fputs("; ", file);
			put_change(file, measure);
		}
	}
	if (comparison->has_scenes_left_out)
		fputs("; scenes that some runs lack are left out", file);
}

static void
note_gate(struct comparison *comparison, enum diff_outcome outcome)
{
	static const char *const words[][2] = {
		[DIFF_WITHIN_LIMIT] = { "passes: a slowdown of more than", " is ruled out" },
		[DIFF_SLOWER] = { "fails: slower by more than", "" },
		[DIFF_TOO_NOISY] = { "undecided: too noisy to rule out a slowdown of",
				     "; record more runs" },
		[DIFF_LACKS_DATA] = { "undecided: data is missing, so a slowdown of",
				      " cannot be ruled out" },
	};
	static const char *const of_named[][2] = {
		[DIFF_WITHIN_LIMIT] = { "passes: a rise of more than", " is ruled out" },
		[DIFF_SLOWER] = { "fails: higher by more than", "" },
		[DIFF_TOO_NOISY] = { "undecided: too noisy to rule out a rise of",
				     "; record more runs" },
		[DIFF_LACKS_DATA] = { "undecided: data is missing, so a rise of",
				      " cannot be ruled out" },
	};
	const char *const *own =
		(comparison->request->selection.counters ? of_named : words)[outcome];

	comparison_note(comparison, DIFF_NOTE_GATE, "%s %g %%%s", own[0],
			100 * comparison->request->limit, own[1]);
}

void
summary_note(struct comparison *comparison, const struct decision *decision,
	     enum diff_outcome outcome)
{
	const struct measure *headline = decision->headline;
	const char *verdict = headline ? measure_name_verdict(headline) : "unknown";
	char *text = NULL;
	size_t size;

	FILE *file = open_memstream(&text, &size);
	if (file && headline) {
		put_headline(file, comparison, headline);
		if (decision->cause)
			put_cause(file, decision->cause, headline);
		put_remarks(file, comparison, headline);
	} else if (file) {
		fputs("the recordings have nothing to compare", file);
	}
	comparison->failed |= !file || fclose(file);
	comparison_note(comparison, "verdict", "%s", verdict);
	comparison_note(comparison, DIFF_NOTE_SUMMARY, "%s: %s%s.", verdict,
			comparison->flags & PQ_RESULT_SIMULATED ? "on the simulated GPU, " : "",
			text ? text : "");
	if (comparison->request->has_limit)
		note_gate(comparison, outcome);
	free(text);
}
