/* The registers that the kernel lets a set write. It refuses any other with a bare EINVAL. */
#pragma once

#include "oa-metrics/error.h"
#include "oa-metrics/gpu.h"

/* Returns 0, or -EINVAL with a message that names the register and lacks only file and line. */
int
oa_register_check(const struct oa_platform *platform, enum oa_register_kind kind, uint32_t address,
		  struct oa_error *error);
