/* The only file that uses libclang. */
#include "opencl/instrument/syntax.h"

#include <clang-c/Index.h>

#include "opencl/files.h"
#include "opencl/instrument/text.h"

/* Larger variables live in memory, and listing their parts would cost more than it shows. */
#define MAX_PARTS 32

/* As clang_getAddressSpace() numbers them. */
enum {
	SPACE_DEFAULT,
	SPACE_GLOBAL,
	SPACE_LOCAL,
	SPACE_CONSTANT,
	SPACE_PRIVATE
};

struct cursors {
	ARRAY_OF(CXCursor) list;
};

struct reader {
	struct syntax *syntax;
	size_t unit;
	const char *text;
	struct function *function;
};

static char *
take_string(CXString string)
{
	char *copy = text_format("%s", clang_getCString(string));

	clang_disposeString(string);
	return copy;
}

static enum CXChildVisitResult
add_child(CXCursor cursor, CXCursor parent, CXClientData data)
{
	push(&((struct cursors *)data)->list, cursor);
	return CXChildVisit_Continue;
}

static enum CXVisitorResult
add_field(CXCursor cursor, CXClientData data)
{
	push(&((struct cursors *)data)->list, cursor);
	return CXVisit_Continue;
}

static struct cursors
children_of(CXCursor cursor)
{
	struct cursors children = { 0 };

	clang_visitChildren(cursor, add_child, &children);
	return children;
}

/* OpenCL's own macros are still unexpanded. This is where the one around @location is used. */
static size_t
offset_of(CXSourceLocation location)
{
	unsigned int offset;

	clang_getExpansionLocation(location, NULL, NULL, NULL, &offset);
	return offset;
}

/* Where a name is written, even in the argument of such a macro. */
static size_t
name_offset(CXCursor cursor)
{
	unsigned int offset;

	clang_getFileLocation(clang_getCursorLocation(cursor), NULL, NULL, NULL, &offset);
	return offset;
}

static CXSourceLocation
start_of(CXCursor cursor)
{
	return clang_getRangeStart(clang_getCursorExtent(cursor));
}

static size_t
end_of(CXCursor cursor)
{
	return offset_of(clang_getRangeEnd(clang_getCursorExtent(cursor)));
}

static bool
is_users(CXCursor cursor)
{
	CXFile file;

	clang_getExpansionLocation(clang_getCursorLocation(cursor), &file, NULL, NULL, NULL);
	if (!file)
		return false;

	CXTranslationUnit unit = clang_Cursor_getTranslationUnit(cursor);
	CXString path = clang_getTranslationUnitSpelling(unit);
	bool is_main = clang_File_isEqual(file, clang_getFile(unit, clang_getCString(path)));
	clang_disposeString(path);
	return is_main;
}

static struct place
place_of(struct reader *reader, CXSourceLocation location)
{
	struct syntax *syntax = reader->syntax;
	struct place place = { 0 };
	CXString presumed;

	clang_getPresumedLocation(location, &presumed, &place.line, NULL);

	char *name = take_string(presumed);
	array_for_each(file, &syntax->files) {
		if (file->unit == reader->unit && strcmp(file->name, name) == 0) {
			free(name);
			return place;
		}
		place.file++;
	}
	push(&syntax->files, (struct source_file){ reader->unit, name });
	return place;
}

static bool
is_number_or_vector(CXType type)
{
	enum CXTypeKind kind = clang_getCanonicalType(type).kind;

	return (kind >= CXType_Bool && kind <= CXType_Double) || kind == CXType_ExtVector;
}

static enum register_class
register_class_of(CXType type)
{
	long long size = clang_Type_getSizeOf(type);

	if (type.kind == CXType_Float || type.kind == CXType_Double)
		return REGISTER_VECTOR;
	if (type.kind != CXType_ExtVector)
		return size <= 8 ? REGISTER_GENERAL : REGISTER_NONE;

	/* Not of halves, and with no padding. */
	bool fills_one = size == 16 && clang_getNumElements(type) != 3 &&
			 is_number_or_vector(clang_getElementType(type));
	return fills_one ? REGISTER_VECTOR : REGISTER_NONE;
}

