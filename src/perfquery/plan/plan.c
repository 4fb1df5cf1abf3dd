/* Minimum set cover by branch and bound: few sets hold any one counter, so the tree is narrow. */
#include "perfquery/plan/plan.h"

#include "perfquery/result-private.h"
#include "util/name-list.h"
#include "util/nearest.h"

#define MAX_STEPS 1000000

struct location {
	size_t pass, counter;
};

struct pq_plan {
	ARRAY_OF(const struct pq_metric_set *) passes;
	size_t name_count;
	struct location locations[];
};

struct wanted {
	ARRAY_OF(size_t) holders; /* the sets that have it */
	size_t cover_count;	  /* how many of them are chosen */
};

struct candidate {
	const struct pq_metric_set *set;
	ARRAY_OF(size_t) names;
	size_t barred_at_depth; /* every plan with it has been seen; 0 if not */
	size_t bound_step;	/* when lower_bound() last counted on it */
};

struct search {
	enum pq_plan_use use;
	struct wanted *wanted;
	size_t wanted_count;
	struct candidate *candidates;
	size_t candidate_count;
	size_t *chosen, *best;
	size_t best_count;
	size_t steps;
};

static void
choose(struct search *search, size_t candidate, bool is_chosen)
{
	array_for_each(name, &search->candidates[candidate].names)
		search->wanted[*name].cover_count += is_chosen ? 1 : -1;
}

/* Missing counters that have no set in common need a pass each. Also finds the rarest one. */
static size_t
lower_bound(struct search *search, const struct wanted **rarest)
{
	size_t bound = 0;

	for (size_t i = 0; i < search->wanted_count; i++) {
		const struct wanted *wanted = &search->wanted[i];
		bool is_shared = false;

		if (wanted->cover_count)
			continue;
		if (!*rarest || wanted->holders.count < (*rarest)->holders.count)
			*rarest = wanted;
		array_for_each(holder, &wanted->holders)
			is_shared |= search->candidates[*holder].bound_step == search->steps;
		if (is_shared)
			continue;
		array_for_each(holder, &wanted->holders)
			search->candidates[*holder].bound_step = search->steps;
		bound++;
	}
	return bound;
}

/* The depth is at most the number of sets. */
static void
descend(struct search *search, size_t depth) /* NOLINT(misc-no-recursion) */
{
	const struct wanted *rarest = NULL;

	if (++search->steps > MAX_STEPS)
		return;

	size_t least = depth + lower_bound(search, &rarest);
	if (least >= search->best_count)
		return;
	if (!rarest) {
		memcpy(search->best, search->chosen, depth * sizeof(*search->best));
		search->best_count = depth;
		return;
	}
	array_for_each(holder, &rarest->holders) {
		if (search->candidates[*holder].barred_at_depth || least >= search->best_count)
			continue;
		search->chosen[depth] = *holder;
		choose(search, *holder, true);
		descend(search, depth + 1);
		choose(search, *holder, false);
		search->candidates[*holder].barred_at_depth = depth + 1;
	}
	array_for_each(holder, &rarest->holders) {
		if (search->candidates[*holder].barred_at_depth == depth + 1)
			search->candidates[*holder].barred_at_depth = 0;
	}
}

static int
fail_unknown(const struct search *search, struct pq_catalog *catalog, const char *name)
{
	struct nearest nearest = { .wanted = name };

	for (size_t i = 0; i < search->candidate_count; i++) {
		const struct pq_metric_set *set = search->candidates[i].set;

		for (size_t k = 0; k < set->info.counter_count; k++)
			pq_nearest_offer(&nearest, set->counters[k].name);
	}
	return pq_fail(catalog->context, -ENOENT, "this %s has no counter \"%s\"%s",
		       catalog->sources.gpu.platform.name, name, pq_nearest_format(&nearest));
}

