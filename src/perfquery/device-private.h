#pragma once

#include <perfquery/device.h>

#include "perfquery/catalog.h"
#include "perfquery/kernel/kernel.h"

#define PCI_VENDOR_INTEL 0x8086

struct pq_device {
	struct pq_context *context;
	int fd;
	int claim_fd; /* of pq_oa_claim(), or -1 */
	const struct pq_kernel_ops *kernel;
	struct pq_device_info info;
	char pci_address[16];
	char card_folder[96]; /* in sysfs */
	struct oa_gpu gpu;
	uint64_t command_timestamp_hz; /* of TIMESTAMP; reports tick at gpu.timestamp_hz */
	bool batches_control_oa;       /* an old Haswell kernel: no streams, but a batch may load
					  OACONTROL */
	struct pq_catalog *catalog;

	pthread_mutex_t lock; /* guards what follows */
	ARRAY_OF(bool)
	address_slots; /* in use by pinned buffers; contexts may share an address space */
};

/* The flags that every result from this device carries. */
uint32_t
pq_device_get_result_flags(const struct pq_device *device);

/* The N of /dev/dri/cardN. */
unsigned int
pq_device_get_card_number(const struct pq_device *device);

/* Whether a user's @name means this PCI address. It may lack the domain, as lspci's do. */
bool
pq_pci_address_has_name(const char *address, const char *name);

/* Logs that no GPU has @name, and which there are. Returns -ENODEV, or -ENOMEM. */
int
pq_fail_no_gpu(struct pq_context *context, const char *name);

/* False if the kernel denies this process the loading of sets, and streams of the whole GPU. */
bool
pq_device_has_privilege(struct pq_device *device);

/* The rate of a context's own clock, CTX_TIMESTAMP. */
uint64_t
pq_device_get_context_hz(const struct pq_device *device);
