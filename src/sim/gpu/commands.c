/* The command streamer: walks a batch, and carries out what matters to counters and memory. */
#include "sim/gpu/ledger.h"
#include "sim/gpu/oa.h"

#define STALL_NS 300
#define END_NS 1000
#define POLL_NS 200000
#define MAX_COMMANDS_PER_JOB 50000000

enum mi_opcode {
	MI_BATCH_BUFFER_END = 0x0a,
	MI_SEMAPHORE_WAIT = 0x1c,
	MI_STORE_DATA_IMM = 0x20,
	MI_LOAD_REGISTER_IMM = 0x22,
	MI_STORE_REGISTER_MEM = 0x24,
	MI_FLUSH_DW = 0x26,
	MI_REPORT_PERF_COUNT = 0x28,
	MI_LOAD_REGISTER_MEM = 0x29,
	MI_LOAD_REGISTER_REG = 0x2a,
	MI_COPY_MEM_MEM = 0x2e,
	MI_BATCH_BUFFER_START = 0x31,
};

enum render_opcode {
	SYSTEM_MEMORY_FENCE_ADDRESS = 0x6109, /* for every engine */
	GPGPU_WALKER = 0x7105,
	COMPUTE_WALKER = 0x7208,
	VF_TOPOLOGY = 0x784b,
	SO_DECL_LIST = 0x7917,
	PIPE_CONTROL = 0x7a00,
	PRIMITIVE = 0x7b00,
};

#define OACONTROL 0x2360
#define OAG_MMIOTRIGGER 0xdb1c

#define MI_GLOBAL_GTT (1u << 22)
#define MI_ENGINE_RELATIVE (1u << 19)
#define SEMAPHORE_POLLS_REGISTER (1u << 16)
#define INDIRECT_PARAMETERS (1u << 10)
#define PIPE_CONTROL_NOTIFY (1u << 8)
#define PIPE_CONTROL_CS_STALL (1u << 20)
#define PIPE_CONTROL_STORE_INDEX (1u << 21)
#define PIPE_CONTROL_REGISTER_WRITE (1u << 23)
#define PIPE_CONTROL_GLOBAL_GTT (1u << 24)
/* Depth flush, scoreboard stall, data flush, render target flush, depth stall, any write. */
#define PIPE_CONTROL_STALL_COMPANIONS (1u << 0 | 1u << 1 | 1u << 5 | 1u << 12 | 1u << 13 | 3u << 14)

struct command {
	struct sim_gpu *gpu;
	struct sim_job *job;
	const uint32_t *dwords;
	size_t length;
	bool has_wide_addresses;
};

#define fault(command, ...) sim_ledger_fault((command)->gpu, (command)->job->pid, __VA_ARGS__)

/* 0 for a header that is no command. */
static size_t
length_of(uint32_t header)
{
	uint32_t subtype = header >> 27 & 3;
	uint32_t opcode = header >> 16;

	switch (header >> 29) {
	case 0:
		if (header >> 23 < 0x10)
			return 1;
		return (header &
			(header >> 23 == MI_REPORT_PERF_COUNT || header >> 23 == MI_FLUSH_DW
				 ? 0x3f
				 : 0xff)) +
		       2;
	case 2:
		return (header & 0xff) + 2;
	case 3:
		if (subtype == 1)
			return 1;
		return (header & (opcode == SO_DECL_LIST ? 0x1ff : 0xff)) + 2;
	default:
		return 0;
	}
}

static uint32_t
dword(const struct command *command, size_t index)
{
	return index < command->length ? command->dwords[index] : 0;
}

static uint64_t
address_at(const struct command *command, size_t index)
{
	return dword(command, index) |
	       (command->has_wide_addresses ? (uint64_t)dword(command, index + 1) << 32 : 0);
}

static void
note(const struct command *command, const char *word)
{
	if (command->gpu->sim->ledger)
		sim_push(&command->job->commands, word);
}

