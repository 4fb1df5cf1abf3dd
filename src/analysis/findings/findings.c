/* Ranks the findings of rules, and says what they lack. */
#include "analysis/findings/findings.h"

#include <math.h>

struct pq_catalog *
findings_get_catalog(const struct pq_result *result)
{
	return strcmp(result->set->info.name, "Portable") == 0 ? NULL : result->set->catalog;
}

void
findings_add_totals(struct findings *findings, struct pq_result *result)
{
	const struct rule_subject subject = { .result = result, .is_run = true };
	struct rule_evidence evidence[RULES_MAX];
	struct rule_verdict verdict = rules_judge(findings->rules, &subject, evidence);
	double busy = rules_read_counter(result, "GpuBusy");

	findings->checked |= verdict.checked;
	findings->flags |= pq_result_get_flags(result);
	findings->catalog = findings_get_catalog(result);
	for (size_t i = 0; i < findings->rules->list.count; i++) {
		bool is_of_run = findings->rules->list.items[i].level == RULE_RUN;

		if (verdict.found >> i & 1)
			findings->of_rule[i] = (struct finding){
				.place = FINDING_IN_TOTALS,
				.count = 1,
				.share = is_of_run ? 100 : MIN(100, busy),
				.evidence = evidence[i],
			};
	}
}

size_t
findings_sort(const struct findings *findings, size_t order[RULES_MAX])
{
	uint64_t beneath = 0;
	size_t count = 0;

	array_for_each(unit, &findings->units)
		beneath |= UINT64_C(1) << unit->rule;
	for (size_t i = 0; i < findings->rules->list.count; i++) {
		const struct finding *finding = &findings->of_rule[i];

		if (finding->place == FINDING_NOWHERE || beneath >> i & 1 ||
		    finding->share < FINDING_MIN_SHARE)
			continue;

		size_t at = count++;
		for (; at && findings->of_rule[order[at - 1]].share < finding->share; at--)
			order[at] = order[at - 1];
		order[at] = i;
	}
	return count;
}

bool
findings_get_gap(const struct findings *findings, size_t rule, char **command)
{
	struct rule *wanted = &findings->rules->list.items[rule];
	const char *program = findings->command ? findings->command : "COMMAND";
	int length = -1;

	if (findings->checked >> rule & 1 || !wanted->cases.count || wanted->level == RULE_RUN ||
	    (wanted->level == RULE_FRAME && !findings->wants_frames))
		return false;
	if (wanted->level == RULE_FRAME) {
		length = asprintf(command, FINDINGS_CALLS_COMMAND, program);
	} else if (!findings->catalog) {
		length = asprintf(command, "%s -s RenderBasic -- %s", findings->verb, program);
	} else {
		const char *set = rules_find_set(findings->rules, wanted, findings->catalog);

		if (set)
			length = asprintf(command, "%s -s %s -- %s", findings->verb, set, program);
	}
	if (length < 0)
		*command = NULL;
	return true;
}

static bool
is_example(const struct finding *finding, const struct pq_frame_record *record)
{
	return finding->place > FINDING_IN_TOTALS && finding->frame == record->frame &&
	       finding->process == record->process;
}

bool
findings_have_example(const struct findings *findings, const struct pq_frame_record *record)
{
	bool has = false;

	array_for_each(bottleneck, &findings->bottlenecks.list)
		has |= &bottleneck->example->record == record;
	array_for_each(unit, &findings->units)
		has |= is_example(&unit->finding, record);
	for (size_t i = 0; i < findings->rules->list.count; i++)
		has |= is_example(&findings->of_rule[i], record);
	return has;
}

const char *
findings_get_verdict(const struct findings *findings)
{
	size_t order[RULES_MAX];

	if (findings->bottlenecks.list.count)
		return NULL;
	if (findings->bottlenecks.usual.count)
		return "Nothing stands out.";
	return findings->checked && !findings_sort(findings, order)
		       ? "No rule that could be checked finds a bottleneck."
		       : NULL;
}

static struct phrase
format_value(double value, const char *unit)
{
	struct phrase phrase;
	bool is_count = value == floor(value) && value >= 0 && value < 1e19 &&
			strcmp(unit, "percent") != 0 && strcmp(unit, "gbps") != 0;

	output_format_cell(is_count ? &cell_uint((uint64_t)value) : &cell_real(value), unit,
			   phrase.text, sizeof(phrase.text));
	return phrase;
}

struct phrase
findings_describe_test(const struct rule_evidence *evidence, size_t index)
{
	const struct rule_test *test = &evidence->held->tests.items[index];
	const char *side = test->is_above ? "above" : "below", *separator = " (";
	struct phrase phrase;

	if (strcmp(test->unit, "percent") == 0)
		phrase = phrase_of("%.1f %%%s, %s %g", evidence->values[index],
				   strstr(test->equation, "$GpuBusy FDIV") ? " of the busy time"
									   : "",
				   side, test->threshold);
	else
		phrase = phrase_of("%s, %s %s",
				   format_value(evidence->values[index], test->unit).text, side,
				   format_value(test->threshold, test->unit).text);
	for (size_t i = 0; i < evidence->reading_count; i++) {
		const struct rule_reading *reading = &evidence->readings[i];

		if (reading->test != index)
			continue;
		phrase = phrase_of("%s%s%s %s", phrase.text, separator, reading->name,
				   format_value(reading->value, reading->unit).text);
		separator = ", ";
	}
	return phrase_of("%s%s", phrase.text, *separator == ',' ? ")" : "");
}
