/* What a reader learns about the file from the records that pass. */
#include "perfquery/recording/reader.h"
#include "perfquery/recording/run-records.h"

/* Later ones are ignored, so that no file can make a reader slow or large. */
#define MAX_FACTS 4096
#define MAX_DEFINITIONS 4096

static int
fail_malformed(struct pq_reader *reader, const char *what)
{
	return pq_fail(reader->context, -EINVAL, "%s is damaged: %s is malformed", reader->igt.name,
		       what);
}

static int
copy_payload(struct pq_reader *reader, const struct pq_record *record, void *to, size_t size_bytes)
{
	if (record->size_bytes < size_bytes)
		return pq_fail(reader->context, -EINVAL,
			       "%s is damaged: a record of type 0x%x is too short",
			       reader->igt.name, record->type);
	memcpy(to, record->data, size_bytes);
	return 0;
}

static struct pq_definition *
find_definition(const struct pq_reader *reader, const void *data, size_t size_bytes)
{
	array_for_each(definition, &reader->definitions) {
		if (size_bytes >= sizeof(uint64_t) &&
		    memcmp(data, &(*definition)->id, sizeof(uint64_t)) == 0)
			return *definition;
	}
	return NULL;
}

static int
note_set(struct pq_reader *reader, const struct pq_record *record)
{
	struct pq_definition *definition;

	if (find_definition(reader, record->data, record->size_bytes) ||
	    reader->definitions.count == MAX_DEFINITIONS)
		return 0;

	int ret = pq_definition_decode(reader->context, record->data, record->size_bytes,
				       &definition);
	if (ret == -EINVAL)
		return fail_malformed(reader, "a set's definition");
	if (!ret && array_push(&reader->definitions, definition))
		return 0;
	if (!ret)
		pq_definition_destroy(definition);
	return pq_fail_memory(reader->context);
}

static int
note_stream(struct pq_reader *reader, const struct pq_record *record)
{
	const struct pq_definition *definition =
		find_definition(reader, record->data, record->size_bytes);
	struct pq_stream_record stream;

	int ret = copy_payload(reader, record, &stream, sizeof(stream));
	if (ret)
		return ret;
	if (!definition || reader->set || !stream.command_timestamp_hz ||
	    stream.command_timestamp_hz > NS_PER_S)
		return fail_malformed(reader, "the description of its stream");
	reader->set = definition->set;
	reader->command_timestamp_hz = stream.command_timestamp_hz;
	return 0;
}

const char *
pq_record_get_fact_value(const struct pq_record *record)
{
	const char *name = record->data;
	size_t size = record->size_bytes;

	return !size || name[size - 1] || strlen(name) + 1 == size ? NULL : name + strlen(name) + 1;
}

static int
note_fact(struct pq_reader *reader, const struct pq_record *record)
{
	const char *name = record->data, *value = pq_record_get_fact_value(record);
	size_t size = record->size_bytes;

	if (!value)
		return fail_malformed(reader, "a fact");

	const char *known = pq_reader_get_fact(reader, name);
	if ((known && strcmp(known, value) == 0) || reader->facts.count == MAX_FACTS)
		return 0;

	char *copy = malloc(size);
	if (!copy || !array_push(&reader->facts, (struct pq_fact){ copy, copy + (value - name) })) {
		free(copy);
		return pq_fail_memory(reader->context);
	}
	memcpy(copy, name, size);
	return 0;
}

static int
note_format(struct pq_reader *reader, const struct pq_record *record)
{
	struct pq_format_record format;

	int ret = copy_payload(reader, record, &format, sizeof(format));
	if (ret)
		return ret;
	if (format.version > PQ_FORMAT_VERSION)
		return pq_fail(reader->context, -ENOTSUP,
			       "%s has format version %u; this release reads up to %d, and a newer "
			       "one is needed",
			       reader->igt.name, format.version, PQ_FORMAT_VERSION);
	reader->is_ours = true;
	reader->start_ns = format.start_ns;
	return 0;
}

