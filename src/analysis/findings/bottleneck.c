/* Joins the bottlenecks of all steady scenes, and ranks them. */
#include "analysis/findings/parts.h"
#include "analysis/findings/sites.h"

/* Percent. A brief scene's limit is no finding beside those of the others. */
#define LEAST_SHARE 3

void
bottleneck_add_part(struct bottleneck *bottleneck, const struct part *part)
{
	struct part *sum = &bottleneck->sum, *costliest = bottleneck->costliest;
	size_t at = MIN(bottleneck->part_count, BOTTLENECK_PARTS);

	for (; at && costliest[at - 1].lost_ns < part->lost_ns; at--) {
		if (at < BOTTLENECK_PARTS)
			costliest[at] = costliest[at - 1];
	}
	if (at < BOTTLENECK_PARTS)
		costliest[at] = *part;
	bottleneck->part_count++;
	bottleneck->draw_count += part->what.kind == PQ_CALL_DRAW ? part->count : 0;
	sum->what = costliest->what;
	sum->count += part->count;
	sum->size_bytes += part->size_bytes;
	sum->cpu_ns += part->cpu_ns;
	sum->is_cpu_estimated = costliest->is_cpu_estimated;
	sum->gpu_ns += part->gpu_ns;
	sum->lost_ns += part->lost_ns;
}

bool
bottlenecks_add(struct bottlenecks *bottlenecks, const struct bottleneck *bottleneck)
{
	struct bottleneck joined = *bottleneck;

	joined.scene_count = 1;
	joined.scene_rank_ns = joined.rank_ns ? joined.rank_ns : joined.lost_ns / NS_PER_S;
	array_for_each(same, &bottlenecks->list) {
		if (same->topic != joined.topic || same->key != joined.key ||
		    same->is_stutter != joined.is_stutter)
			continue;
		if (same->scene_rank_ns >= joined.scene_rank_ns)
			joined = *same;
		joined.scene_count = same->scene_count + 1;
		joined.count = same->count + bottleneck->count;
		joined.lost_ns = same->lost_ns + bottleneck->lost_ns;
		joined.rank_ns = same->rank_ns + bottleneck->rank_ns;
		*same = joined;
		return true;
	}
	return array_push(&bottlenecks->list, joined);
}

static bool
find_first_uses(struct id_map *first_uses, const struct frames *frames)
{
	array_for_each(frame, &frames->list) {
		if (!(*frame)->details)
			continue;
		array_for_each(cost, &(*frame)->details->costs) {
			if (!cost->shader)
				continue;

			uint64_t key = call_shader_key(cost->shader, cost->label);
			if (!id_map_get(first_uses, key) &&
			    !id_map_set(first_uses, key, (uintptr_t)*frame))
				return false;
		}
	}
	return true;
}

/* Nothing tells what limits such frames, but their scopes may tell where a stutter is. */
static bool
add_stutters_without_calls(struct bottlenecks *bottlenecks, struct parts *parts,
			   const struct id_map *first_uses)
{
	parts->usual.thread_cpu_ns = (double)parts->usual.scene->median_ns; /* at the most */
	return bottlenecks_add_stutters(bottlenecks, parts, first_uses);
}

static bool
add_scene(struct bottlenecks *bottlenecks, const struct scene *scene, bool is_main,
	  const struct id_map *first_uses)
{
	struct parts parts = { 0 };
	bool ok = parts_add_up(&parts, scene);

	if (ok && parts.usual.count)
		ok = bottlenecks_add_limits(bottlenecks, &parts) &&
		     bottlenecks_add_stutters(bottlenecks, &parts, first_uses);
	else if (ok && scene->stutter_count)
		ok = add_stutters_without_calls(bottlenecks, &parts, first_uses);
	if (!parts.usual.count)
		bottlenecks->steady_ns += (double)scene->duration_ns;
	bottlenecks->scene_count += parts.usual.count > 0;
	if (is_main)
		bottlenecks->usual = parts.usual;
	parts_release(&parts);
	return ok;
}

static int
compare_ranks(const void *left, const void *right)
{
	const struct bottleneck *a = left, *b = right;

	return a->rank_ns != b->rank_ns ? ORDER(b->rank_ns, a->rank_ns)
					: ORDER(b->lost_ns, a->lost_ns);
}

static void
rank(struct bottlenecks *bottlenecks)
{
	size_t count = 0;

	if (!bottlenecks->list.count)
		return;
	qsort(bottlenecks->list.items, bottlenecks->list.count, sizeof(struct bottleneck),
	      compare_ranks);
	array_for_each(bottleneck, &bottlenecks->list) {
		bottleneck->share =
			MIN(100, 100 * bottleneck->lost_ns / MAX(1, bottlenecks->steady_ns));
		if (!count || bottleneck->is_stutter || bottleneck->share >= LEAST_SHARE)
			bottlenecks->list.items[count++] = *bottleneck;
	}
	bottlenecks->list.count = count;
}

int
bottlenecks_find(struct bottlenecks *bottlenecks, const struct model *model)
{
	const struct scene *main_scene = scenes_get_main(&model->scenes);
	struct id_map first_uses = { 0 };
	bool ok = find_first_uses(&first_uses, &model->frames);

	bottlenecks->model = model;
	bottlenecks->is_software = model->is_software;
	bottlenecks->is_vulkan = view_is_of_vulkan(model->reader);
	bottlenecks->is_filtered = call_log_get_info(model->log)->thread_flags & PQ_THREAD_FILTERED;
	array_for_each(scene, &model->scenes.list) {
		if (ok && (*scene)->kind == SCENE_STEADY)
			ok = add_scene(bottlenecks, *scene, *scene == main_scene, &first_uses);
	}
	id_map_clear(&first_uses);
	rank(bottlenecks);
	array_for_each(bottleneck, &bottlenecks->list)
		ok = ok && bottleneck_find_site(bottleneck, model);
	return ok ? 0 : -ENOMEM;
}
