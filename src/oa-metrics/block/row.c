/*
 * A column is one double here. Choosing what to do costs more than doing it, so the steps are
 * sorted into runs of one kind that do not depend on each other.
 *
 * Dividing by zero gives 0, as it does in GL, and sets that divisor's bit; a counter's reason
 * follows from the divisors that lead to it.
 */
#include "oa-metrics/block/row.h"

#include <math.h>

#include "oa-metrics/block/program.h"

#define MAX_DIVISORS 64

/* They are on the stack. */
#define MAX_COLUMNS 1024

struct row_step {
	uint32_t to, a, b; /* of a guard, `b` is the divisor's bit */
	uint32_t run;	   /* orders the runs, and ends in their kind */
	double factor;
};

#define RUN_KINDS 16

struct row_output {
	uint32_t column;
	uint8_t reason;
	bool is_float;
	uint64_t divisors;
};

struct row_constant {
	uint32_t column;
	double value;
};

struct oa_row {
	ARRAY_OF(struct row_constant) constants;
	struct row_step *steps; /* and one more, of no run */
	size_t step_count;
	uint8_t inputs[OA_RAW_COUNT]; /* a raw counter's column has its index */
	size_t input_count;
	size_t output_count;
	struct row_output outputs[];
};

/* What leads to a column. */
struct origin {
	uint32_t depth;
	uint64_t divisors;
};

static int
compare_steps(const void *a, const void *b)
{
	const struct row_step *left = a, *right = b;

	return left->run != right->run ? (left->run > right->run) - (left->run < right->run)
				       : (left->to > right->to) - (left->to < right->to);
}

static bool
arrange_steps(struct oa_row *row, const struct oa_columns *program, struct origin *origins)
{
	uint32_t divisor_count = 0;

	array_for_each(from, &program->steps) {
		struct row_step step = { from->to / sizeof(double), from->a / sizeof(double),
					 from->b / sizeof(double), 0, from->factor };
		struct origin origin = { MAX(origins[step.a].depth, origins[step.b].depth) + 1,
					 origins[step.a].divisors | origins[step.b].divisors };
		bool is_check = from->kind == OA_STEP_CHECK;

		if (isnan(step.factor) ||
		    (from->kind == OA_STEP_GUARD && divisor_count == MAX_DIVISORS))
			return false;
		if (from->kind == OA_STEP_GUARD) {
			step.b = divisor_count++;
			origin.divisors |= UINT64_C(1) << step.b;
		}
		/* A number is checked before anything uses it. */
		step.run = (2 * origin.depth - is_check) * RUN_KINDS + from->kind;
		if (!is_check)
			origins[step.to] = origin;
		row->steps[row->step_count++] = step;
	}
	qsort(row->steps, row->step_count, sizeof(*row->steps), compare_steps);
	return true;
}

static bool
adopt(struct oa_row *row, const struct oa_columns *program)
{
	const double *constants = (const double *)program->memory;
	size_t column_count = program->size_bytes / sizeof(double);
	struct origin *origins = calloc(column_count, sizeof(*origins));

	row->steps = calloc(program->steps.count + 1, sizeof(*row->steps));

	bool is_usable = column_count <= MAX_COLUMNS && origins && row->steps &&
			 arrange_steps(row, program, origins);
	for (size_t i = OA_RAW_COUNT; is_usable && i < column_count; i++) {
		if (!origins[i].depth)
			is_usable = !isnan(constants[i]) &&
				    array_push(&row->constants,
					       (struct row_constant){ i, constants[i] });
	}
	for (size_t i = 0; i < program->input_count; i++)
		row->inputs[row->input_count++] = program->inputs[i].raw;
	for (size_t i = 0; is_usable && i < row->output_count; i++) {
		const struct oa_column_result *result = &program->results[i];
		uint32_t column = result->values - constants;

		row->outputs[i] = (struct row_output){ column, result->reason, result->is_float,
						       origins[column].divisors };
	}
	free(origins);
	return is_usable;
}

struct oa_row *
oa_row_create(const struct oa_set *set, const uint8_t *reasons)
{
	/* Steps pass on only the reasons that leave no value. */
	for (size_t i = 0; i < OA_RAW_COUNT; i++) {
		if (reasons[i] && reasons[i] <= OA_TOO_LARGE)
			return NULL;
	}

	struct oa_columns *program = oa_columns_create(set, NULL, reasons, OA_ISA_PORTABLE);
	struct oa_row *row =
		calloc(1, sizeof(*row) + set->counters.count * sizeof(row->outputs[0]));

	if (row)
		row->output_count = set->counters.count;
	if (!program || !row || program->is_unsupported || !adopt(row, program)) {
		oa_row_destroy(row);
		row = NULL;
	}
	oa_columns_destroy(program);
	return row;
}

