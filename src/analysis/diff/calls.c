/*
 * Measures of frames and their calls. Each run gives one reading for each: a cost's mean a frame,
 * which has the stutters in it; its median, which stutters do not move; and its cost in the
 * quickest frames, which other programs disturb least. Each is taken scene by scene, and the scenes
 * weigh the same in every run, however long each lasted there.
 */
#include "analysis/diff/calls.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/calls/work.h"

#define BLOCKS 8

/* For a run too short to show how steady it is. */
#define UNKNOWN_ERROR 1.0

/* One frame cannot show that a counter is the same in all. */
#define ONE_FRAME_ERROR 0.02

/* What any call can cost more in a run in which other programs keep emptying the caches. */
#define COLD_CACHE_NS 5000

/* Start-up happens once in a run, and depends on caches and disks. */
#define LOADING_ERROR 0.15

/* A series that adds less than this to all runs cannot reach DIFF_LEAST_SHARE in a window. */
#define LEAST_SERIES_SHARE (DIFF_LEAST_SHARE / MAX_WINDOWS / 8)

/* Of the way from the quickest frames to it, a median may be off by this much. */
#define MEDIAN_SPREAD_SHARE 0.3

/* The quickest frames are this share of all. */
#define QUICK_SHARE 0.03

/* A function is no thing of its own if rows of its parts have this much of it. */
#define EXPLAINED_SHARE 0.8

#define NO_FRAME_REASON "a recording has no ordinary frame there"

/* Some matched scenes; or, if `frames` is set, those frames. */
struct extent {
	size_t first_scene, scene_count;
	struct view_range frames;
};

static struct stretch
part_of(struct stretch whole, size_t index, size_t parts)
{
	size_t start = whole.count * index / parts;

	return (struct stretch){ whole.first + start, whole.count * (index + 1) / parts - start };
}

/* NaN if none of the frames counts. */
static double
summarize(const struct measurer *measurer, const struct series_point *points,
	  struct stretch stretch, enum summary summary)
{
	size_t count = 0;
	double sum = 0;

	for (size_t i = stretch.first; i < stretch.first + stretch.count; i++) {
		if (!isnan(points[i].value))
			sum += measurer->scratch[count++] = points[i].value;
	}
	if (!count)
		return NAN;
	if (summary == SUMMARY_MEAN)
		return sum / (double)count;

	double value = quantile_of(measurer->scratch, count,
				   summary == SUMMARY_MEDIAN ? 0.5 : QUICK_SHARE);
	/* By nearest rank, as `report` has it. */
	return summary == SUMMARY_P99 ? measurer->scratch[(count * 99 + 99) / 100 - 1] : value;
}

/* Relative. Neighbouring frames are alike, so it comes from whole blocks of them. */
static double
get_error(const struct measurer *measurer, const struct series_point *points,
	  struct stretch stretch, const struct measure_label *label)
{
	double blocks[BLOCKS], mean;
	size_t count = 0;

	for (size_t i = 0; i < BLOCKS; i++) {
		blocks[count] =
			summarize(measurer, points, part_of(stretch, i, BLOCKS), label->summary);
		count += !isnan(blocks[count]);
	}
	if (label->role == ROLE_COUNT && count == 1)
		return label->is_exact ? 0 : ONE_FRAME_ERROR;
	if (label->role != ROLE_COUNT && (stretch.count < BLOCKS || count < BLOCKS / 2))
		return UNKNOWN_ERROR;

	double deviation = deviation_of(blocks, count, &mean);
	double error = mean > 0 ? deviation / sqrt((double)count) / mean : 0;
	if (label->summary != SUMMARY_MEDIAN)
		return error;

	/* Another program can delay most frames, but seldom all. */
	double quickest = summarize(measurer, points, stretch, SUMMARY_QUICKEST);
	double median = summarize(measurer, points, stretch, SUMMARY_MEDIAN);
	return median > 0 ? MAX(error, MEDIAN_SPREAD_SHARE * (1 - quickest / median)) : error;
}

