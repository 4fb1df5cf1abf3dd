/* Calls on the simulated kernel's open files. */
#include "sim/shim/shim.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

EXPORT ssize_t
__read_chk(int fd, void *buffer, size_t size, size_t buffer_size);

/* Until then, read() need not ask whose a descriptor is. */
static bool may_have_streams;

void
shim_expect_reads(void)
{
	__atomic_store_n(&may_have_streams, true, __ATOMIC_RELAXED);
}

static void *
map_and_close(int memory, void *address, size_t size, int protection, int flags, uint64_t offset)
{
	void *map = NEXT(mmap64)(address, size, protection, flags, memory, (off64_t)offset);
	int saved = errno;

	close(memory);
	errno = saved;
	return map;
}

static void
take_tokens(int fd, uint32_t count)
{
	char token;

	while (count--)
		recv(fd, &token, 1, MSG_DONTWAIT);
}

static int
forward_ioctl(int fd, const struct shim_file *file, unsigned int number, void *argument)
{
	struct sim_request request = { .operation = SIM_IOCTL,
				       .file = file->id,
				       .number = number,
				       .address = (uintptr_t)argument };
	struct sim_reply reply;
	size_t size = MIN(_IOC_SIZE(number), SIM_ARGUMENT_BYTES);
	int received;

	if (size && !argument)
		return (int)shim_result(-EFAULT);
	if (size && (_IOC_DIR(number) & _IOC_WRITE))
		memcpy(request.argument, argument, size);

	int64_t result = shim_call(&request, &reply, &received);
	take_tokens(fd, reply.tokens);
	if (received >= 0 && reply.fd_use == SIM_FD_RESULT)
		shim_expect_reads();
	if (received >= 0 && reply.fd_use == SIM_FD_ARGUMENT)
		memcpy(reply.argument + reply.fd_offset, &received, sizeof(received));
	if (received >= 0 && reply.fd_use == SIM_FD_MAP) {
		void *map = map_and_close(received, NULL, reply.map_size, PROT_READ | PROT_WRITE,
					  MAP_SHARED, reply.map_offset);
		uint64_t address = (uintptr_t)map;

		if (map == MAP_FAILED)
			return -1;
		memcpy(reply.argument + reply.fd_offset, &address, sizeof(address));
	}
	if (size && (_IOC_DIR(number) & _IOC_READ))
		memcpy(argument, reply.argument, size);
	return (int)shim_result(result);
}

EXPORT int
ioctl(int fd, unsigned long number, ...)
{
	struct shim_file file;
	va_list args;

	va_start(args, number);
	void *argument = va_arg(args, void *);
	va_end(args);

	/* DRM, perf streams, sync files and dma-bufs. The rest, such as FIONBIO, suit a socket. */
	if (_IOC_TYPE(number) && strchr("di>b", (int)_IOC_TYPE(number)) && shim_identify(fd, &file))
		return forward_ioctl(fd, &file, number, argument);
	return NEXT(ioctl)(fd, number, argument);
}

static ssize_t
forward_read(int fd, const struct shim_file *file, void *buffer, size_t size)
{
	struct sim_request request = {
		.operation = SIM_READ,
		.file = file->id,
		.is_nonblocking = (fcntl(fd, F_GETFL) & O_NONBLOCK) != 0,
		.address = (uintptr_t)buffer,
		.size = size,
	};

	for (;;) {
		struct pollfd readable = { .fd = fd, .events = POLLIN };
		struct sim_reply reply;
		int unused;

		int64_t result = shim_call(&request, &reply, &unused);
		take_tokens(fd, reply.tokens);
		if (result != -EAGAIN || request.is_nonblocking)
			return shim_result(result);
		if (poll(&readable, 1, -1) < 0)
			return -1;
	}
}

EXPORT ssize_t
read(int fd, void *buffer, size_t size)
{
	struct shim_file file;

	if (__atomic_load_n(&may_have_streams, __ATOMIC_RELAXED) && shim_identify(fd, &file))
		return forward_read(fd, &file, buffer, size);
	return NEXT(read)(fd, buffer, size);
}

EXPORT ssize_t
__read_chk(int fd, void *buffer, size_t size, size_t buffer_size)
{
	return size <= buffer_size ? read(fd, buffer, size)
				   : NEXT(__read_chk)(fd, buffer, size, buffer_size);
}

EXPORT void *
mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	struct shim_file file;

	if ((flags & MAP_ANONYMOUS) || !shim_identify(fd, &file))
		return NEXT(mmap64)(address, size, protection, flags, fd, offset);

	struct sim_request request = {
		.operation = SIM_MMAP,
		.file = file.id,
		.address = offset,
		.size = size,
		.number = (protection & (PROT_WRITE | PROT_EXEC)) || (flags & MAP_SHARED),
	};
	struct sim_reply reply;
	int memory;

	if (shim_result(shim_call(&request, &reply, &memory)) < 0)
		return MAP_FAILED;

	/* On x86 the kernel can read whatever may be written, and so must the simulator. */
	if (protection & PROT_WRITE)
		protection |= PROT_READ;

	void *map = map_and_close(memory, address, size, protection, flags, reply.map_offset);
	if (map != MAP_FAILED && reply.is_not_inherited)
		madvise(map, size, MADV_DONTFORK);
	return map;
}

EXPORT void *
mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (flags & MAP_ANONYMOUS)
		return NEXT(mmap)(address, size, protection, flags, fd, offset);
	return mmap64(address, size, protection, flags, fd, offset);
}

/* A socket cannot seek, but a dma-buf tells its size that way. */
static int64_t
retry_seek(int64_t result, int fd, int64_t offset, int whence)
{
	struct shim_file file;
	int unused;

	if (result >= 0 || errno != ESPIPE || !shim_identify(fd, &file))
		return result;

	struct sim_request request = {
		.operation = SIM_SEEK, .file = file.id, .address = offset, .number = whence
	};
	result = shim_call(&request, &(struct sim_reply){ 0 }, &unused);
	return result < 0 ? shim_result(result) : result;
}

EXPORT off64_t
lseek64(int fd, off64_t offset, int whence)
{
	return retry_seek(NEXT(lseek64)(fd, offset, whence), fd, offset, whence);
}

EXPORT off_t
lseek(int fd, off_t offset, int whence)
{
	return (off_t)retry_seek(NEXT(lseek)(fd, offset, whence), fd, offset, whence);
}
