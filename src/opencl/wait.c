/*
 * The calls from which a program learns that work is done. Each collects the finished launches
 * first, because the program's next step may be to end with no exit handler.
 */
#include "opencl/event.h"
#include "opencl/hooks.h"
#include "opencl/pending.h"

#define DEFINE_TRANSFER(name, result, parameters, arguments)                                       \
	result hook_##name parameters                                                              \
	{                                                                                          \
		result answer = next.name arguments;                                               \
                                                                                                   \
		if (blocks)                                                                        \
			pending_collect(true);                                                     \
		return answer;                                                                     \
	}
FOR_EACH_TRANSFER(DEFINE_TRANSFER)

cl_int
hook_clFinish(cl_command_queue queue)
{
	cl_int error = next.clFinish(queue);

	pending_collect(true);
	return error;
}

cl_int
hook_clWaitForEvents(cl_uint count, const cl_event *events)
{
	cl_int error = next.clWaitForEvents(count, events);

	pending_collect(true);
	return error;
}

/* Whether the kernel has run, but its slots have yet to arrive. A driver may hold the read back. */
static bool
is_reading(cl_event event, cl_event original)
{
	cl_command_queue queue;

	if (event == original || event_get_status(original) != CL_COMPLETE ||
	    event_get_status(event) <= CL_COMPLETE)
		return false;
	if (!next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue,
				 NULL))
		next.clFlush(queue);
	return true;
}

cl_int
hook_clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *out, size_t *size)
{
	cl_event original = event_get_original(event);
	cl_int error = next.clGetEventInfo(name == CL_EVENT_REFERENCE_COUNT ? event : original,
					   name, room, out, size);

	if (error || !out || name != CL_EVENT_COMMAND_EXECUTION_STATUS ||
	    *(cl_int *)out > CL_COMPLETE)
		return error;
	if (is_reading(event, original))
		*(cl_int *)out = CL_RUNNING;
	else
		pending_collect(true);
	return CL_SUCCESS;
}

cl_int
hook_clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room, void *out,
			     size_t *size)
{
	cl_event original = event_get_original(event);
	cl_command_queue handle = NULL;

	next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, NULL);

	const struct queue *queue = queue_find(handle);
	if (queue && queue->hides_profiling)
		return CL_PROFILING_INFO_NOT_AVAILABLE;

	cl_int error = next.clGetEventProfilingInfo(original, name, room, out, size);
	if (!error && is_reading(event, original))
		return CL_PROFILING_INFO_NOT_AVAILABLE;
	if (!error)
		pending_collect(true);
	return error;
}

struct callback {
	cl_event event; /* as the program knows it */
	event_callback notify;
	void *user;
};

static void CL_CALLBACK
call_back(cl_event event, cl_int status, void *user)
{
	struct callback *callback = user;

	if (status <= CL_COMPLETE)
		pending_collect(true);
	callback->notify(callback->event, status, callback->user);
	hook_clReleaseEvent(callback->event);
	free(callback);
}

cl_int
hook_clSetEventCallback(cl_event event, cl_int status, event_callback notify, void *user)
{
	struct callback *callback = notify ? malloc(sizeof(*callback)) : NULL;

	/* The program may release the event at once, and still ask about it in the callback. */
	if (!callback || hook_clRetainEvent(event)) {
		free(callback);
		return next.clSetEventCallback(event, status, notify, user);
	}
	*callback = (struct callback){ event, notify, user };

	cl_int error =
		next.clSetEventCallback(status == CL_COMPLETE ? event : event_get_original(event),
					status, call_back, callback);
	if (error) {
		hook_clReleaseEvent(event);
		free(callback);
	}
	return error;
}
