#include "analysis/experiments/targets.h"

#include <math.h>

#include "analysis/findings/parts.h"
#include "analysis/findings/units.h"
#include "analysis/loop/loop.h"
#include "util/nearest.h"

#define LEAST_FRAMES 6
#define LEAST_HASH_DIGITS 4

/* Beside the costliest, so many in all, if they have this share of the draws' time. */
#define MOST_SHADERS 3
#define MOST_PASSES 2
#define LEAST_SHARE 0.1

/* A scene is the present one if no frame has ended this long after its last. */
#define RECENT_NS (NS_PER_S / 4)

/* A display holds the program back for at least this share of a frame that it paces. */
#define LEAST_WAIT_SHARE 0.1

/* The draws and dispatches of one shader, or one pass. */
struct candidate {
	enum pq_target_kind kind;
	bool has_label;
	uint64_t shader;
	char name[PQ_EXPERIMENT_NAME_BYTES];
	double draws, cost_ns, shader_ns;
};

struct survey {
	struct visitor visitor;
	uint64_t least_ns;
	const struct target_name *names;
	size_t name_count;
	struct targets *out;

	const struct scene *scene;
	struct parts parts;
	ARRAY_OF(struct candidate) candidates; /* the costliest first */
	bool is_paced;
};

static uint64_t
get_end_ns(const struct scene *scene)
{
	const struct frame *last = scene->frames.items[scene->frames.count - 1];

	return last->record.start_ns + last->record.duration_ns;
}

static bool
is_ripe(const struct survey *survey, const struct scene *scene)
{
	uint64_t start_ns = scene->frames.items[0]->record.start_ns;

	return scene->kind == SCENE_STEADY && scene->ordinary_count >= LEAST_FRAMES &&
	       scene->usual->draws && get_end_ns(scene) >= start_ns + survey->least_ns;
}

/* Of several windows and processes, the one that draws most. */
static const struct scene *
find_present_scene(const struct survey *survey, const struct scenes *scenes)
{
	const struct scene *found = NULL;
	uint64_t latest_ns = 0;

	array_for_each(scene, &scenes->list)
		latest_ns = MAX(latest_ns, get_end_ns(*scene));
	array_for_each(each, &scenes->list) {
		const struct scene *scene = *each;

		if (is_ripe(survey, scene) &&
		    get_end_ns(scene) + RECENT_NS + 2 * scene->median_ns >= latest_ns &&
		    (!found || scene->usual->draws > found->usual->draws))
			found = scene;
	}
	return found;
}

static struct candidate
name_part(const struct part *part, enum pq_target_kind kind)
{
	const struct frame_cost *what = &part->what;
	struct candidate named = { kind, kind == PQ_TARGET_PASS ? what->pass_label : what->label };

	if (named.has_label)
		snprintf(named.name, sizeof(named.name), "%s",
			 kind == PQ_TARGET_PASS ? what->pass_label : what->label);
	else if (kind == PQ_TARGET_PASS)
		frame_cost_name_pass(what, named.name, sizeof(named.name));
	else
		snprintf(named.name, sizeof(named.name), "%s",
			 call_format_shader(what->shader, (char[SHADER_NAME_BYTES]){ 0 }));
	return named;
}

static bool
is_part_of(const struct part *part, const struct candidate *candidate)
{
	return strcmp(name_part(part, candidate->kind).name, candidate->name) == 0;
}

static bool
add_part(struct survey *survey, const struct part *part, enum pq_target_kind kind)
{
	const struct candidate named = name_part(part, kind);
	double cost_ns = isnan(survey->parts.usual.gpu_ns) ? part->cpu_ns : part->gpu_ns;
	struct candidate *found = NULL;

	array_for_each(candidate, &survey->candidates) {
		if (candidate->kind == kind && strcmp(candidate->name, named.name) == 0)
			found = candidate;
	}
	if (!found && !array_push(&survey->candidates, named))
		return false;
	found = found ? found : &survey->candidates.items[survey->candidates.count - 1];
	if (kind == PQ_TARGET_SHADER && cost_ns >= found->shader_ns) {
		found->shader = part->what.shader;
		found->shader_ns = cost_ns;
	}
	if (part->what.kind == PQ_CALL_DRAW) {
		found->draws += part->count;
		found->cost_ns += cost_ns;
	}
	return true;
}

