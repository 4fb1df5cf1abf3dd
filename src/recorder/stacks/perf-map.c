#include "recorder/stacks/perf-map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *
open_map(pid_t pid, time_t since)
{
	struct stat status;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	FILE *file = fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
				     status.st_mtime >= since
			     ? fdopen(fd, "r")
			     : NULL;
	if (!file && fd >= 0)
		close(fd);
	return file;
}

void
perf_map_read(struct perf_map *map, pid_t pid, time_t since)
{
	FILE *file = open_map(pid, since);
	char *line = NULL, *at;
	size_t room = 0;

	while (file && getline(&line, &room, file) > 0) {
		struct perf_map_entry entry = { strtoull(line, &at, 16) };

		entry.size_bytes = strtoull(at, &at, 16);
		at += strspn(at, " \t");
		entry.name = strndup(at, strcspn(at, "\r\n"));
		if (entry.name && (!*entry.name || !array_push(&map->entries, entry)))
			free(entry.name);
	}
	free(line);
	if (file)
		fclose(file);
}

/* Memory is reused, so the last line holds. */
const char *
perf_map_find(const struct perf_map *map, uint64_t address)
{
	for (size_t i = map->entries.count; i--;) {
		if (address - map->entries.items[i].start < map->entries.items[i].size_bytes)
			return map->entries.items[i].name;
	}
	return NULL;
}

void
perf_map_clear(struct perf_map *map)
{
	array_for_each(entry, &map->entries)
		free(entry->name);
	free(map->entries.items);
	*map = (struct perf_map){ 0 };
}
