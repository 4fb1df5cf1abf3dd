/* Tells the threads that a driver starts from the program's. */
#include <fnmatch.h>

#include "capture/cpu-time.h"
#include "capture/thread.h"
#include "layer/gl/loader.h"

struct start {
	void *(*routine)(void *);
	void *argument;
};

/* With only some functions wrapped, a thread's library is all that there is to go by. */
static bool
is_for_driver(void *(*routine)(void *))
{
	static const char *const drivers[] = { "*_dri.so", "*/libgallium*", "*/libnvidia-*",
					       "*/libGLX_*", "*/libEGL_*" };
	const char *library = layer_get_library(LAYER_CAST(void *, routine));

	if (library == layer_get_library(drivers))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		if (fnmatch(drivers[i], library, 0) == 0)
			return true;
	}
	return capture_cpu_is_driver_thread() ||
	       (capture_this_thread && capture_this_thread->is_inside);
}

static void *
run_driver_thread(void *data)
{
	struct start start = *(struct start *)data;

	free(data);
	capture_cpu_watch_thread(true);
	return start.routine(start.argument);
}

EXPORT int
pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
	       void *argument)
{
	__typeof__(&pthread_create) create = LAYER_NEXT(pthread_create);
	struct start *start = is_for_driver(routine) ? malloc(sizeof(*start)) : NULL;

	if (!start)
		return create(thread, attributes, routine, argument);

	*start = (struct start){ routine, argument };
	int error = create(thread, attributes, run_driver_thread, start);
	if (error)
		free(start);
	return error;
}
