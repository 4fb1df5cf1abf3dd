/* Takes the series from the frames of each run. */
#include "analysis/diff/series.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/calls/table.h"

/* Several processes may have a frame of one number. It is compared only if all are ordinary. */
enum frame_use {
	FRAME_IS_THERE = 1 << 0,
	FRAME_IS_SPOILT = 1 << 1,
};

static struct series *
find_series(struct series_table *table, const struct series *wanted)
{
	struct series *series = id_map_obtain(
		&table->by_name,
		hash_u64(hash_bytes(0, wanted->name, strlen(wanted->name)), wanted->is_gpu),
		sizeof(*series) + table->comparison->run_count * sizeof(series->runs[0]));

	if (!series || series->name)
		return series;
	*series = *wanted;
	series->doubt_ns = 0;
	series->name = comparison_keep(table->comparison, wanted->name);
	return array_push(&table->all, series) ? series : NULL;
}

/* One frame of one run. */
struct place {
	struct series_table *table;
	size_t run;
	uint32_t frame;
};

static void
add(const struct place *place, const struct series *wanted, uint64_t ns, bool is_partial)
{
	if (ns == PQ_CALL_UNKNOWN && !is_partial)
		return;

	struct series *series = find_series(place->table, wanted);
	if (series)
		series->doubt_ns += wanted->doubt_ns;
	if (series && is_partial)
		view_range_extend(&series->partial, place->frame, place->frame);
	if (series && ns == PQ_CALL_UNKNOWN)
		return;
	if (series &&
	    array_push(&series->runs[place->run], (struct series_point){ place->frame, ns }))
		series->sum_ns += (double)ns;
	else
		place->table->comparison->failed = true;
}

static void
add_cell(const struct place *place, const char *name, const struct frame_cost *cell)
{
	add(place, &(struct series){ name }, cell->cpu_ns, false);
	if (cell->gpu_count || cell->gpu_missing)
		add(place,
		    &(struct series){ name, true,
				      .doubt_ns =
					      (double)(cell->gpu_idle_ns + cell->gpu_error_ns) },
		    cell->gpu_ns, cell->gpu_missing);
}

static bool
lacks_gpu_time(const struct frame *frame, const struct model *model)
{
	return frame->gpu_missing || (!model->has_calls && frame->record.gpu_ns == PQ_CALL_UNKNOWN);
}

/* A shader is matched by its hash alone, unless programs under different labels share that. */
#define NO_LABEL 1
#define SEVERAL_LABELS 2

static bool
note_labels(struct id_map *labels, const struct frame *frame)
{
	array_for_each(cell, &frame->details->costs) {
		uint64_t label = cell->label ? (uintptr_t)cell->label : NO_LABEL;
		uint64_t known = id_map_get(labels, cell->shader);

		if (cell->shader && known != label &&
		    !id_map_set(labels, cell->shader, known ? SEVERAL_LABELS : label))
			return false;
	}
	return true;
}

static void
add_frame(const struct place *place, const struct frame *frame, const struct model *model,
	  const struct id_map *labels)
{
	const struct pq_frame_record *record = &frame->record;
	unsigned int parts = place->table->parts;
	char name[256], hash[SHADER_NAME_BYTES];

	add(place, &(struct series){ SERIES_FRAME, false, true }, frame_get_net_ns(frame), false);
	add(place,
	    &(struct series){ SERIES_FRAME, true, true, .doubt_ns = (double)frame->gpu_doubt_ns },
	    record->gpu_ns, lacks_gpu_time(frame, model));
	if (frame->count) {
		add(place, &(struct series){ "all GL calls" },
		    frame->gl_ns + frame->details->other_threads_gl_ns, false);
		add(place, &(struct series){ "the program, between calls" },
		    frame_get_program_ns(frame), false);
	}
	add(place, &(struct series){ "the driver's threads", .is_always_there = true },
	    record->driver_cpu_ns, false);
	add(place, &(struct series){ "the display server", .is_always_there = true },
	    record->display_cpu_ns, false);
	array_for_each(cell, &frame->details->costs) {
		if (parts & SERIES_FUNCTIONS)
			add_cell(place, cell->function, cell);
		if ((parts & SERIES_OBJECTS) && (cell->object || cell->shader))
			add_cell(place, frame_cost_describe(cell, name, sizeof(name)), cell);
		if ((parts & SERIES_PASSES) && cell->is_in_pass)
			add_cell(place, frame_cost_name_pass(cell, name, sizeof(name)), cell);
		if ((parts & SERIES_SHADERS) && call_kind_is_shaded(cell->kind)) {
			bool is_shared =
				cell->label && id_map_get(labels, cell->shader) == SEVERAL_LABELS;

			snprintf(name, sizeof(name), is_shared ? "shader %s \"%s\"" : "shader %s",
				 call_format_shader(cell->shader, hash), cell->label);
			add_cell(place, name, cell);
		}
	}
}

