/*
 * opencl-ending WAIT END
 *
 * Launches a kernel 20 times, learns in the way WAIT that the launches are done, and ends in the
 * way END. It fails if an event does not answer as that of a kernel must.
 */
#define CL_ENABLE_BETA_EXTENSIONS
#include <CL/cl_ext.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "util/util.h"

#define LAUNCHES 20
#define ITEMS 16384

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

#define EXTENSION(name)                                                                            \
	(__extension__(__typeof__(&(name)))                                                        \
		 clGetExtensionFunctionAddressForPlatform(platform, #name))

static const char *way, *end;
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;
static cl_uint values[ITEMS];
static const size_t origin[3], region[3] = { 1, 1, 1 };

static void
fail(const char *condition)
{
	fprintf(stderr, "not so: %s\n", condition);
	_exit(EXIT_FAILURE);
}

static bool
is(const char *name)
{
	return strcmp(way, name) == 0;
}

static void
finish(void)
{
	while (strcmp(end, "stay") == 0 && access("done", F_OK))
		usleep(20000);
	if (strcmp(end, "exit") == 0)
		exit(EXIT_SUCCESS);
	if (strcmp(end, "_exit") == 0)
		_exit(EXIT_SUCCESS);
	if (strcmp(end, "exec") == 0)
		execlp("true", "true", NULL);
	signal(SIGINT, SIG_DFL);
	raise(strcmp(end, "interrupt") == 0 ? SIGINT : SIGKILL);
}

static cl_command_queue
create_queue(cl_command_queue_properties more)
{
	return clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE | more, NULL);
}

static cl_event
launch(cl_command_queue on, cl_event after)
{
	cl_event event;

	REQUIRE(!clEnqueueNDRangeKernel(on, kernel, 1, NULL, &(size_t){ ITEMS }, NULL,
					after != NULL, after ? &after : NULL, &event));
	return event;
}

static cl_int
ask(cl_event event, cl_event_info name)
{
	cl_int answer;

	REQUIRE(!clGetEventInfo(event, name, sizeof(answer), &answer, NULL));
	return answer;
}

static bool
has_ended(cl_event event)
{
	return !clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(cl_ulong),
					&(cl_ulong){ 0 }, NULL);
}

static void CL_CALLBACK
note_running(cl_event event, cl_int status, void *expected)
{
	REQUIRE(event == expected);
	values[0] = 1;
}

static void CL_CALLBACK
finish_in_callback(cl_event event, cl_int status, void *expected)
{
	REQUIRE(event == expected && status == CL_COMPLETE && values[0] == 1);
	REQUIRE(ask(event, CL_EVENT_COMMAND_TYPE) == CL_COMMAND_NDRANGE_KERNEL);
	finish();
}

static bool
wait_with_buffer(void)
{
	if (is("read"))
		return !clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, values, 0, NULL, NULL);
	if (is("write"))
		return !clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, values, 0, NULL, NULL);
	if (is("read-rect"))
		return !clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin, origin, region, 0,
						0, 0, 0, values, 0, NULL, NULL);
	if (is("write-rect"))
		return !clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, origin, origin, region, 0,
						 0, 0, 0, values, 0, NULL, NULL);
	return is("map") &&
	       clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, NULL);
}

static bool
wait_with_image(void)
{
	const cl_image_format format = { CL_RGBA, CL_UNORM_INT8 };
	const cl_image_desc shape = { CL_MEM_OBJECT_IMAGE2D, 1, 1 };
	cl_mem image = clCreateImage(context, 0, &format, &shape, NULL, NULL);

	if (is("read-image"))
		return !clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, values, 0,
					   NULL, NULL);
	if (is("write-image"))
		return !clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, values, 0,
					    NULL, NULL);
	return is("map-image") &&
	       clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, origin, region, &(size_t){ 0 },
				 NULL, 0, NULL, NULL, NULL);
}

