/*
 * The records of draw state, the driver's messages and pictures. They know no graphics API. A call
 * is named by its thread and its start. These records come before its own, or else before
 * its GPU time.
 */
#pragma once

#include <stdint.h>

enum pq_state_record_type {
	PQ_RECORD_STATE_GROUP = 0x29000,
	PQ_RECORD_DRAW_STATE = 0x29001,
	PQ_RECORD_DRIVER_MESSAGE = 0x29002,
	PQ_RECORD_PICTURE = 0x29003,
};

#define PQ_STATE_MAX_GROUPS 48

/* The first character of each text of a group. Readers skip texts with other tags. */
enum pq_state_tag {
	PQ_STATE_TITLE = 'T',
	PQ_STATE_NAME = 'N',	/* begins a value; the others are about the latest */
	PQ_STATE_VALUE = 'V',	/* for people */
	PQ_STATE_UNKNOWN = '?', /* in its place: the reason */
	PQ_STATE_FEATURE = 'F', /* what the draw thus has, such as "blending" */
	PQ_STATE_COSTLY = 'C',	/* the same, for a feature that is known to be dear */
};

/* Values that belong together. A thread writes it before its first use in each frame. */
struct pq_state_group_record {
	uint64_t id;
	char texts[]; /* each a tag, its words and a NUL */
};

struct pq_draw_state_record {
	uint32_t thread;
	uint32_t reserved;
	uint64_t start_ns;
	uint64_t groups[]; /* ids */
};

enum pq_message_kind {
	PQ_MESSAGE_PERFORMANCE,
	PQ_MESSAGE_COMPILER,
};

/* What the driver said during a call, in its own words. */
struct pq_driver_message_record {
	uint32_t thread;
	uint32_t kind;
	uint64_t start_ns;
	uint64_t shader; /* that the call linked or drew with; or 0 */
	char text[];
};

enum pq_picture_kind {
	PQ_PICTURE_PASS, /* the target, after the call that was the pass's last */
	PQ_PICTURE_DRAW, /* the same after one draw */
};

/* Why a picture has no pixels. */
enum pq_picture_gap {
	PQ_PICTURE_GAP_NONE,
	PQ_PICTURE_GAP_BUDGET,
	PQ_PICTURE_GAP_FORMAT,
	PQ_PICTURE_GAP_SAMPLES,
	PQ_PICTURE_GAP_SIZE,
	PQ_PICTURE_GAP_COUNT,
};

enum pq_picture_flag {
	PQ_PICTURE_DEPTH = 1 << 0, /* from black for the nearest to white for the farthest */
};

#define PQ_PICTURE_MAX_SIDE 256

/* Pixels follow, from the top row on: red, green, blue, and whether a draw changed anything there.
 */
struct pq_picture_record {
	uint32_t process, thread;
	uint32_t context, framebuffer;
	uint64_t framebuffer_id; /* as in struct pq_call_bindings_record */
	uint64_t number, start_ns;
	uint64_t changed_pixels; /* of the target, by a draw */
	uint32_t target_width, target_height;
	uint16_t width, height;
	uint8_t kind, gap;
	uint16_t flags;
};
