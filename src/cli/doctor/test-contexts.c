/* The self-test of how one context's work is told from another's, in queries and in batches. */
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>

#include "cli/doctor/probe.h"
#include "perfquery/oa/sampler.h"
#include "perfquery/stream/clock.h"
#include "perfquery/stream/stream.h"
#include "recorder/batches/history.h"

/* Longer than the narrow counters of the largest GPUs can take to wrap. */
#define LONG_QUERY_MS 300
#define OTHER_MS 30
#define OWN_MS 10

/* Below the library's own patience for a report, after which it gives a flagged result. */
#define RESULT_POLLS 300

#define ATTEMPTS 3
#define MOST_SWITCHES_KEPT 16

struct trial {
	struct doctor *doctor;
	const struct pq_metric_set *set;
	struct probe own, other, compute;
	struct pq_result *result;
	uint32_t snapshot_id; /* of `own` */
	bool has_snapshot_id, has_seen_snapshot_id;

	/* While a stream is open. */
	struct history history;
	struct pq_clock_point clock;
	char switches[MOST_SWITCHES_KEPT * 20];
	size_t switch_count;
};

static int
measure_long(struct trial *trial, struct pq_query *query)
{
	int ret = probe_hold(&trial->own);

	ret = ret ? ret : pq_query_end(query);
	ret = ret ? ret : probe_hold(&trial->own);
	ret = ret ? ret : pq_batch_flush(trial->own.batch);
	if (ret)
		return ret;
	poll(NULL, 0, LONG_QUERY_MS);
	probe_release(&trial->own);
	for (int polls = 0;
	     (ret = pq_query_poll(query, trial->result)) == -EAGAIN && polls < RESULT_POLLS;
	     polls++)
		poll(NULL, 0, 2);
	probe_release(&trial->own);
	return ret;
}

static int
measure_around_other(struct trial *trial, struct pq_query *query)
{
	int ret = probe_bracket(&trial->own, 0);

	ret = ret ? ret : probe_run(&trial->other, OTHER_MS);
	ret = ret ? ret : pq_query_end(query);
	return ret ? ret : pq_query_wait(query, trial->result);
}

/* @measure ends the query, and reads its result. */
static int
run_query(struct trial *trial, int (*measure)(struct trial *, struct pq_query *))
{
	const struct pq_sampler_options options = { sizeof(options),
						    pq_batch_get_sink(trial->own.batch) };
	struct pq_sampler *sampler = NULL;
	struct pq_query *query = NULL;

	int ret = pq_sampler_create(trial->doctor->device, &options, &sampler);
	ret = ret ? ret : pq_query_create(sampler, trial->set, &query);
	ret = ret ? ret : pq_query_begin(query);
	ret = ret ? ret : measure(trial, query);
	if (!ret) {
		trial->snapshot_id = ((struct pq_oa_sampler *)sampler)->unit->fold.context;
		trial->has_snapshot_id = true;
	}
	pq_query_destroy(query);
	pq_sampler_destroy(sampler);
	return ret;
}

static void
test_long_query(struct trial *trial)
{
	struct doctor *doctor = trial->doctor;

	int ret = run_query(trial, measure_long);
	if (ret == -EAGAIN) {
		doctor_say(doctor, "long-query", VERDICT_FAILED,
			   "no result came while its context kept the GPU");
	} else if (ret) {
		doctor_say_error(doctor, "long-query", ret);
	} else {
		double ms = doctor_get_value(trial->result, "GpuTime") / 1e6;
		uint32_t flags = pq_result_get_flags(trial->result);

		doctor_judge(doctor, "long-query",
			     ms > LONG_QUERY_MS / 2. && !(flags & ~USUAL_FLAGS),
			     "%.1f ms of a batch that was held for %d ms; %s", ms, LONG_QUERY_MS,
			     doctor_name_flags(flags & ~USUAL_FLAGS).text);
	}
}

