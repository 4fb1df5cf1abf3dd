#include "opencl/kernel.h"

#include "opencl/hooks.h"

struct setting {
	bool is_exec_info;
	cl_uint index; /* of the argument, or the name of the information */
	size_t size;
	void *value;		    /* our copy; NULL for local memory */
	pointer_setter set_pointer; /* if the argument is a bare pointer */
	const void *pointer;
};

struct kernel {
	cl_kernel handle;
	atomic_uint references;
	char *name;
	struct program *program; /* NULL if it has no source */
	ARRAY_OF(struct setting) settings;
	bool has_lost_setting;
	cl_kernel twin;
	cl_program twin_program;
};

static struct handles kernels = { .lock = PTHREAD_MUTEX_INITIALIZER };

struct kernel *
kernel_find(cl_kernel handle)
{
	return handles_find(&kernels, handle);
}

static void
destroy(struct kernel *kernel)
{
	if (kernel->twin)
		next.clReleaseKernel(kernel->twin);
	array_for_each(setting, &kernel->settings)
		free(setting->value);
	if (kernel->program)
		kernel->program->kernel_count--;
	program_release(kernel->program);
	free(kernel->settings.items);
	free(kernel->name);
	free(kernel);
}

static void
add_if_selected(cl_kernel handle)
{
	char *name = handle ? info_string(clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME) : NULL;
	cl_program program = NULL;

	if (!name)
		return;
	layer_expect_exit();
	layer_note_kernel(name);

	struct kernel *kernel =
		selection_matches(&settings.selection, name) ? malloc(sizeof(*kernel)) : NULL;
	if (!kernel) {
		free(name);
		return;
	}
	next.clGetKernelInfo(handle, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL);
	*kernel = (struct kernel){ handle, 1, name, program_acquire(program) };
	if (kernel->program)
		kernel->program->kernel_count++;
	if (!handles_add(&kernels, handle, kernel))
		destroy(kernel);
}

/* Keeps a copy of the setting, in place of the one that it overrides. */
static void
remember(cl_kernel handle, struct setting setting, const void *value)
{
	struct kernel *kernel = kernel_find(handle);

	if (!kernel)
		return;
	setting.value = value ? malloc(setting.size + 1) : NULL;
	if (setting.value)
		memcpy(setting.value, value, setting.size);
	kernel->has_lost_setting |= value && !setting.value;
	array_for_each(old, &kernel->settings) {
		if (old->is_exec_info == setting.is_exec_info && old->index == setting.index) {
			free(old->value);
			*old = setting;
			return;
		}
	}
	if (!array_push(&kernel->settings, setting)) {
		kernel->has_lost_setting = true;
		free(setting.value);
	}
}

static cl_int
apply(const struct setting *setting, cl_kernel twin)
{
	if (setting->set_pointer)
		return setting->set_pointer(twin, setting->index, setting->pointer);
	if (setting->is_exec_info)
		return next.clSetKernelExecInfo(twin, setting->index, setting->size,
						setting->value);
	return next.clSetKernelArg(twin, setting->index, setting->size, setting->value);
}

/* Returns why there is no twin, or NULL. */
static const char *
prepare_twin(struct kernel *kernel, cl_device_id device, struct twin_kernel *out)
{
	struct program *program = kernel->program;
	struct twin *twin = program_find_twin(program, device);

	if (!twin)
		return "it was not built from source for this device";
	if (!twin_build(twin, program->context, program->link_options))
		return twin->reason;

	*out = (struct twin_kernel){ .context = program->context };
	array_for_each(profile, &twin->profiles) {
		if (strcmp((*profile)->name, kernel->name) == 0)
			out->profile = *profile;
	}
	if (!out->profile || out->profile->lines.count == 1)
		return "none of its statements is selected";

	if (kernel->twin_program != twin->program) {
		if (kernel->twin)
			next.clReleaseKernel(kernel->twin);
		kernel->twin = next.clCreateKernel(twin->program, kernel->name, NULL);
		kernel->twin_program = twin->program;
	}
	out->handle = kernel->twin;

	bool failed = !kernel->twin || kernel->has_lost_setting ||
		      next.clGetKernelInfo(kernel->handle, CL_KERNEL_NUM_ARGS, sizeof(cl_uint),
					   &out->first_own_argument, NULL);
	array_for_each(setting, &kernel->settings)
		failed = failed || apply(setting, kernel->twin);
	return failed ? "the driver refused the instrumented kernel's arguments" : NULL;
}