/* Pointers are left out: hiding them from the compiler would change how memory is accessed. */
static void
list_parts(struct variable *variable, char *expression, CXType type)
{
	type = clang_getCanonicalType(type);
	variable->is_const |= clang_isConstQualifiedType(type) != 0;

	if (is_number_or_vector(type)) {
		variable->is_too_large |= variable->parts.count == MAX_PARTS;
		push(&variable->parts, (struct part){ expression, register_class_of(type) });
	} else if (type.kind == CXType_ConstantArray) {
		variable->is_too_large |= clang_getArraySize(type) > MAX_PARTS;
		for (long long i = 0; i < clang_getArraySize(type) && !variable->is_too_large; i++)
			list_parts(variable, text_format("%s[%lld]", expression, i),
				   clang_getArrayElementType(type));
	} else if (clang_getTypeDeclaration(type).kind == CXCursor_UnionDecl) {
		/* Its members overlap, and copying one as a number need not keep another's bits. */
		variable->is_too_large = true;
	} else if (type.kind == CXType_Record) {
		struct cursors fields = { 0 };

		clang_Type_visitFields(type, add_field, &fields);
		array_for_each(field, &fields.list) {
			char *name = take_string(clang_getCursorSpelling(*field));

			list_parts(variable,
				   *name ? text_format("%s.%s", expression, name) : expression,
				   clang_getCursorType(*field));
		}
	}
}

static unsigned int
space_of(CXCursor variable)
{
	return clang_getAddressSpace(clang_getCanonicalType(clang_getCursorType(variable)));
}

/* The instrumented program is a second one, and would have a second copy of such a variable. */
static void
refuse_global_state(CXCursor variable)
{
	CXType type = clang_getCanonicalType(clang_getCursorType(variable));

	if (space_of(variable) == SPACE_GLOBAL && !clang_isConstQualifiedType(type))
		give_up("it keeps state in the program-scope variable %s",
			take_string(clang_getCursorSpelling(variable)));
}

static void
add_variable(struct reader *reader, CXCursor cursor, size_t scope_start, size_t scope_end)
{
	struct variable variable = {
		.name = take_string(clang_getCursorSpelling(cursor)),
		.declared = name_offset(cursor),
		.scope_start = scope_start,
		.scope_end = scope_end,
	};
	CXType type = clang_getCursorType(cursor);
	bool is_pointer = cursor.kind == CXCursor_ParmDecl &&
			  clang_getArrayElementType(clang_getCanonicalType(type)).kind;

	if (*variable.name && !is_pointer &&
	    (space_of(cursor) == SPACE_PRIVATE || space_of(cursor) == SPACE_DEFAULT))
		list_parts(&variable, variable.name, type);
	if (variable.is_too_large)
		variable.parts.count = 0;
	push(&reader->function->variables, variable);
}

/* Returns whether the declaration computes anything. */
static bool
read_declaration(struct reader *reader, CXCursor cursor, size_t scope_end)
{
	struct cursors children = children_of(cursor);
	bool initializes = false;

	array_for_each(child, &children.list) {
		if (child->kind != CXCursor_VarDecl)
			continue;
		add_variable(reader, *child, end_of(cursor), scope_end);
		initializes |= !clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(*child)) &&
			       !clang_Cursor_hasVarDeclGlobalStorage(*child);
	}
	free(children.list.items);
	return initializes;
}

static enum statement_kind
kind_of(CXCursor cursor)
{
	switch (cursor.kind) {
	case CXCursor_NullStmt:
		return STATEMENT_INERT;
	case CXCursor_CompoundStmt:
		return STATEMENT_BLOCK;
	case CXCursor_IfStmt:
	case CXCursor_SwitchStmt:
		return STATEMENT_BRANCH;
	case CXCursor_ForStmt:
		return STATEMENT_FOR;
	case CXCursor_WhileStmt:
		return STATEMENT_WHILE;
	case CXCursor_DoStmt:
		return STATEMENT_DO;
	case CXCursor_CaseStmt:
	case CXCursor_DefaultStmt:
		return STATEMENT_CASE;
	case CXCursor_LabelStmt:
		return STATEMENT_LABEL;
	default:
		return STATEMENT_SIMPLE;
	}
}

