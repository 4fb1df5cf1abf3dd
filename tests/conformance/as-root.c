/*
 * Preloaded into IGT's tests, which insist on being root. They run without privilege; this tells
 * them otherwise, makes them root to the simulated kernel alone, and keeps them off real devices.
 */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdarg.h>
#include <sys/mount.h>
#include <unistd.h>

#include "sim/common/protocol.h"
#include "util/util.h"

static uid_t user;
static gid_t group;

EXPORT uid_t
getuid(void)
{
	return user;
}

EXPORT gid_t
getgid(void)
{
	return group;
}

EXPORT int
setuid(uid_t uid)
{
	user = uid;
	return uid ? unsetenv(SIM_CAPABLE_VARIABLE) : 0;
}

EXPORT int
setgid(gid_t gid)
{
	group = gid;
	return 0;
}

EXPORT int
setgroups(size_t n, const gid_t *groups)
{
	return 0;
}

EXPORT int
getgroups(int size, gid_t list[]) /* NOLINT(readability-non-const-parameter) */
{
	return 0;
}

/* The simulator's debugfs is there already. */
EXPORT int
mount(const char *special_file, const char *dir, const char *fstype, unsigned long rwflag,
      const void *data)
{
	return 0;
}

/* IGT learns whether an engine exists from i915's PMU, which is not simulated. */
EXPORT int
perf_i915_open(int i915, uint64_t config);

EXPORT int
perf_i915_open(int i915, uint64_t config)
{
	const unsigned int class_and_instance = config >> 4;

	errno = ENOENT;
	return class_and_instance ? -1 : open("/dev/null", O_RDONLY);
}

/* Such as the kernel's log, and the CPU's latency limit. The simulator serves /dev/dri. */
static const char *
divert(const char *path, int flags)
{
	return (flags & O_ACCMODE) != O_RDONLY && strncmp(path, "/dev/", 5) == 0 &&
			       strncmp(path, "/dev/dri/", 9) != 0 && strcmp(path, "/dev/zero") != 0
		       ? "/dev/null"
		       : path;
}

static int
open_diverted(const char *path, int flags, mode_t mode)
{
	int (*next)(const char *, int, ...);
	void *found = dlsym(RTLD_NEXT, "open64");

	memcpy(&next, &found, sizeof(next));
	return next(divert(path, flags), flags, mode);
}

#define DEFINE_OPEN(name)                                                                          \
	EXPORT int name(const char *file, int oflag, ...)                                          \
	{                                                                                          \
		va_list args;                                                                      \
		va_start(args, oflag);                                                             \
		mode_t mode = oflag & O_CREAT ? va_arg(args, mode_t) : 0;                          \
		va_end(args);                                                                      \
		return open_diverted(file, oflag, mode);                                           \
	}

DEFINE_OPEN(open)
DEFINE_OPEN(open64)
