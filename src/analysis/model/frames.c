/* Adds calls to their frames, whichever comes first. */
#include "analysis/model/frames.h"

#include "analysis/model/passes.h"
#include "analysis/model/scope-times.h"
#include "analysis/model/windows.h"

#define BLOCK_FRAMES 16

/* After this many more frames, a frame's late calls are too rare to keep an index for. */
#define INDEXED_FRAMES 16

struct thread_share {
	struct thread_share *next;
	uint32_t thread;
	uint64_t profiler_ns;
	uint64_t kind_ns[PQ_CALL_KIND_COUNT];
};

/* Only a frame's record tells which thread ended it. */
struct open_frame {
	uint64_t first_ns, last_ns;
	struct thread_share first;
};

static uint64_t
block_key(uint32_t process, uint32_t number)
{
	return call_frame_key(process, number / BLOCK_FRAMES);
}

static struct frame *
obtain_frame(struct frames *frames, uint32_t process, uint32_t number)
{
	struct frame *frame = frames->last;
	if (frame && frame->record.process == process && frame->record.frame == number)
		return frame;

	frame = id_map_obtain(&frames->blocks, block_key(process, number),
			      BLOCK_FRAMES * sizeof(*frame));
	if (!frame)
		return NULL;
	frame += number % BLOCK_FRAMES;
	frame->record.process = process;
	frame->record.frame = number;
	if (frames->has_details && !frame->details && !frame->has_record &&
	    !(frame->details = calloc(1, sizeof(*frame->details))))
		return NULL;
	return frames->last = frame;
}

static uint64_t
cost_key(const struct frame_cost *cost)
{
	uint64_t key = hash_u64(hash_u64(cost->label_key, (uintptr_t)cost->function), cost->shader);

	key = hash_u64(key, (uint64_t)cost->group << 32 | cost->object);
	if (!cost->framebuffer)
		return key;
	return hash_u64(hash_u64(key, (uint64_t)cost->context << 32 | cost->framebuffer),
			cost->pass_label_key);
}

static struct frame_cost
make_cost(const struct gl_call *call)
{
	const struct pass pass = call_is_in_pass(call) ? pass_of_call(call) : (struct pass){ 0 };

	return (struct frame_cost){
		.function = call->function,
		.kind = call->kind,
		.group = call->object ? call->group : 0,
		.object = call->object,
		.shader = call_kind_is_shaded(call->kind) ? call->shader : 0,
		.label_key = call->label_key,
		.is_in_pass = call_is_in_pass(call),
		.context = pass.context,
		.framebuffer = pass.framebuffer,
		.pass_label_key = pass.label_key,
	};
}

/* A late call may get a second one. */
static struct frame_cost *
obtain_stack_cost(struct frame_details *details, const struct gl_call *call)
{
	const struct stack_cost wanted = { make_cost(call), call->stack };
	uint64_t key = hash_u64(cost_key(&wanted.cost), wanted.stack) + !call->count;

	if (!id_map_get(&details->stack_index, key) &&
	    (!array_push(&details->stack_costs, wanted) ||
	     !id_map_set(&details->stack_index, key, details->stack_costs.count)))
		return NULL;
	return &details->stack_costs.items[id_map_get(&details->stack_index, key) - 1].cost;
}

static struct frame_cost *
obtain_cost(struct frame_details *details, const struct gl_call *call)
{
	const struct frame_cost wanted = make_cost(call);

	if (!details->index.count) {
		for (size_t i = 0; i < details->costs.count; i++) {
			if (!id_map_set(&details->index, cost_key(&details->costs.items[i]), i + 1))
				return NULL;
		}
	}

	uint64_t key = cost_key(&wanted);
	uint64_t position = id_map_get(&details->index, key);
	if (position)
		return &details->costs.items[position - 1];
	if (!array_push(&details->costs, wanted) ||
	    !id_map_set(&details->index, key, details->costs.count))
		return NULL;
	return &details->costs.items[details->costs.count - 1];
}

static bool
is_upload(enum pq_call_kind kind)
{
	return kind == PQ_CALL_TEXTURE_UPLOAD || kind == PQ_CALL_BUFFER_UPLOAD;
}

static uint64_t
get_uploaded_bytes(const struct gl_call *call)
{
	return is_upload(call->kind) ? call_known_or_zero(call->size_bytes) : 0;
}

static bool
add_to_cost(struct frame_cost *cost, const struct gl_call *call)
{
	if (!cost)
		return false;

	cost->count += call->count;
	cost->size_bytes += get_uploaded_bytes(call);
	cost->cpu_ns += call_known_or_zero(call->cpu_ns);
	if (call->gpu_ns != PQ_CALL_UNKNOWN) {
		cost->gpu_ns += call->gpu_ns;
		cost->gpu_idle_ns += call->gpu_idle_ns;
		cost->gpu_error_ns += call->gpu_error_ns;
		cost->gpu_count++;
	} else if (call->gap) {
		cost->gpu_missing += MAX(call->count, 1);
	}
	return true;
}

