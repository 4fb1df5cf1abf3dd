#include <math.h>

#include "oa-metrics/block/avx2.h"
#include "oa-metrics/block/program.h"

/* (n + 1/2) * (1 / c) stays between the same two integers as n / c. */
#define FIXED_QUOTIENT_LIMIT 0x1p50

/* What is known of a node before any report is seen. */
struct operand {
	uint32_t offset, guarded_offset; /* of its columns; the second is 0 until it is a divisor */
	double bound;			 /* of its magnitude */
	double constant;
	enum oa_reason reason;
	bool is_constant, is_float, is_signed;
	bool is_needed;
};

struct constant {
	uint32_t offset;
	double value;
};

struct compiler {
	struct oa_columns *columns;
	const struct oa_node *nodes;
	struct operand *operands;
	ARRAY_OF(struct constant) constants;
	uint32_t column_bytes, size_bytes;
	bool failed;
};

static uint32_t
add_column(struct compiler *compiler)
{
	compiler->size_bytes += compiler->column_bytes;
	return compiler->size_bytes - compiler->column_bytes;
}

static uint32_t
emit(struct compiler *compiler, enum oa_step_kind kind, uint32_t a, uint32_t b, double factor)
{
	const struct oa_step step = { kind, kind == OA_STEP_CHECK ? a : add_column(compiler), a, b,
				      factor };

	compiler->failed |= !array_push(&compiler->columns->steps, step);
	return step.to;
}

/* A constant gets a column only when a step needs one. */
static uint32_t
column_of(struct compiler *compiler, struct operand *operand)
{
	if (operand->is_constant && !operand->offset) {
		operand->offset = add_column(compiler);
		compiler->failed |=
			!array_push(&compiler->constants,
				    (struct constant){ operand->offset, operand->constant });
	}
	return operand->offset;
}

static uint32_t
divisor_of(struct compiler *compiler, struct operand *operand)
{
	if (operand->is_constant && operand->constant != 0)
		return column_of(compiler, operand);
	if (!operand->guarded_offset)
		operand->guarded_offset =
			emit(compiler, OA_STEP_GUARD, column_of(compiler, operand), 0, 0);
	return operand->guarded_offset;
}

static struct operand
truncated(struct compiler *compiler, struct operand operand)
{
	if (!operand.is_float)
		return operand;
	return (struct operand){
		.offset = emit(compiler, OA_STEP_TRUNCATE, column_of(compiler, &operand), 0, 0),
		.bound = operand.bound,
		.is_signed = operand.is_signed,
	};
}

static bool
is_natural(const struct operand *operand)
{
	return !operand->is_float && !operand->is_signed;
}

/* A dividend of the form n * constant is multiplied by the step that divides it. */
static bool
takes_factor(const struct compiler *compiler, const struct oa_node *node)
{
	const struct oa_node *product = &compiler->nodes[node->a];

	if (node->opcode != OA_OP_UDIV && node->opcode != OA_OP_FDIV)
		return false;
	if (product->opcode != OA_OP_UMUL || compiler->operands[node->a].is_constant ||
	    !is_natural(&compiler->operands[node->a]))
		return false;

	const struct operand *factor = &compiler->operands[product->b];
	if (!factor->is_constant || !is_natural(factor) ||
	    !is_natural(&compiler->operands[product->a]) || !(factor->constant >= 1))
		return false;
	return node->opcode == OA_OP_UDIV
		       ? is_natural(&compiler->operands[node->b])
		       : factor->bound * compiler->operands[product->a].bound < OA_EXACT_LIMIT;
}

static uint32_t
emit_division(struct compiler *compiler, const struct oa_node *node)
{
	struct operand *a = &compiler->operands[node->a], *b = &compiler->operands[node->b];
	double factor = 1;

	if (takes_factor(compiler, node)) {
		factor = compiler->operands[compiler->nodes[node->a].b].constant;
		a = &compiler->operands[compiler->nodes[node->a].a];
	}

	uint32_t dividend = column_of(compiler, a);
	if (node->opcode == OA_OP_FDIV)
		return emit(compiler, OA_STEP_DIVIDE, dividend, divisor_of(compiler, b), factor);
	if (is_natural(a) && is_natural(b)) {
		if (factor == 1 && b->is_constant && b->constant >= 1 &&
		    a->bound < FIXED_QUOTIENT_LIMIT)
			return emit(compiler, OA_STEP_FIXED_QUOTIENT, dividend, 0, 1 / b->constant);
		return emit(compiler, OA_STEP_QUOTIENT, dividend, divisor_of(compiler, b), factor);
	}

	struct operand divisor = truncated(compiler, *b);
	dividend = truncated(compiler, *a).offset;
	return emit(compiler, OA_STEP_TRUNCATE,
		    emit(compiler, OA_STEP_DIVIDE, dividend, divisor_of(compiler, &divisor), 1), 0,
		    0);
}

