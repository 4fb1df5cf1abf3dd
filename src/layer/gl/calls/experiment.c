/* Follows the schedule of `experiment`: finds the target's draws, and times frames on the GPU. */
#include "layer/gl/calls/experiment.h"

#include <inttypes.h>
#include <stdio.h>

#include "perfquery/gl/pool.h"

/* A span runs from some work to the next flush, wait or swap. A frame's last takes in the rest. */
#define FRAME_SPANS 8
#define BLOCK_SPANS (FRAME_SPANS * (CAPTURE_TRIAL_MOST_FRAMES + 2))

/* Another window takes over once it has swapped this often in a row. */
#define MOST_OTHER_SWAPS 16

#define MOST_MATCHES 65536

struct call_experiment {
	struct call_changes changes;
	struct id_map matches; /* 1 plus whether a shader or framebuffer is the target's */
	bool is_applied;
	enum pq_change change;
	uint64_t own_ns;

	struct pq_gl_pool *pool;
	struct capture_queue queue;
	bool is_span_open;
	size_t span_count, first_measured, first_of_frame;
	struct capture_span spans[BLOCK_SPANS];
};

/* The window whose frames are compared. */
static struct {
	pthread_mutex_t lock;
	struct call_context *context; /* others only compare with it */
	uintptr_t surface;
	unsigned int other_swaps;
	bool has_work_elsewhere; /* the target drew in another context, which is not timed */
} leader = { PTHREAD_MUTEX_INITIALIZER };

static void
start_child(void)
{
	pthread_mutex_init(&leader.lock, NULL);
	leader.context = NULL;
	capture_trials_abandon();
}

LAYER_AT_FORK(start_child)

static bool
is_leader(const struct call_context *context)
{
	return __atomic_load_n(&leader.context, __ATOMIC_RELAXED) == context;
}

static struct call_experiment *
obtain(struct call_context *context)
{
	if (context->experiment)
		return context->experiment;

	struct call_experiment *experiment = capture_check_memory(calloc(1, sizeof(*experiment)));
	if (!experiment)
		return NULL;
	call_changes_init(&experiment->changes, context->gl);
	pq_gl_pool_create(context->gl, (size_t)2 * BLOCK_SPANS, &experiment->pool);
	experiment->queue = (struct capture_queue){ capture_get_process_id(), PQ_GL_HALF_WRAP_NS,
						    context->gl->is_software };
	return context->experiment = experiment;
}

void
call_experiment_destroy(struct call_context *context)
{
	struct call_experiment *experiment = context->experiment;

	if (!capture_trials_are_wanted())
		return;
	pthread_mutex_lock(&leader.lock);
	if (is_leader(context)) {
		__atomic_store_n(&leader.context, NULL, __ATOMIC_RELAXED);
		capture_trials_abandon();
	}
	pthread_mutex_unlock(&leader.lock);
	if (!experiment)
		return;
	call_changes_release(&experiment->changes);
	id_map_clear(&experiment->matches);
	pq_gl_pool_destroy(experiment->pool, false);
	free(experiment);
}

static void
open_span(struct call_experiment *experiment)
{
	if (experiment->is_span_open || !experiment->pool || experiment->span_count == BLOCK_SPANS)
		return;
	experiment->spans[experiment->span_count] =
		(struct capture_span){ .is_run = true, .begun_ns = monotonic_ns() };
	pq_gl_pool_stamp(experiment->pool);
	experiment->is_span_open = true;
}

static void
close_span(struct call_experiment *experiment)
{
	if (!experiment->is_span_open)
		return;
	experiment->spans[experiment->span_count++].ended_ns = monotonic_ns();
	pq_gl_pool_stamp(experiment->pool);
	experiment->is_span_open = false;
}

/* 0 if it is not valid. */
static uint64_t
read_stamp(struct call_experiment *experiment)
{
	uint64_t gpu_ns;

	return pq_gl_pool_collect(experiment->pool, true, &gpu_ns) ? 0 : gpu_ns;
}

