/*
 * Records what a submission gives the GPU to do, in its frame and as if it were calls: singly where
 * work has timestamps of its own, and else in sums and runs. These have no CPU time.
 */
#include "layer/vulkan/queue.h"
#include "perfquery/recording/stack-records.h"

/* Who gets the OA counters of a piece. */
enum owner {
	OWNER_NONE,
	OWNER_CALL,   /* its one draw or dispatch */
	OWNER_SHADER, /* which all its draws have */
	OWNER_PASS,
	OWNER_FRAME, /* it has several passes */
};

struct walk {
	struct vulkan_queue *queue;
	struct vulkan_submission *submission;
	struct capture_thread *thread; /* NULL if only labels are followed */
	uint64_t now_ns;
	const struct vulkan_event *end;
	const struct vulkan_list *primary;
	struct vulkan_subject target;
	struct capture_load load;

	/* Since the last timestamp. */
	const struct vulkan_event *start;
	bool is_surveyed;
	const struct vulkan_event *stop; /* the next timestamp, or NULL */
	uint32_t step_count,
		own_count; /* of work up to there; and of that with a time of its own */

	/* The piece. */
	size_t next_count;
	struct vulkan_count *count; /* until a record awaits it */
	enum owner owner;
	const struct vulkan_step *shaded;
	bool leaves_scope;
};

static enum vulkan_work
get_work(const struct vulkan_step *step)
{
	return vulkan_functions[step->function].work;
}

static bool
is_type(const struct vulkan_event *event, enum vulkan_step_type type)
{
	return event->step && event->step->type == type;
}

/* These have a time only where nothing else lies between two timestamps. */
static bool
is_incidental(enum vulkan_work work)
{
	return work == VULKAN_BEGIN_PASS || work == VULKAN_END_PASS || work == VULKAN_BARRIER;
}

static enum pq_call_kind
get_kind(const struct vulkan_step *step)
{
	static const uint8_t kinds[] = {
		[VULKAN_DRAW] = PQ_CALL_DRAW,	  [VULKAN_DISPATCH] = PQ_CALL_DISPATCH,
		[VULKAN_RAYS] = PQ_CALL_DISPATCH, [VULKAN_BEGIN_PASS] = PQ_CALL_CLEAR,
		[VULKAN_END_PASS] = PQ_CALL_BLIT, [VULKAN_CLEAR] = PQ_CALL_CLEAR,
		[VULKAN_BARRIER] = PQ_CALL_OTHER, [VULKAN_TRANSFER] = PQ_CALL_BLIT,
	};

	return get_work(step) == VULKAN_TRANSFER && step->subject.kind ? step->subject.kind
								       : kinds[get_work(step)];
}

static uint64_t
get_transfers_id(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct capture_object transfers;

	pthread_mutex_lock(&lock);
	capture_object_set_label(&transfers, "transfers", strlen("transfers"));
	pthread_mutex_unlock(&lock);
	return transfers.id;
}

static struct capture_state
get_state(const struct walk *walk, const struct vulkan_step *step)
{
	struct capture_state state = {
		.context = walk->queue->id,
		.group = walk->queue->device->group,
		.framebuffer = walk->target.number,
		.framebuffer_object = walk->target.id,
		.scopes = capture_scopes_get_current(&walk->queue->scopes),
	};

	if (call_kind_is_shaded(get_kind(step))) {
		state.program = step->subject.number;
		state.shader = step->subject.shader;
		state.shader_object = step->subject.id;
	} else if (get_work(step) == VULKAN_TRANSFER) {
		state.framebuffer = VULKAN_TRANSFERS;
		state.framebuffer_object = get_transfers_id();
	}
	return state;
}

