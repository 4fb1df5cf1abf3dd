/* Collects batches and processes, and takes apart the batches that overlap. */
#include "analysis/model/timeline.h"

#include "perfquery/recording/call-records.h"

/* Neighbours can seem to overlap by the error of the clocks' correlation. */
#define TOLERANCE_NS 50000

void
timeline_name_engine(const struct pq_batch_record *batch, char name[TIMELINE_ENGINE_NAME_BYTES])
{
	static const char *const classes[] = { "render",	"copy",	   "video",
					       "video-enhance", "compute", "unknown" };

	snprintf(name, TIMELINE_ENGINE_NAME_BYTES, "%s%.0u",
		 classes[MIN(batch->engine_class, PQ_ENGINE_UNKNOWN)], batch->engine_instance);
}

const struct pq_batch_record *
timeline_get_batch(const struct pq_record *record)
{
	return record->type == PQ_RECORD_BATCH &&
			       record->size_bytes >= sizeof(struct pq_batch_record)
		       ? record->data
		       : NULL;
}

const struct pq_process_totals_record *
timeline_get_period(const struct pq_record *record)
{
	return record->type == PQ_RECORD_PROCESS_TOTALS &&
			       record->size_bytes >= sizeof(struct pq_process_totals_record)
		       ? record->data
		       : NULL;
}

int
timeline_get_counters(struct pq_reader *reader, const struct pq_record *record, uint64_t *time_ns,
		      struct pq_result **out)
{
	const struct pq_batch_record *batch = timeline_get_batch(record);
	const struct pq_process_totals_record *period = timeline_get_period(record);
	size_t head_bytes = batch ? sizeof(*batch) : sizeof(*period);

	*out = NULL;
	if (!batch && !period)
		return 0;
	*time_ns = batch ? batch->submitted_ns : period->time_ns;
	if (record->size_bytes == head_bytes)
		return 0;
	return pq_reader_decode_totals(reader, (const char *)record->data + head_bytes,
				       record->size_bytes - head_bytes, out);
}

static struct timeline_process *
find_process(const struct timeline *timeline, uint32_t id)
{
	for (size_t i = timeline->processes.count; i--;) {
		if (timeline->processes.items[i].id == id)
			return &timeline->processes.items[i];
	}
	return NULL;
}

const char *
timeline_get_process_name(const struct timeline *timeline, uint32_t id)
{
	const struct timeline_process *process = find_process(timeline, id);

	return process && process->name[0] ? process->name : NULL;
}

struct cell
timeline_describe_process(const struct timeline *timeline, uint32_t id)
{
	const char *name = timeline_get_process_name(timeline, id);

	return name ? cell_text(name) : cell_null("the recording does not name the process");
}

bool
timeline_is_copy(const struct timeline *timeline, uint32_t id, uint32_t source)
{
	const struct timeline_process *process =
		source == PQ_BATCH_FROM_LAYER ? NULL : find_process(timeline, id);

	return process && process->has_layer;
}

static struct timeline_process *
get_process(struct timeline *timeline, uint32_t id)
{
	if (!find_process(timeline, id) &&
	    !array_push(&timeline->processes, (struct timeline_process){ .id = id }))
		return NULL;
	return find_process(timeline, id);
}

static bool
add_batch(struct timeline *timeline, const struct pq_batch_record *record)
{
	struct timeline_process *process = get_process(timeline, record->process);
	struct timeline_batch batch = { *record };

	if (!process)
		return false;
	process->has_layer |= record->source == PQ_BATCH_FROM_LAYER;
	if (record->finished_ns && record->finished_ns < record->started_ns) {
		batch.record.flags |= PQ_RESULT_IMPLAUSIBLE;
		batch.record.started_ns = 0;
	}
	batch.gpu_ns = pq_batch_record_get_gpu_ns(record);
	return array_push(&timeline->batches, batch);
}

void
timeline_init(struct timeline *timeline, const struct view_request *request,
	      const struct pq_reader *reader)
{
	*timeline = (struct timeline){ request, reader };
}

bool
timeline_add_record(struct timeline *timeline, const struct pq_record *record)
{
	const struct pq_batch_record *batch = timeline_get_batch(record);
	const struct pq_process_record *named = record->data;
	const struct pq_frame_record *frame = record->data;

	if (record->type == PQ_RECORD_PROCESS && record->size_bytes >= sizeof(*named)) {
		struct timeline_process *process = get_process(timeline, named->process);

		if (!process)
			return false;
		memcpy(process->name, named->name, sizeof(named->name));
	}
	if (record->type == PQ_RECORD_FRAME && record->size_bytes >= sizeof(*frame) &&
	    view_range_includes(&timeline->request->frames, frame->frame))
		view_range_extend(&timeline->frames_ns, frame->start_ns,
				  frame->start_ns + frame->duration_ns);
	timeline->has_process_totals |= record->type == PQ_RECORD_PROCESS_TOTALS;
	return !batch || add_batch(timeline, batch);
}