/* How well a set serves for one of its counters. */
enum fitness {
	FIT_UNUSABLE, /* it cannot be measured in this way at all */
	FIT_NO_VALUE, /* the counter is not routed on this GPU, or not in a stream's reports */
	FIT_GOOD,
};

static enum fitness
judge(const struct pq_metric_set *set, size_t counter, enum pq_plan_use use)
{
	bool is_sampled = use == PQ_PLAN_STREAM;
	struct oa_raw raw = { 0 };
	struct pq_result *result;

	if (is_sampled && !set->linked.uuid[0])
		return FIT_UNUSABLE;
	if (!set->linked.lacks_routing && !(is_sampled && set->linked.reads_registers))
		return FIT_GOOD;
	if (pq_result_create(set, &result))
		return FIT_NO_VALUE;
	if (is_sampled)
		oa_raw_mark(&raw, OA_RAW_PERFCNT, OA_RAW_COUNT, OA_QUERY_ONLY);
	pq_result_set_raw(result, &raw, 0);

	enum oa_reason reason = pq_result_get_value(result, counter).reason;
	pq_result_destroy(result);
	return reason == OA_NOT_ROUTED || reason == OA_QUERY_ONLY ? FIT_NO_VALUE : FIT_GOOD;
}

/* Only the sets that serve best for a counter hold it. */
static bool
find_holders(struct search *search, size_t name_index, const char *name)
{
	struct wanted *wanted = &search->wanted[name_index];
	enum fitness best = FIT_UNUSABLE;

	for (size_t i = 0, counter; i < search->candidate_count; i++) {
		const struct pq_metric_set *set = search->candidates[i].set;

		if (pq_metric_set_find_counter(set, name, &counter))
			continue;

		enum fitness fitness = judge(set, counter, search->use);
		if (fitness > best)
			wanted->holders.count = 0;
		best = MAX(best, fitness);
		if (fitness == best && !array_push(&wanted->holders, i))
			return false;
	}
	array_for_each(holder, &wanted->holders) {
		if (!array_push(&search->candidates[*holder].names, name_index))
			return false;
	}
	return true;
}

static int
prepare(struct search *search, struct pq_catalog *catalog, const char *const *names)
{
	for (size_t i = 0; i < search->candidate_count; i++) {
		int ret = pq_catalog_get_set(catalog, i, &search->candidates[i].set);

		if (ret)
			return ret;
	}
	for (size_t i = 0; i < search->wanted_count; i++) {
		if (!find_holders(search, i, names[i]))
			return pq_fail_memory(catalog->context);
		if (!search->wanted[i].holders.count)
			return fail_unknown(search, catalog, names[i]);
	}
	return 0;
}

static int
build_plan(const struct search *search, const char *const *names, struct pq_plan **out)
{
	struct pq_plan *plan =
		calloc(1, sizeof(*plan) + search->wanted_count * sizeof(plan->locations[0]));

	if (!plan || !array_reserve(&plan->passes, search->best_count)) {
		free(plan);
		return -ENOMEM;
	}
	plan->name_count = search->wanted_count;
	plan->passes.count = search->best_count;
	/* Backwards, so that a counter that several passes have comes from the first. */
	for (size_t pass = search->best_count; pass--;) {
		const struct candidate *candidate = &search->candidates[search->best[pass]];

		plan->passes.items[pass] = candidate->set;
		array_for_each(name, &candidate->names) {
			plan->locations[*name].pass = pass;
			pq_metric_set_find_counter(candidate->set, names[*name],
						   &plan->locations[*name].counter);
		}
	}
	*out = plan;
	return 0;
}

static void
release_search(struct search *search)
{
	for (size_t i = 0; search->wanted && i < search->wanted_count; i++)
		free(search->wanted[i].holders.items);
	for (size_t i = 0; search->candidates && i < search->candidate_count; i++)
		free(search->candidates[i].names.items);
	free(search->wanted);
	free(search->candidates);
	free(search->chosen);
	free(search->best);
}

