/* Ranks findings, and prints them. */
#include "analysis/findings/findings.h"

#include <inttypes.h>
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
	size_t count = 0;

	for (size_t i = 0; i < findings->rules->list.count; i++) {
		const struct finding *finding = &findings->of_rule[i];

		if (finding->place == FINDING_NOWHERE || finding->share < FINDING_MIN_SHARE)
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
		length = asprintf(command, "perfquery-cli record --calls -- %s", program);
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

static void
print_line(FILE *file, const char *before, const char *text, const char *after)
{
	fputs(before, file);
	output_terminal_text(file, text);
	fputs(after, file);
}

static void
print_evidence(FILE *file, const struct rule_test *test, double value)
{
	const char *side = test->is_above ? "above" : "below";
	char shown[64], threshold[64];

	if (strcmp(test->unit, "percent") == 0) {
		fprintf(file, "%.1f %%, %s %g", value, side, test->threshold);
		return;
	}
	output_format_cell(&cell_real(value), test->unit, shown, sizeof(shown));
	output_format_cell(&cell_real(test->threshold), test->unit, threshold, sizeof(threshold));
	fprintf(file, "%s, %s %s", shown, side, threshold);
}

static void
print_finding(FILE *file, const struct rule *rule, const struct finding *finding)
{
	print_line(file, "  ", rule->title, "");
	if (!isnan(finding->share))
		fprintf(file, ": %.0f %% of the %s", finding->share,
			finding->place == FINDING_IN_TOTALS ? "time" : "frame time");
	if (finding->place != FINDING_IN_TOTALS)
		fprintf(file, ", in %" PRIu64 " %s%s; the worst is in frame %" PRIu32,
			finding->count, finding->place == FINDING_IN_DRAWS ? "draw" : "frame",
			finding->count == 1 ? "" : "s", finding->frame);
	fputc('\n', file);
	for (size_t i = 0; i < finding->evidence.held->tests.count; i++) {
		const struct rule_test *test = &finding->evidence.held->tests.items[i];

		print_line(file, "    ", test->title, ": ");
		print_evidence(file, test, finding->evidence.values[i]);
		array_for_each(input, &test->inputs)
			print_line(file, input == test->inputs.items ? " (" : ", ", input->name,
				   "");
		fputs(")\n", file);
	}
	if (*rule->advice)
		print_line(file, "    Try: ", rule->advice, "\n");
}

static bool
is_same(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Rules that one command would serve share a line. */
static void
print_gaps(FILE *file, const struct findings *findings)
{
	const struct rules *rules = findings->rules;
	char *commands[RULES_MAX] = { 0 };
	bool is_gap[RULES_MAX] = { 0 };

	for (size_t i = 0; i < rules->list.count; i++)
		is_gap[i] = findings_get_gap(findings, i, &commands[i]);
	for (size_t i = 0; i < rules->list.count; i++) {
		if (!is_gap[i])
			continue;
		for (size_t j = i; j < rules->list.count; j++) {
			if (!is_gap[j] || !is_same(commands[i], commands[j]))
				continue;
			print_line(file, j == i ? "  Not checked: " : ", ",
				   rules->list.items[j].name, "");
			is_gap[j] = false;
		}
		if (!commands[i])
			fputs("; no set of this GPU has the counters\n", file);
		else if (findings->catalog || rules->list.items[i].level == RULE_FRAME)
			print_line(file, "; run: ", commands[i], "\n");
		else
			print_line(file,
				   "; with an Intel GPU and the privilege, run: ", commands[i],
				   "\n");
	}
	for (size_t i = 0; i < rules->list.count; i++)
		free(commands[i]);
}

void
findings_print(FILE *file, const struct findings *findings)
{
	size_t order[RULES_MAX];
	size_t count = findings_sort(findings, order);

	fprintf(file, "\nFindings%s:\n",
		findings->flags & PQ_RESULT_SIMULATED ? " (from simulated values)" : "");
	if (findings->flags & PQ_RESULT_SHARED_GPU)
		fputs("  They rest on counts that may hold other programs' work.\n", file);
	for (size_t i = 0; i < count; i++)
		print_finding(file, &findings->rules->list.items[order[i]],
			      &findings->of_rule[order[i]]);
	if (!count && findings->checked)
		fputs("  No rule that could be checked finds a bottleneck.\n", file);
	print_gaps(file, findings);
}
