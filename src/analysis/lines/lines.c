/* --by line: watched lines, the dearest first. --by source: the same figures beside a listing. */
#include <math.h>

#include "analysis/lines/kernels.h"

enum {
	KERNEL,
	LINE,
	SHARE,
	CYCLES,
	COUNT,
	REACHED,
	FILE_NAME,
	FUNCTION,
	SOURCE,
	TIMESTAMP,
	SUBTRACTED,
	DISCARDED,
	POINT_CYCLES,
	ITEMS,
	TIMED_ITEMS,
	DEVICE,
	COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	[KERNEL] = { "kernel", NULL, COLUMN_KEY },
	[LINE] = { "line", NULL, COLUMN_KEY },
	[SHARE] = { "share", "percent" },
	[CYCLES] = { "cycles", "cycles" },
	[COUNT] = { "count" },
	[REACHED] = { "reached", "percent" },
	[FILE_NAME] = { "file", NULL, COLUMN_KEY },
	[FUNCTION] = { "function", .is_detail = true },
	[SOURCE] = { "source" },
	[TIMESTAMP] = { "timestamp", "cycles", .is_detail = true },
	[SUBTRACTED] = { "subtracted", "cycles", .is_detail = true },
	[DISCARDED] = { "discarded", .is_detail = true },
	[POINT_CYCLES] = { "point_cycles", "cycles", .is_detail = true },
	[ITEMS] = { "items", .is_detail = true },
	[TIMED_ITEMS] = { "timed_items", .is_detail = true },
	[DEVICE] = { "device_name", .is_detail = true },
};

struct listing {
	struct row_sink *sink;
	const struct kernel_list *list;
	struct kernel_totals *kernel;
	double cycles; /* of all the kernel's lines */
};

static struct cell
whole(double value)
{
	return value < 0x1p64 ? cell_uint((uint64_t)round(MAX(value, 0)))
			      : cell_null("out of range");
}

/* Returns the row's flags. */
static uint32_t
fill_figures(const struct listing *listing, const struct kernel_line *line, struct cell *cells)
{
	const struct kernel_totals *kernel = listing->kernel;
	const struct pq_line_time *sum = &line->sum;
	uint32_t flags =
		(line->place.flags & PQ_RESULT_ESTIMATED) |
		(kernel_list_get_flags(listing->list) & (VIEW_FLAGS_OF_SUMS | PQ_RESULT_SIMULATED));

	cells[ITEMS] = whole(kernel->items);
	cells[TIMED_ITEMS] = whole(kernel->timed_items);
	cells[DEVICE] = cell_text(kernel->record.device);
	if (!kernel->timed_items) {
		cells[SHARE] = cells[CYCLES] = cells[COUNT] = cells[REACHED] =
			cell_null("no work-item was timed");
		return PQ_RESULT_INCOMPLETE | (flags & PQ_RESULT_SIMULATED);
	}

	double scale = kernel->items / kernel->covered_items;
	cells[CYCLES] = whole(sum->cycles * scale);
	cells[SHARE] = listing->cycles ? cell_real(100 * MAX(sum->cycles, 0) / listing->cycles)
				       : cell_null("the kernel is too short to time");
	if (sum->discarded && !sum->cycles && !sum->subtracted)
		cells[CYCLES] = cells[SHARE] = cell_null("every clock value was impossible");
	cells[SUBTRACTED] = whole(sum->subtracted * scale);
	cells[DISCARDED] = cell_uint(sum->discarded);
	cells[POINT_CYCLES] = cell_real(kernel->point_cycles / kernel->timed_items);
	if (line->place.line) {
		cells[FUNCTION] = cell_text(line->place.function);
		cells[COUNT] = whole(line->count * scale);
		cells[REACHED] = cell_real(100 * line->reached / kernel->covered_items);
		cells[TIMESTAMP] = line->reached ? whole(sum->timestamps / line->reached)
						 : cell_null("no timed work-item reached it");
	}
	if (kernel->timed_items < kernel->items)
		flags |= PQ_RESULT_ESTIMATED;
	return flags | (sum->discarded ? PQ_RESULT_INCOMPLETE : 0);
}

/* @line is NULL for a line that is not watched. */
static int
add_row(const struct listing *listing, const struct kernel_source *source, uint32_t number,
	const struct kernel_line *line)
{
	struct cell cells[COLUMN_COUNT] = {
		[KERNEL] = cell_text(listing->kernel->record.name),
		[LINE] = cell_uint(number),
	};
	struct row row = { cells, line ? fill_figures(listing, line, cells) : 0 };

	if (source)
		cells[FILE_NAME] = cell_text(source->record.name);
	if (!number)
		cells[SOURCE] = cell_text("(outside the watched lines)");
	else if (source && number <= source->lines.count)
		cells[SOURCE] = cell_text(source->lines.items[number - 1]);
	else
		cells[SOURCE] = cell_null("the recording does not have this text");
	return listing->sink->row(listing->sink, &row);
}

