/* Follows the state of each thread, and holds calls until their GPU times come. */
#include "analysis/model/call-log.h"

#include <errno.h>
#include <stdio.h>

#include "analysis/model/call-texts.h"
#include "analysis/model/early-records.h"
#include "perfquery/recording/recording.h"
#include "perfquery/recording/stack-records.h"
#include "util/array.h"
#include "util/id-map.h"

#define FOLLOWERS (PQ_CALL_GPU_FOLLOWS | PQ_CALL_COUNTERS_FOLLOW)

struct function {
	const char *name;
	enum pq_call_kind kind;
};

/* A process that runs another program counts frames anew. They are put after the earlier ones. */
struct process {
	uint32_t first_frame;
	uint32_t next_frame;
};

struct thread {
	struct process *process; /* NULL until its record */
	struct gl_call next;	 /* all that is known of its next call */
	uint64_t shader_label_key;
	struct pq_call_stack_record stack;
	const char *name;
	uint32_t call_cost_ns;
	bool has_ids;	/* its objects have, so their GL names say nothing of their labels */
	bool has_state; /* a flight recording may begin in the middle of a frame */
	ARRAY_OF(struct function) functions;
};

struct waiting_call {
	struct gl_call call;
	unsigned int lacks; /* of FOLLOWERS */
};

struct earlier {
	ARRAY_OF(struct pq_result *) results;
};

struct call_log {
	struct pq_reader *reader;
	struct id_map earlier;
	struct call_handlers handlers;
	struct call_log_info info;
	struct call_texts texts;
	struct id_map processes;
	struct id_map threads;
	struct id_map waiting, early;
	struct id_map labels;
	struct id_map stamp_costs; /* by process and context */
	struct thread *last_thread;
};

struct payload {
	const union {
		struct pq_call_record call;
		struct pq_call_thread_record thread;
		struct pq_call_function_record function;
		struct pq_call_state_record state;
		struct pq_call_scope_path_record scope_path;
		struct pq_call_detail_record detail;
		struct pq_call_sum_record sum;
		struct pq_call_gpu_record gpu;
		struct pq_call_rough_gpu_record rough_gpu;
		struct pq_gpu_timer_record timer;
		struct pq_call_batch_record batch;
		struct pq_call_counters_record counters;
		struct pq_frame_record frame;
		struct pq_scope_record scope;
		struct pq_thread_name_record thread_name;
		struct pq_value_record value;
		struct pq_shader_record shader;
		struct pq_label_record label;
		struct pq_object_label_record object_label;
		struct pq_call_bindings_record bindings;
		struct pq_call_object_record object;
		struct pq_gl_driver_record driver;
	} * fixed;
	const char *rest;
	size_t rest_size;
	bool is_split; /* a scope's path, with its second text */
};

static const char *
intern(struct call_log *log, const struct payload *payload)
{
	return call_texts_intern(&log->texts, payload->rest, payload->rest_size, payload->is_split);
}

/* In recordings whose objects have no ids. */
static uint64_t
label_key(uint32_t kind, uint32_t process, uint32_t group, uint64_t object)
{
	return hash_u64(hash_u64(hash_u64(hash_u64(0, kind), process), group), object);
}

static void
forget_detail(struct gl_call *call)
{
	call->object = call->format = call->width = call->height = call->depth = 0;
	call->size_bytes = call->thread_cpu_ns = PQ_CALL_UNKNOWN;
	call->profiler_ns = call->label_key = 0;
}

static struct thread *
obtain_thread(struct call_log *log, uint32_t id)
{
	if (log->last_thread && log->last_thread->next.thread == id)
		return log->last_thread;

	struct thread *thread = id_map_obtain(&log->threads, id, sizeof(*thread));
	if (thread && !thread->next.scope) {
		thread->next = (struct gl_call){
			.scope = call_texts_empty,
			.count = 1,
			.thread = id,
			.gpu_start_ns = PQ_CALL_UNKNOWN,
			.gpu_ns = PQ_CALL_UNKNOWN,
			.pixels = PQ_CALL_UNKNOWN,
		};
		forget_detail(&thread->next);
	}
	return log->last_thread = thread;
}

