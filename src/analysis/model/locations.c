#include "analysis/model/locations.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#define MATCHES(text, flags, ...) matches(text, flags, (const char *const[]){ __VA_ARGS__, NULL })

static bool
matches(const char *text, int flags, const char *const *globs)
{
	while (text && *globs && fnmatch(*globs, text, flags))
		globs++;
	return text && *globs;
}

static enum location_role
find_module_role(const char *path)
{
	const char *name = basename(path);

	if (MATCHES(name, 0, "libperfquery-calls*", "libperfquery-vulkan*",
		    "libVkLayer*perfquery*"))
		return LOCATION_PROFILER;
	if (MATCHES(name, 0, "libGL.so*", "libGLX[._]*", "libEGL[._]*", "libGLES*", "libOpenGL.so*",
		    "libGLdispatch*", "libglapi*", "libOSMesa*", "*_dri.so*", "libgallium*",
		    "libgbm*", "libdrm*", "libLLVM*", "libnvidia-*", "libvulkan*", "libVkLayer*",
		    "amdvlk*", "libvk_swiftshader*", "libMangoHud*", "gameoverlayrenderer*",
		    "steamoverlayvulkanlayer*", "librenderdoc*", "*gltrace.so", "glxtrace.so",
		    "winevulkan.so", "opengl32.so", "winex11.so", "win32u.so"))
		return LOCATION_GRAPHICS;
	if (MATCHES(name, 0, "libc.so*", "libc-[0-9]*", "libm.so*", "libmvec*", "libpthread*",
		    "librt.so*", "ld-*.so*", "libstdc++*", "libc++*", "libgcc_s*",
		    "lib[alt]san.so*", "libubsan*", "libperfquery*", "\\[vdso]", "ntdll.so"))
		return LOCATION_RUNTIME;
	if (MATCHES(name, 0, "libSDL*", "libglfw*", "libglut*", "libGLU.so*", "libGLEW*",
		    "libepoxy*", "libwaffle*", "libglbinding*", "libvkd3d*", "libdxvk_*"))
		return LOCATION_WRAPPER;
	return MATCHES(path, 0, "/lib*/lib*.so*", "/usr/lib*/lib*.so*") ? LOCATION_LIBRARY
									: LOCATION_PROGRAM;
}

/* As those of GLAD, Qt, volk and Vulkan-Hpp, which are compiled into a program. */
static bool
is_wrapper(const char *function)
{
	return MATCHES(function, 0, "gl[A-Z]*", "egl[A-Z]*", "qgl[A-Z]*", "vk[A-Z]*", "glad_*",
		       "epoxy_*", "glfw[A-Z]*", "SDL_*", "vk::*", "QOpenGL*Functions*::gl[A-Z]*");
}

enum location_role
location_find_role(const struct location *location)
{
	if (!location->module)
		return location->function ? LOCATION_PROGRAM : LOCATION_UNKNOWN;

	enum location_role role = find_module_role(location->module);
	if (role > LOCATION_LIBRARY)
		return role;
	if (is_wrapper(location->function))
		return LOCATION_WRAPPER;
	if (MATCHES(location->function, 0, "std::*", "__gnu_cxx::*", "__gthread_*", "_start") ||
	    MATCHES(location->file, 0, "*/usr/include/*", "*/include/c++/*", "*/lib/gcc/*intrin.h"))
		return LOCATION_RUNTIME;
	return role;
}

/* A loop that waits for a time spends it reading the clock, often through such a helper. */
static bool
only_reads_clock(const struct stack *stack, size_t index)
{
	return index + 1 < stack->count && stack->locations[index + 1]->role == LOCATION_PROGRAM &&
	       MATCHES(stack->locations[index]->function, FNM_CASEFOLD, "now", "now_*", "now?s",
		       "*[_:]now", "*[_:]now_?s", "get*time", "get*time_?s", "get*ticks", "seconds",
		       "clock_*_?s", "time_?s", "monotonic*");
}

static size_t
find_outside(const struct stack *stack, size_t index)
{
	while (index < stack->count &&
	       (stack->locations[index]->role > LOCATION_LIBRARY || only_reads_clock(stack, index)))
		index++;
	return index;
}

void
stack_find_site(struct stack *stack, bool is_of_call)
{
	size_t first = 0;

	/* What a driver calls, such as zlib, is the driver's. */
	for (size_t i = 0; !is_of_call && i < stack->count; i++) {
		if (stack->locations[i]->role == LOCATION_GRAPHICS ||
		    stack->locations[i]->role == LOCATION_PROFILER)
			first = i + 1;
	}
	stack->is_in_graphics = first;
	stack->site_index = find_outside(stack, first);

	/* Likewise, a user can do more about their own line than about the library that it calls.
	 */
	for (size_t i = stack->site_index; !is_of_call && !first && i < stack->count;
	     i = find_outside(stack, i + 1)) {
		if (stack->locations[i]->role == LOCATION_PROGRAM &&
		    stack->locations[i]->function) {
			stack->site_index = i;
			break;
		}
	}
	stack->site = stack->site_index < stack->count ? stack->locations[stack->site_index] : NULL;
}

const char *
location_name(const struct location *location, char text[LOCATION_TEXT_BYTES])
{
	if (location->function)
		return location->function;
	snprintf(text, LOCATION_TEXT_BYTES, "%.160s%s0x%" PRIx64,
		 location->module ? basename(location->module) : "", location->module ? "+" : "",
		 location->offset);
	return text;
}

const char *
location_describe(const struct location *location, char text[LOCATION_TEXT_BYTES])
{
	char name[LOCATION_TEXT_BYTES], place[80] = "";
	const char *function = location_name(location, name);
	size_t length = strnlen(function, 110);

	if (location->file)
		snprintf(place, sizeof(place), " (%.60s:%" PRIu32 ")", basename(location->file),
			 location->line);
	else if (location->function && location->module)
		snprintf(place, sizeof(place), " (%.56s+0x%" PRIx64 ")", basename(location->module),
			 location->offset);
	while (length && (function[length] & 0xc0) == 0x80)
		length--;
	snprintf(text, LOCATION_TEXT_BYTES, "%.*s%s%s", (int)length, function,
		 function[length] ? "..." : "", place);
	return text;
}

uint64_t
location_get_key(const struct location *location)
{
	if (!location)
		return 0;

	uint64_t key = hash_u64(0, (uintptr_t)location->function);
	return location->file
		       ? hash_u64(hash_u64(key, (uintptr_t)location->file), location->line)
		       : hash_u64(hash_u64(key, (uintptr_t)location->module), location->offset);
}