/* ANV fills the tables of tiled resources with null entries, so nothing is found through them. */
static void *
translate(const struct command *command, uint64_t address, size_t size, size_t *available)
{
	return sim_context_translates(command->gpu, command->job->context, address)
		       ? NULL
		       : sim_space_find(command->job->space, address, size, available);
}

static void *
find_memory(const struct command *command, uint64_t address, size_t size)
{
	void *memory = translate(command, address, size, NULL);

	if (!memory)
		fault(command, "page-fault",
		      "command 0x%08x touches 0x%" PRIx64 ", which its batch has not bound",
		      dword(command, 0), address);
	return memory;
}

static void
store(const struct command *command, uint64_t address, const void *data, size_t size)
{
	void *memory = find_memory(command, address, size);

	__atomic_thread_fence(__ATOMIC_RELEASE);
	if (memory)
		memmove(memory, data, size);
}

static bool
has_length(const struct command *command, size_t haswell_length)
{
	bool is_right = command->length == haswell_length + command->has_wide_addresses;

	if (!is_right)
		fault(command, "bad-command", "command 0x%08x has another generation's length",
		      dword(command, 0));
	return is_right;
}

static bool
is_privileged(const struct command *command, bool condition)
{
	if (condition)
		fault(command, "forbidden", "command 0x%08x uses the global address space",
		      dword(command, 0));
	return condition;
}

/* Returns false if the hardware would skip the command. */
static bool
get_register(const struct command *command, size_t index, bool is_relative, uint32_t *address)
{
	*address = dword(command, index) & 0x7ffffc;
	if (is_relative && command->gpu->model->version >= 110)
		*address += 0x2000;
	if (!command->job->parsed_end || sim_register_is_listed(*address))
		return true;
	fault(command, "forbidden", "Haswell's command parser does not allow register 0x%x",
	      *address);
	return false;
}

/* On Xe2 the command streamer does not wait for a report to land, so later stores can pass it. */
static void
store_report(const struct command *command, uint64_t address, const uint8_t *report, size_t size)
{
	size_t late_bytes =
		command->gpu->model->version >= 200 ? command->gpu->script.late_bytes : 0;
	size_t prompt = size - MIN(late_bytes, size);
	struct sim_late_write late = { address + prompt, size - prompt };

	store(command, address, report, prompt);
	if (!late.size_bytes)
		return;
	memcpy(late.bytes, report + prompt, late.size_bytes);
	sim_push(&command->job->late_writes, late);
}

static void
report_perf_count(const struct command *command)
{
	struct sim_job *job = command->job;
	uint64_t address = address_at(command, 1);
	uint32_t id = dword(command, command->length - 1);
	uint8_t report[SIM_REPORT_MAX_BYTES];

	if (!has_length(command, 3) || is_privileged(command, address & 1))
		return;
	if (address % 64)
		fault(command, "bad-command",
		      "MI_REPORT_PERF_COUNT needs an address aligned to 64");
	if (job->context->is_unstalled)
		fault(command, "no-stall",
		      "MI_REPORT_PERF_COUNT follows work with no stall between");

	size_t size = sim_oa_snapshot(command->gpu, job->context, id, report);
	if (!size) {
		fault(command, "oa-disabled",
		      "MI_REPORT_PERF_COUNT with the OA unit off can hang the GPU");
		return;
	}
	store_report(command, address & ~UINT64_C(63), report, size);
	note(command, "snapshot");
	sim_ledger_snapshot(command->gpu, job, id);
}

/* The command parser allowed this until its version 9. */
static void
load_control(const struct command *command, uint32_t value)
{
	if (value && value != (5 << 2 | 1))
		fault(command, "bad-command",
		      "OACONTROL 0x%x asks for a timer or a context, which need the kernel, or for "
		      "another format",
		      value);
	sim_oa_set_up(command->gpu, &(struct sim_oa_setup){ .is_sampling = true });
	sim_oa_enable(command->gpu, value & 1);
	note(command, value ? "oa-on" : "oa-off");
	sim_ledger_event(command->gpu, "oacontrol",
			 "\"address\": %u, \"value\": %u, \"timer\": 0, \"oar\": 0", OACONTROL,
			 value);
}