/* Gives the number of the function that stands for the work, or 0 if that record was lost. */
static uint16_t
declare(const struct walk *walk, const struct vulkan_step *step, bool is_single)
{
	enum pq_call_kind kind = get_kind(step);
	uint16_t executed = vulkan_functions[step->function].executed;
	bool is_upload = kind == PQ_CALL_TEXTURE_UPLOAD || kind == PQ_CALL_BUFFER_UPLOAD;
	uint16_t function = (uint16_t)(VULKAN_FIRST_FUNCTION + executed + is_upload);
	const char *name = vulkan_functions[executed].name;

	if (!is_single && call_kind_is_shaded(kind)) {
		function =
			kind == PQ_CALL_DRAW ? CAPTURE_DRAWS_FUNCTION : CAPTURE_DISPATCHES_FUNCTION;
		name = kind == PQ_CALL_DRAW ? "draws" : "dispatches";
	}
	return capture_thread_declare(walk->thread, function, name, kind) ? function : 0;
}

static uint64_t
take_number(struct capture_thread *thread)
{
	thread->unnumbered++;
	return capture_call_take_number(thread);
}

static void
write_sum(const struct walk *walk, const struct vulkan_step *step, struct pq_call_record call,
	  uint32_t count)
{
	struct pq_call_sum_record sum = { call, count, .id = step->subject.id,
					  .size_bytes = PQ_CALL_UNKNOWN };

	sum.call.thread = walk->thread->id;
	sum.call.flags |= PQ_CALL_EXECUTED;
	sum.call.start_ns = walk->now_ns;
	if (call_kind_is_shaded(get_kind(step))) {
		sum.program = step->subject.number;
		sum.shader = step->subject.shader;
	} else if (step->subject.number) {
		sum.object = step->subject.number;
		sum.size_bytes = count ? step->subject.size_bytes : PQ_CALL_UNKNOWN;
	}
	if (call.function)
		pq_spool_add(PQ_RECORD_CALL_SUM, &sum, sizeof(sum), NULL, 0);
}

static void
write_single(const struct walk *walk, const struct vulkan_step *step, struct pq_call_record *call)
{
	uint32_t thread = walk->thread->id;

	if (get_work(step) == VULKAN_TRANSFER && step->subject.number) {
		const struct pq_call_detail_record detail = { thread, step->subject.number,
							      .size_bytes =
								      step->subject.size_bytes,
							      .thread_cpu_ns = PQ_CALL_UNKNOWN };
		const struct pq_call_object_record object = { thread, 0, step->subject.id };

		pq_spool_add(PQ_RECORD_CALL_DETAIL, &detail, sizeof(detail), NULL, 0);
		pq_spool_add(PQ_RECORD_CALL_OBJECT, &object, sizeof(object), NULL, 0);
	}
	if (step->stack)
		pq_spool_add(PQ_RECORD_CALL_STACK,
			     &(struct pq_call_stack_record){ thread, (uint32_t)call->number,
							     step->stack },
			     sizeof(struct pq_call_stack_record), NULL, 0);
	call->flags |= PQ_CALL_EXECUTED | (walk->thread->is_light ? PQ_CALL_IN_LIGHT_FRAME : 0);
	call->start_ns = walk->now_ns;
	pq_spool_add(PQ_RECORD_CALL, call, sizeof(*call), NULL, 0);
	walk->thread->writer->next_number = 0;
}

/* A primary that has no timestamps ends a span, and so does a suspended pass that it resumes. */
static void
survey_span(struct walk *walk, const struct vulkan_event *event)
{
	walk->is_surveyed = true;
	walk->step_count = walk->own_count = 0;
	for (; event < walk->end && !is_type(event, VULKAN_STEP_TIMESTAMP) &&
	       (event->step || !event->list->gap);
	     event++) {
		if (!is_type(event, VULKAN_STEP_WORK))
			continue;
		walk->step_count++;
		walk->own_count += !is_incidental(get_work(event->step));
	}
	walk->stop = event < walk->end && event->step ? event : NULL;
}

