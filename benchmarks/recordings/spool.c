/* Run under `record`: prints the CPU nanoseconds that a record of 40 bytes costs its thread. */
#include "capture/spool.h"

#include <err.h>

#define COUNT 5000000

int
main(void)
{
	clock_t start = clock();

	for (uint64_t i = 0; i < COUNT; i++) {
		uint64_t *words = pq_spool_reserve(PQ_RECORD_FIRST_USER, 5 * sizeof(*words));

		if (!words)
			errx(1, "the spool is missing or full");
		for (size_t j = 0; j < 5; j++)
			words[j] = i + j;
		pq_spool_commit();
	}
	printf("%.1f\n", (double)(clock() - start) / CLOCKS_PER_SEC * NS_PER_S / COUNT);
	return 0;
}