static int
deliver(struct call_log *log, struct gl_call *call)
{
	const struct earlier *earlier = id_map_get_pointer(&log->earlier, call->number);

	call->earlier_counters = earlier ? earlier->results.items : NULL;
	call->earlier_count = earlier ? earlier->results.count : 0;
	call->number &= (UINT64_C(1) << PQ_CALL_NUMBER_BITS) - 1;
	return log->handlers.call ? log->handlers.call(log->handlers.data, call) : 0;
}

static void
destroy_waiting(void *data)
{
	struct waiting_call *waiting = data;

	pq_result_destroy(waiting->call.counters);
	free(waiting);
}

static uint64_t
call_key(uint32_t process, uint64_t number)
{
	return hash_u64(hash_u64(0, process), number);
}

static int
hold(struct call_log *log, const struct gl_call *call, unsigned int lacks)
{
	struct waiting_call *waiting = id_map_obtain(
		&log->waiting, call_key(call->process, call->number), sizeof(*waiting));
	if (!waiting)
		return -ENOMEM;

	/* A process that runs another program numbers its calls anew. */
	int status = waiting->lacks ? deliver(log, &waiting->call) : 0;
	pq_result_destroy(waiting->call.counters);
	*waiting = (struct waiting_call){ *call, lacks };
	if (lacks & PQ_CALL_GPU_FOLLOWS)
		waiting->call.gap = PQ_GAP_NOT_READ;

	struct early_record *first =
		early_records_take(&log->early, call_key(call->process, call->number));
	for (const struct early_record *each = first; !status && call->is_executed && each;
	     each = each->next)
		status = call_log_add(log, each->type, each->payload, each->size_bytes);
	early_records_free(first);
	return status;
}

static int
release(struct call_log *log, struct waiting_call *waiting, unsigned int arrived)
{
	waiting->lacks &= ~arrived;
	if (waiting->lacks)
		return 0;

	id_map_remove(&log->waiting, call_key(waiting->call.process, waiting->call.number));
	int status = deliver(log, &waiting->call);
	destroy_waiting(waiting);
	return status;
}

static enum pq_call_gap
known_gap(uint32_t gap)
{
	return gap < PQ_GAP_COUNT ? (enum pq_call_gap)gap : PQ_GAP_NOT_READ;
}

/* Fills in what a call and a sum both have. */
static int
read_call(const struct thread *thread, const struct pq_call_record *record, struct gl_call *call)
{
	if (record->function >= thread->functions.count ||
	    !thread->functions.items[record->function].name)
		return -EBADMSG;

	call->function = thread->functions.items[record->function].name;
	call->kind = thread->functions.items[record->function].kind;
	call->gap = known_gap(record->flags >> PQ_CALL_GPU_GAP_SHIFT);
	call->number = record->number;
	call->stack = thread->stack.number == (uint32_t)record->number ? thread->stack.stack : 0;
	call->start_ns = record->start_ns;
	call->is_executed = record->flags & PQ_CALL_EXECUTED;
	call->is_counted_with_pass =
		(record->flags & PQ_CALL_COUNTED_WITH_PASS) == PQ_CALL_COUNTED_WITH_PASS;
	call->cpu_ns = record->flags & (PQ_CALL_NOT_REPLAYED | PQ_CALL_EXECUTED) ? PQ_CALL_UNKNOWN
										 : record->cpu_ns;
	call->is_not_sampled = record->flags & PQ_CALL_NOT_SAMPLED;
	call->lacks_counters = call->is_not_sampled ||
			       record->flags & (PQ_CALL_COUNTERS_FOLLOW | PQ_CALL_COUNTERS_FAILED);
	call->is_light = record->flags & PQ_CALL_IN_LIGHT_FRAME;
	call->is_in_run = record->flags & PQ_CALL_IN_RUN;
	if (thread->process)
		thread->process->next_frame = MAX(thread->process->next_frame, call->frame + 1);
	return 0;
}

