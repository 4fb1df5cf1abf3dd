/* top for programs: a row for each GPU and interval. */
#include <math.h>

#include "analysis/format/json.h"
#include "cli/top/top.h"

enum {
	DEVICE,
	PCI_ADDRESS,
	DRIVER,
	STATE,
	TIME,
	INTERVAL,
	REQUESTED,
	ACTUAL,
	AVERAGE,
	ENGINES,
	PROCESSES,
	SET,
	FIXED_COLUMNS
};

static const struct column fixed_columns[FIXED_COLUMNS] = {
	{ "device", NULL, COLUMN_KEY },
	{ "pci_address" },
	{ "driver" },
	{ "state" },
	{ "time_ns", "ns" },
	{ "interval_ns", "ns" },
	{ "requested_hz", "hz" },
	{ "actual_hz", "hz" },
	{ "average_hz", "hz" },
	{ "engines" },
	{ "processes" },
	{ "set" },
};

struct printer {
	struct top *top;
	struct row_sink *sink;
	bool is_csv;
	ARRAY_OF(struct column) columns;
	struct cell *cells;
	struct table_device *devices;
	uint64_t start_ns;
};

/* CSV gives a column all its names, so there two GPUs share it though they name it differently. */
static bool
is_column_of(const struct printer *printer, const struct column *column, const char *name)
{
	return strcmp(column->name, name) == 0 || (printer->is_csv && column->aliases.names &&
						   oa_words_include(column->aliases.names, name));
}

static bool
has_column(const struct printer *printer, const char *name)
{
	array_for_each(column, &printer->columns) {
		if (column->kind == COLUMN_COUNTER && is_column_of(printer, column, name))
			return true;
	}
	return false;
}

/* From the platforms' catalogs, so that they stay the same when a GPU wakes. */
static bool
add_columns(struct printer *printer)
{
	for (size_t i = 0; i < FIXED_COLUMNS; i++) {
		if (!array_push(&printer->columns, fixed_columns[i]))
			return false;
	}
	array_for_each(gpu, &printer->top->monitor.gpus) {
		const struct pq_metric_set *set = gpu->counters.wanted;
		const char *asked = printer->top->choices.counters;

		for (size_t i = 0; set && i < set->info.counter_count; i++) {
			if (pq_monitor_is_chosen(set, i, asked) &&
			    !has_column(printer, set->counters[i].name) &&
			    !array_push(&printer->columns, column_of_counter(set, i, asked)))
				return false;
		}
	}
	return true;
}

/* NaN becomes null. */
static void
print_engines(struct json *json, const char *key, const struct pq_monitor_gpu *gpu,
	      const struct pq_monitor_process *process)
{
	json_begin(json, key, '{');
	for (size_t i = 0; i < gpu->engine_count; i++) {
		double percent = process ? process->busy_percent[i] : gpu->engines[i].busy_percent;

		json_cell(json, gpu->engines[i].name, cell_real(round(100 * percent) / 100));
	}
	json_end(json, '}');
}

static void
print_processes(struct json *json, const struct pq_monitor *monitor,
		const struct pq_monitor_gpu *gpu)
{
	json_begin(json, NULL, '[');
	array_for_each(process, &monitor->processes) {
		if (&monitor->gpus.items[process->gpu] != gpu)
			continue;
		json_begin(json, NULL, '{');
		json_uint(json, "pid", process->pid);
		json_text(json, "name", process->name);
		json_uint(json, "total_bytes",
			  isnan(process->total_bytes) ? UINT64_MAX
						      : (uint64_t)process->total_bytes);
		json_uint(json, "resident_bytes",
			  isnan(process->resident_bytes) ? UINT64_MAX
							 : (uint64_t)process->resident_bytes);
		print_engines(json, "engines", gpu, process);
		json_end(json, '}');
	}
	json_end(json, ']');
}

static struct cell
frequency_cell(const struct pq_monitor_gpu *gpu, double hz)
{
	if (isnan(hz))
		return cell_null(gpu->is_asleep ? "the GPU is asleep" : "the kernel does not tell");
	return cell_uint((uint64_t)hz);
}

