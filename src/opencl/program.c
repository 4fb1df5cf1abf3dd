#include "opencl/program.h"

#include "opencl/hooks.h"

static struct handles programs = { .lock = PTHREAD_MUTEX_INITIALIZER };

static struct program *
add_program(cl_program handle, cl_context context)
{
	struct program *program = handle ? malloc(sizeof(*program)) : NULL;

	if (!program)
		return NULL;
	*program = (struct program){ handle, 1, PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, context };
	if (handles_add(&programs, handle, program))
		return program;
	free(program);
	return NULL;
}

static void
drop_twins(struct program *program)
{
	array_for_each(twin, &program->twins)
		twin_clear(twin);
	program->twins.count = 0;
}

struct program *
program_acquire(cl_program handle)
{
	struct program *program = handles_find(&programs, handle);

	if (program)
		program->references++;
	return program;
}

void
program_release(struct program *program)
{
	if (!program || --program->references)
		return;
	handles_remove(&programs, program->handle);
	drop_twins(program);
	free(program->twins.items);
	free(program->link_options);
	free(program);
}

struct twin *
program_find_twin(struct program *program, cl_device_id device)
{
	do {
		array_for_each(twin, &program->twins) {
			if (twin->device == device)
				return twin;
		}
	} while (!next.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id),
				       &device, NULL) &&
		 device);
	return NULL;
}

/* Returns whether any of a built program's kernels may be selected. */
static bool
note_kernels(cl_program handle)
{
	char *names = info_string(clGetProgramInfo, handle, CL_PROGRAM_KERNEL_NAMES), *rest = names;
	bool is_selected = !names;

	layer_expect_exit();
	for (char *name; (name = strsep(&rest, ";")) && *name;) {
		layer_note_kernel(name);
		is_selected |= selection_matches(&settings.selection, name);
	}
	free(names);
	return is_selected;
}

/* An empty twin for @device, in place of any that it had. NULL if memory ran out. */
static struct twin *
renew_twin(struct program *program, cl_device_id device)
{
	array_for_each(twin, &program->twins) {
		if (twin->device != device)
			continue;
		twin_clear(twin);
		*twin = (struct twin){ .device = device };
		return twin;
	}
	if (!array_push(&program->twins, (struct twin){ .device = device }))
		return NULL;
	return &program->twins.items[program->twins.count - 1];
}

/* The program's devices, ending with NULL, for the caller to free. */
static cl_device_id *
list_devices(cl_program handle)
{
	size_t size = 0;

	next.clGetProgramInfo(handle, CL_PROGRAM_DEVICES, 0, NULL, &size);

	cl_device_id *devices = calloc(1, size + sizeof(cl_device_id));
	if (devices)
		next.clGetProgramInfo(handle, CL_PROGRAM_DEVICES, size, devices, NULL);
	return devices;
}

static void
preprocess(const struct unit_request *request, cl_uint count, const cl_device_id *devices)
{
	struct program *program = handles_find(&programs, request->program);
	cl_device_id *all = program && !devices ? list_devices(request->program) : NULL;

	if (!program)
		return;
	pthread_mutex_lock(&program->lock);
	for (cl_uint i = 0; devices ? i < count : all && all[i]; i++) {
		struct twin *twin = renew_twin(program, devices ? devices[i] : all[i]);
		struct unit *unit = twin ? unit_create(request, twin->device, twin->reason) : NULL;

		if (unit && !array_push(&twin->units, unit)) {
			unit_release(unit);
			refuse(twin->reason, "out of memory");
		}
	}
	pthread_mutex_unlock(&program->lock);
	free(all);
}

cl_program
hook_clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
			       const size_t *lengths, cl_int *error)
{
	cl_program handle = next.clCreateProgramWithSource(context, count, strings, lengths, error);

	add_program(handle, context);
	return handle;
}

cl_int
hook_clRetainProgram(cl_program handle)
{
	program_acquire(handle);
	return next.clRetainProgram(handle);
}

