/* Programs made from source, and their twins. */
#pragma once

#include "opencl/twin.h"

struct program {
	cl_program handle;
	atomic_uint references; /* the application's, and one for each selected kernel */
	pthread_mutex_t lock;	/* recursive; guards the rest, and its kernels' twins */
	cl_context context;
	atomic_uint kernel_count; /* of selected ones */
	char *link_options;
	ARRAY_OF(struct twin) twins;
};

/* With a reference, or NULL if it was not made from source. */
struct program *
program_acquire(cl_program handle);

/* Accepts NULL. */
void
program_release(struct program *program);

/* The twin for @device, or the device that it is part of. NULL if there is none. */
struct twin *
program_find_twin(struct program *program, cl_device_id device);
