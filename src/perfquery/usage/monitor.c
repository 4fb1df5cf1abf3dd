/* The monitor's GPUs, their state in sysfs, and the rhythm of samples. */
#include "perfquery/usage/monitor.h"

#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "perfquery/sysfs.h"
#include "perfquery/usage/identify.h"

/*
 * The kernel's buffer holds seconds of reports, even when contexts switch very often. A verb that
 * claims the OA unit waits this long at most.
 */
#define DRAIN_MS 500

static void
keep_error(void *user, enum pq_log_level level, const char *message)
{
	struct pq_monitor *monitor = user;

	if (level == PQ_LOG_ERROR)
		snprintf(monitor->message, sizeof(monitor->message), "%s", message);
}

int
pq_monitor_init(struct pq_monitor *monitor)
{
	const struct pq_context_options options = { sizeof(options), keep_error, monitor };

	*monitor = (struct pq_monitor){ .proc = "/proc",
					.interval_ns = NS_PER_S,
					.message = "out of memory" };
	return pq_context_create(&options, &monitor->context);
}

void
pq_monitor_release(struct pq_monitor *monitor)
{
	array_for_each(gpu, &monitor->gpus) {
		pq_monitor_change_set(monitor, gpu, NULL);
		pq_catalog_close(gpu->counters.catalog);
	}
	free(monitor->gpus.items);
	free(monitor->processes.items);
	free(monitor->clients.items);
	pq_context_destroy(monitor->context);
}

static dev_t
read_device_number(const char *node)
{
	char folder[48], text[32] = "";
	unsigned int major, minor;

	snprintf(folder, sizeof(folder), "/sys/class/drm/%s", node);
	pq_sysfs_read(folder, "dev", text, sizeof(text));
	return sscanf(text, "%9u:%9u", &major, &minor) == 2 ? makedev(major, minor) : 0;
}

static void
identify(struct pq_monitor_gpu *gpu)
{
	char path[64], text[PATH_MAX] = "";

	snprintf(path, sizeof(path), "/sys/class/drm/%s/device/drm", gpu->render_node);

	DIR *nodes = opendir(path);
	for (struct dirent *entry; nodes && (entry = readdir(nodes));) {
		if (strncmp(entry->d_name, "card", 4) == 0)
			snprintf(gpu->card, sizeof(gpu->card), "%.15s", entry->d_name);
	}
	if (nodes)
		closedir(nodes);
	gpu->card_number = read_device_number(gpu->card);
	gpu->render_number = read_device_number(gpu->render_node);
	snprintf(gpu->card_folder, sizeof(gpu->card_folder), "/sys/class/drm/%s", gpu->card);
	snprintf(path, sizeof(path), "/sys/class/drm/%s/device/driver", gpu->render_node);
	if (readlink(path, text, sizeof(text) - 1) > 0)
		snprintf(gpu->driver, sizeof(gpu->driver), "%.15s", basename(text));
	gpu->is_simulated =
		pq_sysfs_read(gpu->card_folder, "device/perfquery_simulated", text, 8) != -ENOENT;
}

struct search {
	struct pq_monitor *monitor;
	const char *name;
};

static bool
is_named(const struct pq_monitor_gpu *gpu, const char *name)
{
	char node[PATH_MAX];

	if (name[0] != '/')
		return pq_pci_address_has_name(gpu->pci_address, name);
	return realpath(name, node) && (strcmp(basename(node), gpu->card) == 0 ||
					strcmp(basename(node), gpu->render_node) == 0);
}

/* Names the GPU if its platform is certain. Returns whether @platform is at least a guess. */
static bool
settle_platform(struct pq_monitor_gpu *gpu, const struct pq_device_address *address,
		struct oa_platform *platform)
{
	int ret = pq_identify_platform(address, platform);

	gpu->unsettled_pci_id = ret == -EAGAIN && address->is_asleep ? address->pci_id : 0;
	if (!ret) {
		gpu->platform = platform->name;
		gpu->title = platform->title;
	}
	return ret != -ENOTSUP;
}

