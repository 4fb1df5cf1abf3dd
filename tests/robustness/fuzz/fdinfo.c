/* The input is two readings of one client, with a NUL between them. */
#include "perfquery/usage/fdinfo.h"

#include "fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct pq_fdinfo first, second;
	uint64_t busy_ns[PQ_FDINFO_ENGINES];

	if (!pq_fdinfo_parse(text, &first)) {
		require(first.engine_count <= PQ_FDINFO_ENGINES);
		for (size_t i = 0; i < first.engine_count; i++)
			require(pq_fdinfo_find_engine(&first, first.engines[i].name));
		if (!pq_fdinfo_parse(text + MIN(strlen(text) + 1, size), &second))
			pq_fdinfo_advance(&first, &second, size * NS_PER_MS, busy_ns);
	}
	free(text);
	return 0;
}
