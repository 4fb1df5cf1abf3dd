#include "capture/trials.h"

#include "perfquery/recording/call-records.h"
#include "util/id-map.h"

/* A block measures for about this long: short, so that its neighbours see the same scene. */
#define BLOCK_NS (30 * NS_PER_MS)

#define TRIAL_COUNT (PQ_EXPERIMENT_MAX_TARGETS * PQ_CHANGE_COUNT)

#define ADD(variable, value) __atomic_fetch_add(&(variable), value, __ATOMIC_RELAXED)
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define TAKE(variable) __atomic_exchange_n(&(variable), 0, __ATOMIC_RELAXED)

/* Twice the trial's number, plus 2, and plus 1 in changed frames; or 0. */
static uint32_t current;

/* Of the open block, from every thread. */
static struct {
	uint32_t draws, target_draws, changed_draws, refusal_bits;
	_Alignas(8) uint64_t shader_bits;
	_Alignas(8) uint64_t own_ns;
} counts;

static struct {
	uint32_t trial; /* a target and a change */
	struct pq_experiment_round_record round;
	struct pq_experiment_block *block; /* of that; NULL while idle */
	uint32_t block_count;
	uint32_t unmeasured, frames_left;
	uint64_t drained_ns, start_ns;
	uint64_t usual_ns;
} schedule = { TRIAL_COUNT - 1 };

struct capture_trial
capture_trials_get(void)
{
	uint32_t word = __atomic_load_n(&current, __ATOMIC_ACQUIRE), trial = word / 2 - 1;

	if (!word || capture_get_mode() != CAPTURE_PAUSED_FRAME)
		return (struct capture_trial){ 0 };
	return (struct capture_trial){ &capture_options.targets[trial / PQ_CHANGE_COUNT],
				       trial % PQ_CHANGE_COUNT, word % 2 };
}

void
capture_trials_count_draw(uint64_t shader, bool is_target)
{
	uint64_t bit = UINT64_C(1) << hash_u64(0, shader) % 64;

	ADD(counts.draws, 1);
	if (is_target)
		ADD(counts.target_draws, 1);
	if (!(LOAD(counts.shader_bits) & bit))
		__atomic_fetch_or(&counts.shader_bits, bit, __ATOMIC_RELAXED);
}

void
capture_trials_count_change(enum pq_refusal refusal, uint64_t own_ns)
{
	ADD(counts.own_ns, own_ns);
	if (!refusal)
		ADD(counts.changed_draws, 1);
	else
		__atomic_fetch_or(&counts.refusal_bits, 1u << refusal, __ATOMIC_RELAXED);
}

static void
take_counts(struct pq_experiment_block *block)
{
	block->draws = TAKE(counts.draws);
	block->target_draws = TAKE(counts.target_draws);
	block->changed_draws = TAKE(counts.changed_draws);
	block->refusal = 31 - (uint32_t)__builtin_clz(TAKE(counts.refusal_bits) | 1);
	block->shader_bits = TAKE(counts.shader_bits);
	block->own_ns = TAKE(counts.own_ns);
}

static bool
is_wanted(uint32_t trial)
{
	const struct capture_target *target = &capture_options.targets[trial / PQ_CHANGE_COUNT];

	return target->changes & 1u << trial % PQ_CHANGE_COUNT &&
	       target->process == capture_get_process_id();
}

void
capture_trials_abandon(void)
{
	__atomic_store_n(&current, 0, __ATOMIC_RELAXED);
	schedule.block = NULL;
}

/*
 * An even number of frames is measured, for programs that do some work in every other one. The
 * number before them varies, so that no longer cycle stays in step with the rounds.
 */
