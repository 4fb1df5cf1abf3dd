/* The calls of a scene's usual frame, and what bottlenecks are made of. */
#pragma once

#include "analysis/findings/bottleneck.h"

/* If so many frames in a row have no GPU time, none will come. */
#define MOST_UNREAD_FRAMES 16

struct parts {
	struct usual_frame usual;
	ARRAY_OF(struct part) list;
	struct id_map index; /* a key, to the position plus one */
};

/* Start with zero. False if memory ran out. */
bool
parts_add_up(struct parts *parts, const struct scene *scene);

/* NULL if no usual frame has such calls. */
const struct part *
parts_find(const struct parts *parts, const struct frame_cost *cost);

void
parts_release(struct parts *parts);

/* What the calls' own time on the CPU is about, and their time on the GPU. */
enum topic
topic_of_cpu_time(const struct frame_cost *cost);
enum topic
topic_of_gpu_time(const struct frame_cost *cost);

/* The key of the bottleneck that the calls belong to. */
uint64_t
topic_get_key(enum topic topic, const struct frame_cost *cost);

/* Adds to its sum and its costliest parts. */
void
bottleneck_add_part(struct bottleneck *bottleneck, const struct part *part);

/* Time in frames that are quicker than most displays counts for less. */
static inline double
get_rank_ns(double lost_ns, double frame_ns)
{
	return lost_ns * MIN(1, frame_ns * 60 / NS_PER_S);
}

/* Adds one of a scene to the run's. False if memory ran out. */
bool
bottlenecks_add(struct bottlenecks *bottlenecks, const struct bottleneck *bottleneck);

/* The two halves of bottlenecks_find(), for one scene. The first completes parts->usual. */
bool
bottlenecks_add_limits(struct bottlenecks *bottlenecks, struct parts *parts);

/* @first_uses has the frame in which each shader first draws, by call_shader_key(). */
bool
bottlenecks_add_stutters(struct bottlenecks *bottlenecks, const struct parts *parts,
			 const struct id_map *first_uses);
