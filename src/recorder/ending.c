/* Makes the record of how the command ended. All that it reads of a ring may be damaged. */
#include "recorder/ending.h"

#include <ctype.h>

#include "perfquery/recording/call-records.h"
#include "recorder/ranges.h"

struct function {
	uint16_t kind;
	char name[60];
};

struct thread {
	uint32_t pid, tid;	 /* as the kernel and the ring tell */
	uint32_t process, id;	 /* as its records have them */
	struct id_map functions; /* by number */
	struct capture_last_calls calls;
	uint64_t called_ns; /* when it was first seen with those */
	uint64_t gone_ns;   /* or 0 */
};

struct ending {
	struct recorder *recorder;
	struct id_map threads;
};

static uint64_t
make_key(uint32_t pid, uint32_t tid)
{
	return (uint64_t)pid << 32 | tid;
}

static void
destroy_thread(void *thread)
{
	if (thread)
		id_map_destroy_all(&((struct thread *)thread)->functions, free);
	free(thread);
}

static void
add_function(struct thread *thread, const struct pq_record *record)
{
	const struct pq_call_function_record *declared = record->data;
	size_t length = record->size_bytes - sizeof(*declared);
	struct function *function =
		id_map_obtain(&thread->functions, declared->function, sizeof(*function));

	if (!function)
		return;
	*function = (struct function){ declared->kind };
	for (size_t i = 0; i < MIN(length, sizeof(function->name) - 1) && declared->name[i]; i++)
		function->name[i] = isalnum((uint8_t)declared->name[i]) ? declared->name[i] : '_';
}

void
ending_observe(struct ending *ending, const struct pq_record *record)
{
	const struct pq_call_thread_record *announced = record->data;
	const struct pq_release_record *release = record->data;
	uint64_t key = make_key(record->pid, record->tid);
	struct thread *thread;

	if (!ending)
		return;
	if (record->type == PQ_RECORD_CALL_THREAD && record->size_bytes >= sizeof(*announced)) {
		if (!(thread = id_map_obtain(&ending->threads, key, sizeof(*thread))))
			return;
		id_map_destroy_all(&thread->functions, free);
		*thread = (struct thread){ record->pid, record->tid, announced->process,
					   announced->thread };
	} else if (record->type == PQ_RECORD_CALL_FUNCTION &&
		   record->size_bytes >= sizeof(struct pq_call_function_record)) {
		if ((thread = id_map_get_pointer(&ending->threads, key)))
			add_function(thread, record);
	} else if (record->type == PQ_RECORD_RELEASE && record->size_bytes >= sizeof(*release) &&
		   release->type == PQ_RECORD_CALL_THREAD) {
		destroy_thread(id_map_get_pointer(&ending->threads, key));
		id_map_remove(&ending->threads, key);
	}
}

void
ending_watch_ring(struct ending *ending, const struct ring *ring, bool is_gone)
{
	struct thread *thread =
		ending ? id_map_get_pointer(&ending->threads,
					    make_key(ring->process, ring->memory->thread))
		       : NULL;

	if (!thread)
		return;

	const struct capture_last_calls calls =
		*(const volatile struct capture_last_calls *)&ring->memory->last_calls;
	if (calls.count != thread->calls.count || calls.is_in_call != thread->calls.is_in_call)
		thread->called_ns = monotonic_ns();
	thread->calls = calls;
	thread->gone_ns = is_gone ? monotonic_ns() : 0;
}

/* @back is 0 for the latest. NULL if there is none, or it has no name. */
static const struct function *
get_call(const struct thread *thread, uint32_t back)
{
	const struct capture_last_calls *calls = &thread->calls;
	uint32_t at = (calls->count - 1 - back) % CAPTURE_LAST_CALLS;

	return back < calls->count ? id_map_get_pointer(&thread->functions, calls->functions[at])
				   : NULL;
}

/* The last calls of any other are from before a pause, or the end of --frames. */
static const struct process_frames *
get_recorded_process(const struct ending *ending, const struct thread *thread)
{
	const struct recorder *recorder = ending->recorder;
	const struct process_frames *process =
		id_map_get_pointer(&recorder->frames.processes, thread->pid);

	if (!process || !process->is_open || !get_call(thread, 0))
		return NULL;
	return process->swapper || !recorder->ranges || ranges_are_active(recorder->ranges)
		       ? process
		       : NULL;
}

static int
rank_thread(const struct thread *thread, const struct process_frames *process)
{
	return 2 * !!thread->calls.is_in_call + (thread->tid == process->swapper);
}

/* In the command's own process, or else the one that called last: the thread that tells most. */
static const struct thread *
choose_thread(const struct ending *ending)
{
	const struct thread *thread, *latest = NULL, *chosen = NULL;
	uint32_t own = (uint32_t)ending->recorder->last_pid;

	for (size_t at = 0; (thread = id_map_next_pointer(&ending->threads, &at));) {
		if (get_recorded_process(ending, thread) &&
		    (!latest || ((thread->pid == own) == (latest->pid == own)
					 ? thread->called_ns > latest->called_ns
					 : thread->pid == own)))
			latest = thread;
	}
	for (size_t at = 0; latest && (thread = id_map_next_pointer(&ending->threads, &at));) {
		const struct process_frames *process = get_recorded_process(ending, thread);
		int order = !process || thread->pid != latest->pid ? -1
			    : !chosen				   ? 1
				      : rank_thread(thread, process) - rank_thread(chosen, process);

		if (order > 0 || (!order && thread->called_ns > chosen->called_ns))
			chosen = thread;
	}
	return chosen;
}

