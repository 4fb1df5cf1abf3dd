/* Rules, findings and counters. */
#include "analysis/html/parts.h"

#define MOST_SCOPES 500

/* The counters of a scope's calls, and of those in the scopes inside it. */
struct scope {
	struct counts counts;
	const char *path; /* it ends after path_length bytes */
	size_t path_length;
};

struct scopes {
	struct visitor visitor;
	const struct pq_metric_set *set; /* as in the findings, the first */
	struct id_map by_path;
};

void
page_write_counters(struct json *json, const struct pq_metric_set *set)
{
	json_begin(json, "counters", '[');
	for (size_t i = 0; set && i < set->info.counter_count; i++) {
		const struct pq_counter *counter = &set->counters[i];

		json_begin(json, NULL, '{');
		json_text(json, "name", counter->name);
		json_text(json, "title", counter->title);
		json_text(json, "unit", counter->unit);
		json_text(json, "description", counter->description);
		json_text(json, "equation", counter->equation);
		json_end(json, '}');
	}
	json_end(json, ']');
}

static void
write_evidence(struct page *page, const char *key, size_t rule,
	       const struct rule_evidence *evidence)
{
	struct json *json = page->json;

	json_begin(json, key, '{');
	json_uint(json, "rule", rule);
	json_uint(json, "case",
		  evidence->held - page->assessment->findings.rules->list.items[rule].cases.items);
	json_begin(json, "values", '[');
	for (size_t i = 0; i < evidence->held->tests.count; i++)
		json_cell(json, NULL, cell_real(evidence->values[i]));
	json_end(json, ']');
	json_begin(json, "texts", '[');
	for (size_t i = 0; i < evidence->held->tests.count; i++)
		json_text(json, NULL, findings_describe_test(evidence, i).text);
	json_end(json, ']');
	json_end(json, '}');
}

static void
write_values(struct page *page, struct pq_result *result)
{
	struct json *json = page->json;

	json_begin(json, "values", '[');
	for (size_t i = 0; i < result->set->info.counter_count; i++) {
		struct cell cell = cell_of_counter(result, i);

		if (cell.type != CELL_NULL) {
			json_cell(json, NULL, cell);
			continue;
		}
		json_begin(json, NULL, '[');
		json_uint(json, NULL, page_intern(page, cell.text));
		json_end(json, ']');
	}
	json_end(json, ']');
	json_flags(json, "flags", pq_result_get_flags(result));
	page->flags |= pq_result_get_flags(result);
}

void
page_write_measure(struct page *page, const char *key, struct pq_result *result, uint64_t found,
		   const struct rule_evidence *evidence)
{
	json_begin(page->json, key, '{');
	if (result)
		write_values(page, result);
	json_begin(page->json, "evidence", '[');
	for (size_t i = 0; i < RULES_MAX; i++) {
		if (found >> i & 1)
			write_evidence(page, NULL, i, &evidence[i]);
	}
	json_end(page->json, ']');
	json_end(page->json, '}');
}

static void
write_case(struct json *json, const struct rule_case *one)
{
	json_begin(json, NULL, '[');
	array_for_each(test, &one->tests) {
		json_begin(json, NULL, '{');
		json_text(json, "title", test->title);
		json_text(json, "unit", test->unit);
		json_text(json, "equation", test->equation);
		json_cell(json, "above", cell_bool(test->is_above));
		json_cell(json, "threshold", cell_real(test->threshold));
		json_end(json, '}');
	}
	json_end(json, ']');
}

static void
write_rule(struct json *json, const struct rule *rule)
{
	json_begin(json, NULL, '{');
	json_text(json, "name", rule->name);
	json_text(json, "title", rule->title);
	json_text(json, "advice", rule->advice);
	if (rule->source) {
		json_begin(json, "source", '{');
		json_text(json, "title", rule->source->title);
		json_text(json, "url", rule->source->url);
		json_end(json, '}');
	}
	json_begin(json, "cases", '[');
	array_for_each(one, &rule->cases)
		write_case(json, one);
	json_end(json, ']');
	json_end(json, '}');
}