static int
compare_places(const void *left, const void *right)
{
	const struct pq_watched_line *a = &((const struct kernel_line *)left)->place;
	const struct pq_watched_line *b = &((const struct kernel_line *)right)->place;

	if (a->file != b->file)
		return a->file < b->file ? -1 : 1;
	return ORDER(a->line, b->line);
}

static int
compare_cycles(const void *left, const void *right)
{
	double a = MAX(((const struct kernel_line *)left)->sum.cycles, 0);
	double b = MAX(((const struct kernel_line *)right)->sum.cycles, 0);

	if (a != b)
		return a > b ? -1 : 1;
	return compare_places(left, right);
}

static int
list_by_cycles(const struct listing *listing)
{
	struct kernel_totals *kernel = listing->kernel;
	int ret = 0;

	qsort(kernel->lines.items, kernel->lines.count, sizeof(struct kernel_line), compare_cycles);
	for (size_t i = 0; !ret && i < kernel->lines.count; i++) {
		const struct kernel_line *line = &kernel->lines.items[i];

		ret = add_row(listing, kernel_list_find_source(listing->list, line->place.file),
			      line->place.line, line);
	}
	return ret;
}

static int
list_unwatched(const struct listing *listing, const struct kernel_source *source, uint64_t first,
	       uint64_t end)
{
	int ret = 0;

	for (uint64_t i = first; !ret && source && i < end && i <= source->lines.count; i++)
		ret = add_row(listing, source, (uint32_t)i, NULL);
	return ret;
}

static int
list_in_source(const struct listing *listing)
{
	struct kernel_line *lines = listing->kernel->lines.items;
	size_t count = listing->kernel->lines.count;
	int ret = 0;

	qsort(lines, count, sizeof(*lines), compare_places);
	for (size_t i = 0; !ret && i < count; i++) {
		const struct pq_watched_line *place = &lines[i].place;
		const struct kernel_source *source =
			kernel_list_find_source(listing->list, place->file);
		bool has_later = i + 1 < count && lines[i + 1].place.file == place->file;

		if (!i || lines[i - 1].place.file != place->file)
			ret = list_unwatched(listing, source, 1, place->line);
		if (!ret)
			ret = add_row(listing, source, place->line, &lines[i]);
		if (!ret)
			ret = list_unwatched(listing, source, (uint64_t)place->line + 1,
					     has_later ? lines[i + 1].place.line : UINT64_MAX);
	}
	return ret;
}

static int
add_notes(const struct kernel_list *list, const struct kernel_totals *kernel)
{
	struct row_sink *sink = list->visitor.sink;
	uint64_t discarded = 0;
	char text[512];

	array_for_each(line, &kernel->lines)
		discarded += line->sum.discarded;
	snprintf(text, sizeof(text),
		 "%s: timed %.0f of %.0f work-items; subtracted %.1f cycles for each watch point "
		 "passed; "
		 "left out %ju impossible clock values",
		 kernel->record.name, kernel->timed_items, kernel->items,
		 kernel->point_cycles / MAX(kernel->timed_items, 1), (uintmax_t)discarded);

	int ret = sink->note(sink, "kernels[]", cell_text(text));
	if (!ret)
		ret = view_note_missing(sink, "intervals with impossible clock values", discarded,
					kernel->record.name);
	if (!ret && !kernel->timed_items)
		ret = view_note_missing(sink, "launches in which no work-item was timed",
					kernel->launch_count, kernel->record.name);
	return ret;
}

static int
give_rows(struct kernel_list *list, int (*list_kernel)(const struct listing *))
{
	static const struct table table = { columns, COLUMN_COUNT };
	struct row_sink *sink = list->visitor.sink;

	int ret = kernel_list_check(list);
	if (!ret)
		ret = sink->begin(sink, &table);
	array_for_each(kernel, &list->kernels) {
		struct listing listing = { sink, list, kernel };

		array_for_each(line, &kernel->lines)
			listing.cycles += MAX(line->sum.cycles, 0);
		if (!ret && kernel->launch_count)
			ret = list_kernel(&listing);
		if (!ret && kernel->launch_count)
			ret = add_notes(list, kernel);
	}
	if (!ret)
		ret = view_note_missing(sink, "launches of a kernel that is not described",
					list->undefined_count, NULL);
	return ret ? ret : view_end(&list->visitor, kernel_list_get_flags(list));
}

static int
give_lines(void *state)
{
	return give_rows(state, list_by_cycles);
}

static int
give_source(void *state)
{
	return give_rows(state, list_in_source);
}

const struct view view_by_line = {
	.name = "line",
	.size_bytes = sizeof(struct kernel_list),
	.record = kernel_list_add,
	.end = give_lines,
	.release = kernel_list_release,
};

const struct view view_by_source = {
	.name = "source",
	.size_bytes = sizeof(struct kernel_list),
	.record = kernel_list_add,
	.end = give_source,
	.release = kernel_list_release,
};
