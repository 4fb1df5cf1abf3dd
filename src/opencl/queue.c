#include "opencl/queue.h"

#include <stdatomic.h>

#include "opencl/hooks.h"

/* Events outlive their queue's last reference, so a record stays until its handle is used again. */
static struct handles queues = { .lock = PTHREAD_MUTEX_INITIALIZER };
static atomic_uint queue_count;

struct queue *
queue_find(cl_command_queue handle)
{
	return handles_find(&queues, handle);
}

static cl_command_queue
add_queue(const struct queue *made)
{
	struct queue *queue = made->handle ? queue_find(made->handle) : NULL;

	if (made->handle && !queue) {
		queue = calloc(1, sizeof(*queue));
		if (queue && !handles_add(&queues, made->handle, queue)) {
			free(queue);
			queue = NULL;
		}
	}
	if (queue) {
		*queue = *made;
		queue->number = ++queue_count;
	}
	return made->handle;
}

static bool
needs_profiling(cl_command_queue_properties bits)
{
	return settings.is_recording && !(bits & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

cl_command_queue
hook_clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties bits,
			  cl_int *error)
{
	struct queue queue = { .hides_profiling = needs_profiling(bits) };

	if (queue.hides_profiling)
		bits |= CL_QUEUE_PROFILING_ENABLE;
	queue.handle = next.clCreateCommandQueue(context, device, bits, error);
	return add_queue(&queue);
}

cl_command_queue
hook_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
					const cl_queue_properties *list, cl_int *error)
{
	struct queue queue = { 0 };
	cl_queue_properties changed[ARRAY_SIZE(queue.properties) + 2] = { CL_QUEUE_PROPERTIES };
	size_t count = 0, changed_count = 2;

	for (; list && list[count] && count + 3 <= ARRAY_SIZE(queue.properties); count += 2) {
		if (list[count] == CL_QUEUE_PROPERTIES) {
			changed[1] = list[count + 1];
		} else {
			changed[changed_count++] = list[count];
			changed[changed_count++] = list[count + 1];
		}
	}
	queue.hides_profiling = needs_profiling(changed[1]) && (!list || !list[count]);
	if (list) {
		queue.property_bytes = (count + 1) * sizeof(*list);
		memcpy(queue.properties, list, queue.property_bytes);
	}
	changed[1] |= CL_QUEUE_PROFILING_ENABLE;
	queue.handle = next.clCreateCommandQueueWithProperties(
		context, device, queue.hides_profiling ? changed : list, error);
	return add_queue(&queue);
}

cl_int
hook_clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name, size_t room,
			   void *out, size_t *size)
{
	const struct queue *queue = queue_find(handle);
	bool hides = queue && queue->hides_profiling;

	if (hides && name == CL_QUEUE_PROPERTIES_ARRAY &&
	    !next.clGetCommandQueueInfo(handle, name, 0, NULL, &(size_t){ 0 }))
		return info_answer(queue->properties, queue->property_bytes, room, out, size);

	cl_int error = next.clGetCommandQueueInfo(handle, name, room, out, size);
	if (hides && !error && out && name == CL_QUEUE_PROPERTIES)
		*(cl_command_queue_properties *)out &=
			~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
	return error;
}
