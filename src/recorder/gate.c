/* Decides, record by record, what belongs to a range. */
#include "recorder/gate.h"

#include "capture/protocol.h"
#include "perfquery/procfs.h"
#include "perfquery/recording/call-records.h"

#define LAST_CALL_TYPE (PQ_RECORD_CALL + 0xff)

/* The highest numbers of calls, plus one. */
struct followers {
	uint64_t awaited, arrived;
};

struct gate_process {
	uint32_t pid;
	/* The latest frames that have lost a record, plus one: of all, and before the closing. */
	uint32_t left_out, left_out_before;
	uint32_t begun, ended; /* the same, of those that have passed */
	struct followers times, counters;
};

struct gate_thread {
	struct gate_process *process;
	bool is_passing;
};

static struct gate_thread *
obtain_thread(struct gate *gate, struct pq_origin_record origin)
{
	struct gate_thread *thread = id_map_obtain(
		&gate->threads, (uint64_t)origin.pid << 32 | origin.tid, sizeof(*thread));

	if (thread && !thread->process &&
	    (thread->process =
		     id_map_obtain(&gate->processes, origin.pid, sizeof(*thread->process))))
		thread->process->pid = origin.pid;
	return thread && thread->process ? thread : NULL;
}

static bool
is_wanted(const struct gate *gate, const struct gate_process *process, uint32_t frame)
{
	bool is_closing = gate->phase == GATE_CLOSING;

	if (gate->phase == GATE_CLOSED || (is_closing && frame >= process->begun))
		return false;
	return frame >= (is_closing ? process->left_out_before : process->left_out) ||
	       (!frame && gate->splits_frame_zero);
}

static void
leave_out(const struct gate *gate, struct gate_process *process, uint32_t end)
{
	process->left_out = MAX(process->left_out, end);
	if (gate->phase != GATE_CLOSING)
		process->left_out_before = process->left_out;
}

/* For a record that a frame cannot do without. */
static bool
admit(const struct gate *gate, struct gate_process *process, uint32_t frame)
{
	bool passes = is_wanted(gate, process, frame);

	if (passes)
		process->begun = MAX(process->begun, frame + 1);
	else
		leave_out(gate, process, frame + 1);
	return passes;
}

static bool
admit_frame(struct gate *gate, struct gate_process *process, const struct pq_frame_record *frame)
{
	if (!admit(gate, process, frame->frame))
		return false;
	process->ended = MAX(process->ended, frame->frame + 1);
	gate->frames_end_ns = MAX(gate->frames_end_ns, frame->start_ns + frame->duration_ns);
	return true;
}

static void
await_followers(struct gate_process *process, const struct pq_call_record *call)
{
	if (call->flags & PQ_CALL_GPU_FOLLOWS)
		process->times.awaited = MAX(process->times.awaited, call->number + 1);
	if (call->flags & PQ_CALL_COUNTERS_FOLLOW)
		process->counters.awaited = MAX(process->counters.awaited, call->number + 1);
}

/* Readers skip one whose call they have not seen. */
static bool
admit_follower(const struct gate *gate, struct followers *followers, const struct walk *walk)
{
	struct pq_call_counters_record head;

	if (walk_read(walk, &head, sizeof(head)))
		followers->arrived = MAX(followers->arrived, head.number + 1);
	return gate->phase != GATE_CLOSED;
}

static bool
admit_call_record(struct gate *gate, struct gate_thread *thread, const struct walk *walk)
{
	struct gate_process *process = thread->process;
	struct pq_call_state_record state;
	struct pq_frame_record frame;
	struct pq_scope_record scope;
	struct pq_call_record call;

	switch (walk->header.type) {
	case PQ_RECORD_CALL_STATE:
	case PQ_RECORD_CALL_STATE_CHANGE:
		return thread->is_passing = walk_read(walk, &state, sizeof(state)) &&
					    admit(gate, process, state.frame);
	case PQ_RECORD_FRAME:
		return walk_read(walk, &frame, sizeof(frame)) && admit_frame(gate, process, &frame);
	case PQ_RECORD_SCOPE:
	case PQ_RECORD_SPLIT_SCOPE:
		return walk_read(walk, &scope, sizeof(scope)) && scope.frame < process->begun &&
		       is_wanted(gate, process, scope.frame);
	case PQ_RECORD_CALL_GPU:
	case PQ_RECORD_CALL_ROUGH_GPU:
		return admit_follower(gate, &process->times, walk);
	case PQ_RECORD_CALL_COUNTERS:
		return admit_follower(gate, &process->counters, walk);
	case PQ_RECORD_CALL_BATCH:
		return gate->phase != GATE_CLOSED;
	case PQ_RECORD_CALL:
	case PQ_RECORD_CALL_SUM:
		if (thread->is_passing && gate->phase != GATE_CLOSED &&
		    walk_read(walk, &call, sizeof(call)))
			await_followers(process, &call);
		break;
	default:
		break;
	}
	if (thread->is_passing && gate->phase == GATE_CLOSED) {
		leave_out(gate, process, process->begun);
		thread->is_passing = false;
	}
	return thread->is_passing;
}

