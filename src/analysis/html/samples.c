/* The OA reports as counter tracks. Raw counts are added up, then evaluated, in every step. */
#include <inttypes.h>

#include "analysis/calls/work.h"
#include "analysis/html/parts.h"

#define USUAL_STEPS 2048
#define MOST_STEPS 3072

/* What is neither measured nor lost is idle: none of the command's contexts ran. */
struct step {
	struct reports_sum sum;
	uint64_t start_ns, end_ns; /* CLOCK_MONOTONIC */
	uint64_t measured_ns, lost_ns;
	size_t range;
};

struct samples {
	struct visitor visitor;
	struct pq_result *result; /* NULL if there are no reports */
	ARRAY_OF(struct step) steps;
	uint64_t count, per_step;
	uint64_t end_ticks; /* of the latest run */
	uint64_t gap_count; /* up to it */
	uint64_t least_ns;  /* once there were too many steps: shorter ones are joined */
};

static int
begin(void *state)
{
	struct samples *samples = state;
	const struct reports *reports = &samples->visitor.model->reports;
	struct reports_sum total;

	reports_get_total(reports, &total);
	samples->per_step = 1;
	while (samples->per_step * USUAL_STEPS < total.count)
		samples->per_step *= 2;
	samples->visitor.most_spans = samples->per_step;
	return total.count && pq_result_create(reports->set, &samples->result) ? -ENOMEM : 0;
}

static bool
can_join(const struct samples *samples, const struct step *first, const struct step *next)
{
	return first->range == next->range && next->end_ns - first->start_ns < samples->least_ns;
}

static void
join(struct step *first, const struct step *next)
{
	if (!first->sum.count) {
		first->sum = next->sum;
	} else if (next->sum.count) {
		oa_raw_add(&first->sum.raw, &next->sum.raw);
		first->sum.count += next->sum.count;
	}
	first->end_ns = next->end_ns;
	first->measured_ns += next->measured_ns;
	first->lost_ns += next->lost_ns;
}

static void
join_short_steps(struct samples *samples)
{
	struct step *steps = samples->steps.items;
	uint64_t whole_ns = steps[samples->steps.count - 1].end_ns - steps->start_ns;
	size_t count = 1;

	samples->least_ns = whole_ns / (USUAL_STEPS / 2) + 1;
	for (size_t i = 1; i < samples->steps.count; i++) {
		if (can_join(samples, &steps[count - 1], &steps[i]))
			join(&steps[count - 1], &steps[i]);
		else
			steps[count++] = steps[i];
	}
	samples->steps.count = count;
}

/* A step ends where the command stops running, and a gap is a step of its own. */
static bool
goes_on(const struct samples *samples, const struct step *last, const struct step *next,
	const struct pq_run *run)
{
	return run->start_ticks == samples->end_ticks && last->range == next->range &&
	       (!next->sum.count ? !last->sum.count
				 : !last->lost_ns && last->sum.count < samples->per_step);
}

/* A gap in which the command was not known to run is given to nobody, but is no idle time. */
static bool
add_passed_gap(struct samples *samples, uint64_t gap_count, uint64_t end_ns)
{
	struct step *last =
		samples->steps.count ? &samples->steps.items[samples->steps.count - 1] : NULL;

	if (!last || gap_count == samples->gap_count || end_ns <= last->end_ns)
		return true;

	const struct step gap = { .start_ns = last->end_ns,
				  .end_ns = end_ns,
				  .lost_ns = end_ns - last->end_ns,
				  .range = last->range };
	if (!can_join(samples, last, &gap))
		return array_push(&samples->steps, gap);
	join(last, &gap);
	return true;
}

static int
add_run(void *state, const struct pq_run *run)
{
	struct samples *samples = state;
	const struct page *page = samples->visitor.user;
	const struct reports *reports = &page->model->reports;
	struct step next = { .start_ns = reports_get_cpu_ns(reports, run->start_ticks) };
	bool is_counted = run->flags & PQ_RESULT_REPORTS_LOST;

	if (!samples->result)
		return 0;
	if (!add_passed_gap(samples, reports->gap_count - is_counted, next.start_ns))
		return -ENOMEM;

	struct step *last =
		samples->steps.count ? &samples->steps.items[samples->steps.count - 1] : NULL;
	if (last && (run->start_ticks == samples->end_ticks || next.start_ns < last->end_ns))
		next.start_ns = last->end_ns;
	next.end_ns = MAX(next.start_ns, reports_get_cpu_ns(reports, run->end_ticks));
	next.range = ending_find_range(&page->model->ending, next.start_ns);
	if (reports_is_gap(reports, run)) {
		next.lost_ns = next.end_ns - next.start_ns;
	} else {
		reports_add_run(reports, &next.sum, run);
		next.measured_ns = next.end_ns - next.start_ns;
		samples->count += run->block.count;
	}
	if (last && (goes_on(samples, last, &next, run) || can_join(samples, last, &next)))
		join(last, &next);
	else if (!array_push(&samples->steps, next))
		return -ENOMEM;
	if (samples->steps.count >= MOST_STEPS + 2 * page->model->ending.ranges.count)
		join_short_steps(samples);
	samples->end_ticks = run->end_ticks;
	samples->gap_count = reports->gap_count;
	samples->visitor.most_spans =
		samples->per_step -
		samples->steps.items[samples->steps.count - 1].sum.count % samples->per_step;
	return 0;
}

