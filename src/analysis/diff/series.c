/* Takes the series from the frames of each run. */
#include "analysis/diff/series.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/calls/table.h"
#include "analysis/calls/work.h"

#define NAME_BYTES 256
#define UNREAD_FRAMES 4

/* One frame of the run that is being read. */
struct place {
	struct series_table *table;
	const struct model *model;
	const struct frame *frame;
	uint32_t index;
};

static enum diff_side
get_side(const struct place *place)
{
	const struct comparison *comparison = place->table->comparison;

	return comparison->run < comparison->request->counts[DIFF_BEFORE] ? DIFF_BEFORE
									  : DIFF_AFTER;
}

static uint64_t
get_key(const char *text, const char *metric)
{
	return hash_bytes(hash_bytes(0, text, strlen(text) + 1), metric, strlen(metric));
}

static uint64_t
get_total_key(const char *metric)
{
	return get_key("", metric);
}

/* A @key of 0 stands for the name. NULL if memory ran out. */
static struct series *
obtain(struct series_table *table, uint64_t key, const struct measure_label *label)
{
	struct comparison *comparison = table->comparison;
	struct series *series =
		id_map_obtain(&table->by_name, key ? key : get_key(label->name, label->metric),
			      sizeof(*series) + comparison->run_count * sizeof(series->runs[0]));

	if (series && !series->label.name && array_push(&table->all, series)) {
		series->label = *label;
		series->label.name = comparison_keep(comparison, label->name);
		series->label.metric = comparison_keep(comparison, label->metric);
		series->label.unit = comparison_keep(comparison, label->unit);
	}
	comparison->failed |= !series || !series->label.name;
	return comparison->failed ? NULL : series;
}

static void
add_point(const struct place *place, struct series *series, double value, uint32_t flags)
{
	struct comparison *comparison = place->table->comparison;

	if (!series)
		return;
	series->sum += value;
	comparison->failed |= !array_push(&series->runs[comparison->run],
					  (struct series_point){ place->index, flags, value });
}

static struct measure_label
label_time(const char *name, enum measure_clock clock, enum measure_role role)
{
	static const char *const metrics[] = {
		[MEASURE_WALL] = "cpu_ns",
		[MEASURE_GPU] = "gpu_ns",
		[MEASURE_BUSY] = "busy_cpu_ns",
	};

	return (struct measure_label){ name,	       metrics[clock], "ns", .is_cost = true,
				       .clock = clock, .role = role };
}

/* Returns the series, unless the time is unknown. */
static struct series *
add_time(const struct place *place, const char *name, enum measure_role role, uint64_t ns)
{
	const struct measure_label label = label_time(name, MEASURE_WALL, role);
	struct series *series = ns == PQ_CALL_UNKNOWN ? NULL : obtain(place->table, 0, &label);

	add_point(place, series, (double)ns, 0);
	return series;
}

/* @identity tells things apart, where their name may differ between runs. Sets @series by clock. */
static void
add_cost(const struct place *place, const struct frame_cost *cost, const char *identity,
	 struct measure_label label, struct series *series[2])
{
	for (enum measure_clock clock = MEASURE_WALL; clock <= MEASURE_GPU; clock++) {
		bool is_gpu = clock == MEASURE_GPU;
		struct series *function = series[clock];

		if (is_gpu ? !cost->gpu_count && !cost->gpu_missing : !cost->count)
			continue;
		label.metric = label_time(NULL, clock, 0).metric;
		label.clock = clock;
		if (!(series[clock] =
			      obtain(place->table, get_key(identity, label.metric), &label)))
			return;
		if (!series[clock]->function)
			series[clock]->function = function;
		if (is_gpu && cost->count && cost->size_bytes)
			series[clock]->upload = series[MEASURE_WALL];
		if (is_gpu)
			series[clock]->doubts_ns[get_side(place)] +=
				(double)(cost->gpu_idle_ns + cost->gpu_error_ns);
		add_point(place, series[clock], (double)(is_gpu ? cost->gpu_ns : cost->cpu_ns),
			  is_gpu && cost->gpu_missing ? PQ_RESULT_INCOMPLETE : 0);
	}
}