/* Whether child number @index of @count is a statement, and not part of the head. */
static bool
is_substatement(enum statement_kind kind, size_t index, size_t count)
{
	switch (kind) {
	case STATEMENT_BLOCK:
		return true;
	case STATEMENT_BRANCH:
		return index > 0;
	case STATEMENT_DO:
		return index == 0;
	case STATEMENT_FOR:
	case STATEMENT_WHILE:
	case STATEMENT_CASE:
	case STATEMENT_LABEL:
		return index == count - 1;
	default:
		return false;
	}
}

static struct statement
read_statement(struct reader *reader, CXCursor cursor, size_t scope_end)
{
	struct cursors children = children_of(cursor);
	size_t count = children.list.count;
	struct statement statement = {
		.kind = kind_of(cursor),
		.keyword = offset_of(start_of(cursor)),
		.end = end_of(cursor),
		.place = place_of(reader, start_of(cursor)),
	};

	/* libclang does not name the statement that holds a pragma or an attribute. */
	if (cursor.kind == CXCursor_UnexposedStmt && count) {
		size_t start = text_leave_directive(reader->text, statement.keyword);

		statement = read_statement(reader, children.list.items[count - 1], scope_end);
		statement.start = MIN(start, statement.start);
		return statement;
	}

	statement.start = statement.keyword;
	if (cursor.kind == CXCursor_DeclStmt && !read_declaration(reader, cursor, scope_end))
		statement.kind = STATEMENT_INERT;
	for (size_t i = 0; i < count; i++) {
		CXCursor child = children.list.items[i];

		if (is_substatement(statement.kind, i, count)) {
			struct statement inner = read_statement(reader, child, statement.end);

			push(&statement.children, inner);
		} else if (child.kind == CXCursor_DeclStmt) {
			read_declaration(reader, child, statement.end);
		} else if (statement.kind == STATEMENT_DO) {
			statement.condition = offset_of(start_of(child));
			statement.condition_place = place_of(reader, start_of(child));
		}
	}
	free(children.list.items);
	return statement;
}

static void
add_call(struct function *function, CXCursor cursor, CXCursor callee)
{
	struct call call = {
		.callee = take_string(clang_getCursorSpelling(callee)),
		.name = name_offset(cursor),
	};
	size_t declared = name_offset(callee);

	/* clang declares a builtin at the place where it is first used. */
	call.is_builtin = !is_users(callee) || declared == call.name;
	call.waits = strcmp(call.callee, "barrier") == 0 ||
		     strcmp(call.callee, "wait_group_events") == 0 ||
		     strncmp(call.callee, "work_group_", strlen("work_group_")) == 0;
	array_for_each(earlier, &function->calls) {
		if (earlier->name == call.name)
			return;
	}
	push(&function->calls, call);
}

static enum CXChildVisitResult
read_reference(CXCursor cursor, CXCursor parent, CXClientData data)
{
	struct function *function = data;

	if (cursor.kind == CXCursor_BlockExpr)
		give_up("%s uses a block", function->name);
	if (cursor.kind == CXCursor_VarDecl)
		refuse_global_state(cursor);
	if (cursor.kind == CXCursor_ReturnStmt)
		push(&function->returns, name_offset(cursor));
	if (cursor.kind != CXCursor_DeclRefExpr)
		return CXChildVisit_Recurse;

	CXCursor target = clang_getCursorReferenced(cursor);
	size_t declared = name_offset(target);
	if (target.kind == CXCursor_FunctionDecl)
		add_call(function, cursor, target);
	array_for_each(variable, &function->variables) {
		if (variable->declared != declared)
			continue;
		push(&variable->uses, name_offset(cursor));

		/* libclang does not name implicit conversions. An array's is to an address. */
		variable->may_change |= parent.kind != CXCursor_UnexposedExpr ||
					!is_number_or_vector(clang_getCursorType(cursor));
	}
	return CXChildVisit_Continue;
}

