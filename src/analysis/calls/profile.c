#include "analysis/calls/profile.h"

#include <errno.h>

#include "analysis/calls/stutters.h"
#include "util/array.h"
#include "util/id-map.h"

/* After this many more frames, a frame's late calls are too rare to keep an index for. */
#define INDEXED_FRAMES 16

struct thread_share {
	uint32_t thread;
	uint64_t profiler_ns;
	uint64_t kind_ns[PQ_CALL_KIND_COUNT];
};

struct open_frame {
	struct pq_frame_record record;
	bool has_record;
	enum pq_call_gap gap;
	uint64_t first_ns;
	uint64_t last_ns;
	ARRAY_OF(struct call_cell) cells;
	ARRAY_OF(struct thread_share) threads;
	struct id_map index; /* a cell's key, to its position plus one */
};

struct call_profile {
	struct id_map open;
	struct open_frame *last;
	ARRAY_OF(struct call_frame) frames;
};

static struct open_frame *
obtain_frame(struct call_profile *profile, uint32_t process, uint32_t number)
{
	struct open_frame *frame = profile->last;
	if (frame && frame->record.process == process && frame->record.frame == number)
		return frame;

	frame = id_map_obtain(&profile->open, call_frame_key(process, number), sizeof(*frame));
	if (frame) {
		frame->record.process = process;
		frame->record.frame = number;
	}
	return profile->last = frame;
}

static uint64_t
cell_key(const struct call_cell *cell)
{
	return hash_u64(hash_u64(hash_u64(0, (uintptr_t)cell->function), cell->shader),
			(uint64_t)cell->group << 32 | cell->object);
}

static struct call_cell *
obtain_cell(struct open_frame *frame, const struct gl_call *call)
{
	bool is_shaded = call->kind == PQ_CALL_DRAW || call->kind == PQ_CALL_DISPATCH;
	struct call_cell wanted = {
		.function = call->function,
		.kind = call->kind,
		.group = call->object ? call->group : 0,
		.object = call->object,
		.shader = is_shaded ? call->shader : 0,
	};

	if (!frame->index.count) {
		for (size_t i = 0; i < frame->cells.count; i++) {
			if (!id_map_set(&frame->index, cell_key(&frame->cells.items[i]), i + 1))
				return NULL;
		}
	}

	uint64_t key = cell_key(&wanted);
	uint64_t position = id_map_get(&frame->index, key);
	if (position)
		return &frame->cells.items[position - 1];
	if (!array_push(&frame->cells, wanted) ||
	    !id_map_set(&frame->index, key, frame->cells.count))
		return NULL;
	return &frame->cells.items[frame->cells.count - 1];
}

static struct thread_share *
obtain_share(struct open_frame *frame, uint32_t thread)
{
	array_for_each(share, &frame->threads) {
		if (share->thread == thread)
			return share;
	}

	/* Most frames have one thread, and there may be a million frames. */
	size_t count = frame->threads.count + 1;
	struct thread_share *shares = reallocarray(frame->threads.items, count, sizeof(*shares));
	if (!shares)
		return NULL;
	frame->threads.items = shares;
	frame->threads.count = count;
	shares[count - 1] = (struct thread_share){ .thread = thread };
	return &shares[count - 1];
}

int
call_profile_add_call(struct call_profile *profile, const struct gl_call *call)
{
	struct open_frame *frame = obtain_frame(profile, call->process, call->frame);
	struct call_cell *cell = frame ? obtain_cell(frame, call) : NULL;
	struct thread_share *share = cell ? obtain_share(frame, call->thread) : NULL;
	if (!share)
		return -ENOMEM;

	uint64_t cpu_ns = call_known_or_zero(call->cpu_ns);
	cell->count++;
	cell->cpu_ns += cpu_ns;
	share->kind_ns[call->kind] += cpu_ns;
	share->profiler_ns += call->profiler_ns;
	if (call->gpu_ns != PQ_CALL_UNKNOWN) {
		cell->gpu_ns += call->gpu_ns;
		cell->gpu_count++;
	} else if (call->gap) {
		cell->gpu_missing++;
		frame->gap = call->gap;
	}
	if (!frame->first_ns || call->start_ns < frame->first_ns)
		frame->first_ns = call->start_ns;
	frame->last_ns = MAX(frame->last_ns, call->start_ns + cpu_ns);
	return 0;
}

static void
shrink(struct open_frame *frame)
{
	id_map_clear(&frame->index);
	if (!frame->cells.count)
		return;

	struct call_cell *cells =
		reallocarray(frame->cells.items, frame->cells.count, sizeof(*cells));
	if (cells) {
		frame->cells.items = cells;
		frame->cells.capacity = frame->cells.count;
	}
}

