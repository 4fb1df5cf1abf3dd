/* Adds up draws by their state, and finds what sets the costly ones apart. */
#include "analysis/findings/features.h"

#include <math.h>
#include <stdio.h>

#include "analysis/findings/units.h"
#include "analysis/model/draw-state.h"
#include "analysis/model/passes.h"

/* A feature is named if its draws have this part of the time, and each takes so much longer. */
#define LEAST_SHARE 0.5
#define LEAST_RATIO 1.5

#define MOST_COSTLY 16
#define FEW_VERTICES 100

/* Where every frame has state, this many share their sums. */
#define FRAMES_IN_SUM 64

/* Of calls that differ at most in their arguments. */
struct state_sum {
	struct gl_call worst; /* without its counters */
	double count, ns;
	bool may_have_many_vertices;
};

static uint64_t
get_time_ns(const struct gl_call *call)
{
	return call_known_or_zero(call->gpu_ns == PQ_CALL_UNKNOWN ? call->cpu_ns : call->gpu_ns);
}

/* INFINITY if its arguments do not tell, as with indirect draws and patches. */
static double
count_vertices(const struct state_group *call)
{
	double vertices = INFINITY, instances = 1;

	for (const struct state_value *at = call->values; at < call->values + call->count; at++) {
		if (strcmp(at->text, "GL_PATCHES") == 0 ||
		    (strcmp(at->name, "Function") == 0 && strncmp(at->text, "glDraw", 6) != 0))
			return INFINITY;
		if (strcmp(at->name, "count") == 0)
			vertices = strtod(at->text, NULL);
		if (strcmp(at->name, "instancecount") == 0 || strcmp(at->name, "primcount") == 0)
			instances = fmax(1, strtod(at->text, NULL));
	}
	return vertices * instances;
}

int
state_sums_add(struct state_sums *sums, const struct gl_call *call)
{
	struct draw_state state;

	if (call->kind == PQ_CALL_OTHER ||
	    !draw_states_find(sums->model->draw_states, call, &state))
		return 0;

	const struct pass pass = pass_of_call(call);
	bool has_light = call_log_get_info(sums->model->log)->thread_flags & PQ_THREAD_LIGHT;
	uint64_t key = hash_u64(hash_u64(pass_get_key(&pass), call->shader), call->label_key);

	key = hash_u64(hash_u64(key, call->kind),
		       has_light ? call->frame : (call->frame + FRAMES_IN_SUM - 1) / FRAMES_IN_SUM);
	for (size_t i = 0; i < state.count; i++) {
		if (strcmp(state.groups[i]->title, STATE_CALL_TITLE) != 0)
			key = hash_u64(key, state.groups[i]->id);
	}

	struct state_sum *sum = id_map_obtain(&sums->sums, key, sizeof(*sum));
	if (!sum)
		return -ENOMEM;
	if (!sum->count++ || get_time_ns(call) > get_time_ns(&sum->worst))
		sum->worst = *call;
	sum->ns += (double)get_time_ns(call);
	sum->may_have_many_vertices |= count_vertices(state.groups[0]) >= FEW_VERTICES;
	return 0;
}

/* Walks over the sums of a bottleneck's calls. */
struct search {
	const struct state_sums *sums;
	const struct bottleneck *bottleneck;
	uint32_t first_frame, last_frame;
	size_t at;
	const struct state_sum *sum;
	struct draw_state state;
	const char *costly; /* the feature that has been named */
};

static bool
is_named(const struct search *search, const struct gl_call *call)
{
	const struct bottleneck *bottleneck = search->bottleneck;
	const struct frame_cost *what = &bottleneck->sum.what;

	if (call->process != bottleneck->example->record.process ||
	    call->frame < search->first_frame || call->frame > search->last_frame)
		return false;
	if (!what->is_in_pass)
		return call->function == what->function && call->object == what->object;
	return call_is_in_pass(call) &&
	       call_is_named(call, search->sums->model->log, what, bottleneck->is_whole_pass);
}

/* After the last, it is ready to begin again. */
static bool
step(struct search *search)
{
	while ((search->sum = id_map_next_pointer(&search->sums->sums, &search->at))) {
		if (is_named(search, &search->sum->worst) &&
		    draw_states_find(search->sums->model->draw_states, &search->sum->worst,
				     &search->state))
			return true;
	}
	search->at = 0;
	return false;
}

