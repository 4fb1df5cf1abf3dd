#include "layer/drm/compute.h"

#include "layer/drm/bracket.h"
#include "layer/drm/hook.h"
#include "layer/layer.h"
#include "perfquery/stream/clock.h"

#define CAPACITY 4096
#define CORRELATION_INTERVAL_NS (100 * NS_PER_MS)

/* What the clocks' correlation usually stays within. */
#define SLACK_NS 50000

struct entry {
	uint64_t submitted_ns;
	bool is_settled, has_time;
	uint32_t context_ticks;
	uint64_t ticks[2];
	struct bracket_calls calls;
};

struct compute_queue {
	struct compute_queue *next;
	struct pq_device *device;
	struct pq_kernel_target render;
	struct pq_clock_point clock; /* the reader's alone */
	uint64_t count, settled_count;
	struct entry entries[CAPACITY];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct compute_queue *queues;
static bool is_in_use;

static void
forget_parents(void)
{
	pthread_mutex_init(&lock, NULL);
	queues = NULL;
}

LAYER_AT_FORK(forget_parents)

struct compute_queue *
compute_queue_open(struct pq_device *device, const struct pq_kernel_target *render)
{
	struct compute_queue *queue = calloc(1, sizeof(*queue));

	if (!queue)
		return NULL;
	queue->device = device;
	queue->render = *render;
	pthread_mutex_lock(&lock);
	queue->next = queues;
	queues = queue;
	__atomic_store_n(&is_in_use, true, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&lock);
	return queue;
}

void
compute_queue_close(struct compute_queue *queue)
{
	pthread_mutex_lock(&lock);
	for (struct compute_queue **link = &queues; *link; link = &(*link)->next) {
		if (*link == queue) {
			*link = queue->next;
			break;
		}
	}
	pthread_mutex_unlock(&lock);
	free(queue);
}

uint64_t
compute_queue_get_count(const struct compute_queue *queue)
{
	pthread_mutex_lock(&lock);

	uint64_t count = queue->count;
	pthread_mutex_unlock(&lock);
	return count;
}

bool
compute_is_in_use(void)
{
	return __atomic_load_n(&is_in_use, __ATOMIC_RELAXED);
}

/* Needs the lock. */
static struct compute_queue *
find_queue(const struct pq_device *device, const struct layer_submission *submission)
{
	struct compute_queue *queue = queues;

	while (queue &&
	       (queue->device != device || !layer_is_compute_of(&queue->render, submission)))
		queue = queue->next;
	return queue;
}

bool
compute_is_watched(const struct pq_device *device, const struct layer_submission *submission)
{
	pthread_mutex_lock(&lock);

	bool is_watched = find_queue(device, submission);
	pthread_mutex_unlock(&lock);
	return is_watched;
}

void
compute_add(const struct pq_device *device, const struct layer_submission *submission,
	    const struct pq_batch_record *batch)
{
	pthread_mutex_lock(&lock);

	struct compute_queue *queue = find_queue(device, submission);
	if (queue)
		queue->entries[queue->count++ % CAPACITY] =
			(struct entry){ batch->submitted_ns, .is_settled = batch->gap };
	pthread_mutex_unlock(&lock);
}

void
compute_settle(const struct bracket_finished *finished)
{
	pthread_mutex_lock(&lock);
	for (struct compute_queue *queue = queues; queue; queue = queue->next) {
		queue->settled_count =
			MAX(queue->settled_count, queue->count - MIN(queue->count, CAPACITY));
		while (queue->settled_count < queue->count &&
		       queue->entries[queue->settled_count % CAPACITY].is_settled)
			queue->settled_count++;

		struct entry *entry = &queue->entries[queue->settled_count % CAPACITY];
		if (entry->submitted_ns == finished->batch.submitted_ns)
			*entry = (struct entry){
				.submitted_ns = entry->submitted_ns,
				.is_settled = true,
				.has_time = !finished->batch.gap,
				.context_ticks =
					finished->context_ticks[1] - finished->context_ticks[0],
				.ticks = { finished->ticks[0], finished->ticks[1] },
				.calls = finished->calls,
			};
	}
	pthread_mutex_unlock(&lock);
}

static uint64_t
to_cpu_ns(const struct compute_queue *queue, uint64_t ticks)
{
	const struct pq_clock_point *clock = &queue->clock;
	uint64_t origin = clock->command_ticks + OA_TIMESTAMP_MASK + 1;

	return oa_project(clock->cpu_ns, origin, oa_extend_near(origin, ticks, OA_TIMESTAMP_MASK),
			  NS_PER_S, queue->device->command_timestamp_hz);
}

/* 0 unless the context has a clock, which ran for no longer than @whole_ns, and cannot have
 * wrapped. */
static uint64_t
get_running_ns(const struct pq_device *device, const struct entry *entry, uint64_t whole_ns)
{
	uint64_t hz = pq_device_get_context_hz(device);
	uint64_t running_ns = scale_u64(entry->context_ticks, NS_PER_S, hz);

	return whole_ns < scale_u64(UINT32_MAX, NS_PER_S, hz) &&
			       running_ns < whole_ns + whole_ns / 1000 + 1000
		       ? MIN(running_ns, whole_ns)
		       : 0;
}

/* An idle engine runs the opening bracket at once, and then waits for the batch, and for the other.
 */
static struct compute_time
measure(const struct compute_queue *queue, const struct entry *entry)
{
	const struct bracket_calls *calls = &entry->calls;
	uint64_t opened_ns = to_cpu_ns(queue, entry->ticks[0]);
	uint64_t closed_ns = MAX(to_cpu_ns(queue, entry->ticks[1]), opened_ns);
	uint64_t running_ns = get_running_ns(queue->device, entry, closed_ns - opened_ns);

	if (running_ns)
		return (struct compute_time){ entry->submitted_ns,
					      MAX(MIN(closed_ns - running_ns, calls->returned_ns),
						  MAX(opened_ns, entry->submitted_ns)),
					      running_ns };

	uint64_t start_ns = MAX(opened_ns, MIN(calls->entered_ns - SLACK_NS, closed_ns));
	uint64_t idle_ns = closed_ns < calls->closed_ns + SLACK_NS
				   ? closed_ns - start_ns
				   : calls->returned_ns - MIN(calls->returned_ns, start_ns);
	return (struct compute_time){ entry->submitted_ns, MAX(start_ns, entry->submitted_ns),
				      closed_ns - start_ns, idle_ns };
}

/* Needs the lock. */
static int
add_up(const struct compute_queue *queue, uint64_t first, uint64_t end, struct compute_time *time)
{
	if (!end || queue->count - first > CAPACITY)
		return -ENODATA;
	*time = (struct compute_time){ 0 };
	while (end-- > first) {
		const struct entry *entry = &queue->entries[end % CAPACITY];

		if (!entry->has_time)
			return entry->is_settled ? -ENODATA : -EAGAIN;

		struct compute_time later = *time;
		*time = measure(queue, entry);
		time->gpu_ns += later.gpu_ns;
		time->idle_ns += later.idle_ns;
	}
	return 0;
}

int
compute_queue_read(struct compute_queue *queue, uint64_t first, uint64_t end,
		   struct compute_time *time)
{
	layer_drm_pause();
	bracket_collect();

	bool has_clock = monotonic_ns() - queue->clock.cpu_ns <= CORRELATION_INTERVAL_NS ||
			 pq_clock_correlate(queue->device, &queue->clock) == 0;
	layer_drm_resume();
	pthread_mutex_lock(&lock);

	int ret = has_clock ? add_up(queue, first, end, time) : -ENODATA;
	pthread_mutex_unlock(&lock);
	return ret;
}
