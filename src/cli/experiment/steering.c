#include "cli/experiment/steering.h"

#include <inttypes.h>

#include "analysis/findings/print.h"
#include "cli/input.h"

/* A scene must last the first. After the second without one, a quarter of that will do. */
#define STEADY_NS NS_PER_S
#define PATIENCE_NS (5 * NS_PER_S)

/* With no --duration: the first, or for slow frames up to the second, until each has so many
 * rounds. */
#define USUAL_DURATION_NS (60 * NS_PER_S)
#define LONGEST_DURATION_NS (600 * NS_PER_S)
#define LEAST_ROUNDS 6

#define PERIOD_NS (NS_PER_S / 4)

/* The scene has ended once so many rounds in a row, for so long, were of another. */
#define OTHER_ROUNDS 6
#define OTHER_NS (3 * NS_PER_S / 2)
#define MOST_SCENES (PQ_EXPERIMENT_MAX_TARGETS / TARGETS_MOST_NAMED)

void
steering_observe(void *user, const struct pq_record *record)
{
	struct steering *steering = user;

	if (experiments_add_record(&steering->experiments, record)) {
		cli_say("out of memory");
		steering->phase = STEERING_FAILED;
	}
}

static void
enter(struct steering *steering, enum steering_phase phase)
{
	steering->phase = phase;
	steering->since_ns = steering->kept_ns = monotonic_ns();
	steering->due_ns = steering->since_ns + (phase == STEERING_TRIES ? 0 : PERIOD_NS);
	steering->dropped_count = steering->experiments.dropped_count;
}

/* That the recording has no end yet is no news. */
static int
choose(struct steering *steering, uint64_t least_ns)
{
	struct oa_error error = { "out of memory" };
	const struct pq_context_options options = { sizeof(options), view_keep_error, &error };
	struct cli quiet = { 0 };

	int ret = pq_context_create(&options, &quiet.context);
	const struct view_request request = { quiet.context,
					      ret ? NULL
						  : cli_input_open(&quiet, steering->path, false) };
	if (request.input)
		ret = targets_choose(&request, steering->since_ns, least_ns, steering->names,
				     steering->name_count, &steering->chosen);
	if (ret)
		cli_say("%s", error.message);
	cli_input_close(request.input);
	pq_context_destroy(quiet.context);
	return request.input ? ret : -EIO;
}

static void
announce(const struct targets *chosen)
{
	struct phrase list = { "" };

	for (size_t i = 0; i < chosen->count; i++)
		list = phrase_of("%s%s%s", list.text, i ? ", " : "",
				 experiment_target_get_title(&chosen->list[i],
							     (char[EXPERIMENT_TITLE_BYTES]){ 0 }));
	findings_print_paragraph(stderr, "perfquery-cli: ",
				 phrase_of("frame %" PRIu32 " is in a steady scene, with %s at %s; "
					   "trying %s",
					   chosen->list->frame,
					   phrase_of_count(chosen->draws, "draw").text,
					   phrase_of_rate(chosen->frame_ns).text, list.text)
					 .text);
}

static int
begin_trying(struct steering *steering)
{
	int ret = 0;

	announce(&steering->chosen);
	steering->first_target = steering->experiments.targets.count;
	steering->scene_count++;
	enter(steering, STEERING_TRIES);
	recorder_set_paused(steering->recorder, true);
	for (size_t i = 0; !ret && i < steering->chosen.count; i++) {
		const struct experiment_target *target = &steering->chosen.list[i];
		const struct pq_experiment_target_record record = {
			(uint32_t)(steering->first_target + i),
			target->kind,
			target->flags,
			target->process,
			target->frame,
			.shader = target->shader,
		};

		ret = recorder_add_target(steering->recorder, &record, target->name);
	}
	return ret;
}

/* Each look reads the whole recording, so they get rarer as it grows. */
static int
look(struct steering *steering, uint64_t now_ns)
{
	const struct targets *chosen = &steering->chosen;
	int ret = choose(steering,
			 now_ns - steering->since_ns < PATIENCE_NS ? STEADY_NS : STEADY_NS / 4);

	steering->due_ns = monotonic_ns() + MAX(PERIOD_NS, 20 * (monotonic_ns() - now_ns));
	if (ret)
		return ret;
	if (*chosen->missing && (chosen->count || !steering->has_told_of_missing))
		findings_print_paragraph(stderr, "perfquery-cli: ",
					 phrase_of("%s; %s", chosen->missing,
						   chosen->count ? "going on without it"
								 : "waiting for it, until Ctrl-C")
						 .text);
	steering->has_told_of_missing |= *chosen->missing != '\0';
	return chosen->count ? begin_trying(steering) : 0;
}

