/* Measures levels of frames, and compares them. */
#include "analysis/model/level.h"

#include <math.h>

#define MOST_SAMPLES 511
#define MOST_LOAD 16 /* threads that wait for one core */
#define LEAST_EXCESS_NS (NS_PER_MS / 2)
#define LEAST_LOADED_BYTES (256 * 1024)

struct sample {
	const struct frame *frames[MOST_SAMPLES];
	uint64_t values[MOST_SAMPLES];
	size_t count;
};

static int
compare_values(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

uint64_t
sort_for_percentile(uint64_t *values, size_t count, unsigned int percent)
{
	qsort(values, count, sizeof(*values), compare_values);
	return values[(count * percent + 99) / 100 - 1];
}

static uint64_t
get_duration_ns(const struct frame *frame)
{
	return frame->duration_ns;
}

static uint64_t
get_draws(const struct frame *frame)
{
	return frame->draws;
}

static uint64_t
get_uploaded_bytes(const struct frame *frame)
{
	return frame->uploaded_bytes;
}

static uint64_t
get_compiles(const struct frame *frame)
{
	return frame->compiles;
}

static uint64_t
get_waiting_ns(const struct frame *frame)
{
	return frame->swap_ns + frame->wait_ns;
}

static uint64_t
get_cpu_ns(const struct frame *frame)
{
	const struct pq_frame_record *record = &frame->record;

	return record->thread_cpu_ns == PQ_CALL_UNKNOWN
		       ? PQ_CALL_UNKNOWN
		       : record->thread_cpu_ns + call_known_or_zero(record->driver_cpu_ns);
}

static uint64_t
get_gpu_ns(const struct frame *frame)
{
	uint64_t gpu_ns = frame->record.gpu_ns;

	return gpu_ns == PQ_CALL_UNKNOWN ? gpu_ns : gpu_ns - MIN(gpu_ns, frame->gpu_idle_ns);
}

/* Leaves the values sorted. */
static uint64_t
get_median(struct sample *sample, uint64_t (*get)(const struct frame *frame))
{
	for (size_t i = 0; i < sample->count; i++)
		sample->values[i] = get(sample->frames[i]);
	return sort_for_percentile(sample->values, sample->count, 50);
}

static uint64_t
get_common_shader_bits(const struct sample *sample)
{
	size_t counts[64] = { 0 };
	uint64_t common = 0;

	for (size_t i = 0; i < sample->count; i++) {
		for (uint64_t rest = sample->frames[i]->shader_bits; rest; rest &= rest - 1)
			counts[__builtin_ctzll(rest)]++;
	}
	for (size_t bit = 0; bit < ARRAY_SIZE(counts); bit++)
		common |= (uint64_t)(3 * counts[bit] > sample->count) << bit;
	return common;
}

static void
measure_shares(struct level *level)
{
	double all = 1, program = 0, loading = 0;

	for (size_t i = 0; i < level->count; i++) {
		const struct frame *frame = level->frames[i];

		level->sum_ns += frame_get_net_ns(frame);
		if (level_is_exceeded(level, frame))
			continue;
		all += (double)frame_get_net_ns(frame);
		program += (double)frame_get_program_ns(frame);
		loading += (double)frame->loading_ns;
	}
	level->program_share = program / all;
	level->loading_share = loading / all;
}

struct level
level_measure(struct frame *const *frames, size_t count, bool is_software)
{
	struct level level = { frames, count, .is_software = is_software };
	struct sample sample;

	/* Even steps could fall in with a rhythm of the frames. */
	sample.count = MIN(count, MOST_SAMPLES);
	for (size_t i = 0; i < sample.count; i++) {
		size_t first = i * count / sample.count, end = (i + 1) * count / sample.count;

		sample.frames[i] = frames[first + hash_u64(0, i) % (end - first)];
	}
	level.net_ns = get_median(&sample, frame_get_net_ns);
	level.low_ns = sample.values[(sample.count - 1) / 4];
	level.high_ns = sample.values[(sample.count - 1) * 3 / 4];
	level.usual_ns = get_median(&sample, get_duration_ns);
	level.draws = get_median(&sample, get_draws);
	level.uploaded_bytes = get_median(&sample, get_uploaded_bytes);
	level.compiles = get_median(&sample, get_compiles);
	level.waiting_ns = get_median(&sample, get_waiting_ns);
	level.cpu_ns = get_median(&sample, get_cpu_ns);
	level.gpu_ns = is_software ? PQ_CALL_UNKNOWN : get_median(&sample, get_gpu_ns);
	level.shader_bits = get_common_shader_bits(&sample);
	measure_shares(&level);
	return level;
}

/* The larger over the smaller. */
static double
get_ratio(uint64_t a, uint64_t b)
{
	return ((double)MAX(a, b) + 0.01) / ((double)MIN(a, b) + 0.01);
}

static uint64_t
get_distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

/* Whether the times differ by that factor, and by more than either's frames do among themselves. */
static bool
times_differ(const struct level *a, const struct level *b, double factor)
{
	const struct level *fast = a->net_ns < b->net_ns ? a : b, *slow = fast == a ? b : a;

	return get_ratio(a->net_ns, b->net_ns) >= factor &&
	       slow->net_ns - fast->net_ns > LEAST_EXCESS_NS &&
	       slow->low_ns > fast->high_ns + (fast->high_ns - fast->low_ns);
}

bool
level_draws_differ(const struct level *a, const struct level *b)
{
	int shared = __builtin_popcountll(a->shader_bits & b->shader_bits);
	int all = __builtin_popcountll(a->shader_bits | b->shader_bits);
	double ratio = get_ratio(a->draws, b->draws);

	if (2 * shared < all || (ratio >= 2 && get_distance(a->draws, b->draws) >= 4))
		return true;
	return (shared < all || ratio >= 1.3) && times_differ(a, b, 1.3);
}

static bool
uploads_more(uint64_t bytes, uint64_t other_bytes)
{
	return bytes >= LEAST_LOADED_BYTES && bytes / 4 > other_bytes;
}

/* Whether @a is slower than any busy machine would make @b. */
static bool
is_beyond_load(const struct level *a, const struct level *b)
{
	return a->net_ns / MOST_LOAD > b->net_ns + NS_PER_MS / 4;
}

bool
level_loads_more(const struct level *a, const struct level *b)
{
	if (uploads_more(a->uploaded_bytes, b->uploaded_bytes) || a->compiles / 4.0 > b->compiles)
		return true;
	return a->net_ns > b->net_ns && times_differ(a, b, 1.3) &&
	       a->loading_share > (is_beyond_load(a, b) ? 0.5 : b->loading_share + 0.4);
}

bool
level_differs_by_load(const struct level *a, const struct level *b)
{
	uint64_t distance_ns = get_distance(a->net_ns, b->net_ns);

	if (a->cpu_ns == PQ_CALL_UNKNOWN || b->cpu_ns == PQ_CALL_UNKNOWN ||
	    a->cpu_ns < MIN(a->net_ns, b->net_ns) / 10 || is_beyond_load(a, b) ||
	    is_beyond_load(b, a))
		return false;
	if (a->gpu_ns != PQ_CALL_UNKNOWN && b->gpu_ns != PQ_CALL_UNKNOWN &&
	    get_distance(a->gpu_ns, b->gpu_ns) > distance_ns / 2)
		return false;
	/* Neighbours on a core slow each other a little, even in CPU time. */
	return get_ratio(a->cpu_ns, b->cpu_ns) < fmax(1.5, sqrt(get_ratio(a->net_ns, b->net_ns))) &&
	       fabs(a->program_share - b->program_share) < 0.3 && !level_draws_differ(a, b) &&
	       !level_loads_more(a, b) && !level_loads_more(b, a);
}

bool
level_differs(const struct level *a, const struct level *b)
{
	return level_draws_differ(a, b) || level_loads_more(a, b) || level_loads_more(b, a) ||
	       (times_differ(a, b, 1.7) && !level_differs_by_load(a, b));
}

bool
level_is_exceeded(const struct level *level, const struct frame *frame)
{
	/* Tukey's far fence. */
	uint64_t fence_ns = level->high_ns + 3 * (level->high_ns - level->low_ns);
	uint64_t least_ns = MAX(level->usual_ns / 2, LEAST_EXCESS_NS);

	return level->count > 2 &&
	       frame_get_net_ns(frame) > MAX(fence_ns, level->net_ns + least_ns) &&
	       frame->duration_ns > level->usual_ns + least_ns;
}

static bool
rises_by(uint64_t usual_ns, uint64_t ns, uint64_t rise_ns)
{
	return usual_ns != PQ_CALL_UNKNOWN && ns != PQ_CALL_UNKNOWN && ns > usual_ns + rise_ns;
}

bool
level_has_less_work(const struct level *level, const struct frame *frame)
{
	uint64_t half_ns = (frame_get_net_ns(frame) - level->net_ns) / 2;

	return frame->compiles > level->compiles || frame->draws / 2 > level->draws ||
	       uploads_more(frame->uploaded_bytes, level->uploaded_bytes) ||
	       rises_by(level->cpu_ns, get_cpu_ns(frame), half_ns) ||
	       rises_by(level->gpu_ns, get_gpu_ns(frame), half_ns);
}

bool
level_lacks_stall(const struct level *level, const struct frame *frame)
{
	uint64_t half_ns = (frame_get_net_ns(frame) - level->net_ns) / 2;
	double usual_ns = (double)level->net_ns;

	return (level->loading_share < 0.25 &&
		frame->loading_ns > (uint64_t)(level->loading_share * usual_ns) + half_ns) ||
	       (level->program_share < 0.1 &&
		frame_get_program_ns(frame) >
			(uint64_t)(level->program_share * usual_ns) + half_ns);
}
