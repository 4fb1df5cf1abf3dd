#include "perfquery/stream/stream.h"

#include <poll.h>
#include <unistd.h>

#include "oa-metrics/wrap.h"
#include "perfquery/oa/open.h"
#include "perfquery/oa/walker.h"
#include "perfquery/result-private.h"
#include "perfquery/stream/clock.h"

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(PQ_HW_CONTEXT_IDLE == OA_NO_CONTEXT && PQ_HW_CONTEXT_UNKNOWN == OA_UNKNOWN_CONTEXT,
	       "ids are passed on as they are");

#define DEFAULT_PERIOD_NS NS_PER_MS
#define LONGEST_PERIOD_NS (100 * NS_PER_MS)
#define MEDIA_DELAY_NS (10 * NS_PER_MS) /* twice the kernel's time to notice a report */
#define READ_BYTES 131072

/* Waiting is counted in naps and not by the clock, so a stopped process does not time out. */
#define NAP_MS 20
#define MAX_NAPS 100

/* How late a report may be read, and how far apart the clocks may seem. */
#define DELIVERY_NS (200 * NS_PER_MS)
#define CLOCK_SLACK_NS (2 * NS_PER_MS)
#define CLOCK_PERIOD_NS NS_PER_S

struct row {
	uint32_t context, flags;
	uint32_t context_flags; /* these do not hold for the sum of all rows */
	struct oa_raw raw;
};

struct interval {
	uint32_t flags;		   /* of every row */
	ARRAY_OF(struct row) rows; /* in order of first appearance */
};

struct pq_stream {
	struct pq_device *device;
	const struct pq_metric_set *set;
	int fd;
	int error; /* that ended it */
	uint64_t period_ticks;
	uint64_t report_count;
	struct pq_walker walker;
	struct interval open, ended; /* the one being summed, and the one last read */
	uint64_t drained_ns;	     /* when the previous drain began */
	uint64_t last_floor_ns;	     /* about the earliest that the walker's last report can be */
	struct pq_clock_point clock;
	bool is_clock_wrong;
	int (*tap)(void *user, const struct pq_kernel_reports *reports);
	void *tap_user;
	uint8_t buffer[READ_BYTES];
};

static uint64_t
to_ticks(const struct pq_stream *stream, uint64_t ns)
{
	return scale_u64(ns, stream->device->gpu.timestamp_hz, NS_PER_S);
}

static int
end_stream(struct pq_stream *stream, int error, const char *cause)
{
	stream->error = error;
	return pq_fail(stream->device->context, error,
		       "the OA stream of %s has ended: %s; was the GPU unplugged or reset?",
		       stream->device->pci_address, cause);
}

/* NULL if memory ran out. */
static struct row *
obtain_row(struct interval *interval, uint32_t context)
{
	array_for_each(row, &interval->rows) {
		if (row->context == context)
			return row;
	}
	return array_push(&interval->rows, (struct row){ context })
		       ? &interval->rows.items[interval->rows.count - 1]
		       : NULL;
}

static bool
add_run(struct pq_stream *stream, const struct pq_run *run)
{
	struct interval *open = &stream->open;

	/* Any context may have run in a gap. */
	open->flags |= run->flags & PQ_RESULT_REPORTS_LOST;
	if (!run->block.count || pq_run_is_long_gap(run))
		return true;

	struct row *row = obtain_row(open, run->context);
	if (!row)
		return false;
	row->flags |= run->flags;
	row->context_flags |= pq_walker_get_context_flags(&stream->walker, run);
	pq_walker_add_run(&stream->walker, run, &row->raw);
	if (!pq_run_displaces_compute(run))
		return true;
	row = obtain_row(open, run->contexts[PQ_OA_COMPUTE]);
	if (row)
		row->context_flags |= PQ_RESULT_INCOMPLETE;
	return row;
}

static int
take_reports(struct pq_stream *stream, const struct pq_kernel_reports *reports)
{
	uint64_t passed_ns = monotonic_ns() - stream->last_floor_ns + DELIVERY_NS;
	const struct pq_walker_bounds bounds = { 0, stream->walker.ticks +
							    to_ticks(stream, passed_ns) };
	struct pq_run run;

	if (reports->lost) {
		pq_walker_note_loss(&stream->walker, reports->count);
		stream->open.flags |= PQ_RESULT_REPORTS_LOST;
	}
	for (size_t done = 0; done < reports->count; done += pq_run_get_report_count(&run)) {
		if (!pq_walker_step(&stream->walker, reports->first + done * reports->stride_bytes,
				    reports->stride_bytes, reports->count - done, &bounds, &run))
			stream->open.flags |= PQ_RESULT_REPORTS_LOST;
		else if (!add_run(stream, &run))
			return pq_fail_memory(stream->device->context);
	}
	stream->report_count += reports->count;
	return stream->tap ? stream->tap(stream->tap_user, reports) : 0;
}