static int
pass_on(struct call_log *log, struct gl_call *call, uint16_t flags)
{
	return flags & FOLLOWERS ? hold(log, call, flags & FOLLOWERS) : deliver(log, call);
}

static int
add_call(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_record *record = &payload->fixed->call;
	struct thread *thread = obtain_thread(log, record->thread);
	if (!thread)
		return -ENOMEM;
	if (!thread->has_state)
		return 0;

	struct gl_call *call = &thread->next;
	int status = read_call(thread, record, call);
	if (status)
		return status;
	call->profiler_ns += call->is_executed ? 0 : thread->call_cost_ns;
	if (call_kind_is_shaded(call->kind))
		call->label_key = thread->shader_label_key;
	else if (call->object && !call->label_key)
		call->label_key = label_key(call->kind == PQ_CALL_BUFFER_UPLOAD ? PQ_LABEL_BUFFER
										: PQ_LABEL_TEXTURE,
					    call->process, call->group, call->object);
	status = pass_on(log, call, record->flags);
	forget_detail(call);
	thread->stack.stack = 0;
	return status;
}

static int
add_sum(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_sum_record *record = &payload->fixed->sum;
	struct thread *thread = obtain_thread(log, record->call.thread);
	if (!thread)
		return -ENOMEM;
	if (!thread->has_state)
		return 0;

	struct gl_call call = thread->next;
	int status = read_call(thread, &record->call, &call);
	call.is_light = true;
	call.is_sum = record->count;
	call.count = record->count;
	call.program = record->program;
	call.object = record->object;
	call.shader = record->shader;
	call.label_key = record->id;
	call.size_bytes = record->size_bytes;
	call.profiler_ns = record->profiler_ns;
	thread->stack.stack = 0;
	return status ? status : pass_on(log, &call, record->call.flags);
}

static int
add_thread(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_thread_record *record = &payload->fixed->thread;
	struct thread *thread = obtain_thread(log, record->thread);
	struct process *process = id_map_obtain(&log->processes, record->process, sizeof(*process));
	if (!thread || !process || !(thread->name = intern(log, payload)))
		return -ENOMEM;

	if (record->flags & PQ_THREAD_FIRST)
		process->first_frame = process->next_frame;
	thread->process = process;
	thread->next.process = record->process;
	thread->next.scope = call_texts_empty;
	thread->has_ids = false;
	thread->call_cost_ns = record->call_cost_ns;
	log->info.thread_flags |= record->flags;
	return 0;
}

static int
add_function(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_function_record *record = &payload->fixed->function;
	struct thread *thread = obtain_thread(log, record->thread);
	const char *name = intern(log, payload);
	if (!thread || !name)
		return -ENOMEM;

	while (thread->functions.count <= record->function) {
		if (!array_push(&thread->functions, (struct function){ 0 }))
			return -ENOMEM;
	}
	thread->functions.items[record->function] =
		(struct function){ name, record->kind < PQ_CALL_KIND_COUNT ? record->kind
									   : PQ_CALL_OTHER };
	return 0;
}

static int
change_state(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_state_record *record = &payload->fixed->state;
	struct thread *thread = obtain_thread(log, record->thread);
	if (!thread)
		return -ENOMEM;

	thread->next.context = record->context;
	thread->next.group = record->group;
	thread->next.frame = record->frame + (thread->process ? thread->process->first_frame : 0);
	thread->next.program = record->program;
	thread->next.framebuffer = record->framebuffer;
	thread->next.shader = record->shader;
	if (!thread->has_ids) {
		thread->shader_label_key = label_key(PQ_LABEL_SHADER, 0, 0, record->shader);
		thread->next.framebuffer_label_key =
			label_key(PQ_LABEL_FRAMEBUFFER, thread->next.process, record->group,
				  record->framebuffer);
	}
	return 0;
}

static int
add_bindings(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_bindings_record *record = &payload->fixed->bindings;
	struct thread *thread = obtain_thread(log, record->thread);
	if (!thread)
		return -ENOMEM;

	thread->has_ids = true;
	thread->shader_label_key = record->shader;
	thread->next.framebuffer_label_key = record->framebuffer;
	return 0;
}

