/*
 * The evaluator. Linking turns a set's bytecode into one list of nodes, in which variables are
 * constants and each distinct subexpression stands once.
 *
 * Operators mean what Mesa's generator makes of them, except that integers do not wrap. UADD,
 * USUB and UMUL work in floating point if an operand is a double, then truncate; UDIV truncates
 * its operands first; dividing by zero gives 0, marked OA_DIVIDED_BY_ZERO.
 */
#pragma once

#include "oa-metrics/equation.h"
#include "oa-metrics/raw.h"
#include "oa-metrics/wide.h"

struct oa_node {
	uint8_t opcode; /* any but OA_OP_NAME */
	bool is_float;
	uint32_t a,
		b; /* earlier nodes; `a` is a READ's raw index, and an INTEGER's enum oa_reason */
	uint64_t bits; /* of a constant */
};

struct oa_number {
	union {
		struct oa_wide integer;
		double real;
	};
	uint8_t reason; /* enum oa_reason */
};

/* A counter's value. Both members are set, whichever its type. */
struct oa_value {
	uint64_t integer;
	double real;
	enum oa_reason reason;
};

/* Computes numbers[i] for each of the @count nodes. */
void
oa_nodes_evaluate(const struct oa_node *nodes, size_t count, const struct oa_raw *raw,
		  struct oa_number *numbers);

static inline struct oa_value
oa_number_to_value(const struct oa_node *node, const struct oa_number *number)
{
	struct oa_value value = { .reason = number->reason };

	if (value.reason > OA_DIVIDED_BY_ZERO)
		return value;
	if (node->is_float) {
		value.real = number->real;
		if (value.real > 0)
			value.integer = value.real < 0x1p64 ? (uint64_t)value.real : UINT64_MAX;
	} else if (number->integer.negative || number->integer.high) {
		value.reason = number->integer.negative ? OA_NEGATIVE : OA_TOO_LARGE;
	} else {
		value.integer = number->integer.low;
		value.real = (double)value.integer;
	}
	return value;
}