/* libclang has a name neither for the attribute nor for the calling convention. */
static bool
says_kernel(CXCursor function)
{
	CXPrintingPolicy policy = clang_getCursorPrintingPolicy(function);

	clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, 1);

	const char *head =
		text_format(" %s ", take_string(clang_getCursorPrettyPrinted(function, policy)));
	clang_PrintingPolicy_dispose(policy);
	return strstr(head, " kernel ") || strstr(head, " __kernel ");
}

static void
read_function(struct reader *reader, CXCursor cursor)
{
	struct cursors children = children_of(cursor);
	CXType result = clang_getCursorResultType(cursor);
	struct function function = {
		.name = take_string(clang_getCursorSpelling(cursor)),
		.unit = reader->unit,
		.name_at = name_offset(cursor),
		.place = place_of(reader, clang_getCursorLocation(cursor)),
		.is_kernel = says_kernel(cursor) || says_kernel(clang_getCanonicalCursor(cursor)),
		.has_parameters = clang_Cursor_getNumArguments(cursor) > 0,
	};

	if (clang_getCanonicalType(result).kind != CXType_Void)
		function.result_type = take_string(clang_getTypeSpelling(result));
	reader->function = &function;
	array_for_each(child, &children.list) {
		if (child->kind == CXCursor_ParmDecl)
			add_variable(reader, *child, 0, SIZE_MAX);
		if (child->kind != CXCursor_CompoundStmt)
			continue;
		function.body = read_statement(reader, *child, SIZE_MAX);
		clang_visitChildren(*child, read_reference, &function);
	}
	reader->function = NULL;
	push(&reader->syntax->functions, function);
}

/* The first error, or NULL. clang drops what it cannot parse, so one is too many. */
static char *
first_error(CXTranslationUnit unit)
{
	for (unsigned int i = 0; i < clang_getNumDiagnostics(unit); i++) {
		CXDiagnostic diagnostic = clang_getDiagnostic(unit, i);
		unsigned int line;

		if (clang_getDiagnosticSeverity(diagnostic) < CXDiagnostic_Error)
			continue;
		clang_getPresumedLocation(clang_getDiagnosticLocation(diagnostic), NULL, &line,
					  NULL);
		return text_format("line %u: %s", line,
				   take_string(clang_getDiagnosticSpelling(diagnostic)));
	}
	return NULL;
}

static CXTranslationUnit
parse(const char *path, const char *standard)
{
	/* The second try is slow, but knows vendors' functions and drivers' laxer defaults. */
	const char *const tries[][9] = {
		{ "-xcl", "--target=spir64", "-w", "-isystem", CLANG_HEADERS,
		  *standard ? standard : "-cl-std=CL1.2" },
		{ "-xcl", "--target=spir64", "-w", "-isystem", CLANG_HEADERS,
		  *standard ? standard : "-cl-std=CL2.0", "-cl-no-stdinc", "-include",
		  "opencl-c.h" },
	};
	CXIndex index = clang_createIndex(0, 0);
	char *error = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(tries); i++) {
		CXTranslationUnit unit =
			clang_parseTranslationUnit(index, path, tries[i], i ? 9 : 6, NULL, 0, 0);
		if (!unit)
			give_up("libclang did not start");
		error = first_error(unit);
		if (!error)
			return unit;
	}
	give_up("libclang cannot parse it: %s", error);
}

void
syntax_add_unit(struct syntax *syntax, const char *path, const char *standard)
{
	char *text = file_read(path);
	struct reader reader = { .syntax = syntax, .unit = syntax->units.count, .text = text };

	if (!text)
		give_up("cannot read %s", path);
	push(&syntax->units, text);

	struct cursors top = children_of(clang_getTranslationUnitCursor(parse(path, standard)));
	array_for_each(cursor, &top.list) {
		if (cursor->kind == CXCursor_FunctionDecl && is_users(*cursor))
			read_function(&reader, *cursor);
		else if (cursor->kind == CXCursor_VarDecl)
			refuse_global_state(*cursor);
	}
}
