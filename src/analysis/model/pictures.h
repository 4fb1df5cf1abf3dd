/*
 * Thumbnails of one detailed frame of each scene: each pass's target, and what the costliest draws
 * changed. It is the model's `pictures`, with MODEL_PICTURES and MODEL_SCENES, and is whole once
 * the first pass has ended.
 */
#pragma once

#include "analysis/model/passes.h"
#include "analysis/model/scenes.h"
#include "perfquery/recording/state-records.h"

/* Of all PNGs together. In base64 that is under 3 MB. */
#define PICTURES_MAX_BYTES 2200000

struct pictures;

struct picture {
	enum pq_picture_kind kind;
	const struct frame *frame;
	struct pass pass;
	uint64_t call; /* the number of the draw, or of the pass's last call */
	uint32_t target_width, target_height;
	bool is_depth; /* the target has no colour: black is near, and white far */
	/* Of the target, by a draw. Its picture shows the others dim and blue. */
	uint64_t changed_pixels;
	uint32_t width, height;
	uint8_t *png; /* or NULL, for this reason: */
	const char *reason;
	size_t size_bytes;
};

/* NULL if memory ran out. */
struct pictures *
pictures_create(void);

void
pictures_destroy(struct pictures *pictures);

/* Takes any record, and skips one that is damaged. Returns 0 or -ENOMEM, as does the next. */
int
pictures_add_record(struct pictures *pictures, const struct pq_record *record);

/* Chooses a frame for each scene, and encodes its pictures. */
int
pictures_finish(struct pictures *pictures, const struct scenes *scenes);

/*
 * By scene, and then in the order in which they were taken; NULL past the last, or if @pictures is
 * NULL. A target that several passes of a frame draw to has a picture for each.
 */
const struct picture *
pictures_get(const struct pictures *pictures, size_t index);
