/* Calls, frames, scopes and an engine's values as trace events. */
#include <inttypes.h>
#include <math.h>

#include "analysis/loop/loop.h"

/* Tracks of our own in the program's process. No real thread has such an id. */
#define FRAME_TRACK TRACE_TID_CALLS
#define SCOPE_GPU_TRACK (FRAME_TRACK + 1)
#define CONTEXT_TRACKS (FRAME_TRACK + 2)

static int
trace_call(void *state, const struct gl_call *call)
{
	const struct visitor *visitor = state;
	const struct trace_arg args[] = { { "call", cell_uint(call->number) },
					  { "frame", cell_uint(call->frame) },
					  { "program", cell_uint(call->program) } };
	struct trace_event event = {
		call->function, "gl",	      call->process, call->thread,
		call->start_ns, call->cpu_ns, args,	     ARRAY_SIZE(args)
	};
	char name[48];

	if ((call->cpu_ns == PQ_CALL_UNKNOWN && !call->is_executed) || call->is_sum)
		return 0;
	if (call->count && !call->is_executed) {
		trace_span(visitor->trace, &event);
	} else if (!call->count) {
		event.args++;
		event.arg_count--;
	}
	trace_name_thread(visitor->trace, event.pid, event.tid,
			  call_log_get_thread_name(visitor->model->log, call->thread));
	if (call->gpu_start_ns == PQ_CALL_UNKNOWN)
		return 0;

	event.category = "gpu";
	event.tid = CONTEXT_TRACKS + call->context;
	event.start_ns = call->gpu_start_ns;
	event.duration_ns = call->gpu_ns;
	event.flags = call_log_get_info(visitor->model->log)->result_flags |
		      (call_get_doubts(call) ? PQ_RESULT_ESTIMATED : 0);
	trace_span(visitor->trace, &event);
	snprintf(name, sizeof(name), "GPU, context %" PRIu32, call->context);
	trace_name_thread(visitor->trace, event.pid, event.tid, name);
	return 0;
}

static int
trace_frame(void *state, const struct pq_frame_record *frame)
{
	const struct visitor *visitor = state;
	char name[32];
	const struct trace_event event = { name,	"frame",	 frame->process,
					   FRAME_TRACK, frame->start_ns, frame->duration_ns };

	snprintf(name, sizeof(name), "frame %" PRIu32 "%s", frame->frame,
		 frame->flags & PQ_FRAME_DETAILED ? " (detailed)" : "");
	trace_span(visitor->trace, &event);
	trace_name_thread(visitor->trace, event.pid, event.tid, "Frames");
	return 0;
}

static int
trace_scope(void *state, const struct pq_scope_record *scope, const char *path)
{
	const struct visitor *visitor = state;
	struct trace_event event = { path,	    "scope",	     scope->process,
				     scope->thread, scope->start_ns, scope->cpu_ns };

	if (scope->cpu_ns != PQ_CALL_UNKNOWN)
		trace_span(visitor->trace, &event);
	trace_name_thread(visitor->trace, event.pid, event.tid,
			  call_log_get_thread_name(visitor->model->log, scope->thread));
	if (scope->gpu_start_ns == PQ_CALL_UNKNOWN || scope->gpu_ns == PQ_CALL_UNKNOWN)
		return 0;
	event.tid = SCOPE_GPU_TRACK;
	event.start_ns = scope->gpu_start_ns;
	event.duration_ns = scope->gpu_ns;
	trace_span(visitor->trace, &event);
	trace_name_thread(visitor->trace, event.pid, event.tid, "GPU, scopes");
	return 0;
}

static int
trace_value(void *state, const struct call_value *value)
{
	const struct visitor *visitor = state;
	char name[CALL_VALUE_NAME_BYTES];

	trace_counter(visitor->trace, value->process, call_value_name_track(value, name),
		      value->start_ns,
		      isfinite(value->value) ? cell_real(value->value) : TRACE_UNKNOWN);
	return 0;
}

const struct view trace_of_calls = {
	.call = trace_call, .frame = trace_frame, .scope = trace_scope, .value = trace_value
};