static bool
is_of_stutters(const struct measure_label *label)
{
	return strcmp(label->metric, SERIES_STUTTERS) == 0;
}

/* Where runs can be set against each other, their errors are of no use. */
static bool
needs_errors(const struct measurer *measurer, const struct measure_label *label)
{
	if (is_of_stutters(label))
		return measurer->comparison->run_count == 2;
	return label->is_exact ? !measurer->table.matching.has_same_frames
			       : measurer->comparison->run_count == 2 || label->role == ROLE_COUNT;
}

static struct stretch
get_stretch(const struct run *run, const struct extent *extent, size_t scene)
{
	if (!extent->frames.is_set)
		return run->matched.items[scene].frames;

	size_t first = run_find_frame(run, extent->frames.first);
	return (struct stretch){ first, run_find_frame(run, extent->frames.last + 1) - first };
}

/* The slowest frames are those of the worst scene. Its value is NaN if a scene has none. */
static struct reading
read_run(const struct measurer *measurer, size_t run, const struct extent *extent,
	 struct measure *measure)
{
	const struct series_point *points = measurer->points + run * measurer->stride;
	const struct matching *matching = &measurer->table.matching;
	const struct measure_label *label = &measure->label;
	double value = 0, error = 0;

	for (size_t i = extent->first_scene; i < extent->first_scene + extent->scene_count; i++) {
		const struct stretch stretch = get_stretch(&matching->runs[run], extent, i);
		bool takes_worst = label->summary == SUMMARY_P99;
		double own = summarize(measurer, points, stretch, label->summary) *
			     (extent->scene_count > 1 && !takes_worst ? matching->weights[i] : 1);

		if (isnan(own))
			return (struct reading){ NAN };
		for (size_t at = stretch.first; at < stretch.first + stretch.count; at++)
			measure->flags |= points[at].flags;
		if (takes_worst && own <= value)
			continue;
		if (takes_worst)
			value = error = 0;
		value += own;
		if (needs_errors(measurer, label))
			error = hypot(error, own * get_error(measurer, points, stretch, label));
	}
	error = value > 0 ? error / value : 0;
	if (label->role != ROLE_COUNT)
		error = value > COLD_CACHE_NS ? hypot(error, COLD_CACHE_NS / value) : UNKNOWN_ERROR;
	return (struct reading){ value, error };
}

void
measurer_expand(struct measurer *measurer, const struct series *series)
{
	for (size_t run = 0; run < measurer->comparison->run_count; run++)
		series_expand(&measurer->table, series, run,
			      measurer->points + run * measurer->stride);
}

/* A time that was not measured must not pass for one that has gone. */
static const char *
find_unknown(const struct measurer *measurer, const struct series *series)
{
	const struct series *gpu = series_find_total(&measurer->table, "gpu_ns");

	for (size_t run = 0; run < measurer->comparison->run_count; run++) {
		if (series->label.clock == MEASURE_GPU && (!gpu || !gpu->runs[run].count))
			return "a recording has no GPU times";
		if (series->is_always_there && !series->runs[run].count && !series->unknown)
			return "a recording has not measured it";
	}
	return series->unknown;
}

