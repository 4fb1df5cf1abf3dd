/*
 * A thread that sleeps is never touched: /proc says where it is, and its stack holds still. One
 * that runs is sampled by a perf event, or where those are forbidden, by a brief stop.
 */
#include "recorder/stacks/sampler.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "perfquery/recording/stack-records.h"
#include "recorder/stacks/perf-event.h"
#include "recorder/stacks/ptrace.h"
#include "recorder/stacks/unwinder.h"
#include "util/thread.h"

/* In step with no display's rate. */
#define PERIOD_NS UINT64_C(4700000)
#define PERIODS_PER_STOP 2

#define MOST_THREADS 32
#define MOST_UNCOLLECTED 4096

struct thread_id {
	pid_t pid, tid;
};

struct watched {
	struct thread_id id;
	pid_t waiter;		      /* if it is watched for holding what that thread waits for */
	int syscall_fd, schedstat_fd; /* the former is -1 if we may not read it */
	struct perf_event event;
	bool lacks_event;
	struct unwinder *unwinder;

	char schedstat[80];
	uint64_t stopped_run_ns; /* its CPU time when it was last stopped */

	/* While it sleeps. */
	struct pq_stack_sample_record asleep; /* its stack is 0 if it does not */
	uint64_t futex;			      /* the address that it waits at, or 0 */
	struct watched *holder;
};

struct sampler {
	struct stack_table *table;
	pthread_mutex_t *reaping;
	pthread_t thread;
	bool is_started;
	struct id_map known; /* of the recorder's thread */
	_Atomic bool must_stop, is_paused, has_stale_maps;

	pthread_mutex_t lock; /* for these two */
	ARRAY_OF(struct thread_id) wanted;
	ARRAY_OF(struct pq_stack_sample_record) samples;

	/* The rest is its own thread's. */
	ARRAY_OF(struct watched *) watched;
	struct sampler_outcome outcome;
	uint64_t tick;
	struct snapshot snapshot;
};

