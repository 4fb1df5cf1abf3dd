#include "recorder/flight.h"

#include "capture/protocol.h"
#include "perfquery/procfs.h"
#include "perfquery/recording/call-records.h"
#include "perfquery/recording/writer.h"
#include "recorder/walk.h"
#include "util/id-map.h"

/* The kept records are gone through whenever they have doubled, and grown by this. */
#define SWEEP_BYTES 65536

struct flight {
	uint64_t span_ns;
	struct flight_chunk *oldest, **end;
	size_t size_bytes;
	struct excerpt kept; /* with the releases since the last sweep */
	size_t swept_bytes;
	/* The last that has expired, so that the first reports left have CPU times. */
	uint8_t correlation[sizeof(struct pq_record_header) + sizeof(struct pq_correlation_record)];
	size_t correlation_bytes;
};

static uint64_t
make_key(uint32_t pid, uint32_t type, const void *bytes, size_t size_bytes)
{
	return hash_bytes(hash_u64(hash_u64(0, pid), type), bytes, size_bytes);
}

struct sweep {
	struct id_map releases; /* where the last one with each key is */
	struct id_map needed;	/* the processes that have records in the window */
	struct id_map seen;	/* the records that say the same whoever writes them */
};

static bool
survey(const struct flight *flight, struct sweep *sweep)
{
	struct walk kept = { flight->kept.bytes.items,
			     flight->kept.bytes.items + flight->kept.bytes.count };
	struct pq_release_record release;
	bool has_memory = true;

	while (has_memory && walk_step(&kept)) {
		if (kept.header.type != PQ_RECORD_RELEASE ||
		    !walk_read(&kept, &release, sizeof(release)))
			continue;
		has_memory = id_map_set(&sweep->releases,
					make_key(kept.origin.pid, release.type, &release.key,
						 MIN(release.key_bytes, sizeof(release.key))),
					(uintptr_t)kept.at);
	}
	for (const struct flight_chunk *chunk = flight->oldest; chunk; chunk = chunk->next) {
		struct walk walk = { chunk->bytes, chunk->bytes + chunk->size_bytes };

		for (uint32_t pid = 0; has_memory && walk_step(&walk); pid = walk.origin.pid)
			has_memory = walk.origin.pid == pid ||
				     id_map_set(&sweep->needed, walk.origin.pid, true);
	}
	return has_memory;
}

static bool
is_needed(struct sweep *sweep, const struct walk *walk)
{
	const uint8_t *payload = walk->at + sizeof(walk->header);
	size_t size_bytes = walk->header.size_bytes - sizeof(walk->header);
	uint32_t type = walk->header.type, pid = walk->origin.pid;

	if (type == PQ_RECORD_FACT || type == PQ_RECORD_FLAGS || type == PQ_RECORD_SET) {
		uint64_t key = make_key(0, type, payload, size_bytes);
		bool is_first = !id_map_get(&sweep->seen, key);

		id_map_set(&sweep->seen, key, true);
		return is_first;
	}
	if (type < PQ_RECORD_CALL || type > PQ_RECORD_RELEASE)
		return true;
	for (size_t key_bytes = 4; key_bytes <= MIN(size_bytes, 8); key_bytes += 4) {
		if (id_map_get(&sweep->releases, make_key(pid, type, payload, key_bytes)) >
		    (uintptr_t)walk->at)
			return false;
	}
	return type != PQ_RECORD_RELEASE &&
	       (!pid || pid >= CAPTURE_FIRST_OWN_ID || id_map_get(&sweep->needed, pid) ||
		!pq_process_is_gone((pid_t)pid));
}

/* Drops what describes objects, threads and processes that ended before the window. */
static bool
sweep_kept(struct flight *flight)
{
	struct sweep sweep = { 0 };
	uint8_t *old = flight->kept.bytes.items;
	struct walk walk = { old, old + flight->kept.bytes.count };
	bool has_memory = survey(flight, &sweep);

	memset(&flight->kept, 0, sizeof(flight->kept));
	for (bool keeps = false, continues = false; has_memory && walk_step(&walk);) {
		keeps = continues ? keeps : is_needed(&sweep, &walk);
		continues = walk.header.marks & PQ_MARK_CONTINUES;
		has_memory = !keeps || excerpt_add(&flight->kept, &walk);
	}
	has_memory = has_memory && excerpt_end(&flight->kept);
	flight->swept_bytes = flight->kept.bytes.count;
	id_map_clear(&sweep.releases);
	id_map_clear(&sweep.needed);
	id_map_clear(&sweep.seen);
	free(old);
	return has_memory;
}

