/* Every run of a comparison, in outline. */
#include "analysis/html/parts.h"

/* Of all runs together. */
#define MOST_POINTS 12000

struct outline {
	size_t input;
	uint64_t median_ns;
};

static const struct view scenes_view = { .needs = MODEL_SCENES };

/* Frames as pairs of number and time: of each few in a row, the longest. */
static void
write_points(struct json *json, const struct model *model, const struct scene *main_scene,
	     size_t most)
{
	size_t group = model->frames.list.count / most + 1, count = 0;
	const struct frame *longest = NULL;

	json_begin(json, "points", '[');
	array_for_each(each, &model->frames.list) {
		const struct frame *frame = *each;

		if (!frame_is_ordinary(frame) || frame->record.process != main_scene->process ||
		    frame->window != main_scene->window)
			continue;
		if (!longest || frame->duration_ns > longest->duration_ns)
			longest = frame;
		if (++count % group)
			continue;
		json_begin(json, NULL, '[');
		json_uint(json, NULL, longest->record.frame);
		json_uint(json, NULL, longest->duration_ns);
		json_end(json, ']');
		longest = NULL;
	}
	json_end(json, ']');
}

static int
write_outline(struct json *json, const struct diff_request *diff, struct outline *outline)
{
	struct view_request request = diff->selection;
	struct loop loop = { &request };
	size_t before_count = diff->counts[DIFF_BEFORE];

	request.input = diff->inputs[outline->input];
	loop_add(&loop, (struct visitor){ &scenes_view });

	int ret = loop_finish(&loop);
	const struct scene *scene = ret ? NULL : scenes_get_main(&loop.model.scenes);

	outline->median_ns = scene ? scene->median_ns : PQ_CALL_UNKNOWN;
	json_begin(json, NULL, '{');
	json_text(json, "name", request.input->name);
	json_uint(json, "side", outline->input >= before_count);
	json_uint(json, "median", outline->median_ns);
	json_uint(json, "p99", scene ? scene->p99_ns : PQ_CALL_UNKNOWN);
	json_uint(json, "count", scene ? scene->frames.count : PQ_CALL_UNKNOWN);
	json_uint(json, "stutters", scene ? scene->stutter_count : PQ_CALL_UNKNOWN);
	if (scene)
		write_points(json, &loop.model, scene,
			     MOST_POINTS / (before_count + diff->counts[DIFF_AFTER]));
	json_end(json, '}');
	loop_release(&loop);
	return ret;
}

static int
compare_outlines(const void *left, const void *right)
{
	const struct outline *a = left, *b = right;

	return a->median_ns != b->median_ns ? ORDER(a->median_ns, b->median_ns)
					    : ORDER(a->input, b->input);
}

int
page_write_compared_runs(struct json *json, const struct diff_request *diff, size_t middles[2])
{
	struct outline outlines[DIFF_MAX_RUNS];
	size_t input = 0;
	int ret = 0;

	json_begin(json, "outlines", '[');
	for (size_t side = DIFF_BEFORE; !ret && side <= DIFF_AFTER; side++) {
		size_t count = diff->counts[side];

		for (size_t i = 0; !ret && i < count; i++) {
			outlines[i].input = input++;
			ret = write_outline(json, diff, &outlines[i]);
		}
		if (ret || !count)
			break;
		qsort(outlines, count, sizeof(*outlines), compare_outlines);
		middles[side] = outlines[(count - 1) / 2].input;
	}
	json_end(json, ']');
	return ret;
}
