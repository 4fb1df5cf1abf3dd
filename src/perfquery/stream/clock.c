#include "perfquery/stream/clock.h"

#include "oa-metrics/wrap.h"
#include "perfquery/kernel/i915.h"

/* The reading lies somewhere within its call, so the quickest of a few is the best. */
#define MAX_TRIES 8
#define QUICK_NS 20000

static int
read_clock(struct pq_device *device, uint64_t *ticks, uint64_t *cpu_ns)
{
	struct drm_i915_reg_read read = { .offset = 0x2358 | 1 };
	uint64_t before = monotonic_ns();
	int ret = pq_ioctl(device->fd, DRM_IOCTL_I915_REG_READ, &read);

	*cpu_ns = (before + monotonic_ns()) / 2;
	*ticks = read.val;
	return ret;
}

int
pq_clock_correlate(struct pq_device *device, struct pq_clock_point *point)
{
	struct pq_clock_point best = { 0 };
	uint64_t best_ns = UINT64_MAX;

	for (unsigned int i = 0; i < MAX_TRIES && best_ns > QUICK_NS; i++) {
		uint64_t start_ns = monotonic_ns(), ticks, cpu_ns;

		int ret = read_clock(device, &ticks, &cpu_ns);
		if (ret)
			return ret;

		uint64_t took_ns = monotonic_ns() - start_ns;
		if (took_ns < best_ns) {
			best = (struct pq_clock_point){ cpu_ns, ticks & PQ_CLOCK_MASK, 0 };
			best_ns = took_ns;
		}
	}
	best.report_ticks = scale_u64(best.command_ticks, device->gpu.timestamp_hz,
				      device->command_timestamp_hz);
	*point = best;
	return 0;
}

/* From @from to @to, the shorter way round. */
static int64_t
ticks_between(uint64_t from, uint64_t to)
{
	return (int64_t)oa_extend_near(0, to - from, PQ_CLOCK_MASK);
}

static uint64_t
extrapolate(const struct pq_clock_point *point, uint64_t hz, uint64_t command_ticks)
{
	int64_t ticks = ticks_between(point->command_ticks, command_ticks);

	return ticks < 0 ? point->cpu_ns - scale_u64(-ticks, NS_PER_S, hz)
			 : point->cpu_ns + scale_u64(ticks, NS_PER_S, hz);
}

uint64_t
pq_clock_to_cpu_ns(const struct pq_clock_point *before, const struct pq_clock_point *after,
		   uint64_t hz, uint64_t command_ticks)
{
	uint64_t span = (after->command_ticks - before->command_ticks) & PQ_CLOCK_MASK;
	uint64_t ticks = (command_ticks - before->command_ticks) & PQ_CLOCK_MASK;

	if (ticks < span)
		return before->cpu_ns + (uint64_t)((double)(after->cpu_ns - before->cpu_ns) *
						   (double)ticks / (double)span);
	return extrapolate(ticks_between(after->command_ticks, command_ticks) >= 0 ? after : before,
			   hz, command_ticks);
}
