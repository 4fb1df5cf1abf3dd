#include "sim/gpu/memory.h"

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

void *
sim_space_find(const struct sim_space *space, uint64_t address, size_t size_bytes,
	       size_t *available)
{
	array_for_each(mapping, &space->mappings) {
		uint64_t offset = (address & ADDRESS_MASK) - mapping->address;

		if (!mapping->buffer || offset >= mapping->size_bytes ||
		    size_bytes > mapping->size_bytes - offset || has_ended(mapping))
			continue;
		if (available)
			*available = mapping->size_bytes - offset;
		return mapping->buffer->map + mapping->offset_bytes + offset;
	}
	return NULL;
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