int
pq_plan_create_for(struct pq_catalog *catalog, const char *const *names, size_t count,
		   enum pq_plan_use use, struct pq_plan **out)
{
	if (!count)
		return pq_fail(catalog->context, -EINVAL, "a plan needs at least one counter");

	size_t set_count = pq_catalog_get_set_count(catalog);
	struct search search = {
		.use = use,
		.wanted = calloc(count, sizeof(*search.wanted)),
		.wanted_count = count,
		.candidates = calloc(set_count + 1, sizeof(*search.candidates)),
		.candidate_count = set_count,
		.chosen = calloc(set_count + 1, sizeof(size_t)),
		.best = calloc(set_count + 1, sizeof(size_t)),
		.best_count = SIZE_MAX,
	};
	int ret = search.wanted && search.candidates && search.chosen && search.best
			  ? prepare(&search, catalog, names)
			  : pq_fail_memory(catalog->context);

	if (!ret) {
		descend(&search, 0);
		if (search.steps > MAX_STEPS)
			pq_log(catalog->context, PQ_LOG_WARNING,
			       "fewer than %zu passes may be possible; the search was cut short",
			       search.best_count);
		if (build_plan(&search, names, out))
			ret = pq_fail_memory(catalog->context);
	}
	release_search(&search);
	return ret;
}

int
pq_plan_create(struct pq_catalog *catalog, const char *const *names, size_t count,
	       struct pq_plan **out)
{
	return pq_plan_create_for(catalog, names, count, PQ_PLAN_QUERIES, out);
}

int
pq_plan_create_from_list(struct pq_catalog *catalog, const char *list, enum pq_plan_use use,
			 struct pq_plan **out)
{
	ARRAY_OF(const char *) names = { 0 };
	char *copy = strdup(list), *rest = copy;
	bool has_memory = copy != NULL;

	for (char *name; has_memory && (name = strsep(&rest, NAME_LIST_SEPARATORS));)
		has_memory = !*name || array_push(&names, name);

	int ret = has_memory ? pq_plan_create_for(catalog, names.items, names.count, use, out)
			     : pq_fail_memory(catalog->context);
	free(names.items);
	free(copy);
	return ret;
}

void
pq_plan_destroy(struct pq_plan *plan)
{
	if (plan)
		free(plan->passes.items);
	free(plan);
}

const struct pq_metric_set *
pq_plan_get_pass(const struct pq_plan *plan, size_t pass)
{
	return pass < plan->passes.count ? plan->passes.items[pass] : NULL;
}

int
pq_plan_locate(const struct pq_plan *plan, size_t name_index, size_t *pass, size_t *counter_index)
{
	if (name_index >= plan->name_count)
		return -ENOENT;
	*pass = plan->locations[name_index].pass;
	*counter_index = plan->locations[name_index].counter;
	return 0;
}

int
pq_plan_take_only_set(struct pq_plan *plan, const struct pq_metric_set **out)
{
	const struct pq_metric_set *first = pq_plan_get_pass(plan, 0),
				   *second = pq_plan_get_pass(plan, 1);

	if (second)
		pq_log(first->catalog->context, PQ_LOG_ERROR,
		       "no one set of %s has all these counters, and the GPU counts one set at a "
		       "time: "
		       "they need %s, %s%s in turn, as `perfquery-cli stat -e` takes them",
		       first->catalog->sources.gpu.platform.name, first->info.name,
		       second->info.name, pq_plan_get_pass(plan, 2) ? " and more" : "");
	else
		*out = first;
	pq_plan_destroy(plan);
	return second ? -ENOENT : 0;
}

int
pq_plan_find_only_set(struct pq_catalog *catalog, const char *list, enum pq_plan_use use,
		      const struct pq_metric_set **out)
{
	struct pq_plan *plan;
	int ret = pq_plan_create_from_list(catalog, list, use, &plan);

	return ret ? ret : pq_plan_take_only_set(plan, out);
}
