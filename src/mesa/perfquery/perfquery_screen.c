/* SPDX-License-Identifier: MIT */

/* The GPU and its sets. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dev/intel_debug.h"
#include "main/mtypes.h"
#include "util/ralloc.h"

#include "layer/variables.h"
#include "perfquery/layer-hooks.h"
#include "perfquery_glue.h"

/* Not groups, but questions of the core's: see the patch that asks them. */
#define GROUP_FIND_QUERY (~0u)
#define GROUP_NEXT_QUERY (~1u)

/* Screens share a library context, so that they take turns at an OA unit. */
static struct {
   simple_mtx_t lock;
   struct pq_context *context;
   unsigned num_users;
} library;

static void
log_message(void *user, enum pq_log_level level, const char *message)
{
   static unsigned num_lines;

   /* A program may well fail in the same way at every draw. */
   if (p_atomic_inc_return(&num_lines) > 200)
      return;

   const char *path = secure_getenv(LAYER_LOG_VARIABLE);
   FILE *log = path && !perfquery_layer_log ? fopen(path, "ae") : NULL;

   if (perfquery_layer_log) {
      perfquery_layer_log(message);
   } else if (log) {
      fprintf(log, "%s\n", message);
      fclose(log);
   }
   if (INTEL_DEBUG(DEBUG_PERFMON))
      fprintf(stderr, "perfquery: %s\n", message);
}

static void
load_custom_sets(struct pq_context *context)
{
   const char *list = secure_getenv(LAYER_XML_VARIABLE);
   char *paths = list ? strdup(list) : NULL;
   char *rest = paths;
   const char *path;

   /* A bad file is logged, and the other sets still work. */
   while ((path = strsep(&rest, ":"))) {
      if (*path)
         pq_context_load_xml(context, path);
   }
   free(paths);
}

static struct pq_context *
library_ref(void)
{
   const struct pq_context_options options = {
      .size = sizeof(options),
      .log = log_message,
   };

   simple_mtx_lock(&library.lock);
   library.num_users++;
   if (!library.context && pq_context_create(&options, &library.context) == 0)
      load_custom_sets(library.context);
   struct pq_context *context = library.context;
   simple_mtx_unlock(&library.lock);
   return context;
}

static void
library_unref(void)
{
   simple_mtx_lock(&library.lock);
   if (--library.num_users == 0) {
      pq_context_destroy(library.context);
      library.context = NULL;
   }
   simple_mtx_unlock(&library.lock);
}

static void
destroy_screen(void *data)
{
   struct perfquery_screen *screen = data;

   for (unsigned i = 0; i < screen->num_sets; i++)
      free(screen->layouts[i]);
   free(screen->layouts);
   pq_gl_listing_destroy(screen->listing);
   pq_device_close(screen->device);
   simple_mtx_destroy(&screen->lock);
   library_unref();
}

struct perfquery_screen *
perfquery_screen_create(void *mem_ctx, int fd)
{
   struct perfquery_screen *screen = rzalloc(mem_ctx, struct perfquery_screen);
   if (!screen)
      return NULL;

   simple_mtx_init(&screen->lock, mtx_plain);
   ralloc_set_destructor(screen, destroy_screen);

   struct pq_context *context = library_ref();
   if (!context || pq_device_open_fd(context, fd, &screen->device))
      return screen;

   struct pq_catalog *catalog = pq_device_get_catalog(screen->device);
   unsigned count = pq_catalog_get_set_count(catalog);
   screen->listing = pq_gl_listing_create(catalog, screen->device);
   screen->layouts = calloc(count, sizeof(*screen->layouts));
   if (screen->layouts && screen->listing)
      screen->num_sets = count;
   return screen;
}

static const struct pq_gl_layout *
get_layout_locked(struct perfquery_screen *screen, unsigned index)
{
   struct pq_catalog *catalog = pq_device_get_catalog(screen->device);
   const struct pq_metric_set *set;

   if (!screen->layouts[index] && !pq_catalog_get_set(catalog, index, &set))
      pq_gl_layout_create(set, &screen->layouts[index]);
   return screen->layouts[index];
}

const struct pq_gl_layout *
perfquery_screen_get_layout(struct perfquery_screen *screen, unsigned set)
{
   if (set >= screen->num_sets)
      return NULL;

   simple_mtx_lock(&screen->lock);
   const struct pq_gl_layout *layout = get_layout_locked(screen, set);
   simple_mtx_unlock(&screen->lock);
   return layout;
}

unsigned
perfquery_screen_get_query_set(struct perfquery_screen *screen, unsigned index)
{
   simple_mtx_lock(&screen->lock);
   const unsigned set =
      pq_gl_listing_get_query_set(screen->listing, index + 1);
   simple_mtx_unlock(&screen->lock);
   return set;
}

unsigned
perfquery_screen_state_num_counters(struct perfquery_screen *screen,
                                    unsigned index, unsigned count)
{
   simple_mtx_lock(&screen->lock);
   count =
      pq_gl_listing_state_counter_count(screen->listing, index + 1, count);
   simple_mtx_unlock(&screen->lock);
   return count;
}

