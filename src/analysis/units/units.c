/* Each unit's busy share of the INSTDONE samples, for each batch or for each process. */
#include <strings.h>

#include "analysis/batches/timeline.h"
#include "perfquery/recording/unit-records.h"
#include "util/name-list.h"
#include "util/nearest.h"

#define MAX_PLAIN_COLUMNS 5

struct counts {
	uint64_t batches, samples;
	uint64_t busy[PQ_MAX_UNITS];
	uint32_t flags;
};

struct process {
	uint32_t id;
	struct counts counts;
};

struct units {
	const struct view_request *request;
	struct row_sink *sink;
	bool is_by_batch;
	struct timeline timeline;
	struct pq_unit_name names[PQ_MAX_UNITS];
	size_t unit_count;
	size_t shown[PQ_MAX_UNITS], shown_count; /* the units that -e asks for */
	ARRAY_OF(struct process) processes;
	struct column columns[MAX_PLAIN_COLUMNS + PQ_MAX_UNITS];
	struct table table;
};

static int
find_names(void *user, struct pq_reader *reader, const struct pq_record *record)
{
	struct units *units = user;

	if (record->type != PQ_RECORD_UNIT_NAMES)
		return 0;
	units->unit_count = MIN(record->size_bytes / sizeof(units->names[0]), PQ_MAX_UNITS);
	memcpy(units->names, record->data, units->unit_count * sizeof(units->names[0]));
	for (size_t i = 0; i < units->unit_count; i++)
		units->names[i].text[sizeof(units->names[i].text) - 1] = '\0';
	return 1;
}

static int
show_unit(struct units *units, const char *name)
{
	struct nearest nearest = { .wanted = name };
	size_t unit = 0, place = 0;

	while (unit < units->unit_count && strcasecmp(name, units->names[unit].text) != 0)
		pq_nearest_offer(&nearest, units->names[unit++].text);
	if (unit == units->unit_count)
		return pq_fail(units->request->context, -ENOENT, "no unit \"%s\" was sampled%s",
			       name, pq_nearest_format(&nearest));
	while (place < units->shown_count && units->shown[place] != unit)
		place++;
	if (place == units->shown_count)
		units->shown[units->shown_count++] = unit;
	return 0;
}

static int
choose_units(struct units *units)
{
	const char *rest = units->request->counters;
	int ret = 0;

	for (; !rest && units->shown_count < units->unit_count; units->shown_count++)
		units->shown[units->shown_count] = units->shown_count;
	for (char name[NAME_LIST_NAME_BYTES]; !ret && name_list_next(&rest, name);)
		ret = show_unit(units, name);
	return ret;
}

static int
begin_table(struct units *units)
{
	static const struct column of_process[] = {
		{ "process", NULL, COLUMN_KEY }, { "name" }, { "count" }, { "samples" }
	};
	static const struct column of_batch[] = { { "process", NULL, COLUMN_KEY },
						  { "context" },
						  { "started_ns", "ns", COLUMN_KEY, true },
						  { "time_ns", "ns" },
						  { "samples" } };
	size_t plain = units->is_by_batch ? ARRAY_SIZE(of_batch) : ARRAY_SIZE(of_process);

	if (!units->unit_count)
		return pq_fail(units->request->context, -ENODATA,
			       "%s has no samples of units; record as root with --batches --units",
			       units->request->input->name);

	int ret = choose_units(units);
	if (ret)
		return ret;
	memcpy(units->columns, units->is_by_batch ? of_batch : of_process,
	       plain * sizeof(struct column));
	for (size_t i = 0; i < units->shown_count; i++)
		units->columns[plain + i] = (struct column){ units->names[units->shown[i]].text,
							     "percent", COLUMN_COUNTER };
	units->table = (struct table){ units->columns, plain + units->shown_count,
				       &units->timeline.device, units->timeline.device_count };
	return units->sink->begin(units->sink, &units->table);
}