static void
append_name(char *text, size_t size_bytes, const struct function *function)
{
	size_t length = strlen(text);

	if (function && length + 1 + strlen(function->name) < size_bytes)
		sprintf(text + length, "%s%s", length ? " " : "", function->name);
}

static uint64_t
find_end_ns(const struct recorder *recorder, const struct thread *thread)
{
	uint64_t end_ns = thread->gone_ns ? thread->gone_ns : monotonic_ns();
	bool has_outlived = thread->pid != (uint32_t)recorder->last_pid &&
			    thread->called_ns > recorder->ended_ns + PQ_ENDING_HANG_NS;

	return recorder->pid || has_outlived ? end_ns : MIN(end_ns, recorder->ended_ns);
}

static void
describe_thread(const struct ending *ending, const struct thread *thread,
		struct pq_ending_record *record)
{
	const struct recorder *recorder = ending->recorder;
	const struct process_frames *process = get_recorded_process(ending, thread);
	uint64_t end_ns = find_end_ns(recorder, thread);
	bool is_kept = !recorder->ranges ||
		       ranges_have_frame(recorder->ranges, thread->pid, process->next);
	const struct thread *other;

	record->flags = PQ_ENDING_HAS_FRAME | (is_kept ? PQ_ENDING_FRAME_KEPT : 0) |
			(thread->calls.is_in_call ? PQ_ENDING_IN_CALL : 0) |
			(strcmp(recorder->options.calls, "*") != 0 ? PQ_ENDING_FILTERED : 0);
	record->process = thread->process;
	record->thread = thread->id;
	record->frame = process->offset + process->next;
	record->call_kind = get_call(thread, 0)->kind;
	record->frame_start_ns = process->start_ns;
	record->frame_ns = end_ns - MIN(process->start_ns, end_ns);
	record->since_call_ns = end_ns - MIN(thread->called_ns, end_ns);
	for (uint32_t back = CAPTURE_LAST_CALLS; back--;)
		append_name(record->calls, sizeof(record->calls), get_call(thread, back));
	for (size_t at = 0; (other = id_map_next_pointer(&ending->threads, &at));) {
		if (other != thread && other->pid == thread->pid && other->calls.is_in_call)
			append_name(record->other_calls, sizeof(record->other_calls),
				    get_call(other, 0));
	}
}

void
ending_update(const struct ending *ending)
{
	if (!ending)
		return;

	const struct recorder *recorder = ending->recorder;
	struct pq_ending_record *record = &recorder->outcome->ending;
	const struct thread *thread =
		recorder->options.calls && !recorder->has_stopped ? choose_thread(ending) : NULL;
	uint32_t signal = (uint32_t)recorder->children.signal;

	*record = (struct pq_ending_record){
		.kind = recorder->pid ? PQ_ENDING_RUNNING
			: signal      ? PQ_ENDING_SIGNAL
				      : PQ_ENDING_EXIT,
		.code = signal ? signal : (uint32_t)recorder->outcome->command_status,
		.stop_signal = (uint32_t)recorder->launcher->stop_signal,
		.time_ns = recorder->pid ? monotonic_ns() : recorder->ended_ns,
	};
	if (thread)
		describe_thread(ending, thread, record);
}

bool
ending_find_slow_frame(const struct ending *ending, struct slow_frame *out)
{
	const struct thread *thread = ending ? choose_thread(ending) : NULL;

	if (!thread || !ending->recorder->frames.limit_ns)
		return false;
	ending_update(ending);

	const struct pq_ending_record *record = &ending->recorder->outcome->ending;
	*out = (struct slow_frame){ record->frame_start_ns,
				    record->frame_start_ns + record->frame_ns };
	/* Any program takes a moment to exit. */
	return pq_ending_is_stuck(record) && record->frame_ns > ending->recorder->frames.limit_ns &&
	       process_has_started_up(get_recorded_process(ending, thread));
}

void
ending_write(const struct ending *ending)
{
	if (!ending)
		return;
	ending_update(ending);
	pq_writer_add(ending->recorder->writer, PQ_RECORD_ENDING | PQ_RECORD_KEEP,
		      &ending->recorder->outcome->ending, sizeof(struct pq_ending_record));
}

struct ending *
ending_create(struct recorder *recorder)
{
	struct ending *ending = calloc(1, sizeof(*ending));

	if (ending)
		ending->recorder = recorder;
	return ending;
}

void
ending_destroy(struct ending *ending)
{
	if (ending)
		id_map_destroy_all(&ending->threads, destroy_thread);
	free(ending);
}