bool
kernel_lock_twin(struct kernel *kernel, cl_command_queue queue, struct twin_kernel *out)
{
	cl_device_id device;

	if (!kernel->program) {
		layer_say("%s runs unchanged: its program is a binary or SPIR-V, not source",
			  kernel->name);
		return false;
	}
	if (next.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL))
		return false;

	pthread_mutex_lock(&kernel->program->lock);
	const char *reason = prepare_twin(kernel, device, out);
	if (reason) {
		layer_say("%s runs unchanged: %s", kernel->name, reason);
		kernel_unlock_twin(kernel);
	}
	return !reason;
}

void
kernel_unlock_twin(struct kernel *kernel)
{
	pthread_mutex_unlock(&kernel->program->lock);
}

cl_kernel
hook_clCreateKernel(cl_program program, const char *name, cl_int *error)
{
	cl_kernel handle = next.clCreateKernel(program, name, error);

	add_if_selected(handle);
	return handle;
}

cl_int
hook_clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *out, cl_uint *count)
{
	cl_uint own_count;
	cl_uint *made = count ? count : &own_count;
	cl_int error = next.clCreateKernelsInProgram(program, room, out, made);

	for (cl_uint i = 0; !error && out && i < *made; i++)
		add_if_selected(out[i]);
	return error;
}

cl_kernel
hook_clCloneKernel(cl_kernel handle, cl_int *error)
{
	const struct kernel *original = kernel_find(handle);
	cl_kernel clone = next.clCloneKernel(handle, error);

	add_if_selected(clone);
	for (size_t i = 0; original && i < original->settings.count; i++)
		remember(clone, original->settings.items[i], original->settings.items[i].value);
	return clone;
}

cl_int
hook_clRetainKernel(cl_kernel handle)
{
	struct kernel *kernel = kernel_find(handle);

	if (kernel)
		kernel->references++;
	return next.clRetainKernel(handle);
}

cl_int
hook_clReleaseKernel(cl_kernel handle)
{
	struct kernel *kernel = kernel_find(handle);

	if (kernel && --kernel->references == 0) {
		handles_remove(&kernels, handle);
		destroy(kernel);
	}
	return next.clReleaseKernel(handle);
}

cl_int
hook_clSetKernelArg(cl_kernel handle, cl_uint index, size_t size, const void *value)
{
	cl_int error = next.clSetKernelArg(handle, index, size, value);

	if (!error)
		remember(handle, (struct setting){ .index = index, .size = size }, value);
	return error;
}

cl_int
hook_clSetKernelExecInfo(cl_kernel handle, cl_kernel_exec_info name, size_t size, const void *value)
{
	cl_int error = next.clSetKernelExecInfo(handle, name, size, value);

	if (!error)
		remember(handle,
			 (struct setting){ .is_exec_info = true, .index = name, .size = size },
			 value);
	return error;
}

cl_int
kernel_set_pointer(pointer_setter setter, cl_kernel handle, cl_uint index, const void *pointer)
{
	cl_int error = setter(handle, index, pointer);

	if (!error)
		remember(handle,
			 (struct setting){
				 .index = index, .set_pointer = setter, .pointer = pointer },
			 NULL);
	return error;
}

cl_int
hook_clSetKernelArgSVMPointer(cl_kernel handle, cl_uint index, const void *pointer)
{
	return kernel_set_pointer(next.clSetKernelArgSVMPointer, handle, index, pointer);
}
