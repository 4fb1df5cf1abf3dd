#include "perfquery/recording/igt.h"

#include <ctype.h>
#include <strings.h>

#define HZ_PER_MHZ UINT64_C(1000000)
#define MAX_EUS_PER_SUBSLICE 16

/* Command streamers tick at up to 25 MHz; the OA units that run twice as fast at 38.4 MHz. */
#define MAX_COMMAND_HZ 30000000

/* IGT's own numbers for xe's formats: enum intel_xe_oa_format_name. */
static uint32_t
format_number(const struct oa_format *format, bool is_xe)
{
	if (!is_xe)
		return format->i915_id;
	if (format->is_media)
		return 10;
	return format == &oa_format_pec64 ? 11 : format == &oa_format_a24u40 ? 6 : 4;
}

const struct oa_format *
pq_igt_get_format(const struct pq_igt_header *header, const struct oa_gpu *gpu)
{
	return header->device.format == format_number(&oa_format_mpec8, header->is_xe)
		       ? &oa_format_mpec8
		       : gpu->platform.generation->stream_format;
}

/* On DG2 and Meteor Lake, IGT halves the timestamps of i915's reports. */
static bool
has_doubled_ticks(const struct oa_gpu *gpu)
{
	return gpu->platform.generation->stream_format == &oa_format_a24u40;
}

bool
pq_igt_is_xe(const struct pq_device *device)
{
	return strcmp(device->kernel->name, "xe") == 0;
}

void
pq_igt_describe_device(const struct pq_device *device, const struct pq_metric_set *set,
		       struct pq_device_record *record)
{
	const struct oa_gpu *gpu = &device->gpu;
	bool is_xe = pq_igt_is_xe(device);

	*record = (struct pq_device_record){
		.timestamp_hz = gpu->timestamp_hz / (has_doubled_ticks(gpu) && !is_xe ? 2 : 1),
		.pci_id = gpu->pci_id,
		.revision = gpu->revision,
		.min_frequency_mhz = (uint32_t)(gpu->min_frequency_hz / HZ_PER_MHZ),
		.max_frequency_mhz = (uint32_t)(gpu->max_frequency_hz / HZ_PER_MHZ),
		.format = format_number(oa_gpu_get_format(gpu, set->linked.format), is_xe),
	};
	strncpy(record->set_name, set->info.name, sizeof(record->set_name) - 1);
	strncpy(record->set_uuid, set->info.uuid, sizeof(record->set_uuid) - 1);
}

static void
set_bit(uint8_t *bytes, size_t bit)
{
	bytes[bit / 8] |= 1u << bit % 8;
}

/* We keep the number of EUs, not their places, so they are spread evenly. */
size_t
pq_igt_describe_topology(const struct oa_gpu *gpu, uint8_t to[PQ_TOPOLOGY_MAX_BYTES])
{
	unsigned int flat = gpu->platform.generation->subslices_per_slice;
	unsigned int slices = 1, width = 1, left = oa_gpu_get_subslice_count(gpu),
		     eus = gpu->eu_count;

	for (unsigned int s = 0; s < OA_MAX_SLICES; s++) {
		if (!gpu->subslice_masks[s])
			continue;
		slices = s + 1;
		width = MAX(width, 32u - __builtin_clz(gpu->subslice_masks[s]));
	}
	width = flat ? flat : width;

	struct oa_topology info = {
		.max_slices = flat ? 1 : slices,
		.max_subslices = flat ? slices * flat : width,
		.max_eus = MAX_EUS_PER_SUBSLICE,
		.subslice_offset = flat ? 1 : (slices + 7) / 8,
		.eu_stride = MAX_EUS_PER_SUBSLICE / 8,
	};
	info.subslice_stride = (info.max_subslices + 7) / 8;
	info.eu_offset = info.subslice_offset + info.max_slices * info.subslice_stride;
	memset(to, 0, PQ_TOPOLOGY_MAX_BYTES);

	uint8_t *masks = mempcpy(to, &info, sizeof(info));
	for (size_t i = 0; i < (size_t)slices * width; i++) {
		size_t slice = i / info.max_subslices;

		if (!left || !(gpu->subslice_masks[i / width] >> i % width & 1))
			continue;
		set_bit(masks, slice);
		set_bit(masks + info.subslice_offset + slice * info.subslice_stride,
			i % info.max_subslices);

		unsigned int own = (eus + left - 1) / left;
		for (unsigned int eu = 0; eu < MIN(own, MAX_EUS_PER_SUBSLICE); eu++)
			set_bit(masks + info.eu_offset + i * info.eu_stride, eu);
		eus -= own;
		left--;
	}
	return ALIGN_UP(sizeof(info) + info.eu_offset + (size_t)slices * width * info.eu_stride, 8);
}

