#include "util/preload.h"

#include <alloca.h>
#include <unistd.h>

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

/* @to has room for the list, a colon and the entry. */
static void
join(char *to, const char *list, const char *entry, enum preload_place place)
{
	if (!*list)
		stpcpy(to, entry);
	else if (place == PRELOAD_IF_UNSET || has_entry(list, entry))
		stpcpy(to, list);
	else if (place == PRELOAD_FIRST)
		stpcpy(stpcpy(stpcpy(to, entry), ":"), list);
	else
		stpcpy(stpcpy(stpcpy(to, list), ":"), entry);
}

int
pq_environment_add(const char *variable, const char *entry, enum preload_place place)
{
	const char *list = getenv(variable);
	char *joined = malloc((list ? strlen(list) : 0) + strlen(entry) + 2);

	if (!joined)
		return -1;
	join(joined, list ? list : "", entry, place);

	int ret = setenv(variable, joined, 1);
	free(joined);
	return ret;
}

void
pq_environment_note(FILE *additions, const char *variable, const char *entry,
		    enum preload_place place)
{
	fprintf(additions, "%c%s=%s\n", place, variable, entry);
}

void
pq_environment_note_preload(FILE *additions, const char *library, enum preload_place place)
{
	const char *slash = strrchr(library, '/');

	if (slash && strchr(library, ' ')) {
		fprintf(additions, "%cLD_LIBRARY_PATH=%.*s\n", PRELOAD_LAST, (int)(slash - library),
			library);
		library = slash + 1;
	}
	pq_environment_note(additions, "LD_PRELOAD", library, place);
}

/* The variable's position, or that of the final NULL. */
static size_t
find(char *const *environment, const char *variable)
{
	size_t length = strlen(variable), i = 0;

	while (environment[i] &&
	       (strncmp(environment[i], variable, length) != 0 || environment[i][length] != '='))
		i++;
	return i;
}

const char *
pq_environment_find(char *const *environment, const char *variable)
{
	const char *found = environment ? environment[find(environment, variable)] : NULL;

	return found ? found + strlen(variable) + 1 : NULL;
}

int
pq_environment_extend(char *const *environment, const char *additions,
		      int (*run)(char *const *environment, void *user), void *user)
{
	char *rest = strdupa(additions);
	size_t count = 0, room = 1;

	while (environment && environment[count])
		count++;
	for (const char *at = additions; *at; at++)
		room += *at == '\n';

	char **copy = alloca((count + room) * sizeof(*copy));
	memset(copy, 0, (count + room) * sizeof(*copy));
	if (count)
		memcpy(copy, environment, count * sizeof(*copy));
	for (char *entry; (entry = strsep(&rest, "\n")) && rest && strchr(entry, '=');) {
		enum preload_place place = (enum preload_place) * entry++;
		const char *variable = strsep(&entry, "=");
		const char *list = pq_environment_find(copy, variable);
		char *both =
			alloca(strlen(variable) + (list ? strlen(list) : 0) + strlen(entry) + 3);

		join(stpcpy(stpcpy(both, variable), "="), list ? list : "", entry, place);
		copy[find(copy, variable)] = both;
	}
	return run(copy, user);
}

/* Like a shell, execvpe() gives a script that has no "#!" to /bin/sh. */
static int
execute(char *const *environment, void *user)
{
	char **command = user;

	return execvpe(command[0], command, environment);
}

void
pq_environment_execute(char **command, const char *additions)
{
	pq_environment_extend(environ, additions, execute, command);
}
