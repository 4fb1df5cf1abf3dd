/* Measures from the rows of any view, joined by their keys. */
#include <inttypes.h>

#include "analysis/calls/work.h"
#include "analysis/diff/series.h"
#include "analysis/views/views.h"

#define NAME_BYTES 512
#define MAX_MEASURES 200000

struct joined {
	struct measure *measure;
	size_t last_run, run_count; /* that had it */
	bool is_sum;		    /* a run without it spent nothing on it */
};

struct joiner {
	struct row_sink sink;
	struct comparison *comparison;
	const char *by;
	struct table table;
	struct id_map by_name;
	ARRAY_OF(struct joined *) entries;
	const char *set_name;
	const struct series_table *series; /* NULL unless the runs have frames */
	double frame_count;		   /* that sums are divided by */
	const struct shader *shader;	   /* of the row */
	bool waits;			   /* its function does */
};

static bool
is_time(const struct column *column)
{
	return column->unit && strcmp(column->unit, "ns") == 0;
}

static bool
is_plain_cost(const struct column *column)
{
	return column->kind == COLUMN_PLAIN &&
	       oa_words_include("cpu_ns gpu_ns cycles", column->name);
}

static struct joined *
obtain_entry(struct joiner *joiner, const char *name, const struct column *column)
{
	struct comparison *comparison = joiner->comparison;
	uint64_t key = hash_bytes(hash_bytes(0, name, strlen(name) + 1), column->name,
				  strlen(column->name));
	struct joined *entry = id_map_obtain(&joiner->by_name, key, sizeof(*entry));

	if (!entry || entry->measure)
		return entry;

	const struct measure_label label = {
		.name = comparison_keep(comparison, name),
		.metric = comparison_keep(comparison, column->name),
		.unit = comparison_keep(
			comparison, strcmp(column->name, "cycles") == 0 ? "cycles" : column->unit),
		.is_cost = is_plain_cost(column) || is_time(column) ||
			   (column->unit && strcmp(column->unit, "cycles") == 0),
		.role = is_plain_cost(column) && joiner->waits ? ROLE_SYMPTOM : ROLE_PART,
		.clock = MEASURE_OTHER,
		.is_named = comparison->request->selection.counters && !is_plain_cost(column),
	};
	*entry = (struct joined){ comparison_add(comparison, &label), SIZE_MAX, 0,
				  is_plain_cost(column) };
	if (entry->measure)
		measure_describe_shader(comparison, entry->measure, joiner->shader);
	return entry->measure && array_push(&joiner->entries, entry) ? entry : NULL;
}

static int
add_cell(struct joiner *joiner, const char *name, const struct column *column,
	 const struct cell *cell, uint32_t flags)
{
	struct pq_context *context = joiner->comparison->request->selection.context;
	double value;

	if (joiner->entries.count >= MAX_MEASURES)
		return pq_fail(context, -E2BIG,
			       "--by %s gives too many rows to compare; choose a coarser one, or "
			       "fewer counters with -e",
			       joiner->by);

	struct joined *entry = obtain_entry(joiner, name, column);
	if (!entry)
		return pq_fail_memory(context);
	if (!cell_get_number(cell, &value))
		entry->measure->unknown = comparison_keep(
			joiner->comparison,
			cell->type == CELL_NULL && cell->text ? cell->text : "a run has no value");
	else if (entry->last_run == joiner->comparison->run && !entry->is_sum)
		entry->measure->unknown = "several rows of one run have this name";
	else
		entry->measure->readings[joiner->comparison->run].value +=
			work_is_sum(cell, column->unit) ? value / joiner->frame_count : value;
	entry->measure->flags |= flags;
	entry->run_count += entry->last_run != joiner->comparison->run;
	entry->last_run = joiner->comparison->run;
	return 0;
}