static enum pq_call_gap
find_gap(const struct walk *walk)
{
	if (!walk->start || !walk->stop)
		return walk->primary->gap ? walk->primary->gap : PQ_GAP_POOL_FULL;
	return walk->start->result == VULKAN_NO_RESULT || walk->stop->result == VULKAN_NO_RESULT
		       ? PQ_GAP_POOL_FULL
		       : PQ_GAP_NONE;
}

/* Before the record that awaits it. */
static struct vulkan_span *
add_span(struct walk *walk, bool is_timed)
{
	const struct vulkan_span span = { is_timed ? walk->start->result : VULKAN_NO_RESULT,
					  is_timed ? walk->stop->result : VULKAN_NO_RESULT,
					  VULKAN_NO_RESULT, .is_timed = is_timed };

	return array_push(&walk->submission->spans, span)
		       ? &walk->submission->spans.items[walk->submission->spans.count - 1]
		       : capture_check_memory(NULL);
}

static void
close_run(struct walk *walk)
{
	struct capture_runs *runs = walk->queue->runs;

	if (runs && runs->is_open)
		walk->submission->spans.items[walk->submission->spans.count - 1].part_count =
			capture_runs_close(runs);
}

/* For work that has no counters of its own. */
static uint16_t
get_uncounted_flags(const struct walk *walk, const struct vulkan_event *event)
{
	if (!walk->queue->device->counter_source || walk->thread->is_light ||
	    !call_kind_is_shaded(get_kind(event->step)))
		return 0;
	if (walk->owner == OWNER_SHADER || walk->owner == OWNER_CALL)
		return 0;
	if (walk->owner == OWNER_PASS)
		return PQ_CALL_COUNTED_WITH_PASS;
	return capture_options.is_light ? PQ_CALL_NOT_SAMPLED : PQ_CALL_COUNTERS_FAILED;
}

static void
record_single(struct walk *walk, const struct vulkan_event *event, const struct capture_job *job)
{
	const struct vulkan_step *step = event->step;
	struct pq_call_record call = { walk->thread->id, declare(walk, step, true) };
	enum pq_call_gap gap = find_gap(walk);
	struct vulkan_span *span = call.function ? add_span(walk, !gap) : NULL;

	if (!span)
		return;
	span->number = call.number = take_number(walk->thread);
	span->key = job->work && call_kind_is_shaded(job->kind) ? job->work->key : 0;
	span->is_counted = step->is_counted;
	span->statistics = event->result;
	span->statistics_kind = event->list->statistics_kind;
	call.flags = gap ? capture_gap_flags(gap) : PQ_CALL_GPU_FOLLOWS;
	if (walk->count && step == walk->shaded) {
		walk->count->number = call.number;
		walk->count = NULL;
		call.flags |= PQ_CALL_COUNTERS_FOLLOW;
	} else {
		call.flags |= step->is_counted ? PQ_CALL_COUNTERS_FOLLOW
					       : get_uncounted_flags(walk, event);
	}
	write_single(walk, step, &call);
}

/* Gives the flags for its sum. */
static uint16_t
join_run(struct walk *walk, const struct vulkan_step *step, const struct capture_job *job)
{
	struct capture_runs *runs = walk->queue->runs;
	enum pq_call_gap gap = find_gap(walk);

	if (is_incidental(get_work(step)) && (gap || walk->own_count || (runs && runs->is_open)))
		return PQ_CALL_IN_RUN;
	if (gap)
		return capture_gap_flags(gap);
	if (!runs || !job->work || (!runs->is_open && !add_span(walk, true)))
		return capture_gap_flags(PQ_GAP_POOL_FULL);

	struct capture_part *part = capture_runs_join(runs, job);
	part->draws += step->count - 1;
	if (call_kind_is_shaded(job->kind) && part->is_unseen)
		walk->load.unseen_draws += step->count;
	return PQ_CALL_IN_RUN;
}

