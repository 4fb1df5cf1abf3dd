/* The two ways in: as a layer of the loader, and preloaded ahead of a loader that has no layers. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "opencl/hooks.h"

static cl_icd_dispatch loader; /* what a preloaded call would have reached without us */
static cl_icd_dispatch hooked;
static atomic_bool is_hooked;

/* Only the first way in takes the calls, so that both may be set up at once. */
static bool
take_calls(const cl_icd_dispatch *below, size_t size)
{
	if (atomic_exchange(&is_hooked, true))
		return false;
	memcpy(&next, below, MIN(size, sizeof(next)));
	hooked = next;
	if (!settings_load())
		return false;
#define INSTALL(name, ...) hooked.name = next.name ? hook_##name : NULL;
	FOR_EACH_HOOK(INSTALL)
	return true;
}

EXPORT cl_int
clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
	       size_t *param_value_size_ret)
{
	const cl_layer_api_version version = CL_LAYER_API_VERSION_100;

	if (param_name == CL_LAYER_NAME)
		return info_answer("perfquery", sizeof("perfquery"), param_value_size, param_value,
				   param_value_size_ret);
	if (param_name != CL_LAYER_API_VERSION)
		return CL_INVALID_VALUE;
	return info_answer(&version, sizeof(version), param_value_size, param_value,
			   param_value_size_ret);
}

EXPORT cl_int
clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
	    const cl_icd_dispatch **layer_dispatch_ret)
{
	if (!target_dispatch || !num_entries_ret || !layer_dispatch_ret)
		return CL_INVALID_VALUE;
	*layer_dispatch_ret = take_calls(target_dispatch, num_entries * sizeof(void *))
				      ? &hooked
				      : target_dispatch;
	*num_entries_ret = MIN(num_entries, sizeof(hooked) / sizeof(void *));
	return CL_SUCCESS;
}

static void
find_in_loader(void *entry, const char *name)
{
	void *address = dlsym(RTLD_NEXT, name);

	/* A plug-in may have loaded it privately. */
	if (!address) {
		void *library = dlopen("libOpenCL.so.1", RTLD_LAZY);

		address = library ? dlsym(library, name) : NULL;
	}
	memcpy(entry, &address, sizeof(address));
}

static void
start_preloaded(void)
{
	cl_uint count;

#define FIND(name) find_in_loader(&loader.name, #name);
#define FIND_HOOKED(name, ...) FIND(name)
	FOR_EACH_HOOK(FIND_HOOKED)
	FOR_EACH_CALL(FIND)

	/* A loader that knows layers now loads us as one. */
	if (loader.clGetPlatformIDs)
		loader.clGetPlatformIDs(0, NULL, &count);
	if (take_calls(&loader, sizeof(loader)))
		loader = hooked;
}

static pthread_once_t preloaded = PTHREAD_ONCE_INIT;

#define FORWARD(name, result, parameters, arguments)                                               \
	EXPORT result name parameters                                                              \
	{                                                                                          \
		pthread_once(&preloaded, start_preloaded);                                         \
		return loader.name arguments;                                                      \
	}
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
FOR_EACH_HOOK(FORWARD)
