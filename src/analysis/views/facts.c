/* report --facts: what a recording says about its run. */
#include "analysis/loop/table.h"

static int
list_facts(void *state)
{
	static const struct column columns[] = { { "fact", .kind = COLUMN_KEY }, { "value" } };
	const struct visitor *visitor = state;
	const struct pq_reader *reader = visitor->model->reader;
	struct view_table table;
	const char *name, *value;

	int ret = view_table_begin(&table, visitor, columns, ARRAY_SIZE(columns), NULL);
	for (size_t i = 0; !ret && pq_reader_get_fact_at(reader, i, &name, &value); i++) {
		table.cells[0] = cell_text(name);
		table.cells[1] = cell_text(value);
		ret = view_table_add_row(&table, NULL, NULL, 0);
	}
	return ret ? ret : view_end(visitor, pq_reader_get_flags(reader));
}

const struct view view_of_facts = { "facts", .reads_once = true, .end = list_facts };
