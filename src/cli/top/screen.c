/* top for people, with ncurses. */
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <unistd.h>
#include <wchar.h>

#include "cli/top/top.h"

#define HISTORY 256
#define BAR_COLUMNS 40
#define ENGINE_COLUMNS 8
#define MIN_PROCESS_ROWS 3

struct trace {
	const struct pq_counter *counter;
	double values[HISTORY]; /* a ring */
};

/* The counters shown for one GPU. */
struct panel {
	ARRAY_OF(struct trace) traces;
	const struct pq_metric_set *set; /* also while counters are off */
	size_t length;			 /* of the history so far */
};

struct screen {
	struct top *top;
	struct panel *panels;
	bool has_blocks; /* the terminal shows Unicode */
	size_t scrolled;
	int row;
};

/* Draws as much as fits in @width columns. The last row is the footer's. */
static void
put(const struct screen *screen, int column, int width, const char *text)
{
	mbstate_t state = { 0 };

	if (screen->row >= LINES || column >= COLS)
		return;
	move(screen->row, column);
	for (width = MIN(width, COLS - column); *text;) {
		wchar_t character;
		size_t length = mbrtowc(&character, text, strlen(text), &state);
		bool is_valid = length <= strlen(text);
		bool is_printable = is_valid && wcwidth(character) >= 0;

		width -= is_printable ? wcwidth(character) : 1;
		if (width < 0)
			return;
		addnstr(is_printable ? text : "?", is_printable ? (int)length : 1);
		text += is_valid ? length : 1;
		state = (mbstate_t){ 0 };
	}
}

PRINTF_LIKE(3)
static void
put_format(const struct screen *screen, int column, const char *format, ...)
{
	char text[1200];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	put(screen, column, COLS, text);
}

/* Advice is long, and its end matters. */
static void
put_wrapped(struct screen *screen, const char *text)
{
	for (size_t width = MAX(COLS - 2, 10); *text; screen->row++) {
		size_t length = strlen(text);
		const char *space = length > width ? memrchr(text, ' ', width) : NULL;

		length = space && space > text ? (size_t)(space - text) : MIN(length, width);
		put_format(screen, 2, "%.*s", (int)length, text);
		text += length + (text[length] == ' ');
	}
}

static void
put_cell(const struct screen *screen, int column, int width, struct cell cell, const char *unit)
{
	char text[64] = "-";

	if (cell.type != CELL_NULL)
		output_format_cell(&cell, unit, text, sizeof(text));
	put_format(screen, column, "%*s", width, text);
}

static void
put_percent(const struct screen *screen, int column, double percent)
{
	if (isnan(percent))
		put_format(screen, column, "%7s", "-");
	else
		put_format(screen, column, "%6.1f%%", percent);
}

static void
draw_heading(struct screen *screen, const struct pq_monitor_gpu *gpu)
{
	const double hz[] = { gpu->requested_hz, gpu->actual_hz, gpu->average_hz };
	uint32_t flags = top_get_flags(screen->top, gpu);
	char marks[256] = "", mhz[ARRAY_SIZE(hz)][24];

	for (uint32_t flag = 1; pq_result_flag_get_name(flag); flag <<= 1) {
		if (flags & flag)
			snprintf(marks + strlen(marks), sizeof(marks) - strlen(marks), " [%s]",
				 pq_result_flag_get_name(flag));
	}
	attron(A_BOLD);
	put_format(screen, 0, "%s%s %s, %s%s", gpu->pci_address, marks, gpu->title, gpu->driver,
		   gpu->is_asleep ? ": asleep" : "");
	attroff(A_BOLD);
	screen->row++;
	if (gpu->is_asleep)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(hz); i++)
		snprintf(mhz[i], sizeof(mhz[i]), isnan(hz[i]) ? "-" : "%.0f", hz[i] / 1e6);
	put_format(screen, 2, "MHz: requested %s, actual %s, average %s", mhz[0], mhz[1], mhz[2]);
	screen->row++;
}

static void
draw_engines(struct screen *screen, const struct pq_monitor_gpu *gpu)
{
	const char *reason = pq_monitor_explain_engines(&screen->top->monitor, gpu);

	if (reason) {
		put_format(screen, 2, "Engines: %s", reason);
		screen->row++;
	}
	for (size_t i = 0; i < gpu->engine_count; i++, screen->row++) {
		double percent =
			screen->top->monitor.elapsed_ns ? gpu->engines[i].busy_percent : NAN;

		put(screen, 2, 14, gpu->engines[i].name);
		put_percent(screen, 16, percent);
		for (int cell = 0; cell < BAR_COLUMNS; cell++)
			put(screen, 25 + cell, 1,
			    (cell + 0.5) * 100 / BAR_COLUMNS < percent ? "|" : ".");
	}
}