/* Some releases of IGT store MHz and others Hz. */
static uint64_t
frequency_hz(uint32_t stored)
{
	return stored < HZ_PER_MHZ ? stored * HZ_PER_MHZ : stored;
}

static int
find_gpu(struct pq_context *context, const struct pq_igt_header *header, struct oa_gpu *gpu)
{
	const struct pq_device_record *device = &header->device;

	*gpu = (struct oa_gpu){
		.pci_id = device->pci_id,
		.revision = device->revision,
		.timestamp_hz = device->timestamp_hz,
		.min_frequency_hz = frequency_hz(device->min_frequency_mhz),
		.max_frequency_hz = frequency_hz(device->max_frequency_mhz),
	};
	if (!header->has_device)
		return pq_fail(context, -EINVAL,
			       "%s has OA reports but does not say from which GPU", header->name);
	if (!oa_platform_by_pci_id(&oa_builtin_tables, gpu->pci_id, 0, &gpu->platform) ||
	    !gpu->platform.generation)
		return pq_fail(context, -ENOTSUP, "%s is from an unknown device, PCI id 0x%04x",
			       header->name, gpu->pci_id);
	oa_gpu_add_topology(gpu, header->topology.items, header->topology.count);
	if (!gpu->eu_count ||
	    !oa_platform_by_pci_id(&oa_builtin_tables, gpu->pci_id, gpu->eu_count, &gpu->platform))
		return pq_fail(context, -EINVAL,
			       "%s lacks a valid topology, which the equations need", header->name);
	if (gpu->timestamp_hz < HZ_PER_MHZ || gpu->timestamp_hz > NS_PER_S ||
	    !gpu->max_frequency_hz || gpu->max_frequency_hz > 10 * NS_PER_S)
		return pq_fail(context, -EINVAL, "%s states impossible clock frequencies",
			       header->name);

	const struct oa_format *format = gpu->platform.generation->stream_format;
	if (device->format != format_number(format, header->is_xe))
		return pq_fail(context, -ENOTSUP,
			       "%s has reports of format %u; on %s only %s is supported",
			       header->name, device->format, gpu->platform.name, format->name);
	if (has_doubled_ticks(gpu) && !header->is_xe && gpu->timestamp_hz < MAX_COMMAND_HZ)
		gpu->timestamp_hz *= 2;
	return 0;
}

/* Names from a file go into messages. */
static void
copy_printable(char *to, const char *from, size_t size_bytes)
{
	size_t length = strnlen(from, size_bytes - 1);

	for (size_t i = 0; i < length; i++)
		to[i] = isascii(from[i]) && isprint(from[i]) ? from[i] : '?';
	to[length] = '\0';
}

int
pq_igt_find_set(struct pq_context *context, const struct pq_igt_header *header,
		const struct pq_metric_set **out, uint64_t *command_timestamp_hz)
{
	char name[sizeof(header->device.set_name)], uuid[sizeof(header->device.set_uuid)];
	const struct pq_metric_set *set;
	struct pq_catalog *catalog;
	struct oa_gpu gpu;

	int ret = find_gpu(context, header, &gpu);
	if (!ret)
		ret = pq_catalog_create(context, &gpu, &catalog);
	if (ret)
		return ret;
	copy_printable(name, header->device.set_name, sizeof(name));
	copy_printable(uuid, header->device.set_uuid, sizeof(uuid));
	if (pq_catalog_find_set(catalog, name, &set)) {
		pq_catalog_close(catalog);
		return pq_fail(context, -ENOTSUP,
			       "%s uses the unknown set \"%s\"; load the XML file that defines it",
			       header->name, name);
	}
	if (!header->is_quiet && strcasecmp(uuid, set->info.uuid) != 0)
		pq_log(context, PQ_LOG_WARNING,
		       "%s was recorded with another version of %s (uuid %s, not %s); its counters "
		       "may mean something else",
		       header->name, name, uuid, set->info.uuid);
	/* Intel's sets lack the routing for early steppings, but 0 also stands for "not known". */
	if (set->linked.lacks_routing && !gpu.revision) {
		if (!header->is_quiet)
			pq_log(context, PQ_LOG_WARNING,
			       "%s states revision 0, for which %s has no signal routing; a later "
			       "one is assumed",
			       header->name, name);
		((struct pq_metric_set *)set)->linked.lacks_routing = false;
	}
	*out = set;
	*command_timestamp_hz = gpu.timestamp_hz / (has_doubled_ticks(&gpu) ? 2 : 1);
	return 0;
}
