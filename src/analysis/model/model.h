/* What the loop has learnt of a recording. Each part is whole once the first pass has ended. */
#pragma once

#include "analysis/model/ending.h"
#include "analysis/model/experiments.h"
#include "analysis/model/reports.h"
#include "analysis/model/scenes.h"
#include "analysis/model/stacks.h"
#include "analysis/model/timeline.h"

/* A part is built only if some view of the first pass needs it. */
enum model_part {
	MODEL_TIMELINE = 1 << 0,
	MODEL_REPORT_SUMS = 1 << 1,
	MODEL_CONTEXT_SUMS = 1 << 2, /* those, for each context apart */
	MODEL_FRAMES = 1 << 3,
	MODEL_FRAME_DETAILS = 1 << 4, /* these three imply the frames */
	MODEL_FRAME_COUNTS = 1 << 5,
	MODEL_SCENES = 1 << 6, /* and stutters; with the details, also their causes */
	/* With the scenes: the details of a sample of the frames, and of stutters. */
	MODEL_SAMPLED_DETAILS = 1 << 7,
	MODEL_DRAW_STATES = 1 << 12,
	MODEL_PICTURES = 1 << 13, /* needs the scenes too */
	MODEL_STACKS = 1 << 14,	  /* either kind of details implies them */
};

struct model {
	unsigned int parts; /* enum model_part; a view may add the timeline while it is empty */
	struct pq_reader *reader; /* of the latest pass; the sets of all live as long as the loop */
	struct reports reports;
	struct timeline timeline;
	struct frames frames;
	struct scenes scenes;
	struct stacks stacks;
	bool is_software;		 /* with the scenes: the GPU is the CPU */
	struct ending ending;		 /* always built */
	struct draw_states *draw_states; /* NULL if not asked for, as are the next */
	struct pictures *pictures;

	struct experiments experiments; /* the same */

	/* These come with the frames, or with a view's call(), frame() or scope(). */
	struct call_log *log;		      /* the names of shaders, threads and objects */
	bool has_calls, has_frames_or_scopes; /* asked for or not */
};
