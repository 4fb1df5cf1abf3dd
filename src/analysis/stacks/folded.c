/* report --format folded: a flame graph as the lines that flamegraph.pl and speedscope read. */
#include <math.h>

#include "analysis/format/pen.h"
#include "analysis/stacks/views.h"

struct folding {
	struct visitor visitor;
	const struct view_request *asked; /* the loop reads all frames, for the neighbours */
	const struct folded_request *folded;
	FILE *file;
};

/* The format has no escapes. */
static void
put_name(FILE *file, const char *name)
{
	char safe[4096] = "";

	escape_for_terminal(safe, sizeof(safe), name);
	for (const char *at = safe; *at; at++)
		fputc(*at == ';' ? ':' : *at, file);
}

static int
write_lines(FILE *file, const struct flame *flame)
{
	uint32_t *path = calloc(flame->nodes.count, sizeof(*path));

	for (uint32_t i = 1; path && i < flame->nodes.count; i++) {
		size_t depth = 0;

		if (flame->nodes.items[i].self_ns < 1)
			continue;
		for (uint32_t at = i; at; at = flame->nodes.items[at].parent)
			path[depth++] = at;
		while (depth--) {
			put_name(file, flame->nodes.items[path[depth]].name);
			fputc(depth ? ';' : ' ', file);
		}
		fprintf(file, "%.0f\n", flame->nodes.items[i].self_ns);
	}

	int ret = path ? 0 : -ENOMEM;
	free(path);
	return ret;
}

static int
explain_nothing(const struct folding *folding, const struct flame *flame, size_t asked_count)
{
	const char *sampling =
		pq_reader_get_fact(folding->visitor.model->reader, PQ_FACT_STACK_SAMPLING);
	struct pq_context *context = folding->asked->context;

	if (!asked_count)
		return pq_fail(context, -ENODATA,
			       "the recording has no such frames; `report --by scene` lists them");
	if (!flame->frame_count)
		return pq_fail(context, -ENODATA, "none of those frames is a stutter");
	if (folding->folded->kind == FLAME_GPU)
		return pq_fail(context, -ENODATA, "those frames have no GPU time%s",
			       folding->folded->is_excess ? " beyond their neighbours'" : "");
	return pq_fail(context, -ENODATA,
		       "no sample fell in those frames; take more of them (sampling: %s)",
		       sampling ? sampling : "none");
}

/* The format has no place for these. */
static void
warn(const struct folding *folding, const struct flame *flame)
{
	const struct model *model = folding->visitor.model;
	double shared = 100 * fmin(1, flame->estimated_ns / flame->nodes.items->total_ns);
	uint32_t flags =
		pq_reader_get_flags(model->reader) | call_log_get_info(model->log)->result_flags;

	if (folding->folded->kind == FLAME_GPU && (flags & PQ_RESULT_SIMULATED))
		pq_log(folding->asked->context, PQ_LOG_WARNING, "the GPU's times are simulated");
	if (shared >= 1)
		pq_log(folding->asked->context, PQ_LOG_WARNING,
		       "%.0f %% of the GPU's time is shared among stacks as in the detailed frames",
		       shared);
}

static bool
is_asked(const struct folding *folding, const struct frame *frame)
{
	const struct view_range *scenes = &folding->folded->scenes;

	return view_includes(folding->asked, folding->visitor.model->reader, frame->record.frame,
			     frame->record.start_ns) &&
	       (frame->scene ? view_range_includes(scenes, frame->scene->number) : !scenes->is_set);
}

static int
end(void *state)
{
	const struct folding *folding = state;
	const struct model *model = folding->visitor.model;
	ARRAY_OF(struct frame *) frames = { 0 };
	struct flame flame = { 0 };

	int ret = stacks_check(state);
	array_for_each(frame, &model->frames.list) {
		if (!ret && is_asked(folding, *frame) && !array_push(&frames, *frame))
			ret = -ENOMEM;
	}
	if (!ret)
		ret = flame_build(&flame, model,
				  &(struct flame_request){ folding->folded->kind, frames.items,
							   frames.count,
							   folding->folded->is_excess });
	if (!ret && flame.nodes.items->total_ns < 1)
		ret = explain_nothing(folding, &flame, frames.count);
	if (!ret) {
		warn(folding, &flame);
		ret = write_lines(folding->file, &flame);
	}
	flame_release(&flame);
	free(frames.items);
	return ret;
}

int
folded_write(const struct view_request *request, const struct folded_request *folded, FILE *file)
{
	static const struct view view = { .size_bytes = sizeof(struct folding),
					  .needs = MODEL_FRAME_DETAILS | MODEL_SCENES,
					  .end = end };
	const struct view_request whole = { request->context, request->input };
	struct loop loop = { &whole };
	struct folding *folding = loop_add(&loop, (struct visitor){ &view });

	if (folding)
		*folding = (struct folding){ folding->visitor, request, folded, file };

	int ret = loop_finish(&loop);
	loop_release(&loop);
	return ret;
}
