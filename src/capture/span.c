#include "capture/span.h"

#include "capture/thread.h"

/* The first naps are short, since a detailed frame lasts until its results are in. */
#define SHORT_NAP_NS 50000
#define SHORT_NAPS 40
#define NAP_NS NS_PER_MS
#define MOST_NAPS 2040

/* No driver submits a batch and the next within this time, so a shorter wait is none. */
#define LEAST_IDLE_NS 20000

#define CORRELATION_INTERVAL_NS (100 * NS_PER_MS)

/* How far off the clocks' correlation can be before a start time counts as wrong. */
#define CORRELATION_SLACK_NS NS_PER_MS

bool
capture_queue_needs_clock(struct capture_queue *queue, const struct capture_span *span,
			  uint64_t now_ns)
{
	bool has_wrapped = span->gpu_start_ns < queue->last_start_ns;

	queue->last_start_ns = span->gpu_start_ns;
	return has_wrapped || !queue->correlated_ns ||
	       now_ns - queue->correlated_ns >= CORRELATION_INTERVAL_NS;
}

void
capture_queue_correlate(struct capture_queue *queue, uint64_t gpu_ns)
{
	queue->correlated_ns = monotonic_ns();
	queue->cpu_minus_gpu_ns = queue->correlated_ns - gpu_ns;
}

/*
 * Work starts after it is submitted, and before now. If not, the GPU's clock has wrapped since. A
 * start that is read long afterwards can be late by a whole wrap, and still lie in between.
 */
static uint64_t
to_cpu_time(const struct capture_queue *queue, const struct capture_span *span, uint64_t now_ns)
{
	uint64_t cpu_ns = span->gpu_start_ns + queue->cpu_minus_gpu_ns;

	if (cpu_ns + CORRELATION_SLACK_NS < span->begun_ns ||
	    cpu_ns > now_ns + CORRELATION_SLACK_NS || cpu_ns > span->begun_ns + queue->half_wrap_ns)
		return PQ_CALL_UNKNOWN;
	return MAX(cpu_ns, span->begun_ns);
}

/*
 * The GPU can run dry inside a span only until the driver has submitted its end. A driver that got
 * there before it was told to is taken to have submitted at once, if the span is of one call.
 */
static uint64_t
find_idle_ns(const struct capture_span *span, uint64_t start_ns, uint64_t length_ns)
{
	uint64_t submitted_ns = span->flushed_ns ? span->flushed_ns : UINT64_MAX;

	if (span->submission.submitted_ns && !span->submission.ends_batch)
		return 0;
	if (!span->is_run && span->submission.gap != PQ_CALL_BATCH_SPLIT &&
	    start_ns + length_ns < submitted_ns)
		submitted_ns = span->ended_ns;
	return MIN(length_ns, submitted_ns - MIN(submitted_ns, start_ns));
}

/*
 * A software GPU does one thing after another. A real one writes a timestamp while it draws, so the
 * cost shows only in a span with too little work to hide it.
 */
static uint64_t
take_timer_off(const struct capture_queue *queue, uint64_t length_ns)
{
	uint64_t rest_ns = length_ns - MIN(length_ns, queue->stamp_ns);

	return queue->is_software ? rest_ns : MIN(length_ns, 2 * rest_ns);
}

/* Gives how long the GPU worked, and moves the start past the time for which it waited. */
static uint64_t
measure_software(const struct capture_queue *queue, const struct capture_span *span,
		 uint64_t *start_ns)
{
	uint64_t length_ns = span->gpu_end_ns - span->gpu_start_ns;
	uint64_t stamped_ns = span->gpu_start_ns + queue->cpu_minus_gpu_ns;
	uint64_t idle_ns = MIN(length_ns, span->ended_ns - MIN(span->ended_ns, stamped_ns));

	idle_ns -= MIN(idle_ns, span->inline_ns);
	if (*start_ns != PQ_CALL_UNKNOWN)
		*start_ns = MAX(*start_ns, stamped_ns + idle_ns);
	return length_ns - idle_ns;
}

