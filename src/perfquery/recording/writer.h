#pragma once

#include "perfquery/recording/format.h"

/* Takes whole records, which end with the origin reset. Returns 0 or a negative errno. */
typedef int (*pq_writer_outlet)(void *user, const void *data, size_t size_bytes);

/* From now on, what is flushed goes to @outlet in place of the descriptor. */
void
pq_writer_divert(struct pq_writer *writer, pq_writer_outlet outlet, void *user);

/* Repeats write(2) until all is written. Returns 0 or a negative errno. */
int
pq_write_all(int fd, const void *data, size_t size_bytes);
