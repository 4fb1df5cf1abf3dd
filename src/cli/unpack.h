/* Decompresses gzip and zstd. */
#pragma once

#include <perfquery/recording.h>
#include <stdbool.h>

struct unpacker;

/* Reads the packed bytes through @source, which is copied. Returns 0, -ENOMEM, or -ELIBACC, said.
 */
int
unpacker_create(const struct pq_reader_options *source, bool is_zstd, struct unpacker **out);

void
unpacker_destroy(struct unpacker *unpacker);

/* For pq_reader_options. Data that is cut short just ends; damaged data gives -EBADMSG. */
ptrdiff_t
unpacker_read(void *user, void *buffer, size_t size_bytes);
