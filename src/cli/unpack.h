/* Decompresses gzip and zstd. */
#pragma once

#include <perfquery/recording.h>
#include <stdbool.h>

struct unpacker;

/* Loads the library for that format, which must come first. False, said, if it is missing. */
bool
unpacker_load(bool is_zstd);

/* Reads the packed bytes through @source, which is copied. NULL if memory ran out. */
struct unpacker *
unpacker_create(const struct pq_reader_options *source, bool is_zstd);

void
unpacker_destroy(struct unpacker *unpacker);

/* For pq_reader_options. Data that is cut short just ends; damaged data gives -EBADMSG. */
ptrdiff_t
unpacker_read(void *user, void *buffer, size_t size_bytes);