static bool
add_to_details(struct frame_details *details, const struct gl_call *call)
{
	return add_to_cost(obtain_cost(details, call), call) &&
	       (!call->stack || add_to_cost(obtain_stack_cost(details, call), call));
}

static void
add_cpu_time(struct frame *frame, uint32_t thread, enum pq_call_kind kind, uint64_t cpu_ns,
	     uint64_t profiler_ns)
{
	bool is_main = thread == frame->record.thread;

	if (frame->details)
		*(is_main ? &frame->details->kind_ns[kind]
			  : &frame->details->other_threads_gl_ns) += cpu_ns;
	if (!is_main)
		return;
	frame->gl_ns += cpu_ns;
	frame->swap_ns += kind == PQ_CALL_SWAP ? cpu_ns : 0;
	frame->wait_ns += kind == PQ_CALL_WAIT ? cpu_ns : 0;
	frame->loading_ns += is_upload(kind) || kind == PQ_CALL_COMPILE ? cpu_ns : 0;
	frame->profiler_ns += profiler_ns;
}

static bool
add_to_open(struct frame *frame, const struct gl_call *call, uint64_t cpu_ns)
{
	if (!frame->open) {
		if (!(frame->open = malloc(sizeof(*frame->open))))
			return false;
		*frame->open = (struct open_frame){ call->start_ns, .first.thread = call->thread };
	}

	struct thread_share *share = &frame->open->first;
	for (; share->thread != call->thread; share = share->next) {
		if (!share->next && (share->next = calloc(1, sizeof(*share))))
			share->next->thread = call->thread;
		if (!share->next)
			return false;
	}
	share->kind_ns[call->kind] += cpu_ns;
	share->profiler_ns += call->profiler_ns;
	frame->open->first_ns = MIN(frame->open->first_ns, call->start_ns);
	frame->open->last_ns = MAX(frame->open->last_ns, call->start_ns + cpu_ns);
	return true;
}

static void
close_frame(struct frame *frame)
{
	struct open_frame *open = frame->open;

	for (struct thread_share *share = open ? &open->first : NULL, *next; share; share = next) {
		for (enum pq_call_kind kind = 0; kind < PQ_CALL_KIND_COUNT; kind++) {
			if (share->kind_ns[kind])
				add_cpu_time(frame, share->thread, kind, share->kind_ns[kind], 0);
		}
		add_cpu_time(frame, share->thread, PQ_CALL_OTHER, 0, share->profiler_ns);
		next = share->next;
		if (share != &open->first)
			free(share);
	}
	free(open);
	frame->open = NULL;
}

static void
add_work(struct frame *frame, const struct gl_call *call)
{
	frame->count += call->is_executed ? 0 : call->count;
	frame->draws += call->kind == PQ_CALL_DRAW ? call->count : 0;
	frame->compiles += call->kind == PQ_CALL_COMPILE ? call->count : 0;
	frame->uploaded_bytes += get_uploaded_bytes(call);
	if (call_kind_is_shaded(call->kind) && call->count)
		frame->shader_bits |= UINT64_C(1) << hash_u64(0, call->shader) % 64;
	if (call->kind == PQ_CALL_SWAP)
		frame->window = call->context;
}

/* However a run's time was shared out, its parts add up to it. */
static void
add_gpu_time(struct frame *frame, const struct gl_call *call)
{
	frame->calls_gpu_ns += call->gpu_ns;
	frame->gpu_idle_ns += call->gpu_idle_ns;
	frame->gpu_doubt_ns +=
		call->doubt == PQ_DOUBT_SHARED ? call->gpu_idle_ns : call_get_doubt_ns(call);
	frame->doubts |= call_get_doubts(call) & ~(1u << PQ_DOUBT_SHARED);
	frame->has_timed_call = true;
}

int
frames_add_call(struct frames *frames, const struct gl_call *call)
{
	struct frame *frame = obtain_frame(frames, call->process, call->frame);
	uint64_t cpu_ns = call_known_or_zero(call->cpu_ns);

	if (!frame || (frame->details && !add_to_details(frame->details, call)))
		return -ENOMEM;
	if (frame->has_record)
		add_cpu_time(frame, call->thread, call->kind, cpu_ns, call->profiler_ns);
	else if (!add_to_open(frame, call, cpu_ns))
		return -ENOMEM;
	add_work(frame, call);
	if (call->gpu_ns != PQ_CALL_UNKNOWN) {
		add_gpu_time(frame, call);
	} else if (call->gap) {
		frame->gpu_missing += MAX(call->count, 1);
		frame->gap = call->gap;
		frame->gaps |= 1u << call->gap;
	}
	return frames->has_counts && call_wants_counts(call)
		       ? counts_add_call(&frame->counts, &frames->sets, call)
		       : 0;
}

