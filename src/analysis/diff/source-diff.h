/* The difference between two texts, line by line. */
#pragma once

/* Hunks in the unified format, cut if they are very long, to be freed. NULL if memory ran out. */
char *
source_diff(const char *before, const char *after);
