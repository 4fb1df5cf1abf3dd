/* Opens one GPU by descriptor. */
#include "perfquery/device-private.h"

#include <fcntl.h>
#include <limits.h>
#include <perfquery/result.h>
#include <unistd.h>
#include <xf86drm.h>

#include "perfquery/sysfs.h"

#define HZ_PER_MHZ 1000000

static const struct pq_kernel_ops *const kernels[] = { &pq_i915_ops, &pq_xe_ops };

static int
find_kernel(struct pq_device *device)
{
	char name[32] = "";
	struct drm_version version = { .name = name, .name_len = sizeof(name) - 1 };

	int ret = pq_ioctl(device->fd, DRM_IOCTL_VERSION, &version);
	if (ret)
		return pq_fail(device->context, -ENODEV, "the descriptor is not a GPU's: %s",
			       strerror(-ret));
	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
		if (strcmp(name, kernels[i]->name) == 0) {
			device->kernel = kernels[i];
			return 0;
		}
	}
	return pq_fail(device->context, -ENOTSUP,
		       "the GPU's kernel driver is %s, which has no OA counters", name);
}

static int
read_pci_address(struct pq_device *device)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/device/uevent", device->card_folder);

	int length = pq_sysfs_find_line(path, "PCI_SLOT_NAME=", device->pci_address,
					sizeof(device->pci_address));
	return length >= (int)sizeof(device->pci_address) ? -ERANGE : MIN(length, 0);
}

/* drmGetDevice2() tells the same, but walks every GPU's nodes to do it. */
static int
read_identity(struct pq_device *device)
{
	const char *card = device->card_folder;
	uint64_t pci_id = 0, revision = 0;

	int ret = pq_sysfs_find_card(device->fd, device->card_folder, sizeof(device->card_folder));
	if (!ret)
		ret = read_pci_address(device);
	if (!ret)
		ret = pq_sysfs_read_number(card, "device/device", &pci_id);
	if (!ret)
		ret = pq_sysfs_read_number(card, "device/revision", &revision);
	device->gpu.pci_id = pci_id;
	device->gpu.revision = revision;
	return ret;
}

static int
read_frequencies(struct pq_device *device)
{
	uint64_t min_mhz = 0, max_mhz = 0;

	int ret = pq_sysfs_read_number(device->card_folder, device->kernel->min_frequency_file,
				       &min_mhz);
	if (!ret)
		ret = pq_sysfs_read_number(device->card_folder, device->kernel->max_frequency_file,
					   &max_mhz);
	device->gpu.min_frequency_hz = min_mhz * HZ_PER_MHZ;
	device->gpu.max_frequency_hz = max_mhz * HZ_PER_MHZ;
	return ret;
}

static bool
is_simulated(const struct pq_device *device)
{
	char text[8];

	return pq_sysfs_read(device->card_folder, "device/perfquery_simulated", text,
			     sizeof(text)) != -ENOENT;
}

static int
probe(struct pq_device *device)
{
	struct oa_gpu *gpu = &device->gpu;

	int ret = read_identity(device);
	if (ret)
		return pq_fail(device->context, ret,
			       "cannot find the GPU in /sys (%s); is sysfs mounted?",
			       strerror(-ret));
	if (!oa_platform_by_pci_id(&oa_builtin_tables, gpu->pci_id, 0, &gpu->platform))
		return pq_fail(device->context, -ENOTSUP,
			       "this release of perfquery knows no OA counters for the GPU at %s "
			       "(PCI id 0x%04x); if it is a recent one, try a later release. The "
			       "Portable set of `perfquery-cli run` works on it",
			       device->pci_address, gpu->pci_id);

	ret = device->kernel->probe(device);
	if (!ret)
		ret = read_frequencies(device);
	if (!ret && !(gpu->eu_count && gpu->timestamp_hz && device->command_timestamp_hz &&
		      gpu->max_frequency_hz))
		ret = -ENODATA;
	if (ret)
		return pq_fail(device->context, ret,
			       "%s does not tell the topology and clocks of %s: %s",
			       device->kernel->name, device->pci_address, strerror(-ret));
	oa_platform_by_pci_id(&oa_builtin_tables, gpu->pci_id, gpu->eu_count, &gpu->platform);

	device->info = (struct pq_device_info){
		.platform = gpu->platform.name,
		.title = gpu->platform.title,
		.kernel_driver = device->kernel->name,
		.pci_address = device->pci_address,
		.pci_id = gpu->pci_id,
		.eu_count = gpu->eu_count,
		.min_frequency_hz = gpu->min_frequency_hz,
		.max_frequency_hz = gpu->max_frequency_hz,
		.is_simulated = is_simulated(device),
	};
	return pq_catalog_create(device->context, gpu, &device->catalog);
}

int
pq_device_open_fd(struct pq_context *context, int fd, struct pq_device **out)
{
	struct pq_device *device = calloc(1, sizeof(*device));

	if (!device)
		return pq_fail_memory(context);
	device->context = context;
	device->claim_fd = -1;
	pthread_mutex_init(&device->lock, NULL);
	device->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	int ret = device->fd < 0 ? -errno : 0;
	if (ret)
		pq_log(context, PQ_LOG_ERROR, "cannot duplicate descriptor %d: %s", fd,
		       strerror(-ret));
	if (!ret)
		ret = find_kernel(device);
	if (!ret)
		ret = probe(device);
	if (ret)
		pq_device_close(device);
	else
		*out = device;
	return ret;
}

void
pq_device_close(struct pq_device *device)
{
	if (!device)
		return;
	pq_catalog_close(device->catalog);
	if (device->fd >= 0)
		close(device->fd);
	if (device->claim_fd >= 0)
		close(device->claim_fd);
	free(device->address_slots.items);
	pthread_mutex_destroy(&device->lock);
	free(device);
}

const struct pq_device_info *
pq_device_get_info(const struct pq_device *device)
{
	return &device->info;
}

struct pq_catalog *
pq_device_get_catalog(struct pq_device *device)
{
	return device->catalog;
}

uint32_t
pq_device_get_result_flags(const struct pq_device *device)
{
	return device->info.is_simulated ? PQ_RESULT_SIMULATED : 0;
}

unsigned int
pq_device_get_card_number(const struct pq_device *device)
{
	return strtoul(strrchr(device->card_folder, '/') + strlen("/card"), NULL, 10);
}

/* Both drivers check the caller's privilege before they look for the configuration to remove. */
bool
pq_device_has_privilege(struct pq_device *device)
{
	uint64_t paranoid;

	return (!pq_sysfs_read_number(device->kernel->paranoid_path, "", &paranoid) && !paranoid) ||
	       device->kernel->remove_config(device, UINT64_MAX) != -EACCES;
}

/* intel_gt_init_clock_frequency(): but on Gen11, it ticks as TIMESTAMP does. */
uint64_t
pq_device_get_context_hz(const struct pq_device *device)
{
	return strcmp(device->gpu.platform.generation->name, "gen11") == 0
		       ? 13750000
		       : device->command_timestamp_hz;
}