/* Of the series last expanded. NULL if memory ran out. */
static struct measure *
add_measure(struct measurer *measurer, const struct series *series, struct measure_label label,
	    const struct extent *extent)
{
	static const char *const starts[] = { "", "median_", "quickest_", "p99_" };
	struct comparison *comparison = measurer->comparison;
	char metric[NAME_LIST_NAME_BYTES];

	snprintf(metric, sizeof(metric), "%s%s", starts[label.summary], label.metric);
	label.metric = label.summary ? comparison_keep(comparison, metric) : label.metric;

	struct measure *measure = comparison_add(comparison, &label);
	if (!measure)
		return NULL;
	if (call_is_sum_estimated((uint64_t)series->sum,
				  (uint64_t)(series->doubts_ns[0] + series->doubts_ns[1]))) {
		measure->flags = PQ_RESULT_ESTIMATED;
		for (size_t side = 0; side < 2; side++)
			measure->doubts[side] =
				series->doubts_ns[side] / MAX(measurer->frame_counts[side], 1);
	}
	measure->unknown = find_unknown(measurer, series);
	for (size_t run = 0; run < comparison->run_count; run++) {
		struct reading reading = read_run(measurer, run, extent, measure);

		if (!isnan(reading.value))
			measure->readings[run] = reading;
		else if (!measure->unknown)
			measure->unknown = series->is_sparse
						   ? "a recording has not measured it there"
						   : NO_FRAME_REASON;
		measure->is_hidden |= isnan(reading.value) && label.role > ROLE_COUNT;
	}
	return measure;
}

static struct measure *
add_overall(struct measurer *measurer, const struct series *series, enum summary summary)
{
	struct measure_label label = series->label;

	label.summary = summary;
	label.role = summary == SUMMARY_P99 ? ROLE_TAIL : label.role;
	return add_measure(measurer, series, label,
			   &(struct extent){ 0, measurer->table.matching.scene_count });
}

struct measure *
measurer_add_window(struct measurer *measurer, const struct series *series,
		    struct view_range frames)
{
	struct measure_label label = series->label;

	label.summary = SUMMARY_MEDIAN;
	label.frames = frames;
	label.role = label.role == ROLE_TOTAL ? ROLE_STRETCH : label.role;
	return add_measure(measurer, series, label, &(struct extent){ 0, 1, frames });
}

static struct measure_label
label_scene(const struct measurer *measurer, const struct series *series, size_t index)
{
	uint32_t number = measurer->table.matching.runs[0].matched.items[index].number;
	struct measure_label label = series->label;
	char name[32];

	snprintf(name, sizeof(name), "scene %" PRIu32, number);
	label.name = comparison_keep(measurer->comparison, name);
	label.scene = (struct view_range){ true, number, number };
	return label;
}

/* Of the series last expanded, if there are several scenes. */
static void
add_scenes(struct measurer *measurer, const struct series *series)
{
	size_t count = measurer->table.matching.scene_count;

	for (size_t i = 0; count > 1 && i < count; i++) {
		struct measure_label label = label_scene(measurer, series, i);

		label.role = ROLE_STRETCH;
		for (label.summary = SUMMARY_MEAN; label.summary <= SUMMARY_QUICKEST;
		     label.summary++)
			add_measure(measurer, series, label, &(struct extent){ i, 1 });
	}
}

static void
hide_if_small(const struct measurer *measurer, struct measure *measure, const struct measure *whole)
{
	if (!measure)
		return;

	double size = measure_get_size(measurer->comparison, measure);
	if (whole)
		measure->is_hidden |=
			size < DIFF_LEAST_SHARE * measure_get_size(measurer->comparison, whole);
	measure->is_hidden |=
		size == 0 && !(measure->unknown && measure->label.clock == MEASURE_WALL &&
			       measure->label.role == ROLE_TOTAL);
}

static bool
is_on_one_side(const struct measurer *measurer, const struct series *series)
{
	size_t counts[2] = { 0 };

	for (size_t run = 0; run < measurer->comparison->run_count; run++)
		counts[run >= measurer->comparison->request->counts[0]] += series->runs[run].count;
	return !counts[0] || !counts[1];
}

/* Below a hundred frames the 99th percentile is the longest, which grows with their number. */
static bool
has_like_tails(const struct measurer *measurer)
{
	const struct matching *matching = &measurer->table.matching;

	for (size_t run = 0; !matching->has_same_frames && run < measurer->comparison->run_count;
	     run++) {
		array_for_each(scene, &matching->runs[run].matched) {
			if (scene->frames.count < 100)
				return false;
		}
	}
	return true;
}

