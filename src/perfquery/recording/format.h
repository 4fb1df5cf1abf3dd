/* The layouts of docs/recording-format.md. All are the same on 32-bit and 64-bit targets. */
#pragma once

#include "perfquery/recording/recording.h"

#define PQ_IGT_VERSION 1
#define PQ_FORMAT_VERSION 1

enum pq_record_type {
	/* The kernel's, and IGT's (lib/i915/perf_data.h). */
	PQ_RECORD_SAMPLE = 1,
	PQ_RECORD_REPORT_LOST,
	PQ_RECORD_BUFFER_LOST,
	PQ_RECORD_VERSION = 0x10000,
	PQ_RECORD_DEVICE,
	PQ_RECORD_TOPOLOGY,
	PQ_RECORD_CORRELATION,

	PQ_RECORD_FORMAT = 0x20000,
	PQ_RECORD_SET,
	PQ_RECORD_STREAM,
	PQ_RECORD_FACT,
	PQ_RECORD_FLAGS,
	PQ_RECORD_ORIGIN,
	PQ_RECORD_END,
};

/* xe-perf files number IGT's four records from here (lib/xe/xe_oa_data.h). */
#define PQ_XE_RECORD_VERSION 4
#define PQ_XE_RECORD_CORRELATION 7

struct pq_record_header {
	uint32_t type;
	uint16_t marks; /* padding, and 0, to IGT */
	uint16_t size_bytes;
};

enum pq_record_mark {
	PQ_MARK_PADDING = 7, /* how many bytes at the end are not payload */
	PQ_MARK_KEEP = 1 << 14,
	PQ_MARK_CONTINUES = 1 << 15,
};

#define PQ_PIECE_MAX_BYTES 65520

struct pq_device_record {
	uint64_t timestamp_hz;
	uint32_t pci_id, revision;
	uint32_t min_frequency_mhz, max_frequency_mhz;
	uint32_t engine_class, engine_instance;
	uint32_t format;
	char set_name[256];
	char set_uuid[40];
	uint32_t pad;
};

struct pq_correlation_record {
	uint64_t cpu_ns, gpu_ticks;
};

struct pq_format_record {
	uint32_t version, pad;
	uint64_t start_ns;
};

struct pq_stream_record {
	uint64_t set_id;
	uint64_t command_timestamp_hz;
};

struct pq_origin_record {
	uint32_t pid, tid;
};

/* Its last byte is not 0, so it cannot be mistaken for the start of a zero-filled tail. */
#define PQ_END_PAYLOAD "complete"