/* A program that the process executes counts its frames and calls anew. */
static void
follow_exec(struct gate_thread *thread, const struct walk *walk)
{
	struct pq_call_thread_record record;

	if (walk_read(walk, &record, sizeof(record)) && (record.flags & PQ_THREAD_FIRST))
		*thread->process = (struct gate_process){ thread->process->pid };
}

static bool
is_of_stream(uint32_t type)
{
	return type >= PQ_RECORD_SAMPLE && type <= PQ_RECORD_BUFFER_LOST;
}

static void
count(struct gate *gate, uint32_t type)
{
	gate->report_count += type == PQ_RECORD_SAMPLE;
	gate->loss_count += type == PQ_RECORD_REPORT_LOST;
}

bool
gate_filter(struct gate *gate, const struct flight_chunk *chunk)
{
	struct walk walk = { chunk->bytes, chunk->bytes + chunk->size_bytes };
	bool takes_reports = gate->phase == GATE_OPEN ||
			     (gate->phase == GATE_CLOSING && gate_is_waiting(gate, false));

	gate->passed.bytes.count = 0;
	for (bool passes = false, continues = false; walk_step(&walk);
	     continues = walk.header.marks & PQ_MARK_CONTINUES) {
		uint32_t type = walk.header.type;
		bool is_kept = (walk.header.marks & PQ_MARK_KEEP) || type == PQ_RECORD_RELEASE;

		if (!continues)
			passes = is_of_stream(type) ? takes_reports : gate->phase != GATE_CLOSED;
		if (!continues && type >= PQ_RECORD_CALL && type <= LAST_CALL_TYPE) {
			struct gate_thread *thread = obtain_thread(gate, walk.origin);

			if (!thread)
				return false;
			if (type == PQ_RECORD_CALL_THREAD)
				follow_exec(thread, &walk);
			else if (!is_kept)
				passes = admit_call_record(gate, thread, &walk);
		}
		if (!passes)
			continue;
		count(gate, type);
		gate->record_count += walk.origin.pid && !continues;
		if (!excerpt_add(&gate->passed, &walk))
			return false;
	}
	return excerpt_end(&gate->passed);
}

bool
gate_is_waiting(const struct gate *gate, bool or_times)
{
	const struct gate_process *process;

	for (size_t at = 0; (process = id_map_next_pointer(&gate->processes, &at));) {
		bool is_in_frame = process->begun > MAX(process->ended, 1);
		bool lacks_times = process->times.awaited > process->times.arrived ||
				   process->counters.awaited > process->counters.arrived;

		if (is_in_frame || (or_times && lacks_times))
			return true;
	}
	return false;
}

void
gate_stop_waiting(struct gate *gate, bool only_for_gone)
{
	struct gate_process *process;

	for (size_t at = 0; (process = id_map_next_pointer(&gate->processes, &at));) {
		if (only_for_gone && (process->pid >= CAPTURE_FIRST_OWN_ID ||
				      !pq_process_is_gone((pid_t)process->pid)))
			continue;
		process->ended = MAX(process->ended, process->begun);
		process->times = process->counters = (struct followers){ 0 };
	}
}

bool
gate_has_passed(const struct gate *gate, uint32_t pid, uint32_t frame)
{
	const struct gate_process *process = id_map_get_pointer(&gate->processes, pid);

	return process && frame < process->begun &&
	       (frame >= process->left_out || (!frame && gate->splits_frame_zero));
}

void
gate_release(struct gate *gate)
{
	id_map_destroy_all(&gate->processes, free);
	id_map_destroy_all(&gate->threads, free);
	free(gate->passed.bytes.items);
}
