/* Reads the input as a recording: through the public reader, then as every view and as a trace. */
#include "analysis/stacks/views.h"
#include "analysis/views/views.h"
#include "fuzz.h"

struct memory_input {
	struct view_input base;
	struct pq_context *context;
	const uint8_t *data;
	size_t size, position;
};

static ptrdiff_t
read_memory(void *user, void *buffer, size_t size)
{
	struct memory_input *input = user;

	size = MIN(size, input->size - input->position);
	memcpy(buffer, input->data + input->position, size);
	input->position += size;
	return (ptrdiff_t)size;
}

static int
open_memory(struct view_input *base, struct pq_reader **out)
{
	struct memory_input *input = (struct memory_input *)base;
	const struct pq_reader_options options = { sizeof(options), base->name, read_memory,
						   input };

	input->position = 0;
	return pq_reader_create(input->context, &options, out);
}

static bool
read_spans(struct memory_input *input)
{
	const struct pq_reader_span *span;
	struct pq_reader *reader;
	double value;

	if (open_memory(&input->base, &reader))
		return false;
	while (!pq_reader_next_span(reader, &span))
		pq_result_get_double(span->result, 0, &value);
	pq_reader_close(reader);
	return true;
}

static void
run_views(const struct view_request *request, enum output_format format, FILE *out)
{
	for (const struct view *const *view = views; *view; view++) {
		struct row_sink *sink = output_open(out, format);

		require(sink);
		loop_run_view(*view, request, sink);
		output_close(sink);
	}
	views_write_trace(request, out);
	folded_write(request, &(struct folded_request){ format % 2, .is_excess = format / 2 }, out);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned int error_count;
	struct memory_input input = {
		{ "input", open_memory }, fuzz_context(&error_count), data, size
	};
	const struct view_request request = { input.context, &input.base };
	FILE *out = fopen("/dev/null", "w");

	require(out);
	if (read_spans(&input))
		run_views(&request, size / 8 % OUTPUT_JSON_LINES, out);
	else
		require(error_count);
	fclose(out);
	pq_context_destroy(input.context);
	return 0;
}
