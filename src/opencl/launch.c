#include "opencl/launch.h"

#include "opencl/hooks.h"
#include "opencl/kernel.h"
#include "opencl/print.h"
#include "opencl/queue.h"
#include "perfquery/recording/spool.h"

/* Beyond this many bytes of slots in flight, launches are counted but not timed. */
#define MOST_PENDING_BYTES (128u << 20)

/* No device's clock ticks this often in a nanosecond. */
#define MOST_CYCLES_PER_NS 16

struct request {
	cl_command_queue queue;
	cl_uint dimensions;
	const size_t *offset, *global, *local;
	cl_uint wait_count;
	const cl_event *waits;
};

struct launch {
	struct launch *later;
	struct pq_kernel_launch record;
	uint64_t returned_ns; /* the driver queued it between record.queued_ns and this */
	struct queue *queue;
	cl_event ran, read;
	struct sample sample;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct launch *pending, **pending_end = &pending;
static atomic_size_t pending_bytes;
static atomic_uint launch_count;

static size_t
bytes_of(const struct sample *sample)
{
	return (size_t)sample->plan.slot_bytes * sample->plan.slot_count;
}

static void
drop_slots(struct sample *sample)
{
	if (sample->slots)
		pending_bytes -= bytes_of(sample);
	free(sample->slots);
	sample->slots = NULL;
}

static cl_int
status_of(cl_event event)
{
	cl_int status = CL_INVALID_EVENT;

	next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status,
			    NULL);
	return status;
}

/* The offset between the clocks moves only when it must, so that launches keep their distances. */
static void
read_times(struct launch *launch)
{
	static const cl_profiling_info names[] = { CL_PROFILING_COMMAND_QUEUED,
						   CL_PROFILING_COMMAND_SUBMIT,
						   CL_PROFILING_COMMAND_START,
						   CL_PROFILING_COMMAND_END };
	struct pq_kernel_launch *record = &launch->record;
	cl_ulong times[ARRAY_SIZE(names)];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!launch->queue ||
		    next.clGetEventProfilingInfo(launch->ran, names[i], sizeof(times[i]), &times[i],
						 NULL))
			return;
	}

	int64_t least = (int64_t)(record->queued_ns - times[0]);
	int64_t most = (int64_t)(launch->returned_ns - times[0]);
	int64_t *offset_ns = &launch->queue->offset_ns;
	*offset_ns = MIN(MAX(*offset_ns, least), most);
	record->queued_ns = times[0] + (uint64_t)*offset_ns;
	record->submitted_ns = times[1] + (uint64_t)*offset_ns;
	record->started_ns = times[2] + (uint64_t)*offset_ns;
	record->finished_ns = times[3] + (uint64_t)*offset_ns;
}

static void
leave_out(void)
{
	pq_spool_add_flags(PQ_RESULT_INCOMPLETE);
	layer_say("out of memory: a launch is left out");
}

static void
add_up(struct launch *launch)
{
	struct sample *sample = &launch->sample;
	struct profile *profile = sample->profile;
	size_t count = profile->lines.count;
	struct pq_line_time *totals = calloc(2 * count, sizeof(*totals));

	if (!totals) {
		leave_out();
		return;
	}
	sample->header = (struct pq_line_times){ profile->record.id, launch->record.queued_ns,
						 launch->record.items };
	sample->most_cycles = (monotonic_ns() - launch->record.queued_ns) * MOST_CYCLES_PER_NS;
	if (launch->read && status_of(launch->read) == CL_COMPLETE) {
		sample_calibrate(sample);
		for (size_t i = 0; i < sample->plan.slot_count; i++) {
			const struct perfquery_slot *slot = sample_get_slot(sample, i);

			if (!slot)
				continue;
			sample_read_slot(sample, slot, totals + count);
			line_times_add(totals, totals + count, count);
			sample->header.timed_items++;
		}
	}
	pq_spool_add(PQ_RECORD_LINE_TIMES, &sample->header, sizeof(sample->header), totals,
		     count * sizeof(*totals));
	print_add_launch(sample, totals);
	free(totals);
}

static void
collect(struct launch *launch)
{
	read_times(launch);
	pq_spool_add(PQ_RECORD_KERNEL_LAUNCH, &launch->record, sizeof(launch->record), NULL, 0);
	if (launch->sample.profile && status_of(launch->ran) == CL_COMPLETE)
		add_up(launch);
	drop_slots(&launch->sample);
	if (launch->read)
		next.clReleaseEvent(launch->read);
	next.clReleaseEvent(launch->ran);
	free(launch);
}

