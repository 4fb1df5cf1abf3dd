/* report --by function, shader, pass and scope. */
#include "analysis/calls/table.h"
#include "analysis/model/draw-state.h"
#include "analysis/model/passes.h"
#include "util/id-map.h"

enum grouping {
	BY_FUNCTION,
	BY_SHADER,
	BY_PASS,
	BY_SCOPE,
};

enum {
	KEY,
	ABOUT,
	COUNT,
	CPU,
	CPU_PERCENTILES,
	GPU = CPU_PERCENTILES + PERCENTILE_COUNT,
	GPU_SHARE,
	GPU_PERCENTILES,
	CALLS = GPU_PERCENTILES + PERCENTILE_COUNT,
	GL,
	THREAD_CPU,
	PIXELS,
	SIZE,
	GPU_MISSING,
	GPU_IDLE,
	PROGRAM,
	FRAMEBUFFER,
	PROCESS,
	COMPILED,
	COLUMN_COUNT,
};

/* What adds up over calls. */
struct sums {
	uint64_t count, executed_count;
	uint64_t cpu_ns, cpu_count;
	uint64_t gpu_ns, gpu_count, gpu_missing;
	uint64_t gpu_idle_ns, doubt_ns;
	uint32_t doubts; /* a bit for each enum pq_gpu_doubt behind those */
	uint64_t light_cpu_max_ns, light_gpu_max_ns; /* of single calls, which no histogram has */
	struct {
		uint64_t count, gpu_ns;
	} light, detailed; /* the work in passes; the second without start-up's, which is its own */
	uint64_t pixels, pixel_count, pixels_missing;
	uint64_t thread_cpu_ns;
	uint64_t size_bytes;
	enum pq_call_gap gap;
};

struct group {
	const char *name; /* of the function or scope */
	uint64_t shader, label_key;
	uint32_t program;
	struct pass pass;
	enum pq_call_kind kind;
	uint64_t first_ns;
	uint64_t last_first_ns; /* of the program that began last, whose name it has */
	uint64_t cost_ns;
	struct sums calls;
	struct counts counts;
	struct histogram cpu, gpu; /* of the calls; for a scope, of the passes through it */
	uint64_t unresolved_count; /* of the GPU's times there: the shortest */
};

struct view_state {
	struct call_table table;
	enum grouping grouping;
	uint64_t gpu_ns; /* of all calls */
	struct id_map groups;
	ARRAY_OF(struct group *) sorted;
};

static struct group *
obtain_group(struct view_state *view, const char *name, uint64_t key, uint64_t start_ns)
{
	struct group *group =
		id_map_obtain(&view->groups, name ? (uintptr_t)name : key, sizeof(*group));

	if (group && (!group->first_ns || start_ns < group->first_ns)) {
		group->name = name;
		group->first_ns = start_ns;
	}
	return group;
}

