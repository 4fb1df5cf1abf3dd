/* Turns rounds into gains, and a target's gains into its limit. */
#include "analysis/model/experiments.h"

#include <errno.h>
#include <math.h>

#include "analysis/statistics.h"
#include "perfquery/recording/call-records.h"

#define ALPHA 0.05
#define LEAST_NOISE 0.001
#define LEAST_ROUNDS 3

/* An experiment has had enough at this many points either way, after so many rounds. */
#define SETTLED_POINTS 1.5
#define SETTLED_ROUNDS 10

/* Frames with this many times the draws are another scene. In one round, far fewer are. */
#define SCENE_FACTOR 3.0
#define ROUND_FACTOR 1.3

static int
add_target(struct experiments *experiments, const struct pq_record *record)
{
	const struct pq_experiment_target_record *from = record->data;

	if (record->size_bytes < sizeof(*from) || from->target != experiments->targets.count ||
	    from->target >= PQ_EXPERIMENT_MAX_TARGETS || from->kind >= PQ_TARGET_KIND_COUNT)
		return 0;

	struct experiment_target target = { from->kind, from->flags, from->process, from->frame,
					    from->shader };
	memcpy(target.name, from->name,
	       MIN(record->size_bytes - sizeof(*from), sizeof(target.name) - 1));
	return array_push(&experiments->targets, target) ? 0 : -ENOMEM;
}

static bool
is_within(double a, double b, double factor)
{
	return a <= b * factor + 1 && b <= a * factor + 1;
}

static bool
is_alike(const struct pq_experiment_block *a, const struct pq_experiment_block *b, double factor)
{
	return a->frames && b->frames && a->time_ns && b->time_ns && a->target_draws &&
	       b->target_draws &&
	       is_within((double)a->draws / a->frames, (double)b->draws / b->frames, factor) &&
	       2 * __builtin_popcountll(a->shader_bits & b->shader_bits) >
		       __builtin_popcountll(a->shader_bits | b->shader_bits);
}

static int
add_round(struct experiments *experiments, const struct pq_record *record)
{
	const struct pq_experiment_round_record *round = record->data;

	if (record->size_bytes < sizeof(*round) || round->target >= experiments->targets.count ||
	    round->change >= PQ_CHANGE_COUNT || round->changed.refusal >= PQ_REFUSAL_COUNT)
		return 0;

	struct experiment_target *target = &experiments->targets.items[round->target];
	bool is_even = is_alike(&round->before, &round->after, ROUND_FACTOR) &&
		       is_alike(&round->before, &round->changed, ROUND_FACTOR);

	target->round_count++;
	if (is_even && !target->scene.frames)
		target->scene = round->before;
	if (!is_even || !is_alike(&target->scene, &round->before, SCENE_FACTOR)) {
		experiments->dropped_count++;
		return 0;
	}
	experiments->kept_count++;
	return array_push(&target->of_change[round->change].rounds, *round) ? 0 : -ENOMEM;
}

int
experiments_add_record(struct experiments *experiments, const struct pq_record *record)
{
	return record->type == PQ_RECORD_EXPERIMENT_TARGET  ? add_target(experiments, record)
	       : record->type == PQ_RECORD_EXPERIMENT_ROUND ? add_round(experiments, record)
							    : 0;
}

static double
get_frame_ns(const struct pq_experiment_block *block, bool of_gpu)
{
	uint64_t ns = of_gpu ? block->gpu_ns : block->time_ns;

	return ns == PQ_CALL_UNKNOWN ? NAN : (double)ns / block->frames;
}

/*
 * Each round's changed frames against the mean of those around them, which takes any steady drift
 * out. The estimate is NAN if too few rounds have that time.
 */
static int
compare(const struct experiment *experiment, bool of_gpu, struct change *out)
{
	size_t room = experiment->rounds.count, count = 0;
	struct reading *readings = calloc(2 * room, sizeof(*readings));
	double *trimming = calloc(room, sizeof(*trimming));
	int ret = readings && trimming ? 0 : -ENOMEM;

	array_for_each(round, &experiment->rounds) {
		double changed_ns = get_frame_ns(&round->changed, of_gpu);
		double ordinary_ns = sqrt(get_frame_ns(&round->before, of_gpu) *
					  get_frame_ns(&round->after, of_gpu));

		if (ret || !(ordinary_ns > 0) || isnan(changed_ns))
			continue;
		readings[count].value = ordinary_ns;
		/* Next to nothing varies by large factors, which are of no interest. */
		readings[room + count++].value = fmax(changed_ns, ordinary_ns * LEAST_NOISE);
	}
	*out = (struct change){ NAN, NAN, NAN, NAN, NAN };
	if (count >= LEAST_ROUNDS) {
		memmove(readings + count, readings + room, count * sizeof(*readings));
		*out = estimate_change(readings, &(struct sample_plan){ { count, count },
									ALPHA,
									.least_noise = LEAST_NOISE,
									.trimming = trimming,
									.is_paired = true });
	}
	free(readings);
	free(trimming);
	return ret;
}

