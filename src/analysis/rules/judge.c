/* Applies rules to counters and frame times. */
#include <fnmatch.h>
#include <math.h>

#include "analysis/rules/rules.h"
#include "perfquery/result-private.h"

/* How much longer than the work a measurement of it may last before its shares are too low. */
#define MOST_DILUTION 1.25

static bool
matches(const char *pattern, const char *name)
{
	return (pattern[0] == '*' || ((pattern[0] ^ name[0]) & ~0x20) == 0) &&
	       fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

/* If memory runs out the input stays unbound, and its rule is reported as not checked. */
static bool
bind_input(struct rule_input *input, const struct pq_metric_set *set)
{
	size_t index;

	input->counters.count = 0;
	if (input->fact != FACT_COUNT)
		return true;
	if (!array_reserve(&input->counters, set->info.counter_count + 1))
		return false;
	if (strchr(input->name, '*')) {
		for (index = 0; index < set->info.counter_count; index++) {
			if (matches(input->name, set->counters[index].name))
				input->counters.items[input->counters.count++] = index;
		}
	} else if (pq_metric_set_find_counter(set, input->name, &index) == 0) {
		input->counters.items[input->counters.count++] = index;
	}
	if (input->is_peak && input->counters.count &&
	    set->linked.counters.items[input->counters.items[0]].max_node == OA_NO_NODE)
		input->counters.count = 0;
	return input->counters.count > 0;
}

/* Whether @set has every counter that the case reads. */
static bool
bind_case(struct rule_case *one, const struct pq_metric_set *set)
{
	bool is_complete = true;

	array_for_each(test, &one->tests) {
		array_for_each(input, &test->inputs)
			is_complete = bind_input(input, set) && is_complete;
	}
	return is_complete;
}

static void
bind_all(struct rules *rules, const struct pq_metric_set *set)
{
	array_for_each(rule, &rules->list) {
		array_for_each(one, &rule->cases)
			bind_case(one, set);
	}
	rules->bound = set;
}

static double
read_counter(struct pq_result *result, size_t index, bool is_peak)
{
	struct oa_value value = pq_result_get_value(result, index);

	if (value.reason || !is_peak)
		return value.reason ? NAN : value.real;

	struct oa_value peak = pq_result_get_maximum(result, index);
	return peak.reason || peak.real <= 0 ? NAN : value.real * 100 / peak.real;
}

static double
read_input(const struct rule_input *input, const struct rule_subject *subject)
{
	double greatest = NAN;

	if (input->fact != FACT_COUNT)
		return subject->facts[input->fact];
	for (size_t i = 0; subject->result && i < input->counters.count; i++)
		greatest = fmax(greatest, read_counter(subject->result, input->counters.items[i],
						       input->is_peak));
	return greatest;
}

/* Whether @value is over 100 % because a counter is, which no GPU can have. */
static bool
is_impossible(const struct rule_test *test, const struct rule_subject *subject, double value)
{
	if (value <= 100 + PQ_PERCENT_SLACK || !subject->result)
		return false;
	array_for_each(input, &test->inputs) {
		array_for_each(index, &input->counters) {
			if (subject->result->set->linked.counters.items[*index].is_percent &&
			    read_counter(subject->result, *index, false) > 100 + PQ_PERCENT_SLACK)
				return true;
		}
	}
	return false;
}

/* False if an input is unknown. After a division by zero *value is NAN, which passes no test. */
static bool
evaluate(struct rule_test *test, const struct rule_subject *subject, double *value)
{
	size_t last = test->nodes.count - 1;

	array_for_each(input, &test->inputs) {
		double real = read_input(input, subject);

		if (isnan(real))
			return false;
		memcpy(&test->nodes.items[input->node].bits, &real, sizeof(real));
	}
	oa_nodes_evaluate(test->nodes.items, test->nodes.count, NULL, test->numbers);

	struct oa_value found = oa_number_to_value(&test->nodes.items[last], &test->numbers[last]);
	if (!found.reason && is_impossible(test, subject, found.real))
		return false;
	*value = found.reason ? NAN : found.real;
	return true;
}

static struct rule_reading
get_reading(const struct rule_input *input, const struct rule_subject *subject)
{
	static const char *const facts[FACT_COUNT] = {
		[FACT_FRAME_TIME] = "the frame",
		[FACT_FRAME_GPU_TIME] = "GPU work",
		[FACT_FRAME_SWAP_TIME] = "the swap",
		[FACT_FRAME_SYNC_TIME] = "waits",
		[FACT_FRAME_PROFILER_TIME] = "the profiler",
		[FACT_FRAME_PACING] = "frames on time",
	};
	double value = read_input(input, subject);

	if (input->fact != FACT_COUNT)
		return (struct rule_reading){ facts[input->fact],
					      input->fact == FACT_FRAME_PACING ? "percent" : "ns",
					      value };

	const size_t *index = input->counters.items;
	while (read_counter(subject->result, *index, input->is_peak) != value)
		index++;

	const struct pq_counter *counter = &subject->result->set->counters[*index];
	return (struct rule_reading){ counter->name, counter->unit,
				      read_counter(subject->result, *index, false) };
}

static void
add_readings(struct rule_evidence *evidence, const struct rule_subject *subject)
{
	evidence->reading_count = 0;
	for (size_t i = 0; i < evidence->held->tests.count; i++) {
		size_t first = evidence->reading_count;

		array_for_each(input, &evidence->held->tests.items[i].inputs) {
			struct rule_reading reading = get_reading(input, subject);
			size_t at = first;

			while (at < evidence->reading_count &&
			       evidence->readings[at].name != reading.name)
				at++;
			reading.test = i;
			if (at == evidence->reading_count && at < RULE_MAX_READINGS)
				evidence->readings[evidence->reading_count++] = reading;
		}
	}
}

/* Sets *is_checked if any case could be evaluated. */
static bool
holds(struct rule *rule, const struct rule_subject *subject, bool *is_checked,
      struct rule_evidence *evidence)
{
	array_for_each(one, &rule->cases) {
		bool is_known = true, passes = true;

		for (size_t i = 0; is_known && i < one->tests.count; i++) {
			struct rule_test *test = &one->tests.items[i];
			double value = NAN;

			is_known = evaluate(test, subject, &value);
			passes &=
				test->is_above ? value > test->threshold : value < test->threshold;
			evidence->values[i] = value;
		}
		*is_checked |= is_known;
		evidence->held = one;
		if (passes)
			return true;
	}
	return false;
}

double
rules_read_counter(struct pq_result *result, const char *name)
{
	size_t index;

	return result && pq_metric_set_find_counter(result->set, name, &index) == 0
		       ? read_counter(result, index, false)
		       : NAN;
}

/* The stalls around a short draw lower its shares of time, which can only fool a test for less. */
static bool
is_fooled(const struct rule *rule, const struct rule_case *held, const struct rule_subject *subject)
{
	if (rule->level != RULE_WORK || !subject->work_ns ||
	    !(rules_read_counter(subject->result, "GpuTime") >
	      MOST_DILUTION * (double)subject->work_ns))
		return false;
	array_for_each(test, &held->tests) {
		if (!test->is_above)
			return true;
	}
	return false;
}

uint64_t
rules_drop_fallbacks(const struct rules *rules, uint64_t found)
{
	uint64_t fallbacks = 0, causes = 0;

	for (size_t i = 0; found && i < rules->list.count; i++) {
		const struct rule *rule = &rules->list.items[i];

		fallbacks |= (uint64_t)rule->is_fallback << i;
		causes |= (uint64_t)(!rule->is_fallback && rule->level == RULE_WORK) << i;
	}
	return found & causes ? found & ~fallbacks : found;
}

struct rule_verdict
rules_judge(struct rules *rules, const struct rule_subject *subject, struct rule_evidence *evidence)
{
	struct pq_result *result = subject->result;
	double busy_clocks = rules_read_counter(result, "GpuCoreClocks") *
			     rules_read_counter(result, "GpuBusy") / 100;
	struct rule_verdict verdict = { 0 };

	if (result && result->set != rules->bound)
		bind_all(rules, result->set);
	for (size_t i = 0; i < rules->list.count; i++) {
		struct rule *rule = &rules->list.items[i];
		struct rule_evidence unused, *why = evidence ? &evidence[i] : &unused;
		uint64_t bit = UINT64_C(1) << i;
		bool is_checked = false;

		if ((rule->level == RULE_FRAME && !subject->facts) ||
		    (rule->level == RULE_RUN && !subject->is_run))
			continue;
		if (holds(rule, subject, &is_checked, why) &&
		    !is_fooled(rule, why->held, subject) &&
		    !(busy_clocks < (double)rule->min_clocks))
			verdict.found |= bit;
		if (evidence && (verdict.found & bit))
			add_readings(why, subject);
		verdict.checked |= is_checked ? bit : 0;
	}
	verdict.found = rules_drop_fallbacks(rules, verdict.found);
	return verdict;
}

/* Linking a thousand sets takes long, so look at the names in their tables first. */
static bool
may_have(const struct pq_catalog *catalog, const struct oa_entry *entry, const char *name)
{
	const struct oa_list *counters = oa_list(entry->tables, entry->def->counters);
	bool is_pattern = strchr(name, '*');

	for (uint32_t i = 0; entry->def->counters && i < counters->count; i++) {
		const struct oa_counter_def *def = oa_record(entry->tables, counters->items[i]);
		const char *own = oa_string(entry->tables, def->name);

		if (matches(name, own) ||
		    (!is_pattern && oa_names_are_aliases(&catalog->sources, name, own)))
			return true;
	}
	return false;
}

/* The set at @index of the catalog, if @rule can be checked with it. */
static const struct pq_metric_set *
get_set_for(struct rule *rule, struct pq_catalog *catalog, size_t index)
{
	array_for_each(one, &rule->cases) {
		const char *first = one->tests.items[0].inputs.items[0].name;
		const struct pq_metric_set *set;

		if (may_have(catalog, catalog->slots.items[index].entry, first) &&
		    pq_catalog_get_set(catalog, index, &set) == 0 && bind_case(one, set))
			return set;
	}
	return NULL;
}

const char *
rules_find_set(struct rules *rules, struct rule *rule, struct pq_catalog *catalog)
{
	rules->bound = NULL;
	for (size_t i = 0; i < catalog->slots.count; i++) {
		const struct pq_metric_set *set = get_set_for(rule, catalog, i);

		if (set)
			return set->info.name;
	}
	return NULL;
}

/* The mask of the rules that can be checked with @set. */
static uint64_t
find_checked(struct rules *rules, const struct pq_metric_set *set)
{
	uint64_t checked = 0;

	for (size_t i = 0; i < rules->list.count; i++) {
		array_for_each(one, &rules->list.items[i].cases)
			checked |= (uint64_t)bind_case(one, set) << i;
	}
	return checked;
}

/* The set that checks the most rules beyond @checked; NULL if none adds any. */
static const struct pq_metric_set *
find_best_set(struct rules *rules, struct pq_catalog *catalog, uint64_t checked)
{
	const struct pq_metric_set *best = NULL;
	int most = 0;

	for (size_t i = 0; i < rules->list.count; i++) {
		for (size_t at = 0; !(checked >> i & 1) && at < catalog->slots.count; at++) {
			const struct pq_metric_set *set =
				get_set_for(&rules->list.items[i], catalog, at);
			int gain =
				set ? __builtin_popcountll(find_checked(rules, set) & ~checked) : 0;

			best = gain > most ? set : best;
			most = MAX(most, gain);
		}
	}
	return best;
}

size_t
rules_choose_sets(struct rules *rules, struct pq_catalog *catalog,
		  const struct pq_metric_set *sets[RULES_MAX_SETS])
{
	const struct pq_metric_set *set;
	uint64_t checked = 0;
	size_t count = 0;

	if (pq_catalog_get_default_set(catalog, &set))
		return 0;
	rules->bound = NULL;
	for (; set && count < RULES_MAX_SETS; set = find_best_set(rules, catalog, checked)) {
		sets[count++] = set;
		checked |= find_checked(rules, set);
	}
	return count;
}
