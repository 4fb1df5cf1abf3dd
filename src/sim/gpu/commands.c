/* The command streamer: walks a batch, and carries out what matters to counters and memory. */
#include "sim/gpu/command.h"
#include "sim/gpu/oa.h"

#define END_NS 1000
#define POLL_NS 200000
#define MAX_COMMANDS_PER_JOB 50000000
#define MAX_COMMAND_DWORDS (0x1ff + 2)

enum mi_opcode {
	MI_SET_PREDICATE = 0x01,
	MI_BATCH_BUFFER_END = 0x0a,
	MI_PREDICATE = 0x0c,
	MI_MATH = 0x1a,
	MI_SEMAPHORE_WAIT = 0x1c,
	MI_STORE_DATA_IMM = 0x20,
	MI_LOAD_REGISTER_IMM = 0x22,
	MI_STORE_REGISTER_MEM = 0x24,
	MI_FLUSH_DW = 0x26,
	MI_REPORT_PERF_COUNT = 0x28,
	MI_LOAD_REGISTER_MEM = 0x29,
	MI_LOAD_REGISTER_REG = 0x2a,
	MI_COPY_MEM_MEM = 0x2e,
	MI_ATOMIC = 0x2f,
	MI_BATCH_BUFFER_START = 0x31,
};

#define SYSTEM_MEMORY_FENCE_ADDRESS 0x6109 /* for every engine */
#define SO_DECL_LIST 0x7917
#define RESOURCE_BARRIER 0xac000003

#define OACONTROL 0x2360

#define MI_GLOBAL_GTT (1u << 22)
#define MI_ENGINE_RELATIVE (1u << 19)
#define SEMAPHORE_POLLS_REGISTER (1u << 16)
#define STORE_IS_PREDICATED (1u << 21)
#define JUMP_IS_PREDICATED (1u << 15)

/* 0 for a header that is no command. */
static size_t
length_of(const struct sim_model *model, uint32_t header)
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
	case 5:
		return model->version >= 200 && (header & ~(1u << 24)) == RESOURCE_BARRIER ? 5 : 0;
	default:
		return 0;
	}
}

void
sim_command_note(const struct sim_command *command, const char *word)
{
	if (command->gpu->sim->ledger)
		sim_push(&command->job->commands, word);
}

/* ANV fills the tables of tiled resources with null entries, so nothing is found through them. */
static int
transfer(const struct sim_command *command, uint64_t address, void *data, size_t size,
	 bool is_store)
{
	const struct sim_job *job = command->job;

	if (sim_context_translates(command->gpu, job->context, address))
		return -ENXIO;
	return is_store ? sim_space_write(job->space, address, data, size)
			: sim_space_read(job->space, address, data, size);
}

static bool
touch(const struct sim_command *command, uint64_t address, void *data, size_t size, bool is_store)
{
	int ret = transfer(command, address, data, size, is_store);

	if (ret == -ENXIO)
		fault(command, "page-fault",
		      "command 0x%08x touches 0x%" PRIx64 ", which its batch has not bound",
		      dword(command, 0), address);
	return ret == 0;
}

bool
sim_command_load(const struct sim_command *command, uint64_t address, void *data, size_t size)
{
	return touch(command, address, data, size, false);
}

bool
sim_command_store(const struct sim_command *command, uint64_t address, const void *data,
		  size_t size)
{
	return touch(command, address, (void *)data, size, true);
}

bool
sim_command_has_length(const struct sim_command *command, size_t haswell_length)
{
	bool is_right = command->length == haswell_length + command->has_wide_addresses;

	if (!is_right)
		fault(command, "bad-command", "command 0x%08x has another generation's length",
		      dword(command, 0));
	return is_right;
}

bool
sim_command_is_privileged(const struct sim_command *command, bool condition)
{
	if (condition)
		fault(command, "forbidden", "command 0x%08x uses the global address space",
		      dword(command, 0));
	return condition;
}

/* Returns false if the hardware would skip the command. */
static bool
get_register(const struct sim_command *command, size_t index, bool is_relative, uint32_t *address)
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
store_report(const struct sim_command *command, uint64_t address, const uint8_t *report,
	     size_t size)
{
	size_t late_bytes =
		command->gpu->model->version >= 200 ? command->gpu->script.late_bytes : 0;
	size_t prompt = size - MIN(late_bytes, size);
	struct sim_late_write late = { address + prompt, size - prompt };

	sim_command_store(command, address, report, prompt);
	if (!late.size_bytes)
		return;
	memcpy(late.bytes, report + prompt, late.size_bytes);
	sim_push(&command->job->late_writes, late);
}

