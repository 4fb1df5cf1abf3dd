/* SPDX-License-Identifier: MIT */

/* The command sink and the entry points, as far as they are the same in
 * crocus and iris. The file that includes this defines DRIVER(name), which
 * adds the driver's prefix, RENDER_BATCH, COMPUTE_BATCH, FLUSH_BATCH(batch)
 * and SYNCOBJ_OWNER(batch), and then the six functions declared below.
 */

#include <errno.h>
#include <xf86drm.h>

#include "util/os_time.h"
#include "util/u_threaded_context.h"

#include "perfquery_glue.h"

typedef struct DRIVER(batch) driver_batch;
typedef struct DRIVER(bo) driver_bo;
typedef struct DRIVER(context) driver_context;
typedef struct DRIVER(monitor_object) driver_monitor;
typedef struct DRIVER(screen) driver_screen;
typedef struct DRIVER(syncobj) driver_syncobj;

/** Memory that the CPU sees coherently. */
static driver_bo *alloc_bo(driver_batch *batch, size_t size);

static uint32_t get_hw_context(driver_batch *batch);

/** Whether the compute batch runs on an engine of the compute class. */
static bool has_compute_engine(driver_batch *batch);

/** Makes room, so that a stall and its snapshot stay together. */
static void require_space(driver_batch *batch, unsigned size);

/** Adds bo to the batch, as written. */
static void use_bo(driver_batch *batch, driver_bo *bo);

/** Writes an address at dwords, in the batch. */
static void write_address(driver_batch *batch, uint32_t *dwords, driver_bo *bo,
                          uint32_t offset);

struct context {
   struct perfquery_context base;
   driver_batch *batches;
   driver_batch *batch; /**< the compute batch during a dispatch */

   /** Stands for the last batch that got a snapshot, and numbers it. */
   driver_syncobj *last_syncobj;
   uint64_t batch_number;

   void (*destroy)(struct pipe_context *pipe);
};

struct buffer {
   driver_bo *bo;
   driver_syncobj *syncobj; /**< of the last batch that writes it */
};

/* A snapshot stores up to some fifty registers. */
#define STALL_AND_SNAPSHOT_SIZE 1280

static int
sink_alloc(void *user, size_t size, struct pq_buffer *out)
{
   struct context *ctx = user;
   struct buffer *buffer = calloc(1, sizeof(*buffer));
   driver_bo *bo = buffer ? alloc_bo(ctx->batch, size) : NULL;
   const unsigned flags =
      MAP_READ | MAP_WRITE | MAP_PERSISTENT | MAP_COHERENT | MAP_ASYNC;
   void *map = bo ? DRIVER(bo_map)(NULL, bo, flags) : NULL;

   if (!map) {
      DRIVER(bo_unreference)(bo);
      free(buffer);
      return -ENOMEM;
   }

   buffer->bo = bo;
   *out = (struct pq_buffer){.handle = buffer, .map = map};
   return 0;
}

static void
sink_free(void *user, struct pq_buffer *given)
{
   struct context *ctx = user;
   struct buffer *buffer = given->handle;

   DRIVER(syncobj_reference)
   (SYNCOBJ_OWNER(ctx->batch), &buffer->syncobj, NULL);
   DRIVER(bo_unreference)(buffer->bo);
   free(buffer);
}

static int
sink_get_context(void *user, uint32_t *id)
{
   struct context *ctx = user;

   *id = get_hw_context(ctx->batch);
   return 0;
}

static int
sink_stall(void *user)
{
   struct context *ctx = user;

   require_space(ctx->batch, STALL_AND_SNAPSHOT_SIZE);
   DRIVER(emit_end_of_pipe_sync)
   (ctx->batch, "perfquery",
    ctx->batch->name == RENDER_BATCH ? PIPE_CONTROL_STALL_AT_SCOREBOARD : 0);
   return 0;
}

