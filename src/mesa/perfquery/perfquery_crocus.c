/* SPDX-License-Identifier: MIT */

#include "crocus/crocus_context.h"
#include "crocus/crocus_monitor.h"

#define DRIVER(name) crocus_##name
#define RENDER_BATCH CROCUS_BATCH_RENDER
#define COMPUTE_BATCH CROCUS_BATCH_COMPUTE
#define FLUSH_BATCH(batch) crocus_batch_flush(batch)
#define SYNCOBJ_OWNER(batch) ((batch)->screen)

#include "perfquery_driver_tmp.h"

static struct crocus_bo *
alloc_bo(struct crocus_batch *batch, size_t size)
{
   return crocus_bo_alloc_tiled(batch->screen->bufmgr, "perfquery", size, 64,
                                I915_TILING_NONE, 0, BO_ALLOC_COHERENT);
}

static uint32_t
get_hw_context(struct crocus_batch *batch)
{
   return batch->hw_ctx_id;
}

static bool
has_compute_engine(struct crocus_batch *batch)
{
   return false;
}

static void
require_space(struct crocus_batch *batch, unsigned size)
{
   crocus_require_command_space(batch, size);
}

/* Each relocation does that. */
static void
use_bo(struct crocus_batch *batch, struct crocus_bo *bo)
{
}

static void
write_address(struct crocus_batch *batch, uint32_t *dwords,
              struct crocus_bo *bo, uint32_t offset)
{
   const uint32_t position = (char *)dwords - (char *)batch->command.map;
   const uint64_t address =
      crocus_command_reloc(batch, position, bo, offset, RELOC_WRITE);

   dwords[0] = address;
   if (batch->screen->devinfo.ver >= 8)
      dwords[1] = address >> 32;
}