/* The newest value is at the right. Percentages have a fixed scale, others that of their peak. */
static void
draw_history(const struct screen *screen, int column, const struct trace *trace, size_t length)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const letters[] = { "_", ".", ",", "-", "=", "+", "*", "#" };
	size_t shown = MIN(MIN(length, HISTORY), (size_t)MAX(COLS - column, 0));
	double peak = strcmp(trace->counter->unit, "percent") == 0 ? 100 : 0;

	for (size_t i = length - shown; i < length; i++)
		peak = trace->values[i % HISTORY] > peak ? trace->values[i % HISTORY] : peak;
	for (size_t i = length - shown; i < length; i++, column++) {
		double value = trace->values[i % HISTORY];
		size_t level = value > 0 ? (size_t)(value / peak * 7 + 0.5) : 0;

		if (!isnan(value))
			put(screen, column, 1, (screen->has_blocks ? blocks : letters)[level]);
	}
}

static void
draw_counters(struct screen *screen, const struct pq_monitor_gpu *gpu, const struct panel *panel,
	      int end_row)
{
	size_t count = panel->traces.count, rows = MAX(end_row - screen->row - 1, 1);
	size_t first = MIN(screen->scrolled, count - MIN(count, rows)),
	       end = MIN(first + rows, count);
	int width = 0;

	if (!gpu->counters.is_measured) {
		put_format(screen, 2, "Set %s",
			   gpu->counters.wanted ? gpu->counters.wanted->info.name : "none");
		screen->row++;
		put_wrapped(screen, gpu->counters.reason);
		return;
	}
	put_format(screen, 2, "Set %s, counters %zu to %zu of %zu", panel->set->info.name,
		   first + 1, end, count);
	screen->row++;
	array_for_each(trace, &panel->traces)
		width = MIN(MAX(width, (int)strlen(trace->counter->name)), COLS / 2);
	for (size_t i = first; i < end; i++, screen->row++) {
		const struct trace *trace = &panel->traces.items[i];

		put(screen, 4, width, trace->counter->name);
		put_cell(screen, 5 + width, 14, top_get_counter(gpu, trace->counter->name),
			 trace->counter->unit);
		draw_history(screen, 21 + width, trace, panel->length);
	}
}

static void
draw_processes(struct screen *screen, const struct pq_monitor_gpu *gpu, int end_row)
{
	const struct pq_monitor *monitor = &screen->top->monitor;

	put_format(screen, 0, "%9s %-16s %10s", "PID", "PROCESS", "RESIDENT");
	for (int i = 0; i < (int)gpu->engine_count; i++)
		put_format(screen, 38 + i * ENGINE_COLUMNS, "%7.7s",
			   strcmp(gpu->engines[i].name, "video-enhance") == 0
				   ? "enhance"
				   : gpu->engines[i].name);
	if (screen->row < LINES)
		mvchgat(screen->row, 0, -1, A_REVERSE, 0, NULL);
	screen->row++;
	array_for_each(process, &monitor->processes) {
		if (&monitor->gpus.items[process->gpu] != gpu || screen->row >= end_row)
			continue;
		put_format(screen, 0, "%9d", process->pid);
		put(screen, 10, 16, process->name);
		put_cell(screen, 27, 10,
			 isnan(process->resident_bytes)
				 ? cell_null("")
				 : cell_uint((uint64_t)process->resident_bytes),
			 "bytes");
		for (int i = 0; i < (int)gpu->engine_count; i++)
			put_percent(screen, 38 + i * ENGINE_COLUMNS, process->busy_percent[i]);
		screen->row++;
	}
}

static void
draw_gpu(struct screen *screen, size_t index, int end_row)
{
	const struct pq_monitor *monitor = &screen->top->monitor;
	const struct pq_monitor_gpu *gpu = &monitor->gpus.items[index];
	int processes = 0;

	draw_heading(screen, gpu);
	if (gpu->is_asleep)
		return;
	draw_engines(screen, gpu);
	array_for_each(process, &monitor->processes)
		processes += process->gpu == index;
	draw_counters(screen, gpu, &screen->panels[index],
		      end_row - 1 -
			      MIN(processes, MAX((end_row - screen->row) / 2, MIN_PROCESS_ROWS)));
	draw_processes(screen, gpu, MAX(end_row, screen->row + 2));
}

static void
draw(struct screen *screen)
{
	const struct pq_monitor *monitor = &screen->top->monitor;
	int count = (int)monitor->gpus.count;

	erase();
	screen->row = 0;
	for (int i = 0; i < count; i++)
		draw_gpu(screen, i, screen->row + (LINES - 1 - screen->row) / (count - i));
	screen->row = LINES - 1;
	move(screen->row, 0);
	clrtoeol();
	put(screen, 0, COLS, "q quit  s/S set  c counters  arrows scroll");
	if (monitor->hidden_processes)
		put_format(screen, 45, "hidden processes: %zu", monitor->hidden_processes);
	refresh();
}

