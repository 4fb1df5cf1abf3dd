/* xe: the driver's entry, and its files (xe_device.c, xe_drm_client.c, xe_gt_freq.c). */
#include "sim/kernel/xe.h"

#include "sim/kernel/trace.h"

bool
sim_xe_has_bits(const void *bytes, size_t size_bytes)
{
	while (size_bytes--) {
		if (((const uint8_t *)bytes)[size_bytes])
			return true;
	}
	return false;
}

unsigned int
sim_xe_gt_of(const struct sim_model *model, int class)
{
	return model->version >= 127 && (class == SIM_VIDEO || class == SIM_VIDEO_ENHANCE);
}

uint32_t
sim_xe_vram_alignment(const struct sim_model *model)
{
	return model->version == 125 ? 65536 : 4096;
}

static int64_t
xe_ioctl(struct sim_call *call)
{
	unsigned int number = _IOC_NR(call->request.number) - DRM_COMMAND_BASE;

	if (number == SIM_XE_DEVICE_QUERY)
		return sim_xe_query(call);
	if (number == SIM_XE_OBSERVATION)
		return sim_xe_observe(call);

	int64_t ret = sim_xe_memory_ioctl(call, number);
	if (ret == -ENOTTY)
		ret = sim_xe_queue_ioctl(call, number);
	return ret == -ENOTTY ? -EINVAL : ret;
}

static void
open_client(struct sim_file *file)
{
	((struct sim_client *)file->data)->driver_data = sim_alloc(sizeof(struct sim_xe_client));
}

static void
release_client(struct sim_file *file)
{
	struct sim_xe_client *client = ((struct sim_client *)file->data)->driver_data;

	array_for_each(queue, &client->queues)
		sim_xe_queue_destroy(*queue);
	array_for_each(vm, &client->vms)
		sim_xe_vm_destroy(*vm);
	free(client->queues.items);
	free(client->vms.items);
	free(client);
}

/* Before Lunar Lake it takes xe.force_probe. */
static bool
supports(const struct sim_model *model)
{
	return model->version >= 120;
}

/* This reads the timestamp, and so wakes the GPU. */
static void
show_usage(const struct sim_file *file, FILE *out)
{
	static const char *const names[] = { "rcs", "bcs", "vcs", "vecs", "ccs" };
	const struct sim_gpu *gpu = &file->device->gpu;

	sim_device_set_asleep(file->device, false);
	sim_drm_show_memory(file, gpu->model->memory == SIM_DISCRETE ? "vram0" : "gtt", out);
	for (int class = 0; sim_model_has_engine(gpu->model, class); class ++)
		fprintf(out, "drm-cycles-%s:\t%" PRIu64 "\ndrm-total-cycles-%s:\t%" PRIu64 "\n",
			names[class],
			scale_u64(sim_drm_get_busy_ns(file, class), gpu->model->timestamp_hz,
				  NS_PER_S),
			names[class], sim_gpu_read_timestamp(gpu));
}

const struct sim_driver sim_xe_driver = {
	.name = "xe",
	.version_major = 1,
	.version_minor = 1,
	.paranoid_file = "proc/sys/dev/xe/observation_paranoid",
	.frequency_files = { "device/tile0/gt0/freq0/min_freq", "device/tile0/gt0/freq0/max_freq",
			     "device/tile0/gt0/freq0/cur_freq", "device/tile0/gt0/freq0/act_freq" },
	.forcewake_file = "forcewake_all",
	.supports = supports,
	.open = open_client,
	.release = release_client,
	.ioctl = xe_ioctl,
	.show_usage = show_usage,
	.trace_job = sim_xe_trace_job,
};
