/* From judged measures to one verdict: what decided it, what caused it, and which rows to show. */
#include <math.h>

#include "analysis/diff/verdict.h"

static double
get_step(const struct measure *measure)
{
	return fabs(measure->change.after - measure->change.before);
}

static bool
is_of_frames(const struct measure *measure)
{
	return measure->label.role <= ROLE_COUNT;
}

/* Whole frames; then what changed, causes before their sums and symptoms; then the rest. */
static int
get_rank(const struct measure *measure)
{
	if (is_of_frames(measure))
		return 0;
	if (measure->is_cause)
		return 1;
	if (measure_has_changed(measure))
		return measure->label.role <= ROLE_PART ? 2 : 3;
	return measure->verdict == VERDICT_UNKNOWN ? 5 : 4;
}

static int
compare_measures(const void *left, const void *right)
{
	const struct measure *both[2] = { *(struct measure *const *)left,
					  *(struct measure *const *)right };
	double keys[2][5];

	for (size_t i = 0; i < 2; i++) {
		const struct measure *measure = both[i];
		const struct measure_label *label = &measure->label;
		bool has_changed = measure_has_changed(measure);
		double size = has_changed ? get_step(measure) : fabs(measure->change.before);

		keys[i][0] = get_rank(measure);
		keys[i][1] = is_of_frames(measure)
				     ? (int)(4 * label->role + label->clock + label->scene.is_set)
				     : !label->is_cost + 2 * (label->role >= ROLE_SUM);
		keys[i][2] =
			label->frames.is_set && !has_changed ? 1 + (double)label->frames.first : 0;
		keys[i][3] = is_of_frames(measure) ? 0
			     : label->is_cost	   ? -size
						   : -fabs(measure->change.estimate);
		keys[i][4] = (double)measure->number;
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys[0]); i++) {
		if (keys[0][i] != keys[1][i])
			return keys[0][i] < keys[1][i] ? -1 : 1;
	}
	return 0;
}

static void
sort_measures(struct comparison *comparison)
{
	if (comparison->measures.count)
		qsort(comparison->measures.items, comparison->measures.count,
		      sizeof(struct measure *), compare_measures);
}

/* The first total with that verdict, on the wall clock or on any. */
static const struct measure *
find_total(const struct comparison *comparison, enum verdict verdict, bool on_wall)
{
	array_for_each(each, &comparison->measures) {
		const struct measure *measure = *each;

		if (!measure->is_hidden && measure->label.role == ROLE_TOTAL &&
		    measure->verdict == verdict &&
		    (!on_wall || measure->label.clock == MEASURE_WALL))
			return measure;
	}
	return NULL;
}

/* The total that shows a change, or NULL. The frame time comes before what it is made of. */
static const struct measure *
find_changed_total(const struct comparison *comparison)
{
	for (int round = 0; round < 4; round++) {
		const struct measure *found = find_total(
			comparison, round % 2 ? VERDICT_LOWER : VERDICT_HIGHER, round < 2);

		if (found)
			return found;
	}
	return NULL;
}

struct gate {
	const struct comparison *comparison;
	bool is_faster; /* the frame is, so work that moved between its parts is no loss */
	bool has_added_part;
	bool has_total;
};

static bool
can_fail(const struct gate *gate, const struct measure *measure)
{
	const struct measure_label *label = &measure->label;

	if (measure->is_hidden || measure->is_one_sided)
		return false;
	if (label->is_named)
		return true;
	if (!label->is_cost || label->role == ROLE_SYMPTOM || label->role == ROLE_LOADING ||
	    (label->role == ROLE_SUM && gate->has_added_part))
		return false;
	/* A window of an added part has nothing before it either. */
	if (label->role >= ROLE_PART && measure->change.before == 0)
		return false;
	return !gate->is_faster || (label->clock == MEASURE_WALL &&
				    (label->role == ROLE_TOTAL || label->role == ROLE_STRETCH));
}

