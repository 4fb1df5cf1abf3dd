/* The flight recorder: the latest records, and the older ones that those refer to. */
#pragma once

#include <perfquery/recording.h>

/* Keeps in memory what @writer writes in the last @span_ns. NULL if memory ran out. */
struct flight *
flight_create(struct pq_writer *writer, uint64_t span_ns);

/* Writes that as a whole recording. Returns 0 or a negative errno. */
int
flight_dump(struct flight *flight, int fd);

void
flight_destroy(struct flight *flight);
