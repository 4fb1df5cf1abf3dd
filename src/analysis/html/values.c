/* An engine's own values and the telemetry's counters, as tracks of the timeline. */
#include <math.h>

#include "analysis/html/parts.h"

#define MOST_TRACKS 64
#define MOST_POINTS 4096

struct point {
	uint64_t time_ns;
	double value;
};

struct track {
	struct call_value first;
	ARRAY_OF(struct point) points;
};

struct tracks {
	struct visitor visitor;
	struct track tracks[MOST_TRACKS];
	size_t count;
	bool lacks_tracks, lacks_points;
};

static int
compare_points(const void *left, const void *right)
{
	return ORDER(((const struct point *)left)->time_ns, ((const struct point *)right)->time_ns);
}

static void
sort_points(struct track *track)
{
	qsort(track->points.items, track->points.count, sizeof(struct point), compare_points);
}

/* Keeps the lowest and the highest point in each of some equal spans of time. */
static void
thin_out(struct track *track)
{
	struct point *points = track->points.items;
	size_t count = track->points.count, kept = 0;

	sort_points(track);

	uint64_t first_ns = points->time_ns;
	uint64_t step_ns = (points[count - 1].time_ns - first_ns) / (MOST_POINTS / 4) + 1;
	for (size_t at = 0; at < count;) {
		struct point low = points[at], high = low;
		uint64_t step = (low.time_ns - first_ns) / step_ns;

		for (; at < count && (points[at].time_ns - first_ns) / step_ns == step; at++) {
			low = points[at].value < low.value || isnan(low.value) ? points[at] : low;
			high = points[at].value > high.value || isnan(high.value) ? points[at]
										  : high;
		}
		points[kept++] = low.time_ns < high.time_ns ? low : high;
		if (low.time_ns != high.time_ns)
			points[kept++] = low.time_ns < high.time_ns ? high : low;
	}
	track->points.count = kept;
}

static int
add_value(void *state, const struct call_value *value)
{
	struct tracks *tracks = state;
	struct page *page = tracks->visitor.user;
	struct track *track = tracks->tracks;

	if (!page_find_frame(page, value->process, value->frame))
		return 0;
	while (track < tracks->tracks + tracks->count &&
	       (track->first.key != value->key || track->first.scope != value->scope ||
		track->first.process != value->process))
		track++;
	if (track == tracks->tracks + MOST_TRACKS) {
		tracks->lacks_tracks = true;
		return 0;
	}
	if (track == tracks->tracks + tracks->count)
		tracks->tracks[tracks->count++].first = *value;
	if (track->points.count == MOST_POINTS) {
		thin_out(track);
		tracks->lacks_points = true;
	}
	page->flags |= value->flags;
	return array_push(&track->points, (struct point){ value->start_ns, value->value })
		       ? 0
		       : -ENOMEM;
}

static void
write_track(struct page *page, struct track *track)
{
	struct json *json = page->json;
	char name[CALL_VALUE_NAME_BYTES];

	sort_points(track);
	json_begin(json, NULL, '{');
	json_text(json, "name", call_value_name_track(&track->first, name));
	json_text(json, "unit", track->first.unit);
	json_begin(json, "points", '[');
	array_for_each(point, &track->points) {
		json_begin(json, NULL, '[');
		json_cell(json, NULL, page_time(page, point->time_ns));
		json_cell(json, NULL,
			  isfinite(point->value) ? cell_real(point->value) : cell_null(NULL));
		json_end(json, ']');
	}
	json_end(json, ']');
	json_end(json, '}');
}

static int
end(void *state)
{
	struct tracks *tracks = state;
	struct page *page = tracks->visitor.user;

	json_begin(page->json, "tracks", '[');
	for (size_t i = 0; i < tracks->count; i++)
		write_track(page, &tracks->tracks[i]);
	json_end(page->json, ']');
	if (tracks->lacks_tracks)
		page_summarise(page,
			       "The timeline has the first %d of the engine's values. report "
			       "--format trace has them all.",
			       MOST_TRACKS);
	if (tracks->lacks_points)
		page_summarise(page,
			       "The tracks of the engine's values keep the lowest and the "
			       "highest point of each step. report --format trace has them all.");
	return 0;
}

static void
release(void *state)
{
	struct tracks *tracks = state;

	for (size_t i = 0; i < tracks->count; i++)
		free(tracks->tracks[i].points.items);
}

const struct view page_values = {
	.size_bytes = sizeof(struct tracks),
	.is_unranged = true,
	.value = add_value,
	.end = end,
	.release = release,
};
