/*
 * What the layer does for any copy of the library in its process: its own, a program's or a
 * driver's. These are NULL where no layer is loaded.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PQ_LAYER_HOOK __attribute__((weak, visibility("default")))

/*
 * Has the recorder, which may have privilege that the program lacks, open a sampling stream for a
 * context of @fd. Returns its descriptor, -EBUSY, or -EACCES for any other refusal.
 */
PQ_LAYER_HOOK int
perfquery_layer_open_stream(int fd, uint32_t context_id, const char *set_name,
			    const char *set_uuid);

/* Whether there is a recorder, and it has the privilege for that. */
PQ_LAYER_HOOK bool
perfquery_layer_has_privilege(int fd);

/* Passes a message on to the user. */
PQ_LAYER_HOOK void
perfquery_layer_log(const char *line);

/* Whether a recorder takes this process's telemetry. Only then may the next four be called. */
PQ_LAYER_HOOK bool
perfquery_layer_wants_marks(void);

/* As the functions of <perfquery/telemetry.h>, on the thread that called those. */
PQ_LAYER_HOOK void
perfquery_layer_begin_scope(const char *name);
PQ_LAYER_HOOK void
perfquery_layer_end_scope(void);
PQ_LAYER_HOOK void
perfquery_layer_set_value(const char *name, double value);
PQ_LAYER_HOOK void
perfquery_layer_mark_frame(void);