static void
add_family(struct measurer *measurer, struct series *series)
{
	const struct measure_label *label = &series->label;
	struct family *whole = &measurer->wholes[label->clock];
	struct family family = { series };
	bool is_total = label->role == ROLE_TOTAL;
	bool has_only_mean = measurer->stride < LEAST_WINDOW_FRAMES ||
			     label->clock == MEASURE_BUSY ||
			     (!is_total && is_on_one_side(measurer, series));

	if (whole->series && series->sum < LEAST_SERIES_SHARE * whole->series->sum)
		return;
	measurer_expand(measurer, series);
	for (enum summary summary = SUMMARY_MEAN;
	     summary <= (has_only_mean ? SUMMARY_MEAN : SUMMARY_QUICKEST); summary++) {
		family.overall[summary] = add_overall(measurer, series, summary);
		hide_if_small(measurer, family.overall[summary], whole->overall[summary]);
	}
	for (size_t i = 0; !has_only_mean && i < measurer->window_count; i++) {
		family.windows[i] =
			measurer_add_window(measurer, series, windows_get_frames(measurer, i));
		hide_if_small(measurer, family.windows[i], whole->windows[i]);
	}
	if (is_total && label->clock == MEASURE_WALL && !has_only_mean && has_like_tails(measurer))
		add_overall(measurer, series, SUMMARY_P99);
	if (is_total && label->clock != MEASURE_BUSY && family.overall[0] &&
	    !family.overall[0]->is_hidden)
		add_scenes(measurer, series);
	if (is_total)
		*whole = family;
	if (series->function && family.overall[0] && !family.overall[0]->is_hidden)
		series->function->shown_parts_sum += series->sum;
	measurer->comparison->failed |= !array_push(&measurer->families, family);
}

/* As a number in as many frames as a run has before. They come by chance, as in Poisson's law. */
static void
count_stutters(const struct measurer *measurer, struct measure *measure)
{
	const struct comparison *comparison = measurer->comparison;
	const size_t *counts = comparison->request->counts;
	const double *frames = measurer->frame_counts;

	for (size_t run = 0; run < comparison->run_count; run++) {
		struct reading *reading = &measure->readings[run];

		if (reading->value > 0)
			reading->error = MAX(reading->error,
					     1 / sqrt(reading->value * frames[run >= counts[0]]));
		reading->value *= frames[0] / (double)counts[0];
	}
}

/* A counter that is the same in every frame has no noise either. */
static void
note_if_exact(const struct measurer *measurer, struct measure *measure)
{
	if (measure->label.is_exact || measure->label.is_cost)
		return;
	measure->label.is_exact = true;
	for (size_t run = 0; run < measurer->comparison->run_count; run++)
		measure->label.is_exact &= measure->readings[run].error < 1e-9;
}

/* A scene gets a row of its own unless all runs agree there, since others would dilute it. */
static void
add_count(struct measurer *measurer, const struct series *series)
{
	size_t count = measurer->table.matching.scene_count;

	measurer_expand(measurer, series);

	struct measure *measure = add_overall(measurer, series, SUMMARY_MEAN);
	if (measure && is_of_stutters(&series->label)) {
		count_stutters(measurer, measure);
		return;
	}
	if (measure)
		note_if_exact(measurer, measure);
	for (size_t i = 0; count > 1 && i < count; i++) {
		measure = add_measure(measurer, series, label_scene(measurer, series, i),
				      &(struct extent){ i, 1 });
		if (!measure)
			return;
		note_if_exact(measurer, measure);
		measure->is_hidden = true;
		for (size_t run = 1; !measure->unknown && run < measurer->comparison->run_count;
		     run++)
			measure->is_hidden &=
				measure->readings[run].value == measure->readings[0].value;
	}
}