static struct experiment_gain
get_gain(const struct change *change)
{
	return (struct experiment_gain){ -100 * change->estimate, -100 * change->high,
					 -100 * change->low };
}

static const char *
explain_few_rounds(const struct experiment_target *target)
{
	if (target->flags & PQ_TARGET_COMPUTES)
		return "only draws are changed, since a program may depend on what a dispatch "
		       "computes";
	if (target->round_count && !target->scene.frames)
		return "it had no draws in the frames that followed, or those were too unlike "
		       "each other";
	return "the scene, the program or --duration ended before it had three rounds";
}

/* Gives the greatest refusal, and the share of the frame that the changes themselves took. */
static enum pq_refusal
count_draws(struct experiment *experiment, double *own_ns)
{
	double weight = 1.0 / (double)MAX(experiment->rounds.count, 1);
	double least_own_ns = INFINITY;
	enum pq_refusal refusal = PQ_REFUSAL_NONE;

	array_for_each(round, &experiment->rounds) {
		const struct pq_experiment_block *block = &round->changed;

		experiment->draws += weight * block->target_draws / block->frames;
		experiment->changed_draws += weight * block->changed_draws / block->frames;
		least_own_ns = fmin(least_own_ns, (double)block->own_ns / block->frames);
		refusal = MAX(refusal, (enum pq_refusal)block->refusal);
	}
	*own_ns = least_own_ns;
	return refusal;
}

static int
judge_experiment(const struct experiment_target *target, struct experiment *experiment)
{
	bool is_paced = target->flags & PQ_TARGET_PACED;
	struct change of_frame, of_gpu;
	double own_ns;

	*experiment = (struct experiment){ .rounds = experiment->rounds };

	enum pq_refusal refusal = count_draws(experiment, &own_ns);
	if (refusal == PQ_REFUSAL_ERROR || (refusal && !experiment->changed_draws)) {
		experiment->reason = experiment_refusal_get_reason(refusal);
		experiment->is_moot = !pq_refusal_is_obstacle(refusal);
		experiment->is_settled = true;
		return 0;
	}
	if (experiment->rounds.count < LEAST_ROUNDS) {
		experiment->reason = explain_few_rounds(target);
		experiment->is_settled = target->flags & PQ_TARGET_COMPUTES;
		return 0;
	}
	if (compare(experiment, false, &of_frame) || compare(experiment, true, &of_gpu))
		return -ENOMEM;

	const struct change *change = is_paced ? &of_gpu : &of_frame;
	if (isnan(change->estimate)) {
		experiment->reason = "the display sets the frame time, and the GPU could not be "
				     "timed; run with vblank_mode=0";
		experiment->is_settled = experiment->rounds.count >= SETTLED_ROUNDS;
		return 0;
	}
	experiment->gain = get_gain(change);
	experiment->gpu_gain = get_gain(&of_gpu);
	experiment->ordinary_ns = change->before;
	experiment->changed_ns = change->after;
	experiment->is_settled = experiment->rounds.count >= SETTLED_ROUNDS &&
				 experiment->gain.high - experiment->gain.low <= 2 * SETTLED_POINTS;
	if (pq_refusal_is_obstacle(refusal))
		experiment->obstacle = experiment_refusal_get_reason(refusal);

	/* An edit of the program would not cost that, but the GPU may have hidden it. */
	experiment->own_percent = is_paced ? 0 : 100 * own_ns / change->before;
	experiment->gain.high = fmin(100, experiment->gain.high + experiment->own_percent);
	return 0;
}

/* NAN if unknown. Where there was nothing to take away, that costs nothing. */
static double
get_cost(const struct experiment *experiment)
{
	if (!experiment->reason)
		return experiment->obstacle ? NAN : fmax(0, experiment->gain.percent);
	return experiment->is_moot ? 0 : NAN;
}

