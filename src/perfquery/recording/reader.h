#pragma once

#include "perfquery/recording/definition.h"
#include "perfquery/recording/igt.h"
#include "perfquery/recording/runs.h"

struct pq_fact {
	char *name; /* owns both strings */
	const char *value;
};

/* Those that have been given. */
struct pq_warnings {
	bool of_truncation, of_set;
};

struct pq_reader {
	struct pq_context *context;
	struct pq_reader_options options;
	int fd; /* of pq_reader_open(), else -1 */

	uint8_t *buffer;
	size_t at, end;		/* the bytes not yet taken */
	uint64_t buffer_offset; /* in the file */
	bool is_drained;	/* the file has no more */
	int status;		/* once not 0, what every call returns */
	ARRAY_OF(uint8_t) joined;
	struct pq_record record;
	bool is_held; /* the next call lends `record` again */

	struct pq_warnings *warnings, own_warnings; /* the readers of one file may share theirs */
	bool is_ours;
	uint32_t last_type;
	uint32_t flags;
	uint64_t start_ns;
	struct pq_origin_record origin;
	ARRAY_OF(struct pq_fact) facts;
	ARRAY_OF(struct pq_definition *) definitions;
	struct pq_igt_header igt;

	const struct pq_metric_set *set; /* of the OA reports, once known */
	struct pq_catalog *catalog;	 /* holds it, unless the file defines it */
	uint64_t command_timestamp_hz;
	struct pq_runs runs;
};

/* Learns what a record says about the file. Returns 0 or a logged error. */
int
pq_reader_take_note(struct pq_reader *reader, const struct pq_record *record);

/* How many more reports like the one just lent follow it in the buffer, known to be whole. */
size_t
pq_reader_count_reports(const struct pq_reader *reader, size_t most);

/* A later report than the one just lent, from 0 for the next, if the buffer has it; else NULL. */
const uint8_t *
pq_reader_peek_report(const struct pq_reader *reader, size_t index);
