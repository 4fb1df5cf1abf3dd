#include "opencl/pending.h"

#include <stdatomic.h>

#include "capture/spool.h"
#include "opencl/event.h"
#include "opencl/print.h"

#define MOST_SLOT_BYTES (128u << 20)

/* No device's clock ticks this often in a nanosecond. */
#define MOST_CYCLES_PER_NS 16

/*
 * How many unfinished launches of a queue are passed over in search of finished ones, which bounds
 * what a wait costs. Even an in-order queue's list is not in order where threads raced to add.
 */
#define IN_ORDER_SEARCH 16
#define OUT_OF_ORDER_SEARCH 1024

struct backlog {
	struct backlog *other;
	cl_command_queue queue;
	size_t search_count;
	struct launch *first, **end;
};

/* A driver may run the program's callbacks inside any of our calls, and they may call us. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool is_collecting;
static struct backlog *backlogs;
static atomic_size_t slot_bytes;

bool
pending_allocate_slots(struct sample *sample)
{
	sample->slots = calloc(1, sample_get_bytes(sample));
	if (sample->slots)
		slot_bytes += sample_get_bytes(sample);
	return sample->slots;
}

void
pending_free_slots(struct sample *sample)
{
	if (sample->slots)
		slot_bytes -= sample_get_bytes(sample);
	free(sample->slots);
	sample->slots = NULL;
}

bool
pending_is_full(void)
{
	return slot_bytes >= MOST_SLOT_BYTES;
}

void
pending_leave_out(void)
{
	layer_say("out of memory: a launch is left out");
}

static struct backlog *
obtain_backlog(cl_command_queue queue)
{
	cl_command_queue_properties bits = 0;
	struct backlog *backlog = backlogs;

	while (backlog && backlog->queue != queue)
		backlog = backlog->other;
	if (backlog || !(backlog = malloc(sizeof(*backlog))))
		return backlog;

	next.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(bits), &bits, NULL);
	*backlog = (struct backlog){
		.other = backlogs,
		.queue = queue,
		.search_count = bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE ? OUT_OF_ORDER_SEARCH
									      : IN_ORDER_SEARCH,
		.end = &backlog->first,
	};
	backlogs = backlog;
	return backlog;
}

void
pending_add(struct launch *launch, cl_command_queue queue)
{
	pthread_mutex_lock(&lock);

	struct backlog *backlog = obtain_backlog(queue);
	if (backlog) {
		*backlog->end = launch;
		backlog->end = &launch->later;
	}
	pthread_mutex_unlock(&lock);

	/* It is not freed, since the driver has yet to write to its slots. */
	if (!backlog)
		pending_leave_out();
}

/* The offset between the clocks moves only when it must, so that launches keep their distances. */
static void
read_times(struct launch *launch)
{
	static const cl_profiling_info names[] = { CL_PROFILING_COMMAND_QUEUED,
						   CL_PROFILING_COMMAND_SUBMIT,
						   CL_PROFILING_COMMAND_START,
						   CL_PROFILING_COMMAND_END };
	struct pq_kernel_launch *record = &launch->record;
	cl_ulong times[ARRAY_SIZE(names)];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!launch->queue ||
		    next.clGetEventProfilingInfo(launch->ran, names[i], sizeof(times[i]), &times[i],
						 NULL))
			return;
	}

	int64_t least = (int64_t)(record->queued_ns - times[0]);
	int64_t most = (int64_t)(launch->returned_ns - times[0]);
	int64_t *offset_ns = &launch->queue->offset_ns;
	*offset_ns = MIN(MAX(*offset_ns, least), most);
	record->queued_ns = times[0] + (uint64_t)*offset_ns;
	record->submitted_ns = times[1] + (uint64_t)*offset_ns;
	record->started_ns = times[2] + (uint64_t)*offset_ns;
	record->finished_ns = times[3] + (uint64_t)*offset_ns;
}

static bool
add_up(struct launch *launch)
{
	struct sample *sample = &launch->sample;
	struct profile *profile = sample->profile;
	size_t count = profile->lines.count;
	struct pq_line_time *totals = calloc(2 * count, sizeof(*totals));

	if (!totals)
		return false;
	sample->header = (struct pq_line_times){ profile->record.id, launch->record.queued_ns,
						 launch->record.items };
	sample->most_cycles = (monotonic_ns() - launch->record.queued_ns) * MOST_CYCLES_PER_NS;
	if (launch->read && event_get_status(launch->read) == CL_COMPLETE) {
		sample_calibrate(sample);
		for (size_t i = 0; i < sample->plan.slot_count; i++) {
			const struct perfquery_slot *slot = sample_get_slot(sample, i);

			if (!slot)
				continue;
			sample_read_slot(sample, slot, totals + count);
			line_times_add(totals, totals + count, count);
			sample->header.timed_items++;
		}
	}
	pq_spool_add(PQ_RECORD_LINE_TIMES, &sample->header, sizeof(sample->header), totals,
		     count * sizeof(*totals));
	print_add_launch(sample, totals);
	free(totals);
	return true;
}

/* The launch's own record goes last, because the recorder counts it as the sign of a whole one. */
static void
collect(struct launch *launch)
{
	if (launch->is_simulated)
		pq_spool_add(PQ_RECORD_SIMULATED_LAUNCH, NULL, 0, NULL, 0);
	read_times(launch);
	if (launch->sample.profile && event_get_status(launch->ran) == CL_COMPLETE &&
	    !add_up(launch))
		pending_leave_out();
	else
		pq_spool_add(PQ_RECORD_KERNEL_LAUNCH, &launch->record, sizeof(launch->record), NULL,
			     0);
	pending_free_slots(&launch->sample);
	if (launch->read)
		next.clReleaseEvent(launch->read);
	next.clReleaseEvent(launch->ran);
	free(launch);
}

/* Moves the finished launches into the list at @done, which stays in the order of enqueueing. */
static void
take_finished(struct backlog *backlog, size_t search_count, struct launch **done)
{
	for (struct launch **link = &backlog->first, *launch; (launch = *link);) {
		if (event_get_status(launch->read ? launch->read : launch->ran) > CL_COMPLETE) {
			if (!search_count--)
				return;
			link = &launch->later;
			continue;
		}
		*link = launch->later;
		if (!*link)
			backlog->end = link;
		while (*done && (*done)->record.queued_ns <= launch->record.queued_ns)
			done = &(*done)->later;
		launch->later = *done;
		*done = launch;
	}
}

static void
drop_empty_backlogs(void)
{
	for (struct backlog **link = &backlogs, *backlog; (backlog = *link);) {
		if (backlog->first) {
			link = &backlog->other;
		} else {
			*link = backlog->other;
			free(backlog);
		}
	}
}

void
pending_collect(bool is_thorough)
{
	struct launch *done = NULL;

	pthread_mutex_lock(&lock);
	if (!is_collecting) {
		is_collecting = true;
		for (struct backlog *backlog = backlogs; backlog; backlog = backlog->other)
			take_finished(backlog, is_thorough ? backlog->search_count : 0, &done);
		drop_empty_backlogs();
		for (struct launch *launch; (launch = done);) {
			done = launch->later;
			collect(launch);
		}
		is_collecting = false;
	}
	pthread_mutex_unlock(&lock);
}

void
pending_finish(void)
{
	pending_collect(true);
	pthread_mutex_lock(&lock);
	if (backlogs && !settings.is_recording)
		layer_say("launches that had not finished at exit are left out");
	pthread_mutex_unlock(&lock);
}
