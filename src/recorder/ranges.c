/* When the program is measured, and which of that time is kept. */
#include "recorder/ranges.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfquery/recording/writer.h"
#include "recorder/ending.h"
#include "recorder/gate.h"
#include "recorder/remote.h"

#define NEVER UINT64_MAX
#define DEFAULT_CAPTURE_NS (5 * NS_PER_S)
#define AROUND_NS (2 * NS_PER_S)
/* What waits in memory for a frame to turn out slow. */
#define MOST_HELD_NS (60 * NS_PER_S)
#define MOST_HELD_BYTES (256u << 20)
/* For the last batches of a range; and in all, for its frames to end and get their GPU times. */
#define LEAST_CLOSING_NS (100 * NS_PER_MS)
#define MOST_CLOSING_NS (3 * NS_PER_S)

struct ranges {
	struct recorder *recorder;
	struct flight *flight;
	struct gate gate;
	struct remote remote;
	struct remote_status status;

	/* The program is measured between these two. */
	uint64_t resume_ns, pause_ns;
	bool is_active, has_begun;
	/* And what is flushed between these two is kept. */
	uint64_t from_ns, until_ns;
	uint64_t slow_count; /* that no range has yet */

	struct pq_range_record range; /* that the gate is open for, or else the last */
	uint64_t range_count, kept_ns, all_slow_count, size_bytes;
	uint64_t earlier_record_count; /* the gate's, when the range began */
	uint64_t waiting_ns;	       /* when it last lacked the end of a frame, or a GPU time */
	bool is_sealed, has_advised;
	int error; /* of a write, yet to be logged */
};

bool
ranges_are_wanted(const struct recorder_options *options)
{
	return options->delay_ns || options->is_paused || options->slower_than_ns ||
	       (options->duration_ns && options->command);
}

static int
check_write(const struct ranges *ranges, int ret)
{
	return ret ? pq_fail(ranges->recorder->context, ret,
			     "cannot write the recording: %s; what was written stays readable",
			     strerror(-ret))
		   : 0;
}

static int
write_bytes(struct ranges *ranges, const void *bytes, size_t size_bytes)
{
	ranges->size_bytes += size_bytes;
	return pq_write_all(ranges->recorder->file.fd, bytes, size_bytes);
}

static int
write_record(struct ranges *ranges, uint32_t type, const void *payload, size_t size_bytes)
{
	const struct pq_record_header header = { type, 0, sizeof(header) + size_bytes };
	int ret = write_bytes(ranges, &header, sizeof(header));

	return ret ? ret : write_bytes(ranges, payload, size_bytes);
}

/* Takes the file's end off, if it has one, and adds what later records may refer to. */
static int
write_kept(struct ranges *ranges)
{
	int fd = ranges->recorder->file.fd;

	if (ranges->is_sealed) {
		off_t size = lseek(fd, -FLIGHT_END_BYTES, SEEK_CUR);

		if (size < 0 || ftruncate(fd, size))
			return -errno;
		ranges->size_bytes -= FLIGHT_END_BYTES;
		ranges->is_sealed = false;
	}
	return flight_move_kept(ranges->flight, fd, &ranges->size_bytes);
}

static int
seal(struct ranges *ranges)
{
	int ret = write_kept(ranges);

	ranges->size_bytes += FLIGHT_END_BYTES;
	ranges->is_sealed = true;
	return ret ? ret : flight_write_end(ranges->recorder->file.fd);
}

static int
end_range(struct ranges *ranges)
{
	struct pq_range_record *range = &ranges->range;

	range->end_ns = MAX(MIN(range->end_ns, monotonic_ns()), range->start_ns);
	range->end_ns = MAX(range->end_ns, ranges->gate.frames_end_ns);
	ranges->kept_ns += range->end_ns - range->start_ns;
	ranges->range_count++;
	ranges->gate.phase = GATE_CLOSED;
	return write_record(ranges, PQ_RECORD_RANGE, range, sizeof(*range));
}

static int
open_range(struct ranges *ranges)
{
	int ret = ranges->gate.phase == GATE_CLOSING ? end_range(ranges) : 0;

	if (!ret && ranges->gate.phase == GATE_CLOSED) {
		ranges->range = (struct pq_range_record){
			MAX(ranges->from_ns, ranges->range.end_ns),
			.limit_ns = ranges->recorder->options.slower_than_ns,
		};
		ranges->gate.phase = GATE_OPEN;
		ranges->earlier_record_count = ranges->gate.record_count;
		ret = write_kept(ranges);
		ret = ret ? ret : write_record(ranges, PQ_RECORD_RANGE_BEGIN, NULL, 0);
		/* An empty sentence takes back the advice about the range before. */
		if (!ret && ranges->has_advised)
			ret = write_record(ranges, PQ_RECORD_ADVICE, &(uint64_t){ 0 },
					   sizeof(uint64_t));
		ranges->has_advised = false;
	}
	ranges->range.end_ns = ranges->until_ns;
	ranges->range.slow_count += ranges->slow_count;
	ranges->slow_count = 0;
	return ret;
}

