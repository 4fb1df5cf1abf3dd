/* Preloaded behind the layer, this lets a thread's ioctl stall, as one does when a ring is full. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#include "util/util.h"

/* The program may have it. */
__attribute__((weak)) void
before_ioctl(const void *argument);

EXPORT int
ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	va_start(args, request);
	void *argument = va_arg(args, void *);
	va_end(args);
	if (before_ioctl)
		before_ioctl(argument);
	return (__extension__(__typeof__(&ioctl)) dlsym(RTLD_NEXT, "ioctl"))(fd, request, argument);
}
