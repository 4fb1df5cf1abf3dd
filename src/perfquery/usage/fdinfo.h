/* What the kernel tells of one GPU client (drm-usage-stats.rst), for any vendor. Takes no heap. */
#pragma once

#include <sys/types.h>

#include "util/util.h"

#define PQ_FDINFO_ENGINES 12

/* One class of engines. It counts either nanoseconds, or cycles beside a clock of its own. */
struct pq_fdinfo_engine {
	char name[24]; /* xe's are given i915's names: "render" for "rcs" */
	uint64_t capacity;
	uint64_t busy_ns, busy_cycles, total_cycles;
	bool has_ns, has_cycles;
};

struct pq_fdinfo {
	char pci_address[32]; /* "" off the PCI bus */
	uint64_t client_id;
	struct pq_fdinfo_engine engines[PQ_FDINFO_ENGINES];
	size_t engine_count;
	uint64_t total_bytes, resident_bytes; /* over all memory regions */
	bool has_total_bytes, has_resident_bytes;
};

/* Returns 0, or -ENODATA if @text names no client. Lines that are not understood are skipped. */
int
pq_fdinfo_parse(const char *text, struct pq_fdinfo *info);

/* Reads @proc/@pid/fdinfo/@fd, or for a @pid of 0 the caller's own. It wakes a sleeping xe GPU. */
int
pq_fdinfo_read(const char *proc, pid_t pid, int fd, struct pq_fdinfo *info);

/* NULL if the client has no such engine. */
const struct pq_fdinfo_engine *
pq_fdinfo_find_engine(const struct pq_fdinfo *info, const char *name);

/*
 * Moves @last on to @now, read @elapsed_ns later, and sets busy_ns[i] to the time that the engines
 * of class i worked in between, all instances together. A count that steps back is held at its
 * highest value until it has caught up, as the kernel's documentation asks.
 *
 * Returns false if some time is unknown, because an engine's own clock cannot be followed.
 */
bool
pq_fdinfo_advance(struct pq_fdinfo *last, const struct pq_fdinfo *now, uint64_t elapsed_ns,
		  uint64_t busy_ns[PQ_FDINFO_ENGINES]);
