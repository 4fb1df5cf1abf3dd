/*
 * What the layer does for any copy of the library in its process: its own, a program's or a
 * driver's. These are NULL where no layer is loaded.
 */
#pragma once

#include <stdint.h>

#define PQ_LAYER_HOOK __attribute__((weak, visibility("default")))

/*
 * Has the recorder, which may have privilege that the program lacks, open a sampling stream for a
 * context of @fd. Returns its descriptor, -EBUSY, or -EACCES for any other refusal.
 */
PQ_LAYER_HOOK int
perfquery_layer_open_stream(int fd, uint32_t context_id, const char *set_name,
			    const char *set_uuid);

/* Passes a message on to the user. */
PQ_LAYER_HOOK void
perfquery_layer_log(const char *line);
