/* Chooses the frames that the page has, and those of them that keep their calls. */
#include <inttypes.h>

#include "analysis/html/parts.h"

#define MOST_FRAMES 12000
#define MOST_FRAMES_WITH_CALLS 2000
#define FIRST_STUTTERS 20
#define FIGURE_COUNT 6

/* What the JSON takes, on the high side. */
#define BYTES_PER_CALL 80
#define BYTES_PER_VALUE 12
#define BYTES_PER_FRAME 700

/* A light frame's sums and runs count as one call each. */
struct cost_counts {
	uint32_t of_class[PAGE_COST_CLASSES];
};

struct chooser {
	struct page *page;
	const size_t *order; /* the longest first */
	size_t count, kept;
	uint64_t room_bytes;
};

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
	struct cost_counts *counts = id_map_obtain(
		&page->cost_counts, call_frame_key(call->process, call->frame), sizeof(*counts));

	if (counts)
		counts->of_class[page_get_cost_class(call)]++;
	return counts ? 0 : -ENOMEM;
}

const struct view page_frame_costs = {
	.needs = MODEL_FRAME_DETAILS | MODEL_FRAME_COUNTS | MODEL_SCENES | MODEL_DRAW_STATES |
		 MODEL_PICTURES,
	.is_unranged = true,
	.call = count_cost,
};

/* The frame's calls of class @least and above. */
static uint64_t
count_calls(const struct page *page, size_t index, unsigned int least)
{
	const struct pq_frame_record *record = record_at(page, index);
	const struct cost_counts *counts = id_map_get_pointer(
		&page->cost_counts, call_frame_key(record->process, record->frame));
	uint64_t count = 0;

	for (unsigned int class = least; counts && class < PAGE_COST_CLASSES; class ++)
		count += counts->of_class[class];
	return count;
}

static uint64_t
estimate_bytes(const struct page *page, size_t index)
{
	const struct assessment *assessment = page->assessment;
	const struct counts_sum *sum = frame_at(page, index)->counts.sums;
	uint64_t values = 0;

	if (sum)
		values = (sum->call_count + 1) * (sum->set->info.counter_count + 12);
	else if (assessment->has_reports)
		values = assessment->result->set->info.counter_count + 12;
	return BYTES_PER_FRAME + count_calls(page, index, 0) * BYTES_PER_CALL +
	       values * BYTES_PER_VALUE;
}

static void
choose(struct chooser *chooser, size_t index)
{
	struct page *page = chooser->page;

	page->frames[index].has_calls = true;
	page->frames[index].rank = (uint32_t)chooser->kept++;
	page->lacks_memory |= !array_push(&page->chosen, index);
}

/* Keeps a frame's calls if they fit. */
static void
keep(struct chooser *chooser, size_t index)
{
	struct page_frame *frame = &chooser->page->frames[index];
	uint64_t bytes = estimate_bytes(chooser->page, index);

	if (frame->has_calls || bytes > chooser->room_bytes ||
	    chooser->kept >= MOST_FRAMES_WITH_CALLS)
		return;
	chooser->room_bytes -= bytes;
	choose(chooser, index);
}

/* One that does not fit gets its costliest calls, and half of the room. */
static void
keep_in_any_case(struct chooser *chooser, size_t index)
{
	const struct page *page = chooser->page;
	struct page_frame *frame = &page->frames[index];

	keep(chooser, index);
	if (frame->has_calls)
		return;

	chooser->room_bytes /= 2;
	*frame = (struct page_frame){ .is_partial = true,
				      .least_cost = PAGE_COST_CLASSES - 1,
				      .room_bytes = (uint32_t)chooser->room_bytes };
	choose(chooser, index);

	uint64_t fitting =
		count_calls(page, index, 0) * chooser->room_bytes / estimate_bytes(page, index);
	while (frame->least_cost && (count_calls(page, index, frame->least_cost) <= fitting / 8 ||
				     count_calls(page, index, frame->least_cost - 1) <= fitting))
		frame->least_cost--;
}

static size_t
index_of(const struct page *page, const struct frame *frame)
{
	return frames_find(&page->model->frames, frame->record.process, frame->record.frame);
}

/* Its usual frame, and the detailed one that has pictures, or else is nearest to that. */
static void
keep_scene(struct chooser *chooser, const struct scene *scene,
	   void (*keep_frame)(struct chooser *chooser, size_t index))
{
	const struct frame *usual = scene->usual ? scene->usual : scene->frames.items[0];
	const struct frame *nearest = NULL;

	array_for_each(frame, &scene->frames) {
		if (frame_is_detailed(*frame) &&
		    (!nearest ||
		     llabs((long long)(*frame)->record.frame - usual->record.frame) <
			     llabs((long long)nearest->record.frame - usual->record.frame)))
			nearest = *frame;
	}
	const struct frame *pictured = page_find_pictured_frame(chooser->page, scene);

	nearest = pictured ? pictured : nearest;
	keep_frame(chooser, index_of(chooser->page, usual));
	if (nearest)
		keep_frame(chooser, index_of(chooser->page, nearest));
}

