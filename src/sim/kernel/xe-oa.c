/* xe_oa.c: configurations, opening a stream, and reading it. Checks come in the same order. */
#include <sys/mman.h>

#include "sim/gpu/ledger.h"
#include "sim/kernel/stream.h"
#include "sim/kernel/xe.h"

#define MAX_EXTENSIONS 16
#define POLL_PERIOD_NS (5 * NS_PER_MS)

static bool
is_allowed(const struct sim_gpu *gpu, uint32_t address)
{
	static const struct sim_range everywhere[] = { { 0xe458, 0xe45c },
						       { 0xe558, 0xe55c },
						       { 0xe658, 0xe65c },
						       { 0xe758, 0xe758 },
						       { 0x2b2c, 0x2b2c },
						       { 0xd900, 0xd97c },
						       { 0xdc00, 0xdc48 },
						       { 0xdd00, 0xdd48 },
						       { 0x393000, 0x39307c },
						       { 0x393200, 0x39323c },
						       { 0 } };
	static const struct sim_range xe2[] = { { 0x394200, 0x39423c }, { 0x394a00, 0x394a3c },
						{ 0x5194, 0x5194 },	{ 0x8704, 0x8704 },
						{ 0xb1bc, 0xb1bc },	{ 0xd0e0, 0xd0f4 },
						{ 0xe18c, 0xe18c },	{ 0xe590, 0xe590 },
						{ 0x13000, 0x137fc },	{ 0 } };
	static const struct sim_range xe2_on_new_kernel[] = {
		{ 0xb01c, 0xb01c }, { 0x145194, 0x145194 }, { 0x145340, 0x14537c }, { 0 }
	};

	if (sim_ranges_include(everywhere, address))
		return true;
	if (gpu->model->version < 200)
		return sim_is_gen12_mux(gpu->model, address);
	return sim_ranges_include(xe2, address) ||
	       (gpu->sim->has_new_kernel && sim_ranges_include(xe2_on_new_kernel, address));
}

static int64_t
add_config(struct sim_call *call, uint64_t address)
{
	struct sim_xe_oa_config request;
	struct sim_config config = { 0 };

	if (sim_call_is_denied(call))
		return -EACCES;
	if (sim_copy_in(call, &request, address, sizeof(request)))
		return -EFAULT;
	if (request.extensions || !request.regs_ptr || !request.n_regs ||
	    !sim_uuid_is_valid(request.uuid))
		return -EINVAL;
	memcpy(config.uuid, request.uuid, sizeof(request.uuid));
	config.registers.items =
		sim_copy_array(call, request.regs_ptr, request.n_regs, sizeof(struct sim_register));
	if (!config.registers.items)
		return -EFAULT;
	config.registers.count = request.n_regs;
	array_for_each(item, &config.registers) {
		if (!is_allowed(&call->device->gpu, item->address)) {
			free(config.registers.items);
			return -EINVAL;
		}
	}
	return sim_config_add(call->device, &config, 1);
}

static int64_t
remove_config(struct sim_call *call, uint64_t address)
{
	uint64_t id;

	if (sim_call_is_denied(call))
		return -EACCES;
	return sim_copy_in(call, &id, address, sizeof(id)) ? -EFAULT
							   : sim_config_remove(call->device, id);
}

struct properties {
	uint32_t given; /* a bit for each */
	uint64_t value[SIM_XE_OA_PROPERTY_WAIT_NUM_REPORTS + 1];
};

static bool
is_valid(const struct sim_gpu *gpu, uint32_t id, uint64_t value)
{
	switch (id) {
	case SIM_XE_OA_PROPERTY_OA_UNIT_ID:
		return value < sim_xe_count_oa_units(gpu);
	case SIM_XE_OA_PROPERTY_OA_FORMAT:
		return sim_format_find(gpu->model, true, value);
	case SIM_XE_OA_PROPERTY_OA_PERIOD_EXPONENT:
		return value <= 31;
	case SIM_XE_OA_PROPERTY_OA_BUFFER_SIZE:
		return gpu->sim->has_new_kernel && !(value & (value - 1)) && value >= 128 << 10 &&
		       value <= 128 << 20;
	case SIM_XE_OA_PROPERTY_WAIT_NUM_REPORTS:
		return gpu->sim->has_new_kernel && value;
	default:
		return id && id <= SIM_XE_OA_PROPERTY_SYNCS;
	}
}

static int
read_properties(const struct sim_call *call, uint64_t next, struct properties *properties)
{
	int count = 0;

	do {
		struct sim_xe_ext_set_property link;

		if (count++ == MAX_EXTENSIONS)
			return -E2BIG;
		if (sim_copy_in(call, &link, next, sizeof(link)))
			return -EFAULT;
		if (link.base.name || link.base.pad || link.pad ||
		    !is_valid(&call->device->gpu, link.property, link.value))
			return -EINVAL;
		properties->given |= 1u << link.property;
		properties->value[link.property] = link.value;
		next = link.base.next_extension;
	} while (next);
	return 0;
}

