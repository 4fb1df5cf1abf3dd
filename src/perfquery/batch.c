/* A command sink that submits batches of its own. */
#include "perfquery/batch-private.h"

#define MI_NOOP 0
#define MI_BATCH_BUFFER_END 0x05000000
#define MAX_DWORDS 16000

struct pq_batch {
	struct pq_device *device;
	struct pq_kernel_target target;
	bool owns_target;
	struct pq_sink sink;

	/* The batch being filled. */
	ARRAY_OF(uint32_t) dwords;
	ARRAY_OF(struct pq_kernel_reference) references;
	uint64_t serial;

	int (*notify)(void *data, int is_end); /* or NULL */
	void *notify_data;
	bool is_notifying; /* these commands go into the room above MAX_DWORDS */

	ARRAY_OF(struct pq_kernel_buffer *) submitted; /* oldest first; reused when idle */
};

static int
claim_address(struct pq_batch *batch, uint64_t *address)
{
	struct pq_device *device = batch->device;
	size_t slot = 0;

	pthread_mutex_lock(&device->lock);
	while (slot < device->address_slots.count && device->address_slots.items[slot])
		slot++;

	bool claimed = slot < device->address_slots.count ||
		       (slot < PQ_BATCH_ADDRESS_RANGE / PQ_BATCH_BUFFER_BYTES &&
			array_push(&device->address_slots, true));
	if (claimed)
		device->address_slots.items[slot] = true;
	pthread_mutex_unlock(&device->lock);
	*address = batch->target.address_base + slot * PQ_BATCH_BUFFER_BYTES;
	return claimed ? 0 : -ENOMEM;
}

static void
release_address(struct pq_batch *batch, uint64_t address)
{
	struct pq_device *device = batch->device;

	pthread_mutex_lock(&device->lock);
	device->address_slots
		.items[(address - batch->target.address_base) / PQ_BATCH_BUFFER_BYTES] = false;
	pthread_mutex_unlock(&device->lock);
}

static int
create_buffer(struct pq_batch *batch, struct pq_kernel_buffer **out)
{
	struct pq_kernel_buffer *buffer = calloc(1, sizeof(*buffer));

	if (!buffer || claim_address(batch, &buffer->address)) {
		free(buffer);
		return pq_fail_memory(batch->device->context);
	}
	buffer->size_bytes = PQ_BATCH_BUFFER_BYTES;

	int ret = batch->device->kernel->create_buffer(batch->device, &batch->target, buffer);
	if (ret) {
		release_address(batch, buffer->address);
		free(buffer);
		return pq_fail(batch->device->context, ret, "cannot get GPU memory: %s",
			       strerror(-ret));
	}
	*out = buffer;
	return 0;
}

static void
destroy_buffer(struct pq_batch *batch, struct pq_kernel_buffer *buffer)
{
	batch->device->kernel->destroy_buffer(batch->device, &batch->target, buffer);
	release_address(batch, buffer->address);
	free(buffer);
}

/* Leaves an idle buffer last in the list. */
static int
take_batch_buffer(struct pq_batch *batch)
{
	struct pq_kernel_buffer *buffer = batch->submitted.count ? batch->submitted.items[0] : NULL;

	if (!array_reserve(&batch->submitted, 1))
		return pq_fail_memory(batch->device->context);
	if (buffer && batch->device->kernel->wait(batch->device, buffer, 0) == 0) {
		array_erase(&batch->submitted, 0, 1);
	} else {
		int ret = create_buffer(batch, &buffer);
		if (ret)
			return ret;
	}
	batch->submitted.items[batch->submitted.count++] = buffer;
	return 0;
}

static int
submit(struct pq_batch *batch, const void *waits, size_t wait_count)
{
	int ret = take_batch_buffer(batch);
	if (ret)
		return ret;

	struct pq_kernel_buffer *buffer = batch->submitted.items[batch->submitted.count - 1];
	uint32_t *dwords = buffer->map;
	size_t count = batch->dwords.count;
	memcpy(dwords, batch->dwords.items, count * sizeof(*dwords));
	dwords[count++] = MI_BATCH_BUFFER_END;
	if (count % 2)
		dwords[count++] = MI_NOOP;

	const struct pq_kernel_submission submission = { buffer,
							 count * sizeof(*dwords),
							 batch->references.items,
							 batch->references.count,
							 waits,
							 wait_count };
	ret = batch->device->kernel->submit(batch->device, &batch->target, &submission);
	if (ret == -EIO || ret == -ECANCELED)
		return pq_fail(batch->device->context, -EIO,
			       "the kernel has banned this context after a GPU hang");
	return ret ? pq_fail(batch->device->context, ret, "the kernel refused a batch: %s",
			     strerror(-ret))
		   : 0;
}

static int
tell_watcher(struct pq_batch *batch, bool is_end)
{
	if (!batch->notify || batch->is_notifying)
		return 0;
	batch->is_notifying = true;

	int ret = batch->notify(batch->notify_data, is_end);
	batch->is_notifying = false;
	return ret;
}

int
pq_batch_flush_after(struct pq_batch *batch, const void *waits, size_t wait_count)
{
	if (!batch->dwords.count)
		return 0;

	int ret = tell_watcher(batch, true);
	if (!ret)
		ret = submit(batch, waits, wait_count);
	batch->dwords.count = 0;
	batch->references.count = 0;
	batch->serial++;
	return ret;
}

