#include "analysis/calls/scan.h"

#include <inttypes.h>

#include "util/name-list.h"
#include "util/nearest.h"

/* Tables show no more of a set than this, unless -e names the counters. */
#define TABLE_COUNTERS 5

int
call_scan_init(struct call_scan *scan, const struct view_request *request,
	       const struct call_handlers *handlers, size_t default_limit)
{
	const char *sort = view_get_setting(request, "sort");
	const char *limit = view_get_setting(request, "limit");
	char *end;

	*scan = (struct call_scan){ .request = request,
				    .handlers = *handlers,
				    .limit = default_limit };
	scan->sorts_by_time = sort && strcmp(sort, "time") == 0;
	if (sort && !scan->sorts_by_time && strcmp(sort, "cost") != 0)
		return pq_fail(request->context, -EINVAL, "--sort takes cost or time, not \"%s\"",
			       sort);
	if (limit) {
		scan->limit = strtoul(limit, &end, 10);
		if (*limit < '0' || *limit > '9' || *end)
			return pq_fail(request->context, -EINVAL,
				       "--limit takes a number, not \"%s\"", limit);
	}
	if (!scan->limit || scan->limit > SIZE_MAX / 2)
		scan->limit = SIZE_MAX / 2;
	return 0;
}

bool
call_scan_includes(const struct call_scan *scan, uint32_t frame, uint64_t start_ns)
{
	return view_range_includes(&scan->request->frames, frame) &&
	       view_includes_time(scan->request, scan->reader, start_ns);
}

static bool
includes(struct call_scan *scan, uint32_t frame, uint64_t start_ns)
{
	scan->record_count++;
	return scan->passes_all || call_scan_includes(scan, frame, start_ns);
}

static int
pass_call(void *data, const struct gl_call *call)
{
	struct call_scan *scan = data;

	scan->call_count++;
	if (!includes(scan, call->frame, call->start_ns))
		return 0;
	scan->profiler_ns += call->profiler_ns;
	return scan->handlers.call(scan->handlers.data, call);
}

static int
pass_frame(void *data, const struct pq_frame_record *frame)
{
	struct call_scan *scan = data;

	if (!includes(scan, frame->frame, frame->start_ns) || !scan->handlers.frame)
		return 0;
	return scan->handlers.frame(scan->handlers.data, frame);
}

static int
pass_scope(void *data, const struct pq_scope_record *scope, const char *path)
{
	struct call_scan *scan = data;

	if (!includes(scan, scope->frame, scope->start_ns) || !scan->handlers.scope)
		return 0;
	return scan->handlers.scope(scan->handlers.data, scope, path);
}

static int
explain(const struct call_scan *scan, int status)
{
	if (status == -EBADMSG)
		return pq_fail(scan->request->context, status,
			       "%s has a damaged record of a GL call", scan->request->input->name);
	return status == -ENOMEM ? pq_fail(scan->request->context, status, "out of memory")
				 : status;
}

int
call_scan_read(struct call_scan *scan)
{
	const struct call_handlers handlers = { pass_call, pass_frame, pass_scope, scan };
	const struct pq_record *record;

	scan->log = call_log_create(&handlers);
	if (!scan->log)
		return explain(scan, -ENOMEM);

	int status = scan->request->input->open(scan->request->input, &scan->reader);
	if (status)
		return status;
	call_log_set_reader(scan->log, scan->reader);
	while ((status = pq_reader_next(scan->reader, &record)) == 0) {
		status = call_log_add(scan->log, record->type, record->data, record->size_bytes);
		if (status)
			return explain(scan, status);
	}
	return status == -ENODATA ? explain(scan, call_log_finish(scan->log)) : status;
}

int
call_scan_check(const struct call_scan *scan, bool needs_calls)
{
	if (needs_calls ? scan->call_count : scan->record_count)
		return 0;
	return pq_fail(scan->request->context, -ENODATA,
		       "%s has no GL calls; record them with: perfquery-cli record --calls -o FILE "
		       "-- COMMAND",
		       scan->request->input->name);
}

static int
add_result(struct call_totals *totals, size_t set, const struct pq_result *result)
{
	if (!totals->results &&
	    !(totals->results = calloc(CALL_MAX_SETS, sizeof(struct pq_result *))))
		return -ENOMEM;
	if (!totals->results[set] && pq_result_create(result->set, &totals->results[set]))
		return -ENOMEM;
	return pq_result_add(totals->results[set], result);
}