struct pq_call_rough_gpu_record
capture_span_measure(const struct capture_queue *queue, const struct capture_span *span,
		     uint64_t now_ns)
{
	struct pq_call_rough_gpu_record time = { { queue->process, PQ_GAP_DISJOINT, 0,
						   PQ_CALL_UNKNOWN, PQ_CALL_UNKNOWN,
						   span->pixels } };
	if (!span->gpu_start_ns)
		return time;

	time.gpu.gap = PQ_GAP_NONE;
	time.gpu.start_ns = to_cpu_time(queue, span, MAX(now_ns, queue->correlated_ns));

	uint64_t start_ns =
		time.gpu.start_ns == PQ_CALL_UNKNOWN ? span->begun_ns : time.gpu.start_ns;
	uint64_t length_ns = span->gpu_end_ns - span->gpu_start_ns;
	if (queue->is_software)
		length_ns = measure_software(queue, span, &time.gpu.start_ns);
	else
		time.idle_ns = find_idle_ns(span, start_ns, length_ns);
	time.gpu.gpu_ns = take_timer_off(queue, length_ns);
	time.idle_ns = time.idle_ns < LEAST_IDLE_NS ? 0 : MIN(time.idle_ns, time.gpu.gpu_ns);

	if (!span->is_run && time.idle_ns > time.gpu.gpu_ns / 10) {
		time.doubt = PQ_DOUBT_BATCH_ENDED;
		time.error_ns = time.idle_ns;
		time.gpu.gpu_ns -= time.idle_ns;
		if (time.gpu.start_ns != PQ_CALL_UNKNOWN)
			time.gpu.start_ns += time.idle_ns;
	} else if (length_ns < 2 * queue->stamp_ns) {
		time.doubt = PQ_DOUBT_TOO_SHORT;
	}
	time.idle_ns = span->is_run ? time.idle_ns : 0;
	return time;
}

void
capture_span_record(const struct capture_span *span, struct pq_call_rough_gpu_record time,
		    uint64_t number)
{
	const struct pq_call_batch_record batch = { time.gpu.process, span->submission.gap, number,
						    span->submission.submitted_ns };
	bool is_rough = time.doubt || time.idle_ns;

	if (number == PQ_CALL_UNKNOWN)
		return;
	if (batch.submitted_ns || batch.gap)
		pq_spool_add(PQ_RECORD_CALL_BATCH, &batch, sizeof(batch), NULL, 0);
	time.gpu.number = number;
	pq_spool_add(is_rough ? PQ_RECORD_CALL_ROUGH_GPU : PQ_RECORD_CALL_GPU, &time,
		     is_rough ? sizeof(time) : sizeof(time.gpu), NULL, 0);
}

void
capture_span_record_counters(uint64_t number, const struct pq_result *result)
{
	const struct pq_call_counters_record head = {
		.process = capture_get_process_id(),
		.flags = capture_options.is_earlier_pass ? PQ_COUNTERS_EARLIER_PASS : 0,
		.number = number,
	};
	_Alignas(8) char totals[PQ_TOTALS_MAX_BYTES];
	uint64_t set_id = result ? pq_spool_define_set(result->set) : 0;

	if (number != PQ_CALL_UNKNOWN)
		pq_spool_add(PQ_RECORD_CALL_COUNTERS, &head, sizeof(head), totals,
			     set_id ? pq_totals_encode(result, set_id, totals) : 0);
}

bool
capture_nap(unsigned int *naps)
{
	struct capture_thread *thread = capture_this_thread;
	uint64_t start_ns = monotonic_ns();

	if (++*naps > MOST_NAPS)
		return false;
	nanosleep(&(struct timespec){ .tv_nsec = *naps > SHORT_NAPS ? NAP_NS : SHORT_NAP_NS },
		  NULL);
	if (thread)
		thread->waited_ns += monotonic_ns() - start_ns;
	return true;
}
