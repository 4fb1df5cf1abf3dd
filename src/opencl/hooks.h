/* The calls that the layer takes over: name, result, parameters, arguments. */
#pragma once

#include "opencl/layer.h"

typedef void(CL_CALLBACK *program_callback)(cl_program, void *);
typedef void(CL_CALLBACK *event_callback)(cl_event, cl_int, void *);

/* clang-format off */
/* These wait for the device if `blocks` is set. */
#define FOR_EACH_TRANSFER(X) \
	X(clEnqueueReadBuffer, cl_int, \
	  (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, \
	   void *to, cl_uint wait_count, const cl_event *waits, cl_event *event), \
	  (queue, buffer, blocks, offset, size, to, wait_count, waits, event)) \
	X(clEnqueueWriteBuffer, cl_int, \
	  (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, \
	   const void *from, cl_uint wait_count, const cl_event *waits, cl_event *event), \
	  (queue, buffer, blocks, offset, size, from, wait_count, waits, event)) \
	X(clEnqueueReadBufferRect, cl_int, \
	  (cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin, \
	   const size_t *host_origin, const size_t *region, size_t row, size_t slice, \
	   size_t host_row, size_t host_slice, void *to, cl_uint wait_count, \
	   const cl_event *waits, cl_event *event), \
	  (queue, buffer, blocks, origin, host_origin, region, row, slice, host_row, host_slice, \
	   to, wait_count, waits, event)) \
	X(clEnqueueWriteBufferRect, cl_int, \
	  (cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin, \
	   const size_t *host_origin, const size_t *region, size_t row, size_t slice, \
	   size_t host_row, size_t host_slice, const void *from, cl_uint wait_count, \
	   const cl_event *waits, cl_event *event), \
	  (queue, buffer, blocks, origin, host_origin, region, row, slice, host_row, host_slice, \
	   from, wait_count, waits, event)) \
	X(clEnqueueReadImage, cl_int, \
	  (cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin, \
	   const size_t *region, size_t row, size_t slice, void *to, cl_uint wait_count, \
	   const cl_event *waits, cl_event *event), \
	  (queue, image, blocks, origin, region, row, slice, to, wait_count, waits, event)) \
	X(clEnqueueWriteImage, cl_int, \
	  (cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin, \
	   const size_t *region, size_t row, size_t slice, const void *from, cl_uint wait_count, \
	   const cl_event *waits, cl_event *event), \
	  (queue, image, blocks, origin, region, row, slice, from, wait_count, waits, event)) \
	X(clEnqueueMapBuffer, void *, \
	  (cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, \
	   size_t offset, size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event, \
	   cl_int *error), \
	  (queue, buffer, blocks, flags, offset, size, wait_count, waits, event, error)) \
	X(clEnqueueMapImage, void *, \
	  (cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags, \
	   const size_t *origin, const size_t *region, size_t *row, size_t *slice, \
	   cl_uint wait_count, const cl_event *waits, cl_event *event, cl_int *error), \
	  (queue, image, blocks, flags, origin, region, row, slice, wait_count, waits, event, \
	   error)) \
	X(clEnqueueSVMMemcpy, cl_int, \
	  (cl_command_queue queue, cl_bool blocks, void *to, const void *from, size_t size, \
	   cl_uint wait_count, const cl_event *waits, cl_event *event), \
	  (queue, blocks, to, from, size, wait_count, waits, event)) \
	X(clEnqueueSVMMap, cl_int, \
	  (cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void *pointer, size_t size, \
	   cl_uint wait_count, const cl_event *waits, cl_event *event), \
	  (queue, blocks, flags, pointer, size, wait_count, waits, event))

#define FOR_EACH_HOOK(X) \
	FOR_EACH_TRANSFER(X) \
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
	X(clRetainEvent, cl_int, (cl_event event), (event)) \
	X(clReleaseEvent, cl_int, (cl_event event), (event)) \
	X(clSetEventCallback, cl_int, \
	  (cl_event event, cl_int status, event_callback notify, void *user), \
	  (event, status, notify, user)) \
	X(clGetEventInfo, cl_int, \
	  (cl_event event, cl_event_info name, size_t room, void *out, size_t *size), \
	  (event, name, room, out, size)) \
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
	X(clCreateBuffer) X(clFlush) X(clGetDeviceInfo) X(clGetKernelInfo) X(clGetPlatformIDs) \
	X(clGetPlatformInfo) X(clGetProgramBuildInfo) X(clGetProgramInfo) \
	X(clReleaseCommandQueue) X(clReleaseMemObject)
/* clang-format on */

#define DECLARE_HOOK(name, result, parameters, arguments) result hook_##name parameters;
FOR_EACH_HOOK(DECLARE_HOOK)
#undef DECLARE_HOOK
