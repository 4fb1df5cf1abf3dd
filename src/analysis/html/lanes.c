/* The timeline's lanes, from the trace events of other views, and from scopes. */
#include <inttypes.h>

#include "analysis/html/parts.h"

#define MOST_SPANS 10000
#define LONGEST_SPANS 1000
#define MOST_LANES 256
#define MOST_ARGS 7
#define STEPS 1024
#define SCOPE_GPU_TID 1 /* in process 0 */

/* The span's place and name already say these. */
#define UNWANTED_ARGS "name thread count time_ns submitted_ns started_ns finished_ns retired_ns"

struct lane {
	uint32_t pid, tid;
	uint64_t owner; /* the process of an engine's batches */
	const char *owner_name;
	const char *category; /* of its first span */
	uint64_t step_ns;
	uint64_t busy_ns[STEPS]; /* of the spans left out */
};

enum worth {
	WORTH_ITS_LENGTH,
	WORTH_IN_KEPT_FRAME,
	WORTH_CARRIER, /* of a call that is kept */
};

/* Texts are copies from keep_text(). */
struct span {
	struct lane *lane;
	const char *name, *category;
	uint64_t start_ns, duration_ns;
	uint64_t submitted_ns; /* of a submission, whose commands have it as their start */
	uint32_t flags;
	enum worth worth;
	bool is_among_longest;
	size_t arg_count;
	struct trace_arg args[MOST_ARGS];
};

struct window {
	uint64_t start_ns, end_ns;
};

struct lanes {
	struct visitor visitor;
	struct trace_listener listener;
	struct page *page;
	struct id_map names; /* of processes and threads */
	struct id_map texts;
	ARRAY_OF(struct window) windows;   /* the frames that keep their calls */
	struct lane lanes[MOST_LANES + 1]; /* the last is for all that come too late */
	size_t lane_count;
	struct span spans[2 * MOST_SPANS];
	size_t span_count;
	uint64_t left_out;
};

static uint64_t
lane_key(uint32_t pid, uint32_t tid)
{
	return (uint64_t)pid << 32 | tid;
}

/* A copy that lives as long as @lanes. */
static const char *
keep_text(struct lanes *lanes, const char *text)
{
	if (!text)
		return NULL;

	size_t length = strlen(text);
	char *copy = id_map_obtain(&lanes->texts, hash_bytes(length, text, length), length + 1);
	lanes->page->lacks_memory |= !copy;
	if (copy && !*copy)
		memcpy(copy, text, length + 1);
	return copy ? copy : "";
}

static void
on_name(struct trace_listener *listener, uint32_t pid, uint32_t tid, const char *name)
{
	struct lanes *lanes = listener->user;

	lanes->page->lacks_memory |=
		!id_map_set(&lanes->names, lane_key(pid, tid), (uintptr_t)keep_text(lanes, name));
}

static const struct cell *
find_number(const struct trace_event *event, const char *name)
{
	for (size_t i = 0; i < event->arg_count; i++) {
		if (event->args[i].value.type == CELL_UINT &&
		    strcmp(event->args[i].name, name) == 0)
			return &event->args[i].value;
	}
	return NULL;
}

/* An engine has a lane for each process. */
static struct lane *
obtain_lane(struct lanes *lanes, const struct trace_event *event)
{
	const struct cell *process = find_number(event, "process");
	uint64_t owner = event->pid == TRACE_GPU_PID && process ? process->uint : 0;

	for (struct lane *lane = lanes->lanes; lane < lanes->lanes + lanes->lane_count; lane++) {
		if (lane->pid == event->pid && lane->tid == event->tid && lane->owner == owner)
			return lane;
	}
	if (lanes->lane_count >= MOST_LANES) {
		lanes->lane_count = MOST_LANES + 1;
		return &lanes->lanes[MOST_LANES];
	}

	struct lane *lane = &lanes->lanes[lanes->lane_count++];
	*lane = (struct lane){ event->pid,
			       event->tid,
			       owner,
			       owner ? keep_text(lanes, event->name) : NULL,
			       keep_text(lanes, event->category),
			       .step_ns = 1000 };
	return lane;
}

static void
add_busy_time(struct lane *lane, uint64_t start_ns, uint64_t end_ns)
{
	for (; end_ns / lane->step_ns >= STEPS; lane->step_ns *= 2) {
		for (size_t i = 0; i < STEPS; i++)
			lane->busy_ns[i] =
				i < STEPS / 2 ? lane->busy_ns[2 * i] + lane->busy_ns[2 * i + 1] : 0;
	}
	while (start_ns < end_ns) {
		uint64_t step = start_ns / lane->step_ns;
		uint64_t ns = MIN(end_ns - start_ns, lane->step_ns - start_ns % lane->step_ns);

		lane->busy_ns[step] += ns;
		start_ns += ns;
	}
}

static int
compare_lengths(const void *left, const void *right)
{
	return ORDER(((const struct span *)right)->duration_ns,
		     ((const struct span *)left)->duration_ns);
}