/* Waits for the GPU, and gives the block's times as capture_trials_end_block() takes them. */
static void
drain(struct call_experiment *experiment, const struct pq_gl *gl, uint64_t *elapsed_ns,
      uint64_t *busy_ns)
{
	size_t first = experiment->first_measured, count = experiment->span_count;
	struct capture_span *spans = experiment->spans;
	bool is_known = first && first < count && count < BLOCK_SPANS;

	GL(Finish)();
	if (count)
		capture_queue_correlate(&experiment->queue, call_timer_read_clock(gl));
	*busy_ns = 0;
	for (size_t i = 0; i < count; i++) {
		struct capture_span *span = &spans[i];

		span->gpu_start_ns = read_stamp(experiment);
		span->gpu_end_ns = read_stamp(experiment);
		is_known = is_known && (!i || span->gpu_end_ns >= span[-1].gpu_end_ns) &&
			   pq_gl_is_span_known(span->gpu_start_ns, span->gpu_end_ns,
					       span->ended_ns - span->begun_ns);
		if (is_known && i >= first)
			*busy_ns += capture_span_measure(&experiment->queue, span, monotonic_ns())
					    .gpu.gpu_ns;
	}
	if (__atomic_exchange_n(&leader.has_work_elsewhere, false, __ATOMIC_RELAXED))
		is_known = false;
	*elapsed_ns = is_known ? spans[count - 1].gpu_end_ns - spans[first - 1].gpu_end_ns
			       : PQ_CALL_UNKNOWN;
	*busy_ns = is_known ? *busy_ns : PQ_CALL_UNKNOWN;
	experiment->span_count = experiment->first_measured = 0;
}

/* Needs the lock. */
static bool
takes_lead(struct call_context *context, uintptr_t surface)
{
	if (leader.context && (leader.context != context || leader.surface != surface) &&
	    ++leader.other_swaps < MOST_OTHER_SWAPS)
		return false;
	if (leader.context != context || leader.surface != surface)
		capture_trials_abandon();
	__atomic_store_n(&leader.context, context, __ATOMIC_RELAXED);
	leader.surface = surface;
	leader.other_swaps = 0;
	return true;
}

void
call_experiment_end_frame(const struct call *call)
{
	struct call_context *context = call->context;
	uint64_t elapsed_ns, busy_ns;

	if (!capture_trials_are_wanted() || !call_context_is_usable(context) ||
	    context->list_mode || !obtain(context))
		return;
	pthread_mutex_lock(&leader.lock);

	struct call_experiment *experiment = context->experiment;
	enum capture_trial_step step = takes_lead(context, call->arguments[0])
					       ? capture_trials_end_frame(call->timed.end_ns)
					       : CAPTURE_TRIAL_IDLE;
	if (step == CAPTURE_TRIAL_MEASURE)
		experiment->first_measured = experiment->span_count;
	if (step == CAPTURE_TRIAL_DRAIN) {
		drain(experiment, context->gl, &elapsed_ns, &busy_ns);
		capture_trials_end_block(elapsed_ns, busy_ns);
	}
	experiment->first_of_frame = experiment->span_count;
	pthread_mutex_unlock(&leader.lock);
}

/* The recorder cuts long names. */
static bool
is_named(const struct capture_target *target, const char *name)
{
	return name && strncmp(target->name, name, sizeof(target->name) - 1) == 0;
}

static bool
has_shader(const struct capture_target *target, const struct call *call)
{
	struct capture_shader bound = call_programs_copy_shader(call->context);
	char hash[17];

	snprintf(hash, sizeof(hash), call->state.shader ? "%016" PRIx64 : "none",
		 call->state.shader);

	bool is_match = is_named(target, hash) ||
			(bound.hash == call->state.shader && is_named(target, bound.object.label));
	free(bound.object.label);
	return is_match;
}

static bool
has_pass(const struct capture_target *target, const struct call *call)
{
	const struct capture_object *framebuffer =
		id_map_get_pointer(&call->context->framebuffers, call->state.framebuffer);
	char number[24];

	snprintf(number, sizeof(number),
		 call->state.framebuffer ? "framebuffer %" PRIu32 : "window",
		 call->state.framebuffer);
	return is_named(target, framebuffer && framebuffer->label ? framebuffer->label : number);
}

