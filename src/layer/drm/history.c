#include "layer/drm/history.h"

#include "layer/layer.h"

/* Two for each span that can await its time. */
#define CAPACITY 16384

struct entry {
	uint64_t submitted_ns;
	const uint64_t *live_ticks; /* or NULL, once they have been copied */
	uint32_t ticks[2];
	bool has_ticks; /* both */
};

struct history {
	struct history *next;
	const struct pq_device *device;
	struct pq_kernel_target target;
	uint64_t count;
	uint64_t first_live, first_wanted; /* no entry before them is */
	struct entry entries[CAPACITY];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct history *histories;

static void
forget_parents(void)
{
	pthread_mutex_init(&lock, NULL);
	histories = NULL;
}

LAYER_AT_FORK(forget_parents)

struct history *
history_open(const struct pq_device *device, const struct pq_kernel_target *target)
{
	struct history *history = calloc(1, sizeof(*history));

	if (!history)
		return NULL;
	history->device = device;
	history->target = *target;
	pthread_mutex_lock(&lock);
	history->next = histories;
	histories = history;
	pthread_mutex_unlock(&lock);
	return history;
}

void
history_close(struct history *history)
{
	pthread_mutex_lock(&lock);
	for (struct history **link = &histories; *link; link = &(*link)->next) {
		if (*link == history) {
			*link = history->next;
			break;
		}
	}
	pthread_mutex_unlock(&lock);
	free(history);
}

static struct entry *
get(struct history *history, uint64_t index)
{
	return &history->entries[index % CAPACITY];
}

static uint64_t
get_oldest(const struct history *history)
{
	return history->count - MIN(history->count, CAPACITY);
}

void
history_add(const struct pq_device *device, const struct pq_kernel_target *target,
	    const struct pq_batch_record *batch, const uint64_t *ticks)
{
	pthread_mutex_lock(&lock);
	for (struct history *history = histories; history; history = history->next) {
		if (history->device == device && target->context == history->target.context &&
		    target->engine == history->target.engine)
			*get(history, history->count++) =
				(struct entry){ batch->submitted_ns, ticks };
	}
	pthread_mutex_unlock(&lock);
}

void
history_settle(uint64_t submitted_ns)
{
	pthread_mutex_lock(&lock);
	for (struct history *history = histories; history; history = history->next) {
		history->first_live = MAX(history->first_live, get_oldest(history));
		while (history->first_live < history->count &&
		       !get(history, history->first_live)->live_ticks)
			history->first_live++;

		struct entry *entry = get(history, history->first_live);
		const uint64_t *ticks = entry->live_ticks;
		if (ticks && entry->submitted_ns == submitted_ns)
			*entry = (struct entry){ submitted_ns,
						 NULL,
						 { (uint32_t)ticks[0], (uint32_t)ticks[1] },
						 history_has_landed(ticks) &&
							 history_has_landed(ticks + 1) };
	}
	pthread_mutex_unlock(&lock);
}

void
history_drop(uint64_t submitted_ns)
{
	pthread_mutex_lock(&lock);
	for (struct history *history = histories; history; history = history->next) {
		if (history->count &&
		    get(history, history->count - 1)->submitted_ns == submitted_ns)
			*get(history, --history->count) = (struct entry){ 0 };
		history->first_live = MIN(history->first_live, history->count);
		history->first_wanted = MIN(history->first_wanted, history->count);
	}
	pthread_mutex_unlock(&lock);
}

/* A batch that has not closed yet is the one that runs, since the timestamp has been written. */
static bool
holds(const struct entry *entry, uint32_t ticks)
{
	const uint64_t *live = entry->live_ticks;

	if (live ? !history_has_landed(live) : !entry->has_ticks)
		return false;

	uint32_t opened = live ? (uint32_t)live[0] : entry->ticks[0];
	uint32_t span = !live			       ? entry->ticks[1] - opened
			: history_has_landed(live + 1) ? (uint32_t)live[1] - opened
						       : INT32_MAX;
	return ticks - opened <= span;
}

/* The count if there is none. */
static uint64_t
find_holder(struct history *history, uint64_t index, uint32_t ticks)
{
	while (index < history->count && !holds(get(history, index), ticks))
		index++;
	return index;
}

static struct capture_submission
find(struct history *history, const struct history_work *work)
{
	history->first_wanted = MAX(history->first_wanted, get_oldest(history));
	while (history->first_wanted < history->count &&
	       get(history, history->first_wanted)->submitted_ns < work->begun_ns)
		history->first_wanted++;

	uint64_t first = find_holder(history, history->first_wanted, work->ticks[0]);
	uint64_t last = find_holder(history, first, work->ticks[1]);
	if (last == history->count)
		return (struct capture_submission){ .gap = PQ_CALL_BATCH_NO_BRACKETS };
	if (last > first + work->ends_batch)
		return (struct capture_submission){ .gap = PQ_CALL_BATCH_SPLIT };
	return (struct capture_submission){ get(history, first)->submitted_ns };
}

struct capture_submission
history_find(struct history *history, const struct history_work *work)
{
	pthread_mutex_lock(&lock);

	struct capture_submission found = find(history, work);
	pthread_mutex_unlock(&lock);
	return found;
}
