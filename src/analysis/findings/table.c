/* `report --by finding`: a row for each bottleneck, test behind a rule, and rule not checked. */
#include "analysis/findings/table.h"

#include <math.h>

#include "analysis/calls/site.h"

enum {
	RULE,
	TEST,
	STATUS,
	SHARE,
	COUNT,
	FRAME,
	CALL,
	VALUE,
	LIMIT,
	THRESHOLD,
	EQUATION,
	ADVICE,
	COMMAND,
	TITLE,
	EVIDENCE,
	STUTTER,
	SCENE,
	PROCESS,
	LOST,
	TIME,
	PASS,
	SHADER,
	FUNCTION,
	OBJECT,
	LABEL,
	SIZE,
	SCOPE,
	OTHER_SCOPE,
	SITE,
	OTHER_SITE,
	WHERE,
	COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	[RULE] = { "finding", .kind = COLUMN_KEY },
	[TEST] = { "test", .kind = COLUMN_KEY },
	[STATUS] = { "status" },
	[SHARE] = { "share", "percent" },
	[COUNT] = { "count", .is_detail = true },
	[FRAME] = { "frame" },
	[CALL] = { "call", .is_detail = true },
	[VALUE] = { "value" },
	[LIMIT] = { "limit" },
	[THRESHOLD] = { "threshold" },
	[EQUATION] = { "equation", .is_detail = true },
	[ADVICE] = { "advice", .is_detail = true },
	[COMMAND] = { "command" },
	[TITLE] = { "title" },
	[EVIDENCE] = { "evidence", .is_detail = true },
	[STUTTER] = { "stutter", .is_detail = true },
	[SCENE] = { "scene", .is_detail = true },
	[PROCESS] = { "process", .is_detail = true },
	[LOST] = { "lost_ns", "ns", .is_detail = true },
	[TIME] = { "time_ns", "ns", .is_detail = true },
	[PASS] = { "pass", .is_detail = true },
	[SHADER] = { "shader", .is_detail = true },
	[FUNCTION] = { "function", .is_detail = true },
	[OBJECT] = { "object", .is_detail = true },
	[LABEL] = { "label", .is_detail = true },
	[SIZE] = { "size_bytes", "bytes", .is_detail = true },
	[SCOPE] = { "scope", .is_detail = true },
	[OTHER_SCOPE] = { "other_scope", .is_detail = true },
	[SITE] = { "site", .is_detail = true },
	[OTHER_SITE] = { "other_site", .is_detail = true },
	[WHERE] = { "where", .is_detail = true },
};

/* @cells has what the finding stands beneath, if anything. */
static int
give_finding(const struct rule *rule, const struct finding *finding,
	     struct cell cells[COLUMN_COUNT], struct row_sink *sink)
{
	int ret = 0;

	cells[RULE] = cell_text(rule->name);
	cells[TITLE] = cell_text(rule->title);
	cells[STATUS] = cell_text("found");
	cells[SHARE] = cell_real(finding->share);
	cells[COUNT] = cell_uint(finding->count);
	cells[ADVICE] = cell_text(rule->advice);
	if (finding->place != FINDING_IN_TOTALS)
		cells[FRAME] = cell_uint(finding->frame);
	if (finding->place == FINDING_IN_DRAWS)
		cells[CALL] = cell_uint(finding->call);
	for (size_t i = 0; !ret && i < finding->evidence.held->tests.count; i++) {
		const struct rule_test *test = &finding->evidence.held->tests.items[i];
		struct phrase evidence = findings_describe_test(&finding->evidence, i);

		cells[EVIDENCE] = cell_text(evidence.text);
		cells[TEST] = cell_text(test->title);
		cells[VALUE] = cell_real(finding->evidence.values[i]);
		cells[LIMIT] = cell_text(test->is_above ? "above" : "below");
		cells[THRESHOLD] = cell_real(test->threshold);
		cells[EQUATION] = cell_text(test->equation);
		ret = sink->row(sink, &(struct row){ .cells = cells });
	}
	return ret;
}

static int
give_rule(const struct findings *findings, size_t index, const struct visitor *visitor)
{
	const struct finding *finding = &findings->of_rule[index];
	char site[SITE_JSON_BYTES];
	struct cell cells[COLUMN_COUNT] = {
		[SITE] = cell_of_site(stacks_find_site(&visitor->model->stacks, finding->stack),
				      site),
	};

	return give_finding(&findings->rules->list.items[index], finding, cells, visitor->sink);
}

static void
fill_subject(const struct bottleneck *bottleneck, struct cell cells[COLUMN_COUNT],
	     struct phrase *pass, char shader[SHADER_NAME_BYTES])
{
	const struct frame_cost *what = &bottleneck->sum.what;

	cells[PROCESS] = cell_uint(bottleneck->example->record.process);
	cells[SCENE] = cell_uint(bottleneck->usual.scene->number);
	if (bottleneck->cause && bottleneck->cause->scope)
		cells[SCOPE] = cell_text(bottleneck->cause->scope);
	if (bottleneck->cause && bottleneck->cause->other_scope)
		cells[OTHER_SCOPE] = cell_text(bottleneck->cause->other_scope);
	*pass = bottleneck_get_pass(bottleneck);
	if (*pass->text)
		cells[PASS] = cell_text(pass->text);
	if (bottleneck->is_whole_pass || !what->function)
		return;
	cells[FUNCTION] = cell_text(what->function);
	if (call_kind_is_shaded(what->kind))
		cells[SHADER] = cell_text(call_format_shader(what->shader, shader));
	if (what->object)
		cells[OBJECT] = cell_uint(what->object);
	if (what->label)
		cells[LABEL] = cell_text(what->label);
}