static void
add_parts(const struct place *place, const struct frame_cost *cost)
{
	const struct series_table *table = place->table;
	bool waits = cost->kind == PQ_CALL_WAIT || cost->kind == PQ_CALL_SWAP;
	struct measure_label label =
		label_time(cost->function, MEASURE_WALL, waits ? ROLE_SYMPTOM : ROLE_PART);
	struct series *series[2] = { NULL };
	char name[NAME_BYTES], identity[NAME_BYTES];

	if (table->parts & SERIES_FUNCTIONS)
		add_cost(place, cost, cost->function, label, series);
	label.name = name;
	if ((table->parts & SERIES_OBJECTS) && cost->object) {
		/* The numbers of objects shift when one is added. */
		snprintf(identity, sizeof(identity), "%s %" PRIu32 " %s", cost->function,
			 cost->label ? 0 : cost->object, cost->label ? cost->label : "");
		frame_cost_describe(cost, name, sizeof(name));
		add_cost(place, cost, identity, label, series);
	} else if ((table->parts & SERIES_SHADERS) && call_kind_is_shaded(cost->kind) &&
		   (cost->shader || table->parts == SERIES_SHADERS)) {
		label.shader = shaders_find(&table->shaders, table->comparison->run, cost->shader,
					    cost->label);
		snprintf(identity, sizeof(identity), "shader %zu",
			 label.shader ? label.shader->number + 1 : 0);
		shader_describe(label.shader, table->parts == SERIES_SHADERS ? 16 : 8, name,
				sizeof(name));
		add_cost(place, cost, identity, label, series);
	} else if ((table->parts & SERIES_PASSES) && cost->is_in_pass) {
		add_cost(place, cost, frame_cost_name_pass(cost, name, sizeof(name)), label,
			 series);
	}
}

static bool
lacks_gpu_time(const struct frame *frame, const struct model *model)
{
	return frame->gpu_missing || (!model->has_calls && frame->record.gpu_ns == PQ_CALL_UNKNOWN);
}

/* A program may end before the GPU's times of its last frames have come. That is no loss. */
static bool
has_times(const struct frame *frame)
{
	if (!frame->scene)
		return true;

	const struct scene *scene = frame->scene;
	uint32_t last = scene->frames.items[scene->frames.count - 1]->record.frame;
	bool is_cut_off = frame->gaps == 1u << PQ_GAP_NOT_READ &&
			  last - frame->record.frame < UNREAD_FRAMES &&
			  scene->frames.count >= 4 * (size_t)UNREAD_FRAMES;
	return frame_is_ordinary(frame) && !is_cut_off;
}

static struct series *
obtain_total(const struct place *place, struct measure_label label)
{
	label.name = SERIES_FRAME;
	return obtain(place->table, get_total_key(label.metric), &label);
}

static void
add_totals(const struct place *place)
{
	const struct frame *frame = place->frame;
	const struct pq_frame_record *record = &frame->record;
	bool lacks = lacks_gpu_time(frame, place->model);
	struct series *series;

	add_point(place, obtain_total(place, label_time(NULL, MEASURE_WALL, ROLE_TOTAL)),
		  (double)frame_get_net_ns(frame), 0);
	if ((lacks || record->gpu_ns != PQ_CALL_UNKNOWN) && has_times(frame) &&
	    (series = obtain_total(place, label_time(NULL, MEASURE_GPU, ROLE_TOTAL)))) {
		series->doubts_ns[get_side(place)] += (double)frame->gpu_doubt_ns;
		add_point(place, series, (double)call_known_or_zero(record->gpu_ns),
			  lacks ? PQ_RESULT_INCOMPLETE : 0);
	}
	if (record->thread_cpu_ns != PQ_CALL_UNKNOWN &&
	    (series = obtain_total(place, label_time(NULL, MEASURE_BUSY, ROLE_TOTAL)))) {
		series->is_sparse = series->is_always_there = true;
		add_point(place, series,
			  (double)record->thread_cpu_ns +
				  (double)call_known_or_zero(record->driver_cpu_ns),
			  0);
	}
	add_point(
		place,
		obtain_total(place, (struct measure_label){ NULL, SERIES_STUTTERS, "frames",
							    .role = ROLE_COUNT, .is_exact = true }),
		frame->is_stutter, 0);
}

static void
add_times(const struct place *place)
{
	const struct frame *frame = place->frame;

	if (frame->count) {
		add_time(place,
			 view_is_of_vulkan(place->model->reader) ? "all Vulkan calls"
								 : "all GL calls",
			 ROLE_SYMPTOM, frame->gl_ns + frame->details->other_threads_gl_ns);
		add_time(place, "the program, between calls", ROLE_PART,
			 frame_get_program_ns(frame));
	}

	struct series *others[] = {
		add_time(place, "the driver's threads", ROLE_SUM, frame->record.driver_cpu_ns),
		add_time(place, "the display server", ROLE_SUM, frame->record.display_cpu_ns),
	};
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (others[i])
			others[i]->is_always_there = true;
	}
	array_for_each(cost, &frame->details->costs)
		add_parts(place, cost);
}

