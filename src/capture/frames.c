#include "capture/frames.h"

#include "capture/cpu-time.h"
#include "capture/detail.h"
#include "perfquery/recording/call-records.h"
#include "util/id-map.h"

/* Asking what a thread has waited for takes some microseconds, so it is done only this often. */
#define CONTENTION_INTERVAL_NS (10 * NS_PER_MS)

struct capture_frame capture_frame;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t start_ns;
static struct capture_cpu_times start_times;
static struct id_map windows;

static bool
is_paused(void)
{
	return capture_options.may_pause && capture_get_block()->is_paused;
}

/* Needs the lock, as do the next two. */
static void
begin_frame(uint32_t number, uint64_t now_ns)
{
	struct capture_frame frame = { number, CAPTURE_FULL_FRAME };

	if (is_paused())
		frame.mode = CAPTURE_PAUSED_FRAME;
	else if (number < capture_options.first_frame || number > capture_options.last_frame)
		frame.mode = CAPTURE_SKIPPED_FRAME;
	else if (capture_options.is_light)
		frame.mode = capture_detail_is_due(number) ? CAPTURE_DETAILED_FRAME
							   : CAPTURE_LIGHT_FRAME;
	start_ns = now_ns;
	__atomic_store(&capture_frame, &frame, __ATOMIC_RELAXED);
}

static void
begin_first_frame(void)
{
	capture_cpu_read(&start_times);
	begin_frame(0, monotonic_ns());
}

static uint32_t
number_window(uint64_t window)
{
	if (window && !id_map_get(&windows, window) && windows.count < UINT16_MAX)
		id_map_set(&windows, window, windows.count + 1);
	return (uint32_t)id_map_get(&windows, window);
}

void
capture_frames_start(void)
{
	pthread_mutex_lock(&lock);
	if (!start_ns)
		begin_first_frame();
	pthread_mutex_unlock(&lock);
}

void
capture_frames_follow_pause(void)
{
	if (capture_get_frame() || is_paused() == (capture_get_mode() == CAPTURE_PAUSED_FRAME))
		return;
	pthread_mutex_lock(&lock);
	if (!capture_frame.number)
		begin_first_frame();
	pthread_mutex_unlock(&lock);
}

static uint64_t
elapsed(uint64_t before, uint64_t after)
{
	return after == PQ_CALL_UNKNOWN || after < before ? PQ_CALL_UNKNOWN : after - before;
}

/* A short frame has the answer for the frames before it. */
static bool
was_uncontended(const struct pq_frame_record *record)
{
	static _Thread_local uint64_t asked_ns;
	static _Thread_local bool answer;
	uint64_t end_ns = record->start_ns + record->duration_ns;

	if (end_ns - asked_ns >= CONTENTION_INTERVAL_NS) {
		answer = capture_cpu_take_contention_ns() <
			 MAX(record->duration_ns, CONTENTION_INTERVAL_NS) / 4;
		asked_ns = end_ns;
	}
	return answer;
}

void
capture_frames_end(uint64_t end_ns, uint64_t window, struct capture_load load)
{
	pthread_mutex_lock(&lock);
	const struct capture_frame frame = capture_frame;
	bool is_wanted = frame.mode >= CAPTURE_LIGHT_FRAME && !capture_options.is_earlier_pass;
	struct capture_cpu_times times = start_times;

	/* Two threads may swap at once, and get here in the other order. */
	end_ns = MAX(end_ns, start_ns);
	struct pq_frame_record record = {
		.process = capture_get_process_id(),
		.thread = capture_get_thread_id(),
		.frame = frame.number,
		.flags = (frame.mode == CAPTURE_LIGHT_FRAME ? PQ_FRAME_LIGHT : 0) |
			 (frame.mode == CAPTURE_DETAILED_FRAME ? PQ_FRAME_DETAILED : 0) |
			 number_window(window) << PQ_FRAME_WINDOW_SHIFT,
		.start_ns = start_ns,
		.duration_ns = end_ns - start_ns,
		.gpu_ns = PQ_CALL_UNKNOWN,
	};
	if (capture_options.is_light)
		capture_detail_learn(frame.mode, record.duration_ns, load);
	begin_frame(frame.number + 1, end_ns);
	if (is_wanted || capture_frame.mode >= CAPTURE_LIGHT_FRAME)
		capture_cpu_read(&times);
	record.thread_cpu_ns = elapsed(start_times.calling_threads_ns, times.calling_threads_ns);
	record.driver_cpu_ns = elapsed(start_times.driver_ns, times.driver_ns);
	record.display_cpu_ns = elapsed(start_times.display_ns, times.display_ns);
	start_times = times;
	pthread_mutex_unlock(&lock);

	if (!is_wanted)
		return;
	record.flags |= was_uncontended(&record) ? PQ_FRAME_UNCONTENDED : 0;
	pq_spool_add(PQ_RECORD_FRAME, &record, sizeof(record), NULL, 0);
}

void
capture_frames_forget(void)
{
	pthread_mutex_init(&lock, NULL);
	capture_frame = (struct capture_frame){ 0 };
	start_ns = 0;
	windows = (struct id_map){ 0 };
	capture_detail_forget();
}