/* Moves the gate on to a time on the clock of the chunks, which may be behind. */
static int
reach(struct ranges *ranges, uint64_t time_ns)
{
	struct gate *gate = &ranges->gate;

	if (time_ns >= ranges->from_ns && time_ns <= ranges->until_ns)
		return open_range(ranges);
	if (gate->phase == GATE_OPEN) {
		ranges->range.end_ns = MIN(ranges->range.end_ns, ranges->until_ns);
		gate->phase = time_ns > ranges->range.end_ns ? GATE_CLOSING : GATE_OPEN;
	}
	if (gate->phase != GATE_CLOSING || time_ns < ranges->range.end_ns)
		return 0;
	if (!flight_get_oldest(ranges->flight))
		gate_stop_waiting(gate, true);

	bool is_waiting = gate_is_waiting(gate, true);
	ranges->waiting_ns = MAX(ranges->waiting_ns, is_waiting ? time_ns : ranges->range.end_ns);
	is_waiting |=
		ranges->recorder->needs_layer && time_ns < ranges->waiting_ns + LEAST_CLOSING_NS;
	if (is_waiting && time_ns - ranges->range.end_ns < MOST_CLOSING_NS)
		return 0;
	if (gate_is_waiting(gate, false))
		ranges->range.end_ns = time_ns;
	return end_range(ranges);
}

/* Chunks from @horizon_ns on may yet be wanted for a slow frame. */
static int
advance(struct ranges *ranges, uint64_t horizon_ns)
{
	const struct excerpt *passed = &ranges->gate.passed;
	const struct flight_chunk *chunk;
	int ret = 0;

	while (!ret && (chunk = flight_get_oldest(ranges->flight)) &&
	       (chunk->time_ns <= MAX(ranges->until_ns, horizon_ns) ||
		flight_get_size(ranges->flight) > MOST_HELD_BYTES)) {
		ret = reach(ranges, chunk->time_ns);
		if (!ret)
			ret = gate_filter(&ranges->gate, chunk) ? 0 : -ENOMEM;
		if (!ret)
			ret = write_bytes(ranges, passed->bytes.items, passed->bytes.count);
		if (!ret)
			ret = flight_remove_oldest(ranges->flight,
						   ranges->gate.phase != GATE_CLOSED);
	}
	return ret;
}

static uint64_t
get_before_ns(const struct ranges *ranges)
{
	const struct recorder_options *options = &ranges->recorder->options;

	return options->last_ns ? options->last_ns : AROUND_NS;
}

static uint64_t
find_horizon_ns(const struct ranges *ranges, uint64_t now_ns)
{
	const struct recorder *recorder = ranges->recorder;

	if (!ranges->is_active || !recorder->options.slower_than_ns)
		return now_ns;

	uint64_t start_ns = recorder_frames_get_earliest_start_ns(
		&recorder->frames, now_ns - MIN(MOST_HELD_NS, now_ns));
	start_ns = MIN(start_ns, now_ns);
	return start_ns - MIN(get_before_ns(ranges), start_ns);
}

void
ranges_keep_around(struct ranges *ranges, const struct slow_frame *frame)
{
	uint64_t now_ns = monotonic_ns(), start_ns = MIN(frame->start_ns, now_ns);
	uint64_t from_ns = MAX(start_ns - MIN(get_before_ns(ranges), start_ns), ranges->resume_ns);

	if (!ranges->is_active)
		return;
	/* Unless it goes on with the range before. */
	if (from_ns > ranges->until_ns && !ranges->slow_count)
		ranges->from_ns = from_ns;
	ranges->until_ns = now_ns + AROUND_NS;
	ranges->slow_count++;
	ranges->all_slow_count++;
}

static void
set_active(struct ranges *ranges, bool is_active)
{
	uint64_t now_ns = monotonic_ns();

	spool_set_paused(&ranges->recorder->spool, !is_active);
	ranges->is_active = is_active;
	ranges->has_begun |= is_active;
	if (!is_active) {
		ranges->until_ns = MIN(ranges->until_ns, now_ns);
		ranges->resume_ns = ranges->pause_ns = NEVER;
		return;
	}
	/* Coming late does not shorten it. */
	if (ranges->pause_ns != NEVER)
		ranges->pause_ns += now_ns - ranges->resume_ns;
	ranges->resume_ns = now_ns;
	if (!ranges->recorder->options.slower_than_ns) {
		ranges->from_ns = now_ns;
		ranges->until_ns = NEVER;
	}
}

