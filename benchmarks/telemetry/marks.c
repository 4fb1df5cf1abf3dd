/* A thread's CPU time for a mark, with no GL, beside the clock readings that it needs. */
#include <perfquery/telemetry.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/util.h"

/* Each burst fits the ring, so no frame takes the shorter way of being left out. */
#define BURST 100
#define BURSTS 101
#define SCOPES 20
#define THREADS 8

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

struct worker {
	pthread_t handle;
	struct pq_telemetry *telemetry;
	pthread_barrier_t *start;
	double scoped[BURSTS], read[BURSTS];
};

static void *
mark_bursts(void *user)
{
	struct worker *worker = user;

	for (int burst = 0; burst < BURSTS; burst++) {
		pthread_barrier_wait(worker->start);

		double start_ns = cpu_ns();
		for (int i = 0; i < BURST * SCOPES; i++) {
			pq_telemetry_begin_scope(worker->telemetry, "shadow maps");
			pq_telemetry_end_scope(worker->telemetry);
		}
		worker->scoped[burst] = cpu_ns() - start_ns;
		worker->read[burst] = time_clock();
	}
	return NULL;
}

static void
count_scopes(void *user, const struct pq_frame *frame)
{
	*(size_t *)user += frame->scope_count;
}

/* Gives the dearest thread's cost. Every scope must arrive, or some took the shorter way. */
static bool
time_threads(double *scope_ns, double *clock_ns)
{
	size_t count = 0;
	const struct pq_telemetry_options options = { .size = sizeof(options),
						      .on_frame = count_scopes,
						      .user = &count,
						      .max_scopes = (size_t)4 * BURST * SCOPES };
	struct worker workers[THREADS];
	struct pq_telemetry *telemetry;
	pthread_barrier_t start;

	if (pq_telemetry_open(&options, &telemetry))
		return false;
	pthread_barrier_init(&start, NULL, THREADS + 1);
	for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
		*worker = (struct worker){ .telemetry = telemetry, .start = &start };
		pthread_create(&worker->handle, NULL, mark_bursts, worker);
	}
	for (int burst = 0; burst < BURSTS; burst++) {
		pthread_barrier_wait(&start);
		usleep(25000);
		pq_telemetry_mark_frame(telemetry);
	}
	*scope_ns = 0;
	for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
		pthread_join(worker->handle, NULL);
		if (median(worker->scoped) / BURST / SCOPES > *scope_ns) {
			*scope_ns = median(worker->scoped) / BURST / SCOPES;
			*clock_ns = median(worker->read) / BURST / SCOPES;
		}
	}
	pq_telemetry_mark_frame(telemetry);
	pq_telemetry_close(telemetry);
	return count == (size_t)THREADS * BURSTS * BURST * SCOPES;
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
	if (!time_threads(&scopes, &clocks))
		return 1;
	printf("scope, on %d threads  %5.1f ns, %.1f clock readings\n", THREADS, scopes,
	       scopes / clocks);
	return 0;
}
