/* GL_AMD_performance_monitor. A group is a set, and a monitor has a query for each group. */
#include <float.h>

#include "layer/gl/context.h"

struct selection {
	GLuint group;
	struct layer_query *query; /* from Begin on, until the results become invalid */
	bool has_failed;	   /* the query has; its records are zeros, and incomplete */
	size_t count;
	bool is_selected[OA_SET_MAX_COUNTERS + 1];
};

struct monitor {
	ARRAY_OF(struct selection) selections;
	bool is_active, has_ended;
};

static size_t
get_set_index(struct layer_gl_context *context, GLuint group)
{
	return context->listing ? pq_gl_listing_get_group_set(context->listing, group)
				: PQ_GL_NO_SET;
}

/* These raise the error, and return NULL, for a wrong id. */
static const struct pq_gl_layout *
find_group(struct layer_gl_context *context, GLuint group)
{
	const struct pq_gl_layout *layout =
		layer_gl_get_layout(context, get_set_index(context, group));

	if (!layout)
		layer_gl_raise(context, GL_INVALID_VALUE, "no counter group has this id");
	return layout;
}

static const struct pq_gl_counter *
find_counter(struct layer_gl_context *context, GLuint group, GLuint counter)
{
	const struct pq_gl_layout *layout = find_group(context, group);

	if (layout && counter < layout->counter_count)
		return &layout->counters[counter];
	if (layout)
		layer_gl_raise(context, GL_INVALID_VALUE, "the group has no counter with this id");
	return NULL;
}

static struct monitor *
find_monitor(struct layer_gl_context *context, GLuint name)
{
	struct monitor *monitor = layer_names_find(&context->monitors, name);

	if (!monitor)
		layer_gl_raise(context, GL_INVALID_VALUE, "no performance monitor has this name");
	return monitor;
}

static bool
is_count(struct layer_gl_context *context, GLsizei count)
{
	if (count < 0)
		layer_gl_raise(context, GL_INVALID_VALUE, "a count or a size is negative");
	return count >= 0;
}

static void
list_ids(size_t count, GLint *count_out, GLsizei room, GLuint *ids)
{
	if (count_out)
		*count_out = (GLint)count;
	for (GLsizei i = 0; ids && i < room && (size_t)i < count; i++)
		ids[i] = i;
}

static void
give_string(const char *text, GLsizei room, GLsizei *length, GLchar *to)
{
	size_t copied = strlen(text);

	/* Against the text: apitrace offers just the length that it was told, and needs it all. */
	if (to && (size_t)room == copied)
		memcpy(to, text, copied); /* NOLINT(bugprone-not-null-terminated-result) */
	else if (to)
		copied = layer_copy_string(to, room, text);
	if (length)
		*length = (GLsizei)copied;
}

static void
layer_glGetPerfMonitorGroupsAMD(GLint *count, GLsizei room, GLuint *groups)
{
	LAYER_ENTER(glGetPerfMonitorGroupsAMD, count, room, groups)
	if (is_count(context, room))
		list_ids(context->listing ? pq_gl_listing_get_group_count(context->listing) : 0,
			 count, room, groups);
}

static void
layer_glGetPerfMonitorCountersAMD(GLuint group, GLint *count, GLint *max_active, GLsizei room,
				  GLuint *counters)
{
	LAYER_ENTER(glGetPerfMonitorCountersAMD, group, count, max_active, room, counters)

	const struct pq_gl_layout *layout = find_group(context, group);
	if (!layout || !is_count(context, room))
		return;
	list_ids(layout->counter_count, count, room, counters);
	if (max_active)
		*max_active = (GLint)layout->counter_count;
}

static void
layer_glGetPerfMonitorGroupStringAMD(GLuint group, GLsizei room, GLsizei *length, GLchar *text)
{
	LAYER_ENTER(glGetPerfMonitorGroupStringAMD, group, room, length, text)

	const struct pq_gl_layout *layout = find_group(context, group);
	if (layout && is_count(context, room))
		give_string(layout->set->info.title, room, length, text);
}