static int
compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->cost_ns != b->cost_ns ? ORDER(b->cost_ns, a->cost_ns) : strcmp(a->name, b->name);
}

/* A program that misses every other refresh is paced too, though no finding says so. */
static bool
find_pace(struct survey *survey)
{
	const struct usual_frame *usual = &survey->parts.usual;
	struct bottlenecks bottlenecks = { &(struct shader_counts){ 0 },
					   .is_software = survey->visitor.model->is_software };
	bool has_memory = bottlenecks_add_limits(&bottlenecks, &survey->parts);
	double wait_ns = 0;

	array_for_each(part, &survey->parts.list) {
		if (topic_of_cpu_time(&part->what) == TOPIC_SWAP)
			wait_ns += part->cpu_ns;
	}
	survey->is_paced = usual->refresh_hz && !bottlenecks.is_software &&
			   wait_ns >= LEAST_WAIT_SHARE * usual->duration_ns;
	array_for_each(bottleneck, &bottlenecks.list)
		survey->is_paced |= bottleneck->topic == TOPIC_VSYNC;
	free(bottlenecks.list.items);
	return has_memory;
}

static void
take(const struct survey *survey, const struct candidate *candidate)
{
	const struct scene *scene = survey->scene;
	struct targets *out = survey->out;
	struct experiment_target *target = &out->list[out->count];

	*target = (struct experiment_target){
		.kind = candidate->kind,
		.flags = (survey->is_paced ? PQ_TARGET_PACED : 0) |
			 (candidate->has_label ? PQ_TARGET_HAS_LABEL : 0) |
			 (candidate->draws ? 0 : PQ_TARGET_COMPUTES),
		.process = scene->process,
		.frame = scene->frames.items[scene->frames.count - 1]->record.frame,
		.shader = candidate->shader,
	};
	memcpy(target->name, candidate->name, sizeof(target->name));
	for (size_t i = 0; i < out->count; i++) {
		if (out->list[i].kind == target->kind && !strcmp(out->list[i].name, target->name))
			return;
	}
	out->count++;
}

/* Whether the pass and a shader that was taken have the very same draws. */
static bool
is_one_shader(const struct survey *survey, const struct candidate *pass)
{
	for (size_t i = 0; i < survey->out->count; i++) {
		struct candidate shader = { survey->out->list[i].kind };
		bool is_same = true;

		memcpy(shader.name, survey->out->list[i].name, sizeof(shader.name));
		array_for_each(part, &survey->parts.list) {
			if (part->what.kind == PQ_CALL_DRAW)
				is_same &= is_part_of(part, pass) == is_part_of(part, &shader);
		}
		if (is_same)
			return true;
	}
	return false;
}

static void
take_costliest(const struct survey *survey, enum pq_target_kind kind, size_t most)
{
	double all_ns = 0;
	size_t count = 0;

	array_for_each(candidate, &survey->candidates)
		all_ns += candidate->kind == kind ? candidate->cost_ns : 0;
	array_for_each(candidate, &survey->candidates) {
		if (candidate->kind != kind || !candidate->draws || count == most ||
		    (count && candidate->cost_ns < LEAST_SHARE * all_ns))
			continue;
		count++;
		if (kind == PQ_TARGET_SHADER || !is_one_shader(survey, candidate))
			take(survey, candidate);
	}
}

/* A hash names the shader with that source, whatever its label. */
static bool
take_by_hash(const struct survey *survey, const char *start)
{
	array_for_each(part, &survey->parts.list) {
		struct candidate found = { PQ_TARGET_SHADER, .shader = part->what.shader,
					   .draws = part->what.kind == PQ_CALL_DRAW };

		snprintf(found.name, sizeof(found.name), "%s",
			 call_format_shader(found.shader, (char[SHADER_NAME_BYTES]){ 0 }));
		if (call_kind_is_shaded(part->what.kind) && strlen(start) >= LEAST_HASH_DIGITS &&
		    strncmp(found.name, start, strlen(start)) == 0) {
			take(survey, &found);
			return true;
		}
	}
	return false;
}

