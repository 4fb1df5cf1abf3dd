/*
 * Command buffers. While the program records one, we put timestamps into it, and list the steps
 * that the GPU will take. Only a submission tells when those run, how often, and in which frame.
 *
 * The program's own buffer is always timed lightly. For a detailed frame each command also goes to
 * a copy of ours, which is measured closely and submitted in its place.
 */
#pragma once

#include "layer/vulkan/device.h"

enum vulkan_step_type {
	VULKAN_STEP_WORK,
	VULKAN_STEP_TIMESTAMP,
	VULKAN_STEP_TARGET, /* of the pass that begins */
	VULKAN_STEP_PUSH,
	VULKAN_STEP_POP,
	VULKAN_STEP_SECONDARY,
	VULKAN_STEP_PIECE, /* the next begins */
};

/* A pipeline, the image or buffer that a transfer writes, or a pass's target. */
struct vulkan_subject {
	uint32_t number;
	uint8_t kind; /* enum pq_call_kind, of a transfer */
	uint64_t id;
	union {
		uint64_t shader;
		uint64_t size_bytes;
	};
};

struct vulkan_step {
	uint8_t type;  /* enum vulkan_step_type */
	bool is_alone; /* between two timestamps of its own, where those were allowed */
	bool is_counted;
	uint16_t function;
	uint32_t count;
	uint32_t query; /* in its list: a timestamp, or the work's statistics plus one */
	uint64_t stack; /* from which a copy's work was recorded; or 0 */
	union {
		struct vulkan_subject subject;
		struct vulkan_list *secondary;
		struct {
			uint64_t recorded_ns;
			uint32_t name_offset, thread;
		} label;
	};
};

/* What one recording of a command buffer holds. Once it has ended, any thread may read it. */
struct vulkan_list {
	struct vulkan_device *device;
	uint32_t references;
	enum pq_call_gap gap; /* why it has no timestamps */
	bool is_copy;
	bool is_simultaneous;
	bool is_calibration; /* of ours, with nothing but timestamps */
	bool is_untimed;     /* by itself: its work is timed with its primary's */
	bool can_count;
	bool is_host_read; /* the CPU resets and reads its queries */
	bool is_spoilt;	   /* a copy that lacks commands */
	bool is_unsent;	   /* in the device's unsent_count */
	ARRAY_OF(struct vulkan_step) steps;
	ARRAY_OF(char) names;
	ARRAY_OF(struct vulkan_list *) secondaries;
	enum vulkan_query_kind statistics_kind;
	struct vulkan_blocks {
		ARRAY_OF(struct vulkan_block) blocks;
	} timestamps, statistics;

	uint32_t run_count; /* atomic */

	/* Under the device's lock. */
	struct vulkan_queue *queue;	      /* whose submissions reset and read its queries */
	uint32_t flight_count, foreign_count; /* of those under way there, and elsewhere */
	uint32_t clash_count;		      /* how often it has run on two queues at once */

	/* While it is recorded. */
	bool is_fresh;	    /* no work has followed the last timestamp */
	bool must_cut;	    /* before the next work */
	bool is_relabelled; /* since the last work */
	uint32_t last_step; /* of work, plus one */
	uint32_t run_start; /* no work joins a step before this one */
};

struct vulkan_pool {
	VkCommandPool handle;
	VkCommandPoolCreateFlags flags;
	uint32_t family;
	struct id_map buffers;
};

struct vulkan_pipeline {
	VkPipeline handle;
	struct vulkan_subject subject;
	uint32_t steps[2]; /* its latest in the buffer's list and in the copy's, plus one */
};

#define VULKAN_CACHED_PIPELINES 64

/* In place of a target's number. */
#define VULKAN_NO_IMAGE (UINT32_MAX - 1)
#define VULKAN_TRANSFERS UINT32_MAX

/* Only the thread that records the buffer changes this. */
struct vulkan_commands {
	struct vulkan_device *device;
	VkCommandBuffer handle;
	struct vulkan_pool *pool;
	bool is_secondary;
	struct vulkan_list *list; /* NULL if memory ran out */
	struct vulkan_list *copy; /* or NULL */
	/* The copy's buffers. OA counters are read between them, so each has one pass. */
	ARRAY_OF(VkCommandBuffer) pieces;
	uint32_t piece, piece_count, wanted_pieces;
	uint8_t last_work; /* enum vulkan_work, other than a barrier */
	bool runs_once;	   /* as the program has promised */
	bool may_be_reused;
	bool has_run_once; /* an earlier recording did, and no more */

