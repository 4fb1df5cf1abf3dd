/*
 * The simulator: one process that stands in for the kernel (kernel/) and the hardware (gpu/) of
 * one or more GPUs. It is written from the kernel's source, and shares no knowledge of GPUs with
 * the rest of perfquery, so that each can check the other.
 */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "util/array.h"

#define SIM_NEVER UINT64_MAX

struct sim {
	char root[88];
	ARRAY_OF(struct sim_device *) devices;
	uint64_t *lead_ns;   /* shared with the shim */
	bool skips_waits;    /* time jumps ahead whenever a program waits for the GPU */
	bool has_old_kernel; /* Linux 4.9: no OA streams, and a batch may load OACONTROL */
	bool has_new_kernel; /* Linux 7.2, which differs from 6.12 in xe's OA interface */
	FILE *ledger;
	bool ledger_has_reports;
	bool faults_are_quiet;
	unsigned int fault_count;
	unsigned int interruptions;  /* calls that are still to fail with EINTR */
	unsigned int events_to_lose; /* trace events */
};

/* Simulated CLOCK_MONOTONIC. */
uint64_t
sim_now(const struct sim *sim);

/* Moves time forward without waiting. */
void
sim_advance(struct sim *sim, uint64_t ns);

/* The simulator is a test tool: out of memory or descriptors, it ends. */
PRINTF_LIKE(1) _Noreturn void sim_die(const char *format, ...);

void *
sim_alloc(size_t size_bytes);

#define sim_push(array, ...) (array_push(array, __VA_ARGS__) ? (void)0 : sim_die("out of memory"))
