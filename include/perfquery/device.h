/* Intel GPUs. A device is safe to share between threads. */
#ifndef PERFQUERY_DEVICE_H
#define PERFQUERY_DEVICE_H

#include <perfquery/metrics.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pq_device;

/** In place of the hardware's id for a context: none ran, or no report had said which. */
#define PQ_HW_CONTEXT_IDLE UINT32_MAX
#define PQ_HW_CONTEXT_UNKNOWN (UINT32_MAX - 1)

/** What is known of a GPU without opening it, which would wake it. */
struct pq_device_address {
	const char *pci_address; /**< "0000:00:02.0" */
	const char *node;	 /**< "/dev/dri/renderD128" */
	uint32_t pci_id;
	int is_asleep;
};

struct pq_device_info {
	const char *platform; /**< "sklgt2" */
	const char *title;    /**< "Skylake GT2" */
	const char *kernel_driver;
	const char *pci_address;
	uint32_t pci_id;
	uint32_t eu_count;
	uint64_t min_frequency_hz;
	uint64_t max_frequency_hz;
	int is_simulated;
};

/**
 * Call @visit for each Intel GPU, in order of PCI address, until it returns other than 0.
 * The address is lent for that one call.
 *
 * @return what @visit last returned, 0, or -ENOMEM.
 * @since 0.1
 */
PQ_API int
pq_device_for_each(int (*visit)(void *user, const struct pq_device_address *gpu), void *user);

/**
 * Open a GPU.
 *
 * @param name a PCI address, a node in /dev/dri, or NULL for the first GPU that is supported
 * @return 0, -ENODEV if there is no such GPU, -ENOTSUP if it is not supported, or -EACCES.
 * @since 0.1
 */
PQ_API int
pq_device_open(struct pq_context *context, const char *name, struct pq_device **out);

/**
 * Open the GPU behind a driver's descriptor, so that the driver's hardware contexts can be
 * measured. The device keeps a duplicate of @fd.
 *
 * @return 0, -ENODEV if @fd is no GPU's, or -ENOTSUP if the GPU is not supported.
 * @since 0.1
 */
PQ_API int
pq_device_open_fd(struct pq_context *context, int fd, struct pq_device **out);

/** @since 0.1 */
PQ_API void
pq_device_close(struct pq_device *device);

/**
 * These two lend until the device is closed.
 * @since 0.1
 */
PQ_API const struct pq_device_info *
pq_device_get_info(const struct pq_device *device);
PQ_API struct pq_catalog *
pq_device_get_catalog(struct pq_device *device);

#ifdef __cplusplus
}
#endif

#endif
