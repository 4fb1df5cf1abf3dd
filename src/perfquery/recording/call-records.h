/*
 * The records of GL calls, frames and scopes. Each struct is a payload, after the record's header.
 * Times are CLOCK_MONOTONIC. Text fills the rest of its record, up to a NUL. Records of one thread
 * are in order; those of different threads are not.
 *
 * To read them, use analysis/model/call-log.h, which joins them into whole calls.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum pq_call_record_type {
	PQ_RECORD_CALL = 0x20300,
	PQ_RECORD_CALL_THREAD = 0x20301,
	PQ_RECORD_CALL_FUNCTION = 0x20302,
	PQ_RECORD_CALL_STATE = 0x20303,
	PQ_RECORD_CALL_SCOPE_PATH = 0x20304,
	PQ_RECORD_CALL_DETAIL = 0x20305,
	PQ_RECORD_CALL_GPU = 0x20306,
	PQ_RECORD_CALL_COUNTERS = 0x20307,
	PQ_RECORD_FRAME = 0x20308,
	PQ_RECORD_SCOPE = 0x20309,
	PQ_RECORD_SHADER = 0x2030a,
	PQ_RECORD_LABEL = 0x2030b,
	PQ_RECORD_GL_DRIVER = 0x2030c,
	PQ_RECORD_CALL_STATE_CHANGE = 0x2030d,
	PQ_RECORD_CALL_SPLIT_SCOPE_PATH = 0x2030e,
	PQ_RECORD_SPLIT_SCOPE = 0x2030f,
	PQ_RECORD_OBJECT_LABEL = 0x20310,
	PQ_RECORD_CALL_BINDINGS = 0x20311,
	PQ_RECORD_CALL_OBJECT = 0x20312,
	PQ_RECORD_RELEASE = 0x20313,
	PQ_RECORD_CALL_BATCH = 0x20314,
	PQ_RECORD_CALL_SUM = 0x20315,
	PQ_RECORD_CALL_ROUGH_GPU = 0x20316,
	PQ_RECORD_GPU_TIMER = 0x20317,
	PQ_RECORD_THREAD_NAME = 0x20340,
	PQ_RECORD_VALUE = 0x20341,
};

/* In any 64-bit time or count: not measured. */
#define PQ_CALL_UNKNOWN UINT64_MAX

/* The fact that holds the names which `record --calls -e` was given. */
#define PQ_FACT_DRAW_COUNTERS "draw-counters"

enum pq_call_kind {
	PQ_CALL_OTHER,
	PQ_CALL_DRAW,
	PQ_CALL_CLEAR,
	PQ_CALL_BLIT,
	PQ_CALL_DISPATCH,
	PQ_CALL_TEXTURE_UPLOAD,
	PQ_CALL_BUFFER_UPLOAD,
	PQ_CALL_BIND_FRAMEBUFFER,
	PQ_CALL_SWAP,
	PQ_CALL_COMPILE,
	PQ_CALL_WAIT, /* glFinish, glReadPixels and the like */
	PQ_CALL_KIND_COUNT,
};

static inline bool
call_kind_is_shaded(enum pq_call_kind kind)
{
	return kind == PQ_CALL_DRAW || kind == PQ_CALL_DISPATCH;
}

enum pq_call_flag {
	PQ_CALL_GPU_FOLLOWS = 1 << 0,	  /* a PQ_RECORD_CALL_GPU comes later */
	PQ_CALL_COUNTERS_FOLLOW = 1 << 1, /* a PQ_RECORD_CALL_COUNTERS comes later */
	PQ_CALL_NOT_REPLAYED = 1 << 2,	  /* it is in the trace, but the replayer left it out */
	PQ_CALL_COUNTERS_FAILED = 1 << 3,
	PQ_CALL_IN_RUN = 1 << 4,	 /* its GPU time is part of a run's */
	PQ_CALL_IN_LIGHT_FRAME = 1 << 5, /* kept singly, unlike the quick ones around it */
	PQ_CALL_NOT_SAMPLED = 1 << 6,	 /* its detailed frame could not afford counters for it */
	PQ_CALL_EXECUTED = 1 << 7, /* no call, but the GPU's run of a command recorded earlier */
	PQ_CALL_COUNTED_WITH_PASS = PQ_CALL_COUNTERS_FAILED | PQ_CALL_NOT_SAMPLED,
	PQ_CALL_GPU_GAP_SHIFT = 8, /* the high byte is an enum pq_call_gap */
};

