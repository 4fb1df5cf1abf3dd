/* A GPU has one OA stream, for one set and one context. Samplers take turns at it. */
#include <poll.h>
#include <unistd.h>

#include "perfquery/oa/open.h"
#include "perfquery/oa/sampler.h"

/* How long to wait for another thread to end its queries, and for the GPU to reach theirs. */
#define TURN_PATIENCE_NS (500 * NS_PER_MS)
#define GPU_PATIENCE_NS (5 * NS_PER_S)

static struct pq_oa_unit *
create_unit(struct pq_device *device)
{
	struct pq_oa_unit *unit = calloc(1, sizeof(*unit));
	uint8_t *read_buffer = malloc(PQ_OA_READ_BYTES);

	if (!unit || !read_buffer || !array_push(&device->context->units, unit)) {
		free(unit);
		free(read_buffer);
		return NULL;
	}
	memcpy(unit->pci_address, device->pci_address, sizeof(unit->pci_address));
	pthread_mutex_init(&unit->lock, NULL);
	unit->read_buffer = read_buffer;
	unit->fd = -1;
	return unit;
}

int
pq_oa_unit_get(struct pq_device *device, struct pq_oa_unit **out)
{
	struct pq_context *context = device->context;
	struct pq_oa_unit *unit = NULL;

	pthread_mutex_lock(&context->lock);
	array_for_each(known, &context->units) {
		if (strcmp((*known)->pci_address, device->pci_address) == 0)
			unit = *known;
	}
	if (!unit)
		unit = create_unit(device);
	if (unit)
		unit->sampler_count++;
	pthread_mutex_unlock(&context->lock);
	*out = unit;
	return unit ? 0 : pq_fail_memory(context);
}

void
pq_oa_unit_put(struct pq_context *context, struct pq_oa_unit *unit)
{
	pthread_mutex_lock(&context->lock);
	if (--unit->sampler_count == 0) {
		size_t index = 0;

		while (context->units.items[index] != unit)
			index++;
		array_erase(&context->units, index, 1);
		pthread_mutex_destroy(&unit->lock);
		free(unit->reports.items);
		free(unit->read_buffer);
		free(unit);
	}
	pthread_mutex_unlock(&context->lock);
}

void
pq_oa_unit_close(struct pq_oa_unit *unit)
{
	if (unit->fd >= 0)
		close(unit->fd);
	unit->fd = -1;
	unit->owner = NULL;
}

void
pq_oa_unit_nap(struct pq_oa_unit *unit)
{
	/* Another thread may read the reports first, or close the stream; hence the short sleep. */
	bool is_readable = unit->owner && unit->fold.has_reports && !unit->is_broken;
	struct pollfd stream = { .fd = is_readable ? unit->fd : -1, .events = POLLIN };

	__atomic_fetch_add(&unit->poller_count, is_readable, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&unit->lock);
	poll(&stream, 1, 2);
	__atomic_fetch_sub(&unit->poller_count, is_readable, __ATOMIC_RELAXED);
	pthread_mutex_lock(&unit->lock);
}

/* Returns the descriptor. */
static int
open_stream(struct pq_device *device, const struct pq_metric_set *set, uint32_t context,
	    bool *is_sampling)
{
	struct pq_oa_request request = { set, true, context };

	if (oa_gpu_get_format(&device->gpu, set->linked.format)->is_media)
		return pq_fail(device->context, -ENOTSUP,
			       "set %s counts in the media engines, where a query takes no "
			       "snapshots; use a stream, as `perfquery-cli stat -a` does",
			       set->info.name);

	int fd = pq_oa_open(device, &request);
	*is_sampling = request.period_ticks;
	return fd;
}

/* From DG2 on, timer reports name no context, so gen8_append_oa_reports() drops them. */
static enum pq_fold_reports
get_reports(const struct pq_device *device)
{
	return device->kernel->filters_reports &&
			       device->gpu.platform.generation->context_only_in_switches
		       ? PQ_FOLD_SWITCH_REPORTS
		       : PQ_FOLD_ALL_REPORTS;
}

/* A stream that was closed lives on, and keeps the unit busy, while a thread polls it. */
static void
await_pollers(struct pq_oa_unit *unit)
{
	while (__atomic_load_n(&unit->poller_count, __ATOMIC_RELAXED))
		poll(NULL, 0, 1);
}

