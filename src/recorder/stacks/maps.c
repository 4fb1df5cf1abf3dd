#include "recorder/stacks/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

static void
add_line(struct maps *maps, const char *line)
{
	struct mapping mapping = { 0 };
	char rights[5];
	int at = 0;

	/* NOLINTNEXTLINE(cert-err34-c) */
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
		   &mapping.start, &mapping.end, rights, &mapping.file_offset, &mapping.inode,
		   &at) != 5 ||
	    !strchr(rights, 'x'))
		return;

	const char *path = line + at;
	size_t length = strcspn(path, "\n"), mark = strlen(DELETED);

	mapping.is_deleted = length > mark && strncmp(path + length - mark, DELETED, mark) == 0;
	length -= mapping.is_deleted ? mark : 0;
	if (strncmp(path, "/memfd:", strlen("/memfd:")) == 0 ||
	    strncmp(path, "[anon", strlen("[anon")) == 0)
		length = 0;
	mapping.path = strndup(path, MIN(length, PATH_MAX - 1));
	if (mapping.path && !array_push(&maps->list, mapping))
		free(mapping.path);
}

static void
read_file(struct maps *maps, FILE *file)
{
	char *line = NULL;
	size_t room = 0;

	maps_clear(maps);
	while (file && getline(&line, &room, file) > 0)
		add_line(maps, line);
	free(line);
	if (file)
		fclose(file);
}

void
maps_parse(struct maps *maps, const char *text, size_t size_bytes)
{
	read_file(maps, size_bytes ? fmemopen((void *)text, size_bytes, "r") : NULL);
}

void
maps_read(struct maps *maps)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", maps->pid, maps->tid);
	read_file(maps, fopen(path, "re"));
}

static int
compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

struct mapping *
maps_find(const struct maps *maps, uint64_t address)
{
	return maps->list.count ? bsearch(&address, maps->list.items, maps->list.count,
					  sizeof(struct mapping), compare_address)
				: NULL;
}

/* An overlay file system may change the high half of an inode's number. */
static int
open_if_same(const char *path, const struct mapping *mapping)
{
	struct stat status;

	return stat(path, &status) || !S_ISREG(status.st_mode) ||
			       (uint32_t)status.st_ino != (uint32_t)mapping->inode
		       ? -1
		       : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int
maps_open_file(const struct maps *maps, const struct mapping *mapping)
{
	char path[PATH_MAX + 64];
	int fd = -1;

	if (*mapping->path != '/')
		return -1;

	/* A thread in another PID namespace does not know its id in ours. */
	for (int i = 0; fd < 0 && i < 2; i++) {
		snprintf(path, sizeof(path), "/proc/%d/task/%d/%s%s", maps->pid,
			 i ? maps->pid : maps->tid, mapping->is_deleted ? "exe" : "root",
			 mapping->is_deleted ? "" : mapping->path);
		fd = open_if_same(path, mapping);
	}
	return fd >= 0 || mapping->is_deleted ? fd : open_if_same(mapping->path, mapping);
}

void
maps_clear(struct maps *maps)
{
	array_for_each(mapping, &maps->list)
		free(mapping->path);
	free(maps->list.items);
	memset(&maps->list, 0, sizeof(maps->list));
}
