/* One run: the stream, the command, and the loop that drains them. */
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/stat/stat.h"
#include "perfquery/recording/spool.h"
#include "perfquery/stream/stream.h"

#define POLL_PERIOD_NS (10 * NS_PER_MS)

#define LAST_POLLS (FOLLOW_LAST_WAIT_MS * NS_PER_MS / POLL_PERIOD_NS)

struct run {
	struct stat_job *job;
	const struct pq_metric_set *set;
	struct stat_outcome *outcome;
	struct pq_stream *stream;
	struct pq_result *scratch;
	struct pq_spool *spool;
	struct follow *follow;
	pid_t pid;
	int pid_fd;
	uint64_t start_ns, interval_count;
	bool needs_whole_gpu; /* some of the command's work cannot be told from others' */
	int status;
};

static void
check_memory(struct run *run, bool has_enough)
{
	if (!has_enough && !run->status)
		run->status = cli_fail("out of memory");
}

static void
take_batch(void *user, const struct followed_batch *batch)
{
	struct run *run = user;
	uint32_t key = run->job->grouping == STAT_BY_PROCESS ? batch->record.process : 0;

	check_memory(run, tally_add_batch(tallies_get(&run->outcome->tallies, key), batch));
	if (batch->is_uncounted && batch->record.gap != PQ_BATCH_NOT_COLLECTED &&
	    batch->record.gap != PQ_BATCH_DROPPED)
		run->needs_whole_gpu = true;
}

static int
take_reports(void *user, const struct pq_kernel_reports *reports)
{
	follow_add_reports(user, reports);
	return 0;
}

static int
take_record(void *user, const struct pq_record *record)
{
	follow_add_record(user, record);
	return 0;
}

static int
open_stream(struct run *run)
{
	struct stat_job *job = run->job;
	const struct pq_stream_options options = { .size = sizeof(options), .set = run->set };

	if (oa_gpu_get_format(&job->device->gpu, run->set->linked.format)->is_media &&
	    (!job->is_system_wide || job->grouping != STAT_BY_TOTAL))
		return cli_fail("set %s counts the media engines as a whole: use -a, without --by",
				run->set->info.name);
	if (job->is_system_wide)
		return pq_stream_open(job->device, &options, &run->stream) ? CLI_FAILED : CLI_DONE;
	if (!run->set->info.uuid[0])
		return CLI_DONE;

	/* Without privilege the command counts what the kernel lets it. */
	int ret = pq_stream_try_open(job->device, &options, &run->stream);
	return ret && ret != -EPERM && ret != -EACCES ? CLI_FAILED : CLI_DONE;
}

static int
start_following(struct run *run)
{
	if (pq_spool_create(cli_context(), &run->spool))
		return CLI_FAILED;

	const struct follow_options options = {
		.device = run->job->device,
		.set = run->set,
		.has_stream = run->stream,
		.folder = pq_spool_get_folder(run->spool),
		.take = take_batch,
		.user = run,
	};
	if (setenv(PQ_SPOOL_VARIABLE, options.folder, 1))
		return cli_fail("out of memory");

	int status = follow_create(&options, &run->follow);
	if (!status && run->stream)
		pq_stream_set_tap(run->stream, take_reports, run->follow);
	return status;
}

static int
start(struct run *run)
{
	int status = pq_result_create(run->set, &run->scratch) ? CLI_FAILED : open_stream(run);
	if (!status && !run->job->is_system_wide)
		status = start_following(run);
	if (status)
		return status;
	run->start_ns = monotonic_ns();
	if (!run->job->command) {
		cli_catch_stop();
		return CLI_DONE;
	}
	status = cli_spawn(run->job->command, &run->pid);
	if (!status) /* without this descriptor the end is merely seen a poll later */
		run->pid_fd = (int)syscall(SYS_pidfd_open, run->pid, 0);
	return status;
}

/* A stream that has failed says so once, and flags its result. The command runs on. */
static void
drain(struct run *run, bool must_be_current)
{
	if (run->stream && (must_be_current ? pq_stream_sync : pq_stream_drain)(run->stream))
		run->outcome->has_failed = true;
	if (!run->follow)
		return;
	check_memory(run, pq_spool_drain(run->spool, take_record, run->follow) == 0);
	follow_poll(run->follow);
}

