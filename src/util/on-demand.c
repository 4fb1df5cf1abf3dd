#include "util/on-demand.h"

#include <dlfcn.h>

#include "util/util.h"

const char *
pq_on_demand_load(const char *soname, const char *const *names, void *table)
{
	void *library = dlopen(soname, RTLD_NOW);
	void *function = library;

	for (size_t i = 0; function && names[i]; i++) {
		function = dlsym(library, names[i]);
		memcpy((char *)table + i * sizeof(function), &function, sizeof(function));
	}
	return function ? NULL : dlerror();
}
