#include "opencl/unit.h"

#include <stdio.h>

#include "opencl/files.h"
#include "opencl/pasting.h"
#include "opencl/workspace.h"

struct preprocessing {
	struct unit *unit;
	struct workspace workspace;
	char header_folder[PATH_MAX];
	struct words options; /* the user's -D, -U and -I */
	struct macros macros;
};

/* Parts the options for the preprocessor from those for the compiler. */
static bool
read_options(struct preprocessing *work, const char *line)
{
	struct words all = { 0 }, rest = { 0 };

	words_split(&all, line);
	for (size_t i = 0; i < all.count; i++) {
		const char *word = all.items[i];

		if (word[0] == '-' && word[1] && strchr("DUI", word[1])) {
			const char *value =
				!word[2] && i + 1 < all.count ? all.items[++i] : word + 2;

			words_add_format(&work->options, "-%c%s", word[1], value);
		} else if (strcmp(word, "-Werror") != 0) {
			words_add(&rest, word);
		}
		if (strncmp(word, "-cl-std=", strlen("-cl-std=")) == 0)
			snprintf(work->unit->standard, sizeof(work->unit->standard), "%s", word);
	}
	array_for_each(option, &work->options) {
		if ((*option)[1] != 'I')
			macros_add_option(&work->macros, *option);
	}
	words_add(&rest, "-w");
	rest.is_incomplete |= all.is_incomplete || work->options.is_incomplete;
	work->unit->options = words_join(&rest, " ");
	words_clear(&all);
	words_clear(&rest);
	return work->unit->options || refuse(work->workspace.reason, "out of memory");
}

static bool
write_headers(struct preprocessing *work, const struct unit_request *request)
{
	snprintf(work->header_folder, sizeof(work->header_folder), "%s/headers/",
		 work->workspace.folder);
	for (cl_uint i = 0; request->headers && request->header_names && i < request->header_count;
	     i++) {
		char *text = info_string(clGetProgramInfo, request->headers[i], CL_PROGRAM_SOURCE);
		char name[PATH_MAX];

		snprintf(name, sizeof(name), "headers/%s", request->header_names[i]);
		bool written = workspace_write(&work->workspace, name, text);
		free(text);
		if (!written)
			return false;
	}
	return true;
}

/* Takes @content. */
static void
add_file(struct preprocessing *work, const char *name, char *content)
{
	words_add(&work->unit->names, name);
	words_add(&work->unit->contents, content ? content : "");
	macros_scan(&work->macros, content ? content : "");
	free(content);
}