/* Why a call that has work for the GPU has no GPU time. */
enum pq_call_gap {
	PQ_GAP_NONE,
	PQ_GAP_NO_TIMERS,
	PQ_GAP_POOL_FULL,
	PQ_GAP_DISJOINT,
	PQ_GAP_NOT_READ, /* the context or the program ended first */
	PQ_GAP_IN_LIST,	 /* made while a display list was being compiled */
	PQ_GAP_NOT_ASKED,
	PQ_GAP_NO_CONTEXT,
	PQ_GAP_COMPUTE_QUEUE,
	PQ_GAP_UNTIMED_QUEUE, /* from here on, Vulkan's */
	PQ_GAP_RECORDED_EARLIER,
	PQ_GAP_TWO_QUEUES,
	PQ_GAP_DEVICE_LOST,
	PQ_GAP_COUNT,
};

/* A replay that loops repeats numbers. It counts its rounds in the bits above these. */
#define PQ_CALL_NUMBER_BITS 40

struct pq_call_record {
	uint32_t thread;
	uint16_t function; /* named by this thread's PQ_RECORD_CALL_FUNCTION */
	uint16_t flags;
	uint64_t number; /* in the process, from 0; in a replay, the trace's */
	uint64_t start_ns;
	uint64_t cpu_ns;
};

/*
 * The calls of one function that a light frame does not keep singly, in the thread's frame,
 * context, framebuffer and scope. With a count of 0 and PQ_CALL_GPU_FOLLOWS it is a run: the GPU's
 * work for some such calls in a row, or one shader's part of that.
 */
struct pq_call_sum_record {
	struct pq_call_record call; /* starts with the first; only a run has a number */
	uint32_t count;
	uint32_t program;
	uint32_t object; /* as in a detail */
	uint32_t reserved;
	uint64_t shader;
	uint64_t id; /* of the shader or the object */
	uint64_t size_bytes;
	uint64_t profiler_ns;
};

enum pq_call_thread_flag {
	PQ_THREAD_REPLAY = 1 << 0,   /* it replays a trace */
	PQ_THREAD_FILTERED = 1 << 1, /* only some functions are recorded */
	PQ_THREAD_COUNTS_PIXELS = 1 << 2,
	PQ_THREAD_FIRST = 1 << 3, /* of a program, whose frames count from 0 even after an exec */
	PQ_THREAD_LIGHT = 1 << 4, /* only some frames are detailed */
};

/* Comes before a thread's other call records. Frames and scopes do not need it. */
struct pq_call_thread_record {
	uint32_t thread;
	uint32_t process;
	uint32_t flags;
	uint32_t call_cost_ns; /* what recording one call's CPU time costs, as calibrated */
	char name[];
};

struct pq_call_function_record {
	uint32_t thread;
	uint16_t function;
	uint16_t kind;
	char name[];
};

/*
 * Holds for the thread's calls from here on. It is a PQ_RECORD_CALL_STATE before the thread's first
 * call in a frame, and a PQ_RECORD_CALL_STATE_CHANGE later in that frame.
 */
struct pq_call_state_record {
	uint32_t thread;
	uint32_t context; /* from 1 in each process; 0 if none is current */
	uint32_t group;	  /* contexts that share objects have the same */
	uint32_t frame;
	uint32_t program;
	uint32_t framebuffer; /* the one drawn to */
	uint64_t shader;      /* a hash of the program's sources; 0 for fixed function */
};

