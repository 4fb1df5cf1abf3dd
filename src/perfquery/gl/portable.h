/* What the layer needs of a sampler from pq_sampler_create_gl(), beyond the public calls. */
#pragma once

#include <perfquery/gl.h>

/* The program is about to begin a query on this target, which can have only one. */
void
pq_portable_yield(struct pq_sampler *sampler, unsigned int target);

/* The GL context is gone or not current: destroying makes no GL call from now on. */
void
pq_portable_orphan(struct pq_sampler *sampler);