static void
start_reports(struct pq_oa_unit *unit, const struct oa_gpu *gpu)
{
	unit->last_used_ns = unit->last_read_ns = monotonic_ns();
	unit->reports.count = unit->report_head = 0;
	pq_walker_init(&unit->walker, gpu, gpu->platform.generation->stream_format, false);
}

void
pq_oa_unit_move(struct pq_oa_sampler *sampler, uint32_t context)
{
	struct pq_oa_unit *unit = sampler->unit;
	bool is_sampling = false;

	pq_oa_unit_close(unit);
	await_pollers(unit);
	if (context != PQ_OA_NO_STREAM)
		unit->fd = open_stream(sampler->device, unit->set, context, &is_sampling);
	if (unit->fd < 0 || is_sampling != unit->fold.has_reports)
		pq_oa_unit_close(unit);
	unit->owner = sampler;
	unit->is_broken = unit->fd < 0;
	unit->context = unit->is_broken ? PQ_OA_NO_STREAM : context;
	unit->fold.is_paused = true;
	start_reports(unit, &sampler->device->gpu);
}

static int
take_unit(struct pq_oa_sampler *sampler, const struct pq_metric_set *set, uint32_t context)
{
	struct pq_device *device = sampler->device;
	struct pq_oa_unit *unit = sampler->unit;
	bool is_sampling = false;

	await_pollers(unit);

	int ret = device->batches_control_oa ? pq_oa_control_watch(sampler)
					     : open_stream(device, set, context, &is_sampling);
	if (ret < 0)
		return ret;

	unit->owner = sampler;
	unit->fd = device->batches_control_oa ? -1 : ret;
	unit->context = context;
	memcpy(unit->uuid, set->linked.uuid, sizeof(unit->uuid));
	unit->was_refused = unit->is_broken = false;
	unit->set = set;
	unit->anchor_ticks = 0;
	start_reports(unit, &device->gpu);
	pq_fold_init(&unit->fold, &device->gpu,
		     is_sampling ? get_reports(device) : PQ_FOLD_NO_REPORTS);
	pq_oa_drainer_wake(sampler);
	return 0;
}

/* One step towards a free unit. Only a sampler's own thread may flush it, so others are awaited. */
static int
make_way(struct pq_oa_sampler *sampler, uint64_t waited_ns)
{
	struct pq_oa_unit *unit = sampler->unit;
	struct pq_context *context = sampler->device->context;

	if (unit->open_queries && unit->owner == sampler)
		return pq_fail(context, -EBUSY,
			       "a query of another set is still open, and the GPU counts one set "
			       "at a time");
	if (unit->open_queries && (unit->was_refused || waited_ns > TURN_PATIENCE_NS ||
				   pthread_equal(unit->last_thread, pthread_self()))) {
		unit->was_refused = true;
		return pq_fail(context, -EBUSY,
			       "another context has a query open, and the GPU counts for one "
			       "context at a time");
	}
	if (unit->owner != sampler && waited_ns > GPU_PATIENCE_NS)
		return pq_fail(
			context, -EBUSY,
			"another context's queries have not run yet; flush that context first");

	if (!unit->open_queries && !unit->pending_snapshots) {
		pq_oa_unit_close(unit);
	} else if (unit->owner == sampler) {
		pq_oa_settle(sampler, NULL);
	} else {
		pq_oa_unit_nap(unit);
		if (unit->owner)
			pq_oa_collect(unit->owner);
	}
	return 0;
}

int
pq_oa_unit_acquire(struct pq_oa_sampler *sampler, const struct pq_metric_set *set, uint32_t context)
{
	struct pq_oa_unit *unit = sampler->unit;
	uint64_t start_ns = 0;

	while (unit->owner) {
		if (unit->owner == sampler && unit->context == context &&
		    strcmp(unit->uuid, set->linked.uuid) == 0 &&
		    (!unit->is_broken || unit->open_queries))
			return 0;
		if (!start_ns)
			start_ns = monotonic_ns();

		int ret = make_way(sampler, monotonic_ns() - start_ns);
		if (ret)
			return ret;
	}
	return take_unit(sampler, set, context);
}
