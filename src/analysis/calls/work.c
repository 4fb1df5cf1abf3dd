/* Counts a frame's work, from its calls and their counters. */
#include "analysis/calls/work.h"

static const char *const names[WORK_KIND_COUNT] = {
	[WORK_DRAWS] = "draws",
	[WORK_DISPATCHES] = "dispatches",
	[WORK_UPLOADED_BYTES] = "uploaded_bytes",
	[WORK_COMPILES] = "compiles",
	[WORK_SYNCS] = "syncs",
	[WORK_STATE_CHANGES] = "state_changes",
};

const char *
work_get_name(enum work_kind kind)
{
	return names[kind];
}

const char *
work_get_unit(enum work_kind kind)
{
	return kind == WORK_UPLOADED_BYTES ? "bytes" : "calls";
}

enum work_kind
work_find(const char *name)
{
	enum work_kind kind = 0;

	while (kind < WORK_KIND_COUNT && strcasecmp(names[kind], name) != 0)
		kind++;
	return kind;
}

const char *
work_get_reason(const struct model *model)
{
	if (!model->has_calls)
		return "no calls were recorded";
	return call_log_get_info(model->log)->thread_flags & PQ_THREAD_FILTERED
		       ? "only some functions were recorded"
		       : NULL;
}

/* Bindings, switches, uniforms and the settings of the fixed stages. */
static bool
changes_state(const char *function)
{
	static const char *const starts[] = {
		"Active",	 "AlphaFunc",	   "Bind",	     "Blend",
		"ClipControl",	 "ColorMask",	   "CullFace",	     "Depth",
		"Disable",	 "DrawBuffer",	   "Enable",	     "FrontFace",
		"LineWidth",	 "LogicOp",	   "PatchParameter", "PointSize",
		"Polygon",	 "ProgramUniform", "Sample",	     "Scissor",
		"Stencil",	 "TexEnv",	   "TexParameter",   "TextureParameter",
		"Uniform",	 "UseProgram",	   "VertexArray",    "VertexAttrib",
		"VertexBinding", "Viewport",
	};

	if (strncmp(function, "vkCmd", 5) == 0)
		return !strncmp(function + 5, "Bind", 4) || !strncmp(function + 5, "Push", 4) ||
		       (!strncmp(function + 5, "Set", 3) && !strstr(function, "Event"));
	for (size_t i = 0; strncmp(function, "gl", 2) == 0 && i < ARRAY_SIZE(starts); i++) {
		if (function[2] == *starts[i] &&
		    strncmp(function + 2, starts[i], strlen(starts[i])) == 0)
			return true;
	}
	return false;
}

void
work_count(const struct frame *frame, uint64_t counts[WORK_KIND_COUNT])
{
	memset(counts, 0, WORK_KIND_COUNT * sizeof(*counts));
	counts[WORK_DRAWS] = frame->draws;
	counts[WORK_UPLOADED_BYTES] = frame->uploaded_bytes;
	counts[WORK_COMPILES] = frame->compiles;
	array_for_each(cost, &frame->details->costs) {
		if (cost->kind == PQ_CALL_DISPATCH)
			counts[WORK_DISPATCHES] += cost->count;
		else if (cost->kind == PQ_CALL_WAIT)
			counts[WORK_SYNCS] += cost->count;
		else if (cost->kind == PQ_CALL_BIND_FRAMEBUFFER ||
			 (cost->kind == PQ_CALL_OTHER && changes_state(cost->function)))
			counts[WORK_STATE_CHANGES] += cost->count;
	}
}

bool
work_find_counter(const struct model *model, struct nearest *nearest, struct work_counter *out)
{
	const struct counts_sets *sets = &model->frames.sets;

	for (size_t i = 0; i < sets->count; i++) {
		const struct pq_metric_set *set = sets->results[i]->set;
		size_t index;

		if (pq_metric_set_find_counter(set, nearest->wanted, &index) == 0) {
			*out = (struct work_counter){ sets->results[i], index,
						      set->counters[index].unit };
			return true;
		}
		for (index = 0; index < set->info.counter_count; index++)
			pq_nearest_offer(nearest, set->counters[index].name);
	}
	return false;
}

struct cell
work_read_counter(const struct frame *frame, const struct work_counter *counter, uint32_t *flags)
{
	const struct pq_metric_set *set = counter->result->set;
	const struct counts *counts = &frame->counts;
	bool is_real = set->counters[counter->index].type == PQ_COUNTER_DOUBLE;
	const struct cell zero = is_real ? cell_real(0) : cell_uint(0);

	if (frame->record.flags & PQ_FRAME_LIGHT)
		return (struct cell){ CELL_ABSENT };

	struct pq_result *result = counts_evaluate(counts_find(counts, set), counter->result);
	if (result) {
		*flags |= pq_result_get_flags(result) |
			  (counts->has_failed_call ? PQ_RESULT_INCOMPLETE : 0);
		return cell_of_counter(result, counter->index);
	}
	if (counts->sums || frame_is_detailed(frame))
		return (struct cell){ CELL_ABSENT };
	if (counts->has_failed_call || frame->draws)
		return cell_null("its query failed, or was not read");
	return work_is_sum(&zero, counter->unit) ? zero : (struct cell){ CELL_ABSENT };
}

bool
work_is_sum(const struct cell *cell, const char *unit)
{
	return cell->type == CELL_UINT && !(unit && oa_words_include("percent hz mhz gbps", unit));
}