/* This fails if snapshots and switch reports have different ids for one context. */
static void
test_second_context(struct trial *trial)
{
	int ret = run_query(trial, measure_around_other);
	if (ret) {
		doctor_say_error(trial->doctor, "second-context", ret);
		return;
	}

	double ms = doctor_get_value(trial->result, "GpuTime") / 1e6;
	uint32_t flags = pq_result_get_flags(trial->result);
	doctor_judge(trial->doctor, "second-context",
		     ms < OTHER_MS / 4. && (flags & PQ_RESULT_PREEMPTED) && !(flags & ~USUAL_FLAGS),
		     "%.3f ms in a query around %d ms of another context, which it %s; %s", ms,
		     OTHER_MS, flags & PQ_RESULT_PREEMPTED ? "saw" : "did not see",
		     doctor_name_flags(flags & ~USUAL_FLAGS).text);
}

static uint64_t
to_report_ticks(const struct trial *trial, uint64_t command_ticks)
{
	const struct pq_device *device = trial->doctor->device;
	uint64_t since = (command_ticks - trial->clock.command_ticks) & OA_TIMESTAMP_MASK;

	/* Far enough from 0 that no earlier time is negative. */
	return (UINT64_C(1) << 48) + (uint32_t)trial->clock.report_ticks +
	       scale_u64(since, device->gpu.timestamp_hz, device->command_timestamp_hz);
}

static int
keep_reports(void *user, const struct pq_kernel_reports *reports)
{
	struct trial *trial = user;
	uint64_t passed_ticks = scale_u64(monotonic_ns() - trial->clock.cpu_ns,
					  trial->doctor->device->command_timestamp_hz, NS_PER_S);

	for (size_t i = 0; i < reports->count; i++) {
		size_t length = strlen(trial->switches);
		struct oa_sample sample;

		oa_report_decode(trial->history.walker.format,
				 reports->first + i * reports->stride_bytes, &sample);
		if (!(sample.header & OA_REPORT_CONTEXT_SWITCH))
			continue;
		trial->has_seen_snapshot_id |=
			(sample.context & trial->history.walker.id_mask) == trial->snapshot_id;
		if (trial->switch_count == MOST_SWITCHES_KEPT)
			continue;
		snprintf(trial->switches + length, sizeof(trial->switches) - length, "%s%08x:%x",
			 trial->switch_count++ ? " " : "", sample.header, sample.context);
	}
	return history_add(&trial->history, reports,
			   to_report_ticks(trial, trial->clock.command_ticks + passed_ticks))
		       ? 0
		       : -ENOMEM;
}

static int
run_after_other(struct trial *trial)
{
	int ret = probe_run(&trial->other, OTHER_MS);

	return ret ? ret : probe_run(&trial->own, OWN_MS);
}

static int
run_beside_compute(struct trial *trial)
{
	int ret = probe_hold(&trial->own);

	ret = ret ? ret : pq_batch_flush(trial->own.batch);
	ret = ret ? ret : probe_run(&trial->compute, OWN_MS);
	poll(NULL, 0, OWN_MS);
	probe_release(&trial->own);
	return ret ? ret : probe_finish(&trial->own);
}

/* Runs @work between two brackets, and charges it from a stream as the recorder would. */
static int
charge_work(struct trial *trial, int (*work)(struct trial *), struct history_claim *claim,
	    struct history_charge *charge)
{
	struct pq_device *device = trial->doctor->device;
	const struct pq_stream_options options = { sizeof(options), trial->set };
	const struct probe_memory *memory = trial->own.memory;
	struct pq_stream *stream = NULL;

	history_init(&trial->history, &device->gpu);
	trial->switch_count = 0;
	trial->switches[0] = '\0';

	int ret = pq_stream_open(device, &options, &stream);
	ret = ret ? ret : pq_clock_correlate(device, &trial->clock);
	ret = ret ? ret : pq_stream_set_tap(stream, keep_reports, trial);
	ret = ret ? ret : probe_bracket(&trial->own, 0);
	ret = ret ? ret : work(trial);
	ret = ret ? ret : probe_bracket(&trial->own, 1);
	ret = ret ? ret : pq_stream_sync(stream);
	*claim = (struct history_claim){
		to_report_ticks(trial, memory->ticks[0]),
		to_report_ticks(trial, memory->ticks[1]),
		UINT64_MAX,
		.running_ticks =
			scale_u64(memory->context_ticks[1] - memory->context_ticks[0],
				  device->gpu.timestamp_hz, pq_device_get_context_hz(device)),
	};
	if (!ret)
		history_charge(&trial->history, claim, charge);
	pq_stream_close(stream);
	history_release(&trial->history);
	return ret;
}

