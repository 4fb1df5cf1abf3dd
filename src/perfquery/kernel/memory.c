/* What both drivers do alike with a buffer. */
#include <drm.h>
#include <errno.h>
#include <sys/mman.h>

#include "perfquery/kernel/kernel.h"

/* Offsets lie above 4 GiB, also for 32-bit programs. */
int
pq_kernel_map(int fd, uint64_t offset, struct pq_kernel_buffer *buffer)
{
	void *map = mmap64(NULL, buffer->size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			   (off64_t)offset);

	if (map == MAP_FAILED)
		return -errno;
	buffer->map = map;
	return 0;
}

void
pq_kernel_close_buffer(int fd, struct pq_kernel_buffer *buffer)
{
	struct drm_gem_close close = { .handle = buffer->handle };

	if (buffer->map)
		munmap(buffer->map, buffer->size_bytes);
	pq_ioctl(fd, DRM_IOCTL_GEM_CLOSE, &close);
}