static int
add_to_set(struct call_totals *totals, struct call_scan *scan, const struct pq_result *result)
{
	size_t set = 0;

	while (set < scan->set_count && scan->sets[set] != result->set)
		set++;
	if (set == CALL_MAX_SETS)
		return -EBADMSG;
	scan->sets[set] = result->set;
	scan->set_count = MAX(scan->set_count, set + 1);
	return add_result(totals, set, result);
}

static void
note_passes(struct call_totals *totals, size_t passes)
{
	if (passes && (!totals->least_passes || passes < totals->least_passes))
		totals->least_passes = passes;
}

int
call_totals_add(struct call_totals *totals, struct call_scan *scan, const struct gl_call *call)
{
	int status = call->counters ? add_to_set(totals, scan, call->counters) : 0;

	for (size_t i = 0; !status && i < call->earlier_count; i++)
		status = add_to_set(totals, scan, call->earlier_counters[i]);
	totals->is_incomplete |= call->lacks_counters;
	if (call->counters) {
		note_passes(totals, call->earlier_count + 1);
		scan->pass_count = MAX(scan->pass_count, call->earlier_count + 1);
	}
	return status;
}

int
call_totals_merge(struct call_totals *totals, const struct call_totals *part)
{
	int status = 0;

	for (size_t set = 0; !status && part->results && set < CALL_MAX_SETS; set++)
		status = part->results[set] ? add_result(totals, set, part->results[set]) : 0;
	totals->is_incomplete |= part->is_incomplete;
	note_passes(totals, part->least_passes);
	return status;
}

void
call_totals_clear(struct call_totals *totals)
{
	for (size_t set = 0; totals->results && set < CALL_MAX_SETS; set++)
		pq_result_destroy(totals->results[set]);
	free(totals->results);
	*totals = (struct call_totals){ 0 };
}

/* A counter that several sets have is taken from the first. */
static int
add_counter(struct call_scan *scan, struct counter_place place, bool is_detail)
{
	struct column column =
		column_of_counter(pq_metric_set_get_counter(scan->sets[place.set], place.index));

	array_for_each(other, &scan->columns) {
		if (strcmp(other->name, column.name) == 0)
			return 0;
	}
	column.is_detail = is_detail;
	return array_push(&scan->columns, column) && array_push(&scan->counters, place)
		       ? 0
		       : explain(scan, -ENOMEM);
}

static int
add_named_counter(struct call_scan *scan, const char *name, bool must_exist)
{
	struct nearest nearest = { .wanted = name };
	struct counter_place place;

	for (place.set = 0; place.set < scan->set_count; place.set++) {
		const struct pq_metric_set *set = scan->sets[place.set];

		if (pq_metric_set_find_counter(set, name, &place.index) == 0)
			return add_counter(scan, place, false);
		for (size_t i = 0; i < set->info.counter_count; i++)
			pq_nearest_offer(&nearest, pq_metric_set_get_counter(set, i)->name);
	}
	if (!must_exist)
		return 0;
	return pq_fail(scan->request->context, -ENOENT, "these calls have no counter \"%s\"%s",
		       name, pq_nearest_format(&nearest));
}

/* Those that report's -e names, else those that record's did, else all. */
static int
add_counters(struct call_scan *scan)
{
	const char *asked = scan->request->counters;
	const char *names = asked ? asked : pq_reader_get_fact(scan->reader, PQ_FACT_DRAW_COUNTERS);
	int status = 0;

	for (size_t set = 0; !names && set < scan->set_count; set++) {
		for (size_t i = 0; !status && i < scan->sets[set]->info.counter_count; i++)
			status = add_counter(scan, (struct counter_place){ set, i },
					     scan->counters.count >= TABLE_COUNTERS);
	}
	for (char name[NAME_LIST_NAME_BYTES]; !status && name_list_next(&names, name);)
		status = add_named_counter(scan, name, asked);
	return status;
}