static int
note_topology(struct pq_reader *reader, const struct pq_record *record)
{
	reader->igt.topology.count = 0;
	if (!array_reserve(&reader->igt.topology, record->size_bytes))
		return pq_fail_memory(reader->context);
	reader->igt.topology.count = record->size_bytes;
	return copy_payload(reader, record, reader->igt.topology.items, record->size_bytes);
}

int
pq_reader_take_note(struct pq_reader *reader, const struct pq_record *record)
{
	struct pq_correlation_record correlation;
	uint32_t word = 0;
	int ret;

	switch (record->type) {
	case PQ_RECORD_REPORT_LOST:
	case PQ_RECORD_BUFFER_LOST:
		reader->runs.follows_loss = true;
		reader->flags |= PQ_RESULT_REPORTS_LOST;
		return 0;
	case PQ_RECORD_RANGE_BEGIN:
		reader->runs.follows_pause = reader->runs.walker.has_last;
		return 0;
	case PQ_RECORD_DEVICE:
		if (reader->igt.has_device)
			return pq_fail(reader->context, -EINVAL,
				       "%s holds several recordings, one after another",
				       reader->igt.name);
		reader->igt.has_device = true;
		return copy_payload(reader, record, &reader->igt.device,
				    sizeof(reader->igt.device));
	case PQ_RECORD_TOPOLOGY:
		return note_topology(reader, record);
	case PQ_RECORD_CORRELATION:
		ret = copy_payload(reader, record, &correlation, sizeof(correlation));
		if (!ret)
			pq_runs_note_correlation(reader, &correlation);
		return ret;
	case PQ_RECORD_FORMAT:
		return note_format(reader, record);
	case PQ_RECORD_SET:
		return note_set(reader, record);
	case PQ_RECORD_STREAM:
		return note_stream(reader, record);
	case PQ_RECORD_FACT:
		return note_fact(reader, record);
	case PQ_RECORD_FLAGS:
		ret = copy_payload(reader, record, &word, sizeof(word));
		reader->flags |= word;
		return ret;
	case PQ_RECORD_ORIGIN:
		return copy_payload(reader, record, &reader->origin, sizeof(reader->origin));
	default:
		return 0;
	}
}

int
pq_reader_decode_totals(struct pq_reader *reader, const void *data, size_t size_bytes,
			struct pq_result **out)
{
	struct pq_definition *definition = find_definition(reader, data, size_bytes);

	if (!definition || !pq_definition_decode_totals(definition, data, size_bytes))
		return fail_malformed(reader, "a record of counters");
	*out = definition->result;
	return 0;
}

const char *
pq_reader_get_fact(const struct pq_reader *reader, const char *name)
{
	for (size_t i = reader->facts.count; i--;) {
		if (strcmp(reader->facts.items[i].name, name) == 0)
			return reader->facts.items[i].value;
	}
	return NULL;
}

bool
pq_reader_get_fact_at(const struct pq_reader *reader, size_t index, const char **name,
		      const char **value)
{
	array_for_each(fact, &reader->facts) {
		if (pq_reader_get_fact(reader, fact->name) == fact->value && !index--) {
			*name = fact->name;
			*value = fact->value;
			return true;
		}
	}
	return false;
}

uint32_t
pq_reader_get_flags(const struct pq_reader *reader)
{
	return reader->flags;
}

uint64_t
pq_reader_get_start_ns(const struct pq_reader *reader)
{
	return reader->start_ns;
}

const struct oa_gpu *
pq_reader_get_gpu(const struct pq_reader *reader)
{
	const struct pq_metric_set *set = reader->set;

	if (!set && reader->definitions.count)
		set = reader->definitions.items[0]->set;
	return set ? &set->catalog->sources.gpu : NULL;
}

const char *
pq_reader_get_name(const struct pq_reader *reader)
{
	return reader->igt.name;
}
