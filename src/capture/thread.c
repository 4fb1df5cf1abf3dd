#include "capture/thread.h"

#include <sys/prctl.h>

#include "capture/cpu-time.h"
#include "capture/stack.h"
#include "capture/sums.h"

/* A call of ours may take this long, and as many times its least, before it counts as a wait. */
#define TOLL_SLACK_NS 20000
#define TOLL_FACTOR 4

#define NUMBERS_AHEAD 31

_Thread_local struct capture_thread *capture_this_thread;
uint32_t capture_call_cost_ns;

static pthread_key_t key;
static uint32_t thread_count; /* that there have been */
static uint64_t call_count;

static void
destroy_thread(void *data)
{
	struct capture_thread *thread = data;

	capture_sums_write(thread);
	free(thread->sums);
	capture_stack_release(thread);
	capture_release(PQ_RECORD_CALL_THREAD, &thread->id, sizeof(thread->id));
	capture_release(PQ_RECORD_CALL_FUNCTION, &thread->id, sizeof(thread->id));
	capture_this_thread = NULL;
	free(data);
}

/* A child is a process of its own. The fork may be a driver's, with a call still on the stack. */
static void
start_child(void)
{
	capture_this_thread = NULL;
	pthread_setspecific(key, NULL);
	thread_count = 0;
	call_count = 0;
	capture_frames_forget();
	capture_cpu_forget();
	capture_objects_forget();
}

/*
 * Between the times of two plain calls lie a record and a reading of the fast clock, which would be
 * charged to the program. Together they cost about as much as a reading of the real one.
 */
static uint32_t
measure_call_cost(void)
{
	enum {
		ROUNDS = 8,
		READINGS = 32
	};
	uint64_t least_ns = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = monotonic_ns(), end_ns = start_ns;

		for (int i = 0; i < READINGS; i++)
			end_ns = monotonic_ns();
		least_ns = MIN(least_ns, end_ns - start_ns);
	}
	return (uint32_t)(least_ns / READINGS);
}

static void
set_up(void)
{
	pthread_key_create(&key, destroy_thread);
	pthread_atfork(NULL, NULL, start_child);
	capture_call_cost_ns = measure_call_cost();
}

static bool
announce(const struct capture_thread *thread)
{
	bool is_first = !__atomic_fetch_add(&thread_count, 1, __ATOMIC_RELAXED);
	const struct pq_call_thread_record record = {
		.thread = thread->id,
		.process = thread->process,
		.flags = (is_first ? PQ_THREAD_FIRST : 0) |
			 (capture_options.is_light ? PQ_THREAD_LIGHT : 0) |
			 (capture_options.is_replay ? PQ_THREAD_REPLAY : 0) |
			 (capture_options.is_filtered ? PQ_THREAD_FILTERED : 0) |
			 (capture_options.wants_pixels ? PQ_THREAD_COUNTS_PIXELS : 0),
		.call_cost_ns = capture_call_cost_ns,
	};
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	return capture_options.is_earlier_pass ||
	       pq_spool_add(PQ_RECORD_CALL_THREAD | PQ_RECORD_KEEP, &record, sizeof(record), name,
			    strlen(name) + 1);
}

struct capture_thread *
capture_thread_obtain(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (capture_this_thread)
		return capture_this_thread;

	pthread_once(&once, set_up);
	struct capture_thread *thread = capture_check_memory(calloc(1, sizeof(*thread)));
	if (!thread)
		return NULL;
	thread->id = capture_get_thread_id();
	thread->process = capture_get_process_id();
	thread->ready_frame = thread->state.frame = CAPTURE_NO_FRAME;
	thread->writer = capture_writer_get();
	if (capture_options.is_light)
		thread->sums = capture_check_memory(calloc(1, sizeof(*thread->sums)));
	if ((capture_options.is_light && !thread->sums) || !announce(thread)) {
		free(thread->sums);
		free(thread);
		return NULL;
	}
	pthread_setspecific(key, thread);
	capture_cpu_watch_thread(false);
	capture_frames_start();
	return capture_this_thread = thread;
}

/* An atomic addition is a quarter of what a call costs, so a lone thread takes numbers ahead. */
void
capture_thread_take_numbers(struct capture_thread *thread, uint32_t count)
{
	bool is_alone = __atomic_load_n(&thread_count, __ATOMIC_RELAXED) == 1;
	uint32_t more = count - thread->spare_numbers + (is_alone ? NUMBERS_AHEAD : 0);

	thread->numbers_end = __atomic_add_fetch(&call_count, more, __ATOMIC_RELAXED);
	thread->spare_numbers += more;
}

