#include "oa-metrics/evaluate.h"

#include <math.h>

static struct oa_wide
narrow(uint64_t value)
{
	return (struct oa_wide){ .low = value };
}

static bool
is_zero(struct oa_wide value)
{
	return !value.low && !value.high;
}

static double
as_real(const struct oa_node *node, const struct oa_number *number)
{
	return node->is_float ? number->real : oa_wide_to_double(number->integer);
}

static enum oa_reason
fits(bool fitted)
{
	return fitted ? OA_KNOWN : OA_TOO_LARGE;
}

static inline enum oa_reason
apply_real(enum oa_opcode opcode, double a, double b, double *result)
{
	switch (opcode) {
	case OA_OP_FADD:
	case OA_OP_UADD:
		*result = a + b;
		break;
	case OA_OP_FSUB:
	case OA_OP_USUB:
		*result = a - b;
		break;
	case OA_OP_FMUL:
	case OA_OP_UMUL:
		*result = a * b;
		break;
	case OA_OP_FDIV:
		*result = b == 0 ? 0 : a / b;
		if (b == 0)
			return OA_DIVIDED_BY_ZERO;
		break;
	case OA_OP_FMIN:
		*result = MIN(a, b);
		break;
	default:
		*result = MAX(a, b);
	}
	return fits(isfinite(*result));
}

static enum oa_reason
apply_bitwise(enum oa_opcode opcode, struct oa_wide a, struct oa_wide b, struct oa_wide *result)
{
	if (a.negative || b.negative)
		return OA_NEGATIVE;
	if (opcode == OA_OP_AND || opcode == OA_OP_OR) {
		result->low = opcode == OA_OP_AND ? a.low & b.low : a.low | b.low;
		result->high = opcode == OA_OP_AND ? a.high & b.high : a.high | b.high;
		return OA_KNOWN;
	}
	if (b.high || b.low > 127)
		return fits(opcode == OA_OP_SHIFT_RIGHT || is_zero(a));

	struct oa_wide power = { 0 };
	*(b.low < 64 ? &power.low : &power.high) = UINT64_C(1) << b.low % 64;
	if (opcode == OA_OP_SHIFT_LEFT)
		return fits(oa_wide_multiply(a, power, result));
	*result = oa_wide_divide(a, power);
	return OA_KNOWN;
}

static bool
holds(enum oa_opcode opcode, int order)
{
	switch (opcode) {
	case OA_OP_UGT:
		return order > 0;
	case OA_OP_UGTE:
		return order >= 0;
	case OA_OP_ULT:
		return order < 0;
	case OA_OP_ULTE:
		return order <= 0;
	default:
		return order == 0;
	}
}

static bool
is_comparison(enum oa_opcode opcode)
{
	return opcode >= OA_OP_UGT && opcode <= OA_OP_EQUAL;
}

static enum oa_reason
apply_integer(enum oa_opcode opcode, struct oa_wide a, struct oa_wide b, struct oa_wide *result)
{
	*result = narrow(0);
	switch (opcode) {
	case OA_OP_UADD:
		return fits(oa_wide_add(a, b, result));
	case OA_OP_USUB:
		return fits(oa_wide_add(a, oa_wide_negate(b), result));
	case OA_OP_UMUL:
		return fits(oa_wide_multiply(a, b, result));
	case OA_OP_UDIV:
		if (is_zero(b))
			return OA_DIVIDED_BY_ZERO;
		*result = oa_wide_divide(a, b);
		return OA_KNOWN;
	case OA_OP_UMIN:
	case OA_OP_UMAX:
		*result = (oa_wide_compare(a, b) < 0) == (opcode == OA_OP_UMIN) ? a : b;
		return OA_KNOWN;
	case OA_OP_LOGICAL_AND:
		*result = narrow(!is_zero(a) && !is_zero(b));
		return OA_KNOWN;
	case OA_OP_LOGICAL_OR:
		*result = narrow(!is_zero(a) || !is_zero(b));
		return OA_KNOWN;
	default:
		if (!is_comparison(opcode))
			return apply_bitwise(opcode, a, b, result);
		*result = narrow(holds(opcode, oa_wide_compare(a, b)));
		return OA_KNOWN;
	}
}

