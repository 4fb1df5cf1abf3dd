/* Chooses what to take pictures of, within budgets of pixels and bytes, and makes thumbnails. */
#include "capture/pictures.h"

#include "capture/detail.h"

/* That a frame reads back: twelve targets of 1920 x 1080, and eight for draws. */
#define MOST_PASS_PIXELS 25000000
#define MOST_DRAW_PIXELS 17000000
#define MOST_PASSES 40

/*
 * A process's pictures take this much of the recording, and a little more each second. Those of
 * frames with a new costliest shader have an allowance of their own, which repeats cannot use up.
 */
#define FIRST_KIB (4u << 10)
#define FIRST_NEW_KIB (32u << 10)
#define KIB_PER_S 64

/* Frames this slow hardly notice the reading, and their scene may get no second turn. */
#define SLOW_FRAME_US 500000

/* A thumbnail's pixel is the mean of at most this many of the target's each way. */
#define MOST_TAPS 4

static uint32_t written_kib[2], first_s;

static bool
has_room(bool is_new)
{
	uint32_t now_s = (uint32_t)(monotonic_ns() / NS_PER_S), unset = 0;

	__atomic_compare_exchange_n(&first_s, &unset, now_s, false, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
	return __atomic_load_n(&written_kib[is_new], __ATOMIC_RELAXED) <
	       (is_new ? FIRST_NEW_KIB : FIRST_KIB) +
		       KIB_PER_S * (now_s - __atomic_load_n(&first_s, __ATOMIC_RELAXED));
}

/* Reports tell more scenes apart than the schedule does. Another costliest shader marks one. */
void
capture_pictures_follow_frame(struct capture_pictures *pictures)
{
	if (pictures->next_frame == capture_get_frame() + 1)
		return;

	uint32_t turn = capture_detail_get_scene_turn();
	uint64_t work = pictures->costliest->work;

	pictures->next_frame = capture_get_frame() + 1;
	pictures->is_new = work && !id_map_get(&pictures->pictured_works, work);
	pictures->wants_window = (pictures->is_new || turn <= 1) && has_room(pictures->is_new);
	pictures->wants_all =
		pictures->wants_window &&
		(turn || pictures->is_new || capture_detail_get_usual_us() >= SLOW_FRAME_US);
	if (pictures->wants_all)
		id_map_set(&pictures->pictured_works, work, true);
	pictures->pass_pixels = pictures->pass_count = 0;
	memcpy(pictures->wanted, pictures->costliest, sizeof(pictures->wanted));
	memset(pictures->costliest, 0, sizeof(pictures->costliest));
	id_map_clear(&pictures->counts);
	id_map_destroy_all(&pictures->timed, free);
}

unsigned int
capture_pictures_rank_draw(struct capture_pictures *pictures, const struct capture_state *bound,
			   uint64_t likeness)
{
	uint64_t work = hash_u64(hash_u64(1, bound->framebuffer), bound->shader);
	uint64_t key = hash_u64(work, likeness), count = id_map_get(&pictures->counts, key) + 1;

	id_map_set(&pictures->counts, key, count);
	pictures->draw = (struct capture_costly_draw){ hash_u64(key, count), work };
	for (unsigned int i = 0; pictures->wants_all && i < CAPTURE_PICTURED_DRAWS; i++) {
		if (pictures->wanted[i].identity == pictures->draw.identity)
			return i + 1;
	}
	return 0;
}

void
capture_pictures_await(struct capture_pictures *pictures, uint64_t number)
{
	struct capture_costly_draw *draw = id_map_obtain(&pictures->timed, number, sizeof(*draw));

	if (draw)
		*draw = pictures->draw;
}

void
capture_pictures_learn(struct capture_pictures *pictures, uint64_t number, uint64_t gpu_ns)
{
	struct capture_costly_draw *draw = id_map_get_pointer(&pictures->timed, number);
	struct capture_costly_draw *costliest = pictures->costliest;
	size_t at = CAPTURE_PICTURED_DRAWS;

	if (!draw || gpu_ns == PQ_CALL_UNKNOWN)
		return;
	draw->gpu_ns = gpu_ns + 1;
	for (; at && costliest[at - 1].gpu_ns < draw->gpu_ns; at--) {
		if (at < CAPTURE_PICTURED_DRAWS)
			costliest[at] = costliest[at - 1];
	}
	if (at < CAPTURE_PICTURED_DRAWS)
		costliest[at] = *draw;
}

bool
capture_pictures_afford_draw(unsigned int rank, uint64_t pixel_count)
{
	return 2 * pixel_count * rank <= MOST_DRAW_PIXELS;
}

bool
capture_pictures_afford_pass(struct capture_pictures *pictures, uint64_t pixel_count)
{
	if (pictures->pass_count == MOST_PASSES ||
	    pictures->pass_pixels + pixel_count > MOST_PASS_PIXELS)
		return false;
	pictures->pass_count++;
	pictures->pass_pixels += pixel_count;
	return true;
}

/* Of depths, but for the far plane's. */
struct range {
	uint32_t least, most;
};

static struct range
find_range(const struct capture_image *image)
{
	const uint32_t *depths = image->pixels;
	struct range range = { UINT32_MAX, 0 };

	for (size_t i = 0;
	     image->pixel == CAPTURE_DEPTH_UINT && i < (size_t)image->width * image->height; i++) {
		range.least = MIN(range.least, depths[i]);
		range.most = depths[i] < UINT32_MAX - UINT16_MAX ? MAX(range.most, depths[i])
								 : range.most;
	}
	return range;
}

static unsigned int
read_channel(const struct capture_image *image, size_t index, size_t channel, struct range range)
{
	if (image->pixel == CAPTURE_RGBA_BYTES)
		return ((const uint8_t *)image->pixels)[4 * index + channel];
	if (image->pixel == CAPTURE_RGBA_FLOATS) {
		float value = ((const float *)image->pixels)[4 * index + channel];

		return value > 0 ? (unsigned int)(MIN(value, 1) * 255 + 0.5f) : 0;
	}

	uint32_t depth = ((const uint32_t *)image->pixels)[index];
	return depth > range.most ? 255
				  : (unsigned int)(224.0 * (depth - range.least) /
						   MAX(range.most - range.least, 1));
}

struct box {
	size_t left, bottom, width, height;
};

static void
average(const struct capture_image *image, struct box box, struct range range, uint8_t rgb[3])
{
	size_t columns = MIN(box.width, MOST_TAPS), rows = MIN(box.height, MOST_TAPS);
	unsigned int sums[3] = { 0 };

	for (size_t row = 0; row < rows; row++) {
		size_t first = (box.bottom + row * box.height / rows) * image->width + box.left;

		for (size_t column = 0; column < columns; column++) {
			for (size_t i = 0; i < 3; i++)
				sums[i] += read_channel(image, first + column * box.width / columns,
							i, range);
		}
	}
	for (size_t i = 0; i < 3; i++)
		rgb[i] = (uint8_t)(sums[i] / MAX(rows * columns, 1));
}

static uint64_t
count_changes(const struct capture_image *image, const struct capture_image *before, struct box box)
{
	size_t words = capture_pixel_get_bytes(image->pixel) / sizeof(uint32_t);
	uint64_t count = 0;

	for (size_t y = box.bottom; y < box.bottom + box.height; y++) {
		size_t first = (y * image->width + box.left) * words;
		const uint32_t *now = (const uint32_t *)image->pixels + first;
		const uint32_t *old = (const uint32_t *)before->pixels + first;

		for (size_t x = 0; x < box.width; x++, now += words, old += words)
			count += words == 1 ? *now != *old : memcmp(now, old, 4 * words) != 0;
	}
	return count;
}

static void
shrink(struct pq_picture_record *record, const struct capture_image *image,
       const struct capture_image *before)
{
	const struct range range = find_range(image);
	uint8_t *pixel = (uint8_t *)(record + 1);

	for (size_t y = record->height; y--;) {
		for (size_t x = 0; x < record->width; x++, pixel += 4) {
			struct box box = { x * image->width / record->width,
					   y * image->height / record->height };

			box.width = (x + 1) * image->width / record->width - box.left;
			box.height = (y + 1) * image->height / record->height - box.bottom;
			average(image, box, range, pixel);

			uint64_t changes = before ? count_changes(image, before, box) : 0;
			record->changed_pixels += changes;
			pixel[3] = changes > 0;
		}
	}
}

void
capture_picture_record(const struct capture_pictures *pictures,
		       const struct pq_picture_record *place, const struct capture_image *image,
		       const struct capture_image *before)
{
	uint32_t longest = MAX(MAX(image->width, image->height), PQ_PICTURE_MAX_SIDE);
	struct pq_picture_record head = *place;

	head.kind = before ? PQ_PICTURE_DRAW : PQ_PICTURE_PASS;
	head.gap = image->gap;
	head.flags = image->pixel == CAPTURE_DEPTH_UINT ? PQ_PICTURE_DEPTH : 0;
	head.target_width = image->width;
	head.target_height = image->height;
	if (image->pixels) {
		head.width = MAX(image->width * PQ_PICTURE_MAX_SIDE / longest, 1);
		head.height = MAX(image->height * PQ_PICTURE_MAX_SIDE / longest, 1);
	}

	size_t size_bytes = sizeof(head) + (size_t)4 * head.width * head.height;
	struct pq_picture_record *record = pq_spool_reserve(PQ_RECORD_PICTURE, size_bytes);
	if (!record)
		return;
	*record = head;
	if (image->pixels)
		shrink(record, image, before);
	pq_spool_commit();
	__atomic_add_fetch(&written_kib[pictures->is_new], size_bytes >> 10, __ATOMIC_RELAXED);
}

void
capture_pictures_release(struct capture_pictures *pictures)
{
	id_map_clear(&pictures->counts);
	id_map_clear(&pictures->pictured_works);
	id_map_destroy_all(&pictures->timed, free);
}
