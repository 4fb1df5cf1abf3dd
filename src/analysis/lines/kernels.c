/* Reads the sources, watched lines and times of OpenCL kernels. */
#include "analysis/lines/kernels.h"

#include <errno.h>
#include <math.h>

#include "perfquery/context-private.h"

#define TAB_COLUMNS 4

int
kernel_record_fail(const struct view_request *request, const struct pq_record *record)
{
	return pq_fail(request->context, -EINVAL, "%s: an OpenCL record of type %#x is damaged",
		       request->input->name, record->type);
}

int
kernel_refuse_frames(const struct view_request *request)
{
	if (!request->frames.is_set)
		return 0;
	return pq_fail(request->context, -EINVAL,
		       "OpenCL launches belong to no frame; choose them with --time");
}

const struct kernel_source *
kernel_list_find_source(const struct kernel_list *list, uint64_t id)
{
	array_for_each(source, &list->sources) {
		if (source->record.id == id)
			return source;
	}
	return NULL;
}

static struct kernel_totals *
find_kernel(struct kernel_list *list, uint64_t id)
{
	array_for_each(kernel, &list->kernels) {
		if (kernel->record.id == id)
			return kernel;
	}
	return NULL;
}

/* Outputs would show a tab as an escape. */
static char *
expand_tabs(const char *text, size_t size)
{
	char *expanded = calloc(size + 1, TAB_COLUMNS), *end = expanded;

	for (size_t i = 0, column = 0; expanded && i < size && text[i]; i++) {
		size_t width = text[i] == '\t' ? TAB_COLUMNS - column % TAB_COLUMNS : 1;

		memset(end, text[i] == '\t' ? ' ' : text[i], width);
		end += width;
		column = text[i] == '\n' ? 0 : column + width;
	}
	return expanded;
}

static int
read_source(struct kernel_list *list, const struct pq_record *record)
{
	const struct pq_source_file *head = record->data;

	if (record->size_bytes < sizeof(*head))
		return -EINVAL;
	if (kernel_list_find_source(list, head->id))
		return 0;
	if (!array_push(&list->sources, (struct kernel_source){ *head }))
		return -ENOMEM;

	struct kernel_source *source = &list->sources.items[list->sources.count - 1];
	terminate_name(source->record.name);
	source->text = expand_tabs((const char *)(head + 1), record->size_bytes - sizeof(*head));
	for (char *rest = source->text; rest && *rest;) {
		char *line = strsep(&rest, "\n");

		line[strcspn(line, "\r")] = '\0';
		if (!array_push(&source->lines, line))
			return -ENOMEM;
	}
	return source->text ? 0 : -ENOMEM;
}

static int
read_kernel(struct kernel_list *list, const struct pq_record *record)
{
	const struct pq_watched_kernel *head = record->data;

	if (record->size_bytes <= sizeof(*head) ||
	    (record->size_bytes - sizeof(*head)) % sizeof(struct pq_watched_line))
		return -EINVAL;
	if (find_kernel(list, head->id))
		return 0;
	if (!array_push(&list->kernels, (struct kernel_totals){ *head }))
		return -ENOMEM;

	struct kernel_totals *kernel = &list->kernels.items[list->kernels.count - 1];
	const struct pq_watched_line *places = (const void *)(head + 1);
	terminate_name(kernel->record.name);
	terminate_name(kernel->record.device);
	for (size_t i = 0; i < (record->size_bytes - sizeof(*head)) / sizeof(*places); i++) {
		struct kernel_line line = { places[i] };

		terminate_name(line.place.function);
		if (!array_push(&kernel->lines, line))
			return -ENOMEM;
	}
	return 0;
}

/* Each launch is scaled by itself, for a large one is sampled more thinly than a small one. */
static int
add_launch(struct kernel_totals *kernel, const struct pq_line_times *head)
{
	const struct pq_line_time *time = (const void *)(head + 1);

	kernel->launch_count++;
	kernel->items += (double)head->items;
	if (!head->timed_items)
		return 0;

	double scale = (double)head->items / (double)head->timed_items;
	kernel->covered_items += (double)head->items;
	kernel->timed_items += (double)head->timed_items;
	kernel->point_cycles += head->point_cycles * (double)head->timed_items;
	array_for_each(line, &kernel->lines) {
		if (!isfinite(time->cycles + time->subtracted + time->timestamps +
			      head->point_cycles))
			return -EINVAL;
		line->sum.cycles += time->cycles * scale;
		line->sum.subtracted += time->subtracted * scale;
		line->sum.timestamps += time->timestamps * scale;
		line->sum.discarded += time->discarded;
		line->count += (double)time->count * scale;
		line->reached += (double)time->reached * scale;
		time++;
	}
	return 0;
}

static int
read_times(struct kernel_list *list, const struct pq_record *record)
{
	const struct pq_line_times *head = record->data;

	if (record->size_bytes < sizeof(*head) || head->timed_items > head->items)
		return -EINVAL;

	struct kernel_totals *kernel = find_kernel(list, head->kernel);
	if (!kernel) {
		list->undefined_count++;
		return 0;
	}
	if (record->size_bytes != sizeof(*head) + kernel->lines.count * sizeof(struct pq_line_time))
		return -EINVAL;
	return view_includes_time(list->visitor.request, list->visitor.model->reader,
				  head->queued_ns)
		       ? add_launch(kernel, head)
		       : 0;
}

/* Threads' records are not in order, so the definitions have a pass of their own. */
int
kernel_list_add(void *state, const struct pq_record *record)
{
	struct kernel_list *list = state;
	int ret = 0;

	list->has_times |= record->type == PQ_RECORD_LINE_TIMES;
	list->is_simulated |= record->type == PQ_RECORD_SIMULATED_LAUNCH;
	if (list->visitor.pass)
		ret = record->type == PQ_RECORD_LINE_TIMES ? read_times(list, record) : 0;
	else if (record->type == PQ_RECORD_SOURCE_FILE)
		ret = read_source(list, record);
	else if (record->type == PQ_RECORD_WATCHED_KERNEL)
		ret = read_kernel(list, record);
	return ret == -EINVAL ? kernel_record_fail(list->visitor.request, record) : ret;
}

/* Kernels can run on a real device beside a simulated GPU. */
uint32_t
kernel_list_get_flags(const struct kernel_list *list)
{
	return (pq_reader_get_flags(list->visitor.model->reader) & ~PQ_RESULT_SIMULATED) |
	       (list->is_simulated ? PQ_RESULT_SIMULATED : 0) |
	       (list->undefined_count ? PQ_RESULT_INCOMPLETE : 0);
}

int
kernel_list_check(const struct kernel_list *list)
{
	const struct view_request *request = list->visitor.request;

	if (list->has_times && !list->visitor.pass)
		return VIEW_AGAIN;
	array_for_each(kernel, &list->kernels) {
		if (kernel->launch_count)
			return kernel_refuse_frames(request);
	}
	return pq_fail(request->context, -ENODATA,
		       "%s has no watched OpenCL kernel%s; record with --lines KERNEL",
		       request->input->name, request->time_ns.is_set ? " in that time" : "");
}

void
kernel_list_release(void *state)
{
	struct kernel_list *list = state;

	array_for_each(source, &list->sources) {
		free(source->text);
		free(source->lines.items);
	}
	array_for_each(kernel, &list->kernels)
		free(kernel->lines.items);
	free(list->sources.items);
	free(list->kernels.items);
}
