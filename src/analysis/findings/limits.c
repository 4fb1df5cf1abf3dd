/*
 * Shares the time of a scene's usual frame among its parts. The CPU and the GPU work at once, so
 * the one that limits the frame gets its whole time, and the other only what is left.
 */
#include <math.h>

#include "analysis/findings/features.h"
#include "analysis/findings/parts.h"
#include "analysis/findings/units.h"
#include "analysis/findings/words.h"

/* Less than either is no finding. */
#define LEAST_SHARE 0.15
#define LEAST_NS 500e3

/* A GPU this busy limits the frame, wherever the CPU waits for it. */
#define BUSY_SHARE 0.8

/* A wait is a cause of its own if the frame would be this much shorter without it. */
#define SERIAL_SHARE 0.25

/* An upload that takes far too long is a stall if the GPU's work explains this much of it. */
#define STALL_SHARE 0.25

/* What a call may take without waiting for anything. */
#define MOST_NS_PER_CALL 50e3
#define MOST_NS_PER_BYTE 10

/* Draws are too many from here on, and too small if the GPU needs less than this for each. */
#define MANY_DRAWS 200
#define SMALL_DRAW_NS 1.5e3
#define SMALL_SOFTWARE_DRAW_NS 5e3

/* The same, if the counters show that they shade next to nothing. */
#define EMPTY_DRAW_NS 10e3

/* A software renderer's draw call that takes this long is at work on vertices, if it has many. */
#define LARGE_DRAW_NS 250e3

/* How a call may wait for the GPU, the surest first. */
enum wait {
	WAIT_SYNC,
	WAIT_SWAP,
	WAIT_UPLOAD, /* for an object that is in use */
	WAIT_THROTTLE,
	WAIT_COUNT,
};

struct split {
	struct bottlenecks *bottlenecks;
	struct parts *parts;
	struct usual_frame *usual;
	ARRAY_OF(struct bottleneck) groups;
	struct id_map index; /* a topic and key, to the position plus one */
	double frame_ns;     /* without the profiler */
	double frame_count;  /* of usual frames that the scene lasts, without its stutters */
	double gpu_ns, span_ns;
	double waits_ns[WAIT_COUNT], for_gpu_ns[WAIT_COUNT];
	double held_ns; /* of WAIT_THROTTLE, in clears and draws */
	bool is_gpu_limit;
	/* What part of each kind of time is lost. */
	double of_gpu, of_work, of_sync, of_swap;
};

static double
get_ratio(double part, double whole)
{
	return whole > 0 ? fmax(0, fmin(1, part / whole)) : 0;
}

static enum wait
get_wait(const struct part *part, double *ns)
{
	enum topic topic = topic_of_cpu_time(&part->what);
	double work_ns = part->count * MOST_NS_PER_CALL + part->size_bytes * MOST_NS_PER_BYTE;

	if (topic == TOPIC_SYNC || topic == TOPIC_SWAP) {
		*ns = part->cpu_ns;
		return topic == TOPIC_SYNC ? WAIT_SYNC : WAIT_SWAP;
	}
	*ns = topic == TOPIC_COMPILE || cost_is_allocation(&part->what)
		      ? 0
		      : fmax(0, part->cpu_ns - work_ns);
	return topic == TOPIC_UPLOAD ? WAIT_UPLOAD : WAIT_THROTTLE;
}

/* A software renderer shades vertices, and runs dispatches, inside the call. */
static bool
shades_in_call(const struct split *split, const struct part *part, double cpu_ns)
{
	return split->bottlenecks->is_software && cpu_ns > part->count * LARGE_DRAW_NS &&
	       !state_sums_have_few_vertices(split->bottlenecks->states,
					     split->usual->scene->process, &part->what);
}

/* What the GPU certainly spent on it. */
static double
get_busy_ns(const struct split *split, const struct part *part)
{
	enum topic topic = topic_of_gpu_time(&part->what);
	double idle_ns =
		topic == TOPIC_PASS ? part->gpu_idle_ns : fmax(part->gpu_idle_ns, part->cpu_ns);
	double wait_ns;

	if (topic == TOPIC_SWAP || topic == TOPIC_DRIVER || topic == TOPIC_SYNC)
		return 0;
	if (get_wait(part, &wait_ns) == WAIT_THROTTLE && shades_in_call(split, part, wait_ns))
		idle_ns = fmax(0, idle_ns - wait_ns);
	return fmax(0, part->gpu_ns - idle_ns);
}

/* Spans tell shares best, unless they stretch over much idle time. */
static double
get_gpu_weight(const struct split *split, const struct part *part)
{
	return part->what.is_in_pass && split->span_ns > split->gpu_ns ? part->gpu_ns
								       : get_busy_ns(split, part);
}