static void
load_register(const struct command *command, uint32_t address, uint32_t value)
{
	if (address != OAG_MMIOTRIGGER)
		sim_register_write(command->job->context, address, value);
	else if (!sim_oa_trigger(command->gpu, command->job->context->engine, value))
		fault(command, "forbidden",
		      "OAG_MMIOTRIGGER needs xe, DG2 or later, and an open stream that samples");
}

static void
move_register(const struct command *command, enum mi_opcode opcode)
{
	struct sim_context *context = command->job->context;
	uint32_t header = dword(command, 0);
	uint32_t address, source;

	if (opcode == MI_LOAD_REGISTER_IMM) {
		for (size_t i = 1; i + 1 < command->length; i += 2) {
			if (command->gpu->sim->has_old_kernel && dword(command, i) == OACONTROL)
				load_control(command, dword(command, i + 1));
			else if (get_register(command, i, header & MI_ENGINE_RELATIVE, &address))
				load_register(command, address, dword(command, i + 1));
		}
	} else if (opcode == MI_LOAD_REGISTER_REG) {
		if (get_register(command, 1, header & MI_ENGINE_RELATIVE >> 1, &source) &&
		    get_register(command, 2, header & MI_ENGINE_RELATIVE, &address))
			sim_register_write(context, address,
					   sim_register_read(command->gpu, context, source));
	} else if (has_length(command, 3) && !is_privileged(command, header & MI_GLOBAL_GTT) &&
		   get_register(command, 1, header & MI_ENGINE_RELATIVE, &address)) {
		uint32_t *memory = find_memory(command, address_at(command, 2) & ~UINT64_C(3),
					       sizeof(*memory));

		if (memory && opcode == MI_STORE_REGISTER_MEM)
			*memory = sim_register_read(command->gpu, context, address);
		else if (memory)
			sim_register_write(context, address, *memory);
	}
}

/* The write at the end of PIPE_CONTROL and MI_FLUSH_DW; its address is dword @index. */
static void
post_sync(const struct command *command, uint32_t operation, size_t index)
{
	const struct sim_context *context = command->job->context;
	size_t data = index + 1 + command->has_wide_addresses;
	uint64_t value = dword(command, data) | (uint64_t)dword(command, data + 1) << 32;

	if (operation == 2)
		value = context->counts.of[SIM_PS_DEPTH];
	if (operation == 3) {
		value = sim_register_read(command->gpu, context, 0x2358) |
			(uint64_t)sim_register_read(command->gpu, context, 0x235c) << 32;
		note(command, "timestamp");
	}
	if (operation)
		store(command, address_at(command, index) & ~UINT64_C(3), &value,
		      operation == 1 && command->length <= data + 1 ? 4 : 8);
}

/* The engine reads past a batch's end, as far as Mesa's intel_device_info_calc_engine_prefetch().
 */
static void
prefetch(const struct command *command)
{
	const struct sim_job *job = command->job;
	unsigned int version = command->gpu->model->version;
	uint64_t bytes = version == 125 ? 1024 : 512;

	if (version >= 127 && sim_engine_has_pipeline(job->context->engine))
		bytes = job->context->engine == SIM_COMPUTE ? 1024 : version >= 200 ? 4096 : 2048;
	if (job->space->lacks_scratch_page &&
	    !sim_space_find(job->space, job->address + bytes - 1, 1, NULL))
		fault(command, "page-fault",
		      "the engine reads %" PRIu64
		      " bytes past the batch's end, where nothing is bound "
		      "and there is no scratch page",
		      bytes);
}