static void
name_row(const struct joiner *joiner, const struct row *row, char name[NAME_BYTES])
{
	*name = '\0';
	for (size_t i = 0; i < joiner->table.column_count; i++) {
		const struct column *column = &joiner->table.columns[i];
		const struct cell *cell = &row->cells[i];
		size_t used = strlen(name);
		const char *gap = used ? " " : "";

		if (column->kind != COLUMN_KEY || strcmp(column->name, "device") == 0)
			continue;
		if (cell->type == CELL_UINT)
			snprintf(name + used, NAME_BYTES - used, "%s%s %" PRIu64, gap, column->name,
				 cell->uint);
		else if (cell->type == CELL_TEXT && cell->text)
			snprintf(name + used, NAME_BYTES - used, "%s%s", gap, cell->text);
		else if (cell->type != CELL_ABSENT)
			snprintf(name + used, NAME_BYTES - used, "%sno %s", gap, column->name);
	}
	if (!*name)
		snprintf(name, NAME_BYTES, "%s", joiner->by);
}

static const char *
get_text(const struct joiner *joiner, const struct row *row, const char *name)
{
	for (size_t i = 0; i < joiner->table.column_count; i++) {
		if (row->cells[i].type == CELL_TEXT &&
		    strcmp(joiner->table.columns[i].name, name) == 0)
			return row->cells[i].text;
	}
	return NULL;
}

static void
identify_row(struct joiner *joiner, const struct row *row, char name[NAME_BYTES])
{
	const char *hash = get_text(joiner, row, "shader"), *kind = get_text(joiner, row, "kind");

	joiner->waits = kind && oa_words_include("wait swap", kind);
	if (!joiner->series || !hash || strcmp(joiner->by, "shader") != 0) {
		name_row(joiner, row, name);
		return;
	}
	joiner->shader = shaders_find(&joiner->series->shaders, joiner->comparison->run,
				      strtoull(hash, NULL, 16), get_text(joiner, row, "label"));
	shader_describe(joiner->shader, 16, name, NAME_BYTES);
}

static int
join_begin(struct row_sink *sink, const struct table *table)
{
	((struct joiner *)sink)->table = *table;
	return 0;
}

static int
join_row(struct row_sink *sink, const struct row *row)
{
	struct joiner *joiner = (struct joiner *)sink;
	char name[NAME_BYTES];
	int ret = 0;

	identify_row(joiner, row, name);
	for (size_t i = 0; !ret && i < joiner->table.column_count; i++) {
		const struct column *column = &joiner->table.columns[i];

		if (row->cells[i].type != CELL_ABSENT &&
		    (column->kind == COLUMN_COUNTER || is_plain_cost(column)))
			ret = add_cell(joiner, name, column, &row->cells[i], row->flags);
	}
	return ret;
}

/* Other tools' files name their set only here. */
static int
join_note(struct row_sink *sink, const char *name, struct cell value)
{
	struct joiner *joiner = (struct joiner *)sink;
	const struct diff_request *request = joiner->comparison->request;

	if (strcmp(name, "missing[]") == 0)
		comparison_note_missing(joiner->comparison, value.text);
	if (strcmp(name, "set") != 0 || value.type != CELL_TEXT)
		return 0;
	if (joiner->set_name && strcmp(joiner->set_name, value.text) != 0)
		return pq_fail(request->selection.context, -EINVAL,
			       "%s and %s cannot be compared: they differ in the metric set",
			       request->inputs[0]->name,
			       request->inputs[joiner->comparison->run]->name);
	joiner->set_name = comparison_keep(joiner->comparison, value.text);
	return 0;
}

static int
join_end(struct row_sink *sink, uint32_t flags)
{
	((struct joiner *)sink)->comparison->flags |= flags;
	return 0;
}

