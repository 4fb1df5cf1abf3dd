/* i915_perf.c: configurations, opening a stream, and reading it. Checks come in the same order. */
#include <fcntl.h>

#include "sim/gpu/ledger.h"
#include "sim/kernel/i915.h"
#include "sim/kernel/stream.h"

#define PROP_ENGINE_CLASS 9
#define PROP_ENGINE_INSTANCE 10
#define PROP_COUNT 11
#define INVALID_TAG UINT32_MAX

enum list {
	MUX,
	BOOLEAN,
	FLEX,
};

static bool
is_allowed(const struct sim_model *model, enum list list, uint32_t address)
{
	static const struct sim_range flex[] = { { 0xe458, 0xe45c },
						 { 0xe558, 0xe55c },
						 { 0xe658, 0xe65c },
						 { 0xe758, 0xe758 },
						 { 0 } };
	static const struct sim_range gen7_boolean[] = {
		{ 0x2710, 0x272c }, { 0x2740, 0x275c }, { 0x2770, 0x27ac }, { 0 }
	};
	static const struct sim_range gen12_boolean[] = {
		{ 0x2b2c, 0x2b2c }, { 0xd900, 0xd97c }, { 0xdc00, 0xdc44 }, { 0 }
	};
	static const struct sim_range xehp_boolean[] = { { 0xdc48, 0xdc48 },
							 { 0xdd00, 0xdd48 },
							 { 0 } };
	static const struct sim_range gen7_mux[] = {
		{ 0x91b8, 0x91cc }, { 0x9800, 0x9888 }, { 0xe180, 0xe180 }, { 0 }
	};
	static const struct sim_range hsw_mux[] = {
		{ 0x9e80, 0x9ea4 }, { 0x9ec0, 0x9ec0 }, { 0x25100, 0x2ff90 }, { 0 }
	};
	static const struct sim_range gen8_mux[] = { { 0xd00, 0xd2c }, { 0x20cc, 0x20cc }, { 0 } };
	static const struct sim_range media_boolean[] = { { 0x393000, 0x39307c },
							  { 0x393200, 0x39323c },
							  { 0 } };
	unsigned int version = model->version;

	if (list == FLEX)
		return version >= 80 && sim_ranges_include(flex, address);
	if (list == BOOLEAN && version < 120)
		return sim_ranges_include(gen7_boolean, address);
	if (list == BOOLEAN)
		return sim_ranges_include(gen12_boolean, address) ||
		       (version >= 125 && sim_ranges_include(xehp_boolean, address)) ||
		       (version >= 127 && sim_ranges_include(media_boolean, address));
	if (version >= 120)
		return sim_is_gen12_mux(model, address);
	if (sim_ranges_include(gen7_mux, address))
		return true;
	if (strcmp(model->name, "chv") == 0)
		return address >= 0x182300 && address <= 0x1823a4;
	if (version == 75)
		return sim_ranges_include(hsw_mux, address);
	return sim_ranges_include(gen8_mux, address) ||
	       (version == 110 && address >= 0x91c8 && address <= 0x91dc);
}

static int
take_registers(const struct sim_call *call, enum list list, uint64_t address, uint32_t count,
	       struct sim_config *config)
{
	struct sim_register *registers = sim_copy_array(call, address, count, sizeof(*registers));
	int ret = registers ? 0 : -EFAULT;

	for (uint32_t i = 0; !ret && i < count; i++) {
		sim_push(&config->registers, registers[i]);
		if (!is_allowed(call->device->gpu.model, list, registers[i].address))
			ret = -EINVAL;
	}
	free(registers);
	return ret;
}

