/* Tells a GPU's platform without waking it. */
#pragma once

#include "perfquery/device-private.h"

/*
 * Some platforms share PCI ids and differ in their number of EUs, which only an open GPU tells.
 *
 * Returns 0; -ENOTSUP if the GPU has no platform; or -EAGAIN if it sleeps or cannot be opened, and
 * @platform is only the smallest that it may be.
 */
int
pq_identify_platform(const struct pq_device_address *gpu, struct oa_platform *platform);
