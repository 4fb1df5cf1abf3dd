/* Puts what an engine marks with <perfquery/telemetry.h> in the recording. */
#include "capture/sums.h"
#include "layer/layer.h"
#include "perfquery/layer-hooks.h"

/* As the telemetry cuts them, so that both recordings have the same names. */
#define MOST_NAME_BYTES 63

/* The frames that marks have ended. If the process has more, then it swaps. */
static uint32_t marked_count;

static size_t
measure_name(const char *name)
{
	size_t length = name ? strnlen(name, MOST_NAME_BYTES) : 0;

	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	return length;
}

static void
start_child(void)
{
	marked_count = 0;
}

static void
set_up(void)
{
	pthread_atfork(NULL, NULL, start_child);
}

EXPORT bool
perfquery_layer_wants_marks(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!capture_wants(CAPTURE_CALLS | CAPTURE_BRACKETS))
		return false;
	pthread_once(&once, set_up);
	capture_options_load();
	return capture_thread_obtain() && capture_scopes_obtain_engines();
}

/* The calls so far belong to the place that the thread leaves, and the next must say the new one.
 */
static void
leave_place(void)
{
	struct capture_thread *thread = capture_this_thread;

	if (!thread)
		return;
	if (!thread->is_inside)
		capture_sums_write(thread);
	thread->ready_frame = CAPTURE_NO_FRAME;
}

EXPORT void
perfquery_layer_begin_scope(const char *name)
{
	int saved_errno = errno;
	struct capture_scopes *scopes = capture_scopes_obtain_engines();

	leave_place();
	if (scopes)
		capture_scopes_push(scopes, name, measure_name(name), monotonic_ns());
	errno = saved_errno;
}

EXPORT void
perfquery_layer_end_scope(void)
{
	uint64_t now_ns = monotonic_ns();

	leave_place();
	capture_scopes_pop_engines(now_ns);
}

EXPORT void
perfquery_layer_set_value(const char *name, double value)
{
	const struct pq_value_record record = {
		.process = capture_get_process_id(),
		.frame = capture_get_frame(),
		.kind = PQ_VALUE_SET,
		.start_ns = monotonic_ns(),
		.value = value,
	};

	if (capture_get_mode() >= CAPTURE_LIGHT_FRAME)
		pq_spool_add(PQ_RECORD_VALUE, &record, sizeof(record), name, measure_name(name));
}

EXPORT void
perfquery_layer_mark_frame(void)
{
	int saved_errno = errno;
	uint32_t frame = capture_get_frame();

	if (frame == __atomic_load_n(&marked_count, __ATOMIC_RELAXED) && capture_thread_obtain()) {
		__atomic_store_n(&marked_count, frame + 1, __ATOMIC_RELAXED);
		leave_place();
		capture_frames_end(monotonic_ns(), 0, (struct capture_load){ 0 });
	}
	errno = saved_errno;
}
