/* Reads a recording for its visitors. */
#include "analysis/loop/loop.h"

#include "perfquery/recording/format.h"

#define for_each_active(visitor, loop)                                                             \
	for (struct visitor *visitor = (loop)->visitors; visitor; visitor = visitor->next)         \
		if (!visitor->is_done)

#define VISIT(loop, function, ...)                                                                 \
	for_each_active(visitor, loop)                                                             \
	{                                                                                          \
		int ret_ = visitor->view->function ? visitor->view->function(__VA_ARGS__) : 0;     \
		if (ret_)                                                                          \
			retire(loop, visitor, ret_);                                               \
	}

static void
retire(struct loop *loop, struct visitor *visitor, int status)
{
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

static int
take_record(void *user, const struct pq_record *record)
{
	struct loop *loop = user;
	struct model *model = &loop->model;

	if (is_first_pass(loop) &&
	    (!reports_add_record(&model->reports, record) ||
	     ((model->parts & MODEL_TIMELINE) && !timeline_add_record(&model->timeline, record))))
		return -ENOMEM;
	VISIT(loop, record, visitor, record)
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

	for_each_active(visitor, loop)
	{
		if (visitor->most_spans)
			limits.most = MIN(limits.most, visitor->most_spans);
	}
	reports_limit_run(&model->reports, &limits);

	int ret = pq_reader_next_run(model->reader, &limits, &run);
	if (ret || !reports_take_run(&model->reports, &run))
		return ret;
	if (is_first_pass(loop) && (model->parts & (MODEL_REPORT_SUMS | MODEL_CONTEXT_SUMS)))
		ret = reports_add_to_sums(&model->reports, &run, model->parts & MODEL_CONTEXT_SUMS);
	if (ret)
		return ret;
	VISIT(loop, run, visitor, &run)
	return loop->status;
}

static int
read_all(struct loop *loop)
{
	struct model *model = &loop->model;
	bool wants_runs = false;
	int ret = 0;

	for_each_active(visitor, loop)
	{
		model->parts |= is_first_pass(loop) ? visitor->view->needs : 0;
		wants_runs |= visitor->view->run ||
			      (visitor->view->needs & (MODEL_REPORT_SUMS | MODEL_CONTEXT_SUMS));
	}
	reports_begin_pass(&model->reports, loop->request, model->reader);
	if (is_first_pass(loop))
		timeline_init(&model->timeline, loop->request, model->reader);
	while (!ret && loop->active_count)
		ret = wants_runs ? read_run(loop) : read_record(loop);
	if (ret != -ENODATA || loop->status)
		return ret;
	reports_end_pass(&model->reports);
	return is_first_pass(loop) && !timeline_finish(&model->timeline) ? -ENOMEM : 0;
}

int
loop_read(struct loop *loop)
{
	struct view_input *input = loop->request->input;

	for_each_active(visitor, loop)
	{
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
	for_each_active(visitor, loop)
	{
		if (loop->status)
			break;

		int ret = visitor->view->end ? visitor->view->end(visitor) : 0;
		visitor->pass++;
		if (ret != VIEW_AGAIN)
			retire(loop, visitor, ret);
	}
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
	reports_release(&loop->model.reports);
	timeline_release(&loop->model.timeline);
	array_for_each(reader, &loop->readers)
		pq_reader_close(*reader);
	free(loop->readers.items);
}

int
loop_run_view(const struct view *view, const struct view_request *request, struct row_sink *sink)
{
	struct loop loop = { request };

	if (view->run_alone)
		return view->run_alone(request, sink);
	loop_add(&loop, (struct visitor){ view, .sink = sink });

	int ret = loop_finish(&loop);
	loop_release(&loop);
	return ret;
}
