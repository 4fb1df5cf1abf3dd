#include "opencl/macros.h"

#include <ctype.h>
#include <stdio.h>

#include "opencl/lexer.h"
#include "opencl/workspace.h"

#define VALUE_BYTES 256
#define ARGUMENT "(perfquery_x)"

static bool
starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool
is_listed(const char *const *list, const char *name, size_t length)
{
	for (; *list; list++) {
		if (strlen(*list) == length && strncmp(*list, name, length) == 0)
			return true;
	}
	return false;
}

/* The preprocessor's own words, which mean the same in ours. */
static bool
is_builtin(const char *name, size_t length)
{
	static const char *const words[] = {
		"defined",  "_Pragma",	     "__VA_ARGS__",   "__VA_OPT__",	   "__LINE__",
		"__FILE__", "__FILE_NAME__", "__BASE_FILE__", "__INCLUDE_LEVEL__", "__COUNTER__",
		NULL,
	};

	return is_listed(words, name, length);
}

/* Those of its words that ask about the compiler. */
static bool
is_operator(const char *name)
{
	return starts_with(name, "__has_") || starts_with(name, "__is_") ||
	       starts_with(name, "__building_module");
}

static bool
is_named(const struct macros *macros, const char *name, size_t length)
{
	return id_map_get(&macros->is_named, hash_bytes(0, name, length));
}

static void
add_name(struct macros *macros, const char *name, size_t length)
{
	if (isdigit((unsigned char)*name) || is_named(macros, name, length) ||
	    is_builtin(name, length))
		return;
	macros->names.is_incomplete |=
		!id_map_set(&macros->is_named, hash_bytes(0, name, length), 1);
	words_add_format(&macros->names, "%.*s", (int)length, name);

	/* If _cl_vload and 4 made _cl_vload4, it takes vload4 to restore that. */
	array_for_each(prefix, &macros->prefixes) {
		if (starts_with(name, *prefix) && length > strlen(*prefix))
			add_name(macros, name + strlen(*prefix), length - strlen(*prefix));
	}
}

void
macros_add_names(struct macros *macros, const char *text)
{
	for (size_t length; *text; text += MAX(length, 1)) {
		length = lexer_word_length(text);
		if (length)
			add_name(macros, text, length);
	}
}

/* as_float() is a macro that names its type, so a program that defines `float` changes it too. */
static void
note_definition(struct macros *macros, const char *name)
{
	static const char *const types[] = { "char", "uchar", "short", "ushort", "int",	   "uint",
					     "long", "ulong", "half",  "float",	 "double", NULL };
	size_t length = lexer_word_length(name), letters = length;
	char cast[64];

	while (letters && isdigit((unsigned char)name[letters - 1]))
		letters--;
	if (length - letters > 2 || !is_listed(types, name, letters))
		return;
	snprintf(cast, sizeof(cast), "as_%.*s" ARGUMENT, (int)length, name);
	add_name(macros, cast, strlen(cast));
}

void
macros_add_option(struct macros *macros, const char *option)
{
	const char *name = option + 2;

	if (!lexer_word_length(name))
		return;
	words_add(&macros->given, option);
	words_add(&macros->definitions, name);
	add_name(macros, name, lexer_word_length(name));
	note_definition(macros, name);
}

void
macros_scan(struct macros *macros, const char *source)
{
	char *text = lexer_simplify(source), *rest = text;

	macros->names.is_incomplete |= !text;
	for (const char *at = text; at && *at; at += lexer_token_length(at)) {
		if (is_operator(at))
			add_name(macros, at, lexer_word_length(at));
	}
	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *directive = lexer_find_directive(line);

		if (!directive)
			continue;

		const char *operand = lexer_skip_blanks(directive + lexer_word_length(directive));
		if (starts_with(directive, "if") || starts_with(directive, "elif"))
			macros_add_names(macros, operand);
		if (starts_with(directive, "define")) {
			words_add(&macros->definitions, operand);
			note_definition(macros, operand);
		}
	}
	free(text);
}

