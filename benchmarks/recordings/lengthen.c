/* usage: lengthen RECORDING PERIOD_NS COUNT. Prints an i915-perf recording of COUNT reports. */
#include <err.h>

#include "pattern.h"

#define REPORTS_PER_CORRELATION 10000

static void
put(uint32_t type, const void *data, size_t size_bytes)
{
	const struct pq_record_header header = { type, 0, sizeof(header) + size_bytes };

	fwrite(&header, sizeof(header), 1, stdout);
	fwrite(data, size_bytes, 1, stdout);
}

static void
put_correlation(const struct pattern *pattern, uint64_t ticks)
{
	const struct pq_correlation_record record = {
		NS_PER_S + scale_u64(ticks, NS_PER_S, pattern->gpu->timestamp_hz),
		scale_u64(ticks, pattern->reader->command_timestamp_hz, pattern->gpu->timestamp_hz),
	};

	put(PQ_RECORD_CORRELATION, &record, sizeof(record));
}

int
main(int argc, char **argv)
{
	uint8_t record[sizeof(struct pq_record_header) + OA_REPORT_MAX_BYTES];
	static struct pattern pattern;

	if (argc != 4)
		errx(2, "usage: lengthen RECORDING PERIOD_NS COUNT");
	pattern_load(&pattern, argv[1], strtoull(argv[2], NULL, 10));

	const struct pq_igt_header *igt = &pattern.reader->igt;
	put(PQ_RECORD_VERSION, (uint32_t[]){ PQ_IGT_VERSION, 0 }, 8);
	put(PQ_RECORD_DEVICE, &igt->device, sizeof(igt->device));
	put(PQ_RECORD_TOPOLOGY, igt->topology.items, igt->topology.count);
	for (uint64_t count = strtoull(argv[3], NULL, 10); pattern.count < count;) {
		if (pattern.count % REPORTS_PER_CORRELATION == 0)
			put_correlation(&pattern, pattern.values[OA_RAW_TIME]);
		fwrite(record, pattern_next(&pattern, record), 1, stdout);
	}
	put_correlation(&pattern, pattern.values[OA_RAW_TIME] + 1000);
	return fflush(stdout) || ferror(stdout);
}
