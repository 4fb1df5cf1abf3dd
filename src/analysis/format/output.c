/* The sink that prints, in any format. */
#include "analysis/format/printer.h"

const char *const output_format_names[] = { "table", "csv", "json", NULL };

static const struct printer_format *const formats[] = {
	[OUTPUT_TABLE] = &printer_table,
	[OUTPUT_CSV] = &printer_csv,
	[OUTPUT_JSON] = &printer_json,
	[OUTPUT_JSON_LINES] = &printer_json,
};

static void
forget(struct printer *printer)
{
	rows_release(&printer->held);
	rows_release(&printer->reasons);
	free(printer->widths);
	printer->widths = NULL;
}

static int
print_begin(struct row_sink *sink, const struct table *table)
{
	struct printer *printer = (struct printer *)sink;

	forget(printer);
	printer->table = *table;
	printer->row_count = 0;
	printer->device_flags = 0;
	for (size_t i = 0; i < table->device_count; i++)
		printer->device_flags |= table->devices[i].is_simulated ? PQ_RESULT_SIMULATED : 0;
	printer->row_flags = printer->device_flags;
	return printer->held.sink.begin(&printer->held.sink, table);
}

static int
print_row(struct row_sink *sink, const struct row *row)
{
	struct printer *printer = (struct printer *)sink;
	int ret = formats[printer->format]->row(printer, row);

	printer->row_count++;
	printer->row_flags |= row->flags;
	return ret ? ret : printer->pen.error;
}

static int
print_note(struct row_sink *sink, const char *name, struct cell value)
{
	struct row_sink *held = &((struct printer *)sink)->held.sink;

	return held->note(held, name, value);
}

static int
print_end(struct row_sink *sink, uint32_t flags)
{
	struct printer *printer = (struct printer *)sink;
	int ret = formats[printer->format]->end(printer, flags);

	return ret ? ret : pen_flush(&printer->pen);
}

struct row_sink *
output_open(FILE *file, enum output_format format)
{
	struct printer *printer = malloc(sizeof(*printer));

	if (!printer)
		return NULL;
	/* Clearing the pen's text would be a good part of a short report's time. */
	memset(printer, 0, offsetof(struct printer, pen));
	printer->sink = (struct row_sink){ print_begin, print_row, print_note, print_end };
	printer->format = format;
	rows_init(&printer->held);
	rows_init(&printer->reasons);
	(format == OUTPUT_TABLE ? pen_init_for_text : pen_init)(&printer->pen, file);
	return &printer->sink;
}

void
output_close(struct row_sink *sink)
{
	if (!sink)
		return;
	forget((struct printer *)sink);
	free(sink);
}

static void
print_escaped(FILE *file, const char *text, enum escape escape)
{
	struct pen pen;

	pen_init_for_text(&pen, file);
	pen_put_escaped(&pen, text, escape);
	pen_empty(&pen);
}

void
output_csv_field(FILE *file, const char *text)
{
	print_escaped(file, text, ESCAPE_CSV);
}

void
output_terminal_text(FILE *file, const char *text)
{
	print_escaped(file, text, ESCAPE_TERMINAL);
}

void
output_terminal_lines(FILE *file, const char *text)
{
	char *copy = strdup(text), *rest = copy;

	while (rest && *rest) {
		for (char *line = strsep(&rest, "\n"); line;) {
			output_terminal_text(file, strsep(&line, "\t"));
			fputc(line ? '\t' : '\n', file);
		}
	}
	free(copy);
}
