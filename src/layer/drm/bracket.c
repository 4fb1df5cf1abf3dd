#include "layer/drm/bracket.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/thread.h"
#include "layer/drm/compute.h"
#include "layer/drm/history.h"
#include "layer/drm/hook.h"
#include "layer/drm/lane.h"
#include "layer/layer.h"
#include "util/thread.h"

#define COLLECT_PERIOD_NS (4 * NS_PER_MS)

/* How long to wait for brackets at exit, and before the driver takes away what they need. */
#define EXIT_PATIENCE_NS (2 * NS_PER_S)
#define CONTEXT_PATIENCE_NS (20 * NS_PER_MS)
#define SPACE_PATIENCE_NS (60 * NS_PER_S)

#define TURN_NAP_NS 5000000
#define TURN_NAPS 10

enum turn {
	TURN_FREE,
	TURN_TAKEN,
	TURN_AWAITED,
};

/* Guards `state`. It is never held while a batch is submitted or awaited: each lane has a lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct {
	struct lane *lanes;
	uint64_t last_submitted_ns;
	bool is_named, has_thread, has_new_batch, has_told_other_gpu;
} state;

/* The parent's lanes stay the parent's: the child neither collects nor frees them. */
static void
start_afresh(void)
{
	pthread_mutex_init(&lock, NULL);
	pthread_cond_init(&has_work, NULL);
	memset(&state, 0, sizeof(state));
	lanes_forget();
}

LAYER_AT_FORK(start_afresh)

static bool
lock_within(pthread_mutex_t *mutex, uint64_t patience_ns)
{
	uint64_t until_ns = clock_read_ns(CLOCK_REALTIME) + patience_ns;
	const struct timespec limit = { (time_t)(until_ns / NS_PER_S),
					(long)(until_ns % NS_PER_S) };

	return pthread_mutex_timedlock(mutex, &limit) == 0;
}

/* Lets go of @lane, and holds the one after it; given NULL, the first. A lane that is held stays.
 */
static struct lane *
step(struct lane *lane)
{
	pthread_mutex_lock(&lock);

	struct lane **link = &state.lanes, *next = lane ? lane->next : state.lanes;
	bool is_done = lane && !--lane->holders && lane->is_ended && !lane->flights.count;
	if (next)
		next->holders++;
	while (is_done && *link != lane)
		link = &(*link)->next;
	if (is_done)
		*link = next;
	pthread_mutex_unlock(&lock);
	if (is_done)
		lane_destroy(lane);
	return next;
}

/* Returns whether any batch may still be in flight. */
static bool
collect(bool asks_kernel)
{
	bool has_flights = false;

	for (struct lane *lane = step(NULL); lane; lane = step(lane)) {
		if (pthread_mutex_trylock(&lane->lock)) {
			has_flights = true;
			continue;
		}
		lane_collect(lane, asks_kernel);
		has_flights |= lane->flights.count != 0;
		pthread_mutex_unlock(&lane->lock);
	}
	return has_flights;
}

