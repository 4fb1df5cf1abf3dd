/* Launches kernels or their twins, and collects the results without ever waiting for them. */
#pragma once

/* At exit: collects what has finished, and tells of the rest. */
void
launches_finish(void);
