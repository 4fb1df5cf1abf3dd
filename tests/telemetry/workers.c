/*
 * Eight threads mark scopes at once while frames end, and then many more come and go. It checks
 * each scope that is delivered against what its thread saw, and prints how many there were.
 *
 *   workers RECORDING MAX_THREADS
 */
#include <perfquery/telemetry.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "util/util.h"

#define THREADS 8
#define ROUNDS 40
#define JOBS 50 /* two rounds of them fit in a frame */
#define WAVES 25

struct span {
	uint64_t before_ns, after_ns;
};

static struct worker {
	pthread_t handle;
	uint32_t thread;
	struct span jobs[ROUNDS * JOBS]; /* as the thread saw them */
	struct pq_scope delivered[ROUNDS * JOBS];
	size_t delivered_count;
} workers[THREADS];

static struct pq_telemetry *telemetry;
static pthread_barrier_t round_start;
static long steps, tasks, frames, truncated, wrong, warnings;

static void
check_scope(const struct pq_frame *frame, size_t index)
{
	const struct pq_scope *scope = frame->scopes[index];
	unsigned int number = (unsigned int)(scope->name[strlen(scope->name) - 1] - '0');

	if (strcmp(scope->name, "step") == 0) {
		steps++;
		wrong += scope->depth != 1;
	} else if (strcmp(scope->name, "task") == 0) {
		tasks++;
		wrong += scope->depth != 0;
	} else if (strcmp(scope->name, "render") == 0) {
		wrong += index != 0 || scope->thread != (uint32_t)getpid();
	} else if (number < THREADS && workers[number].delivered_count < (size_t)ROUNDS * JOBS) {
		workers[number].delivered[workers[number].delivered_count++] = *scope;
	} else {
		wrong++;
	}
}

static void
check_frame(void *user, const struct pq_frame *frame)
{
	frames++;
	truncated += frame->flags != 0;
	for (size_t i = 0; i < frame->scope_count; i++)
		check_scope(frame, i);
}

static void
count_warning(void *user, enum pq_log_level level, const char *message)
{
	warnings += strstr(message, "max_threads") != NULL;
}

static void *
work(void *user)
{
	struct worker *worker = user;
	char name[16];

	snprintf(name, sizeof(name), "job %d", (int)(worker - workers));
	pthread_setname_np(pthread_self(), name);
	worker->thread = (uint32_t)gettid();
	for (int i = 0; i < ROUNDS * JOBS; i++) {
		if (i % JOBS == 0)
			pthread_barrier_wait(&round_start);
		worker->jobs[i].before_ns = monotonic_ns();
		pq_telemetry_begin_scope(telemetry, name);
		pq_telemetry_begin_scope(telemetry, "step");
		pq_telemetry_end_scope(telemetry);
		pq_telemetry_end_scope(telemetry);
		worker->jobs[i].after_ns = monotonic_ns();
		pq_telemetry_set_value(telemetry, name, i);
	}
	return NULL;
}

/* It leaves a scope open, which must not become its successor's. */
static void *
run_task(void *unused)
{
	pq_telemetry_begin_scope(telemetry, "task");
	pq_telemetry_end_scope(telemetry);
	pq_telemetry_begin_scope(telemetry, "abandoned");
	return NULL;
}

static void
end_frame(void)
{
	pq_telemetry_begin_scope(telemetry, "render");
	pq_telemetry_mark_frame(telemetry);
}

static void
run_threads(void)
{
	pthread_barrier_init(&round_start, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&workers[i].handle, NULL, work, &workers[i]);
	for (int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&round_start);
		end_frame();
	}
	for (int wave = 0; wave <= WAVES; wave++) {
		for (int i = 0; i < THREADS; i++) {
			pthread_join(workers[i].handle, NULL);
			if (wave < WAVES)
				pthread_create(&workers[i].handle, NULL, run_task, NULL);
		}
		end_frame();
	}
}

static long
check_jobs(const struct worker *worker)
{
	for (size_t i = 0; i < worker->delivered_count; i++) {
		const struct pq_scope *scope = &worker->delivered[i];

		wrong += scope->thread != worker->thread || scope->depth != 0 ||
			 scope->start_ns < worker->jobs[i].before_ns ||
			 scope->start_ns + scope->cpu_ns > worker->jobs[i].after_ns;
	}
	return (long)worker->delivered_count;
}

int
main(int argc, char **argv)
{
	const struct pq_telemetry_options options = {
		.size = sizeof(options),
		.on_frame = check_frame,
		.log = count_warning,
		.recording_path = argc == 3 ? argv[1] : NULL,
		.max_threads = argc == 3 ? strtoul(argv[2], NULL, 10) : 0,
	};
	long jobs = 0;

	if (pq_telemetry_open(&options, &telemetry))
		return 1;
	run_threads();
	pq_telemetry_close(telemetry);
	for (int i = 0; i < THREADS; i++)
		jobs += check_jobs(&workers[i]);
	printf("{\"frames\": %ld, \"truncated\": %ld, \"jobs\": %ld, \"steps\": %ld, \"tasks\": "
	       "%ld, "
	       "\"wrong\": %ld, \"warnings\": %ld}\n",
	       frames, truncated, jobs, steps, tasks, wrong, warnings);
	return 0;
}