bool
capture_thread_declare(struct capture_thread *thread, unsigned int function, const char *name,
		       enum pq_call_kind kind)
{
	const struct pq_call_function_record record = { thread->id, (uint16_t)function, kind };

	if (!thread->is_declared[function])
		thread->is_declared[function] =
			capture_options.is_earlier_pass ||
			pq_spool_add(PQ_RECORD_CALL_FUNCTION | PQ_RECORD_KEEP, &record,
				     sizeof(record), name, strlen(name) + 1);
	return thread->is_declared[function];
}

static bool
write_bindings(struct capture_thread *thread, const struct capture_state *bound)
{
	struct pq_call_bindings_record *bindings = &thread->bindings;

	if (!thread->has_stale_bindings && bindings->shader == bound->shader_object &&
	    bindings->framebuffer == bound->framebuffer_object)
		return true;
	*bindings = (struct pq_call_bindings_record){ thread->id, 0, bound->shader_object,
						      bound->framebuffer_object };
	thread->has_stale_bindings =
		!pq_spool_add(PQ_RECORD_CALL_BINDINGS, bindings, sizeof(*bindings), NULL, 0);
	return !thread->has_stale_bindings;
}

static bool
write_path(struct capture_thread *thread, const struct capture_scopes *scopes)
{
	if (thread->has_stale_path)
		thread->has_stale_path = !pq_spool_add(
			scopes && scopes->path.split_depth ? PQ_RECORD_CALL_SPLIT_SCOPE_PATH
							   : PQ_RECORD_CALL_SCOPE_PATH,
			&thread->id, sizeof(thread->id), scopes ? scopes->path.text : NULL,
			scopes ? scopes->path.size_bytes : 0);
	return !thread->has_stale_path;
}

static bool
is_in_place(const struct capture_thread *thread, const struct capture_state *bound)
{
	return thread->state.frame == capture_get_frame() &&
	       thread->state.context == bound->context &&
	       thread->state.framebuffer == bound->framebuffer &&
	       thread->bindings.framebuffer == bound->framebuffer_object &&
	       thread->scope_change_count == capture_state_count_scope_changes(bound);
}

bool
capture_thread_write_place(struct capture_thread *thread, const struct capture_state *bound)
{
	return (thread->is_light && thread->ready_frame == capture_get_frame() &&
		is_in_place(thread, bound)) ||
	       capture_thread_write_state(thread, bound);
}

bool
capture_thread_write_state(struct capture_thread *thread, const struct capture_state *bound)
{
	if (capture_options.is_earlier_pass)
		return true;
	if (!is_in_place(thread, bound))
		capture_sums_write(thread);

	const struct capture_frame frame = capture_frames_read();
	const struct pq_call_state_record state = {
		.thread = thread->id,
		.context = bound->context,
		.group = bound->group,
		.frame = frame.number,
		.program = bound->program,
		.framebuffer = bound->framebuffer,
		.shader = bound->shader,
	};
	uint32_t change_count = capture_state_count_scope_changes(bound);

	thread->has_stale_path |= state.context != thread->state.context ||
				  change_count != thread->scope_change_count;
	thread->scope_change_count = change_count;
	thread->ready_frame = CAPTURE_NO_FRAME;
	if (memcmp(&state, &thread->state, sizeof(state)) != 0) {
		bool is_new_frame = state.frame != thread->state.frame;

		/* A flight recording can begin at any frame, so each says it all again. */
		thread->has_stale_path |= is_new_frame && bound->scopes && bound->scopes->depth;
		thread->has_stale_bindings |=
			is_new_frame && (bound->shader_object || bound->framebuffer_object);
		if (!pq_spool_add(is_new_frame ? PQ_RECORD_CALL_STATE : PQ_RECORD_CALL_STATE_CHANGE,
				  &state, sizeof(state), NULL, 0))
			return false;
		thread->state = state;
	}
	if (!write_bindings(thread, bound) || !write_path(thread, bound->scopes))
		return false;
	thread->is_light = frame.mode == CAPTURE_LIGHT_FRAME;
	if (frame.mode >= CAPTURE_LIGHT_FRAME)
		thread->ready_frame = state.frame;
	return true;
}

uint64_t
capture_thread_pay(struct capture_thread *thread, struct capture_toll *toll, uint64_t start_ns)
{
	uint64_t taken_ns = capture_clock_now_ns(&thread->clock) - start_ns;

	toll->least_ns = MIN(toll->least_ns ? toll->least_ns : TOLL_SLACK_NS, taken_ns + 1);
	if (taken_ns <= TOLL_FACTOR * toll->least_ns + TOLL_SLACK_NS)
		return taken_ns;
	thread->waited_ns += taken_ns - toll->least_ns;
	return toll->least_ns;
}
