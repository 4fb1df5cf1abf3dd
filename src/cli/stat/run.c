/* Each run is a recording that goes straight to the analysis. */
#include "cli/stat/stat.h"

/* A shell gives these statuses to a command that it could not run, or that a signal ended. */
#define FIRST_FATAL_STATUS 126

struct run {
	struct view_input input;
	struct stat_job *job;
	size_t pass;
	struct recorder *recorder;
	struct recorder_outcome outcome;
};

static bool
has_summary(const struct stat_job *job)
{
	return !job->recording.interval_ns && job->grouping == TOTALS_WHOLE;
}

static int
add_to_summary(struct stat_job *job, size_t pass_index, const struct total *total)
{
	struct stat_pass *pass = &job->passes.items[pass_index];
	struct pq_result *result;

	pass->flags |= total->flags | (total->raw ? 0 : PQ_RESULT_INCOMPLETE);
	++*(total->raw ? &pass->run_count : &pass->empty_count);
	if (!total->raw)
		return 0;
	if (pq_result_create(pass->set, &result))
		return -ENOMEM;
	pq_result_set_raw(result, total->raw, total->flags);
	array_for_each(counter, &job->counters) {
		double value;

		if (counter->pass != pass_index ||
		    pq_result_get_double(result, counter->index, &value))
			continue;

		double step = value - counter->mean;
		counter->mean += step / (double)++counter->known_count;
		counter->squares += step * (value - counter->mean);
	}
	if (!pass->sum) {
		pass->sum = result;
		return 0;
	}
	pq_result_add(pass->sum, result);
	pq_result_destroy(result);
	return 0;
}

static bool
keep_missing(struct stat_job *job, const struct pq_reader *reader)
{
	const char *sentence;

	for (size_t at = 0; (sentence = view_next_missing(reader, &at));) {
		bool is_new = true;

		array_for_each(known, &job->missing)
			is_new &= strcmp(*known, sentence) != 0;
		if (is_new && !(array_reserve(&job->missing, 1) &&
				(job->missing.items[job->missing.count] = strdup(sentence))))
			return false;
		job->missing.count += is_new;
	}
	return true;
}

static int
take_part(void *user, const struct totals_part *part)
{
	struct run *run = user;
	struct stat_job *job = run->job;
	uint64_t elapsed_ns = part->end_ns ? part->end_ns : run->outcome.progress.elapsed_ns;

	if (!keep_missing(job, part->reader))
		return -ENOMEM;
	if (has_summary(job))
		return add_to_summary(job, run->pass, part->totals);
	if (job->recording.interval_limit && job->interval_count++ == job->recording.interval_limit)
		return 0;
	return stat_print_part(job, part, elapsed_ns) ||
			       (part->end_ns && destination_commit(&job->output))
		       ? -EIO
		       : 0;
}

static int
open_reader(struct view_input *input, struct pq_reader **out)
{
	const struct pq_reader_options options = { sizeof(options), input->name, recorder_read,
						   ((struct run *)input)->recorder };

	return pq_reader_create(((struct run *)input)->job->cli->context, &options, out);
}

/* False if nothing was measured. */
static bool
run_once(struct run *run, struct launcher *launcher)
{
	const struct view_request request = { run->job->cli->context, &run->input };
	struct stat_job *job = run->job;

	job->recording.set = job->passes.items[run->pass].set;
	run->recorder = recorder_start(launcher, &job->recording, &run->outcome);

	bool is_read =
		run->recorder && cli_status_of(job->cli, totals_read(&request, job->grouping,
								     take_part, run)) == CLI_DONE;
	recorder_close(run->recorder);
	return is_read;
}

/* Passes take turns, so that a machine that warms up or slows down affects them alike. */
static int
run_all(struct stat_job *job, struct launcher *launcher, int *command_status)
{
	uint64_t run_count = job->repeat_count * job->passes.count, elapsed_ns = 0;
	bool has_failed = false;

	for (uint64_t i = 0; i < run_count && !has_failed && !job->is_cut_short; i++) {
		struct run run = { { "the run", open_reader }, job, i % job->passes.count };
		bool is_measured = run_once(&run, launcher);

		if (run.outcome.command_status)
			*command_status = run.outcome.command_status;
		if (!is_measured && !i)
			return CLI_FAILED;
		has_failed = !is_measured || run.outcome.has_failed;
		elapsed_ns += run.outcome.progress.elapsed_ns;
		launcher_take_signals(launcher, 0, 0);
		job->is_cut_short = run_count > 1 &&
				    (*command_status >= FIRST_FATAL_STATUS || launcher->must_stop);
	}
	if (has_summary(job) && stat_print_summary(job, elapsed_ns))
		return CLI_FAILED;
	if (!job->has_values)
		return cli_fail("nothing was counted");
	return destination_commit(&job->output) || has_failed ? CLI_FAILED : CLI_DONE;
}

int
stat_measure(struct stat_job *job, int *command_status)
{
	struct launcher launcher;

	if (launcher_open(&launcher, job->cli->context, job->user))
		return CLI_FAILED;

	int status = run_all(job, &launcher, command_status);
	launcher_close(&launcher);
	return status;
}