/*
 * A report that has just come was written since the drain before. If the command streamer's clock
 * says otherwise, reports tick at another rate than we take them to, and every time is off.
 */
static void
check_clock(struct pq_stream *stream)
{
	uint64_t now_ns = monotonic_ns();

	/* The media unit's timestamp is another than the render engine's. */
	if (stream->walker.format->is_media || (now_ns - stream->clock.cpu_ns > CLOCK_PERIOD_NS &&
						pq_clock_correlate(stream->device, &stream->clock)))
		return;

	uint64_t latest_ns = now_ns + CLOCK_SLACK_NS + stream->clock.uncertainty_ns;
	uint32_t age_ticks = oa_project(stream->clock.report_ticks, stream->clock.cpu_ns, latest_ns,
					stream->device->gpu.timestamp_hz, NS_PER_S) -
			     stream->walker.ticks;
	stream->is_clock_wrong =
		age_ticks > to_ticks(stream, latest_ns - stream->drained_ns + DELIVERY_NS);
	if (stream->is_clock_wrong)
		stream->open.flags |= PQ_RESULT_IMPLAUSIBLE;
}

int
pq_stream_drain(struct pq_stream *stream)
{
	uint64_t start_ns = monotonic_ns(), old_ticks = stream->walker.ticks;
	bool saw_loss = false;

	while (!stream->error) {
		struct pq_kernel_reports reports;
		int ret = stream->device->kernel->read_stream(stream->fd, stream->walker.format,
							      stream->buffer, READ_BYTES, &reports);

		if (ret == -EAGAIN)
			break;
		if (ret)
			return end_stream(stream, ret, strerror(-ret));
		saw_loss |= reports.lost;
		stream->error = take_reports(stream, &reports);
		if (!reports.lost && (reports.count + 2) * reports.stride_bytes <= READ_BYTES)
			break;
	}
	if (saw_loss)
		pq_walker_note_loss(&stream->walker, 0);
	/* After an overflow, the last report may be an old one. */
	if (stream->walker.ticks != old_ticks && !saw_loss)
		check_clock(stream);
	if (stream->walker.ticks != old_ticks)
		stream->last_floor_ns = stream->drained_ns;
	stream->drained_ns = start_ns;
	return stream->error;
}

/* Whether a report from after @now has come. There had been @old_count by then. */
static bool
is_current(const struct pq_stream *stream, uint64_t old_count, const struct pq_clock_point *now)
{
	uint32_t ahead = stream->walker.ticks - now->report_ticks;

	if (stream->report_count == old_count)
		return false;
	/* The media unit's timestamp is another than the render engine's. */
	if (stream->walker.format->is_media || stream->is_clock_wrong)
		return monotonic_ns() - now->cpu_ns >
		       pq_stream_get_period_ns(stream) + MEDIA_DELAY_NS;
	return ahead <= INT32_MAX;
}

int
pq_stream_sync(struct pq_stream *stream)
{
	struct pollfd readable = { .fd = stream->fd, .events = POLLIN };
	struct pq_clock_point now;

	if (pq_stream_drain(stream))
		return stream->error;

	uint64_t old_count = stream->report_count;
	int ret = pq_clock_correlate(stream->device, &now);
	if (ret)
		return end_stream(stream, ret, strerror(-ret));
	for (unsigned int naps = 0; naps < MAX_NAPS;) {
		uint64_t count = stream->report_count;

		/* Readable and yet empty, as after an unplug, must not spin. */
		if (poll(&readable, 1, NAP_MS) > 0 && !(readable.revents & POLLIN))
			poll(NULL, 0, NAP_MS);
		if (pq_stream_drain(stream))
			return stream->error;
		if (is_current(stream, old_count, &now))
			return 0;
		/* Reports that never catch up show that we have misjudged the clocks. */
		naps += stream->report_count == count ||
			monotonic_ns() - now.cpu_ns > NAP_MS * NS_PER_MS * MAX_NAPS;
	}
	return end_stream(stream, -ETIMEDOUT, "no current sample has come for two seconds");
}

static int
check_options(struct pq_device *device, const struct pq_stream_options *given,
	      struct pq_stream_options *options)
{
	if (pq_copy_options(device->context, "stream", options, sizeof(*options), given))
		return -EINVAL;
	if (!options->set || options->set->catalog != device->catalog)
		return pq_fail(device->context, -EINVAL, "a stream needs a set of its own device");
	if (!options->set->linked.uuid[0])
		return pq_fail(device->context, -EINVAL,
			       "set %s is read from each context's registers, so it cannot be "
			       "sampled for the whole GPU",
			       options->set->info.name);
	if (!options->period_ns)
		options->period_ns = DEFAULT_PERIOD_NS;
	options->period_ns = MIN(options->period_ns, LONGEST_PERIOD_NS);
	return 0;
}