static int64_t
add_config(struct sim_call *call, const struct drm_i915_perf_oa_config *request)
{
	struct sim_config config = { 0 };

	if (sim_call_is_denied(call))
		return -EACCES;
	if (!((request->n_mux_regs && request->mux_regs_ptr) ||
	      (request->n_boolean_regs && request->boolean_regs_ptr) ||
	      (request->n_flex_regs && request->flex_regs_ptr)) ||
	    !sim_uuid_is_valid(request->uuid))
		return -EINVAL;
	memcpy(config.uuid, request->uuid, sizeof(request->uuid));

	int ret = take_registers(call, MUX, request->mux_regs_ptr, request->n_mux_regs, &config);
	if (!ret)
		ret = take_registers(call, BOOLEAN, request->boolean_regs_ptr,
				     request->n_boolean_regs, &config);
	if (!ret)
		ret = take_registers(call, FLEX, request->flex_regs_ptr, request->n_flex_regs,
				     &config);
	if (!ret)
		return sim_config_add(call->device, &config, 2);
	free(config.registers.items);
	return ret;
}

/* gen8_append_oa_reports(): hides ids that are not valid or not the reader's. False to drop. */
static bool
filter(struct sim_stream *stream, uint32_t *report, uint32_t *tag)
{
	const struct sim_gpu *gpu = &stream->device->gpu;
	const struct sim_context *context = gpu->oa->setup.context;

	if (gpu->model->version == 75 || gpu->oa->setup.is_media)
		return true;
	if (gpu->model->version < 125 && !(report[0] & sim_oa_context_valid_bit(gpu)))
		report[2] = INVALID_TAG;
	*tag = report[2];
	if (!context || *tag == sim_oa_context_tag(gpu, context))
		return true;
	report[2] = INVALID_TAG;
	return stream->last_tag == sim_oa_context_tag(gpu, context) ||
	       (report[0] & SIM_REASON_SWITCH);
}

struct output {
	uint8_t *bytes;
	size_t size, room;
};

static bool
append(struct output *out, uint32_t type, const void *report, size_t report_bytes)
{
	const struct drm_i915_perf_record_header header = { .type = type,
							    .size = sizeof(header) + report_bytes };

	if (out->size + header.size > out->room)
		return false;
	memcpy(out->bytes + out->size, &header, sizeof(header));
	if (report)
		memcpy(out->bytes + out->size + sizeof(header), report, report_bytes);
	out->size += header.size;
	return true;
}

/* These return false if the reader's buffer is full. */
static bool
append_losses(struct sim_stream *stream, struct output *out)
{
	struct sim_gpu *gpu = &stream->device->gpu;
	struct sim_oa *oa = gpu->oa;

	if (oa->has_overflowed) {
		if (!append(out, DRM_I915_PERF_RECORD_OA_BUFFER_LOST, NULL, 0))
			return false;
		sim_stream_enable(stream, false);
		sim_stream_enable(stream, true);
	}
	if (oa->has_lost_report && !stream->ignores_lost_reports) {
		if (!append(out, DRM_I915_PERF_RECORD_OA_REPORT_LOST, NULL, 0))
			return false;
		stream->ignores_lost_reports = gpu->model->version == 75;
		oa->has_lost_report = false;
	}
	return true;
}

static bool
append_reports(struct sim_stream *stream, struct output *out)
{
	struct sim_gpu *gpu = &stream->device->gpu;
	struct sim_oa *oa = gpu->oa;

	for (; oa->head < stream->seen_tail; oa->head++) {
		uint32_t report[64];
		uint32_t tag = INVALID_TAG;

		memcpy(report, sim_oa_peek(gpu), sim_oa_report_bytes(gpu));
		if (!filter(stream, report, &tag))
			continue;
		if (!append(out, DRM_I915_PERF_RECORD_SAMPLE, report, sim_oa_report_bytes(gpu)))
			return false;
		stream->last_tag = tag;
	}
	return true;
}

