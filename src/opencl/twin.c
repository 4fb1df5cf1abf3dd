#include "opencl/twin.h"

#include <dlfcn.h>
#include <stdio.h>

#include "opencl/clock.h"
#include "opencl/manifest.h"
#include "runtime.h"

static void
add_instrumenter(struct words *command)
{
	Dl_info self;
	const char *slash = dladdr(&settings, &self) ? strrchr(self.dli_fname, '/') : NULL;

	words_add_format(command, "%.*sperfquery-instrument",
			 slash ? (int)(slash - self.dli_fname) + 1 : 0,
			 slash ? self.dli_fname : "");
}

/* Puts each unit's instrumented text in @texts. */
static bool
instrument(struct twin *twin, const struct device_clock *clock, struct workspace *workspace,
	   struct words *texts)
{
	char *selection = selection_format(&settings.selection), *manifest = NULL, name[32];
	struct words command = { 0 };
	bool succeeded = true;

	add_instrumenter(&command);
	words_add(&command, selection);
	words_add(&command, clock->takes_asm	 ? "x86-asm"
			    : clock->is_x86	 ? "x86"
			    : clock->takes_turns ? "turns"
						 : "parallel");
	for (size_t i = 0; succeeded && i < twin->units.count; i++) {
		snprintf(name, sizeof(name), "%zu.cl", i);
		succeeded = workspace_write(workspace, name, twin->units.items[i]->text);
		words_add_format(&command, "%s/%s", workspace->folder, name);
		words_add(&command, twin->units.items[i]->standard);
	}
	succeeded = succeeded && workspace_run(workspace, &command, "", &manifest) &&
		    manifest_read(twin, manifest, clock->takes_turns);
	for (size_t i = 0; succeeded && i < twin->units.count; i++) {
		snprintf(name, sizeof(name), "%zu.cl", i);

		char *text = workspace_read(workspace, name);
		texts->is_incomplete |= !text;
		words_add_format(texts, "#define PERFQUERY_CLOCK_%s\n%s%s", clock->name,
				 RUNTIME_SOURCE, text ? text : "");
		free(text);
	}
	words_clear(&command);
	free(selection);
	free(manifest);
	return succeeded && (!texts->is_incomplete || refuse(twin->reason, "out of memory"));
}

/* Returns @program, or if the step failed, NULL with the reason set. */
static cl_program
check(struct twin *twin, cl_program program, cl_int error)
{
	if (!error)
		return program;

	char *log = program ? info_string(clGetProgramBuildInfo, program, twin->device,
					  CL_PROGRAM_BUILD_LOG)
			    : NULL;
	reason_from_log(twin->reason, "the driver refused the instrumented source: ", log);
	free(log);
	if (program)
		next.clReleaseProgram(program);
	return NULL;
}

static cl_program
compile(struct twin *twin, cl_context context, const char *text, const char *options)
{
	cl_int error;
	cl_program program = next.clCreateProgramWithSource(context, 1, &text, NULL, &error);

	if (!error && twin->is_linked)
		error = next.clCompileProgram(program, 1, &twin->device, options, 0, NULL, NULL,
					      NULL, NULL);
	else if (!error)
		error = next.clBuildProgram(program, 1, &twin->device, options, NULL, NULL);
	return check(twin, program, error);
}

static cl_program
compile_and_link(struct twin *twin, cl_context context, const struct words *texts,
		 const char *options)
{
	cl_program *objects = calloc(texts->count + 1, sizeof(cl_program)), program = NULL;
	cl_uint count = 0;
	cl_int error;

	if (!objects)
		return check(twin, NULL, CL_OUT_OF_HOST_MEMORY);
	while (count < texts->count &&
	       (objects[count] = compile(twin, context, texts->items[count],
					 twin->units.items[count]->options)))
		count++;
	if (count == texts->count) {
		program = next.clLinkProgram(context, 1, &twin->device, options, count, objects,
					     NULL, NULL, &error);
		program = check(twin, program, error);
	}
	while (count)
		next.clReleaseProgram(objects[--count]);
	free(objects);
	return program;
}

bool
twin_build(struct twin *twin, cl_context context, const char *link_options)
{
	struct workspace workspace;
	struct words texts = { 0 };

	if (twin->program || *twin->reason)
		return twin->program;

	const struct device_clock *clock = clock_of_device(twin->device);
	if (!clock)
		return refuse(twin->reason, "the device has no clock that a kernel can read");
	if (!workspace_open(&workspace, twin->reason))
		return false;
	if (instrument(twin, clock, &workspace, &texts) && texts.count)
		twin->program = twin->is_linked
					? compile_and_link(twin, context, &texts, link_options)
					: compile(twin, context, texts.items[0],
						  twin->units.items[0]->options);
	workspace_close(&workspace);
	words_clear(&texts);
	return twin->program;
}

void
twin_clear(struct twin *twin)
{
	if (twin->program)
		next.clReleaseProgram(twin->program);
	array_for_each(unit, &twin->units)
		unit_release(*unit);
	free(twin->units.items);
	free(twin->profiles.items);
}
