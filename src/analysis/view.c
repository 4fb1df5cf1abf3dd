/* Helpers for reading a request. */
#include "analysis/view.h"

#include "perfquery/recording/format.h"
#include "perfquery/recording/vulkan-records.h"
#include "util/name-list.h"
#include "util/nearest.h"

int
view_read_header(const struct view_request *request, struct pq_reader **out)
{
	const struct pq_record *record;
	struct pq_reader *reader;

	int ret = request->input->open(request->input, &reader);
	if (ret)
		return ret;
	while (!(ret = pq_reader_next(reader, &record)) && record->type >= PQ_RECORD_VERSION &&
	       record->type <= PQ_RECORD_FLAGS && !pq_reader_get_fact(reader, "recorder"))
		continue;
	if (ret && ret != -ENODATA) {
		pq_reader_close(reader);
		return ret;
	}
	*out = reader;
	return 0;
}

const char *
view_next_missing(const struct pq_reader *reader, size_t *at)
{
	bool is_first = !*at;
	const char *name, *value;

	while (*at != SIZE_MAX && pq_reader_get_fact_at(reader, (*at)++, &name, &value)) {
		if (view_is_missing_fact(name))
			return value;
	}
	*at = SIZE_MAX;
	return is_first && (pq_reader_get_flags(reader) & PQ_RESULT_INCOMPLETE)
		       ? "some work was not recorded; the recording does not say which"
		       : NULL;
}

const char *
view_get_renderer(const struct pq_reader *reader)
{
	return pq_reader_get_fact(reader, view_is_of_vulkan(reader) ? PQ_FACT_VULKAN_DEVICE
								    : "GL_RENDERER");
}

/* A Vulkan program may well make a GL context first, to see what it has. */
bool
view_is_of_vulkan(const struct pq_reader *reader)
{
	return pq_reader_get_fact(reader, PQ_FACT_VULKAN_DEVICE);
}

bool
view_is_of_command(const struct pq_reader *reader)
{
	const char *scope = pq_reader_get_fact(reader, "scope");

	return scope && strcmp(scope, "command") == 0;
}

bool
view_includes_time(const struct view_request *request, const struct pq_reader *reader,
		   uint64_t cpu_ns)
{
	if (!request->time_ns.is_set)
		return true;

	uint64_t start_ns = pq_reader_get_start_ns(reader);
	return view_range_includes(&request->time_ns, cpu_ns - MIN(cpu_ns, start_ns));
}

static int
fail_unknown_counter(struct pq_context *context, const struct pq_metric_set *set, const char *name)
{
	struct nearest nearest = { .wanted = name };

	for (size_t i = 0; i < set->info.counter_count; i++)
		pq_nearest_offer(&nearest, set->counters[i].name);
	return pq_fail(context, -ENOENT, "the set %s has no counter \"%s\"%s", set->info.name, name,
		       pq_nearest_format(&nearest));
}

int
view_select_counters(const struct view_request *request, const struct pq_metric_set *set,
		     size_t *indexes)
{
	const char *names = request->counters ? request->counters : request->usual_counters;
	bool is_taken[OA_SET_MAX_COUNTERS] = { false };
	int count = 0;

	for (size_t i = 0; !names && i < set->info.counter_count; i++)
		indexes[count++] = i;
	for (char name[NAME_LIST_NAME_BYTES]; name_list_next(&names, name);) {
		size_t index;

		if (pq_metric_set_find_counter(set, name, &index))
			return fail_unknown_counter(request->context, set, name);
		if (!is_taken[index])
			indexes[count++] = index;
		is_taken[index] = true;
	}
	return count;
}

size_t
view_get_device(const struct pq_reader *reader, struct table_device *device)
{
	const struct oa_gpu *gpu = pq_reader_get_gpu(reader);

	if (!gpu)
		return 0;
	*device = (struct table_device){ gpu->platform.name,
					 pq_reader_get_flags(reader) & PQ_RESULT_SIMULATED };
	return 1;
}

void
view_keep_error(void *error, enum pq_log_level level, const char *message)
{
	if (level == PQ_LOG_ERROR)
		oa_error_set(error, "%s", message);
}
