/* `report --by finding`: a row for each test behind a finding, and for each rule not checked. */
#include "analysis/findings/table.h"
#include "analysis/loop/loop.h"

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
};

static int
give_finding(const struct findings *findings, size_t index, struct row_sink *sink)
{
	const struct rule *rule = &findings->rules->list.items[index];
	const struct finding *finding = &findings->of_rule[index];
	struct cell cells[COLUMN_COUNT] = {
		[RULE] = cell_text(rule->name),	     [STATUS] = cell_text("found"),
		[SHARE] = cell_real(finding->share), [COUNT] = cell_uint(finding->count),
		[ADVICE] = cell_text(rule->advice),
	};
	int ret = 0;

	if (finding->place != FINDING_IN_TOTALS)
		cells[FRAME] = cell_uint(finding->frame);
	if (finding->place == FINDING_IN_DRAWS)
		cells[CALL] = cell_uint(finding->call);
	for (size_t i = 0; !ret && i < finding->evidence.held->tests.count; i++) {
		const struct rule_test *test = &finding->evidence.held->tests.items[i];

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
		   : view_note_missing(sink, "calls or batches that were not judged",
				       findings->other_sets, "they have another set of counters");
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

	for (size_t i = 0; !ret && i < count; i++)
		ret = give_finding(findings, order[i], sink);
	for (size_t i = 0; !ret && i < findings->rules->list.count; i++)
		ret = give_gap(findings, i, sink);
	if (!ret)
		ret = findings_note_missing(findings, sink);
	return ret ? ret : view_end(visitor, findings->flags);
}
