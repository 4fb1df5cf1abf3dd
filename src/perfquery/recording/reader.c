/* Cuts a file into records. */
#include "perfquery/recording/reader.h"

#include "perfquery/recording/run-records.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Holds the largest record and the next header, and fits the second-level cache. */
#define BUFFER_BYTES (128u << 10)
#define HEADER_BYTES sizeof(struct pq_record_header)

/* Reads until @wanted bytes are there, or the file ends. */
static int
fill(struct pq_reader *reader, size_t wanted)
{
	if (reader->end - reader->at >= wanted)
		return 0;
	memmove(reader->buffer, reader->buffer + reader->at, reader->end - reader->at);
	reader->buffer_offset += reader->at;
	reader->end -= reader->at;
	reader->at = 0;
	while (reader->end < wanted && !reader->is_drained) {
		ptrdiff_t length =
			reader->options.read(reader->options.user, reader->buffer + reader->end,
					     BUFFER_BYTES - reader->end);

		if (length < 0)
			return pq_fail(reader->context, (int)length, "cannot read %s: %s",
				       reader->igt.name, strerror((int)-length));
		reader->end += length;
		reader->is_drained = !length;
	}
	return 0;
}

static int
end_early(struct pq_reader *reader, const char *how, size_t at)
{
	reader->flags |= PQ_RESULT_TRUNCATED;
	if (reader->warnings->of_truncation)
		return -ENODATA;
	reader->warnings->of_truncation = true;
	pq_log(reader->context, PQ_LOG_WARNING,
	       "%s is truncated: it %s at byte %" PRIu64 "; the whole records before that are used",
	       reader->igt.name, how, reader->buffer_offset + at);
	return -ENODATA;
}

/* IGT's recorders end with a correlation. */
static int
end_between_records(struct pq_reader *reader)
{
	if (reader->last_type == (reader->is_ours ? PQ_RECORD_END : PQ_RECORD_CORRELATION))
		return -ENODATA;
	/* A file of theirs that has no correlations at all cannot show where it should end. */
	if (!reader->is_ours && !reader->runs.clock.count && reader->last_type == PQ_RECORD_SAMPLE)
		return -ENODATA;
	return end_early(reader, "ends unfinished", reader->at);
}

/* No type has three low bytes of zero. */
static bool
starts_zeros(const uint8_t *bytes, size_t size_bytes)
{
	return size_bytes >= 3 && !(bytes[0] | bytes[1] | bytes[2]);
}

static int
next_piece(struct pq_reader *reader, struct pq_record_header *header, const uint8_t **payload)
{
	int ret = fill(reader, HEADER_BYTES);

	if (ret)
		return ret;
	if (reader->at == reader->end)
		return end_between_records(reader);
	if (starts_zeros(reader->buffer + reader->at, reader->end - reader->at))
		return end_early(reader, "has zeros in place of data", reader->at);
	if (reader->end - reader->at < HEADER_BYTES)
		return end_early(reader, "is cut within the record", reader->at);
	memcpy(header, reader->buffer + reader->at, HEADER_BYTES);
	if (header->type < PQ_RECORD_FORMAT)
		header->marks = 0;
	if (header->size_bytes < HEADER_BYTES + (header->marks & PQ_MARK_PADDING))
		return end_early(reader, "is damaged", reader->at);
	ret = fill(reader, header->size_bytes + HEADER_BYTES);
	if (ret)
		return ret;

	size_t next = reader->at + header->size_bytes;
	if (next > reader->end)
		return end_early(reader, "is cut within the record", reader->at);
	/* Zeros that a crash left may begin inside this record. */
	if (starts_zeros(reader->buffer + next, reader->end - next) && !reader->buffer[next - 1])
		return end_early(reader, "has zeros in place of data", reader->at);
	*payload = reader->buffer + reader->at + HEADER_BYTES;
	reader->at = next;
	return 0;
}

static size_t
payload_size(const struct pq_record_header *header)
{
	return header->size_bytes - HEADER_BYTES - (header->marks & PQ_MARK_PADDING);
}

/* Copies a record that is misaligned or in several pieces. */
static int
join(struct pq_reader *reader, struct pq_record_header header, const uint8_t *payload)
{
	uint32_t type = header.type;

	for (reader->joined.count = 0;;) {
		size_t size = payload_size(&header);

		if (header.type != type || reader->joined.count + size > PQ_RECORD_MAX_BYTES)
			return end_early(reader, "is damaged", reader->at - header.size_bytes);
		if (!array_append(&reader->joined, payload, size))
			return pq_fail_memory(reader->context);
		if (!(header.marks & PQ_MARK_CONTINUES))
			break;

		int ret = next_piece(reader, &header, &payload);
		if (ret)
			return ret;
	}
	reader->record.data = reader->joined.items;
	reader->record.size_bytes = reader->joined.count;
	return 0;
}

static int
next_record(struct pq_reader *reader)
{
	struct pq_record *record = &reader->record;
	struct pq_record_header header;
	const uint8_t *payload;

	int ret = next_piece(reader, &header, &payload);
	if (ret)
		return ret;
	*record = (struct pq_record){ header.type, reader->origin.pid, reader->origin.tid,
				      payload_size(&header), payload };
	if ((header.marks & PQ_MARK_CONTINUES) || (uintptr_t)payload % 8) {
		ret = join(reader, header, payload);
		if (ret)
			return ret;
	}
	if (reader->igt.is_xe && record->type - PQ_XE_RECORD_VERSION < 4)
		record->type += PQ_RECORD_VERSION - PQ_XE_RECORD_VERSION;
	reader->last_type = record->type;
	return record->type <= PQ_RECORD_RANGE_BEGIN ? pq_reader_take_note(reader, record) : 0;
}

