#include <perfquery/result.h>

#include "recorder/events/events.h"

/* Batches whose later events were lost would otherwise pile up. */
#define MAX_FLIGHTS 8192

static int
land(struct join *join, size_t index, enum pq_batch_gap gap_if_unfinished)
{
	struct pq_batch_record batch = join->flights.items[index].batch;

	array_erase(&join->flights, index, 1);
	if (!batch.finished_ns)
		batch.gap = gap_if_unfinished;
	return join->emit(join->user, &batch);
}

static int
take_off(struct join *join, const struct step *step)
{
	const struct flight flight = {
		.key = step->key,
		.batch = {
			.process = step->process,
			.thread = step->thread,
			.context = step->context,
			.engine_class = step->engine_class,
			.engine_instance = step->engine_instance,
			.source = PQ_BATCH_FROM_KERNEL,
			.flags = PQ_RESULT_ESTIMATED | (join->follows_loss ? PQ_RESULT_REPORTS_LOST : 0),
			.submitted_ns = step->time_ns,
		},
	};

	join->follows_loss = false;

	int ret = join->flights.count == MAX_FLIGHTS ? land(join, 0, PQ_BATCH_NOT_COLLECTED) : 0;
	return ret ? ret : array_push(&join->flights, flight) ? 0 : -ENOMEM;
}

/* No event marks a start. A batch cannot have started before it was ready and its engine free. */
static void
finish(struct join *join, struct flight *flight, const struct step *step)
{
	struct pq_batch_record *batch = &flight->batch;
	uint64_t *free_since_ns = &join->free_since_ns[batch->engine_class]
						      [batch->engine_instance % JOIN_MAX_INSTANCES];

	if (batch->finished_ns)
		return;
	batch->started_ns = MAX(MAX(batch->submitted_ns, flight->ready_ns), *free_since_ns);
	batch->started_ns = MIN(batch->started_ns, step->time_ns);
	batch->finished_ns = *free_since_ns = step->time_ns;
	if (step->context)
		batch->context = step->context;
}

static void
place(struct join *join, const struct step *step)
{
	array_for_each(flight, &join->flights) {
		if (flight->ready_ns && flight->ready_thread == step->thread &&
		    flight->batch.context == step->context &&
		    flight->batch.engine_class == PQ_ENGINE_UNKNOWN) {
			flight->batch.engine_class = step->engine_class;
			flight->batch.engine_instance = step->engine_instance;
		}
	}
}

static void
note_loss(struct join *join)
{
	array_for_each(flight, &join->flights)
		flight->batch.flags |= PQ_RESULT_REPORTS_LOST;
	join->follows_loss = true;
}

int
join_add(struct join *join, const struct step *step)
{
	size_t index = 0;

	if (step->kind == STEP_LOST || step->kind == STEP_PLACED) {
		step->kind == STEP_LOST ? note_loss(join) : place(join, step);
		return 0;
	}
	while (index < join->flights.count && join->flights.items[index].key != step->key)
		index++;

	bool is_known = index < join->flights.count;
	if (step->kind == STEP_SUBMITTED) {
		/* xe's keys are addresses, which it reuses. */
		int ret = is_known ? land(join, index, PQ_BATCH_NOT_COLLECTED) : 0;

		return ret ? ret : take_off(join, step);
	}
	/* The kernel's own work, another device's fence, or a batch from before the recording. */
	if (!is_known)
		return 0;

	struct flight *flight = &join->flights.items[index];
	if (step->kind == STEP_READY) {
		flight->ready_ns = step->time_ns;
		flight->ready_thread = step->thread;
	} else if (step->kind == STEP_FINISHED) {
		finish(join, flight, step);
	} else {
		bool follows_loss = flight->batch.flags & PQ_RESULT_REPORTS_LOST;

		if (step->kind == STEP_FINISHED_AND_RETIRED && !follows_loss)
			finish(join, flight, step);
		flight->batch.retired_ns = step->time_ns;
		return land(join, index, follows_loss ? PQ_BATCH_NOT_COLLECTED : PQ_BATCH_DROPPED);
	}
	return 0;
}

int
join_finish(struct join *join)
{
	int ret = 0;

	while (!ret && join->flights.count)
		ret = land(join, 0, PQ_BATCH_NOT_COLLECTED);
	free(join->flights.items);
	return ret;
}