static int
add_object(struct call_log *log, const struct payload *payload)
{
	struct thread *thread = obtain_thread(log, payload->fixed->object.thread);
	if (!thread)
		return -ENOMEM;

	thread->next.label_key = payload->fixed->object.id;
	return 0;
}

static int
add_state(struct call_log *log, const struct payload *payload)
{
	int status = change_state(log, payload);

	if (!status)
		log->last_thread->has_state = true;
	return status;
}

static int
add_scope_path(struct call_log *log, const struct payload *payload)
{
	struct thread *thread = obtain_thread(log, payload->fixed->scope_path.thread);
	const char *path = intern(log, payload);
	if (!thread || !path)
		return -ENOMEM;

	thread->next.scope = path;
	return 0;
}

static int
add_detail(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_detail_record *record = &payload->fixed->detail;
	struct thread *thread = obtain_thread(log, record->thread);
	if (!thread)
		return -ENOMEM;

	thread->next.object = record->object;
	thread->next.format = record->format;
	thread->next.width = record->width;
	thread->next.height = record->height;
	thread->next.depth = record->depth;
	thread->next.size_bytes = record->size_bytes;
	thread->next.thread_cpu_ns = record->thread_cpu_ns;
	thread->next.profiler_ns = record->profiler_ns;
	return 0;
}

static int
add_gpu(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_gpu_record *record = &payload->fixed->gpu;
	struct waiting_call *waiting =
		id_map_get_pointer(&log->waiting, call_key(record->process, record->number));

	/* A flight recording may begin between a call and its GPU time. */
	if (!waiting)
		return 0;
	waiting->call.gap = known_gap(record->gap);
	waiting->call.gpu_start_ns = record->start_ns;
	waiting->call.gpu_ns = record->gpu_ns;
	waiting->call.pixels = record->pixels;
	if (record->gpu_ns != PQ_CALL_UNKNOWN && waiting->call.doubt != PQ_DOUBT_SHARED)
		waiting->call.gpu_error_ns += id_map_get(
			&log->stamp_costs, call_key(record->process, waiting->call.context));
	return release(log, waiting, PQ_CALL_GPU_FOLLOWS);
}

static int
add_rough_gpu(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_rough_gpu_record *record = &payload->fixed->rough_gpu;
	struct waiting_call *waiting = id_map_get_pointer(
		&log->waiting, call_key(record->gpu.process, record->gpu.number));

	if (waiting && record->gpu.gpu_ns != PQ_CALL_UNKNOWN) {
		waiting->call.is_gpu_estimated = record->doubt;
		waiting->call.doubt =
			record->doubt < PQ_DOUBT_COUNT ? record->doubt : PQ_DOUBT_SHARED;
		waiting->call.gpu_idle_ns = MIN(record->idle_ns, record->gpu.gpu_ns);
		waiting->call.gpu_error_ns = record->error_ns;
	}
	return add_gpu(log, payload);
}

static int
add_timer(struct call_log *log, const struct payload *payload)
{
	const struct pq_gpu_timer_record *record = &payload->fixed->timer;

	log->info.stamp_ns = MAX(log->info.stamp_ns, record->gpu_ns);
	return !record->gpu_ns || id_map_set(&log->stamp_costs,
					     call_key(record->process, record->context),
					     record->gpu_ns)
		       ? 0
		       : -ENOMEM;
}

static int
add_batch(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_batch_record *record = &payload->fixed->batch;
	struct waiting_call *waiting =
		id_map_get_pointer(&log->waiting, call_key(record->process, record->number));

	if (waiting) {
		waiting->call.submitted_ns = record->submitted_ns;
		waiting->call.batch_gap = record->gap < PQ_CALL_BATCH_GAP_COUNT
						  ? record->gap
						  : PQ_CALL_BATCH_NOT_SAID;
	}
	return 0;
}

