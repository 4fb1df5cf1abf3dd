#include "analysis/trace.h"

#include "analysis/format/pen.h"

struct trace {
	struct trace_listener *listener;
	bool has_events;
	uint32_t flags;
	uint64_t flow_count;
	struct pen pen;
};

struct trace *
trace_open(FILE *file)
{
	struct trace *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return NULL;
	pen_init(&trace->pen, file);
	pen_put(&trace->pen, "{\"schema\": 1, \"displayTimeUnit\": \"ns\", \"traceEvents\": [");
	return trace;
}

struct trace *
trace_open_listener(struct trace_listener *listener)
{
	struct trace *trace = calloc(1, sizeof(*trace));

	if (trace)
		trace->listener = listener;
	return trace;
}

int
trace_close(struct trace *trace)
{
	if (trace->listener) {
		free(trace);
		return 0;
	}
	pen_put(&trace->pen, "\n], \"flags\": [");
	pen_put_flags(&trace->pen, trace->flags, "\"", ", ");
	pen_put(&trace->pen, "]}\n");

	int ret = pen_flush(&trace->pen);
	free(trace);
	return ret;
}

void
trace_add_flags(struct trace *trace, uint32_t flags)
{
	trace->flags |= flags;
}

static void
put_number(struct pen *pen, const char *before, uint64_t value)
{
	pen_put(pen, before);
	pen_put_json_cell(pen, &cell_uint(value));
}

/*
 * The format counts microseconds, and Perfetto cuts a double down to whole nanoseconds. One that
 * came out a nanosecond early would cross the span before it and be dropped, hence 0.3 ns more.
 */
static void
put_time(struct pen *pen, const char *before, uint64_t time_ns)
{
	put_number(pen, before, time_ns / 1000);

	char *to = pen_reserve(pen, DIGITS_MAX);
	pen_advance(pen, digits_put_uint(to, 10000 + time_ns % 1000 * 10 + 3));
	*to = '.';
}

/* Leaves the event's object open. */
static void
start_event(struct trace *trace, const char *phase, const struct trace_event *event)
{
	struct pen *pen = &trace->pen;

	pen_put(pen, trace->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	trace->has_events = true;
	pen_put(pen, phase);
	pen_put(pen, "\",\"name\":");
	pen_put_escaped(pen, event->name ? event->name : "", ESCAPE_JSON);
	if (event->category) {
		pen_put(pen, ",\"cat\":");
		pen_put_escaped(pen, event->category, ESCAPE_JSON);
	}
	put_number(pen, ",\"pid\":", event->pid);
	put_number(pen, ",\"tid\":", event->tid);
	put_time(pen, ",\"ts\":", event->start_ns);
}

static void
end_event(struct trace *trace, const struct trace_event *event)
{
	struct pen *pen = &trace->pen;
	const char *before = "";

	pen_put(pen, ",\"args\":{");
	for (size_t i = 0; i < event->arg_count; i++) {
		if (event->args[i].value.type == CELL_ABSENT)
			continue;
		pen_put(pen, before);
		pen_put_escaped(pen, event->args[i].name, ESCAPE_JSON);
		pen_put(pen, ":");
		pen_put_json_cell(pen, &event->args[i].value);
		before = ",";
	}
	if (event->flags) {
		pen_put(pen, before);
		pen_put(pen, "\"flags\":[");
		pen_put_flags(pen, event->flags, "\"", ",");
		pen_put(pen, "]");
	}
	pen_put(pen, "}}");
	trace->flags |= event->flags;
}

static void
put_name(struct trace *trace, const char *kind, uint32_t pid, uint32_t tid, const char *name)
{
	const struct trace_arg arg = { "name", cell_text(name) };
	const struct trace_event event = {
		.name = kind, .pid = pid, .tid = tid, .args = &arg, .arg_count = 1
	};

	if (trace->listener) {
		trace->listener->name(trace->listener, pid, tid, name);
		return;
	}
	start_event(trace, "M", &event);
	end_event(trace, &event);
}

void
trace_name_process(struct trace *trace, uint32_t pid, const char *name)
{
	put_name(trace, "process_name", pid, 0, name);
}

void
trace_name_thread(struct trace *trace, uint32_t pid, uint32_t tid, const char *name)
{
	put_name(trace, "thread_name", pid, tid, name);
}

void
trace_span(struct trace *trace, const struct trace_event *event)
{
	if (trace->listener) {
		trace->listener->span(trace->listener, event);
		return;
	}
	start_event(trace, "X", event);
	put_time(&trace->pen, ",\"dur\":", event->duration_ns);
	end_event(trace, event);
}

void
trace_instant(struct trace *trace, const struct trace_event *event)
{
	if (trace->listener) {
		trace->listener->span(trace->listener, event);
		return;
	}
	start_event(trace, "i", event);
	pen_put(&trace->pen, ",\"s\":\"t\"");
	end_event(trace, event);
}

void
trace_counter(struct trace *trace, uint32_t pid, const char *name, uint64_t time_ns,
	      struct cell value)
{
	const struct trace_arg arg = { "value", value };
	const struct trace_event event = {
		.name = name, .pid = pid, .start_ns = time_ns, .args = &arg, .arg_count = 1
	};
	double number;

	if (trace->listener || !cell_get_number(&value, &number))
		return;
	start_event(trace, "C", &event);
	end_event(trace, &event);
}

static void
put_flow_end(struct trace *trace, const char *phase, struct trace_event event)
{
	event.name = event.category = "flow";
	start_event(trace, phase, &event);
	put_number(&trace->pen, ",\"id\":", trace->flow_count);
	pen_put(&trace->pen, ",\"bp\":\"e\"}");
}

void
trace_flow(struct trace *trace, const struct trace_event *from, const struct trace_event *to)
{
	if (trace->listener)
		return;
	trace->flow_count++;
	put_flow_end(trace, "s", *from);
	put_flow_end(trace, "f", *to);
}