static void
write_finding(struct page *page, size_t rule, const struct finding *finding)
{
	static const char *const places[] = {
		[FINDING_IN_TOTALS] = "totals",
		[FINDING_IN_FRAMES] = "frames",
		[FINDING_IN_DRAWS] = "draws",
	};
	struct json *json = page->json;

	json_begin(json, NULL, '{');
	write_evidence(page, "evidence", rule, &finding->evidence);
	json_text(json, "place", places[finding->place]);
	json_cell(json, "share", cell_real(finding->share));
	json_uint(json, "count", finding->count);
	json_uint(json, "process", finding->process);
	json_uint(json, "frame", finding->frame);
	json_uint(json, "call", finding->call);
	json_end(json, '}');
}

static void
write_bottleneck(struct page *page, const struct bottleneck *bottleneck)
{
	const struct findings *findings = &page->assessment->findings;
	struct json *json = page->json;
	struct words words;
	char shader[SHADER_NAME_BYTES], function[LOCATION_TEXT_BYTES];

	bottleneck_describe(&findings->bottlenecks, bottleneck, &words);
	json_begin(json, NULL, '{');
	json_text(json, "name", words.name);
	json_text(json, "title", words.title.text);
	json_text(json, "extent", words.extent.text);
	json_text(json, "evidence", words.evidence.text);
	json_text(json, "detail", words.detail.text);
	json_text(json, "advice", words.advice);
	json_cell(json, "stutter", cell_bool(bottleneck->is_stutter));
	json_uint(json, "process", bottleneck->example->record.process);
	json_uint(json, "frame", bottleneck->example->record.frame);
	json_text(json, "pass", bottleneck_get_pass(bottleneck).text);
	json_text(json, "function", bottleneck->sum.what.function);
	json_text(json, "kind",
		  bottleneck->is_whole_pass ? NULL : call_kind_get_name(bottleneck->sum.what.kind));
	json_text(json, "shader",
		  bottleneck->sum.what.shader && !bottleneck->is_whole_pass
			  ? call_format_shader(bottleneck->sum.what.shader, shader)
			  : NULL);
	page_write_experiment_of(page, bottleneck);
	json_text(json, "site", words.site.text);
	json_text(json, "siteFunction",
		  bottleneck->site.stack && bottleneck->site.stack->site
			  ? location_name(bottleneck->site.stack->site, function)
			  : NULL);
	json_begin(json, "units", '[');
	array_for_each(unit, &findings->units) {
		if (unit->bottleneck == bottleneck)
			write_finding(page, unit->rule, &unit->finding);
	}
	json_end(json, ']');
	json_end(json, '}');
}

static void
write_bottlenecks(struct page *page)
{
	const struct findings *findings = &page->assessment->findings;
	const struct bottlenecks *bottlenecks = &findings->bottlenecks;
	struct json *json = page->json;

	json_begin(json, "bottlenecks", '[');
	array_for_each(bottleneck, &bottlenecks->list)
		write_bottleneck(page, bottleneck);
	json_end(json, ']');
	json_text(json, "verdict", findings_get_verdict(findings));
	json_text(json, "usual",
		  bottlenecks->usual.count ? bottlenecks_describe_frame(bottlenecks).text : "");
	json_text(json, "unexplained", bottlenecks_describe_unexplained(bottlenecks).text);
	json_cell(json, "lacksCalls", cell_bool(findings->lacks_calls));
}

static void
write_gaps(struct json *json, struct findings findings)
{
	/* Its arguments can be secrets. */
	findings.command = NULL;
	json_begin(json, "gaps", '[');
	for (size_t i = 0; i < findings.rules->list.count; i++) {
		char *command;

		if (!findings_get_gap(&findings, i, &command))
			continue;
		json_begin(json, NULL, '{');
		json_uint(json, "rule", i);
		json_text(json, "command", command);
		json_end(json, '}');
		free(command);
	}
	json_end(json, ']');
}

