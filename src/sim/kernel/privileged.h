/* Files that only root may open, and that are more than text. */
#pragma once

#include "sim/kernel/kernel.h"

/* SIM_OPEN_PATH, SIM_MKDIR and SIM_RMDIR. */
int64_t
sim_privileged_call(struct sim_call *call);

/* Shows the present values to programs that have mapped the registers. */
void
sim_device_show_registers(struct sim_device *device);
