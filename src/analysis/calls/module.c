/* The views of GL calls, and their trace events. */
#include <inttypes.h>

#include "analysis/calls/scan.h"
#include "analysis/trace.h"
#include "util/id-map.h"

/* Tracks of our own in the program's process. No real thread has such an id. */
#define FRAME_TRACK TRACE_TID_CALLS
#define SCOPE_GPU_TRACK (FRAME_TRACK + 1)
#define CONTEXT_TRACKS (FRAME_TRACK + 2)

struct tracer {
	struct call_scan scan;
	struct trace *trace;
	struct id_map named;
};

static int
name_track(struct tracer *tracer, const struct trace_event *event, const char *name)
{
	uint64_t key = (uint64_t)event->pid << 32 | event->tid;

	if (!name || id_map_get(&tracer->named, key))
		return 0;
	trace_name_thread(tracer->trace, event->pid, event->tid, name);
	return id_map_set(&tracer->named, key, true) ? 0 : -ENOMEM;
}

static int
trace_call(void *data, const struct gl_call *call)
{
	struct tracer *tracer = data;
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
	trace_span(tracer->trace, &event);

	int status = name_track(tracer, &event,
				call_log_get_thread_name(tracer->scan.log, call->thread));
	if (status || call->gpu_start_ns == PQ_CALL_UNKNOWN)
		return status;

	event.category = "gpu";
	event.tid = CONTEXT_TRACKS + call->context;
	event.start_ns = call->gpu_start_ns;
	event.duration_ns = call->gpu_ns;
	event.flags = call_log_get_info(tracer->scan.log)->result_flags;
	trace_span(tracer->trace, &event);
	snprintf(name, sizeof(name), "GPU, context %" PRIu32, call->context);
	return name_track(tracer, &event, name);
}

static int
trace_frame(void *data, const struct pq_frame_record *frame)
{
	char name[32];
	const struct trace_event event = { name,	"frame",	 frame->process,
					   FRAME_TRACK, frame->start_ns, frame->duration_ns };

	snprintf(name, sizeof(name), "frame %" PRIu32, frame->frame);
	trace_span(((struct tracer *)data)->trace, &event);
	return name_track(data, &event, "Frames");
}

static int
trace_scope(void *data, const struct pq_scope_record *scope, const char *path)
{
	struct tracer *tracer = data;
	struct trace_event event = { path,	    "scope",	     scope->process,
				     scope->thread, scope->start_ns, scope->cpu_ns };

	if (scope->cpu_ns != PQ_CALL_UNKNOWN)
		trace_span(tracer->trace, &event);
	if (scope->gpu_start_ns == PQ_CALL_UNKNOWN || scope->gpu_ns == PQ_CALL_UNKNOWN)
		return 0;
	event.tid = SCOPE_GPU_TRACK;
	event.start_ns = scope->gpu_start_ns;
	event.duration_ns = scope->gpu_ns;
	trace_span(tracer->trace, &event);
	return name_track(tracer, &event, "GPU, scopes");
}

int
calls_trace(const struct view_request *request, struct trace *trace)
{
	struct tracer tracer = { .trace = trace };
	const struct call_handlers handlers = { trace_call, trace_frame, trace_scope, &tracer };

	int status = call_scan_init(&tracer.scan, request, &handlers, 0);
	if (!status)
		status = call_scan_read(&tracer.scan);
	id_map_clear(&tracer.named);
	call_scan_close(&tracer.scan);
	return status;
}
