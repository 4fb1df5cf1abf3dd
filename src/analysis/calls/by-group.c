/* report --by function, shader and scope. */
#include "analysis/calls/scan.h"
#include "util/id-map.h"

enum grouping {
	BY_FUNCTION,
	BY_SHADER,
	BY_SCOPE,
};

enum {
	KEY,
	ABOUT,
	COUNT,
	CPU,
	CPU_PERCENTILES,
	GPU = CPU_PERCENTILES + PERCENTILE_COUNT,
	GPU_PERCENTILES,
	CALLS = GPU_PERCENTILES + PERCENTILE_COUNT,
	GL,
	THREAD_CPU,
	PIXELS,
	SIZE,
	GPU_MISSING,
	PROGRAM,
	COLUMN_COUNT,
};

/* What adds up over calls. */
struct sums {
	uint64_t count;
	uint64_t cpu_ns;
	uint64_t gpu_ns, gpu_count, gpu_missing;
	uint64_t pixels, pixel_count, pixels_missing;
	uint64_t thread_cpu_ns;
	uint64_t size_bytes;
	enum pq_call_gap gap;
};

struct group {
	const char *name; /* of the function or scope */
	uint64_t shader;
	uint32_t program;
	enum pq_call_kind kind;
	uint64_t first_ns;
	uint64_t cost_ns;
	struct sums calls;
	struct call_totals totals;
	struct histogram cpu, gpu; /* of the calls; for a scope, of the passes through it */
};

struct view_state {
	struct call_scan scan;
	enum grouping grouping;
	struct id_map groups;
	ARRAY_OF(struct group *) sorted;
};

static struct group *
obtain_group(struct view_state *view, const char *name, uint64_t shader, uint64_t start_ns)
{
	struct group *group =
		id_map_obtain(&view->groups, name ? (uintptr_t)name : shader, sizeof(*group));

	if (group && (!group->first_ns || start_ns < group->first_ns)) {
		group->name = name;
		group->shader = shader;
		group->first_ns = start_ns;
	}
	return group;
}

static void
add_to_sums(struct sums *sums, const struct gl_call *call)
{
	bool has_gpu_time = call->gpu_ns != PQ_CALL_UNKNOWN;

	sums->count++;
	sums->cpu_ns += call_known_or_zero(call->cpu_ns);
	sums->thread_cpu_ns += call_known_or_zero(call->thread_cpu_ns);
	if (call->kind == PQ_CALL_OTHER)
		return;

	sums->gpu_ns += call_known_or_zero(call->gpu_ns);
	sums->pixels += call_known_or_zero(call->pixels);
	sums->size_bytes += call_known_or_zero(call->size_bytes);
	sums->gpu_count += has_gpu_time;
	sums->gpu_missing += !has_gpu_time && call->gap;
	sums->gap = call->gap ? call->gap : sums->gap;
	if (call->kind == PQ_CALL_DRAW && (has_gpu_time || call->gap))
		++*(call->pixels == PQ_CALL_UNKNOWN ? &sums->pixels_missing : &sums->pixel_count);
}

static bool
add_times(struct group *group, uint64_t cpu_ns, uint64_t gpu_ns)
{
	return (cpu_ns == PQ_CALL_UNKNOWN || histogram_add(&group->cpu, cpu_ns)) &&
	       (gpu_ns == PQ_CALL_UNKNOWN || histogram_add(&group->gpu, gpu_ns));
}

static int
add_call(void *data, const struct gl_call *call)
{
	struct view_state *view = data;
	const char *name = view->grouping == BY_FUNCTION ? call->function
			   : view->grouping == BY_SCOPE	 ? call->scope
							 : NULL;

	if (name ? !*name : call->kind != PQ_CALL_DRAW && call->kind != PQ_CALL_DISPATCH)
		return 0;

	struct group *group = obtain_group(view, name, call->shader, call->start_ns);
	if (!group || (view->grouping != BY_SCOPE && !add_times(group, call->cpu_ns, call->gpu_ns)))
		return -ENOMEM;
	group->kind = call->kind;
	group->program = call->program;
	add_to_sums(&group->calls, call);
	return call_totals_add(&group->totals, &view->scan, call);
}

static int
add_scope(void *data, const struct pq_scope_record *scope, const char *path)
{
	struct group *group = obtain_group(data, path, 0, scope->start_ns);

	return group && add_times(group, scope->cpu_ns, scope->gpu_ns) ? 0 : -ENOMEM;
}