/* A bit for each change that needs more rounds. */
static uint32_t
get_unsettled(const struct experiment_target *target)
{
	uint32_t changes = 0;

	for (size_t i = 0; i < PQ_CHANGE_COUNT; i++)
		changes |= target->of_change[i].is_settled ? 0 : 1u << i;
	return changes;
}

/* How many experiments of the present scene have a gain that is settled, and how many lack one. */
static void
count_settled(const struct steering *steering, size_t *settled, size_t *unsettled)
{
	const struct experiments *experiments = &steering->experiments;

	*settled = *unsettled = 0;
	for (size_t i = steering->first_target; i < experiments->targets.count; i++) {
		for (size_t change = 0; change < PQ_CHANGE_COUNT; change++) {
			const struct experiment *each =
				&experiments->targets.items[i].of_change[change];

			*settled += each->is_settled && !each->reason;
			*unsettled += !each->is_settled;
		}
	}
}

static bool
has_scene_ended(struct steering *steering, uint64_t now_ns)
{
	const struct experiments *experiments = &steering->experiments;

	if (experiments->kept_count != steering->kept_count) {
		steering->kept_count = experiments->kept_count;
		steering->dropped_count = experiments->dropped_count;
		steering->kept_ns = now_ns;
	}
	return experiments->dropped_count - steering->dropped_count >= OTHER_ROUNDS &&
	       now_ns - steering->kept_ns >= OTHER_NS;
}

/* A target that the scene no longer draws is not waited for. */
static bool
is_time_up(const struct steering *steering, uint64_t tried_ns)
{
	const struct experiments *experiments = &steering->experiments;
	bool lacks_rounds = false;

	if (steering->duration_ns)
		return tried_ns >= steering->duration_ns;
	for (size_t i = steering->first_target; i < experiments->targets.count; i++) {
		const struct experiment_target *target = &experiments->targets.items[i];

		for (size_t change = 0; change < PQ_CHANGE_COUNT; change++)
			lacks_rounds |= target->round_count < LEAST_ROUNDS * PQ_CHANGE_COUNT &&
					!target->of_change[change].is_settled &&
					target->of_change[change].rounds.count < LEAST_ROUNDS;
	}
	return tried_ns >=
	       (lacks_rounds && experiments->kept_count ? LONGEST_DURATION_NS : USUAL_DURATION_NS);
}

static int
try(struct steering *steering, uint64_t now_ns)
{
	struct experiments *experiments = &steering->experiments;
	uint64_t tried_ns = steering->tried_ns + now_ns - steering->since_ns;
	size_t settled, unsettled;

	int ret = experiments_judge(experiments);
	if (ret) {
		cli_say("out of memory");
		return ret;
	}
	count_settled(steering, &settled, &unsettled);
	steering->due_ns = now_ns + PERIOD_NS;
	if (!unsettled || is_time_up(steering, tried_ns)) {
		steering->phase = STEERING_DONE;
	} else if (has_scene_ended(steering, now_ns)) {
		bool goes_on = settled < unsettled && steering->scene_count < MOST_SCENES;

		if (goes_on)
			cli_say("the scene has changed; waiting for the next steady one");
		steering->tried_ns = tried_ns;
		enter(steering, goes_on ? STEERING_RESTS : STEERING_DONE);
	}
	for (size_t i = steering->first_target; !ret && i < experiments->targets.count; i++)
		ret = recorder_set_changes(steering->recorder, (uint32_t)i,
					   steering->phase == STEERING_TRIES
						   ? get_unsettled(&experiments->targets.items[i])
						   : 0);
	return ret;
}

void
steering_step(struct steering *steering)
{
	uint64_t now_ns = monotonic_ns();
	int ret = 0;

	if (!steering->since_ns) {
		steering->since_ns = now_ns + steering->delay_ns;
		steering->due_ns = steering->since_ns + STEADY_NS;
	}
	if (now_ns < steering->due_ns)
		return;
	if (steering->phase == STEERING_LOOKS) {
		ret = look(steering, now_ns);
	} else if (steering->phase == STEERING_TRIES) {
		ret = try(steering, now_ns);
	} else if (steering->phase == STEERING_RESTS) {
		recorder_set_paused(steering->recorder, false);
		enter(steering, STEERING_LOOKS);
	}
	if (ret)
		steering->phase = STEERING_FAILED;
}

const char *
steering_describe(const struct steering *steering, char *text, size_t size_bytes)
{
	size_t settled, unsettled;

	count_settled(steering, &settled, &unsettled);
	if (steering->phase == STEERING_TRIES)
		snprintf(text, size_bytes, "%.0f s, %" PRIu64 " rounds; %zu experiments need more",
			 (double)(steering->tried_ns + monotonic_ns() - steering->since_ns) /
				 NS_PER_S,
			 steering->experiments.kept_count, unsettled);
	else
		snprintf(text, size_bytes, "waiting for %s",
			 monotonic_ns() < steering->since_ns ? "the delay" : "a steady scene");
	return text;
}