/* Counters of several calls have a record of their own, which has no count and no time. */
static void
record_counters(struct walk *walk, const struct vulkan_step *first)
{
	const struct vulkan_step *step = walk->owner <= OWNER_SHADER ? walk->shaded : first;
	struct capture_state state = get_state(walk, step);
	struct vulkan_step bare = *step;
	struct pq_call_record call = { .flags = PQ_CALL_COUNTERS_FOLLOW };

	if (walk->owner == OWNER_FRAME || get_work(step) == VULKAN_TRANSFER) {
		bare = (struct vulkan_step){ .function = VULKAN_vkCmdPipelineBarrier };
		call.function = VULKAN_FIRST_FUNCTION + VULKAN_vkQueueSubmit;
		if (!capture_thread_declare(walk->thread, call.function, "vkQueueSubmit",
					    PQ_CALL_OTHER))
			return;
	} else {
		call.function = declare(walk, step, false);
	}
	if (walk->leaves_scope) {
		state.context = state.group;
		state.scopes = NULL;
	}
	if (call.function && capture_thread_write_state(walk->thread, &state)) {
		walk->count->number = call.number = take_number(walk->thread);
		write_sum(walk, &bare, call, 0);
	}
	walk->count = NULL;
}

static void
record_work(struct walk *walk, const struct vulkan_event *event)
{
	const struct vulkan_step *step = event->step;
	const struct capture_state state = get_state(walk, step);
	struct capture_job job = { walk->thread,   &state,
				   get_kind(step), declare(walk, step, false),
				   walk->now_ns,   .flags = PQ_CALL_EXECUTED };

	if (!walk->is_surveyed)
		survey_span(walk, event);

	/* One that is counted has its own query, even with no timestamps. */
	bool is_single = step->is_alone && (walk->step_count == 1 || find_gap(walk));
	if (walk->count && get_work(step) != VULKAN_BARRIER &&
	    (walk->owner != OWNER_CALL || (step == walk->shaded && !is_single)))
		record_counters(walk, step);
	if (!job.function || !vulkan_is_selected(step->function) ||
	    !(is_single ? capture_thread_write_state : capture_thread_write_place)(walk->thread,
										   &state))
		return;
	if (!walk->queue->runs || !capture_runs_admit(walk->queue->runs, &job))
		job.work = NULL;
	if (job.work && event->list->is_copy)
		job.work->was_detailed = true;
	if (is_single) {
		record_single(walk, event, &job);
		return;
	}

	uint16_t flags = join_run(walk, step, &job) | get_uncounted_flags(walk, event);
	if (get_work(step) != VULKAN_BARRIER)
		write_sum(walk, step, (struct pq_call_record){ 0, job.function, flags },
			  step->count);
}

static void
survey_piece(struct walk *walk, const struct vulkan_event *event)
{
	uint32_t pass_count = 0, shaded_count = 0;
	int depth = 0, least_depth = 0;
	bool is_mixed = false;
	enum vulkan_work last = VULKAN_NO_WORK;

	walk->shaded = NULL;
	walk->leaves_scope = false;
	for (; event < walk->end && event->step && !is_type(event, VULKAN_STEP_PIECE); event++) {
		const struct vulkan_step *step = event->step;

		if (last)
			depth += is_type(event, VULKAN_STEP_PUSH) - is_type(event, VULKAN_STEP_POP);
		least_depth = MIN(least_depth, depth);
		if (step->type != VULKAN_STEP_WORK || get_work(step) == VULKAN_BARRIER)
			continue;

		enum vulkan_work work = get_work(step);
		walk->leaves_scope |= least_depth < 0 && work != VULKAN_END_PASS;
		pass_count += work == VULKAN_BEGIN_PASS ||
			      (work != last && (work == VULKAN_DISPATCH || work == VULKAN_RAYS ||
						work == VULKAN_TRANSFER));
		last = work;
		if (!call_kind_is_shaded(get_kind(step)))
			continue;
		is_mixed |= walk->shaded && walk->shaded->subject.number != step->subject.number;
		shaded_count += step->count;
		walk->shaded = step;
	}
	walk->owner = pass_count != 1 || (is_mixed && last != VULKAN_END_PASS) ? OWNER_FRAME
		      : is_mixed || !shaded_count			       ? OWNER_PASS
		      : shaded_count == 1				       ? OWNER_CALL
									       : OWNER_SHADER;
}

