/* The telemetry's thread: samples, and delivers frames. */
#include <unistd.h>

#include "perfquery/recording/recording.h"
#include "perfquery/telemetry/telemetry.h"
#include "perfquery/usage/own.h"

#define ROUND_US 10000
#define BUSY_SAMPLES 512

struct busy_sample {
	uint64_t at_ns, busy_ns;
};

struct worker {
	struct pq_telemetry *telemetry;
	struct pq_own_usage usage;
	struct busy_sample busy[BUSY_SAMPLES];
	uint64_t busy_count;
	uint64_t next_busy_ns;
	uint32_t flags; /* of the GPU that the process uses */
	bool has_noted_loss, has_warned_of_threads, has_warned_of_counters;
};

/* Where the kernel tells nothing, look again only now and then: a GPU may be opened later. */
static void
sample_busy(struct worker *worker, uint64_t now_ns)
{
	uint64_t busy_ns;

	if (now_ns < worker->next_busy_ns)
		return;
	if (pq_own_usage_read(&worker->usage, &busy_ns)) {
		worker->next_busy_ns = now_ns + NS_PER_S;
		worker->busy_count = 0;
	} else {
		worker->busy[worker->busy_count++ % BUSY_SAMPLES] =
			(struct busy_sample){ now_ns, busy_ns };
	}
}

/* The running total at @ns, taken as even between samples; NaN outside them. */
static double
busy_at(const struct worker *worker, uint64_t ns)
{
	for (uint64_t i = worker->busy_count; i > 1 && worker->busy_count - i < BUSY_SAMPLES - 1;
	     i--) {
		const struct busy_sample *after = &worker->busy[(i - 1) % BUSY_SAMPLES];
		const struct busy_sample *before = &worker->busy[(i - 2) % BUSY_SAMPLES];

		if (ns > after->at_ns)
			break;
		if (ns >= before->at_ns)
			return (double)before->busy_ns +
			       (double)(after->busy_ns - before->busy_ns) *
				       (double)(ns - before->at_ns) /
				       (double)(after->at_ns - before->at_ns);
	}
	return NAN;
}

struct pq_measure
pq_telemetry_get_gpu_time(const struct pq_telemetry *telemetry, uint64_t begin, uint64_t end,
			  uint64_t cpu_ns)
{
	if (!pq_gl_is_span_known(begin, end, cpu_ns))
		return PQ_UNKNOWN_MEASURE;
	return (struct pq_measure){ (double)(end - begin), PQ_SOURCE_GL_QUERY,
				    telemetry->gl.result_flags };
}

static void
complete(struct worker *worker, const struct pq_frame_slot *slot, struct pq_gathered_frame *to)
{
	struct pq_telemetry *telemetry = worker->telemetry;
	size_t count = telemetry->counter_count;
	double busy_ns =
		busy_at(worker, slot->start_ns + slot->cpu_ns) - busy_at(worker, slot->start_ns);

	to->frame = (struct pq_frame){
		.number = slot->number,
		.start_ns = slot->start_ns,
		.cpu_ns = slot->cpu_ns,
		.gpu_ns = pq_telemetry_get_gpu_time(telemetry, slot->gpu_begin, slot->gpu_end,
						    slot->cpu_ns),
		.busy_ns = isnan(busy_ns)
				   ? PQ_UNKNOWN_MEASURE
				   : (struct pq_measure){ busy_ns, PQ_SOURCE_KERNEL,
							  PQ_RESULT_ESTIMATED | worker->flags },
		.counter_count = count,
		.counters = memcpy(to->counters, slot->counters,
				   (slot->query_count + 1) * count * sizeof(*to->counters)),
	};
	if (telemetry->source && telemetry->source->attribute)
		telemetry->source->attribute(telemetry->source, &to->frame, to->counters);
	pq_telemetry_gather(telemetry, slot, to);
}

/* Sums over a recording that lacks frames or scopes are too small, and it must say so. */
static void
note_loss(struct worker *worker)
{
	if (worker->telemetry->writer && !worker->has_noted_loss)
		pq_writer_add_flags(worker->telemetry->writer, PQ_RESULT_INCOMPLETE);
	worker->has_noted_loss = true;
}