/* The sum over each run's frames that lead to the matched scenes. */
static struct measure *
add_loading(struct measurer *measurer, const struct series *series)
{
	struct measure_label label = series->label;

	label.name = "start-up and loading";
	label.role = ROLE_LOADING;

	struct measure *measure = comparison_add(measurer->comparison, &label);
	for (size_t i = 0; measure && i < measurer->comparison->run_count; i++) {
		const struct run *run = &measurer->table.matching.runs[i];
		size_t next = 0;

		measure->readings[i].error = label.is_cost ? LOADING_ERROR : 0;
		array_for_each(point, &series->runs[i]) {
			const struct stretch *loading = run->loading.items;

			while (next < run->loading.count &&
			       point->frame >= loading[next].first + loading[next].count)
				next++;
			if (next == run->loading.count || point->frame < loading[next].first)
				continue;
			measure->readings[i].value += point->value;
			if (label.is_cost && !run->frames.items[point->frame].is_ordinary)
				measure->flags = PQ_RESULT_ESTIMATED;
		}
	}
	if (measure)
		measure->unknown = series->unknown;
	return measure;
}

/* A light frame times a small upload only with the work around it. It has not come or gone. */
static void
describe_untimed(const struct comparison *comparison, const struct series *upload,
		 struct measure *measure)
{
	bool is_before = measure->change.before == 0;

	if (!upload->runs[is_before ? 0 : comparison->run_count - 1].count)
		return;
	measure->note = is_before ? "was too small to time" : "is too small to time";
	measure->flags |= PQ_RESULT_ESTIMATED;
}

static void
describe_family(struct measurer *measurer, const struct family *family)
{
	const struct series *series = family->series;
	const struct measure *described = NULL;

	array_for_each(each, &measurer->comparison->measures) {
		struct measure *measure = *each;

		if (measure->label.name != series->label.name || measure->is_hidden)
			continue;
		if (series->shown_parts_sum > 0 && measure->label.role == ROLE_PART)
			measure->label.role = ROLE_SUM;
		measure->is_explained = series->shown_parts_sum > EXPLAINED_SHARE * series->sum;
		if (series->upload && measure->is_one_sided && measure->label.clock == MEASURE_GPU)
			describe_untimed(measurer->comparison, series->upload, measure);
		if (described) {
			measure->shader_label = described->shader_label;
			measure->source_diff = described->source_diff;
			measure->note = described->note;
		} else if (series->label.shader) {
			measure_describe_shader(measurer->comparison, measure,
						series->label.shader);
			described = measure;
		}
	}
}

static void
measure_all(struct measurer *measurer)
{
	struct comparison *comparison = measurer->comparison;
	const struct series_table *table = &measurer->table;
	static const char *const of_loading[] = { "cpu_ns", "compiles" };
	double least_ns = DIFF_LEAST_SHARE * series_find_total(table, "cpu_ns")->sum /
			  (double)comparison->run_count;

	array_for_each(series, &table->all) {
		if ((*series)->label.role == ROLE_TOTAL)
			add_family(measurer, *series);
	}
	array_for_each(series, &table->all) {
		if ((*series)->label.role == ROLE_COUNT && !(*series)->unknown)
			add_count(measurer, *series);
		else if ((*series)->label.role > ROLE_COUNT)
			add_family(measurer, *series);
	}
	for (size_t i = 0; i < ARRAY_SIZE(of_loading); i++) {
		struct measure *measure =
			add_loading(measurer, series_find_total(table, of_loading[i]));

		if (measure)
			measure->is_hidden =
				measure->unknown ||
				measure_get_size(comparison, measure) <= (i ? 0 : least_ns);
	}
	if (comparison->failed)
		return;
	comparison_judge_all(comparison);
	array_for_each(family, &measurer->families) {
		windows_choose(measurer, family);
		describe_family(measurer, family);
	}
}

bool
diff_is_frame_metric(const char *name)
{
	return work_find(name) < WORK_KIND_COUNT ||
	       oa_words_include("frame_p50 frame_p99 loading " SERIES_STUTTERS, name);
}