static uint32_t
emit_binary(struct compiler *compiler, enum oa_step_kind kind, struct operand a, struct operand b)
{
	if (kind == OA_STEP_MULTIPLY && b.is_constant)
		return emit(compiler, OA_STEP_SCALE, a.offset, 0, b.constant);

	uint32_t left = column_of(compiler, &a);
	return emit(compiler, kind, left, column_of(compiler, &b), 0);
}

static uint32_t
emit_operator(struct compiler *compiler, const struct oa_node *node)
{
	struct operand a = compiler->operands[node->a], b = compiler->operands[node->b];

	switch (node->opcode) {
	case OA_OP_UADD:
	case OA_OP_FADD:
		return emit_binary(compiler, OA_STEP_ADD, a, b);
	case OA_OP_USUB:
	case OA_OP_FSUB:
		return emit_binary(compiler, OA_STEP_SUBTRACT, a, b);
	case OA_OP_UMUL:
	case OA_OP_FMUL:
		return emit_binary(compiler, OA_STEP_MULTIPLY, a, b);
	case OA_OP_UMIN:
	case OA_OP_FMIN:
		return emit_binary(compiler, OA_STEP_MINIMUM, a, b);
	case OA_OP_UMAX:
	case OA_OP_FMAX:
		return emit_binary(compiler, OA_STEP_MAXIMUM, a, b);
	case OA_OP_UDIV:
	case OA_OP_FDIV:
		return emit_division(compiler, node);
	default:
		compiler->columns->is_unsupported = true;
		return 0;
	}
}

static double
find_bound(const struct oa_node *node, const struct operand *a, const struct operand *b)
{
	switch (node->opcode) {
	case OA_OP_UMUL:
	case OA_OP_FMUL:
		return a->bound * b->bound;
	case OA_OP_UDIV:
	case OA_OP_FDIV:
		if (b->is_constant && b->bound >= 1)
			return a->bound / (double)(uint64_t)MIN(b->bound, OA_EXACT_LIMIT);
		return b->is_float && node->is_float ? INFINITY : a->bound;
	default:
		return a->bound + b->bound;
	}
}

/* @number is the node's value when every raw counter is 0, which is right for constants. */
static struct operand
describe(const struct compiler *compiler, const struct oa_node *node,
	 const struct oa_number *number)
{
	struct operand operand = { .is_float = node->is_float,
				   .is_constant = node->opcode != OA_OP_READ };

	if (number->reason > OA_TOO_LARGE)
		return (struct operand){ .reason = number->reason, .is_float = node->is_float };
	if (node->opcode == OA_OP_READ) {
		operand.offset = compiler->columns->raw_offsets[node->a];
		operand.bound = (double)OA_DELTA_LIMIT;
	} else if (node->opcode > OA_OP_READ) {
		const struct operand *a = &compiler->operands[node->a],
				     *b = &compiler->operands[node->b];

		operand.is_constant = a->is_constant && b->is_constant;
		operand.is_signed = a->is_signed || b->is_signed || node->opcode == OA_OP_USUB ||
				    node->opcode == OA_OP_FSUB;
		operand.bound = find_bound(node, a, b);
		operand.bound = MIN(operand.bound, OA_EXACT_LIMIT);
	}
	if (operand.is_constant) {
		double value = node->is_float ? number->real : oa_wide_to_double(number->integer);

		operand.constant = number->reason ? NAN : value;
		operand.bound = number->reason > OA_DIVIDED_BY_ZERO || !isfinite(value)
					? INFINITY
					: fabs(value);
		operand.is_signed = signbit(value);
	}
	return operand;
}

static void
compile_node(struct compiler *compiler, size_t index)
{
	const struct oa_node *node = &compiler->nodes[index];
	struct operand *operand = &compiler->operands[index];

	if (operand->is_constant) {
		compiler->columns->is_unsupported |= operand->bound >= OA_EXACT_LIMIT;
		return;
	}
	if (node->opcode == OA_OP_READ)
		return;
	operand->offset = emit_operator(compiler, node);
	if (operand->bound >= OA_EXACT_LIMIT)
		emit(compiler, OA_STEP_CHECK, operand->offset, 0, 0);

	/* Truncating also turns a product of -0 into 0. */
	bool has_fraction =
		compiler->operands[node->a].is_float || compiler->operands[node->b].is_float;
	if (!node->is_float && node->opcode != OA_OP_UDIV &&
	    (has_fraction || (operand->is_signed && node->opcode == OA_OP_UMUL)))
		operand->offset = emit(compiler, OA_STEP_TRUNCATE, operand->offset, 0, 0);
}

static void
mark_needed(struct compiler *compiler, const struct oa_set *set, bool *reads)
{
	struct operand *operands = compiler->operands;

	array_for_each(counter, &set->counters)
		operands[counter->node].is_needed = !operands[counter->node].reason;
	for (size_t i = set->value_node_count; i--;) {
		const struct oa_node *node = &compiler->nodes[i];

		if (!operands[i].is_needed || operands[i].is_constant)
			continue;
		if (node->opcode == OA_OP_READ) {
			reads[node->a] = true;
			continue;
		}
		operands[node->b].is_needed = true;
		if (takes_factor(compiler, node))
			operands[compiler->nodes[node->a].a].is_needed =
				operands[compiler->nodes[node->a].b].is_needed = true;
		else
			operands[node->a].is_needed = true;
	}
}

