/*
 * NVIDIA's exit handlers and destructors, if a forked child runs them, tear down the GPU channel of
 * its parent. A parent that waits for nothing afterwards survives that. But at exit the driver
 * waits for our queries, and would hang or abort. So a child skips those, and only those.
 */
#include <fnmatch.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "layer/gl/loader.h"

struct handler {
	void (*run)(void *argument);
	void *argument;
	pid_t process;
};

static bool
is_nvidias(const char *path)
{
	return fnmatch("lib*GL*_nvidia.so*", basename(path), 0) == 0 ||
	       fnmatch("libnvidia-*gl*", basename(path), 0) == 0;
}

static void
do_nothing(void)
{
}

static void
overwrite(ElfW(Dyn) * entry, uintptr_t value)
{
	uintptr_t page_bytes = (uintptr_t)getpagesize();
	void *page = (void *)((uintptr_t)&entry->d_un & ~(page_bytes - 1));

	if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) == 0)
		entry->d_un.d_val = value;
}

/* The loader has no call for this, but reads these entries only when it runs the destructors. */
static void
drop_destructors(const struct link_map *library)
{
	for (ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_FINI_ARRAYSZ)
			overwrite(entry, 0);
		else if (entry->d_tag == DT_FINI)
			overwrite(entry, (uintptr_t)do_nothing - library->l_addr);
	}
}

static void
run_unless_inherited(void *data)
{
	const struct handler handler = *(struct handler *)data;

	free(data);
	if (handler.process == getpid()) {
		handler.run(handler.argument);
		return;
	}
	for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next) {
		if (is_nvidias(library->l_name))
			drop_destructors(library);
	}
}

typedef int (*register_function)(void (*run)(void *), void *argument, void *library);

LAYER_UNCHECKED static int
register_for_library(register_function next, void (*run)(void *), void *argument, void *library)
{
	/* A C++ library registers thousands. */
	static _Thread_local const void *other_library;
	bool is_wanted = library != other_library && is_nvidias(layer_get_library(library));
	struct handler *handler = is_wanted ? malloc(sizeof(*handler)) : NULL;

	other_library = is_wanted ? other_library : library;
	if (!handler)
		return next(run, argument, library);
	*handler = (struct handler){ run, argument, getpid() };

	int ret = next(run_unless_inherited, handler, library);
	if (ret)
		free(handler);
	return ret;
}

/* atexit() is linked into each library, and calls this. */
EXPORT int
register_handler(void (*run)(void *), void *argument, void *library) __asm__("__cxa_atexit");

/* ThreadSanitizer calls it with no library, before it can check anything. */
EXPORT LAYER_UNCHECKED int
register_handler(void (*run)(void *), void *argument, void *library)
{
	void *next = LAYER_CACHED(layer_real_dlsym(RTLD_NEXT, "__cxa_atexit"));

	return library ? register_for_library(LAYER_CAST(register_function, next), run, argument,
					      library)
		       : LAYER_CAST(register_function, next)(run, argument, library);
}
