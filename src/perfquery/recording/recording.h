/* What our own tools need of recordings beyond the public API. */
#pragma once

#include <perfquery/recording.h>

#include "perfquery/result-private.h"

/*
 * Or this into the type of a record that later ones refer to, such as a name: `record --last`
 * keeps it however old it is. Readers get the plain type.
 */
#define PQ_RECORD_KEEP 0x80000000u

/* The most that pq_totals_encode() writes. */
#define PQ_TOTALS_MAX_BYTES (32 + OA_RAW_COUNT * 9 + 8)

/* Says that a hardware context is the recorded command's: {u32 masked id, u32 0}. */
#define PQ_RECORD_OWN_CONTEXT 0x20010u

/* The value in a PQ_RECORD_FACT, which begins with its name. NULL if it is malformed. */
const char *
pq_record_get_fact_value(const struct pq_record *record);

/* Appends a record that came from another thread, with its pid and tid. */
int
pq_writer_forward(struct pq_writer *writer, const struct pq_record *record);

/* Bytes added so far. */
uint64_t
pq_writer_get_size(const struct pq_writer *writer);

/* Flags that hold for the whole recording. */
int
pq_writer_add_flags(struct pq_writer *writer, uint32_t flags);

/* Writes a set's definition, with its GPU's facts, and gives the id by which totals name it. */
int
pq_writer_define_set(struct pq_writer *writer, const struct pq_metric_set *set, uint64_t *id);

/*
 * Puts a result's raw totals and flags at @to, to be part of a record of any type, and returns
 * their size, a multiple of 8. The set's definition must have been written before.
 */
size_t
pq_totals_encode(const struct pq_result *result, uint64_t set_id, void *to);

/*
 * The reverse. The result is lent until the next call for the same set; its `set` lives as long as
 * the reader. Returns 0, or -EINVAL, logged.
 */
int
pq_reader_decode_totals(struct pq_reader *reader, const void *data, size_t size_bytes,
			struct pq_result **out);

/* The rest tell of the records read so far. */

/* CLOCK_MONOTONIC when the recording began; 0 if it does not say. */
uint64_t
pq_reader_get_start_ns(const struct pq_reader *reader);

/* The GPU that was recorded, or NULL. */
const struct oa_gpu *
pq_reader_get_gpu(const struct pq_reader *reader);

/* Lists the facts, each name once. False past the last. */
bool
pq_reader_get_fact_at(const struct pq_reader *reader, size_t index, const char **name,
		      const char **value);

/* The name for messages. */
const char *
pq_reader_get_name(const struct pq_reader *reader);