/* For a program that makes no further call, and then crashes or executes another. */
static void *
keep_collecting(void *unused)
{
	const struct timespec nap = { 0, COLLECT_PERIOD_NS };

	layer_drm_pause();
	for (;;) {
		nanosleep(&nap, NULL);

		bool has_flights = collect(true);
		pthread_mutex_lock(&lock);
		if (!has_flights && !state.has_new_batch)
			pthread_cond_wait(&has_work, &lock);
		state.has_new_batch = false;
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

/* This and the next three need the lock. */
static void
wake_thread(void)
{
	pthread_t thread;

	state.has_new_batch = true;
	if (state.has_thread) {
		pthread_cond_signal(&has_work);
		return;
	}
	state.has_thread = !thread_start_in_background(&thread, keep_collecting, NULL);
	if (state.has_thread)
		pthread_detach(thread);
}

/* The thread that submits may have a name of its own, so ask for the process's. */
static void
name_process(void)
{
	struct pq_process_record process = { .process = capture_get_process_id() };

	if (state.is_named)
		return;
	memcpy(process.name, program_invocation_short_name,
	       strnlen(program_invocation_short_name, sizeof(process.name)));
	state.is_named = pq_spool_add(PQ_RECORD_PROCESS | PQ_RECORD_KEEP, &process, sizeof(process),
				      NULL, 0);
}

static struct lane *
hold_lane(struct pq_device *device, const struct layer_submission *submission,
	  const struct capture_settings *control)
{
	const struct pq_kernel_target *target = &submission->target;
	struct lane **link = &state.lanes, *lane;

	for (; (lane = *link); link = &lane->next) {
		if (lane->device == device && !lane->is_ended &&
		    lane->target.context == target->context &&
		    lane->target.engine == target->engine &&
		    lane->target.relocates == target->relocates)
			break;
	}
	if (!lane)
		lane = *link = lane_create(device, submission, control);
	if (lane)
		lane->holders++;
	return lane;
}

static bool
is_followed(const struct pq_device *device, const struct capture_settings *control)
{
	/* A GPU that cannot be opened may be the one, so its batches count as missed. */
	if (!device ||
	    strncmp(device->pci_address, control->pci_address, sizeof(control->pci_address)) == 0)
		return true;
	if (!state.has_told_other_gpu)
		state.has_told_other_gpu = pq_spool_add(BRACKET_OTHER_GPU, device->pci_address,
							strlen(device->pci_address), NULL, 0);
	return false;
}

/* The time of submission also names the batch. */
static void
announce(struct bracket *bracket, const struct layer_submission *submission)
{
	bracket->batch = (struct pq_batch_record){
		.process = capture_get_process_id(),
		.thread = capture_get_thread_id(),
		.context = submission->target.context,
		.engine_class = submission->engine.class,
		.engine_instance = submission->engine.instance,
		.submitted_ns = monotonic_ns(),
	};
	pthread_mutex_lock(&lock);
	state.last_submitted_ns = MAX(bracket->batch.submitted_ns, state.last_submitted_ns + 1);
	bracket->batch.submitted_ns = state.last_submitted_ns;
	if (bracket->is_announced)
		name_process();
	pthread_mutex_unlock(&lock);
	if (bracket->is_announced)
		pq_spool_add(BRACKET_SUBMITTING, &bracket->batch, sizeof(bracket->batch), NULL, 0);
}

/*
 * Keeps the command's other threads and processes from submitting between a batch and its brackets.
 * It waits for at most 50 ms, as the turn's holder may be stopped, dead or held up by the kernel.
 */
static void
take_turn(void)
{
	const struct timespec nap = { 0, TURN_NAP_NS };
	uint32_t *turn = &capture_get_block()->turn, expected = TURN_FREE;

	if (__atomic_compare_exchange_n(turn, &expected, TURN_TAKEN, false, __ATOMIC_ACQUIRE,
					__ATOMIC_RELAXED))
		return;
	for (unsigned int naps = 0;
	     __atomic_exchange_n(turn, TURN_AWAITED, __ATOMIC_ACQUIRE) != TURN_FREE &&
	     naps < TURN_NAPS;)
		naps += syscall(SYS_futex, turn, FUTEX_WAIT, TURN_AWAITED, &nap) &&
			errno != EAGAIN && errno != EINTR;
}

static void
give_turn(void)
{
	uint32_t *turn = &capture_get_block()->turn;

	if (__atomic_exchange_n(turn, TURN_FREE, __ATOMIC_RELEASE) == TURN_AWAITED)
		syscall(SYS_futex, turn, FUTEX_WAKE, 1);
}

/* Leaves the turn taken if it succeeds. */
static bool
submit_opening(struct bracket *bracket, const struct layer_submission *submission)
{
	if (!lane_prepare(bracket->lane, &bracket->batch, bracket->is_announced))
		return false;
	take_turn();
	if (lane_open(bracket->lane, submission))
		return true;
	give_turn();
	return false;
}

static void
open_bracket(struct bracket *bracket, int fd, const struct layer_submission *submission)
{
	static const struct capture_settings times_alone = { .bracket_mode = BRACKET_TIMES };
	bool is_wanted = capture_wants(CAPTURE_BRACKETS);

	*bracket = (struct bracket){ submission };

	/* Once the recorder no longer listens, its OA stream ends. */
	if ((!is_wanted && !compute_is_in_use()) || !capture_is_heard())
		return;

	const struct capture_settings *control = &capture_get_block()->settings;
	struct pq_device *device = layer_device_get(fd);
	bool is_watched = compute_is_watched(device, submission);
	pthread_mutex_lock(&lock);
	bracket->is_announced = is_wanted && is_followed(device, control);
	bracket->device = bracket->is_announced || is_watched ? device : NULL;
	if (bracket->device && !submission->engine.obstacle)
		bracket->lane = hold_lane(device, submission,
					  bracket->is_announced ? control : &times_alone);
	pthread_mutex_unlock(&lock);
	if (!bracket->is_announced && !is_watched)
		return;

	if (bracket->lane)
		pthread_mutex_lock(&bracket->lane->lock);
	announce(bracket, submission);
	if (!bracket->lane || !submit_opening(bracket, submission))
		bracket->batch.gap = submission->engine.obstacle ? submission->engine.obstacle
								 : PQ_BATCH_NO_RESOURCES;
	history_add(device, &submission->target, &bracket->batch,
		    bracket->batch.gap ? NULL : lane_get_ticks(bracket->lane));
}

void
bracket_open(struct bracket *bracket, int fd, const struct layer_submission *submission)
{
	uint64_t start_ns = monotonic_ns();

	open_bracket(bracket, fd, submission);
	capture_thread_claim(start_ns);
}

void
bracket_close(struct bracket *bracket, bool was_submitted)
{
	uint64_t start_ns = monotonic_ns();
	const struct bracket_finished untouched = { .batch = bracket->batch };

	if (bracket->lane && !bracket->batch.gap) {
		lane_close(bracket->lane, was_submitted);
		give_turn();
	}
	if (bracket->device && was_submitted)
		compute_add(bracket->device, bracket->submission, &bracket->batch);
	if (bracket->is_announced && !was_submitted) {
		history_drop(bracket->batch.submitted_ns);
		pq_spool_add(BRACKET_REFUSED, &bracket->batch, sizeof(bracket->batch), NULL, 0);
	} else if (bracket->is_announced && bracket->batch.gap) {
		pq_spool_add(BRACKET_FINISHED, &untouched,
			     offsetof(struct bracket_finished, snapshots), NULL, 0);
	}
	if (bracket->lane) {
		pthread_mutex_unlock(&bracket->lane->lock);
		pthread_mutex_lock(&lock);
		bracket->lane->holders--;
		wake_thread();
		pthread_mutex_unlock(&lock);
	}
	capture_thread_claim(start_ns);
}

static bool
may_have_lanes(void)
{
	return capture_wants(CAPTURE_BRACKETS) || compute_is_in_use();
}

void
bracket_collect(void)
{
	if (may_have_lanes())
		collect(false);
}

static void
settle(struct lane *lane, uint64_t until_ns)
{
	uint64_t now_ns = monotonic_ns();

	if (!lock_within(&lane->lock, until_ns - MIN(now_ns, until_ns)))
		return;
	for (lane_collect(lane, true); lane->flights.count && (now_ns = monotonic_ns()) < until_ns;
	     lane_collect(lane, true))
		lane_wait(lane, until_ns - now_ns);
	pthread_mutex_unlock(&lane->lock);
}

/* Ends the lanes of a context, or with @context NULL of an address space. */
static void
end_lanes(int fd, const uint32_t *context, uint32_t space, uint64_t patience_ns)
{
	struct lane *lane = may_have_lanes() ? step(NULL) : NULL;
	const struct pq_device *device = lane ? layer_device_get(fd) : NULL;

	for (; lane; lane = step(lane)) {
		if (lane->device == device &&
		    (context ? lane->target.context == *context : lane->target.vm == space)) {
			settle(lane, monotonic_ns() + patience_ns);
			pthread_mutex_lock(&lock);
			lane->is_ended = true;
			pthread_mutex_unlock(&lock);
		}
	}
}

/* xe kills what a destroyed queue has left, and the driver waits only for its own batches. */
void
bracket_end_context(int fd, uint32_t context)
{
	end_lanes(fd, &context, 0, CONTEXT_PATIENCE_NS);
}

void
bracket_leave_space(int fd, uint32_t space)
{
	end_lanes(fd, NULL, space, SPACE_PATIENCE_NS);
}

/* A signal handler may call exit() while its own thread holds a lock, hence the time limits. */
__attribute__((destructor)) static void
collect_last_batches(void)
{
	uint64_t until_ns = monotonic_ns() + EXIT_PATIENCE_NS;

	if (!may_have_lanes() || !lock_within(&lock, EXIT_PATIENCE_NS))
		return;
	pthread_mutex_unlock(&lock);
	layer_drm_pause();
	for (struct lane *lane = step(NULL); lane; lane = step(lane))
		settle(lane, until_ns);
	layer_drm_resume();
}