static void
fill_cells(struct printer *printer, const struct pq_monitor_gpu *gpu)
{
	const struct pq_monitor *monitor = &printer->top->monitor;
	const struct pq_metric_set *set = gpu->counters.wanted;
	struct cell *cells = printer->cells;

	cells[DEVICE] = cell_uint(gpu - monitor->gpus.items);
	cells[PCI_ADDRESS] = cell_text(gpu->pci_address);
	cells[DRIVER] = cell_text(gpu->driver);
	cells[STATE] = cell_text(gpu->is_asleep ? "asleep" : "active");
	cells[TIME] = cell_uint(monitor->sampled_ns - printer->start_ns);
	cells[INTERVAL] = cell_uint(monitor->elapsed_ns);
	cells[REQUESTED] = frequency_cell(gpu, gpu->requested_hz);
	cells[ACTUAL] = frequency_cell(gpu, gpu->actual_hz);
	cells[AVERAGE] = top_get_counter(gpu, "AvgGpuCoreFrequency");
	cells[SET] = set ? cell_text(set->info.name) : cell_null(gpu->counters.reason);
	for (size_t i = FIXED_COLUMNS, index; i < printer->columns.count; i++) {
		const char *name = printer->columns.items[i].name;
		bool is_own = set && !pq_metric_set_find_counter(set, name, &index) &&
			      is_column_of(printer, &printer->columns.items[i],
					   set->counters[index].name);

		cells[i] = is_own ? top_get_counter(gpu, name) : (struct cell){ CELL_ABSENT };
	}
}

static int
print_row(struct printer *printer, const struct pq_monitor_gpu *gpu)
{
	const struct pq_monitor *monitor = &printer->top->monitor;
	const char *no_engines = pq_monitor_explain_engines(monitor, gpu);
	char *text = NULL;
	size_t size;

	FILE *file = open_memstream(&text, &size);
	if (!file)
		return -ENOMEM;

	struct pen pen;
	pen_init(&pen, file);
	print_engines(&(struct json){ &pen, true }, NULL, gpu, NULL);
	pen_put_char(&pen, '\0');
	print_processes(&(struct json){ &pen, true }, monitor, gpu);
	pen_empty(&pen);

	int ret = fclose(file) ? -ENOMEM : 0;
	if (!ret) {
		fill_cells(printer, gpu);
		printer->cells[ENGINES] = no_engines ? cell_null(no_engines) : cell_json(text);
		printer->cells[PROCESSES] =
			gpu->is_asleep ? cell_null(no_engines) : cell_json(text + strlen(text) + 1);
		ret = printer->sink->row(
			printer->sink,
			&(struct row){ printer->cells, top_get_flags(printer->top, gpu) });
	}
	free(text);
	return ret;
}

static int
print_interval(struct printer *printer)
{
	const struct pq_monitor *monitor = &printer->top->monitor;
	const struct table table = { printer->columns.items, printer->columns.count,
				     printer->devices, monitor->gpus.count };
	struct row_sink *sink = printer->sink;

	array_for_each(gpu, &monitor->gpus)
		printer->devices[gpu - monitor->gpus.items] =
			(struct table_device){ gpu->platform, gpu->is_simulated };

	int ret = sink->begin(sink, &table);
	for (size_t i = 0; !ret && i < monitor->gpus.count; i++)
		ret = print_row(printer, &monitor->gpus.items[i]);
	if (!ret)
		ret = sink->note(sink, "hidden_processes", cell_uint(monitor->hidden_processes));
	if (!ret)
		ret = sink->end(sink, 0);
	return ret ? pq_fail(monitor->context, ret, "cannot write the output: %s", strerror(-ret))
		   : 0;
}

static int
print_intervals(struct printer *printer)
{
	struct pq_monitor *monitor = &printer->top->monitor;
	int ret = pq_monitor_sample(monitor);

	printer->start_ns = monitor->sampled_ns;
	while (!ret && !top_is_over(printer->top)) {
		top_wait(printer->top, -1);
		if (printer->top->must_stop || pq_monitor_get_timeout_ms(monitor))
			continue;
		ret = pq_monitor_sample(monitor);
		if (!ret)
			ret = print_interval(printer);
	}
	return ret;
}

int
top_print_lines(struct top *top, enum output_format format)
{
	struct printer printer = {
		top, output_open(stdout, format == OUTPUT_JSON ? OUTPUT_JSON_LINES : format),
		format == OUTPUT_CSV
	};

	if (add_columns(&printer))
		printer.cells = calloc(printer.columns.count, sizeof(*printer.cells));
	printer.devices = calloc(top->monitor.gpus.count, sizeof(*printer.devices));

	int ret = printer.sink && printer.cells && printer.devices
			  ? print_intervals(&printer)
			  : pq_fail_memory(top->monitor.context);
	output_close(printer.sink);
	free(printer.columns.items);
	free(printer.cells);
	free(printer.devices);
	return ret;
}
