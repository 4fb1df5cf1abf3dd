/* One command of a batch, as the parts of the command streamer share it. */
#pragma once

#include "sim/gpu/ledger.h"

#define STALL_NS 300

struct sim_command {
	struct sim_gpu *gpu;
	struct sim_job *job;
	const uint32_t *dwords;
	size_t length;
	bool has_wide_addresses;
};

#define fault(command, ...) sim_ledger_fault((command)->gpu, (command)->job->pid, __VA_ARGS__)

static inline uint32_t
dword(const struct sim_command *command, size_t index)
{
	return index < command->length ? command->dwords[index] : 0;
}

static inline uint64_t
address_at(const struct sim_command *command, size_t index)
{
	return dword(command, index) |
	       (command->has_wide_addresses ? (uint64_t)dword(command, index + 1) << 32 : 0);
}

/* Names the command in the ledger's line for its batch. */
void
sim_command_note(const struct sim_command *command, const char *word);

/* These raise a fault, and return false, where nothing is bound. */
bool
sim_command_load(const struct sim_command *command, uint64_t address, void *data, size_t size);
bool
sim_command_store(const struct sim_command *command, uint64_t address, const void *data,
		  size_t size);

/* These raise a fault if the hardware would not take the command. */
bool
sim_command_has_length(const struct sim_command *command, size_t haswell_length);
bool
sim_command_is_privileged(const struct sim_command *command, bool condition);

/* The write at the end of PIPE_CONTROL and MI_FLUSH_DW; its address is dword @index. */
void
sim_command_post_sync(const struct sim_command *command, uint32_t operation, size_t index);

/* A command of the 3D or the compute pipeline. Returns how long it takes. */
uint64_t
sim_pipeline_run(const struct sim_command *command);

/* MI_MATH, MI_ATOMIC, MI_PREDICATE and MI_SET_PREDICATE. */
void
sim_alu_run_math(const struct sim_command *command);
void
sim_alu_run_atomic(const struct sim_command *command);
void
sim_alu_compare(const struct sim_command *command);
void
sim_alu_set_predicate(const struct sim_command *command);

/* Whether a draw, dispatch or store that asks for predication is left out. */
bool
sim_alu_skips_command(const struct sim_command *command);

/* The same for MI_BATCH_BUFFER_START. */
bool
sim_alu_skips_jump(const struct sim_command *command);
