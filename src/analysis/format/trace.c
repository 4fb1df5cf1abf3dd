/* Writes trace events, or hands them to a listener. */
#include "analysis/trace.h"

#include "analysis/format/json.h"
#include "util/id-map.h"

struct trace {
	struct trace_listener *listener;
	bool lacks_memory;
	uint32_t flags;
	uint64_t flow_count;
	struct id_map named; /* threads */
	struct json json;
	struct pen pen;
};

struct trace *
trace_open(FILE *file)
{
	struct trace *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return NULL;
	pen_init(&trace->pen, file);
	trace->json = (struct json){ &trace->pen, .is_spaced = true };
	json_begin(&trace->json, NULL, '{');
	json_uint(&trace->json, "schema", 1);
	json_text(&trace->json, "displayTimeUnit", "ns");
	json_begin(&trace->json, "traceEvents", '[');
	trace->json.is_spaced = false;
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

static int
put_ending(struct trace *trace, const struct pq_reader *reader)
{
	struct json *json = &trace->json;
	size_t at = 0;
	const char *missing = reader ? view_next_missing(reader, &at) : NULL;

	pen_put_char(json->pen, '\n');
	json_end(json, ']');
	json->is_spaced = true;
	if (missing) {
		json_begin(json, "missing", '[');
		for (; missing; missing = view_next_missing(reader, &at))
			json_text(json, NULL, missing);
		json_end(json, ']');
	}
	json_flags(json, "flags", trace->flags | (reader ? pq_reader_get_flags(reader) : 0));
	json_end(json, '}');
	pen_put_char(json->pen, '\n');
	return pen_flush(json->pen);
}

int
trace_close(struct trace *trace, const struct pq_reader *reader)
{
	int ret = trace->listener ? 0 : put_ending(trace, reader);

	ret = trace->lacks_memory ? -ENOMEM : ret;
	id_map_clear(&trace->named);
	free(trace);
	return ret;
}

/*
 * The format counts microseconds, and Perfetto cuts a double down to whole nanoseconds. One that
 * came out a nanosecond early would cross the span before it and be dropped, hence 0.3 ns more.
 */
static void
put_time(struct json *json, const char *key, uint64_t time_ns)
{
	json_uint(json, key, time_ns / 1000);

	char *to = pen_reserve(json->pen, DIGITS_MAX);
	pen_advance(json->pen, digits_put_uint(to, 10000 + time_ns % 1000 * 10 + 3));
	*to = '.';
}

/* Leaves the event's object open. */
static void
start_event(struct trace *trace, const char *phase, const struct trace_event *event)
{
	struct json *json = &trace->json;

	json_break(json, "\n");
	json_begin(json, NULL, '{');
	json_text(json, "ph", phase);
	json_text(json, "name", event->name ? event->name : "");
	if (event->category)
		json_text(json, "cat", event->category);
	json_uint(json, "pid", event->pid);
	json_uint(json, "tid", event->tid);
	put_time(json, "ts", event->start_ns);
}

static void
end_event(struct trace *trace, const struct trace_event *event)
{
	struct json *json = &trace->json;

	json_begin(json, "args", '{');
	for (size_t i = 0; i < event->arg_count; i++) {
		if (event->args[i].value.type != CELL_ABSENT)
			json_cell(json, event->args[i].name, event->args[i].value);
	}
	if (event->flags)
		json_flags(json, "flags", event->flags);
	json_end(json, '}');
	json_end(json, '}');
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
	uint64_t key = (uint64_t)pid << 32 | tid;

	if (!name || id_map_get(&trace->named, key))
		return;
	if (!id_map_set(&trace->named, key, true))
		trace->lacks_memory = true;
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
	put_time(&trace->json, "dur", event->duration_ns);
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
	json_text(&trace->json, "s", "t");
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
	json_uint(&trace->json, "id", trace->flow_count);
	json_text(&trace->json, "bp", "e");
	json_end(&trace->json, '}');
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
