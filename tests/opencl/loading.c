/*
 * opencl-loading LOADER...
 * opencl-loading --layer LAYER
 *
 * Opens each loader in turn, runs a kernel through it, prints the result and closes the loader. Or
 * it starts and ends a layer as Khronos's loader does, and runs the kernel through that.
 */
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdio.h>

#include "util/util.h"

static void
run_kernel(const cl_icd_dispatch *cl, cl_platform_id platform)
{
	const char *source = "kernel void k(global int *out)\n{\n*out = 7;\n}";
	const size_t one = 1;
	cl_device_id device;
	int result = 0;

	cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);

	cl_context context = cl->clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = cl->clCreateCommandQueue(context, device, 0, NULL);
	cl_mem buffer = cl->clCreateBuffer(context, 0, sizeof(result), NULL, NULL);
	cl_program program = cl->clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	cl->clBuildProgram(program, 0, NULL, NULL, NULL, NULL);

	cl_kernel kernel = cl->clCreateKernel(program, "k", NULL);
	cl->clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
	cl->clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
	cl->clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(result), &result, 0, NULL, NULL);
	printf("%d\n", result);

	/* Left for the layer to find at exit. */
	cl->clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 1,
				   &(cl_event){ cl->clCreateUserEvent(context, NULL) }, NULL);
}

/* As the dynamic linker binds a plug-in's calls: what is preloaded comes first. */
static void
find(void *library, void *entry, const char *name)
{
	void *address = getenv("AS_PLUG_IN") ? dlsym(RTLD_DEFAULT, name) : NULL;

	if (!address)
		address = dlsym(library, name);
	if (!address) {
		fprintf(stderr, "no %s\n", name);
		exit(EXIT_FAILURE);
	}
	memcpy(entry, &address, sizeof(address));
}

static cl_platform_id
open_loader(void *library, cl_icd_dispatch *cl)
{
	cl_platform_id platform = NULL;

#define FIND(name) find(library, &cl->name, #name)
	FIND(clGetPlatformIDs);
	FIND(clGetDeviceIDs);
	FIND(clCreateContext);
	FIND(clCreateCommandQueue);
	FIND(clCreateBuffer);
	FIND(clCreateProgramWithSource);
	FIND(clBuildProgram);
	FIND(clCreateKernel);
	FIND(clSetKernelArg);
	FIND(clEnqueueNDRangeKernel);
	FIND(clEnqueueReadBuffer);
	FIND(clCreateUserEvent);
	cl->clGetPlatformIDs(1, &platform, NULL);
	return platform;
}

static int
run_through_layer(const char *path)
{
	cl_int (*begin)(cl_uint, const cl_icd_dispatch *, cl_uint *, const cl_icd_dispatch **,
			const cl_properties *);
	cl_int (*end)(void);
	void *layer = dlopen(path, RTLD_NOW);
	const cl_icd_dispatch *above;
	cl_icd_dispatch loader;
	cl_uint count;

	find(layer, &begin, "clInitLayerWithProperties");
	find(layer, &end, "clDeinitLayer");

	/* Every object begins with its driver's table of calls. */
	cl_platform_id platform = open_loader(dlopen("libOpenCL.so.1", RTLD_NOW), &loader);
	if (begin(sizeof(loader) / sizeof(void *), *(cl_icd_dispatch **)platform, &count, &above,
		  NULL))
		return EXIT_FAILURE;
	run_kernel(above, platform);
	if (end())
		return EXIT_FAILURE;
	puts("ended");
	return dlclose(layer);
}

int
main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "--layer") == 0)
		return run_through_layer(argv[2]);
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		cl_icd_dispatch cl;
		cl_platform_id platform = open_loader(library, &cl);

		run_kernel(&cl, platform);
		dlclose(library);
	}
	return EXIT_SUCCESS;
}