/* Runs again later unless memory compares as it asks. Registers are always as it wants them. */
static uint64_t
await_semaphore(const struct command *command)
{
	uint32_t header = dword(command, 0), wanted = dword(command, 1);

	if (!command->has_wide_addresses || (header & SEMAPHORE_POLLS_REGISTER) ||
	    is_privileged(command, header & MI_GLOBAL_GTT))
		return 0;

	const uint32_t *memory =
		find_memory(command, address_at(command, 2) & ~UINT64_C(3), sizeof(*memory));
	if (!memory)
		return 0;

	uint32_t value = __atomic_load_n(memory, __ATOMIC_ACQUIRE);
	const bool holds[8] = { (value > wanted), value >= wanted, (value < wanted),
				value <= wanted,  value == wanted, value != wanted };
	if (holds[header >> 12 & 7])
		return 0;
	command->job->address -= command->length * sizeof(uint32_t);
	return POLL_NS;
}

static uint64_t
run_mi(const struct command *command)
{
	struct sim_job *job = command->job;
	uint32_t header = dword(command, 0);
	const void *source;

	switch (header >> 23) {
	case MI_BATCH_BUFFER_END:
		prefetch(command);
		job->has_ended = !job->return_address;
		if (job->has_ended && command->gpu->sim->has_old_kernel &&
		    command->gpu->oa->is_enabled && job->context->engine == SIM_RENDER)
			fault(command, "forbidden",
			      "the batch leaves OACONTROL set, which the parser refuses");
		job->address = job->return_address;
		job->return_address = 0;
		return job->has_ended ? END_NS : 0;
	case MI_BATCH_BUFFER_START:
		/* The parser follows no jump. The batch then runs without privilege. */
		if (job->parsed_end)
			job->parsed_end = UINT64_MAX;
		if (header & 1u << 22) /* second level */
			job->return_address = job->address;
		job->address = address_at(command, 1) & ~UINT64_C(3);
		break;
	case MI_SEMAPHORE_WAIT:
		return await_semaphore(command);
	case MI_STORE_DATA_IMM:
		if (command->length > 3 && !is_privileged(command, header & MI_GLOBAL_GTT))
			store(command,
			      address_at(command, command->has_wide_addresses ? 1 : 2) &
				      ~UINT64_C(3),
			      command->dwords + 3, (command->length - 3) * 4);
		break;
	case MI_COPY_MEM_MEM:
		source = find_memory(command, address_at(command, 3), 4);
		if (source)
			store(command, address_at(command, 1), source, 4);
		break;
	case MI_FLUSH_DW:
		post_sync(command, header >> 14 & 3, 1);
		return STALL_NS;
	case MI_REPORT_PERF_COUNT:
		report_perf_count(command);
		break;
	case MI_LOAD_REGISTER_IMM:
	case MI_LOAD_REGISTER_REG:
	case MI_LOAD_REGISTER_MEM:
	case MI_STORE_REGISTER_MEM:
		move_register(command, header >> 23);
		break;
	default:
		break;
	}
	return 0;
}

static uint64_t
pipe_control(const struct command *command)
{
	uint32_t flags = dword(command, 1);
	uint32_t operation = flags >> 14 & 3;

	if (!has_length(command, 5) ||
	    is_privileged(command, operation && (flags & PIPE_CONTROL_GLOBAL_GTT)))
		return 0;
	if (command->job->parsed_end &&
	    (flags & (PIPE_CONTROL_NOTIFY | PIPE_CONTROL_REGISTER_WRITE |
		      (operation ? PIPE_CONTROL_STORE_INDEX : 0))))
		fault(command, "forbidden",
		      "Haswell's command parser does not allow PIPE_CONTROL flags 0x%x", flags);
	post_sync(command, operation, 2);
	if (!(flags & PIPE_CONTROL_CS_STALL))
		return 0;
	if (command->gpu->model->version <= 80 && !(flags & PIPE_CONTROL_STALL_COMPANIONS))
		fault(command, "bad-command",
		      "a command streamer stall needs another stall or flush beside it");
	command->job->context->is_unstalled = false;
	note(command, "stall");
	return STALL_NS;
}

