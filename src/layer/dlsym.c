/*
 * Programs on waffle, epoxy or SDL reach GL through dlopen() and dlsym(), past any preloaded
 * library. This file is built on its own: optimised, so that the call to libc is a jump, and with
 * no sanitizer, whose runtime calls dlsym() before it can check anything.
 */
#include <dlfcn.h>

#include "layer/layer.h"

typedef void *(*dlsym_function)(void *handle, const char *name);

static dlsym_function
find_real(void)
{
	static const char *const versions[] = { "GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.0" };
	static void *cached;
	void *real = __atomic_load_n(&cached, __ATOMIC_RELAXED);

	for (size_t i = 0; !real && i < ARRAY_SIZE(versions); i++) {
		real = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
		__atomic_store_n(&cached, real, __ATOMIC_RELAXED);
	}
	return LAYER_CAST(dlsym_function, real);
}

void *
layer_real_dlsym(void *handle, const char *name)
{
	/* Not a jump: libc must see the layer as the caller. */
	void *volatile symbol = find_real()(handle, name);

	return symbol;
}

/* All that we export and libc does not. Without strncmp(), which a sanitizer replaces. */
static bool
may_be_ours(const char *name)
{
	if (name[0] == 'X')
		return name[1] == 'C';
	name += name[0] == 'e';
	return name[0] == 'g' && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z';
}

/* libc works out RTLD_NEXT from the return address, which a jump leaves as the caller's. */
EXPORT void *
dlsym(void *handle, const char *name)
{
	if (!may_be_ours(name))
		return find_real()(handle, name);

	/* This lookup fails, and leaves its message for dlerror(). */
	if (layer_is_only_ours(handle, name, __builtin_return_address(0)))
		return layer_real_dlsym(RTLD_NEXT, name);

	void *replacement = handle == RTLD_NEXT ? NULL : layer_replace_symbol(handle, name);
	if (replacement)
		return replacement;
	return find_real()(handle, name);
}
