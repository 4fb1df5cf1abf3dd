/*
 * An ordinary OpenCL program. It runs KERNEL(global uint *out, int n) from the files named, which
 * are compiled apart and linked if there are several, and prints all that it can see as JSON.
 */
#include <CL/cl.h>
#include <stdio.h>
#include <unistd.h>

#include "opencl/files.h"
#include "util/util.h"

#define MAX_PARTS 8

static struct {
	const char *kernel, *build, *rebuild, *header;
	size_t global[2], local[2], offset[2];
	int n, launches, queues;
	bool from_binary, clones, notifies, prints_cpu_time;
	cl_command_queue_properties properties;
} options = { "k", .global = { 64, 1 }, .local = { 0, 1 }, .n = 10, .launches = 1, .queues = 1 };

static cl_context context;
static cl_device_id device;
static cl_int error;

#define CHECK(call) ((call), check(#call))

static void
check(const char *call)
{
	if (!error)
		return;
	fprintf(stderr, "%s: error %d\n", call, error);
	exit(EXIT_FAILURE);
}

static void
print_text(const char *name, const char *text)
{
	printf("\"%s\": \"", name);
	for (; *text; text++)
		printf(*text < ' ' || *text == '"' || *text == '\\' ? "\\u%04x" : "%c",
		       (unsigned char)*text);
	printf("\", ");
}

static cl_program
load(const char *path)
{
	char *text = file_read(path);
	cl_program program;

	CHECK(program = clCreateProgramWithSource(context, 1, (const char **)&text, NULL, &error));
	free(text);
	return program;
}

static cl_program
link_parts(char **paths, cl_uint count)
{
	cl_program parts[MAX_PARTS], program, header = options.header ? load(options.header) : NULL;
	const char *name = "embedded/header.h";

	for (cl_uint i = 0; i < count; i++) {
		parts[i] = load(paths[i]);
		CHECK(error = clCompileProgram(parts[i], 0, NULL, options.build, header != NULL,
					       header ? &header : NULL, header ? &name : NULL, NULL,
					       NULL));
	}
	CHECK(program = clLinkProgram(context, 0, NULL, NULL, count, parts, NULL, NULL, &error));
	for (cl_uint i = 0; i < count; i++)
		clReleaseProgram(parts[i]);
	return program;
}

static cl_program
reload_as_binary(cl_program program)
{
	size_t size;

	clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, NULL);

	unsigned char *binary = malloc(size);
	clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL);
	clReleaseProgram(program);
	CHECK(program = clCreateProgramWithBinary(context, 1, &device, &size,
						  (const unsigned char **)&binary, NULL, &error));
	CHECK(error = clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	free(binary);
	return program;
}

static void
ignore_build(cl_program program, void *user)
{
}

static cl_program
build(const char *path)
{
	static char text[1 << 16];
	cl_program program = load(path);

	error = clBuildProgram(program, 0, NULL, options.build,
			       options.notifies ? ignore_build : NULL, NULL);
	clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof(text), text, NULL);
	print_text("source", text);
	clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof(text), text, NULL);
	print_text("log", text);
	check(text);
	/* The driver refuses this, since the program has a kernel by then. */
	if (options.rebuild && clCreateKernel(program, "other", NULL))
		clBuildProgram(program, 0, NULL, options.rebuild, ignore_build, NULL);
	return options.from_binary ? reload_as_binary(program) : program;
}

/* Each launch waits for the one before, on whichever queue that was. */
static void
launch_all(cl_kernel kernel, const cl_command_queue *queues)
{
	cl_event event = NULL;

	printf("\"times_ns\": [");
	for (int i = 0; i < options.launches; i++) {
		cl_event before = event;
		cl_ulong start, end;
		clock_t cpu_start = clock();

		CHECK(error = clEnqueueNDRangeKernel(
			      queues[i % options.queues], kernel, 2, options.offset, options.global,
			      options.local[0] ? options.local : NULL, before != NULL,
			      before ? &before : NULL, &event));
		CHECK(error = clWaitForEvents(1, &event));
		if (before)
			clReleaseEvent(before);
		printf(i ? ", " : "");
		if (options.prints_cpu_time)
			printf("%.0f", 1e9 * (double)(clock() - cpu_start) / CLOCKS_PER_SEC);
		else if (clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start),
						 &start, NULL) ||
			 clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end,
						 NULL))
			printf("null");
		else
			printf("%ju", (uintmax_t)(end - start));
	}
	printf("], ");
}

