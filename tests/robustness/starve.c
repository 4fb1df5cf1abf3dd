/*
 * Preloaded, this fails one allocation of one program or library, and leaves all others' alone.
 *   STARVE_FILE  the end of that object's path
 *   STARVE_NTH   which of its calls, from 0
 *   STARVE_MARK  a file that is made when the call has come
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "util/util.h"

static bool
fails(void *caller)
{
	static long count;
	const char *wanted = getenv("STARVE_FILE"), *nth = getenv("STARVE_NTH");
	const char *mark = getenv("STARVE_MARK");
	struct dl_find_object found;

	if (!wanted || !nth || !mark || _dl_find_object(caller, &found))
		return false;

	const char *path = *found.dlfo_link_map->l_name ? found.dlfo_link_map->l_name
							: program_invocation_name;
	if (strlen(path) < strlen(wanted) ||
	    strcmp(path + strlen(path) - strlen(wanted), wanted) != 0 ||
	    __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED) != strtol(nth, NULL, 10))
		return false;
	close(open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
	errno = ENOMEM;
	return true;
}

#define FAILS() fails(__builtin_return_address(0))
#define NEXT(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

/* Not through dlsym(), which may allocate. */
void *
real_malloc(size_t size) __asm__("__libc_malloc");
void *
real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *
real_realloc(void *old, size_t size) __asm__("__libc_realloc");

EXPORT void *
malloc(size_t size)
{
	return FAILS() ? NULL : real_malloc(size);
}

EXPORT void *
calloc(size_t nmemb, size_t size)
{
	return FAILS() ? NULL : real_calloc(nmemb, size);
}

EXPORT void *
realloc(void *ptr, size_t size)
{
	return FAILS() ? NULL : real_realloc(ptr, size);
}

EXPORT void *
reallocarray(void *ptr, size_t nmemb, size_t size)
{
	return FAILS() ? NULL : NEXT(reallocarray)(ptr, nmemb, size);
}

EXPORT void *
aligned_alloc(size_t alignment, size_t size)
{
	return FAILS() ? NULL : NEXT(aligned_alloc)(alignment, size);
}

EXPORT char *
strdup(const char *s)
{
	return FAILS() ? NULL : NEXT(strdup)(s);
}

EXPORT char *
strndup(const char *string, size_t n)
{
	return FAILS() ? NULL : NEXT(strndup)(string, n);
}

EXPORT int
vasprintf(char **ptr, const char *f, va_list arg)
{
	return FAILS() ? -1 : NEXT(vasprintf)(ptr, f, arg);
}

EXPORT int
asprintf(char **ptr, const char *fmt, ...)
{
	va_list arguments;

	va_start(arguments, fmt);
	int length = FAILS() ? -1 : NEXT(vasprintf)(ptr, fmt, arguments);
	va_end(arguments);
	return length;
}

EXPORT FILE *
open_memstream(char **bufloc, size_t *sizeloc)
{
	return FAILS() ? NULL : NEXT(open_memstream)(bufloc, sizeloc);
}

EXPORT void *
tsearch(const void *key, void **rootp, int (*compar)(const void *, const void *))
{
	return FAILS() ? NULL : NEXT(tsearch)(key, rootp, compar);
}
