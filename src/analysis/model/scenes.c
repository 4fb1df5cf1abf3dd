/*
 * Change points cut a window's ordinary frames into parts, each at one level. Neighbouring parts
 * that are alike where they meet make one scene, so a scene may drift. A frame is judged against
 * its own part. docs/scenes.md has the rules in words.
 */
#include "analysis/model/scenes.h"

#include "analysis/model/change-points.h"
#include "analysis/model/level.h"
#include "analysis/model/stutters.h"

/* How many frames on each side of a change tell what changed. */
#define EDGE_FRAMES 48

/* A slowdown that ends within both of these is too brief to be a scene. */
#define BRIEF_FRAMES 30
#define BRIEF_NS (2 * NS_PER_S)

/* Uploads or compiles that come and go while the same is drawn are stutters for this long. */
#define MOST_BURST_FRAMES 150
#define MOST_LOADING_FRAMES 600

/* Slow frames around a change of scene belong to it, with up to this many others among them. */
#define LOADING_GAP_FRAMES 2

struct part {
	struct level level;
	const struct level *usual; /* its own; for a burst of stutters, that of the part before */
	enum scene_kind kind;
	bool begins_scene;
};

struct window {
	struct scenes *scenes;
	bool is_software;
	ARRAY_OF(struct frame *) frames;
	ARRAY_OF(struct frame *) ordinary; /* without the window's very first */
	ARRAY_OF(struct part) parts;
	struct verdict {
		const struct level *usual;
		enum scene_kind kind;
		bool begins_scene;
	} * verdicts; /* one for each ordinary frame */
};

static bool
cut_into_parts(struct window *window)
{
	struct frame **frames = window->ordinary.items;
	size_t count = window->ordinary.count;
	bool *is_change = calloc(count + 1, sizeof(*is_change));
	bool ok = is_change && change_points_find(frames, count, is_change);

	for (size_t first = 0, end = 1; ok && end <= count; end++) {
		if (end < count && !is_change[end])
			continue;
		ok = array_push(&window->parts, (struct part){
							level_measure(frames + first, end - first,
								      window->is_software),
							.kind = SCENE_STEADY,
						});
		first = end;
	}
	free(is_change);
	array_for_each(part, &window->parts)
		part->usual = &part->level;
	return ok;
}

/* Whether the end of one and the beginning of the other are of different scenes. */
static bool
differ_at_edges(const struct level *before, const struct level *after)
{
	size_t count = MIN(before->count, EDGE_FRAMES);
	const struct level end =
		level_measure(before->frames + before->count - count, count, before->is_software);
	const struct level beginning =
		level_measure(after->frames, MIN(after->count, EDGE_FRAMES), after->is_software);

	return level_differs(&end, &beginning) && level_differs(before, after);
}

static bool
is_brief(const struct level *level)
{
	return level->count < BRIEF_FRAMES && level->sum_ns < BRIEF_NS;
}

/* Whether the parts from @first up to @after only interrupt the scene around them. */
static bool
is_interruption(const struct window *window, const struct part *first, const struct part *after)
{
	const struct level *before = first[-1].usual;
	size_t count = (size_t)(after->level.frames - first->level.frames);
	const struct level level = level_measure(first->level.frames, count, before->is_software);

	if (count > window->ordinary.count / 2 || differ_at_edges(before, &after->level))
		return false;
	return is_brief(&level) ||
	       (level_loads_more(&level, before) && !level_draws_differ(&level, before));
}

/* The part with which the scene before @first goes on, or NULL. */
static struct part *
find_resumption(const struct window *window, struct part *first)
{
	for (struct part *after = first + 1;
	     after < window->parts.items + window->parts.count &&
	     after->level.frames - first->level.frames <= MOST_BURST_FRAMES;
	     after++) {
		if (is_interruption(window, first, after))
			return after;
	}
	return NULL;
}

