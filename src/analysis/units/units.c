/* Each unit's busy share of the INSTDONE samples, for each batch or for each process. */
#include "analysis/view.h"
#include "perfquery/recording/batch-records.h"
#include "perfquery/recording/unit-records.h"

#define MAX_PLAIN_COLUMNS 5

struct counts {
	uint64_t samples;
	uint64_t busy[PQ_MAX_UNITS];
	uint32_t flags;
};

struct process {
	uint32_t id;
	char name[sizeof(((struct pq_process_record *)0)->name) + 1];
	bool has_layer; /* then the kernel's view of its batches is a duplicate */
	uint64_t batch_count;
	struct counts counts;
};

struct units {
	const struct view_request *request;
	struct row_sink *sink; /* set if each batch is a row */
	struct pq_unit_name names[PQ_MAX_UNITS];
	size_t unit_count;
	ARRAY_OF(struct process) processes;
	struct column columns[MAX_PLAIN_COLUMNS + PQ_MAX_UNITS];
	struct table_device device;
	struct table table;
};

/* NULL if memory ran out. */
static struct process *
get_process(struct units *units, uint32_t id)
{
	array_for_each(process, &units->processes) {
		if (process->id == id)
			return process;
	}
	return array_push(&units->processes, (struct process){ id })
		       ? &units->processes.items[units->processes.count - 1]
		       : NULL;
}

static const struct pq_batch_units_record *
as_batch(const struct pq_record *record)
{
	return record->type == PQ_RECORD_BATCH_UNITS &&
			       record->size_bytes >= sizeof(struct pq_batch_units_record)
		       ? record->data
		       : NULL;
}

static int
survey(void *user, struct pq_reader *reader, const struct pq_record *record)
{
	const struct pq_batch_units_record *batch = as_batch(record);
	const struct pq_process_record *named =
		record->type == PQ_RECORD_PROCESS && record->size_bytes >= sizeof(*named)
			? record->data
			: NULL;
	struct units *units = user;

	if (record->type == PQ_RECORD_UNIT_NAMES) {
		units->unit_count = MIN(record->size_bytes / sizeof(units->names[0]), PQ_MAX_UNITS);
		memcpy(units->names, record->data, units->unit_count * sizeof(units->names[0]));
	}
	if (!batch && !named)
		return 0;

	struct process *process = get_process(units, batch ? batch->process : named->process);
	if (!process)
		return pq_fail_memory(units->request->context);
	if (batch)
		process->has_layer |= batch->source == PQ_BATCH_FROM_LAYER;
	else
		memcpy(process->name, named->name, sizeof(named->name));
	return 0;
}

/* @cells has the plain columns filled, but for the last, which is the number of samples. */
static int
put_row(const struct units *units, struct row_sink *sink, struct cell *cells,
	const struct counts *counts)
{
	struct cell *shares = cells + units->table.column_count - units->unit_count;

	shares[-1] = cell_uint(counts->samples);
	for (size_t i = 0; i < units->unit_count; i++)
		shares[i] =
			counts->samples
				? cell_real(100.0 * (double)counts->busy[i] /
					    (double)counts->samples)
				: cell_null(
					  "no sample fell inside; raise the rate with --units=HZ");
	return sink->row(sink, &(struct row){ cells, counts->flags });
}

static void
add_batch(const struct units *units, const struct pq_batch_units_record *batch,
	  struct counts *counts)
{
	const uint32_t *busy = (const uint32_t *)(batch + 1);

	counts->samples += batch->sample_count;
	counts->flags |= batch->flags;
	for (size_t i = 0; batch->sample_count && i < units->unit_count; i++) {
		counts->busy[i] += busy[i];
		if (busy[i] > batch->sample_count)
			counts->flags |= PQ_RESULT_IMPLAUSIBLE;
	}
}

