/* In a build without libdw. */
#include "recorder/session.h"

static int
create(struct recorder *recorder, void **state)
{
	if (recorder->options.wants_stacks)
		recorder_warn(recorder, "this build records no stacks; configure it with "
					"-Dstacks=enabled");
	return 0;
}

int
recorder_write_stacks(struct recorder *recorder, stack_record_sink sink, void *user)
{
	return 0;
}

const struct source source_of_stacks = { .create = create };
