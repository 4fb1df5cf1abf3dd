/* The render thread's CPU time for a mark, with no GL, beside the clock readings that it needs. */
#include <perfquery/telemetry.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/util.h"

/* Each burst fits the ring, so no frame takes the shorter way of being left out. */
#define BURST 100
#define BURSTS 101
#define SCOPES 20

static double
cpu_ns(void)
{
	return (double)clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static double
time_burst(struct pq_telemetry *telemetry, int scopes)
{
	usleep(25000);

	double start_ns = cpu_ns();
	for (int frame = 0; frame < BURST; frame++) {
		for (int i = 0; i < scopes; i++) {
			pq_telemetry_begin_scope(telemetry, "shadow maps");
			pq_telemetry_end_scope(telemetry);
		}
		pq_telemetry_mark_frame(telemetry);
	}
	return cpu_ns() - start_ns;
}

static double
time_clock(void)
{
	double start_ns = cpu_ns();

	for (int i = 0; i < BURST * SCOPES; i++)
		monotonic_ns();
	return cpu_ns() - start_ns;
}

static int
compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double
median(double *times)
{
	qsort(times, BURSTS, sizeof(*times), compare);
	return times[BURSTS / 2];
}

static long
peak_kib_after(struct pq_telemetry *telemetry, long frames)
{
	struct rusage usage;

	while (frames--) {
		pq_telemetry_begin_scope(telemetry, "scope");
		pq_telemetry_mark_frame(telemetry);
		pq_telemetry_poll(telemetry);
	}
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

int
main(void)
{
	struct pq_telemetry *telemetry;
	double idle[BURSTS], marked[BURSTS], scoped[BURSTS], read[BURSTS];

	if (pq_telemetry_open(NULL, &telemetry))
		return 1;
	for (int i = 0; i < BURSTS; i++) {
		/* With no telemetry, what is left is the cost of waking up and of timing. */
		idle[i] = time_burst(NULL, 0);
		marked[i] = time_burst(telemetry, 0);
		scoped[i] = time_burst(telemetry, SCOPES);
		read[i] = time_clock();
	}

	double frames = (median(marked) - median(idle)) / BURST;
	double scopes = (median(scoped) - median(marked)) / BURST / SCOPES;
	double clocks = median(read) / BURST / SCOPES;
	printf("clock_gettime        %5.1f ns\n", clocks);
	printf("frame mark           %5.1f ns, %.1f clock readings\n", frames, frames / clocks);
	printf("scope, begin and end %5.1f ns, %.1f clock readings\n", scopes, scopes / clocks);
	printf("peak memory after 1,000 more frames: %ld KiB\n", peak_kib_after(telemetry, 1000));
	printf("and after 1,000,000 more:            %ld KiB\n",
	       peak_kib_after(telemetry, 1000000));
	pq_telemetry_close(telemetry);
	return 0;
}
