/*
 * Matches scenes by what they draw. A change in time, or the machine's load, may cut one run's
 * scene where another's goes on, so neighbours that draw alike are joined until the runs agree.
 */
#include "analysis/diff/scenes.h"

#include <inttypes.h>
#include <math.h>

#define SHADER_BITS 256

/* Runs with more scenes than this are matched only if they have equally many. */
#define MOST_SEARCHED 256

enum joining {
	JOIN_NONE,
	JOIN_BY_DRAWS, /* and shaders */
	JOIN_BY_SHADERS,
};

static void
find_shaders(struct run_scene *scene, const struct shaders *shaders, struct frame *const *frames)
{
	size_t uses[SHADER_BITS] = { 0 }, last_use[SHADER_BITS] = { 0 };

	for (size_t i = 0; i < scene->frames.count; i++) {
		array_for_each(cost, &frames[i]->details->costs) {
			const struct shader *shader = shaders_find(
				shaders, shaders->comparison->run, cost->shader, cost->label);
			size_t bit = shader ? shader->number % SHADER_BITS : 0;

			if (shader && last_use[bit] != i + 1) {
				uses[bit]++;
				last_use[bit] = i + 1;
			}
		}
	}
	for (size_t bit = 0; bit < SHADER_BITS; bit++)
		scene->shaders[bit / 64] |= (uint64_t)(3 * uses[bit] > scene->frames.count)
					    << bit % 64;
}

bool
run_add_scene(struct run *run, const struct shaders *shaders, struct frame *const *frames,
	      size_t count)
{
	const struct scene *found = frames[0]->scene;
	struct run_scene scene = {
		{ run->frames.count - count, count },
		found ? found->number : 0,
		call_frame_key(frames[0]->record.process, frames[0]->window),
		found && found->kind == SCENE_STEADY && found->ordinary_count,
	};

	for (size_t i = 0; i < count; i++)
		scene.draws += (double)frames[i]->draws / (double)count;
	find_shaders(&scene, shaders, frames);
	return array_push(&run->scenes, scene);
}