/* Gives NULL if the record has no totals. */
static int
copy_totals(struct call_log *log, const struct payload *payload, struct pq_result **out)
{
	struct pq_result *lent;

	*out = NULL;
	if (!log->reader || !payload->rest_size)
		return 0;
	if (pq_reader_decode_totals(log->reader, payload->rest, payload->rest_size, &lent))
		return -EBADMSG;
	if (pq_result_create(lent->set, out))
		return -ENOMEM;
	pq_result_set_raw(*out, &lent->raw, lent->flags);
	return 0;
}

static int
keep_earlier(struct call_log *log, uint64_t number, struct pq_result *result)
{
	struct earlier *earlier = id_map_obtain(&log->earlier, number, sizeof(*earlier));

	if (earlier && array_push(&earlier->results, result))
		return 0;
	pq_result_destroy(result);
	return -ENOMEM;
}

static int
add_counters(struct call_log *log, const struct payload *payload)
{
	const struct pq_call_counters_record *record = &payload->fixed->counters;
	struct pq_result *result;

	int status = copy_totals(log, payload, &result);
	if (status)
		return status;
	if (record->flags & PQ_COUNTERS_EARLIER_PASS)
		return result ? keep_earlier(log, record->number, result) : 0;

	struct waiting_call *waiting =
		id_map_get_pointer(&log->waiting, call_key(record->process, record->number));
	if (!waiting || waiting->call.counters) {
		pq_result_destroy(result);
		return 0;
	}
	waiting->call.counters = result;
	waiting->call.lacks_counters = !result;
	return release(log, waiting, PQ_CALL_COUNTERS_FOLLOW);
}

static uint32_t
renumber_frame(struct call_log *log, uint32_t process_id, uint32_t frame)
{
	struct process *process = id_map_get_pointer(&log->processes, process_id);

	if (!process)
		return frame;
	frame += process->first_frame;
	process->next_frame = MAX(process->next_frame, frame + 1);
	return frame;
}

static int
add_frame(struct call_log *log, const struct payload *payload)
{
	struct pq_frame_record record = payload->fixed->frame;

	record.frame = renumber_frame(log, record.process, record.frame);
	return log->handlers.frame ? log->handlers.frame(log->handlers.data, &record) : 0;
}

static int
add_scope(struct call_log *log, const struct payload *payload)
{
	struct pq_scope_record record = payload->fixed->scope;

	record.frame = renumber_frame(log, record.process, record.frame);
	if (!log->handlers.scope)
		return 0;

	const char *path = intern(log, payload);
	return path ? log->handlers.scope(log->handlers.data, &record, path) : -ENOMEM;
}

static int
add_thread_name(struct call_log *log, const struct payload *payload)
{
	struct thread *thread = obtain_thread(log, payload->fixed->thread_name.thread);

	return thread && (thread->name = intern(log, payload)) ? 0 : -ENOMEM;
}

/* Interns the payload's first text, and leaves it with what follows that. */
static const char *
take_text(struct call_log *log, struct payload *payload)
{
	const char *text = intern(log, payload);
	size_t size = MIN(strnlen(payload->rest, payload->rest_size) + 1, payload->rest_size);

	payload->rest += size;
	payload->rest_size -= size;
	return text;
}

static int
add_value(struct call_log *log, const struct payload *payload)
{
	const struct pq_value_record *record = &payload->fixed->value;
	struct payload texts = *payload;
	char key[CALL_VALUE_NAME_BYTES];

	if (!log->handlers.value || record->kind >= PQ_VALUE_KIND_COUNT)
		return 0;

	struct call_value value = {
		.kind = record->kind,
		.process = record->process,
		.frame = renumber_frame(log, record->process, record->frame),
		.flags = record->flags,
		.start_ns = record->start_ns,
		.gpu_ns = record->gpu_ns,
		.value = record->value,
	};
	if (!(value.name = take_text(log, &texts)) || !(value.unit = take_text(log, &texts)))
		return -ENOMEM;
	texts.is_split = true;
	value.scope = intern(log, &texts);
	snprintf(key, sizeof(key), "%s%s", value.kind == PQ_VALUE_SET ? "value:" : "", value.name);
	value.key = intern(log, &(struct payload){ .rest = key, .rest_size = sizeof(key) });
	return value.scope && value.key ? log->handlers.value(log->handlers.data, &value) : -ENOMEM;
}

