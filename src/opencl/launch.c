/* Launches kernels, or their twins. */
#include "capture/spool.h"
#include "opencl/clock.h"
#include "opencl/event.h"
#include "opencl/hooks.h"
#include "opencl/kernel.h"
#include "opencl/pending.h"
#include "opencl/protocol.h"

struct request {
	cl_command_queue queue;
	cl_uint dimensions;
	const size_t *offset, *global, *local;
	cl_uint wait_count;
	const cl_event *waits;
};

static atomic_uint launch_count;

static uint64_t
product(const size_t *sizes, cl_uint count)
{
	uint64_t result = sizes && count <= 3;

	for (cl_uint i = 0; result && i < count; i++)
		result *= sizes[i];
	return result;
}

static cl_int
enqueue(const struct request *request, cl_kernel kernel, struct launch *launch)
{
	launch->record.queued_ns = monotonic_ns();

	cl_int error = next.clEnqueueNDRangeKernel(
		request->queue, kernel, request->dimensions, request->offset, request->global,
		request->local, request->wait_count, request->waits, &launch->ran);
	launch->returned_ns = monotonic_ns();
	return error;
}

/* The driver keeps the buffer for as long as its commands need it. */
static cl_int
enqueue_twin(const struct request *request, const struct twin_kernel *twin, struct launch *launch)
{
	struct sample *sample = &launch->sample;
	cl_int error = CL_OUT_OF_HOST_MEMORY;
	cl_mem buffer = NULL;

	if (pending_allocate_slots(sample))
		buffer = next.clCreateBuffer(twin->context, CL_MEM_COPY_HOST_PTR,
					     sample_get_bytes(sample), sample->slots, &error);
	if (!error)
		error = next.clSetKernelArg(twin->handle, twin->first_own_argument, sizeof(cl_mem),
					    &buffer);
	if (!error)
		error = next.clSetKernelArg(twin->handle, twin->first_own_argument + 1,
					    sizeof(sample->plan), &sample->plan);
	if (!error)
		error = enqueue(request, twin->handle, launch);
	if (!error &&
	    next.clEnqueueReadBuffer(request->queue, buffer, CL_FALSE, 0, sample_get_bytes(sample),
				     sample->slots, 1, &launch->ran, &launch->read))
		launch->read = NULL;
	if (buffer)
		next.clReleaseMemObject(buffer);
	if (!launch->read)
		pending_free_slots(sample);
	return error;
}

/* Launches the twin if it can, else the kernel itself. */
static cl_int
enqueue_selected(const struct request *request, cl_kernel handle, struct kernel *kernel,
		 struct launch *launch)
{
	struct sample *sample = &launch->sample;
	struct twin_kernel twin;
	cl_int refusal = CL_SUCCESS;

	if (!launch->record.items || !kernel_lock_twin(kernel, request->queue, &twin))
		return enqueue(request, handle, launch);

	sample->profile = twin.profile;
	sample->plan = sample_plan(twin.profile, launch->record.items,
				   product(request->local, request->dimensions),
				   settings.most_items, ++launch_count);
	if (!pending_is_full()) {
		refusal = enqueue_twin(request, &twin, launch);
		launch->record.is_instrumented = !refusal;
	}
	kernel_unlock_twin(kernel);
	if (launch->record.is_instrumented)
		return CL_SUCCESS;

	cl_int error = enqueue(request, handle, launch);
	if (refusal && !error)
		layer_say("%s runs unchanged: the driver refused to launch the instrumented kernel "
			  "(error %d)",
			  twin.profile->name, refusal);
	return error;
}

static cl_int
enqueue_and_keep(const struct request *request, cl_kernel kernel, struct kernel *selected,
		 cl_event *event)
{
	struct launch *launch = calloc(1, sizeof(*launch));

	if (!launch) {
		pending_leave_out();
		return next.clEnqueueNDRangeKernel(request->queue, kernel, request->dimensions,
						   request->offset, request->global, request->local,
						   request->wait_count, request->waits, event);
	}
	launch->queue = queue_find(request->queue);
	launch->record.queue = launch->queue ? launch->queue->number : 0;
	launch->is_simulated = clock_is_simulated(request->queue);
	launch->record.items = product(request->global, request->dimensions);

	cl_int error = selected ? enqueue_selected(request, kernel, selected, launch)
				: enqueue(request, kernel, launch);
	if (error) {
		free(launch);
		return error;
	}

	char *name = info_string(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
	snprintf(launch->record.name, sizeof(launch->record.name), "%s", name ? name : "");
	free(name);
	if (event)
		*event = event_for_program(launch->ran, launch->read);
	pending_add(launch, request->queue);
	return CL_SUCCESS;
}

cl_int
hook_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
			    const size_t *offset, const size_t *global, const size_t *local,
			    cl_uint wait_count, const cl_event *waits, cl_event *event)
{
	const struct request request = {
		queue, dimensions, offset, global, local, wait_count, waits
	};
	struct kernel *selected = kernel_find(kernel);

	if (!selected && !settings.is_recording)
		return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
						   wait_count, waits, event);
	pending_collect(pending_is_full());

	/* Sent first: on a CPU, a kernel may crash the program before the driver has returned. */
	pq_spool_add(LAUNCH_ENQUEUEING, NULL, 0, NULL, 0);

	cl_int error = enqueue_and_keep(&request, kernel, selected, event);
	if (error)
		pq_spool_add(LAUNCH_REFUSED, NULL, 0, NULL, 0);
	return error;
}

cl_int
hook_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
		   const cl_event *waits, cl_event *event)
{
	const size_t one = 1;

	return hook_clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, wait_count, waits,
					   event);
}
