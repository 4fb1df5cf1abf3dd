/* Apart from script.c, so that a script can do without libperfquery. */
#include <inttypes.h>
#include <stdio.h>

#include "script.h"

void
script_print_result(const struct pq_metric_set *set, struct pq_result *result)
{
	const struct pq_counter *counter;
	const char *separator = "";

	fputs("\"flags\": [", stdout);
	for (uint32_t flag = 1; pq_result_flag_get_name(flag); flag <<= 1) {
		if (pq_result_get_flags(result) & flag) {
			printf("%s\"%s\"", separator, pq_result_flag_get_name(flag));
			separator = ", ";
		}
	}
	fputs("], \"counters\": {", stdout);
	for (size_t i = 0; (counter = pq_metric_set_get_counter(set, i)); i++) {
		uint64_t integer;
		double real;

		printf("%s\"%s\": ", i ? ", " : "", counter->name);
		if (counter->type == PQ_COUNTER_UINT64 &&
		    !pq_result_get_uint64(result, i, &integer))
			printf("%" PRIu64, integer);
		else if (!pq_result_get_double(result, i, &real))
			printf("%.17g", real);
		else
			fputs("null", stdout);
	}
	fputs("}, ", stdout);
}