static void
join_parts(struct window *window)
{
	for (size_t i = 1; i < window->parts.count; i++) {
		struct part *part = &window->parts.items[i];
		const struct level *before = part[-1].usual;

		if (!differ_at_edges(before, &part->level))
			continue;

		struct part *after = find_resumption(window, part);
		part->begins_scene = !after;
		for (; after && part < after; part++, i++)
			part->usual = before;
	}
}

/* Whether @level prepares for the steady scene @next. */
static bool
is_loading(const struct level *level, const struct level *next, bool is_first)
{
	if (level->count > MOST_LOADING_FRAMES ||
	    (level->count > next->count && level->count >= BRIEF_FRAMES))
		return false;
	if (level_loads_more(level, next) || (!level->draws && next->draws))
		return true;

	/* The program reads its files, and shows little meanwhile. */
	return level->net_ns / 2 > next->net_ns &&
	       level->program_share + level->loading_share > 0.5 &&
	       (level->draws < next->draws / 2 || (is_first && level->count < BRIEF_FRAMES));
}

/* From the last scene back, which is steady since it prepares for nothing. */
static void
find_kinds(struct window *window, bool has_start)
{
	struct part *parts = window->parts.items;
	struct level next = { .count = 0 };

	for (size_t end = window->parts.count, first; end; end = first) {
		for (first = end - 1; first && !parts[first].begins_scene;)
			first--;

		const struct level *last = &parts[end - 1].level;
		struct frame *const *frames = parts[first].level.frames;
		const struct level level = level_measure(
			frames, (size_t)(last->frames - frames) + last->count, window->is_software);
		bool is_first = has_start && !first;
		enum scene_kind kind = SCENE_STEADY;

		if (next.count && is_loading(&level, &next, is_first))
			kind = SCENE_LOADING;
		else if (is_first && is_brief(&level) && 3 * level.count < next.count &&
			 !level_draws_differ(&level, &next))
			kind = SCENE_STARTUP;
		else
			next = level;
		for (size_t i = first; i < end; i++)
			parts[i].kind = kind;
	}
}

static bool
give_verdicts(struct window *window)
{
	struct verdict *verdict = calloc(window->ordinary.count + 1, sizeof(*verdict));

	if (!(window->verdicts = verdict))
		return false;
	array_for_each(part, &window->parts) {
		for (size_t i = 0; i < part->level.count; i++)
			*verdict++ = (struct verdict){ part->usual, part->kind,
						       part->begins_scene && !i };
	}
	return true;
}

/* Gives @kind to the slow frames from @from on, in the direction of @step, in half a part at most.
 */
static void
set_apart(struct window *window, size_t from, size_t step, enum scene_kind kind)
{
	const struct level *usual = window->verdicts[from].usual;

	for (size_t i = from, gap = 0, left = usual->count / 2;
	     left-- && i < window->ordinary.count && gap <= LOADING_GAP_FRAMES &&
	     window->verdicts[i].usual == usual && window->verdicts[i].kind == SCENE_STEADY;
	     i += step) {
		gap++;
		if (!level_is_exceeded(usual, window->ordinary.items[i]))
			continue;
		for (; gap; gap--)
			window->verdicts[i - (gap - 1) * step].kind = kind;
	}
}

static void
set_transitions_apart(struct window *window, bool has_start)
{
	if (has_start && window->ordinary.count)
		set_apart(window, 0, 1, SCENE_STARTUP);
	for (size_t i = 1; i < window->ordinary.count; i++) {
		if (!window->verdicts[i].begins_scene)
			continue;

		/* A small delay just before a heavier scene has nothing to do with that. */
		const struct frame *last = window->ordinary.items[i - 1];
		if (frame_get_net_ns(last) > window->verdicts[i].usual->low_ns / 2 ||
		    last->loading_ns > frame_get_net_ns(last) / 2)
			set_apart(window, i - 1, SIZE_MAX, SCENE_LOADING);
		set_apart(window, i, 1,
			  window->verdicts[i - 1].kind == SCENE_STARTUP ? SCENE_STARTUP
									: SCENE_LOADING);
	}
}

