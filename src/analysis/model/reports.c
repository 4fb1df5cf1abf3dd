/* Selects runs of OA reports by time and by context, and adds them up. */
#include "analysis/model/reports.h"

#include "perfquery/recording/reader.h"

/* No GPU has more ids in use, so a file that does is damaged. */
#define MAX_CONTEXTS 65536

static const struct oa_gpu *
get_gpu(const struct reports *reports)
{
	return &reports->set->catalog->sources.gpu;
}

/* If none of the command's contexts is known, all count, and are flagged. */
static bool
select_context(const struct reports *reports, uint32_t context, uint32_t *flags)
{
	if (!reports->is_of_command)
		return true;
	if (reports->is_whole_gpu) {
		*flags |= PQ_RESULT_SHARED_GPU;
		return true;
	}
	if (reports->reader->runs.walker.reuses_ids && context < OA_UNKNOWN_CONTEXT) {
		*flags |= PQ_RESULT_SHARED_GPU;
		return true;
	}
	array_for_each(own, &reports->own_contexts) {
		if (*own == (context & get_gpu(reports)->platform.generation->context_mask))
			return context < OA_UNKNOWN_CONTEXT;
	}
	*flags |= PQ_RESULT_SHARED_GPU;
	return !reports->own_contexts.count;
}

void
reports_begin_pass(struct reports *reports, const struct view_request *request,
		   struct pq_reader *reader)
{
	reports->request = request;
	reports->reader = reader;
	reports->has_origin = reports->has_others = false;
	reports->gap_count = reports->gap_ticks = 0;
}

uint64_t
reports_get_time_ns(const struct reports *reports, uint64_t ticks)
{
	uint64_t ns = scale_u64(ticks, NS_PER_S, get_gpu(reports)->timestamp_hz);

	/* The stream is opened a moment before the recording begins. */
	return reports->origin_ns < 0 && ns < -(uint64_t)reports->origin_ns
		       ? 0
		       : ns + (uint64_t)reports->origin_ns;
}

uint64_t
reports_get_cpu_ns(const struct reports *reports, uint64_t ticks)
{
	uint64_t cpu_ns = pq_reader_get_cpu_ns(reports->reader, ticks);

	return cpu_ns ? cpu_ns
		      : pq_reader_get_start_ns(reports->reader) +
				reports_get_time_ns(reports, ticks);
}

bool
reports_is_gap(const struct reports *reports, const struct pq_run *run)
{
	uint64_t ns = scale_u64(run->end_ticks - run->start_ticks, NS_PER_S,
				get_gpu(reports)->timestamp_hz);

	return (run->flags & PQ_RESULT_REPORTS_LOST) ||
	       (reports->gap_count && reports->period_ns &&
		ns - MIN(ns, reports->period_ns / 2) > run->block.count * reports->period_ns);
}

/* The first tick whose time is at least @time_ns. */
static uint64_t
ticks_from(const struct reports *reports, uint64_t time_ns)
{
	if (time_ns <= reports_get_time_ns(reports, 0))
		return 0;

	uint64_t ticks = scale_u64(time_ns - (uint64_t)reports->origin_ns,
				   get_gpu(reports)->timestamp_hz, NS_PER_S);

	return ticks + (reports_get_time_ns(reports, ticks) < time_ns);
}

static void
find_origin(struct reports *reports)
{
	const struct view_range *time = &reports->request->time_ns;
	uint64_t start_ns = pq_reader_get_start_ns(reports->reader);
	uint64_t first_ns = pq_reader_get_cpu_ns(reports->reader, 0);
	const char *period = pq_reader_get_fact(reports->reader, "period_ns");

	pq_reader_get_set(reports->reader, &reports->set);
	reports->is_of_command = view_is_of_command(reports->reader);
	reports->has_others = reports->is_of_command && !reports->is_whole;
	reports->has_origin = true;
	reports->period_ns = period ? strtoull(period, NULL, 10) : 0;
	reports->origin_ns = start_ns && first_ns ? (int64_t)(first_ns - start_ns) : 0;
	reports->ticks = (struct view_range){ true, 0, UINT64_MAX };
	if (time->is_set)
		reports->ticks.first = ticks_from(reports, time->first);
	if (time->is_set && time->last != UINT64_MAX)
		reports->ticks.last = ticks_from(reports, time->last);
}

void
reports_limit_run(const struct reports *reports, struct pq_run_limits *limits)
{
	const struct view_range *ticks = &reports->ticks;

	if (!reports->has_origin)
		limits->most = 1;
	limits->boundary_ticks = reports->end_ticks < ticks->first ? ticks->first : ticks->last;
}

