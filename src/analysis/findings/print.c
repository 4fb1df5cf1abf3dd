/* Prints findings, and the summary of a run, within 100 columns. */
#include "analysis/findings/print.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/format/pen.h"
#include "analysis/model/level.h"

#define COLUMNS 100

/* The summary leaves some of a screen's 24 lines to the recorder's messages. */
#define SUMMARY_LINES 20
#define SUMMARY_FINDINGS 3
#define LEAST_FINDING_LINES 3

struct screen {
	FILE *file;
	size_t lines_left;
};

/* Characters from U+1100 on may take two columns. */
static size_t
get_columns(char byte)
{
	return (byte & 0xc0) == 0x80 ? 0 : (uint8_t)byte > 0xe0 ? 2 : 1;
}

/* Where a line of @columns ends: at a space, but not at one between a number and its unit. */
static const char *
find_break(const char *text, size_t columns)
{
	const char *space = NULL, *at = text;

	for (size_t used = 0; *at && (used += get_columns(*at)) <= columns; at++) {
		if (at[1] == ' ' && (*at < '0' || *at > '9'))
			space = at + 1;
	}
	return *at && space ? space : at;
}

/* Wraps anyone's text. Later lines are indented as far as @opening reaches. */
static void
print_wrapped(struct screen *screen, const char *opening, const char *text, size_t most_lines)
{
	char safe[4096] = "";
	int indent = (int)strlen(opening);

	escape_for_terminal(safe, sizeof(safe), text);
	most_lines = MIN(most_lines, screen->lines_left);
	for (const char *at = safe; *at && most_lines; opening = "", most_lines--) {
		const char *end = find_break(at, COLUMNS - indent);
		bool is_cut = *end && most_lines == 1;

		end = is_cut ? find_break(at, COLUMNS - indent - 4) : end;
		fprintf(screen->file, "%*s%.*s%s\n", indent, opening, (int)(end - at), at,
			is_cut ? " ..." : "");
		screen->lines_left--;
		at = end + (*end == ' ');
	}
}

#define print_all(screen, opening, text) print_wrapped(screen, opening, text, SIZE_MAX)

void
findings_print_paragraph(FILE *file, const char *opening, const char *text)
{
	print_all((&(struct screen){ file, SIZE_MAX }), opening, text);
}

static struct phrase
describe_rule(const struct rule *rule, const struct finding *finding)
{
	struct phrase phrase = phrase_of("%s", rule->title);

	if (!isnan(finding->share))
		phrase = phrase_of("%s: %.0f %% of the %s", phrase.text, finding->share,
				   finding->place == FINDING_IN_TOTALS ? "time" : "frame time");
	if (finding->place == FINDING_IN_TOTALS)
		return phrase;
	return phrase_of("%s, in %s; the worst is in frame %" PRIu32, phrase.text,
			 phrase_of_count((double)finding->count,
					 finding->place == FINDING_IN_DRAWS ? "draw" : "frame")
				 .text,
			 finding->frame);
}

static void
print_tests(struct screen *screen, const char *indent, const struct rule_evidence *evidence)
{
	for (size_t i = 0; i < evidence->held->tests.count; i++)
		print_all(screen, indent,
			  phrase_of("%s: %s", evidence->held->tests.items[i].title,
				    findings_describe_test(evidence, i).text)
				  .text);
}

static void
print_rule(struct screen *screen, size_t rank, const struct findings *findings, size_t index)
{
	const struct rule *rule = &findings->rules->list.items[index];

	print_all(screen, phrase_of("%2zu. ", rank).text,
		  describe_rule(rule, &findings->of_rule[index]).text);
	print_tests(screen, "    ", &findings->of_rule[index].evidence);
	print_all(screen, "    Try: ", rule->advice);
}

/* A command is never broken or cut, so that it can be pasted. */
static void
print_experiment(struct screen *screen, const struct findings *findings,
		 const struct bottleneck *bottleneck)
{
	static const char opening[] = "    Measure the gain: ";
	const struct experiment_target *target = findings_get_experiment(findings, bottleneck);
	char *command = target ? NULL : findings_suggest_experiment(findings, bottleneck);
	char text[EXPERIMENT_VERDICT_BYTES];

	if (target)
		print_all(screen, "    Measured: ", experiment_target_describe(target, text));

	size_t lines = command ? 1 + (strlen(opening) + strlen(command) - 1) / COLUMNS : 0;
	if (lines && lines <= screen->lines_left) {
		fputs(opening, screen->file);
		output_terminal_text(screen->file, command);
		fputc('\n', screen->file);
		screen->lines_left -= lines;
	}
	free(command);
}

