#include "recorder/user.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "oa-metrics/equation.h"

static const char *
find_caller(void)
{
	static const char *const variables[] = { "SUDO_UID", "DOAS_USER", "PKEXEC_UID" };

	for (size_t i = 0; geteuid() == 0 && i < ARRAY_SIZE(variables); i++) {
		const char *caller = getenv(variables[i]);

		if (caller && *caller)
			return caller;
	}
	return NULL;
}

static const struct passwd *
look_up(const char *name)
{
	const struct passwd *entry = name ? getpwnam(name) : NULL;
	uint64_t uid;

	return !entry && name && oa_parse_integer(name, &uid) && uid == (uid_t)uid ? getpwuid(uid)
										   : entry;
}

uid_t
user_get_caller(void)
{
	const struct passwd *entry = look_up(find_caller());

	return entry ? entry->pw_uid : getuid();
}

int
user_find(struct pq_context *context, const char *name, struct user *user)
{
	const char *wanted = name ? name : find_caller();
	const struct passwd *entry = look_up(wanted);

	user->is_other = false;
	if (!wanted)
		return 0;
	if (!entry)
		return pq_fail(context, -ENOENT, "there is no user \"%s\"%s", wanted,
			       name ? "" : ", who is said to have called sudo; give --user");
	if (entry->pw_uid == geteuid())
		return 0;
	if (geteuid() != 0)
		return pq_fail(context, -EPERM, "only root can run a command as %s; use sudo",
			       wanted);
	*user = (struct user){ true, entry->pw_uid, entry->pw_gid };
	snprintf(user->name, sizeof(user->name), "%s", entry->pw_name);
	snprintf(user->home, sizeof(user->home), "%s", entry->pw_dir);
	snprintf(user->shell, sizeof(user->shell), "%s", entry->pw_shell);
	return 0;
}

bool
user_become(const struct user *user)
{
	char runtime[32];

	if (!user->is_other)
		return true;
	if (initgroups(user->name, user->gid) || setgid(user->gid) || setuid(user->uid))
		return false;

	/* sudo drops it, and programs find the compositor and the sound server there. */
	snprintf(runtime, sizeof(runtime), "/run/user/%u", user->uid);
	return !setenv("HOME", user->home, true) && !setenv("USER", user->name, true) &&
	       !setenv("LOGNAME", user->name, true) && !setenv("SHELL", user->shell, true) &&
	       (access(runtime, X_OK) || !setenv("XDG_RUNTIME_DIR", runtime, true));
}

int
user_create_file(const struct user *user, const char *path, mode_t mode)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	/* Some file systems have no owners, and the file is of use all the same. */
	if (fd >= 0 && user->is_other && fchown(fd, user->uid, user->gid))
		errno = 0;
	return fd;
}