static bool
take_scope(const struct survey *survey, const char *name, struct nearest *nearest)
{
	struct candidate found = { PQ_TARGET_SCOPE, true, .draws = 1 };
	const struct frame *last = NULL;

	snprintf(found.name, sizeof(found.name), "%s", name);
	array_for_each(frame, &survey->scene->frames) {
		if (!(*frame)->details)
			continue;
		last = *frame;
		array_for_each(scope, &last->details->scopes) {
			if (pq_target_is_in_path(found.name, scope->path)) {
				take(survey, &found);
				return true;
			}
		}
	}
	for (size_t i = 0; last && i < last->details->scopes.count; i++)
		pq_nearest_offer(nearest, last->details->scopes.items[i].path);
	return false;
}

static void
take_named(const struct survey *survey, const struct target_name *wanted)
{
	struct nearest nearest = { .wanted = wanted->name };

	array_for_each(candidate, &survey->candidates) {
		if (candidate->kind != wanted->kind)
			continue;
		if (strncmp(candidate->name, wanted->name, sizeof(candidate->name) - 1) == 0) {
			take(survey, candidate);
			return;
		}
		pq_nearest_offer(&nearest, candidate->name);
	}
	if ((wanted->kind == PQ_TARGET_SHADER && take_by_hash(survey, wanted->name)) ||
	    (wanted->kind == PQ_TARGET_SCOPE && take_scope(survey, wanted->name, &nearest)) ||
	    *survey->out->missing)
		return;
	snprintf(survey->out->missing, sizeof(survey->out->missing),
		 "the scene has no %s \"%.300s\"%s", experiment_kind_get_name(wanted->kind),
		 wanted->name, pq_nearest_format(&nearest));
}

static int
end(void *state)
{
	struct survey *survey = state;

	survey->scene = find_present_scene(survey, &survey->visitor.model->scenes);
	if (!survey->scene)
		return 0;
	if (!pq_reader_get_fact(survey->visitor.model->reader, "GL_RENDERER"))
		return pq_fail(survey->visitor.request->context, -ENOTSUP,
			       "experiments need OpenGL or OpenGL ES, and the program draws with "
			       "neither; `analyze` shows what its shaders and passes cost");
	if (!parts_add_up(&survey->parts, survey->scene))
		return -ENOMEM;
	if (!survey->parts.usual.count ||
	    (isnan(survey->parts.usual.gpu_ns) && survey->scene->frames.count < MOST_UNREAD_FRAMES))
		return 0;
	array_for_each(part, &survey->parts.list) {
		if (call_kind_is_shaded(part->what.kind) &&
		    !(add_part(survey, part, PQ_TARGET_SHADER) &&
		      add_part(survey, part, PQ_TARGET_PASS)))
			return -ENOMEM;
	}
	if (!survey->candidates.count)
		return 0;
	if (!find_pace(survey))
		return -ENOMEM;
	qsort(survey->candidates.items, survey->candidates.count, sizeof(struct candidate),
	      compare_candidates);
	survey->out->has_scene = true;
	survey->out->frame_ns = (double)survey->scene->median_ns;
	survey->out->draws = survey->parts.usual.draws;
	for (size_t i = 0; i < survey->name_count; i++)
		take_named(survey, &survey->names[i]);
	if (!survey->name_count) {
		take_costliest(survey, PQ_TARGET_SHADER, MOST_SHADERS);
		take_costliest(survey, PQ_TARGET_PASS, MOST_PASSES);
	}
	return 0;
}

static void
release(void *state)
{
	struct survey *survey = state;

	parts_release(&survey->parts);
	free(survey->candidates.items);
}

int
targets_choose(const struct view_request *request, uint64_t since_ns, uint64_t least_ns,
	       const struct target_name *names, size_t name_count, struct targets *out)
{
	static const struct view view = { "targets", sizeof(struct survey),
					  MODEL_SCENES | MODEL_SAMPLED_DETAILS, .end = end,
					  .release = release };
	struct view_request recent = *request;
	struct loop loop = { &recent };
	struct pq_reader *header;

	*out = (struct targets){ 0 };

	int ret = view_read_header(request, &header);
	if (ret)
		return ret;
	since_ns -= MIN(pq_reader_get_start_ns(header), since_ns);
	recent.time_ns = (struct view_range){ true, since_ns, UINT64_MAX };
	pq_reader_close(header);

	struct survey *survey = loop_add(&loop, (struct visitor){ &view });
	if (survey)
		*survey = (struct survey){ survey->visitor, least_ns, names, name_count, out };
	ret = loop_finish(&loop);
	loop_release(&loop);
	return ret;
}
