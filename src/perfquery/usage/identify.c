#include "perfquery/usage/identify.h"

int
pq_identify_platform(const struct pq_device_address *gpu, struct oa_platform *platform)
{
	struct pq_context *silent = NULL;
	struct pq_device *device = NULL;

	if (!oa_platform_by_pci_id(&oa_builtin_tables, gpu->pci_id, 0, platform))
		return -ENOTSUP;
	if (!platform->def->max_eus)
		return 0;

	bool is_open = !gpu->is_asleep && !pq_context_create(NULL, &silent) &&
		       !pq_device_open(silent, gpu->pci_address, &device);
	if (is_open)
		*platform = device->gpu.platform;
	pq_device_close(device);
	pq_context_destroy(silent);
	return is_open ? 0 : -EAGAIN;
}