/* Adds the sum of one kind of cost over all rows, and hides the rows that hardly add to it. */
static void
add_total(struct joiner *joiner, const char *metric)
{
	struct comparison *comparison = joiner->comparison;
	struct measure *total = NULL;
	size_t unknown_count = 0;

	array_for_each(entry, &joiner->entries) {
		const struct measure *part = (*entry)->measure;

		if (!(*entry)->is_sum || strcmp(part->label.metric, metric) != 0)
			continue;
		if (!total)
			total = comparison_add(
				comparison,
				&(struct measure_label){ "sum of all rows", metric,
							 part->label.unit, .role = ROLE_TOTAL,
							 .clock = MEASURE_OTHER, .is_cost = true });
		for (size_t i = 0; total && i < comparison->run_count; i++)
			total->readings[i].value += part->readings[i].value;
		if (total)
			total->flags |= part->unknown ? PQ_RESULT_INCOMPLETE
						      : part->flags & DIFF_FLAGS_OF_LOSS;
		unknown_count += part->unknown != NULL;
	}
	array_for_each(entry, &joiner->entries) {
		struct measure *part = (*entry)->measure;

		if (total && (*entry)->is_sum && !part->unknown &&
		    strcmp(part->label.metric, metric) == 0)
			part->is_hidden = measure_get_size(comparison, part) <
					  DIFF_LEAST_SHARE * measure_get_size(comparison, total);
	}
	if (total && measure_get_size(comparison, total) == 0)
		total->unknown = "no row has a value";
	else if (unknown_count)
		comparison_note(comparison, "missing[]",
				"rows without a value in the sum of %s: %zu", metric,
				unknown_count);
}

static int
complete(struct joiner *joiner)
{
	struct comparison *comparison = joiner->comparison;
	bool has_common_row = false;

	array_for_each(entry, &joiner->entries) {
		struct measure *measure = (*entry)->measure;

		has_common_row |= (*entry)->run_count == comparison->run_count;
		if ((*entry)->run_count < comparison->run_count && !(*entry)->is_sum)
			measure->unknown = "not every recording has this row";
		if (measure->label.is_cost && strcmp(joiner->by, "total") == 0)
			measure->label.role = ROLE_TOTAL;
	}
	if (!has_common_row)
		return pq_fail(comparison->request->selection.context, -EINVAL,
			       "the recordings cannot be compared: no %s is in all of them",
			       joiner->by);
	add_total(joiner, "cpu_ns");
	add_total(joiner, "gpu_ns");
	add_total(joiner, "cycles");
	comparison_judge_all(comparison);
	return 0;
}

/* Views of calls are limited to the frames from the first matched scene to the last. */
static void
choose_frames(struct joiner *joiner, struct view_request *request)
{
	const struct run *run = &joiner->series->matching.runs[joiner->comparison->run];
	bool is_of_calls = oa_words_include("function shader pass scope", joiner->by);
	struct view_range steady = { 0 };

	array_for_each(frame, &run->frames) {
		if (frame->is_compared || !is_of_calls)
			view_range_extend(&steady, frame->number, frame->number);
	}
	joiner->frame_count = 0;
	array_for_each(frame, &run->frames)
		joiner->frame_count += view_range_includes(&steady, frame->number);
	if (is_of_calls)
		request->frames = steady;
}

static int
join_runs(struct joiner *joiner)
{
	struct comparison *comparison = joiner->comparison;
	int ret = 0;

	for (comparison->run = 0; !ret && comparison->run < comparison->run_count;
	     comparison->run++) {
		struct view_request request = comparison_get_request(comparison, comparison->run);
		struct loop loop = { &request };

		if (joiner->series)
			choose_frames(joiner, &request);
		loop_add(&loop, (struct visitor){ view_find(joiner->by), .sink = &joiner->sink,
						  .omits_missing_facts = true });
		ret = loop_finish(&loop);
		loop_release(&loop);
	}
	return ret ? ret : complete(joiner);
}

int
diff_measure_view(struct comparison *comparison, const char *by)
{
	struct series_table series = { comparison };
	struct joiner joiner = {
		{ join_begin, join_row, join_note, join_end }, comparison, by, .frame_count = 1
	};
	int ret = 0;

	if (comparison->has_frames && !oa_words_include("frame call", by)) {
		joiner.series = &series;
		ret = series_read(&series);
	}
	if (!ret)
		ret = join_runs(&joiner);
	if (joiner.series)
		comparison_note(comparison, "per", "frame");
	else if (!comparison->has_frames)
		comparison_note(
			comparison, "per",
			"run, since the recordings have no frames; record --calls sees them");
	series_release(&series);
	id_map_destroy_all(&joiner.by_name, free);
	free(joiner.entries.items);
	return ret;
}
