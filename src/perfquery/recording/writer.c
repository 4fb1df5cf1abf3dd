#include "perfquery/recording/writer.h"

#include <unistd.h>

#include "perfquery/recording/definition.h"
#include "perfquery/recording/igt.h"

#define FLUSH_BYTES (128u << 10)

struct pq_writer {
	struct pq_context *context;
	int fd;
	pq_writer_outlet outlet;
	void *outlet_user;
	int error;
	bool is_xe;
	size_t report_bytes; /* 0 without a device */
	struct pq_origin_record origin;
	uint64_t flushed_bytes;
	ARRAY_OF(uint8_t) buffer;
};

int
pq_write_all(int fd, const void *data, size_t size_bytes)
{
	for (size_t done = 0; done < size_bytes;) {
		ssize_t length =
			TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size_bytes - done));

		if (length <= 0)
			return length ? -errno : -EIO;
		done += length;
	}
	return 0;
}

static void
append(struct pq_writer *writer, uint32_t type, const void *data, size_t size_bytes)
{
	uint16_t keep = type & PQ_RECORD_KEEP ? PQ_MARK_KEEP : 0;

	type &= ~PQ_RECORD_KEEP;
	if (writer->is_xe && type >= PQ_RECORD_VERSION && type <= PQ_RECORD_CORRELATION)
		type -= PQ_RECORD_VERSION - PQ_XE_RECORD_VERSION;
	for (size_t done = 0; !writer->error;) {
		size_t piece = MIN(size_bytes - done, PQ_PIECE_MAX_BYTES),
		       padded = ALIGN_UP(piece, 8);
		const struct pq_record_header header = {
			.type = type,
			.marks = keep | (padded - piece) |
				 (done + piece < size_bytes ? PQ_MARK_CONTINUES : 0),
			.size_bytes = sizeof(header) + padded,
		};

		if (!array_reserve(&writer->buffer, header.size_bytes)) {
			writer->error = pq_fail_memory(writer->context);
			return;
		}

		uint8_t *to = writer->buffer.items + writer->buffer.count;
		memset(to + padded, 0, sizeof(header));
		memcpy(to, &header, sizeof(header));
		if (piece)
			memcpy(to + sizeof(header), (const char *)data + done, piece);
		writer->buffer.count += header.size_bytes;
		done += piece;
		if (done == size_bytes)
			return;
	}
}

static void
set_origin(struct pq_writer *writer, uint32_t pid, uint32_t tid)
{
	if (writer->origin.pid == pid && writer->origin.tid == tid)
		return;
	writer->origin = (struct pq_origin_record){ pid, tid };
	append(writer, PQ_RECORD_ORIGIN, &writer->origin, sizeof(writer->origin));
}

int
pq_writer_flush(struct pq_writer *writer)
{
	set_origin(writer, 0, 0);
	if (writer->error || !writer->buffer.count)
		return writer->error;

	size_t size = writer->buffer.count;
	int ret = writer->outlet ? writer->outlet(writer->outlet_user, writer->buffer.items, size)
				 : pq_write_all(writer->fd, writer->buffer.items, size);
	if (ret)
		writer->error =
			pq_fail(writer->context, ret,
				"cannot write the recording: %s; what was written stays readable",
				strerror(-ret));
	writer->flushed_bytes += size;
	writer->buffer.count = 0;
	return ret;
}

int
pq_writer_forward(struct pq_writer *writer, const struct pq_record *record)
{
	if (record->size_bytes > PQ_RECORD_MAX_BYTES)
		return pq_fail(writer->context, -E2BIG, "a record of %zu bytes is too large",
			       record->size_bytes);
	if (!(record->type & 0xffffff))
		return pq_fail(writer->context, -EINVAL, "0x%x is not a record type", record->type);
	set_origin(writer, record->pid, record->tid);
	append(writer, record->type, record->data, record->size_bytes);
	return writer->buffer.count >= FLUSH_BYTES ? pq_writer_flush(writer) : writer->error;
}

int
pq_writer_add(struct pq_writer *writer, uint32_t type, const void *data, size_t size_bytes)
{
	return pq_writer_forward(
		writer,
		&(struct pq_record){ .type = type, .data = data, .size_bytes = size_bytes });
}

int
pq_writer_add_fact(struct pq_writer *writer, const char *name, const char *value)
{
	size_t size = strlen(name) + strlen(value) + 2;
	char *both = malloc(size);

	if (!both)
		return pq_fail_memory(writer->context);
	stpcpy(stpcpy(both, name) + 1, value);

	int ret = pq_writer_add(writer, PQ_RECORD_FACT | PQ_RECORD_KEEP, both, size);
	free(both);
	return ret;
}

int
pq_writer_add_flags(struct pq_writer *writer, uint32_t flags)
{
	return pq_writer_add(writer, PQ_RECORD_FLAGS | PQ_RECORD_KEEP, &flags, sizeof(flags));
}

