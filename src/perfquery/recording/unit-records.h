/* The records of the INSTDONE sampler. Each is a payload. */
#pragma once

#include <stdint.h>

enum pq_unit_record_type {
	PQ_RECORD_UNIT_NAMES = 0x20200,
	PQ_RECORD_BATCH_UNITS = 0x20201,
};

#define PQ_MAX_UNITS 64

/* The names record is an array of these. */
struct pq_unit_name {
	char text[16]; /* padded with NULs */
};

/* Unless sample_count is 0, a uint32_t follows for each name: the samples that found it busy. */
struct pq_batch_units_record {
	uint32_t process;
	uint32_t source; /* enum pq_batch_source */
	uint64_t context;
	uint64_t started_ns, finished_ns;
	uint32_t flags; /* enum pq_result_flag */
	uint32_t sample_count;
};
