/* Follows the frames of each process, and judges them against a limit. */
#include "recorder/frames.h"

#include <errno.h>

#include "perfquery/recording/call-records.h"

/* Start-up ends once so many frames in a row are within the limit, or else at that frame. */
#define QUICK_FRAMES 2
#define MOST_STARTUP_FRAMES 30
/* The GPU may pay for a detailed frame this many frames later. */
#define LAG_FRAMES 2

bool
process_has_started_up(const struct process_frames *process)
{
	return process->quick_count >= QUICK_FRAMES || process->next >= MOST_STARTUP_FRAMES;
}

static void
begin_frame(struct process_frames *process, uint32_t frame)
{
	if (frame < process->next || (frame == process->next && process->is_open))
		return;
	process->is_start_known &= frame == process->next;
	if (!process->is_start_known) {
		process->start_ns = monotonic_ns();
		process->unbroken_ns = UINT64_MAX;
	}
	process->next = frame;
	process->is_open = true;
}

static bool
is_slow(struct recorder_frames *frames, struct process_frames *process, uint64_t duration_ns)
{
	if (!process_has_started_up(process)) {
		bool is_quick = duration_ns <= frames->limit_ns;

		process->quick_count = is_quick && process->next ? process->quick_count + 1 : 0;
		frames->slow_startup_count += !is_quick;
		return false;
	}
	if (process->detailed && process->next - process->detailed < LAG_FRAMES &&
	    duration_ns > frames->limit_ns && duration_ns - frames->limit_ns <= process->extra_ns) {
		frames->detailed_count++;
		return false;
	}
	frames->judged_count++;
	frames->slowest_ns = MAX(frames->slowest_ns, duration_ns);
	return duration_ns > frames->limit_ns;
}

/* As in the views, a frame lasts from its own window's last swap. */
static int
judge(struct recorder_frames *frames, struct process_frames *process,
      const struct pq_frame_record *frame, struct slow_frame *out)
{
	uint64_t window = (uint64_t)process->origin << 32 | frame->flags >> PQ_FRAME_WINDOW_SHIFT;
	uint64_t swapped_ns = id_map_get(&frames->windows, window);

	process->unbroken_ns = MIN(process->unbroken_ns, frame->start_ns);
	*out = (struct slow_frame){ frame->start_ns, frame->start_ns + frame->duration_ns };
	if (swapped_ns && swapped_ns >= process->unbroken_ns)
		out->start_ns = MIN(swapped_ns, out->start_ns);
	if (!id_map_set(&frames->windows, window, MAX(out->end_ns, 1)))
		return -ENOMEM;
	if (!(frame->flags & PQ_FRAME_DETAILED)) {
		process->ordinary_ns = frame->duration_ns;
		return is_slow(frames, process, out->end_ns - out->start_ns);
	}
	frames->detailed_count++;
	process->detailed = frame->frame + 1;
	process->extra_ns = frame->duration_ns - MIN(process->ordinary_ns, frame->duration_ns);
	process->unbroken_ns = out->end_ns;
	return 0;
}

static int
end_frame(struct recorder_frames *frames, struct process_frames *process,
	  const struct pq_record *record, struct slow_frame *out)
{
	const struct pq_frame_record *frame = record->data;

	/* Another thread's record of the next frame may have been drained first. */
	bool is_late = frame->frame + 1 == process->next && process->is_open;
	if (!is_late)
		begin_frame(process, frame->frame);
	process->next = frame->frame;

	int ret = frames->limit_ns ? judge(frames, process, frame, out) : 0;
	process->swapper = record->tid;
	process->next = frame->frame + 1;
	process->start_ns = frame->start_ns + frame->duration_ns;
	process->is_start_known = true;
	process->is_open = is_late;
	return ret;
}

int
recorder_frames_add(struct recorder_frames *frames, const struct pq_record *record,
		    struct slow_frame *out)
{
	const struct pq_call_thread_record *thread = record->data;
	const struct pq_call_state_record *state = record->data;
	size_t needed_bytes = record->type == PQ_RECORD_FRAME ? sizeof(struct pq_frame_record)
			      : record->type == PQ_RECORD_CALL_STATE  ? sizeof(*state)
			      : record->type == PQ_RECORD_CALL_THREAD ? sizeof(*thread)
								      : SIZE_MAX;

	if (record->size_bytes < needed_bytes)
		return 0;

	struct process_frames *process =
		id_map_obtain(&frames->processes, record->pid, sizeof(*process));
	if (!process)
		return -ENOMEM;
	process->origin = record->pid;
	if (record->type == PQ_RECORD_FRAME)
		return end_frame(frames, process, record, out);
	if (record->type == PQ_RECORD_CALL_STATE)
		begin_frame(process, state->frame);
	else if (thread->flags & PQ_THREAD_FIRST)
		*process = (struct process_frames){
			record->pid, .offset = process->offset + process->next + process->is_open
		};
	return 0;
}

uint64_t
recorder_frames_get_earliest_start_ns(const struct recorder_frames *frames, uint64_t since_ns)
{
	const struct process_frames *process;
	uint64_t start_ns = UINT64_MAX;

	for (size_t at = 0; (process = id_map_next_pointer(&frames->processes, &at));) {
		if (process->is_open && process->swapper && process->start_ns > since_ns)
			start_ns = MIN(start_ns, process->start_ns);
	}
	return start_ns;
}

void
recorder_frames_release(struct recorder_frames *frames)
{
	id_map_destroy_all(&frames->processes, free);
	id_map_clear(&frames->windows);
}
