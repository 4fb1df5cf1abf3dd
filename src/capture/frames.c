#include "capture/frames.h"

#include "capture/cpu-time.h"
#include "perfquery/recording/call-records.h"

uint32_t capture_frame_number;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t start_ns;
static struct capture_cpu_times start_times;

void
capture_frames_start(void)
{
	pthread_mutex_lock(&lock);
	if (!start_ns) {
		capture_cpu_read(&start_times);
		start_ns = monotonic_ns();
	}
	pthread_mutex_unlock(&lock);
}

static uint64_t
elapsed(uint64_t before, uint64_t after)
{
	return after == PQ_CALL_UNKNOWN || after < before ? PQ_CALL_UNKNOWN : after - before;
}

void
capture_frames_end(uint64_t end_ns)
{
	pthread_mutex_lock(&lock);
	uint32_t frame = capture_frame_number;
	bool is_wanted = capture_options_include_frame(frame) && !capture_options.is_earlier_pass;
	struct capture_cpu_times times = start_times;

	if (is_wanted || capture_options_include_frame(frame + 1))
		capture_cpu_read(&times);

	/* Two threads may swap at once, and get here in the other order. */
	end_ns = MAX(end_ns, start_ns);
	const struct pq_frame_record record = {
		.process = capture_get_process_id(),
		.thread = capture_get_thread_id(),
		.frame = frame,
		.start_ns = start_ns,
		.duration_ns = end_ns - start_ns,
		.gpu_ns = PQ_CALL_UNKNOWN,
		.thread_cpu_ns = elapsed(start_times.calling_threads_ns, times.calling_threads_ns),
		.driver_cpu_ns = elapsed(start_times.driver_ns, times.driver_ns),
		.display_cpu_ns = elapsed(start_times.display_ns, times.display_ns),
	};
	start_ns = end_ns;
	start_times = times;
	__atomic_store_n(&capture_frame_number, frame + 1, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&lock);

	if (is_wanted)
		pq_spool_add(PQ_RECORD_FRAME, &record, sizeof(record), NULL, 0);
}

void
capture_frames_forget(void)
{
	pthread_mutex_init(&lock, NULL);
	capture_frame_number = 0;
	start_ns = 0;
}