/*
 * The open debug groups, joined by '/', for the thread's calls from here on. If a name has a '/' of
 * its own, this and a scope have the SPLIT type, and a second text follows the path's NUL. That has
 * a character for each '/' of the path: '/' if it joins two names, and '-' if it is part of one.
 */
struct pq_call_scope_path_record {
	uint32_t thread;
	char path[];
};

/* More about the thread's next call. */
struct pq_call_detail_record {
	uint32_t thread;
	uint32_t object; /* the texture or buffer that it works on */
	uint32_t format; /* a GLenum: the texture's format, or the buffer's usage */
	uint32_t width;
	uint32_t height;
	uint32_t depth;
	uint64_t size_bytes;
	uint64_t thread_cpu_ns;
	uint64_t profiler_ns; /* spent around the call, on GPU queries and the like */
};

/* For an earlier call or run, by process and number. */
struct pq_call_gpu_record {
	uint32_t process;
	uint32_t gap;
	uint64_t number;
	uint64_t start_ns;
	uint64_t gpu_ns;
	uint64_t pixels;
};

/* Why a GPU time is only an estimate. */
enum pq_gpu_doubt {
	PQ_DOUBT_NONE,
	PQ_DOUBT_TOO_SHORT,
	PQ_DOUBT_BATCH_ENDED, /* the time is what certainly was no wait for the next batch */
	PQ_DOUBT_SHARED,      /* a part of a run, by what such draws took when timed alone */
	PQ_DOUBT_WHOLE_BATCH, /* an upper bound, from the brackets around its batch */
	PQ_DOUBT_DETAILED,    /* only of sums, and so in no record */
	PQ_DOUBT_COUNT,
};

/* In place of a PQ_RECORD_CALL_GPU that would not be exact. */
struct pq_call_rough_gpu_record {
	struct pq_call_gpu_record gpu;
	uint32_t doubt;
	uint32_t reserved;
	uint64_t idle_ns;  /* of a run's time, the GPU may have waited this long for the CPU */
	uint64_t error_ns; /* how far off the doubt may put it, besides what a timestamp costs */
};

/* What one timestamp costs in a context. Its GPU times come later, each uncertain by that. */
struct pq_gpu_timer_record {
	uint32_t process;
	uint32_t context;
	uint64_t cpu_ns;
	uint64_t gpu_ns;
};

/* Why it is not known which batch a call's work went into. */
enum pq_call_batch_gap {
	PQ_CALL_BATCH_NOT_SAID,
	PQ_CALL_BATCH_NO_QUEUE,	   /* the context's hardware context was not found */
	PQ_CALL_BATCH_NO_BRACKETS, /* the batch passed untouched, or hung */
	PQ_CALL_BATCH_CLOCK,	   /* the driver's timestamps jumped */
	PQ_CALL_BATCH_SPLIT,	   /* the driver began another batch during the call */
	PQ_CALL_BATCH_COMPUTE,	   /* one of the driver's separate batches, but which? */
	PQ_CALL_BATCH_GAP_COUNT,
};

/* Comes just before the call's GPU time. The process and the time identify a batch's record. */
struct pq_call_batch_record {
	uint32_t process;
	uint32_t gap;
	uint64_t number;
	uint64_t submitted_ns; /* 0 if there is a gap */
};

enum pq_call_counters_flag {
	/* From an earlier replay of the same trace, which recorded nothing else. */
	PQ_COUNTERS_EARLIER_PASS = 1 << 0,
};

/* Followed by totals, as pq_totals_encode() writes them, unless the query failed. */
struct pq_call_counters_record {
	uint32_t process;
	uint32_t flags;
	uint64_t number;
};

enum pq_frame_flag {
	PQ_FRAME_UNFINISHED = 1 << 0, /* the program ended before a swap */
	/* Measuring slowed it, unlike most of its neighbours: it is in no statistics of frames. */
	PQ_FRAME_DETAILED = 1 << 1,
	PQ_FRAME_LIGHT = 1 << 2, /* most of its calls are in sums, and its GPU times in runs */
	/* Its thread hardly had to wait for a processor: where it did not run, it slept. */
	PQ_FRAME_UNCONTENDED = 1 << 3,
	PQ_FRAME_WINDOW_SHIFT =
		16, /* the high half numbers what was swapped, from 1; 0 if unsaid */
};