static struct scene *
add_scene(struct scenes *scenes, const struct frame *frame, enum scene_kind kind)
{
	struct scene *scene = malloc(sizeof(*scene));

	if (!scene || !array_push(&scenes->list, scene)) {
		free(scene);
		return NULL;
	}
	*scene = (struct scene){ (uint32_t)scenes->list.count - 1, frame->record.process,
				 frame->window, kind };
	return scene;
}

/* Of a frame that was not judged itself: whether it draws what comes next, and not what was. */
static bool
belongs_to_next(const struct frame *frame, const struct verdict *next)
{
	if (next[-1].kind != SCENE_STEADY || next->kind != SCENE_STEADY)
		return next->kind == SCENE_STEADY && !frame->compiles &&
		       frame->shader_bits == next->usual->shader_bits &&
		       frame->uploaded_bytes <= 2 * next->usual->uploaded_bytes;

	const struct level *before = next[-1].usual, *after = next->usual;
	if (before->shader_bits != after->shader_bits)
		return __builtin_popcountll(frame->shader_bits ^ after->shader_bits) <
		       __builtin_popcountll(frame->shader_bits ^ before->shader_bits);
	return llabs((long long)frame->draws - (long long)after->draws) <
	       llabs((long long)frame->draws - (long long)before->draws);
}

static bool
make_scenes(struct window *window)
{
	static const struct verdict start = { .kind = SCENE_STARTUP },
				    unknown = { .kind = SCENE_STEADY };
	const struct verdict *last = NULL;
	struct scene *scene = NULL;
	size_t next = 0, count = window->ordinary.count;

	array_for_each(each, &window->frames) {
		struct frame *frame = *each;
		const struct verdict *verdict = &window->verdicts[next];

		if (next < count && frame == window->ordinary.items[next])
			next++;
		else if (frame->is_first)
			verdict = &start;
		else if (!count)
			verdict = &unknown;
		else if (next && last != verdict &&
			 (next == count || !belongs_to_next(frame, verdict)))
			verdict--;

		if (!scene || scene->kind != verdict->kind ||
		    (verdict != last && verdict->begins_scene && scene->kind == SCENE_STEADY))
			scene = add_scene(window->scenes, frame, verdict->kind);
		if (!scene)
			return false;
		frame->scene = scene;
		if (verdict->usual && verdict->kind == SCENE_STEADY)
			frame->usual_ns = verdict->usual->usual_ns;
		last = verdict;
	}
	return true;
}

static bool
mark_stutters(struct window *window)
{
	struct frame **frames = window->ordinary.items;
	const struct level **levels = calloc(window->ordinary.count + 1, sizeof(struct level *));
	bool ok = levels;

	for (size_t first = 0, end = 0; ok && first < window->ordinary.count; first = end) {
		for (; end < window->ordinary.count && frames[end]->scene == frames[first]->scene;
		     end++)
			levels[end] = window->verdicts[end].usual;
		if (frames[first]->scene->kind == SCENE_STEADY)
			ok = stutters_find(frames + first, levels + first, end - first);
	}
	free(levels);
	return ok;
}

static bool
split_window(struct window *window)
{
	bool has_start = window->frames.items[0]->is_first;

	if (!array_reserve(&window->ordinary, window->frames.count))
		return false;
	array_for_each(frame, &window->frames) {
		if (frame_is_ordinary(*frame) && !(*frame)->is_first)
			window->ordinary.items[window->ordinary.count++] = *frame;
	}
	if (!cut_into_parts(window))
		return false;
	join_parts(window);
	find_kinds(window, has_start);
	if (!give_verdicts(window))
		return false;
	set_transitions_apart(window, has_start);
	return make_scenes(window) && mark_stutters(window);
}

static int
compare_by_window(const void *left, const void *right)
{
	const struct frame *a = *(struct frame *const *)left, *b = *(struct frame *const *)right;

	if (a->record.process != b->record.process)
		return ORDER(a->record.process, b->record.process);
	return a->window != b->window ? ORDER(a->window, b->window)
				      : ORDER(a->record.frame, b->record.frame);
}

