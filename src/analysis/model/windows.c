/* Tells windows apart, and times each frame from its own window's last swap. */
#include "analysis/model/windows.h"

/* Far more than a program shows at once; it bounds the search for a window to continue. */
#define MOST_GUESSED_WINDOWS 256

struct window {
	uint64_t end_ns;      /* of its last frame */
	uint64_t profiler_ns; /* the process's, up to then */
	size_t next;	      /* the position after that frame */
};

static uint32_t
get_stated_window(const struct frame *frame)
{
	return frame->record.flags >> PQ_FRAME_WINDOW_SHIFT;
}

static uint64_t
get_swapper(const struct frame *frame)
{
	return frame->window ? frame->window : UINT64_C(1) << 32;
}

/*
 * Where the recording does not say, contexts that swap in turns have a window each. One that only
 * begins once another has ended goes on with that one's window.
 */
static bool
guess_windows(struct frame *const *frames, size_t count)
{
	struct id_map ends = { 0 }, windows = { 0 };
	size_t taken_until[MOST_GUESSED_WINDOWS] = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < count; i++)
		ok = !frame_is_whole(frames[i]) || id_map_set(&ends, get_swapper(frames[i]), i + 1);
	for (size_t i = 0; ok && i < count; i++) {
		uint64_t swapper = get_swapper(frames[i]);
		uint64_t window = id_map_get(&windows, swapper);

		if (!frame_is_whole(frames[i]) || get_stated_window(frames[i]) ||
		    !frames[i]->window) {
			frames[i]->window = MAX(get_stated_window(frames[i]), 1);
			continue;
		}
		if (!window) {
			while (window < MOST_GUESSED_WINDOWS - 1 && taken_until[window] > i)
				window++;
			taken_until[window++] = id_map_get(&ends, swapper);
			ok = id_map_set(&windows, swapper, window);
		}
		frames[i]->window = (uint32_t)window;
	}
	id_map_clear(&ends);
	id_map_clear(&windows);
	return ok;
}

/* Positions plus one, and 0 for none. */
struct history {
	size_t gap; /* of the first frame after some that were not recorded */
	size_t detailed;
	uint64_t profiler_ns;
	bool has_windows;
};

static void
time_frame(struct frame *frame, size_t index, struct window *window, const struct history *history)
{
	uint64_t end_ns = frame->record.start_ns + frame->record.duration_ns;

	frame->is_first = !window->next && !history->gap;
	if (window->next && window->next >= history->gap) {
		if (window->next < index && window->end_ns < frame->record.start_ns) {
			frame->duration_ns = end_ns - window->end_ns;
			frame->other_profiler_ns = history->profiler_ns - window->profiler_ns;
		}
		frame->is_time_unsure = history->detailed > window->next;
	} else {
		frame->is_time_unsure = history->gap && history->has_windows;
	}
	frame->follows_detailed = history->detailed && index - history->detailed < FRAMES_IN_FLIGHT;
	*window = (struct window){ end_ns, history->profiler_ns + frame->profiler_ns, index + 1 };
}

bool
windows_assign(struct frame *const *frames, size_t count)
{
	struct history history = { 0 };
	struct id_map windows = { 0 };
	bool ok = guess_windows(frames, count);

	for (size_t i = 0; i < count; i++)
		history.has_windows |=
			frame_is_whole(frames[i]) && frames[i]->window != frames[0]->window;
	for (size_t i = 0; ok && i < count; i++) {
		struct frame *frame = frames[i];
		struct window *window = id_map_obtain(&windows, frame->window, sizeof(*window));

		if (frame->record.frame != (i ? frames[i - 1]->record.frame + 1 : 0))
			history.gap = i + 1;
		if ((ok = window) && frame_is_whole(frame))
			time_frame(frame, i, window, &history);
		history.profiler_ns += frame->profiler_ns;
		if (frame_is_detailed(frame))
			history.detailed = i + 1;
	}
	id_map_destroy_all(&windows, free);
	return ok;
}
