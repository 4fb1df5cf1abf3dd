#include "oa-metrics/equation.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "oa-metrics/raw.h"

static const char *const operator_names[] = {
	[OA_OP_UADD] = "UADD",	    [OA_OP_USUB] = "USUB",     [OA_OP_UMUL] = "UMUL",
	[OA_OP_UDIV] = "UDIV",	    [OA_OP_UMIN] = "UMIN",     [OA_OP_UMAX] = "UMAX",
	[OA_OP_AND] = "AND",	    [OA_OP_OR] = "OR",	       [OA_OP_SHIFT_LEFT] = "<<",
	[OA_OP_SHIFT_RIGHT] = ">>", [OA_OP_UGT] = "UGT",       [OA_OP_UGTE] = "UGTE",
	[OA_OP_ULT] = "ULT",	    [OA_OP_ULTE] = "ULTE",     [OA_OP_EQUAL] = "==",
	[OA_OP_LOGICAL_AND] = "&&", [OA_OP_LOGICAL_OR] = "||", [OA_OP_FADD] = "FADD",
	[OA_OP_FSUB] = "FSUB",	    [OA_OP_FMUL] = "FMUL",     [OA_OP_FDIV] = "FDIV",
	[OA_OP_FMIN] = "FMIN",	    [OA_OP_FMAX] = "FMAX",
};

static const struct bank {
	const char *name;
	unsigned int first, count;
	uint32_t flags;
} banks[] = {
	{ "GPU_TIME", OA_RAW_TIME, 1 },
	{ "GPU_CLOCK", OA_RAW_CLOCK, 1 },
	{ "A", OA_RAW_A, 45 },
	{ "PEC", OA_RAW_A, 64, OA_READ_PEC },
	{ "B", OA_RAW_B, 8 },
	{ "C", OA_RAW_C, 8 },
	{ "PERFCNT", OA_RAW_PERFCNT, 2 },
	{ "STAT", OA_RAW_STAT, OA_STAT_COUNT },
};

struct compiler {
	struct oa_builder *builder;
	struct oa_error *error;
	struct oa_words code;
	const char *cursor;
	char token[128];
	unsigned int depth;
};

bool
oa_parse_integer(const char *text, uint64_t *value)
{
	bool hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
	const char *digits = hex ? text + 2 : text;

	if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;
	errno = 0;
	*value = strtoull(digits, NULL, hex ? 16 : 10);
	return errno == 0;
}

/* Digits with one point. strtod() would follow the program's locale. */
static bool
parse_real(const char *text, double *value)
{
	double digits = 0;
	double divisor = 0;

	for (const char *c = text; *c; c++) {
		if (*c == '.' && divisor == 0 && text[1]) {
			divisor = 1;
		} else if (isdigit((unsigned char)*c)) {
			digits = digits * 10 + (*c - '0');
			divisor *= 10;
		} else {
			return false;
		}
	}
	if (divisor == 0)
		return false;
	*value = digits / divisor;
	return true;
}

/* A token too long for the buffer is cut, and then matches nothing. */
static bool
next_token(struct compiler *compiler)
{
	compiler->cursor += strspn(compiler->cursor, " \t\r\n");

	size_t length = strcspn(compiler->cursor, " \t\r\n");
	snprintf(compiler->token, sizeof(compiler->token), "%s%.*s",
		 length < sizeof(compiler->token) ? "" : "...",
		 (int)MIN(length, sizeof(compiler->token)), compiler->cursor);
	compiler->cursor += length;
	return length > 0;
}

static void
emit(struct compiler *compiler, uint32_t word)
{
	oa_builder_append(compiler->builder, &compiler->code, word);
}

static void
emit_constant(struct compiler *compiler, enum oa_opcode opcode, uint64_t bits)
{
	emit(compiler, opcode);
	emit(compiler, (uint32_t)bits);
	emit(compiler, bits >> 32);
}

static int
compile_read(struct compiler *compiler, const struct bank *bank)
{
	uint64_t index;

	if (!next_token(compiler) || !oa_parse_integer(compiler->token, &index) ||
	    !next_token(compiler) || strcmp(compiler->token, "READ") != 0)
		return oa_fail(compiler->error, -EINVAL, "%s must be followed by a number and READ",
			       bank->name);
	if (index >= bank->count)
		return oa_fail(compiler->error, -EINVAL,
			       "there is no %s %" PRIu64 "; the last is %u", bank->name, index,
			       bank->count - 1);
	emit(compiler, OA_OP_READ | (bank->first + index) << 8 | bank->flags);
	return 0;
}

static int
compile_operand(struct compiler *compiler)
{
	const char *token = compiler->token;
	uint64_t bits;
	double real;

	if (++compiler->depth > OA_EQUATION_MAX_DEPTH)
		return oa_fail(compiler->error, -EINVAL, "more than %d values wait for an operator",
			       OA_EQUATION_MAX_DEPTH);
	for (size_t i = 0; i < ARRAY_SIZE(banks); i++) {
		if (strcmp(token, banks[i].name) == 0)
			return compile_read(compiler, &banks[i]);
	}
	if (token[0] == '$' && token[1]) {
		emit(compiler, OA_OP_NAME);
		emit(compiler, oa_builder_add_string(compiler->builder, token + 1));
	} else if (strcmp(token, "true") == 0 || strcmp(token, "false") == 0) {
		emit_constant(compiler, OA_OP_INTEGER, token[0] == 't');
	} else if (oa_parse_integer(token, &bits)) {
		emit_constant(compiler, OA_OP_INTEGER, bits);
	} else if (parse_real(token, &real)) {
		memcpy(&bits, &real, sizeof(bits));
		emit_constant(compiler, OA_OP_REAL, bits);
	} else {
		return oa_fail(compiler->error, -EINVAL,
			       "\"%s\" is not a number, an operator or a $name (equations are "
			       "postfix: $A $B UADD)",
			       token);
	}
	return 0;
}

static int
compile_token(struct compiler *compiler)
{
	for (size_t opcode = OA_OP_UADD; opcode < ARRAY_SIZE(operator_names); opcode++) {
		if (strcmp(compiler->token, operator_names[opcode]) != 0)
			continue;
		if (compiler->depth < 2)
			return oa_fail(compiler->error, -EINVAL,
				       "unbalanced: %s needs two values before it",
				       compiler->token);
		compiler->depth--;
		emit(compiler, opcode);
		return 0;
	}
	return compile_operand(compiler);
}

int
oa_equation_compile(struct oa_builder *builder, const char *text, uint32_t *code,
		    struct oa_error *error)
{
	struct compiler compiler = { .builder = builder, .error = error, .cursor = text };
	int ret = 0;

	for (unsigned int tokens = 0; !ret && next_token(&compiler); tokens++) {
		ret = tokens < OA_EQUATION_MAX_TOKENS
			      ? compile_token(&compiler)
			      : oa_fail(error, -EINVAL, "longer than %d tokens",
					OA_EQUATION_MAX_TOKENS);
	}
	if (!ret && compiler.depth != 1)
		ret = oa_fail(error, -EINVAL, "unbalanced: it leaves %u values, not one",
			      compiler.depth);
	if (!ret)
		*code = oa_builder_add_list(builder, &compiler.code);
	free(compiler.code.items);
	return !ret && builder->failed ? oa_fail_memory(error) : ret;
}
