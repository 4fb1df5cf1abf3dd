/* A process has one sequence of frames, whichever thread or window swaps. */
#include "layer/gl/calls/recorder.h"

uint32_t call_frame_number;

static uint64_t start_ns;
static struct call_cpu_times start_times;

void
call_frames_start(void)
{
	pthread_mutex_lock(&call_lock);
	if (!start_ns) {
		call_cpu_read(&start_times);
		start_ns = monotonic_ns();
	}
	pthread_mutex_unlock(&call_lock);
}

static uint64_t
elapsed(uint64_t before, uint64_t after)
{
	return after == PQ_CALL_UNKNOWN || after < before ? PQ_CALL_UNKNOWN : after - before;
}

void
call_frames_end(struct call_thread *thread, uint64_t end_ns)
{
	pthread_mutex_lock(&call_lock);
	uint32_t frame = call_frame_number;
	bool is_wanted = call_options_include_frame(frame) && !call_options.is_earlier_pass;
	struct call_cpu_times times = start_times;

	if (is_wanted || call_options_include_frame(frame + 1))
		call_cpu_read(&times);

	/* Two threads may swap at once, and get here in the other order. */
	end_ns = MAX(end_ns, start_ns);
	const struct pq_frame_record record = {
		.process = thread->process,
		.thread = thread->id,
		.frame = frame,
		.start_ns = start_ns,
		.duration_ns = end_ns - start_ns,
		.gpu_ns = PQ_CALL_UNKNOWN,
		.thread_cpu_ns = elapsed(start_times.gl_threads_ns, times.gl_threads_ns),
		.driver_cpu_ns = elapsed(start_times.driver_ns, times.driver_ns),
		.display_cpu_ns = elapsed(start_times.display_ns, times.display_ns),
	};
	start_ns = end_ns;
	start_times = times;
	__atomic_store_n(&call_frame_number, frame + 1, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&call_lock);

	if (is_wanted)
		pq_spool_add(PQ_RECORD_FRAME, &record, sizeof(record), NULL, 0);
}

void
call_frames_forget(void)
{
	call_frame_number = 0;
	start_ns = 0;
}
