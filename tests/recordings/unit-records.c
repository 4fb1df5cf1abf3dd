/* The writer and the reader, on files that are whole, cut and zero-filled. */
#include <perfquery/recording.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfquery/recording/recording.h"

#include <cmocka.h>

#define MAX_FILE_BYTES 400000

struct memory {
	uint8_t bytes[MAX_FILE_BYTES];
	size_t size, at;
};

static struct pq_context *context;
static struct memory file, damaged;
static uint8_t payload[200000];

/* In odd pieces, as a pipe may give them. */
static ptrdiff_t
read_memory(void *user, void *buffer, size_t size_bytes)
{
	struct memory *memory = user;
	size_t length = MIN(MIN(size_bytes, 1001), memory->size - memory->at);

	memcpy(buffer, memory->bytes + memory->at, length);
	memory->at += length;
	return (ptrdiff_t)length;
}

static struct pq_reader *
open_memory(struct memory *memory)
{
	const struct pq_reader_options options = { sizeof(options), "memory", read_memory, memory };
	struct pq_reader *reader;

	memory->at = 0;
	assert_int_equal(pq_reader_create(context, &options, &reader), 0);
	return reader;
}

static void
finish_file(struct pq_writer *writer, int fd)
{
	assert_int_equal(pq_writer_finish(writer), 0);
	pq_writer_destroy(writer);
	file.size = pread(fd, file.bytes, sizeof(file.bytes), 0);
	close(fd);
}

/* Notes where each record ends. */
static void
write_records(const size_t *sizes, size_t count, size_t *ends)
{
	int fd = memfd_create("recording", 0);
	struct pq_writer *writer;

	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = 1 + i % 251;
	assert_int_equal(pq_writer_create(context, fd, NULL, &writer), 0);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(pq_writer_add(writer, PQ_RECORD_FIRST_USER + i, payload, sizes[i]),
				 0);
		ends[i] = pq_writer_get_size(writer);
	}
	finish_file(writer, fd);
}

/* Each record that comes must be right. Returns their number. */
static size_t
read_records(struct memory *memory, const size_t *sizes, uint32_t flags)
{
	struct pq_reader *reader = open_memory(memory);
	const struct pq_record *record;
	size_t count = 0;
	int ret;

	while (!(ret = pq_reader_next(reader, &record))) {
		if (record->type < PQ_RECORD_FIRST_USER)
			continue;
		assert_int_equal(record->type, PQ_RECORD_FIRST_USER + count);
		assert_int_equal(record->size_bytes, sizes[count]);
		assert_int_equal((uintptr_t)record->data % 8, 0);
		assert_memory_equal(record->data, payload, sizes[count++]);
	}
	assert_int_equal(ret, -ENODATA);
	assert_int_equal(pq_reader_get_flags(reader), flags);
	pq_reader_close(reader);
	return count;
}

static void
check_cuts(const size_t *sizes, size_t count, size_t step)
{
	size_t ends[8];

	write_records(sizes, count, ends);
	assert_int_equal(read_records(&file, sizes, 0), count);
	for (size_t cut = 16; cut < file.size; cut += step) {
		size_t whole = 0;

		while (whole < count && ends[whole] <= cut)
			whole++;
		memset(damaged.bytes, 0, file.size + 64);
		memcpy(damaged.bytes, file.bytes, cut);
		damaged.size = cut;
		assert_int_equal(read_records(&damaged, sizes, PQ_RESULT_TRUNCATED), whole);

		/* A record that ends in zeros looks like one that the zeros have entered. */
		damaged.size = file.size + 64;
		assert_in_range(read_records(&damaged, sizes, PQ_RESULT_TRUNCATED),
				whole - (whole > 0), whole);
	}
}

static void
test_a_cut_at_any_byte_gives_the_whole_records(void **state)
{
	check_cuts((size_t[]){ 0, 1, 8, 7, 40, 300 }, 6, 1);
}