static void
add_counts(const struct place *place)
{
	uint64_t counts[WORK_KIND_COUNT];

	work_count(place->frame, counts);
	for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++) {
		struct series *series = obtain_total(
			place,
			(struct measure_label){ NULL, work_get_name(kind), work_get_unit(kind),
						.role = ROLE_COUNT, .is_exact = true });

		if (series && !series->unknown)
			series->unknown = work_get_reason(place->model);
		if (counts[kind])
			add_point(place, series, (double)counts[kind], 0);
	}
}

static void
add_counter(const struct place *place, const char *name, const struct work_counter *counter)
{
	bool is_cost = oa_words_include("ns cycles", counter->unit);
	struct series *series = obtain_total(
		place, (struct measure_label){ NULL, name, counter->unit, .role = ROLE_COUNT,
					       .is_cost = is_cost });
	uint32_t flags = 0;
	const struct cell cell = work_read_counter(place->frame, counter, &flags);
	double value;

	if (!series)
		return;
	series->is_sparse = series->is_always_there = true;
	if (cell_get_number(&cell, &value))
		add_point(place, series, value, flags);
	else if (cell.type == CELL_NULL && place->frame->scene &&
		 place->frame->scene->kind == SCENE_STEADY && !series->unknown)
		series->unknown = comparison_keep(place->table->comparison, cell.text);
}

static int
add_counters(const struct visitor *visitor, struct frame *const *frames, size_t count)
{
	struct series_table *table = visitor->user;
	const char *rest = table->counters;

	for (char name[NAME_LIST_NAME_BYTES]; name_list_next(&rest, name);) {
		struct nearest nearest = { .wanted = name };
		struct work_counter counter;

		if (diff_is_frame_metric(name))
			continue;
		for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
			pq_nearest_offer(&nearest, work_get_name(kind));
		if (!work_find_counter(visitor->model, &nearest, &counter))
			return pq_fail(visitor->request->context, -ENOENT,
				       "the calls of %s have no counter \"%s\"%s",
				       visitor->request->input->name, name,
				       pq_nearest_format(&nearest));
		for (size_t i = 0; i < count; i++)
			add_counter(
				&(struct place){ table, visitor->model, frames[i], (uint32_t)i },
				counter.result->set->counters[counter.index].name, &counter);
		if (!id_map_set(
			    &table->named, get_total_key(name),
			    id_map_get(&table->by_name,
				       get_total_key(
					       counter.result->set->counters[counter.index].name))))
			return -ENOMEM;
	}
	return 0;
}

/* Light frames lack the time of most calls, and measuring slows the other kind. */
static int
check_detail(const struct visitor *visitor)
{
	struct series_table *table = visitor->user;
	struct view_input *const *inputs = table->comparison->request->inputs;
	size_t run = table->comparison->run;
	bool is_light = false;

	array_for_each(frame, &visitor->model->frames.list)
		is_light |= (*frame)->record.flags & (PQ_FRAME_LIGHT | PQ_FRAME_DETAILED);
	if (run && visitor->model->frames.list.count && is_light != table->is_light)
		return pq_fail(
			visitor->request->context, -EINVAL,
			"the recordings cannot be compared: %s has every call of every frame, "
			"and %s has not; record both in the same way",
			inputs[is_light ? 0 : run]->name, inputs[is_light ? run : 0]->name);
	table->is_light = is_light;
	return 0;
}

static void
note_missing_gpu_times(const struct visitor *visitor)
{
	const struct series_table *table = visitor->user;
	struct view_range partial = { 0 };
	bool has_gpu_times = false;
	size_t count = 0;

	array_for_each(each, &visitor->model->frames.list) {
		const struct frame *frame = *each;

		if (!has_times(frame) || (visitor->model->scenes.list.count && !frame->scene))
			continue;
		has_gpu_times |= frame->record.gpu_ns != PQ_CALL_UNKNOWN;
		if (lacks_gpu_time(frame, visitor->model)) {
			view_range_extend(&partial, frame->record.frame, frame->record.frame);
			count++;
		}
	}
	if (has_gpu_times && count)
		comparison_note(table->comparison, "missing[]",
				"%s: frames that lack some GPU times: %zu (among %" PRIu64
				"-%" PRIu64 "; --frames can leave them out)",
				visitor->request->input->name, count, partial.first, partial.last);
}

static bool
add_scene(const struct visitor *visitor, struct frame *const *frames, size_t count)
{
	struct series_table *table = visitor->user;
	struct run *run = &table->matching.runs[table->comparison->run];

	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = frames[i];
		const struct place place = { table, visitor->model, frame,
					     (uint32_t)run->frames.count };
		bool is_ordinary = has_times(frame);

		if (!array_push(&run->frames, (struct run_frame){ frame->record.frame, frame->draws,
								  is_ordinary }))
			return false;
		add_totals(&place);
		add_counts(&place);
		if (is_ordinary && table->parts)
			add_times(&place);
	}
	return run_add_scene(run, &table->shaders, frames, count);
}

