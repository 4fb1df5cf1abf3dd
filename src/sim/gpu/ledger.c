#include "sim/gpu/ledger.h"

#include <stdarg.h>

#define FAULTS_SHOWN 10

/* NULL if no ledger is kept. */
static FILE *
begin(const struct sim_gpu *gpu, const char *event)
{
	FILE *out = gpu->sim->ledger;

	if (out)
		fprintf(out, "{\"event\": \"%s\", \"device\": %u, \"time_ns\": %" PRIu64, event,
			gpu->index, gpu->now_ns);
	return out;
}

/* Counters that did not move are left out. */
static void
write_counts(const struct sim_gpu *gpu, const char *key, const struct sim_counts *counts,
	     const struct sim_counts *since)
{
	const char *separator = "";

	fprintf(gpu->sim->ledger, ", \"%s\": {", key);
	for (unsigned int i = 0; i < SIM_COUNTERS; i++) {
		uint64_t count = counts->of[i] - (since ? since->of[i] : 0);

		if (!count)
			continue;
		fprintf(gpu->sim->ledger, "%s\"%s\": %" PRIu64, separator, sim_counter_name(gpu, i),
			count);
		separator = ", ";
	}
	fputc('}', gpu->sim->ledger);
}

void
sim_ledger_event(const struct sim_gpu *gpu, const char *event, const char *format, ...)
{
	FILE *out = begin(gpu, event);
	va_list args;

	if (!out)
		return;
	fputs(", ", out);
	va_start(args, format);
	vfprintf(out, format, args);
	va_end(args);
	fputs("}\n", out);
}

void
sim_ledger_fault(const struct sim_gpu *gpu, pid_t pid, const char *kind, const char *format, ...)
{
	char message[200];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (++gpu->sim->fault_count <= FAULTS_SHOWN && !gpu->sim->faults_are_quiet)
		fprintf(stderr, "perfquery-sim: fault in process %d: %s\n", pid, message);
	sim_ledger_event(gpu, "fault", "\"pid\": %d, \"kind\": \"%s\", \"message\": \"%s\"", pid,
			 kind, message);
}

void
sim_ledger_batch(const struct sim_gpu *gpu, const struct sim_job *job)
{
	FILE *out = begin(gpu, "batch");

	if (!out)
		return;
	fprintf(out,
		", \"batch\": %" PRIu64
		", \"pid\": %d, \"context\": %u, \"engine\": \"%s\", \"submitted_ns\": %" PRIu64
		", \"started_ns\": %" PRIu64 ", \"commands\": [",
		job->id, job->pid, job->context->id, sim_engine_name(job->context->engine),
		job->submitted_ns, job->started_ns);
	for (size_t i = 0; i < job->commands.count; i++)
		fprintf(out, "%s\"%s\"", i ? ", " : "", job->commands.items[i]);
	fputc(']', out);
	write_counts(gpu, "counts", &job->context->counts, &job->counts_at_start);
	fputs("}\n", out);
}

void
sim_ledger_snapshot(const struct sim_gpu *gpu, const struct sim_job *job, uint32_t id)
{
	FILE *out = begin(gpu, "snapshot");

	if (!out)
		return;
	fprintf(out, ", \"id\": %u, \"batch\": %" PRIu64 ", \"pid\": %d, \"context\": %u", id,
		job->id, job->pid, job->context->id);
	write_counts(gpu, "own", &job->context->counts, NULL);
	write_counts(gpu, "all", &gpu->counts, NULL);
	fputs("}\n", out);
}

void
sim_ledger_report(const struct sim_gpu *gpu, enum sim_engine_class engine, const char *reason)
{
	const struct sim_context *loaded = gpu->engines[engine].loaded;
	FILE *out = gpu->sim->ledger_has_reports ? begin(gpu, "report") : NULL;

	if (!out)
		return;
	fprintf(out, ", \"reason\": \"%s\", \"context\": %u", reason, loaded ? loaded->id : 0);
	write_counts(gpu, "all", &gpu->counts, NULL);
	fputs("}\n", out);
}