	/* While it is recorded. */
	struct vulkan_step *open_draws; /* that the next draw joins, if there is no copy; or NULL */
	struct vulkan_budget *budget, own_budget;
	struct vulkan_pipeline *bound[3]; /* for each work that has one; or NULL */
	struct vulkan_pipeline *pipelines;
	struct vulkan_subject subject; /* of the next transfer */
	bool has_graphics_state;
	bool is_in_pass;
	bool is_closed; /* to commands of ours: a pass is suspended, or left to secondaries */
	bool is_next_closed;
	bool suspends, resumes;
	uint32_t view_count, next_view_count;
	uint64_t render_pass;
	uint32_t subpass;
	uint32_t open_count; /* of the program's queries and conditions */
	uint32_t label_count, work_count;
};

/* command-buffers.c */
struct vulkan_last_commands {
	VkCommandBuffer handle;
	struct vulkan_commands *commands;
	uint32_t generation;
};

extern _Thread_local struct vulkan_last_commands vulkan_last_commands;
extern uint32_t vulkan_commands_generation; /* changes when any is freed */

struct vulkan_commands *
vulkan_commands_look_up(VkCommandBuffer handle);

static inline struct vulkan_commands *
vulkan_commands_get(VkCommandBuffer handle)
{
	const struct vulkan_last_commands *last = &vulkan_last_commands;

	return last->handle == handle &&
			       last->generation == __atomic_load_n(&vulkan_commands_generation,
								   __ATOMIC_RELAXED)
		       ? last->commands
		       : vulkan_commands_look_up(handle);
}

/* Gives in turn the copy's buffers that a command must also go to. Start with zero. */
struct vulkan_mirror {
	VkCommandBuffer handle;
	uint32_t count;
	uint64_t start_ns;
};

bool
vulkan_mirror_next(const struct vulkan_commands *commands, const struct vulkan_function *function,
		   struct vulkan_mirror *mirror);

/* NULL if memory ran out. */
struct vulkan_list *
vulkan_list_create(struct vulkan_device *device);

void
vulkan_list_hold(struct vulkan_list *list);

/* The copy is submitted, or never will be. */
void
vulkan_list_send(struct vulkan_list *list);

/* Accepts NULL. */
void
vulkan_list_release(struct vulkan_list *list);

void
vulkan_pools_release(struct vulkan_device *device);

/* work.c. These go around a command that has work. */
void
vulkan_work_plan(struct vulkan_commands *commands, unsigned int function);
void
vulkan_work_finish(struct vulkan_commands *commands, unsigned int function);

static inline void
vulkan_work_begin(struct vulkan_commands *commands, unsigned int function)
{
	if (commands->open_draws && vulkan_functions[function].work == VULKAN_DRAW)
		commands->open_draws->count++;
	else
		vulkan_work_plan(commands, function);
}

static inline void
vulkan_work_end(struct vulkan_commands *commands, unsigned int function)
{
	if (!commands->open_draws)
		vulkan_work_finish(commands, function);
}

void
vulkan_budget_renew(struct vulkan_budget *budget, const struct vulkan_device *device);

static inline const char *
vulkan_get_label_name(const char *given)
{
	return given && *given ? given : "(unnamed)";
}

/* Before secondaries run, and after. */
void
vulkan_work_hand_over(struct vulkan_commands *commands);
void
vulkan_work_take_back(struct vulkan_commands *commands);

/* Before a primary ends. */
void
vulkan_work_close(struct vulkan_commands *commands);

/* newer.c. Before the driver gets the command. */
void
vulkan_newer_begin(struct vulkan_commands *commands, const struct vulkan_function *function);

/* pipelines.c */
void
vulkan_commands_forget_pipelines(struct vulkan_commands *commands);

/* passes.c. Of a secondary buffer that continues a pass. */
uint32_t
vulkan_pass_count_views(struct vulkan_device *device, const VkCommandBufferInheritanceInfo *info);

/* transfers.c. For the next command. */
void
vulkan_transfer_name_image(struct vulkan_commands *commands, VkImage image);
