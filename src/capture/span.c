#include "capture/span.h"

#define NAP_NS NS_PER_MS
#define MOST_NAPS 2000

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

void
capture_span_record(const struct capture_queue *queue, const struct capture_span *span,
		    uint64_t now_ns)
{
	bool is_valid = span->gpu_start_ns;
	const struct pq_call_gpu_record record = {
		.process = queue->process,
		.gap = is_valid ? PQ_GAP_NONE : PQ_GAP_DISJOINT,
		.number = span->number,
		.start_ns = is_valid ? to_cpu_time(queue, span, MAX(now_ns, queue->correlated_ns))
				     : PQ_CALL_UNKNOWN,
		.gpu_ns = is_valid ? span->gpu_end_ns - span->gpu_start_ns : PQ_CALL_UNKNOWN,
		.pixels = span->pixels,
	};
	const struct pq_call_batch_record batch = { queue->process, span->submission.gap,
						    span->number, span->submission.submitted_ns };

	if (span->number == PQ_CALL_UNKNOWN)
		return;
	if (batch.submitted_ns || batch.gap)
		pq_spool_add(PQ_RECORD_CALL_BATCH, &batch, sizeof(batch), NULL, 0);
	pq_spool_add(PQ_RECORD_CALL_GPU, &record, sizeof(record), NULL, 0);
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
	if (++*naps > MOST_NAPS)
		return false;
	nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	return true;
}
