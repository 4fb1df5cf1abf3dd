/* The command streamer's arithmetic and predicates, with the encodings of Mesa's genxml. */
#include "sim/gpu/command.h"

#define PREDICATE_SRC0 0x2400
#define PREDICATE_SRC1 0x2408
#define PREDICATE_DATA 0x2410
#define PREDICATE_RESULT 0x2418
#define PREDICATE_RESULT_1 0x241c
#define PREDICATE_RESULT_2 0x23bc
#define SET_PREDICATE_RESULT 0x23b8
#define GPR(n) (0x2600 + 8 * (n))

#define ALU_INVERTS 0x400

enum alu_opcode {
	ALU_NOOP = 0x000,
	ALU_FENCE_RD = 0x001,
	ALU_FENCE_WR = 0x002,
	ALU_LOAD = 0x080,
	ALU_LOAD0 = 0x081,
	ALU_LOADIND = 0x082,
	ALU_ADD = 0x100,
	ALU_SUB = 0x101,
	ALU_AND = 0x102,
	ALU_OR = 0x103,
	ALU_XOR = 0x104,
	ALU_SHL = 0x105,
	ALU_SHR = 0x106,
	ALU_SAR = 0x107,
	ALU_STORE = 0x180,
	ALU_STOREIND = 0x181,
};

/* Those below 16 are the general registers. */
enum alu_operand {
	ALU_SRCA = 0x20,
	ALU_SRCB = 0x21,
	ALU_ACCU = 0x31,
	ALU_ZF = 0x32,
	ALU_CF = 0x33,
};

static uint32_t
read32(const struct sim_command *command, uint32_t address)
{
	return sim_register_read(command->gpu, command->job->context, address);
}

static uint64_t
read64(const struct sim_command *command, uint32_t address)
{
	return read32(command, address) | (uint64_t)read32(command, address + 4) << 32;
}

static void
write64(const struct sim_command *command, uint32_t address, uint64_t value)
{
	sim_register_write(command->job->context, address, (uint32_t)value);
	sim_register_write(command->job->context, address + 4, value >> 32);
}

/* A flag reads as all ones, or 0. */
static uint64_t
get_operand(const struct sim_command *command, uint32_t operand)
{
	const struct sim_alu *alu = &command->job->context->alu;

	switch (operand) {
	case ALU_ACCU:
		return alu->accumulator;
	case ALU_ZF:
		return -(uint64_t)(alu->accumulator == 0);
	case ALU_CF:
		return -(uint64_t)alu->has_carry;
	default:
		return read64(command, GPR(operand % 16));
	}
}

static void
set_operand(const struct sim_command *command, uint32_t operand, uint64_t value)
{
	if (operand == ALU_SRCA || operand == ALU_SRCB)
		command->job->context->alu.sources[operand - ALU_SRCA] = value;
	else
		write64(command, GPR(operand % 16), value);
}

static void
calculate(struct sim_alu *alu, enum alu_opcode opcode)
{
	const uint64_t a = alu->sources[0], b = alu->sources[1];
	/* In the order of the opcodes. */
	const uint64_t results[] = { a + b, a - b,	 a & b,	      a | b,
				     a ^ b, a << b % 64, a >> b % 64, (int64_t)a >> b % 64 };

	alu->accumulator = results[opcode - ALU_ADD];
	alu->has_carry = opcode == ALU_ADD ? a + b < a : opcode == ALU_SUB && a < b;
}