/* @cells has the plain columns filled, but for the last, which is the number of samples. */
static int
put_row(const struct units *units, struct cell *cells, const struct counts *counts)
{
	struct cell *shares = cells + units->table.column_count - units->shown_count;

	shares[-1] = cell_uint(counts->samples);
	for (size_t i = 0; i < units->shown_count; i++)
		shares[i] =
			counts->samples
				? cell_real(100.0 * (double)counts->busy[units->shown[i]] /
					    (double)counts->samples)
				: cell_null(
					  "no sample fell inside; raise the rate with --units=HZ");
	return units->sink->row(units->sink, &(struct row){ cells, counts->flags });
}

static void
add_counts(const struct units *units, const struct pq_batch_units_record *batch,
	   struct counts *counts)
{
	const uint32_t *busy = (const uint32_t *)(batch + 1);

	counts->batches++;
	counts->samples += batch->sample_count;
	counts->flags |= batch->flags;
	for (size_t i = 0; batch->sample_count && i < units->unit_count; i++) {
		counts->busy[i] += busy[i];
		if (busy[i] > batch->sample_count)
			counts->flags |= PQ_RESULT_IMPLAUSIBLE;
	}
}

static int
put_batch(const struct units *units, const struct pq_batch_units_record *batch)
{
	struct counts counts = { 0 };
	struct cell cells[ARRAY_SIZE(units->columns)] = {
		cell_uint(batch->process),
		cell_uint(batch->context),
		cell_uint(batch->started_ns),
		cell_int((int64_t)(batch->started_ns - units->timeline.start_ns)),
	};

	add_counts(units, batch, &counts);
	return put_row(units, cells, &counts);
}

static int
add_to_process(struct units *units, const struct pq_batch_units_record *batch)
{
	size_t index = 0;

	while (index < units->processes.count && units->processes.items[index].id != batch->process)
		index++;
	if (index == units->processes.count &&
	    !array_push(&units->processes, (struct process){ batch->process }))
		return pq_fail_memory(units->request->context);
	add_counts(units, batch, &units->processes.items[index].counts);
	return 0;
}

static int
take_record(void *user, struct pq_reader *reader, const struct pq_record *record)
{
	const struct pq_batch_units_record *batch = record->data;
	struct units *units = user;

	if (record->type != PQ_RECORD_BATCH_UNITS)
		return 0;
	if (record->size_bytes < sizeof(*batch) ||
	    (batch->sample_count &&
	     record->size_bytes < sizeof(*batch) + units->unit_count * sizeof(uint32_t)))
		return pq_fail(units->request->context, -EINVAL,
			       "%s is damaged: a batch lacks some units' counts",
			       pq_reader_get_name(reader));
	if (timeline_is_copy(&units->timeline, batch->process, batch->source) ||
	    !view_range_includes(&units->timeline.range_ns, batch->started_ns))
		return 0;
	return units->is_by_batch ? put_batch(units, batch) : add_to_process(units, batch);
}

static int
put_process(const struct units *units, const struct process *process)
{
	struct cell cells[ARRAY_SIZE(units->columns)] = {
		cell_uint(process->id),
		timeline_describe_process(&units->timeline, process->id),
		cell_uint(process->counts.batches),
	};
	struct counts counts = process->counts;

	counts.flags |= units->timeline.flags & VIEW_FLAGS_OF_SUMS;
	return put_row(units, cells, &counts);
}

static int
run(const struct view_request *request, struct row_sink *sink, bool is_by_batch)
{
	struct units units = { request, sink, is_by_batch };

	int ret = timeline_load(request, &units.timeline);
	if (!ret)
		ret = view_scan(request, find_names, &units, NULL);
	if (!ret)
		ret = begin_table(&units);
	if (!ret)
		ret = view_scan(request, take_record, &units, NULL);
	for (size_t i = 0; !ret && i < units.processes.count; i++)
		ret = put_process(&units, &units.processes.items[i]);
	if (!ret)
		ret = sink->end(sink, units.timeline.flags);
	timeline_release(&units.timeline);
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
