/* In a build without libtracefs, the user must still learn that others' batches are missing. */
#include "recorder/session.h"

static int
create(struct recorder *recorder, void **state)
{
	if (recorder->options.is_system_wide && recorder->options.keeps_batches)
		recorder_warn(recorder,
			      "other processes' batches are left out: this build lacks libtracefs");
	return 0;
}

const struct source source_of_events = { .create = create };
