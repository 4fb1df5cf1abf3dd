/* Each thread that makes calls, and the records that give its calls their meaning. */
#pragma once

#include "capture/clock.h"
#include "capture/frames.h"
#include "capture/objects.h"
#include "capture/scopes.h"
#include "perfquery/recording/call-records.h"

/* Adapters share these numbers out among themselves. */
#define CAPTURE_MAX_FUNCTIONS 5376
/* These stand for any draws or dispatches in a row. */
#define CAPTURE_DRAWS_FUNCTION (CAPTURE_MAX_FUNCTIONS - 1)
#define CAPTURE_DISPATCHES_FUNCTION (CAPTURE_MAX_FUNCTIONS - 2)

/* What is bound in one stream of commands, such as a GL context. */
struct capture_state {
	uint32_t context; /* from 1 in each process */
	uint32_t group;	  /* of the contexts that share objects */
	uint32_t program;
	uint32_t framebuffer;
	uint64_t shader;
	uint64_t shader_object, framebuffer_object; /* from capture_object_get_id(), or 0 */
	const struct capture_scopes *scopes;	    /* or NULL */
};

static inline uint32_t
capture_state_count_scope_changes(const struct capture_state *bound)
{
	return bound->scopes ? bound->scopes->change_count : 0;
}

struct capture_thread {
	uint32_t id;
	uint32_t process;
	bool is_inside; /* of a call; what that calls in turn is not the program's */
	bool is_light;	/* in the frame of its state */
	bool has_swapped;
	uint32_t ready_frame;	/* in which plain calls need no other record; or CAPTURE_NO_FRAME */
	uint32_t unnumbered;	/* calls */
	uint32_t spare_numbers; /* the last of those that it has taken */
	uint64_t numbers_end;
	uint64_t overhead_ns; /* ours, and not yet in a record */
	uint64_t waited_ns;   /* in calls of ours, for the program's work; not yet in its call */
	uint64_t claimed_ns;  /* ours, inside the call that is under way */
	struct capture_writer *writer;
	struct capture_sums *sums; /* NULL unless there are light frames */
	struct capture_stacks *stacks;
	struct capture_clock clock;
	struct pq_call_state_record state; /* as last written */
	struct pq_call_bindings_record bindings;
	bool has_stale_bindings, has_stale_path;
	uint32_t scope_change_count;
	/* For each function: 0, or 1 plus its gap if it can be recorded as a plain call. */
	uint8_t plain[CAPTURE_MAX_FUNCTIONS];
	uint8_t untimed_left[CAPTURE_MAX_FUNCTIONS]; /* calls that need only be counted */
	bool is_declared[CAPTURE_MAX_FUNCTIONS];
};

/* The library is preloaded, so its variables can have the fastest model. */
extern _Thread_local struct capture_thread *capture_this_thread
	__attribute__((tls_model("initial-exec")));

/* Between the times of two calls, we take about this long. */
extern uint32_t capture_call_cost_ns;

/* NULL if memory ran out. */
struct capture_thread *
capture_thread_obtain(void);

/* Of the process's calls, recorded or not: so many that it has at least @count to spare. */
void
capture_thread_take_numbers(struct capture_thread *thread, uint32_t count);

/* Each writes what has changed. False if a record was lost, so that calls would be misread. */
bool
capture_thread_declare(struct capture_thread *thread, unsigned int function, const char *name,
		       enum pq_call_kind kind);
bool
capture_thread_write_state(struct capture_thread *thread, const struct capture_state *bound);

/* Enough for sums, which name their own shader. In other frames it is the same as the above. */
bool
capture_thread_write_place(struct capture_thread *thread, const struct capture_state *bound);

/* The time since @start_ns was ours, although it may lie inside a call of the program's. */
static inline void
capture_thread_claim(uint64_t start_ns)
{
	if (capture_this_thread)
		capture_this_thread->claimed_ns += monotonic_ns() - start_ns;
}

/* One kind of call that we make of the driver. A zeroed one is ready for use. */
struct capture_toll {
	uint64_t least_ns;
};

/*
 * After such a call. If it took far longer than it can, then the driver was catching up on the
 * program's work, which is not our cost. Returns the time that was.
 */
uint64_t
capture_thread_pay(struct capture_thread *thread, struct capture_toll *toll, uint64_t start_ns);
