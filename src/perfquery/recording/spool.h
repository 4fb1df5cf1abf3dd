/*
 * The spool, by which any thread of a recorded program, or of its children, appends records. Each
 * thread writes to a ring in shared memory, which `record` drains: there is no lock, no wait and
 * no system call for a record, and a crash loses nothing that was committed.
 *
 * A thread's records stay in order; those of different threads do not. Readers get each record's
 * pid and tid for free. None of this is for signal handlers. errno is left alone.
 */
#pragma once

#include "perfquery/recording/recording.h"

/* The spool's folder. */
#define PQ_SPOOL_VARIABLE "PERFQUERY_SPOOL"

/* "FIRST-LAST", if `record --frames` was given. */
#define PQ_SPOOL_FRAMES_VARIABLE "PERFQUERY_FRAMES"

/* Whether this process is being recorded. */
bool
pq_spool_is_active(void);

/*
 * Room for one record, aligned to 8 bytes; fill it, then commit. NULL if there is no spool, or
 * no room, which the recording will say. @type may include PQ_RECORD_KEEP.
 */
void *
pq_spool_reserve(uint32_t type, size_t size_bytes);
void
pq_spool_commit(void);

/* Appends a record of up to 8 MiB: @head, then @tail, which may be empty. False if it is lost. */
bool
pq_spool_add(uint32_t type, const void *head, size_t head_bytes, const void *tail,
	     size_t tail_bytes);

/* As pq_writer_add_fact() and pq_writer_add_flags(). `diff` shows the facts that differ. */
void
pq_spool_add_fact(const char *name, const char *value);
void
pq_spool_add_flags(uint32_t flags);

/*
 * The id for pq_totals_encode(), or 0 on failure. Call it for every record: it writes the
 * definition only if this thread has not just done so, and otherwise costs nothing.
 */
uint64_t
pq_spool_define_set(const struct pq_metric_set *set);

/* The recorder's end. */
struct pq_spool;

int
pq_spool_create(struct pq_context *context, struct pq_spool **out);

/* For PQ_SPOOL_VARIABLE. */
const char *
pq_spool_get_folder(const struct pq_spool *spool);

/*
 * Lends @visit each record that is committed, until it returns other than 0, which is returned.
 * The records' types include PQ_RECORD_KEEP.
 */
int
pq_spool_drain(struct pq_spool *spool, int (*visit)(void *user, const struct pq_record *record),
	       void *user);

/* Records that found no room. */
uint32_t
pq_spool_get_lost_count(const struct pq_spool *spool);

/* Removes the folder. */
void
pq_spool_destroy(struct pq_spool *spool);