/* The largest part of what the draws cost. @geometry is NAN if it is unknown. */
static enum experiment_limit
find_largest(const struct experiment *of_change, double geometry, double pixels)
{
	double shader = get_cost(&of_change[PQ_CHANGE_FLAT_SHADER]);
	double textures = get_cost(&of_change[PQ_CHANGE_SMALL_TEXTURES]);
	const double parts[] = {
		[LIMIT_GEOMETRY] = geometry,
		[LIMIT_FILL] =
			isnan(shader) ? get_cost(&of_change[PQ_CHANGE_NO_BLEND]) : pixels - shader,
		[LIMIT_ARITHMETIC] = shader - textures,
		[LIMIT_TEXTURING] = textures,
	};
	enum experiment_limit largest = LIMIT_PIXELS;
	double unexplained = pixels;

	for (enum experiment_limit part = LIMIT_GEOMETRY; part <= LIMIT_TEXTURING; part++) {
		largest = parts[part] > parts[largest] ? part : largest;
		unexplained -= part >= LIMIT_FILL && !isnan(parts[part]) ? parts[part] : 0;
	}
	return unexplained > parts[largest] ? LIMIT_PIXELS : largest;
}

/*
 * Draws of one pixel leave no depth, so what they hid is drawn in their place. A change that keeps
 * the depth may then gain more, and the pixels cost at least that.
 */
static enum pq_change
find_pixel_change(const struct experiment *of_change)
{
	enum pq_change best = PQ_CHANGE_ONE_PIXEL;

	for (enum pq_change i = PQ_CHANGE_FLAT_SHADER; i <= PQ_CHANGE_SMALL_TEXTURES; i++) {
		if (!of_change[best].reason && of_change[i].gain.low > EXPERIMENT_LEAST_GAIN &&
		    get_cost(&of_change[i]) > get_cost(&of_change[best]))
			best = i;
	}
	return best;
}

/* Each change takes away a part of what the one before it does. */
static enum experiment_limit
find_limit(const struct experiment *of_change, enum pq_change of_pixels)
{
	const struct experiment *skip = &of_change[PQ_CHANGE_SKIP];
	const struct experiment *pixel = &of_change[of_pixels];
	double all = get_cost(skip), pixels = get_cost(pixel);
	bool has_gain = false;

	for (size_t i = 0; i < PQ_CHANGE_COUNT; i++)
		has_gain |= !of_change[i].reason && of_change[i].gain.low > EXPERIMENT_NO_GAIN;
	if (!isnan(all) && skip->gain.high < EXPERIMENT_NO_GAIN && !has_gain)
		return LIMIT_NONE;
	if (isnan(pixels) || pixel->reason)
		return LIMIT_UNKNOWN;
	if (!isnan(all) && skip->gain.low > EXPERIMENT_LEAST_GAIN &&
	    pixel->gain.high - pixel->own_percent < all / 2)
		return LIMIT_GEOMETRY;
	if (pixel->gain.low <= EXPERIMENT_LEAST_GAIN || pixels < all / 2)
		return LIMIT_UNKNOWN;
	for (size_t i = of_pixels; i <= PQ_CHANGE_SMALL_TEXTURES; i++) {
		const struct experiment *part = &of_change[i];

		if (!part->reason && part->gain.percent - part->gain.low > pixels / 2)
			return LIMIT_PIXELS;
	}
	return find_largest(of_change, all - pixels, pixels);
}

int
experiments_judge(struct experiments *experiments)
{
	array_for_each(target, &experiments->targets) {
		target->is_abandoned =
			target->frame !=
			experiments->targets.items[experiments->targets.count - 1].frame;
		for (size_t i = 0; i < PQ_CHANGE_COUNT; i++) {
			if (judge_experiment(target, &target->of_change[i]))
				return -ENOMEM;
			target->is_abandoned &= target->of_change[i].reason != NULL;
		}
		target->of_pixels = find_pixel_change(target->of_change);
		target->limit = find_limit(target->of_change, target->of_pixels);
	}
	return 0;
}

static const struct experiment_target *
find(const struct experiments *experiments, enum pq_target_kind kind, const char *name,
     uint64_t shader)
{
	const struct experiment_target *found = NULL;

	array_for_each(target, &experiments->targets) {
		if (target->kind == kind && !target->is_abandoned &&
		    (name ? strncmp(target->name, name, sizeof(target->name) - 1) == 0
			  : target->shader == shader && !(target->flags & PQ_TARGET_HAS_LABEL)))
			found = target;
	}
	return found;
}

const struct experiment_target *
experiments_find_shader(const struct experiments *experiments, uint64_t shader, const char *label)
{
	return find(experiments, PQ_TARGET_SHADER, label, shader);
}

const struct experiment_target *
experiments_find_pass(const struct experiments *experiments, const char *name)
{
	return find(experiments, PQ_TARGET_PASS, name, 0);
}

void
experiments_release(struct experiments *experiments)
{
	array_for_each(target, &experiments->targets) {
		for (size_t i = 0; i < PQ_CHANGE_COUNT; i++)
			free(target->of_change[i].rounds.items);
	}
	free(experiments->targets.items);
}
