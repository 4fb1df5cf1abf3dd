/* Runs jobs: each engine takes the oldest one that is ready, and keeps it for its timeslice. */
#include "sim/gpu/ledger.h"
#include "sim/gpu/oa.h"

#define START_NS 2000
#define HANG_NS (50 * NS_PER_MS)

struct sim_context *
sim_context_create(struct sim_gpu *gpu, enum sim_engine_class engine, pid_t pid)
{
	struct sim_context *context = sim_alloc(sizeof(*context));

	*context = (struct sim_context){
		.references = 1, .id = ++gpu->context_count, .pid = pid, .engine = engine
	};
	return context;
}

void
sim_context_put(struct sim_context *context)
{
	if (!context || --context->references)
		return;
	free(context->registers.items);
	free(context);
}

uint64_t
sim_context_get_busy_ns(const struct sim_gpu *gpu, const struct sim_context *context)
{
	const struct sim_job *job = gpu->engines[context->engine].job;

	return context->busy_ns +
	       (job && job->context == context ? gpu->now_ns - job->resumed_ns : 0);
}

struct sim_job *
sim_job_create(struct sim_context *context, struct sim_space *space, uint64_t address, pid_t pid)
{
	struct sim_job *job = sim_alloc(sizeof(*job));

	job->context = sim_get(context);
	job->space = sim_get(space);
	job->address = address;
	job->fence = sim_fence_create(false);
	job->pid = pid;
	return job;
}

void
sim_job_depend(struct sim_job *job, struct sim_fence *fence)
{
	if (!sim_fence_await(fence))
		sim_push(&job->dependencies, sim_get(fence));
}

static void
destroy_job(struct sim_job *job)
{
	array_for_each(fence, &job->dependencies)
		sim_fence_put(*fence);
	sim_fence_put(job->fence);
	sim_space_put(job->space);
	sim_context_put(job->context);
	free(job->dependencies.items);
	free(job->commands.items);
	free(job->late_writes.items);
	free(job);
}

static void
load(struct sim_gpu *gpu, enum sim_engine_class class, struct sim_context *context)
{
	struct sim_engine *engine = &gpu->engines[class];

	/* Haswell's ring keeps the last context loaded until another needs it. */
	if (engine->loaded == context || (!context && gpu->model->version == 75))
		return;
	/* __execlists_schedule_in() takes the lowest tag that no context in the ports has. */
	if (context)
		context->tag = engine->loaded && engine->loaded->tag == 1 &&
					       engine->loaded != gpu->oa->setup.context
				       ? 2
				       : 1;
	sim_context_put(engine->loaded);
	engine->loaded = context ? sim_get(context) : NULL;
	sim_oa_note_switch(gpu, class);
}

static bool
waits_for_fence(const struct sim_job *job)
{
	array_for_each(fence, &job->dependencies) {
		if (!sim_fence_is_signalled(*fence))
			return true;
	}
	return false;
}

static void
note_ready(struct sim_gpu *gpu, struct sim_job *job)
{
	if (!job->was_ready)
		gpu->tell_kernel(gpu, job, SIM_JOB_READY);
	job->was_ready = true;
}

static bool
is_ready(const struct sim_engine *engine, size_t index)
{
	const struct sim_job *job = engine->queue.items[index];

	for (size_t i = 0; i < index; i++) {
		if (engine->queue.items[i]->context == job->context)
			return false;
	}
	return !waits_for_fence(job);
}

/* The oldest job that is ready and not of @other_than, taken from the queue; or NULL. */
static struct sim_job *
take_ready(struct sim_engine *engine, const struct sim_context *other_than)
{
	for (size_t i = 0; i < engine->queue.count; i++) {
		struct sim_job *job = engine->queue.items[i];

		if (job->context != other_than && is_ready(engine, i)) {
			array_erase(&engine->queue, i, 1);
			return job;
		}
	}
	return NULL;
}

/* With no job the engine goes idle. */
static void
start(struct sim_gpu *gpu, enum sim_engine_class class, struct sim_job *job)
{
	struct sim_engine *engine = &gpu->engines[class];

	engine->job = job;
	if (sim_engine_has_pipeline(class))
		load(gpu, class, job ? job->context : NULL);
	if (!job)
		return;
	note_ready(gpu, job);
	if (!job->fence->has_started) {
		job->started_ns = gpu->now_ns;
		job->counts_at_start = job->context->counts;
	}
	job->fence->has_started = true;
	job->resumed_ns = gpu->now_ns;
	engine->resume_ns = gpu->now_ns + START_NS;
	if (gpu->script.hangs_next_job) {
		gpu->script.hangs_next_job = false;
		engine->resume_ns += HANG_NS;
		job->hangs = true;
	}
}

