#include "recorder/ring.h"

#include "perfquery/recording/batch-records.h"
#include "perfquery/recording/definition.h"
#include "perfquery/recording/format.h"

static bool
is_definition(struct pq_context *context, const struct pq_record *record)
{
	struct pq_definition *definition;

	if (pq_definition_decode(context, record->data, record->size_bytes, &definition))
		return false;
	pq_definition_destroy(definition);
	return true;
}

/* No program may forge OA reports or the file's structure, or make a reader refuse the file. */
static bool
is_allowed(struct pq_context *context, const struct pq_record *record)
{
	uint32_t type = record->type & ~PQ_RECORD_KEEP;

	if (type >= CAPTURE_FIRST_MESSAGE)
		return type <= PQ_RECORD_LAST_USER;
	if (type == PQ_RECORD_FACT)
		return pq_record_get_fact_value(record);
	if (type == PQ_RECORD_FLAGS)
		return record->size_bytes == sizeof(uint32_t);
	return type == PQ_RECORD_PROCESS ||
	       (type == PQ_RECORD_SET && is_definition(context, record));
}

static void
follow_calls(struct ring *ring, struct pq_record *record)
{
	const struct capture_next_call *next = record->data;
	struct pq_call_record *last = &ring->last_call;

	if (record->type == PQ_RECORD_CALL && record->size_bytes == sizeof(*last))
		*last = *(const struct pq_call_record *)record->data;
	if (record->type != CAPTURE_MESSAGE_NEXT_CALL || record->size_bytes != sizeof(*next))
		return;
	*last = (struct pq_call_record){
		last->thread, next->function, 0, last->number + 1, last->start_ns + next->later_ns,
		next->cpu_ns
	};
	record->type = PQ_RECORD_CALL;
	record->size_bytes = sizeof(*last);
	record->data = last;
}

static void
take(struct ring *ring, struct ring_reader *reader, struct pq_record *record,
     const uint8_t *payload)
{
	bool fits = record->size_bytes <= CAPTURE_MAX_RECORD_BYTES &&
		    array_reserve(&reader->copy, record->size_bytes / 8 + 1);

	if (fits) {
		record->data = memcpy(reader->copy.items, payload, record->size_bytes);
		follow_calls(ring, record);
	}
	if (fits && is_allowed(reader->context, record))
		reader->visit(reader->user, record);
	else
		reader->refused_count++;
}

void
ring_drain(struct ring *ring, struct ring_reader *reader)
{
	const uint8_t *data = ring->memory->data;
	uint32_t head = atomic_load_explicit(&ring->memory->head, memory_order_acquire) & ~7u;
	struct pq_record record = { .pid = ring->process, .tid = ring->memory->thread };

	while (ring->tail != head) {
		uint32_t offset = ring->tail & (ring->size_bytes - 1), left = head - ring->tail;
		const volatile struct capture_ring_entry *entry = (const void *)(data + offset);
		uint64_t size_bytes = entry->size_bytes;
		uint64_t step = sizeof(*entry) + ALIGN_UP(size_bytes, 8);

		if (step > ring->size_bytes - offset || step > left || left > ring->size_bytes) {
			reader->refused_count++;
			ring->tail = head;
			break;
		}
		record.type = entry->type;
		record.size_bytes = size_bytes;
		if (record.type)
			take(ring, reader, &record, data + offset + sizeof(*entry));
		ring->tail += step;
	}
	__atomic_fetch_add(&ring->memory->last_calls.tick, 1, __ATOMIC_RELAXED);
	atomic_store_explicit(&ring->memory->tail, ring->tail, memory_order_release);
}
