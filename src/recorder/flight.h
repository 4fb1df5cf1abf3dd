/* The flight recorder: the latest records, and the older ones that those refer to. */
#pragma once

#include <perfquery/recording.h>
#include <stdbool.h>

/* What the writer flushed at one time. */
struct flight_chunk {
	struct flight_chunk *next;
	uint64_t time_ns;
	size_t size_bytes;
	uint8_t bytes[];
};

/*
 * Keeps in memory what @writer writes in the last @span_ns; with UINT64_MAX, until the caller
 * removes it. NULL if memory ran out.
 */
struct flight *
flight_create(struct pq_writer *writer, uint64_t span_ns);

/* Writes that as a whole recording. Those that return an int return 0 or a negative errno. */
int
flight_dump(struct flight *flight, int fd);

/* NULL if there is none. */
const struct flight_chunk *
flight_get_oldest(const struct flight *flight);

/* Of all chunks. */
size_t
flight_get_size(const struct flight *flight);

/* Unless the oldest chunk @is_written elsewhere, what later records refer to in it is kept. */
int
flight_remove_oldest(struct flight *flight, bool is_written);

/* Writes what is kept so, adds its size to *@size_bytes, and forgets it. */
int
flight_move_kept(struct flight *flight, int fd, uint64_t *size_bytes);

void
flight_destroy(struct flight *flight);

/* The record that makes a recording whole. */
#define FLIGHT_END_BYTES 16
int
flight_write_end(int fd);