bool
timeline_includes(const struct timeline *timeline, uint64_t cpu_ns)
{
	const struct view_request *request = timeline->request;

	if (request->time_ns.is_set && cpu_ns < pq_reader_get_start_ns(timeline->reader))
		return false;
	return view_includes_time(request, timeline->reader, cpu_ns) &&
	       (!request->frames.is_set || view_range_includes(&timeline->frames_ns, cpu_ns));
}

int
timeline_check_frames(const struct timeline *timeline, struct pq_context *context)
{
	if (!timeline->request->frames.is_set || timeline->frames_ns.is_set ||
	    (!timeline->batches.count && !timeline->has_process_totals))
		return 0;
	return pq_fail(context, -EINVAL,
		       "%s has none of these frames; `record --calls` records frames",
		       timeline->request->input->name);
}

static int
compare_starts(const void *left, const void *right)
{
	const struct pq_batch_record *a = &(*(struct timeline_batch *const *)left)->record;
	const struct pq_batch_record *b = &(*(struct timeline_batch *const *)right)->record;

	return ORDER(a->started_ns, b->started_ns);
}

/* An engine runs one batch at a time, so @inner took its time from within @outer's brackets. */
static void
note_overlap(struct timeline_batch *outer, struct timeline_batch *inner)
{
	bool is_within = inner->record.finished_ns <= outer->record.finished_ns;

	if (outer->record.running_ns)
		return; /* its context's clock has left the other out */
	if (is_within && inner->record.source == PQ_BATCH_FROM_LAYER) {
		outer->record.flags |= PQ_RESULT_PREEMPTED;
		outer->gpu_ns -= MIN(outer->gpu_ns, inner->gpu_ns);
	} else if (is_within || inner->record.source == PQ_BATCH_FROM_LAYER) {
		outer->record.flags |= PQ_RESULT_SHARED_GPU;
		inner->record.flags |=
			is_within || inner->record.running_ns ? 0 : PQ_RESULT_SHARED_GPU;
	}
}

static bool
separate_overlaps(struct timeline *timeline)
{
	ARRAY_OF(struct timeline_batch *) open = { 0 }; /* of every engine, the innermost last */
	bool has_memory = true;

	array_for_each(next, &timeline->by_start) {
		const struct pq_batch_record *batch = &(*next)->record;

		for (size_t i = open.count; i--;) {
			const struct pq_batch_record *other = &open.items[i]->record;

			if (other->finished_ns <= batch->started_ns + TOLERANCE_NS) {
				array_erase(&open, i, 1);
			} else if (other->engine_class == batch->engine_class &&
				   other->engine_instance == batch->engine_instance) {
				note_overlap(open.items[i], *next);
				break;
			}
		}
		if (batch->source == PQ_BATCH_FROM_LAYER)
			has_memory &= array_push(&open, *next);
	}
	free(open.items);
	return has_memory;
}

bool
timeline_finish(struct timeline *timeline)
{
	size_t count = 0;

	if (!array_reserve(&timeline->by_start, timeline->batches.count))
		return false;
	array_for_each(batch, &timeline->batches) {
		const struct pq_batch_record *record = &batch->record;

		if (timeline_is_copy(timeline, record->process, record->source))
			continue;
		batch->number = count++;
		batch->is_shown = timeline_includes(timeline, record->submitted_ns);
		if (record->started_ns && record->finished_ns)
			timeline->by_start.items[timeline->by_start.count++] = batch;
	}
	qsort(timeline->by_start.items, timeline->by_start.count, sizeof(struct timeline_batch *),
	      compare_starts);
	return separate_overlaps(timeline);
}

static uint64_t
submission_key(uint32_t process, uint64_t submitted_ns)
{
	return hash_u64(hash_u64(0, process), submitted_ns);
}

struct cell
timeline_find_batch(struct timeline *timeline, const struct gl_call *call)
{
	struct id_map *numbers = &timeline->by_submission;
	bool is_first = !numbers->count && call->submitted_ns;

	if (!timeline->batches.count || (call->gpu_ns == PQ_CALL_UNKNOWN && !call->gap))
		return (struct cell){ CELL_ABSENT };
	for (size_t i = 0; is_first && i < timeline->batches.count; i++) {
		const struct timeline_batch *batch = &timeline->batches.items[i];

		if (batch->record.source == PQ_BATCH_FROM_LAYER &&
		    !id_map_set(numbers,
				submission_key(batch->record.process, batch->record.submitted_ns),
				batch->number + 1)) {
			id_map_clear(numbers);
			return cell_null("out of memory");
		}
	}

	uint64_t found = id_map_get(numbers, submission_key(call->process, call->submitted_ns));
	return found ? cell_uint(found - 1) : cell_null(call_get_batch_reason(call));
}

void
timeline_release(struct timeline *timeline)
{
	free(timeline->batches.items);
	free(timeline->by_start.items);
	free(timeline->processes.items);
	id_map_clear(&timeline->by_submission);
}
