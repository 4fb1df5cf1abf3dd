#include "analysis/counters/scan.h"

bool
counters_are_of_command(const struct pq_reader *header)
{
	const char *scope = pq_reader_get_fact(header, "scope");

	return scope && strcmp(scope, "command") == 0;
}

static bool
is_own(const struct scan *scan, uint32_t context)
{
	array_for_each(own, &scan->own_contexts) {
		if (*own ==
		    (context & scan->set->catalog->sources.gpu.platform.generation->context_mask))
			return context < OA_UNKNOWN_CONTEXT;
	}
	return false;
}

static int
note_own_context(void *user, struct pq_reader *reader, const struct pq_record *record)
{
	struct scan *scan = user;

	if (record->type != PQ_RECORD_OWN_CONTEXT || record->size_bytes < sizeof(uint32_t))
		return 0;
	return array_push(&scan->own_contexts, *(const uint32_t *)record->data)
		       ? 0
		       : pq_fail_memory(scan->request->context);
}

/* A context can be announced after its first reports. */
static int
find_own_contexts(struct scan *scan)
{
	struct pq_reader *header;

	int ret = view_read_header(scan->request, &header);
	if (ret)
		return ret;

	bool is_of_command = counters_are_of_command(header) && header->set;
	pq_reader_close(header);
	if (is_of_command)
		ret = view_scan(scan->request, note_own_context, scan, NULL);
	if (is_of_command && !scan->own_contexts.count)
		scan->flags |= PQ_RESULT_SHARED_GPU;
	return ret;
}

static int
prepare(struct scan *scan)
{
	const struct view_request *request = scan->request;

	int ret = find_own_contexts(scan);
	if (ret || (ret = request->input->open(request->input, &scan->reader)))
		return ret;
	ret = pq_reader_get_set(scan->reader, &scan->set);
	if (ret == -ENODATA && (pq_reader_get_flags(scan->reader) & PQ_RESULT_TRUNCATED))
		return 0;
	if (ret)
		return ret;
	if (request->frames.is_set)
		return pq_fail(request->context, -EINVAL,
			       "OA reports belong to no frame; choose them with --time, or use "
			       "--by frame");
	ret = view_select_counters(request, scan->set, scan->indexes);
	scan->counter_count = MAX(ret, 0);
	return MIN(ret, 0);
}

int
scan_open(const struct view_request *request, struct scan **out)
{
	struct scan *scan = calloc(1, sizeof(*scan));

	if (!scan)
		return pq_fail_memory(request->context);
	scan->request = request;

	int ret = prepare(scan);
	if (ret)
		scan_close(scan);
	else
		*out = scan;
	return ret;
}

int
scan_explain(const struct view_request *request, int ret)
{
	if (ret != -ENODATA)
		return ret;
	return pq_fail(request->context, ret,
		       "%s has no OA reports; choose another --by, or record with -s or -a and the "
		       "privilege for them",
		       request->input->name);
}

void
scan_close(struct scan *scan)
{
	pq_reader_close(scan->reader);
	free(scan->own_contexts.items);
	free(scan);
}

uint64_t
scan_get_time_ns(const struct scan *scan, uint64_t ticks)
{
	return scan->origin_ns + scale_u64(ticks, NS_PER_S, scan->reader->runs.gpu->timestamp_hz);
}

/* The first tick whose time is at least @time_ns. */
static uint64_t
ticks_from(const struct scan *scan, uint64_t time_ns)
{
	uint64_t ticks = scale_u64(time_ns - MIN(time_ns, scan->origin_ns),
				   scan->reader->runs.gpu->timestamp_hz, NS_PER_S);

	return ticks + (scan_get_time_ns(scan, ticks) < time_ns);
}

static void
find_origin(struct scan *scan)
{
	const struct view_range *time = &scan->request->time_ns;
	uint64_t start_ns = pq_reader_get_start_ns(scan->reader);
	uint64_t first_ns = pq_reader_get_cpu_ns(scan->reader, 0);

	scan->has_origin = true;
	scan->origin_ns = start_ns && first_ns > start_ns ? first_ns - start_ns : 0;
	scan->ticks = (struct view_range){ true, 0, UINT64_MAX };
	if (time->is_set)
		scan->ticks.first = ticks_from(scan, time->first);
	if (time->is_set && time->last != UINT64_MAX)
		scan->ticks.last = ticks_from(scan, time->last);
}

/* A span belongs where it starts, so ranges that touch add up. */
int
scan_next(struct scan *scan, size_t most, struct pq_run *run)
{
	const struct pq_runs *runs = &scan->reader->runs;

	for (;;) {
		bool is_before = runs->ticks - runs->first_ticks < scan->ticks.first;
		const struct pq_run_limits limits = { scan->has_origin ? most : 1,
						      is_before ? scan->ticks.first
								: scan->ticks.last };

		int ret = pq_reader_next_run(scan->reader, &limits, run);
		if (ret)
			return ret;
		if (!scan->has_origin)
			find_origin(scan);
		if (run->start_ticks < scan->ticks.first || run->start_ticks >= scan->ticks.last)
			continue;
		if (run->flags & PQ_RESULT_REPORTS_LOST) {
			scan->gap_count++;
			scan->gap_ticks += run->end_ticks - run->start_ticks;
		}
		run->flags |= scan->flags;
		if (!scan->own_contexts.count || is_own(scan, run->context))
			return 0;
	}
}

struct cell
scan_describe_context(const struct scan *scan, uint32_t context)
{
	if (context < OA_UNKNOWN_CONTEXT)
		return cell_uint(context);
	if (context == OA_NO_CONTEXT)
		return cell_null("the GPU was idle");
	if (!scan->reader->runs.id_mask)
		return cell_null("this GPU's reports name no context");
	return cell_null("no context switch had yet said who was running");
}

int
scan_begin_table(struct scan *scan, struct row_sink *sink, const struct column *plain,
		 size_t plain_count)
{
	memcpy(scan->columns, plain, plain_count * sizeof(*plain));
	for (size_t i = 0; i < scan->counter_count; i++)
		scan->columns[plain_count + i] =
			column_of_counter(&scan->set->counters[scan->indexes[i]]);
	scan->table = (struct table){ scan->columns, plain_count + scan->counter_count,
				      &scan->device, view_get_device(scan->reader, &scan->device) };
	return sink->begin(sink, &scan->table);
}

int
scan_end_table(struct scan *scan, struct row_sink *sink)
{
	uint32_t flags = pq_reader_get_flags(scan->reader) & ~PQ_RESULT_REPORTS_LOST;
	int ret = scan->set ? sink->note(sink, "set", cell_text(scan->set->info.name)) : 0;

	if (!ret && scan->gap_count) {
		flags |= PQ_RESULT_REPORTS_LOST;
		ret = sink->note(sink, "gaps", cell_uint(scan->gap_count));
	}
	if (!ret && scan->gap_count)
		ret = sink->note(sink, "gap_ns",
				 cell_uint(scale_u64(scan->gap_ticks, NS_PER_S,
						     scan->reader->runs.gpu->timestamp_hz)));
	return ret ? ret : sink->end(sink, flags);
}