static int
add_inner_scope(struct group *outer, const struct group *inner)
{
	struct sums *to = &outer->calls;
	const struct sums *from = &inner->calls;

	to->count += from->count;
	to->cpu_ns += from->cpu_ns;
	to->gpu_ns += from->gpu_ns;
	to->gpu_count += from->gpu_count;
	to->gpu_missing += from->gpu_missing;
	to->pixels += from->pixels;
	to->pixel_count += from->pixel_count;
	to->pixels_missing += from->pixels_missing;
	to->thread_cpu_ns += from->thread_cpu_ns;
	to->size_bytes += from->size_bytes;
	to->gap = from->gap ? from->gap : to->gap;
	return call_totals_merge(&outer->totals, &inner->totals);
}

static int
compare_names(const void *left, const void *right)
{
	return strcmp((*(struct group *const *)left)->name, (*(struct group *const *)right)->name);
}

/* A scope includes those inside it. By name, each comes before them, while they are still bare. */
static int
nest_scopes(struct group **groups, size_t count)
{
	int status = 0;

	qsort(groups, count, sizeof(struct group *), compare_names);
	for (size_t outer = 0; outer < count; outer++) {
		const char *path = groups[outer]->name;
		size_t length = strlen(path);

		for (size_t i = outer + 1;
		     !status && i < count && !strncmp(groups[i]->name, path, length); i++)
			status = groups[i]->name[length] == '/'
					 ? add_inner_scope(groups[outer], groups[i])
					 : 0;
	}
	return status;
}

static int
compare_times(const void *left, const void *right)
{
	return ORDER((*(struct group *const *)left)->first_ns,
		     (*(struct group *const *)right)->first_ns);
}

static int
compare_costs(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	return a->cost_ns != b->cost_ns ? ORDER(b->cost_ns, a->cost_ns)
					: compare_times(left, right);
}

static int
sort_groups(struct view_state *view)
{
	struct group *group;

	if (!array_reserve(&view->sorted, view->groups.count))
		return -ENOMEM;
	for (size_t at = 0; (group = id_map_next_pointer(&view->groups, &at));)
		view->sorted.items[view->sorted.count++] = group;
	if (view->grouping == BY_SCOPE && nest_scopes(view->sorted.items, view->sorted.count))
		return -ENOMEM;

	array_for_each(each, &view->sorted)
		(*each)->cost_ns = (*each)->cpu.sum + MAX((*each)->gpu.sum, (*each)->calls.gpu_ns);
	qsort(view->sorted.items, view->sorted.count, sizeof(struct group *), compare_costs);
	view->sorted.count = MIN(view->sorted.count, view->scan.limit);
	if (view->scan.sorts_by_time)
		qsort(view->sorted.items, view->sorted.count, sizeof(struct group *),
		      compare_times);
	return 0;
}

/* Returns the row's flags. */
static uint32_t
fill_sums(const struct call_scan *scan, const struct sums *sums)
{
	struct cell *cells = scan->cells;
	bool has_pixels = call_log_get_info(scan->log)->thread_flags & PQ_THREAD_COUNTS_PIXELS;

	if (sums->gpu_count || sums->gpu_missing) {
		cells[GPU] = sums->gpu_count ? cell_uint(sums->gpu_ns)
					     : cell_null(call_gap_get_reason(sums->gap));
		cells[GPU_MISSING] = cell_uint(sums->gpu_missing);
	}
	if (has_pixels && (sums->pixel_count || sums->pixels_missing))
		cells[PIXELS] =
			sums->pixel_count ? cell_uint(sums->pixels) : cell_null(PIXELS_REASON);
	if (sums->thread_cpu_ns)
		cells[THREAD_CPU] = cell_uint(sums->thread_cpu_ns);
	if (sums->size_bytes)
		cells[SIZE] = cell_uint(sums->size_bytes);
	return (sums->gpu_count && sums->gpu_missing) || (sums->pixel_count && sums->pixels_missing)
		       ? PQ_RESULT_INCOMPLETE
		       : 0;
}

static uint32_t
fill_scope(const struct call_scan *scan, const struct group *group)
{
	struct cell *cells = scan->cells;

	cells[COUNT] = cell_uint(group->cpu.count);
	cells[CPU] =
		group->cpu.count ? cell_uint(group->cpu.sum) : cell_null("the scope never ended");
	if (group->calls.count) {
		cells[CALLS] = cell_uint(group->calls.count);
		cells[GL] = cell_uint(group->calls.cpu_ns);
	}
	if (group->gpu.count)
		cells[GPU] = cell_uint(group->gpu.sum);
	else if (!scan->call_count)
		cells[GPU] = cell_null("no pass through the scope has a GPU time");
	return group->gpu.count && group->gpu.count < group->cpu.count ? PQ_RESULT_INCOMPLETE : 0;
}

