/* Reads a recording for its visitors. */
#include "analysis/loop/loop.h"

#include "analysis/model/draw-state.h"
#include "analysis/model/pictures.h"
#include "analysis/model/stutters.h"
#include "perfquery/recording/format.h"

#define for_each_active(visitor, loop)                                                             \
	for (struct visitor *visitor = (loop)->visitors; visitor; visitor = visitor->next)         \
		if (!visitor->is_done)

#define VISIT_IF(loop, condition, function, ...)                                                   \
	for (struct visitor *visitor = (loop)->visitors; visitor; visitor = visitor->next) {       \
		int ret_;                                                                          \
		if (visitor->view->function && !visitor->is_done && (condition) &&                 \
		    (ret_ = visitor->view->function(visitor, __VA_ARGS__)))                        \
			retire(loop, visitor, ret_);                                               \
	}

#define VISIT_IN_FRAME(loop, subject, ...)                                                         \
	bool is_asked = view_includes((loop)->request, (loop)->model.reader, (subject)->frame,     \
				      (subject)->start_ns);                                        \
	VISIT_IF(loop, !visitor->pass && (is_asked || visitor->view->is_unranged), __VA_ARGS__)

#define MODEL_OF_FRAMES (MODEL_FRAMES | MODEL_FRAME_DETAILS | MODEL_FRAME_COUNTS | MODEL_SCENES)
#define MODEL_OF_DETAILS (MODEL_FRAME_DETAILS | MODEL_SAMPLED_DETAILS)
#define MODEL_OF_REPORTS (MODEL_REPORT_SUMS | MODEL_CONTEXT_SUMS)

static void
retire(struct loop *loop, struct visitor *visitor, int status)
{
	if (status == -EBADMSG)
		pq_log(visitor->request->context, PQ_LOG_ERROR, "%s has a damaged record of a call",
		       loop->request->input->name);
	visitor->is_done = true;
	visitor->status = status;
	loop->active_count--;
	if (!visitor->is_optional && !loop->status)
		loop->status = status;
}

static bool
is_first_pass(const struct loop *loop)
{
	return loop->readers.count == 1;
}

static bool
builds(const struct loop *loop, unsigned int parts)
{
	return (loop->model.parts & parts) && is_first_pass(loop);
}

static bool
needs_calls(const struct visitor *visitor)
{
	const struct view *view = visitor->view;

	return !visitor->pass && (view->call || view->frame || view->scope || view->value ||
				  (view->needs & MODEL_OF_FRAMES));
}

static int
take_call(void *user, const struct gl_call *call)
{
	struct loop *loop = user;

	loop->model.has_calls = true;
	VISIT_IN_FRAME(loop, call, call, call)
	return builds(loop, MODEL_OF_FRAMES) ? frames_add_call(&loop->model.frames, call) : 0;
}

static int
take_frame(void *user, const struct pq_frame_record *frame)
{
	struct loop *loop = user;

	loop->model.has_frames_or_scopes = true;
	VISIT_IN_FRAME(loop, frame, frame, frame)
	return builds(loop, MODEL_OF_FRAMES) ? frames_add_record(&loop->model.frames, frame) : 0;
}

static int
take_scope(void *user, const struct pq_scope_record *scope, const char *path)
{
	struct loop *loop = user;

	VISIT_IN_FRAME(loop, scope, scope, scope, path)
	return builds(loop, MODEL_OF_DETAILS) ? frames_add_scope(&loop->model.frames, scope, path)
					      : 0;
}

static int
take_value(void *user, const struct call_value *value)
{
	struct loop *loop = user;

	VISIT_IN_FRAME(loop, value, value, value)
	return builds(loop, MODEL_OF_FRAMES) ? frames_add_value(&loop->model.frames, value) : 0;
}

/* The model keeps the first pass's log, for its names. */
static void
close_log(struct loop *loop)
{
	if (loop->log != loop->model.log)
		call_log_destroy(loop->log);
	loop->log = NULL;
}

/* Views that have no use for calls can do without them. */
static void
give_up_calls(struct loop *loop, int status)
{
	for_each_active(visitor, loop) {
		if (needs_calls(visitor) && !loop->status)
			retire(loop, visitor, status);
	}
	close_log(loop);
}

static int
take_state_record(struct model *model, const struct pq_record *record)
{
	if (record->type == PQ_RECORD_PICTURE)
		return model->pictures ? pictures_add_record(model->pictures, record) : 0;
	return model->draw_states ? draw_states_add_record(model->draw_states, record) : 0;
}