static void
layer_glGetPerfMonitorCounterStringAMD(GLuint group, GLuint id, GLsizei room, GLsizei *length,
				       GLchar *text)
{
	LAYER_ENTER(glGetPerfMonitorCounterStringAMD, group, id, room, length, text)

	const struct pq_gl_counter *counter = find_counter(context, group, id);
	if (counter && is_count(context, room))
		give_string(counter->name, room, length, text);
}

static void
layer_glGetPerfMonitorCounterInfoAMD(GLuint group, GLuint id, GLenum name, void *data)
{
	LAYER_ENTER(glGetPerfMonitorCounterInfoAMD, group, id, name, data)

	const struct pq_gl_counter *counter = find_counter(context, group, id);
	if (counter && name != GL_COUNTER_TYPE_AMD && name != GL_COUNTER_RANGE_AMD)
		layer_gl_raise(context, GL_INVALID_ENUM, "a counter has only a type and a range");
	else if (!counter || !data)
		return;
	else if (name == GL_COUNTER_TYPE_AMD)
		memcpy(data, &counter->amd_type, sizeof(GLenum));
	else if (counter->amd_type == GL_UNSIGNED_INT64_AMD)
		memcpy(data, (uint64_t[]){ 0, UINT64_MAX }, 2 * sizeof(uint64_t));
	else
		memcpy(data,
		       counter->amd_type == GL_FLOAT ? (float[]){ -FLT_MAX, FLT_MAX }
						     : (float[]){ 0, 100 },
		       2 * sizeof(float));
}

static void
layer_glGenPerfMonitorsAMD(GLsizei count, GLuint *names)
{
	LAYER_ENTER(glGenPerfMonitorsAMD, count, names)
	if (!is_count(context, count))
		return;
	for (GLsizei i = 0; names && i < count; i++) {
		struct monitor *monitor = calloc(1, sizeof(*monitor));

		names[i] = monitor ? layer_names_add(&context->monitors, monitor) : 0;
		if (!names[i]) {
			free(monitor);
			layer_gl_raise(context, GL_OUT_OF_MEMORY,
				       "no memory for a performance monitor");
		}
	}
}

static void
drop_queries(struct monitor *monitor)
{
	array_for_each(selection, &monitor->selections) {
		layer_query_destroy(selection->query);
		selection->query = NULL;
		selection->has_failed = false;
	}
	monitor->is_active = monitor->has_ended = false;
}

void
layer_monitor_destroy(void *object)
{
	struct monitor *monitor = object;

	if (!monitor)
		return;
	drop_queries(monitor);
	free(monitor->selections.items);
	free(monitor);
}

static void
layer_glDeletePerfMonitorsAMD(GLsizei count, GLuint *names)
{
	LAYER_ENTER(glDeletePerfMonitorsAMD, count, names)
	if (!is_count(context, count))
		return;
	for (GLsizei i = 0; names && i < count; i++) {
		struct monitor *monitor = find_monitor(context, names[i]);

		if (!monitor)
			continue;
		context->has_active_monitor &= !monitor->is_active;
		layer_names_remove(&context->monitors, names[i]);
		layer_monitor_destroy(monitor);
	}
}

static bool
fits_with_earlier_groups(const struct monitor *monitor, const struct selection *selection)
{
	for (const struct selection *other = monitor->selections.items; other < selection;
	     other++) {
		if (other->query &&
		    !pq_gl_layouts_fit_together(other->query->layout, selection->query->layout))
			return false;
	}
	return true;
}

/* Returns why that failed, or NULL. */
static const char *
create_queries(struct layer_gl_context *context, struct monitor *monitor)
{
	array_for_each(selection, &monitor->selections) {
		if (!selection->count)
			continue;
		selection->query =
			layer_query_create(context, get_set_index(context, selection->group));
		if (!selection->query)
			return "no memory for a performance monitor";
		if (!fits_with_earlier_groups(monitor, selection))
			return "the monitor has counters of two sets, and the GPU counts one set "
			       "at "
			       "a time";
	}
	return NULL;
}