static void
keep_stutters(struct chooser *chooser, size_t most,
	      void (*keep_frame)(struct chooser *chooser, size_t index))
{
	for (size_t i = 0; most && i < chooser->count; i++) {
		size_t index = chooser->order[i];
		const struct frame *frame = frame_at(chooser->page, index);

		if (!frame->is_stutter)
			continue;
		keep_frame(chooser, index);
		keep(chooser, index - MIN(index, frame->details->causes[0].frames_back));
		most--;
	}
}

static void
choose_frames_with_calls(struct page *page, const size_t *order, size_t count)
{
	struct chooser chooser = { page, order, count, .room_bytes = page->call_bytes };
	const struct scene *main_scene = scenes_get_main(&page->model->scenes);

	if (main_scene)
		keep_scene(&chooser, main_scene, keep_in_any_case);
	else
		keep_in_any_case(&chooser, order[0]);
	keep_stutters(&chooser, 1, keep_in_any_case);
	for (size_t i = 0; i < count; i++) {
		if (findings_have_example(&page->assessment->findings, record_at(page, order[i])))
			keep(&chooser, order[i]);
	}
	keep_stutters(&chooser, FIRST_STUTTERS, keep);
	array_for_each(scene, &page->model->scenes.list) {
		if ((*scene)->kind == SCENE_STEADY)
			keep_scene(&chooser, *scene, keep);
	}
	for (size_t i = 0; i < count; i++) {
		if (frame_is_detailed(frame_at(page, i)))
			keep(&chooser, i);
	}
	keep_stutters(&chooser, count, keep);
	for (size_t i = 0; i < count; i++)
		keep(&chooser, order[i]);
	if (chooser.kept < count && page->assessment->call_count)
		page_summarise(
			page,
			"%zu of the %zu frames keep their calls: a usual one of each scene, "
			"the detailed ones, the stutters and the longest, while there is room. "
			"The others keep their times and costliest functions. Every figure "
			"about the whole run counts all %" PRIu64 " calls.",
			chooser.kept, count, page->assessment->call_count);
}

/* Of a group of frames in a row the longest of each scene stays, so the graph keeps its peaks. */
static void
mark_longest(struct page *page, size_t first, size_t end, struct id_map *longest)
{
	for (size_t i = first; i < end; i++) {
		const struct frame *frame = frame_at(page, i);
		uint64_t known = id_map_get(longest, (uintptr_t)frame->scene);

		if (!frame_is_detailed(frame) &&
		    (known <= first || frame->duration_ns > frame_at(page, known - 1)->duration_ns))
			page->lacks_memory |= !id_map_set(longest, (uintptr_t)frame->scene, i + 1);
	}
}

static uint64_t
get_figure(const struct frame *frame, size_t which)
{
	const uint64_t figures[FIGURE_COUNT] = {
		frame->duration_ns, frame->gpu_missing ? PQ_CALL_UNKNOWN : frame->record.gpu_ns,
		frame->gl_ns,	    frame_get_program_ns(frame),
		frame->count,	    frame->record.frame,
	};

	return figures[which];
}

/* So that the table of frames, sorted by any figure, begins and ends with the right one. */
static bool
is_extreme(size_t index, size_t ends[FIGURE_COUNT][2])
{
	for (size_t which = 0; which < FIGURE_COUNT; which++) {
		if (ends[which][0] == index || ends[which][1] == index)
			return true;
	}
	return false;
}

static void
find_extremes(const struct page *page, size_t ends[FIGURE_COUNT][2])
{
	for (size_t which = 0; which < FIGURE_COUNT; which++) {
		uint64_t least = UINT64_MAX, most = 0;

		for (size_t i = 0; i < page->model->frames.list.count; i++) {
			uint64_t figure = get_figure(frame_at(page, i), which);

			if (figure < least) {
				least = figure;
				ends[which][0] = i;
			}
			if (figure > most && figure != PQ_CALL_UNKNOWN) {
				most = figure;
				ends[which][1] = i;
			}
		}
	}
}

static void
number_frames(struct page *page)
{
	size_t count = page->model->frames.list.count;
	size_t group = (count + MOST_FRAMES - 1) / MOST_FRAMES;
	struct id_map longest = { 0 }; /* by scene: a position plus one */
	size_t ends[FIGURE_COUNT][2] = { { 0 } };
	uint32_t next = 0;

	find_extremes(page, ends);
	for (size_t first = 0; first < count; first += group) {
		size_t end = MIN(count, first + group);

		mark_longest(page, first, end, &longest);
		for (size_t i = first; i < end; i++) {
			const struct frame *frame = frame_at(page, i);
			bool stays = page->frames[i].has_calls || frame_is_detailed(frame) ||
				     is_extreme(i, ends) ||
				     id_map_get(&longest, (uintptr_t)frame->scene) == i + 1;

			page->frames[i].index = stays ? next++ : UINT32_MAX;
		}
	}
	id_map_clear(&longest);
	if (group > 1)
		page_summarise(
			page,
			"The graph and the table of frames have the longest of every %zu frames, "
			"and the lowest and highest of each column.",
			group);
}

static bool
do_all_fit(const struct page *page, size_t count)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += estimate_bytes(page, i);
	return count <= MOST_FRAMES_WITH_CALLS && bytes <= page->call_bytes;
}

static int
compare_longest_first(const void *left, const void *right, void *page)
{
	return ORDER(frame_at(page, *(const size_t *)right)->duration_ns,
		     frame_at(page, *(const size_t *)left)->duration_ns);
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
	free(order);
	return 0;
}
