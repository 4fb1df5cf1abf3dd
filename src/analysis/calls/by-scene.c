/* report --by scene: start-up, loading and the steady scenes, each with its frame times. */
#include "analysis/calls/table.h"
#include "analysis/model/level.h"

#define NO_ORDINARY_REASON "measuring slowed all of its frames"

enum {
	SCENE,
	PROCESS,
	WINDOW,
	KIND,
	FIRST,
	LAST,
	FRAMES,
	DURATION,
	FPS,
	MEDIAN,
	P99,
	GPU,
	DRAWS,
	STUTTERS,
	STUTTER_TIME,
	LONGEST,
	START,
	ORDINARY,
	DETAILED,
	UPLOADED,
	COMPILES,
	COLUMN_COUNT,
};

static const struct column all_columns[COLUMN_COUNT] = {
	[SCENE] = { "scene", NULL, COLUMN_KEY },
	[PROCESS] = DETAIL_COLUMN("process", NULL),
	[WINDOW] = DETAIL_COLUMN("window", NULL),
	[KIND] = { "kind" },
	[FIRST] = { "first_frame" },
	[LAST] = DETAIL_COLUMN("last_frame", NULL),
	[FRAMES] = { "frames" },
	[DURATION] = { "duration_ns", "ns" },
	[FPS] = DETAIL_COLUMN("fps", NULL),
	[MEDIAN] = { "frame_p50_ns", "ns" },
	[P99] = { "frame_p99_ns", "ns" },
	[GPU] = { "gpu_p50_ns", "ns" },
	[DRAWS] = { "draws" },
	[STUTTERS] = { "stutters" },
	[STUTTER_TIME] = DETAIL_COLUMN("stutter_ns", "ns"),
	[LONGEST] = DETAIL_COLUMN("frame_max_ns", "ns"),
	[START] = DETAIL_COLUMN("start_ns", "ns"),
	[ORDINARY] = DETAIL_COLUMN("ordinary_frames", NULL),
	[DETAILED] = DETAIL_COLUMN("detailed_frames", NULL),
	[UPLOADED] = DETAIL_COLUMN("uploaded_bytes", "bytes"),
	[COMPILES] = DETAIL_COLUMN("compiles", NULL),
};

struct view_state {
	struct call_table table;
	ARRAY_OF(const struct scene *) rows;
	ARRAY_OF(uint64_t) values;
};

static bool
is_filtered(const struct view_state *view)
{
	return call_log_get_info(view->table.visitor.model->log)->thread_flags & PQ_THREAD_FILTERED;
}

/* The median of the frames that have all their GPU times. Returns the row's flags. */
static uint32_t
fill_gpu_time(struct view_state *view, const struct scene *scene)
{
	const char *reason = scene->usual ? call_gap_get_reason(PQ_GAP_NONE) : NO_ORDINARY_REASON;
	size_t count = 0, estimated = 0;
	uint32_t doubts = 0;

	array_for_each(each, &scene->frames) {
		const struct frame *frame = *each;

		if (!frame_is_ordinary(frame))
			continue;
		if (frame->gpu_missing) {
			reason = call_gap_get_reason(frame->gap);
		} else if (frame->record.gpu_ns != PQ_CALL_UNKNOWN) {
			view->values.items[count++] = frame->record.gpu_ns;
			estimated += frame_is_gpu_estimated(frame);
			doubts |= frame->doubts;
		}
	}
	if (count && is_filtered(view))
		reason = "only some functions were recorded";
	view->table.cells[GPU] =
		count && !is_filtered(view)
			? cell_uint(sort_for_percentile(view->values.items, count, 50))
			: cell_null(reason);
	if (2 * estimated <= count)
		return 0;
	view->table.doubts |= doubts;
	return PQ_RESULT_ESTIMATED;
}

static void
fill_work(struct view_state *view, const struct scene *scene)
{
	struct cell *cells = view->table.cells;
	uint64_t uploaded_bytes = 0, compiles = 0;
	size_t count = 0;

	if (is_filtered(view)) {
		cells[DRAWS] = cells[UPLOADED] = cells[COMPILES] =
			cell_null("only some functions were recorded");
		return;
	}
	array_for_each(frame, &scene->frames) {
		view->values.items[count++] = (*frame)->draws;
		uploaded_bytes += (*frame)->uploaded_bytes;
		compiles += (*frame)->compiles;
	}
	cells[DRAWS] = cell_uint(sort_for_percentile(view->values.items, count, 50));
	cells[UPLOADED] = cell_uint(uploaded_bytes);
	cells[COMPILES] = cell_uint(compiles);
}

