/* Which frames the page has, which of them keep their calls, and their figures. */
#include <inttypes.h>

#include "analysis/html/parts.h"

#define MOST_FRAMES 12000
#define MOST_FRAMES_WITH_CALLS 2000
#define CELLS_OF_KEPT_FRAME 12
#define CELLS_OF_OTHER_FRAME 3

/* What the JSON takes, on the high side. */
#define BYTES_PER_CALL 64
#define BYTES_PER_VALUE 12
#define BYTES_PER_FRAME 600

static const struct frame *
frame_at(const struct page *page, size_t index)
{
	return page->model->frames.list.items[index];
}

static const struct pq_frame_record *
record_at(const struct page *page, size_t index)
{
	return &frame_at(page, index)->record;
}

static int
count_cost(void *state, const struct gl_call *call)
{
	struct page *page = ((struct visitor *)state)->user;

	page->cost_counts[page_get_cost_class(call)]++;
	return 0;
}

const struct view page_frame_costs = { .needs = MODEL_FRAME_DETAILS | MODEL_SCENES,
				       .call = count_cost };

static int
compare_longest_first(const void *left, const void *right, void *page)
{
	uint64_t a = record_at(page, *(const size_t *)left)->duration_ns;
	uint64_t b = record_at(page, *(const size_t *)right)->duration_ns;

	return (a < b) - (a > b);
}

static uint64_t
estimate_bytes(const struct page *page, size_t index)
{
	const struct assessment *assessment = page->assessment;
	const struct counts_sum *sum = assessment_get_sum(assessment, index);
	uint64_t measures = sum ? sum->call_count + 1 : !assessment->visitor.is_done;
	uint64_t values =
		measures ? measures * (assessment->result->set->info.counter_count + 12) : 0;

	return BYTES_PER_FRAME + frame_at(page, index)->count * BYTES_PER_CALL +
	       values * BYTES_PER_VALUE;
}

/* Keeps a frame's calls if they fit in what is left of *room_bytes. */
static bool
keep(struct page *page, size_t index, uint64_t *room_bytes)
{
	uint64_t bytes = estimate_bytes(page, index);

	if (page->frames[index].has_calls || bytes > *room_bytes)
		return false;
	*room_bytes -= bytes;
	return page->frames[index].has_calls = true;
}

/* A frame too large to keep whole gets its costliest calls, and half of the room. */
static void
keep_in_part(struct page *page, size_t index, uint64_t *room_bytes)
{
	uint64_t count = frame_at(page, index)->count;
	uint64_t fitting = count * (*room_bytes / 2) / estimate_bytes(page, index);
	uint64_t costlier = 0;

	for (page->least_cost = PAGE_COST_CLASSES - 1; page->least_cost > 1; page->least_cost--) {
		costlier += page->cost_counts[page->least_cost];
		if (costlier && costlier + page->cost_counts[page->least_cost - 1] > fitting)
			break;
	}
	*room_bytes /= 2;
	page->frames[index].has_calls = page->frames[index].is_partial = true;
}

static bool
is_example(const struct page *page, size_t index)
{
	const struct findings *findings = &page->assessment->findings;
	const struct pq_frame_record *record = record_at(page, index);

	for (size_t i = 0; i < findings->rules->list.count; i++) {
		const struct finding *finding = &findings->of_rule[i];

		if (finding->place > FINDING_IN_TOTALS && finding->frame == record->frame &&
		    finding->process == record->process)
			return true;
	}
	return false;
}

static bool
do_all_fit(const struct page *page, size_t count)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += estimate_bytes(page, i);
	return count <= MOST_FRAMES_WITH_CALLS && bytes <= page->call_bytes;
}

