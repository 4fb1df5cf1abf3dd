#include "own-time.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define NEXT(name) (__extension__(__typeof__(&name)) dlsym(RTLD_NEXT, #name))
#define INTERPOSE __attribute__((visibility("default")))

/* These two calls are answered by the simulator, so the time in them is not the program's. */
static uint64_t simulator_ns, calls;

static uint64_t
clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void
leave_out(uint64_t start_ns)
{
	__atomic_fetch_add(&simulator_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns,
			   __ATOMIC_RELAXED);
	__atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
}

INTERPOSE int
ioctl(int fd, unsigned long request, ...)
{
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	va_list args;

	va_start(args, request);
	int ret = NEXT(ioctl)(fd, request, va_arg(args, void *));
	va_end(args);
	leave_out(start);
	return ret;
}

INTERPOSE ssize_t
read(int fd, void *buffer, size_t size)
{
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	ssize_t ret = NEXT(read)(fd, buffer, size);

	leave_out(start);
	return ret;
}

uint64_t
own_time_ns(void)
{
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) -
	       __atomic_load_n(&simulator_ns, __ATOMIC_RELAXED);
}

uint64_t
own_time_count_calls(void)
{
	return __atomic_load_n(&calls, __ATOMIC_RELAXED);
}

uint64_t
own_time_overhead_ns(void)
{
	enum {
		CALLS = 1000
	};
	uint64_t start = own_time_ns();

	for (size_t i = 0; i < CALLS; i++)
		leave_out(clock_ns(CLOCK_THREAD_CPUTIME_ID));
	return (own_time_ns() - start) / CALLS;
}

__attribute__((destructor)) static void
tell(void)
{
	if (getenv("OWN_TIME_TELL"))
		fprintf(stderr, "%" PRIu64 " %" PRIu64 "\n", own_time_ns(), simulator_ns);
}
