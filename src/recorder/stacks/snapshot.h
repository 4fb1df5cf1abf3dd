/* A thread's registers and the top of its stack, as they were at one moment. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include "util/util.h"

/* In the order of the kernel's perf_regs.h, without the segments and flags. */
enum snapshot_register {
	SNAPSHOT_AX,
	SNAPSHOT_BX,
	SNAPSHOT_CX,
	SNAPSHOT_DX,
	SNAPSHOT_SI,
	SNAPSHOT_DI,
	SNAPSHOT_BP,
	SNAPSHOT_SP,
	SNAPSHOT_IP,
	SNAPSHOT_R8,
	SNAPSHOT_REGISTER_COUNT = SNAPSHOT_R8 + 8,
};

#define SNAPSHOT_ALL_REGISTERS ((1u << SNAPSHOT_REGISTER_COUNT) - 1)
#define SNAPSHOT_STACK_BYTES (128u << 10)

struct snapshot {
	uint64_t time_ns;
	uint32_t known; /* a bit for each register */
	uint64_t registers[SNAPSHOT_REGISTER_COUNT];
	size_t stack_bytes; /* from the stack pointer on */
	uint8_t stack[SNAPSHOT_STACK_BYTES];
};

/* Returns how much could be read. */
static inline size_t
read_memory(pid_t tid, uint64_t address, void *to, size_t size_bytes)
{
	const struct iovec local = { to, size_bytes };
	const struct iovec remote = { (void *)(uintptr_t)address, size_bytes }; /* NOLINT */
	ssize_t length = process_vm_readv(tid, &local, 1, &remote, 1, 0);

	return length > 0 ? (size_t)length : 0;
}

static inline void
snapshot_read_stack(struct snapshot *snapshot, pid_t tid)
{
	snapshot->stack_bytes = read_memory(tid, snapshot->registers[SNAPSHOT_SP], snapshot->stack,
					    sizeof(snapshot->stack));
}
