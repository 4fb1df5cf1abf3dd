/*
 * The stacks of a recording: where its calls were made, and where its threads were sampled.
 * "analysis/model/flame.h" adds them up. All that is lent here lives as long as the model.
 */
#pragma once

#include "analysis/model/ending.h"
#include "analysis/model/frames.h"
#include "perfquery/recording/stack-records.h"

/* Whose code it is. */
enum location_role {
	LOCATION_PROGRAM,
	LOCATION_LIBRARY,  /* any other that is installed with the system */
	LOCATION_RUNTIME,  /* the C and C++ libraries, with what is inlined from their headers */
	LOCATION_WRAPPER,  /* it only passes calls on, as SDL and libepoxy do */
	LOCATION_GRAPHICS, /* a loader, a layer or a driver */
	LOCATION_PROFILER,
	LOCATION_UNKNOWN, /* generated code that has no name */
};

/* One frame of a stack. Equal texts are the same pointer. They are anyone's bytes. */
struct location {
	const char *function; /* NULL without symbols */
	const char *file;     /* NULL without debug information; else `line` is set too */
	const char *module;   /* the path of the program or library; NULL for generated code */
	uint64_t offset;      /* in that */
	uint32_t line;
	uint8_t role; /* enum location_role */
	bool is_inlined;
};

struct stack {
	/* The place in the program that is to answer for it, or NULL; and its index. */
	const struct location *site;
	size_t site_index;
	bool is_truncated;   /* its outer frames are missing */
	bool is_in_graphics; /* a sample that fell inside a call of the graphics API */
	size_t count;
	const struct location *locations[]; /* the innermost first */
};

/* Start with zero. */
struct stacks {
	struct id_map texts, locations, by_id;
	ARRAY_OF(struct pq_stack_sample_record) samples; /* once finished: by process and time */
	struct id_map shares;				 /* see stack-shares.c */
};

/* Whether the recording has any. */
static inline bool
stacks_exist(const struct stacks *stacks)
{
	return stacks->by_id.count;
}

/* By the `stack` of a call or a sample. NULL if it has none, or the recording ends before it. */
static inline const struct stack *
stacks_find(const struct stacks *stacks, uint64_t id)
{
	return id_map_get_pointer(&stacks->by_id, id);
}

/* The site of that stack, or NULL. */
static inline const struct location *
stacks_find_site(const struct stacks *stacks, uint64_t id)
{
	const struct stack *stack = stacks_find(stacks, id);

	return stack ? stack->site : NULL;
}

/* The samples of the frame's process since its last swap, of any thread. Returns how many. */
size_t
stacks_get_samples(const struct stacks *stacks, const struct frame *frame,
		   const struct pq_stack_sample_record **first);

/* Some of the calls of one cost of a frame, that were made from one stack. */
struct stack_share {
	const struct frame_cost *what; /* the figures are not the share's */
	const struct stack *stack;     /* NULL if it is not known */
	double count, cpu_ns, gpu_ns;
	bool is_estimated; /* they have no stack themselves, but such calls had in other frames */
};

/* Splits all costs of a frame with details among stacks. False as soon as @visit is. */
bool
stacks_share_out(const struct stacks *stacks, const struct frame *frame,
		 bool (*visit)(void *user, const struct stack_share *share), void *user);

#define LOCATION_TEXT_BYTES 200

/* "update", or without symbols "game+0x1a2b". The result may be @text. */
const char *
location_name(const struct location *location, char text[LOCATION_TEXT_BYTES]);

/* "update (world.c:12)", "update (game+0x1a2b)" or "game+0x1a2b". Returns @text. */
const char *
location_describe(const struct location *location, char text[LOCATION_TEXT_BYTES]);

/* Is equal for the same function and line, wherever that was inlined. 0 for NULL. */
uint64_t
location_get_key(const struct location *location);

/* The rest is for the loop. Those that return a bool are false if memory ran out. */

static inline bool
stacks_want(uint32_t type)
{
	return type >= PQ_RECORD_STACK_SAMPLE && type <= PQ_RECORD_STACK;
}

/* Skips one that is damaged: the calls and samples that refer to it then have no stack. */
bool
stacks_add_record(struct stacks *stacks, const struct pq_record *record);

/* Once the frames have their scenes, and before any is taken off their list. */
bool
stacks_finish(struct stacks *stacks, const struct frames *frames);

/* Adds to the advice on a hang where the thread was, and who held the lock that it waited for. */
void
stacks_explain_hang(const struct stacks *stacks, struct ending *ending);

void
stacks_release(struct stacks *stacks);
