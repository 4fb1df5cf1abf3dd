/* The commands of the 3D and compute pipelines that start work, or wait for it. */
#include "sim/gpu/command.h"

enum opcode {
	STATE_BYTE_STRIDE = 0x6005,
	GPGPU_WALKER = 0x7105,
	COMPUTE_WALKER = 0x7208,
	VF_TOPOLOGY = 0x784b,
	PIPE_CONTROL = 0x7a00,
	PRIMITIVE = 0x7b00,
	EXECUTE_INDIRECT_DRAW = 0x7c00,
	EXECUTE_INDIRECT_DISPATCH = 0x7c01,
};

#define IS_PREDICATED (1u << 8)
#define INDIRECT_PARAMETERS (1u << 10)
#define PIPE_CONTROL_NOTIFY (1u << 8)
#define PIPE_CONTROL_CS_STALL (1u << 20)
#define PIPE_CONTROL_STORE_INDEX (1u << 21)
#define PIPE_CONTROL_REGISTER_WRITE (1u << 23)
#define PIPE_CONTROL_GLOBAL_GTT (1u << 24)
/* Depth flush, scoreboard stall, data flush, render target flush, depth stall, any write. */
#define PIPE_CONTROL_STALL_COMPANIONS (1u << 0 | 1u << 1 | 1u << 5 | 1u << 12 | 1u << 13 | 3u << 14)

static uint64_t
pipe_control(const struct sim_command *command)
{
	uint32_t flags = dword(command, 1);
	uint32_t operation = flags >> 14 & 3;

	if (!sim_command_has_length(command, 5) ||
	    sim_command_is_privileged(command, operation && (flags & PIPE_CONTROL_GLOBAL_GTT)))
		return 0;
	if (command->job->parsed_end &&
	    (flags & (PIPE_CONTROL_NOTIFY | PIPE_CONTROL_REGISTER_WRITE |
		      (operation ? PIPE_CONTROL_STORE_INDEX : 0))))
		fault(command, "forbidden",
		      "Haswell's command parser does not allow PIPE_CONTROL flags 0x%x", flags);
	sim_command_post_sync(command, operation, 2);
	if (!(flags & PIPE_CONTROL_CS_STALL))
		return 0;
	if (command->gpu->model->version <= 80 && !(flags & PIPE_CONTROL_STALL_COMPANIONS))
		fault(command, "bad-command",
		      "a command streamer stall needs another stall or flush beside it");
	command->job->context->is_unstalled = false;
	sim_command_note(command, "stall");
	return STALL_NS;
}

/* A field of the command, or the register that stands in for it in an indirect one. */
static uint64_t
parameter(const struct sim_command *command, size_t index, uint32_t indirect_register)
{
	if (dword(command, 0) & INDIRECT_PARAMETERS)
		return sim_register_read(command->gpu, command->job->context, indirect_register);
	return dword(command, index);
}

static uint64_t
count_groups(const struct sim_command *command, size_t x, size_t y, size_t z)
{
	return parameter(command, x, 0x2500) * parameter(command, y, 0x2504) *
	       parameter(command, z, 0x2508);
}

static struct sim_work *
begin_work(const struct sim_command *command, const char *word)
{
	sim_command_note(command, word);
	command->job->context->is_unstalled = true;
	return &command->gpu->engines[command->job->context->engine].work;
}

static uint64_t
draw(const struct sim_command *command, uint64_t vertices, uint64_t instances)
{
	uint32_t topology = command->has_wide_addresses ? command->job->context->topology
							: dword(command, 1) & 0x3f;

	return sim_work_draw(command->gpu, begin_work(command, "draw"), topology, vertices,
			     instances);
}

static uint64_t
dispatch(const struct sim_command *command, uint32_t shape, uint64_t threads)
{
	return sim_work_dispatch(command->gpu, begin_work(command, "dispatch"), threads,
				 8u << (shape >> 30));
}

static uint64_t
run_gpgpu_walker(const struct sim_command *command)
{
	bool is_gen8 = command->has_wide_addresses;
	uint32_t shape = dword(command, is_gen8 ? 4 : 2);
	uint64_t groups =
		is_gen8 ? count_groups(command, 7, 10, 12) : count_groups(command, 4, 6, 8);

	return dispatch(command, shape, groups * ((shape & 0x3f) + 1));
}

/* A walker's timestamps are the context's and the engine's at its start, then both at its end. */
static void
stamp(const struct sim_gpu *gpu, struct sim_job *job, size_t first)
{
	const size_t width = job->post_sync.size_bytes / 4;
	const uint64_t times[] = { sim_register_read(gpu, job->context, SIM_CONTEXT_TIMESTAMP),
				   sim_gpu_read_timestamp(gpu) };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		memcpy(job->post_sync.bytes + (first + i) * width, &times[i], width);
}