static int
compare_worth(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	if (a->is_among_longest != b->is_among_longest)
		return b->is_among_longest - a->is_among_longest;
	return a->worth != b->worth ? ORDER(b->worth, a->worth) : compare_lengths(a, b);
}

static void
thin_out(struct lanes *lanes)
{
	qsort(lanes->spans, lanes->span_count, sizeof(lanes->spans[0]), compare_lengths);
	for (size_t i = 0; i < lanes->span_count; i++)
		lanes->spans[i].is_among_longest = i < LONGEST_SPANS;
	qsort(lanes->spans, lanes->span_count, sizeof(lanes->spans[0]), compare_worth);
	for (; lanes->span_count > MOST_SPANS; lanes->left_out++) {
		const struct span *span = &lanes->spans[--lanes->span_count];
		uint64_t start_ns = span->start_ns - MIN(span->start_ns, lanes->page->origin_ns);

		add_busy_time(span->lane, start_ns, start_ns + span->duration_ns);
	}
}

static int
compare_to_window(const void *key, const void *item)
{
	const struct trace_event *event = key;
	const struct window *window = item;

	return event->start_ns + event->duration_ns < window->start_ns
		       ? -1
		       : event->start_ns > window->end_ns;
}

static enum worth
get_worth(const struct lanes *lanes, const struct trace_event *event)
{
	const struct cell *batch = find_number(event, "batch");

	if (find_number(event, "submission")) {
		const struct page_frame *frame =
			page_find_frame(lanes->page, event->pid, find_number(event, "frame")->uint);

		return frame && frame->has_calls ? WORTH_CARRIER : WORTH_ITS_LENGTH;
	}
	if (batch && id_map_get(&lanes->page->carriers, batch->uint))
		return WORTH_CARRIER;
	return lanes->windows.count && bsearch(event, lanes->windows.items, lanes->windows.count,
					       sizeof(struct window), compare_to_window)
		       ? WORTH_IN_KEPT_FRAME
		       : WORTH_ITS_LENGTH;
}

static void
on_span(struct trace_listener *listener, const struct trace_event *event)
{
	struct lanes *lanes = listener->user;
	const struct cell *started = find_number(event, "started_ns");
	/* A trace has to cut a batch where it crosses another. */
	uint64_t start_ns = started ? started->uint : event->start_ns;

	lanes->page->flags |= event->flags;
	/* The batch itself says when it was submitted. */
	if (event->category && strcmp(event->category, "submit") == 0)
		return;
	if (lanes->span_count == ARRAY_SIZE(lanes->spans))
		thin_out(lanes);

	struct span *span = &lanes->spans[lanes->span_count++];
	*span = (struct span){
		.lane = obtain_lane(lanes, event),
		.name = keep_text(lanes, event->name),
		.category = keep_text(lanes, event->category),
		.start_ns = start_ns,
		.duration_ns = event->start_ns + event->duration_ns - start_ns,
		.submitted_ns = find_number(event, "submission")
					? find_number(event, "submitted_ns")->uint
					: 0,
		.flags = event->flags,
		.worth = get_worth(lanes, event),
	};
	for (size_t i = 0; i < event->arg_count && span->arg_count < MOST_ARGS; i++) {
		struct cell value = event->args[i].value;

		if (value.type == CELL_ABSENT ||
		    oa_words_include(UNWANTED_ARGS, event->args[i].name))
			continue;
		if (value.type == CELL_NULL || value.type == CELL_TEXT || value.type == CELL_JSON)
			value.text = keep_text(lanes, value.text);
		span->args[span->arg_count++] =
			(struct trace_arg){ keep_text(lanes, event->args[i].name), value };
	}
}

static void
write_span(struct page *page, const struct span *span)
{
	struct json *json = page->json;

	json_begin(json, NULL, '{');
	json_cell(json, "start", page_time(page, span->start_ns));
	json_uint(json, "duration", span->duration_ns);
	if (span->submitted_ns)
		json_cell(json, "submitted", page_time(page, span->submitted_ns));
	json_text(json, "name", span->name);
	json_text(json, "category", span->category);
	json_flags(json, "flags", span->flags);
	json_begin(json, "args", '{');
	for (size_t i = 0; i < span->arg_count; i++)
		page_write_cell(json, span->args[i].name, span->args[i].value);
	json_end(json, '}');
	json_end(json, '}');
}