static int
give_row(struct view_state *view, const struct group *group)
{
	struct cell *cells = view->scan.cells;
	char shader[SHADER_NAME_BYTES];
	uint32_t flags = fill_sums(&view->scan, &group->calls);

	cells[KEY] = cell_text(group->name ? group->name : format_shader(group->shader, shader));
	cells[COUNT] = cell_uint(group->calls.count);
	cells[CPU] = group->cpu.count ? cell_uint(group->cpu.sum) : cell_null(NOT_REPLAYED_REASON);
	fill_percentiles(cells + CPU_PERCENTILES, &group->cpu);
	fill_percentiles(cells + GPU_PERCENTILES, &group->gpu);

	if (view->grouping == BY_SCOPE) {
		flags |= fill_scope(&view->scan, group);
	} else if (view->grouping == BY_FUNCTION) {
		cells[ABOUT] = cell_text(call_kind_get_name(group->kind));
	} else {
		const char *label =
			call_log_get_label(view->scan.log, PQ_LABEL_SHADER, 0, 0, group->shader);

		cells[PROGRAM] = cell_uint(group->program);
		if (label)
			cells[ABOUT] = cell_text(label);
	}
	return call_scan_row(&view->scan, &group->totals, flags);
}

static int
give_rows(struct view_state *view, struct row_sink *sink)
{
	static const char *const keys[] = {
		[BY_FUNCTION] = "function", [BY_SHADER] = "shader", [BY_SCOPE] = "scope"
	};
	bool is_function = view->grouping == BY_FUNCTION;
	const struct column columns[COLUMN_COUNT] = {
		[KEY] = { keys[view->grouping], NULL, COLUMN_KEY },
		[ABOUT] = { is_function ? "kind" : "label", NULL, COLUMN_PLAIN, is_function },
		[COUNT] = { "count" },
		[CPU] = { "cpu_ns", "ns" },
		PERCENTILE_COLUMNS("cpu", false),
		[GPU] = { "gpu_ns", "ns" },
		PERCENTILE_COLUMNS("gpu", false),
		[CALLS] = { "calls" },
		[GL] = { "gl_ns", "ns" },
		[THREAD_CPU] = { "thread_cpu_ns", "ns" },
		[PIXELS] = { "pixels" },
		[SIZE] = { "size_bytes", "bytes", COLUMN_PLAIN, true },
		[GPU_MISSING] = { "gpu_missing", NULL, COLUMN_PLAIN, true },
		[PROGRAM] = { "program" },
	};

	if (sort_groups(view))
		return pq_fail(view->scan.request->context, -ENOMEM, "out of memory");

	int status = call_scan_begin(&view->scan, sink, columns, COLUMN_COUNT);
	for (size_t i = 0; !status && i < view->sorted.count; i++)
		status = give_row(view, view->sorted.items[i]);
	return status ? status : call_scan_end(&view->scan, view->groups.count);
}

static void
destroy_group(void *data)
{
	struct group *group = data;

	histogram_clear(&group->cpu);
	histogram_clear(&group->gpu);
	call_totals_clear(&group->totals);
	free(group);
}

static int
run(const struct view_request *request, struct row_sink *sink, enum grouping grouping)
{
	struct view_state view = { .grouping = grouping };
	const struct call_handlers handlers = { add_call, NULL,
						grouping == BY_SCOPE ? add_scope : NULL, &view };

	int status = call_scan_init(&view.scan, request, &handlers, 0);
	if (!status)
		status = call_scan_read(&view.scan);
	if (!status)
		status = call_scan_check(&view.scan, grouping != BY_SCOPE);
	if (!status && grouping == BY_SCOPE && !view.groups.count)
		pq_log(request->context, PQ_LOG_WARNING,
		       "there are no scopes; a program makes them with glPushDebugGroup");
	if (!status)
		status = give_rows(&view, sink);
	id_map_destroy_all(&view.groups, destroy_group);
	free(view.sorted.items);
	call_scan_close(&view.scan);
	return status;
}

int
calls_by_function(const struct view_request *request, struct row_sink *sink)
{
	return run(request, sink, BY_FUNCTION);
}

int
calls_by_shader(const struct view_request *request, struct row_sink *sink)
{
	return run(request, sink, BY_SHADER);
}

int
calls_by_scope(const struct view_request *request, struct row_sink *sink)
{
	return run(request, sink, BY_SCOPE);
}
