/*
 * Pairs a run's shaders with the known ones: by source and label, then by label, then by source,
 * and then by place in the frame. A place is a pass, and the last shader before it that was paired
 * in one of the other ways.
 */
#include "analysis/diff/shaders.h"

#define BINARY_START "// a program binary"

/* Larger groups of shaders that could be each other's are paired in order alone. */
#define MOST_WEIGHED 32

enum rule {
	BY_SOURCE_AND_LABEL,
	BY_LABEL,
	BY_SOURCE,
	BY_PASS_AND_NEIGHBOUR,
	BY_PASS,
	BY_NEIGHBOUR, /* the numbers of framebuffers shift when one is added */
	RULE_COUNT,
};

/* Those that have one key under a rule. */
struct group {
	ARRAY_OF(struct shader *) known;
	ARRAY_OF(struct shader_use *) uses;
};

struct pairing {
	struct shaders *shaders;
	const struct call_log *log;
	size_t run, side;
	ARRAY_OF(struct shader_use *) uses; /* in the order of first use */
	bool *is_anchor;		    /* for each known shader */
};

static uint64_t
get_use_key(size_t run, uint64_t hash, const char *label)
{
	return call_shader_key(hash_u64(hash_u64(0, run), hash), label);
}

bool
shaders_add_call(struct shaders *shaders, const struct gl_call *call)
{
	if (!call_kind_is_shaded(call->kind) || !call->shader)
		return true;

	struct shader_use *use = id_map_obtain(
		&shaders->uses, hash_u64(hash_u64(0, call->shader), call->label_key), sizeof(*use));
	if (use && (!use->hash || call->start_ns < use->first_ns))
		*use = (struct shader_use){ call->shader, call->label_key, NULL, pass_of_call(call),
					    call->start_ns };
	return use;
}

static int
compare_uses(const void *left, const void *right)
{
	const struct shader_use *a = *(struct shader_use *const *)left;
	const struct shader_use *b = *(struct shader_use *const *)right;

	return a->first_ns != b->first_ns ? ORDER(a->first_ns, b->first_ns)
					  : ORDER(a->hash, b->hash);
}

/* Each source and label once. */
static bool
list_uses(struct pairing *pairing)
{
	struct id_map seen = { 0 };
	struct shader_use *use;
	size_t count = 0;
	bool ok = true;

	for (size_t at = 0; ok && (use = id_map_next_pointer(&pairing->shaders->uses, &at));) {
		char text[PASS_NAME_BYTES];
		const char *pass = pass_get_name(&use->pass, pairing->log, text);

		use->label = call_log_get_label(pairing->log, use->label_key);
		use->pass_key = call_shader_key(1, pass);
		use->pass_label_key =
			call_shader_key(hash_u64(1, use->pass.is_compute),
					call_log_get_label(pairing->log, use->pass.label_key));
		ok = array_push(&pairing->uses, use);
	}
	if (pairing->uses.count)
		qsort(pairing->uses.items, pairing->uses.count, sizeof(struct shader_use *),
		      compare_uses);
	array_for_each(each, &pairing->uses) {
		uint64_t key = get_use_key(0, (*each)->hash, (*each)->label);

		if (!id_map_get(&seen, key))
			pairing->uses.items[count++] = *each;
		ok = ok && id_map_set(&seen, key, 1);
	}
	pairing->uses.count = count;
	id_map_clear(&seen);
	return ok;
}

/* 0 if the rule does not apply. */
static uint64_t
get_key(enum rule rule, const struct shader_use *use, size_t neighbour)
{
	switch (rule) {
	case BY_SOURCE_AND_LABEL:
		return get_use_key(0, use->hash, use->label);
	case BY_LABEL:
		return use->label ? call_shader_key(1, use->label) : 0;
	case BY_SOURCE:
		return use->hash;
	case BY_PASS_AND_NEIGHBOUR:
		return hash_u64(use->pass_key, neighbour);
	case BY_PASS:
		return use->pass_key;
	default:
		return hash_u64(use->pass_label_key, neighbour);
	}
}