/* Counts grow with the time that they are taken over, which shares and rates do not. */
static void
find_counts(const struct page *page, struct pq_result *result, bool *is_count)
{
	const struct pq_metric_set *set = result->set;
	double once[OA_SET_MAX_COUNTERS], twice;
	struct reports_sum total;

	reports_get_total(&page->model->reports, &total);
	pq_result_set_raw(result, &total.raw, 0);
	for (size_t i = 0; i < set->info.counter_count; i++) {
		struct cell cell = cell_of_counter(result, i);

		is_count[i] = work_is_sum(&cell, set->counters[i].unit);
		if (!cell_get_number(&cell, &once[i]))
			once[i] = 0;
	}
	for (size_t i = 0; i < OA_RAW_COUNT; i++)
		total.raw.values[i] *= 2;
	pq_result_set_raw(result, &total.raw, 0);
	for (size_t i = 0; i < set->info.counter_count; i++) {
		struct cell cell = cell_of_counter(result, i);

		if (once[i] > 0 && cell_get_number(&cell, &twice))
			is_count[i] = twice > 1.5 * once[i];
	}
}

/* In idle time the clock runs and nothing else counts, so shares of time come out diluted. */
static void
write_values(struct page *page, struct pq_result *result, const struct step *step,
	     const bool *is_count)
{
	size_t count = result->set->info.counter_count;
	uint64_t known_ns = step->end_ns - step->start_ns - step->lost_ns;
	struct cell cells[OA_SET_MAX_COUNTERS];
	struct oa_raw raw = step->sum.raw;

	pq_result_set_raw(result, &raw, 0);
	for (size_t i = 0; i < count; i++)
		cells[i] = cell_of_counter(result, i);
	if (step->measured_ns && known_ns > step->measured_ns) {
		double stretch = (double)known_ns / (double)step->measured_ns;

		raw.values[OA_RAW_TIME] = (uint64_t)MIN(stretch * raw.values[OA_RAW_TIME], 0x1p63);
		raw.values[OA_RAW_CLOCK] =
			(uint64_t)MIN(stretch * raw.values[OA_RAW_CLOCK], 0x1p63);
		pq_result_set_raw(result, &raw, 0);
		for (size_t i = 0; i < count; i++)
			cells[i] = is_count[i] ? cells[i] : cell_of_counter(result, i);
	}
	json_begin(page->json, "values", '[');
	for (size_t i = 0; i < count; i++)
		json_cell(page->json, NULL, cells[i]);
	json_end(page->json, ']');
}

static void
summarise(const struct samples *samples)
{
	struct page *page = samples->visitor.user;

	if (samples->least_ns)
		page_summarise(
			page,
			"Each step of a counter track adds up as much as %s, idle time "
			"included. report --time A-B --format html shows a part in more detail.",
			phrase_of_time((double)samples->least_ns).text);
	else if (samples->per_step > 1)
		page_summarise(
			page,
			"Each step of a counter track adds up %" PRIu64 " of the %" PRIu64
			" samples. report --time A-B --format html shows a part in more detail.",
			samples->per_step, samples->count);
}

static void
write_steps(struct page *page, const struct samples *samples)
{
	struct json *json = page->json;
	bool is_count[OA_SET_MAX_COUNTERS] = { false };

	find_counts(page, samples->result, is_count);
	json_begin(json, "counts", '[');
	for (size_t i = 0; i < samples->result->set->info.counter_count; i++)
		json_uint(json, NULL, is_count[i]);
	json_end(json, ']');
	json_uint(json, "sampled", page_intern_set(page, samples->result->set));
	json_begin(json, "samples", '[');
	array_for_each(step, &samples->steps) {
		json_begin(json, NULL, '{');
		json_cell(json, "start", page_time(page, step->start_ns));
		json_cell(json, "end", page_time(page, step->end_ns));
		json_uint(json, "lost", step->lost_ns);
		if (step->sum.count)
			write_values(page, samples->result, step, is_count);
		json_end(json, '}');
	}
	json_end(json, ']');
}

static int
end(void *state)
{
	struct samples *samples = state;
	struct page *page = samples->visitor.user;
	const struct reports *reports = &page->model->reports;

	if (!samples->result) {
		json_begin(page->json, "samples", '[');
		json_end(page->json, ']');
		return 0;
	}
	if (!add_passed_gap(samples, reports->gap_count,
			    reports_get_cpu_ns(reports, reports->end_ticks)))
		return -ENOMEM;
	json_cell(page->json, "ownContexts",
		  cell_bool(reports->is_of_command && !reports->is_whole_gpu));
	write_steps(page, samples);
	summarise(samples);
	return 0;
}

static void
release(void *state)
{
	struct samples *samples = state;

	pq_result_destroy(samples->result);
	free(samples->steps.items);
}

const struct view page_samples = {
	.size_bytes = sizeof(struct samples),
	.begin = begin,
	.run = add_run,
	.end = end,
	.release = release,
};
