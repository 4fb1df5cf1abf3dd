/*
 * The program's objects, with the label that each has at the time, and its shaders. Zeroed ones are
 * ready for use. An adapter finds them by the API's names, and locks those that threads share.
 */
#pragma once

#include "util/id-map.h"

struct capture_object {
	uint64_t id; /* 0 until it is asked for */
	char *label; /* or NULL */
};

/* A linked program, or several that work together. */
struct capture_shader {
	struct capture_object object;
	uint64_t hash; /* of its source, the same in every run; 0 if it has none */
};

struct capture_shader_part {
	const char *stage;
	struct capture_shader *shader; /* or NULL */
};

/* For records. It changes when one label replaces another. */
uint64_t
capture_object_get_id(struct capture_object *object);

/* An empty text takes the label away. */
void
capture_object_set_label(struct capture_object *object, const char *text, size_t length);

/* The object is gone, and may start anew. */
void
capture_object_end(struct capture_object *object);

void
capture_shader_set_source(struct capture_shader *shader, const char *text, size_t size_bytes);

/* For one that has no source: its hash is of something else, and the text tells of that. */
void
capture_shader_describe(struct capture_shader *shader, uint64_t hash, const char *text,
			size_t size_bytes);

void
capture_shader_end(struct capture_shader *shader);

/*
 * The shader that these parts make up, which has their labels; NULL if there are none. It lives in
 * @known until the next call, and costs no record if it is there already.
 */
struct capture_shader *
capture_shader_combine(struct id_map *known, const struct capture_shader_part *parts, size_t count);

void
capture_combinations_end(struct id_map *known);

/* Writes a struct pq_release_record. */
void
capture_release(uint32_t type, const void *key, size_t key_bytes);

/* Returns @allocated. If that is NULL, the recording is flagged. */
void *
capture_check_memory(void *allocated);

/* For the child of a fork. */
void
capture_objects_forget(void);