void
page_write_findings(struct page *page)
{
	const struct findings *findings = &page->assessment->findings;
	struct json *json = page->json;
	size_t order[RULES_MAX];
	size_t count = findings_sort(findings, order);

	page_write_counters(json, page->assessment->result ? page->assessment->result->set : NULL);
	json_begin(json, "rules", '[');
	array_for_each(rule, &findings->rules->list)
		write_rule(json, rule);
	json_end(json, ']');
	json_begin(json, "findings", '[');
	for (size_t i = 0; i < count; i++)
		write_finding(page, order[i], &findings->of_rule[order[i]]);
	json_end(json, ']');
	write_bottlenecks(page);
	write_gaps(json, *findings);
}

static int
add_call(void *state, const struct gl_call *call)
{
	struct scopes *scopes = state;
	const struct pq_result *counters = call->counters;

	if (counters && !scopes->set)
		scopes->set = counters->set;
	if (!counters || counters->set != scopes->set)
		return 0;
	for (uint64_t end = 0, key = 0; call->scope[end];) {
		size_t start = end;

		end = call_scope_next_end(call->scope, start);
		key = hash_bytes(hash_u64(key, start), call->scope + start, end - start);

		struct scope *scope = id_map_obtain(&scopes->by_path, key, sizeof(*scope));
		if (!scope ||
		    !counts_add(&scope->counts, counters->set, &counters->raw, counters->flags))
			return -ENOMEM;
		scope->counts.sums->gpu_ns += call_known_or_zero(call->gpu_ns);
		scope->path = call->scope;
		scope->path_length = end;
	}
	return 0;
}

static int
compare_scopes(const void *left, const void *right)
{
	return ORDER((*(struct scope *const *)right)->counts.sums->raws[OA_RAW_TIME].value,
		     (*(struct scope *const *)left)->counts.sums->raws[OA_RAW_TIME].value);
}

static void
write_scope(struct page *page, const struct scope *scope)
{
	const struct counts_sum *sum = scope->counts.sums;
	struct rule_subject subject = { .result = counts_evaluate(sum, page->assessment->result),
					.work_ns = sum->gpu_ns };
	struct rule_evidence evidence[RULES_MAX];
	struct rule_verdict verdict =
		rules_judge(page->assessment->findings.rules, &subject, evidence);
	char *path = strndup(scope->path, scope->path_length);

	page->lacks_memory |= !path;
	json_begin(page->json, NULL, '{');
	json_text(page->json, "path", path);
	page_write_measure(page, "measure", subject.result, verdict.found, evidence);
	json_end(page->json, '}');
	free(path);
}

static int
write_scopes(void *state)
{
	struct scopes *scopes = state;
	struct page *page = scopes->visitor.user;
	ARRAY_OF(struct scope *) sums = { 0 };
	struct scope *sum;

	for (size_t at = 0; (sum = id_map_next_pointer(&scopes->by_path, &at));)
		page->lacks_memory |= !array_push(&sums, sum);
	if (sums.count)
		qsort(sums.items, sums.count, sizeof(void *), compare_scopes);
	if (sums.count > MOST_SCOPES)
		page_summarise(page, "Of %zu scopes, the %d costliest have counters and findings.",
			       sums.count, MOST_SCOPES);
	json_begin(page->json, "scopes", '[');
	for (size_t i = 0; i < MIN(sums.count, MOST_SCOPES); i++)
		write_scope(page, sums.items[i]);
	json_end(page->json, ']');
	free(sums.items);
	return 0;
}

static void
destroy_scope(void *scope)
{
	counts_clear(&((struct scope *)scope)->counts);
	free(scope);
}

static void
release_scopes(void *state)
{
	id_map_destroy_all(&((struct scopes *)state)->by_path, destroy_scope);
}

const struct view page_scopes = {
	.size_bytes = sizeof(struct scopes),
	.call = add_call,
	.end = write_scopes,
	.release = release_scopes,
};
