/*
 * The records of `perfquery-cli experiment`. Each struct is a payload. The frames that it
 * alternates have these records and no others, so no view of calls or frames ever counts them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum pq_experiment_record_type {
	PQ_RECORD_EXPERIMENT_TARGET = 0x2a000,
	PQ_RECORD_EXPERIMENT_ROUND = 0x2a001,
};

#define PQ_EXPERIMENT_MAX_TARGETS 64
#define PQ_EXPERIMENT_NAME_BYTES 256

enum pq_target_kind {
	PQ_TARGET_SHADER,
	PQ_TARGET_PASS,
	PQ_TARGET_SCOPE,
	PQ_TARGET_KIND_COUNT,
};

/* What is done to each draw of a target. */
enum pq_change {
	PQ_CHANGE_SKIP,
	PQ_CHANGE_ONE_PIXEL,
	PQ_CHANGE_FLAT_SHADER,
	PQ_CHANGE_SMALL_TEXTURES,
	PQ_CHANGE_NO_BLEND,
	PQ_CHANGE_COUNT,
};

/* Why a draw was left as it was. */
enum pq_refusal {
	PQ_REFUSAL_NONE,
	PQ_REFUSAL_NO_BLENDING, /* with these three there is nothing to change */
	PQ_REFUSAL_NO_TEXTURES,
	PQ_REFUSAL_NO_FRAGMENT_SHADER,
	PQ_REFUSAL_LIST,
	PQ_REFUSAL_IMMEDIATE,
	PQ_REFUSAL_FEEDBACK,
	PQ_REFUSAL_QUERY,
	PQ_REFUSAL_NO_SOURCE,
	PQ_REFUSAL_SUBROUTINES,
	PQ_REFUSAL_DELETED,
	PQ_REFUSAL_NOT_LINKED,
	PQ_REFUSAL_ERROR, /* the driver's; the draw may not have happened at all */
	PQ_REFUSAL_COUNT,
};

static inline bool
pq_refusal_is_obstacle(enum pq_refusal refusal)
{
	return refusal >= PQ_REFUSAL_LIST;
}

enum pq_target_flag {
	PQ_TARGET_PACED = 1 << 0, /* the display sets the frame time, so the GPU's time counts */
	PQ_TARGET_HAS_LABEL = 1 << 1, /* the name is the program's own */
	PQ_TARGET_COMPUTES = 1 << 2,  /* it has dispatches, and no draws */
};

/* The recorder writes it before the target's first round. */
struct pq_experiment_target_record {
	uint32_t target; /* from 0, in order */
	uint32_t kind;
	uint32_t flags;
	uint32_t process;
	uint32_t frame; /* the last one of the scene that was recorded; the same for its targets */
	uint32_t reserved;
	uint64_t shader; /* of a shader; the costliest, if several have the label */
	char name[];	 /* as `--by shader`, `pass` or `scope` gives it */
};

/* Some frames in a row, all ordinary or all changed. Counts and times are sums over them. */
struct pq_experiment_block {
	uint32_t frames;
	uint32_t draws;
	uint32_t target_draws;
	uint32_t changed_draws;
	uint32_t refusal; /* the greatest that any of the others had */
	uint32_t reserved;
	uint64_t shader_bits; /* each shader that draws sets one */
	uint64_t time_ns;
	uint64_t gpu_ns; /* or PQ_CALL_UNKNOWN */
	uint64_t own_ns; /* of the CPU, to make and undo the changes */
};

/* Changed frames between ordinary ones. Rounds of different experiments may share those. */
struct pq_experiment_round_record {
	uint32_t target;
	uint32_t change;
	struct pq_experiment_block before, changed, after;
};

/* A scope's name stands for each path that has it as one or more whole parts. */
static inline bool
pq_target_is_in_path(const char *name, const char *path)
{
	size_t length = strlen(name);

	for (const char *at = path; length && (at = strstr(at, name)); at++) {
		if ((at == path || at[-1] == '/') && (!at[length] || at[length] == '/'))
			return true;
	}
	return false;
}