const char *
call_value_name_track(const struct call_value *value, char text[CALL_VALUE_NAME_BYTES])
{
	snprintf(text, CALL_VALUE_NAME_BYTES, "%s%s%s", value->name, *value->scope ? " in " : "",
		 value->scope);
	return text;
}

static int
add_shader(struct call_log *log, const struct payload *payload)
{
	const struct pq_shader_record *record = &payload->fixed->shader;

	return call_texts_add_source(&log->texts, record->shader, record->offset, payload->rest,
				     payload->rest_size);
}

static int
set_label(struct call_log *log, uint64_t key, const struct payload *payload)
{
	const char *text = intern(log, payload);

	return text && id_map_set(&log->labels, key, (uintptr_t)text) ? 0 : -ENOMEM;
}

static int
add_label(struct call_log *log, const struct payload *payload)
{
	const struct pq_label_record *record = &payload->fixed->label;

	return set_label(log,
			 label_key(record->kind, record->process, record->group, record->object),
			 payload);
}

static int
add_object_label(struct call_log *log, const struct payload *payload)
{
	return set_label(log, payload->fixed->object_label.id, payload);
}

static int
add_driver(struct call_log *log, const struct payload *payload)
{
	log->info.lacks_timers |= payload->fixed->driver.gap == PQ_GAP_NO_TIMERS;
	log->info.result_flags |= payload->fixed->driver.result_flags;
	return 0;
}

static int
add_stack(struct call_log *log, const struct pq_call_stack_record *record)
{
	struct thread *thread = obtain_thread(log, record->thread);

	if (thread)
		thread->stack = *record;
	return thread ? 0 : -ENOMEM;
}

#define READER(type, record, add) [(type)-PQ_RECORD_CALL] = { sizeof(struct record), add }

static const struct {
	size_t size;
	int (*add)(struct call_log *log, const struct payload *payload);
} readers[] = {
	READER(PQ_RECORD_CALL, pq_call_record, add_call),
	READER(PQ_RECORD_CALL_THREAD, pq_call_thread_record, add_thread),
	READER(PQ_RECORD_CALL_FUNCTION, pq_call_function_record, add_function),
	READER(PQ_RECORD_CALL_STATE, pq_call_state_record, add_state),
	READER(PQ_RECORD_CALL_SCOPE_PATH, pq_call_scope_path_record, add_scope_path),
	READER(PQ_RECORD_CALL_DETAIL, pq_call_detail_record, add_detail),
	READER(PQ_RECORD_CALL_GPU, pq_call_gpu_record, add_gpu),
	READER(PQ_RECORD_CALL_STATE_CHANGE, pq_call_state_record, change_state),
	READER(PQ_RECORD_CALL_COUNTERS, pq_call_counters_record, add_counters),
	READER(PQ_RECORD_FRAME, pq_frame_record, add_frame),
	READER(PQ_RECORD_SCOPE, pq_scope_record, add_scope),
	READER(PQ_RECORD_SHADER, pq_shader_record, add_shader),
	READER(PQ_RECORD_LABEL, pq_label_record, add_label),
	READER(PQ_RECORD_GL_DRIVER, pq_gl_driver_record, add_driver),
	READER(PQ_RECORD_CALL_SPLIT_SCOPE_PATH, pq_call_scope_path_record, add_scope_path),
	READER(PQ_RECORD_SPLIT_SCOPE, pq_scope_record, add_scope),
	READER(PQ_RECORD_OBJECT_LABEL, pq_object_label_record, add_object_label),
	READER(PQ_RECORD_CALL_BINDINGS, pq_call_bindings_record, add_bindings),
	READER(PQ_RECORD_CALL_OBJECT, pq_call_object_record, add_object),
	READER(PQ_RECORD_CALL_BATCH, pq_call_batch_record, add_batch),
	READER(PQ_RECORD_CALL_SUM, pq_call_sum_record, add_sum),
	READER(PQ_RECORD_CALL_ROUGH_GPU, pq_call_rough_gpu_record, add_rough_gpu),
	READER(PQ_RECORD_GPU_TIMER, pq_gpu_timer_record, add_timer),
	READER(PQ_RECORD_THREAD_NAME, pq_thread_name_record, add_thread_name),
	READER(PQ_RECORD_VALUE, pq_value_record, add_value),
};