static bool
expire(struct flight *flight, const struct flight_chunk *chunk)
{
	struct walk walk = { chunk->bytes, chunk->bytes + chunk->size_bytes };

	while (walk_step(&walk)) {
		uint32_t type = walk.header.type;

		if (type == PQ_RECORD_CORRELATION || type == PQ_XE_RECORD_CORRELATION) {
			memcpy(flight->correlation, walk.at, sizeof(flight->correlation));
			flight->correlation_bytes = sizeof(flight->correlation);
		}
		if ((walk.header.marks & PQ_MARK_KEEP || type == PQ_RECORD_RELEASE) &&
		    !excerpt_add(&flight->kept, &walk))
			return false;
	}
	return excerpt_end(&flight->kept);
}

const struct flight_chunk *
flight_get_oldest(const struct flight *flight)
{
	return flight->oldest;
}

size_t
flight_get_size(const struct flight *flight)
{
	return flight->size_bytes;
}

int
flight_remove_oldest(struct flight *flight, bool is_written)
{
	struct flight_chunk *old = flight->oldest;

	if (!is_written && !expire(flight, old))
		return -ENOMEM;
	if (!(flight->oldest = old->next))
		flight->end = &flight->oldest;
	flight->size_bytes -= old->size_bytes;
	free(old);
	return 0;
}

static int
take(void *user, const void *data, size_t size_bytes)
{
	struct flight *flight = user;
	struct flight_chunk *chunk = malloc(sizeof(*chunk) + size_bytes);

	if (!chunk)
		return -ENOMEM;
	*chunk = (struct flight_chunk){ NULL, monotonic_ns(), size_bytes };
	memcpy(chunk->bytes, data, size_bytes);
	*flight->end = chunk;
	flight->end = &chunk->next;
	flight->size_bytes += size_bytes;
	while (flight->oldest != chunk &&
	       chunk->time_ns - flight->oldest->time_ns > flight->span_ns) {
		if (flight_remove_oldest(flight, false))
			return -ENOMEM;
	}
	return flight->kept.bytes.count < 2 * flight->swept_bytes + SWEEP_BYTES ||
			       sweep_kept(flight)
		       ? 0
		       : -ENOMEM;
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
flight_write_end(int fd)
{
	struct {
		struct pq_record_header header;
		char payload[sizeof(PQ_END_PAYLOAD) - 1];
	} end = { { PQ_RECORD_END, 0, sizeof(end) } };

	memcpy(end.payload, PQ_END_PAYLOAD, sizeof(end.payload));

	_Static_assert(sizeof(end) == FLIGHT_END_BYTES, "callers cut it off again");
	return pq_write_all(fd, &end, sizeof(end));
}

static int
write_kept(const struct flight *flight, int fd)
{
	int ret = pq_write_all(fd, flight->kept.bytes.items, flight->kept.bytes.count);

	return ret ? ret : pq_write_all(fd, flight->correlation, flight->correlation_bytes);
}

int
flight_move_kept(struct flight *flight, int fd, uint64_t *size_bytes)
{
	int ret = write_kept(flight, fd);

	*size_bytes += flight->kept.bytes.count + flight->correlation_bytes;
	flight->kept.bytes.count = flight->swept_bytes = flight->correlation_bytes = 0;
	return ret;
}

int
flight_dump(struct flight *flight, int fd)
{
	int ret = write_kept(flight, fd);

	for (const struct flight_chunk *chunk = flight->oldest; !ret && chunk; chunk = chunk->next)
		ret = pq_write_all(fd, chunk->bytes, chunk->size_bytes);
	return ret ? ret : flight_write_end(fd);
}

void
flight_destroy(struct flight *flight)
{
	if (!flight)
		return;
	for (struct flight_chunk *chunk = flight->oldest, *next; chunk; chunk = next) {
		next = chunk->next;
		free(chunk);
	}
	free(flight->kept.bytes.items);
	free(flight);
}
