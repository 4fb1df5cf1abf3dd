/* Finds out who holds a GPU's OA unit, which the kernel does not say. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define PQ_OA_MAX_HOLDERS 3

struct pq_device;

/* What a search of /proc found. A stream does not show its GPU or unit, so there may be several. */
struct pq_oa_holders {
	char pci_address[16];
	struct {
		pid_t pid;
		int fd;
	} streams[PQ_OA_MAX_HOLDERS];
	size_t count;
	size_t hidden_count; /* of the processes that we may not look into */
	uint64_t searched_ns;
};

/* Logs who holds the unit, or why that cannot be told, and what to do. Returns -EBUSY. */
int
pq_oa_explain_busy(struct pq_device *device);