/* The first that is shown to have grown, with its estimate, or else all its interval, over @limit.
 */
static const struct measure *
find_failure(const struct gate *gate, double limit, bool is_sure)
{
	array_for_each(each, &gate->comparison->measures) {
		const struct measure *measure = *each;
		const struct change *change = &measure->change;

		if (can_fail(gate, measure) && measure->verdict == VERDICT_HIGHER &&
		    ((is_sure ? change->low : change->estimate) > limit || change->before == 0))
			return measure;
	}
	return NULL;
}

/* Those that must be shown to lie within the limit. If there are no totals, every cost is one. */
static bool
must_pass(const struct gate *gate, const struct measure *measure)
{
	const struct measure_label *label = &measure->label;

	if (measure->is_hidden)
		return false;
	return label->is_named || (gate->has_total ? label->role == ROLE_TOTAL : label->is_cost);
}

static bool
is_within(const struct measure *measure, double low, double high)
{
	return measure->verdict != VERDICT_UNKNOWN && measure->change.low >= low &&
	       measure->change.high <= high &&
	       (measure->change.before != 0 || measure->change.after == 0);
}

static bool
has_total_within(const struct gate *gate, enum measure_clock clock, double low, double high)
{
	array_for_each(measure, &gate->comparison->measures) {
		if (must_pass(gate, *measure) && (*measure)->label.clock == clock &&
		    is_within(*measure, low, high))
			return true;
	}
	return false;
}

/*
 * A clock's mean has every frame in it, but also every moment that another program took. Where that
 * leaves it open, the usual or the quickest frame stands in, with the CPU time for the dearer ones.
 */
static bool
is_settled(const struct gate *gate, const struct measure *measure, double low, double high)
{
	const struct measure_label *label = &measure->label;

	if (is_within(measure, low, high))
		return true;
	if (label->is_named || label->clock == MEASURE_OTHER || measure->verdict == VERDICT_HIGHER)
		return gate->is_faster && !can_fail(gate, measure);
	if (label->summary != SUMMARY_MEAN || label->clock == MEASURE_BUSY ||
	    (gate->is_faster && label->clock == MEASURE_GPU))
		return true;
	/* No number of runs narrows an estimate's error. */
	if ((measure->flags & PQ_RESULT_ESTIMATED) && measure->verdict == VERDICT_TOO_NOISY)
		return true;
	return has_total_within(gate, label->clock, low, high) &&
	       has_total_within(gate, MEASURE_BUSY, low, high);
}

static const struct measure *
find_open(const struct gate *gate, double low, double high)
{
	array_for_each(measure, &gate->comparison->measures) {
		if (must_pass(gate, *measure) && (*measure)->verdict != VERDICT_UNKNOWN &&
		    !is_settled(gate, *measure, low, high))
			return *measure;
	}
	return NULL;
}

/* What no run has measured, such as GPU times without timers, has not gone missing. */
static const struct measure *
find_lacking(const struct gate *gate)
{
	array_for_each(each, &gate->comparison->measures) {
		const struct measure *measure = *each;

		if (must_pass(gate, measure) && measure->verdict == VERDICT_UNKNOWN &&
		    (measure_get_size(gate->comparison, measure) > 0 || is_of_frames(measure)))
			return measure;
	}
	return NULL;
}

/* Among those that must pass, or among all if @of_any. */
static const struct measure *
find_verdict(const struct gate *gate, enum verdict verdict, bool of_any)
{
	array_for_each(measure, &gate->comparison->measures) {
		if ((of_any ? !(*measure)->is_hidden : must_pass(gate, *measure)) &&
		    (*measure)->verdict == verdict)
			return *measure;
	}
	return NULL;
}

static bool
has_deciders(const struct gate *gate)
{
	array_for_each(measure, &gate->comparison->measures) {
		if (must_pass(gate, *measure) && (*measure)->verdict != VERDICT_UNKNOWN)
			return true;
	}
	return false;
}

