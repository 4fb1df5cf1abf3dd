#include "analysis/counters/counters.h"

static int
list_facts(const struct view_request *request, struct row_sink *sink)
{
	static const struct column columns[] = { { "fact", .kind = COLUMN_KEY }, { "value" } };
	struct cell cells[] = { cell_text(NULL), cell_text(NULL) };
	struct table_device device;
	struct pq_reader *reader;

	int ret = view_scan(request, NULL, NULL, &reader);
	if (ret)
		return ret;

	const struct table table = { columns, ARRAY_SIZE(columns), &device,
				     view_get_device(reader, &device) };
	ret = sink->begin(sink, &table);
	for (size_t i = 0; !ret && pq_reader_get_fact_at(reader, i, &cells[0].text, &cells[1].text);
	     i++)
		ret = sink->row(sink, &(struct row){ cells });
	if (!ret)
		ret = sink->end(sink, pq_reader_get_flags(reader));
	pq_reader_close(reader);
	return ret;
}

const struct view view_of_facts = { "facts", list_facts, .reads_once = true };