int
scenes_find(struct scenes *scenes, const struct frames *frames, bool is_software)
{
	ARRAY_OF(struct frame *) whole = { 0 };
	bool ok = array_reserve(&whole, frames->list.count), has_windows = false;

	array_for_each(frame, &frames->list) {
		has_windows |= (*frame)->window > 1;
		if (ok && frame_is_whole(*frame))
			whole.items[whole.count++] = *frame;
	}
	if (ok && has_windows)
		qsort(whole.items, whole.count, sizeof(struct frame *), compare_by_window);
	for (size_t first = 0, end = 0; ok && first < whole.count; first = end) {
		const struct frame *frame = whole.items[first];

		while (end < whole.count && whole.items[end]->window == frame->window &&
		       whole.items[end]->record.process == frame->record.process)
			end++;

		struct window window = { scenes,
					 is_software,
					 { whole.items + first, end - first } };
		ok = split_window(&window);
		free(window.ordinary.items);
		free(window.parts.items);
		free(window.verdicts);
	}
	free(whole.items);
	return ok ? 0 : -ENOMEM;
}

static bool
add_up(struct scene *scene)
{
	uint64_t *times = calloc(scene->frames.count, sizeof(*times));
	size_t count = 0;

	if (!times)
		return false;
	array_for_each(each, &scene->frames) {
		const struct frame *frame = *each;

		scene->elapsed_ns += frame->duration_ns;
		scene->detailed_count += frame_is_detailed(frame);
		if (!frame_is_ordinary(frame))
			continue;
		scene->duration_ns += times[count++] = frame->duration_ns;
		scene->stutter_count += frame->is_stutter;
		scene->stutter_ns += frame->is_stutter ? frame_get_excess_ns(frame) : 0;
	}
	scene->ordinary_count = count;
	scene->p99_ns = count ? sort_for_percentile(times, count, 99) : PQ_CALL_UNKNOWN;
	scene->median_ns = count ? times[(count - 1) / 2] : PQ_CALL_UNKNOWN;
	scene->max_ns = count ? times[count - 1] : PQ_CALL_UNKNOWN;
	array_for_each(frame, &scene->frames) {
		if (frame_is_ordinary(*frame) && (*frame)->duration_ns == scene->median_ns &&
		    (!scene->usual || frame <= scene->frames.items + scene->frames.count / 2))
			scene->usual = *frame;
	}
	free(times);
	return true;
}

int
scenes_add_up(struct scenes *scenes, const struct frames *frames)
{
	size_t count = 0;

	array_for_each(frame, &frames->list) {
		if ((*frame)->scene && !array_push(&(*frame)->scene->frames, *frame))
			return -ENOMEM;
	}
	array_for_each(scene, &scenes->list) {
		if ((*scene)->frames.count)
			scenes->list.items[count++] = *scene;
		else
			free(*scene);
	}
	scenes->list.count = count;
	array_for_each(scene, &scenes->list) {
		if (!add_up(*scene))
			return -ENOMEM;
	}
	return 0;
}

const struct scene *
scenes_get_main(const struct scenes *scenes)
{
	const struct scene *longest = NULL;

	array_for_each(scene, &scenes->list) {
		if ((*scene)->kind == SCENE_STEADY &&
		    (!longest || (*scene)->duration_ns > longest->duration_ns))
			longest = *scene;
	}
	return longest;
}

void
scenes_release(struct scenes *scenes)
{
	array_for_each(scene, &scenes->list) {
		free((*scene)->frames.items);
		free(*scene);
	}
	free(scenes->list.items);
}

const char *
scene_kind_get_name(enum scene_kind kind)
{
	static const char *const names[] = {
		[SCENE_STARTUP] = "start-up",
		[SCENE_LOADING] = "loading",
		[SCENE_STEADY] = "steady",
	};

	return names[kind];
}
