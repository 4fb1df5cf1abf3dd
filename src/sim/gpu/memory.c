#include "sim/gpu/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

struct sim_fence *
sim_fence_create(bool is_signalled)
{
	struct sim_fence *fence = sim_alloc(sizeof(*fence));

	*fence = (struct sim_fence){ .references = 1, .is_signalled = is_signalled };
	return fence;
}

bool
sim_fence_is_signalled(const struct sim_fence *fence)
{
	if (fence && fence->parts[0])
		return sim_fence_is_signalled(fence->parts[0]) &&
		       sim_fence_is_signalled(fence->parts[1]);
	return !fence || fence->is_signalled;
}

struct sim_fence *
sim_fence_join(struct sim_fence *a, struct sim_fence *b)
{
	if (sim_fence_is_signalled(a))
		return sim_fence_is_signalled(b) ? sim_fence_create(true) : sim_get(b);
	if (sim_fence_is_signalled(b))
		return sim_get(a);

	struct sim_fence *both = sim_fence_create(false);
	both->parts[0] = sim_get(a);
	both->parts[1] = sim_get(b);
	return both;
}

bool
sim_fence_await(struct sim_fence *fence)
{
	if (sim_fence_is_signalled(fence))
		return true;
	if (!fence->is_awaited) {
		fence->is_awaited = true;
		sim_fence_await(fence->parts[0]);
		sim_fence_await(fence->parts[1]);
	}
	return false;
}

void
sim_fence_assign(struct sim_fence **slot, struct sim_fence *fence)
{
	struct sim_fence *old = *slot;

	*slot = fence ? sim_get(fence) : NULL;
	sim_fence_put(old);
}

void
sim_fence_put(struct sim_fence *fence)
{
	if (!fence || --fence->references)
		return;
	sim_fence_put(fence->parts[0]);
	sim_fence_put(fence->parts[1]);
	free(fence);
}

struct sim_buffer *
sim_buffer_create(uint64_t size_bytes)
{
	int fd = memfd_create("perfquery-sim-buffer", MFD_CLOEXEC);
	void *map = MAP_FAILED;

	if (fd < 0)
		return NULL;
	if (ftruncate(fd, (off_t)size_bytes) == 0)
		map = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (map == MAP_FAILED) {
		close(fd);
		return NULL;
	}

	struct sim_buffer *buffer = sim_alloc(sizeof(*buffer));
	*buffer = (struct sim_buffer){
		.references = 1, .size_bytes = size_bytes, .fd = fd, .map = map
	};
	return buffer;
}

/* Unlike a pid, the descriptor never comes to mean another program's memory. */
struct sim_buffer *
sim_buffer_borrow(pid_t pid, uint64_t address, uint64_t size_bytes)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);

	int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;

	struct sim_buffer *buffer = sim_alloc(sizeof(*buffer));
	*buffer = (struct sim_buffer){ .references = 1,
				       .size_bytes = size_bytes,
				       .fd = fd,
				       .user_address = address,
				       .is_cpu_cached = true };
	return buffer;
}

int
sim_buffer_read(const struct sim_buffer *buffer, uint64_t offset, void *data, size_t size_bytes)
{
	if (!buffer->map)
		return pread(buffer->fd, data, size_bytes,
			     (off_t)(buffer->user_address + offset)) == (ssize_t)size_bytes
			       ? 0
			       : -EFAULT;
	memcpy(data, buffer->map + offset, size_bytes);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return 0;
}

int
sim_buffer_write(struct sim_buffer *buffer, uint64_t offset, const void *data, size_t size_bytes)
{
	if (!buffer->map)
		return pwrite(buffer->fd, data, size_bytes,
			      (off_t)(buffer->user_address + offset)) == (ssize_t)size_bytes
			       ? 0
			       : -EFAULT;
	__atomic_thread_fence(__ATOMIC_RELEASE);
	memcpy(buffer->map + offset, data, size_bytes);
	return 0;
}

void
sim_buffer_use(struct sim_buffer *buffer, struct sim_fence *fence, bool writes)
{
	size_t kept = 0;

	array_for_each(use, &buffer->uses) {
		if (sim_fence_is_signalled(*use))
			sim_fence_put(*use);
		else
			buffer->uses.items[kept++] = *use;
	}
	buffer->uses.count = kept;
	sim_push(&buffer->uses, sim_get(fence));
	if (writes)
		sim_fence_assign(&buffer->write_fence, fence);
}

