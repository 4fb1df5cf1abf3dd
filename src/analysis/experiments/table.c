/* `report --by experiment`: a row for each change to each target, and a verdict for each target. */
#include <math.h>

#include "analysis/loop/table.h"

enum {
	FRAME,
	TARGET,
	LABEL,
	EXPERIMENT,
	GAIN,
	LOW,
	HIGH,
	MEANING,
	LIMIT,
	BASIS,
	ORDINARY,
	CHANGED,
	GPU_GAIN,
	GPU_LOW,
	GPU_HIGH,
	ROUNDS,
	DRAWS,
	CHANGED_DRAWS,
	SHADER,
	PROCESS,
	COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	[FRAME] = { "frame", .kind = COLUMN_KEY },
	[TARGET] = { "target", .kind = COLUMN_KEY },
	[LABEL] = { "label", .kind = COLUMN_KEY },
	[EXPERIMENT] = { "experiment", .kind = COLUMN_KEY },
	[GAIN] = { "gain", "percent" },
	[LOW] = { "low", "percent" },
	[HIGH] = { "high", "percent" },
	[MEANING] = { "meaning" },
	[LIMIT] = { "limit", .is_detail = true },
	[BASIS] = { "basis", .is_detail = true },
	[ORDINARY] = { "ordinary_ns", "ns", .is_detail = true },
	[CHANGED] = { "changed_ns", "ns", .is_detail = true },
	[GPU_GAIN] = { "gpu_gain", "percent", .is_detail = true },
	[GPU_LOW] = { "gpu_low", "percent", .is_detail = true },
	[GPU_HIGH] = { "gpu_high", "percent", .is_detail = true },
	[ROUNDS] = { "rounds", .is_detail = true },
	[DRAWS] = { "draws", .is_detail = true },
	[CHANGED_DRAWS] = { "changed_draws", .is_detail = true },
	[SHADER] = { "shader", .is_detail = true },
	[PROCESS] = { "process", .is_detail = true },
};

static void
fill_gain(struct cell *cells, const struct experiment_gain *gain, const char *reason)
{
	const double values[] = { gain->percent, gain->low, gain->high };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		cells[i] = reason	      ? cell_null(reason)
			   : isnan(values[i]) ? cell_null("the GPU could not be timed")
					      : cell_real(round(100 * values[i]) / 100 + 0.0);
}

static struct cell
get_time(double ns, const char *reason)
{
	return reason ? cell_null(reason) : cell_uint((uint64_t)fmin(ns + 0.5, 1e19));
}

static int
give_row(struct view_table *table, const struct experiment_target *target, enum pq_change change,
	 uint32_t flags)
{
	const struct experiment *experiment = &target->of_change[change];
	const char *reason = experiment->reason, *limit = experiment_limit_get_name(target->limit);
	char shader[SHADER_NAME_BYTES], partial[200];
	struct cell *cells = table->cells;

	cells[TARGET] = cell_text(experiment_kind_get_name(target->kind));
	cells[LABEL] = cell_text(target->name);
	cells[EXPERIMENT] = cell_text(experiment_change_get_name(change));
	fill_gain(cells + GAIN, &experiment->gain, reason);
	fill_gain(cells + GPU_GAIN, &experiment->gpu_gain, reason);
	cells[MEANING] = cell_text(reason ? reason : experiment_get_meaning(experiment, change));
	if (experiment->obstacle) {
		snprintf(partial, sizeof(partial), "of only %.0f of its %.0f draws: %s",
			 experiment->changed_draws, experiment->draws, experiment->obstacle);
		cells[MEANING] = cell_text(partial);
		flags |= PQ_RESULT_INCOMPLETE;
	}
	cells[LIMIT] = limit ? cell_text(limit) : cell_null("the gains do not tell");
	cells[BASIS] = cell_text(target->flags & PQ_TARGET_PACED ? "gpu" : "frame");
	cells[ORDINARY] = get_time(experiment->ordinary_ns, reason);
	cells[CHANGED] = get_time(experiment->changed_ns, reason);
	cells[ROUNDS] = cell_uint(experiment->rounds.count);
	cells[DRAWS] = experiment->rounds.count ? cell_real(experiment->draws) : cell_null(reason);
	cells[CHANGED_DRAWS] =
		experiment->rounds.count ? cell_real(experiment->changed_draws) : cell_null(reason);
	cells[SHADER] = target->kind == PQ_TARGET_SHADER
				? cell_text(call_format_shader(target->shader, shader))
				: (struct cell){ 0 };
	cells[PROCESS] = cell_uint(target->process);
	cells[FRAME] = cell_uint(target->frame);
	return view_table_add_row(table, NULL, NULL, flags);
}

static int
give_notes(const struct experiments *experiments, struct row_sink *sink)
{
	char text[EXPERIMENT_VERDICT_BYTES];
	bool is_paced = false;
	int ret = 0;

	array_for_each(target, &experiments->targets) {
		if (ret || target->is_abandoned)
			continue;
		is_paced |= target->flags & PQ_TARGET_PACED;
		ret = sink->note(sink, "verdict[]",
				 cell_text(experiment_target_describe(target, text)));
	}
	if (!ret && is_paced)
		ret = sink->note(sink, "vsync",
				 cell_text("the display sets the frame time, so gains are in "
					   "percent of the GPU's time for a frame"));
	return ret;
}

static int
end(void *state)
{
	const struct visitor *visitor = state;
	const struct experiments *experiments = &visitor->model->experiments;
	uint32_t flags = pq_reader_get_flags(visitor->model->reader);
	struct column shown[COLUMN_COUNT];
	struct view_table table;

	if (!experiments->targets.count)
		return pq_fail(visitor->request->context, -ENODATA,
			       "%s has no experiments; run: perfquery-cli experiment -- COMMAND",
			       visitor->request->input->name);

	/* The frame tells scenes apart. */
	memcpy(shown, columns, sizeof(shown));
	shown[FRAME].is_detail = true;
	array_for_each(target, &experiments->targets) {
		if (!target->is_abandoned &&
		    target->frame !=
			    experiments->targets.items[experiments->targets.count - 1].frame)
			shown[FRAME].is_detail = false;
	}

	int ret = view_table_begin(&table, visitor, shown, COLUMN_COUNT, NULL);
	array_for_each(target, &experiments->targets) {
		for (size_t i = 0; !ret && !target->is_abandoned && i < PQ_CHANGE_COUNT; i++)
			ret = give_row(&table, target, i, flags & PQ_RESULT_SIMULATED);
	}
	ret = ret ? ret : give_notes(experiments, visitor->sink);
	return ret ? ret : view_end(visitor, flags);
}

const struct view view_by_experiment = { "experiment", .reads_once = true, .end = end };