/* What follows the last swap is the program's exit, unless it never swaps. */
static int
add_scenes(const struct visitor *visitor)
{
	const struct model *model = visitor->model;
	ARRAY_OF(struct frame *) frames = { 0 };
	bool ok = true;

	array_for_each(each, &model->scenes.list) {
		const struct scene *scene = *each;

		array_for_each(frame, &scene->frames)
			ok = ok && array_push(&frames, *frame);
		ok = ok && add_scene(visitor, scene->frames.items, scene->frames.count);
	}
	for (size_t i = 0; ok && !model->scenes.list.count && i < model->frames.list.count; i++)
		ok = array_push(&frames, model->frames.list.items[i]) &&
		     add_scene(visitor, &model->frames.list.items[i], 1);

	int ret = ok ? add_counters(visitor, frames.items, frames.count) : -ENOMEM;
	free(frames.items);
	return ret;
}

static int
add_call(void *state, const struct gl_call *call)
{
	struct series_table *table = ((struct visitor *)state)->user;

	return shaders_add_call(&table->shaders, call) ? 0 : -ENOMEM;
}

static int
add_run(void *state)
{
	const struct visitor *visitor = state;
	struct series_table *table = visitor->user;

	int ret = calls_check(visitor, false);
	if (ret || (ret = check_detail(visitor)))
		return ret;
	if (!visitor->model->frames.list.count)
		return pq_fail(visitor->request->context, -EINVAL,
			       "the recordings cannot be compared: %s has no frame%s",
			       visitor->request->input->name,
			       visitor->request->frames.is_set || visitor->request->time_ns.is_set
				       ? " in that range"
				       : "");
	if (!shaders_end_run(&table->shaders, visitor->model->log))
		return -ENOMEM;
	note_missing_gpu_times(visitor);
	table->comparison->flags |= call_log_get_info(visitor->model->log)->result_flags;
	return add_scenes(visitor);
}

int
series_read(struct series_table *table)
{
	struct comparison *comparison = table->comparison;
	struct pq_context *context = comparison->request->selection.context;
	const struct view view = {
		.needs = MODEL_FRAME_DETAILS | MODEL_SCENES |
			 (table->counters ? MODEL_FRAME_COUNTS : 0),
		.call = add_call,
		.end = add_run,
	};

	table->shaders.comparison = table->matching.comparison = comparison;
	if (!(table->matching.runs = calloc(comparison->run_count, sizeof(struct run))))
		return pq_fail_memory(context);

	int ret = comparison_visit_runs(comparison, (struct visitor){ &view, .user = table });
	if (!ret && (comparison->failed || !scenes_match(&table->matching)))
		return pq_fail_memory(context);
	return ret;
}

void
series_release(struct series_table *table)
{
	array_for_each(series, &table->all) {
		for (size_t run = 0; run < table->comparison->run_count; run++)
			free((*series)->runs[run].items);
	}
	matching_release(&table->matching);
	shaders_release(&table->shaders);
	id_map_destroy_all(&table->by_name, free);
	id_map_clear(&table->named);
	free(table->all.items);
}

const struct series *
series_find_total(const struct series_table *table, const char *metric)
{
	const struct series *series = id_map_get_pointer(&table->named, get_total_key(metric));

	return series ? series : id_map_get_pointer(&table->by_name, get_total_key(metric));
}

/* Measuring changes a frame's times and whether it stutters, but not its counts. */
void
series_expand(const struct series_table *table, const struct series *series, size_t run,
	      struct series_point *points)
{
	const struct run *own = &table->matching.runs[run];
	bool takes_all = series->label.role == ROLE_COUNT &&
			 strcmp(series->label.metric, SERIES_STUTTERS) != 0;

	for (size_t i = 0; i < own->frames.count; i++)
		points[i] = (struct series_point){ .value = series->is_sparse ? NAN : 0 };
	array_for_each(point, &series->runs[run]) {
		struct series_point *sum = &points[point->frame];

		sum->value = series->is_sparse ? point->value : sum->value + point->value;
		sum->flags |= point->flags;
	}
	for (size_t i = 0; i < own->frames.count; i++) {
		const struct run_frame *frame = &own->frames.items[i];

		if (!frame->is_compared || !(frame->is_ordinary || takes_all))
			points[i] = (struct series_point){ .value = NAN };
	}
}
