#include "opencl/clock.h"

#define VENDOR_INTEL 0x8086
#define VENDOR_NVIDIA 0x10de

/* From cl_khr_kernel_clock, which is newer than Debian 12's headers. */
#define KERNEL_CLOCK_CAPABILITIES 0x1076

static bool
take_and_search(char *text, const char *wanted)
{
	bool found = text && strstr(text, wanted);

	free(text);
	return found;
}

static const struct device_clock *
standard_clock(cl_device_id device, bool is_cpu)
{
	/* By capability bit. The narrowest scope is the cheapest to read, and is enough. */
	static const struct device_clock clocks[][2] = {
		{ { "KHR_DEVICE" }, { "KHR_DEVICE", true } },
		{ { "KHR_WORK_GROUP" }, { "KHR_WORK_GROUP", true } },
		{ { "KHR_SUB_GROUP" }, { "KHR_SUB_GROUP", true } },
	};
	cl_bitfield scopes = 0;

	if (take_and_search(info_string(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS),
			    "cl_khr_kernel_clock"))
		next.clGetDeviceInfo(device, KERNEL_CLOCK_CAPABILITIES, sizeof(scopes), &scopes,
				     NULL);
	for (size_t bit = ARRAY_SIZE(clocks); bit--;) {
		if (scopes >> bit & 1)
			return &clocks[bit][is_cpu];
	}
	return NULL;
}

static bool
is_pocl_on_x86(cl_device_id device)
{
#if defined(__x86_64__) || defined(__i386__)
	cl_platform_id platform = NULL;

	next.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
	return take_and_search(info_string(clGetPlatformInfo, platform, CL_PLATFORM_NAME),
			       "Portable Computing Language");
#else
	/* Elsewhere, __builtin_readcyclecounter() may be a privileged instruction. */
	return false;
#endif
}

const struct device_clock *
clock_of_device(cl_device_id device)
{
	static const struct device_clock intel = { "INTEL" }, nvidia = { "NVIDIA" },
					 x86 = { "X86", true, true };
	cl_device_type type = 0;
	cl_uint vendor = 0;

	next.clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	next.clGetDeviceInfo(device, CL_DEVICE_VENDOR_ID, sizeof(vendor), &vendor, NULL);
	if (type & CL_DEVICE_TYPE_GPU && vendor == VENDOR_INTEL)
		return &intel;
	if (type & CL_DEVICE_TYPE_GPU && vendor == VENDOR_NVIDIA)
		return &nvidia;
	if (type & CL_DEVICE_TYPE_CPU && is_pocl_on_x86(device))
		return &x86;
	return standard_clock(device, type & CL_DEVICE_TYPE_CPU);
}