static bool
make_groups(const struct pairing *pairing, enum rule rule, struct id_map *groups)
{
	size_t neighbour = 0;

	array_for_each(each, &pairing->shaders->all) {
		struct shader *shader = *each;
		size_t side = shader->hashes[pairing->side] ? pairing->side : !pairing->side;
		const struct shader_use use = { shader->hashes[side], .label = shader->label,
						.pass_key = shader->pass_key,
						.pass_label_key = shader->pass_label_key };
		uint64_t key = get_key(rule, &use, neighbour);

		if (pairing->is_anchor[shader->number])
			neighbour = shader->number + 1;
		if (!key || shader->last_run == pairing->run + 1)
			continue;

		struct group *group = id_map_obtain(groups, key, sizeof(*group));
		if (!group || !array_push(&group->known, shader))
			return false;
	}
	neighbour = 0;
	array_for_each(each, &pairing->uses) {
		struct shader_use *use = *each;
		uint64_t key = use->shader ? 0 : get_key(rule, use, neighbour);
		struct group *group = key ? id_map_get_pointer(groups, key) : NULL;

		if (use->shader && pairing->is_anchor[use->shader->number])
			neighbour = use->shader->number + 1;
		if (group && !array_push(&group->uses, use))
			return false;
	}
	return true;
}

static void
join(const struct pairing *pairing, struct shader *shader, struct shader_use *use)
{
	struct comparison *comparison = pairing->shaders->comparison;
	const char *source = call_log_get_shader_source(pairing->log, use->hash);

	use->shader = shader;
	shader->last_run = pairing->run + 1;
	if (!shader->label && use->label)
		shader->label = comparison_keep(comparison, use->label);
	if (shader->hashes[pairing->side])
		return;
	shader->hashes[pairing->side] = use->hash;
	if (source && use->hash != shader->hashes[!pairing->side])
		shader->sources[pairing->side] = comparison_keep(comparison, source);
}

