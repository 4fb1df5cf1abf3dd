/* Each unit's busy share of the INSTDONE samples, for each batch or for each process. */
#include <strings.h>

#include "analysis/loop/table.h"
#include "perfquery/recording/unit-records.h"
#include "util/name-list.h"
#include "util/nearest.h"

#define MAX_PLAIN_COLUMNS 5

struct unit_counts {
	uint64_t batches, samples;
	uint64_t busy[PQ_MAX_UNITS];
	uint32_t flags;
};

struct process {
	uint32_t id;
	struct unit_counts counts;
};

struct units {
	struct visitor visitor;
	bool is_by_batch;
	struct pq_unit_name names[PQ_MAX_UNITS];
	size_t unit_count;
	size_t shown[PQ_MAX_UNITS], shown_count; /* the units that -e asks for */
	ARRAY_OF(struct process) processes;
	uint64_t incomplete_count;
	struct column columns[MAX_PLAIN_COLUMNS + PQ_MAX_UNITS];
	struct table table;
	struct table_device device;
};

static void
read_names(struct units *units, const struct pq_record *record)
{
	units->unit_count = MIN(record->size_bytes / sizeof(units->names[0]), PQ_MAX_UNITS);
	memcpy(units->names, record->data, units->unit_count * sizeof(units->names[0]));
	for (size_t i = 0; i < units->unit_count; i++)
		units->names[i].text[sizeof(units->names[i].text) - 1] = '\0';
}

static int
show_unit(struct units *units, const char *name)
{
	struct nearest nearest = { .wanted = name };
	size_t unit = 0, place = 0;

	while (unit < units->unit_count && strcasecmp(name, units->names[unit].text) != 0)
		pq_nearest_offer(&nearest, units->names[unit++].text);
	if (unit == units->unit_count)
		return pq_fail(units->visitor.request->context, -ENOENT,
			       "no unit \"%s\" was sampled%s", name, pq_nearest_format(&nearest));
	while (place < units->shown_count && units->shown[place] != unit)
		place++;
	if (place == units->shown_count)
		units->shown[units->shown_count++] = unit;
	return 0;
}

static int
choose_units(struct units *units)
{
	const char *rest = units->visitor.request->counters;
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
		return pq_fail(units->visitor.request->context, -ENODATA,
			       "%s has no samples of units; record as root with --batches --units",
			       units->visitor.request->input->name);

	int ret = choose_units(units);
	if (ret)
		return ret;
	memcpy(units->columns, units->is_by_batch ? of_batch : of_process,
	       plain * sizeof(struct column));
	for (size_t i = 0; i < units->shown_count; i++)
		units->columns[plain + i] = (struct column){ units->names[units->shown[i]].text,
							     "percent", COLUMN_COUNTER };
	units->table =
		(struct table){ units->columns, plain + units->shown_count, &units->device,
				view_get_device(units->visitor.model->reader, &units->device) };
	return units->visitor.sink->begin(units->visitor.sink, &units->table);
}

/* @cells has the plain columns filled, but for the last, which is the number of samples. */
static int
put_row(const struct units *units, struct cell *cells, const struct unit_counts *counts)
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
	return units->visitor.sink->row(units->visitor.sink, &(struct row){ cells, counts->flags });
}

static void
add_counts(const struct units *units, const struct pq_batch_units_record *batch,
	   struct unit_counts *counts)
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
	struct unit_counts counts = { 0 };
	struct cell cells[ARRAY_SIZE(units->columns)] = {
		cell_uint(batch->process),
		cell_uint(batch->context),
		cell_uint(batch->started_ns),
		cell_int((int64_t)(batch->started_ns -
				   pq_reader_get_start_ns(units->visitor.model->reader))),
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
		return -ENOMEM;
	add_counts(units, batch, &units->processes.items[index].counts);
	return 0;
}

/* The first pass tells which batches are the kernel's copies. */
static int
take_record(void *state, const struct pq_record *record)
{
	const struct pq_batch_units_record *batch = record->data;
	struct units *units = state;
	const struct timeline *timeline = &units->visitor.model->timeline;

	if (record->type == PQ_RECORD_UNIT_NAMES && !units->unit_count)
		read_names(units, record);
	if (record->type != PQ_RECORD_BATCH_UNITS || !units->visitor.pass)
		return 0;
	if (record->size_bytes < sizeof(*batch) ||
	    (batch->sample_count &&
	     record->size_bytes < sizeof(*batch) + units->unit_count * sizeof(uint32_t)))
		return pq_fail(units->visitor.request->context, -EINVAL,
			       "%s is damaged: a batch lacks some units' counts",
			       units->visitor.request->input->name);
	if (timeline_is_copy(timeline, batch->process, batch->source) ||
	    !timeline_includes(timeline, batch->started_ns))
		return 0;
	units->incomplete_count += (batch->flags & PQ_RESULT_INCOMPLETE) != 0;
	return units->is_by_batch ? put_batch(units, batch) : add_to_process(units, batch);
}

static int
put_process(const struct units *units, const struct process *process)
{
	struct cell cells[ARRAY_SIZE(units->columns)] = {
		cell_uint(process->id),
		timeline_describe_process(&units->visitor.model->timeline, process->id),
		cell_uint(process->counts.batches),
	};
	struct unit_counts counts = process->counts;

	counts.flags |= pq_reader_get_flags(units->visitor.model->reader) & VIEW_FLAGS_OF_SUMS;
	return put_row(units, cells, &counts);
}

static int
end(void *state)
{
	struct units *units = state;
	const struct model *model = units->visitor.model;

	int ret = timeline_check_frames(&model->timeline, units->visitor.request->context);
	if (!ret && !units->visitor.pass)
		return (ret = begin_table(units)) ? ret : VIEW_AGAIN;
	for (size_t i = 0; !ret && i < units->processes.count; i++)
		ret = put_process(units, &units->processes.items[i]);
	if (!ret)
		ret = view_note_missing(units->visitor.sink,
					"batches that were measured only in part",
					units->incomplete_count, NULL);
	return ret ? ret : view_end(state, pq_reader_get_flags(model->reader));
}

static int
begin_by_batch(void *state)
{
	((struct units *)state)->is_by_batch = true;
	return 0;
}

static void
release(void *state)
{
	free(((struct units *)state)->processes.items);
}

const struct view view_by_process_units = {
	"process-units",       sizeof(struct units), MODEL_TIMELINE,
	.record = take_record, .end = end,	     .release = release,
};

const struct view view_by_batch_units = {
	"batch-units",		 sizeof(struct units),	MODEL_TIMELINE,
	.begin = begin_by_batch, .record = take_record, .end = end,
};