int
call_profile_add_frame(struct call_profile *profile, const struct pq_frame_record *record)
{
	struct open_frame *frame = obtain_frame(profile, record->process, record->frame);
	if (!frame)
		return -ENOMEM;

	frame->record = *record;
	frame->has_record = true;

	struct open_frame *old = id_map_get_pointer(
		&profile->open, call_frame_key(record->process, record->frame - INDEXED_FRAMES));
	if (old)
		shrink(old);
	return 0;
}

/* For a frame that no swap ended, and that therefore has no record. */
static struct pq_frame_record
make_up_record(const struct open_frame *open)
{
	return (struct pq_frame_record){
		.process = open->record.process,
		.thread = open->threads.count ? open->threads.items[0].thread : 0,
		.frame = open->record.frame,
		.flags = PQ_FRAME_UNFINISHED,
		.start_ns = open->first_ns,
		.duration_ns = open->last_ns - open->first_ns,
		.gpu_ns = PQ_CALL_UNKNOWN,
		.thread_cpu_ns = PQ_CALL_UNKNOWN,
		.driver_cpu_ns = PQ_CALL_UNKNOWN,
		.display_cpu_ns = PQ_CALL_UNKNOWN,
	};
}

static void
add_up_threads(struct call_frame *frame, const struct open_frame *open)
{
	array_for_each(share, &open->threads) {
		bool is_main = share->thread == frame->record.thread;

		for (size_t kind = 0; kind < PQ_CALL_KIND_COUNT; kind++)
			*(is_main ? &frame->gl_ns : &frame->other_threads_gl_ns) +=
				share->kind_ns[kind];
		if (is_main) {
			memcpy(frame->kind_ns, share->kind_ns, sizeof(frame->kind_ns));
			frame->profiler_ns = share->profiler_ns;
		}
	}

	uint64_t rest_ns = frame->record.duration_ns - MIN(frame->gl_ns, frame->record.duration_ns);
	frame->profiler_ns = MIN(frame->profiler_ns, rest_ns);
	frame->program_ns = rest_ns - frame->profiler_ns;
}

static struct call_frame
close_frame(struct open_frame *open)
{
	struct call_frame frame = {
		.record = open->has_record ? open->record : make_up_record(open),
		.cells = open->cells.items,
		.cell_count = open->cells.count,
		.gap = open->gap,
	};
	uint64_t gpu_ns = 0, gpu_count = 0;

	if (frame.cell_count)
		qsort(open->cells.items, frame.cell_count, sizeof(*frame.cells), call_cell_compare);
	array_for_each(cell, &open->cells) {
		frame.count += cell->count;
		frame.gpu_missing += cell->gpu_missing;
		gpu_ns += cell->gpu_ns;
		gpu_count += cell->gpu_count;
	}
	if (frame.record.gpu_ns == PQ_CALL_UNKNOWN && gpu_count)
		frame.record.gpu_ns = gpu_ns;
	add_up_threads(&frame, open);
	return frame;
}

static int
compare_frames(const void *left, const void *right)
{
	const struct pq_frame_record *a = left, *b = right;

	return ORDER(call_frame_key(a->process, a->frame), call_frame_key(b->process, b->frame));
}

int
call_profile_finish(struct call_profile *profile, const struct call_frame **out, size_t *out_count)
{
	if (!array_reserve(&profile->frames, profile->open.count))
		return -ENOMEM;

	struct call_frame *frames = profile->frames.items;
	struct open_frame *open;
	size_t count = 0;
	for (size_t at = 0; (open = id_map_next_pointer(&profile->open, &at));)
		frames[count++] = close_frame(open);
	qsort(frames, count, sizeof(*frames), compare_frames);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && frames[end].record.process == frames[first].record.process)
			end++;
		call_frames_find_stutters(frames + first, end - first);
	}
	*out = frames;
	*out_count = count;
	return 0;
}

struct call_profile *
call_profile_create(void)
{
	return calloc(1, sizeof(struct call_profile));
}

static void
destroy_frame(void *data)
{
	struct open_frame *frame = data;

	free(frame->cells.items);
	free(frame->threads.items);
	id_map_clear(&frame->index);
	free(frame);
}

void
call_profile_destroy(struct call_profile *profile)
{
	if (!profile)
		return;

	id_map_destroy_all(&profile->open, destroy_frame);
	free(profile->frames.items);
	free(profile);
}
