/*
 * A layer that goes below perfquery's and makes PoCL look like another device.
 *
 *   DISGUISE          "intel", "kernel-clock", "itself", or else a device with no clock
 *   DISGUISE_PREFIX   text to put ahead of instrumented source, such as a clock's definition
 *   DISGUISE_FOLDER   where to leave that source, as twin.cl
 */
#include <CL/cl_layer.h>

#include "opencl/files.h"
#include "util/util.h"

#define KERNEL_CLOCK_CAPABILITIES 0x1076

static cl_icd_dispatch below, above;

static cl_int
answer(const void *value, size_t size, void *out, size_t *size_out)
{
	if (out)
		memcpy(out, value, size);
	if (size_out)
		*size_out = size;
	return CL_SUCCESS;
}

static bool
is(const char *name)
{
	const char *disguise = getenv("DISGUISE");

	return disguise && strcmp(disguise, name) == 0;
}

static cl_int
get_device_info(cl_device_id device, cl_device_info name, size_t room, void *out, size_t *size)
{
	if (name == CL_DEVICE_TYPE)
		return answer(&(cl_device_type){ CL_DEVICE_TYPE_GPU }, sizeof(cl_device_type), out,
			      size);
	if (name == CL_DEVICE_VENDOR_ID)
		return answer(&(cl_uint){ is("intel") ? 0x8086 : 0x1234 }, sizeof(cl_uint), out,
			      size);
	if (name == CL_DEVICE_EXTENSIONS && is("kernel-clock"))
		return answer("cl_khr_kernel_clock", sizeof("cl_khr_kernel_clock"), out, size);
	if (name == KERNEL_CLOCK_CAPABILITIES && is("kernel-clock"))
		return answer(&(cl_bitfield){ 1 }, sizeof(cl_bitfield), out, size);
	return below.clGetDeviceInfo(device, name, room, out, size);
}

static cl_program
create_program(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
	       cl_int *error)
{
	const char *parts[] = { getenv("DISGUISE_PREFIX"), strings[0] };
	const char *folder = getenv("DISGUISE_FOLDER");
	bool is_twin = !lengths && strstr(strings[0], "perfquery_clock");

	if (is_twin && folder)
		file_write(folder, "twin.cl", strings[0]);
	if (is_twin && parts[0])
		return below.clCreateProgramWithSource(context, 2, parts, NULL, error);
	return below.clCreateProgramWithSource(context, count, strings, lengths, error);
}

/* Intel's copy of unified memory has the arguments of the standard one. */
static void *
get_extension(cl_platform_id platform, const char *name)
{
	void *address = below.clGetExtensionFunctionAddressForPlatform(platform, name);

	if (strcmp(name, "clEnqueueMemcpyINTEL") == 0)
		memcpy(&address, &below.clEnqueueSVMMemcpy, sizeof(address));
	return address;
}

EXPORT cl_int
clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
	       size_t *param_value_size_ret)
{
	if (param_name != CL_LAYER_API_VERSION)
		return CL_INVALID_VALUE;
	return answer(&(cl_uint){ CL_LAYER_API_VERSION_100 }, sizeof(cl_uint), param_value,
		      param_value_size_ret);
}

EXPORT cl_int
clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
	    const cl_icd_dispatch **layer_dispatch_ret)
{
	*num_entries_ret = MIN(num_entries, sizeof(below) / sizeof(void *));
	memcpy(&below, target_dispatch, *num_entries_ret * sizeof(void *));
	above = below;
	if (!is("itself"))
		above.clGetDeviceInfo = get_device_info;
	above.clCreateProgramWithSource = create_program;
	above.clGetExtensionFunctionAddressForPlatform = get_extension;
	*layer_dispatch_ret = &above;
	return CL_SUCCESS;
}
