/* SPDX-License-Identifier: MIT */

#include "common/intel_gem.h"
#include "iris/iris_context.h"
#include "iris/iris_monitor.h"

#define DRIVER(name) iris_##name
#define RENDER_BATCH IRIS_BATCH_RENDER
#define COMPUTE_BATCH IRIS_BATCH_COMPUTE
#define FLUSH_BATCH(batch) iris_batch_flush(batch)
#define SYNCOBJ_OWNER(batch) ((batch)->screen->bufmgr)

#include "perfquery_driver_tmp.h"

#if PERFQUERY_MESA_MAJOR < 26 && !defined(BO_ALLOC_CACHED_COHERENT)
#define BO_ALLOC_CACHED_COHERENT BO_ALLOC_COHERENT
#endif

static struct iris_bo *
alloc_bo(struct iris_batch *batch, size_t size)
{
   return iris_bo_alloc(batch->screen->bufmgr, "perfquery", size, 64,
                        IRIS_MEMZONE_OTHER,
                        BO_ALLOC_SMEM | BO_ALLOC_CACHED_COHERENT);
}

static uint32_t
get_hw_context(struct iris_batch *batch)
{
#if PERFQUERY_MESA_MAJOR >= 25
   return batch->screen->devinfo->kmd_type == INTEL_KMD_TYPE_XE
             ? batch->xe.exec_queue_id
             : batch->i915.ctx_id;
#else
   return batch->ctx_id;
#endif
}

static bool
has_compute_engine(struct iris_batch *batch)
{
#if PERFQUERY_MESA_MAJOR >= 25
   return iris_bufmgr_compute_engine_supported(batch->screen->bufmgr);
#else
   return batch->screen->devinfo.verx10 >= 125 &&
          debug_get_bool_option("INTEL_COMPUTE_CLASS", false);
#endif
}

static void
require_space(struct iris_batch *batch, unsigned size)
{
   iris_require_command_space(batch, size);
}

static void
use_bo(struct iris_batch *batch, struct iris_bo *bo)
{
   iris_use_pinned_bo(batch, bo, true, IRIS_DOMAIN_NONE);
}

static void
write_address(struct iris_batch *batch, uint32_t *dwords, struct iris_bo *bo,
              uint32_t offset)
{
   const uint64_t address = intel_48b_address(bo->address + offset);

   dwords[0] = address;
   dwords[1] = address >> 32;
}
