/*
 * Marks frames and scopes where the kernel kills the thread for any system call, and counts
 * allocations. Linked statically with the library. Exits with 0 if there were none.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <perfquery/telemetry.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void *
__real_malloc(size_t size);
void *
__wrap_malloc(size_t size);
void *
__real_calloc(size_t count, size_t size);
void *
__wrap_calloc(size_t count, size_t size);
void *
__real_reallocarray(void *memory, size_t count, size_t size);
void *
__wrap_reallocarray(void *memory, size_t count, size_t size);

static _Thread_local int allocations;

void *
__wrap_malloc(size_t size)
{
	allocations++;
	return __real_malloc(size);
}

void *
__wrap_calloc(size_t count, size_t size)
{
	allocations++;
	return __real_calloc(count, size);
}

void *
__wrap_reallocarray(void *memory, size_t count, size_t size)
{
	allocations++;
	return __real_reallocarray(memory, count, size);
}

#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

int
main(int argc, char **argv)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		ALLOW(SYS_clock_gettime), /* where the clock has no vDSO */
		ALLOW(SYS_exit_group),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	const struct sock_fprog program = { sizeof(filter) / sizeof(filter[0]), filter };
	const struct pq_telemetry_options options = { .size = sizeof(options),
						      .recording_path = argv[argc - 1] };
	struct pq_telemetry *telemetry;
	uint64_t ns;

	if (pq_telemetry_open(&options, &telemetry) || !allocations ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		return 100;
	allocations = 0;
	for (int polled = 0; polled < 300; polled += pq_telemetry_poll(telemetry) != NULL) {
		pq_telemetry_begin_scope(telemetry, "scope");
		pq_telemetry_set_value(telemetry, "value", polled);
		pq_telemetry_end_scope(telemetry);
		pq_telemetry_mark_frame(telemetry);
	}
	_exit(pq_telemetry_get_percentile(telemetry, 99, &ns) || allocations);
}
