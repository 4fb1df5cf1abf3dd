/* The figures of the frames that the page has, and of their scenes. */
#include "analysis/html/parts.h"

#define CELLS_OF_KEPT_FRAME 12
#define CELLS_OF_OTHER_FRAME 3

static void
write_scene(struct json *json, const struct scene *scene, bool is_main)
{
	json_begin(json, NULL, '{');
	json_uint(json, "number", scene->number);
	json_text(json, "kind", scene_kind_get_name(scene->kind));
	json_cell(json, "main", cell_bool(is_main));
	json_uint(json, "process", scene->process);
	json_uint(json, "window", scene->window);
	json_uint(json, "first", scene->frames.items[0]->record.frame);
	json_uint(json, "last", scene->frames.items[scene->frames.count - 1]->record.frame);
	json_uint(json, "count", scene->frames.count);
	json_uint(json, "mean",
		  scene->ordinary_count ? scene->duration_ns / scene->ordinary_count : UINT64_MAX);
	json_uint(json, "median", scene->median_ns);
	json_uint(json, "p99", scene->p99_ns);
	json_uint(json, "worst", scene->max_ns);
	json_uint(json, "stutters", scene->stutter_count);
	json_end(json, '}');
}

static void
write_cell_name(struct page *page, const struct frame_cost *cell)
{
	char text[400], what[256], pass[128];

	snprintf(text, sizeof(text), cell->framebuffer ? "%s in %s" : "%s",
		 frame_cost_describe(cell, what, sizeof(what)),
		 frame_cost_describe_pass(cell, pass, sizeof(pass)));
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
			text[0] = cause->lacks_calls && cause->scope ? 'S' : 'T';
		json_begin(page->json, NULL, '[');
		json_uint(page->json, NULL, page_intern(page, text));
		json_uint(page->json, NULL, cause->excess_ns);
		json_uint(page->json, NULL, cause->on_gpu);
		json_uint(page->json, NULL, cause->frames_back);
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
		write_cell_name(page, top[i]);
		json_uint(page->json, NULL, top[i]->count);
		json_uint(page->json, NULL, top[i]->cpu_ns);
		json_uint(page->json, NULL, has_gpu_time ? top[i]->gpu_ns : PQ_CALL_UNKNOWN);
		json_uint(page->json, NULL,
			  call_is_sum_estimated(top[i]->gpu_ns,
						top[i]->gpu_idle_ns + top[i]->gpu_error_ns));
		json_end(page->json, ']');
	}
	json_end(page->json, ']');
}

static const char frame_fields[] =
	"process number start duration gpu gl swap profiler program count usual stutter unfinished "
	"whole partial scene window otherWindows detailed light ordinary estimated rules causes "
	"cells "
	"set measure";

/* With `record -a` they are the OA reports', which only the findings know. */
static struct pq_result *
evaluate_counters(struct page *page, size_t index)
{
	const struct frames *frames = &page->model->frames;
	const struct counts_sum *sum = frames->list.items[index]->counts.sums;

	if (assessment_get_sum(page->assessment, index))
		return page->assessment->result;
	for (size_t i = 0; sum && i < frames->sets.count; i++) {
		if (frames->sets.results[i]->set == sum->set)
			return counts_evaluate(sum, frames->sets.results[i]);
	}
	return NULL;
}

static void
write_figures(struct json *json, const struct frame *frame, const struct page_frame *kept)
{
	const uint64_t figures[] = {
		frame->duration_ns,
		frame->gpu_missing ? PQ_CALL_UNKNOWN : frame->record.gpu_ns,
		frame->gl_ns,
		frame->swap_ns,
		frame->profiler_ns,
		frame_get_program_ns(frame),
		frame->count,
		frame->usual_ns,
		frame->is_stutter,
		!frame_is_whole(frame),
		kept->has_calls,
		kept->is_partial,
		frame->scene ? frame->scene->number : PQ_CALL_UNKNOWN,
		frame->window,
		frame_get_other_windows_ns(frame),
		frame_is_detailed(frame),
		!!(frame->record.flags & PQ_FRAME_LIGHT),
		frame_is_ordinary(frame),
		frame_is_gpu_estimated(frame),
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		json_uint(json, NULL, figures[i]);
}

static void
write_frame(struct page *page, size_t index)
{
	const struct frame *frame = page->model->frames.list.items[index];
	const struct page_frame *kept = &page->frames[index];
	struct rule_evidence evidence[RULES_MAX];
	uint64_t found = assessment_judge_frame(page->assessment, index, evidence).found;
	struct json *json = page->json;

	json_begin(json, NULL, '[');
	json_uint(json, NULL, frame->record.process);
	json_uint(json, NULL, frame->record.frame);
	json_cell(json, NULL, page_time(page, frame_get_start_ns(frame)));
	write_figures(json, frame, kept);
	json_begin(json, NULL, '[');
	for (uint64_t rest = found; rest; rest &= rest - 1)
		json_uint(json, NULL, __builtin_ctzll(rest));
	json_end(json, ']');
	write_causes(page, frame);
	write_costliest_cells(page, frame,
			      kept->has_calls ? CELLS_OF_KEPT_FRAME : CELLS_OF_OTHER_FRAME);
	if (kept->has_calls) {
		struct pq_result *result = evaluate_counters(page, index);

		json_uint(json, NULL, result ? page_intern_set(page, result->set) : UINT64_MAX);
		page_write_measure(page, NULL, result, found, evidence);
	}
	json_end(json, ']');
}

void
page_write_frames(struct page *page)
{
	const struct scene *main_scene = scenes_get_main(&page->model->scenes);

	json_begin(page->json, "scenes", '[');
	array_for_each(scene, &page->model->scenes.list)
		write_scene(page->json, *scene, *scene == main_scene);
	json_end(page->json, ']');
	json_uint(page->json, "frameCount", page->model->frames.list.count);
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
