/* What the parts of `record` itself share. Functions that return an int return a status, said. */
#pragma once

#include <limits.h>
#include <perfquery/stream.h>

#include "cli/record/source.h"

#define RECORD_MAX_SOURCES 16

struct record_file {
	const char *path;
	int fd;
	bool is_created;
	char kept_path[PATH_MAX]; /* where the earlier file went, or "" */
};

struct recorder {
	struct record_session session;
	const char *path;
	uint64_t period_ns, duration_ns, last_ns; /* 0 if not given */
	bool is_quiet;

	const struct record_source *sources[RECORD_MAX_SOURCES];
	size_t source_count, prepared_count;
	struct record_file file;
	struct flight *flight;
	struct pq_spool *spool;
	struct pq_device *device;
	struct pq_stream *stream;
	uint64_t start_ns, correlated_ns, shown_ns;
	uint64_t report_count, loss_count, record_count;
};

extern char record_help[];

/* Fills in what the user asked for, and the sources that take part. */
void
record_parse_options(struct recorder *recorder, int argc, char **argv);

/* Chooses the set and opens the OA stream, if counters are wanted. */
int
record_open_stream(struct recorder *recorder);

/* Sends the stream's reports to the writer from now on. */
int
record_tap_stream(struct recorder *recorder);

/* With @is_last, waits for all that the GPU has done. */
int
record_drain_stream(struct recorder *recorder, bool is_last);

int
record_write_facts(struct recorder *recorder);

/* Creates @path, which is lent. An earlier file of that name is moved to a name that is free. */
int
record_file_open(struct record_file *file, const char *path);

/* With @is_wanted false, removes the file and brings back the earlier one. */
int
record_file_close(struct record_file *file, bool is_wanted);

/* Keeps in memory what @writer writes in the last @span_ns. NULL if memory ran out. */
struct flight *
flight_create(struct pq_writer *writer, uint64_t span_ns);

/* Writes that as a whole recording. */
int
flight_dump(struct flight *flight, const struct record_file *file);

void
flight_destroy(struct flight *flight);
