/* usage: read-back RECORDING. Adds up its spans through the public API alone, and prints JSON. */
#include <errno.h>
#include <perfquery/recording.h>
#include <stdio.h>

int
main(int argc, char **argv)
{
	const struct pq_reader_span *span;
	const struct pq_metric_set *set;
	const struct pq_counter *counter;
	struct pq_context *context;
	struct pq_reader *reader;
	struct pq_result *total;
	int ret;

	if (argc != 2 || pq_context_create(NULL, &context) ||
	    pq_reader_open(context, argv[1], &reader) || pq_reader_get_set(reader, &set) ||
	    pq_result_create(set, &total))
		return 1;
	while (!(ret = pq_reader_next_span(reader, &span)))
		pq_result_add(total, span->result);
	for (size_t i = 0; (counter = pq_metric_set_get_counter(set, i)); i++) {
		double value;

		printf("%s\"%s\": ", i ? ", " : "{", counter->name);
		if (pq_result_get_double(total, i, &value))
			fputs("null", stdout);
		else
			printf("%.17g", value);
	}
	puts("}");
	pq_result_destroy(total);
	pq_reader_close(reader);
	pq_context_destroy(context);
	return ret != -ENODATA;
}