static int
count(void *user, struct pq_reader *reader, const struct pq_record *record)
{
	const struct pq_batch_units_record *batch = as_batch(record);
	struct units *units = user;

	if (!batch || !view_includes_time(units->request, reader, batch->started_ns))
		return 0;
	if (batch->sample_count &&
	    record->size_bytes < sizeof(*batch) + units->unit_count * sizeof(uint32_t))
		return pq_fail(units->request->context, -EINVAL,
			       "%s is damaged: a batch lacks some units' counts",
			       pq_reader_get_name(reader));

	struct process *process = get_process(units, batch->process);
	if (!process)
		return pq_fail_memory(units->request->context);
	if (process->has_layer && batch->source != PQ_BATCH_FROM_LAYER)
		return 0;
	process->batch_count++;
	add_batch(units, batch, &process->counts);
	if (!units->sink)
		return 0;

	struct counts counts = { 0 };
	struct cell cells[ARRAY_SIZE(units->columns)] = {
		cell_uint(batch->process),
		cell_uint(batch->context),
		cell_int((int64_t)(batch->started_ns - pq_reader_get_start_ns(reader))),
		cell_uint(batch->finished_ns - batch->started_ns),
	};
	add_batch(units, batch, &counts);
	return put_row(units, units->sink, cells, &counts);
}

static int
put_processes(const struct units *units, struct row_sink *sink)
{
	array_for_each(process, &units->processes) {
		struct cell cells[ARRAY_SIZE(units->columns)] = {
			cell_uint(process->id),
			process->name[0] ? cell_text(process->name)
					 : cell_null("the recording does not name it"),
			cell_uint(process->batch_count),
		};

		int ret = process->batch_count ? put_row(units, sink, cells, &process->counts) : 0;
		if (ret)
			return ret;
	}
	return 0;
}

static int
begin_table(struct units *units, const struct pq_reader *reader, struct row_sink *sink)
{
	static const struct column of_process[] = {
		{ "process", NULL, COLUMN_KEY }, { "name" }, { "count" }, { "samples" }
	};
	static const struct column of_batch[] = { { "process", NULL, COLUMN_KEY },
						  { "context" },
						  { "started_ns", "ns", COLUMN_KEY },
						  { "gpu_ns", "ns" },
						  { "samples" } };
	size_t plain = units->sink ? ARRAY_SIZE(of_batch) : ARRAY_SIZE(of_process);

	if (!units->unit_count)
		return pq_fail(units->request->context, -ENODATA,
			       "%s has no samples of units; record as root with --batches --units",
			       pq_reader_get_name(reader));
	memcpy(units->columns, units->sink ? of_batch : of_process, plain * sizeof(struct column));
	for (size_t i = 0; i < units->unit_count; i++) {
		units->names[i].text[sizeof(units->names[i].text) - 1] = '\0';
		units->columns[plain + i] =
			(struct column){ units->names[i].text, "percent", COLUMN_COUNTER };
	}
	units->table = (struct table){ units->columns, plain + units->unit_count, &units->device,
				       view_get_device(reader, &units->device) };
	return sink->begin(sink, &units->table);
}

static int
run(const struct view_request *request, struct row_sink *sink, bool is_by_batch)
{
	struct units units = { .request = request, .sink = is_by_batch ? sink : NULL };
	struct pq_reader *reader = NULL;
	uint32_t flags = 0;

	int ret = view_scan(request, survey, &units, &reader);
	if (!ret) {
		flags = pq_reader_get_flags(reader);
		ret = begin_table(&units, reader, sink);
		pq_reader_close(reader);
	}
	if (!ret)
		ret = view_scan(request, count, &units, NULL);
	if (!ret && !is_by_batch)
		ret = put_processes(&units, sink);
	if (!ret)
		ret = sink->end(sink, flags);
	free(units.processes.items);
	return ret;
}

static int
by_process(const struct view_request *request, struct row_sink *sink)
{
	return run(request, sink, false);
}

static int
by_batch(const struct view_request *request, struct row_sink *sink)
{
	return run(request, sink, true);
}

static const struct view views[] = { { "process-units", by_process },
				     { "batch-units", by_batch },
				     { 0 } };

const struct view_module view_module_units = { .views = views };
