#include "analysis/batches/views.h"

int
sheet_begin(struct sheet *sheet, const struct view_request *request,
	    const struct timeline *timeline, const struct column *fixed, size_t fixed_count,
	    struct row_sink *sink)
{
	int count = sheet->set ? view_select_counters(request, sheet->set, sheet->indexes) : 0;

	if (count < 0)
		return count;
	if (!sheet->set && request->counters)
		return pq_fail(request->context, -ENOENT,
			       "the batches in %s have no counters; record with -s or -e",
			       request->input->name);
	memcpy(sheet->columns, fixed, fixed_count * sizeof(*fixed));
	for (int i = 0; i < count; i++)
		sheet->columns[fixed_count + i] =
			column_of_counter(pq_metric_set_get_counter(sheet->set, sheet->indexes[i]));
	sheet->fixed_count = fixed_count;
	sheet->table = (struct table){ sheet->columns, fixed_count + count, &timeline->device,
				       timeline->device_count };
	return sink->begin(sink, &sheet->table);
}

int
sheet_add_row(struct sheet *sheet, struct pq_result *result, const char *reason, uint32_t flags,
	      struct row_sink *sink)
{
	bool has_counts = result && result->set == sheet->set;

	for (size_t i = sheet->fixed_count; i < sheet->table.column_count; i++)
		sheet->cells[i] =
			has_counts ? cell_of_counter(result, sheet->indexes[i - sheet->fixed_count])
				   : cell_null(reason);
	return sink->row(sink,
			 &(struct row){ sheet->cells,
					flags | (has_counts ? pq_result_get_flags(result) : 0) });
}

int
sheet_get_totals(struct pq_reader *reader, const struct pq_record *record, size_t head_bytes,
		 struct pq_result **out)
{
	*out = NULL;
	if (record->size_bytes <= head_bytes)
		return 0;
	return pq_reader_decode_totals(reader, (const char *)record->data + head_bytes,
				       record->size_bytes - head_bytes, out);
}

int
sheet_fail_no_batches(const struct view_request *request)
{
	return pq_fail(request->context, -ENODATA,
		       "%s has no batches; record them with `perfquery-cli record --batches`",
		       request->input->name);
}