static int
add_gpu(void *user, const struct pq_device_address *address)
{
	struct search *search = user;
	struct pq_monitor *monitor = search->monitor;
	struct pq_monitor_gpu gpu = { .platform = "unknown",
				      .title = "Intel GPU",
				      .counters.loan_fd = -1 };
	struct oa_platform platform;

	snprintf(gpu.pci_address, sizeof(gpu.pci_address), "%s", address->pci_address);
	snprintf(gpu.render_node, sizeof(gpu.render_node), "%s", basename(address->node));
	identify(&gpu);
	if (search->name && !is_named(&gpu, search->name))
		return 0;
	if (settle_platform(&gpu, address, &platform) &&
	    pq_catalog_open(monitor->context, platform.name, &gpu.counters.catalog))
		return -ENOMEM;
	pq_monitor_change_set(monitor, &gpu, NULL);
	if (array_push(&monitor->gpus, gpu))
		return 0;
	pq_catalog_close(gpu.counters.catalog);
	return pq_fail_memory(monitor->context);
}

int
pq_monitor_find_gpus(struct pq_monitor *monitor, const char *name)
{
	struct search search = { monitor, name };

	int ret = pq_device_for_each(add_gpu, &search);
	return ret || monitor->gpus.count ? ret : pq_fail_no_gpu(monitor->context, name);
}

static double
read_hz(const struct pq_monitor_gpu *gpu, const char *i915_file, const char *xe_file)
{
	char text[32];
	uint64_t mhz;

	if (gpu->is_asleep ||
	    pq_sysfs_read(gpu->card_folder, strcmp(gpu->driver, "xe") == 0 ? xe_file : i915_file,
			  text, sizeof(text)))
		return NAN;
	return oa_parse_integer(text, &mhz) ? (double)mhz * 1e6 : NAN;
}

static void
sample_sysfs(struct pq_monitor_gpu *gpu)
{
	char status[16] = "";

	pq_sysfs_read(gpu->card_folder, "device/power/runtime_status", status, sizeof(status));
	gpu->is_asleep = strcmp(status, "suspended") == 0 || strcmp(status, "suspending") == 0;
	if (gpu->unsettled_pci_id && !gpu->is_asleep) {
		const struct pq_device_address address = { .pci_address = gpu->pci_address,
							   .pci_id = gpu->unsettled_pci_id };
		struct oa_platform platform;

		settle_platform(gpu, &address, &platform);
	}
	/* What the kernel calls the current frequency is only its request. */
	gpu->requested_hz = read_hz(gpu, "gt_cur_freq_mhz", "device/tile0/gt0/freq0/cur_freq");
	gpu->actual_hz = read_hz(gpu, "gt_act_freq_mhz", "device/tile0/gt0/freq0/act_freq");
}

int
pq_monitor_sample(struct pq_monitor *monitor)
{
	/* Opening a stream takes time, which must not shorten the interval that starts here. */
	array_for_each(gpu, &monitor->gpus) {
		sample_sysfs(gpu);
		pq_monitor_sample_counters(monitor, gpu);
	}

	uint64_t now = monotonic_ns();
	bool is_on_time =
		monitor->sample_count && now - monitor->due_ns < monitor->interval_ns / 10;

	monitor->elapsed_ns = monitor->sample_count++ ? now - monitor->sampled_ns : 0;
	monitor->sampled_ns = now;
	monitor->due_ns = (is_on_time ? monitor->due_ns : now) + monitor->interval_ns;
	return pq_monitor_sample_clients(monitor);
}

int
pq_monitor_get_timeout_ms(const struct pq_monitor *monitor)
{
	uint64_t now = monotonic_ns();

	if (now >= monitor->due_ns)
		return 0;
	return (int)MIN((monitor->due_ns - now) / NS_PER_MS + 1, DRAIN_MS);
}

void
pq_monitor_drain(struct pq_monitor *monitor)
{
	array_for_each(gpu, &monitor->gpus)
		pq_monitor_drain_counters(gpu);
}

const char *
pq_monitor_explain_engines(const struct pq_monitor *monitor, const struct pq_monitor_gpu *gpu)
{
	if (gpu->is_asleep)
		return "the GPU is asleep";
	if (gpu->engine_count)
		return NULL;
	array_for_each(client, &monitor->clients) {
		if (&monitor->gpus.items[client->gpu] == gpu)
			return "the kernel does not tell busy time on this GPU";
	}
	return "no process that you may see has the GPU open";
}
