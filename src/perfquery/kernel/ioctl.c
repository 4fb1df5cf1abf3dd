#include <errno.h>
#include <sys/ioctl.h>

#include "perfquery/kernel/kernel.h"

int
pq_ioctl(int fd, unsigned long request, void *argument)
{
	int ret;

	do {
		ret = ioctl(fd, request, argument);
	} while (ret < 0 && (errno == EINTR || errno == EAGAIN));
	return ret < 0 ? -errno : ret;
}