static void
add_up(struct split *split)
{
	struct usual_frame *usual = split->usual;
	double span_ns = 0, ns;

	array_for_each(part, &split->parts->list) {
		enum wait wait = get_wait(part, &ns);

		split->waits_ns[wait] += ns;
		if (part->what.kind == PQ_CALL_CLEAR || part->what.kind == PQ_CALL_DRAW)
			split->held_ns += ns;
		split->gpu_ns += get_busy_ns(split, part);
		span_ns += part->what.is_in_pass ? part->gpu_ns : get_busy_ns(split, part);
		usual->calls_ns += part->cpu_ns;
	}
	usual->is_gpu_least = split->gpu_ns < 0.95 * span_ns;
	split->span_ns = split->gpu_ns > BUSY_SHARE * span_ns ? span_ns : split->gpu_ns;
	split->frame_ns = fmax(usual->duration_ns - usual->profiler_ns, split->gpu_ns);
	ns = split->gpu_ns;
	for (enum wait wait = 0; wait < WAIT_COUNT; wait++) {
		/* Drivers hold a program back only if the GPU is behind. */
		if (wait == WAIT_THROTTLE && !split->bottlenecks->is_software &&
		    split->gpu_ns < split->frame_ns / 2)
			break;
		split->for_gpu_ns[wait] = fmin(split->waits_ns[wait], ns);
		ns -= split->for_gpu_ns[wait];
		usual->waiting_ns +=
			wait <= WAIT_SWAP ? split->waits_ns[wait] : split->for_gpu_ns[wait];
	}
	usual->calls_ns = fmax(0, usual->calls_ns - usual->waiting_ns);
	usual->gpu_ns += split->gpu_ns;
}

/* The most that the thread can have run outside calls; its whole time there if that is unknown. */
static double
get_running_ns(const struct usual_frame *usual)
{
	return fmin(usual->program_ns, usual->thread_cpu_ns);
}

static void
choose_limit(struct split *split)
{
	const struct usual_frame *usual = split->usual;
	double work_ns = usual->program_ns + usual->calls_ns;
	double sync_ns = split->waits_ns[WAIT_SYNC] + split->for_gpu_ns[WAIT_UPLOAD];
	double swap_ns = split->waits_ns[WAIT_SWAP] - split->for_gpu_ns[WAIT_SWAP];
	double rest_ns = split->frame_ns - split->gpu_ns;

	split->is_gpu_limit =
		(split->gpu_ns >= BUSY_SHARE * split->frame_ns &&
		 (split->bottlenecks->is_filtered || get_running_ns(usual) < split->gpu_ns)) ||
		(split->gpu_ns >= work_ns &&
		 fmin(sync_ns, rest_ns) < SERIAL_SHARE * split->frame_ns);
	if (!split->is_gpu_limit) {
		split->of_work = split->of_sync = split->of_swap = 1;
		split->of_gpu =
			get_ratio(split->for_gpu_ns[WAIT_SWAP] + split->for_gpu_ns[WAIT_THROTTLE],
				  split->span_ns);
		return;
	}
	split->of_gpu = get_ratio(split->frame_ns, split->span_ns);
	rest_ns = split->frame_ns - split->of_gpu * split->span_ns;
	split->of_swap = get_ratio(rest_ns, swap_ns);
	rest_ns -= split->of_swap * swap_ns;
	split->of_work = get_ratio(rest_ns, work_ns);
	rest_ns -= split->of_work * work_ns;
	split->of_sync = get_ratio(rest_ns, sync_ns);
}

static bool
charge(struct split *split, enum topic topic, const struct part *part, double lost_ns)
{
	uint64_t key = topic_get_key(topic, &part->what);
	uint64_t position = id_map_get(&split->index, hash_u64(hash_u64(0, topic), key));
	struct part charged = *part;

	if (!position) {
		if (!array_push(&split->groups, (struct bottleneck){ topic, key }))
			return false;
		position = split->groups.count;
		if (!id_map_set(&split->index, hash_u64(hash_u64(0, topic), key), position))
			return false;
	}
	charged.lost_ns = lost_ns;
	bottleneck_add_part(&split->groups.items[position - 1], &charged);
	return true;
}