/* Returns false if this GPU has no such instruction. Shifts and memory came with DG2. */
static bool
run_instruction(const struct sim_command *command, uint32_t instruction)
{
	const uint32_t opcode = instruction >> 20 & ~ALU_INVERTS;
	const uint32_t first = instruction >> 10 & 0x3ff, second = instruction & 0x3ff;
	const uint64_t flip = instruction >> 20 & ALU_INVERTS ? UINT64_MAX : 0;
	const bool is_xehp = command->gpu->model->version >= 125;
	uint64_t value = get_operand(command, second);

	if (opcode == ALU_LOAD || opcode == ALU_STORE)
		set_operand(command, first, value ^ flip);
	else if (opcode == ALU_LOAD0)
		set_operand(command, first, flip);
	else if (opcode >= ALU_ADD && opcode <= (is_xehp ? ALU_SAR : ALU_XOR))
		calculate(&command->job->context->alu, opcode);
	else if (opcode == ALU_STOREIND && is_xehp)
		sim_command_store(command, get_operand(command, first), &value, sizeof(value));
	else if (opcode != ALU_LOADIND || !is_xehp)
		return opcode <= (is_xehp ? ALU_FENCE_WR : ALU_NOOP);
	else if (sim_command_load(command, value, &value, sizeof(value)))
		set_operand(command, first, value);
	return true;
}

void
sim_alu_run_math(const struct sim_command *command)
{
	for (size_t i = 1; i < command->length; i++) {
		if (!run_instruction(command, dword(command, i)))
			fault(command, "bad-command", "MI_MATH has no instruction 0x%08x",
			      dword(command, i));
	}
}

/* The operations on one number that drivers use. With no inline data the operand is GPR 0. */
void
sim_alu_run_atomic(const struct sim_command *command)
{
	const uint32_t header = dword(command, 0), operation = header >> 8 & 0x1f;
	const size_t size = header >> 19 & 3 ? 8 : 4;
	const uint64_t address = address_at(command, 1) & ~UINT64_C(3);
	const uint64_t operand = header & 1u << 18
					 ? dword(command, 3) | (uint64_t)dword(command, 5) << 32
					 : read64(command, GPR(0));
	uint64_t old = 0;

	if (!sim_command_load(command, address, &old, size))
		return;

	/* In the order of the operations, from 1. */
	const uint64_t results[] = { old & operand, old | operand, old ^ operand, operand,
				     old + 1,	    old - 1,	   old + operand, old - operand };
	if (operation - 1 < ARRAY_SIZE(results))
		sim_command_store(command, address, &results[operation - 1], size);
	else
		fault(command, "bad-command", "MI_ATOMIC 0x%08x is not simulated", header);
	if (header & 1u << 16) /* it returns the old value */
		write64(command, GPR(4), old);
}

void
sim_alu_compare(const struct sim_command *command)
{
	const uint32_t header = dword(command, 0), comparison = header & 3, load = header >> 6 & 3;
	const uint64_t delta = read64(command, PREDICATE_SRC0) - read64(command, PREDICATE_SRC1);
	const bool outcomes[] = { true, false, delta == 0,
				  delta == read64(command, PREDICATE_DATA) };
	const bool old = read32(command, PREDICATE_RESULT) & 1, outcome = outcomes[comparison];
	const bool combined[] = { outcome, old && outcome, old || outcome, old != outcome };

	if (comparison == 2)
		write64(command, PREDICATE_DATA, delta);
	if (load >= 2)
		sim_register_write(command->job->context, PREDICATE_RESULT,
				   combined[header >> 3 & 3] != (load == 3));
}

void
sim_alu_set_predicate(const struct sim_command *command)
{
	const uint32_t mode = dword(command, 0) & 0xf;
	const bool is_set = read32(command, mode <= 2 ? PREDICATE_RESULT_2 : PREDICATE_RESULT) & 1;

	sim_register_write(command->job->context, SET_PREDICATE_RESULT,
			   mode == 15 || (mode && is_set == (mode % 2 == 0)));
}

bool
sim_alu_skips_command(const struct sim_command *command)
{
	return !(read32(command, PREDICATE_RESULT) & 1);
}

bool
sim_alu_skips_jump(const struct sim_command *command)
{
	return command->gpu->model->version >= 125 ? read32(command, SET_PREDICATE_RESULT) & 1
						   : !(read32(command, PREDICATE_RESULT_1) & 1);
}
