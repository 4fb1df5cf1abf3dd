/*
 * The records of call sites and sampled stacks. Calls and samples name a stack by its id. What an
 * id means comes later, once the recorder has looked up the symbols: texts before the locations
 * that use them, and those before their stacks.
 *
 * To read them, use analysis/model/stacks.h.
 */
#pragma once

#include <stdint.h>

enum pq_stack_record_type {
	PQ_RECORD_CALL_STACK = 0x28000,
	PQ_RECORD_STACK_SAMPLE = 0x28001,
	PQ_RECORD_STACK_TEXT = 0x28002,
	PQ_RECORD_STACK_LOCATION = 0x28003,
	PQ_RECORD_STACK = 0x28004,
};

/* How running threads were sampled: "perf" or "ptrace"; or only "waits" were, or "none". */
#define PQ_FACT_STACK_SAMPLING "stack-sampling"

/* For the thread's next call, or for the first draw of its next run. */
struct pq_call_stack_record {
	uint32_t thread;
	uint32_t number; /* the low half of that call's */
	uint64_t stack;
};

enum pq_stack_sample_flag {
	PQ_SAMPLE_BLOCKED = 1 << 0, /* the thread slept in the kernel */
};

/* Where a thread was at one moment. */
struct pq_stack_sample_record {
	uint32_t process;
	uint32_t thread;
	uint32_t flags;
	uint32_t waiter; /* the thread that waited for a mutex which this one held; or 0 */
	uint64_t time_ns;
	uint64_t weight_ns; /* the time that it stands for */
	uint64_t stack;
};

struct pq_stack_text_record {
	uint32_t id; /* from 1 */
	char text[];
};

enum pq_stack_location_flag {
	PQ_LOCATION_INLINED = 1 << 0, /* into the next one of its stack */
};

/* One frame of a stack. The texts are ids, or 0 if unknown. */
struct pq_stack_location_record {
	uint32_t id; /* from 1 */
	uint32_t flags;
	uint32_t module; /* its path */
	uint32_t function;
	uint32_t file;
	uint32_t line;
	uint64_t offset; /* as addr2line takes it; with no module, the address */
};

enum pq_stack_flag {
	PQ_STACK_TRUNCATED = 1 << 0, /* its outer frames are missing */
	PQ_STACK_OF_CALL = 1 << 1,   /* it ends just outside a call of the graphics API */
};

struct pq_stack_record {
	uint64_t id;
	uint32_t flags;
	uint32_t count;
	uint32_t locations[]; /* the innermost first */
};