int
frames_add_scope(struct frames *frames, const struct pq_scope_record *scope, const char *path)
{
	struct frame *frame = obtain_frame(frames, scope->process, scope->frame);

	return frame && (!frame->details || scope_times_add(frame->details, scope, path)) ? 0
											  : -ENOMEM;
}

int
frames_add_value(struct frames *frames, const struct call_value *value)
{
	if (!frames->has_counts || *value->scope)
		return 0;

	struct frame *frame = obtain_frame(frames, value->process, value->frame);
	return frame && values_add(&frame->counts.values, &frames->sets.value_names, value)
		       ? 0
		       : -ENOMEM;
}

static void
shrink(struct frame_details *details)
{
	id_map_clear(&details->index);
	id_map_clear(&details->stack_index);
	if (!details->costs.count)
		return;

	struct frame_cost *costs =
		reallocarray(details->costs.items, details->costs.count, sizeof(*costs));
	if (costs) {
		details->costs.items = costs;
		details->costs.capacity = details->costs.count;
	}
}

static void
drop_details(struct frame *frame)
{
	if (!frame->details)
		return;
	free(frame->details->costs.items);
	free(frame->details->stack_costs.items);
	free(frame->details->scopes.items);
	id_map_clear(&frame->details->stack_index);
	id_map_clear(&frame->details->index);
	free(frame->details);
	frame->details = NULL;
}

static struct frame *
find_earlier(const struct frames *frames, const struct pq_frame_record *record, uint32_t back)
{
	uint32_t number = record->frame - back;
	struct frame *block =
		id_map_get_pointer(&frames->blocks, block_key(record->process, number));

	return block ? block + number % BLOCK_FRAMES : NULL;
}

/* Scenes are not known yet, so this errs on the side of too many. */
static void
mark_if_long(struct frames *frames, const struct pq_frame_record *record)
{
	uint64_t ns = record->duration_ns;
	bool is_long = ns > frames->quick_ns + frames->quick_ns / 4 + NS_PER_MS;

	if (!frames->quick_ns || ns < frames->quick_ns)
		frames->quick_ns = ns;
	frames->quick_ns += MIN(ns - frames->quick_ns, frames->quick_ns) / 256;
	for (uint32_t back = 0; is_long && back <= FRAMES_IN_FLIGHT; back++) {
		struct frame *frame = find_earlier(frames, record, back);

		if (frame)
			frame->may_stutter = true;
	}
}

static bool
may_end_stutters_scope(const struct frame *frame, const struct frame *before)
{
	return before && before->may_stutter && frame->details && frame->details->scopes.count;
}

int
frames_add_record(struct frames *frames, const struct pq_frame_record *record)
{
	struct frame *frame = obtain_frame(frames, record->process, record->frame);
	if (!frame)
		return -ENOMEM;

	frame->record = *record;
	frame->has_record = true;
	close_frame(frame);
	mark_if_long(frames, record);

	struct frame *old = find_earlier(frames, record, INDEXED_FRAMES);
	if (old && frames->samples_details && old->has_record && !old->may_stutter &&
	    !frame_is_detailed(old) && !frame_get_sample_weight(old) &&
	    !may_end_stutters_scope(old, find_earlier(frames, record, INDEXED_FRAMES + 1)))
		drop_details(old);
	if (old && old->details)
		shrink(old->details);
	return 0;
}

/* For a frame that no swap ended, and that therefore has no record. */
static void
make_up_record(struct frame *frame)
{
	frame->record = (struct pq_frame_record){
		.process = frame->record.process,
		.thread = frame->open->first.thread,
		.frame = frame->record.frame,
		.flags = PQ_FRAME_UNFINISHED,
		.start_ns = frame->open->first_ns,
		.duration_ns = frame->open->last_ns - frame->open->first_ns,
		.gpu_ns = PQ_CALL_UNKNOWN,
		.thread_cpu_ns = PQ_CALL_UNKNOWN,
		.driver_cpu_ns = PQ_CALL_UNKNOWN,
		.display_cpu_ns = PQ_CALL_UNKNOWN,
	};
	close_frame(frame);
}