int
pq_writer_define_set(struct pq_writer *writer, const struct pq_metric_set *set, uint64_t *id)
{
	size_t size;
	uint64_t *data = pq_definition_encode(set, &size);

	if (!data)
		return pq_fail_memory(writer->context);

	int ret = pq_writer_add(writer, PQ_RECORD_SET | PQ_RECORD_KEEP, data, size);
	if (!ret)
		*id = *data;
	free(data);
	return ret;
}

int
pq_writer_add_reports(struct pq_writer *writer, const void *reports, size_t count,
		      size_t stride_bytes, int follows_loss)
{
	if (!writer->report_bytes)
		return pq_fail(writer->context, -EINVAL,
			       "OA reports need a writer that was made with a device and a set");
	if (count > 1 && stride_bytes < writer->report_bytes)
		return pq_fail(writer->context, -EINVAL,
			       "reports of %zu bytes cannot lie %zu bytes apart",
			       writer->report_bytes, stride_bytes);

	int ret = follows_loss ? pq_writer_add(writer, PQ_RECORD_REPORT_LOST, NULL, 0)
			       : writer->error;
	for (size_t i = 0; !ret && i < count; i++)
		ret = pq_writer_add(writer, PQ_RECORD_SAMPLE,
				    (const char *)reports + i * stride_bytes, writer->report_bytes);
	return ret;
}

int
pq_writer_add_correlation(struct pq_writer *writer, uint64_t cpu_ns, uint64_t gpu_ticks)
{
	const struct pq_correlation_record record = { cpu_ns, gpu_ticks };

	return pq_writer_add(writer, PQ_RECORD_CORRELATION, &record, sizeof(record));
}

static int
describe_stream(struct pq_writer *writer, const struct pq_device *device,
		const struct pq_metric_set *set)
{
	struct pq_stream_record stream = { .command_timestamp_hz = device->command_timestamp_hz };
	uint8_t topology[PQ_TOPOLOGY_MAX_BYTES];
	struct pq_device_record record;

	writer->report_bytes = oa_gpu_get_format(&device->gpu, set->linked.format)->size_bytes;
	pq_igt_describe_device(device, set, &record);
	append(writer, PQ_RECORD_DEVICE | PQ_RECORD_KEEP, &record, sizeof(record));
	append(writer, PQ_RECORD_TOPOLOGY | PQ_RECORD_KEEP, topology,
	       pq_igt_describe_topology(&device->gpu, topology));

	int ret = pq_writer_add_flags(writer, pq_device_get_result_flags(device));
	if (!ret)
		ret = pq_writer_define_set(writer, set, &stream.set_id);
	return ret ? ret
		   : pq_writer_add(writer, PQ_RECORD_STREAM | PQ_RECORD_KEEP, &stream,
				   sizeof(stream));
}

int
pq_writer_create(struct pq_context *context, int fd, const struct pq_writer_options *options,
		 struct pq_writer **out)
{
	const struct pq_format_record format = { PQ_FORMAT_VERSION, .start_ns = monotonic_ns() };
	const uint32_t version[2] = { PQ_IGT_VERSION };
	struct pq_writer_options copy;

	if (pq_copy_options(context, "writer", &copy, sizeof(copy), options))
		return -EINVAL;
	if (copy.device ? !copy.set || copy.set->catalog != copy.device->catalog : copy.set != NULL)
		return pq_fail(context, -EINVAL,
			       "a writer takes a device together with a set from its catalog");

	struct pq_writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return pq_fail_memory(context);
	*writer = (struct pq_writer){ context, fd,
				      .is_xe = copy.device && pq_igt_is_xe(copy.device) };
	append(writer, PQ_RECORD_VERSION | PQ_RECORD_KEEP, version, sizeof(version));
	append(writer, PQ_RECORD_FORMAT | PQ_RECORD_KEEP, &format, sizeof(format));

	int ret = copy.device ? describe_stream(writer, copy.device, copy.set) : writer->error;
	if (ret)
		pq_writer_destroy(writer);
	else
		*out = writer;
	return ret;
}

void
pq_writer_divert(struct pq_writer *writer, pq_writer_outlet outlet, void *user)
{
	writer->outlet = outlet;
	writer->outlet_user = user;
}

uint64_t
pq_writer_get_size(const struct pq_writer *writer)
{
	return writer->flushed_bytes + writer->buffer.count;
}

int
pq_writer_finish(struct pq_writer *writer)
{
	int ret = pq_writer_add(writer, PQ_RECORD_END, PQ_END_PAYLOAD, strlen(PQ_END_PAYLOAD));

	return ret ? ret : pq_writer_flush(writer);
}

void
pq_writer_destroy(struct pq_writer *writer)
{
	if (!writer)
		return;
	free(writer->buffer.items);
	free(writer);
}
