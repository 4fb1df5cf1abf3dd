/*
 * Shares a GPU's OA unit between processes. A measuring verb claims it. A monitor only borrows it,
 * and gives it back when it sees a claim.
 */
#pragma once

#include "perfquery/device-private.h"
#include "perfquery/procfs.h"

/*
 * Keeps monitors off the unit until @device is closed, and waits until they have let go: for some
 * seconds at most, and not for one that is stopped. It does not fail, since the unit may never be
 * needed; if it is, opening it names who still has it. Claims nest, and do not pass through exec.
 */
void
pq_oa_claim(struct pq_device *device);

/* The same for every Intel GPU, until @context is destroyed. None is opened or woken. */
void
pq_oa_claim_all(struct pq_context *context);

/*
 * Announces a monitor that is about to open a stream, on the GPU with this @card_folder in sysfs.
 * Only then may it look for claims. Returns a descriptor to close after the stream, or -1.
 */
int
pq_oa_borrow(const char *card_folder);

enum pq_oa_role {
	PQ_OA_CLAIMANT,
	PQ_OA_BORROWER,
};

/* The other processes that have this role. Returns how many were stored, at most @limit. */
size_t
pq_oa_list_processes(const char *card_folder, enum pq_oa_role role, struct pq_process *processes,
		     size_t limit);