static int
give_bottleneck(const struct findings *findings, const struct bottleneck *bottleneck,
		struct row_sink *sink)
{
	struct cell subject[COLUMN_COUNT] = { 0 }, cells[COLUMN_COUNT];
	const struct bottleneck_site *site = &bottleneck->site;
	char shader[SHADER_NAME_BYTES], sites[2][SITE_JSON_BYTES];
	struct phrase pass;
	struct words words;

	fill_subject(bottleneck, subject, &pass, shader);
	subject[SITE] = cell_of_site(site->stack ? site->stack->site : NULL, sites[0]);
	subject[OTHER_SITE] = cell_of_site(site->holder ? site->holder->site : NULL, sites[1]);
	bottleneck_describe(&findings->bottlenecks, bottleneck, &words);

	struct phrase evidence = phrase_of("%s%s%s", words.evidence.text,
					   *words.detail.text ? " " : "", words.detail.text);
	memcpy(cells, subject, sizeof(cells));
	cells[RULE] = cell_text(words.name);
	cells[TITLE] = cell_text(words.title.text);
	cells[STATUS] = cell_text("found");
	cells[SHARE] = cell_real(bottleneck->share);
	cells[COUNT] = cell_uint(bottleneck->count);
	cells[FRAME] = cell_uint(bottleneck->example->record.frame);
	cells[ADVICE] = cell_text(words.advice);
	cells[EVIDENCE] = cell_text(evidence.text);
	if (*words.site.text)
		cells[WHERE] = cell_text(words.site.text);
	cells[STUTTER] = cell_bool(bottleneck->is_stutter);
	cells[LOST] = cell_uint((uint64_t)fmin(bottleneck->lost_ns, 1e19));
	cells[TIME] = cell_uint((uint64_t)fmin(bottleneck->sum.lost_ns, 1e19));
	if (bottleneck->topic == TOPIC_UPLOAD)
		cells[SIZE] = cell_uint((uint64_t)fmin(bottleneck->sum.size_bytes + 0.5, 1e19));

	char *command = findings_suggest_experiment(findings, bottleneck);
	if (command)
		cells[COMMAND] = cell_text(command);

	int ret = sink->row(sink, &(struct row){ .cells = cells });
	free(command);
	array_for_each(unit, &findings->units) {
		if (!ret && unit->bottleneck == bottleneck)
			ret = give_finding(&findings->rules->list.items[unit->rule], &unit->finding,
					   subject, sink);
	}
	return ret;
}

static int
give_gap_of_calls(const struct findings *findings, struct row_sink *sink)
{
	const char *names = FINDINGS_OF_CALLS;
	char *command, name[NAME_LIST_NAME_BYTES];
	int ret = 0;

	if (asprintf(&command, FINDINGS_CALLS_COMMAND,
		     findings->command ? findings->command : "COMMAND") < 0)
		return -ENOMEM;
	while (!ret && name_list_next(&names, name)) {
		const struct cell cells[COLUMN_COUNT] = { [RULE] = cell_text(name),
							  [STATUS] = cell_text("not checked"),
							  [COMMAND] = cell_text(command) };

		ret = sink->row(sink, &(struct row){ .cells = cells });
	}
	free(command);
	return ret;
}

static int
give_notes(const struct findings *findings, struct row_sink *sink)
{
	const struct bottlenecks *bottlenecks = &findings->bottlenecks;
	const char *verdict = findings_get_verdict(findings);
	int ret = verdict ? sink->note(sink, "verdict", cell_text(verdict)) : 0;

	if (!ret && bottlenecks->usual.count)
		ret = sink->note(sink, "usual",
				 cell_text(bottlenecks_describe_frame(bottlenecks).text));
	if (!ret && bottlenecks->unexplained_stutters)
		ret = sink->note(sink, "unexplained_stutters",
				 cell_uint(bottlenecks->unexplained_stutters));
	return ret ? ret : findings_note_missing(findings, sink);
}

static int
give_gap(const struct findings *findings, size_t index, struct row_sink *sink)
{
	char *command;

	if (!findings_get_gap(findings, index, &command))
		return 0;

	const struct cell cells[COLUMN_COUNT] = {
		[RULE] = cell_text(findings->rules->list.items[index].name),
		[STATUS] = cell_text("not checked"),
		[COMMAND] = command ? cell_text(command)
				    : cell_null("no set of this GPU has the counters"),
	};
	int ret = sink->row(sink, &(struct row){ .cells = cells });
	free(command);
	return ret;
}

int
findings_note_missing(const struct findings *findings, struct row_sink *sink)
{
	int ret = view_note_missing(sink, "calls whose counters were not read, or only in part",
				    findings->uncounted_calls, NULL);

	return ret ? ret
		   : view_note_missing(sink, "batches that were not judged", findings->other_sets,
				       "they have another set of counters");
}

int
findings_give_rows(const struct findings *findings, const struct visitor *visitor)
{
	struct row_sink *sink = visitor->sink;
	struct table_device device;
	const struct table table = { columns, COLUMN_COUNT, &device,
				     view_get_device(visitor->model->reader, &device) };
	size_t order[RULES_MAX];
	size_t count = findings_sort(findings, order);
	int ret = sink->begin(sink, &table);

	array_for_each(bottleneck, &findings->bottlenecks.list)
		ret = ret ? ret : give_bottleneck(findings, bottleneck, sink);
	for (size_t i = 0; !ret && i < count; i++)
		ret = give_rule(findings, order[i], visitor);
	if (!ret && findings->lacks_calls)
		ret = give_gap_of_calls(findings, sink);
	for (size_t i = 0; !ret && i < findings->rules->list.count; i++)
		ret = give_gap(findings, i, sink);
	if (!ret)
		ret = give_notes(findings, sink);
	return ret ? ret : view_end(visitor, findings->flags);
}
