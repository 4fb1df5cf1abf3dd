/*
 * Joins the records of call-records.h into whole calls. It keeps names, and the calls whose GPU
 * time has not come yet, so its memory does not grow with the number of calls.
 *
 * Every string lives as long as the log, and equal names are the same pointer.
 */
#pragma once

#include <perfquery/recording.h>
#include <stdbool.h>

#include "perfquery/recording/call-records.h"

struct call_log;

/*
 * One call. In a light frame it may instead be a sum, of `count` calls of one function in one
 * state, which has no GPU time; or a run, whose count is 0: the GPU's time for some draws or
 * dispatches in a row. 64-bit times and counts may be PQ_CALL_UNKNOWN.
 */
struct gl_call {
	const char *function;
	const char *scope; /* "" outside any */
	/* Views keep many calls, so these are small. */
	uint8_t kind;		   /* enum pq_call_kind */
	uint8_t gap;		   /* enum pq_call_gap */
	uint8_t batch_gap;	   /* enum pq_call_batch_gap */
	bool lacks_counters;	   /* they were asked for, and could not be had */
	bool is_not_sampled;	   /* which is why: they would have cost its frame too much */
	bool is_counted_with_pass; /* and so not by itself */
	bool is_executed;	   /* the GPU's run of Vulkan commands: no call, and no CPU time */
	bool is_sum;
	/* Too short to resolve, or a part of a run with several shaders: good for sums only. */
	bool is_gpu_estimated;
	uint8_t doubt;	/* enum pq_gpu_doubt: why it is */
	bool is_in_run; /* which has its GPU time */
	bool is_light;	/* of a light frame, where single calls are no fair sample */
	uint32_t count;
	uint32_t process;
	uint32_t thread;
	uint32_t context;
	uint32_t group;
	uint32_t frame;
	uint32_t program;
	uint32_t framebuffer;
	uint32_t object; /* a buffer for a buffer's upload, else a texture */
	uint32_t format; /* this, the extent and the size are of uploads */
	uint32_t width;
	uint32_t height;
	uint32_t depth;
	uint64_t size_bytes;
	uint64_t shader;
	/* For call_log_get_label(). Different keys may have the same label, or none. */
	uint64_t label_key; /* of a draw's or dispatch's shader, else of the object */
	uint64_t framebuffer_label_key;
	uint64_t number;
	uint64_t start_ns;
	uint64_t cpu_ns;
	uint64_t thread_cpu_ns;
	uint64_t profiler_ns;
	uint64_t gpu_start_ns;
	uint64_t gpu_ns;
	uint64_t gpu_idle_ns;  /* of that, the GPU may have waited this long for the CPU */
	uint64_t gpu_error_ns; /* how far off it may be; at least a timestamp's cost */
	uint64_t pixels;
	uint64_t submitted_ns; /* of its batch, in the same process; or 0 */
	uint64_t stack;	       /* for stacks_find(), or 0. A run's is that of its first draw */
	/* These results are only valid during the handler. */
	struct pq_result *counters;		   /* NULL if there are none */
	struct pq_result *const *earlier_counters; /* of other sets, from earlier replays */
	size_t earlier_count;
};

static inline uint64_t
call_known_or_zero(uint64_t value)
{
	return value == PQ_CALL_UNKNOWN ? 0 : value;
}

/* Neither a sum nor a run. */
static inline bool
call_is_single(const struct gl_call *call)
{
	return call->count && !call->is_sum;
}

/* Whether a sum of GPU times is only an estimate, given the sum of call_get_doubt_ns(). */
static inline bool
call_is_sum_estimated(uint64_t gpu_ns, uint64_t doubt_ns)
{
	return doubt_ns > gpu_ns / 20;
}

static inline uint64_t
call_get_doubt_ns(const struct gl_call *call)
{
	return call->gpu_idle_ns + call->gpu_error_ns;
}

/* A bit for each enum pq_gpu_doubt behind that. PQ_DOUBT_NONE stands for idle time. */
static inline uint32_t
call_get_doubts(const struct gl_call *call)
{
	if (call->doubt || call->gpu_idle_ns)
		return (call->doubt ? 1u << call->doubt : 0) |
		       (call->gpu_idle_ns ? 1u << PQ_DOUBT_NONE : 0);
	return call_is_sum_estimated(call->gpu_ns, call->gpu_error_ns) ? 1u << PQ_DOUBT_TOO_SHORT
								       : 0;
}

