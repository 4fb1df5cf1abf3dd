#include "sim/common/sim.h"

#include <stdarg.h>

uint64_t
sim_now(const struct sim *sim)
{
	return monotonic_ns() + *sim->lead_ns;
}

void
sim_advance(struct sim *sim, uint64_t ns)
{
	__atomic_fetch_add(sim->lead_ns, ns, __ATOMIC_RELAXED);
}

void
sim_die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("perfquery-sim: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	va_end(args);
	exit(1);
}

void *
sim_alloc(size_t size_bytes)
{
	void *memory = calloc(1, MAX(size_bytes, 1));

	if (!memory)
		sim_die("out of memory");
	return memory;
}
