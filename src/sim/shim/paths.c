/* Calls that take a path: the GPU's part of /dev, /sys and /proc is a real folder elsewhere. */
#include "sim/shim/shim.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static const char *const redirected[] = {
	"/dev/dri",	    "/sys/dev/char/226:",  "/sys/class/drm",	"/proc/sys/dev/i915",
	"/proc/sys/dev/xe", "/sys/kernel/tracing", "/sys/kernel/debug", "/etc/drirc",
};

/* libc declares these arguments non-null, yet programs pass NULL and expect EFAULT. */
static bool
starts_with(const char *volatile path, const char *prefix)
{
	const char *text = path;

	return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *
redirect_into(const char *path, char *buffer)
{
	for (size_t i = 0; i < ARRAY_SIZE(redirected); i++) {
		if (starts_with(path, redirected[i]) && shim_root()) {
			snprintf(buffer, PATH_MAX, "%s%s", shim_root(), path);
			return buffer;
		}
	}
	return path;
}

#define REDIRECT(path) redirect_into(path, (char[PATH_MAX]){ "" })

/* -1 unless the path names a DRM node. */
static int
minor_of(const char *path)
{
	if (!starts_with(path, "/dev/dri/") || !shim_root())
		return -1;

	const char *name = strrchr(path, '/') + 1;
	if (!starts_with(name, "card") && !starts_with(name, "renderD"))
		return -1;
	return (int)strtol(name + strcspn(name, "0123456789"), NULL, 10);
}

/* The same for /proc/self/fd/N, through which a program opens a node afresh. */
static int
minor_behind(const char *path)
{
	struct shim_file file;
	char rest;
	int fd;

	return starts_with(path, "/proc/self/fd/") &&
			       sscanf(path, "/proc/self/fd/%9d%c", &fd, &rest) == 1 &&
			       shim_identify(fd, &file)
		       ? file.minor
		       : -1;
}

/* Asks the simulator about /proc/PID/@folder/N. Negative unless that is one of its files. */
static int
inspect(const char *path, const char *folder, enum sim_operation operation, struct sim_reply *reply)
{
	char process[16], name[16], rest;
	struct sim_request request = { .operation = operation };
	int fd;

	if (!starts_with(path, "/proc/") || !shim_root() ||
	    sscanf(path, "/proc/%15[^/]/%15[^/]/%u%c", process, name, &request.number, &rest) !=
		    3 ||
	    strcmp(name, folder) != 0)
		return -1;
	request.address = strstr(process, "self") ? getpid() : strtol(process, NULL, 10);
	return (int)shim_call(&request, reply, &fd);
}

/* Negative unless the simulator writes the text of this file. */
static int
open_in_proc(const char *path)
{
	struct sim_reply reply;
	int fd;

	if (starts_with(path, "/proc/modules") && strcmp(path, "/proc/modules") == 0 && shim_root())
		return (int)shim_call(&(struct sim_request){ .operation = SIM_MODULES }, &reply,
				      &fd);
	return inspect(path, "fdinfo", SIM_FDINFO, &reply);
}

static FILE *
open_stdio(const char *path, const char *mode)
{
	int usage = open_in_proc(path);

	return usage >= 0 ? fdopen(usage, "r") : NEXT(fopen64)(REDIRECT(path), mode);
}

static ssize_t
read_link(const char *path, char *text, size_t size)
{
	ssize_t length = NEXT(readlink)(REDIRECT(path), text, size);
	struct sim_reply reply;

	/* The simulated kernel's files are sockets here. */
	int own = length > 0 && text[0] == 's' ? inspect(path, "fd", SIM_IDENTIFY, &reply) : -1;
	if (own < 0)
		return length;
	memcpy(text, reply.argument, MIN((size_t)own, size));
	return (ssize_t)MIN((size_t)own, size);
}

#define INSTANCES "/sys/kernel/tracing/instances/"

static bool
is_denied(const char *path)
{
	return (starts_with(path, "/sys/kernel/tracing/") ||
		starts_with(path, "/sys/kernel/debug/")) &&
	       shim_root() && !getenv(SIM_CAPABLE_VARIABLE);
}

/* Files that the simulator serves itself, because they are more than text. */
static bool
is_served(const char *path)
{
	const char *name =
		starts_with(path, "/sys/") && REDIRECT(path) != path ? strrchr(path, '/') : "";

	return strcmp(name, "/resource0") == 0 || strcmp(name, "/trace_pipe_raw") == 0 ||
	       strstr(name, "forcewake");
}

static int
call_with_path(enum sim_operation operation, const char *path, int flags)
{
	struct sim_request request = { .operation = operation, .number = flags };
	struct sim_reply reply;
	int fd;

	memcpy(request.argument, path, strnlen(path, sizeof(request.argument)));

	int64_t result = shim_call(&request, &reply, &fd);
	if (fd >= 0)
		fcntl(fd, F_SETFL, flags & O_NONBLOCK);
	shim_expect_reads();
	return (int)shim_result(result);
}

static int
open_served(const char *path, int flags)
{
	char resolved[PATH_MAX];

	/* The simulator knows a GPU's registers by its PCI address. */
	if (strstr(path, "/resource0") && realpath(path, resolved))
		path = resolved + strlen(shim_root());
	return call_with_path(SIM_OPEN_PATH, path, flags);
}

static bool
is_instance(const char *path)
{
	return starts_with(path, INSTANCES) && shim_root();
}

static int
open_path(int folder, const char *path, int flags, mode_t mode)
{
	int minor = MAX(minor_of(path), minor_behind(path));
	int usage = open_in_proc(path);

	if (usage >= 0)
		return usage;
	if (is_denied(path))
		return (int)shim_result(-EACCES);
	if (is_served(path))
		return open_served(path, flags);
	return minor >= 0 ? shim_open_node(minor, flags)
			  : NEXT(openat64)(folder, REDIRECT(path), flags, mode);
}

#define DEFINE_OPEN(name, folder, ...)                                                             \
	EXPORT int name(__VA_ARGS__, int flags, ...)                                               \
	{                                                                                          \
		va_list args;                                                                      \
		va_start(args, flags);                                                             \
		mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE                \
				      ? va_arg(args, mode_t)                                       \
				      : 0;                                                         \
		va_end(args);                                                                      \
		return open_path(folder, path, flags, mode);                                       \
	}

/* Some of these are declared by no header, or only by an old one. */
#define DEFINE(type, name, parameters, ...)                                                        \
	EXPORT type name parameters;                                                               \
	EXPORT type name parameters                                                                \
	{                                                                                          \
		return __VA_ARGS__;                                                                \
	}

#define FORWARD(type, name, parameters, ...) DEFINE(type, name, parameters, NEXT(name)(__VA_ARGS__))

/* clang-format off */
DEFINE_OPEN(open, AT_FDCWD, const char *path)
DEFINE_OPEN(open64, AT_FDCWD, const char *path)
DEFINE_OPEN(openat, folder, int folder, const char *path)
DEFINE_OPEN(openat64, folder, int folder, const char *path)
DEFINE(int, __open_2, (const char *path, int flags), open_path(AT_FDCWD, path, flags, 0))
DEFINE(int, __open64_2, (const char *path, int flags), open_path(AT_FDCWD, path, flags, 0))

DEFINE(FILE *, fopen, (const char *path, const char *mode), open_stdio(path, mode))
DEFINE(FILE *, fopen64, (const char *path, const char *mode), open_stdio(path, mode))
FORWARD(DIR *, opendir, (const char *path), REDIRECT(path))
DEFINE(int, access, (const char *path, int mode),
	is_denied(path) ? (int)shim_result(-EACCES) : NEXT(access)(REDIRECT(path), mode))
DEFINE(int, mkdir, (const char *path, mode_t mode), is_instance(path)
	? call_with_path(SIM_MKDIR, path + strlen(INSTANCES), 0) : NEXT(mkdir)(path, mode))
DEFINE(int, rmdir, (const char *path), is_instance(path)
	? call_with_path(SIM_RMDIR, path + strlen(INSTANCES), 0) : NEXT(rmdir)(path))
FORWARD(int, faccessat, (int folder, const char *path, int mode, int flags),
	folder, REDIRECT(path), mode, flags)
DEFINE(ssize_t, readlink, (const char *path, char *text, size_t size), read_link(path, text, size))
DEFINE(ssize_t, __readlink_chk, (const char *path, char *text, size_t size, size_t room),
	read_link(path, text, MIN(size, room)))
FORWARD(char *, realpath, (const char *path, char *resolved), REDIRECT(path), resolved)
FORWARD(char *, __realpath_chk, (const char *path, char *resolved, size_t room),
	REDIRECT(path), resolved, room)
FORWARD(int, statx, (int folder, const char *path, int flags, unsigned int mask, struct statx *out),
	folder, REDIRECT(path), flags, mask, out)
/* clang-format on */

/* Nodes are empty files in the folder, and sockets once open. Both must look like devices. */
static void
disguise(int fd, const char *path, mode_t *mode, dev_t *device)
{
	struct shim_file file = { .minor = minor_of(path) };

	if (S_ISSOCK(*mode) && !starts_with(path, "/"))
		shim_identify(fd, &file);
	if (file.minor >= 0) {
		*mode = S_IFCHR | 0666;
		*device = makedev(SIM_DRM_MAJOR, file.minor);
	}
}

#define DEFINE_STAT_FAMILY(bits)                                                                   \
	EXPORT int fstatat##bits(int fd, const char *path, struct stat##bits *out, int flags)      \
	{                                                                                          \
		int ret = NEXT(fstatat##bits)(fd, REDIRECT(path), out, flags);                     \
		if (!ret)                                                                          \
			disguise(fd, path, &out->st_mode, &out->st_rdev);                          \
		return ret;                                                                        \
	}                                                                                          \
	DEFINE(int, stat##bits, (const char *path, struct stat##bits *out),                        \
	       fstatat##bits(AT_FDCWD, path, out, 0))                                              \
	DEFINE(int, lstat##bits, (const char *path, struct stat##bits *out),                       \
	       fstatat##bits(AT_FDCWD, path, out, AT_SYMLINK_NOFOLLOW))                            \
	DEFINE(int, fstat##bits, (int fd, struct stat##bits *out),                                 \
	       fd < 0 ? (int)shim_result(-EBADF) : fstatat##bits(fd, "", out, AT_EMPTY_PATH))      \
	DEFINE(int, __xstat##bits, (int version, const char *path, struct stat##bits *out),        \
	       stat##bits(path, out))                                                              \
	DEFINE(int, __fxstat##bits, (int version, int fd, struct stat##bits *out),                 \
	       fstat##bits(fd, out))

DEFINE_STAT_FAMILY()
DEFINE_STAT_FAMILY(64)