bool
macros_have_questions(struct macros *macros)
{
	/* What depends on a macro also depends on the names in it. */
	for (size_t before = SIZE_MAX; before != macros->names.count;) {
		before = macros->names.count;
		array_for_each(definition, &macros->definitions) {
			if (is_named(macros, *definition, lexer_word_length(*definition)))
				macros_add_names(macros, *definition);
		}
	}
	macros->names.is_incomplete |=
		macros->definitions.is_incomplete || macros->given.is_incomplete;
	return macros->asked_count < macros->names.count || macros->names.is_incomplete;
}

static void
write_question(struct words *lines, const char *name, size_t offset)
{
	const char *argument = strrchr(name, '$');
	int length = (int)lexer_word_length(name);

	if (starts_with(name, MACROS_QUERY)) {
		name += strlen(MACROS_QUERY);
		length = (int)(argument - name);
		if (!is_operator(name) || length <= 0 || !argument[1])
			return;
		words_add_format(lines, "#ifdef %.*s\nPERFQUERY_TELL(%zu, %.*s(%s))\n#endif",
				 length, name, offset, length, name, argument + 1);
	} else {
		words_add_format(lines, "#ifdef %.*s\nPERFQUERY_TELL(%zu, %s)\n#endif", length,
				 name, offset, is_operator(name) ? "1" : name);
	}
}

/* A kernel that writes "=VALUE" for each new name that is defined, each in VALUE_BYTES. */
static char *
write_probe(const struct macros *macros)
{
	struct words lines = { .is_incomplete = macros->names.is_incomplete };

	words_add_format(&lines,
			 "#define PERFQUERY_QUOTE(x) #x\n"
			 "#define PERFQUERY_TELL(at, x) perfquery_copy(perfquery + at, \"=\" "
			 "PERFQUERY_QUOTE(x));\n"
			 "__attribute__((noinline))\n"
			 "void perfquery_copy(__global char *to, __constant char *from) {\n"
			 "for (int i = 0; i < %d && from[i]; i++) to[i] = from[i]; }\n"
			 "__kernel void perfquery_probe(__global char *perfquery) {",
			 VALUE_BYTES);
	for (size_t i = macros->asked_count; i < macros->names.count; i++)
		write_question(&lines, macros->names.items[i],
			       (i - macros->asked_count) * VALUE_BYTES);
	words_add(&lines, "}");

	char *source = words_join(&lines, "\n");
	words_clear(&lines);
	return source;
}

static cl_int
run_probe(cl_program program, cl_context context, cl_device_id device, char *values, size_t size)
{
	const size_t one = 1;
	cl_int error;
	cl_kernel kernel = next.clCreateKernel(program, "perfquery_probe", &error);
	cl_command_queue queue =
		error ? NULL : next.clCreateCommandQueue(context, device, 0, &error);
	cl_mem buffer =
		error ? NULL
		      : next.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, values, &error);

	if (!error)
		error = next.clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
	if (!error)
		error = next.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL,
						    NULL);
	if (!error)
		error = next.clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, values, 0, NULL,
						 NULL);
	if (buffer)
		next.clReleaseMemObject(buffer);
	if (queue)
		next.clReleaseCommandQueue(queue);
	if (kernel)
		next.clReleaseKernel(kernel);
	return error;
}

static cl_int
probe(const struct macros *macros, cl_context context, cl_device_id device, const char *options,
      char *values, size_t size)
{
	struct words all = { .is_incomplete = macros->contested.is_incomplete };
	cl_int error = CL_OUT_OF_HOST_MEMORY;
	cl_program program = NULL;

	words_add(&all, options);
	array_for_each(option, &macros->contested)
		words_add(&all, *option);

	char *source = write_probe(macros), *line = words_join(&all, " ");
	if (source && line && values)
		program = next.clCreateProgramWithSource(context, 1, (const char **)&source, NULL,
							 &error);
	if (!error)
		error = next.clBuildProgram(program, 1, &device, line, NULL, NULL);
	if (!error)
		error = run_probe(program, context, device, values, size);
	if (program)
		next.clReleaseProgram(program);
	words_clear(&all);
	free(source);
	free(line);
	return error;
}

