/* When a test moves the simulated clock forward, the programs' monotonic clocks follow. */
#include "sim/shim/shim.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static const uint64_t *lead_ns;

__attribute__((constructor)) static void
map_clock(void)
{
	char path[PATH_MAX];

	if (!shim_root())
		return;
	snprintf(path, sizeof(path), "%s/" SIM_CLOCK_FILE, shim_root());

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;

	void *map = mmap(NULL, sizeof(*lead_ns), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	if (map != MAP_FAILED)
		lead_ns = map;
}

static void
shift(clockid_t clock, struct timespec *time, int direction)
{
	bool is_shifted = clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
			  clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
	int64_t lead =
		lead_ns && is_shifted ? (int64_t)__atomic_load_n(lead_ns, __ATOMIC_RELAXED) : 0;

	if (!lead)
		return;

	int64_t ns = MAX(
		(int64_t)time->tv_sec * (int64_t)NS_PER_S + time->tv_nsec + direction * lead, 0);
	*time = (struct timespec){ ns / NS_PER_S, ns % NS_PER_S };
}

EXPORT int
clock_gettime(clockid_t clock, struct timespec *time)
{
	int ret = NEXT(clock_gettime)(clock, time);

	if (!ret)
		shift(clock, time, 1);
	return ret;
}

EXPORT int
clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
	struct timespec host = *time;

	if (flags & TIMER_ABSTIME)
		shift(clock, &host, -1);
	return NEXT(clock_nanosleep)(clock, flags, &host, left);
}
