/* In a build without libtracefs, the user must still learn that others' batches are missing. */
#include "cli/record/batches.h"
#include "cli/record/source.h"

static bool
configure(struct record_session *session)
{
	if (session->is_system_wide && record_batches_wanted())
		cli_say("other processes' batches are left out: this build lacks libtracefs");
	return false;
}

const struct record_source record_source_events = { .configure = configure };
