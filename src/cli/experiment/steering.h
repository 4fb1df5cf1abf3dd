/* Takes a running program from a steady scene to its targets, and through enough rounds. */
#pragma once

#include "analysis/experiments/targets.h"
#include "cli/cli.h"
#include "recorder/experiment.h"

enum steering_phase {
	STEERING_LOOKS, /* for a steady scene, in frames that are recorded */
	STEERING_TRIES,
	STEERING_RESTS, /* until the changed frames have left the GPU */
	STEERING_DONE,
	STEERING_FAILED,
};

/* Start with the first six set, and the rest zero. */
struct steering {
	const char *path; /* of the recording */
	struct target_name names[TARGETS_MOST_NAMED];
	size_t name_count;
	uint64_t delay_ns, duration_ns; /* 0 if not given */
	struct recorder *recorder;

	enum steering_phase phase;
	struct experiments experiments;
	struct targets chosen; /* at the last look */
	size_t first_target;   /* of the present scene */
	unsigned int scene_count;
	uint64_t since_ns, due_ns; /* when the phase began, and when to look at it next */
	uint64_t tried_ns;	   /* in earlier scenes */
	uint64_t kept_ns, kept_count, dropped_count; /* as of the last round that was kept */
	bool has_told_of_missing;
};

/* For the recorder's `observe`. */
void
steering_observe(void *steering, const struct pq_record *record);

/* After each step of the recorder. Says what happens. */
void
steering_step(struct steering *steering);

/* For a status line. Returns @text. */
const char *
steering_describe(const struct steering *steering, char *text, size_t size_bytes);