static void
finish_frame(struct frame *frame)
{
	struct pq_frame_record *record = &frame->record;

	if (frame->open)
		make_up_record(frame);
	if (record->gpu_ns == PQ_CALL_UNKNOWN && frame->has_timed_call)
		record->gpu_ns = frame->calls_gpu_ns;
	frame->duration_ns = record->duration_ns;
	frame->usual_ns = PQ_CALL_UNKNOWN;
	frame->profiler_ns = MIN(frame->profiler_ns,
				 record->duration_ns - MIN(frame->gl_ns, record->duration_ns));
}

static int
compare_frames(const void *left, const void *right)
{
	const struct pq_frame_record *a = &(*(struct frame *const *)left)->record;
	const struct pq_frame_record *b = &(*(struct frame *const *)right)->record;

	return ORDER(call_frame_key(a->process, a->frame), call_frame_key(b->process, b->frame));
}

static void
name_cost(struct frame_cost *cost, const struct call_log *log)
{
	cost->label = call_log_get_label(log, cost->label_key);
	cost->pass_label = call_log_get_label(log, cost->pass_label_key);
}

/* Sorts them too, and joins those whose objects turn out to have the same label. */
static void
name_costs(struct frame_details *details, const struct call_log *log)
{
	struct frame_cost *last = details->costs.items;

	array_for_each(each, &details->stack_costs)
		name_cost(&each->cost, log);
	if (details->stack_costs.count)
		qsort(details->stack_costs.items, details->stack_costs.count,
		      sizeof(struct stack_cost), frame_cost_compare);
	array_for_each(cost, &details->costs)
		name_cost(cost, log);
	qsort(last, details->costs.count, sizeof(*last), frame_cost_compare);
	for (size_t i = 1; i < details->costs.count; i++) {
		const struct frame_cost *cost = &details->costs.items[i];

		if (frame_cost_compare(last, cost)) {
			*++last = *cost;
			continue;
		}
		last->count += cost->count;
		last->cpu_ns += cost->cpu_ns;
		last->gpu_ns += cost->gpu_ns;
		last->size_bytes += cost->size_bytes;
		last->gpu_idle_ns += cost->gpu_idle_ns;
		last->gpu_error_ns += cost->gpu_error_ns;
		last->gpu_count += cost->gpu_count;
		last->gpu_missing += cost->gpu_missing;
	}
	details->costs.count = (size_t)(last + 1 - details->costs.items);
	array_for_each(cost, &details->costs)
		cost->is_gpu_estimated = call_is_sum_estimated(cost->gpu_ns, cost->gpu_error_ns);
}

int
frames_finish(struct frames *frames, const struct call_log *log)
{
	struct frame *block;

	if (!array_reserve(&frames->list, frames->blocks.count * BLOCK_FRAMES))
		return -ENOMEM;
	for (size_t at = 0; (block = id_map_next_pointer(&frames->blocks, &at));) {
		for (struct frame *frame = block; frame < block + BLOCK_FRAMES; frame++) {
			if (!frame->has_record && !frame->open)
				continue;
			finish_frame(frame);
			if (frame->details && frame->details->costs.count)
				name_costs(frame->details, log);
			frames->list.items[frames->list.count++] = frame;
		}
	}

	struct frame **list = frames->list.items;
	qsort(list, frames->list.count, sizeof(struct frame *), compare_frames);
	for (size_t i = 0; i < frames->list.count; i++) {
		if (list[i]->details &&
		    !scope_times_finish(list[i], find_earlier(frames, &list[i]->record, 1)))
			return -ENOMEM;
	}
	for (size_t first = 0, end = 0; first < frames->list.count; first = end) {
		while (end < frames->list.count &&
		       list[end]->record.process == list[first]->record.process)
			end++;
		list[end - 1]->is_trailing =
			!list[end - 1]->has_record && list[end - 1]->record.frame;
		if (!windows_assign(list + first, end - first))
			return -ENOMEM;
	}
	return 0;
}

size_t
frames_find(const struct frames *frames, uint32_t process, uint32_t number)
{
	struct frame key;
	const struct frame *wanted = &key;

	key.record.process = process;
	key.record.frame = number;

	struct frame **found = bsearch(&wanted, frames->list.items, frames->list.count,
				       sizeof(struct frame *), compare_frames);
	return found ? (size_t)(found - frames->list.items) : frames->list.count;
}

static void
destroy_block(void *data)
{
	struct frame *block = data;

	for (struct frame *frame = block; frame < block + BLOCK_FRAMES; frame++) {
		close_frame(frame);
		counts_clear(&frame->counts);
		drop_details(frame);
	}
	free(block);
}

void
frames_release(struct frames *frames)
{
	id_map_destroy_all(&frames->blocks, destroy_block);
	counts_sets_release(&frames->sets);
	free(frames->list.items);
}