/* A stall in a light frame is no fair sample, and has no GPU time. */
static bool
step_to_timed(struct search *search)
{
	while (step(search)) {
		if (!search->sum->worst.is_light && search->sum->worst.gpu_ns != PQ_CALL_UNKNOWN)
			return true;
	}
	return false;
}

static const struct state_group *
find_feature(const struct draw_state *state, const char *feature)
{
	for (size_t i = 0; i < state->count; i++) {
		for (size_t j = 0; j < state->groups[i]->count; j++) {
			const char *own = state->groups[i]->values[j].feature;

			if (own && strcmp(own, feature) == 0)
				return state->groups[i];
		}
	}
	return NULL;
}

struct costly {
	size_t count;
	const char *features[MOST_COSTLY];
};

static void
list_costly(const struct draw_state *state, struct costly *costly)
{
	for (size_t i = 0; i < state->count; i++) {
		for (size_t j = 0; j < state->groups[i]->count; j++) {
			const struct state_value *value = &state->groups[i]->values[j];
			bool is_new = value->is_costly && costly->count < MOST_COSTLY;

			for (size_t k = 0; is_new && k < costly->count; k++)
				is_new = strcmp(costly->features[k], value->feature) != 0;
			if (is_new)
				costly->features[costly->count++] = value->feature;
		}
	}
}

static struct phrase
name_feature(const struct state_group *group, const char *feature)
{
	return phrase_of(
		"%s", state_group_name_feature(group, feature, (char[DRAW_STATE_NAME_BYTES]){ 0 }));
}

/* The draws without a feature, and those with it. */
struct contrast {
	double count[2], ns[2];
	const struct state_group *group; /* that has it, in the costliest */
	double group_ns;
};

static struct contrast
compare(struct search *search, const char *feature)
{
	struct contrast contrast = { 0 };

	while (step_to_timed(search)) {
		const struct state_group *group = find_feature(&search->state, feature);

		if (!call_kind_is_shaded(search->sum->worst.kind))
			continue;
		contrast.count[group != NULL] += search->sum->count;
		contrast.ns[group != NULL] += search->sum->ns;
		if (group && search->sum->ns >= contrast.group_ns) {
			contrast.group = group;
			contrast.group_ns = search->sum->ns;
		}
	}
	return contrast;
}

/* A feature that some draws lack says more than one that all have. */
static struct phrase
describe_costly(struct search *search)
{
	struct phrase phrase = { "" };
	struct costly costly = { 0 };
	double best = 0;

	while (step_to_timed(search))
		list_costly(&search->state, &costly);
	for (size_t i = 0; i < costly.count; i++) {
		const struct contrast of = compare(search, costly.features[i]);
		double share = of.ns[true] / MAX(of.ns[false] + of.ns[true], 1);
		double with_ns = of.ns[true] / MAX(of.count[true], 1);
		double without_ns = of.ns[false] / MAX(of.count[false], 1);
		double score = share + (of.count[false] > 0);

		if (!of.group || share < LEAST_SHARE || with_ns < LEAST_RATIO * without_ns ||
		    score <= best)
			continue;
		best = score;
		search->costly = costly.features[i];
		phrase = of.count[false]
				 ? phrase_of("In detailed frames, %.0f %% of its draws' time is in "
					     "those with %s: %s each, against %s without.",
					     100 * share,
					     name_feature(of.group, costly.features[i]).text,
					     phrase_of_time(with_ns).text,
					     phrase_of_time(without_ns).text)
				 : phrase_of("In detailed frames, all its draws have %s.",
					     name_feature(of.group, costly.features[i]).text);
	}
	return phrase;
}

/* That is all that tells apart the draws of fixed function, or of one shader. */
static struct phrase
describe_costliest_state(struct search *search)
{
	char text[DRAW_STATE_NAME_BYTES];
	struct phrase best = { "" };
	struct id_map by_name = { 0 };
	uint64_t all_ns = 0, best_ns = 0;

	while (step_to_timed(search)) {
		const char *name = draw_state_get_name(&search->state, text);
		uint64_t key = hash_bytes(0, name, strlen(name));
		uint64_t ns = id_map_get(&by_name, key) + (uint64_t)search->sum->ns + 1;
		id_map_set(&by_name, key, ns);
		all_ns += (uint64_t)search->sum->ns + 1;
		if (ns > best_ns)
			best = phrase_of("%s", name);
		best_ns = MAX(best_ns, ns);
	}

	size_t count = by_name.count;
	double share = (double)best_ns / (double)MAX(all_ns, 1);
	id_map_clear(&by_name);
	if (count < 2 || share * (double)count < LEAST_RATIO ||
	    (search->bottleneck->sum.what.shader && share < LEAST_SHARE))
		return (struct phrase){ "" };
	return phrase_of("In detailed frames, %.0f %% of its time is in draws with %s.",
			 100 * share, best.text);
}