/* With a limiting unit, its advice is the more exact. */
static void
print_bottleneck(struct screen *screen, const struct findings *findings, size_t index,
		 bool is_brief)
{
	const struct bottleneck *bottleneck = &findings->bottlenecks.list.items[index];
	struct words words;

	bottleneck_describe(&findings->bottlenecks, bottleneck, &words);
	print_all(screen, phrase_of("%2zu. ", index + 1).text,
		  phrase_of("%s (%s)", words.title.text, words.extent.text).text);
	print_all(screen, "    ", words.evidence.text);
	print_all(screen, "    ", words.site.text);
	if (!is_brief)
		print_all(screen, "    ", words.detail.text);
	array_for_each(unit, &findings->units) {
		const struct rule *rule = &findings->rules->list.items[unit->rule];

		if (unit->bottleneck != bottleneck)
			continue;
		print_all(screen, "    ",
			  phrase_of("%s%s", rule->title, is_brief ? "." : ":").text);
		if (!is_brief)
			print_tests(screen, "      ", &unit->finding.evidence);
		print_all(screen, "    Try: ", rule->advice);
		words.advice = *rule->advice ? "" : words.advice;
	}
	print_all(screen, "    Try: ", words.advice);
	if (!is_brief)
		print_experiment(screen, findings, bottleneck);
}

static void
print_heading(struct screen *screen, const struct findings *findings)
{
	const char *verdict = findings_get_verdict(findings);

	print_all(screen, "",
		  findings->flags & PQ_RESULT_SIMULATED ? "Findings (from simulated values):"
							: "Findings:");
	if (findings->flags & PQ_RESULT_SHARED_GPU)
		print_all(screen, "  ", "They rest on counts that may hold other programs' work.");
	if (verdict)
		print_all(screen, "  ", verdict);
}

static void
print_line(FILE *file, const char *before, const char *text, const char *after)
{
	fputs(before, file);
	output_terminal_text(file, text);
	fputs(after, file);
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
	const struct bottlenecks *bottlenecks = &findings->bottlenecks;
	struct screen screen = { file, SIZE_MAX };
	size_t order[RULES_MAX];
	size_t count = findings_sort(findings, order);

	fputc('\n', file);
	print_heading(&screen, findings);
	for (size_t i = 0; i < bottlenecks->list.count; i++)
		print_bottleneck(&screen, findings, i, false);
	for (size_t i = 0; i < count; i++)
		print_rule(&screen, bottlenecks->list.count + i + 1, findings, order[i]);
	if (bottlenecks->usual.count)
		print_all(&screen, "  ", bottlenecks_describe_frame(bottlenecks).text);
	print_all(&screen, "  ", bottlenecks_describe_unexplained(bottlenecks).text);
	if (findings->lacks_calls)
		print_line(file,
			   "  Not checked: what limits the frames; run: perfquery-cli record "
			   "--calls -- ",
			   findings->command ? findings->command : "COMMAND", "\n");
	print_gaps(file, findings);
}

static struct phrase
describe_rate(const struct findings *findings, const struct scene *scene)
{
	return phrase_of(
		"%s%s%s: median %s, 99th percentile %s, %s.",
		phrase_of_rate((double)scene->duration_ns / (double)scene->ordinary_count).text,
		findings->flags & PQ_RESULT_SIMULATED ? " (simulated)" : "",
		findings->bottlenecks.scene_count > 1
			? phrase_of(" in scene %" PRIu32, scene->number).text
			: "",
		phrase_of_time((double)scene->median_ns).text,
		phrase_of_time((double)scene->p99_ns).text,
		phrase_of_count((double)scene->stutter_count, "stutter").text);
}

static struct phrase
describe_scenes(const struct scenes *scenes)
{
	double kind_ns[SCENE_STEADY + 1] = { 0 };
	struct phrase phrase = { "" };
	size_t count = 0;

	array_for_each(each, &scenes->list) {
		const struct scene *scene = *each;
		double ns = 0;

		array_for_each(frame, &scene->frames)
			ns += (double)(*frame)->duration_ns;
		kind_ns[scene->kind] += ns;
		if (scene->kind != SCENE_STEADY || !scene->ordinary_count || count++ >= 4)
			continue;
		phrase = phrase_of(
			"%sscene %" PRIu32 ", %s at %s; ", phrase.text, scene->number,
			phrase_of_time(ns).text,
			phrase_of_rate((double)scene->duration_ns / (double)scene->ordinary_count)
				.text);
	}
	if (count > 4)
		phrase = phrase_of("%s%zu more; ", phrase.text, count - 4);
	for (enum scene_kind kind = 0; kind < SCENE_STEADY; kind++) {
		if (kind_ns[kind] > 0)
			phrase = phrase_of("%s%s %s; ", phrase.text, scene_kind_get_name(kind),
					   phrase_of_time(kind_ns[kind]).text);
	}
	return *phrase.text ? phrase_of("%.*s.", (int)strlen(phrase.text) - 2, phrase.text)
			    : phrase;
}

/*
 * What its detailed frames took beyond usual ones. A stutter may fall into one, so each counts for
 * no more than their median and the profiler's own time.
 */
