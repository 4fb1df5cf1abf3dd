#include "opencl/files.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "util/util.h"

char *
file_read(const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;

	size_t size = (size_t)status.st_size;
	FILE *file = fopen(path, "re");
	if (!file)
		return NULL;

	char *text = calloc(1, size + 1);
	if (text && fread(text, 1, size, file) != size) {
		free(text);
		text = NULL;
	}
	fclose(file);
	return text;
}

bool
file_write(const char *folder, const char *name, const char *text)
{
	char path[PATH_MAX];

	if (strstr(name, "../") || snprintf(path, sizeof(path), "%s/%s", folder, name) >= PATH_MAX)
		return false;
	for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}

	FILE *file = fopen(path, "we");
	if (!file)
		return false;

	bool written = fputs(text, file) >= 0;
	return fclose(file) == 0 && written;
}