/*
 * To a client, an error here means that its counters do not fit together, and apitrace tries again
 * for ever with a single one. So any other refusal waits for End.
 */
static void
begin(struct layer_gl_context *context, struct monitor *monitor)
{
	drop_queries(monitor);

	const char *obstacle = create_queries(context, monitor);
	if (obstacle) {
		drop_queries(monitor);
		layer_gl_raise(context, GL_INVALID_OPERATION, obstacle);
	}
	array_for_each(selection, &monitor->selections) {
		if (selection->query)
			layer_query_begin(context, selection->query);
	}
	context->has_active_monitor = monitor->is_active = !obstacle;
}

static struct selection *
get_selection(struct monitor *monitor, GLuint group)
{
	array_for_each(selection, &monitor->selections) {
		if (selection->group == group)
			return selection;
	}
	return array_push(&monitor->selections, (struct selection){ .group = group })
		       ? &monitor->selections.items[monitor->selections.count - 1]
		       : NULL;
}

static void
layer_glSelectPerfMonitorCountersAMD(GLuint name, GLboolean enable, GLuint group, GLint count,
				     GLuint *counters)
{
	LAYER_ENTER(glSelectPerfMonitorCountersAMD, name, enable, group, count, counters)

	struct monitor *monitor = find_monitor(context, name);
	if (!monitor || !find_group(context, group) || !is_count(context, count))
		return;
	for (GLint i = 0; counters && i < count; i++) {
		if (!find_counter(context, group, counters[i]))
			return;
	}

	struct selection *selection = get_selection(monitor, group);
	if (!selection) {
		layer_gl_raise(context, GL_OUT_OF_MEMORY, "no memory for a selection of counters");
		return;
	}
	for (GLint i = 0; counters && i < count; i++) {
		selection->count += (enable != GL_FALSE) - selection->is_selected[counters[i]];
		selection->is_selected[counters[i]] = enable;
	}
	if (monitor->is_active)
		begin(context, monitor);
	else
		drop_queries(monitor);
}

static void
layer_glBeginPerfMonitorAMD(GLuint name)
{
	LAYER_ENTER(glBeginPerfMonitorAMD, name)

	struct monitor *monitor = find_monitor(context, name);
	if (monitor && context->has_active_monitor)
		layer_gl_raise(context, GL_INVALID_OPERATION,
			       "a performance monitor is active already");
	else if (monitor)
		begin(context, monitor);
}

/* The result still becomes available, since clients poll for it with no limit. */
static void
fail(struct layer_gl_context *context, struct selection *selection)
{
	selection->has_failed = true;
	layer_gl_raise(context, GL_INVALID_OPERATION, layer_last_error());
}

static void
layer_glEndPerfMonitorAMD(GLuint name)
{
	LAYER_ENTER(glEndPerfMonitorAMD, name)

	struct monitor *monitor = find_monitor(context, name);
	if (!monitor)
		return;
	if (!monitor->is_active) {
		layer_gl_raise(context, GL_INVALID_OPERATION,
			       "the performance monitor has not begun");
		return;
	}
	context->has_active_monitor = monitor->is_active = false;
	monitor->has_ended = true;
	array_for_each(selection, &monitor->selections) {
		if (selection->query && layer_query_end(context, selection->query))
			fail(context, selection);
	}
}

static bool
is_available(struct layer_gl_context *context, struct monitor *monitor, bool wait)
{
	array_for_each(selection, &monitor->selections) {
		int ret = monitor->has_ended && selection->query && !selection->has_failed
				  ? layer_query_read(
					    selection->query,
					    wait || layer_query_is_due(context, selection->query))
				  : 0;

		if (ret == -EAGAIN) {
			pq_sampler_flush(context->sampler);
			return false;
		}
		if (ret)
			fail(context, selection);
	}
	return monitor->has_ended;
}