static void
report_perf_count(const struct sim_command *command)
{
	struct sim_job *job = command->job;
	uint64_t address = address_at(command, 1);
	uint32_t id = dword(command, command->length - 1);
	uint8_t report[SIM_REPORT_MAX_BYTES];

	if (!sim_command_has_length(command, 3) || sim_command_is_privileged(command, address & 1))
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
	sim_command_note(command, "snapshot");
	sim_ledger_snapshot(command->gpu, job, id);
}

/* The command parser allowed this until its version 9. */
static void
load_control(const struct sim_command *command, uint32_t value)
{
	if (value && value != (5 << 2 | 1))
		fault(command, "bad-command",
		      "OACONTROL 0x%x asks for a timer or a context, which need the kernel, or for "
		      "another format",
		      value);
	sim_oa_set_up(command->gpu, &(struct sim_oa_setup){ .format = sim_format_find(
								    command->gpu->model, false, 5),
							    .is_sampling = true });
	sim_oa_enable(command->gpu, value & 1);
	sim_command_note(command, value ? "oa-on" : "oa-off");
	sim_ledger_event(command->gpu, "oacontrol",
			 "\"address\": %u, \"value\": %u, \"timer\": 0, \"oar\": 0", OACONTROL,
			 value);
}

static void
load_register(const struct sim_command *command, uint32_t address, uint32_t value)
{
	bool is_media_unit = address >= 0x393000 && address < 0x395000;

	if (is_media_unit ? address % 0x800 != SIM_OAM_TRIGGER : address != SIM_OAG_TRIGGER)
		sim_register_write(command->job->context, address, value);
	else if (!sim_oa_trigger(command->gpu, command->job->context->engine, address, value))
		fault(command, "forbidden", "%s needs xe, %s, and an open stream that samples",
		      is_media_unit ? "OAM_MMIO_TRG" : "OAG_MMIOTRIGGER",
		      is_media_unit ? "Linux 7.2, a video engine" : "DG2 or later");
}

static void
move_register(const struct sim_command *command, enum mi_opcode opcode)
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
	} else if (sim_command_has_length(command, 3) &&
		   !sim_command_is_privileged(command, header & MI_GLOBAL_GTT) &&
		   get_register(command, 1, header & MI_ENGINE_RELATIVE, &address)) {
		uint64_t place = address_at(command, 2) & ~UINT64_C(3);
		uint32_t value = sim_register_read(command->gpu, context, address);

		if (opcode == MI_LOAD_REGISTER_MEM) {
			if (sim_command_load(command, place, &value, sizeof(value)))
				sim_register_write(context, address, value);
		} else if (!(header & STORE_IS_PREDICATED) || !sim_alu_skips_command(command)) {
			sim_command_store(command, place, &value, sizeof(value));
		}
	}
}

void
sim_command_post_sync(const struct sim_command *command, uint32_t operation, size_t index)
{
	const struct sim_context *context = command->job->context;
	size_t data = index + 1 + command->has_wide_addresses;
	uint64_t value = dword(command, data) | (uint64_t)dword(command, data + 1) << 32;

	if (operation == 2)
		value = context->counts.of[SIM_PS_DEPTH];
	if (operation == 3) {
		value = sim_register_read(command->gpu, context, 0x2358) |
			(uint64_t)sim_register_read(command->gpu, context, 0x235c) << 32;
		sim_command_note(command, "timestamp");
	}
	if (operation)
		sim_command_store(command, address_at(command, index) & ~UINT64_C(3), &value,
				  operation == 1 && command->length <= data + 1 ? 4 : 8);
}

/* The engine reads past a batch's end, as far as Mesa's intel_device_info_calc_engine_prefetch().
 */
static void
prefetch(const struct sim_command *command)
{
	const struct sim_job *job = command->job;
	unsigned int version = command->gpu->model->version;
	uint64_t bytes = version == 125 ? 1024 : 512;

	if (version >= 127 && sim_engine_has_pipeline(job->context->engine))
		bytes = job->context->engine == SIM_COMPUTE ? 1024 : version >= 200 ? 4096 : 2048;
	if (job->space->lacks_scratch_page && !sim_space_find(job->space, job->address + bytes - 1))
		fault(command, "page-fault",
		      "the engine reads %" PRIu64
		      " bytes past the batch's end, where nothing is bound "
		      "and there is no scratch page",
		      bytes);
}

