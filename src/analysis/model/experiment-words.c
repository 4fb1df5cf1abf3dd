/* Experiments in plain words. The text holds the program's labels as they are. */
#include <math.h>
#include <stdio.h>

#include "analysis/model/experiments.h"

const char *
experiment_change_get_name(enum pq_change change)
{
	static const char *const names[PQ_CHANGE_COUNT] = {
		"skip", "one-pixel", "flat-shader", "small-textures", "no-blend",
	};

	return names[change];
}

const char *
experiment_kind_get_name(enum pq_target_kind kind)
{
	static const char *const names[PQ_TARGET_KIND_COUNT] = { "shader", "pass", "scope" };

	return names[kind];
}

const char *
experiment_limit_get_name(enum experiment_limit limit)
{
	static const char *const names[] = {
		[LIMIT_NONE] = "none",
		[LIMIT_GEOMETRY] = "geometry",
		[LIMIT_PIXELS] = "pixels",
		[LIMIT_FILL] = "fill",
		[LIMIT_ARITHMETIC] = "arithmetic",
		[LIMIT_TEXTURING] = "texturing",
	};

	return names[limit];
}

const char *
experiment_refusal_get_reason(enum pq_refusal refusal)
{
	static const char *const reasons[PQ_REFUSAL_COUNT] = {
		[PQ_REFUSAL_NO_BLENDING] = "its draws do not blend",
		[PQ_REFUSAL_NO_TEXTURES] = "its pixels read no texture that can be filtered",
		[PQ_REFUSAL_NO_FRAGMENT_SHADER] = "it has no fragment shader",
		[PQ_REFUSAL_LIST] = "display lists may set state that the program needs",
		[PQ_REFUSAL_IMMEDIATE] = "glBegin and glBitmap cannot be left out alone",
		[PQ_REFUSAL_FEEDBACK] = "the program keeps its vertices by transform feedback",
		[PQ_REFUSAL_QUERY] = "the program counts its samples with an occlusion query",
		[PQ_REFUSAL_NO_SOURCE] =
			"the shader has no GLSL source; turn the program's own shader cache off",
		[PQ_REFUSAL_SUBROUTINES] = "binding another shader would reset its subroutines",
		[PQ_REFUSAL_DELETED] = "a deleted shader or texture could not be bound again",
		[PQ_REFUSAL_NOT_LINKED] = "the driver cannot link it with a flat fragment shader",
		[PQ_REFUSAL_ERROR] = "the driver answered a changed draw with an error",
	};

	return reasons[refusal];
}

const char *
experiment_get_meaning(const struct experiment *experiment, enum pq_change change)
{
	static const char *const costs[PQ_CHANGE_COUNT] = {
		[PQ_CHANGE_SKIP] = "all that its draws cost",
		[PQ_CHANGE_ONE_PIXEL] = "what its pixels cost",
		[PQ_CHANGE_FLAT_SHADER] = "what its fragment shading costs",
		[PQ_CHANGE_SMALL_TEXTURES] = "what its textures cost",
		[PQ_CHANGE_NO_BLEND] = "what its blending costs",
	};
	const struct experiment_gain *gain = &experiment->gain;

	if (gain->low > EXPERIMENT_LEAST_GAIN)
		return costs[change];
	if (gain->high < -EXPERIMENT_NO_GAIN)
		return "no gain: the frame gets slower";
	if (gain->high < EXPERIMENT_NO_GAIN)
		return "no gain";
	return experiment->own_percent > (gain->high - gain->low) / 2
		       ? "hidden by the cost of changing each draw"
		       : "too noisy to tell";
}

const char *
experiment_target_get_title(const struct experiment_target *target,
			    char text[EXPERIMENT_TITLE_BYTES])
{
	const char *kind = experiment_kind_get_name(target->kind);

	if (target->flags & PQ_TARGET_HAS_LABEL)
		snprintf(text, EXPERIMENT_TITLE_BYTES, "%s \"%s\"", kind, target->name);
	else if (target->kind == PQ_TARGET_PASS)
		snprintf(text, EXPERIMENT_TITLE_BYTES, "the pass to %s%s",
			 strcmp(target->name, "window") ? "" : "the ", target->name);
	else if (target->shader)
		snprintf(text, EXPERIMENT_TITLE_BYTES, "shader %.8s", target->name);
	else
		snprintf(text, EXPERIMENT_TITLE_BYTES, "fixed-function drawing");
	return text;
}

