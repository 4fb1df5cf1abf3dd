#include "opencl/event.h"

#include <stdatomic.h>

#include "opencl/hooks.h"

struct proxy {
	atomic_uint references; /* the program's, and one for each callback that is due */
	cl_event original;
};

static struct handles proxies = { .lock = PTHREAD_MUTEX_INITIALIZER };

cl_event
event_for_program(cl_event ran, cl_event read)
{
	struct proxy *proxy = read ? malloc(sizeof(*proxy)) : NULL;

	next.clRetainEvent(ran);
	if (proxy)
		*proxy = (struct proxy){ 1, ran };
	if (!proxy || !handles_add(&proxies, read, proxy)) {
		free(proxy);
		return ran;
	}
	next.clRetainEvent(read);
	return read;
}

cl_event
event_get_original(cl_event event)
{
	const struct proxy *proxy = handles_find(&proxies, event);

	return proxy ? proxy->original : event;
}

cl_int
event_get_status(cl_event event)
{
	cl_int status = CL_INVALID_EVENT;

	next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status,
			    NULL);
	return status;
}

cl_int
hook_clRetainEvent(cl_event event)
{
	struct proxy *proxy = handles_find(&proxies, event);

	if (proxy)
		proxy->references++;
	return next.clRetainEvent(event);
}

cl_int
hook_clReleaseEvent(cl_event event)
{
	struct proxy *proxy = handles_find(&proxies, event);

	if (proxy && --proxy->references == 0) {
		handles_remove(&proxies, event);
		next.clReleaseEvent(proxy->original);
		free(proxy);
	}
	return next.clReleaseEvent(event);
}
