/* Adds up the calls of a scene's usual frames, and says what each is about. */
#include "analysis/findings/parts.h"

#include <math.h>

#include "analysis/findings/words.h"

#include "analysis/model/level.h"

#define MOST_DETAILED_FRAMES 64

/* A frame on time is within the first of a display's period, and their mean within the second. */
#define REFRESH_JITTER 0.1
#define REFRESH_TOLERANCE 0.01

/* Draws with one shader in one pass are one part, whichever function made them. */
static uint64_t
get_key(const struct frame_cost *cost)
{
	uint64_t key = call_kind_is_shaded(cost->kind) ? cost->kind : (uintptr_t)cost->function;

	key = hash_u64(hash_u64(hash_u64(0, key), cost->shader), (uintptr_t)cost->label);
	key = hash_u64(key, (uint64_t)cost->group << 32 | cost->object);
	return hash_u64(key, cost->is_in_pass ? topic_get_key(TOPIC_PASS, cost) : 0);
}

const struct part *
parts_find(const struct parts *parts, const struct frame_cost *cost)
{
	uint64_t position = id_map_get(&parts->index, get_key(cost));

	return position ? &parts->list.items[position - 1] : NULL;
}

static struct part *
obtain_part(struct parts *parts, const struct frame_cost *cost)
{
	uint64_t key = get_key(cost), position = id_map_get(&parts->index, key);

	if (position)
		return &parts->list.items[position - 1];
	if (!array_push(&parts->list, (struct part){ *cost }) ||
	    !id_map_set(&parts->index, key, parts->list.count))
		return NULL;
	return &parts->list.items[parts->list.count - 1];
}

static double
known_or_nan(uint64_t ns)
{
	return ns == PQ_CALL_UNKNOWN ? NAN : (double)ns;
}

static bool
add_frame(struct parts *parts, const struct frame *frame, double weight)
{
	struct usual_frame *usual = &parts->usual;
	double all_threads_ns[PQ_CALL_KIND_COUNT] = { 0 };

	usual->duration_ns += weight * (double)frame->duration_ns;
	usual->program_ns += weight * (double)frame_get_program_ns(frame);
	usual->profiler_ns += weight * (double)frame->profiler_ns;
	usual->thread_cpu_ns += weight * known_or_nan(frame->record.thread_cpu_ns);
	usual->driver_cpu_ns += weight * known_or_nan(frame->record.driver_cpu_ns);
	usual->uncontended += frame->record.flags & PQ_FRAME_UNCONTENDED ? weight : 0;
	usual->draws += weight * frame->draws;

	/* A thread that loads in the background costs the frame nothing. */
	array_for_each(cost, &frame->details->costs)
		all_threads_ns[cost->kind] += (double)cost->cpu_ns;
	array_for_each(cost, &frame->details->costs) {
		struct part *part = obtain_part(parts, cost);
		if (!part)
			return false;

		if (cost->count > part->what.count)
			part->what.function = cost->function;
		part->what.count = MAX(part->what.count, cost->count);
		part->what.cpu_ns |= cost->cpu_ns;
		part->what.is_gpu_estimated |= cost->is_gpu_estimated;
		part->count += weight * (double)cost->count;
		part->size_bytes += weight * (double)cost->size_bytes;
		part->cpu_ns += weight * (double)cost->cpu_ns *
				(double)frame->details->kind_ns[cost->kind] /
				fmax(1, all_threads_ns[cost->kind]);
		part->gpu_ns += weight * (double)cost->gpu_ns;
		part->gpu_idle_ns += weight * (double)cost->gpu_idle_ns;
	}
	return true;
}

/* Twice the median frame, or its GPU time if that is longer. False if memory ran out. */
static bool
find_hitch_ns(const struct scene *scene, uint64_t *hitch_ns)
{
	uint64_t *times = calloc(scene->frames.count, sizeof(*times));
	size_t count = 0;

	if (!times)
		return false;
	array_for_each(frame, &scene->frames) {
		if (frame_is_ordinary(*frame))
			times[count++] = (*frame)->calls_gpu_ns;
	}
	*hitch_ns = count ? 2 * MAX(sort_for_percentile(times, count, 50), scene->median_ns) : 0;
	free(times);
	return true;
}

/* 0 unless it is a usual one. */
static unsigned int
get_weight(const struct frame *frame, uint64_t hitch_ns, bool may_follow_detailed)
{
	/* The wait for its work makes a later frame a stutter. */
	bool is_gpu_hitch = frame->calls_gpu_ns > MAX(hitch_ns, 2 * frame->duration_ns);
	bool is_usual = frame_is_ordinary(frame) && !frame->is_stutter && frame->count &&
			!is_gpu_hitch && (may_follow_detailed || !frame->follows_detailed);

	return is_usual && frame->details ? frame_get_sample_weight(frame) : 0;
}

static unsigned int
find_refresh_hz(const struct scene *scene)
{
	static const unsigned int rates[] = { 30, 50, 60, 75, 90, 100, 120, 144, 165, 240 };

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		double count = 0, error = 0;

		array_for_each(frame, &scene->frames) {
			double off = (double)(*frame)->duration_ns * rates[i] / NS_PER_S - 1;

			if (frame_is_ordinary(*frame) && fabs(off) < REFRESH_JITTER) {
				count++;
				error += off;
			}
		}
		if (count >= 10 && count > 0.6 * (double)scene->ordinary_count &&
		    fabs(error) < count * REFRESH_TOLERANCE)
			return rates[i];
	}
	return 0;
}