/* A configuration takes effect at once here, so its sync entries signal at once. */
static int
signal_syncs(const struct sim_call *call, const struct properties *properties)
{
	struct sim_xe_syncs syncs;
	struct sim_fence *done = sim_fence_create(true);

	int ret =
		sim_xe_syncs_parse(call, properties->value[SIM_XE_OA_PROPERTY_SYNCS],
				   properties->value[SIM_XE_OA_PROPERTY_NUM_SYNCS], false, &syncs);
	sim_xe_syncs_finish(call, &syncs, ret ? NULL : done);
	sim_fence_put(done);
	return ret;
}

/* Bare reports, of every context. A status bit makes one read fail, and leaves the ring alone. */
static int64_t
read_stream(struct sim_call *call)
{
	struct sim_stream *stream = call->file->data;
	struct sim_gpu *gpu = &call->device->gpu;
	struct sim_oa *oa = gpu->oa;
	size_t report_bytes = sim_oa_report_bytes(gpu);

	if (call->device->is_unplugged)
		return -ENODEV;
	if (!oa->setup.is_sampling || (!call->request.is_nonblocking && !oa->setup.is_periodic))
		return -EINVAL;
	stream->status = (oa->has_lost_report ? SIM_XE_OASTATUS_REPORT_LOST : 0) |
			 (oa->has_overflowed ? SIM_XE_OASTATUS_BUFFER_OVERFLOW : 0);
	oa->has_lost_report = oa->has_overflowed = false;
	if (stream->status)
		return -EIO;

	size_t count = MIN(oa->tail - oa->head, call->request.size / report_bytes);
	if (!count)
		return oa->head < oa->tail ? -ENOSPC : -EAGAIN;

	uint8_t *bytes = sim_alloc(count * report_bytes);
	for (size_t i = 0; i < count; i++, oa->head++)
		memcpy(bytes + i * report_bytes, sim_oa_peek(gpu), report_bytes);
	oa->head -= count;
	count = sim_copy_out_some(call, call->request.address, bytes, count * report_bytes) /
		report_bytes;
	free(bytes);
	for (size_t i = 0; i < count; i++, oa->head++)
		memset(sim_oa_peek(gpu), 0, report_bytes);
	stream->is_readable &= oa->tail - oa->head >= stream->wake_count;
	return count ? (int64_t)(count * report_bytes) : -EFAULT;
}

/* All of the ring, for reading only. */
static int64_t
map_ring(struct sim_call *call)
{
	const struct sim_buffer *ring = call->device->gpu.oa->ring;

	if (sim_call_is_denied(call))
		return -EACCES;
	if (call->request.size != ring->size_bytes || call->request.number)
		return -EINVAL;
	call->reply.is_not_inherited = true;
	return sim_drm_reply_memory(call, ring, 0, ring->size_bytes);
}

static int64_t
reconfigure(struct sim_call *call, struct sim_stream *stream)
{
	const uint32_t allowed = 1u << SIM_XE_OA_PROPERTY_OA_METRIC_SET |
				 1u << SIM_XE_OA_PROPERTY_NUM_SYNCS |
				 1u << SIM_XE_OA_PROPERTY_SYNCS;
	struct properties properties = { 0 };

	int ret = read_properties(call, call->request.address, &properties);
	if (ret || (properties.given & ~allowed))
		return ret ? ret : -EINVAL;

	/* The sync objects are those of the node that the stream was opened on. */
	struct sim_call on_node = *call;
	on_node.file = sim_file_find(stream->node_id);
	if (!sim_config_find(call->device, properties.value[SIM_XE_OA_PROPERTY_OA_METRIC_SET]))
		return -ENODEV;
	ret = on_node.file ? signal_syncs(&on_node, &properties) : 0;
	return ret ? ret
		   : sim_stream_configure(stream,
					  properties.value[SIM_XE_OA_PROPERTY_OA_METRIC_SET]);
}

static int64_t
stream_ioctl(struct sim_call *call)
{
	struct sim_stream *stream = call->file->data;
	const struct sim_oa *oa = call->device->gpu.oa;
	const struct sim_xe_oa_stream_status status = { .oa_status = stream->status };
	const struct sim_xe_oa_stream_info info = { .oa_buf_size = oa->setup.ring_bytes };

	switch (call->request.number) {
	case SIM_XE_OBSERVATION_IOCTL_ENABLE:
		/* Whoever has mapped the ring finds it zeroed. */
		if (!oa->is_enabled)
			madvise(oa->ring->map, oa->ring->size_bytes, MADV_REMOVE);
		sim_stream_enable(stream, true);
		return 0;
	case SIM_XE_OBSERVATION_IOCTL_DISABLE:
		sim_stream_enable(stream, false);
		return 0;
	case SIM_XE_OBSERVATION_IOCTL_CONFIG:
		return reconfigure(call, stream);
	case SIM_XE_OBSERVATION_IOCTL_STATUS:
		return sim_copy_out(call, call->request.address, &status, sizeof(status));
	case SIM_XE_OBSERVATION_IOCTL_INFO:
		return sim_copy_out(call, call->request.address, &info, sizeof(info));
	default:
		return -EINVAL;
	}
}