/* The text puts percentages in [0, 100]; a value far outside is flagged implausible. */
static void
write_record(const struct selection *selection, GLuint counter, char *to)
{
	const struct layer_query *query = selection->query;
	const GLuint ids[] = { selection->group, counter };
	float percentage;

	memcpy(to, ids, sizeof(ids));
	pq_gl_layout_write_counter(query->layout, selection->has_failed ? NULL : query->result,
				   query->extra_flags, counter, to + sizeof(ids));
	if (query->layout->counters[counter].amd_type != GL_PERCENTAGE_AMD)
		return;
	memcpy(&percentage, to + sizeof(ids), sizeof(percentage));
	percentage = MIN(MAX(percentage, 0), 100);
	memcpy(to + sizeof(ids), &percentage, sizeof(percentage));
}

/* Writes whole records only, unless @data is NULL. Returns their size. */
static size_t
write_records(const struct monitor *monitor, char *data, size_t room)
{
	size_t size = 0;

	array_for_each(selection, &monitor->selections) {
		for (GLuint i = 0; selection->query && i < selection->query->layout->counter_count;
		     i++) {
			size_t record = 2 * sizeof(GLuint) +
					selection->query->layout->counters[i].size_bytes;

			if (!selection->is_selected[i])
				continue;
			if (size + record > room)
				return size;
			if (data)
				write_record(selection, i, data + size);
			size += record;
		}
	}
	return size;
}

static void
layer_glGetPerfMonitorCounterDataAMD(GLuint name, GLenum what, GLsizei room, GLuint *data,
				     GLint *bytes_written)
{
	LAYER_ENTER(glGetPerfMonitorCounterDataAMD, name, what, room, data, bytes_written)

	struct monitor *monitor = find_monitor(context, name);
	size_t written = sizeof(*data);
	if (!monitor || !is_count(context, room))
		return;
	if (!data) {
		layer_gl_raise(context, GL_INVALID_OPERATION,
			       "the performance monitor's data is NULL");
		return;
	}
	if (what != GL_PERFMON_RESULT_AVAILABLE_AMD && what != GL_PERFMON_RESULT_SIZE_AMD &&
	    what != GL_PERFMON_RESULT_AMD) {
		layer_gl_raise(context, GL_INVALID_ENUM, "a performance monitor has no such data");
		return;
	}

	if (room < (GLsizei)sizeof(*data))
		written = 0;
	else if (what == GL_PERFMON_RESULT_AVAILABLE_AMD)
		*data = is_available(context, monitor, false);
	else if (what == GL_PERFMON_RESULT_SIZE_AMD)
		*data = monitor->has_ended ? write_records(monitor, NULL, SIZE_MAX) : 0;
	else if (is_available(context, monitor, true))
		written = write_records(monitor, (char *)data, room);
	else
		written = *data = 0;
	if (bytes_written)
		*bytes_written = (GLint)written;
}

#define ENTRY_POINTS(X)                                                                            \
	X(glGetPerfMonitorGroupsAMD)                                                               \
	X(glGetPerfMonitorCountersAMD)                                                             \
	X(glGetPerfMonitorGroupStringAMD)                                                          \
	X(glGetPerfMonitorCounterStringAMD)                                                        \
	X(glGetPerfMonitorCounterInfoAMD)                                                          \
	X(glGenPerfMonitorsAMD)                                                                    \
	X(glDeletePerfMonitorsAMD)                                                                 \
	X(glSelectPerfMonitorCountersAMD)                                                          \
	X(glBeginPerfMonitorAMD) X(glEndPerfMonitorAMD) X(glGetPerfMonitorCounterDataAMD)

LAYER_DEFINE_HOOKS(layer_amd_hooks, ENTRY_POINTS);
