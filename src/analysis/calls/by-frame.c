/* report --by frame: where each frame's time went, and what made the slow ones slow. */
#include <inttypes.h>

#include "analysis/calls/profile.h"
#include "analysis/calls/scan.h"
#include "util/id-map.h"

#define MAX_EPISODES 10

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
};

#define KIND(kind, name) [KINDS + PQ_CALL_##kind] = DETAIL_COLUMN(name "_ns", "ns")

static const struct column columns[KINDS + PQ_CALL_KIND_COUNT] = {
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
};

struct episode {
	const struct call_frame *first, *last;
	uint64_t count;
	uint64_t excess_ns;
};

struct view_state {
	struct call_scan scan;
	struct call_profile *profile;
	struct id_map totals; /* of the frames that have counters */
	ARRAY_OF(const struct call_frame *) rows;
	ARRAY_OF(struct episode) episodes;
	struct histogram durations;
	uint64_t trailing_calls;
};

static int
add_call(void *data, const struct gl_call *call)
{
	struct view_state *view = data;

	if (call->counters || call->earlier_count || call->lacks_counters) {
		struct call_totals *totals = id_map_obtain(
			&view->totals, call_frame_key(call->process, call->frame), sizeof(*totals));
		int status = totals ? call_totals_add(totals, &view->scan, call) : -ENOMEM;
		if (status)
			return status;
	}
	return call_profile_add_call(view->profile, call);
}

static int
add_frame(void *data, const struct pq_frame_record *frame)
{
	return call_profile_add_frame(((struct view_state *)data)->profile, frame);
}

static bool
is_filtered(const struct view_state *view)
{
	return call_log_get_info(view->scan.log)->thread_flags & PQ_THREAD_FILTERED;
}

static const char *
name_cause(const struct view_state *view, const struct call_frame *frame,
	   const struct call_cause *cause, char *text, size_t size)
{
	if (cause->cell)
		return call_cell_describe(cause->cell, frame->record.process, view->scan.log, text,
					  size);
	if (cause->is_profiler)
		return "the profiler";
	return is_filtered(view) ? "the program, or calls that were not recorded"
				 : "the program, between calls";
}

/* Prints the causes for people, and as JSON. */
static void
print_causes(const struct view_state *view, const struct call_frame *frame, FILE *text, FILE *json)
{
	fputc('[', json);
	for (size_t i = 0; i < frame->cause_count; i++) {
		const struct call_cause *cause = &frame->causes[i];
		char buffer[400], excess[32], shader[SHADER_NAME_BYTES];
		const char *name = name_cause(view, frame, cause, buffer, sizeof(buffer));

		output_format_cell(&cell_uint(cause->excess_ns), "ns", excess, sizeof(excess));
		fprintf(text, "%s%s +%s%s", i ? "; " : "", name, excess,
			cause->on_gpu ? " on the GPU" : "");

		fprintf(json, "%s{\"what\": ", i ? ", " : "");
		output_json_string(json, name);
		if (cause->cell) {
			fputs(", \"function\": ", json);
			output_json_string(json, cause->cell->function);
		}
		if (cause->cell && cause->cell->object)
			fprintf(json, ", \"object\": %" PRIu32, cause->cell->object);
		if (cause->cell && cause->cell->shader)
			fprintf(json, ", \"shader\": \"%s\"",
				format_shader(cause->cell->shader, shader));
		fprintf(json, ", \"on\": \"%s\", \"excess_ns\": %" PRIu64 "}",
			cause->on_gpu ? "gpu" : "cpu", cause->excess_ns);
	}
	fputc(']', json);
}

static void
fill_calls(const struct view_state *view, const struct call_frame *frame)
{
	struct cell *cells = view->scan.cells;

	cells[COUNT] = cell_uint(frame->count);
	cells[GL] = cell_uint(frame->gl_ns);
	cells[PROGRAM] = is_filtered(view) ? cell_null("only some functions were recorded")
					   : cell_uint(frame->program_ns);
	cells[PROFILER] = cell_uint(frame->profiler_ns);
	cells[OTHER_THREADS] = cell_uint(frame->other_threads_gl_ns);
	cells[GPU_MISSING] = cell_uint(frame->gpu_missing);
	for (size_t kind = 0; kind < PQ_CALL_KIND_COUNT; kind++)
		cells[KINDS + kind] = cell_uint(frame->kind_ns[kind]);
}

