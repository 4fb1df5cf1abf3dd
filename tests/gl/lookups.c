/*
 * Prints what dlsym() finds of the names on standard input, as libraries are opened. Built as a
 * module too, it then links EGL, and is opened by the program.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "util/util.h"

EXPORT void
look_up(const char *when, const char *name);

EXPORT void
look_up(const char *when, const char *name)
{
	void *const handles[] = { RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_LAZY) };

	printf("%s: %s", when, name);
	for (size_t i = 0; i < ARRAY_SIZE(handles); i++) {
		bool is_found = dlsym(handles[i], name);

		printf(" %s", is_found ? "found" : "absent");
		if (dlerror())
			fputs(",error", stdout);
	}
	putchar('\n');
}

static void
look_up_all(void (*look)(const char *when, const char *name), const char *when, const char *names)
{
	char name[128];

	for (int used; sscanf(names, "%127s%n", name, &used) == 1; names += used)
		look(when, name);
}

int
main(int argc, char **argv)
{
	static char names[1 << 20];

	if (argc != 2 || !fread(names, 1, sizeof(names) - 1, stdin))
		return 2;
	look_up_all(look_up, "bare", names);

	void *module = dlopen(argv[1], RTLD_LAZY);
	if (!module)
		return 1;
	look_up_all(look_up, "beside a module", names);
	look_up_all(__extension__(__typeof__(&look_up)) dlsym(module, "look_up"), "module", names);
	if (!dlopen("libOpenGL.so.0", RTLD_LAZY | RTLD_GLOBAL))
		return 1;
	look_up_all(look_up, "global", names);
	return 0;
}