/* What one of its calls takes in the median detailed frame, or 0. */
static double
get_ns_per_call(const struct scene *scene, const struct part *part)
{
	uint64_t times[MOST_DETAILED_FRAMES];
	size_t count = 0;

	array_for_each(frame, &scene->frames) {
		const struct frame_details *details = (*frame)->details;
		if (!frame_is_detailed(*frame) || !details || !details->costs.count)
			continue;

		const struct frame_cost *cost =
			bsearch(&part->what, details->costs.items, details->costs.count,
				sizeof(*cost), frame_cost_compare);
		if (cost && cost->count && count < MOST_DETAILED_FRAMES)
			times[count++] = cost->cpu_ns / cost->count;
	}
	return count ? (double)sort_for_percentile(times, count, 50) : 0;
}

/* Light frames only count most calls, whose time would otherwise pass for the program's. */
static void
estimate_untimed_calls(struct parts *parts)
{
	struct usual_frame *usual = &parts->usual;
	double sum_ns = 0;

	array_for_each(part, &parts->list) {
		part->is_cpu_estimated = part->what.kind == PQ_CALL_OTHER && !part->what.cpu_ns;
		if (!part->is_cpu_estimated)
			continue;
		part->cpu_ns = part->count * get_ns_per_call(usual->scene, part);
		sum_ns += part->cpu_ns;
		usual->untimed_calls += part->cpu_ns > 0 ? 0 : part->count;
	}
	array_for_each(part, &parts->list) {
		if (part->is_cpu_estimated && sum_ns > usual->program_ns)
			part->cpu_ns *= usual->program_ns / sum_ns;
	}
	usual->program_ns = fmax(0, usual->program_ns - sum_ns);
}

/*
 * GPU times come in order, and late. Where the recording breaks off, its last frames have none, and
 * the one before those may have only some. Returns how many frames come before that one.
 */
static size_t
count_frames_with_whole_times(const struct scene *scene)
{
	bool is_cut_off = false;

	for (size_t i = scene->frames.count;
	     i-- && scene->frames.count - i <= MOST_UNREAD_FRAMES;) {
		if (scene->frames.items[i]->has_timed_call)
			return is_cut_off ? i : scene->frames.count;
		is_cut_off |= scene->frames.items[i]->draws > 0;
	}
	return scene->frames.count;
}

bool
parts_add_up(struct parts *parts, const struct scene *scene)
{
	size_t counts[2] = { 0 }, end = count_frames_with_whole_times(scene);
	bool is_timed = false;
	uint64_t hitch_ns;

	if (!find_hitch_ns(scene, &hitch_ns))
		return false;
	for (struct frame **frame = scene->frames.items; frame < scene->frames.items + end;
	     frame++) {
		counts[false] += get_weight(*frame, hitch_ns, false);
		counts[true] += get_weight(*frame, hitch_ns, true);
		is_timed |= (*frame)->has_timed_call;
	}

	bool may_follow_detailed = counts[false] < counts[true] / 2 + 1;
	parts->usual = (struct usual_frame){
		.scene = scene,
		.count = counts[may_follow_detailed],
		.gpu_ns = is_timed ? 0 : NAN,
		.refresh_hz = find_refresh_hz(scene),
	};
	for (struct frame **frame = scene->frames.items; frame < scene->frames.items + end;
	     frame++) {
		unsigned int weight = get_weight(*frame, hitch_ns, may_follow_detailed);

		if (weight && !add_frame(parts, *frame, weight / (double)parts->usual.count))
			return false;
	}
	estimate_untimed_calls(parts);
	return true;
}

void
parts_release(struct parts *parts)
{
	free(parts->list.items);
	id_map_clear(&parts->index);
}

enum topic
topic_of_gpu_time(const struct frame_cost *cost)
{
	if (cost->is_in_pass)
		return TOPIC_PASS;
	if (cost->kind == PQ_CALL_BLIT || cost->kind == PQ_CALL_CLEAR)
		return strstr(cost->function, "Mipmap") ? TOPIC_MIPMAPS : TOPIC_COPY;
	return topic_of_cpu_time(cost);
}

static bool
waits_for_display(const char *function)
{
	return strstr(function, "WaitVideoSync") || strstr(function, "AcquireNextImage") ||
	       (strstr(function, "WaitFor") && !strstr(function, "WaitForFences"));
}

enum topic
topic_of_cpu_time(const struct frame_cost *cost)
{
	switch (cost->kind) {
	case PQ_CALL_BUFFER_UPLOAD:
		/* Mapping copies nothing. */
		return strncmp(cost->function, "glMap", 5) == 0 ? TOPIC_SYNC : TOPIC_UPLOAD;
	case PQ_CALL_TEXTURE_UPLOAD:
		return TOPIC_UPLOAD;
	case PQ_CALL_COMPILE:
		return TOPIC_COMPILE;
	case PQ_CALL_SWAP:
		return TOPIC_SWAP;
	case PQ_CALL_WAIT:
		return waits_for_display(cost->function) ? TOPIC_SWAP : TOPIC_SYNC;
	case PQ_CALL_BLIT:
		if (cost->is_in_pass)
			return TOPIC_DRIVER;
		return strstr(cost->function, "Mipmap") ? TOPIC_MIPMAPS : TOPIC_COPY;
	default:
		return TOPIC_DRIVER;
	}
}

uint64_t
topic_get_key(enum topic topic, const struct frame_cost *cost)
{
	if (topic == TOPIC_PASS)
		return cost->pass_label
			       ? (uintptr_t)cost->pass_label
			       : hash_u64(cost->kind == PQ_CALL_DISPATCH, 2 * cost->framebuffer);
	if (topic == TOPIC_UPLOAD)
		return cost_is_allocation(cost) ? PQ_CALL_OTHER : cost->kind;
	return topic == TOPIC_SYNC || topic == TOPIC_COPY ? (uintptr_t)cost->function : 0;
}