/* Gives the whole records before the first page that cannot be written, and keeps the rest. */
static int64_t
deliver(struct sim_call *call, struct output *out)
{
	struct sim_stream *stream = call->file->data;
	struct sim_oa *oa = call->device->gpu.oa;
	bool fitted = append_losses(stream, out);
	const size_t losses_bytes = out->size;
	const uint64_t head = oa->head;
	const uint32_t last_tag = stream->last_tag;

	fitted = fitted && append_reports(stream, out);
	out->room = sim_copy_out_some(call, call->request.address, out->bytes, out->size);
	if (out->room < out->size) {
		out->size = out->room < losses_bytes ? 0 : losses_bytes;
		oa->head = head;
		stream->last_tag = last_tag;
		append_reports(stream, out);
		return out->size ? (int64_t)out->size : -EFAULT;
	}
	if (fitted)
		stream->is_readable = false;
	return out->size ? (int64_t)out->size : fitted ? -EAGAIN : -ENOSPC;
}

static int64_t
read_stream(struct sim_call *call)
{
	struct sim_stream *stream = call->file->data;
	const struct sim_oa *oa = call->device->gpu.oa;
	struct output out = { .room = MIN(call->request.size, 2 * SIM_RING_BYTES) };

	if (call->device->is_unplugged || !oa->is_enabled || !oa->setup.is_sampling ||
	    (!call->request.is_nonblocking && !oa->setup.is_periodic))
		return -EIO;
	if (!call->request.is_nonblocking)
		stream->seen_tail = oa->tail;
	out.bytes = malloc(MAX(out.room, 1));
	if (!out.bytes)
		return -ENOMEM;

	int64_t ret = deliver(call, &out);
	free(out.bytes);
	return ret;
}

static int64_t
stream_ioctl(struct sim_call *call)
{
	switch (call->request.number) {
	case I915_PERF_IOCTL_ENABLE:
	case I915_PERF_IOCTL_DISABLE:
		sim_stream_enable(call->file->data, call->request.number == I915_PERF_IOCTL_ENABLE);
		return 0;
	case I915_PERF_IOCTL_CONFIG:
		return sim_stream_configure(call->file->data, call->request.address);
	default:
		return -EINVAL;
	}
}

struct properties {
	bool has[PROP_COUNT];
	uint64_t value[PROP_COUNT];
};

static bool
is_media(uint64_t class)
{
	return class == SIM_VIDEO || class == SIM_VIDEO_ENHANCE;
}

/* i915_gem_user_to_context_sseu(): Gen11 runs on all its subslices or half, and all their EUs. */
static int
check_sseu(const struct sim_call *call, uint64_t address)
{
	const struct drm_i915_gem_context_param_sseu whole =
		sim_i915_describe_sseu(&call->device->gpu);
	struct drm_i915_gem_context_param_sseu sseu;

	if (sim_copy_in(call, &sseu, address, sizeof(sseu)))
		return -EFAULT;
	if (sseu.engine.engine_class != SIM_RENDER || sseu.engine.engine_instance)
		return -EINVAL;
	if (!sseu.slice_mask || (sseu.slice_mask & ~whole.slice_mask) || !sseu.subslice_mask ||
	    (sseu.subslice_mask & ~whole.subslice_mask) || !sseu.min_eus_per_subslice ||
	    sseu.min_eus_per_subslice > sseu.max_eus_per_subslice ||
	    sseu.max_eus_per_subslice > whole.max_eus_per_subslice)
		return -EINVAL;
	if (call->device->gpu.model->version != 110)
		return 0;

	int asked = __builtin_popcountll(sseu.subslice_mask);
	int all = __builtin_popcountll(whole.subslice_mask);
	return (asked == all || asked == all / 2) && (asked <= 4 || asked % 2 == 0) &&
			       sseu.min_eus_per_subslice == whole.max_eus_per_subslice
		       ? 0
		       : -EINVAL;
}

static uint64_t
read_max_sample_rate_hz(const struct sim *sim)
{
	return sim_tree_read_number(sim, "proc/sys/dev/i915", "oa_max_sample_rate");
}