static void
test_large_payloads_continue(void **state)
{
	check_cuts((size_t[]){ 65520, 65521, 200000, 16 }, 4, 4099);
}

static void
test_totals_read_back_with_their_set(void **state)
{
	struct oa_gpu gpu = { .timestamp_hz = 12000000, .max_frequency_hz = NS_PER_S };
	uint64_t encoded[PQ_TOTALS_MAX_BYTES / 8], id;
	int fd = memfd_create("recording", 0);
	struct pq_result *written, *read;
	const struct pq_metric_set *set;
	const struct pq_record *record;
	struct pq_catalog *catalog;
	struct pq_writer *writer;
	struct oa_raw raw = { 0 };

	oa_platform_by_name(&oa_builtin_tables, "sklgt2", &gpu.platform);
	oa_gpu_add_subslice(&gpu, 0, 1, 8);
	assert_int_equal(pq_catalog_create(context, &gpu, &catalog), 0);
	assert_int_equal(pq_catalog_find_set(catalog, "RenderBasic", &set), 0);
	assert_int_equal(pq_result_create(set, &written), 0);
	for (size_t i = 0; i < OA_RAW_COUNT; i++)
		raw.values[i] = (i + 1) << 33;
	raw.reasons[OA_RAW_A + 7] = OA_MAY_HAVE_WRAPPED;
	pq_result_set_raw(written, &raw, PQ_RESULT_PREEMPTED);
	assert_int_equal(pq_writer_create(context, fd, NULL, &writer), 0);
	assert_int_equal(pq_writer_define_set(writer, set, &id), 0);
	assert_int_equal(pq_writer_add(writer, PQ_RECORD_FIRST_USER, encoded,
				       pq_totals_encode(written, id, encoded)),
			 0);
	finish_file(writer, fd);

	struct pq_reader *reader = open_memory(&file);
	do
		assert_int_equal(pq_reader_next(reader, &record), 0);
	while (record->type != PQ_RECORD_FIRST_USER);
	assert_int_equal(
		pq_reader_decode_totals(reader, record->data, record->size_bytes - 8, &read),
		-EINVAL);
	assert_int_equal(pq_reader_decode_totals(reader, record->data, record->size_bytes, &read),
			 0);
	assert_int_equal(pq_result_get_flags(read), pq_result_get_flags(written));
	assert_int_equal(read->set->info.counter_count, set->info.counter_count);
	for (size_t i = 0; i < set->info.counter_count; i++) {
		assert_string_equal(read->set->counters[i].description,
				    set->counters[i].description);
		assert_int_equal(pq_result_get_value(read, i).reason,
				 pq_result_get_value(written, i).reason);
		assert_true(pq_result_get_value(read, i).real ==
			    pq_result_get_value(written, i).real);
	}
	pq_reader_close(reader);
	pq_result_destroy(written);
	pq_catalog_close(catalog);
}

static void
test_options_may_grow_by_zeros_only(void **state)
{
	struct {
		struct pq_reader_options known;
		uint64_t added;
	} options = { { sizeof(options), "memory", read_memory, &file }, 1 };
	struct pq_reader *reader = NULL;

	write_records(NULL, 0, NULL);
	file.at = 0;
	assert_int_equal(pq_reader_create(context, &options.known, &reader), -EINVAL);
	assert_null(reader);
	options.added = 0;
	assert_int_equal(pq_reader_create(context, &options.known, &reader), 0);
	pq_reader_close(reader);
	options.known.size = 0;
	assert_int_equal(pq_reader_create(context, &options.known, &reader), -EINVAL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_cut_at_any_byte_gives_the_whole_records),
		cmocka_unit_test(test_large_payloads_continue),
		cmocka_unit_test(test_totals_read_back_with_their_set),
		cmocka_unit_test(test_options_may_grow_by_zeros_only),
	};

	if (pq_context_create(NULL, &context))
		return 1;

	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	pq_context_destroy(context);
	return failed;
}
