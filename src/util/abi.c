#include "util/abi.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdio.h>

#include "util/util.h"

/* glibc makes "$LIB" from the folder of the C library: "lib64", or "lib/x86_64-linux-gnu". */
static bool
get_lib_token(char token[PATH_MAX])
{
	void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map;

	if (!libc)
		return false;

	const char *lib = dlinfo(libc, RTLD_DI_LINKMAP, &map) ? NULL : strstr(map->l_name, "/lib");
	if (lib)
		snprintf(token, PATH_MAX, "%.*s", (int)(strrchr(lib, '/') - lib), lib);
	dlclose(libc);
	return lib && token[0];
}

const char *
pq_path_for_every_abi(const char *path, char buffer[PATH_MAX])
{
	static const char folder[] = "/perfquery";
	const char *name = strrchr(path, '/');
	char token[PATH_MAX];

	if (!name || !get_lib_token(token))
		return path;

	ptrdiff_t prefix_length = name - path - (ptrdiff_t)(strlen(token) + strlen(folder));
	if (prefix_length < 0 || strncmp(path + prefix_length, token, strlen(token)) != 0 ||
	    strncmp(name - strlen(folder), folder, strlen(folder)) != 0)
		return path;
	snprintf(buffer, PATH_MAX, "%.*s/$LIB%s%s", (int)prefix_length, path, folder, name);
	return buffer;
}
