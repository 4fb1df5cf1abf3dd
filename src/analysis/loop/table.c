/* The beginning, the rows and the end of a view's table. */
#include "analysis/loop/table.h"

int
view_table_begin(struct view_table *table, const struct visitor *visitor,
		 const struct column *fixed, size_t fixed_count, const struct pq_metric_set *set)
{
	int count = set ? view_select_counters(visitor->request, set, table->indexes) : 0;

	if (count < 0)
		return count;
	memcpy(table->columns, fixed, fixed_count * sizeof(*fixed));
	for (int i = 0; i < count; i++)
		table->columns[fixed_count + i] =
			column_of_counter(set, table->indexes[i], visitor->request->counters);
	table->sink = visitor->sink;
	table->set = set;
	table->fixed_count = fixed_count;
	table->table = (struct table){ table->columns, fixed_count + count, &table->device,
				       view_get_device(visitor->model->reader, &table->device) };
	return table->sink->begin(table->sink, &table->table);
}

int
view_table_add_row(struct view_table *table, struct pq_result *result, const char *reason,
		   uint32_t flags)
{
	bool has_counts = result && result->set == table->set;

	for (size_t i = table->fixed_count; i < table->table.column_count; i++)
		table->cells[i] =
			has_counts ? cell_of_counter(result, table->indexes[i - table->fixed_count])
				   : cell_null(reason);
	flags |= has_counts ? pq_result_get_flags(result) : 0;
	return table->sink->row(table->sink, &(struct row){ table->cells, flags });
}

int
view_note_missing(struct row_sink *sink, const char *what, uint64_t count, const char *why)
{
	char text[800];

	snprintf(text, sizeof(text), why ? "%s: %ju (%s)" : "%s: %ju", what, (uintmax_t)count, why);
	return count ? sink->note(sink, "missing[]", cell_text(text)) : 0;
}

int
view_end(const struct visitor *visitor, uint32_t flags)
{
	const char *sentence;
	int ret = 0;

	for (size_t at = 0; !ret && !visitor->omits_missing_facts &&
			    (sentence = view_next_missing(visitor->model->reader, &at));)
		ret = visitor->sink->note(visitor->sink, "missing[]", cell_text(sentence));
	if (!ret && !visitor->omits_missing_facts)
		ret = ending_note(&visitor->model->ending,
				  pq_reader_get_start_ns(visitor->model->reader), visitor->sink);
	return ret ? ret : visitor->sink->end(visitor->sink, flags);
}