int
call_scan_begin(struct call_scan *scan, struct row_sink *sink, const struct column *columns,
		size_t count)
{
	if (!array_reserve(&scan->columns, count))
		return explain(scan, -ENOMEM);
	memcpy(scan->columns.items, columns, count * sizeof(*columns));
	scan->columns.count = count;

	int status = add_counters(scan);
	if (status)
		return status;
	scan->cells = calloc(scan->columns.count, sizeof(*scan->cells));
	if (!scan->cells)
		return explain(scan, -ENOMEM);
	scan->sink = sink;
	scan->table = (struct table){ scan->columns.items, scan->columns.count, &scan->device,
				      view_get_device(scan->reader, &scan->device) };
	return sink->begin(sink, &scan->table);
}

int
call_scan_row(struct call_scan *scan, const struct call_totals *totals, uint32_t flags)
{
	struct cell *cell = scan->cells + scan->columns.count - scan->counters.count;
	bool is_incomplete = totals->is_incomplete ||
			     (totals->least_passes && totals->least_passes < scan->pass_count);

	array_for_each(place, &scan->counters) {
		struct pq_result *result = totals->results ? totals->results[place->set] : NULL;

		if (result) {
			*cell = cell_of_counter(result, place->index);
			flags |= pq_result_get_flags(result) |
				 (is_incomplete ? PQ_RESULT_INCOMPLETE : 0) |
				 (scan->pass_count > 1 ? PQ_RESULT_MULTI_PASS : 0);
		} else if (totals->results || totals->is_incomplete) {
			*cell = cell_null("its query failed, or was not read");
		}
		cell++;
	}

	const struct row row = { scan->cells, flags | call_log_get_info(scan->log)->result_flags };
	int status = scan->sink->row(scan->sink, &row);
	memset(scan->cells, 0, scan->columns.count * sizeof(*scan->cells));
	return status;
}

int
call_scan_end(struct call_scan *scan, uint64_t row_count)
{
	const struct call_log_info *info = call_log_get_info(scan->log);
	const char *renderer = pq_reader_get_fact(scan->reader, "GL_RENDERER");
	struct row_sink *sink = scan->sink;
	int status = 0;

	if (info->lacks_timers)
		pq_log(scan->request->context, PQ_LOG_WARNING,
		       "the driver has no timer queries, so there are CPU times only");
	if (!row_count && (scan->request->frames.is_set || scan->request->time_ns.is_set))
		pq_log(scan->request->context, PQ_LOG_WARNING, "no row lies in that range");
	if (row_count > scan->limit) {
		if (!view_get_setting(scan->request, "limit"))
			pq_log(scan->request->context, PQ_LOG_WARNING,
			       "these are the costliest %zu of %" PRIu64
			       " rows; --limit 0 gives all, --frames A-B fewer",
			       scan->limit, row_count);
		status = sink->note(sink, "rows_left_out", cell_uint(row_count - scan->limit));
	}
	if (!status && renderer)
		status = sink->note(sink, "renderer", cell_text(renderer));
	if (!status && scan->call_count)
		status = sink->note(sink, "profiler_ns", cell_uint(scan->profiler_ns));
	return status ? status
		      : sink->end(sink, pq_reader_get_flags(scan->reader) | info->result_flags);
}

void
call_scan_close(struct call_scan *scan)
{
	call_log_destroy(scan->log);
	pq_reader_close(scan->reader);
	free(scan->columns.items);
	free(scan->counters.items);
	free(scan->cells);
}

struct cell
cell_if_known(uint64_t value)
{
	return value == PQ_CALL_UNKNOWN ? (struct cell){ CELL_ABSENT } : cell_uint(value);
}

struct cell
cell_or_null(uint64_t value, const char *reason)
{
	return value == PQ_CALL_UNKNOWN ? cell_null(reason) : cell_uint(value);
}

void
fill_percentiles(struct cell *cells, const struct histogram *histogram)
{
	static const unsigned int percents[PERCENTILE_COUNT] = { 50, 95, 99, 100 };

	for (size_t i = 0; histogram->count && i < PERCENTILE_COUNT; i++)
		cells[i] = cell_uint(histogram_get_percentile(histogram, percents[i]));
}

const char *
format_shader(uint64_t shader, char text[SHADER_NAME_BYTES])
{
	snprintf(text, SHADER_NAME_BYTES, "%016" PRIx64, shader);
	return shader ? text : "none";
}