/* NULL if there is no row to speak of. */
static const struct measure *
find_headline(const struct gate *gate, const struct measure *total)
{
	double margin = gate->comparison->request->margin;
	bool of_any = !has_deciders(gate);
	const struct measure *const candidates[] = {
		total,
		find_verdict(gate, VERDICT_HIGHER, of_any),
		find_lacking(gate),
		find_verdict(gate, VERDICT_LOWER, of_any),
		of_any ? find_verdict(gate, VERDICT_TOO_NOISY, true)
		       : find_open(gate, -margin, margin),
		find_verdict(gate, VERDICT_SAME, of_any),
		find_verdict(gate, VERDICT_UNKNOWN, true),
	};

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		if (candidates[i])
			return candidates[i];
	}
	return NULL;
}

/* Means have all frames in them, and the GPU's work is what the CPU waits for. */
static double
get_weight(const struct measure_label *label)
{
	static const double by_summary[] = { 2, 1.5, 1, 1 };

	return by_summary[label->summary] * (label->clock == MEASURE_GPU ? 1.5 : 1);
}

/* How well a row stands for its thing. */
static double
get_merit(const struct measure *measure)
{
	const struct measure_label *label = &measure->label;

	if (label->role == ROLE_TOTAL)
		return get_weight(label);
	if (measure_has_changed(measure))
		return get_weight(label) * get_step(measure) * (label->frames.is_set ? 2 : 1);
	return get_weight(label) * fabs(measure->change.before);
}

/* The part that best accounts for a change of whole frames. It may be too noisy by itself. */
static struct measure *
find_cause(const struct comparison *comparison, const struct measure *headline)
{
	double step = headline->change.after - headline->change.before, best_merit = 0;
	struct measure *best = NULL;
	/* Parts have no CPU time, and their quickest frames are the nearest to it. */
	enum summary summary =
		headline->label.clock == MEASURE_BUSY ? SUMMARY_QUICKEST : headline->label.summary;

	if (!measure_has_changed(headline) || !headline->label.is_cost ||
	    headline->label.role == ROLE_PART || headline->label.role == ROLE_LOADING)
		return NULL;
	array_for_each(each, &comparison->measures) {
		struct measure *measure = *each;
		double share = (measure->change.after - measure->change.before) / step;
		bool has_changed = measure_has_changed(measure);
		bool is_part = measure->label.role == ROLE_PART ||
			       (measure->label.role == ROLE_SUM && !measure->is_explained);

		if (measure->is_hidden || !is_part || measure == headline ||
		    (!has_changed && measure->label.summary != summary) ||
		    strcmp(measure->label.unit, headline->label.unit) != 0 ||
		    measure->verdict >= VERDICT_SAME || !(share > (has_changed ? 0.2 : 0.5)))
			continue;

		double merit =
			(has_changed ? get_merit(measure)
				     : get_weight(&measure->label) * get_step(measure) / 16) *
			(measure->label.role == ROLE_PART ? 1 : 0.1) * (measure->note ? 2 : 1);
		if (merit > best_merit) {
			best = measure;
			best_merit = merit;
		}
	}
	return best;
}

/* All times of a part are one thing. Each count is another, as is each clock of whole frames. */
static uint64_t
get_thing(const struct measure *measure, bool keeps_windows)
{
	const struct measure_label *label = &measure->label;
	uint64_t key = hash_bytes(0, label->name, strlen(label->name) + 1);

	if (!label->is_cost || label->is_named ||
	    (label->role == ROLE_TOTAL && label->clock == MEASURE_OTHER))
		return hash_bytes(key, label->metric, strlen(label->metric));
	if (label->role == ROLE_STRETCH && (keeps_windows || measure_has_changed(measure)))
		key = hash_u64(key, label->frames.first);
	if (label->role <= ROLE_STRETCH)
		key = hash_u64(hash_u64(key, label->role),
			       label->role == ROLE_TOTAL ? label->clock : 0);
	return key;
}