static int
check_open(const struct sim_call *call, const struct properties *properties,
	   const struct sim_oa_setup *setup)
{
	const struct sim_device *device = call->device;
	const struct sim_context *context = setup->context;
	bool forbids_preemption = properties->value[SIM_XE_OA_PROPERTY_NO_PREEMPT];

	if (forbids_preemption && !context)
		return -EINVAL;
	if ((!context || setup->is_sampling || forbids_preemption) && sim_call_is_denied(call))
		return -EACCES;
	if (context && (properties->value[SIM_XE_OA_PROPERTY_OA_ENGINE_INSTANCE] ||
			setup->is_media != sim_xe_gt_of(device->gpu.model, context->engine) ||
			(!setup->is_media && !sim_engine_has_pipeline(context->engine))))
		return -EINVAL;
	if (!(properties->given >> SIM_XE_OA_PROPERTY_OA_FORMAT & 1) ||
	    setup->is_media != setup->format->is_media ||
	    (!setup->is_sampling && (!context || setup->is_periodic)))
		return -EINVAL;
	/* Only the render unit has a part for each context. */
	if (context && setup->is_media && device->gpu.sim->has_new_kernel)
		return -EINVAL;
	if (properties->value[SIM_XE_OA_PROPERTY_WAIT_NUM_REPORTS] >
	    setup->ring_bytes / setup->format->size_bytes)
		return -EINVAL;
	if (device->stream || device->oa_is_held)
		return -EBUSY;
	return sim_config_find(device, properties->value[SIM_XE_OA_PROPERTY_OA_METRIC_SET])
		       ? 0
		       : -EINVAL;
}

static int64_t
open_stream(struct sim_call *call, uint64_t address)
{
	static const struct sim_file_ops ops = { .inode_name = "[xe_oa]",
						 .ioctl = stream_ioctl,
						 .read = read_stream,
						 .mmap = map_ring,
						 .is_readable = sim_stream_is_readable,
						 .release = sim_stream_release };
	struct properties properties = { 0 };
	const uint64_t *value = properties.value;

	int ret = read_properties(call, address, &properties);
	if (ret)
		return ret;

	const struct sim_xe_queue *queue = sim_handles_find(
		&sim_xe_client_of(call)->queues, value[SIM_XE_OA_PROPERTY_EXEC_QUEUE_ID]);
	if (value[SIM_XE_OA_PROPERTY_EXEC_QUEUE_ID] && !queue)
		return -ENOENT;
	if (queue && !queue->context)
		return -EINVAL;

	const struct sim_oa_setup setup = {
		.context = queue ? queue->context : NULL,
		.format = sim_format_find(call->device->gpu.model, true,
					  value[SIM_XE_OA_PROPERTY_OA_FORMAT]),
		.is_sampling = value[SIM_XE_OA_PROPERTY_SAMPLE_OA],
		.is_periodic = properties.given >> SIM_XE_OA_PROPERTY_OA_PERIOD_EXPONENT & 1,
		.allows_trigger = value[SIM_XE_OA_PROPERTY_SAMPLE_OA],
		.is_media = value[SIM_XE_OA_PROPERTY_OA_UNIT_ID],
		.unit = value[SIM_XE_OA_PROPERTY_OA_UNIT_ID],
		.ring_bytes = value[SIM_XE_OA_PROPERTY_OA_BUFFER_SIZE]
				      ? value[SIM_XE_OA_PROPERTY_OA_BUFFER_SIZE]
				      : SIM_RING_BYTES,
		.exponent = value[SIM_XE_OA_PROPERTY_OA_PERIOD_EXPONENT],
	};
	ret = check_open(call, &properties, &setup);
	if (!ret)
		ret = signal_syncs(call, &properties);
	if (ret)
		return ret;

	struct sim_stream *stream = sim_stream_open(
		call, &ops, &setup, value[SIM_XE_OA_PROPERTY_OA_METRIC_SET], POLL_PERIOD_NS);
	stream->node_id = call->file->id;
	stream->wake_count = MAX(value[SIM_XE_OA_PROPERTY_WAIT_NUM_REPORTS], 1);
	call->reply.is_cloexec = false;
	sim_stream_enable(stream, !value[SIM_XE_OA_PROPERTY_OA_DISABLED]);
	return 0;
}

int64_t
sim_xe_observe(struct sim_call *call)
{
	static int64_t (*const operations[])(struct sim_call *, uint64_t) = {
		[SIM_XE_OBSERVATION_OP_STREAM_OPEN] = open_stream,
		[SIM_XE_OBSERVATION_OP_ADD_CONFIG] = add_config,
		[SIM_XE_OBSERVATION_OP_REMOVE_CONFIG] = remove_config,
	};
	const struct sim_xe_observation_param *request = sim_argument(call);

	if (request->extensions || request->observation_type ||
	    request->observation_op >= ARRAY_SIZE(operations))
		return -EINVAL;

	int64_t ret = operations[request->observation_op](call, request->param);
	sim_ledger_event(&call->device->gpu, "perf-ioctl",
			 "\"pid\": %d, \"number\": %u, \"errno\": %d", call->pid,
			 (unsigned int)request->observation_op, ret < 0 ? (int)-ret : 0);
	return ret;
}
