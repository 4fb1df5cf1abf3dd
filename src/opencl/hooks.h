/* The calls that the layer takes over: name, result, parameters, arguments. */
#pragma once

#include "opencl/layer.h"

typedef void(CL_CALLBACK *program_callback)(cl_program, void *);

/* clang-format off */
#define FOR_EACH_HOOK(X) \
	X(clCreateProgramWithSource, cl_program, \
	  (cl_context context, cl_uint count, const char **strings, const size_t *lengths, \
	   cl_int *error), (context, count, strings, lengths, error)) \
	X(clRetainProgram, cl_int, (cl_program handle), (handle)) \
	X(clReleaseProgram, cl_int, (cl_program handle), (handle)) \
	X(clBuildProgram, cl_int, \
	  (cl_program handle, cl_uint count, const cl_device_id *devices, const char *options, \
	   program_callback notify, void *user), (handle, count, devices, options, notify, user)) \
	X(clCompileProgram, cl_int, \
	  (cl_program handle, cl_uint count, const cl_device_id *devices, const char *options, \
	   cl_uint header_count, const cl_program *headers, const char **names, \
	   program_callback notify, void *user), \
	  (handle, count, devices, options, header_count, headers, names, notify, user)) \
	X(clLinkProgram, cl_program, \
	  (cl_context context, cl_uint count, const cl_device_id *devices, const char *options, \
	   cl_uint input_count, const cl_program *inputs, program_callback notify, void *user, \
	   cl_int *error), \
	  (context, count, devices, options, input_count, inputs, notify, user, error)) \
	X(clCreateKernel, cl_kernel, (cl_program program, const char *name, cl_int *error), \
	  (program, name, error)) \
	X(clCreateKernelsInProgram, cl_int, \
	  (cl_program program, cl_uint room, cl_kernel *out, cl_uint *count), \
	  (program, room, out, count)) \
	X(clCloneKernel, cl_kernel, (cl_kernel handle, cl_int *error), (handle, error)) \
	X(clRetainKernel, cl_int, (cl_kernel handle), (handle)) \
	X(clReleaseKernel, cl_int, (cl_kernel handle), (handle)) \
	X(clSetKernelArg, cl_int, (cl_kernel handle, cl_uint index, size_t size, const void *value), \
	  (handle, index, size, value)) \
	X(clSetKernelArgSVMPointer, cl_int, (cl_kernel handle, cl_uint index, const void *pointer), \
	  (handle, index, pointer)) \
	X(clSetKernelExecInfo, cl_int, \
	  (cl_kernel handle, cl_kernel_exec_info name, size_t size, const void *value), \
	  (handle, name, size, value)) \
	X(clGetExtensionFunctionAddressForPlatform, void *, \
	  (cl_platform_id platform, const char *name), (platform, name)) \
	X(clCreateCommandQueue, cl_command_queue, \
	  (cl_context context, cl_device_id device, cl_command_queue_properties bits, \
	   cl_int *error), (context, device, bits, error)) \
	X(clCreateCommandQueueWithProperties, cl_command_queue, \
	  (cl_context context, cl_device_id device, const cl_queue_properties *list, \
	   cl_int *error), (context, device, list, error)) \
	X(clGetCommandQueueInfo, cl_int, \
	  (cl_command_queue handle, cl_command_queue_info name, size_t room, void *out, \
	   size_t *size), (handle, name, room, out, size)) \
	X(clGetEventProfilingInfo, cl_int, \
	  (cl_event event, cl_profiling_info name, size_t room, void *out, size_t *size), \
	  (event, name, room, out, size)) \
	X(clEnqueueNDRangeKernel, cl_int, \
	  (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, \
	   const size_t *global, const size_t *local, cl_uint wait_count, const cl_event *waits, \
	   cl_event *event), \
	  (queue, kernel, dimensions, offset, global, local, wait_count, waits, event)) \
	X(clEnqueueTask, cl_int, \
	  (cl_command_queue queue, cl_kernel kernel, cl_uint wait_count, const cl_event *waits, \
	   cl_event *event), (queue, kernel, wait_count, waits, event)) \
	X(clFinish, cl_int, (cl_command_queue queue), (queue)) \
	X(clWaitForEvents, cl_int, (cl_uint count, const cl_event *events), (count, events))

/* The other calls that the layer makes. */
#define FOR_EACH_CALL(X) \
	X(clCreateBuffer) X(clEnqueueReadBuffer) \
	X(clGetDeviceInfo) X(clGetEventInfo) X(clGetKernelInfo) X(clGetPlatformIDs) \
	X(clGetPlatformInfo) X(clGetProgramBuildInfo) X(clGetProgramInfo) \
	X(clReleaseCommandQueue) X(clReleaseEvent) X(clReleaseMemObject) X(clRetainEvent)
/* clang-format on */

#define DECLARE_HOOK(name, result, parameters, arguments) result hook_##name parameters;
FOR_EACH_HOOK(DECLARE_HOOK)
#undef DECLARE_HOOK
