/* report --budget: the worst steady frame, or scene, against each limit. */
#include "analysis/budget/budget.h"

#include <ctype.h>
#include <math.h>

#include "analysis/calls/work.h"
#include "analysis/loop/loop.h"
#include "analysis/model/level.h"

#define TIME_NAMES "frame_p50 frame_p99"
#define FLAGS_OF_LOSS (PQ_RESULT_TRUNCATED | PQ_RESULT_REPORTS_LOST | PQ_RESULT_INCOMPLETE)

enum {
	AT_BUDGET,
	AT_LIMIT_TEXT,
	AT_VALUE_TEXT,
	AT_VERDICT,
	AT_SCENE,
	AT_FRAME,
	AT_FRAMES_OVER,
	AT_UNIT,
	AT_LIMIT,
	AT_VALUE,
	AT_COUNT,
};

/* Rows differ in unit, so people get the values as text and programs get them as numbers. */
static const struct column columns[AT_COUNT] = {
	[AT_BUDGET] = { "budget", NULL, COLUMN_KEY },
	[AT_LIMIT_TEXT] = { "allowed" },
	[AT_VALUE_TEXT] = { "worst" },
	[AT_VERDICT] = { "verdict" },
	[AT_SCENE] = { "scene" },
	[AT_FRAME] = { "frame", NULL, COLUMN_KEY },
	[AT_FRAMES_OVER] = { "frames_over" },
	[AT_UNIT] = { "unit", .is_detail = true },
	[AT_LIMIT] = { "limit", .is_detail = true },
	[AT_VALUE] = { "value", .is_detail = true },
};

struct request {
	const struct budget *budgets;
	size_t count;
	enum budget_verdict worst;
};

/* What the recording shows for one budget. */
struct check {
	const struct budget *budget;
	const struct model *model;
	const char *unit;
	bool has_value, is_over;
	double value;
	const struct scene *scene;
	const struct frame *frame; /* the worst, or NULL */
	uint64_t frames_over;
	const char *doubt; /* why it may be over although no value is */
	uint32_t flags;
	char text[512];
};

static const char *
parse_limit(const char *text, struct budget *budget)
{
	static const struct {
		const char *suffix, *unit;
		double factor;
	} suffixes[] = {
		{ "", NULL, 1 },
		{ "ns", "ns", 1 },
		{ "us", "ns", 1e3 },
		{ "ms", "ns", 1e6 },
		{ "s", "ns", 1e9 },
		{ "B", "bytes", 1 },
		{ "kB", "bytes", 1e3 },
		{ "MB", "bytes", 1e6 },
		{ "GB", "bytes", 1e9 },
		{ "KiB", "bytes", 0x1p10 },
		{ "MiB", "bytes", 0x1p20 },
		{ "GiB", "bytes", 0x1p30 },
		{ "k", NULL, 1e3 },
		{ "M", NULL, 1e6 },
		{ "G", NULL, 1e9 },
		{ "%", "percent", 1 },
	};
	char *end;
	double number = strtod(text, &end);

	if (end == text || !(isdigit((unsigned char)*text) || *text == '.') || !isfinite(number))
		return "the limit must be a number, such as 2000, 16.6ms or 4MiB";
	end += *end == ' ';
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		if (strcmp(end, suffixes[i].suffix) != 0)
			continue;
		budget->unit = suffixes[i].unit;
		budget->limit = number * suffixes[i].factor;
		if (suffixes[i].factor > 1)
			budget->limit = rint(budget->limit);
		return NULL;
	}
	return "a limit may end in ns, us, ms, s, B, kB, MB, GB, KiB, MiB, GiB, k, M, G or %";
}

/* A bare number is no time: 16.6 could be meant in any unit. */
static const char *
check_unit(const struct budget *budget, const char *unit)
{
	if (strcmp(unit, "ns") == 0 && budget->limit > 0 &&
	    (!budget->unit || strcmp(budget->unit, "ns") != 0))
		return "it is a time, so its limit needs a unit, as in 16.6ms";
	return budget->unit && strcmp(budget->unit, unit) != 0 ? "it is not measured in that unit"
							       : NULL;
}

/* NULL for a counter. */
static const char *
get_own_unit(const char *name)
{
	if (oa_words_include(TIME_NAMES, name))
		return "ns";
	if (strcasecmp(name, "stutters") == 0)
		return "frames";
	return work_find(name) < WORK_KIND_COUNT ? work_get_unit(work_find(name)) : NULL;
}

