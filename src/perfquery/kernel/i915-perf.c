/* i915: configurations and streams. The kernel derives OACONTROL from a stream's properties. */
#include <unistd.h>

#include "perfquery/kernel/i915.h"

#define REVISION_GLOBAL_SSEU 4
#define REVISION_POLL_PERIOD 5
#define REVISION_MEDIA 7

/* A non-blocking read sees reports only after the kernel's timer, 5 ms by default, has run. */
#define POLL_PERIOD_NS NS_PER_MS

int
pq_i915_add_config(struct pq_device *device, const struct oa_set *set, uint64_t *id)
{
	struct drm_i915_perf_oa_config config = {
		.n_mux_regs = set->registers[OA_REGISTERS_MUX].count,
		.mux_regs_ptr = (uintptr_t)set->registers[OA_REGISTERS_MUX].items,
		.n_boolean_regs = set->registers[OA_REGISTERS_BOOLEAN].count,
		.boolean_regs_ptr = (uintptr_t)set->registers[OA_REGISTERS_BOOLEAN].items,
		.n_flex_regs = set->registers[OA_REGISTERS_FLEX].count,
		.flex_regs_ptr = (uintptr_t)set->registers[OA_REGISTERS_FLEX].items,
	};

	memcpy(config.uuid, set->uuid, sizeof(config.uuid));

	int ret = pq_ioctl(device->fd, DRM_IOCTL_I915_PERF_ADD_CONFIG, &config);
	if (ret < 0)
		return ret;
	*id = ret;
	return 0;
}

int
pq_i915_remove_config(struct pq_device *device, uint64_t id)
{
	return pq_ioctl(device->fd, DRM_IOCTL_I915_PERF_REMOVE_CONFIG, &id);
}

struct properties {
	uint64_t pairs[PQ_I915_PERF_PROP_OA_ENGINE_INSTANCE][2];
	uint32_t count;
};

static void
add(struct properties *properties, uint64_t id, uint64_t value)
{
	properties->pairs[properties->count][0] = id;
	properties->pairs[properties->count++][1] = value;
}

/* The default context has every subslice. */
static int
get_whole_sseu(struct pq_device *device, struct drm_i915_gem_context_param_sseu *sseu)
{
	struct drm_i915_gem_context_param get = {
		.param = I915_CONTEXT_PARAM_SSEU,
		.size = sizeof(*sseu),
		.value = (uintptr_t)sseu,
	};

	return pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM, &get);
}

int
pq_i915_open_stream(struct pq_device *device, const struct pq_kernel_stream_config *config)
{
	struct drm_i915_gem_context_param_sseu sseu = { 0 };
	struct properties properties = { 0 };
	int revision = 1;

	int ret = pq_i915_get_param(device, I915_PARAM_PERF_REVISION, &revision);
	if (ret && ret != -EINVAL)
		return ret;

	if (config->format->is_media) {
		if (revision < REVISION_MEDIA)
			return -ENODEV;
		add(&properties, PQ_I915_PERF_PROP_OA_ENGINE_CLASS, I915_ENGINE_CLASS_VIDEO);
		add(&properties, PQ_I915_PERF_PROP_OA_ENGINE_INSTANCE, 0);
	}
	add(&properties, DRM_I915_PERF_PROP_OA_METRICS_SET, config->config_id);
	add(&properties, DRM_I915_PERF_PROP_OA_FORMAT, config->format->i915_id);
	if (config->has_context)
		add(&properties, DRM_I915_PERF_PROP_CTX_HANDLE, config->context);
	if (config->is_sampling) {
		add(&properties, DRM_I915_PERF_PROP_SAMPLE_OA, true);
		add(&properties, DRM_I915_PERF_PROP_OA_EXPONENT, config->exponent);
	}
	if (config->is_sampling && revision >= REVISION_POLL_PERIOD)
		add(&properties, DRM_I915_PERF_PROP_POLL_OA_PERIOD, POLL_PERIOD_NS);
	/* Only where it is needed: this property makes any open a privileged one. */
	if (device->gpu.platform.generation->halves_subslices && revision >= REVISION_GLOBAL_SSEU) {
		ret = get_whole_sseu(device, &sseu);
		if (ret)
			return ret;
		add(&properties, DRM_I915_PERF_PROP_GLOBAL_SSEU, (uintptr_t)&sseu);
	}

	struct drm_i915_perf_open_param open = {
		.flags = I915_PERF_FLAG_FD_CLOEXEC | I915_PERF_FLAG_FD_NONBLOCK,
		.num_properties = properties.count,
		.properties_ptr = (uintptr_t)properties.pairs,
	};
	return pq_ioctl(device->fd, DRM_IOCTL_I915_PERF_OPEN, &open);
}

int
pq_i915_read_stream(int fd, const struct oa_format *format, void *buffer, size_t size_bytes,
		    struct pq_kernel_reports *reports)
{
	struct drm_i915_perf_record_header header;
	size_t stride = sizeof(header) + format->size_bytes;
	uint8_t *bytes = buffer;
	uint8_t *next_sample = NULL;

	ssize_t length = TEMP_FAILURE_RETRY(read(fd, buffer, size_bytes));
	if (length <= 0)
		return length < 0 ? -errno : -EIO;

	*reports = (struct pq_kernel_reports){ .stride_bytes = stride };
	for (size_t at = 0; at + sizeof(header) <= (size_t)length; at += header.size) {
		memcpy(&header, bytes + at, sizeof(header));
		if (header.size < sizeof(header) || at + header.size > (size_t)length)
			return -EPROTO;
		reports->lost |= header.type == DRM_I915_PERF_RECORD_OA_REPORT_LOST ||
				 header.type == DRM_I915_PERF_RECORD_OA_BUFFER_LOST;
		if (header.type != DRM_I915_PERF_RECORD_SAMPLE)
			continue;
		if (header.size != stride)
			return -EPROTO;

		/* Status records come first in a read, so samples hardly ever need to close up. */
		if (!next_sample) {
			next_sample = bytes + at;
			reports->first = next_sample + sizeof(header);
		} else if (next_sample != bytes + at) {
			memmove(next_sample, bytes + at, stride);
		}
		next_sample += stride;
		reports->count++;
	}
	return 0;
}
