/*
 * Between a recorded program and the recorder: the configuration block that goes in, the rings that
 * come out, and the requests that hand those over. 32-bit and 64-bit processes share all of it, so
 * no field is wider than 32 bits.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* The block's path. If it is empty, the process and its children are no part of the command. */
#define CAPTURE_VARIABLE "PERFQUERY_CAPTURE"
/* Added to that path, it names the recorder's socket. */
#define CAPTURE_SOCKET_SUFFIX ".socket"

/* Of all in this file, and of the messages in the spool. A layer of another version stays off. */
#define CAPTURE_VERSION 1

/*
 * PID_MAX_LIMIT: the kernel gives no id from here on. A process in another pid namespace, which the
 * recorder cannot see, takes one.
 */
#define CAPTURE_FIRST_OWN_ID (1u << 22)

enum capture_flag {
	CAPTURE_CALLS = 1 << 0,
	CAPTURE_NO_GPU_TIME = 1 << 1,
	CAPTURE_PIXELS = 1 << 2,
	CAPTURE_THREAD_CPU = 1 << 3,
	CAPTURE_REPLAY = 1 << 4,
	CAPTURE_EARLIER_PASS = 1 << 5,	/* of a replay: only counters are recorded */
	CAPTURE_PORTABLE = 1 << 6,	/* contexts get the Portable set even on Intel drivers */
	CAPTURE_MAY_FALL_BACK = 1 << 7, /* to Portable, on a driver that lacks `draw_set` */
	CAPTURE_BRACKETS = 1 << 8,
	CAPTURE_LIGHT = 1 << 9,	     /* only some frames are detailed */
	CAPTURE_MAY_PAUSE = 1 << 10, /* the block's `is_paused` counts */
	CAPTURE_STATE = 1 << 16,     /* of draws that are timed alone */
	CAPTURE_PICTURES = 1 << 17,  /* in some detailed frames */
	CAPTURE_STACKS = 1 << 20,
};

enum capture_text {
	CAPTURE_GLOBS,	     /* of the functions to record, separated by commas */
	CAPTURE_LINES,	     /* the OpenCL selection */
	CAPTURE_ENVIRONMENT, /* what every process of the command needs: see "util/preload.h" */
	CAPTURE_TEXT_COUNT,
};

/* These do not change while a process of the command runs. */
struct capture_settings {
	uint32_t version;
	uint32_t pid_namespace; /* the recorder's */
	uint32_t flags;
	uint32_t first_frame, last_frame;
	uint32_t bracket_mode;
	uint32_t targets_offset; /* of an experiment's, from the block's start; else 0 */
	uint32_t most_items;	 /* work-items to time in a launch; 0 for the default */
	uint32_t text_offsets[CAPTURE_TEXT_COUNT]; /* from the block's start */
	char pci_address[16];			   /* of the GPU whose batches get brackets */
	char batch_set[256];
	char draw_set[256]; /* "" for none. Detailed frames take turns if commas separate several */
};

/*
 * The recorder holds a lock on it while it lives. It never maps it, since the program could cut the
 * file short. The texts follow.
 */
struct capture_block {
	struct capture_settings settings;
	/* The recorder writes these. Once it no longer listens, its OA stream is about to end. */
	_Atomic uint32_t is_listening;
	_Atomic uint32_t released_kib;
	_Atomic uint32_t is_paused; /* calls are not recorded, from a process's next frame on */
	/* The program writes these. */
	_Atomic uint32_t created_kib; /* of rings */
	_Atomic uint32_t lost_count;  /* records that found no room */
	_Atomic uint32_t id_count;
	uint32_t turn; /* a futex, held while a batch and its brackets are submitted */
};

/* Each has a connection of its own, from which the recorder learns who asks. */
enum capture_request_kind {
	CAPTURE_HELLO,	   /* the layer has loaded */
	CAPTURE_RING,	   /* with its memory, sealed against shrinking */
	CAPTURE_WHO,	   /* the answer is the pid as the recorder sees it */
	CAPTURE_STREAM,	   /* with a GPU's descriptor. The answer is a negative errno, or has the
			      stream */
	CAPTURE_PRIVILEGE, /* with the same. The answer is 0 if the recorder may open streams */
};

struct capture_request {
	uint32_t kind;
	uint32_t context; /* the rest is for a stream */
	char set_name[256], set_uuid[40];
};

#define CAPTURE_MIN_RING_BYTES 256u
#define CAPTURE_MAX_RING_BYTES (32u << 20)
#define CAPTURE_MAX_RECORD_BYTES (8u << 20)
/* Of the rings that the recorder has not finished. */
#define CAPTURE_MAX_MAPPED_KIB (512u << 10)

#define CAPTURE_LAST_CALLS 8

/* A thread's latest calls, recorded or not, for the recorder to read if the program dies. */
struct capture_last_calls {
	uint32_t count;	     /* of calls begun; the latest is at (count - 1) % CAPTURE_LAST_CALLS */
	uint32_t is_in_call; /* the latest has not returned */
	uint16_t functions[CAPTURE_LAST_CALLS]; /* as in the thread's PQ_RECORD_CALL_FUNCTION */
	uint32_t tick; /* the recorder's, at each drain: a clock that costs nothing to read */
};

/* Its size is a power of two, and this header. */
struct capture_ring {
	_Atomic uint32_t is_closed; /* its thread has ended, or gone on to a larger ring */
	uint32_t thread;
	struct capture_last_calls last_calls;
	_Alignas(64) _Atomic uint32_t head; /* bytes committed, modulo 2^32 */
	_Alignas(64) _Atomic uint32_t tail; /* bytes drained */
	_Alignas(64) uint8_t data[];
};

/* Its payload follows, padded to 8 bytes. Type 0 fills the ring's end if the next did not fit. */
struct capture_ring_entry {
	uint32_t type, size_bytes;
};

/* Records of these types are messages to the recorder, and never reach a recording. */
#define CAPTURE_FIRST_MESSAGE 0x20180u
#define CAPTURE_LAST_MESSAGE 0x201ffu
#define CAPTURE_MESSAGE_LOG CAPTURE_LAST_MESSAGE /* a line for the user */
#define CAPTURE_MESSAGE_NEXT_CALL (CAPTURE_LAST_MESSAGE - 1)
/* The executable lines of /proc/PID/maps, for the thread's stacks from here on. */
#define CAPTURE_MESSAGE_MAPS (CAPTURE_LAST_MESSAGE - 16)
#define CAPTURE_MESSAGE_STACK (CAPTURE_LAST_MESSAGE - 17)

#define CAPTURE_MAX_STACK_DEPTH 128

/* What the id in a PQ_RECORD_CALL_STACK stands for. */
struct capture_stack_message {
	uint64_t id;
	uint64_t is_whole;
	uint64_t addresses[]; /* to return to, the innermost first */
};

/*
 * The recorder makes a PQ_RECORD_CALL of it, like the ring's last one, but with the next number and
 * no flags. The program thereby writes two fifths as much.
 */
struct capture_next_call {
	uint16_t function;
	uint16_t cpu_ns;
	uint32_t later_ns; /* its start, after that of the last */
};