/* An integer operator with a double among its operands. */
static enum oa_reason
apply_mixed(const struct oa_node *nodes, const struct oa_number *numbers,
	    const struct oa_node *node, struct oa_wide *result)
{
	double a = as_real(&nodes[node->a], &numbers[node->a]);
	double b = as_real(&nodes[node->b], &numbers[node->b]);

	if (node->opcode <= OA_OP_UMUL) {
		apply_real(node->opcode, a, b, &a);
		return fits(oa_wide_from_double(a, result));
	}
	if (is_comparison(node->opcode)) {
		*result = narrow(holds(node->opcode, (a > b) - (a < b)));
		return OA_KNOWN;
	}

	struct oa_wide left = numbers[node->a].integer;
	struct oa_wide right = numbers[node->b].integer;
	*result = narrow(0);
	if ((nodes[node->a].is_float && !oa_wide_from_double(a, &left)) ||
	    (nodes[node->b].is_float && !oa_wide_from_double(b, &right)))
		return OA_TOO_LARGE;
	return apply_integer(node->opcode, left, right, result);
}

static void
apply(const struct oa_node *nodes, const struct oa_number *numbers, const struct oa_node *node,
      struct oa_number *result)
{
	const struct oa_number *a = &numbers[node->a];
	const struct oa_number *b = &numbers[node->b];
	enum oa_reason reason;

	if (node->is_float)
		reason = apply_real(node->opcode, as_real(&nodes[node->a], a),
				    as_real(&nodes[node->b], b), &result->real);
	else if (nodes[node->a].is_float || nodes[node->b].is_float)
		reason = apply_mixed(nodes, numbers, node, &result->integer);
	else
		reason = apply_integer(node->opcode, a->integer, b->integer, &result->integer);
	result->reason = MAX((uint8_t)reason, MAX(a->reason, b->reason));
}

/* Member by member: gcc would build the struct on the stack, and copying it from there stalls. */
static void
set_narrow(struct oa_number *number, uint64_t value)
{
	number->integer.low = value;
	number->integer.high = 0;
	number->integer.negative = false;
}

static bool
is_narrow(const struct oa_number *number)
{
	return !number->integer.high && !number->integer.negative;
}

/* The four operations where operands and result fit 64 bits unsigned, as nearly all do. */
static bool
apply_narrow(enum oa_opcode opcode, uint64_t a, uint64_t b, uint64_t *result)
{
	if (opcode == OA_OP_UMUL)
		return !__builtin_mul_overflow(a, b, result);
	if (opcode == OA_OP_UADD)
		return !__builtin_add_overflow(a, b, result);
	if (opcode == OA_OP_USUB)
		return !__builtin_sub_overflow(a, b, result);
	if (opcode != OA_OP_UDIV || !b)
		return false;
	*result = a / b;
	return true;
}

/* Every query is evaluated, often one for each draw: this does what apply() would, or declines. */
static bool
apply_quickly(const struct oa_node *nodes, const struct oa_number *numbers,
	      const struct oa_node *node, struct oa_number *result)
{
	const struct oa_number *a = &numbers[node->a];
	const struct oa_number *b = &numbers[node->b];
	bool a_is_float = nodes[node->a].is_float, b_is_float = nodes[node->b].is_float;
	uint8_t reason = MAX(a->reason, b->reason);
	uint64_t integer;

	if ((!a_is_float && !is_narrow(a)) || (!b_is_float && !is_narrow(b)))
		return false;
	if (node->is_float) {
		uint8_t own =
			apply_real(node->opcode, a_is_float ? a->real : (double)a->integer.low,
				   b_is_float ? b->real : (double)b->integer.low, &result->real);

		reason = MAX(reason, own);
	} else if (!a_is_float && !b_is_float &&
		   apply_narrow(node->opcode, a->integer.low, b->integer.low, &integer)) {
		set_narrow(result, integer);
	} else {
		return false;
	}
	result->reason = reason;
	return true;
}

void
oa_nodes_evaluate(const struct oa_node *nodes, size_t count, const struct oa_raw *raw,
		  struct oa_number *numbers)
{
	for (size_t i = 0; i < count; i++) {
		const struct oa_node *node = &nodes[i];
		struct oa_number *number = &numbers[i];

		switch (node->opcode) {
		case OA_OP_INTEGER:
			set_narrow(number, node->bits);
			number->reason = node->a;
			break;
		case OA_OP_REAL:
			*number = (struct oa_number){ 0 };
			memcpy(&number->real, &node->bits, sizeof(number->real));
			break;
		case OA_OP_READ:
			set_narrow(number, raw->values[node->a]);
			number->reason = raw->reasons[node->a];
			break;
		default:
			if (!apply_quickly(nodes, numbers, node, number))
				apply(nodes, numbers, node, number);
		}
	}
}
