/* What the instrumenter needs to know of a preprocessed program. Positions are byte offsets. */
#pragma once

#include "util/array.h"

/* A line of the user's source. */
struct place {
	uint32_t file;
	uint32_t line;
};

enum statement_kind {
	STATEMENT_INERT, /* does nothing when it runs */
	STATEMENT_SIMPLE,
	STATEMENT_BLOCK,
	STATEMENT_BRANCH,
	STATEMENT_FOR,
	STATEMENT_WHILE,
	STATEMENT_DO,
	STATEMENT_CASE,
	STATEMENT_LABEL,
};

struct statement {
	enum statement_kind kind;
	size_t start; /* with any pragma or attribute */
	size_t keyword;
	size_t end;
	struct place place;
	size_t condition; /* of a do loop */
	struct place condition_place;
	ARRAY_OF(struct statement) children;
};

/* The processor's registers that can hold a value whole. */
enum register_class {
	REGISTER_NONE,
	REGISTER_GENERAL,
	REGISTER_VECTOR, /* of 128 bits */
};

/* A number or vector in a variable. */
struct part {
	char *expression;
	enum register_class register_class;
};

struct variable {
	char *name;
	size_t declared, scope_start, scope_end;
	bool is_const;
	bool may_change;   /* it is used other than for its value */
	bool is_too_large; /* to list its parts */
	ARRAY_OF(struct part) parts;
	ARRAY_OF(size_t) uses;
};

struct call {
	char *callee;
	size_t name;
	bool is_builtin;
	bool waits; /* for the rest of the group, there or further down */
};

/* A definition, or a declaration if the body is inert. */
struct function {
	char *name;
	size_t unit;
	size_t name_at;
	struct place place;
	bool is_kernel;
	bool has_parameters;
	char *result_type; /* NULL for void */
	ARRAY_OF(size_t) returns;
	struct statement body;
	ARRAY_OF(struct variable) variables;
	ARRAY_OF(struct call) calls;
};

struct source_file {
	size_t unit;
	char *name;
};

struct syntax {
	ARRAY_OF(char *) units; /* their text */
	ARRAY_OF(struct source_file) files;
	ARRAY_OF(struct function) functions;
};

/* Parses one more unit. @standard is a -cl-std option, or empty. Gives up on any error. */
void
syntax_add_unit(struct syntax *syntax, const char *path, const char *standard);

static inline bool
same_place(struct place a, struct place b)
{
	return a.file == b.file && a.line == b.line;
}

static inline bool
is_defined(const struct function *function)
{
	return function->body.kind == STATEMENT_BLOCK;
}