int
pq_batch_flush(struct pq_batch *batch)
{
	return pq_batch_flush_after(batch, NULL, 0);
}

int
pq_batch_emit(struct pq_batch *batch, const uint32_t *dwords, size_t count)
{
	if (count > MAX_DWORDS)
		return pq_fail(batch->device->context, -E2BIG, "a batch holds at most %d dwords",
			       MAX_DWORDS);

	int ret = batch->dwords.count + count > MAX_DWORDS && !batch->is_notifying
			  ? pq_batch_flush(batch)
			  : 0;
	if (!ret && count && !batch->dwords.count)
		ret = tell_watcher(batch, false);
	if (ret || !count)
		return ret;
	if (!array_append(&batch->dwords, dwords, count))
		return pq_fail_memory(batch->device->context);
	return 0;
}

static int
sink_alloc(void *user, size_t size_bytes, struct pq_buffer *out)
{
	struct pq_kernel_buffer *buffer;

	int ret = size_bytes > PQ_BATCH_BUFFER_BYTES ? -E2BIG : create_buffer(user, &buffer);
	if (!ret)
		*out = (struct pq_buffer){ buffer, buffer->map };
	return ret;
}

static void
sink_free(void *user, struct pq_buffer *buffer)
{
	destroy_buffer(user, buffer->handle);
}

static int
sink_get_context(void *user, uint32_t *id)
{
	const struct pq_batch *batch = user;

	*id = batch->target.context;
	return 0;
}

static int
sink_emit(void *user, const struct pq_commands *commands, uint64_t *serial)
{
	struct pq_batch *batch = user;
	struct pq_kernel_buffer *buffer = commands->buffer->handle;

	int ret = pq_batch_emit(batch, commands->dwords, commands->dword_count);
	if (ret)
		return ret;
	if (!array_reserve(&batch->references, commands->address_count)) {
		batch->dwords.count -= commands->dword_count;
		return pq_fail_memory(batch->device->context);
	}
	for (size_t i = 0; i < commands->address_count; i++) {
		uint32_t index =
			batch->dwords.count - commands->dword_count + commands->address_indexes[i];
		uint32_t *dword = &batch->dwords.items[index];
		uint64_t address = buffer->address + dword[0];

		batch->references.items[batch->references.count++] =
			(struct pq_kernel_reference){ index, dword[0], buffer };
		memcpy(dword, &address,
		       batch->device->gpu.platform.generation->address_dwords * sizeof(*dword));
	}
	*serial = batch->serial;
	return 0;
}

static int
sink_flush(void *user)
{
	return pq_batch_flush(user);
}

static int
sink_wait(void *user, const struct pq_buffer *buffer, uint64_t timeout_ns)
{
	struct pq_batch *batch = user;

	array_for_each(reference, &batch->references) {
		if (reference->buffer == buffer->handle)
			return -ETIME;
	}
	return batch->device->kernel->wait(batch->device, buffer->handle, timeout_ns);
}

static int
sink_watch_batches(void *user, int (*notify)(void *data, int is_end), void *data)
{
	struct pq_batch *batch = user;

	if (notify && batch->notify)
		return pq_fail(batch->device->context, -EBUSY,
			       "on this kernel a batch serves one sampler of OA counters");
	batch->notify = notify;
	batch->notify_data = data;
	return 0;
}

int
pq_batch_attach(struct pq_device *device, const struct pq_kernel_target *target,
		struct pq_batch **out)
{
	struct pq_batch *batch = calloc(1, sizeof(*batch));

	if (!batch)
		return pq_fail_memory(device->context);
	batch->device = device;
	batch->target = *target;
	batch->sink = (struct pq_sink){
		.size = sizeof(batch->sink),
		.user = batch,
		.alloc = sink_alloc,
		.free = sink_free,
		.get_context = sink_get_context,
		.emit = sink_emit,
		.flush = sink_flush,
		.wait = sink_wait,
		.watch_batches = sink_watch_batches,
	};
	*out = batch;
	return 0;
}

void
pq_batch_retarget(struct pq_batch *batch, uint32_t context, uint32_t engine)
{
	batch->target.context = context;
	batch->target.engine = engine;
}

int
pq_batch_create_on(struct pq_device *device, bool is_compute, struct pq_batch **out)
{
	struct pq_kernel_target target;

	int ret = device->kernel->create_target(device, is_compute, &target);
	if (ret)
		return pq_fail(device->context, ret, "cannot create a GPU context: %s",
			       strerror(-ret));
	ret = pq_batch_attach(device, &target, out);
	if (ret)
		device->kernel->destroy_target(device, &target);
	else
		(*out)->owns_target = true;
	return ret;
}

int
pq_batch_create(struct pq_device *device, struct pq_batch **out)
{
	return pq_batch_create_on(device, false, out);
}

void
pq_batch_destroy(struct pq_batch *batch)
{
	if (!batch)
		return;
	array_for_each(buffer, &batch->submitted)
		destroy_buffer(batch, *buffer);
	if (batch->owns_target)
		batch->device->kernel->destroy_target(batch->device, &batch->target);
	free(batch->submitted.items);
	free(batch->dwords.items);
	free(batch->references.items);
	free(batch);
}

const struct pq_sink *
pq_batch_get_sink(struct pq_batch *batch)
{
	return &batch->sink;
}
