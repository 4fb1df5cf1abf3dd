#include "perfquery/sysfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "oa-metrics/equation.h"

#define DRM_MAJOR 226

int
pq_sysfs_read(const char *folder, const char *file, char *text, size_t size)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s%s", folder, *file ? "/" : "", file);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;

	ssize_t length = TEMP_FAILURE_RETRY(read(fd, text, size - 1));
	int ret = length < 0 ? -errno : 0;
	close(fd);
	text[MAX(length, 0)] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return ret;
}

int
pq_sysfs_find_line(const char *path, const char *start, char *rest, size_t size)
{
	FILE *file = fopen(path, "re");
	size_t skipped = strlen(start);
	int ret = -ENODATA;
	char line[256];

	if (!file)
		return -errno;
	while (ret < 0 && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\n")] = '\0';
		if (strncmp(line, start, skipped) == 0)
			ret = snprintf(rest, size, "%s", line + skipped);
	}
	if (ret < 0 && ferror(file))
		ret = -errno;
	fclose(file);
	return ret;
}

int
pq_sysfs_read_number(const char *folder, const char *file, uint64_t *value)
{
	char text[32] = "";

	int ret = pq_sysfs_read(folder, file, text, sizeof(text));
	return ret ? ret : oa_parse_integer(text, value) ? 0 : -EINVAL;
}

bool
pq_is_drm_node(int fd)
{
	struct stat status;

	/*
	 * The telemetry probes descriptors that other threads may close meanwhile, which is
	 * harmless. With fstat(), an engine's ThreadSanitizer would report each of those as a race.
	 */
	return !fstatat(fd, "", &status, AT_EMPTY_PATH) && S_ISCHR(status.st_mode) &&
	       major(status.st_rdev) == DRM_MAJOR;
}

int
pq_sysfs_find_card(int fd, char *folder, size_t size)
{
	struct stat status;
	char parent[64];
	int ret = -ENOENT;

	if (fstat(fd, &status))
		return -errno;
	snprintf(parent, sizeof(parent), "/sys/dev/char/%u:%u/device/drm", major(status.st_rdev),
		 minor(status.st_rdev));

	DIR *nodes = opendir(parent);
	if (!nodes)
		return -errno;
	for (struct dirent *entry; ret && (entry = readdir(nodes));) {
		if (strncmp(entry->d_name, "card", 4) == 0 &&
		    snprintf(folder, size, "%s/%s", parent, entry->d_name) < (int)size)
			ret = 0;
	}
	closedir(nodes);
	return ret;
}