static int
check_property(const struct sim_call *call, uint64_t id, uint64_t value)
{
	const struct sim_gpu *gpu = &call->device->gpu;

	switch (id) {
	case DRM_I915_PERF_PROP_OA_METRICS_SET:
		return value ? 0 : -EINVAL;
	case DRM_I915_PERF_PROP_OA_FORMAT:
		return sim_format_find(gpu->model, false, value) ? 0 : -EINVAL;
	case DRM_I915_PERF_PROP_OA_EXPONENT:
		if (value > 31)
			return -EINVAL;
		return (uint64_t)gpu->model->timestamp_hz * sim_gpu_oa_tick_ratio(gpu) >>
					       (value + 1) > read_max_sample_rate_hz(call->sim) &&
				       !call->request.is_capable
			       ? -EACCES
			       : 0;
	case DRM_I915_PERF_PROP_GLOBAL_SSEU:
		return gpu->model->version >= 125 ? -ENODEV : check_sseu(call, value);
	case DRM_I915_PERF_PROP_POLL_OA_PERIOD:
		return value < 100000 ? -EINVAL : 0;
	case PROP_ENGINE_CLASS:
		/* __oa_engine_group() gives the compute engines no unit. */
		return value == SIM_RENDER || (is_media(value) && gpu->model->version >= 127)
			       ? 0
			       : -EINVAL;
	default:
		return id && id < PROP_COUNT ? 0 : -EINVAL;
	}
}

static int
read_properties(const struct sim_call *call, const struct drm_i915_perf_open_param *request,
		struct properties *properties)
{
	uint64_t pairs[PROP_COUNT][2];

	if (!request->num_properties || request->num_properties >= PROP_COUNT)
		return -EINVAL;
	if (sim_copy_in(call, pairs, request->properties_ptr,
			request->num_properties * sizeof(pairs[0])))
		return -EFAULT;
	for (uint32_t i = 0; i < request->num_properties; i++) {
		int ret = check_property(call, pairs[i][0], pairs[i][1]);
		if (ret)
			return ret;
		properties->has[pairs[i][0]] = true;
		properties->value[pairs[i][0]] = pairs[i][1];
	}
	return properties->has[PROP_ENGINE_CLASS] == properties->has[PROP_ENGINE_INSTANCE] &&
			       !properties->value[PROP_ENGINE_INSTANCE]
		       ? 0
		       : -EINVAL;
}

static int
check_open(const struct sim_call *call, const struct properties *properties)
{
	const struct sim_device *device = call->device;
	unsigned int version = device->gpu.model->version;
	bool has_context = properties->has[DRM_I915_PERF_PROP_CTX_HANDLE];
	bool is_sampling = properties->value[DRM_I915_PERF_PROP_SAMPLE_OA];
	bool holds_preemption = properties->value[DRM_I915_PERF_PROP_HOLD_PREEMPTION];
	const struct sim_format *format = sim_format_find(
		device->gpu.model, false, properties->value[DRM_I915_PERF_PROP_OA_FORMAT]);
	bool is_exempt = has_context && (version == 75 || (version >= 120 && !is_sampling));

	if (is_media(properties->value[PROP_ENGINE_CLASS]) != (format && format->is_media))
		return -EINVAL;
	if (holds_preemption && !has_context)
		return -EINVAL;
	if ((!is_exempt || holds_preemption || properties->has[DRM_I915_PERF_PROP_GLOBAL_SSEU]) &&
	    sim_call_is_denied(call))
		return -EACCES;
	if (!is_sampling && (version < 120 || !has_context))
		return -EINVAL;
	if (device->stream || device->oa_is_held)
		return -EBUSY;
	return properties->has[DRM_I915_PERF_PROP_OA_FORMAT] &&
			       sim_config_find(device,
					       properties->value[DRM_I915_PERF_PROP_OA_METRICS_SET])
		       ? 0
		       : -EINVAL;
}

