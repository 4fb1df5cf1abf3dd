/* report --by call. Only the costliest calls are kept, so memory stays flat. */
#include "analysis/calls/site.h"
#include "analysis/calls/table.h"
#include "analysis/model/draw-state.h"
#include "perfquery/gl/enum-names.h"

#define DEFAULT_LIMIT 50000

enum {
	CALL,
	FRAME,
	FUNCTION,
	CPU,
	GPU,
	THREAD_CPU,
	PIXELS,
	SHADER,
	OBJECT,
	LABEL,
	SIZE,
	FORMAT,
	SCOPE,
	COUNT,
	KIND,
	START,
	GPU_START,
	PROCESS,
	THREAD,
	CONTEXT,
	PROGRAM,
	FRAMEBUFFER,
	WIDTH,
	HEIGHT,
	DEPTH,
	BATCH,
	STATE,
	FEATURES,
	SITE,
};

static const struct column columns[] = {
	[CALL] = { "call", NULL, COLUMN_KEY },
	[FRAME] = { "frame", NULL, COLUMN_KEY },
	[FUNCTION] = { "function" },
	[CPU] = { "cpu_ns", "ns" },
	[GPU] = { "gpu_ns", "ns" },
	[THREAD_CPU] = { "thread_cpu_ns", "ns" },
	[PIXELS] = { "pixels" },
	[SHADER] = { "shader" },
	[OBJECT] = { "object" },
	[LABEL] = { "label" },
	[SIZE] = { "size_bytes", "bytes" },
	[FORMAT] = { "format" },
	[SCOPE] = { "scope" },
	[COUNT] = DETAIL_COLUMN("count", NULL),
	[KIND] = DETAIL_COLUMN("kind", NULL),
	[START] = DETAIL_COLUMN("start_ns", "ns"),
	[GPU_START] = DETAIL_COLUMN("gpu_start_ns", "ns"),
	[PROCESS] = DETAIL_COLUMN("process", NULL),
	[THREAD] = DETAIL_COLUMN("thread", NULL),
	[CONTEXT] = DETAIL_COLUMN("context", NULL),
	[PROGRAM] = DETAIL_COLUMN("program", NULL),
	[FRAMEBUFFER] = DETAIL_COLUMN("framebuffer", NULL),
	[WIDTH] = DETAIL_COLUMN("width", NULL),
	[HEIGHT] = DETAIL_COLUMN("height", NULL),
	[DEPTH] = DETAIL_COLUMN("depth", NULL),
	[BATCH] = { "batch" },
	[STATE] = DETAIL_COLUMN("state", NULL),
	[FEATURES] = DETAIL_COLUMN("features", NULL),
	[SITE] = DETAIL_COLUMN("site", NULL),
};

struct kept {
	struct gl_call call;
	struct counts counts;
};

struct view_state {
	struct call_table table;
	ARRAY_OF(struct kept) calls;
	uint64_t seen, summed;
	uint64_t least_ns; /* that a call must cost to be kept */
	char *state_json;  /* of the latest row */
	char features[DRAW_STATE_NAME_BYTES];
	struct pen pen;
};

static int
compare_times(const void *left, const void *right)
{
	const struct gl_call *a = &((const struct kept *)left)->call,
			     *b = &((const struct kept *)right)->call;

	return a->start_ns != b->start_ns ? ORDER(a->start_ns, b->start_ns)
					  : ORDER(a->number, b->number);
}

static uint64_t
get_cost_ns(const struct gl_call *call)
{
	return call_known_or_zero(call->cpu_ns) + call_known_or_zero(call->gpu_ns);
}

static int
compare_costs(const void *left, const void *right)
{
	uint64_t a = get_cost_ns(&((const struct kept *)left)->call);
	uint64_t b = get_cost_ns(&((const struct kept *)right)->call);

	return a != b ? ORDER(b, a) : compare_times(left, right);
}

static void
drop_from(struct view_state *view, size_t count)
{
	while (view->calls.count > count) {
		struct kept *last = &view->calls.items[--view->calls.count];

		view->least_ns = get_cost_ns(&last->call) + 1;
		counts_clear(&last->counts);
	}
}

static int
add_call(void *state, const struct gl_call *call)
{
	struct view_state *view = state;

	view->table.profiler_ns += call->profiler_ns;
	if (!call_is_single(call)) {
		view->summed += call->count;
		return 0;
	}
	view->seen++;
	if (get_cost_ns(call) < view->least_ns)
		return 0;
	if (!array_push(&view->calls, (struct kept){ *call }))
		return -ENOMEM;

	int status = counts_add_call(&view->calls.items[view->calls.count - 1].counts,
				     view->table.sets, call);
	if (view->calls.count >= 2 * view->table.limit) {
		qsort(view->calls.items, view->calls.count, sizeof(struct kept), compare_costs);
		drop_from(view, view->table.limit);
	}
	return status;
}

static struct cell
cell_unless_zero(uint64_t value)
{
	return cell_if_known(value ? value : PQ_CALL_UNKNOWN);
}

