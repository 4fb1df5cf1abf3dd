#include "sim/kernel/drm.h"

#include <fcntl.h>

#include "sim/gpu/ledger.h"

#define MAX_BUFFER_BYTES (UINT64_C(1) << 36)

uint32_t
sim_handles_add(struct sim_handles *handles, void *object)
{
	for (size_t i = 0; i < handles->count; i++) {
		if (!handles->items[i]) {
			handles->items[i] = object;
			return i + 1;
		}
	}
	sim_push(handles, object);
	return handles->count;
}

void *
sim_handles_find(const struct sim_handles *handles, uint64_t handle)
{
	return handle - 1 < handles->count ? handles->items[handle - 1] : NULL;
}

void *
sim_handles_take(struct sim_handles *handles, uint64_t handle)
{
	void *object = sim_handles_find(handles, handle);

	if (object)
		handles->items[handle - 1] = NULL;
	return object;
}

int64_t
sim_drm_create_buffer(struct sim_call *call, uint64_t size_bytes)
{
	if (!size_bytes)
		return -EINVAL;
	if (size_bytes > MAX_BUFFER_BYTES)
		return -E2BIG;

	struct sim_buffer *buffer = sim_buffer_create(ALIGN_UP(size_bytes, SIM_PAGE_BYTES));
	return buffer ? (int64_t)sim_handles_add(&sim_client_of(call)->buffers, buffer) : -ENOMEM;
}

uint64_t
sim_drm_get_mmap_offset(struct sim_device *device, struct sim_buffer *buffer)
{
	if (!buffer->mmap_offset) {
		buffer->mmap_offset = device->next_mmap_offset;
		device->next_mmap_offset += buffer->size_bytes;
	}
	return buffer->mmap_offset;
}

int64_t
sim_drm_reply_memory(struct sim_call *call, const struct sim_buffer *buffer, uint64_t offset,
		     uint64_t size_bytes)
{
	if (!buffer->map)
		return -ENXIO;
	if (offset > buffer->size_bytes || size_bytes > buffer->size_bytes - offset)
		return -EINVAL;
	call->reply_fd = fcntl(buffer->fd, F_DUPFD_CLOEXEC, 0);
	call->reply.fd_use = SIM_FD_MAP;
	call->reply.is_cloexec = true;
	call->reply.map_offset = offset;
	call->reply.map_size = size_bytes;
	return 0;
}

static int64_t
map_node(struct sim_call *call)
{
	array_for_each(item, &sim_client_of(call)->buffers) {
		const struct sim_buffer *buffer = *item;

		if (buffer && buffer->mmap_offset && buffer->mmap_offset == call->request.address)
			return sim_drm_reply_memory(call, buffer, 0, call->request.size);
	}
	return -EINVAL;
}

/* struct drm_version has three ints, then three pairs of a size_t and a pointer. */
static int64_t
get_version(struct sim_call *call)
{
	const struct sim_driver *driver = call->device->driver;
	const char *const texts[] = { driver->name, "20230929", "Intel Graphics" };
	const int numbers[] = { driver->version_major, driver->version_minor, 0 };
	size_t word = call->request.pointer_bytes;
	uint8_t *field = call->reply.argument + ALIGN_UP(sizeof(numbers), word);

	memcpy(call->reply.argument, numbers, sizeof(numbers));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++, field += 2 * word) {
		uint64_t room = 0, address = 0, length = strlen(texts[i]);

		memcpy(&room, field, word);
		memcpy(&address, field + word, word);
		memcpy(field, &length, word);
		if (address && sim_copy_out(call, address, texts[i], MIN(room, length)))
			return -EFAULT;
	}
	return 0;
}

static int64_t
get_capability(struct drm_get_cap *cap)
{
	cap->value = cap->capability == DRM_CAP_SYNCOBJ ||
		     cap->capability == DRM_CAP_SYNCOBJ_TIMELINE ||
		     cap->capability == DRM_CAP_TIMESTAMP_MONOTONIC;
	if (cap->capability == DRM_CAP_PRIME)
		cap->value = DRM_PRIME_CAP_IMPORT | DRM_PRIME_CAP_EXPORT;
	return 0;
}

static int64_t
close_buffer(struct sim_call *call, const struct drm_gem_close *close)
{
	struct sim_buffer *buffer = sim_handles_take(&sim_client_of(call)->buffers, close->handle);

	sim_buffer_put(buffer);
	return buffer ? 0 : -EINVAL;
}

static int64_t
node_ioctl(struct sim_call *call)
{
	unsigned int number = _IOC_NR(call->request.number);

	if (_IOC_TYPE(call->request.number) != DRM_IOCTL_BASE)
		return -ENOTTY;
	if (call->device->is_unplugged)
		return -ENODEV;
	sim_device_set_asleep(call->device, false);
	if (number >= DRM_COMMAND_BASE && number < DRM_COMMAND_END)
		return call->device->driver->ioctl(call);

	switch (number) {
	case _IOC_NR(DRM_IOCTL_VERSION):
		return get_version(call);
	case _IOC_NR(DRM_IOCTL_GET_CAP):
		return get_capability(sim_argument(call));
	case _IOC_NR(DRM_IOCTL_GEM_CLOSE):
		return close_buffer(call, sim_argument(call));
	case _IOC_NR(DRM_IOCTL_PRIME_HANDLE_TO_FD):
		return sim_dma_buf_export(call, sim_argument(call));
	case _IOC_NR(DRM_IOCTL_PRIME_FD_TO_HANDLE):
		return sim_dma_buf_import(call, sim_argument(call));
	default:
		return sim_syncobj_ioctl(call);
	}
}

static void
release_node(struct sim_file *file)
{
	struct sim_client *client = file->data;

	file->device->driver->release(file);
	array_for_each(buffer, &client->buffers)
		sim_buffer_put(*buffer);
	array_for_each(syncobj, &client->syncobjs)
		sim_syncobj_put(*syncobj);
	array_for_each(context, &client->contexts)
		sim_context_put(*context);
	free(client->contexts.items);
	free(client->buffers.items);
	free(client->syncobjs.items);
	free(client);
}

int64_t
sim_drm_open(struct sim_call *call)
{
	static const struct sim_file_ops ops = { .ioctl = node_ioctl,
						 .mmap = map_node,
						 .release = release_node };
	uint32_t index = call->request.number % SIM_RENDER_MINOR;

	if (index >= call->sim->devices.count || call->sim->devices.items[index]->is_unplugged)
		return -ENOENT;
	call->device = call->sim->devices.items[index];
	sim_ledger_event(&call->device->gpu, "open", "\"pid\": %d", call->pid);
	sim_device_set_asleep(call->device, false);
	call->device->driver->open(sim_file_create(call, &ops, sim_alloc(sizeof(struct sim_client)),
						   (int)call->request.number));
	return 0;
}