const char *
budget_parse(const char *text, struct budget *out)
{
	size_t length = strcspn(text, "=");

	if (!length || !text[length] || length >= sizeof(out->name))
		return "it takes NAME=LIMIT, such as frame_p99=16.6ms or draws=2000";
	snprintf(out->name, sizeof(out->name), "%.*s", (int)length, text);

	const char *error = parse_limit(text + length + 1, out), *unit = get_own_unit(out->name);
	return error || !unit ? error : check_unit(out, unit);
}

static void
offer(struct check *check, double value, const struct scene *scene, const struct frame *frame)
{
	check->is_over |= value > check->budget->limit;
	if (check->has_value && value <= check->value)
		return;
	check->has_value = true;
	check->value = value;
	check->scene = scene;
	check->frame = frame;
}

/* Where only the profiler's own time takes a scene over the limit, the program may well keep it. */
static int
check_times(struct check *check, const struct scene *scene)
{
	bool is_median = strcasecmp(check->budget->name, "frame_p50") == 0,
	     was_over = check->is_over;
	uint64_t *times = calloc(scene->ordinary_count, sizeof(*times));
	size_t count = 0;

	if (!times)
		return -ENOMEM;
	array_for_each(frame, &scene->frames) {
		if (!frame_is_ordinary(*frame))
			continue;
		times[count++] = frame_get_net_ns(*frame);
		check->frames_over += (double)(*frame)->duration_ns > check->budget->limit;
	}

	double value = (double)(is_median ? scene->median_ns : scene->p99_ns);
	offer(check, value, scene, NULL);
	if (value > check->budget->limit &&
	    (double)sort_for_percentile(times, count, is_median ? 50 : 99) <=
		    check->budget->limit) {
		check->is_over = was_over;
		check->doubt = "it is over only with the profiler's own time; `analyze` adds less";
	}
	free(times);
	return 0;
}

static void
check_stutters(struct check *check, const struct scene *scene)
{
	check->has_value = true;
	check->value += (double)scene->stutter_count;
	check->is_over = check->value > check->budget->limit;
	array_for_each(frame, &scene->frames) {
		if ((*frame)->is_stutter &&
		    (!check->frame ||
		     frame_get_excess_ns(*frame) > frame_get_excess_ns(check->frame))) {
			check->frame = *frame;
			check->scene = scene;
		}
	}
}

static void
offer_frame(struct check *check, double value, const struct frame *frame)
{
	check->frames_over += value > check->budget->limit;
	offer(check, value, frame->scene, frame);
}

/* Calls that were not recorded can only add to a count. */
static void
check_work(struct check *check, const struct scene *scene, enum work_kind kind)
{
	uint64_t counts[WORK_KIND_COUNT];

	check->doubt = work_get_reason(check->model);
	array_for_each(frame, &scene->frames) {
		work_count(*frame, counts);
		if (!check->doubt || (double)counts[kind] > check->budget->limit)
			offer_frame(check, (double)counts[kind], *frame);
	}
}

static void
check_counter(struct check *check, const struct scene *scene, const struct work_counter *counter)
{
	array_for_each(frame, &scene->frames) {
		const struct cell cell = work_read_counter(*frame, counter, &check->flags);
		double value;

		if (cell_get_number(&cell, &value))
			offer_frame(check, value, *frame);
		else if (cell.type == CELL_NULL)
			check->doubt = cell.text;
		else if ((*frame)->record.flags & (PQ_FRAME_LIGHT | PQ_FRAME_DETAILED))
			check->doubt =
				"only detailed frames have counters; record --calls -e counts "
				"every frame";
	}
}

static bool
find_counter(struct check *check, struct work_counter *counter)
{
	struct nearest nearest = { .wanted = check->budget->name };

	if (work_find_counter(check->model, &nearest, counter)) {
		check->unit = counter->unit;
		return true;
	}
	pq_nearest_offer(&nearest, "frame_p50");
	pq_nearest_offer(&nearest, "frame_p99");
	pq_nearest_offer(&nearest, "stutters");
	for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
		pq_nearest_offer(&nearest, work_get_name(kind));
	snprintf(check->text, sizeof(check->text),
		 "the frames have no counter \"%s\", which record --calls -e would give them%s",
		 check->budget->name, pq_nearest_format(&nearest));
	check->doubt = check->text;
	return false;
}

