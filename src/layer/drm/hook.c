#include "layer/drm/hook.h"

#include <drm.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "layer/drm/bracket.h"
#include "layer/layer.h"

/* Other threads submit too. Only the queue that we are after gets a batch in every round. */
#define MAX_ROUNDS 256
#define MAX_QUEUES 256

static const struct layer_kernel *const kernels[] = { &layer_i915, &layer_xe };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t search_lock = PTHREAD_MUTEX_INITIALIZER;
static struct layer_queue queues[MAX_QUEUES]; /* one with no submission is free */
static uint64_t submission_count;
static _Thread_local unsigned int pause_depth;
_Thread_local uint64_t layer_thread_submissions;

/* It only grows, at its head, so it can be read without devices_lock. */
static struct known_device {
	struct pq_device *device;
	struct known_device *next;
} * _Atomic devices;

void
layer_drm_pause(void)
{
	pause_depth++;
}

void
layer_drm_resume(void)
{
	pause_depth--;
}

static void
reset_locks(void)
{
	pthread_mutex_init(&lock, NULL);
	pthread_mutex_init(&devices_lock, NULL);
	pthread_mutex_init(&search_lock, NULL);
}

LAYER_AT_FORK(reset_locks)

static bool
is_on(const struct layer_queue *queue, int fd, uint32_t context)
{
	return queue->last_submission && !queue->is_destroyed && queue->fd == fd &&
	       queue->target.context == context;
}

/* A queue to which no batch may be added is not kept, so nobody finds it. */
static void
note_submission(int fd, const struct layer_submission *submission)
{
	const struct pq_kernel_target *target = &submission->target;
	struct layer_queue *found = NULL, *unused = NULL;

	for (struct layer_queue *queue = queues; queue < queues + MAX_QUEUES; queue++) {
		bool is_sibling = is_on(queue, fd, queue->target.context);

		if (is_sibling && !submission->engine.obstacle &&
		    layer_is_compute_of(&queue->target, submission)) {
			queue->compute = *submission;
			queue->compute_submissions++;
		} else if (is_sibling && layer_is_beside(&queue->target, target)) {
			queue->side_submissions++;
		} else if (is_on(queue, fd, target->context)) {
			found = queue;
		} else if (!unused && !queue->references &&
			   (!queue->last_submission || queue->is_destroyed)) {
			unused = queue;
		}
	}
	if (found)
		found->last_submission = ++submission_count;
	else if (unused && !submission->engine.obstacle)
		*unused = (struct layer_queue){ .fd = fd,
						.target = *target,
						.last_submission = ++submission_count };
}

static int
pass_batch(int fd, unsigned long request, void *argument, const struct layer_submission *submission)
{
	struct bracket bracket;

	bracket_open(&bracket, fd, submission);

	int ret = layer_next_ioctl(fd, request, argument);
	int error = errno;
	bracket_close(&bracket, ret == 0);
	if (ret == 0) {
		layer_thread_submissions++;
		pthread_mutex_lock(&lock);
		note_submission(fd, submission);
		pthread_mutex_unlock(&lock);
	}
	errno = error;
	return ret;
}

static void
end_context(int fd, uint32_t context)
{
	bracket_end_context(fd, context);
	pthread_mutex_lock(&lock);
	for (struct layer_queue *queue = queues; queue < queues + MAX_QUEUES; queue++)
		queue->is_destroyed |= is_on(queue, fd, context);
	pthread_mutex_unlock(&lock);
}

static int
pass_on(int fd, unsigned long request, void *argument)
{
	struct layer_submission submission;
	uint32_t id;

	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
		const struct layer_kernel *kernel = kernels[i];

		if (kernel->get_submission(fd, request, argument, &submission))
			return pass_batch(fd, request, argument, &submission);
		if (kernel->get_destroyed(request, argument, &id))
			end_context(fd, id);
		if (kernel->takes_addresses && kernel->takes_addresses(fd, request, argument, &id))
			bracket_leave_space(fd, id);
		kernel->forget(fd, request, argument);
	}
	return layer_next_ioctl(fd, request, argument);
}

/* The library calls on these with its locks held, and collecting takes the same. */
static bool
is_own_descriptor(int fd)
{
	for (const struct known_device *known = devices; known; known = known->next) {
		if (known->device->fd == fd)
			return true;
	}
	return false;
}

