/* GL calls, frames and scopes as trace events. */
#include <inttypes.h>

#include "analysis/loop/loop.h"

/* Tracks of our own in the program's process. No real thread has such an id. */
#define FRAME_TRACK TRACE_TID_CALLS
#define SCOPE_GPU_TRACK (FRAME_TRACK + 1)
#define CONTEXT_TRACKS (FRAME_TRACK + 2)

struct tracer {
	struct visitor visitor;
	struct id_map named;
};

static int
name_track(struct tracer *tracer, const struct trace_event *event, const char *name)
{
	uint64_t key = (uint64_t)event->pid << 32 | event->tid;

	if (!name || id_map_get(&tracer->named, key))
		return 0;
	trace_name_thread(tracer->visitor.trace, event->pid, event->tid, name);
	return id_map_set(&tracer->named, key, true) ? 0 : -ENOMEM;
}

static int
trace_call(void *state, const struct gl_call *call)
{
	struct tracer *tracer = state;
	const struct trace_arg args[] = { { "call", cell_uint(call->number) },
					  { "frame", cell_uint(call->frame) },
					  { "program", cell_uint(call->program) } };
	struct trace_event event = {
		call->function, "gl",	      call->process, call->thread,
		call->start_ns, call->cpu_ns, args,	     ARRAY_SIZE(args)
	};
	char name[48];

	if (call->cpu_ns == PQ_CALL_UNKNOWN)
		return 0;
	trace_span(tracer->visitor.trace, &event);

	int status = name_track(tracer, &event,
				call_log_get_thread_name(tracer->visitor.model->log, call->thread));
	if (status || call->gpu_start_ns == PQ_CALL_UNKNOWN)
		return status;

	event.category = "gpu";
	event.tid = CONTEXT_TRACKS + call->context;
	event.start_ns = call->gpu_start_ns;
	event.duration_ns = call->gpu_ns;
	event.flags = call_log_get_info(tracer->visitor.model->log)->result_flags;
	trace_span(tracer->visitor.trace, &event);
	snprintf(name, sizeof(name), "GPU, context %" PRIu32, call->context);
	return name_track(tracer, &event, name);
}

static int
trace_frame(void *state, const struct pq_frame_record *frame)
{
	char name[32];
	const struct trace_event event = { name,	"frame",	 frame->process,
					   FRAME_TRACK, frame->start_ns, frame->duration_ns };

	snprintf(name, sizeof(name), "frame %" PRIu32, frame->frame);
	trace_span(((struct visitor *)state)->trace, &event);
	return name_track(state, &event, "Frames");
}

static int
trace_scope(void *state, const struct pq_scope_record *scope, const char *path)
{
	struct tracer *tracer = state;
	struct trace_event event = { path,	    "scope",	     scope->process,
				     scope->thread, scope->start_ns, scope->cpu_ns };

	if (scope->cpu_ns != PQ_CALL_UNKNOWN)
		trace_span(tracer->visitor.trace, &event);
	if (scope->gpu_start_ns == PQ_CALL_UNKNOWN || scope->gpu_ns == PQ_CALL_UNKNOWN)
		return 0;
	event.tid = SCOPE_GPU_TRACK;
	event.start_ns = scope->gpu_start_ns;
	event.duration_ns = scope->gpu_ns;
	trace_span(tracer->visitor.trace, &event);
	return name_track(tracer, &event, "GPU, scopes");
}

static void
release(void *state)
{
	id_map_clear(&((struct tracer *)state)->named);
}

const struct view trace_of_calls = {
	.size_bytes = sizeof(struct tracer),
	.call = trace_call,
	.frame = trace_frame,
	.scope = trace_scope,
	.release = release,
};