static bool
get_group_info_locked(struct perfquery_screen *screen, unsigned index,
                      struct pipe_driver_query_group_info *info)
{
   if (index == GROUP_FIND_QUERY || index == GROUP_NEXT_QUERY) {
      info->num_queries =
         index == GROUP_FIND_QUERY
            ? pq_gl_listing_find_query(screen->listing, info->name)
            : pq_gl_listing_get_next_query(screen->listing, info->num_queries);
      return true;
   }

   const size_t set = pq_gl_listing_get_group_set(screen->listing, index);
   const struct pq_gl_layout *layout =
      set == PQ_GL_NO_SET ? NULL : get_layout_locked(screen, set);
   if (!layout)
      return false;

   info->name = pq_metric_set_get_info(layout->set)->title;
   info->num_queries = info->max_active_queries = layout->counter_count;
   return true;
}

/* Every new context asks for the count, so that must cost nothing. The core
 * skips the groups that then turn out not to be listed.
 */
int
perfquery_get_group_info(struct perfquery_screen *screen, unsigned index,
                         struct pipe_driver_query_group_info *info)
{
   if (!info || !screen->num_sets)
      return screen->num_sets;

   simple_mtx_lock(&screen->lock);
   const bool is_known = get_group_info_locked(screen, index, info);
   simple_mtx_unlock(&screen->lock);
   return is_known;
}

static unsigned
find_group_locked(struct perfquery_screen *screen, unsigned set)
{
   for (unsigned i = pq_gl_listing_get_group_count(screen->listing); i--;) {
      if (pq_gl_listing_get_group_set(screen->listing, i) == set)
         return i;
   }
   return ~0u;
}

/* The HUD reads every value as an integer, and GL does not, so each has its
 * own entries. The HUD takes the first entry of a name: it gets Set.Symbol,
 * and the titles too, lest it reach those of GL.
 */
static void
list_entries_locked(struct perfquery_screen *screen)
{
   unsigned count = 0;

   for (unsigned s = 0; s < screen->num_sets; s++) {
      if (!get_layout_locked(screen, s))
         return;
      count += screen->layouts[s]->counter_count;
   }

   screen->entries = ralloc_array(screen, struct perfquery_entry, 3 * count);
   if (!screen->entries)
      return;

   struct perfquery_entry *entry = screen->entries;
   for (unsigned s = 0; s < screen->num_sets; s++) {
      const struct pq_gl_layout *layout = screen->layouts[s];
      const unsigned group = find_group_locked(screen, s);

      for (unsigned c = 0; c < layout->counter_count; c++, entry++) {
         const struct pq_counter *counter =
            pq_metric_set_get_counter(layout->set, c);
         const char *title = layout->counters[c].name;
         const char *symbol = ralloc_asprintf(
            screen, "%s.%s", pq_metric_set_get_info(layout->set)->name,
            counter ? counter->name : title);

         entry[0] = (struct perfquery_entry){
            symbol ? symbol : title, s, c, ~0u, true, true};
         entry[count] =
            (struct perfquery_entry){title, s, c, ~0u, true, false};
         entry[2 * count] = (struct perfquery_entry){title, s, c, group};
      }
   }
   screen->num_entries = 3 * count;
}

static enum pipe_driver_query_type
get_entry_type(const struct perfquery_entry *entry,
               const struct pq_gl_counter *counter)
{
   if (counter->size_bytes == sizeof(uint64_t))
      return PIPE_DRIVER_QUERY_TYPE_UINT64;

   /* The HUD's percentages are whole numbers, and its floats thousandths. */
   return counter->amd_type == GL_PERCENTAGE_AMD && !entry->for_hud
             ? PIPE_DRIVER_QUERY_TYPE_PERCENTAGE
             : PIPE_DRIVER_QUERY_TYPE_FLOAT;
}

int
perfquery_get_query_info(struct perfquery_screen *screen, unsigned index,
                         struct pipe_driver_query_info *info)
{
   simple_mtx_lock(&screen->lock);
   if (!screen->entries)
      list_entries_locked(screen);
   const unsigned num_entries = screen->num_entries;
   simple_mtx_unlock(&screen->lock);

   if (!info)
      return num_entries;
   if (index >= num_entries)
      return 0;

   const struct perfquery_entry *entry = &screen->entries[index];
   const struct pq_gl_counter *counter =
      &screen->layouts[entry->set]->counters[entry->counter];

   *info = (struct pipe_driver_query_info){
      .name = entry->name,
      .query_type = PIPE_QUERY_DRIVER_SPECIFIC + index,
      .type = get_entry_type(entry, counter),
      .result_type = PIPE_DRIVER_QUERY_RESULT_TYPE_AVERAGE,
      .group_id = entry->group,
      .flags = PIPE_DRIVER_QUERY_FLAG_BATCH |
               (entry->is_listed ? 0 : PIPE_DRIVER_QUERY_FLAG_DONT_LIST),
   };
   if (entry->for_hud && counter->amd_type == GL_PERCENTAGE_AMD)
      info->max_value.u64 = 100;
   return 1;
}
