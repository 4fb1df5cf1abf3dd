#include "recorder/flight.h"

#include "capture/protocol.h"
#include "perfquery/procfs.h"
#include "perfquery/recording/call-records.h"
#include "perfquery/recording/writer.h"
#include "util/id-map.h"

/* The kept records are gone through whenever they have doubled, and grown by this. */
#define SWEEP_BYTES 65536

struct chunk {
	struct chunk *next;
	uint64_t time_ns;
	size_t size_bytes;
	uint8_t bytes[];
};

struct flight {
	uint64_t span_ns;
	struct chunk *oldest, **end;
	ARRAY_OF(uint8_t) kept; /* with the releases since the last sweep */
	size_t swept_bytes;
	struct pq_origin_record kept_origin;
	/* The last that has expired, so that the first reports left have CPU times. */
	uint8_t correlation[sizeof(struct pq_record_header) + sizeof(struct pq_correlation_record)];
	size_t correlation_bytes;
};

static bool
keep_origin(struct flight *flight, struct pq_origin_record origin)
{
	const struct pq_record_header header = { PQ_RECORD_ORIGIN, 0,
						 sizeof(header) + sizeof(origin) };

	if (origin.pid == flight->kept_origin.pid && origin.tid == flight->kept_origin.tid)
		return true;
	flight->kept_origin = origin;
	return array_append(&flight->kept, &header, sizeof(header)) &&
	       array_append(&flight->kept, &origin, sizeof(origin));
}

/* Goes through whole records. Start with `at` and `end` set, and the rest zero. */
struct walk {
	const uint8_t *at, *end;
	struct pq_record_header header;
	struct pq_origin_record origin;
};

/* To the next record that is no origin. */
static bool
step(struct walk *walk)
{
	while ((walk->at += walk->header.size_bytes) < walk->end) {
		memcpy(&walk->header, walk->at, sizeof(walk->header));
		if (walk->header.type != PQ_RECORD_ORIGIN)
			return true;
		memcpy(&walk->origin, walk->at + sizeof(walk->header), sizeof(walk->origin));
	}
	return false;
}

static bool
keep_record(struct flight *flight, const struct walk *walk)
{
	return keep_origin(flight, walk->origin) &&
	       array_append(&flight->kept, walk->at, walk->header.size_bytes);
}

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
	struct walk kept = { flight->kept.items, flight->kept.items + flight->kept.count };
	struct pq_release_record release;
	bool has_memory = true;

	while (has_memory && step(&kept)) {
		if (kept.header.type != PQ_RECORD_RELEASE ||
		    kept.header.size_bytes < sizeof(kept.header) + sizeof(release))
			continue;
		memcpy(&release, kept.at + sizeof(kept.header), sizeof(release));
		has_memory = id_map_set(&sweep->releases,
					make_key(kept.origin.pid, release.type, &release.key,
						 MIN(release.key_bytes, sizeof(release.key))),
					(uintptr_t)kept.at);
	}
	for (const struct chunk *chunk = flight->oldest; chunk; chunk = chunk->next) {
		struct walk walk = { chunk->bytes, chunk->bytes + chunk->size_bytes };

		for (uint32_t pid = 0; has_memory && step(&walk); pid = walk.origin.pid)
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
	uint8_t *old = flight->kept.items;
	struct walk walk = { old, old + flight->kept.count };
	bool has_memory = survey(flight, &sweep);

	memset(&flight->kept, 0, sizeof(flight->kept));
	for (bool keeps = false, continues = false; has_memory && step(&walk);) {
		keeps = continues ? keeps : is_needed(&sweep, &walk);
		continues = walk.header.marks & PQ_MARK_CONTINUES;
		has_memory = !keeps || keep_record(flight, &walk);
	}
	has_memory = has_memory && keep_origin(flight, (struct pq_origin_record){ 0 });
	flight->swept_bytes = flight->kept.count;
	id_map_clear(&sweep.releases);
	id_map_clear(&sweep.needed);
	id_map_clear(&sweep.seen);
	free(old);
	return has_memory;
}

static bool
expire(struct flight *flight, const struct chunk *chunk)
{
	struct walk walk = { chunk->bytes, chunk->bytes + chunk->size_bytes };

	while (step(&walk)) {
		uint32_t type = walk.header.type;

		if (type == PQ_RECORD_CORRELATION || type == PQ_XE_RECORD_CORRELATION) {
			memcpy(flight->correlation, walk.at, sizeof(flight->correlation));
			flight->correlation_bytes = sizeof(flight->correlation);
		}
		if ((walk.header.marks & PQ_MARK_KEEP || type == PQ_RECORD_RELEASE) &&
		    !keep_record(flight, &walk))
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
	return flight->kept.count < 2 * flight->swept_bytes + SWEEP_BYTES || sweep_kept(flight)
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
