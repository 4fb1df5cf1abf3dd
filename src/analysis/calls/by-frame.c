/* report --by frame: where each frame's time went, and what made the slow ones slow. */
#include <inttypes.h>

#include "analysis/calls/table.h"
#include "analysis/format/json.h"

#define MAX_EPISODES 10
#define CAUSE_BYTES 512

/* Stutters with one cause and no more ordinary frames than this between them are told as one. */
#define EPISODE_GAP 3

enum {
	FRAME,
	CPU,
	GL,
	PROGRAM,
	PROFILER,
	GPU,
	DRIVER_CPU,
	DISPLAY_CPU,
	COUNT,
	CAUSE,
	STUTTER,
	CAUSES,
	USUAL,
	UNFINISHED,
	PROCESS,
	START,
	THREAD_CPU,
	OTHER_THREADS,
	GPU_MISSING,
	KINDS,
	SCENE = KINDS + PQ_CALL_KIND_COUNT,
	WINDOW,
	OTHER_WINDOWS,
	DETAILED,
	DRAWS,
	UPLOADED,
	COMPILES,
	GPU_IDLE,
	NOTE,
	COLUMN_COUNT,
};

#define KIND(kind, name) [KINDS + PQ_CALL_##kind] = DETAIL_COLUMN(name "_ns", "ns")

static const struct column columns[COLUMN_COUNT] = {
	[FRAME] = { "frame", NULL, COLUMN_KEY },
	[CPU] = { "cpu_ns", "ns" },
	[GL] = { "gl_ns", "ns" },
	[PROGRAM] = { "program_ns", "ns" },
	[PROFILER] = { "profiler_ns", "ns" },
	[GPU] = { "gpu_ns", "ns" },
	[DRIVER_CPU] = { "driver_cpu_ns", "ns" },
	[DISPLAY_CPU] = { "display_cpu_ns", "ns" },
	[COUNT] = { "count" },
	[CAUSE] = { "cause" },
	[STUTTER] = DETAIL_COLUMN("stutter", NULL),
	[CAUSES] = DETAIL_COLUMN("causes", NULL),
	[USUAL] = DETAIL_COLUMN("usual_ns", "ns"),
	[UNFINISHED] = DETAIL_COLUMN("unfinished", NULL),
	[PROCESS] = DETAIL_COLUMN("process", NULL),
	[START] = DETAIL_COLUMN("start_ns", "ns"),
	[THREAD_CPU] = DETAIL_COLUMN("thread_cpu_ns", "ns"),
	[OTHER_THREADS] = DETAIL_COLUMN("other_threads_gl_ns", "ns"),
	[GPU_MISSING] = DETAIL_COLUMN("gpu_missing", NULL),
	KIND(OTHER, "other"),
	KIND(DRAW, "draw"),
	KIND(CLEAR, "clear"),
	KIND(BLIT, "blit"),
	KIND(DISPATCH, "dispatch"),
	KIND(TEXTURE_UPLOAD, "texture_upload"),
	KIND(BUFFER_UPLOAD, "buffer_upload"),
	KIND(BIND_FRAMEBUFFER, "bind_framebuffer"),
	KIND(SWAP, "swap"),
	KIND(COMPILE, "compile"),
	KIND(WAIT, "wait"),
	[SCENE] = DETAIL_COLUMN("scene", NULL),
	[WINDOW] = DETAIL_COLUMN("window", NULL),
	[OTHER_WINDOWS] = { "other_windows_ns", "ns" },
	[DETAILED] = DETAIL_COLUMN("detailed", NULL),
	[DRAWS] = DETAIL_COLUMN("draws", NULL),
	[UPLOADED] = DETAIL_COLUMN("uploaded_bytes", "bytes"),
	[COMPILES] = DETAIL_COLUMN("compiles", NULL),
	[GPU_IDLE] = DETAIL_COLUMN("gpu_idle_ns", "ns"),
	[NOTE] = { "note" },
};

struct episode {
	const struct frame *first, *last;
	uint64_t count;
	uint64_t excess_ns;
};

struct view_state {
	struct call_table table;
	ARRAY_OF(const struct frame *) rows;
	ARRAY_OF(struct episode) episodes;
	struct histogram durations;
	uint64_t trailing_calls;
};

static bool
is_filtered(const struct view_state *view)
{
	return call_log_get_info(view->table.visitor.model->log)->thread_flags & PQ_THREAD_FILTERED;
}