/* One that is asked for during another makes that longer. */
static void
schedule(struct ranges *ranges)
{
	uint64_t start_ns = monotonic_ns() + ranges->status.delay_ns;

	ranges->resume_ns = MIN(ranges->resume_ns, start_ns);
	ranges->pause_ns =
		ranges->status.duration_ns ? start_ns + ranges->status.duration_ns : NEVER;
}

static void
follow_schedule(struct ranges *ranges)
{
	if (ranges->error ||
	    monotonic_ns() < (ranges->is_active ? ranges->pause_ns : ranges->resume_ns))
		return;
	/* What has come so far is on this side of the boundary. */
	recorder_collect(ranges->recorder, true);
	ranges->error = advance(ranges, find_horizon_ns(ranges, monotonic_ns()));
	set_active(ranges, !ranges->is_active);
}

static void
capture(void *ranges)
{
	schedule(ranges);
	follow_schedule(ranges);
}

bool
ranges_are_over(const struct ranges *ranges)
{
	return !ranges->recorder->options.is_paused && ranges->has_begun && !ranges->is_active &&
	       ranges->gate.phase == GATE_CLOSED && !flight_get_oldest(ranges->flight);
}

/* Past the flight recorder, which would hold it back for a slow frame. */
static int
write_stack_record(void *ranges, uint32_t type, const void *payload, size_t size_bytes)
{
	return write_record(ranges, type, payload, size_bytes);
}

/* More may follow, but the file can be read meanwhile. A pipe cannot take its end back. */
static int
publish(struct ranges *ranges)
{
	struct recorder *recorder = ranges->recorder;
	struct stat status;

	recorder_note_lost_records(recorder);
	ranges->has_advised = recorder->options.calls && !recorder->options.lines &&
			      ranges->gate.record_count == ranges->earlier_record_count;
	if (ranges->has_advised)
		recorder_advise(
			recorder,
			"the last capture has no frame, since %s began none meanwhile. Keep it "
			"drawing, and capture again.",
			ranges->status.program);
	if (!ranges->is_active)
		ending_write(recorder->ending);
	gate_stop_waiting(&ranges->gate, false);

	int ret = pq_writer_flush(recorder->writer);
	ret = ret ? ret : advance(ranges, find_horizon_ns(ranges, monotonic_ns()));
	if (ret || fstat(recorder->file.fd, &status) || !S_ISREG(status.st_mode))
		return ret;
	ret = write_kept(ranges);
	ret = ret ? ret : recorder_write_stacks(recorder, write_stack_record, ranges);
	return ret ? ret : seal(ranges);
}

int
ranges_step(struct ranges *ranges)
{
	uint64_t range_count = ranges->range_count;

	ranges->status.command_pid = ranges->recorder->pid;
	if (ranges->remote.socket >= 0)
		remote_serve(&ranges->remote, &ranges->status, capture, ranges);
	follow_schedule(ranges);

	uint64_t now_ns = monotonic_ns(), horizon_ns = find_horizon_ns(ranges, now_ns);
	int ret = ranges->error ? ranges->error : advance(ranges, horizon_ns);
	ret = ret ? ret : reach(ranges, now_ns <= ranges->until_ns ? now_ns : horizon_ns);
	if (!ret && ranges->range_count > range_count && ranges->gate.phase == GATE_CLOSED &&
	    !ranges_are_over(ranges))
		ret = publish(ranges);
	return check_write(ranges, ret);
}

bool
ranges_have_begun(const struct ranges *ranges)
{
	return ranges->has_begun;
}

bool
ranges_are_active(const struct ranges *ranges)
{
	return ranges->is_active;
}

int
ranges_flush(struct ranges *ranges)
{
	int ret = pq_writer_flush(ranges->recorder->writer);

	return ret ? ret : check_write(ranges, advance(ranges, NEVER));
}

bool
ranges_have_frame(const struct ranges *ranges, uint32_t pid, uint32_t frame)
{
	return gate_has_passed(&ranges->gate, pid, frame);
}

static void
explain_no_slow_frame(struct recorder *recorder)
{
	const struct recorder_frames *frames = &recorder->frames;
	char others[160] = "";

	if (frames->slow_startup_count || frames->detailed_count)
		snprintf(others, sizeof(others),
			 " Not judged: slow frames of start-up (%" PRIu64
			 ") and frames that measuring slowed (%" PRIu64 ").",
			 frames->slow_startup_count, frames->detailed_count);
	if (frames->judged_count)
		recorder_advise(recorder,
				"no frame was slower than %g ms, so none was kept: the slowest of "
				"%" PRIu64 " took %.1f ms.%s",
				(double)frames->limit_ns / NS_PER_MS, frames->judged_count,
				(double)frames->slowest_ns / NS_PER_MS, others);
	else
		recorder_advise(recorder,
				"no frame was slower than %g ms, since none came after start-up. "
				"To see those that did, leave out --when-slower-than.",
				(double)frames->limit_ns / NS_PER_MS);
}