static void
add_named(struct measurer *measurer, const char *name)
{
	const struct series_table *table = &measurer->table;
	const struct series *time = series_find_total(table, "cpu_ns");

	if (strcasecmp(name, "loading") == 0) {
		add_loading(measurer, time);
	} else if (strcasecmp(name, SERIES_STUTTERS) == 0) {
		add_count(measurer, series_find_total(table, SERIES_STUTTERS));
	} else if (work_find(name) < WORK_KIND_COUNT) {
		add_count(measurer, series_find_total(table, work_get_name(work_find(name))));
	} else if (!diff_is_frame_metric(name)) {
		add_count(measurer, series_find_total(table, name));
	} else {
		measurer_expand(measurer, time);
		add_overall(measurer, time,
			    strcasecmp(name, "frame_p50") == 0 ? SUMMARY_MEDIAN : SUMMARY_P99);
	}
}

/* A name may be given twice. */
static void
measure_named(struct measurer *measurer)
{
	struct comparison *comparison = measurer->comparison;
	const char *rest = measurer->table.counters;

	for (char name[NAME_LIST_NAME_BYTES]; name_list_next(&rest, name);)
		add_named(measurer, name);
	array_for_each(each, &comparison->measures) {
		struct measure_label *label = &(*each)->label;

		label->is_named = true;
		for (struct measure **other = comparison->measures.items; other < each; other++)
			(*each)->is_hidden |= strcmp((*other)->label.name, label->name) == 0 &&
					      strcmp((*other)->label.metric, label->metric) == 0;
	}
	comparison_judge_all(comparison);
}

static bool
prepare(struct measurer *measurer)
{
	const struct matching *matching = &measurer->table.matching;
	uint64_t windows =
		(matching->frames.last - matching->frames.first + 1) / LEAST_WINDOW_FRAMES;

	if (matching->is_in_step && (measurer->table.parts & SERIES_OBJECTS) && windows > 1)
		measurer->window_count = MIN(windows, MAX_WINDOWS);
	measurer->stride = 1;
	for (size_t run = 0; run < measurer->comparison->run_count; run++) {
		size_t side = run >= measurer->comparison->request->counts[DIFF_BEFORE];

		measurer->stride = MAX(measurer->stride, matching->runs[run].frames.count);
		array_for_each(frame, &matching->runs[run].frames)
			measurer->frame_counts[side] += frame->is_compared && frame->is_ordinary;
	}
	measurer->points = calloc(measurer->stride * measurer->comparison->run_count,
				  sizeof(*measurer->points));
	measurer->scratch = calloc(measurer->stride, sizeof(*measurer->scratch));
	measurer->comparison->failed |= !measurer->points || !measurer->scratch;
	if (matching->frames.is_set)
		comparison_note(measurer->comparison, "frames", "%" PRIu64 "-%" PRIu64,
				matching->frames.first, matching->frames.last);
	comparison_note(measurer->comparison, "per", "frame");
	return !measurer->comparison->failed;
}

static unsigned int
choose_parts(const char *by)
{
	if (!by || strcmp(by, "frame") == 0)
		return SERIES_FUNCTIONS | SERIES_OBJECTS | SERIES_SHADERS;
	if (strcmp(by, "pass") == 0)
		return SERIES_PASSES;
	return strcmp(by, "shader") == 0 ? SERIES_SHADERS : SERIES_FUNCTIONS;
}

int
diff_measure_calls(struct comparison *comparison, const char *by)
{
	const char *names = comparison->request->selection.counters;
	struct measurer measurer = { comparison,
				     { comparison, names ? 0 : choose_parts(by), names },
				     .shows_every_window = by && strcmp(by, "frame") == 0 };

	int ret = series_read(&measurer.table);
	if (!ret && prepare(&measurer))
		(names ? measure_named : measure_all)(&measurer);
	free(measurer.points);
	free(measurer.scratch);
	free(measurer.families.items);
	series_release(&measurer.table);
	return ret;
}