/* The slowest draw of the stutter's frame, against those of detailed frames. */
static struct phrase
describe_stall(struct search *search)
{
	const struct bottleneck *bottleneck = search->bottleneck;
	uint32_t frame = bottleneck->example->record.frame - bottleneck->cause->frames_back;
	struct draw_state state = { 0 };
	struct costly costly = { 0 };
	bool is_on_gpu = bottleneck->topic == TOPIC_PASS;
	double most_ns = is_on_gpu ? 0 : bottleneck->sum.lost_ns / 2;

	while (step(search)) {
		double ns = (double)get_time_ns(&search->sum->worst);

		if (search->sum->worst.frame == frame && ns > most_ns) {
			most_ns = ns;
			state = search->state;
		}
	}
	list_costly(&state, &costly);
	if (!costly.count)
		return (struct phrase){ "" };

	const char *feature = search->costly = costly.features[costly.count - 1];
	const struct contrast of = compare(search, feature);
	return phrase_of("%s has %s%s.", is_on_gpu ? "One of those draws" : "The slow draw",
			 name_feature(find_feature(&state, feature), feature).text,
			 of.count[false]
				 ? phrase_of("; like draws without that take %s",
					     phrase_of_time(of.ns[false] / of.count[false]).text)
					   .text
				 : "");
}

static struct phrase
describe_warning(struct search *search)
{
	struct phrase phrase = { "" };
	double most_ns = -1;

	while (step(search)) {
		const struct state_group *last = search->state.groups[search->state.count - 1];

		if (search->sum->ns > most_ns && last->count &&
		    strcmp(last->title, STATE_WARNINGS_TITLE) == 0) {
			most_ns = search->sum->ns;
			phrase = phrase_of("The driver warns: \"%.120s\"", last->values->text);
		}
	}
	return phrase;
}

void
state_sums_explain(const struct state_sums *sums, struct bottleneck *bottleneck)
{
	const struct scene *scene = bottleneck->usual.scene;
	const struct frame_cost *what = &bottleneck->sum.what;
	struct search search = { sums, bottleneck, scene->frames.items[0]->record.frame,
				 scene->frames.items[scene->frames.count - 1]->record.frame };
	struct phrase phrase = { "" };

	if (!what->function)
		return;
	/* A brief scene may have no detailed frame of its own. */
	if (!step_to_timed(&search)) {
		search.first_frame = 1;
		search.last_frame = UINT32_MAX;
	}
	search.at = 0;
	if (bottleneck->is_stutter) {
		if (call_kind_is_shaded(what->kind) && bottleneck->topic != TOPIC_COMPILE)
			phrase = describe_stall(&search);
	} else if (bottleneck->topic == TOPIC_PASS) {
		phrase = describe_costly(&search);
	}
	if (search.costly)
		snprintf(bottleneck->state_advice, sizeof(bottleneck->state_advice),
			 "Run once without %.64s. If that gains much, use less of it, or only "
			 "where it shows.",
			 search.costly);
	if (!*phrase.text && !bottleneck->is_stutter && !bottleneck->is_whole_pass &&
	    (bottleneck->topic == TOPIC_PASS || bottleneck->topic == TOPIC_VERTICES))
		phrase = describe_costliest_state(&search);
	if (!*phrase.text && !bottleneck->is_stutter)
		phrase = describe_warning(&search);
	snprintf(bottleneck->state, sizeof(bottleneck->state), "%.*s",
		 (int)sizeof(bottleneck->state) - 1, phrase.text);
}

bool
state_sums_have_few_vertices(const struct state_sums *sums, uint32_t process,
			     const struct frame_cost *what)
{
	const struct state_sum *sum;
	bool has_any = false;

	for (size_t at = 0; sums && (sum = id_map_next_pointer(&sums->sums, &at));) {
		if (sum->worst.process != process || !call_is_in_pass(&sum->worst) ||
		    !call_is_named(&sum->worst, sums->model->log, what, false))
			continue;
		if (sum->may_have_many_vertices)
			return false;
		has_any = true;
	}
	return has_any;
}

void
state_sums_release(struct state_sums *sums)
{
	id_map_destroy_all(&sums->sums, free);
}