int
pq_reader_next(struct pq_reader *reader, const struct pq_record **out)
{
	if (!reader->status && !reader->is_held)
		reader->status = next_record(reader);
	reader->is_held = false;
	if (!reader->status)
		*out = &reader->record;
	return reader->status;
}

size_t
pq_reader_count_reports(const struct pq_reader *reader, size_t most)
{
	size_t stride = HEADER_BYTES + reader->record.size_bytes, count = 0;
	const uint8_t *next = reader->buffer + reader->at;

	if (next != (const uint8_t *)reader->record.data + reader->record.size_bytes)
		return 0;
	for (const uint8_t *end = reader->buffer + reader->end;
	     count <= most && (size_t)(end - next) >= stride; next += stride) {
		if (memcmp(next, next - stride, HEADER_BYTES) != 0)
			break;
		count++;
	}
	/* The last one could run into zeros, so it is left to next_piece(). */
	return count - (count > 0);
}

const uint8_t *
pq_reader_peek_report(const struct pq_reader *reader, size_t index)
{
	struct pq_record_header header;

	for (size_t at = reader->at; at + HEADER_BYTES + reader->record.size_bytes <= reader->end;
	     at += MAX(header.size_bytes, HEADER_BYTES)) {
		memcpy(&header, reader->buffer + at, HEADER_BYTES);
		if (header.type == PQ_RECORD_SAMPLE && !index--)
			return reader->buffer + at + HEADER_BYTES;
	}
	return NULL;
}

static int
check_start(struct pq_reader *reader)
{
	const char *name = reader->igt.name;
	struct {
		struct pq_record_header header;
		uint32_t version, pad;
	} start = { 0 };

	int ret = fill(reader, sizeof(start));
	if (ret)
		return ret;
	if (!reader->end)
		return pq_fail(reader->context, -EINVAL, "%s is empty", name);
	memcpy(&start, reader->buffer, MIN(reader->end, sizeof(start)));
	reader->igt.is_xe = start.header.type == PQ_XE_RECORD_VERSION;
	if (reader->end < sizeof(start))
		return pq_fail(reader->context, -EINVAL,
			       "%s is too short to be a recording: %zu bytes", name, reader->end);
	if ((start.header.type != PQ_RECORD_VERSION && !reader->igt.is_xe) ||
	    start.header.size_bytes != sizeof(start))
		return pq_fail(reader->context, -EINVAL,
			       "%s is not a recording of perfquery, i915-perf-recorder or "
			       "xe-perf-recorder",
			       name);
	if (start.version != PQ_IGT_VERSION)
		return pq_fail(reader->context, -ENOTSUP,
			       "%s has version %u of IGT's format; this release reads version %d, "
			       "and a newer one is needed",
			       name, start.version, PQ_IGT_VERSION);
	return 0;
}

static ptrdiff_t
read_descriptor(void *user, void *buffer, size_t size_bytes)
{
	ssize_t length = TEMP_FAILURE_RETRY(read(*(int *)user, buffer, size_bytes));

	return length < 0 ? -errno : length;
}

/* Takes over @fd, unless it is -1. */
static int
create(struct pq_context *context, const struct pq_reader_options *options, int fd,
       struct pq_reader **out)
{
	struct pq_reader *reader = calloc(1, sizeof(*reader));

	if (!reader) {
		if (fd >= 0)
			close(fd);
		return pq_fail_memory(context);
	}
	reader->context = context;
	reader->options = *options;
	reader->fd = fd;
	reader->warnings = &reader->own_warnings;
	if (fd >= 0)
		reader->options.user = &reader->fd;
	reader->igt.name = strdup(options->name ? options->name : "the input");
	reader->buffer = aligned_alloc(64, BUFFER_BYTES);

	int ret =
		reader->igt.name && reader->buffer ? check_start(reader) : pq_fail_memory(context);
	if (ret)
		pq_reader_close(reader);
	else
		*out = reader;
	return ret;
}

int
pq_reader_create(struct pq_context *context, const struct pq_reader_options *options,
		 struct pq_reader **out)
{
	struct pq_reader_options copy;

	if (pq_copy_options(context, "reader", &copy, sizeof(copy), options))
		return -EINVAL;
	if (!copy.read)
		return pq_fail(context, -EINVAL, "a reader needs a read function");
	return create(context, &copy, -1, out);
}

int
pq_reader_open(struct pq_context *context, const char *path, struct pq_reader **out)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int error = errno;

	if (fd < 0)
		return pq_fail(context, -error, "cannot open %s: %s", path, strerror(error));
	return create(context, &(struct pq_reader_options){ .name = path, .read = read_descriptor },
		      fd, out);
}

void
pq_reader_close(struct pq_reader *reader)
{
	if (!reader)
		return;
	pq_runs_release(&reader->runs);
	pq_catalog_close(reader->catalog);
	array_for_each(definition, &reader->definitions)
		pq_definition_destroy(*definition);
	array_for_each(fact, &reader->facts)
		free(fact->name);
	if (reader->fd >= 0)
		close(reader->fd);
	free(reader->definitions.items);
	free(reader->facts.items);
	free(reader->igt.topology.items);
	free((char *)reader->igt.name);
	free(reader->joined.items);
	free(reader->buffer);
	free(reader);
}
