#include "capture/clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#define REACH_TICKS (1 << 19)
#define RATE_SPAN_NS (5 * NS_PER_MS)

/* A reading of the real clock that took longer than this was interrupted. */
#define MOST_READING_TICKS 1000

static bool has_good_counter;

/* The kernel keeps time by the counter only while it finds it steady, and the same on all CPUs. */
static void
check_counter(void)
{
	int saved_errno = errno;
	FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
	char name[16];

	has_good_counter = file && fgets(name, sizeof(name), file) && strcmp(name, "tsc\n") == 0;
	if (file)
		fclose(file);
	errno = saved_errno;
}

/* A rate counts once two spans in a row agree on it, which a suspend or a migration would upset. */
static void
measure_rate(struct capture_clock *clock)
{
	uint64_t span_ns = clock->anchor_ns - clock->base_ns;
	uint64_t span_ticks = clock->anchor_ticks - clock->base_ticks;

	if (span_ns < RATE_SPAN_NS)
		return;

	uint64_t rate = span_ticks && span_ns <= UINT32_MAX ? (span_ns << 32) / span_ticks : 0;
	clock->is_steady =
		MAX(rate, clock->ns_per_tick) - MIN(rate, clock->ns_per_tick) < rate / 10000;
	clock->ns_per_tick = rate;
	clock->base_ns = clock->anchor_ns;
	clock->base_ticks = clock->anchor_ticks;
}

uint64_t
capture_clock_anchor(struct capture_clock *clock)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, check_counter);
	if (!has_good_counter)
		return monotonic_ns();

	uint64_t before = capture_clock_ticks();
	clock->anchor_ns = monotonic_ns();
	uint64_t reading_ticks = capture_clock_ticks() - before;

	clock->anchor_ticks = before + reading_ticks / 2;
	clock->reach_ticks = 0;
	if (reading_ticks <= MOST_READING_TICKS) {
		measure_rate(clock);
		clock->reach_ticks = clock->is_steady ? REACH_TICKS : 0;
	}
	return clock->anchor_ns;
}
