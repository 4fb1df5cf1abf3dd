/* Compiles the XML's postfix equations to bytecode. */
#pragma once

#include "oa-metrics/builder.h"
#include "oa-metrics/error.h"

#define OA_EQUATION_MAX_DEPTH 64
#define OA_EQUATION_MAX_TOKENS 4096

/* An instruction is one word: the opcode in the low 8 bits, its operand above. */
enum oa_opcode {
	OA_OP_INTEGER, /* followed by the value, low word first */
	OA_OP_REAL,    /* followed by a double, likewise */
	OA_OP_READ,    /* operand: enum oa_raw_index, with OA_READ_PEC above it */
	OA_OP_NAME,    /* followed by a string: a variable, or a counter of the same set */
	OA_OP_UADD,
	OA_OP_USUB,
	OA_OP_UMUL,
	OA_OP_UDIV,
	OA_OP_UMIN,
	OA_OP_UMAX,
	OA_OP_AND,
	OA_OP_OR,
	OA_OP_SHIFT_LEFT,
	OA_OP_SHIFT_RIGHT,
	OA_OP_UGT,
	OA_OP_UGTE,
	OA_OP_ULT,
	OA_OP_ULTE,
	OA_OP_EQUAL,
	OA_OP_LOGICAL_AND,
	OA_OP_LOGICAL_OR,
	OA_OP_FADD, /* this one and those below give a double */
	OA_OP_FSUB,
	OA_OP_FMUL,
	OA_OP_FDIV,
	OA_OP_FMIN,
	OA_OP_FMAX,
};

/* Banks A and PEC share their raw indexes, but a GPU has only one of them. */
#define OA_READ_PEC (1u << 16)

static inline unsigned int
oa_read_get_raw(uint32_t instruction)
{
	return instruction >> 8 & 0xff;
}

/*
 * Stores the bytecode of @text as a list. Names are looked up later, when a set is linked.
 * Returns 0, -ENOMEM, or -EINVAL with a message that lacks only file and line.
 */
int
oa_equation_compile(struct oa_builder *builder, const char *text, uint32_t *code,
		    struct oa_error *error);

/* A whole decimal or 0x number, nothing else. */
bool
oa_parse_integer(const char *text, uint64_t *value);