static void
define(struct macros *macros, const char *name, const char *value)
{
	size_t length = strlen(name), value_length = strlen(value);
	char call[VALUE_BYTES];

	if (is_operator(name)) {
		words_add_format(&macros->options, "-D%s(x)=" MACROS_QUERY "%s$##x", name, name);
		return;
	}

	/* A function-like macro is its own value here, unless it has been asked with an argument.
	 */
	snprintf(call, sizeof(call), "%s" ARGUMENT, name);
	if (is_named(macros, call, strlen(call)))
		return;
	words_add_format(&macros->options, "-D%s=%s", name, value);

	if (value_length <= length || lexer_word_length(value) != value_length ||
	    strcmp(value + value_length - length, name) != 0)
		return;
	words_add_new(&macros->prefixes, value, value_length - length);
	macros->options.is_incomplete |= !id_map_set(
		&macros->renamed, hash_bytes(0, value, value_length), value_length - length);
}

/*
 * An option overrides a macro that the compiler predefines, but not one from its header. Only the
 * driver knows which this is, so such an option is passed when it is asked.
 */
static bool
contest(struct macros *macros, const char *name, char *reason)
{
	array_for_each(option, &macros->given) {
		const char *end = *option + 2 + lexer_word_length(*option + 2);

		if (end - (*option + 2) != (ptrdiff_t)strlen(name) ||
		    !starts_with(*option + 2, name))
			continue;
		if (*end == '(' || strchr(end, ' '))
			return refuse(reason, "an option redefines the driver's macro %s", name);
		words_add_new(&macros->contested, *option, strlen(*option));
	}
	return true;
}

static bool
read_answer(struct macros *macros, const char *name, const char *answer, char *reason)
{
	if (answer[VALUE_BYTES - 1])
		return refuse(reason, "the driver's macro %s is too long", name);
	if (*answer)
		define(macros, name, answer + 1);
	else if (is_operator(name))
		words_add_format(&macros->options, "-U%s", name);
	return !*answer || contest(macros, name, reason);
}

bool
macros_ask(struct macros *macros, cl_context context, cl_device_id device, const char *options,
	   char *reason)
{
	size_t count = macros->names.count - macros->asked_count;
	size_t contested_count = macros->contested.count;
	char *values = calloc(count + 1, VALUE_BYTES);
	cl_int error = probe(macros, context, device, options, values, count * VALUE_BYTES);
	bool succeeded =
		!error || refuse(reason, "the driver did not tell its macros (error %d)", error);

	for (size_t i = 0; succeeded && i < count; i++)
		succeeded = read_answer(macros, macros->names.items[macros->asked_count++],
					values + i * VALUE_BYTES, reason);
	free(values);
	if (!succeeded || macros->contested.count == contested_count)
		return succeeded;

	macros->asked_count = 0;
	words_clear(&macros->options);
	return macros_ask(macros, context, device, options, reason);
}

void
macros_restore_names(const struct macros *macros, char *text)
{
	char *end = text;

	for (size_t length; (length = lexer_token_length(text)); text += length) {
		size_t skipped = id_map_get(&macros->renamed, hash_bytes(0, text, length));

		memmove(end, text + skipped, length - skipped);
		end += length - skipped;
	}
	*end = '\0';
}

void
macros_clear(struct macros *macros)
{
	words_clear(&macros->definitions);
	words_clear(&macros->names);
	id_map_clear(&macros->is_named);
	words_clear(&macros->given);
	words_clear(&macros->contested);
	words_clear(&macros->options);
	words_clear(&macros->prefixes);
	id_map_clear(&macros->renamed);
}
