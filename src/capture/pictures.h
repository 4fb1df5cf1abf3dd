/*
 * Which pictures to take, and their thumbnails. A scene's first detailed frame gets one of the
 * window. Its second gets one of each pass, and of the draws that were the costliest in the first.
 */
#pragma once

#include "capture/thread.h"
#include "perfquery/recording/state-records.h"

#define CAPTURE_PICTURED_DRAWS 6

enum capture_pixel {
	CAPTURE_RGBA_BYTES,
	CAPTURE_RGBA_FLOATS,
	CAPTURE_DEPTH_UINT,
};

/* A whole target, from the bottom row on. */
struct capture_image {
	void *pixels; /* or NULL, for this reason: */
	enum pq_picture_gap gap;
	enum capture_pixel pixel;
	uint32_t width, height;
};

static inline size_t
capture_pixel_get_bytes(enum capture_pixel pixel)
{
	return pixel == CAPTURE_RGBA_FLOATS ? 16 : 4;
}

struct capture_costly_draw {
	uint64_t identity; /* the same in frames that are alike */
	uint64_t work;	   /* its shader and target */
	uint64_t gpu_ns;
};

/* Of one stream of commands. A zeroed one is ready for use. */
struct capture_pictures {
	uint32_t next_frame; /* the latest detailed one, plus one */
	bool wants_window, wants_all;
	bool is_new; /* no pictured frame had the same costliest shader */
	uint32_t pass_count;
	uint64_t pass_pixels;
	struct id_map counts;		 /* of this frame's draws that look alike */
	struct id_map timed;		 /* draws whose times are awaited, by number */
	struct id_map pictured_works;	 /* that have been a frame's costliest */
	struct capture_costly_draw draw; /* the latest */
	struct capture_costly_draw wanted[CAPTURE_PICTURED_DRAWS],
		costliest[CAPTURE_PICTURED_DRAWS];
};

/* Before the others, for each call of a detailed frame. */
void
capture_pictures_follow_frame(struct capture_pictures *pictures);

/*
 * Before each draw. @likeness is a hash of what does not change from frame to frame, such as its
 * function and count. Returns its rank among those that are wanted, from 1; or 0.
 */
unsigned int
capture_pictures_rank_draw(struct capture_pictures *pictures, const struct capture_state *bound,
			   uint64_t likeness);

/* That draw was timed alone, and later its time has come. */
void
capture_pictures_await(struct capture_pictures *pictures, uint64_t number);
void
capture_pictures_learn(struct capture_pictures *pictures, uint64_t number, uint64_t gpu_ns);

/* Whether the frame can afford to read so many pixels for a draw of that rank, or for a pass. */
bool
capture_pictures_afford_draw(unsigned int rank, uint64_t pixel_count);
bool
capture_pictures_afford_pass(struct capture_pictures *pictures, uint64_t pixel_count);

/* @place says whose it is. With @before, which is like @image, it is of a draw. */
void
capture_picture_record(const struct capture_pictures *pictures,
		       const struct pq_picture_record *place, const struct capture_image *image,
		       const struct capture_image *before);

void
capture_pictures_release(struct capture_pictures *pictures);