static void
warn(struct worker *worker, const struct pq_frame_slot *slot)
{
	struct pq_telemetry *telemetry = worker->telemetry;

	if (!worker->has_warned_of_threads && pq_load(&telemetry->lacks_queues)) {
		worker->has_warned_of_threads = true;
		pq_log(telemetry->context, PQ_LOG_WARNING,
		       "more than %zu threads mark at once, so the scopes of some are left out; "
		       "raise max_threads",
		       telemetry->options.max_threads);
	}
	for (size_t i = 0;
	     telemetry->source && !worker->has_warned_of_counters && i < slot->gpu_scope_count;
	     i++) {
		if (!slot->gpu_scopes[i].is_counted || slot->gpu_scopes[i].query)
			continue;
		worker->has_warned_of_counters = true;
		if (telemetry->source->begin)
			pq_log(telemetry->context, PQ_LOG_WARNING,
			       "some scopes' counters are unknown: at most %d are counted in a "
			       "frame, and %d in the frames that the GPU has yet to finish",
			       PQ_MAX_COUNTED_SCOPES, PQ_SCOPE_QUERIES);
		else
			pq_log(telemetry->context, PQ_LOG_WARNING,
			       "the OA counters of scopes are unknown: start the program with "
			       "\"perfquery-cli run\", or on a patched Mesa");
	}
}

/* An engine that never polls holds nothing up. */
static void
deliver(struct worker *worker, const struct pq_frame_slot *slot)
{
	struct pq_telemetry *telemetry = worker->telemetry;
	bool is_posted = !telemetry->options.on_frame &&
			 telemetry->delivered - pq_load(&telemetry->released) < PQ_FRAME_RING;
	struct pq_gathered_frame *to =
		is_posted ? &telemetry->outbox[telemetry->delivered % PQ_FRAME_RING]
			  : &telemetry->unposted;

	complete(worker, slot, to);
	warn(worker, slot);
	if (to->frame.flags || to->frame.number != telemetry->finished)
		note_loss(worker);
	if (telemetry->writer)
		pq_telemetry_record_frame(telemetry, &to->frame, slot->thread);
	if (telemetry->options.on_frame)
		telemetry->options.on_frame(telemetry->options.user, &to->frame);
	if (is_posted)
		pq_store(&telemetry->delivered, telemetry->delivered + 1);
}

static void
run_round(struct worker *worker)
{
	struct pq_telemetry *telemetry = worker->telemetry;
	/* Read first, so that the samples reach past the end of each of these frames. */
	uint64_t resolved = pq_load(&telemetry->resolved);

	sample_busy(worker, monotonic_ns());
	pq_queues_populate(telemetry);
	if (telemetry->source && telemetry->source->sample)
		telemetry->source->sample(telemetry->source);
	while (telemetry->finished < resolved) {
		deliver(worker, &telemetry->ring[telemetry->finished % PQ_FRAME_RING]);
		pq_store(&telemetry->finished, telemetry->finished + 1);
	}
	if (telemetry->writer)
		pq_writer_flush(telemetry->writer);
}

void *
pq_telemetry_work(void *user)
{
	struct worker worker = { .telemetry = user, .flags = pq_machine_get_result_flags() };
	uint32_t flags =
		worker.telemetry->gl.result_flags | (worker.telemetry->source ? worker.flags : 0);

	if (worker.telemetry->writer && flags)
		pq_writer_add_flags(worker.telemetry->writer, flags);
	for (bool is_last = false; !is_last; usleep(is_last ? 0 : ROUND_US)) {
		is_last = pq_load(&worker.telemetry->must_stop);
		run_round(&worker);
	}
	if (worker.telemetry->finished != worker.telemetry->frame_count)
		note_loss(&worker);
	/* Here, a pipe that has lost its reader raises no signal. */
	if (worker.telemetry->writer)
		pq_writer_finish(worker.telemetry->writer);
	return NULL;
}
