#include "recorder/flight.h"

#include "perfquery/recording/writer.h"

struct chunk {
	struct chunk *next;
	uint64_t time_ns;
	size_t size_bytes;
	uint8_t bytes[];
};

struct flight {
	uint64_t span_ns;
	struct chunk *oldest, **end;
	ARRAY_OF(uint8_t) kept;
	struct pq_origin_record kept_origin;
	/* The last that has expired, so that the first reports left have CPU times. */
	uint8_t correlation[sizeof(struct pq_record_header) + sizeof(struct pq_correlation_record)];
	size_t correlation_bytes;
};

static bool
keep_bytes(struct flight *flight, const void *data, size_t size_bytes)
{
	if (!array_reserve(&flight->kept, size_bytes))
		return false;
	memcpy(flight->kept.items + flight->kept.count, data, size_bytes);
	flight->kept.count += size_bytes;
	return true;
}

static bool
keep_origin(struct flight *flight, struct pq_origin_record origin)
{
	const struct pq_record_header header = { PQ_RECORD_ORIGIN, 0,
						 sizeof(header) + sizeof(origin) };

	if (origin.pid == flight->kept_origin.pid && origin.tid == flight->kept_origin.tid)
		return true;
	flight->kept_origin = origin;
	return keep_bytes(flight, &header, sizeof(header)) &&
	       keep_bytes(flight, &origin, sizeof(origin));
}

static bool
expire(struct flight *flight, const struct chunk *chunk)
{
	struct pq_origin_record origin = { 0 };
	struct pq_record_header header;

	for (const uint8_t *at = chunk->bytes; at < chunk->bytes + chunk->size_bytes;
	     at += header.size_bytes) {
		memcpy(&header, at, sizeof(header));
		if (header.type == PQ_RECORD_ORIGIN)
			memcpy(&origin, at + sizeof(header), sizeof(origin));
		if (header.type == PQ_RECORD_CORRELATION ||
		    header.type == PQ_XE_RECORD_CORRELATION) {
			memcpy(flight->correlation, at, sizeof(flight->correlation));
			flight->correlation_bytes = sizeof(flight->correlation);
		}
		if ((header.marks & PQ_MARK_KEEP) &&
		    !(keep_origin(flight, origin) && keep_bytes(flight, at, header.size_bytes)))
			return false;
	}
	return keep_origin(flight, (struct pq_origin_record){ 0 });
}

static int
take(void *user, const void *data, size_t size_bytes)
{
	struct flight *flight = user;
	struct chunk *chunk = malloc(sizeof(*chunk) + size_bytes);

	if (!chunk)
		return -ENOMEM;
	*chunk = (struct chunk){ NULL, monotonic_ns(), size_bytes };
	memcpy(chunk->bytes, data, size_bytes);
	*flight->end = chunk;
	flight->end = &chunk->next;
	while (flight->oldest != chunk &&
	       chunk->time_ns - flight->oldest->time_ns > flight->span_ns) {
		struct chunk *old = flight->oldest;

		if (!expire(flight, old))
			return -ENOMEM;
		flight->oldest = old->next;
		free(old);
	}
	return 0;
}

struct flight *
flight_create(struct pq_writer *writer, uint64_t span_ns)
{
	struct flight *flight = calloc(1, sizeof(*flight));

	if (!flight)
		return NULL;
	flight->span_ns = span_ns;
	flight->end = &flight->oldest;
	pq_writer_divert(writer, take, flight);
	return flight;
}

int
flight_dump(struct flight *flight, int fd)
{
	static const struct {
		struct pq_record_header header;
		char payload[sizeof(PQ_END_PAYLOAD) - 1];
	} end = { { PQ_RECORD_END, 0, sizeof(end) }, PQ_END_PAYLOAD };

	int ret = pq_write_all(fd, flight->kept.items, flight->kept.count);
	if (!ret)
		ret = pq_write_all(fd, flight->correlation, flight->correlation_bytes);
	for (const struct chunk *chunk = flight->oldest; !ret && chunk; chunk = chunk->next)
		ret = pq_write_all(fd, chunk->bytes, chunk->size_bytes);
	if (!ret)
		ret = pq_write_all(fd, &end, sizeof(end));
	return ret;
}

void
flight_destroy(struct flight *flight)
{
	if (!flight)
		return;
	for (struct chunk *chunk = flight->oldest, *next; chunk; chunk = next) {
		next = chunk->next;
		free(chunk);
	}
	free(flight->kept.items);
	free(flight);
}