/* The longest frame, a usual one, the findings' examples, the stutters, and the next longest. */
static void
choose_frames_with_calls(struct page *page, const size_t *order, size_t count)
{
	uint64_t room_bytes = page->call_bytes;

	if (!keep(page, order[0], &room_bytes))
		keep_in_part(page, order[0], &room_bytes);

	size_t kept = 1 + keep(page, order[count / 2], &room_bytes);
	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < count && kept < MOST_FRAMES_WITH_CALLS; i++) {
			bool is_stutter = frame_at(page, order[i])->is_stutter;

			if (round == 0 ? is_example(page, order[i]) : round == 2 || is_stutter)
				kept += keep(page, order[i], &room_bytes);
		}
	}
	if (kept < count && page->assessment->call_count)
		page_summarise(page,
			       "%zu of the %zu frames keep their calls: the longest, the stutters "
			       "and a usual one. The others keep their times and costliest "
			       "functions. Every figure about the whole run counts all %" PRIu64
			       " calls.",
			       kept, count, page->assessment->call_count);
}

/* Of each group of frames in a row the longest stays, so that the graph keeps its peaks. */
static void
number_frames(struct page *page)
{
	size_t count = page->model->frames.list.count;
	size_t group = (count + MOST_FRAMES - 1) / MOST_FRAMES;
	uint32_t next = 0;

	for (size_t first = 0; first < count; first += group) {
		size_t end = MIN(count, first + group), longest = first;

		for (size_t i = first; i < end; i++) {
			if (record_at(page, i)->duration_ns > record_at(page, longest)->duration_ns)
				longest = i;
		}
		for (size_t i = first; i < end; i++)
			page->frames[i].index =
				i == longest || page->frames[i].has_calls ? next++ : UINT32_MAX;
	}
	if (group > 1)
		page_summarise(
			page,
			"The graph and the table of frames have the longest of every %zu frames.",
			group);
}

/* Percentiles by nearest rank, of the frames that a swap ended. Overwrites @order. */
static void
write_statistics(struct page *page, size_t *order)
{
	size_t count = 0, stutters = 0;

	for (size_t i = 0; i < page->model->frames.list.count; i++) {
		stutters += frame_at(page, i)->is_stutter;
		if (!(record_at(page, order[i])->flags & PQ_FRAME_UNFINISHED))
			order[count++] = order[i];
	}
	if (!count) {
		json_text(page->json, "statistics", NULL);
		return;
	}
	json_begin(page->json, "statistics", '{');
	json_uint(page->json, "count", count);
	json_uint(page->json, "median", record_at(page, order[count / 2])->duration_ns);
	json_uint(page->json, "p99", record_at(page, order[count / 100])->duration_ns);
	json_uint(page->json, "worst", record_at(page, order[0])->duration_ns);
	json_uint(page->json, "stutters", stutters);
	json_end(page->json, '}');
}

static void
write_cell_name(struct page *page, const struct frame *frame, const struct frame_cost *cell)
{
	char text[256];

	frame_cost_describe(cell, text, sizeof(text));
	json_uint(page->json, NULL, page_intern(page, text));
}

static void
write_causes(struct page *page, const struct frame *frame)
{
	json_begin(page->json, NULL, '[');
	for (const struct frame_cause *cause = frame->details->causes;
	     cause < frame->details->causes + frame->details->cause_count; cause++) {
		char text[512];

		frame_cause_describe(cause, text, sizeof(text));
		if (!cause->cost)
			text[0] = 'T';
		json_begin(page->json, NULL, '[');
		json_uint(page->json, NULL, page_intern(page, text));
		json_uint(page->json, NULL, cause->excess_ns);
		json_uint(page->json, NULL, cause->on_gpu);
		json_end(page->json, ']');
	}
	json_end(page->json, ']');
}

static uint64_t
cell_cost(const struct frame_cost *cell)
{
	return MAX(cell->cpu_ns, cell->gpu_ns);
}