static void
place_inputs(struct compiler *compiler)
{
	struct oa_columns *columns = compiler->columns;
	const struct oa_layout *layout = &columns->layout;

	if (!layout->format) {
		for (size_t i = 0; i < OA_RAW_COUNT; i++)
			columns->raw_offsets[i] = add_column(compiler);
		return;
	}
	compiler->size_bytes = MAX(OA_REPORT_DWORDS, layout->field_count) * OA_COLUMN_BYTES;

	uint32_t zeros = add_column(compiler);
	for (size_t i = 0; i < OA_RAW_COUNT; i++)
		columns->raw_offsets[i] = zeros;
	for (size_t i = 0; i < layout->field_count; i++)
		columns->raw_offsets[layout->fields[i].raw] =
			(layout->has_vectors ? oa_field_get_lane(&layout->fields[i]) : i) *
			OA_COLUMN_BYTES;
}

static bool
fill_memory(struct compiler *compiler, const struct oa_set *set)
{
	struct oa_columns *columns = compiler->columns;

	array_for_each(counter, &set->counters)
		column_of(compiler, &compiler->operands[counter->node]);
	columns->size_bytes = compiler->size_bytes;
	columns->memory = aligned_alloc(64, ALIGN_UP(compiler->size_bytes, 64));
	if (!columns->memory || compiler->failed)
		return false;
	memset(columns->memory, 0, compiler->size_bytes);
	array_for_each(constant, &compiler->constants) {
		for (size_t i = 0; i < compiler->column_bytes / sizeof(double); i++)
			((double *)(columns->memory + constant->offset))[i] = constant->value;
	}
	for (size_t i = 0; i < set->counters.count; i++) {
		const struct operand *operand = &compiler->operands[set->counters.items[i].node];

		columns->results[i] =
			(struct oa_column_result){ (double *)(columns->memory + operand->offset),
						   operand->reason, operand->is_float,
						   operand->is_signed && !operand->is_float };
	}
	return true;
}

static bool
compile(struct compiler *compiler, const struct oa_set *set, const uint8_t *reasons,
	struct oa_number *numbers)
{
	struct oa_columns *columns = compiler->columns;
	bool reads[OA_RAW_COUNT] = { [OA_RAW_TIME] = true, [OA_RAW_CLOCK] = true };
	struct oa_raw zeros = { 0 };

	memcpy(zeros.reasons, reasons, sizeof(zeros.reasons));
	oa_nodes_evaluate(compiler->nodes, set->value_node_count, &zeros, numbers);
	place_inputs(compiler);
	for (size_t i = 0; i < set->value_node_count; i++)
		compiler->operands[i] = describe(compiler, &compiler->nodes[i], &numbers[i]);
	mark_needed(compiler, set, reads);
	for (size_t i = 0; i < set->value_node_count; i++) {
		if (compiler->operands[i].is_needed)
			compile_node(compiler, i);
	}
	for (size_t i = 0; i < columns->layout.field_count; i++) {
		if (reads[columns->layout.fields[i].raw])
			columns->inputs[columns->input_count++] = columns->layout.fields[i];
	}
	for (size_t i = 0; !columns->layout.format && i < OA_RAW_COUNT; i++) {
		if (reads[i])
			columns->inputs[columns->input_count++].raw = i;
	}
	return fill_memory(compiler, set);
}

struct oa_columns *
oa_columns_create(const struct oa_set *set, const struct oa_format *format, const uint8_t *reasons,
		  enum oa_isa isa)
{
	struct oa_columns *columns = calloc(1, sizeof(*columns));
	struct oa_number *numbers = calloc(set->value_node_count + 1, sizeof(*numbers));
	struct compiler compiler = {
		.columns = columns,
		.nodes = set->nodes.items,
		.operands = calloc(set->value_node_count + 1, sizeof(struct operand)),
		.column_bytes = format ? OA_COLUMN_BYTES : sizeof(double),
	};

	if (columns) {
		if (format)
			oa_layout_init(&columns->layout, format);
		columns->isa = isa;
		columns->results = calloc(set->counters.count + 1, sizeof(*columns->results));
	}
	if (!columns || !columns->results || !numbers || !compiler.operands ||
	    !compile(&compiler, set, reasons, numbers)) {
		oa_columns_destroy(columns);
		columns = NULL;
	}
	free(compiler.constants.items);
	free(compiler.operands);
	free(numbers);
	return columns;
}

void
oa_columns_destroy(struct oa_columns *columns)
{
	if (!columns)
		return;
	free(columns->steps.items);
	free(columns->results);
	free(columns->memory);
	free(columns);
}
