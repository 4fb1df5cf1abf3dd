/* Finds GPUs, and opens one by name. */
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>
#include <xf86drm.h>

#include "perfquery/device-private.h"
#include "perfquery/sysfs.h"

#define MAX_GPUS 64
#define LIST_BYTES 256

static uint64_t
bus_order(const drmDevice *gpu)
{
	if (gpu->bustype != DRM_BUS_PCI)
		return UINT64_MAX;

	const drmPciBusInfo *at = gpu->businfo.pci;
	return (uint64_t)at->domain << 24 | at->bus << 16 | at->dev << 8 | at->func;
}

static int
compare_gpus(const void *a, const void *b)
{
	uint64_t first = bus_order(*(drmDevice *const *)a),
		 second = bus_order(*(drmDevice *const *)b);

	return ORDER(first, second);
}

int
pq_device_for_each(int (*visit)(void *user, const struct pq_device_address *gpu), void *user)
{
	drmDevicePtr gpus[MAX_GPUS];
	int ret = 0;

	/* Asking for the revision here would wake a sleeping GPU. */
	int count = drmGetDevices2(0, gpus, MAX_GPUS);
	if (count <= 0)
		return count == -ENOMEM ? count : 0;
	count = MIN(count, MAX_GPUS);
	qsort(gpus, count, sizeof(gpus[0]), compare_gpus);

	for (int i = 0; !ret && i < count; i++) {
		const drmDevice *gpu = gpus[i];
		int node = gpu->available_nodes & 1 << DRM_NODE_RENDER ? DRM_NODE_RENDER
								       : DRM_NODE_PRIMARY;
		char address[16], folder[48], status[16] = "";

		if (gpu->bustype != DRM_BUS_PCI ||
		    gpu->deviceinfo.pci->vendor_id != PCI_VENDOR_INTEL)
			continue;

		const drmPciBusInfo *at = gpu->businfo.pci;
		snprintf(address, sizeof(address), "%04x:%02x:%02x.%u", at->domain, at->bus,
			 at->dev, at->func);
		snprintf(folder, sizeof(folder), "/sys/class/drm%s",
			 strrchr(gpu->nodes[node], '/'));
		pq_sysfs_read(folder, "device/power/runtime_status", status, sizeof(status));

		const struct pq_device_address found = { address, gpu->nodes[node],
							 gpu->deviceinfo.pci->device_id,
							 strcmp(status, "suspended") == 0 };
		ret = visit(user, &found);
	}
	drmFreeDevices(gpus, count);
	return ret;
}

bool
pq_pci_address_has_name(const char *address, const char *name)
{
	return strcasecmp(name, address) == 0 || strcasecmp(name, strchr(address, ':') + 1) == 0;
}

static int
list_address(void *list, const struct pq_device_address *gpu)
{
	size_t used = strlen(list);

	snprintf((char *)list + used, LIST_BYTES - used, "%s%s", used ? ", " : "",
		 gpu->pci_address);
	return 0;
}

int
pq_fail_no_gpu(struct pq_context *context, const char *name)
{
	char list[LIST_BYTES] = "";

	if (name && pq_device_for_each(list_address, list))
		return pq_fail_memory(context);
	if (name && list[0])
		return pq_fail(context, -ENODEV, "no Intel GPU at \"%s\"; this machine has: %s",
			       name, list);
	return pq_fail(context, -ENODEV,
		       "no Intel GPU found in /dev/dri; `perfquery-cli sim -- COMMAND` gives a "
		       "simulated one");
}

struct search {
	const char *address; /* or NULL for any */
	char node[64];
};

static int
consider(void *user, const struct pq_device_address *gpu)
{
	struct search *search = user;
	struct oa_platform platform;

	if (search->address && !pq_pci_address_has_name(gpu->pci_address, search->address))
		return 0;

	/* An unsupported GPU is kept only until a better one turns up; opening it says why not. */
	snprintf(search->node, sizeof(search->node), "%s", gpu->node);
	return search->address ||
	       oa_platform_by_pci_id(&oa_builtin_tables, gpu->pci_id, 0, &platform);
}

static int
open_node(struct pq_context *context, const char *node, struct pq_device **out)
{
	int fd = open(node, O_RDWR | O_CLOEXEC);
	int ret = fd < 0 ? -errno : 0;

	if (ret == -EACCES)
		return pq_fail(context, ret,
			       "no permission to open %s: join the group that owns it (usually "
			       "\"render\") and log in again",
			       node);
	if (ret)
		return pq_fail(context, ret == -ENOENT ? -ENODEV : ret, "cannot open %s: %s", node,
			       strerror(-ret));
	ret = pq_device_open_fd(context, fd, out);
	close(fd);
	return ret;
}

int
pq_device_open(struct pq_context *context, const char *name, struct pq_device **out)
{
	struct search search = { .address = name };

	if (name && name[0] == '/')
		return open_node(context, name, out);
	if (pq_device_for_each(consider, &search) == -ENOMEM)
		return pq_fail_memory(context);
	return search.node[0] ? open_node(context, search.node, out)
			      : pq_fail_no_gpu(context, name);
}
