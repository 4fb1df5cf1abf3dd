/* Small text files of the kernel. Functions return a negative errno on failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The file's first line, without its newline. */
int
pq_sysfs_read(const char *folder, const char *file, char *text, size_t size);

/* The rest of the first line that begins with @start. Returns its length, as snprintf() does. */
int
pq_sysfs_find_line(const char *path, const char *start, char *rest, size_t size);

/* Decimal, or hex with 0x. */
int
pq_sysfs_read_number(const char *folder, const char *file, uint64_t *value);

/* Whether @fd is open on a node of any DRM driver. */
bool
pq_is_drm_node(int fd);

/* The folder of the primary node of the GPU that @fd, a primary or render node, is open on. */
int
pq_sysfs_find_card(int fd, char *folder, size_t size);