/* The switch reports and the context's own clock are independent, and must give the same time. */
static void
test_batch(struct trial *trial, const char *check, int (*work)(struct trial *),
	   uint32_t wanted_flag)
{
	double ticks_per_ms = (double)trial->doctor->device->gpu.timestamp_hz / 1e3;
	struct history_claim claim;
	struct history_charge charge;
	double ms = 0, clock_ms = 0;
	bool holds = false;
	char name[40];

	for (int attempt = 0; attempt < ATTEMPTS && !holds; attempt++) {
		int ret = charge_work(trial, work, &claim, &charge);
		if (ret) {
			doctor_say_error(trial->doctor, check, ret);
			return;
		}
		ms = (double)charge.raw.values[OA_RAW_TIME] / ticks_per_ms;
		clock_ms = (double)claim.running_ticks / ticks_per_ms;
		holds = ms > 0 && fabs(ms - clock_ms) <= 0.5 + clock_ms / 50 &&
			(charge.flags & wanted_flag) &&
			!(charge.flags & ~(USUAL_FLAGS | wanted_flag));
	}
	doctor_judge(trial->doctor, check, holds,
		     "%.2f ms by switch reports and %.2f ms by the context's clock, with the other "
		     "context %s; %s",
		     ms, clock_ms, charge.flags & wanted_flag ? "seen" : "not seen",
		     doctor_name_flags(charge.flags & ~(USUAL_FLAGS | wanted_flag)).text);
	snprintf(name, sizeof(name), "%s-switches", check);
	pq_writer_add_fact(trial->doctor->writer, name, trial->switches);
}

/* Intel's library compares the two only before DG2. From there on the GuC's ids last. */
static void
judge_ids(const struct trial *trial)
{
	if (trial->has_snapshot_id &&
	    trial->doctor->device->gpu.platform.generation->context_only_in_switches)
		doctor_judge(trial->doctor, "context-id", trial->has_seen_snapshot_id,
			     "snapshots call their context 0x%x, and %s", trial->snapshot_id,
			     trial->has_seen_snapshot_id ? "so do switch reports"
							 : "no switch report does");
}

static int
run_trials(struct trial *trial)
{
	struct pq_device *device = trial->doctor->device;
	struct pq_stream *stream;

	int ret = pq_catalog_get_default_set(device->catalog, &trial->set);
	/* Without a stream's privilege, queries see no switches either. */
	ret = ret ? ret
		  : pq_stream_open(device,
				   &(struct pq_stream_options){ sizeof(struct pq_stream_options),
								trial->set },
				   &stream);
	if (ret)
		return ret;
	pq_stream_close(stream);
	ret = pq_result_create(trial->set, &trial->result);
	ret = ret ? ret : probe_open(device, false, &trial->own);
	ret = ret ? ret : probe_open(device, false, &trial->other);
	if (ret)
		return ret;
	test_second_context(trial);
	test_long_query(trial);
	test_batch(trial, "bracketed-batch", run_after_other, PQ_RESULT_PREEMPTED);
	judge_ids(trial);
	if (!device->gpu.compute_engine_count)
		return 0;
	ret = probe_open(device, true, &trial->compute);
	if (ret)
		doctor_say_error(trial->doctor, "compute-queue", ret);
	else
		test_batch(trial, "compute-queue", run_beside_compute, PQ_RESULT_SHARED_GPU);
	return 0;
}

void
doctor_test_contexts(struct doctor *doctor)
{
	struct trial trial = { doctor };
	sigset_t all, before;

	/* Haswell's reports name no context. */
	if (!doctor->device->gpu.platform.generation->context_mask)
		return;

	/* A batch that no one lets go would keep its engine until the kernel gives up on it. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	int ret = run_trials(&trial);
	if (ret)
		doctor_say_error(doctor, "second-context", ret);
	probe_close(&trial.compute);
	probe_close(&trial.other);
	probe_close(&trial.own);
	pq_result_destroy(trial.result);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