static int
give_row(struct view_state *view, const struct scene *scene)
{
	struct cell *cells = view->table.cells;
	const struct frame *first = scene->frames.items[0];

	if (!array_reserve(&view->values, scene->frames.count))
		return -ENOMEM;
	cells[SCENE] = cell_uint(scene->number);
	cells[PROCESS] = cell_uint(scene->process);
	cells[WINDOW] = cell_uint(scene->window);
	cells[KIND] = cell_text(scene_kind_get_name(scene->kind));
	cells[FIRST] = cell_uint(first->record.frame);
	cells[LAST] = cell_uint(scene->frames.items[scene->frames.count - 1]->record.frame);
	cells[DURATION] = cell_uint(scene->elapsed_ns);
	cells[FPS] = scene->duration_ns ? cell_real((double)scene->ordinary_count * NS_PER_S /
						    (double)scene->duration_ns)
					: cell_null(NO_ORDINARY_REASON);
	cells[MEDIAN] = cell_or_null(scene->median_ns, NO_ORDINARY_REASON);
	cells[P99] = cell_or_null(scene->p99_ns, NO_ORDINARY_REASON);
	cells[LONGEST] = cell_or_null(scene->max_ns, NO_ORDINARY_REASON);
	cells[STUTTERS] = cell_uint(scene->stutter_count);
	cells[STUTTER_TIME] = cell_uint(scene->stutter_ns);
	cells[START] = cell_of_time(&view->table, frame_get_start_ns(first));
	cells[FRAMES] = cell_uint(scene->frames.count);
	cells[ORDINARY] = cell_uint(scene->ordinary_count);
	cells[DETAILED] = cell_uint(scene->detailed_count);
	if (view->table.visitor.model->has_calls)
		fill_work(view, scene);
	return call_table_add_row(&view->table, &(struct counts){ 0 }, fill_gpu_time(view, scene));
}

static int
compare_numbers(const void *left, const void *right)
{
	return ORDER((*(struct scene *const *)left)->number,
		     (*(struct scene *const *)right)->number);
}

static int
compare_costs(const void *left, const void *right)
{
	return ORDER((*(struct scene *const *)right)->elapsed_ns,
		     (*(struct scene *const *)left)->elapsed_ns);
}

static int
give_rows(void *state)
{
	struct view_state *view = state;
	const struct visitor *visitor = state;
	struct column columns[COLUMN_COUNT];

	int status = calls_check(visitor, false);
	if (status)
		return status;
	memcpy(columns, all_columns, sizeof(columns));
	array_for_each(scene, &visitor->model->scenes.list) {
		if (!array_push(&view->rows, *scene))
			return -ENOMEM;
		columns[PROCESS].is_detail &= (*scene)->process == view->rows.items[0]->process;
		columns[WINDOW].is_detail &= (*scene)->window == 1;
	}
	array_for_each(frame, &visitor->model->frames.list)
		view->table.profiler_ns += (*frame)->profiler_ns;
	if (!view->rows.count && !visitor->request->frames.is_set &&
	    !visitor->request->time_ns.is_set)
		pq_log(visitor->request->context, PQ_LOG_WARNING,
		       "no swap ended a frame, so there are no scenes; --by function has the "
		       "calls");

	size_t count = call_table_sort(&view->table, view->rows.items, view->rows.count,
				       sizeof(struct scene *), compare_costs, compare_numbers);
	status = call_table_begin(&view->table, columns, COLUMN_COUNT);
	for (size_t i = 0; !status && i < count; i++)
		status = give_row(view, view->rows.items[i]);
	return status ? status : call_table_end(&view->table, view->rows.count);
}

static int
begin(void *state)
{
	struct call_table *table = state;
	int status = call_table_init(table, 0);

	table->sorts_by_time |= !table->visitor.request->sort;
	return status;
}

static void
release(void *state)
{
	struct view_state *view = state;

	free(view->rows.items);
	free(view->values.items);
	call_table_release(state);
}

const struct view view_by_scene = {
	.name = "scene",
	.size_bytes = sizeof(struct view_state),
	.needs = MODEL_SCENES,
	.reads_once = true,
	.begin = begin,
	.end = give_rows,
	.release = release,
};