/* A field of the command, or the register that stands in for it in an indirect one. */
static uint64_t
parameter(const struct command *command, size_t index, uint32_t indirect_register)
{
	if (dword(command, 0) & INDIRECT_PARAMETERS)
		return sim_register_read(command->gpu, command->job->context, indirect_register);
	return dword(command, index);
}

static struct sim_work *
work_of(const struct command *command)
{
	return &command->gpu->engines[command->job->context->engine].work;
}

static uint64_t
dispatch(const struct command *command, uint32_t shape, uint64_t threads_per_group, size_t x,
	 size_t y, size_t z)
{
	uint64_t groups = parameter(command, x, 0x2500) * parameter(command, y, 0x2504) *
			  parameter(command, z, 0x2508);

	note(command, "dispatch");
	command->job->context->is_unstalled = true;
	return sim_work_dispatch(command->gpu, work_of(command), groups * threads_per_group,
				 8u << (shape >> 30));
}

static uint64_t
run_render(const struct command *command)
{
	struct sim_context *context = command->job->context;
	bool is_gen8 = command->has_wide_addresses;
	uint32_t shape = dword(command, is_gen8 ? 4 : 2);

	switch (dword(command, 0) >> 16) {
	case PIPE_CONTROL:
		return pipe_control(command);
	case VF_TOPOLOGY:
		context->topology = dword(command, 1) & 0x3f;
		return 0;
	case PRIMITIVE:
		note(command, "draw");
		context->is_unstalled = true;
		return sim_work_draw(command->gpu, work_of(command),
				     is_gen8 ? context->topology : dword(command, 1) & 0x3f,
				     parameter(command, 2, 0x2434), parameter(command, 4, 0x2438));
	case GPGPU_WALKER:
		return dispatch(command, shape, (shape & 0x3f) + 1, is_gen8 ? 7 : 4,
				is_gen8 ? 10 : 6, is_gen8 ? 12 : 8);
	case COMPUTE_WALKER:
		/* The group's size is in the interface descriptor, one dword later on Xe2. */
		return dispatch(command, shape,
				dword(command, command->gpu->model->version >= 200 ? 24 : 23) &
					0x3ff,
				7, 8, 9);
	default:
		return 0;
	}
}

uint64_t
sim_job_step(struct sim_gpu *gpu, struct sim_job *job)
{
	struct command command = { .gpu = gpu,
				   .job = job,
				   .has_wide_addresses = gpu->model->version >= 80 };
	bool has_pipeline = sim_engine_has_pipeline(job->context->engine);
	uint64_t ns = 0;

	while (!ns) {
		size_t available;

		command.dwords = translate(&command, job->address, sizeof(uint32_t), &available);
		command.length = command.dwords ? length_of(command.dwords[0]) : 0;
		if (!command.length || command.length > available / sizeof(uint32_t) ||
		    ++job->command_count > MAX_COMMANDS_PER_JOB) {
			fault(&command, "hang",
			      "the batch has no valid command at 0x%" PRIx64 ", or never ends",
			      job->address);
			job->hangs = true;
			return END_NS;
		}
		job->address += command.length * sizeof(uint32_t);
		if (job->parsed_end && job->address > job->parsed_end) {
			fault(&command, "forbidden",
			      "Haswell's command parser wants a batch to end within its length");
			job->parsed_end = UINT64_MAX;
		}

		uint32_t type = command.dwords[0] >> 29;
		if (type == 0)
			ns = run_mi(&command);
		else if (type == 3 &&
			 (has_pipeline || command.dwords[0] >> 16 == SYSTEM_MEMORY_FENCE_ADDRESS))
			ns = run_render(&command);
		else if (type == 2)
			ns = gpu->script.draw_ns ? gpu->script.draw_ns : STALL_NS; /* a blit */
		else
			fault(&command, "bad-command", "command 0x%08x is for the render engine",
			      command.dwords[0]);
	}
	return ns;
}
