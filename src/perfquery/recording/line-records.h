/* The records of OpenCL kernels. Each struct is a payload; names are padded with NULs. */
#pragma once

#include <stdint.h>

enum {
	PQ_RECORD_SOURCE_FILE = 0x20400,
	PQ_RECORD_WATCHED_KERNEL,
	PQ_RECORD_LINE_TIMES,
	PQ_RECORD_KERNEL_LAUNCH,
	PQ_RECORD_SIMULATED_LAUNCH, /* empty; before the records of a launch on the simulated GPU */
};

/* Longer names are cut. */
#define PQ_LINE_NAME_BYTES 128

/* Followed by the file's text, which may be empty, and a NUL. Ids are hashes of the content. */
struct pq_source_file {
	uint64_t id;
	char name[2 * PQ_LINE_NAME_BYTES];
};

struct pq_watched_line {
	uint64_t file;
	uint32_t line;
	uint32_t flags; /* enum pq_result_flag */
	char function[PQ_LINE_NAME_BYTES];
};

/* Followed by its lines. The first, line 0, stands for all that is not watched. */
struct pq_watched_kernel {
	uint64_t id;
	char name[2 * PQ_LINE_NAME_BYTES];
	char device[PQ_LINE_NAME_BYTES];
};

/* Sums over the work-items that were timed. */
struct pq_line_time {
	double cycles;	    /* less the cost of the watch points, so noise can make it negative */
	double subtracted;  /* that cost */
	double timestamps;  /* of first arrival, since the work-item began, less that cost */
	uint64_t count;	    /* executions */
	uint64_t reached;   /* work-items */
	uint64_t discarded; /* intervals with impossible clock values */
};

/* One launch. Followed by a pq_line_time for each of the kernel's lines. */
struct pq_line_times {
	uint64_t kernel;
	uint64_t queued_ns;
	uint64_t items, timed_items;
	double point_cycles; /* what one watch point adds to an interval */
};

/* Times are CLOCK_MONOTONIC; all but the first are 0 if the driver did not tell them. */
struct pq_kernel_launch {
	uint64_t queued_ns, submitted_ns, started_ns, finished_ns;
	uint64_t items;
	uint32_t queue; /* numbered from 1 in each process */
	uint32_t is_instrumented;
	char name[2 * PQ_LINE_NAME_BYTES];
};