void
oa_row_destroy(struct oa_row *row)
{
	if (!row)
		return;
	free(row->constants.items);
	free(row->steps);
	free(row);
}

/* For magnitudes below OA_EXACT_LIMIT. */
static double
whole(double value)
{
	return (double)(int64_t)value;
}

/* OA_EXACT_LIMIT or more if the quotient, or the product in it, is too large. */
static double
quotient(double a, double factor, double b)
{
	uint64_t product;

	if (b == 0)
		return 0;
	if (a * factor < OA_EXACT_LIMIT)
		return whole(a * factor / b);
	if (__builtin_mul_overflow((uint64_t)a, (uint64_t)factor, &product))
		return OA_EXACT_LIMIT;
	product /= (uint64_t)b;
	return (double)product;
}

#define EACH_STEP(statement)                                                                       \
	for (; step->run == run; step++) {                                                         \
		const double a = columns[step->a];                                                 \
		statement;                                                                         \
	}                                                                                          \
	break

#define B columns[step->b]
#define TO columns[step->to]

static bool
run_steps(const struct oa_row *row, double *columns, uint64_t *zero_divisors)
{
	const struct row_step *step = row->steps;
	uint64_t zeros = 0;
	bool is_exact = true;

	for (uint32_t run; is_exact && (run = step->run);) {
		switch (run % RUN_KINDS) {
		case OA_STEP_ADD:
			EACH_STEP(TO = a + B);
		case OA_STEP_SUBTRACT:
			EACH_STEP(TO = a - B);
		case OA_STEP_MULTIPLY:
			EACH_STEP(TO = a * B);
		case OA_STEP_SCALE:
			EACH_STEP(TO = a * step->factor);
		case OA_STEP_DIVIDE:
			EACH_STEP(TO = B == 0 ? 0 : a * step->factor / B);
		case OA_STEP_MINIMUM:
			EACH_STEP(TO = MIN(a, B));
		case OA_STEP_MAXIMUM:
			EACH_STEP(TO = MAX(a, B));
		case OA_STEP_TRUNCATE:
			EACH_STEP(TO = whole(a));
		case OA_STEP_GUARD:
			EACH_STEP(zeros |= (uint64_t)((TO = a) == 0) << step->b);
		case OA_STEP_FIXED_QUOTIENT:
			EACH_STEP(TO = whole((a + 0.5) * step->factor));
		case OA_STEP_QUOTIENT:
			EACH_STEP(is_exact &= (TO = quotient(a, step->factor, B)) < OA_EXACT_LIMIT);
		default:
			EACH_STEP(is_exact &= fabs(a) < OA_EXACT_LIMIT);
		}
	}
	*zero_divisors = zeros;
	return is_exact;
}

bool
oa_row_evaluate(const struct oa_row *row, const struct oa_raw *raw,
		struct oa_value *restrict values)
{
	double columns[MAX_COLUMNS];
	uint64_t all = 0, zero_divisors;

	array_for_each(constant, &row->constants)
		columns[constant->column] = constant->value;
	for (size_t i = 0; i < row->input_count; i++) {
		size_t index = row->inputs[i];

		all |= raw->values[index];
		columns[index] = (double)(int64_t)raw->values[index];
	}
	if (all >= OA_DELTA_LIMIT || !run_steps(row, columns, &zero_divisors))
		return false;

	for (size_t i = 0; i < row->output_count; i++) {
		const struct row_output *output = &row->outputs[i];
		double real = output->reason ? 0 : columns[output->column];
		enum oa_reason reason =
			output->divisors & zero_divisors ? OA_DIVIDED_BY_ZERO : OA_KNOWN;

		if (output->reason)
			values[i] = (struct oa_value){ .reason = output->reason };
		else if (real >= 0)
			values[i] = (struct oa_value){ (int64_t)real, real, reason };
		else if (output->is_float)
			values[i] = (struct oa_value){ 0, real, reason };
		else
			values[i] = (struct oa_value){ .reason = OA_NEGATIVE };
	}
	return true;
}