static inline int
take_record(void *user, const struct pq_record *record)
{
	struct loop *loop = user;
	struct model *model = &loop->model;
	int ret = loop->log
			  ? call_log_add(loop->log, record->type, record->data, record->size_bytes)
			  : 0;

	if (ret)
		give_up_calls(loop, ret);
	model->has_frames_or_scopes |=
		record->type == PQ_RECORD_SCOPE || record->type == PQ_RECORD_SPLIT_SCOPE;
	if (!reports_add_record(&model->reports, record))
		return -ENOMEM;
	if (builds(loop, MODEL_TIMELINE) && !timeline_add_record(&model->timeline, record))
		return -ENOMEM;
	if (ending_wants(record->type) && is_first_pass(loop) &&
	    ending_add_record(&model->ending, record))
		return -ENOMEM;
	if (record->type >= PQ_RECORD_STATE_GROUP && record->type <= PQ_RECORD_PICTURE &&
	    is_first_pass(loop) && take_state_record(model, record))
		return -ENOMEM;
	if (experiments_want(record->type) && is_first_pass(loop) &&
	    experiments_add_record(&model->experiments, record))
		return -ENOMEM;
	if (stacks_want(record->type) && builds(loop, MODEL_STACKS | MODEL_OF_DETAILS) &&
	    !stacks_add_record(&model->stacks, record))
		return -ENOMEM;
	if (loop->wants_records)
		VISIT_IF(loop, true, record, record)
	return loop->status;
}

static int
read_record(struct loop *loop)
{
	const struct pq_record *record;
	int ret = pq_reader_next(loop->model.reader, &record);

	return ret || record->type == PQ_RECORD_SAMPLE ? ret : take_record(loop, record);
}

/* With the records before it. */
static int
read_run(struct loop *loop)
{
	struct model *model = &loop->model;
	struct pq_run_limits limits = { SIZE_MAX, .visit = take_record, .user = loop };
	struct pq_run run;

	for_each_active(visitor, loop) {
		if (visitor->most_spans)
			limits.most = MIN(limits.most, visitor->most_spans);
	}
	reports_limit_run(&model->reports, &limits);

	int ret = pq_reader_next_run(model->reader, &limits, &run);
	if (ret || !reports_take_run(&model->reports, &run))
		return ret;
	if (builds(loop, MODEL_OF_REPORTS))
		ret = reports_add_to_sums(&model->reports, &run, model->parts & MODEL_CONTEXT_SUMS);
	VISIT_IF(loop, !ret, run, &run)
	return ret ? ret : loop->status;
}

static int
begin_pass(struct loop *loop, bool *wants_runs)
{
	struct call_handlers handlers = { take_call, take_frame, NULL, loop };
	struct model *model = &loop->model;
	bool wants_calls = false;

	loop->wants_records = false;
	for_each_active(visitor, loop) {
		const struct view *view = visitor->view;

		model->parts |= view->needs;
		loop->wants_records |= view->record != NULL;
		*wants_runs |= view->run || (view->needs & MODEL_OF_REPORTS);
		wants_calls |= needs_calls(visitor);
		/* The log would keep every path. */
		if (view->scope || builds(loop, MODEL_OF_DETAILS))
			handlers.scope = take_scope;
		if (view->value || builds(loop, MODEL_FRAME_COUNTS))
			handlers.value = take_value;
	}
	if (wants_calls && !(loop->log = call_log_create(&handlers, model->reader)))
		return -ENOMEM;
	reports_begin_pass(&model->reports, loop->request, model->reader);
	if (is_first_pass(loop)) {
		timeline_init(&model->timeline, loop->request, model->reader);
		model->log = loop->log;
		model->frames.has_details = model->parts & MODEL_OF_DETAILS;
		model->frames.samples_details = !(model->parts & MODEL_FRAME_DETAILS);
		model->frames.has_counts = model->parts & MODEL_FRAME_COUNTS;
	}
	if (builds(loop, MODEL_DRAW_STATES) && !(model->draw_states = draw_states_create()))
		return -ENOMEM;
	if (builds(loop, MODEL_PICTURES) && !loop->request->omits_pictures &&
	    !(model->pictures = pictures_create()))
		return -ENOMEM;
	return 0;
}

static int
find_scenes(struct model *model)
{
	const char *renderer = view_get_renderer(model->reader);

	model->is_software =
		renderer && (strstr(renderer, "llvmpipe") || strstr(renderer, "softpipe") ||
			     strstr(renderer, "SwiftShader"));

	int ret = scenes_find(&model->scenes, &model->frames, model->is_software);
	if (!ret && model->frames.has_details)
		stutters_explain(model->frames.list.items, model->frames.list.count);
	return ret;
}

