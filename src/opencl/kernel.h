/* Selected kernels. What the program sets on one is kept, to be set on its twin at a launch. */
#pragma once

#include "opencl/program.h"

struct kernel;

/* NULL unless it is selected. */
struct kernel *
kernel_find(cl_kernel handle);

typedef cl_int (*pointer_setter)(cl_kernel, cl_uint, const void *);

/* Sets an argument that is a bare pointer, with one of the driver's functions for that. */
cl_int
kernel_set_pointer(pointer_setter setter, cl_kernel handle, cl_uint index, const void *pointer);

/* A twin that is ready to launch, but for the layer's own arguments. */
struct twin_kernel {
	cl_context context;
	cl_kernel handle;
	cl_uint first_own_argument;
	struct profile *profile;
};

/* False, said, if the kernel must run unchanged. Else kernel_unlock_twin() follows the launch. */
bool
kernel_lock_twin(struct kernel *kernel, cl_command_queue queue, struct twin_kernel *out);

void
kernel_unlock_twin(struct kernel *kernel);