/* Runs again later unless memory compares as it asks. Registers are always as it wants them. */
static uint64_t
await_semaphore(const struct sim_command *command)
{
	uint32_t header = dword(command, 0), wanted = dword(command, 1);

	if (!command->has_wide_addresses || (header & SEMAPHORE_POLLS_REGISTER) ||
	    sim_command_is_privileged(command, header & MI_GLOBAL_GTT))
		return 0;

	uint32_t value;
	if (!sim_command_load(command, address_at(command, 2) & ~UINT64_C(3), &value,
			      sizeof(value)))
		return 0;

	const bool holds[8] = { (value > wanted), value >= wanted, (value < wanted),
				value <= wanted,  value == wanted, value != wanted };
	if (holds[header >> 12 & 7])
		return 0;
	command->job->address -= command->length * sizeof(uint32_t);
	return POLL_NS;
}

static uint64_t
run_mi(const struct sim_command *command)
{
	struct sim_job *job = command->job;
	uint32_t header = dword(command, 0);
	uint32_t value;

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
		if ((header & JUMP_IS_PREDICATED) && sim_alu_skips_jump(command))
			break;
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
		if (command->length > 3 &&
		    !sim_command_is_privileged(command, header & MI_GLOBAL_GTT))
			sim_command_store(command,
					  address_at(command, command->has_wide_addresses ? 1 : 2) &
						  ~UINT64_C(3),
					  command->dwords + 3, (command->length - 3) * 4);
		break;
	case MI_COPY_MEM_MEM:
		if (sim_command_load(command, address_at(command, 3), &value, sizeof(value)))
			sim_command_store(command, address_at(command, 1), &value, sizeof(value));
		break;
	case MI_FLUSH_DW:
		sim_command_post_sync(command, header >> 14 & 3, 1);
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
	case MI_MATH:
		sim_alu_run_math(command);
		break;
	case MI_ATOMIC:
		sim_alu_run_atomic(command);
		break;
	case MI_PREDICATE:
		sim_alu_compare(command);
		break;
	case MI_SET_PREDICATE:
		sim_alu_set_predicate(command);
		break;
	default:
		break;
	}
	return 0;
}

/* Returns 0, -ENXIO if there is no command at the job's address, or -EFAULT. */
static int
fetch(struct sim_command *command, uint32_t *dwords)
{
	uint64_t address = command->job->address;

	int ret = transfer(command, address, dwords, sizeof(*dwords), false);
	if (ret)
		return ret;
	command->length = length_of(command->gpu->model, dwords[0]);
	if (!command->length)
		return -ENXIO;
	return transfer(command, address + sizeof(*dwords), dwords + 1,
			(command->length - 1) * sizeof(*dwords), false);
}

static uint64_t
run(const struct sim_command *command)
{
	const uint32_t header = dword(command, 0), type = header >> 29;

	if (type == 0)
		return run_mi(command);
	if (type == 2) /* a blit */
		return command->gpu->script.draw_ns ? command->gpu->script.draw_ns : STALL_NS;
	if (sim_engine_has_pipeline(command->job->context->engine))
		return sim_pipeline_run(command);
	if (header >> 16 != SYSTEM_MEMORY_FENCE_ADDRESS)
		fault(command, "bad-command", "command 0x%08x is for the render engine", header);
	return 0;
}

uint64_t
sim_job_step(struct sim_gpu *gpu, struct sim_job *job)
{
	uint32_t dwords[MAX_COMMAND_DWORDS];
	struct sim_command command = { .gpu = gpu,
				       .job = job,
				       .dwords = dwords,
				       .has_wide_addresses = gpu->model->version >= 80 };
	uint64_t ns = 0;

	while (!ns) {
		int ret = fetch(&command, dwords);

		/* The batch lay in the memory of a program that has ended. */
		if (ret == -EFAULT) {
			job->has_ended = true;
			return END_NS;
		}
		if (ret || ++job->command_count > MAX_COMMANDS_PER_JOB) {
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
		ns = run(&command);
	}
	return ns;
}
