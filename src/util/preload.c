#include "util/preload.h"

#include <stdio.h>

#include "util/util.h"

static bool
has_entry(const char *list, const char *entry)
{
	size_t length = strlen(entry);

	for (const char *at = list; (at = strstr(at, entry)); at++) {
		if ((at == list || at[-1] == ':') && (at[length] == ':' || !at[length]))
			return true;
	}
	return false;
}

int
pq_environment_add(const char *variable, const char *entry, enum preload_place place)
{
	const char *list = getenv(variable);
	char *joined;

	if (!list || !*list)
		return setenv(variable, entry, 1);
	if (has_entry(list, entry))
		return 0;
	if (asprintf(&joined, "%s:%s", place == PRELOAD_FIRST ? entry : list,
		     place == PRELOAD_FIRST ? list : entry) < 0)
		return -1;

	int ret = setenv(variable, joined, 1);
	free(joined);
	return ret;
}

int
pq_preload_add(const char *library, enum preload_place place)
{
	const char *slash = strrchr(library, '/');

	if (!slash || !strchr(library, ' '))
		return pq_environment_add("LD_PRELOAD", library, place);

	char *folder = strndup(library, slash - library);
	int ret = folder ? pq_environment_add("LD_LIBRARY_PATH", folder, PRELOAD_LAST) : -1;
	free(folder);
	return ret ? ret : pq_environment_add("LD_PRELOAD", slash + 1, place);
}