static void
run(cl_kernel kernel)
{
	size_t count = (options.global[0] + options.offset[0]) * options.global[1];
	cl_uint *out = calloc(count, sizeof(*out)), digest = 0, argument_count;
	cl_command_queue queues[MAX_PARTS] = { NULL };
	cl_command_queue_properties properties;
	cl_mem buffer;

	for (int i = 0; i < options.queues; i++) {
		const cl_queue_properties list[] = { CL_QUEUE_PROPERTIES, options.properties, 0 };

		CHECK(queues[i] = i % 2 ? clCreateCommandQueue(context, device, options.properties,
							       &error)
					: clCreateCommandQueueWithProperties(context, device, list,
									     &error));
	}
	CHECK(buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof(*out), out,
				      &error));
	CHECK(error = clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
	CHECK(error = clSetKernelArg(kernel, 1, sizeof(options.n), &options.n));
	if (options.clones)
		CHECK(kernel = clCloneKernel(kernel, &error));
	launch_all(kernel, queues);
	CHECK(error = clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, count * sizeof(*out), out,
					  0, NULL, NULL));

	for (size_t i = 0; i < count; i++)
		digest = digest * 31 + out[i];
	clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof(argument_count), &argument_count, NULL);
	clGetCommandQueueInfo(queues[0], CL_QUEUE_PROPERTIES, sizeof(properties), &properties,
			      NULL);
	printf("\"first\": %u, \"digest\": %u, \"arguments\": %u, \"queue_properties\": %u}\n",
	       out[0], digest, argument_count, (unsigned int)properties);
	clReleaseKernel(kernel);
	clReleaseMemObject(buffer);
	for (int i = 0; i < options.queues; i++)
		clReleaseCommandQueue(queues[i]);
	free(out);
}

static void
read_option(int letter, const char *value)
{
	int number = value ? (int)strtol(value, NULL, 10) : 0;

	switch (letter) {
	case 'k':
		options.kernel = value;
		break;
	case 'o':
		options.build = value;
		break;
	case 'R':
		options.rebuild = value;
		break;
	case 'H':
		options.header = value;
		break;
	case 'x':
		options.global[0] = (size_t)number;
		break;
	case 'y':
		options.global[1] = (size_t)number;
		break;
	case 'l':
		options.local[0] = (size_t)number;
		break;
	case 'f':
		options.offset[0] = (size_t)number;
		break;
	case 'n':
		options.n = number;
		break;
	case 'r':
		options.launches = number;
		break;
	case 'q':
		options.queues = MAX(MIN(number, MAX_PARTS), 1);
		break;
	case 'b':
		options.from_binary = true;
		break;
	case 'c':
		options.clones = true;
		break;
	case 'N':
		options.notifies = true;
		break;
	case 'p':
		options.properties |= CL_QUEUE_PROFILING_ENABLE;
		break;
	case 't':
		options.prints_cpu_time = true;
		break;
	case 'u':
		options.properties |= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
		break;
	default:
		exit(2);
	}
}

int
main(int argc, char **argv)
{
	cl_platform_id platform;
	cl_kernel kernel;

	for (int letter; (letter = getopt(argc, argv, "k:o:R:H:x:y:l:f:n:r:q:bcNptu")) != -1;)
		read_option(letter, optarg);

	cl_uint count = (cl_uint)MIN(argc - optind, MAX_PARTS);
	CHECK(error = clGetPlatformIDs(1, &platform, NULL));
	CHECK(error = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, &error));
	printf("{");

	cl_program program = count > 1 ? link_parts(argv + optind, count) : build(argv[optind]);
	CHECK(kernel = clCreateKernel(program, options.kernel, &error));
	clReleaseProgram(program);
	run(kernel);
	clReleaseContext(context);
	return EXIT_SUCCESS;
}
