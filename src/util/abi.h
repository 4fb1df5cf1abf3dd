/* One LD_PRELOAD entry for 32-bit and 64-bit programs. */
#pragma once

#include <limits.h>

/*
 * Where a library is installed as PREFIX/LIB/perfquery/NAME, and LIB is what this system's dynamic
 * loader puts for "$LIB", returns that path with the token in LIB's place, written to @buffer.
 * Each program then loads the copy of its own word size. Returns any other path as it is.
 */
const char *
pq_path_for_every_abi(const char *path, char buffer[PATH_MAX]);