static void
describe_no_limit(const struct experiment *skip, bool is_paced, char *text, size_t size_bytes)
{
	if (is_paced)
		snprintf(text, size_bytes, " takes next to none of the GPU's time.");
	else if (skip->gpu_gain.low > EXPERIMENT_NO_GAIN)
		snprintf(text, size_bytes,
			 " does not limit the frame. Without it the GPU has %.0f %% less to do, "
			 "but the frame takes as long.",
			 skip->gpu_gain.percent);
	else
		snprintf(text, size_bytes,
			 " does not limit the frame, which takes as long without it.");
}

static const char *
explain_unknown_limit(const struct experiment_target *target)
{
	for (size_t i = PQ_CHANGE_SKIP; i <= PQ_CHANGE_ONE_PIXEL; i++) {
		const struct experiment *experiment = &target->of_change[i];

		if (experiment->reason || experiment->obstacle)
			return experiment->reason ? experiment->reason : experiment->obstacle;
	}
	return "its gains are small beside the noise; try a longer --duration, or a quieter "
	       "machine";
}

/* The gain that shows a limit, and the one that rules out the next. */
static void
describe_limit(const struct experiment_target *target, const char *whole, char *text,
	       size_t size_bytes)
{
	static const char *const changes[PQ_CHANGE_COUNT] = {
		"no draws", "one pixel", "a flat shader", "small textures", "no blending",
	};
	static const struct {
		enum pq_change evidence;
		const char *limit, *advice;
	} words[] = {
		[LIMIT_GEOMETRY] = { PQ_CHANGE_SKIP, "geometry",
				     "Draw fewer vertices in fewer draws, or simplify the vertex "
				     "shader." },
		[LIMIT_PIXELS] = { PQ_CHANGE_ONE_PIXEL, "its pixels",
				   "Cover fewer, or do less for each." },
		[LIMIT_FILL] = { PQ_CHANGE_ONE_PIXEL, "fill",
				 "Cut overdraw and blending, or use a smaller target or format." },
		[LIMIT_ARITHMETIC] = { PQ_CHANGE_FLAT_SHADER, "arithmetic",
				       "Compute less for each pixel, or shade fewer." },
		[LIMIT_TEXTURING] = { PQ_CHANGE_SMALL_TEXTURES, "texturing",
				      "Use mipmaps, smaller or compressed textures, less "
				      "anisotropy or fewer reads." },
	};
	enum experiment_limit limit = target->limit;
	enum pq_change evidence = limit == LIMIT_PIXELS ? target->of_pixels : words[limit].evidence;
	const struct experiment *shown = &target->of_change[evidence], *next = shown + 1;
	char other[64] = "";

	if (limit != LIMIT_PIXELS && limit != LIMIT_TEXTURING && !next->reason)
		snprintf(other, sizeof(other), ", with %s %.0f %%", changes[evidence + 1],
			 fmax(0, next->gain.percent));
	snprintf(text, size_bytes, " is limited by %s: with %s the %s is %.0f %% shorter%s. %s",
		 words[limit].limit, changes[evidence], whole, shown->gain.percent, other,
		 words[limit].advice);
}

const char *
experiment_target_describe(const struct experiment_target *target,
			   char text[EXPERIMENT_VERDICT_BYTES])
{
	size_t length = strlen(experiment_target_get_title(target, text));
	size_t left = EXPERIMENT_VERDICT_BYTES - length;
	bool is_paced = target->flags & PQ_TARGET_PACED;
	const char *whole = is_paced ? "GPU's time" : "frame";
	const struct experiment *skip = &target->of_change[PQ_CHANGE_SKIP];

	if (target->limit == LIMIT_NONE)
		describe_no_limit(skip, is_paced, text + length, left);
	else if (target->limit != LIMIT_UNKNOWN)
		describe_limit(target, whole, text + length, left);
	else if (!skip->reason && !skip->obstacle)
		snprintf(text + length, left,
			 " was left out, which made the %s at most %.0f %% shorter. What limits it "
			 "is unknown: %s.",
			 whole, ceil(fmax(0, skip->gain.high)), explain_unknown_limit(target));
	else
		snprintf(text + length, left, " could not be judged: %s.",
			 explain_unknown_limit(target));
	return text;
}