static const char *
name_cause(const struct view_state *view, const struct frame_cause *cause, char *text, size_t size)
{
	if (!cause->cost && !cause->is_other_window && !cause->scope && is_filtered(view))
		return "the program, or calls that were not recorded";
	return frame_cause_describe(cause, text, size);
}

static void
write_scope(struct json *json, const char *key, const char *path)
{
	char text[CAUSE_BYTES];
	size_t length = path ? strnlen(path, sizeof(text) - 1) : 0;

	while (length && (path[length] & 0xc0) == 0x80)
		length--;
	if (path && snprintf(text, sizeof(text), "%.*s", (int)length, path) >= 0)
		json_text(json, key, text);
}

static void
write_cause(struct json *json, const struct frame *frame, const struct frame_cause *cause,
	    const char *name)
{
	const struct frame_cost *cost = cause->cost, *call = cause->is_whole_pass ? NULL : cost;
	char shader[SHADER_NAME_BYTES], text[CAUSE_BYTES];

	snprintf(text, sizeof(text), "%s", call ? call->function : "");
	json_begin(json, NULL, '{');
	json_text(json, "what", name);
	if (call)
		json_text(json, "function", text);
	if (call && call->object)
		json_uint(json, "object", call->object);
	if (call && call->shader)
		json_text(json, "shader", call_format_shader(call->shader, shader));
	if (cost && cost->is_in_pass)
		json_text(json, "pass", frame_cost_name_pass(cost, text, 128));
	write_scope(json, "scope", cause->scope);
	write_scope(json, "other_scope", cause->other_scope);
	json_text(json, "on", cause->on_gpu ? "gpu" : "cpu");
	if (cause->frames_back)
		json_uint(json, "frame", frame->record.frame - cause->frames_back);
	json_uint(json, "excess_ns", cause->excess_ns);
	json_end(json, '}');
}

/* For people in @text, and as JSON in @pen. Names are cut, so both have room. */
static void
fill_causes(const struct view_state *view, const struct frame *frame,
	    char text[FRAME_MAX_CAUSES * CAUSE_BYTES], struct pen *pen)
{
	struct json json = { pen, .is_spaced = true };

	pen_init(pen, NULL);
	view->table.cells[CAUSE] = cell_text(text);
	view->table.cells[CAUSES] = cell_json(pen->text);
	json_begin(&json, NULL, '[');
	for (size_t i = 0; i < frame->details->cause_count; i++) {
		const struct frame_cause *cause = &frame->details->causes[i];
		char buffer[400], excess[32];
		const char *name = name_cause(view, cause, buffer, sizeof(buffer));

		output_format_cell(&cell_uint(cause->excess_ns), "ns", excess, sizeof(excess));
		text += snprintf(text, CAUSE_BYTES, "%s%s +%s%s", i ? "; " : "", name, excess,
				 cause->on_gpu ? " on the GPU" : "");
		write_cause(&json, frame, cause, name);
	}
	json_end(&json, ']');
	pen_put_char(pen, '\0');
}

static void
fill_calls(const struct view_state *view, const struct frame *frame)
{
	struct cell *cells = view->table.cells;

	cells[COUNT] = cell_uint(frame->count);
	cells[GL] = cell_uint(frame->gl_ns);
	cells[PROGRAM] = is_filtered(view) ? cell_null("only some functions were recorded")
					   : cell_uint(frame_get_program_ns(frame));
	cells[PROFILER] = cell_uint(frame->profiler_ns);
	cells[OTHER_THREADS] = cell_uint(frame->details->other_threads_gl_ns);
	cells[GPU_MISSING] = cell_uint(frame->gpu_missing);
	cells[DRAWS] = cell_uint(frame->draws);
	cells[UPLOADED] = cell_uint(frame->uploaded_bytes);
	cells[COMPILES] = cell_uint(frame->compiles);
	if (is_filtered(view))
		cells[DRAWS] = cells[UPLOADED] = cells[COMPILES] = cells[PROGRAM];
	if (frame->gpu_idle_ns)
		cells[GPU_IDLE] = cell_uint(frame->gpu_idle_ns);
	for (size_t kind = 0; kind < PQ_CALL_KIND_COUNT; kind++)
		cells[KINDS + kind] = cell_uint(frame->details->kind_ns[kind]);
}