static void
begin_block(struct pq_experiment_block *block)
{
	bool is_slow = !schedule.usual_ns || schedule.usual_ns > 2 * BLOCK_NS;
	uint64_t pairs = is_slow ? 1 : BLOCK_NS / 2 / schedule.usual_ns + 1;

	if (!capture_is_heard()) {
		capture_trials_abandon();
		return;
	}
	*block = (struct pq_experiment_block){ 2 * MIN(pairs, CAPTURE_TRIAL_MOST_FRAMES / 2) };
	schedule.block = block;
	schedule.unmeasured = 1 + (hash_u64(0, ++schedule.block_count) >> 20) % 2;
	schedule.frames_left = schedule.unmeasured + block->frames;
	schedule.drained_ns = monotonic_ns();
	__atomic_store_n(&current, 2 * schedule.trial + 2 + (block == &schedule.round.changed),
			 __ATOMIC_RELEASE);
}

/* False if none is wanted. */
static bool
choose_trial(void)
{
	for (uint32_t step = 1; step <= TRIAL_COUNT; step++) {
		if (is_wanted((schedule.trial + step) % TRIAL_COUNT)) {
			schedule.trial = (schedule.trial + step) % TRIAL_COUNT;
			return true;
		}
	}
	return false;
}

/* Rounds of one experiment share no frames, so that they are independent. */
static void
begin_round(bool follows_round)
{
	struct pq_experiment_round_record *round = &schedule.round;
	uint32_t last = schedule.trial;

	if (!choose_trial()) {
		capture_trials_abandon();
		return;
	}
	round->target = schedule.trial / PQ_CHANGE_COUNT;
	round->change = schedule.trial % PQ_CHANGE_COUNT;
	round->before = round->after;
	begin_block(follows_round && last < schedule.trial &&
				    last / PQ_CHANGE_COUNT == round->target
			    ? &round->changed
			    : &round->before);
}

enum capture_trial_step
capture_trials_end_frame(uint64_t end_ns)
{
	struct pq_experiment_block *block = schedule.block;

	if (capture_get_mode() != CAPTURE_PAUSED_FRAME || (block && !is_wanted(schedule.trial))) {
		capture_trials_abandon();
		return CAPTURE_TRIAL_IDLE;
	}
	if (!block)
		return capture_get_block()->is_listening && choose_trial() ? CAPTURE_TRIAL_DRAIN
									   : CAPTURE_TRIAL_IDLE;
	if (--schedule.frames_left == block->frames) {
		take_counts(&(struct pq_experiment_block){ 0 });
		schedule.start_ns = end_ns;
		return CAPTURE_TRIAL_MEASURE;
	}
	if (schedule.frames_left)
		return CAPTURE_TRIAL_GO_ON;
	take_counts(block);
	block->time_ns = end_ns - schedule.start_ns;
	return CAPTURE_TRIAL_DRAIN;
}

/*
 * While its queue fills, a program runs ahead of the GPU, so the slower of the two has the true
 * rate. A GPU with time to spare is never the slower: its frames only end unevenly, and taking the
 * longer time would count that against the frames with more work. Without the GPU's clock, all that
 * is sure is the time from one drain to the next.
 */
void
capture_trials_end_block(uint64_t elapsed_ns, uint64_t busy_ns)
{
	struct pq_experiment_round_record *round = &schedule.round;
	struct pq_experiment_block *block = schedule.block;

	if (!block) {
		schedule.trial = (schedule.trial + TRIAL_COUNT - 1) % TRIAL_COUNT;
		begin_round(false);
		return;
	}
	block->gpu_ns = busy_ns;
	block->time_ns = elapsed_ns != PQ_CALL_UNKNOWN
				 ? MAX(block->time_ns, MIN(elapsed_ns, busy_ns + busy_ns / 8))
				 : (monotonic_ns() - schedule.drained_ns) * block->frames /
					   (block->frames + schedule.unmeasured);
	if (block != &round->changed)
		schedule.usual_ns = block->time_ns / block->frames;
	if (block != &round->after) {
		begin_block(block == &round->before ? &round->changed : &round->after);
		return;
	}
	pq_spool_add(PQ_RECORD_EXPERIMENT_ROUND, round, sizeof(*round), NULL, 0);
	begin_round(true);
}
