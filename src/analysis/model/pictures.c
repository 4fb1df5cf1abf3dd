/* Chooses the frames whose pictures are shown, and makes PNGs of those that fit the budget. */
#include "analysis/model/pictures.h"

#include <errno.h>

#include "analysis/format/png.h"

#define MOST_KEPT_BYTES (256u << 20)

/* To fit, all are made up to this many times smaller. Then the briefest scenes go without. */
#define MOST_SHRINK 3

struct taken {
	struct picture picture;
	struct pq_picture_record *record;
};

struct pictures {
	ARRAY_OF(struct taken) list;
	size_t kept_bytes;
};

static const char *const reasons[PQ_PICTURE_GAP_COUNT] = {
	[PQ_PICTURE_GAP_BUDGET] = "reading it would have taken the frame too long",
	[PQ_PICTURE_GAP_FORMAT] = "the driver cannot give this target's pixels as colours",
	[PQ_PICTURE_GAP_SAMPLES] = "the target is multisampled; see the one that it is resolved to",
	[PQ_PICTURE_GAP_SIZE] = "the target's size is not known",
};

int
pictures_add_record(struct pictures *pictures, const struct pq_record *record)
{
	const struct pq_picture_record *head = record->data;

	if (record->type != PQ_RECORD_PICTURE || record->size_bytes < sizeof(*head) ||
	    head->kind > PQ_PICTURE_DRAW || head->gap >= PQ_PICTURE_GAP_COUNT ||
	    MAX(head->width, head->height) > PQ_PICTURE_MAX_SIDE ||
	    (!head->gap && !MIN(head->width, head->height)))
		return 0;

	size_t size_bytes = sizeof(*head) + (size_t)4 * head->width * head->height;
	if (record->size_bytes < size_bytes || pictures->kept_bytes > MOST_KEPT_BYTES)
		return 0;

	struct pq_picture_record *copy = malloc(size_bytes);
	if (!copy || !array_push(&pictures->list, (struct taken){ .record = copy })) {
		free(copy);
		return -ENOMEM;
	}
	memcpy(copy, head, size_bytes);
	pictures->kept_bytes += size_bytes;
	return 0;
}

static bool
is_in_frame(const struct pq_picture_record *record, const struct frame *frame)
{
	return record->process == frame->record.process &&
	       record->start_ns - frame->record.start_ns < frame->record.duration_ns;
}

/* The earliest of those that have the most. */
static void
choose_frame(struct pictures *pictures, const struct scene *scene)
{
	const struct frame *best = NULL;
	size_t most = 0;

	array_for_each(frame, &scene->frames) {
		size_t count = 0;

		if (!frame_is_detailed(*frame))
			continue;
		array_for_each(taken, &pictures->list)
			count += is_in_frame(taken->record, *frame);
		if (count > most)
			best = *frame;
		most = MAX(most, count);
	}
	array_for_each(taken, &pictures->list) {
		if (best && is_in_frame(taken->record, best))
			taken->picture.frame = best;
	}
}

static void
describe(struct picture *picture, const struct pq_picture_record *record)
{
	picture->kind = record->kind;
	picture->pass = (struct pass){ record->process };
	if (record->framebuffer)
		picture->pass = (struct pass){ record->process, record->context,
					       record->framebuffer, false, record->framebuffer_id };
	picture->call = record->number;
	picture->target_width = record->target_width;
	picture->target_height = record->target_height;
	picture->is_depth = record->flags & PQ_PICTURE_DEPTH;
	picture->changed_pixels = record->changed_pixels;
	picture->reason = reasons[record->gap];
}

/* The mean of a square of the record's pixels. */
static void
make_pixel(const struct pq_picture_record *record, size_t left, size_t top, size_t side,
	   uint8_t rgb[3])
{
	static const uint8_t shade[] = { 16, 28, 72 };
	const uint8_t *pixels = (const uint8_t *)(record + 1);
	unsigned int sums[4] = { 0 }, count = 0;

	for (size_t y = top; y < MIN(top + side, record->height); y++) {
		for (size_t x = left; x < MIN(left + side, record->width); x++, count++) {
			for (size_t i = 0; i < 4; i++)
				sums[i] += pixels[4 * (y * record->width + x) + i];
		}
	}
	for (size_t i = 0; count && i < 3; i++)
		rgb[i] = record->kind == PQ_PICTURE_DRAW && !sums[3]
				 ? shade[i] + (sums[0] + sums[1] + sums[2]) / count / 16
				 : sums[i] / count;
}