static void
tally_whole_gpu(struct run *run)
{
	struct tallies *tallies = &run->outcome->tallies;
	uint32_t id;

	tallies_release(tallies);
	if (run->job->grouping != STAT_BY_CONTEXT) {
		run->scratch->flags |= run->job->is_system_wide ? 0 : PQ_RESULT_SHARED_GPU;
		check_memory(run, tally_add_result(tallies_get(tallies, 0), run->scratch));
		return;
	}
	for (size_t i = 0; !pq_stream_read_context(run->stream, i, &id, run->scratch); i++)
		check_memory(run, tally_add_result(tallies_get(tallies, id), run->scratch));
}

static void
end_interval(struct run *run)
{
	struct stat_job *job = run->job;

	run->outcome->elapsed_ns = monotonic_ns() - run->start_ns;
	if (run->stream) {
		pq_stream_read(run->stream, run->scratch);
		if (job->is_system_wide || (run->needs_whole_gpu && job->grouping == STAT_BY_TOTAL))
			tally_whole_gpu(run);
	}
	if (job->grouping == STAT_BY_TOTAL)
		check_memory(run, tallies_get(&run->outcome->tallies, 0));
	if (run->spool && pq_spool_get_lost_count(run->spool)) {
		array_for_each(tally, &run->outcome->tallies.list)
			tally->flags |= PQ_RESULT_INCOMPLETE;
	}
	if (!job->interval_ns)
		return;
	if (!run->status)
		run->status = stat_print_outcome(job, run->outcome);
	tallies_release(&run->outcome->tallies);
	run->interval_count++;
}

static bool
is_done(const struct run *run)
{
	return run->job->interval_limit && run->interval_count >= run->job->interval_limit;
}

static bool
has_ended(struct run *run)
{
	if (!run->pid)
		return cli_must_stop() || run->status || run->outcome->has_failed || is_done(run);
	run->outcome->command_status = cli_wait(run->pid, false);
	return run->outcome->command_status >= 0;
}

static void
watch(struct run *run)
{
	uint64_t interval_ns = run->job->interval_ns;
	uint64_t due_ns = interval_ns ? run->start_ns + interval_ns : UINT64_MAX;
	struct pollfd command = { .fd = run->pid_fd, .events = POLLIN };

	while (!has_ended(run)) {
		uint64_t now_ns = monotonic_ns();
		const struct timespec nap = { 0, (long)MIN(due_ns - MIN(now_ns, due_ns),
							   POLL_PERIOD_NS) };

		ppoll(&command, 1, &nap, NULL);
		now_ns = monotonic_ns();
		drain(run, now_ns >= due_ns);
		if (!interval_ns || now_ns < due_ns)
			continue;
		end_interval(run);
		/* Boundaries that were missed are skipped, so that no interval is a mere sliver. */
		due_ns += (monotonic_ns() - due_ns + interval_ns / 2) / interval_ns * interval_ns +
			  interval_ns;
	}
}

static void
finish_following(struct run *run)
{
	follow_stop(run->follow);
	drain(run, false);
	for (unsigned int i = 0; i < LAST_POLLS && follow_is_waiting(run->follow); i++) {
		poll(NULL, 0, POLL_PERIOD_NS / NS_PER_MS);
		drain(run, false);
	}
	drain(run, true);
	follow_finish(run->follow);
	if (!follow_explain_if_empty(run->follow, run->job->command[0]))
		run->needs_whole_gpu = !run->interval_count;
	if (run->needs_whole_gpu && run->stream && run->job->grouping == STAT_BY_TOTAL)
		cli_say("warning: the command's work cannot be told from others', so these are the "
			"whole GPU's counts");
}

int
stat_run(struct stat_job *job, const struct pq_metric_set *set, struct stat_outcome *outcome)
{
	struct run run = { .job = job, .set = set, .outcome = outcome, .pid_fd = -1 };

	run.status = start(&run);
	if (!run.status) {
		watch(&run);
		if (run.follow)
			finish_following(&run);
		else
			drain(&run, true);
		if (!is_done(&run))
			end_interval(&run);
	}
	if (run.pid_fd >= 0)
		close(run.pid_fd);
	follow_destroy(run.follow);
	if (run.spool)
		pq_spool_destroy(run.spool);
	pq_stream_close(run.stream);
	pq_result_destroy(run.scratch);
	return run.status;
}
