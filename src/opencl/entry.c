/* The two ways in: as a layer of the loader, and preloaded ahead of a loader that has no layers. */
#include <dlfcn.h>

#include "opencl/hooks.h"

/* Newer than Debian 12's headers. */
EXPORT cl_int
clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
			  cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret,
			  const cl_properties *properties);
EXPORT cl_int
clDeinitLayer(void);

/* The calls of one loader, with ours in place of those that we take. */
struct table {
	cl_icd_dispatch calls;
	struct table *earlier;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table *tables;
static bool has_work;

static cl_icd_dispatch loader; /* what a preloaded call goes on to */

/* A program may close its loader, but we hold the driver's objects and call it until exit. */
static void
keep_loaded(const void *code)
{
	Dl_info library;

	if (dladdr(code, &library))
		dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/*
 * A process may have several loaders, since Python's wheels bring their own. We call on through the
 * first, which serves all: an object leads to its driver. NULL if memory ran out.
 */
static const cl_icd_dispatch *
take_calls(const cl_icd_dispatch *below, size_t size)
{
	struct table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	memcpy(&table->calls, below, MIN(size, sizeof(table->calls)));

	pthread_mutex_lock(&lock);
	if (!tables) {
		next = table->calls;
		has_work = settings_load();
	}
	table->earlier = tables;
	tables = table;
	pthread_mutex_unlock(&lock);

#define INSTALL(name, ...) table->calls.name = next.name ? hook_##name : table->calls.name;
	if (has_work) {
		FOR_EACH_HOOK(INSTALL)
	}
	return &table->calls;
}

/* NULL if no loader has come yet. */
static const cl_icd_dispatch *
find_taken_calls(void)
{
	pthread_mutex_lock(&lock);
	const cl_icd_dispatch *calls = tables ? &tables->calls : NULL;
	pthread_mutex_unlock(&lock);
	return calls;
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
	keep_loaded(__builtin_return_address(0));

	const cl_icd_dispatch *calls = take_calls(target_dispatch, num_entries * sizeof(void *));
	if (!calls)
		return CL_OUT_OF_HOST_MEMORY;
	*layer_dispatch_ret = calls;
	*num_entries_ret = MIN(num_entries, sizeof(*calls) / sizeof(void *));
	return CL_SUCCESS;
}

/* Khronos's loader takes no layer without this. No property is defined yet. */
EXPORT cl_int
clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
			  cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret,
			  const cl_properties *properties)
{
	keep_loaded(__builtin_return_address(0));
	return clInitLayer(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

/* That loader may unload the drivers after this. */
EXPORT cl_int
clDeinitLayer(void)
{
	layer_finish();
	return CL_SUCCESS;
}

static void
find_in(void *library, void *entry, const char *name)
{
	void *address = dlsym(library, name);

	memcpy(entry, &address, sizeof(address));
}

static void
start_preloaded(void)
{
	const cl_icd_dispatch *taken = find_taken_calls();
	void *library = RTLD_NEXT;
	cl_uint count;

	/* A plug-in may have loaded its loader privately, and under any name. */
	if (!dlsym(RTLD_NEXT, "clGetPlatformIDs")) {
		if (taken) {
			loader = *taken;
			return;
		}
		library = dlopen("libOpenCL.so.1", RTLD_LAZY);
		if (!library)
			return;
	}
	keep_loaded(dlsym(library, "clGetPlatformIDs"));
#define FIND(name) find_in(library, &loader.name, #name);
#define FIND_HOOKED(name, ...) FIND(name)
	FOR_EACH_HOOK(FIND_HOOKED)
	FOR_EACH_CALL(FIND)

	/* A loader that knows layers now loads us as one, so that both ways may be set up at once.
	 */
	loader.clGetPlatformIDs(0, NULL, &count);
	if (!find_taken_calls() && (taken = take_calls(&loader, sizeof(loader))))
		loader = *taken;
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
