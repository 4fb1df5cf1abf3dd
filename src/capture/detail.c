#include "capture/detail.h"

/* Light frames earn this fraction of their time for detailed ones, which may also run up a debt. */
#define SHARE 20
#define MOST_DEBT_NS ((int64_t)(400 * NS_PER_MS))

/* Light frames between two detailed ones, and in a row to show that the scene is another. */
#define LEAST_GAP 3

/* Once a scene has had every set, the gap doubles each time, from the first to the last. */
#define FIRST_GAP 16u
#define FIRST_GAP_NS (250 * NS_PER_MS)
#define MOST_DOUBLINGS 5

/* A light frame this long has earned a detailed one, and whoever waits for it may not see many. */
#define SLOW_FRAME_NS (2 * NS_PER_S)

static struct schedule {
	uint32_t turn, usual_us, scene_turn; /* read without the lock */
	bool must_prolong, is_prolonged;     /* so are these */
	uint64_t usual_ns;
	uint32_t usual_draws;
	uint32_t odd_count;   /* of frames in a row that are unlike the usual */
	uint32_t scene_count; /* of detailed frames in this scene */
	uint32_t gap;
	uint64_t gap_ns;
	int64_t debt_ns, last_cost_ns;
	bool was_slow;				  /* the latest frame, and light */
	bool has_light_draws, has_detailed_draws; /* the first since the last detailed frame */
} schedule;

static bool
is_odd(uint64_t duration_ns, struct capture_load load)
{
	return duration_ns > 2 * schedule.usual_ns || duration_ns < schedule.usual_ns / 2 ||
	       load.draws > schedule.usual_draws + schedule.usual_draws / 2 ||
	       load.draws < schedule.usual_draws / 2 || load.unseen_draws > load.draws / 4;
}

static void
learn_light(uint64_t duration_ns, struct capture_load load)
{
	schedule.debt_ns = MAX(schedule.debt_ns - (int64_t)duration_ns / SHARE, 0);
	schedule.has_light_draws |= load.draws > 0;
	schedule.gap++;
	schedule.gap_ns += duration_ns;
	if (!is_odd(duration_ns, load)) {
		schedule.odd_count = 0;
		schedule.usual_ns = (7 * schedule.usual_ns + duration_ns) / 8;
	} else if (++schedule.odd_count == LEAST_GAP || !schedule.usual_ns) {
		schedule.odd_count = schedule.scene_count = 0;
		schedule.usual_ns = duration_ns;
		schedule.usual_draws = load.draws;
	}
	__atomic_store_n(&schedule.usual_us, (uint32_t)MIN(schedule.usual_ns / 1000, UINT32_MAX),
			 __ATOMIC_RELAXED);
}

void
capture_detail_learn(enum capture_mode mode, uint64_t duration_ns, struct capture_load load)
{
	bool prolongs = __atomic_exchange_n(&schedule.must_prolong, false, __ATOMIC_RELAXED) &&
			mode == CAPTURE_DETAILED_FRAME;

	__atomic_store_n(&schedule.is_prolonged, prolongs, __ATOMIC_RELAXED);
	schedule.was_slow =
		mode == CAPTURE_LIGHT_FRAME && load.draws && duration_ns >= SLOW_FRAME_NS;
	if (mode < CAPTURE_LIGHT_FRAME) {
		schedule.scene_count = schedule.gap = 0;
	} else if (mode == CAPTURE_LIGHT_FRAME) {
		learn_light(duration_ns, load);
	} else {
		/* More than that was a hitch of the program's own, as in its first frame. */
		schedule.last_cost_ns =
			schedule.usual_ns
				? (int64_t)MIN(duration_ns - MIN(duration_ns, schedule.usual_ns),
					       (uint64_t)MOST_DEBT_NS + schedule.usual_ns)
				: 0;
		schedule.debt_ns += schedule.last_cost_ns;
		schedule.has_light_draws = false;
		schedule.has_detailed_draws |= load.draws > 0;
		schedule.scene_count += !prolongs;
		schedule.gap = 0;
		schedule.gap_ns = 0;
		__atomic_store_n(&schedule.turn, schedule.turn + !prolongs, __ATOMIC_RELAXED);
	}
}

bool
capture_detail_is_due(uint32_t frame)
{
	/* Pictures of the costliest draws need an earlier frame to find those. */
	uint32_t set_count =
		MAX(capture_options.set_count, capture_options.wants_pictures ? 2u : 1u);

	__atomic_store_n(&schedule.scene_turn, schedule.scene_count, __ATOMIC_RELAXED);

	/* A short program may have no other. */
	if (!schedule.turn || schedule.is_prolonged ||
	    (schedule.has_light_draws && !schedule.has_detailed_draws && schedule.turn < 3))
		return true;

	if (schedule.was_slow && !schedule.debt_ns && schedule.scene_count < set_count)
		return true;

	/* What a program does every so many frames comes at round numbers, and must stay visible.
	 */
	if (schedule.gap < LEAST_GAP || (frame % 5 != 2 && frame % 5 != 3) ||
	    (schedule.debt_ns && schedule.debt_ns + schedule.last_cost_ns > MOST_DEBT_NS))
		return false;
	if (schedule.scene_count < set_count)
		return true;

	uint32_t doublings = MIN(schedule.scene_count - set_count, MOST_DOUBLINGS);
	return schedule.gap >= FIRST_GAP << doublings && schedule.gap_ns >= FIRST_GAP_NS
										    << doublings;
}

void
capture_detail_prolong(void)
{
	__atomic_store_n(&schedule.must_prolong, true, __ATOMIC_RELAXED);
}

bool
capture_detail_is_prolonged(void)
{
	return __atomic_load_n(&schedule.is_prolonged, __ATOMIC_RELAXED);
}

uint32_t
capture_detail_get_turn(void)
{
	return __atomic_load_n(&schedule.turn, __ATOMIC_RELAXED);
}

uint32_t
capture_detail_get_usual_us(void)
{
	return __atomic_load_n(&schedule.usual_us, __ATOMIC_RELAXED);
}

uint32_t
capture_detail_get_scene_turn(void)
{
	return __atomic_load_n(&schedule.scene_turn, __ATOMIC_RELAXED);
}

void
capture_detail_forget(void)
{
	schedule = (struct schedule){ 0 };
}