static void
add_to_sums(struct call_table *table, struct sums *sums, const struct gl_call *call)
{
	bool has_gpu_time = call->gpu_ns != PQ_CALL_UNKNOWN;

	sums->count += call->count;
	sums->executed_count += call->is_executed ? call->count : 0;
	sums->cpu_ns += call_known_or_zero(call->cpu_ns);
	sums->cpu_count += call->cpu_ns != PQ_CALL_UNKNOWN;
	if (call->is_light && call_is_single(call)) {
		sums->light_cpu_max_ns =
			MAX(sums->light_cpu_max_ns, call_known_or_zero(call->cpu_ns));
		sums->light_gpu_max_ns =
			MAX(sums->light_gpu_max_ns, call_known_or_zero(call->gpu_ns));
	}
	sums->thread_cpu_ns += call_known_or_zero(call->thread_cpu_ns);
	if (call->kind == PQ_CALL_OTHER && !call->is_executed)
		return;

	sums->gpu_ns += call_known_or_zero(call->gpu_ns);
	sums->pixels += call_known_or_zero(call->pixels);
	sums->size_bytes += call_known_or_zero(call->size_bytes);
	sums->gpu_count += has_gpu_time;
	sums->gpu_idle_ns += call->gpu_idle_ns;
	sums->doubt_ns += call_get_doubt_ns(call);
	sums->doubts |= call_get_doubts(call);
	if (call_is_in_pass(call) && (call->is_light || call->frame)) {
		__typeof__(sums->light) *work = call->is_light ? &sums->light : &sums->detailed;

		work->count += call->count;
		work->gpu_ns += call_known_or_zero(call->gpu_ns);
	}
	if (!has_gpu_time && call->gap) {
		sums->gpu_missing += MAX(call->count, 1);
		table->gaps |= 1u << call->gap;
	}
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
add_call(void *state, const struct gl_call *call)
{
	struct view_state *view = state;
	const char *name = view->grouping == BY_FUNCTION ? call->function
			   : view->grouping == BY_SCOPE	 ? call->scope
							 : NULL;

	view->table.profiler_ns += call->profiler_ns;
	view->gpu_ns += call_known_or_zero(call->gpu_ns);
	if (name			? !*name
	    : view->grouping == BY_PASS ? !call_is_in_pass(call)
					: !call_kind_is_shaded(call->kind))
		return 0;

	const struct pass pass =
		view->grouping == BY_PASS ? pass_of_call(call) : (struct pass){ 0 };
	struct group *group =
		obtain_group(view, name,
			     view->grouping == BY_PASS ? pass_get_key(&pass)
						       : hash_u64(call->shader, call->label_key),
			     call->start_ns);
	if (!group || (view->grouping != BY_SCOPE && !call->is_light && call->count &&
		       !add_times(group, call->cpu_ns, call->gpu_ns)))
		return -ENOMEM;
	group->unresolved_count += view->grouping != BY_SCOPE && !call->is_light && call->count &&
				   call->doubt == PQ_DOUBT_TOO_SHORT;
	group->pass = pass;
	group->kind = call->kind;
	group->shader = call->shader;
	group->label_key = call->label_key;
	group->program = call->program;
	add_to_sums(&view->table, &group->calls, call);
	group->counts.has_failed_call |= call->is_counted_with_pass && view->grouping != BY_PASS;
	return call_wants_counts(call) ? counts_add_call(&group->counts, view->table.sets, call)
				       : 0;
}

static int
add_scope(void *state, const struct pq_scope_record *scope, const char *path)
{
	struct group *group = obtain_group(state, path, 0, scope->start_ns);

	return group && add_times(group, scope->cpu_ns, scope->gpu_ns) ? 0 : -ENOMEM;
}

static int
add_value(void *state, const struct call_value *value)
{
	struct view_state *view = state;

	if (!*value->scope)
		return 0;

	struct group *group = obtain_group(view, value->scope, 0, value->start_ns);
	return group && values_add(&group->counts.values, &view->table.sets->value_names, value)
		       ? 0
		       : -ENOMEM;
}

static int
add_calls_of(struct group *outer, const struct group *inner)
{
	struct sums *to = &outer->calls;
	const struct sums *from = &inner->calls;

	to->count += from->count;
	to->executed_count += from->executed_count;
	to->cpu_ns += from->cpu_ns;
	to->cpu_count += from->cpu_count;
	to->gpu_idle_ns += from->gpu_idle_ns;
	to->doubt_ns += from->doubt_ns;
	to->doubts |= from->doubts;
	to->light_cpu_max_ns = MAX(to->light_cpu_max_ns, from->light_cpu_max_ns);
	to->light_gpu_max_ns = MAX(to->light_gpu_max_ns, from->light_gpu_max_ns);
	to->light.count += from->light.count;
	to->light.gpu_ns += from->light.gpu_ns;
	to->detailed.count += from->detailed.count;
	to->detailed.gpu_ns += from->detailed.gpu_ns;
	to->gpu_ns += from->gpu_ns;
	to->gpu_count += from->gpu_count;
	to->gpu_missing += from->gpu_missing;
	to->pixels += from->pixels;
	to->pixel_count += from->pixel_count;
	to->pixels_missing += from->pixels_missing;
	to->thread_cpu_ns += from->thread_cpu_ns;
	to->size_bytes += from->size_bytes;
	to->gap = from->gap ? from->gap : to->gap;
	return counts_merge(&outer->counts, &inner->counts) ? 0 : -ENOMEM;
}

static int
compare_names(const void *left, const void *right)
{
	return strcmp((*(struct group *const *)left)->name, (*(struct group *const *)right)->name);
}

/* Each scope on the way to @outer must end where it does on the way to @inner, which is longer. */
static bool
is_inside(const char *inner, const char *outer)
{
	size_t end = 0, inner_end = 0;

	while (outer[end] && end == inner_end) {
		inner_end = call_scope_next_end(inner, end);
		end = call_scope_next_end(outer, end);
	}
	return end == inner_end && inner[end];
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
			status = is_inside(groups[i]->name, path)
					 ? add_calls_of(groups[outer], groups[i])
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

static void
destroy_group(void *data)
{
	struct group *group = data;

	histogram_clear(&group->cpu);
	histogram_clear(&group->gpu);
	counts_clear(&group->counts);
	free(group);
}

static const char *
get_label(const struct view_state *view, const struct group *group)
{
	return call_log_get_label(view->table.visitor.model->log, group->label_key);
}

static bool
join(struct group *group, const struct group *other)
{
	if (other->first_ns > group->last_first_ns) {
		group->last_first_ns = other->first_ns;
		group->program = other->program;
	}
	group->first_ns = group->first_ns ? MIN(group->first_ns, other->first_ns) : other->first_ns;
	group->shader = other->shader;
	group->label_key = other->label_key;
	group->pass = other->pass;
	group->unresolved_count += other->unresolved_count;
	return histogram_merge(&group->cpu, &other->cpu) &&
	       histogram_merge(&group->gpu, &other->gpu) && !add_calls_of(group, other);
}

/* Programs with one source and label are one row, as are such targets. Labels are known only now.
 */
static bool
join_by_label(struct view_state *view)
{
	const struct call_log *log = view->table.visitor.model->log;
	struct id_map parts = view->groups;
	const struct group *part;
	bool has_memory = true;

	view->groups = (struct id_map){ 0 };
	for (size_t at = 0; has_memory && (part = id_map_next_pointer(&parts, &at));) {
		uint64_t key = view->grouping == BY_PASS
				       ? pass_get_final_key(&part->pass, log)
				       : call_shader_key(part->shader, get_label(view, part));
		struct group *group = id_map_obtain(&view->groups, key, sizeof(*group));

		has_memory = group && join(group, part);
	}
	id_map_destroy_all(&parts, destroy_group);
	return has_memory;
}

/* Timing each draw changes what it takes, so those of detailed frames count as much as the others.
 */
static void
price_detailed_work(struct view_state *view, struct sums *sums)
{
	if (!sums->light.count || !sums->light.gpu_ns || sums->gpu_missing)
		return;

	uint64_t priced_ns = (uint64_t)((double)sums->light.gpu_ns / (double)sums->light.count *
					(double)sums->detailed.count);
	sums->gpu_ns += priced_ns - sums->detailed.gpu_ns;
	view->gpu_ns += priced_ns - sums->detailed.gpu_ns;
	sums->doubt_ns +=
		MAX(priced_ns, sums->detailed.gpu_ns) - MIN(priced_ns, sums->detailed.gpu_ns);
	sums->doubts |= sums->detailed.count ? 1u << PQ_DOUBT_DETAILED : 0;
}

static int
sort_groups(struct view_state *view)
{
	uint64_t *lacking = view->table.lacking;
	struct group *group;

	if (((view->grouping == BY_SHADER || view->grouping == BY_PASS) && !join_by_label(view)) ||
	    !array_reserve(&view->sorted, view->groups.count))
		return -ENOMEM;
	for (size_t at = 0; (group = id_map_next_pointer(&view->groups, &at));) {
		view->sorted.items[view->sorted.count++] = group;
		if (view->grouping != BY_FUNCTION)
			price_detailed_work(view, &group->calls);
		lacking[LACK_GPU_TIMES] += group->calls.gpu_missing;
		lacking[LACK_PIXELS] += group->calls.pixels_missing;
		if (group->gpu.count && group->gpu.count < group->cpu.count)
			lacking[LACK_SCOPE_TIMES] += group->cpu.count - group->gpu.count;
	}
	if (view->grouping == BY_SCOPE && nest_scopes(view->sorted.items, view->sorted.count))
		return -ENOMEM;

	array_for_each(each, &view->sorted)
		(*each)->cost_ns =
			view->grouping == BY_SCOPE
				? (*each)->cpu.sum + MAX((*each)->gpu.sum, (*each)->calls.gpu_ns)
				: (*each)->calls.cpu_ns + (*each)->calls.gpu_ns;
	view->sorted.count = call_table_sort(&view->table, view->sorted.items, view->sorted.count,
					     sizeof(struct group *), compare_costs, compare_times);
	return 0;
}

/* Returns the row's flags. */
static uint32_t
fill_sums(struct call_table *table, const struct sums *sums)
{
	struct cell *cells = table->cells;
	bool has_pixels = call_log_get_info(table->visitor.model->log)->thread_flags &
			  PQ_THREAD_COUNTS_PIXELS;

	if (sums->gpu_count || sums->gpu_missing) {
		cells[GPU] = sums->gpu_count ? cell_uint(sums->gpu_ns)
					     : cell_null(call_gap_get_reason(sums->gap));
		cells[GPU_MISSING] = cell_uint(sums->gpu_missing);
	}
	if (sums->gpu_idle_ns)
		cells[GPU_IDLE] = cell_uint(sums->gpu_idle_ns);
	if (has_pixels && (sums->pixel_count || sums->pixels_missing))
		cells[PIXELS] =
			sums->pixel_count ? cell_uint(sums->pixels) : cell_null(PIXELS_REASON);
	if (sums->thread_cpu_ns)
		cells[THREAD_CPU] = cell_uint(sums->thread_cpu_ns);
	if (sums->size_bytes)
		cells[SIZE] = cell_uint(sums->size_bytes);
	return call_table_flag_estimate(table, sums->gpu_ns, sums->doubt_ns, sums->doubts) |
	       call_table_flag(table, LACK_GPU_TIMES, sums->gpu_count && sums->gpu_missing) |
	       call_table_flag(table, LACK_PIXELS, sums->pixel_count && sums->pixels_missing);
}

static uint32_t
fill_scope(struct call_table *table, const struct group *group)
{
	struct cell *cells = table->cells;

	cells[COUNT] = cell_uint(group->cpu.count);
	cells[CPU] =
		group->cpu.count ? cell_uint(group->cpu.sum) : cell_null("the scope never ended");
	if (group->calls.count) {
		cells[CALLS] = cell_uint(group->calls.count - group->calls.executed_count);
		cells[GL] = cell_uint(group->calls.cpu_ns);
	}
	for (struct value_sum *sum = group->counts.values; sum; sum = sum->next)
		sum->count = MAX(sum->count, group->cpu.count); /* some passes were not counted */
	if (group->gpu.count)
		cells[GPU] = cell_uint(group->gpu.sum);
	else if (!table->visitor.model->has_calls)
		cells[GPU] = cell_null("no pass through the scope has a GPU time");
	return call_table_flag(table, LACK_SCOPE_TIMES,
			       group->gpu.count && group->gpu.count < group->cpu.count);
}

static void
fill_spread(struct cell *cells, const struct histogram *histogram, uint64_t unresolved_count,
	    uint64_t light_max_ns)
{
	struct cell *max = &cells[PERCENTILE_COUNT - 1];

	fill_percentiles(cells, histogram, unresolved_count);
	if (light_max_ns > (max->type == CELL_UINT ? max->uint : 0))
		*max = cell_uint(light_max_ns);
}

static int
give_row(struct view_state *view, const struct group *group)
{
	struct call_table *table = &view->table;
	const struct sums *sums = &group->calls;
	struct cell *cells = table->cells;
	char shader[SHADER_NAME_BYTES], pass[PASS_NAME_BYTES], compiled[1024];
	bool is_scope = view->grouping == BY_SCOPE;
	struct counts counts = group->counts;
	uint32_t flags = fill_sums(table, sums);

	counts.has_failed_call |= counts.sums && sums->light.count;
	cells[KEY] = cell_text(group->name);
	cells[COUNT] = cell_uint(sums->count);
	cells[CPU] = sums->cpu_count ? cell_uint(sums->cpu_ns)
				     : cell_null(sums->executed_count ? EXECUTED_REASON
								      : NOT_REPLAYED_REASON);
	fill_spread(cells + CPU_PERCENTILES, &group->cpu, 0, is_scope ? 0 : sums->light_cpu_max_ns);
	fill_spread(cells + GPU_PERCENTILES, &group->gpu, group->unresolved_count,
		    is_scope ? 0 : sums->light_gpu_max_ns);
	if (sums->gpu_count && view->gpu_ns && !group->name)
		cells[GPU_SHARE] = cell_real(100.0 * (double)sums->gpu_ns / (double)view->gpu_ns);

	if (is_scope) {
		flags |= fill_scope(table, group);
	} else if (view->grouping == BY_FUNCTION) {
		cells[ABOUT] = cell_text(call_kind_get_name(group->kind));
	} else if (view->grouping == BY_PASS) {
		cells[KEY] =
			cell_text(pass_get_name(&group->pass, table->visitor.model->log, pass));
		cells[PROCESS] = cell_uint(group->pass.process);
		if (!group->pass.is_compute)
			cells[FRAMEBUFFER] = cell_uint(group->pass.framebuffer);
	} else {
		const char *label = get_label(view, group);

		cells[KEY] = cell_text(call_format_shader(group->shader, shader));
		cells[PROGRAM] = cell_uint(group->program);
		if (label)
			cells[ABOUT] = cell_text(label);
		if (state_group_describe(draw_states_get_shader(table->visitor.model->draw_states,
								group->shader),
					 compiled, sizeof(compiled)))
			cells[COMPILED] = cell_text(compiled);
	}
	return call_table_add_row(table, &counts, flags);
}

static int
give_rows(void *state)
{
	struct view_state *view = state;
	bool is_function = view->grouping == BY_FUNCTION;
	const struct column columns[COLUMN_COUNT] = {
		[KEY] = { view->table.visitor.view->name, NULL, COLUMN_KEY },
		[ABOUT] = { is_function ? "kind" : "label", NULL, COLUMN_PLAIN, is_function },
		[COUNT] = { "count" },
		[CPU] = { "cpu_ns", "ns" },
		PERCENTILE_COLUMNS("cpu"),
		[GPU] = { "gpu_ns", "ns" },
		[GPU_SHARE] = { "gpu_share", "percent" },
		PERCENTILE_COLUMNS("gpu"),
		[CALLS] = { "calls" },
		[GL] = { "gl_ns", "ns" },
		[THREAD_CPU] = { "thread_cpu_ns", "ns" },
		[PIXELS] = { "pixels" },
		[SIZE] = { "size_bytes", "bytes", COLUMN_PLAIN, true },
		[GPU_MISSING] = { "gpu_missing", NULL, COLUMN_PLAIN, true },
		[GPU_IDLE] = DETAIL_COLUMN("gpu_idle_ns", "ns"),
		[PROGRAM] = { "program" },
		[FRAMEBUFFER] = DETAIL_COLUMN("framebuffer", NULL),
		[PROCESS] = DETAIL_COLUMN("process", NULL),
		[COMPILED] = DETAIL_COLUMN("compiled", NULL),
	};

	int status = calls_check(state, view->grouping != BY_SCOPE);
	if (!status && view->grouping == BY_SCOPE && !view->groups.count)
		pq_log(view->table.visitor.request->context, PQ_LOG_WARNING,
		       "there are no scopes; a program makes them with glPushDebugGroup, "
		       "vkCmdBeginDebugUtilsLabelEXT or "
		       "pq_telemetry_begin_scope");
	if (!status)
		status = sort_groups(view);
	if (!status)
		status = call_table_begin(&view->table, columns, COLUMN_COUNT);
	for (size_t i = 0; !status && i < view->sorted.count; i++)
		status = give_row(view, view->sorted.items[i]);
	return status ? status : call_table_end(&view->table, view->groups.count);
}

static void
release(void *state)
{
	struct view_state *view = state;

	id_map_destroy_all(&view->groups, destroy_group);
	free(view->sorted.items);
	call_table_release(state);
}

static int
begin(void *state)
{
	struct view_state *view = state;
	const struct view *kind = view->table.visitor.view;

	view->grouping = kind->scope			     ? BY_SCOPE
			 : strcmp(kind->name, "shader") == 0 ? BY_SHADER
			 : strcmp(kind->name, "pass") == 0   ? BY_PASS
							     : BY_FUNCTION;
	return call_table_init(state, 0);
}

#define GROUP_VIEW(key)                                                                            \
	.name = (key), .size_bytes = sizeof(struct view_state), .reads_once = true,                \
	.begin = begin, .call = add_call, .end = give_rows, .release = release

const struct view view_by_function = { GROUP_VIEW("function") };
const struct view view_by_shader = { GROUP_VIEW("shader"), .needs = MODEL_DRAW_STATES };
const struct view view_by_pass = { GROUP_VIEW("pass") };
const struct view view_by_scope = { GROUP_VIEW("scope"), .scope = add_scope, .value = add_value };
