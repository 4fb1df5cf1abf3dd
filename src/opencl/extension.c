/* The functions of Intel's unified shared memory, which a program gets by name from the driver. */
#include "opencl/hooks.h"
#include "opencl/kernel.h"
#include "opencl/pending.h"

typedef void (*any_function)(void);
typedef __typeof__(next.clEnqueueSVMMemcpy) memory_copier;

static _Atomic(any_function) set_pointer, copy_memory;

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
	void *address = next.clGetExtensionFunctionAddressForPlatform(platform, name);

	if (address && strcmp(name, "clSetKernelArgMemPointerINTEL") == 0)
		return take_over(address, &set_pointer,
				 (any_function)hook_clSetKernelArgMemPointerINTEL);
	if (address && strcmp(name, "clEnqueueMemcpyINTEL") == 0)
		return take_over(address, &copy_memory, (any_function)hook_clEnqueueMemcpyINTEL);
	return address;
}