/* Whether their time on the GPU is in their number, and not in what they draw. */
static bool
are_small_draws(const struct split *split, const struct part *part)
{
	const struct usual_frame *usual = split->usual;

	if (part->what.kind != PQ_CALL_DRAW || usual->draws < MANY_DRAWS ||
	    part->count < MANY_DRAWS / 10.0)
		return false;
	if (split->gpu_ns < usual->draws * SMALL_DRAW_NS)
		return true;

	/* Its spans hold the time of the calls, and of the flushes that timing them takes. */
	if (split->bottlenecks->is_software)
		return split->gpu_ns < usual->profiler_ns ||
		       (usual->driver_cpu_ns < usual->draws * SMALL_SOFTWARE_DRAW_NS &&
			usual->thread_cpu_ns < usual->draws * LARGE_DRAW_NS / 2);
	return part->gpu_ns < part->count * EMPTY_DRAW_NS &&
	       shader_counts_are_tiny(split->bottlenecks->counts, usual->scene->process,
				      &part->what);
}

static bool
charge_part(struct split *split, const struct part *part)
{
	enum topic topic = topic_of_cpu_time(&part->what);
	bool is_small = are_small_draws(split, part);
	enum topic gpu_topic = is_small ? TOPIC_DRIVER : topic_of_gpu_time(&part->what);
	double gpu_ns = split->of_gpu * get_gpu_weight(split, part), wait_ns;
	enum wait wait = get_wait(part, &wait_ns);

	double for_gpu = get_ratio(split->for_gpu_ns[wait], split->waits_ns[wait]);
	bool is_stall = wait_ns > part->cpu_ns / 2 && for_gpu >= STALL_SHARE;

	wait_ns *= for_gpu;
	if (wait == WAIT_SYNC)
		return charge(split, topic, part, split->of_sync * part->cpu_ns);
	if (wait == WAIT_SWAP)
		return charge(split, topic, part, split->of_swap * (part->cpu_ns - wait_ns));

	double work_ns = split->of_work * (part->cpu_ns - wait_ns);
	if (wait == WAIT_UPLOAD) {
		work_ns += split->of_sync * wait_ns;
		topic = is_stall ? TOPIC_SYNC : topic;
	}
	if (part->what.kind == PQ_CALL_DRAW && !is_small &&
	    shades_in_call(split, part, part->cpu_ns - wait_ns))
		topic = TOPIC_VERTICES;
	if (topic == gpu_topic)
		return charge(split, topic, part, work_ns + gpu_ns);
	return charge(split, topic, part, work_ns) && charge(split, gpu_topic, part, gpu_ns);
}

/* Some drivers hold a program back in its first clear or draw, where its thread then sleeps. */
static double
get_display_wait_ns(const struct split *split)
{
	/* In Vulkan the GPU waits for the display, and the program for the GPU. */
	double swap_ns = split->waits_ns[WAIT_SWAP] +
			 (split->bottlenecks->is_vulkan
				  ? split->waits_ns[WAIT_SYNC] - split->for_gpu_ns[WAIT_SYNC]
				  : 0);
	double asleep_ns =
		fmax(0, split->usual->duration_ns - split->usual->thread_cpu_ns - swap_ns);

	return swap_ns + fmin(split->held_ns, asleep_ns);
}

/* Whether the program has time to spare, and spends it waiting for the display. */
static bool
is_held_by_display(const struct split *split)
{
	const struct usual_frame *usual = split->usual;
	double waiting_ns = get_display_wait_ns(split);
	double needed_ns = fmax(split->gpu_ns, split->frame_ns - waiting_ns);

	/* Its swap waits for the rendering. */
	if (split->bottlenecks->is_software)
		needed_ns = split->gpu_ns + split->frame_ns - waiting_ns;

	/* At 30 frames a second it may be missing every other refresh. */
	return usual->refresh_hz &&
	       needed_ns < (usual->refresh_hz == 30 ? 0.45 : 0.9) * split->frame_ns;
}

static enum topic
get_program_topic(const struct split *split)
{
	const struct usual_frame *usual = split->usual;
	double calls_ns = usual->calls_ns + usual->profiler_ns;

	/* A thread that works gets more than this of a quiet machine, or of a busy one. */
	if (usual->thread_cpu_ns < (usual->uncontended > 0.5 ? 0.4 : 0.1) * usual->program_ns)
		return TOPIC_ASLEEP;

	/* Its calls account for all the time that it ran, and were not held up themselves. */
	return usual->thread_cpu_ns > 0.9 * calls_ns &&
			       usual->thread_cpu_ns - calls_ns < 0.1 * usual->program_ns
		       ? TOPIC_ASLEEP
		       : TOPIC_PROGRAM;
}

/* Submitting a batch takes the longer, the more draws it has. */
static bool
is_for_draws(const struct part *part)
{
	return part->what.kind == PQ_CALL_DRAW
		       ? part->count >= MANY_DRAWS / 10.0
		       : strcmp(part->what.function, "glFlush") == 0 ||
				 strcmp(part->what.function, "glFenceSync") == 0 ||
				 strncmp(part->what.function, "vkCmd", 5) == 0 ||
				 strncmp(part->what.function, "vkQueueSubmit", 13) == 0;
}

