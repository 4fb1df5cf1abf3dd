/* Watches each thread's last calls, to tell how and where the command ended. */
#pragma once

#include "recorder/session.h"

/* NULL if memory ran out. The others accept NULL, and do without what they have no memory for. */
struct ending *
ending_create(struct recorder *recorder);

/* Takes any record of the spool. */
void
ending_observe(struct ending *ending, const struct pq_record *record);

/* After each drain of a ring. */
void
ending_watch_ring(struct ending *ending, const struct ring *ring, bool is_gone);

/* Whether the command, as things are, has hung or died in a frame that is over the limit. */
bool
ending_find_slow_frame(const struct ending *ending, struct slow_frame *out);

/* Puts how things are into the recorder's outcome, and with the second into its recording too. */
void
ending_update(const struct ending *ending);
void
ending_write(const struct ending *ending);

void
ending_destroy(struct ending *ending);