static void
fill_scene(struct cell *cells, const struct frame *frame)
{
	cells[SCENE] = cell_uint(frame->scene->number);
	cells[WINDOW] = cell_uint(frame->window);
	if (frame_get_other_windows_ns(frame))
		cells[OTHER_WINDOWS] = cell_uint(frame_get_other_windows_ns(frame));
	if (frame_is_detailed(frame))
		cells[NOTE] = cell_text("detailed");
	else if (frame->is_time_unsure)
		cells[NOTE] = cell_text("disturbed");
	else if (frame->scene->kind != SCENE_STEADY)
		cells[NOTE] = cell_text(scene_kind_get_name(frame->scene->kind));
}

static void
fill_frame(const struct view_state *view, const struct frame *frame)
{
	const struct pq_frame_record *record = &frame->record;
	struct cell *cells = view->table.cells;
	bool is_unfinished = !frame_is_whole(frame);
	const char *reason = "no swap ended the frame";

	cells[FRAME] = cell_uint(record->frame);
	cells[CPU] = cell_uint(frame->duration_ns);
	cells[GPU] = cell_or_null(record->gpu_ns, call_gap_get_reason(frame->gap));
	cells[STUTTER] = cell_bool(frame->is_stutter);
	cells[USUAL] = cell_if_known(frame->usual_ns);
	cells[UNFINISHED] = cell_bool(is_unfinished);
	cells[PROCESS] = cell_uint(record->process);
	cells[START] = cell_of_time(&view->table, frame_get_start_ns(frame));
	cells[DETAILED] = cell_bool(frame_is_detailed(frame));
	if (frame->scene)
		fill_scene(cells, frame);
	if (frame->is_stutter)
		cells[CAUSE] =
			cell_text("unknown: the frame has no calls, and no scope holds the time");
	if (view->table.visitor.model->has_calls) {
		cells[THREAD_CPU] = cell_or_null(record->thread_cpu_ns, reason);
		cells[DRIVER_CPU] = cell_or_null(record->driver_cpu_ns, reason);
		cells[DISPLAY_CPU] = cell_or_null(
			record->display_cpu_ns,
			is_unfinished ? reason
				      : "no local display server was known when the frame began");
	}
	if (frame->count || is_filtered(view))
		fill_calls(view, frame);
}

static int
give_row(struct view_state *view, const struct frame *frame)
{
	struct call_table *table = &view->table;
	char text[FRAME_MAX_CAUSES * CAUSE_BYTES];
	struct pen pen;
	uint32_t flags = 0;

	fill_frame(view, frame);
	if (frame->details->cause_count)
		fill_causes(view, frame, text, &pen);
	table->lacking[LACK_GPU_TIMES] += frame->gpu_missing;
	table->gaps |= frame->gaps;
	if (frame->record.gpu_ns != PQ_CALL_UNKNOWN) {
		table->lacking[LACK_FUNCTIONS]++;
		flags = call_table_flag(table, LACK_GPU_TIMES, frame->gpu_missing) |
			call_table_flag(table, LACK_FUNCTIONS, is_filtered(view));
		flags |= call_table_flag_estimate(table, frame->record.gpu_ns, frame->gpu_doubt_ns,
						  frame->doubts);
	}
	return call_table_add_row(table, &frame->counts, flags);
}

static bool
add_stutter(struct view_state *view, const struct frame *frame)
{
	struct episode *episode = NULL;

	for (size_t i = view->episodes.count;
	     !episode && i-- && view->episodes.count - i <= EPISODE_GAP + 1;) {
		const struct frame *last = view->episodes.items[i].last;

		if (last->record.process == frame->record.process &&
		    frame->record.frame - last->record.frame <= EPISODE_GAP + 1 &&
		    frame_cause_is_same(last->details->causes, frame->details->causes))
			episode = &view->episodes.items[i];
	}
	if (!episode) {
		if (!array_push(&view->episodes, (struct episode){ .first = frame }))
			return false;
		episode = &view->episodes.items[view->episodes.count - 1];
	}
	episode->last = frame;
	episode->count++;
	episode->excess_ns += frame_get_excess_ns(frame);
	return true;
}

/* What follows a process's last swap is no frame. It is the only row of one that never swaps. */
static bool
choose_rows(struct view_state *view)
{
	array_for_each(each, &view->table.visitor.model->frames.list) {
		const struct frame *frame = *each;

		view->table.profiler_ns += frame->profiler_ns;
		if (frame->is_trailing)
			view->trailing_calls += frame->count;
		else if (!array_push(&view->rows, frame) ||
			 (!frame_is_detailed(frame) && !frame->is_time_unsure &&
			  frame_is_whole(frame) == frame->has_record &&
			  !histogram_add(&view->durations, frame->duration_ns)) ||
			 (frame->is_stutter && !add_stutter(view, frame)))
			return false;
	}
	return true;
}