static void
fill_frame(const struct view_state *view, const struct call_frame *frame)
{
	const struct pq_frame_record *record = &frame->record;
	struct cell *cells = view->scan.cells;
	bool is_unfinished = record->flags & PQ_FRAME_UNFINISHED;
	const char *reason = "no swap ended the frame";

	cells[FRAME] = cell_uint(record->frame);
	cells[CPU] = cell_uint(record->duration_ns);
	cells[GPU] = cell_or_null(record->gpu_ns, call_gap_get_reason(frame->gap));
	cells[STUTTER] = cell_bool(frame->is_stutter);
	cells[USUAL] = cell_if_known(frame->usual_ns);
	cells[UNFINISHED] = cell_bool(is_unfinished);
	cells[PROCESS] = cell_uint(record->process);
	cells[START] = cell_uint(record->start_ns -
				 MIN(record->start_ns, pq_reader_get_start_ns(view->scan.reader)));
	if (frame->is_stutter)
		cells[CAUSE] = cell_text("unknown: the frame has no calls");
	if (view->scan.call_count) {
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
give_row(struct view_state *view, const struct call_frame *frame)
{
	const struct call_totals none = { 0 };
	const struct call_totals *totals = id_map_get_pointer(
		&view->totals, call_frame_key(frame->record.process, frame->record.frame));
	bool is_partial = frame->record.gpu_ns != PQ_CALL_UNKNOWN &&
			  (frame->gpu_missing || is_filtered(view));
	/* Room for the most causes, each of a name that needs six bytes for each of its own. */
	char text[CALL_FRAME_MAX_CAUSES * 512], json[CALL_FRAME_MAX_CAUSES * 6 * 1024];

	fill_frame(view, frame);
	if (frame->cause_count) {
		FILE *text_file = fmemopen(text, sizeof(text), "w");
		FILE *json_file = text_file ? fmemopen(json, sizeof(json), "w") : NULL;

		if (json_file) {
			print_causes(view, frame, text_file, json_file);
			fclose(json_file);
		}
		if (text_file)
			fclose(text_file);
		if (!json_file)
			return -ENOMEM;
		view->scan.cells[CAUSE] = cell_text(text);
		view->scan.cells[CAUSES] = cell_json(json);
	}
	return call_scan_row(&view->scan, totals ? totals : &none,
			     is_partial ? PQ_RESULT_INCOMPLETE : 0);
}

static bool
have_same_cause(const struct call_frame *a, const struct call_frame *b)
{
	const struct call_cause *left = &a->causes[0], *right = &b->causes[0];

	if (!left->cell || !right->cell)
		return left->cell == right->cell && left->is_profiler == right->is_profiler;
	return left->cell->function == right->cell->function &&
	       left->cell->object == right->cell->object &&
	       left->cell->shader == right->cell->shader;
}

static bool
add_stutter(struct view_state *view, const struct call_frame *frame)
{
	struct episode *episode = NULL;

	for (size_t i = view->episodes.count;
	     !episode && i-- && view->episodes.count - i <= EPISODE_GAP + 1;) {
		const struct call_frame *last = view->episodes.items[i].last;

		if (last->record.process == frame->record.process &&
		    frame->record.frame - last->record.frame <= EPISODE_GAP + 1 &&
		    have_same_cause(last, frame))
			episode = &view->episodes.items[i];
	}
	if (!episode) {
		if (!array_push(&view->episodes, (struct episode){ .first = frame }))
			return false;
		episode = &view->episodes.items[view->episodes.count - 1];
	}
	episode->last = frame;
	episode->count++;
	episode->excess_ns += frame->record.duration_ns - frame->usual_ns;
	return true;
}

/* What follows a process's last swap is no frame. It is the only row of one that never swaps. */
static bool
choose_rows(struct view_state *view, const struct call_frame *frames, size_t count)
{
	for (const struct call_frame *frame = frames; frame < frames + count; frame++) {
		const struct pq_frame_record *record = &frame->record;
		bool is_last =
			frame + 1 == frames + count || frame[1].record.process != record->process;

		if (!call_scan_includes(&view->scan, record->frame, record->start_ns))
			continue;
		view->scan.profiler_ns += frame->profiler_ns;
		if (record->flags & PQ_FRAME_UNFINISHED && record->frame && is_last)
			view->trailing_calls += frame->count;
		else if (!array_push(&view->rows, frame) ||
			 !histogram_add(&view->durations, record->duration_ns) ||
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
	const struct call_frame *first = episode->first;
	char frames[64], excess[32], usual[32], cause[400], line[700];

	snprintf(frames, sizeof(frames),
		 episode->count > 1 ? "frames %" PRIu32 "-%" PRIu32 " (%" PRIu64 ")"
				    : "frame %" PRIu32,
		 first->record.frame, episode->last->record.frame, episode->count);
	output_format_cell(&cell_uint(episode->excess_ns / episode->count), "ns", excess,
			   sizeof(excess));
	output_format_cell(&cell_uint(first->usual_ns), "ns", usual, sizeof(usual));
	snprintf(line, sizeof(line), "%s: %s over the usual %s%s%s%s", frames, excess, usual,
		 first->cause_count ? ", most of all in " : "",
		 first->cause_count ? name_cause(view, first, first->causes, cause, sizeof(cause))
				    : "",
		 first->causes[0].on_gpu ? ", on the GPU" : "");
	return view->scan.sink->note(view->scan.sink, "stutters[]", cell_text(line));
}

static int
give_notes(struct view_state *view)
{
	static const struct column percentiles[] = { PERCENTILE_COLUMNS("frame", false) };
	struct row_sink *sink = view->scan.sink;
	struct cell cells[PERCENTILE_COUNT];
	int status = 0;

	fill_percentiles(cells, &view->durations);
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
	return ORDER((*(struct call_frame *const *)left)->record.start_ns,
		     (*(struct call_frame *const *)right)->record.start_ns);
}

static int
compare_costs(const void *left, const void *right)
{
	return ORDER((*(struct call_frame *const *)right)->record.duration_ns,
		     (*(struct call_frame *const *)left)->record.duration_ns);
}

static int
give_rows(struct view_state *view, struct row_sink *sink)
{
	const struct call_frame *frames;
	size_t count;

	view->scan.profiler_ns = 0;
	if (call_profile_finish(view->profile, &frames, &count) || !array_reserve(&view->rows, 1) ||
	    !choose_rows(view, frames, count))
		return pq_fail(view->scan.request->context, -ENOMEM, "out of memory");

	count = MIN(view->rows.count, view->scan.limit);
	qsort(view->rows.items, view->rows.count, sizeof(struct call_frame *), compare_costs);
	if (view->scan.sorts_by_time)
		qsort(view->rows.items, count, sizeof(struct call_frame *), compare_times);

	int status = call_scan_begin(&view->scan, sink, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; !status && i < count; i++)
		status = give_row(view, view->rows.items[i]);
	if (!status)
		status = give_notes(view);
	return status ? status : call_scan_end(&view->scan, view->rows.count);
}

static void
destroy_totals(void *totals)
{
	call_totals_clear(totals);
	free(totals);
}

int
calls_by_frame(const struct view_request *request, struct row_sink *sink)
{
	struct view_state view = { .profile = call_profile_create() };
	const struct call_handlers handlers = { add_call, add_frame, NULL, &view };

	if (!view.profile)
		return pq_fail(request->context, -ENOMEM, "out of memory");

	int status = call_scan_init(&view.scan, request, &handlers, 0);
	/* Frames outside the range still tell what is usual. */
	view.scan.passes_all = true;
	if (!status)
		status = call_scan_read(&view.scan);
	if (!status)
		status = call_scan_check(&view.scan, false);
	if (!status)
		status = give_rows(&view, sink);
	id_map_destroy_all(&view.totals, destroy_totals);
	histogram_clear(&view.durations);
	free(view.rows.items);
	free(view.episodes.items);
	call_profile_destroy(view.profile);
	call_scan_close(&view.scan);
	return status;
}
