/* Keeps a child in the recording although it is started with another environment, as by `env -i`.
 */
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

#include "capture/config.h"
#include "util/preload.h"

enum function {
	EXECVE,
	EXECVPE,
	FEXECVE,
	EXECVEAT,
	POSIX_SPAWN,
	POSIX_SPAWNP,
	FUNCTION_COUNT,
};

struct call {
	enum function function;
	const char *path;
	char *const *words;
	int fd, flags;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static void *functions[FUNCTION_COUNT];

/* Ahead of time, because the child of a fork or vfork may take none of the loader's locks. */
__attribute__((constructor)) static void
find_functions(void)
{
	static const char *const names[FUNCTION_COUNT] = {
		"execve", "execvpe", "fexecve", "execveat", "posix_spawn", "posix_spawnp"
	};

	for (size_t i = 0; i < FUNCTION_COUNT; i++)
		functions[i] = dlsym(RTLD_NEXT, names[i]);
}

#define NEXT(name) (__extension__(__typeof__(&(name))) functions[call->function])

static int
call_next(char *const *environment, void *user)
{
	const struct call *call = user;

	switch (call->function) {
	case EXECVE:
	case EXECVPE:
		return NEXT(execve)(call->path, call->words, environment);
	case FEXECVE:
		return NEXT(fexecve)(call->fd, call->words, environment);
	case EXECVEAT:
		return NEXT(execveat)(call->fd, call->path, call->words, environment, call->flags);
	default:
		return NEXT(posix_spawn)(call->pid, call->path, call->actions, call->attributes,
					 call->words, environment);
	}
}

/* A child that is given another recorder, or none, is left alone. */
static int
start(struct call call, char *const *environment)
{
	const struct capture_block *block = capture_get_block();
	const char *path = pq_environment_find(environment, CAPTURE_VARIABLE);

	/* Another library's constructor may run before ours. */
	if (!functions[EXECVE])
		find_functions();
	if (!block || !block->is_listening || (path && strcmp(path, capture_get_path()) != 0))
		return call_next(environment, &call);
	return pq_environment_extend(environment, capture_get_text(CAPTURE_ENVIRONMENT), call_next,
				     &call);
}

/* The words of execl() and its like. With @has_environment, that follows their NULL. */
static int
start_with_list(enum function function, const char *path, const char *first, va_list rest,
		bool has_environment)
{
	size_t count = 1;
	va_list counted;

	va_copy(counted, rest);
	for (const char *word = first; word; word = va_arg(counted, const char *))
		count++;
	va_end(counted);

	char *words[count];
	for (size_t i = 0; i < count; i++)
		words[i] = i ? va_arg(rest, char *) : (char *)first;
	return start((struct call){ function, path, words },
		     has_environment ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_WITH_LIST(name, function, has_environment)                                          \
	EXPORT int name(const char *path, const char *first, ...)                                  \
	{                                                                                          \
		va_list rest;                                                                      \
		va_start(rest, first);                                                             \
		int ret = start_with_list(function, path, first, rest, has_environment);           \
		va_end(rest);                                                                      \
		return ret;                                                                        \
	}

DEFINE_WITH_LIST(execl, EXECVE, false)
DEFINE_WITH_LIST(execle, EXECVE, true)
DEFINE_WITH_LIST(execlp, EXECVPE, false)

EXPORT int
execv(const char *path, char *const words[])
{
	return start((struct call){ EXECVE, path, words }, environ);
}

EXPORT int
execvp(const char *path, char *const words[])
{
	return start((struct call){ EXECVPE, path, words }, environ);
}

EXPORT int
execve(const char *path, char *const words[], char *const environment[])
{
	return start((struct call){ EXECVE, path, words }, environment);
}

EXPORT int
execvpe(const char *path, char *const words[], char *const environment[])
{
	return start((struct call){ EXECVPE, path, words }, environment);
}

EXPORT int
fexecve(int fd, char *const words[], char *const environment[])
{
	return start((struct call){ FEXECVE, NULL, words, fd }, environment);
}

EXPORT int
execveat(int fd, const char *path, char *const words[], char *const environment[], int flags)
{
	return start((struct call){ EXECVEAT, path, words, fd, flags }, environment);
}

#define DEFINE_SPAWN(name, function)                                                               \
	EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,   \
			const posix_spawnattr_t *attributes, char *const words[],                  \
			char *const environment[])                                                 \
	{                                                                                          \
		return start(                                                                      \
			(struct call){ function, path, words, -1, 0, pid, actions, attributes },   \
			environment);                                                              \
	}

DEFINE_SPAWN(posix_spawn, POSIX_SPAWN)
DEFINE_SPAWN(posix_spawnp, POSIX_SPAWNP)