size_t
run_find_frame(const struct run *run, uint64_t number)
{
	size_t low = 0, high = run->frames.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (run->frames.items[middle].number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* From 0 to 1, as is the next. */
static double
compare_shaders(const struct run_scene *a, const struct run_scene *b)
{
	int shared = 0, all = 0;

	for (size_t i = 0; i < ARRAY_SIZE(a->shaders); i++) {
		shared += __builtin_popcountll(a->shaders[i] & b->shaders[i]);
		all += __builtin_popcountll(a->shaders[i] | b->shaders[i]);
	}
	return all ? (double)shared / all : 1;
}

static double
compare_draws(const struct run_scene *a, const struct run_scene *b)
{
	return (MIN(a->draws, b->draws) + 1) / (MAX(a->draws, b->draws) + 1);
}

static bool
are_alike(const struct run_scene *a, const struct run_scene *b, enum joining joining)
{
	if (joining == JOIN_NONE || a->window != b->window)
		return false;
	return joining == JOIN_BY_SHADERS
		       ? compare_shaders(a, b) >= 0.5
		       : compare_shaders(a, b) > 0.75 && compare_draws(a, b) > 0.8;
}

/* Loading in the middle of a scene, which draws on meanwhile, is a part of it. */
static void
join_scenes(struct run *run, enum joining joining)
{
	struct run_scene *open = NULL;

	run->matched.count = 0;
	array_for_each(scene, &run->scenes) {
		if (open && !are_alike(open, scene, joining))
			open = NULL;
		if (!scene->is_steady)
			continue;
		if (open) {
			open->frames.count =
				scene->frames.first + scene->frames.count - open->frames.first;
		} else {
			open = &run->matched.items[run->matched.count++];
			*open = *scene;
		}
	}
}

/* Returns whether all runs then have equally many. */
static bool
join_in_all(const struct matching *matching, enum joining joining)
{
	bool agree = true;

	for (size_t i = 0; i < matching->comparison->run_count; i++) {
		join_scenes(&matching->runs[i], joining);
		agree &= matching->runs[i].matched.count == matching->runs[0].matched.count;
	}
	return agree;
}

static bool
is_in_order(const struct run *first, const struct run *other)
{
	size_t count = first->matched.count;

	if (count != other->matched.count)
		return false;
	for (size_t i = 0; count <= MOST_SEARCHED && i < count; i++) {
		const struct run_scene *scene = &first->matched.items[i];
		double own = compare_shaders(scene, &other->matched.items[i]);

		array_for_each(rival, &other->matched) {
			if (own < 0.5 && compare_shaders(scene, rival) > own)
				return false;
		}
	}
	return true;
}

/* The likest two first, and of equals the earliest. @places has the other's, or SIZE_MAX. */
static void
find_partners(const struct run *first, const struct run *other, size_t *places)
{
	size_t count = first->matched.count, step = other->matched.count;
	bool is_taken[MOST_SEARCHED] = { false }, in_order = is_in_order(first, other);

	for (size_t i = 0; i < count; i++)
		places[i] = in_order ? i : SIZE_MAX;
	for (size_t round = 0; !in_order && MAX(count, step) <= MOST_SEARCHED && round < count;
	     round++) {
		size_t best = SIZE_MAX;
		double best_score = 0;

		for (size_t i = 0; i < count * step; i++) {
			const struct run_scene *a = &first->matched.items[i / step];
			const struct run_scene *b = &other->matched.items[i % step];

			if (places[i / step] != SIZE_MAX || is_taken[i % step])
				continue;

			double score =
				compare_shaders(a, b) * (40 + rint(10 * compare_draws(a, b)));
			if (score > best_score) {
				best_score = score;
				best = i;
			}
		}
		if (best == SIZE_MAX)
			break;
		places[best / step] = best % step;
		is_taken[best % step] = true;
	}
}

static void
note_left_out(const struct matching *matching, size_t index, const struct run_scene *scene)
{
	const struct run_frame *frames = &matching->runs[index].frames.items[scene->frames.first];

	matching->comparison->has_scenes_left_out = true;
	comparison_note(matching->comparison, "warnings[]",
			"%s: scene %" PRIu32 " (frames %" PRIu32 "-%" PRIu32
			") is not in every recording, and is left out",
			matching->comparison->request->inputs[index]->name, scene->number,
			frames[0].number, frames[scene->frames.count - 1].number);
}

/* Leaves a run with the scenes at the first @count of @places. */
static bool
keep_scenes(const struct matching *matching, size_t index, const size_t *places, size_t count)
{
	struct run *run = &matching->runs[index];
	struct run_scene *kept = calloc(count, sizeof(*kept));

	if (!kept)
		return false;
	for (size_t i = 0; i < count; i++) {
		kept[i] = run->matched.items[places[i]];
		run->matched.items[places[i]].is_steady = false;
	}
	array_for_each(scene, &run->matched) {
		if (scene->is_steady)
			note_left_out(matching, index, scene);
	}
	free(run->matched.items);
	run->matched.items = kept;
	run->matched.count = run->matched.capacity = count;
	return true;
}

static bool
keep_common_scenes(struct matching *matching)
{
	size_t run_count = matching->comparison->run_count, step = matching->runs[0].matched.count;
	size_t *places = calloc(run_count * step + 1, sizeof(*places));
	bool ok = places;

	for (size_t run = 0; ok && run < run_count; run++)
		find_partners(&matching->runs[0], &matching->runs[run], places + run * step);
	for (size_t i = 0; ok && i < step; i++) {
		bool is_common = true;

		for (size_t run = 0; run < run_count; run++) {
			is_common &= places[run * step + i] != SIZE_MAX;
			places[run * step + matching->scene_count] = places[run * step + i];
		}
		matching->scene_count += is_common;
	}
	for (size_t run = 0; ok && matching->scene_count && run < run_count; run++)
		ok = keep_scenes(matching, run, places + run * step, matching->scene_count);
	free(places);
	return ok;
}

/* With no scene in common, all of each run is one: from its first steady frame, if all have one. */
static void
take_whole_runs(struct matching *matching)
{
	bool all_are_steady = true;

	for (size_t i = 0; i < matching->comparison->run_count; i++)
		all_are_steady &= matching->runs[i].matched.count > 0;
	for (size_t i = 0; i < matching->comparison->run_count; i++) {
		struct run *run = &matching->runs[i];
		size_t first = all_are_steady ? run->matched.items[0].frames.first : 0;

		run->matched.items[0] = (struct run_scene){ { first, run->frames.count - first } };
		run->matched.count = 1;
	}
	matching->scene_count = 1;
	if (all_are_steady)
		comparison_note(matching->comparison, "warnings[]",
				"the recordings have no scene in common, so all their frames are "
				"compared as one");
}

static void
compare_ranges(struct matching *matching)
{
	struct view_input *const *inputs = matching->comparison->request->inputs;
	uint32_t first = 0, last = UINT32_MAX;

	matching->has_same_frames = matching->is_in_step = true;
	for (size_t i = 0; i < matching->comparison->run_count; i++) {
		const struct run *run = &matching->runs[i];
		struct view_range own = { 0 };

		array_for_each(frame, &run->frames)
			view_range_extend(&own, frame->number, frame->number);
		array_for_each(scene, &run->scenes)
			matching->is_in_step &= scene->window == run->scenes.items[0].window;
		matching->is_in_step &= own.last - own.first < 2 * (uint64_t)run->frames.count;
		if (i && matching->has_same_frames &&
		    (run->frames.count != matching->runs[0].frames.count || own.first != first ||
		     own.last != last)) {
			matching->has_same_frames = false;
			comparison_note(matching->comparison, "warnings[]",
					"%s has frames %" PRIu64 "-%" PRIu64
					", unlike %s; figures are "
					"for each frame, in the scenes that all runs have",
					inputs[i]->name, own.first, own.last, inputs[0]->name);
		}
		first = MAX(first, (uint32_t)own.first);
		last = MIN(last, (uint32_t)own.last);
	}
	matching->frames = (struct view_range){ first <= last, first, last };
	matching->is_in_step &= first <= last;
}

/* Whether the draws vary, and do so in the same way in every run, as they do in a replay. */
static bool
follow_one_script(const struct matching *matching)
{
	const struct run *first = &matching->runs[0];
	const struct stretch *steady = &first->matched.items[0].frames;
	const struct run_frame *frames = first->frames.items + steady->first;
	bool varies = false;

	for (size_t i = 0; i < steady->count; i++) {
		if (!view_range_includes(&matching->frames, frames[i].number))
			continue;
		varies |= frames[i].draws != frames[0].draws;
		for (size_t index = 1; index < matching->comparison->run_count; index++) {
			const struct run *run = &matching->runs[index];

			if (run->frames.items[run_find_frame(run, frames[i].number)].draws !=
			    frames[i].draws)
				return false;
		}
	}
	for (size_t i = 0; i < matching->comparison->run_count; i++)
		varies &= matching->runs[i].matched.items[0].frames.first <
			  run_find_frame(&matching->runs[i], matching->frames.last);
	return varies;
}

/* The frames that only the longer runs have would show other things. */
static void
cut_to_shortest(struct matching *matching)
{
	for (size_t i = 0; i < matching->comparison->run_count; i++) {
		struct stretch *frames = &matching->runs[i].matched.items[0].frames;
		size_t end = run_find_frame(&matching->runs[i], matching->frames.last + 1);

		frames->count = MIN(frames->count, end - frames->first);
	}
	comparison_note(matching->comparison, "warnings[]",
			"the runs draw the same in each frame, but differ in length; frames after "
			"%" PRIu64 " are left out",
			matching->frames.last);
}

static bool
mark_frames(struct run *run)
{
	size_t first = 0;

	array_for_each(scene, &run->matched) {
		for (size_t i = 0; i < scene->frames.count; i++)
			run->frames.items[scene->frames.first + i].is_compared = true;
	}
	array_for_each(scene, &run->scenes) {
		bool is_compared = run->frames.items[scene->frames.first].is_compared;

		if (is_compared && first < scene->frames.first &&
		    !array_push(&run->loading,
				(struct stretch){ first, scene->frames.first - first }))
			return false;
		if (is_compared || scene->is_steady)
			first = scene->frames.first + scene->frames.count;
	}
	return true;
}

static void
weigh_scenes(struct matching *matching)
{
	double all = 0;

	for (size_t run = 0; run < matching->comparison->run_count; run++) {
		for (size_t i = 0; i < matching->scene_count; i++) {
			const struct stretch *own = &matching->runs[run].matched.items[i].frames;
			const struct stretch *first = &matching->runs[0].matched.items[i].frames;
			double count = run < matching->comparison->request->counts[DIFF_BEFORE]
					       ? (double)own->count
					       : 0;

			matching->weights[i] += count;
			all += count;
			matching->is_in_step &=
				!i || fabs((double)own->first - (double)first->first) < 8;
		}
	}
	for (size_t i = 0; i < matching->scene_count; i++)
		matching->weights[i] /= all;
}

bool
scenes_match(struct matching *matching)
{
	size_t run_count = matching->comparison->run_count;

	for (size_t i = 0; i < run_count; i++) {
		if (!array_reserve(&matching->runs[i].matched, matching->runs[i].scenes.count))
			return false;
	}
	compare_ranges(matching);
	if (!join_in_all(matching, JOIN_NONE) && !join_in_all(matching, JOIN_BY_DRAWS) &&
	    matching->has_same_frames)
		join_in_all(matching, JOIN_BY_SHADERS);
	if (!keep_common_scenes(matching))
		return false;
	if (!matching->scene_count)
		take_whole_runs(matching);
	if (matching->scene_count == 1 && matching->is_in_step && !matching->has_same_frames &&
	    !matching->comparison->has_scenes_left_out && follow_one_script(matching))
		cut_to_shortest(matching);
	matching->is_in_step &= !matching->comparison->has_scenes_left_out;
	if (!(matching->weights = calloc(matching->scene_count, sizeof(double))))
		return false;
	weigh_scenes(matching);
	for (size_t i = 0; i < run_count; i++) {
		if (!mark_frames(&matching->runs[i]))
			return false;
	}
	return true;
}

void
matching_release(struct matching *matching)
{
	for (size_t i = 0; matching->runs && i < matching->comparison->run_count; i++) {
		free(matching->runs[i].frames.items);
		free(matching->runs[i].scenes.items);
		free(matching->runs[i].matched.items);
		free(matching->runs[i].loading.items);
	}
	free(matching->runs);
	free(matching->weights);
}
