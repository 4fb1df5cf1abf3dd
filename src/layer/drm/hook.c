#include "layer/drm/hook.h"

#include <dlfcn.h>
#include <drm.h>
#include <linux/kcmp.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "layer/layer.h"

/* Other threads submit too. Only the queue that we are after gets a batch in every round. */
#define MAX_ROUNDS 64
#define MAX_QUEUES 256

static const struct layer_kernel *const kernels[] = { &layer_i915 };

struct known_device {
	int fd;
	struct pq_device *device;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct layer_queue queues[MAX_QUEUES]; /* one with no submissions is free */
static _Thread_local unsigned int pause_depth;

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

static int
next_ioctl(int fd, unsigned long request, void *argument)
{
	static void *cached;
	void *next = __atomic_load_n(&cached, __ATOMIC_RELAXED);

	if (!next) {
		next = layer_real_dlsym(RTLD_NEXT, "ioctl");
		__atomic_store_n(&cached, next, __ATOMIC_RELAXED);
	}
	return LAYER_CAST(__typeof__(&ioctl), next)(fd, request, argument);
}

/* Drivers number their ioctls alike, so ask whose this one is. */
static bool
is_driven_by(int fd, const struct layer_kernel *kernel)
{
	char name[16] = "";
	struct drm_version version = { .name = name, .name_len = sizeof(name) - 1 };

	return next_ioctl(fd, DRM_IOCTL_VERSION, &version) == 0 && strcmp(name, kernel->name) == 0;
}

static bool
is_on(const struct layer_queue *queue, int fd, uint32_t context)
{
	return queue->submissions && !queue->is_destroyed && queue->fd == fd &&
	       queue->target.context == context;
}

static void
note_submission(int fd, const struct layer_kernel *kernel, const struct pq_kernel_target *target)
{
	struct layer_queue *found = NULL, *unused = NULL;

	for (struct layer_queue *queue = queues; queue < queues + MAX_QUEUES; queue++) {
		if (!is_on(queue, fd, target->context)) {
			if (!unused && !queue->references &&
			    (!queue->submissions || queue->is_destroyed))
				unused = queue;
		} else if (queue->target.engine == target->engine) {
			found = queue;
		} else {
			queue->side_submissions++;
		}
	}
	if (found)
		found->submissions++;
	else if (unused && is_driven_by(fd, kernel))
		*unused = (struct layer_queue){ .fd = fd, .target = *target, .submissions = 1 };
}

static void
watch(int fd, unsigned long request, const void *argument)
{
	struct pq_kernel_target target;
	uint32_t context;

	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
		if (kernels[i]->get_target(fd, request, argument, &target)) {
			pthread_mutex_lock(&lock);
			note_submission(fd, kernels[i], &target);
			pthread_mutex_unlock(&lock);
		} else if (kernels[i]->get_destroyed(request, argument, &context)) {
			pthread_mutex_lock(&lock);
			for (struct layer_queue *queue = queues; queue < queues + MAX_QUEUES;
			     queue++)
				queue->is_destroyed |= is_on(queue, fd, context);
			pthread_mutex_unlock(&lock);
		}
	}
}

EXPORT int
ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	va_start(args, request);
	void *argument = va_arg(args, void *);
	va_end(args);

	int ret = next_ioctl(fd, request, argument);
	if (ret == 0 && _IOC_TYPE(request) == DRM_IOCTL_BASE && !pause_depth)
		watch(fd, (uint32_t)request, argument);
	return ret;
}

struct layer_queue *
layer_queue_find(void (*submit)(void *user), void *user)
{
	uint64_t before[MAX_QUEUES];
	bool is_ruled_out[MAX_QUEUES] = { false };

	for (int round = 0; round < MAX_ROUNDS; round++) {
		struct layer_queue *candidate = NULL;
		size_t candidates = 0;

		pthread_mutex_lock(&lock);
		for (size_t i = 0; i < MAX_QUEUES; i++)
			before[i] = queues[i].is_destroyed ? 0 : queues[i].submissions;
		pthread_mutex_unlock(&lock);
		submit(user);
		pthread_mutex_lock(&lock);
		for (size_t i = 0; i < MAX_QUEUES; i++) {
			is_ruled_out[i] |=
				queues[i].is_destroyed || queues[i].submissions == before[i];
			if (!is_ruled_out[i]) {
				candidate = &queues[i];
				candidates++;
			}
		}
		/* A single round could be another thread's doing, beside a context that is not
		 * Intel's. */
		bool is_settled = candidates == 0 || (candidates == 1 && round >= 2);
		if (is_settled && candidate)
			candidate->references++;
		pthread_mutex_unlock(&lock);
		if (is_settled)
			return candidate;
	}
	return NULL;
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
is_same_file(const struct known_device *known, int fd)
{
	long order = syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, fd, known->device->fd);

	return order < 0 ? known->fd == fd : order == 0;
}

struct pq_device *
layer_device_get(int fd)
{
	static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
	static ARRAY_OF(struct known_device) devices;
	struct pq_device *device = NULL;

	pthread_mutex_lock(&devices_lock);
	array_for_each(known, &devices) {
		if (is_same_file(known, fd))
			device = known->device;
	}
	if (!device && layer_context() && array_reserve(&devices, 1) &&
	    pq_device_open_fd(layer_context(), fd, &device) == 0)
		devices.items[devices.count++] = (struct known_device){ fd, device };
	pthread_mutex_unlock(&devices_lock);
	return device;
}
