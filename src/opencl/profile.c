#include "opencl/profile.h"

#include "capture/spool.h"
#include "opencl/device/slot.h"
#include "opencl/layer.h"
#include "util/id-map.h"

/* Well within what the spool takes. Of a longer file, only the start is shown. */
#define MAX_SOURCE_BYTES (4u << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct source *) sources;
static struct profile *profiles;

const struct source *
source_find(uint64_t id)
{
	const struct source *found = NULL;

	pthread_mutex_lock(&lock);
	array_for_each(source, &sources) {
		if ((*source)->record.id == id)
			found = *source;
	}
	pthread_mutex_unlock(&lock);
	return found;
}

const struct source *
source_intern(const char *name, const char *text)
{
	uint64_t id = hash_bytes(hash_bytes(0, name, strlen(name) + 1), text, strlen(text));
	const struct source *known = source_find(id);

	if (known)
		return known;

	struct source *source = calloc(1, sizeof(*source));
	if (!source)
		return NULL;
	source->record.id = id;
	snprintf(source->record.name, sizeof(source->record.name), "%s", name);
	source->text = strndup(text, MAX_SOURCE_BYTES);

	pthread_mutex_lock(&lock);
	bool is_kept = source->text && array_push(&sources, source);
	pthread_mutex_unlock(&lock);
	if (!is_kept) {
		free(source->text);
		free(source);
		return NULL;
	}
	pq_spool_add(PQ_RECORD_SOURCE_FILE | PQ_RECORD_KEEP, &source->record,
		     sizeof(source->record), source->text, strlen(source->text) + 1);
	return source;
}

static void
destroy(struct profile *profile)
{
	free(profile->name);
	free(profile->lines.items);
	free(profile->points.items);
	free(profile->times);
	free(profile);
}

static void
make_room_for(struct profile *profile, uint32_t index)
{
	profile->slot_bytes =
		MAX(profile->slot_bytes,
		    sizeof(struct perfquery_slot) + (index + 1) * sizeof(struct perfquery_point));
}

struct profile *
profile_create(const char *kernel, const char *device, bool takes_turns, bool waits)
{
	struct profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return NULL;
	snprintf(profile->record.name, sizeof(profile->record.name), "%s", kernel);
	snprintf(profile->record.device, sizeof(profile->record.device), "%s", device);
	profile->takes_turns = takes_turns;
	profile->waits = waits;
	array_for_each(selector, &settings.selection.selectors) {
		if (!selector_matches(selector, kernel))
			continue;
		profile->modes |= 1u << selector->mode;
		profile->has_chosen_lines |= selector->ranges.count > 0;
	}
	make_room_for(profile, PERFQUERY_POINT_CALIBRATION);
	profile->name = strdup(kernel);
	if (profile->name && array_push(&profile->lines, (struct pq_watched_line){ 0 }) &&
	    array_push(&profile->points, (struct profile_point){ PERFQUERY_POINT_ELSEWHERE, 0 }))
		return profile;
	destroy(profile);
	return NULL;
}

bool
profile_add_point(struct profile *profile, uint32_t index, const struct source *source,
		  uint32_t line, const char *function, bool is_loose)
{
	struct pq_watched_line added = { .file = source->record.id, .line = line };
	struct profile_point point = { index, 0 };

	while (point.line < profile->lines.count &&
	       (profile->lines.items[point.line].line != line ||
		profile->lines.items[point.line].file != added.file))
		point.line++;
	snprintf(added.function, sizeof(added.function), "%s", function);
	if (point.line == profile->lines.count && !array_push(&profile->lines, added))
		return false;
	if (is_loose)
		profile->lines.items[point.line].flags |= PQ_RESULT_ESTIMATED;
	make_room_for(profile, index);
	return array_push(&profile->points, point);
}

struct profile *
profile_intern(struct profile *profile)
{
	size_t line_bytes = profile->lines.count * sizeof(struct pq_watched_line);
	uint64_t id = hash_bytes(0, &profile->record, sizeof(profile->record));

	id = hash_bytes(id, profile->lines.items, line_bytes);
	id = hash_bytes(id, profile->points.items,
			profile->points.count * sizeof(struct profile_point));
	profile->record.id = hash_u64(id, profile->waits);
	profile->total.kernel = profile->record.id;
	profile->times = calloc(profile->lines.count, sizeof(*profile->times));

	pthread_mutex_lock(&lock);
	struct profile **link = &profiles;
	while (*link && (*link)->record.id != profile->record.id)
		link = &(*link)->later;
	if (!*link && profile->times)
		*link = profile;
	struct profile *kept = *link;
	pthread_mutex_unlock(&lock);

	if (kept == profile)
		pq_spool_add(PQ_RECORD_WATCHED_KERNEL | PQ_RECORD_KEEP, &profile->record,
			     sizeof(profile->record), profile->lines.items, line_bytes);
	else
		destroy(profile);
	return kept;
}

struct profile *
profile_first(void)
{
	return profiles;
}