static double
get_added_ns(const struct scene *scene)
{
	uint64_t *excesses = calloc(scene->frames.count, sizeof(*excesses));
	size_t count = 0;
	double added_ns = 0;

	array_for_each(frame, &scene->frames) {
		if (excesses && frame_is_detailed(*frame))
			excesses[count++] = frame_get_excess_ns(*frame);
	}

	uint64_t median_ns = count ? sort_for_percentile(excesses, count, 50) : UINT64_MAX / 2;
	array_for_each(each, &scene->frames) {
		const struct frame *frame = *each;

		if (frame_is_detailed(frame))
			added_ns += (double)MAX(frame->profiler_ns,
						frame->usual_ns == PQ_CALL_UNKNOWN
							? 0
							: MIN(frame_get_excess_ns(frame),
							      median_ns + frame->profiler_ns));
	}
	free(excesses);
	return added_ns;
}

static struct phrase
describe_cost(const struct scenes *scenes)
{
	double all_ns = 0, ordinary_ns = 0, profiler_ns = 0, added_ns = 0, detailed = 0;

	array_for_each(scene, &scenes->list) {
		added_ns += get_added_ns(*scene);
		detailed += (double)(*scene)->detailed_count;
		array_for_each(frame, &(*scene)->frames) {
			all_ns += (double)(*frame)->record.duration_ns;
			if ((*scene)->kind != SCENE_STEADY || !frame_is_ordinary(*frame))
				continue;
			ordinary_ns += (double)(*frame)->record.duration_ns;
			profiler_ns += (double)(*frame)->profiler_ns;
		}
	}
	if (ordinary_ns <= 0)
		return (struct phrase){ "" };

	struct phrase phrase = phrase_of("%.1f %% of %s", 100 * profiler_ns / ordinary_ns,
					 detailed > 0 ? "ordinary frames" : "the frame time");
	if (detailed <= 0)
		return phrase_of("%s.", phrase.text);
	return phrase_of("%s; %s added %s, %.1f %% of the run.", phrase.text,
			 phrase_of_count(detailed, "detailed frame").text,
			 phrase_of_time(added_ns).text, 100 * added_ns / all_ns);
}

/* Each gets at least its title and evidence. */
static void
print_top_findings(FILE *file, const struct findings *findings, size_t left)
{
	const struct bottlenecks *bottlenecks = &findings->bottlenecks;
	size_t order[RULES_MAX], rule_count = 0;

	/* What limits some draws is beside the point where the frame's limit is known. */
	for (size_t i = 0, found = findings_sort(findings, order); i < found; i++) {
		if (!bottlenecks->usual.count ||
		    findings->rules->list.items[order[i]].level != RULE_WORK)
			order[rule_count++] = order[i];
	}

	size_t count = MIN(bottlenecks->list.count + rule_count, SUMMARY_FINDINGS);
	left = MAX(left, LEAST_FINDING_LINES * count);
	for (size_t i = 0; i < count; i++) {
		size_t kept = LEAST_FINDING_LINES * (count - i - 1);
		struct screen screen = { file, left - kept };

		if (i < bottlenecks->list.count)
			print_bottleneck(&screen, findings, i, i > 0);
		else
			print_rule(&screen, i + 1, findings, order[i - bottlenecks->list.count]);
		left = screen.lines_left + kept;
	}
}

/* The recorder says how the program ended, after the summary. */
static size_t
count_later_lines(const struct findings *findings, const struct model *model)
{
	char text[ENDING_SENTENCE_BYTES];
	size_t ending_bytes = ending_describe(&model->ending.record, text) ? strlen(text) : 0;

	return 1 + (findings->bottlenecks.unexplained_stutters > 0) +
	       2 * model->ending.is_advice_inferred +
	       (ending_bytes ? 1 + ending_bytes / (COLUMNS - 20) : 0);
}

void
findings_print_summary(FILE *file, const struct findings *findings, const struct model *model)
{
	const struct bottlenecks *bottlenecks = &findings->bottlenecks;
	struct screen screen = { file, SUMMARY_LINES };
	size_t order[RULES_MAX];

	if (bottlenecks->usual.count)
		print_wrapped(&screen, "", describe_rate(findings, bottlenecks->usual.scene).text,
			      1);
	print_wrapped(&screen, "Scenes: ", describe_scenes(&model->scenes).text, 2);
	if (bottlenecks->usual.count)
		print_wrapped(&screen, "", bottlenecks_describe_frame(bottlenecks).text, 1);
	if (bottlenecks->list.count || findings_sort(findings, order) ||
	    findings_get_verdict(findings))
		print_heading(&screen, findings);
	print_top_findings(file, findings,
			   screen.lines_left -
				   MIN(screen.lines_left, count_later_lines(findings, model)));
	print_wrapped(&screen, "", bottlenecks_describe_unexplained(bottlenecks).text, 1);
	if (model->ending.is_advice_inferred)
		print_wrapped(&screen, "", model->ending.advice, 2);
	print_wrapped(&screen, "Measuring: ", describe_cost(&model->scenes).text, 1);
}
