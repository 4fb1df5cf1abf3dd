/* What costs a steady scene its time. These findings need calls, but no counters. */
#pragma once

#include "analysis/model/model.h"

enum topic {
	TOPIC_PASS,
	TOPIC_VERTICES, /* which a software renderer shades inside the draw call */
	TOPIC_MIPMAPS,
	TOPIC_COPY,
	TOPIC_UPLOAD,
	TOPIC_COMPILE,
	TOPIC_SYNC,
	TOPIC_SMALL_DRAWS,
	TOPIC_DRIVER,
	TOPIC_SWAP,
	TOPIC_VSYNC,
	TOPIC_PROGRAM,
	TOPIC_ASLEEP, /* the program's own time, in which its thread does not run */
	TOPIC_COUNT,
};

/* A scene's usual frame: the means of its ordinary frames that are no stutters. */
struct usual_frame {
	const struct scene *scene;
	size_t count;
	double duration_ns;
	double program_ns, calls_ns, waiting_ns, profiler_ns; /* on the thread that swaps */
	double gpu_ns;					      /* busy; NAN if not timed */
	bool is_gpu_least;		     /* much of its spans may or may not be idle */
	double thread_cpu_ns, driver_cpu_ns; /* NAN if unknown */
	double draws;
	double untimed_calls;	 /* whose time is in the program's */
	double uncontended;	 /* the part of the frames whose thread had a processor at will */
	unsigned int refresh_hz; /* if most frames last one period of a display, else 0 */
};

/* Some calls, and what they cost in a usual frame or in a stutter. */
struct part {
	struct frame_cost what; /* says which calls; its figures are not the part's */
	double count, size_bytes;
	double cpu_ns;	       /* on the thread that swaps */
	bool is_cpu_estimated; /* from detailed frames */
	double gpu_ns, gpu_idle_ns;
	double lost_ns; /* how much of the frame time is theirs; no other part has the same time */
};

/* Where in the program a bottleneck is. */
struct bottleneck_site {
	const struct stack
		*stack;	 /* whose `site` has the most of the time; NULL if none is known */
	double share;	 /* of 1: how much that line has, or between calls its function */
	bool is_blocked; /* the thread mostly sleeps there */
	const struct location *inner; /* in a library or the driver, if most of that passes there */
	const struct location *others[2]; /* the next sites, or NULL */
	const struct stack *holder;	  /* of the thread that holds the mutex, or NULL */
};

#define BOTTLENECK_PARTS 3

/* Repeats of one cause, in whichever scenes, are one. */
struct bottleneck {
	enum topic topic;
	uint64_t key; /* tells apart those of a topic */
	bool is_stutter;
	uint64_t count; /* of frames */
	double lost_ns;
	double rank_ns; /* that, less what nobody would notice */
	double share;	/* percent of the steady scenes' time */
	size_t scene_count;

	/* The rest is of the scene in which it ranks highest. */
	double scene_rank_ns;
	struct usual_frame usual;
	const struct frame *example;		 /* a usual frame, or the worst stutter */
	const struct frame_cause *cause;	 /* of that stutter */
	struct part sum;			 /* with the costliest part's `what` */
	struct part costliest[BOTTLENECK_PARTS]; /* in order */
	size_t part_count;			 /* of all */
	double draw_count;			 /* in all */
	bool is_whole_pass;			 /* no one shader has most of it */
	bool is_limit;				 /* the GPU limits the frame */
	bool was_running;			 /* the thread, in the worst stutter */
	uint32_t period;			 /* of stutters, in frames; or 0 */
	char state[256];	/* a sentence on its draws' state, or the driver's warning; or "" */
	char state_advice[192]; /* if that names state that is known to be dear; or "" */
	struct bottleneck_site site;
};

struct shader_counts;
struct state_sums;

struct bottlenecks {
	const struct shader_counts *counts;
	const struct model *model;
	const struct state_sums *states;  /* or NULL */
	ARRAY_OF(struct bottleneck) list; /* in rank order */
	struct usual_frame usual;	  /* of the main scene; its count is 0 if there is none */
	size_t scene_count;		  /* steady ones */
	double steady_ns;
	uint64_t unexplained_stutters;
	bool is_software; /* the GPU is the CPU */
	bool is_vulkan;
	bool is_filtered; /* the program's time includes calls that were not recorded */
};

/* Start with `counts` set and the rest zero. The model has scenes and sampled details, and outlives
 * them. 0 or -ENOMEM. */
int
bottlenecks_find(struct bottlenecks *bottlenecks, const struct model *model);
