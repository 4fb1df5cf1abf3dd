/* Finds the real functions, and answers the program's own lookups. */
#include "layer/gl/loader.h"

#include <dlfcn.h>
#include <link.h>

#include "layer/gl/context.h"

typedef pq_gl_function (*get_proc_address_function)(const char *name);

/* In the order of lookup: GLVND's libraries, then the old all-in-one. */
static const char *const libraries[] = { "libEGL.so.1",	   "libGLX.so.0",    "libGL.so.1",
					 "libOpenGL.so.0", "libGLESv2.so.2", "libGLESv1_CM.so.1",
					 "libX11.so.6" };

/* How many objects the program began with, and those that their constructors opened. */
static size_t linked_count;

struct object_search {
	uintptr_t address;
	size_t position;
	const char *path;
};

LAYER_UNCHECKED static int
visit_object(struct dl_phdr_info *object, size_t size, void *data)
{
	struct object_search *search = data;

	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
			search->path = object->dlpi_name;
			return 1;
		}
	}
	search->position++;
	return 0;
}

/* Of the object that holds @address, in the order of loading. If none does, their number. */
static size_t
get_position(const void *address)
{
	struct object_search search = { (uintptr_t)address };

	dl_iterate_phdr(visit_object, &search);
	return search.position;
}

LAYER_UNCHECKED const char *
layer_get_library(const void *address)
{
	struct object_search search = { (uintptr_t)address, .path = "" };

	dl_iterate_phdr(visit_object, &search);
	return search.path;
}

__attribute__((constructor)) static void
count_linked_objects(void)
{
	linked_count = get_position(NULL);
}

/* Only if it is loaded already. If it has the symbol, it is kept loaded. */
static void *
find_in_library(const char *file, const char *name)
{
	void *library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
	void *symbol = library ? layer_real_dlsym(library, name) : NULL;

	if (library && !symbol)
		dlclose(library);
	return symbol;
}

/* A library that was loaded with RTLD_LOCAL is not among the next ones. */
static void *
find_export(const char *name)
{
	void *symbol = layer_real_dlsym(RTLD_NEXT, name);

	for (size_t i = 0; !symbol && i < ARRAY_SIZE(libraries); i++)
		symbol = find_in_library(libraries[i], name);
	dlerror();
	return symbol;
}

pq_gl_function
layer_gl_next(const char *name)
{
	void *symbol = find_export(name);

	if (symbol || strstr(name, "GetProcAddress") || strstr(name, "GetCurrent"))
		return LAYER_CAST(pq_gl_function, symbol);

	/* GLVND's stubs serve every context, whichever API gave them out. */
	get_proc_address_function get =
		strncmp(name, "glX", 3) == 0
			? NULL
			: LAYER_NEXT_AS(get_proc_address_function, eglGetProcAddress);
	if (!get && strncmp(name, "egl", 3) != 0)
		get = LAYER_NEXT_AS(get_proc_address_function, glXGetProcAddressARB);
	return get ? get(name) : NULL;
}

__attribute__((weak)) pq_gl_function
layer_gl_wrap(const char *name, pq_gl_function function)
{
	return function;
}

static pq_gl_function
get_proc_address(get_proc_address_function next, const char *name)
{
	pq_gl_function hook = name ? layer_gl_find_hook(name) : NULL;
	pq_gl_function function = hook || !next ? hook : next(name);

	return name && function ? layer_gl_wrap(name, function) : function;
}

static pq_gl_function
layer_eglGetProcAddress(const char *name)
{
	return get_proc_address(LAYER_NEXT_AS(get_proc_address_function, eglGetProcAddress), name);
}

static pq_gl_function
layer_glXGetProcAddress(const char *name)
{
	return get_proc_address(LAYER_NEXT_AS(get_proc_address_function, glXGetProcAddress), name);
}

static pq_gl_function
layer_glXGetProcAddressARB(const char *name)
{
	return get_proc_address(LAYER_NEXT_AS(get_proc_address_function, glXGetProcAddressARB),
				name);
}

LAYER_EXPORT(eglGetProcAddress);
LAYER_EXPORT(glXGetProcAddress);
LAYER_EXPORT(glXGetProcAddressARB);

pq_gl_function
layer_hooks_find(const struct layer_hook *table, const char *name)
{
	while (table->name && strcmp(table->name, name) != 0)
		table++;
	return table->function;
}

pq_gl_function
layer_gl_find_hook(const char *name)
{
	static const struct layer_hook own[] = { LAYER_HOOK(eglGetProcAddress),
						 LAYER_HOOK(glXGetProcAddress),
						 LAYER_HOOK(glXGetProcAddressARB),
						 { 0 } };
	static const struct layer_hook *const tables[] = { own,
							   layer_window_system_hooks,
							   layer_state_hooks,
							   layer_intel_hooks,
							   layer_amd_hooks,
							   layer_query_hooks };
	pq_gl_function hook = NULL;

	for (size_t i = 0; !hook && i < ARRAY_SIZE(tables); i++)
		hook = layer_hooks_find(tables[i], name);
	return hook;
}

bool
layer_is_only_ours(void *handle, const char *name, const void *caller)
{
	const void *first = layer_real_dlsym(handle == RTLD_NEXT ? RTLD_DEFAULT : handle, name);
	size_t ours = get_position(&linked_count), owner = get_position(first);
	size_t asker = handle == RTLD_NEXT || owner == ours ? get_position(caller) : SIZE_MAX;
	bool finds_ours = handle == RTLD_NEXT ? asker < ours && (owner == ours || owner == asker)
					      : owner == ours;

	if (!finds_ours || layer_real_dlsym(RTLD_NEXT, name))
		return false;

	/* A library that was opened later also sees those opened with it, which libc does not name.
	 */
	return handle != RTLD_DEFAULT || !asker || !find_export(name) ||
	       (asker < linked_count && !find_in_library(layer_get_library(caller), name));
}

/* A library that lacks the name must still say so: programs probe for APIs that way. */
void *
layer_replace_symbol(void *handle, const char *name)
{
	pq_gl_function real = LAYER_CAST(pq_gl_function, layer_real_dlsym(handle, name));
	if (!real)
		return NULL;

	pq_gl_function hook = layer_gl_find_hook(name);
	pq_gl_function given = layer_gl_wrap(name, hook ? hook : real);
	return hook || given != real ? LAYER_CAST(void *, given) : NULL;
}
