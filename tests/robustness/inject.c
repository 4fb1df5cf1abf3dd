#include "inject.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <xf86drm.h>

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __asm__("__interceptor_" #name)
size_t
sanitizer_heap_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes");
#else
#define REAL(name) __asm__("__libc_" #name)
#endif

/* The allocator is called before ASan is ready for checked code. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

void *
real_malloc(size_t size) REAL(malloc);
void *
real_calloc(size_t count, size_t size) REAL(calloc);
void *
real_realloc(void *old, size_t size) REAL(realloc);

static enum injection armed;
static atomic_long countdown = -1;

void
inject_arm(enum injection kind, long nth)
{
	armed = kind;
	countdown = nth;
}

bool
inject_disarm(void)
{
	return atomic_exchange(&countdown, -1) < 0;
}

UNCHECKED static bool
fails(enum injection kind)
{
	if (kind != armed || countdown < 0 || countdown-- > 0)
		return false;
	errno = kind == INJECT_IOCTL ? EIO : ENOMEM;
	return true;
}

UNCHECKED EXPORT void *
malloc(size_t size)
{
	return fails(INJECT_ALLOCATION) ? NULL : real_malloc(size);
}

UNCHECKED EXPORT void *
calloc(size_t nmemb, size_t size)
{
	return fails(INJECT_ALLOCATION) ? NULL : real_calloc(nmemb, size);
}

UNCHECKED EXPORT void *
realloc(void *ptr, size_t size)
{
	return fails(INJECT_ALLOCATION) ? NULL : real_realloc(ptr, size);
}

EXPORT int
ioctl(int fd, unsigned long request, ...)
{
	int (*real)(int, unsigned long, ...);
	void *address = dlsym(RTLD_NEXT, "ioctl");
	va_list arguments;

	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);
	va_end(arguments);
	memcpy(&real, &address, sizeof(real));
	return fails(INJECT_IOCTL) ? -1 : real(fd, request, argument);
}

/* libdrm itself crashes when some of its allocations fail, so those of one call count as one. */
EXPORT int
drmGetDevices2(uint32_t flags, drmDevicePtr devices[], int max_devices)
{
	__typeof__(drmGetDevices2) *real;
	void *address = dlsym(RTLD_NEXT, "drmGetDevices2");

	if (fails(INJECT_ALLOCATION))
		return -ENOMEM;
	memcpy(&real, &address, sizeof(real));

	long paused = atomic_exchange(&countdown, -1);
	int ret = real(flags, devices, max_devices);
	countdown = paused;
	return ret;
}

/* Without ASan it is exact only if glibc's per-thread cache is off. */
static long
heap_bytes(void)
{
#ifdef __SANITIZE_ADDRESS__
	return (long)sanitizer_heap_bytes();
#else
	struct mallinfo2 info = mallinfo2();

	return (long)(info.uordblks + info.hblkhd);
#endif
}

static long
count_entries(const char *path)
{
	DIR *folder = opendir(path);
	long count = 0;

	if (!folder)
		abort();
	for (const struct dirent *entry; (entry = readdir(folder));)
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count;
}

struct holdings
holdings_now(void)
{
	struct holdings holdings = {
		.heap_bytes = heap_bytes(),
		.descriptors = count_entries("/proc/self/fd"),
		.configs = count_entries("/sys/class/drm/card0/metrics"),
	};
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	if (!maps)
		abort();
	/* The GPU's buffers are shared mappings. */
	while (fgets(line, sizeof(line), maps))
		holdings.mappings += strstr(line, "-s ") != NULL;
	fclose(maps);
	return holdings;
}