/* Unless @is_thorough it stops at the first that is not done, so a long queue costs little. */
static void
collect_finished(bool is_thorough)
{
	pthread_mutex_lock(&lock);
	for (struct launch **link = &pending, *launch; (launch = *link);) {
		if (status_of(launch->read ? launch->read : launch->ran) <= CL_COMPLETE) {
			*link = launch->later;
			if (!*link)
				pending_end = link;
			collect(launch);
		} else if (is_thorough) {
			link = &launch->later;
		} else {
			break;
		}
	}
	pthread_mutex_unlock(&lock);
}

void
launches_finish(void)
{
	pthread_mutex_lock(&lock);
	for (struct launch *launch = pending; launch; launch = launch->later) {
		if (launch->read && status_of(launch->ran) == CL_COMPLETE)
			next.clWaitForEvents(1, &launch->read);
	}
	pthread_mutex_unlock(&lock);
	collect_finished(true);
	if (pending) {
		pq_spool_add_flags(PQ_RESULT_TRUNCATED);
		layer_say("launches that had not finished at exit are left out");
	}
}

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

	sample->slots = calloc(sample->plan.slot_count, sample->plan.slot_bytes);
	if (sample->slots) {
		pending_bytes += bytes_of(sample);
		buffer = next.clCreateBuffer(twin->context, CL_MEM_COPY_HOST_PTR, bytes_of(sample),
					     sample->slots, &error);
	}
	if (!error)
		error = next.clSetKernelArg(twin->handle, twin->first_own_argument, sizeof(cl_mem),
					    &buffer);
	if (!error)
		error = next.clSetKernelArg(twin->handle, twin->first_own_argument + 1,
					    sizeof(sample->plan), &sample->plan);
	if (!error)
		error = enqueue(request, twin->handle, launch);
	if (!error &&
	    next.clEnqueueReadBuffer(request->queue, buffer, CL_FALSE, 0, bytes_of(sample),
				     sample->slots, 1, &launch->ran, &launch->read))
		launch->read = NULL;
	if (buffer)
		next.clReleaseMemObject(buffer);
	if (!launch->read)
		drop_slots(sample);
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
	if (pending_bytes < MOST_PENDING_BYTES) {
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

cl_int
hook_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
			    const size_t *offset, const size_t *global, const size_t *local,
			    cl_uint wait_count, const cl_event *waits, cl_event *event)
{
	const struct request request = {
		queue, dimensions, offset, global, local, wait_count, waits
	};
	struct kernel *selected = kernel_find(kernel);
	bool is_wanted = selected || settings.is_recording;
	struct launch *launch = is_wanted ? calloc(1, sizeof(*launch)) : NULL;

	if (is_wanted && !launch)
		leave_out();
	if (!launch)
		return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
						   wait_count, waits, event);
	collect_finished(pending_bytes >= MOST_PENDING_BYTES);
	launch->queue = queue_find(queue);
	launch->record.queue = launch->queue ? launch->queue->number : 0;
	launch->record.items = product(global, dimensions);

	cl_int error = selected ? enqueue_selected(&request, kernel, selected, launch)
				: enqueue(&request, kernel, launch);
	if (error) {
		free(launch);
		return error;
	}

	char *name = info_string(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
	snprintf(launch->record.name, sizeof(launch->record.name), "%s", name ? name : "");
	free(name);
	if (event) {
		next.clRetainEvent(launch->ran);
		*event = launch->ran;
	}
	pthread_mutex_lock(&lock);
	*pending_end = launch;
	pending_end = &launch->later;
	pthread_mutex_unlock(&lock);
	return CL_SUCCESS;
}

cl_int
hook_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
		   const cl_event *waits, cl_event *event)
{
	const size_t one = 1;

	return hook_clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, wait_count, waits,
					   event);
}

cl_int
hook_clFinish(cl_command_queue queue)
{
	cl_int error = next.clFinish(queue);

	collect_finished(true);
	return error;
}

cl_int
hook_clWaitForEvents(cl_uint count, const cl_event *events)
{
	cl_int error = next.clWaitForEvents(count, events);

	collect_finished(false);
	return error;
}