/* These all begin alike. */
static bool
is_early(const struct call_log *log, uint32_t type, const struct pq_call_counters_record *head)
{
	return (type == PQ_RECORD_CALL_GPU || type == PQ_RECORD_CALL_ROUGH_GPU ||
		type == PQ_RECORD_CALL_BATCH ||
		(type == PQ_RECORD_CALL_COUNTERS && !(head->flags & PQ_COUNTERS_EARLIER_PASS))) &&
	       !id_map_get(&log->waiting, call_key(head->process, head->number));
}

int
call_log_add(struct call_log *log, uint32_t type, const void *bytes, size_t size)
{
	if (type == PQ_RECORD_CALL_STACK)
		return size < sizeof(struct pq_call_stack_record) ? -EBADMSG
								  : add_stack(log, bytes);

	uint32_t index = type - PQ_RECORD_CALL;
	if (index >= ARRAY_SIZE(readers) || !readers[index].add)
		return 0;

	size_t fixed_size = readers[index].size;
	if (size < fixed_size)
		return -EBADMSG;

	const struct pq_call_counters_record *head = bytes;
	int status = is_early(log, type, head)
			     ? early_records_add(&log->early, call_key(head->process, head->number),
						 type, bytes, size)
			     : 0;
	if (status)
		return status;

	const struct payload payload = { bytes, (const char *)bytes + fixed_size, size - fixed_size,
					 type == PQ_RECORD_CALL_SPLIT_SCOPE_PATH ||
						 type == PQ_RECORD_SPLIT_SCOPE };
	return readers[index].add(log, &payload);
}

int
call_log_finish(struct call_log *log)
{
	struct waiting_call *waiting;
	int status = 0;

	for (size_t at = 0; !status && (waiting = id_map_next_pointer(&log->waiting, &at));)
		status = deliver(log, &waiting->call);
	id_map_destroy_all(&log->waiting, destroy_waiting);
	return status;
}

struct call_log *
call_log_create(const struct call_handlers *handlers, struct pq_reader *reader)
{
	struct call_log *log = calloc(1, sizeof(*log));

	if (log)
		*log = (struct call_log){ reader, .handlers = *handlers };
	return log;
}

static void
destroy_thread(void *thread)
{
	free(((struct thread *)thread)->functions.items);
	free(thread);
}

static void
destroy_earlier(void *data)
{
	struct earlier *earlier = data;

	array_for_each(result, &earlier->results)
		pq_result_destroy(*result);
	free(earlier->results.items);
	free(earlier);
}

void
call_log_destroy(struct call_log *log)
{
	if (!log)
		return;

	call_texts_release(&log->texts);
	id_map_destroy_all(&log->processes, free);
	id_map_destroy_all(&log->threads, destroy_thread);
	id_map_destroy_all(&log->waiting, destroy_waiting);
	id_map_destroy_all(&log->early, early_records_free);
	id_map_destroy_all(&log->earlier, destroy_earlier);
	id_map_clear(&log->labels);
	id_map_clear(&log->stamp_costs);
	free(log);
}

const struct call_log_info *
call_log_get_info(const struct call_log *log)
{
	return &log->info;
}

const char *
call_log_get_shader_source(const struct call_log *log, uint64_t shader)
{
	return call_texts_get_source(&log->texts, shader);
}

const char *
call_log_get_thread_name(const struct call_log *log, uint32_t id)
{
	const struct thread *thread = id_map_get_pointer(&log->threads, id);

	return thread ? thread->name : NULL;
}

const char *
call_log_get_label(const struct call_log *log, uint64_t key)
{
	const char *text = id_map_get_pointer(&log->labels, key);

	return text && *text ? text : NULL;
}
