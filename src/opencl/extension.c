/* The functions of extensions, which a program gets by name from the driver. */
#include "capture/spool.h"
#include "opencl/hooks.h"
#include "opencl/kernel.h"
#include "opencl/pending.h"
#include "opencl/protocol.h"

typedef void (*any_function)(void);
typedef __typeof__(next.clEnqueueSVMMemcpy) memory_copier;

static _Atomic(any_function) set_pointer, copy_memory, create_commands, record_kernel,
	enqueue_commands;

/* In place of a record, each command buffer has the number of its kernels. */
static struct handles command_buffers = { .lock = PTHREAD_MUTEX_INITIALIZER };

static cl_int
hook_clSetKernelArgMemPointerINTEL(cl_kernel handle, cl_uint index, const void *pointer)
{
	return kernel_set_pointer((pointer_setter)set_pointer, handle, index, pointer);
}

static cl_int
hook_clEnqueueMemcpyINTEL(cl_command_queue queue, cl_bool blocks, void *to, const void *from,
			  size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
	cl_int error = ((memory_copier)copy_memory)(queue, blocks, to, from, size, wait_count,
						    waits, event);

	if (blocks)
		pending_collect(true);
	return error;
}

/* cl_khr_command_buffer is provisional, and its types have changed their names. */
static void *
hook_clCreateCommandBufferKHR(cl_uint count, const cl_command_queue *queues, const void *properties,
			      cl_int *error)
{
	__typeof__(&hook_clCreateCommandBufferKHR) below = (__typeof__(below))create_commands;
	void *commands = below(count, queues, properties, error);

	handles_remove(&command_buffers, commands);
	return commands;
}

static cl_int
hook_clCommandNDRangeKernelKHR(void *commands, cl_command_queue queue, const void *properties,
			       cl_kernel kernel, cl_uint dimensions, const size_t *offset,
			       const size_t *global, const size_t *local, cl_uint wait_count,
			       const cl_uint *waits, cl_uint *point, void *handle)
{
	__typeof__(&hook_clCommandNDRangeKernelKHR) below = (__typeof__(below))record_kernel;
	cl_int error = below(commands, queue, properties, kernel, dimensions, offset, global, local,
			     wait_count, waits, point, handle);
	uintptr_t count = (uintptr_t)handles_find(&command_buffers, commands);

	if (!error && !handles_add(&command_buffers, commands, (void *)(count + 1)))
		pending_leave_out();
	return error;
}

/* Its kernels have no events to be timed by, so they count as missing. */
static cl_int
hook_clEnqueueCommandBufferKHR(cl_uint count, cl_command_queue *queues, void *commands,
			       cl_uint wait_count, const cl_event *waits, cl_event *event)
{
	__typeof__(&hook_clEnqueueCommandBufferKHR) below = (__typeof__(below))enqueue_commands;
	cl_int error = below(count, queues, commands, wait_count, waits, event);
	uintptr_t kernel_count = error ? 0 : (uintptr_t)handles_find(&command_buffers, commands);

	if (kernel_count)
		layer_say("the kernels in a command buffer run unchanged, and are not timed");
	while (kernel_count--)
		pq_spool_add(LAUNCH_ENQUEUEING, NULL, 0, NULL, 0);
	return error;
}

/*
 * Only the first platform's function is taken over. On a second, a twin lacks its argument, so the
 * kernel runs unchanged, and launches are collected at a later call.
 */
static void *
take_over(void *address, _Atomic(any_function) *below, any_function hook)
{
	any_function function, known = NULL;

	memcpy(&function, &address, sizeof(function));
	if (atomic_compare_exchange_strong(below, &known, function) || known == function)
		memcpy(&address, &hook, sizeof(address));
	return address;
}

void *
hook_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
#define HOOK(name, below)                                                                          \
	{                                                                                          \
#name, &(below), (any_function)hook_##name                                         \
	}
	static const struct {
		const char *name;
		_Atomic(any_function) *below;
		any_function hook;
	} hooks[] = {
		HOOK(clSetKernelArgMemPointerINTEL, set_pointer),
		HOOK(clEnqueueMemcpyINTEL, copy_memory),
		HOOK(clCreateCommandBufferKHR, create_commands),
		HOOK(clCommandNDRangeKernelKHR, record_kernel),
		HOOK(clEnqueueCommandBufferKHR, enqueue_commands),
	};
	void *address = next.clGetExtensionFunctionAddressForPlatform(platform, name);

	for (size_t i = 0; address && i < ARRAY_SIZE(hooks); i++) {
		if (strcmp(name, hooks[i].name) == 0)
			return take_over(address, hooks[i].below, hooks[i].hook);
	}
	return address;
}
