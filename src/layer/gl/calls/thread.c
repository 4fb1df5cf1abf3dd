/* Each thread's share of the recorder, and the records that give its calls their meaning. */
#include <sys/prctl.h>
#include <unistd.h>

#include "layer/gl/calls/recorder.h"

pthread_mutex_t call_lock = PTHREAD_MUTEX_INITIALIZER;
_Thread_local struct call_thread *call_this_thread;

static pthread_key_t key;
static uint32_t call_cost_ns;
static bool has_threads;

void *
call_check_memory(void *allocated)
{
	if (!allocated) {
		layer_log("out of memory: some calls are missing, or have the wrong shader");
		pq_spool_add_flags(PQ_RESULT_INCOMPLETE);
	}
	return allocated;
}

static void
destroy_thread(void *data)
{
	call_context_switch(data, NULL, NULL);
	call_this_thread = NULL;
	free(data);
}

/* A child is a process of its own, with none of its parent's threads or contexts. */
static void
start_child(void)
{
	pthread_mutex_init(&call_lock, NULL);
	if (call_this_thread) {
		/* The fork may be a driver's, with a call still on the stack. */
		call_this_thread->context = NULL;
		call_this_thread = NULL;
		pthread_setspecific(key, NULL);
	}
	has_threads = false;
	call_numbers_forget();
	call_frames_forget();
	call_cpu_forget();
	call_contexts_forget();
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
	call_cost_ns = measure_call_cost();
	call_options_check_globs();
}

static bool
announce(const struct call_thread *thread)
{
	bool is_first = !__atomic_exchange_n(&has_threads, true, __ATOMIC_RELAXED);
	const struct pq_call_thread_record record = {
		.thread = thread->id,
		.process = thread->process,
		.flags = (is_first ? PQ_THREAD_FIRST : 0) |
			 (call_options.is_replay ? PQ_THREAD_REPLAY : 0) |
			 (call_options.is_filtered ? PQ_THREAD_FILTERED : 0) |
			 (call_options.wants_pixels ? PQ_THREAD_COUNTS_PIXELS : 0),
		.call_cost_ns = call_cost_ns,
	};
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	return call_options.is_earlier_pass ||
	       pq_spool_add(PQ_RECORD_CALL_THREAD | PQ_RECORD_KEEP, &record, sizeof(record), name,
			    strlen(name) + 1);
}

struct call_thread *
call_thread_obtain(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (call_this_thread)
		return call_this_thread;

	pthread_once(&once, set_up);
	struct call_thread *thread = call_check_memory(calloc(1, sizeof(*thread)));
	if (!thread)
		return NULL;
	thread->id = capture_get_thread_id();
	thread->process = capture_get_process_id();
	thread->ready_frame = thread->state.frame = CALL_NO_FRAME;
	if (!announce(thread)) {
		free(thread);
		return NULL;
	}
	pthread_setspecific(key, thread);
	call_cpu_add_gl_thread();
	call_frames_start();
	return call_this_thread = thread;
}

bool
call_thread_declare(struct call_thread *thread, unsigned int function, const char *name,
		    enum pq_call_kind kind)
{
	const struct pq_call_function_record record = { thread->id, (uint16_t)function, kind };

	if (!thread->is_declared[function])
		thread->is_declared[function] =
			call_options.is_earlier_pass ||
			pq_spool_add(PQ_RECORD_CALL_FUNCTION | PQ_RECORD_KEEP, &record,
				     sizeof(record), name, strlen(name) + 1);
	return thread->is_declared[function];
}

static struct pq_call_state_record
describe_state(const struct call_thread *thread)
{
	const struct call_context *context = thread->context;
	struct pq_call_state_record state = { .thread = thread->id, .frame = call_get_frame() };

	if (context) {
		state.context = context->id;
		state.group = context->group->id;
		state.program = context->program;
		state.framebuffer = context->framebuffer;
		state.shader =
			thread->is_dispatching ? context->compute_shader : context->draw_shader;
	}
	return state;
}

bool
call_thread_write_state(struct call_thread *thread)
{
	if (call_options.is_earlier_pass)
		return true;

	const struct pq_call_state_record state = describe_state(thread);
	const char *path = thread->context ? thread->context->scopes.path : "";

	thread->ready_frame = CALL_NO_FRAME;
	if (memcmp(&state, &thread->state, sizeof(state)) != 0) {
		bool is_new_frame = state.frame != thread->state.frame;

		/* A flight recording can begin at any frame, so each says it all again. */
		thread->has_stale_path |= is_new_frame && *path;
		if (!pq_spool_add(is_new_frame ? PQ_RECORD_CALL_STATE : PQ_RECORD_CALL_STATE_CHANGE,
				  &state, sizeof(state), NULL, 0))
			return false;
		thread->state = state;
	}
	if (thread->has_stale_path && !pq_spool_add(PQ_RECORD_CALL_SCOPE_PATH, &thread->id,
						    sizeof(thread->id), path, strlen(path) + 1))
		return false;
	thread->has_stale_path = false;
	thread->ready_frame = state.frame;
	return true;
}