cl_int
hook_clReleaseProgram(cl_program handle)
{
	program_release(handles_find(&programs, handle));
	return next.clReleaseProgram(handle);
}

/* The driver refuses to build a program again while it has kernels, and it then stays as it was. */
static bool
has_selected_kernels(cl_program handle)
{
	struct program *program = handles_find(&programs, handle);

	return program && program->kernel_count;
}

/* The twins were made ahead of a build that failed, which may have left the program as it was. */
static void
give_up_twins(cl_program handle)
{
	struct program *program = handles_find(&programs, handle);

	if (!program)
		return;
	pthread_mutex_lock(&program->lock);
	array_for_each(twin, &program->twins)
		refuse(twin->reason, "the driver refused to build its program again");
	pthread_mutex_unlock(&program->lock);
}

/* Now rather than at the first launch, which the program may be timing. */
static void
build_twins(cl_program handle)
{
	struct program *program = handles_find(&programs, handle);

	if (!program)
		return;
	pthread_mutex_lock(&program->lock);
	array_for_each(twin, &program->twins)
		twin_build(twin, program->context, program->link_options);
	pthread_mutex_unlock(&program->lock);
}

cl_int
hook_clBuildProgram(cl_program handle, cl_uint count, const cl_device_id *devices,
		    const char *options, program_callback notify, void *user)
{
	const struct unit_request request = { .program = handle, .options = options };

	/* A callback may launch kernels before the call returns. */
	bool is_ahead = notify && !has_selected_kernels(handle);
	if (is_ahead)
		preprocess(&request, count, devices);

	cl_int error = next.clBuildProgram(handle, count, devices, options, notify, user);
	if (error && is_ahead)
		give_up_twins(handle);
	if (!error && !notify && note_kernels(handle)) {
		preprocess(&request, count, devices);
		build_twins(handle);
	}
	return error;
}

cl_int
hook_clCompileProgram(cl_program handle, cl_uint count, const cl_device_id *devices,
		      const char *options, cl_uint header_count, const cl_program *headers,
		      const char **names, program_callback notify, void *user)
{
	const struct unit_request request = { handle, options, header_count, headers, names };
	bool is_ahead = !has_selected_kernels(handle);

	if (is_ahead)
		preprocess(&request, count, devices);

	cl_int error = next.clCompileProgram(handle, count, devices, options, header_count, headers,
					     names, notify, user);
	if (error && is_ahead)
		give_up_twins(handle);
	return error;
}

static void
link_into(struct twin *twin, cl_program input)
{
	struct program *program = handles_find(&programs, input);

	twin->is_linked = true;
	if (!program) {
		refuse(twin->reason, "it is linked with a binary or SPIR-V");
		return;
	}
	pthread_mutex_lock(&program->lock);

	const struct twin *part = program_find_twin(program, twin->device);
	if (!part || *part->reason)
		refuse(twin->reason, "%s",
		       part ? part->reason : "a part was not compiled for this device");
	for (size_t i = 0; part && i < part->units.count; i++) {
		if (array_push(&twin->units, part->units.items[i]))
			part->units.items[i]->references++;
		else
			refuse(twin->reason, "out of memory");
	}
	pthread_mutex_unlock(&program->lock);
}

cl_program
hook_clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
		   const char *options, cl_uint input_count, const cl_program *inputs,
		   program_callback notify, void *user, cl_int *error)
{
	cl_program handle = next.clLinkProgram(context, count, devices, options, input_count,
					       inputs, notify, user, error);
	struct program *program = add_program(handle, context);

	if (!program)
		return handle;
	pthread_mutex_lock(&program->lock);
	program->link_options = options ? strdup(options) : NULL;

	cl_device_id *all = list_devices(handle);
	for (cl_device_id *device = all; device && *device; device++) {
		struct twin *twin = renew_twin(program, *device);

		for (cl_uint i = 0; twin && i < input_count; i++)
			link_into(twin, inputs[i]);
	}
	pthread_mutex_unlock(&program->lock);
	free(all);
	return handle;
}