/* Percentages come first: they say the most at a glance. */
static int
fill_panel(struct screen *screen, size_t index, const char *counters)
{
	struct pq_monitor *monitor = &screen->top->monitor;
	const struct pq_metric_set *set = monitor->gpus.items[index].counters.wanted;
	struct panel *panel = &screen->panels[index];

	panel->set = set;
	panel->length = panel->traces.count = 0;
	for (int wants_percent = 1; set && wants_percent >= 0; wants_percent--) {
		for (size_t i = 0; i < set->info.counter_count; i++) {
			if ((strcmp(set->counters[i].unit, "percent") == 0) == wants_percent &&
			    pq_monitor_is_chosen(set, i, counters) &&
			    !array_push(&panel->traces, (struct trace){ &set->counters[i] }))
				return pq_fail_memory(monitor->context);
		}
	}
	return 0;
}

static void
extend_history(struct screen *screen)
{
	for (size_t i = 0; i < screen->top->monitor.gpus.count; i++) {
		struct panel *panel = &screen->panels[i];

		array_for_each(trace, &panel->traces) {
			struct cell cell = top_get_counter(&screen->top->monitor.gpus.items[i],
							   trace->counter->name);

			if (!cell_get_number(&cell, &trace->values[panel->length % HISTORY]))
				trace->values[panel->length % HISTORY] = NAN;
		}
		panel->length++;
	}
}

/* The set that lies @step places from @set and can be sampled; for NULL, the default one. */
static const struct pq_metric_set *
step_set(struct pq_catalog *catalog, const struct pq_metric_set *set, int step)
{
	size_t count = catalog->slots.count, index = 0;

	if (!set)
		return pq_catalog_get_default_set(catalog, &set) ? NULL : set;
	while (catalog->slots.items[index].set != set)
		index++;
	do
		index = (index + count + step) % count;
	while (!pq_catalog_get_set(catalog, index, &set) && !set->linked.uuid[0]);
	return set;
}

/* A @step of 0 turns the counters on or off. */
static int
change_sets(struct screen *screen, int step)
{
	struct pq_monitor *monitor = &screen->top->monitor;
	int ret = 0;

	for (size_t i = 0; !ret && i < monitor->gpus.count; i++) {
		struct pq_monitor_gpu *gpu = &monitor->gpus.items[i];
		const struct pq_metric_set *shown = screen->panels[i].set;

		if (!gpu->counters.catalog)
			continue;
		pq_monitor_change_set(monitor, gpu,
				      !step && gpu->counters.wanted
					      ? NULL
					      : step_set(gpu->counters.catalog, shown, step));
		if (gpu->counters.wanted && gpu->counters.wanted != shown)
			ret = fill_panel(screen, i, NULL);
	}
	screen->scrolled = 0;
	return ret;
}

/* Returns 1 to quit. */
static int
handle_key(struct screen *screen, int key)
{
	size_t page = key == KEY_NPAGE || key == KEY_PPAGE ? (size_t)LINES / 2 : 1, most = 0;

	for (size_t i = 0; i < screen->top->monitor.gpus.count; i++)
		most = MAX(most, screen->panels[i].traces.count);
	if (key == KEY_DOWN || key == KEY_NPAGE)
		screen->scrolled = MIN(screen->scrolled + page, most);
	else if (key == KEY_UP || key == KEY_PPAGE)
		screen->scrolled -= MIN(screen->scrolled, page);
	else if (key == 's' || key == 'S' || key == 'c')
		return change_sets(screen, (key == 's') - (key == 'S'));
	return key == 'q';
}

static int
run_screen(struct screen *screen)
{
	struct pq_monitor *monitor = &screen->top->monitor;
	int keyboard_fd = isatty(STDIN_FILENO) ? STDIN_FILENO : -1;
	int ret = 0;

	while (!ret && !top_is_over(screen->top)) {
		if (!pq_monitor_get_timeout_ms(monitor)) {
			ret = pq_monitor_sample(monitor);
			extend_history(screen);
		}
		draw(screen);
		top_wait(screen->top, keyboard_fd);
		/* ncurses also takes note of a new size here. */
		for (int key;
		     !ret && !screen->top->must_stop && keyboard_fd >= 0 && (key = getch()) != ERR;)
			ret = handle_key(screen, key);
	}
	return MIN(ret, 0);
}

int
top_show_screen(struct top *top)
{
	struct pq_monitor *monitor = &top->monitor;
	struct screen screen = { top, calloc(monitor->gpus.count, sizeof(*screen.panels)) };
	int ret = screen.panels ? 0 : pq_fail_memory(monitor->context);

	setlocale(LC_CTYPE, "");
	screen.has_blocks = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	for (size_t i = 0; !ret && i < monitor->gpus.count; i++)
		ret = fill_panel(&screen, i, top->choices.counters);

	SCREEN *terminal = ret ? NULL : newterm(NULL, stdout, stdin);
	if (terminal) {
		cbreak();
		noecho();
		keypad(stdscr, TRUE);
		nodelay(stdscr, TRUE);
		curs_set(0);
		ret = run_screen(&screen);
		endwin();
		delscreen(terminal);
	} else if (!ret) {
		ret = pq_fail(monitor->context, -ENOTTY,
			      "unknown terminal: set TERM, or use --format table");
	}
	for (size_t i = 0; screen.panels && i < monitor->gpus.count; i++)
		free(screen.panels[i].traces.items);
	free(screen.panels);
	return ret;
}
