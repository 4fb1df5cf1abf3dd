/* The loop on an input that can be read only once, and that gives a few bytes at a time. */
#include <setjmp.h>
#include <stdarg.h>

#include "analysis/rows.h"
#include "analysis/views/views.h"
#include "perfquery/recording/format.h"

#include <cmocka.h>

#define BYTES_AT_ONCE 16

struct trickle {
	struct view_input base;
	struct view_request request;
	uint8_t bytes[1 << 17];
	size_t size_bytes, position;
	bool was_opened;
};

/* Follows the file's records by their headers. */
struct follower {
	struct visitor visitor;
	size_t at;
	size_t report_count;
};

static ptrdiff_t
read_some(void *user, void *buffer, size_t size_bytes)
{
	struct trickle *input = user;
	size_t length = MIN(MIN(size_bytes, BYTES_AT_ONCE), input->size_bytes - input->position);

	memcpy(buffer, input->bytes + input->position, length);
	input->position += length;
	return (ptrdiff_t)length;
}

static int
open_once(struct view_input *base, struct pq_reader **out)
{
	struct trickle *input = (struct trickle *)base;
	const struct pq_reader_options options = { sizeof(options), base->name, read_some, input };

	assert_false(input->was_opened);
	input->was_opened = true;
	return pq_reader_create(input->request.context, &options, out);
}

/* 275 reports, with two records of loss among them. */
static int
set_up(void **state)
{
	struct trickle *input = calloc(1, sizeof(*input));
	FILE *file = fopen(DATA_FOLDER "/dg2-lost.record", "re");

	assert_true(input && file);
	input->base = (struct view_input){ "trickle", open_once };
	input->request.input = &input->base;
	input->size_bytes = fread(input->bytes, 1, sizeof(input->bytes), file);
	fclose(file);
	*state = input;
	return pq_context_create(NULL, &input->request.context);
}

static int
tear_down(void **state)
{
	pq_context_destroy(((struct trickle *)*state)->request.context);
	free(*state);
	return 0;
}

static uint32_t
step(struct follower *follower)
{
	const struct trickle *input = (struct trickle *)follower->visitor.request->input;
	struct pq_record_header header;

	memcpy(&header, input->bytes + follower->at, sizeof(header));
	follower->at += header.size_bytes;
	follower->report_count += header.type == PQ_RECORD_SAMPLE;
	return header.type;
}

/* The reader looks at the next record's header, and no further. */
static void
assert_is_prompt(const struct follower *follower)
{
	const struct trickle *input = (struct trickle *)follower->visitor.request->input;

	assert_in_range(input->position, follower->at,
			follower->at + sizeof(struct pq_record_header) + BYTES_AT_ONCE);
}

static int
follow_record(void *state, const struct pq_record *record)
{
	assert_int_equal(step(state), record->type);
	assert_is_prompt(state);
	return 0;
}

static int
follow_run(void *state, const struct pq_run *run)
{
	struct follower *follower = state;

	while (follower->report_count <= run->index + run->block.count)
		assert_int_equal(step(follower), PQ_RECORD_SAMPLE);
	assert_is_prompt(follower);
	return 0;
}

static const struct view following = {
	.size_bytes = sizeof(struct follower),
	.record = follow_record,
	.run = follow_run,
};

static int
refuse_run(void *state, const struct pq_run *run)
{
	assert_int_equal(run->index, 0);
	return -EPIPE;
}

static const struct view refusing = { .run = refuse_run };

static void
test_views_share_one_pass_in_the_order_of_the_file(void **state)
{
	struct trickle *input = *state;
	struct loop loop = { &input->request };
	struct rows total, samples;

	rows_init(&total);
	rows_init(&samples);
	loop_add(&loop, (struct visitor){ &view_by_total, .sink = &total.sink });
	loop_add(&loop, (struct visitor){ &view_by_sample, .sink = &samples.sink });

	const struct visitor *refuser =
		loop_add(&loop, (struct visitor){ &refusing, .is_optional = true });
	const struct follower *follower = loop_add(&loop, (struct visitor){ &following });
	assert_int_equal(loop_finish(&loop), 0);
	assert_int_equal(refuser->status, -EPIPE);
	assert_int_equal(follower->at, input->size_bytes);
	assert_int_equal(follower->report_count, 275);
	assert_int_equal(samples.rows.count, 274);
	assert_int_equal(total.rows.items[0].cells[1].uint, 274);
	loop_release(&loop);
	rows_release(&total);
	rows_release(&samples);
}

static void
test_an_error_ends_the_reading(void **state)
{
	struct trickle *input = *state;

	assert_int_equal(loop_run_view(&refusing, &input->request, NULL), -EPIPE);
	assert_true(input->position < input->size_bytes / 10);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_views_share_one_pass_in_the_order_of_the_file,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_an_error_ends_the_reading, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