static int
sink_emit(void *user, const struct pq_commands *commands, uint64_t *number)
{
   struct context *ctx = user;
   driver_batch *batch = ctx->batch;
   struct buffer *buffer = commands->buffer->handle;
   const size_t size = commands->dword_count * sizeof(uint32_t);
   uint32_t *dwords = DRIVER(get_command_space)(batch, size);

   /* The batch may be write-combined, so it is not read back. */
   memcpy(dwords, commands->dwords, size);
   use_bo(batch, buffer->bo);
   for (size_t i = 0; i < commands->address_count; i++) {
      const unsigned index = commands->address_indexes[i];

      write_address(batch, &dwords[index], buffer->bo,
                    commands->dwords[index]);
   }

   if (ctx->last_syncobj != DRIVER(batch_get_signal_syncobj)(batch)) {
      DRIVER(batch_reference_signal_syncobj)(batch, &ctx->last_syncobj);
      ctx->batch_number++;
   }
   DRIVER(batch_reference_signal_syncobj)(batch, &buffer->syncobj);
   *number = ctx->batch_number;
   return 0;
}

static int
sink_flush(void *user)
{
   struct context *ctx = user;

   if (ctx->last_syncobj == DRIVER(batch_get_signal_syncobj)(ctx->batch))
      FLUSH_BATCH(ctx->batch);
   return 0;
}

static int
sink_wait(void *user, const struct pq_buffer *given, uint64_t timeout_ns)
{
   struct context *ctx = user;
   driver_syncobj *syncobj = ((struct buffer *)given->handle)->syncobj;

   if (!syncobj)
      return 0;
   if (syncobj == DRIVER(batch_get_signal_syncobj)(ctx->batch))
      return -ETIME;

   const uint64_t deadline = os_time_get_absolute_timeout(timeout_ns);
   return drmSyncobjWait(ctx->batch->screen->fd, &syncobj->handle, 1,
                         MIN2(deadline, INT64_MAX), 0, NULL);
}

/* The fields of the code that this replaces hold our state. */
static struct perfquery_screen *
get_screen(struct pipe_screen *pscreen)
{
   static simple_mtx_t lock;
   driver_screen *screen = (driver_screen *)pscreen;

   simple_mtx_lock(&lock);
   if (!screen->perf_cfg)
      screen->perf_cfg = (void *)perfquery_screen_create(screen, screen->fd);
   struct perfquery_screen *ours = (void *)screen->perf_cfg;
   simple_mtx_unlock(&lock);
   return ours;
}

static struct perfquery_context *
get_context(struct pipe_context *pipe)
{
   return (void *)((driver_context *)pipe)->perf_ctx;
}

/* Both drivers keep batches that write one buffer in order. */
static void
select_batch(void *user, bool is_compute)
{
   struct context *ctx = user;

   FLUSH_BATCH(ctx->batch);
   ctx->batch = &ctx->batches[is_compute ? COMPUTE_BATCH : RENDER_BATCH];
}

static void
launch_grid(struct pipe_context *pipe, const struct pipe_grid_info *grid)
{
   struct context *ctx = (struct context *)get_context(pipe);
   struct pq_sampler *sampler = ctx->base.sampler;

   if (!sampler || !pq_sampler_is_counting(sampler)) {
      DRIVER(launch_grid)(pipe, grid);
      return;
   }

   const struct pq_compute_queue queue = {
      .has_own_engine = has_compute_engine(ctx->batch),
      .select = select_batch,
   };

   /* It may hold dispatches from before the query began. */
   FLUSH_BATCH(&ctx->batches[COMPUTE_BATCH]);
   pq_sampler_begin_dispatch(sampler, &queue);
   DRIVER(launch_grid)(pipe, grid);
   pq_sampler_end_dispatch(sampler);
}

/* The driver sets this hook after ours are installed. */
static struct perfquery_context *
watch_dispatches(struct pipe_context *pipe)
{
   if (pipe->launch_grid == DRIVER(launch_grid))
      p_atomic_set(&pipe->launch_grid, launch_grid);
   return get_context(pipe);
}

/* Snapshots may be pending, so the sampler must go before the batch. */
static void
destroy_context(struct pipe_context *pipe)
{
   struct context *ctx = (struct context *)get_context(pipe);

   perfquery_context_finish(&ctx->base);
   DRIVER(syncobj_reference)
   (SYNCOBJ_OWNER(ctx->batch), &ctx->last_syncobj, NULL);
   ((driver_context *)pipe)->perf_ctx = NULL;
   ctx->destroy(pipe);
}

static unsigned
get_num_sets(struct pipe_context *pipe)
{
   return get_context(pipe)->screen->num_sets;
}