static int
watch(int fd, unsigned long request, void *argument)
{
	int saved = errno;

	layer_drm_pause();

	int ret = pass_on(fd, request, argument);
	if (ret < 0)
		saved = errno;
	for (size_t i = 0; ret == 0 && i < ARRAY_SIZE(kernels); i++)
		kernels[i]->observe(fd, request, argument);
	if (!is_own_descriptor(fd))
		bracket_collect();
	layer_drm_resume();
	errno = saved;
	return ret;
}

EXPORT int
ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	va_start(args, request);
	void *argument = va_arg(args, void *);
	va_end(args);

	if (_IOC_TYPE(request) != DRM_IOCTL_BASE || !argument || pause_depth)
		return layer_next_ioctl(fd, request, argument);
	return watch(fd, (uint32_t)request, argument);
}

#if __TIMESIZE == 32 && !defined(__USE_TIME_BITS64)
/* What a 32-bit driver that was built with 64-bit time calls. In glibc the two are one function. */
EXPORT int
layer_ioctl_time64(int fd, unsigned long request, ...) __asm__("__ioctl_time64")
	__attribute__((alias("ioctl"), nothrow, leaf));
#endif

static struct layer_queue *
search(void (*submit)(void *user), void *user)
{
	uint64_t before[MAX_QUEUES];
	bool is_ruled_out[MAX_QUEUES] = { false };

	for (int round = 0; round < MAX_ROUNDS; round++) {
		struct layer_queue *candidate = NULL;
		size_t candidates = 0;

		pthread_mutex_lock(&lock);
		for (size_t i = 0; i < MAX_QUEUES; i++)
			before[i] = queues[i].is_destroyed ? 0 : queues[i].last_submission;
		pthread_mutex_unlock(&lock);
		submit(user);
		pthread_mutex_lock(&lock);
		for (size_t i = 0; i < MAX_QUEUES; i++) {
			is_ruled_out[i] |=
				queues[i].is_destroyed || queues[i].last_submission == before[i];
			if (!is_ruled_out[i]) {
				candidate = &queues[i];
				candidates++;
			}
		}
		/* With a context that is not Intel's, one round could be another thread's. */
		bool is_settled = candidates == 0 || (candidates == 1 && round >= 2);
		if (is_settled && candidate)
			candidate->references++;
		pthread_mutex_unlock(&lock);
		if (is_settled)
			return candidate;
	}
	return NULL;
}

/* Two searches at once would each see the other's queue get a batch in every round. */
struct layer_queue *
layer_queue_find(void (*submit)(void *user), void *user)
{
	pthread_mutex_lock(&search_lock);

	struct layer_queue *queue = search(submit, user);
	pthread_mutex_unlock(&search_lock);
	return queue;
}

void
layer_queue_put(struct layer_queue *queue)
{
	pthread_mutex_lock(&lock);
	if (queue)
		queue->references--;
	pthread_mutex_unlock(&lock);
}

struct layer_queue
layer_queue_read(const struct layer_queue *queue)
{
	pthread_mutex_lock(&lock);

	struct layer_queue copy = *queue;
	pthread_mutex_unlock(&lock);
	return copy;
}

/* A driver that has closed its descriptor may get the same number for another open file. */
static bool
is_same_file(const struct pq_device *device, int fd)
{
	long order = syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, fd, device->fd);

	if (order >= 0)
		return order == 0;

	/* Sandboxes forbid that call. This setting belongs to the open file, and DRM ignores it. */
	bool is_same = fcntl(device->fd, F_SETSIG, SIGIO) == 0 && fcntl(fd, F_GETSIG) == SIGIO;
	fcntl(device->fd, F_SETSIG, 0);
	return is_same;
}

static struct known_device *
add_device(int fd)
{
	struct known_device *known = layer_context() ? malloc(sizeof(*known)) : NULL;

	if (!known || pq_device_open_fd(layer_context(), fd, &known->device)) {
		free(known);
		return NULL;
	}
	known->next = devices;
	devices = known;
	return known;
}

struct pq_device *
layer_device_get(int fd)
{
	pthread_mutex_lock(&devices_lock);

	struct known_device *known = devices;
	while (known && !is_same_file(known->device, fd))
		known = known->next;
	if (!known)
		known = add_device(fd);
	pthread_mutex_unlock(&devices_lock);
	return known ? known->device : NULL;
}