static int
compare_episodes(const void *left, const void *right)
{
	return ORDER(((const struct episode *)right)->excess_ns,
		     ((const struct episode *)left)->excess_ns);
}

static int
give_episode(const struct view_state *view, const struct episode *episode)
{
	const struct frame *first = episode->first;
	char frames[64], excess[32], usual[32], cause[400], line[700];

	snprintf(frames, sizeof(frames),
		 episode->count > 1 ? "frames %" PRIu32 "-%" PRIu32 " (%" PRIu64 ")"
				    : "frame %" PRIu32,
		 first->record.frame, episode->last->record.frame, episode->count);
	output_format_cell(&cell_uint(episode->excess_ns / episode->count), "ns", excess,
			   sizeof(excess));
	output_format_cell(&cell_uint(first->usual_ns), "ns", usual, sizeof(usual));
	snprintf(line, sizeof(line), "%s: %s over the usual %s%s%s%s", frames, excess, usual,
		 first->details->cause_count ? ", most of all in " : "",
		 first->details->cause_count
			 ? name_cause(view, first->details->causes, cause, sizeof(cause))
			 : "",
		 first->details->causes[0].on_gpu ? ", on the GPU" : "");
	return view->table.visitor.sink->note(view->table.visitor.sink, "stutters[]",
					      cell_text(line));
}

static int
give_notes(struct view_state *view)
{
	static const struct column percentiles[] = { PERCENTILE_COLUMNS("frame") };
	struct row_sink *sink = view->table.visitor.sink;
	struct cell cells[PERCENTILE_COUNT];
	int status = 0;

	fill_percentiles(cells, &view->durations, 0);
	for (size_t i = 0; !status && view->durations.count && i < PERCENTILE_COUNT; i++)
		status = sink->note(sink, percentiles[i].name, cells[i]);
	if (!status && view->trailing_calls)
		status =
			sink->note(sink, "calls_after_last_frame", cell_uint(view->trailing_calls));
	if (view->episodes.count)
		qsort(view->episodes.items, view->episodes.count, sizeof(struct episode),
		      compare_episodes);
	for (size_t i = 0; !status && i < MIN(view->episodes.count, MAX_EPISODES); i++)
		status = give_episode(view, &view->episodes.items[i]);
	return status;
}

static int
compare_times(const void *left, const void *right)
{
	return ORDER((*(struct frame *const *)left)->record.start_ns,
		     (*(struct frame *const *)right)->record.start_ns);
}

/* The program's slow frames come before those that measuring slowed. */
static int
compare_costs(const void *left, const void *right)
{
	const struct frame *a = *(struct frame *const *)left, *b = *(struct frame *const *)right;

	if (frame_is_detailed(a) != frame_is_detailed(b))
		return ORDER(frame_is_detailed(a), frame_is_detailed(b));
	return ORDER(b->duration_ns, a->duration_ns);
}

static int
give_rows(void *state)
{
	struct view_state *view = state;

	int status = calls_check(state, false);
	if (status || !choose_rows(view))
		return status ? status : -ENOMEM;

	size_t count = call_table_sort(&view->table, view->rows.items, view->rows.count,
				       sizeof(struct frame *), compare_costs, compare_times);
	view->table.sets = &view->table.visitor.model->frames.sets;
	status = call_table_begin(&view->table, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; !status && i < count; i++)
		status = give_row(view, view->rows.items[i]);
	if (!status)
		status = give_notes(view);
	return status ? status : call_table_end(&view->table, view->rows.count);
}

static int
begin(void *state)
{
	return call_table_init(state, 0);
}

static void
release(void *state)
{
	struct view_state *view = state;

	histogram_clear(&view->durations);
	free(view->rows.items);
	free(view->episodes.items);
	call_table_release(state);
}

const struct view view_by_frame = {
	.name = "frame",
	.size_bytes = sizeof(struct view_state),
	.needs = MODEL_FRAME_DETAILS | MODEL_FRAME_COUNTS | MODEL_SCENES,
	.reads_once = true,
	.begin = begin,
	.end = give_rows,
	.release = release,
};