static void
write_costliest_cells(struct page *page, const struct frame *frame, size_t most)
{
	const struct frame_cost *top[CELLS_OF_KEPT_FRAME + 1];
	size_t count = 0;

	for (size_t i = 0; i < frame->details->costs.count; i++) {
		size_t at = count;

		for (; at && cell_cost(top[at - 1]) < cell_cost(&frame->details->costs.items[i]);
		     at--)
			top[at] = top[at - 1];
		top[at] = &frame->details->costs.items[i];
		count = MIN(count + 1, most);
	}
	json_begin(page->json, NULL, '[');
	for (size_t i = 0; i < count; i++) {
		bool has_gpu_time = top[i]->gpu_count && !top[i]->gpu_missing;

		json_begin(page->json, NULL, '[');
		write_cell_name(page, frame, top[i]);
		json_uint(page->json, NULL, top[i]->count);
		json_uint(page->json, NULL, top[i]->cpu_ns);
		json_uint(page->json, NULL, has_gpu_time ? top[i]->gpu_ns : PQ_CALL_UNKNOWN);
		json_end(page->json, ']');
	}
	json_end(page->json, ']');
}

static const char frame_fields[] =
	"process number start duration gpu gl swap profiler program count usual stutter unfinished "
	"whole rules causes cells measure";

static void
write_frame(struct page *page, size_t index)
{
	const struct frame *frame = frame_at(page, index);
	const struct page_frame *kept = &page->frames[index];
	struct rule_evidence evidence[RULES_MAX];
	uint64_t found = assessment_judge_frame(page->assessment, index, evidence).found;
	const uint64_t figures[] = {
		frame->record.duration_ns,
		frame->gpu_missing ? PQ_CALL_UNKNOWN : frame->record.gpu_ns,
		frame->gl_ns,
		frame->swap_ns,
		frame->profiler_ns,
		frame_get_program_ns(frame),
		frame->count,
		frame->usual_ns,
		frame->is_stutter,
		frame->record.flags & PQ_FRAME_UNFINISHED,
		kept->has_calls,
	};
	struct json *json = page->json;

	json_begin(json, NULL, '[');
	json_uint(json, NULL, frame->record.process);
	json_uint(json, NULL, frame->record.frame);
	json_cell(json, NULL, page_time(page, frame->record.start_ns));
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		json_uint(json, NULL, figures[i]);
	json_begin(json, NULL, '[');
	for (uint64_t rest = found; rest; rest &= rest - 1)
		json_uint(json, NULL, __builtin_ctzll(rest));
	json_end(json, ']');
	write_causes(page, frame);
	write_costliest_cells(page, frame,
			      kept->has_calls ? CELLS_OF_KEPT_FRAME : CELLS_OF_OTHER_FRAME);
	if (kept->has_calls)
		page_write_measure(page, NULL,
				   assessment_get_sum(page->assessment, index)
					   ? page->assessment->result
					   : NULL,
				   found, evidence);
	json_end(json, ']');
}

int
page_choose_frames(struct page *page)
{
	size_t count = page->model->frames.list.count;

	/* If some must go, the findings' examples stay. Those of OA reports take a pass to find. */
	if (!page->assessment->visitor.is_done && !do_all_fit(page, count) &&
	    loop_finish(&page->loop))
		return page->loop.status;

	size_t *order = calloc(count + 1, sizeof(*order));
	page->frames = calloc(count + 1, sizeof(*page->frames));
	if (!order || !page->frames) {
		free(order);
		return -ENOMEM;
	}
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_longest_first, page);
	if (count)
		choose_frames_with_calls(page, order, count);
	number_frames(page);
	write_statistics(page, order);
	free(order);
	return 0;
}

void
page_write_frames(struct page *page)
{
	json_begin(page->json, "frames", '{');
	json_text(page->json, "fields", frame_fields);
	json_begin(page->json, "rows", '[');
	for (size_t i = 0; i < page->model->frames.list.count; i++) {
		if (page->frames[i].index != UINT32_MAX)
			write_frame(page, i);
	}
	json_end(page->json, ']');
	json_end(page->json, '}');
}
