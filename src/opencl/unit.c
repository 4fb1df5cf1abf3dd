#include "opencl/unit.h"

#include <stdio.h>

#include "opencl/files.h"
#include "opencl/macros.h"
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
			if (word[1] == 'D')
				words_add_format(&work->macros.directives, "define %s", value);
		} else if (strcmp(word, "-Werror") != 0) {
			words_add(&rest, word);
		}
		if (strncmp(word, "-cl-std=", strlen("-cl-std=")) == 0)
			snprintf(work->unit->standard, sizeof(work->unit->standard), "%s", word);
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

static void
add_included_files(struct preprocessing *work)
{
	struct words *paths = &work->unit->paths;
	size_t hidden = strlen(work->header_folder);

	for (const char *at = work->unit->text; at && (at = strstr(at, "\n#line "));) {
		at += 1 + strcspn(at + 1, "\"\n");
		if (*at != '"' || at[1] == '<' ||
		    !words_add_new(paths, at + 1, strcspn(at + 1, "\"\n")))
			continue;

		const char *path = paths->items[paths->count - 1];
		add_file(work, strncmp(path, work->header_folder, hidden) ? path : path + hidden,
			 file_read(path));
	}
}

static bool
run_preprocessor(struct preprocessing *work)
{
	struct words command = { .is_incomplete = work->macros.options.is_incomplete };

	/* As plain C with nothing predefined, so that OpenCL's own macros are left to the driver.
	 */
	words_add(&command, CLANG_PROGRAM);
	words_split(&command, "-cc1 -E -x c -std=c99 -undef -w -fuse-line-directives");
	words_add_format(&command, "-I%s", work->header_folder);
	array_for_each(option, &work->macros.options)
		words_add(&command, *option);
	array_for_each(option, &work->options)
		words_add(&command, *option);
	words_split(&command, "-I. -");

	free(work->unit->text);
	work->unit->text = NULL;
	bool succeeded = workspace_run(&work->workspace, &command, work->unit->contents.items[0],
				       &work->unit->text);
	words_clear(&command);
	return succeeded;
}

/* A header's conditions are known only once it has been included, so this may take some rounds. */
static bool
preprocess(struct preprocessing *work, cl_program program, cl_device_id device)
{
	struct unit *unit = work->unit;
	char *reason = work->workspace.reason;
	cl_context context = NULL;
	bool succeeded;

	next.clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof(cl_context), &context, NULL);
	words_add(&unit->paths, "<stdin>");
	add_file(work, "<source>", info_string(clGetProgramInfo, program, CL_PROGRAM_SOURCE));
	do {
		if (!unit->paths.count || !unit->contents.count)
			return refuse(reason, "out of memory");
		if (!macros_ask(&work->macros, context, device, unit->options, reason))
			return false;
		succeeded = run_preprocessor(work);
		add_included_files(work);
	} while (work->macros.asked_count < work->macros.tested.count);

	if (unit->paths.is_incomplete || unit->names.is_incomplete || unit->contents.is_incomplete)
		return refuse(reason, "out of memory");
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