/* Its fields start at dword @body. From the interface descriptor on they are one later on Xe2. */
static uint64_t
run_compute_walker(const struct sim_command *command, size_t body, uint64_t groups)
{
	const bool is_xe2 = command->gpu->model->version >= 200;
	const size_t sync = body + 25 + is_xe2;
	const uint32_t operation = dword(command, sync) & 3;
	struct sim_job *job = command->job;

	if (operation) {
		const uint64_t data = address_at(command, sync + 3);

		job->post_sync.address = address_at(command, sync + 1);
		job->post_sync.size_bytes = operation != 3 ? sizeof(data) : is_xe2 ? 32 : 16;
		memcpy(job->post_sync.bytes, &data, sizeof(data));
	}
	job->post_sync_has_times = operation == 3;
	if (job->post_sync_has_times)
		stamp(command->gpu, job, 0);
	return dispatch(command, dword(command, body + 3),
			groups * (dword(command, body + 22 + is_xe2) & 0x3ff));
}

void
sim_job_finish_work(struct sim_gpu *gpu, struct sim_job *job)
{
	const uint32_t header = COMPUTE_WALKER << 16;
	const struct sim_command walker = {
		.gpu = gpu, .job = job, .dwords = &header, .length = 1
	};

	if (!job->post_sync.size_bytes)
		return;
	if (job->post_sync_has_times)
		stamp(gpu, job, 2);
	sim_command_store(&walker, job->post_sync.address, job->post_sync.bytes,
			  job->post_sync.size_bytes);
	job->post_sync.size_bytes = 0;
}

/*
 * Xe2 reads a list of arguments itself. This gives the first three of the next entry, and has the
 * command run again while there are more.
 */
static bool
take_arguments(const struct sim_command *command, uint32_t stride_bytes, uint32_t arguments[3])
{
	struct sim_job *job = command->job;
	const uint32_t index = job->unrolled_count;
	uint32_t count = UINT32_MAX;

	if (dword(command, 2) & 1)
		sim_command_load(command, address_at(command, 2) & ~UINT64_C(3), &count,
				 sizeof(count));
	count = MIN(count, dword(command, 1));
	job->unrolled_count = index + 1 < count ? index + 1 : 0;
	if (job->unrolled_count)
		job->address -= command->length * sizeof(uint32_t);
	return index < count &&
	       sim_command_load(command, address_at(command, 4) + (uint64_t)index * stride_bytes,
				arguments, 3 * sizeof(*arguments));
}

static uint64_t
unroll_draw(const struct sim_command *command)
{
	const uint32_t stride_bytes = command->job->context->argument_stride_bytes;
	const bool is_indexed = dword(command, 0) >> 10 & 1;
	uint32_t counts[3];

	if (!take_arguments(command, stride_bytes ? stride_bytes : is_indexed ? 20 : 16, counts))
		return 0;
	return draw(command, counts[0], counts[1]);
}

static uint64_t
unroll_dispatch(const struct sim_command *command)
{
	uint32_t groups[3];

	if (!take_arguments(command, sizeof(groups), groups))
		return 0;
	return run_compute_walker(command, 6, (uint64_t)groups[0] * groups[1] * groups[2]);
}

static bool
is_wanted(const struct sim_command *command)
{
	return !(dword(command, 0) & IS_PREDICATED) || !sim_alu_skips_command(command);
}

/* RESOURCE_BARRIER holds up stages and not the command streamer, so it is no stall. */
uint64_t
sim_pipeline_run(const struct sim_command *command)
{
	struct sim_context *context = command->job->context;

	switch (dword(command, 0) >> 16) {
	case PIPE_CONTROL:
		return pipe_control(command);
	case VF_TOPOLOGY:
		context->topology = dword(command, 1) & 0x3f;
		return 0;
	case STATE_BYTE_STRIDE:
		context->argument_stride_bytes =
			dword(command, 0) & 1u << 8 ? dword(command, 1) & ~3u : 0;
		return 0;
	case PRIMITIVE:
		return is_wanted(command) ? draw(command, parameter(command, 2, 0x2434),
						 parameter(command, 4, 0x2438))
					  : 0;
	case GPGPU_WALKER:
		return is_wanted(command) ? run_gpgpu_walker(command) : 0;
	case COMPUTE_WALKER:
		return is_wanted(command)
			       ? run_compute_walker(command, 1, count_groups(command, 7, 8, 9))
			       : 0;
	case EXECUTE_INDIRECT_DRAW:
		return is_wanted(command) ? unroll_draw(command) : 0;
	case EXECUTE_INDIRECT_DISPATCH:
		return is_wanted(command) ? unroll_dispatch(command) : 0;
	default:
		return 0;
	}
}