/* Work on one render target, or dispatches. Uploads and swaps are in no pass. */
static inline bool
call_is_in_pass(const struct gl_call *call)
{
	return call_kind_is_shaded(call->kind) || call->kind == PQ_CALL_CLEAR ||
	       (call->kind == PQ_CALL_BLIT && !call->object);
}

/* Whether it has counters, or should have. */
static inline bool
call_wants_counts(const struct gl_call *call)
{
	return call->counters || call->earlier_count || call->lacks_counters;
}

/* Tells the frames of all processes apart, and sorts them. */
static inline uint64_t
call_frame_key(uint32_t process, uint32_t frame)
{
	return (uint64_t)process << 32 | frame;
}

/* An engine's own value, or a counter that its telemetry read for a frame or a scope. */
struct call_value {
	const char *name;
	const char *key; /* for a column: no name of the engine's choosing clashes with ours */
	const char *unit;
	const char *scope; /* "" unless it is a scope's counter */
	enum pq_value_kind kind;
	uint32_t process, frame;
	uint32_t flags;
	uint64_t start_ns, gpu_ns;
	double value; /* NaN if unknown */
};

/* Its name, and its scope's if it has one. */
#define CALL_VALUE_NAME_BYTES 512
const char *
call_value_name_track(const struct call_value *value, char text[CALL_VALUE_NAME_BYTES]);

/* Any may be NULL. Each returns 0, or a negative errno that stops the reading. */
struct call_handlers {
	/* A call with GPU work comes once its times are known: after later calls and frames. */
	int (*call)(void *data, const struct gl_call *call);
	int (*frame)(void *data, const struct pq_frame_record *frame);
	int (*scope)(void *data, const struct pq_scope_record *scope, const char *path);
	void *data;
	int (*value)(void *data, const struct call_value *value);
};

struct call_log_info {
	uint32_t result_flags; /* enum pq_result_flag, for the GPU times */
	uint32_t thread_flags; /* enum pq_call_thread_flag, of any thread */
	bool lacks_timers;
	uint64_t stamp_ns; /* the most that a timestamp costs the GPU in any context; or 0 */
};

/* NULL if there is no memory. Calls have counters only with the records' @reader. */
struct call_log *
call_log_create(const struct call_handlers *handlers, struct pq_reader *reader);

void
call_log_destroy(struct call_log *log);

/*
 * Takes any record, aligned as a reader lends it, and skips those of other types. Returns 0,
 * -EBADMSG, -ENOMEM or a handler's error.
 */
int
call_log_add(struct call_log *log, uint32_t type, const void *payload, size_t size);

/* Hands over the calls whose GPU times never came. */
int
call_log_finish(struct call_log *log);

const struct call_log_info *
call_log_get_info(const struct call_log *log);

/* These give NULL if the recording does not say. Ask once it has all been read. */
const char *
call_log_get_shader_source(const struct call_log *log, uint64_t shader);
const char *
call_log_get_thread_name(const struct call_log *log, uint32_t thread);
const char *
call_log_get_label(const struct call_log *log, uint64_t key);

/*
 * For a path from the log: where the scope ends that is inside the one that ends at @end. That is 0
 * for the outermost, and must be less than the path's length. A '/' may be part of a name.
 */
size_t
call_scope_next_end(const char *path, size_t end);

/* "draw", "texture-upload", ... */
const char *
call_kind_get_name(enum pq_call_kind kind);

/* A sentence for the reason of a null GPU time. */
const char *
call_gap_get_reason(enum pq_call_gap gap);

/* The same for one that is only an estimate. */
const char *
call_doubt_get_reason(enum pq_gpu_doubt doubt);

/* For a call with GPU work, whose batch was not found. */
const char *
call_get_batch_reason(const struct gl_call *call);

/* Programs with one source and one label, which may be NULL, are one shader to every view. */
uint64_t
call_shader_key(uint64_t shader, const char *label);

/* The hash in hexadecimal, or "none" for fixed function. */
#define SHADER_NAME_BYTES 17
const char *
call_format_shader(uint64_t shader, char text[SHADER_NAME_BYTES]);