static void
start_all(struct sim_gpu *gpu)
{
	for (size_t i = 0; i < SIM_ENGINE_CLASSES; i++) {
		if (!gpu->engines[i].job)
			start(gpu, i, take_ready(&gpu->engines[i], NULL));
	}
}

void
sim_gpu_submit(struct sim_gpu *gpu, struct sim_job *job)
{
	job->id = ++gpu->job_count;
	job->submitted_ns = gpu->now_ns;
	gpu->tell_kernel(gpu, job, SIM_JOB_SUBMITTED);
	if (!waits_for_fence(job))
		note_ready(gpu, job);
	sim_push(&gpu->engines[job->context->engine].queue, job);
	start_all(gpu);
}

static void
reset(struct sim_gpu *gpu, struct sim_context *context)
{
	context->hangs++;
	context->is_banned = !context->is_recoverable;
	context->counts_at_reset = context->counts;
	sim_ledger_event(gpu, "reset", "\"pid\": %d, \"context\": %u", context->pid, context->id);
}

/* Between two commands. Haswell's ring cannot. */
static bool
preempt(struct sim_gpu *gpu, struct sim_engine *engine)
{
	struct sim_job *job = engine->job;
	uint64_t ran_ns = gpu->now_ns - job->resumed_ns;

	if (!gpu->script.timeslice_ns || ran_ns < MAX(gpu->script.timeslice_ns, START_NS + 1) ||
	    gpu->model->version == 75)
		return false;

	struct sim_job *next = take_ready(engine, job->context);
	if (!next)
		return false;
	job->context->busy_ns += ran_ns;
	sim_push(&engine->queue, job);
	memmove(engine->queue.items + 1, engine->queue.items,
		(engine->queue.count - 1) * sizeof(job));
	engine->queue.items[0] = job;
	sim_ledger_event(gpu, "preempt", "\"batch\": %" PRIu64, job->id);
	start(gpu, job->context->engine, next);
	return true;
}

static void
land_late_writes(const struct sim_job *job)
{
	array_for_each(write, &job->late_writes)
		sim_space_write(job->space, write->address, write->bytes, write->size_bytes);
}

/* The kernel skips a job that hangs and those of a banned context, yet signals them. */
static void
resume(struct sim_gpu *gpu, struct sim_engine *engine)
{
	struct sim_job *job = engine->job;

	sim_job_finish_work(gpu, job);
	if (!job->has_ended && !job->hangs && !job->context->is_banned) {
		if (!preempt(gpu, engine))
			engine->resume_ns += sim_job_step(gpu, job);
		return;
	}
	if (job->hangs)
		reset(gpu, job->context);
	job->context->busy_ns += gpu->now_ns - job->resumed_ns;
	job->context->is_unstalled = false; /* the kernel flushes after every batch */
	land_late_writes(job);
	job->fence->is_signalled = true;
	gpu->tell_kernel(gpu, job, SIM_JOB_FINISHED);
	sim_ledger_batch(gpu, job);
	destroy_job(job);
	engine->job = NULL;
	start_all(gpu);
}

uint64_t
sim_gpu_next_command_ns(const struct sim_gpu *gpu)
{
	uint64_t next_ns = SIM_NEVER;

	for (size_t i = 0; i < SIM_ENGINE_CLASSES; i++) {
		if (gpu->engines[i].job)
			next_ns = MIN(next_ns, gpu->engines[i].resume_ns);
	}
	return next_ns;
}

static void
run_until(struct sim_gpu *gpu, uint64_t ns)
{
	for (;;) {
		uint64_t command_ns = sim_gpu_next_command_ns(gpu);
		uint64_t timer_ns = sim_oa_next_timer_ns(gpu);
		uint64_t next_ns = MIN(command_ns, timer_ns);

		sim_gpu_count_until(gpu, MIN(next_ns, ns));
		if (next_ns > ns)
			return;
		if (timer_ns == next_ns)
			sim_oa_fire_timer(gpu);
		for (size_t i = 0; i < SIM_ENGINE_CLASSES; i++) {
			if (gpu->engines[i].job && gpu->engines[i].resume_ns <= next_ns)
				resume(gpu, &gpu->engines[i]);
		}
	}
}

void
sim_gpu_run_until(struct sim_gpu *gpu, uint64_t ns)
{
	start_all(gpu); /* the CPU may have signalled a fence */
	run_until(gpu, ns);

	/* What the CPU does next may switch contexts, so let the unit finish its last report. */
	uint64_t written_ns = MAX(gpu->oa->timer_written_ns, gpu->oa->other_written_ns);
	if (written_ns < gpu->now_ns)
		run_until(gpu, written_ns + SIM_REPORT_NS);
}