/* Frames outside the range have told what is usual by now. */
static int
finish_frames(struct loop *loop)
{
	struct frames *frames = &loop->model.frames;
	size_t count = 0;

	int ret = ending_extend_frame(&loop->model.ending, frames);
	ret = ret ? ret : frames_finish(frames, loop->model.log);
	if (!ret && (loop->model.parts & MODEL_SCENES))
		ret = find_scenes(&loop->model);
	if (!ret && !stacks_finish(&loop->model.stacks, frames))
		ret = -ENOMEM;
	array_for_each(frame, &frames->list) {
		const struct pq_frame_record *record = &(*frame)->record;

		if (view_includes(loop->request, loop->model.reader, record->frame,
				  record->start_ns))
			frames->list.items[count++] = *frame;
	}
	frames->list.count = count;
	ret = ret ? ret : scenes_add_up(&loop->model.scenes, frames);
	return ret || !loop->model.pictures
		       ? ret
		       : pictures_finish(loop->model.pictures, &loop->model.scenes);
}

static int
end_pass(struct loop *loop)
{
	int ret = loop->log ? call_log_finish(loop->log) : 0;

	if (!ret && loop->log && builds(loop, MODEL_OF_FRAMES))
		ret = finish_frames(loop);
	if (ret)
		give_up_calls(loop, ret);
	draw_states_explain_hang(loop->model.draw_states, &loop->model.ending);
	stacks_explain_hang(&loop->model.stacks, &loop->model.ending);
	reports_end_pass(&loop->model.reports);
	if (builds(loop, MODEL_TIMELINE) && !timeline_finish(&loop->model.timeline))
		return -ENOMEM;
	if (is_first_pass(loop) && experiments_judge(&loop->model.experiments))
		return -ENOMEM;
	return loop->status;
}

static int
read_all(struct loop *loop)
{
	bool wants_runs = false;
	int ret = begin_pass(loop, &wants_runs);

	while (!ret && loop->active_count)
		ret = wants_runs ? read_run(loop) : read_record(loop);
	return ret == -ENODATA && !loop->status ? end_pass(loop) : ret;
}

int
loop_read(struct loop *loop)
{
	struct view_input *input = loop->request->input;

	for_each_active(visitor, loop) {
		int ret =
			!visitor->pass && visitor->view->begin ? visitor->view->begin(visitor) : 0;

		if (ret)
			retire(loop, visitor, ret);
	}
	if (loop->status || !loop->active_count)
		return loop->status;
	loop->status = array_reserve(&loop->readers, 1) ? input->open(input, &loop->model.reader)
							: -ENOMEM;
	if (loop->status)
		return loop->status;
	loop->readers.items[loop->readers.count++] = loop->model.reader;
	loop->status = read_all(loop);
	for_each_active(visitor, loop) {
		if (loop->status)
			break;

		int ret = visitor->view->end ? visitor->view->end(visitor) : 0;
		visitor->pass++;
		if (ret != VIEW_AGAIN)
			retire(loop, visitor, ret);
	}
	close_log(loop);
	return loop->status;
}

int
loop_finish(struct loop *loop)
{
	while (!loop->status && loop->active_count)
		loop_read(loop);
	return loop->status;
}

void *
loop_add(struct loop *loop, struct visitor visitor)
{
	struct visitor *state = calloc(1, MAX(visitor.view->size_bytes, sizeof(visitor)));
	struct visitor **last = &loop->visitors;

	if (!state) {
		loop->status = -ENOMEM;
		return NULL;
	}
	while (*last)
		last = &(*last)->next;
	visitor.model = &loop->model;
	visitor.request = visitor.request ? visitor.request : loop->request;
	*state = visitor;
	loop->active_count++;
	return *last = state;
}

void
loop_release(struct loop *loop)
{
	for (struct visitor *visitor = loop->visitors, *next; visitor; visitor = next) {
		next = visitor->next;
		if (visitor->view->release)
			visitor->view->release(visitor);
		free(visitor);
	}
	pictures_destroy(loop->model.pictures);
	draw_states_destroy(loop->model.draw_states);
	ending_release(&loop->model.ending);
	experiments_release(&loop->model.experiments);
	reports_release(&loop->model.reports);
	timeline_release(&loop->model.timeline);
	stacks_release(&loop->model.stacks);
	scenes_release(&loop->model.scenes);
	frames_release(&loop->model.frames);
	call_log_destroy(loop->model.log);
	array_for_each(reader, &loop->readers)
		pq_reader_close(*reader);
	free(loop->readers.items);
}

int
loop_run_view(const struct view *view, const struct view_request *request, struct row_sink *sink)
{
	struct loop loop = { request };

	loop_add(&loop, (struct visitor){ view, .sink = sink });

	int ret = loop_finish(&loop);
	loop_release(&loop);
	return ret;
}