static bool
wait_with_shared_memory(void)
{
	void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4, 0);
	__typeof__(&clEnqueueSVMMemcpy) copy = clEnqueueSVMMemcpy;

	if (is("map-svm"))
		return !clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 4, 0, NULL, NULL);
	if (is("copy-usm"))
		*(void **)&copy =
			clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueMemcpyINTEL");
	return !copy(queue, CL_TRUE, shared, values, 4, 0, NULL, NULL);
}

/* Twice three more launches. */
static void
run_command_buffer(void)
{
	cl_command_buffer_khr commands = EXTENSION(clCreateCommandBufferKHR)(1, &queue, NULL, NULL);

	for (int i = 0; i < 3; i++)
		REQUIRE(!EXTENSION(clCommandNDRangeKernelKHR)(commands, NULL, NULL, kernel, 1, NULL,
							      region, region, 0, NULL, NULL, NULL));
	REQUIRE(!EXTENSION(clFinalizeCommandBufferKHR)(commands));
	for (int i = 0; i < 2; i++) {
		REQUIRE(!EXTENSION(clEnqueueCommandBufferKHR)(0, NULL, commands, 0, NULL, NULL));
		REQUIRE(!clFinish(queue));
	}
}

static void
wait_for(cl_event last)
{
	if (is("finish")) {
		REQUIRE(!clFinish(queue));
	} else if (is("event") || strstr(way, "stuck")) {
		REQUIRE(!clWaitForEvents(1, &last));
	} else if (is("poll")) {
		while (ask(last, CL_EVENT_COMMAND_EXECUTION_STATUS) != CL_COMPLETE)
			usleep(10);
	} else if (is("poll-times")) {
		while (!has_ended(last))
			usleep(10);
	} else if (is("callback")) {
		for (;;)
			pause();
	} else if (is("command-buffer")) {
		run_command_buffer();
	} else if (is("other-queue")) {
		REQUIRE(!clEnqueueReadBuffer(create_queue(0), buffer, CL_TRUE, 0, 4, values, 1,
					     &last, NULL));
	} else if (strstr(way, "image")) {
		REQUIRE(wait_with_image());
	} else if (strstr(way, "-svm") || strstr(way, "-usm")) {
		REQUIRE(wait_with_shared_memory());
	} else {
		REQUIRE(wait_with_buffer());
	}
}

static void
set_up(void)
{
	const char *source = "kernel void k(global uint *out)\n{\nout[get_global_id(0)]++;\n}";

	REQUIRE(!clGetPlatformIDs(1, &platform, NULL));
	REQUIRE(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	queue = create_queue(is("stuck-out-of-order") ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
	buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(values), values, NULL);

	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	REQUIRE(!clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	kernel = clCreateKernel(program, "k", NULL);
	REQUIRE(!clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
}

int
main(int argc, char **argv)
{
	REQUIRE(argc == 3);
	way = argv[1];
	end = argv[2];
	set_up();

	/* A launch that the driver refuses is not a missing one. */
	REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, region, NULL, 0, NULL, NULL));

	/* 30 more that never run, ahead of those that do. */
	if (strstr(way, "stuck")) {
		cl_command_queue other = is("stuck-queue") ? create_queue(0) : queue;
		cl_event never = clCreateUserEvent(context, NULL);

		for (int i = 0; i < 30; i++)
			launch(other, never);
	}

	/* None starts until all are enqueued, so that only the wait can find them finished. */
	cl_event gate = clCreateUserEvent(context, NULL), last = gate;
	for (int i = 0; i < LAUNCHES; i++)
		last = launch(queue, last);
	REQUIRE(ask(last, CL_EVENT_COMMAND_TYPE) == CL_COMMAND_NDRANGE_KERNEL && !has_ended(last));
	if (is("none"))
		finish();
	if (is("callback")) {
		REQUIRE(!clSetEventCallback(last, CL_RUNNING, note_running, last));
		REQUIRE(!clSetEventCallback(last, CL_COMPLETE, finish_in_callback, last));
		clReleaseEvent(last);
	}
	clSetUserEventStatus(gate, CL_COMPLETE);
	clFlush(queue);
	wait_for(last);
	finish();
}
