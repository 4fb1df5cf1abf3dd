/* Makes any number of reports that repeat the deltas of a short recording, at another period. */
#pragma once

#include "perfquery/recording/reader.h"

struct pattern {
	struct pq_reader *reader;
	const struct oa_gpu *gpu;
	struct oa_layout layout;
	ARRAY_OF(struct oa_raw) deltas;
	uint64_t values[OA_REPORT_RAW_COUNT];
	uint64_t count;
};

/* Exits on failure. */
void
pattern_load(struct pattern *pattern, const char *path, uint64_t period_ns);

/* Writes the next report, with its record's header. Returns the size of both. */
size_t
pattern_next(struct pattern *pattern, uint8_t *to);