static void
write_lane(const struct lanes *lanes, const struct lane *lane)
{
	const char *process = id_map_get_pointer(&lanes->names, lane_key(lane->pid, 0));
	const char *thread = id_map_get_pointer(&lanes->names, lane_key(lane->pid, lane->tid));
	struct json *json = lanes->page->json;
	char name[160], number[32];
	size_t steps = STEPS;

	snprintf(number, sizeof(number), "%.12s (%" PRIu32 ")",
		 lane->category ? lane->category : "thread", lane->tid);
	if (lane == &lanes->lanes[MOST_LANES])
		snprintf(name, sizeof(name), "All others");
	else if (lane->owner)
		snprintf(name, sizeof(name), "%.64s: %.64s (%" PRIu64 ")", thread ? thread : number,
			 lane->owner_name, lane->owner);
	else if (thread && lane->category && strcmp(lane->category, "scope") == 0)
		snprintf(name, sizeof(name), "%.64s", thread);
	else
		snprintf(name, sizeof(name), "%.64s%s%.64s", process ? process : "",
			 process ? ": " : "", thread ? thread : number);
	json_begin(json, NULL, '{');
	json_text(json, "name", name);
	json_uint(json, "step", lane->step_ns);
	json_begin(json, "busy", '[');
	while (steps && !lane->busy_ns[steps - 1])
		steps--;
	for (size_t i = 0; i < steps; i++)
		json_uint(json, NULL, (lane->busy_ns[i] * 100 + lane->step_ns - 1) / lane->step_ns);
	json_end(json, ']');
	json_begin(json, "spans", '[');
	for (size_t i = 0; i < lanes->span_count; i++) {
		if (lanes->spans[i].lane == lane)
			write_span(lanes->page, &lanes->spans[i]);
	}
	json_end(json, ']');
	json_end(json, '}');
}

/* The first process's frames are in order of time. The GPU may be a frame behind. */
static void
list_windows(struct lanes *lanes)
{
	const struct frames *frames = &lanes->page->model->frames;

	for (size_t i = 0; i < frames->list.count; i++) {
		const struct pq_frame_record *record = &frames->list.items[i]->record;
		struct window window = { record->start_ns,
					 record->start_ns + 2 * record->duration_ns };

		if (record->process != frames->list.items[0]->record.process)
			break;
		if (lanes->page->frames[i].has_calls)
			lanes->page->lacks_memory |= !array_push(&lanes->windows, window);
	}
}

static int
on_scope(void *state, const struct pq_scope_record *scope, const char *path)
{
	struct lanes *lanes = state;
	struct trace_event event = { path,	    "scope",	     scope->process,
				     scope->thread, scope->start_ns, scope->cpu_ns };

	if (!page_find_frame(lanes->page, scope->process, scope->frame))
		return 0;

	const char *thread = call_log_get_thread_name(lanes->page->model->log, scope->thread);
	char name[64];
	if (thread && !id_map_get(&lanes->names, lane_key(scope->process, scope->thread))) {
		snprintf(name, sizeof(name), "Scopes of %.16s (%" PRIu32 ")", thread,
			 scope->thread);
		on_name(&lanes->listener, scope->process, scope->thread, name);
	}
	if (scope->cpu_ns != PQ_CALL_UNKNOWN)
		on_span(&lanes->listener, &event);
	if (scope->gpu_start_ns != PQ_CALL_UNKNOWN && scope->gpu_ns != PQ_CALL_UNKNOWN)
		on_span(&lanes->listener,
			&(struct trace_event){ path, "scope", 0, SCOPE_GPU_TID, scope->gpu_start_ns,
					       scope->gpu_ns });
	return 0;
}

static void
release(void *state)
{
	struct lanes *lanes = state;

	if (lanes->visitor.trace)
		trace_close(lanes->visitor.trace, NULL);
	id_map_clear(&lanes->names);
	id_map_destroy_all(&lanes->texts, free);
	free(lanes->windows.items);
}

static int
end(void *state)
{
	struct lanes *lanes = state;
	struct page *page = lanes->page;

	thin_out(lanes);
	json_begin(page->json, "lanes", '[');
	/* OpenCL's and Vulkan's queues come last. */
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < lanes->lane_count; i++) {
			if ((lanes->lanes[i].tid >= TRACE_TID_QUEUES) == round)
				write_lane(lanes, &lanes->lanes[i]);
		}
	}
	json_end(page->json, ']');
	if (lanes->left_out)
		page_summarise(page,
			       "The timeline leaves out %" PRIu64
			       " short batches, submissions, launches and scopes, and marks "
			       "the time that they take. report --format trace has them all.",
			       lanes->left_out);
	return 0;
}

void
page_add_lanes(struct page *page)
{
	static const struct view view = {
		.size_bytes = sizeof(struct lanes),
		.is_unranged = true,
		.scope = on_scope,
		.end = end,
		.release = release,
	};
	struct visitor *batches = loop_add(&page->loop, (struct visitor){ &trace_of_batches });
	struct visitor *launches = loop_add(&page->loop, (struct visitor){ &trace_of_launches });
	struct visitor *submissions =
		loop_add(&page->loop, (struct visitor){ &trace_of_submissions });
	struct lanes *lanes = loop_add(&page->loop, (struct visitor){ &view });

	if (!batches || !launches || !submissions || !lanes)
		return;
	lanes->listener = (struct trace_listener){ on_name, on_span, lanes };
	lanes->page = page;
	lanes->lanes[MOST_LANES].step_ns = 1000;
	list_windows(lanes);
	on_name(&lanes->listener, 0, SCOPE_GPU_TID, "Scopes on the GPU");
	lanes->visitor.trace = batches->trace = launches->trace = submissions->trace =
		trace_open_listener(&lanes->listener);
	if (!lanes->visitor.trace)
		page->loop.status = -ENOMEM;
}