static void
begin_piece(struct walk *walk, const struct vulkan_event *event)
{
	struct vulkan_submission *submission = walk->submission;

	walk->count = event->list->is_copy && walk->next_count < submission->counts.count
			      ? &submission->counts.items[walk->next_count++]
			      : NULL;
	walk->count = walk->count && walk->count->query ? walk->count : NULL;
	walk->owner = OWNER_NONE;
	if (walk->count)
		survey_piece(walk, event + 1);
}

static void
begin_span(struct walk *walk, const struct vulkan_event *timestamp)
{
	close_run(walk);
	walk->start = timestamp;
	walk->is_surveyed = false;
	if (!timestamp)
		return;
	if (walk->submission->first_timestamp == VULKAN_NO_RESULT)
		walk->submission->first_timestamp = timestamp->result;
	walk->submission->last_timestamp = timestamp->result;
}

/* The first time, a pass through a scope has the CPU time in which it was recorded. */
static void
follow_label(struct walk *walk, const struct vulkan_event *event)
{
	const struct vulkan_step *step = event->step;
	uint64_t now_ns = event->is_first_run ? step->label.recorded_ns : walk->now_ns;
	uint32_t thread = event->is_first_run ? step->label.thread : capture_get_thread_id();

	if (step->type == VULKAN_STEP_POP) {
		capture_scopes_pop(&walk->queue->scopes, capture_get_process_id(), thread, now_ns);
	} else {
		const char *name = event->list->names.items + step->label.name_offset;

		capture_scopes_push(&walk->queue->scopes, name, strlen(name), now_ns);
	}
}

static void
follow_work(struct walk *walk, const struct vulkan_event *event)
{
	struct pq_submission_record *record = &walk->submission->record;
	enum pq_call_kind kind = get_kind(event->step);

	record->draw_count += kind == PQ_CALL_DRAW ? event->step->count : 0;
	record->dispatch_count += kind == PQ_CALL_DISPATCH ? event->step->count : 0;
	if (walk->thread)
		record_work(walk, event);
}

static void
follow(struct walk *walk, const struct vulkan_event *event)
{
	if (!event->step) {
		if (event->list->gap || (walk->primary && walk->primary->gap))
			begin_span(walk, NULL);
		if (event->list->gap && event->list->steps.count)
			walk->submission->record.gap = event->list->gap;
		walk->primary = event->list;
		begin_piece(walk, event);
	} else if (event->step->type == VULKAN_STEP_PIECE) {
		begin_piece(walk, event);
	} else if (event->step->type == VULKAN_STEP_TIMESTAMP) {
		begin_span(walk, event);
	} else if (event->step->type == VULKAN_STEP_TARGET) {
		walk->target = event->step->subject;
	} else if (event->step->type == VULKAN_STEP_WORK) {
		follow_work(walk, event);
	} else {
		follow_label(walk, event);
	}
}

void
vulkan_record_execution(struct vulkan_queue *queue, struct vulkan_submission *submission,
			const struct capture_call *call)
{
	struct walk walk = { queue, submission, submission->is_recorded ? call->thread : NULL,
			     submission->record.submitted_ns,
			     queue->events.items + queue->events.count };
	struct pq_submission_record *record = &submission->record;

	if (walk.thread && !queue->runs)
		queue->runs = capture_check_memory(calloc(1, sizeof(*queue->runs)));
	if (queue->runs)
		queue->runs->is_software = queue->device->is_software;
	record->process = capture_get_process_id();
	record->frame = capture_get_frame();
	record->queue_family = queue->family;
	record->queue_index = queue->index;
	array_for_each(event, &queue->events)
		follow(&walk, event);
	close_run(&walk);
	walk.load.draws = record->draw_count + record->dispatch_count;
	vulkan_frames_add_load(walk.load);
}