static void
fill_gpu_work(const struct call_table *table, const struct gl_call *call)
{
	struct cell *cells = table->cells;

	if (call->is_in_run && call->kind != PQ_CALL_SWAP && call->kind != PQ_CALL_BIND_FRAMEBUFFER)
		cells[GPU] = cell_null("it was timed only with the work around it");
	if (call->gpu_ns == PQ_CALL_UNKNOWN && !call->gap)
		return;
	cells[GPU] = call->doubt ? cell_null(call_doubt_get_reason(call->doubt))
				 : cell_or_null(call->gpu_ns, call_gap_get_reason(call->gap));
	if (call->gpu_start_ns != PQ_CALL_UNKNOWN)
		cells[GPU_START] = cell_of_time(table, call->gpu_start_ns);
	else
		cells[GPU_START] = cell_null(
			call->gap ? call_gap_get_reason(call->gap)
				  : "the GPU's clock could not be matched with the CPU's");
	if (call->kind == PQ_CALL_DRAW &&
	    call_log_get_info(table->visitor.model->log)->thread_flags & PQ_THREAD_COUNTS_PIXELS)
		cells[PIXELS] = cell_or_null(
			call->pixels, call->gap ? call_gap_get_reason(call->gap) : PIXELS_REASON);
}

/* The cells have their texts in the view. */
static int
fill_state(struct view_state *view, const struct gl_call *call)
{
	const struct draw_states *states = view->table.visitor.model->draw_states;
	const char *reason = draw_states_get_reason(states, call);
	struct json json = { &view->pen, .is_spaced = true };
	struct draw_state state;
	size_t size_bytes;

	if (!draw_states_find(states, call, &state)) {
		if (reason)
			view->table.cells[STATE] = cell_null(reason);
		return 0;
	}
	free(view->state_json);
	view->state_json = NULL;

	FILE *file = open_memstream(&view->state_json, &size_bytes);
	if (!file)
		return -ENOMEM;
	pen_init_for_text(&view->pen, file);
	draw_state_write_json(&state, &json, NULL);

	int status = pen_flush(&view->pen);
	if (fclose(file) || status || !view->state_json)
		return -ENOMEM;
	view->table.cells[STATE] = cell_json(view->state_json);
	if (call->kind == PQ_CALL_DRAW)
		view->table.cells[FEATURES] =
			cell_text(draw_state_get_name(&state, view->features));
	return 0;
}

static int
give_row(struct call_table *table, const struct kept *kept)
{
	const struct gl_call *call = &kept->call;
	struct cell *cells = table->cells;
	char shader[SHADER_NAME_BYTES], format[PQ_GL_ENUM_BYTES], site[SITE_JSON_BYTES];
	const char *label = call_log_get_label(table->visitor.model->log, call->label_key);

	cells[CALL] = cell_uint(call->number);
	cells[FRAME] = cell_uint(call->frame);
	cells[FUNCTION] = cell_text(call->function);
	cells[CPU] = cell_or_null(call->cpu_ns,
				  call->is_executed ? EXECUTED_REASON : NOT_REPLAYED_REASON);
	cells[THREAD_CPU] = cell_if_known(call->thread_cpu_ns);
	cells[COUNT] = cell_uint(1);
	cells[KIND] = cell_text(call_kind_get_name(call->kind));
	cells[START] = cell_of_time(table, call->start_ns);
	cells[PROCESS] = cell_uint(call->process);
	cells[THREAD] = cell_uint(call->thread);
	cells[CONTEXT] = cell_unless_zero(call->context);
	cells[PROGRAM] = cell_uint(call->program);
	cells[FRAMEBUFFER] = cell_uint(call->framebuffer);
	cells[OBJECT] = cell_unless_zero(call->object);
	cells[SIZE] = cell_if_known(call->size_bytes);
	cells[WIDTH] = cell_unless_zero(call->width);
	cells[HEIGHT] = cell_unless_zero(call->height);
	cells[DEPTH] = cell_unless_zero(call->depth);
	cells[BATCH] = timeline_find_batch(&table->visitor.model->timeline, call);
	cells[SITE] =
		cell_of_site(stacks_find_site(&table->visitor.model->stacks, call->stack), site);
	fill_gpu_work(table, call);
	if (call->format)
		cells[FORMAT] = cell_text(pq_gl_format_enum(call->format, format));
	if (*call->scope)
		cells[SCOPE] = cell_text(call->scope);
	if (call_kind_is_shaded(call->kind))
		cells[SHADER] = cell_text(call_format_shader(call->shader, shader));
	if (label)
		cells[LABEL] = cell_text(label);
	return call_table_add_row(table, &kept->counts,
				  call->doubt ? 0
					      : call_table_flag_estimate(table, call->gpu_ns,
									 call_get_doubt_ns(call),
									 call_get_doubts(call)));
}

static int
give_rows(void *state)
{
	struct view_state *view = state;
	size_t count = call_table_sort(&view->table, view->calls.items, view->calls.count,
				       sizeof(struct kept), compare_costs, compare_times);

	int status = calls_check(state, true);
	if (!status)
		status = call_table_begin(&view->table, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; !status && i < count; i++) {
		status = fill_state(view, &view->calls.items[i].call);
		status = status ? status : give_row(&view->table, &view->calls.items[i]);
	}
	if (!status && view->summed)
		status = view->table.visitor.sink->note(
			view->table.visitor.sink, "calls_only_in_sums", cell_uint(view->summed));
	return status ? status : call_table_end(&view->table, view->seen);
}

static int
begin(void *state)
{
	return call_table_init(state, DEFAULT_LIMIT);
}

static void
release(void *state)
{
	struct view_state *view = state;

	drop_from(view, 0);
	free(view->calls.items);
	free(view->state_json);
	call_table_release(state);
}

const struct view view_by_call = {
	.name = "call",
	.size_bytes = sizeof(struct view_state),
	.needs = MODEL_TIMELINE | MODEL_DRAW_STATES | MODEL_STACKS,
	.reads_once = true,
	.begin = begin,
	.call = add_call,
	.end = give_rows,
	.release = release,
};
