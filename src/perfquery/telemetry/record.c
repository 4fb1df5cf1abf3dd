/* On the worker: the records of the telemetry's own recording. */
#include "perfquery/recording/call-records.h"
#include "perfquery/telemetry/telemetry.h"

#define MOST_TEXT_BYTES 256

struct record_bytes {
	size_t size;
	_Alignas(8) char bytes[sizeof(struct pq_value_record) + 2 * MOST_TEXT_BYTES +
			       2 * PQ_SCOPE_PATH_BYTES];
};

static void
put(struct record_bytes *record, const void *from, size_t size)
{
	memcpy(record->bytes + record->size, from, size);
	record->size += size;
}

static void
start(struct record_bytes *record, const void *head, size_t size)
{
	record->size = 0;
	put(record, head, size);
}

static void
put_text(struct record_bytes *record, const char *text)
{
	put(record, text, strnlen(text, MOST_TEXT_BYTES - 1));
	put(record, "", 1);
}

static uint64_t
recorded_time(struct pq_measure measure)
{
	return measure.source ? (uint64_t)measure.value : PQ_CALL_UNKNOWN;
}

void
pq_telemetry_record_thread(const struct pq_telemetry *telemetry, const struct pq_event *event)
{
	const struct pq_thread_name_record head = { event->thread };
	struct record_bytes record;

	start(&record, &head, sizeof(head));
	put_text(&record, event->name);
	pq_writer_add(telemetry->writer, PQ_RECORD_THREAD_NAME, record.bytes, record.size);
}

void
pq_telemetry_record_value(const struct pq_telemetry *telemetry, const struct pq_frame *frame,
			  const struct pq_event *event)
{
	const struct pq_value_record head = {
		.process = telemetry->pid,
		.frame = (uint32_t)frame->number,
		.kind = PQ_VALUE_SET,
		.start_ns = event->time_ns,
		.value = event->value,
	};
	struct record_bytes record;

	start(&record, &head, sizeof(head));
	put_text(&record, event->name);
	pq_writer_add(telemetry->writer, PQ_RECORD_VALUE, record.bytes, record.size);
}

static bool
adds_up(const struct pq_counter *counter)
{
	return counter->type == PQ_COUNTER_UINT64 && counter->semantic <= PQ_SEMANTIC_THROUGHPUT &&
	       !oa_words_include("hz mhz gbps percent", counter->unit);
}

/* @head says of what span they are, and @path is NULL for a frame. */
static void
record_counters(const struct pq_telemetry *telemetry, struct pq_value_record *head,
		const struct pq_measure *values, const struct pq_scope_path *path)
{
	struct record_bytes record;

	for (size_t i = 0; telemetry->source && i < telemetry->counter_count; i++) {
		const struct pq_counter *counter = telemetry->counters[i].info;

		head->kind = adds_up(counter) ? PQ_VALUE_COUNT : PQ_VALUE_LEVEL;
		head->flags = values[i].flags;
		head->value = values[i].value;
		start(&record, head, sizeof(*head));
		put_text(&record, telemetry->counters[i].name);
		put_text(&record, counter->unit);
		if (path)
			put(&record, path->text, path->size_bytes);
		pq_writer_add(telemetry->writer, PQ_RECORD_VALUE, record.bytes, record.size);
	}
}

void
pq_telemetry_record_scope(const struct pq_telemetry *telemetry, const struct pq_frame *frame,
			  const struct pq_scope *scope, const struct pq_scope_path *path)
{
	const struct pq_scope_record head = {
		.process = telemetry->pid,
		.thread = scope->thread,
		.frame = (uint32_t)frame->number,
		.start_ns = scope->start_ns,
		.cpu_ns = scope->cpu_ns,
		.gpu_start_ns = PQ_CALL_UNKNOWN,
		.gpu_ns = recorded_time(scope->gpu_ns),
	};
	struct record_bytes record;

	start(&record, &head, sizeof(head));
	put(&record, path->text, path->size_bytes);
	pq_writer_add(telemetry->writer,
		      path->split_depth ? PQ_RECORD_SPLIT_SCOPE : PQ_RECORD_SCOPE, record.bytes,
		      record.size);
	if (scope->counter_count)
		record_counters(telemetry,
				&(struct pq_value_record){ head.process, head.frame,
							   .start_ns = head.start_ns,
							   .gpu_ns = head.gpu_ns },
				scope->counters, path);
}

void
pq_telemetry_record_frame(const struct pq_telemetry *telemetry, const struct pq_frame *frame,
			  uint32_t thread)
{
	const struct pq_frame_record record = {
		.process = telemetry->pid,
		.thread = thread,
		.frame = (uint32_t)frame->number,
		.start_ns = frame->start_ns,
		.duration_ns = frame->cpu_ns,
		.gpu_ns = recorded_time(frame->gpu_ns),
		.thread_cpu_ns = PQ_CALL_UNKNOWN,
		.driver_cpu_ns = PQ_CALL_UNKNOWN,
		.display_cpu_ns = PQ_CALL_UNKNOWN,
	};

	record_counters(telemetry,
			&(struct pq_value_record){ record.process, record.frame,
						   .start_ns = record.start_ns,
						   .gpu_ns = record.gpu_ns },
			frame->counters, NULL);
	pq_writer_add(telemetry->writer, PQ_RECORD_FRAME, &record, sizeof(record));
}