/* A frame runs from the end of one swap to the end of the next. */
struct pq_frame_record {
	uint32_t process;
	uint32_t thread;
	uint32_t frame;
	uint32_t flags;
	uint64_t start_ns;
	uint64_t duration_ns;
	uint64_t gpu_ns;	 /* if unknown, readers add up the frame's calls */
	uint64_t thread_cpu_ns;	 /* CPU time of the threads that call GL */
	uint64_t driver_cpu_ns;	 /* of the threads that the driver started */
	uint64_t display_cpu_ns; /* of the display server, for all its clients */
};

/* One pass through a scope, written once it has ended. */
struct pq_scope_record {
	uint32_t process;
	uint32_t thread;
	uint32_t frame;
	uint32_t reserved;
	uint64_t start_ns;
	uint64_t cpu_ns;
	uint64_t gpu_start_ns;
	uint64_t gpu_ns; /* if unknown, readers add up the scope's calls */
	char path[];	 /* outer scopes first, joined by '/' */
};

/* Of a thread that has scopes, and perhaps no calls. */
struct pq_thread_name_record {
	uint32_t thread;
	char name[];
};

enum pq_value_kind {
	PQ_VALUE_SET,	/* an engine's own, which holds until it is set again */
	PQ_VALUE_COUNT, /* a counter that adds up over spans */
	PQ_VALUE_LEVEL, /* one that does not, such as a ratio */
	PQ_VALUE_KIND_COUNT,
};

/*
 * An engine's value, or a counter of one frame or of one pass through a scope. The name may be
 * followed by a unit, and that by the scope's path and its second text.
 */
struct pq_value_record {
	uint32_t process;
	uint32_t frame;
	uint32_t kind;
	uint32_t flags; /* enum pq_result_flag */
	uint64_t start_ns;
	uint64_t gpu_ns; /* of a counter's span */
	double value;	 /* NaN if unknown */
	char name[];
};

/* A piece of a program's source. The pieces, in order, make up all its stages. */
struct pq_shader_record {
	uint64_t shader;
	uint32_t offset;
	uint32_t reserved;
	char text[];
};

enum pq_label_kind {
	PQ_LABEL_SHADER, /* the object is the hash; process and group are 0 */
	PQ_LABEL_TEXTURE,
	PQ_LABEL_BUFFER,
	PQ_LABEL_FRAMEBUFFER,
};

/* The last label of a GL name. Only earlier versions write it. */
struct pq_label_record {
	uint32_t process;
	uint32_t group;
	uint32_t kind;
	uint32_t reserved;
	uint64_t object;
	char text[];
};

/*
 * An id stands for an object under one label, and is unique in a recording. An object's first label
 * keeps its id, and so names its earlier uses too. 0 is no object.
 */
struct pq_object_label_record {
	uint64_t id;
	char text[];
};

/* The ids of what the state names, for the thread's calls from here on. */
struct pq_call_bindings_record {
	uint32_t thread;
	uint32_t reserved;
	uint64_t shader;
	uint64_t framebuffer;
};

/* The id of the texture or buffer that the thread's next call works on. */
struct pq_call_object_record {
	uint32_t thread;
	uint32_t reserved;
	uint64_t id;
};

/*
 * Later records need none of the process's earlier kept records of this type whose payload begins
 * with the key. Only a flight recorder has a use for it.
 */
struct pq_release_record {
	uint32_t type;
	uint32_t key_bytes; /* 4 or 8 */
	uint64_t key;
};

/* Written when a context is first used. */
struct pq_gl_driver_record {
	uint32_t process;
	uint32_t context;
	uint32_t gap;	       /* PQ_GAP_NO_TIMERS, or 0 */
	uint32_t result_flags; /* such as PQ_RESULT_SIMULATED, for all its GPU times */
	char text[];	       /* vendor, renderer and version, a line each */
};
