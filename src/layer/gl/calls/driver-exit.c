/*
 * NVIDIA's exit handlers, if a forked child runs them, tear down the GPU channel of its parent. A
 * parent that waits for nothing afterwards survives that. But at exit the driver waits for our
 * queries, and would hang or abort. So those handlers run only in the process that registered them.
 */
#include <fnmatch.h>
#include <unistd.h>

#include "layer/gl/loader.h"

struct handler {
	void (*run)(void *argument);
	void *argument;
	pid_t process;
};

static void
run_unless_inherited(void *data)
{
	const struct handler handler = *(struct handler *)data;

	free(data);
	if (handler.process == getpid())
		handler.run(handler.argument);
}

/* atexit() is linked into each library, and calls this. */
EXPORT int
register_handler(void (*run)(void *), void *argument, void *library) __asm__("__cxa_atexit");

EXPORT int
register_handler(void (*run)(void *), void *argument, void *library)
{
	__typeof__(&register_handler) next =
		LAYER_NEXT_AS(__typeof__(&register_handler), __cxa_atexit);
	const char *file = basename(layer_get_library(LAYER_CAST(void *, run)));
	bool is_nvidias =
		!fnmatch("lib*GL*_nvidia.so*", file, 0) || !fnmatch("libnvidia-*gl*", file, 0);
	struct handler *handler = is_nvidias ? malloc(sizeof(*handler)) : NULL;

	if (!handler)
		return next(run, argument, library);
	*handler = (struct handler){ run, argument, getpid() };

	int ret = next(run_unless_inherited, handler, library);
	if (ret)
		free(handler);
	return ret;
}