static int
start(struct pq_device *device, const struct pq_metric_set *set, uint64_t period_ticks, int fd,
      struct pq_stream **out)
{
	struct pq_stream *stream = calloc(1, sizeof(*stream));

	if (!stream) {
		close(fd);
		return pq_fail_memory(device->context);
	}
	stream->device = device;
	stream->set = set;
	stream->fd = fd;
	stream->period_ticks = period_ticks;
	stream->drained_ns = stream->last_floor_ns = monotonic_ns();
	pq_walker_init(&stream->walker, &device->gpu,
		       oa_gpu_get_format(&device->gpu, set->linked.format), true);

	int ret = pq_stream_sync(stream);
	if (ret) {
		pq_stream_close(stream);
		return ret;
	}
	stream->open.flags = stream->open.rows.count = 0;
	*out = stream;
	return 0;
}

static int
open_stream(struct pq_device *device, const struct pq_stream_options *given, bool is_optional,
	    struct pq_stream **out)
{
	struct pq_stream_options options;

	int ret = check_options(device, given, &options);
	if (ret)
		return ret;

	struct pq_oa_request request = { options.set, .period_ns = options.period_ns, is_optional,
					 .wake_period_ns = options.wake_period_ns };
	int fd = pq_oa_open(device, &request);
	return fd < 0 ? fd : start(device, options.set, request.period_ticks, fd, out);
}

int
pq_stream_open(struct pq_device *device, const struct pq_stream_options *options,
	       struct pq_stream **out)
{
	return open_stream(device, options, false, out);
}

int
pq_stream_try_open(struct pq_device *device, const struct pq_stream_options *options,
		   struct pq_stream **out)
{
	return open_stream(device, options, true, out);
}

void
pq_stream_close(struct pq_stream *stream)
{
	if (!stream)
		return;
	close(stream->fd);
	free(stream->open.rows.items);
	free(stream->ended.rows.items);
	free(stream);
}

int
pq_stream_get_fd(const struct pq_stream *stream)
{
	return stream->fd;
}

uint64_t
pq_stream_get_period_ns(const struct pq_stream *stream)
{
	return scale_u64(stream->period_ticks, NS_PER_S, stream->device->gpu.timestamp_hz);
}

uint32_t
pq_stream_get_flags(const struct pq_stream *stream)
{
	return stream->open.flags;
}

int
pq_stream_set_tap(struct pq_stream *stream,
		  int (*tap)(void *user, const struct pq_kernel_reports *reports), void *user)
{
	const struct pq_kernel_reports last = {
		.first = pq_walker_get_last(&stream->walker),
		.count = 1,
		.stride_bytes = stream->walker.format->size_bytes,
	};

	stream->tap = tap;
	stream->tap_user = user;
	return tap(user, &last);
}

static int
check_result(const struct pq_stream *stream, const struct pq_result *result)
{
	if (result->set != stream->set)
		return pq_fail(stream->device->context, -EINVAL,
			       "the result is not of the stream's set, %s", stream->set->info.name);
	return 0;
}

/* The totals of @row, or with NULL of all rows. */
static void
fill_result(const struct pq_stream *stream, const struct row *row, struct pq_result *result)
{
	uint32_t flags = stream->ended.flags | pq_device_get_result_flags(stream->device);
	struct oa_raw raw;

	pq_walker_clear_raw(&stream->walker, &raw);
	array_for_each(part, &stream->ended.rows) {
		if (row && part != row)
			continue;
		oa_raw_add(&raw, &part->raw);
		flags |= part->flags | (row ? part->context_flags : 0);
	}
	pq_result_set_raw(result, &raw, flags);
}

int
pq_stream_read(struct pq_stream *stream, struct pq_result *result)
{
	if (check_result(stream, result))
		return -EINVAL;

	struct interval spare = stream->ended;
	stream->ended = stream->open;
	stream->open = spare;
	stream->open.flags = stream->open.rows.count = 0;
	if (stream->error)
		stream->ended.flags |= PQ_RESULT_TRUNCATED;
	fill_result(stream, NULL, result);
	return 0;
}

int
pq_stream_read_context(struct pq_stream *stream, size_t index, uint32_t *id,
		       struct pq_result *result)
{
	if (check_result(stream, result))
		return -EINVAL;
	if (!stream->walker.id_mask)
		return pq_fail(stream->device->context, -ENOTSUP,
			       "the samples of set %s on this GPU do not say which context ran",
			       stream->set->info.name);
	if (index >= stream->ended.rows.count)
		return -ENOENT;
	*id = stream->ended.rows.items[index].context;
	fill_result(stream, &stream->ended.rows.items[index], result);
	return 0;
}
