/* Drives telemetry from a script, through the header that loads the library if it is there. */
#include <EGL/egl.h>
#include <inttypes.h>
#include <perfquery/telemetry-loader.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "gl/gl-drive.h"

static struct pq_telemetry_api pq;
static struct pq_telemetry *telemetry;
static long marked, delivered;
static pthread_mutex_t delivery = PTHREAD_MUTEX_INITIALIZER;

static void
count_frame(void *user, const struct pq_frame *frame)
{
	pthread_mutex_lock(&delivery);
	delivered++;
	pthread_mutex_unlock(&delivery);
}

/* hold 1|0: stalls the callback, or lets it go on. */
static long
hold(char **words)
{
	return script_number(words[0]) ? pthread_mutex_lock(&delivery)
				       : pthread_mutex_unlock(&delivery);
}

static uint64_t flags;

/* flags MASK: for the next open. */
static long
set_flags(char **words)
{
	flags = script_number(words[0]);
	return 0;
}

/* open gl|none poll|callback RECORDING|- MAX_SCOPES [COUNTER...] */
static long
open_telemetry(char **words)
{
	const char *counters[8] = { 0 };
	const struct pq_telemetry_options options = {
		.size = sizeof(options),
		.get_proc_address = strcmp(words[0], "gl") == 0 ? eglGetProcAddress : NULL,
		.on_frame = strcmp(words[1], "callback") == 0 ? count_frame : NULL,
		.recording_path = strcmp(words[2], "-") != 0 ? words[2] : NULL,
		.max_scopes = script_number(words[3]),
		.counters = counters,
		.log = script_log,
		.flags = flags,
	};

	for (size_t i = 0; i < 7 && *words[4 + i]; i++)
		counters[i] = words[4 + i];
	return pq.open(&options, &telemetry);
}

static long
close_telemetry(char **words)
{
	pq.close(telemetry);
	telemetry = NULL;
	return delivered;
}

/* Gives the number of the frame that it ends. */
static long
mark(char **words)
{
	if (eglGetCurrentContext())
		GL(glFlush)();
	pq.mark_frame(telemetry);
	return marked++;
}

static long
raise_gl_error(char **words)
{
	GL(glEnable)(GL_NONE);
	return 0;
}

static long
begin(char **words)
{
	pq.begin_scope(telemetry, words[0]);
	return 0;
}

static long
end(char **words)
{
	pq.end_scope(telemetry);
	return 0;
}

static long
begin_counted(char **words)
{
	pq.begin_counted_scope(telemetry, words[0]);
	return 0;
}

static long
set_value(char **words)
{
	pq.set_value(telemetry, words[0], strtod(words[1], NULL));
	return 0;
}

static long
push_group(char **words)
{
	GL(glPushDebugGroup)(GL_DEBUG_SOURCE_APPLICATION, 0, -1, words[0]);
	return 0;
}

static long
pop_group(char **words)
{
	GL(glPopDebugGroup)();
	return 0;
}

/* Ends a frame as a swap does, on a context that has no surface. */
static long
swap(char **words)
{
	GL(glFrameTerminatorGREMEDY)();
	return 0;
}

static sem_t job_given, job_done;
static char **job;

static void *
do_jobs(void *unused)
{
	while (!sem_wait(&job_given)) {
		if (strcmp(job[0], "begin") == 0)
			begin(job + 1);
		else if (strcmp(job[0], "end") == 0)
			end(job + 1);
		else
			set_value(job + 1);
		sem_post(&job_done);
	}
	return NULL;
}

/* worker begin|end|value ...: on a second thread, and waits for that. */
static long
give_job(char **words)
{
	pthread_t thread;

	if (!job && (sem_init(&job_given, 0, 0) || sem_init(&job_done, 0, 0) ||
		     pthread_create(&thread, NULL, do_jobs, NULL) || pthread_detach(thread)))
		return -1;
	job = words;
	sem_post(&job_given);
	return sem_wait(&job_done);
}

static void
print_measure(struct pq_measure measure)
{
	if (measure.source)
		printf("{\"value\": %.17g, \"source\": %u, \"flags\": %u}", measure.value,
		       measure.source, measure.flags);
	else
		fputs("null", stdout);
}

static void
print_counters(const struct pq_measure *counters, size_t count)
{
	fputs(", \"counters\": [", stdout);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ", " : "", stdout);
		print_measure(counters[i]);
	}
	putchar(']');
}

static long
poll_frame(char **words)
{
	const struct pq_frame *frame = pq.poll(telemetry);

	if (!frame)
		return 0;
	printf("\"number\": %" PRIu64 ", \"frame_ns\": %" PRIu64 ", \"flags\": %u, \"gpu\": ",
	       frame->number, frame->cpu_ns, frame->flags);
	print_measure(frame->gpu_ns);
	fputs(", \"busy\": ", stdout);
	print_measure(frame->busy_ns);
	print_counters(frame->counters, frame->counter_count);
	fputs(", \"scopes\": [", stdout);
	for (size_t i = 0; i < frame->scope_count; i++) {
		fputs(i ? ", {\"name\": " : "{\"name\": ", stdout);
		script_print_text(frame->scopes[i]->name);
		printf(", \"depth\": %u, \"cpu_ns\": %" PRIu64 ", \"gpu\": ",
		       frame->scopes[i]->depth, frame->scopes[i]->cpu_ns);
		print_measure(frame->scopes[i]->gpu_ns);
		print_counters(frame->scopes[i]->counters, frame->scopes[i]->counter_count);
		putchar('}');
	}
	fputs("], ", stdout);
	return 1;
}

static long
percentile(char **words)
{
	uint64_t ns;
	int ret = pq.get_percentile(telemetry, (double)script_number(words[0]), &ns);

	return ret ? ret : (long)ns;
}

int
main(void)
{
	static const struct script_command commands[] = {
		{ "context", use_context },
		{ "draw", draw },
		{ "dispatch", dispatch },
		{ "flags", set_flags },
		{ "open", open_telemetry },
		{ "close", close_telemetry },
		{ "gl-error", raise_gl_error },
		{ "hold", hold },
		{ "frame", mark },
		{ "begin", begin },
		{ "end", end },
		{ "count", begin_counted },
		{ "value", set_value },
		{ "push", push_group },
		{ "pop", pop_group },
		{ "swap", swap },
		{ "worker", give_job },
		{ "poll", poll_frame },
		{ "percentile", percentile },
		{ 0 },
	};

	pq = pq_telemetry_load();
	script_run(commands);
	return 0;
}