static void
get_set_info(struct pipe_context *pipe, unsigned query, const char **name,
             uint32_t *data_size, uint32_t *n_counters, uint32_t *n_active)
{
   perfquery_get_set_info(get_context(pipe), query, name, data_size,
                          n_counters, n_active);
}

static void
get_counter_info(struct pipe_context *pipe, unsigned query, unsigned index,
                 const char **name, const char **desc, uint32_t *offset,
                 uint32_t *data_size, uint32_t *type_enum,
                 uint32_t *data_type_enum, uint64_t *raw_max)
{
   perfquery_get_counter_info(get_context(pipe), query, index, name, desc,
                              offset, data_size, type_enum, data_type_enum,
                              raw_max);
}

static struct pipe_query *
new_object(struct pipe_context *pipe, unsigned query)
{
   return perfquery_new_object(watch_dispatches(pipe), query);
}

void
DRIVER(init_perfquery_functions)(struct pipe_context *pipe)
{
   driver_context *ice = (driver_context *)pipe;
   struct perfquery_screen *screen = get_screen(pipe->screen);
   struct context *ctx = rzalloc(ice, struct context);

   if (!screen || !ctx)
      return;

   ctx->base.sets =
      rzalloc_array(ctx, struct perfquery_context_set, screen->num_sets);
   if (!ctx->base.sets)
      return;

   ctx->base.screen = screen;
   ctx->base.sink = (struct pq_sink){
      .size = sizeof(struct pq_sink),
      .user = ctx,
      .alloc = sink_alloc,
      .free = sink_free,
      .get_context = sink_get_context,
      .stall = sink_stall,
      .emit = sink_emit,
      .flush = sink_flush,
      .wait = sink_wait,
   };
   ctx->batches = ice->batches;
   ctx->batch = &ice->batches[RENDER_BATCH];
   ctx->destroy = pipe->destroy;
   ice->perf_ctx = (void *)ctx;

   pipe->destroy = destroy_context;
   pipe->init_intel_perf_query_info = get_num_sets;
   pipe->get_intel_perf_query_info = get_set_info;
   pipe->get_intel_perf_query_counter_info = get_counter_info;
   pipe->new_intel_perf_query_obj = new_object;
   perfquery_init_object_functions(pipe);
}

int
DRIVER(get_monitor_info)(struct pipe_screen *pscreen, unsigned index,
                         struct pipe_driver_query_info *info)
{
   struct perfquery_screen *screen = get_screen(pscreen);

   return screen ? perfquery_get_query_info(screen, index, info) : 0;
}

int
DRIVER(get_monitor_group_info)(struct pipe_screen *pscreen, unsigned index,
                               struct pipe_driver_query_group_info *info)
{
   struct perfquery_screen *screen = get_screen(pscreen);

   return screen ? perfquery_get_group_info(screen, index, info) : 0;
}

driver_monitor *
DRIVER(create_monitor_object)(driver_context *ice, unsigned num_types,
                              unsigned *types)
{
   if (!ice->perf_ctx)
      return NULL;

   return (driver_monitor *)perfquery_monitor_create(
      watch_dispatches(&ice->ctx), num_types, types);
}

void
DRIVER(destroy_monitor_object)(struct pipe_context *pipe,
                               driver_monitor *monitor)
{
   perfquery_monitor_destroy((struct perfquery_monitor *)monitor);
}

bool
DRIVER(begin_monitor)(struct pipe_context *pipe, driver_monitor *monitor)
{
   return perfquery_monitor_begin((struct perfquery_monitor *)monitor);
}

bool
DRIVER(end_monitor)(struct pipe_context *pipe, driver_monitor *monitor)
{
   return perfquery_monitor_end((struct perfquery_monitor *)monitor);
}

bool
DRIVER(get_monitor_result)(struct pipe_context *pipe, driver_monitor *monitor,
                           bool wait, union pipe_numeric_type_union *values)
{
   driver_context *ice = (driver_context *)pipe;

   /* For a query that has been flushed, u_threaded_context calls this while
    * its thread runs. The sampler and the batch take one thread at a time.
    */
   if (ice->thrctx)
      threaded_context_unwrap_sync(&ice->thrctx->base);

   return perfquery_monitor_get_result((struct perfquery_monitor *)monitor,
                                       wait, values);
}