bool
sim_buffer_is_busy(const struct sim_buffer *buffer)
{
	array_for_each(use, &buffer->uses) {
		if (!sim_fence_is_signalled(*use))
			return true;
	}
	return false;
}

void
sim_buffer_put(struct sim_buffer *buffer)
{
	if (!buffer || --buffer->references)
		return;
	if (buffer->map)
		munmap(buffer->map, buffer->size_bytes);
	close(buffer->fd);
	array_for_each(use, &buffer->uses)
		sim_fence_put(*use);
	free(buffer->uses.items);
	sim_fence_put(buffer->write_fence);
	free(buffer);
}

struct sim_space *
sim_space_create(void)
{
	struct sim_space *space = sim_alloc(sizeof(*space));

	space->references = 1;
	return space;
}

static bool
has_ended(const struct sim_mapping *mapping)
{
	return mapping->end_fence && sim_fence_is_signalled(mapping->end_fence);
}

static void
release_mapping(struct sim_mapping *mapping)
{
	sim_buffer_put(mapping->buffer);
	sim_fence_put(mapping->end_fence);
}

/* Adds the part of @whole from @first up to @end, if there is any. */
static void
add_part(struct sim_space *space, const struct sim_mapping *whole, uint64_t first, uint64_t end,
	 struct sim_fence *end_fence)
{
	if (first < end)
		sim_push(&space->mappings,
			 (struct sim_mapping){ first, end - first,
					       whole->buffer ? sim_get(whole->buffer) : NULL,
					       whole->offset_bytes + (first - whole->address),
					       end_fence ? sim_get(end_fence) : NULL });
}

void
sim_space_unmap(struct sim_space *space, uint64_t address, uint64_t size_bytes,
		struct sim_fence *after)
{
	for (size_t i = space->mappings.count; i--;) {
		struct sim_mapping old = space->mappings.items[i];
		uint64_t old_end = old.address + old.size_bytes;
		uint64_t first = MAX(address, old.address),
			 end = MIN(address + size_bytes, old_end);

		if (first >= end && !has_ended(&old))
			continue;
		array_erase(&space->mappings, i, 1);
		if (first < end && !has_ended(&old)) {
			add_part(space, &old, old.address, first, old.end_fence);
			add_part(space, &old, end, old_end, old.end_fence);
			if (!sim_fence_is_signalled(after))
				add_part(space, &old, first, end, after);
		}
		release_mapping(&old);
	}
}

bool
sim_space_map(struct sim_space *space, struct sim_mapping mapping)
{
	mapping.address &= ADDRESS_MASK;
	array_for_each(other, &space->mappings) {
		if (mapping.address < other->address + other->size_bytes &&
		    other->address < mapping.address + mapping.size_bytes)
			return false;
	}
	if (mapping.buffer)
		mapping.buffer->references++;
	sim_push(&space->mappings, mapping);
	return true;
}

const struct sim_mapping *
sim_space_find(const struct sim_space *space, uint64_t address)
{
	array_for_each(mapping, &space->mappings) {
		if ((address & ADDRESS_MASK) - mapping->address < mapping->size_bytes &&
		    mapping->buffer && !has_ended(mapping))
			return mapping;
	}
	return NULL;
}

static int
transfer(const struct sim_space *space, uint64_t address, uint8_t *data, size_t size_bytes,
	 bool is_write)
{
	while (size_bytes) {
		const struct sim_mapping *mapping = sim_space_find(space, address);
		if (!mapping)
			return -ENXIO;

		uint64_t within = (address & ADDRESS_MASK) - mapping->address;
		uint64_t offset = mapping->offset_bytes + within;
		size_t part = MIN(size_bytes, mapping->size_bytes - within);
		int ret = is_write ? sim_buffer_write(mapping->buffer, offset, data, part)
				   : sim_buffer_read(mapping->buffer, offset, data, part);
		if (ret)
			return ret;
		address += part;
		data += part;
		size_bytes -= part;
	}
	return 0;
}

int
sim_space_read(const struct sim_space *space, uint64_t address, void *data, size_t size_bytes)
{
	return transfer(space, address, data, size_bytes, false);
}

int
sim_space_write(const struct sim_space *space, uint64_t address, const void *data,
		size_t size_bytes)
{
	return transfer(space, address, (void *)data, size_bytes, true);
}

void
sim_space_put(struct sim_space *space)
{
	if (!space || --space->references)
		return;
	array_for_each(mapping, &space->mappings)
		release_mapping(mapping);
	free(space->mappings.items);
	free(space);
}