static int
get_standing(const struct measure *measure, const struct decision *decision)
{
	if (measure == decision->headline || measure == decision->cause)
		return 4;
	if (measure_has_changed(measure))
		return 3;
	if (measure->verdict == VERDICT_UNKNOWN)
		return 0;
	return measure->verdict == VERDICT_SAME && measure->label.role == ROLE_TOTAL ? 2 : 1;
}

static void
choose_main_rows(struct comparison *comparison, const struct decision *decision)
{
	const char *by = comparison->request->by;
	struct id_map best = { 0 };
	struct measure *measure;

	array_for_each(each, &comparison->measures) {
		measure = *each;

		bool is_void = measure->label.role == ROLE_COUNT && !measure->label.is_named &&
			       measure_get_size(comparison, measure) == 0;
		if (measure->is_hidden ||
		    ((measure->is_explained || is_void) && measure != decision->headline))
			continue;

		uint64_t key = get_thing(measure, by && strcmp(by, "frame") == 0);
		const struct measure *rival = id_map_get_pointer(&best, key);
		int order =
			rival ? get_standing(measure, decision) - get_standing(rival, decision) : 1;
		if (order > 0 || (!order && get_merit(measure) > get_merit(rival)))
			comparison->failed |= !id_map_set(&best, key, (uintptr_t)measure);
	}
	for (size_t at = 0; (measure = id_map_next_pointer(&best, &at));)
		measure->is_main = true;
	id_map_clear(&best);
}

/* A GPU that has less to do does not make the frame quicker, nor does a gain in some frames. */
static struct gate
open_gate(const struct comparison *comparison, const struct measure *total)
{
	struct gate gate = { comparison, total && total->verdict == VERDICT_LOWER &&
						 total->label.clock != MEASURE_GPU };

	array_for_each(each, &comparison->measures) {
		const struct measure *measure = *each;

		if (measure->is_hidden)
			continue;
		if (measure->label.role == ROLE_TOTAL && measure->label.clock == MEASURE_WALL &&
		    measure->label.summary == SUMMARY_MEAN)
			gate.is_faster &= measure->change.estimate < 0;
		gate.has_added_part |= measure->is_one_sided && measure->change.before == 0;
		gate.has_total |= measure->label.role == ROLE_TOTAL && !measure->unknown;
	}
	return gate;
}

/* Where nothing has failed. Rows that lack data do not keep the others from being settled. */
static bool
needs_more_runs(const struct gate *gate, const struct measure *open, const struct measure *headline)
{
	const struct diff_request *request = gate->comparison->request;

	if (request->has_limit || !headline)
		return open;
	if (headline->verdict == VERDICT_UNKNOWN)
		return find_open(gate, -request->margin, request->margin);
	return headline->verdict == VERDICT_TOO_NOISY;
}

struct diff_verdict
diff_decide(struct comparison *comparison)
{
	const struct diff_request *request = comparison->request;

	sort_measures(comparison);

	const struct measure *total = find_changed_total(comparison);
	const struct gate gate = open_gate(comparison, total);
	const struct measure *open = find_open(&gate, -INFINITY, request->limit);
	struct decision decision = { find_failure(&gate, request->limit, false) };
	struct diff_verdict verdict = { DIFF_SLOWER, find_failure(&gate, request->limit, true) };

	if (!decision.headline) {
		if ((comparison->flags & DIFF_FLAGS_OF_LOSS) || find_lacking(&gate))
			verdict.outcome = DIFF_LACKS_DATA;
		else
			verdict.outcome =
				open || !has_deciders(&gate) ? DIFF_TOO_NOISY : DIFF_WITHIN_LIMIT;
		decision.headline = find_headline(&gate, total);
		verdict.is_clear = !needs_more_runs(&gate, open, decision.headline);
	}
	if (decision.headline && (decision.cause = find_cause(comparison, decision.headline)))
		decision.cause->is_cause = true;
	sort_measures(comparison);
	choose_main_rows(comparison, &decision);
	summary_note(comparison, &decision, verdict.outcome);
	return verdict;
}