static int
open_task_file(struct thread_id id, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", id.pid, id.tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* Returns 0 or an errno. */
static int
read_text(int fd, char *text, size_t size_bytes)
{
	ssize_t length = pread(fd, text, size_bytes - 1, 0);

	text[MAX(length, 0)] = '\0';
	return length < 0 ? errno : 0;
}

/* NULL unless the process has that thread. */
static struct watched *
open_watched(struct thread_id id, struct unwinder *unwinder, pid_t waiter)
{
	int schedstat_fd = open_task_file(id, "schedstat");
	struct watched *watched = schedstat_fd >= 0 && unwinder ? malloc(sizeof(*watched)) : NULL;

	if (watched)
		*watched = (struct watched){ id, waiter, open_task_file(id, "syscall"),
					     schedstat_fd, .unwinder = unwinder };
	else if (schedstat_fd >= 0)
		close(schedstat_fd);
	return watched;
}

static void
close_files(struct watched *watched)
{
	if (!watched)
		return;
	perf_event_close(&watched->event);
	close(watched->schedstat_fd);
	if (watched->syscall_fd >= 0)
		close(watched->syscall_fd);
	free(watched);
}

static void
close_watched(struct watched *watched)
{
	close_files(watched->holder);
	unwinder_destroy(watched->unwinder);
	close_files(watched);
}

static void
keep(struct sampler *sampler, const struct pq_stack_sample_record *sample)
{
	pthread_mutex_lock(&sampler->lock);
	if (sample->stack && array_reserve(&sampler->samples, 1))
		sampler->samples.items[sampler->samples.count++] = *sample;
	pthread_mutex_unlock(&sampler->lock);
}

static struct pq_stack_sample_record
keep_snapshot(struct sampler *sampler, struct watched *watched, uint64_t weight_ns, uint32_t flags)
{
	const struct pq_stack_sample_record sample = {
		(uint32_t)watched->id.pid,
		(uint32_t)watched->id.tid,
		flags,
		(uint32_t)watched->waiter,
		sampler->snapshot.time_ns,
		weight_ns,
		unwinder_add_stack(watched->unwinder, &sampler->snapshot, sampler->table),
	};

	keep(sampler, &sample);
	return sample;
}

static void
follow_event(struct sampler *sampler, struct watched *watched)
{
	if (!watched->event.ring && !watched->lacks_event) {
		watched->lacks_event =
			perf_event_start(&watched->event, watched->id.tid, PERIOD_NS);
		sampler->outcome.has_used_perf |= !watched->lacks_event;
	}
	while (perf_event_next(&watched->event, &sampler->snapshot))
		keep_snapshot(sampler, watched, PERIOD_NS, 0);
}

/* Nothing slow comes between the last look and the stop: the thread must not be long asleep. */
static void
stop_briefly(struct sampler *sampler, struct watched *watched)
{
	char line[8];
	int ret = -ENOEXEC;
	uint64_t run_ns = strtoull(watched->schedstat, NULL, 10);

	/* It still waits for a processor, and would stay traced until it got one. */
	if (run_ns && run_ns == watched->stopped_run_ns)
		return;
	watched->stopped_run_ns = run_ns;
	if (unwinder_is_64_bit(watched->unwinder)) {
		pthread_mutex_lock(sampler->reaping);
		ret = read_text(watched->syscall_fd, line, sizeof(line)) || *line != 'r'
			      ? -ESRCH
			      : ptrace_take_snapshot(watched->id.pid, watched->id.tid,
						     &sampler->snapshot);
		pthread_mutex_unlock(sampler->reaping);
	}
	sampler->outcome.has_used_ptrace |= !ret;
	if (!ret)
		keep_snapshot(sampler, watched, PERIODS_PER_STOP * PERIOD_NS, 0);
	else if (ret != -ESRCH)
		sampler->outcome.running_error = -ret;
}

/* It counts how often the thread has been given a processor. */
static bool
has_slept_on(const struct watched *watched)
{
	char schedstat[sizeof(watched->schedstat)];

	return !read_text(watched->schedstat_fd, schedstat, sizeof(schedstat)) &&
	       strcmp(schedstat, watched->schedstat) == 0;
}

/* @line is the call's number and six arguments, or -1; and then the stack pointer and address. */
static void
sample_sleeper(struct sampler *sampler, struct watched *watched, char *line)
{
	struct snapshot *snapshot = &sampler->snapshot;
	uint64_t words[9];
	size_t count = 0;

	for (char *end; count < ARRAY_SIZE(words) && *line > '\n'; line = end)
		words[count++] = strtoull(line, &end, 0);
	if (count < 3 || !words[count - 1])
		return;
	snapshot->time_ns = monotonic_ns();
	snapshot->known = 1u << SNAPSHOT_SP | 1u << SNAPSHOT_IP;
	snapshot->registers[SNAPSHOT_SP] = words[count - 2];
	snapshot->registers[SNAPSHOT_IP] = words[count - 1];
	snapshot_read_stack(snapshot, watched->id.tid);
	if (!has_slept_on(watched))
		return;
	watched->asleep = keep_snapshot(sampler, watched, PERIOD_NS, PQ_SAMPLE_BLOCKED);

	/* A contended mutex of glibc's is waited for with the value 2. */
	bool is_mutex = count == 9 && words[0] == SYS_futex && (uint32_t)words[3] == 2 &&
			((int)words[2] & FUTEX_CMD_MASK) == FUTEX_WAIT;
	watched->futex = is_mutex ? words[1] : 0;
}

/* False once the thread has ended. */
static bool
sample(struct sampler *sampler, struct watched *watched)
{
	struct pq_stack_sample_record *asleep = &watched->asleep;
	char line[192];

	follow_event(sampler, watched);

	/* If we were held up, it has been there all the while. */
	uint64_t now_ns = monotonic_ns();
	if (asleep->stack && has_slept_on(watched)) {
		while (asleep->time_ns + PERIOD_NS <= now_ns) {
			asleep->time_ns += PERIOD_NS;
			keep(sampler, asleep);
		}
		return true;
	}
	asleep->stack = watched->futex = 0;
	if (read_text(watched->schedstat_fd, watched->schedstat, sizeof(watched->schedstat)))
		return false;

	int error = watched->syscall_fd < 0 ? EACCES
					    : read_text(watched->syscall_fd, line, sizeof(line));
	if (error && error != ESRCH)
		sampler->outcome.blocked_error = error;
	else if (!error && *line != 'r')
		sample_sleeper(sampler, watched, line);
	else if (!error && watched->lacks_event && sampler->tick % PERIODS_PER_STOP == 0)
		stop_briefly(sampler, watched);
	return true;
}

/* Whoever holds the mutex that a thread waits for is the cause of that wait. */
static void
follow_holder(struct sampler *sampler, struct watched *watched)
{
	pid_t owner = 0;

	if (watched->futex)
		read_memory(watched->id.tid,
			    watched->futex + offsetof(pthread_mutex_t, __data.__owner), &owner,
			    sizeof(owner));
	if (watched->holder && watched->holder->id.tid != owner) {
		follow_event(sampler, watched->holder);
		close_files(watched->holder);
		watched->holder = NULL;
	}
	if (!watched->holder && owner > 0 && owner != watched->id.tid)
		watched->holder = open_watched((struct thread_id){ watched->id.pid, owner },
					       watched->unwinder, watched->id.tid);
	if (watched->holder)
		sample(sampler, watched->holder);
}

/* Returns whether to sample. */
static bool
take_orders(struct sampler *sampler)
{
	bool has_stale_maps = atomic_exchange(&sampler->has_stale_maps, false);

	pthread_mutex_lock(&sampler->lock);
	array_for_each(id, &sampler->wanted) {
		struct unwinder *unwinder = unwinder_create(id->pid, id->tid);
		struct watched *watched =
			sampler->watched.count < MOST_THREADS && array_reserve(&sampler->watched, 1)
				? open_watched(*id, unwinder, 0)
				: NULL;

		if (watched)
			sampler->watched.items[sampler->watched.count++] = watched;
		else
			unwinder_destroy(unwinder);
	}
	sampler->wanted.count = 0;

	bool is_active = !sampler->is_paused && sampler->samples.count < MOST_UNCOLLECTED;
	pthread_mutex_unlock(&sampler->lock);
	array_for_each(watched, &sampler->watched) {
		if (has_stale_maps)
			unwinder_forget((*watched)->unwinder);
		if (is_active)
			continue;
		perf_event_close(&(*watched)->event);
		close_files((*watched)->holder);
		(*watched)->holder = NULL;
		(*watched)->asleep.stack = 0;
	}
	return is_active;
}

static void *
run(void *user)
{
	struct sampler *sampler = user;

	for (uint64_t due_ns = monotonic_ns(); !sampler->must_stop; sampler->tick++) {
		for (size_t i = take_orders(sampler) ? sampler->watched.count : 0; i--;) {
			struct watched *watched = sampler->watched.items[i];

			if (sample(sampler, watched)) {
				follow_holder(sampler, watched);
				continue;
			}
			close_watched(watched);
			array_erase(&sampler->watched, i, 1);
		}
		due_ns += ((monotonic_ns() - due_ns) / PERIOD_NS + 1) * PERIOD_NS;

		const struct timespec due = { (time_t)(due_ns / NS_PER_S),
					      (long)(due_ns % NS_PER_S) };
		while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR)
			continue;
	}
	array_for_each(watched, &sampler->watched)
		close_watched(*watched);
	sampler->watched.count = 0;
	return NULL;
}

