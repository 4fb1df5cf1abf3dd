#include "perfquery/stream/clock.h"

/* The reading lies somewhere within its call, so the quickest of a few is the best. */
#define MAX_TRIES 16
#define GOOD_ENOUGH_NS 15000

/* Extended ticks start here, so that earlier ones can be expressed too. */
#define FIRST_TICKS (UINT64_C(1) << 48)

/* 200 ppm: two crystals at opposite ends of their tolerance. */
#define WORST_DRIFT_DIVISOR 5000

int
pq_clock_correlate(struct pq_device *device, struct pq_clock_point *point)
{
	struct pq_kernel_clock best = { .uncertainty_ns = UINT64_MAX };

	for (unsigned int i = 0; i < MAX_TRIES && best.uncertainty_ns > GOOD_ENOUGH_NS; i++) {
		struct pq_kernel_clock reading;

		int ret = device->kernel->read_clock(device, &reading);
		if (ret)
			return ret;
		if (reading.uncertainty_ns < best.uncertainty_ns)
			best = reading;
	}

	uint64_t ticks = best.ticks & OA_TIMESTAMP_MASK;
	*point = (struct pq_clock_point){
		.cpu_ns = best.cpu_ns,
		.command_ticks = ticks,
		.report_ticks =
			scale_u64(ticks, device->gpu.timestamp_hz, device->command_timestamp_hz),
		.uncertainty_ns = best.uncertainty_ns,
	};
	return 0;
}

bool
pq_clock_add(struct pq_clock *clock, struct pq_clock_point point)
{
	if (!clock->points.count) {
		point.command_ticks += FIRST_TICKS;
		return array_push(&clock->points, point);
	}

	const struct pq_clock_point *last = &clock->points.items[clock->points.count - 1];
	point.command_ticks = oa_extend_near(pq_clock_to_ticks(clock, point.cpu_ns),
					     point.command_ticks, OA_TIMESTAMP_MASK);
	if (point.command_ticks <= last->command_ticks || point.cpu_ns <= last->cpu_ns ||
	    point.uncertainty_ns >
		    last->uncertainty_ns + (point.cpu_ns - last->cpu_ns) / WORST_DRIFT_DIVISOR)
		return true;
	return array_push(&clock->points, point);
}

void
pq_clock_forget(struct pq_clock *clock, uint64_t cpu_ns)
{
	size_t count = 0;

	while (count + 1 < clock->points.count && clock->points.items[count + 1].cpu_ns <= cpu_ns)
		count++;
	array_erase(&clock->points, 0, count);
}

uint64_t
pq_clock_to_ticks(const struct pq_clock *clock, uint64_t cpu_ns)
{
	const struct pq_clock_point *last = &clock->points.items[clock->points.count - 1];

	return oa_project(last->command_ticks, last->cpu_ns, cpu_ns, clock->hz, NS_PER_S);
}

uint64_t
pq_clock_to_cpu_ns(const struct pq_clock *clock, uint64_t extended_ticks)
{
	const struct pq_clock_point *last = &clock->points.items[clock->points.count - 1];
	const struct pq_clock_point *before = last;

	while (before > clock->points.items && before->command_ticks > extended_ticks)
		before--;
	if (before == last || before->command_ticks > extended_ticks)
		return oa_project(before->cpu_ns, before->command_ticks, extended_ticks, NS_PER_S,
				  clock->hz);

	double share = (double)(extended_ticks - before->command_ticks) /
		       (double)(before[1].command_ticks - before->command_ticks);
	return before->cpu_ns + (uint64_t)(share * (double)(before[1].cpu_ns - before->cpu_ns));
}
