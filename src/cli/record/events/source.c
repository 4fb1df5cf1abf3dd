/* `record -a --batches`: the batches of processes that the layer does not follow. */
#include "cli/record/source.h"
#include "cli/record/batches.h"
#include "cli/record/events/events.h"
#include "cli/record/units/units.h"

#define READ_PERIOD_NS (20 * NS_PER_MS)

/* Threads are looked up again after this long: ids are reused, and an exec changes the name. */
#define THREAD_MEMORY_NS NS_PER_S
#define MAX_THREADS 1024

struct known_thread {
	uint32_t thread;
	uint64_t found_ns;
	struct pq_process_record process;
};

static struct {
	struct record_session *session;
	struct tracer *tracer;
	struct join join;
	uint32_t device_flags;
	ARRAY_OF(struct step) steps; /* read, and not yet joined */
	uint64_t step_count;
	ARRAY_OF(struct known_thread) threads;
	uint64_t read_ns;
	bool has_told_of_loss;
	int error;
} state;

static void
note_error(int error)
{
	if (!state.error)
		state.error = error;
}

/* NULL if memory ran out. */
static struct known_thread *
get_thread(uint32_t thread)
{
	array_for_each(known, &state.threads) {
		if (known->thread == thread)
			return known;
	}
	if (state.threads.count == MAX_THREADS)
		array_erase(&state.threads, 0, MAX_THREADS / 2);
	return array_push(&state.threads, (struct known_thread){ thread })
		       ? &state.threads.items[state.threads.count - 1]
		       : NULL;
}

/* Also records the process's name when it is new. */
static uint32_t
process_of(const struct step *step)
{
	struct known_thread *known = get_thread(step->thread);

	if (!known) {
		note_error(-ENOMEM);
		return step->thread;
	}
	if (known->found_ns && step->time_ns < known->found_ns + THREAD_MEMORY_NS)
		return known->process.process;

	struct pq_process_record found = thread_find_process(step->thread);
	if (found.name[0] && memcmp(&found, &known->process, sizeof(found)) != 0)
		note_error(pq_writer_add(state.session->writer, PQ_RECORD_PROCESS | PQ_RECORD_KEEP,
					 &found, sizeof(found)));
	if (found.name[0] || !known->found_ns)
		known->process = found;
	known->found_ns = step->time_ns;
	return known->process.process;
}

static void
take_step(void *unused, struct step *step)
{
	if (step->kind == STEP_SUBMITTED)
		step->process = process_of(step);
	if (step->kind == STEP_LOST && !state.has_told_of_loss) {
		cli_say("the kernel dropped trace events, so some batches are missing");
		note_error(pq_writer_add_flags(state.session->writer, PQ_RESULT_REPORTS_LOST));
		state.has_told_of_loss = true;
	}
	step->order = state.step_count++;
	if (!array_push(&state.steps, *step))
		note_error(-ENOMEM);
}

static int
write_batch(void *unused, const struct pq_batch_record *joined)
{
	struct pq_batch_record batch = *joined;

	batch.flags |= state.device_flags;
	record_units_add_batch(state.session, &batch);
	return pq_writer_add(state.session->writer, PQ_RECORD_BATCH, &batch, sizeof(batch));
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
	return (first->order > second->order) - (first->order < second->order);
}

/* Each CPU has a buffer of its own, so only what happened before the reading began is complete. */
static int
read_steps(uint64_t complete_before_ns)
{
	size_t count = 0;

	note_error(tracer_read(state.tracer, take_step, NULL));
	if (state.steps.count)
		qsort(state.steps.items, state.steps.count, sizeof(struct step), compare_steps);
	while (count < state.steps.count && state.steps.items[count].time_ns < complete_before_ns)
		note_error(join_add(&state.join, &state.steps.items[count++]));
	array_erase(&state.steps, 0, count);
	return state.error;
}

static int
status_of(int error)
{
	return error ? cli_fail("cannot record the kernel's trace events: %s", strerror(-error))
		     : CLI_DONE;
}

static bool
configure(struct record_session *session)
{
	return session->is_system_wide && record_batches_wanted();
}

static int
prepare(struct record_session *session)
{
	const struct pq_device *device = record_get_device(session);
	const char *problem;

	if (!device)
		return CLI_FAILED;
	state.session = session;
	state.join.emit = write_batch;
	state.device_flags = pq_device_get_result_flags(device);
	if (tracer_open(device, &state.tracer, &problem) == 0)
		return CLI_DONE;
	if (!session->command)
		return cli_fail("cannot record batches: %s", problem);
	cli_say("other processes' batches are left out: %s", problem);
	return CLI_DONE;
}

static int
poll_events(struct record_session *session)
{
	uint64_t now_ns = monotonic_ns();

	if (!state.tracer || now_ns - state.read_ns < READ_PERIOD_NS)
		return CLI_DONE;
	state.read_ns = now_ns;
	return status_of(read_steps(now_ns));
}

static int
finish(struct record_session *session)
{
	if (!state.tracer)
		return CLI_DONE;
	read_steps(UINT64_MAX);
	note_error(join_finish(&state.join));
	tracer_close(state.tracer);
	free(state.steps.items);
	free(state.threads.items);

	int error = state.error;
	memset(&state, 0, sizeof(state));
	return status_of(error);
}

const struct record_source record_source_events = {
	.configure = configure,
	.prepare = prepare,
	.poll = poll_events,
	.finish = finish,
};