/* Undoes the escapes in the string that starts after the quote at @at. Returns its length. */
static size_t
read_path(const char *at, char *path)
{
	size_t length = 0;

	for (at++; *at && *at != '"' && length < PATH_MAX; at++) {
		unsigned int code = (unsigned char)*at;

		if (*at == '\\' && strspn(++at, "01234567") >= 3) {
			code = (at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0');
			at += 2;
		} else if (code == '\\') {
			code = *at == 't' ? '\t' : *at == 'n' ? '\n' : (unsigned char)*at;
		}
		path[length++] = (char)code;
		if (!*at)
			break;
	}
	return length;
}

static void
add_included_files(struct preprocessing *work)
{
	struct words *paths = &work->unit->paths;
	size_t hidden = strlen(work->header_folder);
	char written[PATH_MAX];

	for (const char *at = work->unit->text; at && (at = strstr(at, "\n#line "));) {
		at += 1 + strcspn(at + 1, "\"\n");
		if (*at != '"' || at[1] == '<' ||
		    !words_add_new(paths, written, read_path(at, written)))
			continue;

		const char *path = paths->items[paths->count - 1];
		add_file(work, strncmp(path, work->header_folder, hidden) ? path : path + hidden,
			 file_read(path));
	}
}

/* As OpenCL, in which `#if true` holds, but with all of its macros left to the driver. */
static void
start_command(const struct preprocessing *work, struct words *command)
{
	words_add(command, CLANG_PROGRAM);
	words_split(command,
		    "-cc1 -x cl -undef -w -U__STDC__ -U__STDC_HOSTED__ -U__STDC_VERSION__ "
		    "-U__STDC_UTF_16__ -U__STDC_UTF_32__ -U__OPENCL_C_VERSION__ -UCL_VERSION_1_0 "
		    "-UCL_VERSION_1_1 -UCL_VERSION_1_2 -UCL_VERSION_2_0 -UCL_VERSION_3_0 "
		    "-U__ENDIAN_LITTLE__");
	words_add_format(command, "-I%s", work->header_folder);
	command->is_incomplete |= work->macros.options.is_incomplete;
}

static bool
run_preprocessor(struct preprocessing *work)
{
	struct words command = { 0 };

	start_command(work, &command);
	array_for_each(option, &work->options)
		words_add(&command, *option);
	array_for_each(option, &work->macros.options)
		words_add(&command, *option);
	words_split(&command, "-I. -E -fuse-line-directives -");

	free(work->unit->text);
	work->unit->text = NULL;
	bool succeeded = workspace_run(&work->workspace, &command, work->unit->contents.items[0],
				       &work->unit->text);
	words_clear(&command);

	/* Such a query takes only a name, and the driver would not look where we do for a file. */
	if (!succeeded && strstr(work->workspace.reason, MACROS_QUERY))
		refuse(work->workspace.reason,
		       "it has an operator like __has_include, which only the driver can evaluate");
	return succeeded;
}

/* Has clang read a traced copy of file number @index, if that has anything to trace. */
static bool
trace_header(struct preprocessing *work, size_t index, struct words *command)
{
	const char *path = work->unit->paths.items[index];
	struct words lines = { 0 };
	bool has_any = pasting_trace_file(&lines, work->unit->contents.items[index]);
	char name[32], *text = words_join(&lines, "\n");

	snprintf(name, sizeof(name), "traced/%zu", index);
	if (has_any) {
		words_add(command, "-remap-file");
		words_add_format(command, "%s;%s/%s", path, work->workspace.folder, name);
	}
	command->is_incomplete |=
		!text ||
		(has_any && (strchr(path, ';') || !workspace_write(&work->workspace, name, text)));
	words_clear(&lines);
	free(text);
	return has_any;
}

/* Finds the names that # and ## use and make. False if some may have been missed. */
static bool
trace_pasting(struct preprocessing *work)
{
	struct words command = { 0 }, lines = { 0 };
	bool has_any = pasting_trace_file(&lines, work->unit->contents.items[0]);
	char *output = NULL, *log = NULL;

	start_command(work, &command);
	array_for_each(option, &work->options)
		has_any |= pasting_trace_option(&command, *option);
	array_for_each(option, &work->macros.options)
		has_any |= pasting_trace_option(&command, *option);
	for (size_t i = 1; i < work->unit->paths.count; i++)
		has_any |= trace_header(work, i, &command);
	words_split(&command, PASTING_OPTIONS " -I. -");
	words_add(&lines, PASTING_LAST_LINE);

	char *text = words_join(&lines, "\n");
	bool is_whole = text && !command.is_incomplete;
	if (is_whole && has_any) {
		workspace_run(&work->workspace, &command, text, &output);
		log = workspace_read(&work->workspace, "stderr");
		is_whole = pasting_read_log(&work->macros, log);
	}
	words_clear(&command);
	words_clear(&lines);
	free(text);
	free(output);
	free(log);
	return is_whole;
}

static bool
has_all_files(const struct unit *unit)
{
	return !unit->paths.is_incomplete && !unit->names.is_incomplete &&
	       !unit->contents.is_incomplete;
}

/* One pass, with the answers so far. Even one that fails shows what to ask next. */
static bool
preprocess_once(struct preprocessing *work)
{
	char *reason = work->workspace.reason, failure[REASON_BYTES] = "";

	if (!has_all_files(work->unit))
		return refuse(reason, "out of memory");
	if (!run_preprocessor(work))
		refuse(failure, "%s", reason);
	add_included_files(work);
	if (!has_all_files(work->unit))
		return refuse(reason, "out of memory");
	if (!trace_pasting(work) && !*failure)
		refuse(failure, "the names that its macros make with ## could not be found");
	return !*failure || refuse(reason, "%s", failure);
}

/* An answer may lead to more headers and more names, so this may take some rounds. */
static bool
preprocess(struct preprocessing *work, cl_program program, cl_device_id device)
{
	struct unit *unit = work->unit;
	cl_context context = NULL;

	next.clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof(cl_context), &context, NULL);
	words_add(&unit->paths, "<stdin>");
	add_file(work, "<source>", info_string(clGetProgramInfo, program, CL_PROGRAM_SOURCE));

	bool succeeded = preprocess_once(work);
	while (macros_have_questions(&work->macros)) {
		if (!macros_ask(&work->macros, context, device, unit->options,
				work->workspace.reason))
			return false;
		if (work->macros.options.count || work->macros.options.is_incomplete)
			succeeded = preprocess_once(work);
	}
	if (succeeded)
		macros_restore_names(&work->macros, unit->text);
	return succeeded;
}

struct unit *
unit_create(const struct unit_request *request, cl_device_id device, char *reason)
{
	struct preprocessing work = { .unit = calloc(1, sizeof(struct unit)) };

	if (!work.unit) {
		refuse(reason, "out of memory");
		return NULL;
	}
	work.unit->references = 1;

	bool succeeded = workspace_open(&work.workspace, reason);
	if (succeeded) {
		succeeded = read_options(&work, request->options) &&
			    write_headers(&work, request) &&
			    preprocess(&work, request->program, device);
		workspace_close(&work.workspace);
	}
	words_clear(&work.options);
	macros_clear(&work.macros);
	if (!succeeded) {
		unit_release(work.unit);
		return NULL;
	}
	*reason = '\0';
	return work.unit;
}

void
unit_release(struct unit *unit)
{
	if (--unit->references)
		return;
	free(unit->text);
	free(unit->options);
	words_clear(&unit->paths);
	words_clear(&unit->names);
	words_clear(&unit->contents);
	free(unit);
}