struct sampler *
sampler_create(struct stack_table *table, pthread_mutex_t *reaping)
{
	struct sampler *sampler = calloc(1, sizeof(*sampler));

	if (sampler) {
		sampler->table = table;
		sampler->reaping = reaping;
		pthread_mutex_init(&sampler->lock, NULL);
	}
	return sampler;
}

void
sampler_stop(struct sampler *sampler)
{
	sampler->must_stop = true;
	if (sampler->is_started)
		pthread_join(sampler->thread, NULL);
	sampler->is_started = false;
}

void
sampler_destroy(struct sampler *sampler)
{
	if (!sampler)
		return;
	sampler_stop(sampler);
	id_map_clear(&sampler->known);
	free(sampler->wanted.items);
	free(sampler->samples.items);
	free(sampler->watched.items);
	free(sampler);
}

void
sampler_watch(struct sampler *sampler, pid_t pid, pid_t tid)
{
	uint64_t key = (uint64_t)pid << 32 | (uint32_t)tid;

	if (sampler->must_stop || id_map_get(&sampler->known, key) ||
	    !id_map_set(&sampler->known, key, true))
		return;
	pthread_mutex_lock(&sampler->lock);
	if (array_reserve(&sampler->wanted, 1))
		sampler->wanted.items[sampler->wanted.count++] = (struct thread_id){ pid, tid };
	pthread_mutex_unlock(&sampler->lock);
	if (!sampler->is_started)
		sampler->is_started = !thread_start_in_background(&sampler->thread, run, sampler);
}

void
sampler_forget_maps(struct sampler *sampler)
{
	sampler->has_stale_maps = true;
}

void
sampler_set_paused(struct sampler *sampler, bool is_paused)
{
	sampler->is_paused = is_paused;
}

void
sampler_collect(struct sampler *sampler, struct pq_writer *writer)
{
	pthread_mutex_lock(&sampler->lock);
	__typeof__(sampler->samples) samples = sampler->samples;
	memset(&sampler->samples, 0, sizeof(sampler->samples));
	pthread_mutex_unlock(&sampler->lock);

	/* The writer keeps its first error. */
	array_for_each(sample, &samples)
		pq_writer_add(writer, PQ_RECORD_STACK_SAMPLE, sample, sizeof(*sample));
	free(samples.items);
}

struct sampler_outcome
sampler_get_outcome(const struct sampler *sampler)
{
	return sampler->outcome;
}