static int64_t
open_stream(struct sim_call *call, const struct drm_i915_perf_open_param *request)
{
	static const struct sim_file_ops ops = { .inode_name = "[i915_perf]",
						 .ioctl = stream_ioctl,
						 .read = read_stream,
						 .is_readable = sim_stream_is_readable,
						 .release = sim_stream_release };
	struct properties properties = { .value[DRM_I915_PERF_PROP_POLL_OA_PERIOD] =
						 5 * NS_PER_MS };
	struct sim_i915_context *context = NULL;

	if (request->flags &
	    ~(I915_PERF_FLAG_FD_CLOEXEC | I915_PERF_FLAG_FD_NONBLOCK | I915_PERF_FLAG_DISABLED))
		return -EINVAL;

	int ret = read_properties(call, request, &properties);
	if (!ret && properties.has[DRM_I915_PERF_PROP_CTX_HANDLE]) {
		context = sim_i915_find_context(call,
						properties.value[DRM_I915_PERF_PROP_CTX_HANDLE]);
		ret = context ? 0 : -ENOENT;
	}
	if (!ret)
		ret = check_open(call, &properties);
	if (ret)
		return ret;

	struct sim_oa_setup setup = {
		.format = sim_format_find(call->device->gpu.model, false,
					  properties.value[DRM_I915_PERF_PROP_OA_FORMAT]),
		.is_sampling = properties.value[DRM_I915_PERF_PROP_SAMPLE_OA],
		.is_periodic = properties.has[DRM_I915_PERF_PROP_OA_EXPONENT],
		.is_media = is_media(properties.value[PROP_ENGINE_CLASS]),
		.exponent = properties.value[DRM_I915_PERF_PROP_OA_EXPONENT],
	};
	/* oa_pin_context() takes the first slot on the stream's engine. */
	for (size_t slot = 0; context && !setup.context && slot < context->slot_count; slot++) {
		if (context->classes[slot] == (int)properties.value[PROP_ENGINE_CLASS])
			setup.context = sim_i915_get_slot(call, context, slot);
	}
	if (context && !setup.context)
		return -ENODEV;
	if (call->device->gpu.model->version == 110 &&
	    !properties.has[DRM_I915_PERF_PROP_GLOBAL_SSEU])
		sim_ledger_event(&call->device->gpu, "subslices-halved", "\"pid\": %d", call->pid);

	struct sim_stream *stream = sim_stream_open(
		call, &ops, &setup, properties.value[DRM_I915_PERF_PROP_OA_METRICS_SET],
		properties.value[DRM_I915_PERF_PROP_POLL_OA_PERIOD]);
	call->reply.is_cloexec = request->flags & I915_PERF_FLAG_FD_CLOEXEC;
	if (request->flags & I915_PERF_FLAG_FD_NONBLOCK)
		fcntl(call->reply_fd, F_SETFL, O_NONBLOCK);
	sim_stream_enable(stream, !(request->flags & I915_PERF_FLAG_DISABLED));
	return 0;
}

int64_t
sim_i915_perf_ioctl(struct sim_call *call, unsigned int number)
{
	int64_t ret;

	switch (number) {
	case DRM_I915_PERF_OPEN:
		ret = open_stream(call, sim_argument(call));
		break;
	case DRM_I915_PERF_ADD_CONFIG:
		ret = add_config(call, sim_argument(call));
		break;
	case DRM_I915_PERF_REMOVE_CONFIG:
		ret = sim_call_is_denied(call)
			      ? -EACCES
			      : sim_config_remove(call->device, *(uint64_t *)sim_argument(call));
		break;
	default:
		return -ENOTTY;
	}
	sim_ledger_event(&call->device->gpu, "perf-ioctl",
			 "\"pid\": %d, \"number\": %u, \"errno\": %d", call->pid, number,
			 ret < 0 ? (int)-ret : 0);
	return ret;
}