static int
encode(struct picture *picture, const struct pq_picture_record *record, size_t shrink)
{
	size_t width = (record->width + shrink - 1) / shrink;
	size_t height = (record->height + shrink - 1) / shrink;
	uint8_t *pixels = calloc(width * height, 3);

	if (!pixels)
		return -ENOMEM;
	for (size_t i = 0; i < width * height; i++)
		make_pixel(record, i % width * shrink, i / width * shrink, shrink, pixels + 3 * i);
	picture->width = (uint32_t)width;
	picture->height = (uint32_t)height;

	int ret = png_encode(pixels, picture->width, picture->height, &picture->png,
			     &picture->size_bytes);
	free(pixels);
	if (ret == -ELIBACC)
		picture->reason = "libpng is not installed";
	return ret == -ELIBACC ? 0 : ret;
}

static void
drop_png(struct picture *picture)
{
	free(picture->png);
	picture->png = NULL;
	picture->size_bytes = picture->width = picture->height = 0;
}

/* -ENOSPC if some did not fit. */
static int
encode_all(struct pictures *pictures, size_t shrink)
{
	size_t total_bytes = 0;

	array_for_each(taken, &pictures->list) {
		struct picture *picture = &taken->picture;

		drop_png(picture);
		describe(picture, taken->record);
		if (picture->reason)
			continue;
		if (total_bytes <= PICTURES_MAX_BYTES && encode(picture, taken->record, shrink))
			return -ENOMEM;
		total_bytes += picture->size_bytes;
		if (total_bytes > PICTURES_MAX_BYTES) {
			drop_png(picture);
			picture->reason = "the pictures of longer scenes have filled the page";
		}
	}
	return total_bytes > PICTURES_MAX_BYTES ? -ENOSPC : 0;
}

/* A draw comes before the pass that it ends. */
static int
compare_times(const void *left, const void *right)
{
	const struct taken *a = left, *b = right;

	if (a->picture.frame != b->picture.frame)
		return ORDER(a->picture.frame->scene->number, b->picture.frame->scene->number);
	return a->record->start_ns != b->record->start_ns
		       ? ORDER(a->record->start_ns, b->record->start_ns)
		       : ORDER(b->record->kind, a->record->kind);
}

static int
compare_worth(const void *left, const void *right)
{
	const struct scene *a = ((const struct taken *)left)->picture.frame->scene;
	const struct scene *b = ((const struct taken *)right)->picture.frame->scene;

	if ((a->kind == SCENE_STEADY) != (b->kind == SCENE_STEADY))
		return a->kind == SCENE_STEADY ? -1 : 1;
	return a->elapsed_ns != b->elapsed_ns ? ORDER(b->elapsed_ns, a->elapsed_ns)
					      : compare_times(left, right);
}

int
pictures_finish(struct pictures *pictures, const struct scenes *scenes)
{
	size_t count = 0;
	int ret = -ENOSPC;

	array_for_each(scene, &scenes->list)
		choose_frame(pictures, *scene);
	array_for_each(taken, &pictures->list) {
		if (taken->picture.frame)
			pictures->list.items[count++] = *taken;
		else
			free(taken->record);
	}
	if (!(pictures->list.count = count))
		return 0;
	qsort(pictures->list.items, count, sizeof(struct taken), compare_worth);
	for (size_t shrink = 1; ret == -ENOSPC && shrink <= MOST_SHRINK; shrink++)
		ret = encode_all(pictures, shrink);
	qsort(pictures->list.items, count, sizeof(struct taken), compare_times);
	return ret == -ENOSPC ? 0 : ret;
}

const struct picture *
pictures_get(const struct pictures *pictures, size_t index)
{
	return pictures && index < pictures->list.count ? &pictures->list.items[index].picture
							: NULL;
}

struct pictures *
pictures_create(void)
{
	return calloc(1, sizeof(struct pictures));
}

void
pictures_destroy(struct pictures *pictures)
{
	if (!pictures)
		return;
	array_for_each(taken, &pictures->list) {
		free(taken->picture.png);
		free(taken->record);
	}
	free(pictures->list.items);
	free(pictures);
}
