/* Tells which shaders of different runs are the same one, even if it was edited. */
#pragma once

#include "analysis/diff/measures.h"
#include "analysis/model/passes.h"

/* A shader of one run. */
struct shader_use {
	uint64_t hash;
	uint64_t label_key;
	const char *label;
	struct pass pass;  /* where it was first used */
	uint64_t first_ns; /* and when */
	uint64_t pass_key, pass_label_key;
	struct shader *shader;
};

/* One shader, in all runs. */
struct shader {
	size_t number;
	const char *label;	/* or NULL */
	uint64_t hashes[2];	/* on each side; 0 if it is not there */
	const char *sources[2]; /* or NULL */
	uint64_t pass_key, pass_label_key;
	size_t last_run; /* that has it, plus one */
};

/* Start with `comparison` set. */
struct shaders {
	struct comparison *comparison;
	ARRAY_OF(struct shader *) all; /* in the order of first use */
	struct id_map by_use;	       /* from a run, hash and label */
	struct id_map uses;	       /* of the run that is being read */
};

/* For each call of the run that is being read. These two return false if memory ran out. */
bool
shaders_add_call(struct shaders *shaders, const struct gl_call *call);

/* At its end: pairs its shaders with those of earlier runs. */
bool
shaders_end_run(struct shaders *shaders, const struct call_log *log);

/* After that. NULL for fixed function. */
const struct shader *
shaders_find(const struct shaders *shaders, size_t run, uint64_t hash, const char *label);

void
shaders_release(struct shaders *shaders);

/* Such as `shader 1f3a90c2 "water"`, with @digits of its first hash. Accepts NULL. */
const char *
shader_describe(const struct shader *shader, int digits, char *text, size_t size_bytes);

/* Whether both sides have it, and not with the same source. */
bool
shader_has_changed(const struct shader *shader);

/* Whether both sides have it as text, and not as a driver's binary. */
bool
shader_has_sources(const struct shader *shader);