/* Says what a group is about, now that it is whole. */
static void
narrow(const struct split *split, struct bottleneck *group)
{
	const struct part *first = group->costliest;
	bool has_main_part = first->lost_ns > group->sum.lost_ns / 2;

	if (group->topic == TOPIC_PASS) {
		group->is_whole_pass = !has_main_part;
		group->is_limit = split->is_gpu_limit;
		if (has_main_part) {
			group->key = hash_u64(
				group->key, call_shader_key(first->what.shader, first->what.label));
			group->sum = *first;
		}
	} else if (group->topic == TOPIC_DRIVER && split->usual->draws >= MANY_DRAWS &&
		   (first->lost_ns < 0.8 * group->sum.lost_ns || is_for_draws(first))) {
		double most = 0;

		group->topic = TOPIC_SMALL_DRAWS;
		array_for_each(part, &split->parts->list) {
			if (part->what.kind == PQ_CALL_DRAW && part->count > most) {
				most = part->count;
				group->costliest[0] = *part;
				group->sum.what = part->what;
			}
		}
	} else if ((group->topic == TOPIC_DRIVER || group->topic == TOPIC_VERTICES) &&
		   first->lost_ns > 0.9 * group->sum.lost_ns) {
		group->sum = *first;
		group->key = group->topic == TOPIC_DRIVER ? (uintptr_t)first->what.function : 0;
		group->part_count = 1;
	}
}

static int
compare_groups(const void *left, const void *right)
{
	return ORDER(((const struct bottleneck *)right)->sum.lost_ns,
		     ((const struct bottleneck *)left)->sum.lost_ns);
}

static bool
keep_groups(struct split *split)
{
	const struct scene *scene = split->usual->scene;
	double least_ns = fmax(LEAST_NS, LEAST_SHARE * split->frame_ns);
	double passes_ns = 0;

	array_for_each(group, &split->groups)
		passes_ns += group->topic == TOPIC_PASS ? group->sum.lost_ns : 0;
	qsort(split->groups.items, split->groups.count, sizeof(struct bottleneck), compare_groups);

	enum topic first = split->groups.items[0].topic;
	bool is_paced = first == TOPIC_VSYNC || first == TOPIC_ASLEEP;
	bool wants_pass = split->is_gpu_limit && passes_ns > fmax(least_ns, split->frame_ns / 2);
	array_for_each(group, &split->groups) {
		bool is_large = group->sum.lost_ns >= least_ns || group->topic == TOPIC_VSYNC;

		narrow(split, group);

		/* Many small passes may limit a frame together. Then the largest stands for all. */
		double rank_ns = group->sum.lost_ns;
		if (wants_pass && group->topic == TOPIC_PASS) {
			rank_ns = fmax(rank_ns, split->frame_ns - passes_ns);
			wants_pass = false;
		} else if (!is_large || (group->topic == TOPIC_PASS && rank_ns < least_ns)) {
			continue;
		}
		group->count = scene->ordinary_count;
		group->lost_ns = group->sum.lost_ns * split->frame_count;
		if (!is_paced && group->topic != TOPIC_ASLEEP)
			group->rank_ns = get_rank_ns(rank_ns * split->frame_count, split->frame_ns);
		group->usual = *split->usual;
		group->example = scene->usual;
		if (!bottlenecks_add(split->bottlenecks, group))
			return false;
	}
	return true;
}

static bool
charge_all(struct split *split)
{
	const struct usual_frame *usual = split->usual;
	const struct part program = { .cpu_ns = usual->program_ns };

	if (is_held_by_display(split)) {
		double ns = get_display_wait_ns(split);

		return charge(split, TOPIC_VSYNC, &(struct part){ .cpu_ns = ns }, ns);
	}
	choose_limit(split);
	array_for_each(part, &split->parts->list) {
		if (!charge_part(split, part))
			return false;
	}
	return charge(split, get_program_topic(split), &program, split->of_work * program.cpu_ns);
}

bool
bottlenecks_add_limits(struct bottlenecks *bottlenecks, struct parts *parts)
{
	struct split split = { bottlenecks, parts, &parts->usual };
	const struct scene *scene = parts->usual.scene;

	add_up(&split);

	split.frame_count = (double)(scene->duration_ns - scene->stutter_ns) /
			    fmax(1, parts->usual.duration_ns);

	/* A program that never waits may leave the GPU ever further behind. */
	bottlenecks->steady_ns += (double)scene->stutter_ns +
				  split.frame_count * fmax(parts->usual.duration_ns, split.gpu_ns);

	bool ok = charge_all(&split) && keep_groups(&split);
	free(split.groups.items);
	id_map_clear(&split.index);
	return ok;
}