static int
check_scenes(struct check *check, struct pq_context *context)
{
	const char *name = check->budget->name, *error;
	struct work_counter counter = { NULL };
	int ret = 0;

	if (!(check->unit = get_own_unit(name)) && !find_counter(check, &counter))
		return 0;
	if ((error = check_unit(check->budget, check->unit)))
		return pq_fail(context, -EINVAL, "--budget %s: %s", name, error);
	array_for_each(each, &check->model->scenes.list) {
		const struct scene *scene = *each;

		if (ret || scene->kind != SCENE_STEADY)
			continue;
		if (counter.result)
			check_counter(check, scene, &counter);
		else if (work_find(name) < WORK_KIND_COUNT)
			check_work(check, scene, work_find(name));
		else if (!scene->ordinary_count)
			check->doubt = "measuring slowed all frames of a scene";
		else if (oa_words_include(TIME_NAMES, name))
			ret = check_times(check, scene);
		else
			check_stutters(check, scene);
	}
	if (!check->has_value && !check->doubt)
		check->doubt = check->model->scenes.list.count || check->model->has_calls
				       ? "there is no steady frame that has it"
				       : "there are no frames; record --calls sees them";
	if ((check->flags & FLAGS_OF_LOSS) && !check->doubt)
		check->doubt = "some of the data is missing";
	return ret;
}

static struct cell
cell_of_amount(double value)
{
	return value >= 0 && value < 0x1p63 && value == floor(value) ? cell_uint((uint64_t)value)
								     : cell_real(value);
}

static int
give_row(const struct check *check, enum budget_verdict verdict, struct row_sink *sink)
{
	static const char *const names[] = { "within", "unknown", "over" };
	const char *unit = check->unit ? check->unit : check->budget->unit;
	char limit[64], value[64];
	struct cell cells[AT_COUNT] = {
		[AT_BUDGET] = cell_text(check->budget->name),
		[AT_LIMIT_TEXT] = cell_text(limit),
		[AT_VALUE_TEXT] = cell_text(value),
		[AT_VERDICT] = cell_text(names[verdict]),
		[AT_LIMIT] = cell_of_amount(check->budget->limit),
		[AT_VALUE] = cell_of_amount(check->value),
	};

	output_format_cell(&cells[AT_LIMIT], unit, limit, sizeof(limit));
	output_format_cell(&cells[AT_VALUE], unit, value, sizeof(value));
	if (unit)
		cells[AT_UNIT] = cell_text(unit);
	if (verdict == BUDGET_UNKNOWN)
		cells[AT_VALUE] = cells[AT_VALUE_TEXT] = cell_null(check->doubt);
	if (check->scene && verdict != BUDGET_UNKNOWN)
		cells[AT_SCENE] = cell_uint(check->scene->number);
	if (check->frame && verdict != BUDGET_UNKNOWN)
		cells[AT_FRAME] = cell_uint(check->frame->record.frame);
	if (check->frames_over && verdict != BUDGET_UNKNOWN)
		cells[AT_FRAMES_OVER] = cell_uint(check->frames_over);
	return sink->row(sink, &(struct row){ cells, check->flags });
}

static int
give_rows(void *state)
{
	const struct visitor *visitor = state;
	const struct model *model = visitor->model;
	struct request *request = visitor->user;
	struct table_device device;
	const struct table table = { columns, AT_COUNT, &device,
				     view_get_device(model->reader, &device) };
	uint32_t flags = (pq_reader_get_flags(model->reader) |
			  (model->log ? call_log_get_info(model->log)->result_flags : 0)) &
			 (FLAGS_OF_LOSS | PQ_RESULT_SIMULATED);
	int ret = visitor->sink->begin(visitor->sink, &table);

	for (size_t i = 0; !ret && i < request->count; i++) {
		struct check check = { &request->budgets[i], model, .flags = flags };

		if ((ret = check_scenes(&check, visitor->request->context)))
			break;

		enum budget_verdict verdict = check.is_over ? BUDGET_OVER
					      : check.doubt ? BUDGET_UNKNOWN
							    : BUDGET_WITHIN;
		request->worst = MAX(request->worst, verdict);
		ret = give_row(&check, verdict, visitor->sink);
	}

	const char *missing;
	for (size_t at = 0; !ret && (missing = view_next_missing(model->reader, &at));)
		ret = visitor->sink->note(visitor->sink, "missing[]", cell_text(missing));
	return ret ? ret : visitor->sink->end(visitor->sink, flags);
}

int
budgets_check(const struct view_request *request, const struct budget *budgets, size_t count,
	      struct row_sink *sink, enum budget_verdict *worst)
{
	static const struct view view = {
		.needs = MODEL_FRAME_DETAILS | MODEL_FRAME_COUNTS | MODEL_SCENES,
		.end = give_rows,
	};
	struct request own = { budgets, count };
	struct loop loop = { request };

	loop_add(&loop, (struct visitor){ &view, .sink = sink, .user = &own });

	int ret = loop_finish(&loop);
	loop_release(&loop);
	*worst = own.worst;
	return ret;
}