static bool
is_target(struct call_experiment *experiment, const struct capture_target *target,
	  const struct call *call)
{
	const struct capture_state *state = &call->state;
	bool is_shader = target->kind == PQ_TARGET_SHADER;

	if (target->kind == PQ_TARGET_SCOPE)
		return state->scopes &&
		       pq_target_is_in_path(target->name, state->scopes->path.text);

	uint64_t key = hash_u64(hash_u64((uintptr_t)target, is_shader ? state->shader : 0),
				is_shader ? state->shader_object : state->framebuffer_object);
	uint64_t match = id_map_get(&experiment->matches, key);
	if (match)
		return match - 1;
	if (experiment->matches.count > MOST_MATCHES)
		id_map_clear(&experiment->matches);
	match = is_shader ? has_shader(target, call) : has_pass(target, call);
	id_map_set(&experiment->matches, key, match + 1);
	return match;
}

/* Returns whether it is left out. */
static bool
begin_draw(struct call_experiment *experiment, const struct call *call,
	   const struct capture_trial *trial)
{
	bool is_match = is_target(experiment, trial->target, call);

	capture_trials_count_draw(call->state.shader, is_match);
	if (is_match && !is_leader(call->context))
		__atomic_store_n(&leader.has_work_elsewhere, true, __ATOMIC_RELAXED);
	if (!is_match || !trial->is_changed)
		return false;

	bool skips = trial->change == PQ_CHANGE_SKIP;
	uint64_t start_ns = skips ? 0 : monotonic_ns();
	enum pq_refusal refusal = call_changes_apply(&experiment->changes, call, trial->change);

	experiment->own_ns = skips ? 0 : monotonic_ns() - start_ns;
	experiment->change = trial->change;
	experiment->is_applied = !refusal && !skips;
	if (!experiment->is_applied)
		capture_trials_count_change(refusal, experiment->own_ns);
	return skips && !refusal;
}

bool
call_experiment_sees(enum pq_call_kind kind)
{
	return capture_trials_are_wanted() &&
	       (call_kind_is_shaded(kind) || kind == PQ_CALL_CLEAR || kind == PQ_CALL_BLIT);
}

/* From glBegin to glEnd is one draw. */
bool
call_experiment_begin(const struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	struct call_context *context = call->context;

	if (!capture_trials_are_wanted() || !call_context_is_usable(context))
		return false;
	if (about->role == ROLE_LINK_PROGRAM || about->role == ROLE_PROGRAM_BINARY)
		call_flat_note_link(context, (GLuint)call->arguments[0],
				    about->role == ROLE_LINK_PROGRAM);
	if (context->list_mode || about->role == ROLE_END)
		return false;

	struct call_experiment *experiment = context->experiment;
	if (experiment && (about->role == ROLE_SWAP ||
			   ((about->role == ROLE_FLUSH || about->kind == PQ_CALL_WAIT) &&
			    experiment->span_count + 1 < experiment->first_of_frame + FRAME_SPANS)))
		close_span(experiment);

	const struct capture_trial trial = capture_trials_get();
	bool is_draw = about->kind == PQ_CALL_DRAW || about->role == ROLE_BEGIN;
	if (!trial.target || !(is_draw || call_experiment_sees(about->kind)) ||
	    (call_role_calls_lists(about->role) && context->group->lists_split_primitives) ||
	    !(experiment = obtain(context)))
		return false;
	if (is_leader(context))
		open_span(experiment);
	return is_draw && begin_draw(experiment, call, &trial);
}

void
call_experiment_end(const struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	struct call_experiment *experiment = call->context ? call->context->experiment : NULL;
	uint64_t cpu_ns = call->timed.end_ns - call->timed.start_ns;

	if (!experiment)
		return;

	/* A software GPU does part of its work in the calling thread. */
	if (experiment->is_span_open && call_experiment_sees(about->kind) &&
	    cpu_ns >= CAPTURE_SLOW_NS)
		experiment->spans[experiment->span_count].inline_ns += cpu_ns;
	if (!experiment->is_applied || about->role == ROLE_BEGIN ||
	    (call->context->is_in_primitive && about->role != ROLE_END))
		return;

	uint64_t start_ns = monotonic_ns();
	enum pq_refusal refusal = call_changes_undo(&experiment->changes, call, experiment->change);
	capture_trials_count_change(refusal, experiment->own_ns + monotonic_ns() - start_ns);
	experiment->is_applied = false;
}