/* What follows the last swap is the program's exit, unless it never swaps. */
static bool
is_compared(const struct frame *frame, bool has_swaps)
{
	return !has_swaps || frame_is_ordinary(frame);
}

static bool
note_uses(struct series_frames *run, const struct model *model, struct view_range own,
	  bool has_swaps)
{
	run->first = (uint32_t)own.first;
	if (!(run->uses = calloc(own.last - own.first + 1, 1)))
		return false;
	array_for_each(frame, &model->frames.list) {
		if (!has_swaps || frame_is_whole(*frame))
			run->uses[(*frame)->record.frame - own.first] |=
				is_compared(*frame, has_swaps) ? FRAME_IS_THERE : FRAME_IS_SPOILT;
	}
	return true;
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

static int
add_frames(void *state)
{
	const struct visitor *visitor = state;
	const struct model *model = visitor->model;
	struct series_table *table = visitor->user;
	size_t run = table->comparison->run, count = model->frames.list.count;
	struct view_range own = { false, UINT64_MAX, 0 }, partial = { 0 };
	bool has_swaps = false, has_gpu_times = false;
	struct id_map labels = { 0 };
	size_t partial_count = 0;

	int ret = calls_check(visitor, false);
	if (ret || (ret = check_detail(visitor)))
		return ret;
	array_for_each(each, &model->frames.list) {
		has_swaps |= frame_is_whole(*each);
		table->comparison->failed |= !note_labels(&labels, *each);
	}
	array_for_each(each, &model->frames.list) {
		const struct frame *frame = *each;

		if (has_swaps && !frame_is_whole(frame))
			continue;
		view_range_extend(&own, frame->record.frame, frame->record.frame);
		if (!is_compared(frame, has_swaps))
			continue;
		has_gpu_times |= frame->record.gpu_ns != PQ_CALL_UNKNOWN;
		if (lacks_gpu_time(frame, model)) {
			view_range_extend(&partial, frame->record.frame, frame->record.frame);
			partial_count++;
		}
		add_frame(&(struct place){ table, run, frame->record.frame }, frame, model,
			  &labels);
	}
	id_map_clear(&labels);
	if (has_gpu_times && partial_count)
		comparison_note(table->comparison, "missing[]",
				"%s: frames that lack some GPU times: %zu (among %" PRIu64
				"-%" PRIu64 "; --frames can leave them out)",
				visitor->request->input->name, partial_count, partial.first,
				partial.last);
	if (run && own.is_set &&
	    (own.first != table->frames.first || own.last != table->frames.last))
		comparison_note(table->comparison, "warnings[]",
				"%s has frames %" PRIu64 "-%" PRIu64
				"; only those that all recordings have are compared",
				visitor->request->input->name, own.first, own.last);
	table->frames = run ? (struct view_range){ true, MAX(own.first, table->frames.first),
						   MIN(own.last, table->frames.last) }
			    : own;
	if (table->frames.first > table->frames.last)
		return pq_fail(
			visitor->request->context, -EINVAL,
			"the recordings cannot be compared: with %s they have no frame in common",
			visitor->request->input->name);
	if (own.last - own.first >= 2 * (uint64_t)count)
		return pq_fail(visitor->request->context, -EINVAL,
			       "%s cannot be compared: most of its frames are missing",
			       visitor->request->input->name);
	table->comparison->flags |= call_log_get_info(model->log)->result_flags;
	return note_uses(&table->runs[run], model, own, has_swaps) ? 0 : -ENOMEM;
}

int
series_read(struct series_table *table)
{
	static const struct view view = { .needs = MODEL_FRAME_DETAILS, .end = add_frames };

	if (!(table->runs = calloc(table->comparison->run_count, sizeof(*table->runs))))
		return pq_fail_memory(table->comparison->request->selection.context);
	return comparison_visit_runs(table->comparison, (struct visitor){ &view, .user = table });
}

void
series_release(struct series_table *table)
{
	array_for_each(series, &table->all) {
		for (size_t run = 0; run < table->comparison->run_count; run++)
			free((*series)->runs[run].items);
	}
	for (size_t run = 0; table->runs && run < table->comparison->run_count; run++)
		free(table->runs[run].uses);
	free(table->runs);
	id_map_destroy_all(&table->by_name, free);
	free(table->all.items);
}

void
series_expand(const struct series_table *table, const struct series *series, size_t run,
	      double *values)
{
	const uint8_t *uses =
		table->runs[run].uses + (table->frames.first - table->runs[run].first);

	for (size_t i = 0; i <= table->frames.last - table->frames.first; i++)
		values[i] = uses[i] == FRAME_IS_THERE ? 0 : NAN;
	array_for_each(point, &series->runs[run]) {
		if (view_range_includes(&table->frames, point->frame))
			values[point->frame - table->frames.first] += (double)point->ns;
	}
}