/* The share of lines that two texts have in common, roughly. */
static double
get_likeness(const char *first, const char *second)
{
	uint64_t bits[2][32] = { 0 };
	const char *texts[2] = { first, second };
	int shared = 0, all = 0;

	for (size_t i = 0; i < 2; i++) {
		for (const char *at = texts[i]; at && *at; at += *at == '\n') {
			size_t length = strcspn(at, "\n");
			uint64_t bit = hash_bytes(0, at, length) % (64 * ARRAY_SIZE(bits[i]));

			bits[i][bit / 64] |= UINT64_C(1) << bit % 64;
			at += length;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(bits[0]); i++) {
		shared += __builtin_popcountll(bits[0][i] & bits[1][i]);
		all += __builtin_popcountll(bits[0][i] | bits[1][i]);
	}
	return (double)shared / MAX(all, 1);
}

/* Two labels that differ name two things, unless the source is the same. */
static bool
may_join(const struct pairing *pairing, enum rule rule, const struct shader *shader,
	 const struct shader_use *use)
{
	return !use->shader && shader->last_run != pairing->run + 1 &&
	       (rule <= BY_SOURCE || !shader->label || !use->label);
}

/* Where some came or went, the sources tell which ones stayed. */
static void
pair_by_likeness(const struct pairing *pairing, enum rule rule, const struct group *group)
{
	double likeness[MOST_WEIGHED * MOST_WEIGHED];
	size_t step = group->uses.count, count = group->known.count * step;

	for (size_t i = 0; i < count; i++) {
		const struct shader *shader = group->known.items[i / step];

		likeness[i] =
			get_likeness(shader->sources[shader->sources[0] == NULL],
				     call_log_get_shader_source(pairing->log,
								group->uses.items[i % step]->hash));
	}
	for (size_t round = 0; round < step; round++) {
		size_t best = count;

		for (size_t i = 0; i < count; i++) {
			if (may_join(pairing, rule, group->known.items[i / step],
				     group->uses.items[i % step]) &&
			    (best == count || likeness[i] > likeness[best]))
				best = i;
		}
		if (best < count)
			join(pairing, group->known.items[best / step],
			     group->uses.items[best % step]);
	}
}

static void
pair_group(const struct pairing *pairing, enum rule rule, const struct group *group)
{
	if (group->known.count != group->uses.count &&
	    MAX(group->known.count, group->uses.count) <= MOST_WEIGHED) {
		pair_by_likeness(pairing, rule, group);
		return;
	}
	for (size_t i = 0; i < MIN(group->known.count, group->uses.count); i++) {
		if (may_join(pairing, rule, group->known.items[i], group->uses.items[i]))
			join(pairing, group->known.items[i], group->uses.items[i]);
	}
}

static void
destroy_group(void *data)
{
	struct group *group = data;

	free(group->known.items);
	free(group->uses.items);
	free(group);
}

static bool
apply_rule(struct pairing *pairing, enum rule rule)
{
	struct id_map groups = { 0 };
	const struct group *group;
	bool ok = make_groups(pairing, rule, &groups);

	for (size_t at = 0; ok && (group = id_map_next_pointer(&groups, &at));)
		pair_group(pairing, rule, group);
	id_map_destroy_all(&groups, destroy_group);
	array_for_each(shader, &pairing->shaders->all) {
		if (rule <= BY_SOURCE)
			pairing->is_anchor[(*shader)->number] =
				(*shader)->last_run == pairing->run + 1;
	}
	return ok;
}

static bool
add_shader(const struct pairing *pairing, struct shader_use *use)
{
	struct shader *shader = malloc(sizeof(*shader));

	if (!shader || !array_push(&pairing->shaders->all, shader)) {
		free(shader);
		return false;
	}
	*shader = (struct shader){ pairing->shaders->all.count - 1, .pass_key = use->pass_key,
				   .pass_label_key = use->pass_label_key };
	join(pairing, shader, use);
	return true;
}

bool
shaders_end_run(struct shaders *shaders, const struct call_log *log)
{
	size_t run = shaders->comparison->run;
	struct pairing pairing = { shaders, log, run,
				   run >= shaders->comparison->request->counts[DIFF_BEFORE],
				   .is_anchor = calloc(shaders->all.count + 1, sizeof(bool)) };
	bool ok = pairing.is_anchor && list_uses(&pairing);

	for (enum rule rule = 0; ok && rule < RULE_COUNT; rule++)
		ok = apply_rule(&pairing, rule);
	array_for_each(each, &pairing.uses) {
		struct shader_use *use = *each;

		ok = ok && (use->shader || add_shader(&pairing, use)) &&
		     id_map_set(&shaders->by_use, get_use_key(run, use->hash, use->label),
				(uintptr_t)use->shader);
	}
	free(pairing.is_anchor);
	free(pairing.uses.items);
	id_map_destroy_all(&shaders->uses, free);
	return ok;
}

const struct shader *
shaders_find(const struct shaders *shaders, size_t run, uint64_t hash, const char *label)
{
	return hash ? id_map_get_pointer(&shaders->by_use, get_use_key(run, hash, label)) : NULL;
}

void
shaders_release(struct shaders *shaders)
{
	array_for_each(shader, &shaders->all)
		free(*shader);
	free(shaders->all.items);
	id_map_clear(&shaders->by_use);
	id_map_destroy_all(&shaders->uses, free);
}

const char *
shader_describe(const struct shader *shader, int digits, char *text, size_t size_bytes)
{
	char hash[SHADER_NAME_BYTES];
	const char *label = shader ? shader->label : NULL;

	snprintf(text, size_bytes, label ? "shader %.*s \"%s\"" : "shader %.*s", digits,
		 call_format_shader(shader ? shader->hashes[!shader->hashes[0]] : 0, hash), label);
	return text;
}

bool
shader_has_changed(const struct shader *shader)
{
	return shader->hashes[0] && shader->hashes[1] && shader->hashes[0] != shader->hashes[1];
}

bool
shader_has_sources(const struct shader *shader)
{
	for (size_t side = 0; side < 2; side++) {
		if (!shader->sources[side] ||
		    strncmp(shader->sources[side], BINARY_START, strlen(BINARY_START)) == 0)
			return false;
	}
	return true;
}
