#include "opencl/macros.h"

#include <ctype.h>

#include "opencl/workspace.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define VALUE_BYTES 256

/* The source without comments, literals and line splices. */
static char *
strip(const char *source)
{
	char *text = calloc(1, strlen(source) + 1), *end = text;

	for (const char *at = source; text && *at;) {
		if (at[0] == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n'))) {
			at = strchr(at, '\n') + 1;
		} else if (at[0] == '/' && at[1] == '*') {
			const char *close = strstr(at + 2, "*/");

			at = close ? close + 2 : "";
			*end++ = ' ';
		} else if (at[0] == '/' && at[1] == '/') {
			at += strcspn(at, "\n");
		} else if (at[0] == '"') {
			at += 1 + strcspn(at + 1, "\"\n");
			at += *at == '"';
		} else {
			*end++ = *at++;
		}
	}
	return text;
}

/* The preprocessor's own words, which cannot be turned into a string. */
static bool
is_operator(const char *name, size_t length)
{
	return (length == strlen("defined") && strncmp(name, "defined", length) == 0) ||
	       strncmp(name, "__has_", 6) == 0 || strncmp(name, "__is_", 5) == 0 ||
	       strncmp(name, "__VA_", 5) == 0 || strncmp(name, "__LINE__", 8) == 0 ||
	       strncmp(name, "__COUNTER__", 11) == 0;
}

static void
add_names(struct macros *macros, const char *text)
{
	while (*(text += strcspn(text, NAME_LETTERS))) {
		size_t length = strspn(text, NAME_LETTERS);

		if (!isdigit((unsigned char)*text) && !is_operator(text, length))
			words_add_new(&macros->tested, text, length);
		text += length;
	}
}

/* A condition also depends on what is in the macros that it names. */
static void
find_tested(struct macros *macros)
{
	for (size_t before = SIZE_MAX; before != macros->tested.count;) {
		before = macros->tested.count;
		array_for_each(directive, &macros->directives) {
			const char *rest = *directive + strspn(*directive, NAME_LETTERS);

			rest += strspn(rest, " \t");
			if (strncmp(*directive, "if", 2) == 0 ||
			    strncmp(*directive, "elif", 4) == 0 ||
			    (strncmp(*directive, "define", 6) == 0 &&
			     words_include(&macros->tested, rest, strspn(rest, NAME_LETTERS))))
				add_names(macros, rest);
		}
	}
}

void
macros_scan(struct macros *macros, const char *source)
{
	char *text = strip(source), *rest = text;

	macros->tested.is_incomplete |= !text;
	for (char *line; (line = strsep(&rest, "\n"));) {
		line += strspn(line, " \t");
		if (*line == '#')
			words_add(&macros->directives, line + 1 + strspn(line + 1, " \t"));
	}
	free(text);
	macros->tested.is_incomplete |= macros->directives.is_incomplete;
	find_tested(macros);
}

/* A kernel that writes "=VALUE" for each new name that is defined, each in VALUE_BYTES. */
static char *
write_probe(const struct macros *macros)
{
	struct words lines = { .is_incomplete = macros->tested.is_incomplete };

	words_add_format(&lines,
			 "#define PERFQUERY_QUOTE(x) #x\n"
			 "#define PERFQUERY_VALUE(x) PERFQUERY_QUOTE(x)\n"
			 "void perfquery_copy(__global char *to, __constant char *from) {\n"
			 "for (int i = 0; i < %d && from[i]; i++) to[i] = from[i]; }\n"
			 "__kernel void perfquery_probe(__global char *perfquery) {",
			 VALUE_BYTES - 1);
	for (size_t i = macros->asked_count; i < macros->tested.count; i++)
		words_add_format(&lines,
				 "#ifdef %s\nperfquery_copy(perfquery + %zu, \"=\" "
				 "PERFQUERY_VALUE(%s));\n#endif",
				 macros->tested.items[i], (i - macros->asked_count) * VALUE_BYTES,
				 macros->tested.items[i]);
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

static void
define(struct macros *macros, const char *name, const char *value)
{
	/* Another name may be private to the driver. Defined as itself, the driver expands it
	 * later. */
	if (isalpha((unsigned char)*value) || *value == '_')
		value = name;
	words_add_format(&macros->options, "-D%s=%s", name, value);
}

bool
macros_ask(struct macros *macros, cl_context context, cl_device_id device, const char *options,
	   char *reason)
{
	size_t count = macros->tested.count - macros->asked_count;

	if (!count && !macros->tested.is_incomplete)
		return true;

	char *source = write_probe(macros), *values = calloc(count + 1, VALUE_BYTES);
	cl_int error = CL_OUT_OF_HOST_MEMORY;
	cl_program program = NULL;

	if (source && values)
		program = next.clCreateProgramWithSource(context, 1, (const char **)&source, NULL,
							 &error);
	if (!error)
		error = next.clBuildProgram(program, 1, &device, options, NULL, NULL);
	if (!error)
		error = run_probe(program, context, device, values, count * VALUE_BYTES);
	for (size_t i = 0; !error && i < count; i++, macros->asked_count++) {
		if (values[i * VALUE_BYTES])
			define(macros, macros->tested.items[macros->asked_count],
			       &values[i * VALUE_BYTES + 1]);
	}
	if (program)
		next.clReleaseProgram(program);
	free(source);
	free(values);
	return !error || refuse(reason, "the driver did not tell its macros (error %d)", error);
}

void
macros_clear(struct macros *macros)
{
	words_clear(&macros->directives);
	words_clear(&macros->tested);
	words_clear(&macros->options);
}
