#include "opencl/clock.h"

#include <stdatomic.h>

#include "perfquery/gl/functions.h"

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

static bool
is_gpu_of(cl_device_id device, cl_uint wanted_vendor)
{
	cl_device_type type = 0;
	cl_uint vendor = 0;

	next.clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	next.clGetDeviceInfo(device, CL_DEVICE_VENDOR_ID, sizeof(vendor), &vendor, NULL);
	return (type & CL_DEVICE_TYPE_GPU) && vendor == wanted_vendor;
}

bool
clock_is_simulated(cl_command_queue queue)
{
	static atomic_int machine = -1;
	cl_device_id device = NULL;

	if (machine < 0)
		machine = pq_machine_get_result_flags() != 0;
	return machine &&
	       !next.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device,
					   NULL) &&
	       is_gpu_of(device, VENDOR_INTEL);
}

/* PoCL 6 takes any asm in a kernel for a call of its own allocator, and aborts. */
static bool
is_pocl_3(cl_device_id device)
{
	char *version = info_string(clGetDeviceInfo, device, CL_DRIVER_VERSION);
	bool is_3 = version && strncmp(version, "3.", 2) == 0;

	free(version);
	return is_3;
}

const struct device_clock *
clock_of_device(cl_device_id device)
{
	static const struct device_clock intel = { "INTEL" }, nvidia = { "NVIDIA" };
	static const struct device_clock x86[] = { { "X86", true, true },
						   { "X86", true, true, true } };
	cl_device_type type = 0;

	next.clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	if (is_gpu_of(device, VENDOR_INTEL))
		return &intel;
	if (is_gpu_of(device, VENDOR_NVIDIA))
		return &nvidia;
	if (type & CL_DEVICE_TYPE_CPU && is_pocl_on_x86(device))
		return &x86[is_pocl_3(device)];
	return standard_clock(device, type & CL_DEVICE_TYPE_CPU);
}