/* A span belongs where it starts, so ranges that touch add up. */
bool
reports_take_run(struct reports *reports, struct pq_run *run)
{
	if (!reports->has_origin)
		find_origin(reports);
	reports->end_ticks = run->end_ticks;
	if (run->start_ticks < reports->ticks.first || run->start_ticks >= reports->ticks.last)
		return false;
	if (run->flags & PQ_RESULT_REPORTS_LOST) {
		reports->gap_count++;
		reports->gap_ticks += run->end_ticks - run->start_ticks;
	}
	if (reports->is_of_command && pq_run_has_both_engines(run))
		run->flags |= PQ_RESULT_SHARED_GPU;
	return reports->has_others || select_context(reports, run->context, &run->flags);
}

static int
obtain_sum(struct reports *reports, uint32_t context, struct reports_sum **out)
{
	size_t low = 0, high = reports->sums.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		*out = reports->sums.items[middle];
		if ((*out)->context == context)
			return 0;
		if ((*out)->context < context)
			low = middle + 1;
		else
			high = middle;
	}
	if (reports->sums.count == MAX_CONTEXTS)
		return pq_fail(reports->request->context, -EINVAL, "%s names more than %d contexts",
			       reports->request->input->name, MAX_CONTEXTS);
	*out = array_reserve(&reports->sums, 1) ? calloc(1, sizeof(**out)) : NULL;
	if (!*out)
		return -ENOMEM;
	(*out)->context = context;
	memmove(reports->sums.items + low + 1, reports->sums.items + low,
		(reports->sums.count++ - low) * sizeof(struct reports_sum *));
	reports->sums.items[low] = *out;
	return 0;
}

void
reports_add_run(const struct reports *reports, struct reports_sum *sum, const struct pq_run *run)
{
	if (!sum->count) {
		sum->flags = 0;
		sum->first_ticks = run->start_ticks;
		pq_reader_clear_raw(reports->reader, &sum->raw);
	}
	if (!pq_run_is_long_gap(run))
		pq_reader_add_run(reports->reader, run, &sum->raw);
	sum->flags |= run->flags;
	sum->context_flags |= pq_walker_get_context_flags(&reports->reader->runs.walker, run);
	sum->count += run->block.count;
	sum->end_ticks = run->end_ticks;
}

int
reports_add_to_sums(struct reports *reports, const struct pq_run *run, bool is_by_context)
{
	struct reports_sum *sum;

	if (pq_run_is_long_gap(run))
		return 0;

	int ret =
		obtain_sum(reports, is_by_context || reports->has_others ? run->context : 0, &sum);
	if (!ret)
		reports_add_run(reports, sum, run);
	if (ret || !is_by_context || !pq_run_displaces_compute(run))
		return ret;
	ret = obtain_sum(reports, run->contexts[PQ_OA_COMPUTE], &sum);
	if (!ret)
		sum->context_flags |= PQ_RESULT_INCOMPLETE;
	return ret;
}

void
reports_end_pass(struct reports *reports)
{
	size_t count = 0;

	/* A single report names the set, but makes no run. */
	if (!reports->set)
		pq_reader_get_set(reports->reader, &reports->set);
	/* No span follows the last report to say that it was left out. */
	if (reports->reader->runs.walker.refused_count && reports->end_ticks < reports->ticks.last)
		reports->gap_count++;
	reports->is_whole = true;
	array_for_each(sum, &reports->sums) {
		if ((*sum)->count && (!reports->has_others ||
				      select_context(reports, (*sum)->context, &(*sum)->flags)))
			reports->sums.items[count++] = *sum;
		else
			free(*sum);
	}
	reports->sums.count = count;
}

void
reports_get_total(const struct reports *reports, struct reports_sum *total)
{
	*total = (struct reports_sum){ 0 };
	array_for_each(sum, &reports->sums) {
		oa_raw_add(&total->raw, &(*sum)->raw);
		total->flags |= (*sum)->flags;
		total->count += (*sum)->count;
	}
}

struct cell
reports_describe_context(const struct reports *reports, uint32_t context)
{
	if (context < OA_UNKNOWN_CONTEXT)
		return cell_uint(context);
	if (context == OA_NO_CONTEXT)
		return cell_null("the GPU was idle");
	if (!reports->reader->runs.walker.id_mask)
		return cell_null("this GPU's reports name no context");
	return cell_null("no context switch had yet said who was running");
}

void
reports_clear_sums(struct reports *reports)
{
	array_for_each(sum, &reports->sums)
		free(*sum);
	reports->sums.count = reports->gap_count = reports->gap_ticks = 0;
}

void
reports_release(struct reports *reports)
{
	reports_clear_sums(reports);
	free(reports->sums.items);
	free(reports->own_contexts.items);
}