int
ranges_explain(const struct ranges *ranges)
{
	struct recorder *recorder = ranges->recorder;
	const struct recorder_options *options = &recorder->options;

	if (ranges->has_begun) {
		if (options->slower_than_ns && !ranges->all_slow_count)
			explain_no_slow_frame(recorder);
		return 0;
	}
	if (ranges->resume_ns == NEVER) {
		recorder_advise(recorder,
				"nothing was recorded, since no capture was asked for. Run "
				"`perfquery-cli capture` while the recorder is paused.");
		return 0;
	}
	recorder_advise(
		recorder,
		"the run ended after %.1f s, before the --delay of %g s was over, so nothing "
		"was recorded. Give a shorter one.",
		(double)(monotonic_ns() - recorder->start_ns) / NS_PER_S,
		(double)options->delay_ns / NS_PER_S);
	return -ENODATA;
}

int
ranges_finish(struct ranges *ranges)
{
	int ret = ranges_flush(ranges);

	if (ret)
		return ret;
	if (ranges->gate.phase != GATE_CLOSED)
		ret = end_range(ranges);
	if (ranges->remote.socket >= 0)
		close(ranges->remote.socket);
	ranges->remote.socket = -1;
	spool_set_paused(&ranges->recorder->spool, true);
	ranges->is_active = false;
	return check_write(ranges, ret ? ret : seal(ranges));
}

void
ranges_get_progress(const struct ranges *ranges, struct recorder_progress *progress)
{
	const struct gate *gate = &ranges->gate;
	uint64_t open_ns = gate->phase == GATE_CLOSED
				   ? 0
				   : MIN(ranges->range.end_ns, monotonic_ns()) -
					     MIN(ranges->range.start_ns, ranges->range.end_ns);

	progress->elapsed_ns = ranges->kept_ns + open_ns;
	progress->size_bytes = ranges->size_bytes;
	progress->report_count = gate->report_count;
	progress->loss_count = gate->loss_count;
	progress->record_count = gate->record_count;
	progress->range_count = ranges->range_count;
	progress->is_whole = ranges->is_sealed;
	progress->slow_count = ranges->all_slow_count;
	progress->state = ranges->is_active && !ranges->recorder->options.slower_than_ns
				  ? RECORDER_RECORDING
			  : ranges->is_active	       ? RECORDER_WATCHING
			  : ranges->resume_ns != NEVER ? RECORDER_DELAYED
						       : RECORDER_PAUSED;
}

int
ranges_start(struct ranges *ranges)
{
	const struct recorder_options *options = &ranges->recorder->options;
	int ret = advance(ranges, NEVER);

	if (!options->is_paused)
		schedule(ranges);
	if (options->is_paused || options->delay_ns)
		spool_set_paused(&ranges->recorder->spool, true);
	else
		set_active(ranges, true);
	return check_write(ranges, ret ? ret : write_kept(ranges));
}

int
ranges_create(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	struct ranges *ranges = recorder->ranges = malloc(sizeof(*ranges));

	if (!ranges)
		return pq_fail_memory(recorder->context);
	*ranges = (struct ranges){
		recorder,
		flight_create(recorder->writer, NEVER),
		.gate.splits_frame_zero = !options->slower_than_ns,
		.remote.socket = -1,
		.status = { .is_allowed = true, options->delay_ns, options->duration_ns },
		.resume_ns = NEVER,
		.pause_ns = NEVER,
		.from_ns = NEVER,
	};
	if (!ranges->flight)
		return pq_fail_memory(recorder->context);
	if (options->is_paused && !options->duration_ns)
		ranges->status.duration_ns = DEFAULT_CAPTURE_NS;
	snprintf(ranges->status.program, sizeof(ranges->status.program), "%s",
		 options->command ? basename(options->command[0]) : "the whole GPU");
	snprintf(ranges->status.output, sizeof(ranges->status.output), "%s",
		 options->product ? options->product : options->path);
	recorder->frames.limit_ns = options->slower_than_ns;
	if (options->is_paused || options->delay_ns || options->duration_ns)
		recorder->settings.flags |= CAPTURE_MAY_PAUSE;
	return options->is_paused
		       ? remote_open(&ranges->remote, recorder->context, &recorder->launcher->user)
		       : 0;
}

void
ranges_destroy(struct ranges *ranges)
{
	if (!ranges)
		return;
	if (ranges->remote.socket >= 0)
		close(ranges->remote.socket);
	gate_release(&ranges->gate);
	flight_destroy(ranges->flight);
	free(ranges);
}
