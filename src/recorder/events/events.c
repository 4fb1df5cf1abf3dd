/* `record -a --batches`: the batches of processes that the layer does not follow. */
#include "recorder/events/events.h"

#include "recorder/session.h"
#include "recorder/units/units.h"

#define READ_PERIOD_NS (20 * NS_PER_MS)

/* Threads are looked up again after this long: ids are reused, and an exec changes the name. */
#define THREAD_MEMORY_NS NS_PER_S
#define MAX_THREADS 1024

struct known_thread {
	uint32_t thread;
	uint64_t found_ns;
	struct pq_process_record process;
};

struct events {
	struct recorder *recorder;
	struct tracer *tracer;
	struct join join;
	ARRAY_OF(struct step) steps; /* read, and not yet joined */
	uint64_t step_count;
	ARRAY_OF(struct known_thread) threads;
	uint64_t read_ns;
	bool has_told_of_loss;
	int error;
};

static void
note_error(struct events *events, int error)
{
	if (!events->error)
		events->error = error;
}

/* NULL if memory ran out. */
static struct known_thread *
get_thread(struct events *events, uint32_t thread)
{
	array_for_each(known, &events->threads) {
		if (known->thread == thread)
			return known;
	}
	if (events->threads.count == MAX_THREADS)
		array_erase(&events->threads, 0, MAX_THREADS / 2);
	return array_push(&events->threads, (struct known_thread){ thread })
		       ? &events->threads.items[events->threads.count - 1]
		       : NULL;
}

/* Also records the process's name when it is new. */
static uint32_t
process_of(struct events *events, const struct step *step)
{
	struct known_thread *known = get_thread(events, step->thread);

	if (!known) {
		note_error(events, -ENOMEM);
		return step->thread;
	}
	if (known->found_ns && step->time_ns < known->found_ns + THREAD_MEMORY_NS)
		return known->process.process;

	struct pq_process_record found = thread_find_process(step->thread);
	if (found.name[0] && memcmp(&found, &known->process, sizeof(found)) != 0)
		note_error(events, pq_writer_add(events->recorder->writer,
						 PQ_RECORD_PROCESS | PQ_RECORD_KEEP, &found,
						 sizeof(found)));
	if (found.name[0] || !known->found_ns)
		known->process = found;
	known->found_ns = step->time_ns;
	return known->process.process;
}

static void
take_step(void *user, struct step *step)
{
	struct events *events = user;

	if (step->kind == STEP_SUBMITTED)
		step->process = process_of(events, step);
	if (step->kind == STEP_LOST && !events->has_told_of_loss) {
		recorder_warn(events->recorder,
			      "the kernel dropped trace events, so some batches are missing");
		note_error(events,
			   pq_writer_add_flags(events->recorder->writer, PQ_RESULT_REPORTS_LOST));
		events->has_told_of_loss = true;
	}
	step->order = events->step_count++;
	if (!array_push(&events->steps, *step))
		note_error(events, -ENOMEM);
}

static int
write_batch(void *user, const struct pq_batch_record *joined)
{
	const struct events *events = user;
	struct pq_batch_record batch = *joined;

	batch.flags |= pq_device_get_result_flags(events->recorder->device);
	units_add_batch(events->recorder->units, &batch);
	return pq_writer_add(events->recorder->writer, PQ_RECORD_BATCH, &batch, sizeof(batch));
}

/* Two CPUs can stamp the same time. Old batches end first, and a new one is submitted, then ready.
 */
static int
rank_of(const struct step *step)
{
	return step->kind == STEP_SUBMITTED			       ? 1
	       : step->kind == STEP_READY || step->kind == STEP_PLACED ? 2
								       : 0;
}

static int
compare_steps(const void *a, const void *b)
{
	const struct step *first = a, *second = b;

	if (first->time_ns != second->time_ns)
		return first->time_ns < second->time_ns ? -1 : 1;
	if (rank_of(first) != rank_of(second))
		return rank_of(first) - rank_of(second);
	return ORDER(first->order, second->order);
}

/* Each CPU has a buffer of its own, so only what happened before the reading began is complete. */
static void
read_steps(struct events *events, uint64_t complete_before_ns)
{
	size_t count = 0;

	note_error(events, tracer_read(events->tracer, take_step, events));
	if (events->steps.count)
		qsort(events->steps.items, events->steps.count, sizeof(struct step), compare_steps);
	while (count < events->steps.count &&
	       events->steps.items[count].time_ns < complete_before_ns)
		note_error(events, join_add(&events->join, &events->steps.items[count++]));
	array_erase(&events->steps, 0, count);
}

static int
explain(const struct events *events)
{
	return events->error ? pq_fail(events->recorder->context, events->error,
				       "cannot record the kernel's trace events: %s",
				       strerror(-events->error))
			     : 0;
}

static int
create(struct recorder *recorder, void **state)
{
	const char *problem;

	if (!recorder->options.is_system_wide || !recorder->options.keeps_batches)
		return 0;

	struct events *events = calloc(1, sizeof(*events));
	if (!events)
		return pq_fail_memory(recorder->context);
	events->recorder = recorder;
	events->join = (struct join){ write_batch, events };

	int ret = tracer_open(recorder->device, &events->tracer, recorder->leftover, &problem);
	if (!ret) {
		*state = events;
		return 0;
	}
	free(events);
	if (!recorder->options.command)
		return pq_fail(recorder->context, ret, "cannot record batches: %s", problem);
	recorder_warn(recorder, "other processes' batches are left out: %s", problem);
	return 0;
}

static int
poll_events(void *state, bool is_due)
{
	struct events *events = state;
	uint64_t now_ns = monotonic_ns();

	if (now_ns - events->read_ns < READ_PERIOD_NS)
		return 0;
	events->read_ns = now_ns;
	read_steps(events, now_ns);
	return explain(events);
}

static int
finish(void *state)
{
	struct events *events = state;

	read_steps(events, UINT64_MAX);
	note_error(events, join_finish(&events->join));
	return explain(events);
}

static void
destroy(void *state)
{
	struct events *events = state;

	tracer_close(events->tracer);
	free(events->steps.items);
	free(events->threads.items);
	free(events);
}

const struct source source_of_events = {
	.create = create,
	.poll = poll_events,
	.finish = finish,
	.destroy = destroy,
};
