/* report --by site: the CPU and GPU time of the calls that each line of the program makes. */
#include <math.h>

#include "analysis/calls/site.h"
#include "analysis/calls/table.h"
#include "analysis/stacks/views.h"

#define MOST_FUNCTIONS 2

enum {
	PLACE,
	FUNCTION,
	COUNT,
	CPU,
	GPU,
	SITE,
};

static const struct column columns[] = {
	[PLACE] = { "place", NULL, COLUMN_KEY },
	[FUNCTION] = { "function" },
	[COUNT] = { "count" },
	[CPU] = { "cpu_ns", "ns" },
	[GPU] = { "gpu_ns", "ns" },
	[SITE] = DETAIL_COLUMN("site", NULL),
};

struct site_sum {
	const struct location *site;
	size_t order;				   /* in which it first came */
	const char *functions[MOST_FUNCTIONS + 1]; /* that it calls, as they first came */
	double count, cpu_ns, gpu_ns, doubt_ns, shared_ns;
	bool has_gpu_time, lacks_gpu_time;
};

struct view_state {
	struct call_table table;
	ARRAY_OF(struct site_sum) sums;
	struct id_map index;
};

int
stacks_check(const struct visitor *visitor)
{
	int ret = calls_check(visitor, true);

	if (ret || stacks_exist(&visitor->model->stacks))
		return ret;
	return pq_fail(visitor->request->context, -ENODATA,
		       "%s has no stacks; `analyze` and `record --calls --stacks` record them, and "
		       "name them when the recording ends",
		       visitor->request->input->name);
}

static bool
add_share(void *user, const struct stack_share *share)
{
	struct view_state *view = user;
	const struct location *site = share->stack ? share->stack->site : NULL;
	const struct frame_cost *what = share->what;
	uint64_t key = location_get_key(site);

	if (!id_map_get(&view->index, key) &&
	    (!array_push(&view->sums, (struct site_sum){ site, view->sums.count }) ||
	     !id_map_set(&view->index, key, view->sums.count)))
		return false;

	struct site_sum *sum = &view->sums.items[id_map_get(&view->index, key) - 1];
	sum->count += share->count;
	sum->cpu_ns += share->cpu_ns;
	sum->gpu_ns += share->gpu_ns;
	sum->shared_ns += share->is_estimated ? share->cpu_ns + share->gpu_ns : 0;
	if (what->gpu_ns)
		sum->doubt_ns += share->gpu_ns / (double)what->gpu_ns *
				 (double)(what->gpu_idle_ns + what->gpu_error_ns);
	sum->has_gpu_time |= what->gpu_count > 0;
	sum->lacks_gpu_time |= what->gpu_missing > 0;
	for (size_t i = 0; what->count && i < ARRAY_SIZE(sum->functions); i++) {
		if (!sum->functions[i])
			sum->functions[i] = what->function;
		if (sum->functions[i] == what->function)
			break;
	}
	return true;
}

static int
compare_times(const void *left, const void *right)
{
	return ORDER(((const struct site_sum *)left)->order,
		     ((const struct site_sum *)right)->order);
}

static int
compare_costs(const void *left, const void *right)
{
	const struct site_sum *a = left, *b = right;
	int order = ORDER(b->cpu_ns + b->gpu_ns, a->cpu_ns + a->gpu_ns);

	return order ? order : compare_times(left, right);
}

static uint64_t
round_sum(double value)
{
	return (uint64_t)fmin(fmax(value, 0) + 0.5, 1e19);
}

/* One line may call several, through a pointer or a function that leaves no frame. */
static const char *
list_functions(const struct site_sum *sum, char text[LOCATION_TEXT_BYTES])
{
	snprintf(text, LOCATION_TEXT_BYTES, "%s%s%s%s", sum->functions[0],
		 sum->functions[1] ? ", " : "", sum->functions[1] ? sum->functions[1] : "",
		 sum->functions[MOST_FUNCTIONS] ? ", ..." : "");
	return text;
}

static int
give_row(struct call_table *table, const struct site_sum *sum)
{
	char place[LOCATION_TEXT_BYTES], json[SITE_JSON_BYTES], functions[LOCATION_TEXT_BYTES];
	struct cell *cells = table->cells;
	uint32_t flags = call_table_flag(table, LACK_GPU_TIMES, sum->lacks_gpu_time) |
			 call_table_flag_estimate(table, round_sum(sum->gpu_ns),
						  round_sum(sum->doubt_ns), 0);

	cells[PLACE] = cell_text(sum->site ? location_describe(sum->site, place) : "(no site)");
	cells[SITE] = sum->site ? cell_of_site(sum->site, json)
				: cell_null("quick calls that give the GPU no work have no stack");
	if (sum->functions[0] && sum->site)
		cells[FUNCTION] = cell_text(list_functions(sum, functions));
	cells[COUNT] = cell_uint(round_sum(sum->count));
	cells[CPU] = cell_uint(round_sum(sum->cpu_ns));
	if (sum->has_gpu_time)
		cells[GPU] = cell_uint(round_sum(sum->gpu_ns));
	else if (sum->lacks_gpu_time)
		cells[GPU] = cell_null("the GPU was not timed");
	if (sum->shared_ns > (sum->cpu_ns + sum->gpu_ns) / 20)
		flags |= PQ_RESULT_ESTIMATED;
	return call_table_add_row(table, &(struct counts){ 0 }, flags);
}

static int
add_frames(struct view_state *view)
{
	const struct model *model = view->table.visitor.model;

	array_for_each(frame, &model->frames.list) {
		view->table.profiler_ns += (*frame)->profiler_ns;
		view->table.lacking[LACK_GPU_TIMES] += (*frame)->gpu_missing;
		view->table.gaps |= (*frame)->gaps;
		if ((*frame)->details && !stacks_share_out(&model->stacks, *frame, add_share, view))
			return -ENOMEM;
	}
	return 0;
}

static int
give_rows(void *state)
{
	struct view_state *view = state;
	struct row_sink *sink = view->table.visitor.sink;
	bool is_shared = false;

	int ret = stacks_check(state);
	if (ret || (ret = add_frames(view)))
		return ret;

	size_t count = call_table_sort(&view->table, view->sums.items, view->sums.count,
				       sizeof(struct site_sum), compare_costs, compare_times);
	ret = call_table_begin(&view->table, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; !ret && i < count; i++) {
		is_shared |= view->sums.items[i].shared_ns > 0;
		ret = give_row(&view->table, &view->sums.items[i]);
	}
	if (!ret && is_shared)
		ret = sink->note(
			sink, "shared",
			cell_text("the quick calls of light frames go to the sites that made "
				  "such calls in detailed frames"));
	return ret ? ret : call_table_end(&view->table, view->sums.count);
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

	free(view->sums.items);
	id_map_clear(&view->index);
	call_table_release(state);
}

const struct view view_by_site = {
	.name = "site",
	.size_bytes = sizeof(struct view_state),
	.needs = MODEL_FRAME_DETAILS | MODEL_SCENES,
	.reads_once = true,
	.begin = begin,
	.end = give_rows,
	.release = release,
};
