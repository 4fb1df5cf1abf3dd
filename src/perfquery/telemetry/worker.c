/* The telemetry's thread: samples, records and delivers. */
#include <stdio.h>
#include <unistd.h>

#include "perfquery/recording/call-records.h"
#include "perfquery/recording/recording.h"
#include "perfquery/recording/scope-path.h"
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
	bool has_noted_loss;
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

static struct pq_measure
gpu_time(const struct pq_telemetry *telemetry, uint64_t begin, uint64_t end, uint64_t cpu_ns)
{
	if (!pq_gl_is_span_known(begin, end, cpu_ns))
		return PQ_UNKNOWN_MEASURE;
	return (struct pq_measure){ (double)(end - begin), PQ_SOURCE_GL_QUERY,
				    telemetry->gl.result_flags };
}

static void
complete(struct worker *worker, struct pq_frame_slot *slot)
{
	const struct pq_telemetry *telemetry = worker->telemetry;
	struct pq_frame *frame = &slot->frame;
	double busy_ns =
		busy_at(worker, frame->start_ns + frame->cpu_ns) - busy_at(worker, frame->start_ns);

	frame->gpu_ns = gpu_time(telemetry, slot->gpu_begin, slot->gpu_end, frame->cpu_ns);
	frame->busy_ns = isnan(busy_ns)
				 ? PQ_UNKNOWN_MEASURE
				 : (struct pq_measure){ busy_ns, PQ_SOURCE_KERNEL,
							PQ_RESULT_ESTIMATED | worker->flags };
	for (struct pq_scope_slot *at = slot->scopes; at < slot->scopes + frame->scope_count; at++)
		at->scope.gpu_ns =
			gpu_time(telemetry, at->gpu_begin, at->gpu_end, at->scope.cpu_ns);
	if (telemetry->source && telemetry->source->attribute)
		telemetry->source->attribute(telemetry->source, frame, slot->counters);
}

static uint64_t
recorded_time(struct pq_measure measure)
{
	return measure.source ? (uint64_t)measure.value : PQ_CALL_UNKNOWN;
}

/* A writer that has failed logs it once, and ignores the rest. */
static void
record(const struct pq_telemetry *telemetry, const struct pq_frame *frame)
{
	struct pq_scope_path path = { 0 };
	union {
		struct pq_scope_record record;
		char bytes[sizeof(struct pq_scope_record) + sizeof(path.text)];
	} scope;

	for (size_t i = 0; i < frame->scope_count; i++) {
		const struct pq_scope *from = frame->scopes[i];

		scope.record = (struct pq_scope_record){
			.process = telemetry->pid,
			.thread = telemetry->render_tid,
			.frame = frame->number,
			.start_ns = from->start_ns,
			.cpu_ns = from->cpu_ns,
			.gpu_start_ns = PQ_CALL_UNKNOWN,
			.gpu_ns = recorded_time(from->gpu_ns),
		};
		pq_scope_path_cut(&path, from->depth);
		pq_scope_path_push(&path, from->name, strlen(from->name));
		memcpy(scope.record.path, path.text, path.size_bytes);
		pq_writer_add(telemetry->writer,
			      path.split_depth ? PQ_RECORD_SPLIT_SCOPE : PQ_RECORD_SCOPE, &scope,
			      sizeof(scope.record) + path.size_bytes);
	}

	const struct pq_frame_record whole = {
		.process = telemetry->pid,
		.thread = telemetry->render_tid,
		.frame = frame->number,
		.start_ns = frame->start_ns,
		.duration_ns = frame->cpu_ns,
		.gpu_ns = recorded_time(frame->gpu_ns),
		.thread_cpu_ns = PQ_CALL_UNKNOWN,
		.driver_cpu_ns = PQ_CALL_UNKNOWN,
		.display_cpu_ns = PQ_CALL_UNKNOWN,
	};
	pq_writer_add(telemetry->writer, PQ_RECORD_FRAME, &whole, sizeof(whole));
}

/* Sums over a recording that lacks frames or scopes are too small, and it must say so. */
static void
note_loss(struct worker *worker)
{
	if (worker->telemetry->writer && !worker->has_noted_loss)
		pq_writer_add_flags(worker->telemetry->writer, PQ_RESULT_INCOMPLETE);
	worker->has_noted_loss = true;
}

/* A copy, so that an engine that never polls holds nothing up. */
static void
post(struct pq_telemetry *telemetry, const struct pq_frame_slot *from)
{
	struct pq_frame_slot *to = &telemetry->outbox[telemetry->delivered % PQ_FRAME_RING];

	if (telemetry->delivered - pq_load(&telemetry->released) == PQ_FRAME_RING)
		return;
	to->frame = from->frame;
	to->frame.scopes = to->scope_list;
	to->frame.counters = memcpy(to->counters, from->counters,
				    telemetry->counter_count * sizeof(*to->counters));
	for (size_t i = 0; i < from->frame.scope_count; i++) {
		to->scopes[i] = from->scopes[i];
		to->scopes[i].scope.name = to->scopes[i].name;
	}
	pq_store(&telemetry->delivered, telemetry->delivered + 1);
}

static void
run_round(struct worker *worker)
{
	struct pq_telemetry *telemetry = worker->telemetry;
	/* Read first, so that the samples reach past the end of each of these frames. */
	uint64_t resolved = pq_load(&telemetry->resolved);

	sample_busy(worker, monotonic_ns());
	if (telemetry->source && telemetry->source->sample)
		telemetry->source->sample(telemetry->source);
	while (telemetry->finished < resolved) {
		struct pq_frame_slot *slot = &telemetry->ring[telemetry->finished % PQ_FRAME_RING];

		complete(worker, slot);
		if (slot->frame.flags || slot->frame.number != telemetry->finished)
			note_loss(worker);
		if (telemetry->writer)
			record(telemetry, &slot->frame);
		if (telemetry->options.on_frame)
			telemetry->options.on_frame(telemetry->options.user, &slot->frame);
		else
			post(telemetry, slot);
		pq_store(&telemetry->finished, telemetry->finished + 1);
	}
	if (telemetry->writer)
		pq_writer_flush(telemetry->writer);
}

void *
pq_telemetry_work(void *user)
{
	struct worker worker = { .telemetry = user, .flags = pq_machine_get_result_flags() };

	if (worker.telemetry->writer && worker.telemetry->gl.result_flags)
		pq_writer_add_flags(worker.telemetry->writer, worker.telemetry->gl.result_flags);
	for (bool is_last = false; !is_last; usleep(is_last ? 0 : ROUND_US)) {
		is_last = pq_load(&worker.telemetry->must_stop);
		run_round(&worker);
	}
	if (worker.telemetry->finished != worker.telemetry->frame_count)
		note_loss(&worker);
	return NULL;
}
