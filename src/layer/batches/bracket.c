#include "layer/batches/bracket.h"

#include <signal.h>
#include <unistd.h>

#include "capture/spool.h"
#include "layer/batches/control.h"
#include "layer/batches/lane.h"
#include "layer/drm/hook.h"
#include "util/thread.h"

#define COLLECT_PERIOD_NS (4 * NS_PER_MS)

/* How long to wait for brackets at exit, and before the driver takes away what they need. */
#define EXIT_PATIENCE_NS (2 * NS_PER_S)
#define CONTEXT_PATIENCE_NS (20 * NS_PER_MS)
#define SPACE_PATIENCE_NS (60 * NS_PER_S)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct {
	ARRAY_OF(struct lane *) lanes;
	uint64_t last_submitted_ns;
	bool is_named, has_thread, has_told_other_gpu;
} state;

/* The parent's lanes stay the parent's: the child neither collects nor frees them. */
static void
start_afresh(void)
{
	pthread_mutex_init(&lock, NULL);
	pthread_cond_init(&has_work, NULL);
	memset(&state, 0, sizeof(state));
}

__attribute__((constructor)) static void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh);
}

/* Returns whether any batch is still in flight. */
static bool
collect(bool asks_kernel)
{
	bool has_flights = false;

	for (size_t i = state.lanes.count; i--;) {
		struct lane *lane = state.lanes.items[i];

		lane_collect(lane, asks_kernel);
		has_flights |= lane->flights.count != 0;
		if (lane->is_ended && !lane->flights.count) {
			lane_destroy(lane);
			array_erase(&state.lanes, i, 1);
		}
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
		pthread_mutex_lock(&lock);
		if (!collect(true))
			pthread_cond_wait(&has_work, &lock);
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void
wake_thread(void)
{
	pthread_t thread;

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
get_lane(struct pq_device *device, const struct layer_submission *submission,
	 const struct capture_settings *control)
{
	const struct pq_kernel_target *target = &submission->target;

	array_for_each(known, &state.lanes) {
		struct lane *lane = *known;

		if (lane->device == device && !lane->is_ended &&
		    lane->target.context == target->context &&
		    lane->target.engine == target->engine &&
		    lane->target.relocates == target->relocates)
			return lane;
	}

	struct lane *lane =
		array_reserve(&state.lanes, 1) ? lane_create(device, submission, control) : NULL;
	if (lane)
		state.lanes.items[state.lanes.count++] = lane;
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

/* Leaves the turn taken if it gives a lane. */
static struct lane *
submit_opening(struct pq_device *device, const struct layer_submission *submission,
	       const struct capture_settings *control, const struct pq_batch_record *batch)
{
	struct lane *lane = get_lane(device, submission, control);

	if (!lane || !lane_prepare(lane, batch))
		return NULL;
	bracket_take_turn();
	if (lane_open(lane, submission))
		return lane;
	bracket_give_turn();
	return NULL;
}

void
bracket_open(struct bracket *bracket, int fd, const struct layer_submission *submission)
{
	*bracket = (struct bracket){ .holds_lock = bracket_is_wanted() };
	if (!bracket->holds_lock)
		return;
	pthread_mutex_lock(&lock);

	const struct capture_settings *control = bracket_get_control();
	struct pq_device *device = control ? layer_device_get(fd) : NULL;
	if (!control || !is_followed(device, control))
		return;

	/* The time of submission also names the batch. */
	uint64_t now_ns = monotonic_ns();
	state.last_submitted_ns = MAX(now_ns, state.last_submitted_ns + 1);
	bracket->batch = (struct pq_batch_record){
		.process = capture_get_process_id(),
		.thread = capture_get_thread_id(),
		.context = submission->target.context,
		.engine_class = submission->engine.class,
		.engine_instance = submission->engine.instance,
		.submitted_ns = state.last_submitted_ns,
	};
	name_process();
	pq_spool_add(BRACKET_SUBMITTING, &bracket->batch, sizeof(bracket->batch), NULL, 0);
	bracket->is_announced = true;
	if (device && !submission->engine.obstacle)
		bracket->lane = submit_opening(device, submission, control, &bracket->batch);
	if (!bracket->lane)
		bracket->batch.gap = submission->engine.obstacle ? submission->engine.obstacle
								 : PQ_BATCH_NO_RESOURCES;
}

void
bracket_close(struct bracket *bracket, bool was_submitted)
{
	const struct bracket_finished untouched = { .batch = bracket->batch };

	if (bracket->lane) {
		lane_close(bracket->lane, was_submitted);
		bracket_give_turn();
		wake_thread();
	}
	if (bracket->is_announced && !was_submitted) {
		pq_spool_add(BRACKET_REFUSED, &bracket->batch, sizeof(bracket->batch), NULL, 0);
	} else if (bracket->batch.gap) {
		pq_spool_add(BRACKET_FINISHED, &untouched,
			     offsetof(struct bracket_finished, snapshots), NULL, 0);
	}
	if (bracket->holds_lock)
		pthread_mutex_unlock(&lock);
}

void
bracket_collect(void)
{
	if (bracket_is_wanted() && pthread_mutex_trylock(&lock) == 0) {
		collect(false);
		pthread_mutex_unlock(&lock);
	}
}

static void
settle(struct lane *lane, uint64_t until_ns)
{
	for (lane_collect(lane, true); lane->flights.count; lane_collect(lane, true)) {
		uint64_t now_ns = monotonic_ns();

		if (now_ns >= until_ns)
			return;
		lane_wait(lane, until_ns - now_ns);
	}
}

/* Ends the lanes of a context, or with @context NULL of an address space. */
static void
end_lanes(int fd, const uint32_t *context, uint32_t space, uint64_t patience_ns)
{
	if (!bracket_is_wanted())
		return;
	pthread_mutex_lock(&lock);

	const struct pq_device *device = state.lanes.count ? layer_device_get(fd) : NULL;
	array_for_each(known, &state.lanes) {
		struct lane *lane = *known;

		if (lane->device == device &&
		    (context ? lane->target.context == *context : lane->target.vm == space)) {
			settle(lane, monotonic_ns() + patience_ns);
			lane->is_ended = true;
		}
	}
	collect(false);
	pthread_mutex_unlock(&lock);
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

/* A signal handler may call exit() while its own thread holds the lock, hence the time limit. */
__attribute__((destructor)) static void
collect_last_batches(void)
{
	uint64_t until_ns = monotonic_ns() + EXIT_PATIENCE_NS;
	struct timespec limit;

	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec++;
	if (!bracket_is_wanted() || pthread_mutex_timedlock(&lock, &limit))
		return;
	layer_drm_pause();
	array_for_each(lane, &state.lanes)
		settle(*lane, until_ns);
	layer_drm_resume();
	pthread_mutex_unlock(&lock);
}
