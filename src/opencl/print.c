#include "opencl/print.h"

#include <inttypes.h>

#include "opencl/layer.h"

/* The log of threads waits in a temporary file, which must not fill the disk. */
#define MOST_LOG_BYTES (256L << 20)

static void
log_known(FILE *log, const char *name, uint32_t value, bool is_mask)
{
	if (value == PERFQUERY_UNKNOWN && !is_mask)
		fprintf(log, " %s=null", name);
	else
		fprintf(log, is_mask ? " %s=0x%x" : " %s=%u", name, value);
}

/* The lanes of one hardware thread read the clock together. */
static bool
same_thread(const struct perfquery_slot *a, const struct perfquery_slot *b)
{
	return b && a->simd_width != PERFQUERY_UNKNOWN && a->prolog == b->prolog &&
	       a->thread == b->thread && a->eu == b->eu && a->subslice == b->subslice &&
	       a->slice == b->slice;
}

static void
log_thread(const struct sample *sample, size_t first, size_t end, struct pq_line_time *scratch)
{
	const struct profile *profile = sample->profile;
	const struct perfquery_slot *slot = sample_get_slot(sample, first);
	size_t count = profile->lines.count;
	uint64_t least[3] = { UINT64_MAX, UINT64_MAX, UINT64_MAX }, most[3] = { 0 }, epilog = 0;
	FILE *log = profile->thread_log;

	memset(scratch, 0, count * sizeof(*scratch));
	for (size_t i = first; i < end; i++) {
		const struct perfquery_slot *lane = sample_get_slot(sample, i);

		for (size_t axis = 0; axis < 3; axis++) {
			least[axis] = MIN(least[axis], lane->global_id[axis]);
			most[axis] = MAX(most[axis], lane->global_id[axis]);
		}
		epilog = MAX(epilog, lane->epilog);
		sample_read_slot(sample, lane, scratch + count);
		line_times_add(scratch, scratch + count, count);
	}

	fprintf(log, "launch=%" PRIu64, profile->launch_count);
	for (size_t axis = 0; axis < 3; axis++)
		fprintf(log, " %c=%" PRIu64 "-%" PRIu64, "xyz"[axis], least[axis], most[axis]);
	log_known(log, "simd", slot->simd_width, false);
	log_known(log, "mask", slot->dispatch_mask, slot->simd_width != PERFQUERY_UNKNOWN);
	log_known(log, "thread", slot->thread, false);
	log_known(log, "eu", slot->eu, false);
	log_known(log, "subslice", slot->subslice, false);
	log_known(log, "slice", slot->slice, false);
	fprintf(log, " prolog=%" PRIu64 " epilog=%" PRIu64, slot->prolog, epilog);
	for (size_t i = 1; i < count; i++) {
		fprintf(log, " L%u=", profile->lines.items[i].line);
		if (scratch[i].reached)
			fprintf(log, "%.0f",
				MAX(scratch[i].timestamps, 0) / (double)scratch[i].reached);
		else
			fputs("null", log);
	}
	fputc('\n', log);
}

static void
log_threads(const struct sample *sample)
{
	struct profile *profile = sample->profile;
	struct pq_line_time *scratch = calloc(2 * profile->lines.count, sizeof(*scratch));

	if (!profile->thread_log)
		profile->thread_log = tmpfile();
	if (!scratch || !profile->thread_log || ftell(profile->thread_log) > MOST_LOG_BYTES) {
		layer_say("the log of %s's threads has no room for all launches", profile->name);
		free(scratch);
		return;
	}
	for (size_t first = 0, end; first < sample->plan.slot_count; first = end) {
		const struct perfquery_slot *slot = sample_get_slot(sample, first);

		end = first + 1;
		while (slot && end < sample->plan.slot_count &&
		       same_thread(slot, sample_get_slot(sample, end)))
			end++;
		if (slot)
			log_thread(sample, first, end, scratch);
	}
	fflush(profile->thread_log);
	free(scratch);
}

void
print_add_launch(const struct sample *sample, const struct pq_line_time *totals)
{
	struct profile *profile = sample->profile;

	if (profile->modes & 1u << PRINT_THREADS && sample->header.timed_items)
		log_threads(sample);
	line_times_add(profile->times, totals, profile->lines.count);
	profile->total.items += sample->header.items;
	profile->total.timed_items += sample->header.timed_items;
	profile->total.point_cycles +=
		sample->header.point_cycles * (double)sample->header.timed_items;
	profile->launch_count++;
}

static void
print_heading(const struct profile *profile)
{
	const struct pq_line_times *total = &profile->total;
	uint64_t discarded = 0;

	for (size_t i = 0; i < profile->lines.count; i++)
		discarded += profile->times[i].discarded;
	printf("Kernel %s on %s\nLaunches: %" PRIu64 ". Work-items: %" PRIu64 ", of which %" PRIu64
	       " were timed.\n",
	       profile->name, profile->record.device, profile->launch_count, total->items,
	       total->timed_items);
	if (total->timed_items)
		printf("Timestamps are cycles since a work-item began, less %.0f for each watch "
		       "point passed.\n",
		       total->point_cycles / (double)total->timed_items);
	if (discarded)
		printf("Intervals left out for impossible clock values: %" PRIu64 ".\n", discarded);
}

static void
print_figures(const struct pq_line_time *time)
{
	if (!time)
		printf("%12s %10s", "", "");
	else if (!time->reached)
		printf("%12s %10d", "null", 0);
	else
		printf("%12.0f %10" PRIu64, MAX(time->timestamps, 0) / (double)time->reached,
		       time->reached);
}

static void
print_lines(const struct profile *profile)
{
	printf("%6s %12s %10s  %s\n", "line", "timestamp", "threads", "function");
	for (size_t i = 1; i < profile->lines.count; i++) {
		printf("%6u ", profile->lines.items[i].line);
		print_figures(&profile->times[i]);
		printf("  %s\n", profile->lines.items[i].function);
	}
}

static void
print_source(const struct profile *profile, const struct source *source)
{
	const char *text = source->text;

	printf("%6s %12s %10s  %s\n", "line", "timestamp", "threads", source->record.name);
	for (uint32_t number = 1; *text; number++) {
		const struct pq_line_time *time = NULL;
		size_t length = strcspn(text, "\n");

		array_for_each(line, &profile->lines) {
			if (line->line == number && line->file == source->record.id)
				time = &profile->times[line - profile->lines.items];
		}
		printf("%6u ", number);
		print_figures(time);
		printf("  %.*s\n", (int)length, text);
		text += length + (text[length] != '\0');
	}
}

static void
print_listing(const struct profile *profile)
{
	const struct pq_watched_line *lines = profile->lines.items;

	for (size_t i = 1; i < profile->lines.count; i++) {
		size_t first = 1;

		while (lines[first].file != lines[i].file)
			first++;
		if (first == i)
			print_source(profile, source_find(lines[i].file));
	}
}

static void
print_log(FILE *log)
{
	char block[4096];

	rewind(log);
	for (size_t size; (size = fread(block, 1, sizeof(block), log));)
		fwrite(block, 1, size, stdout);
}

void
print_profiles(void)
{
	for (const struct profile *profile = profile_first(); profile; profile = profile->later) {
		if (!profile->launch_count || !(profile->modes & ~(1u << PRINT_NOTHING)))
			continue;
		print_heading(profile);
		if (profile->modes & 1u << PRINT_LINES)
			print_lines(profile);
		if (profile->modes & 1u << PRINT_LISTING)
			print_listing(profile);
		if (profile->thread_log)
			print_log(profile->thread_log);
	}
	fflush(stdout);
}
