#include "recorder/experiment.h"

#include <unistd.h>

#include "capture/targets.h"
#include "recorder/session.h"

static int
write_target(struct recorder *recorder, uint32_t target, const void *data, size_t size_bytes)
{
	size_t offset = recorder->settings.targets_offset + target * sizeof(struct capture_target);

	if (pwrite(recorder->spool.block_fd, data, size_bytes, (off_t)offset) ==
	    (ssize_t)size_bytes)
		return 0;
	return pq_fail(recorder->context, -EIO, "cannot write in %s: %s", recorder->spool.folder,
		       strerror(errno));
}

int
recorder_add_target(struct recorder *recorder, const struct pq_experiment_target_record *target,
		    const char *name)
{
	struct capture_target shared = { 0, target->process, target->kind };
	_Alignas(8) char payload[sizeof(*target) + sizeof(shared.name)];

	snprintf(shared.name, sizeof(shared.name), "%s", name);
	memcpy(payload, target, sizeof(*target));
	memcpy(payload + sizeof(*target), shared.name, sizeof(shared.name));
	recorder_take_record(
		recorder,
		&(struct pq_record){ .type = PQ_RECORD_EXPERIMENT_TARGET,
				     .data = payload,
				     .size_bytes = sizeof(*target) + strlen(shared.name) + 1 });
	return write_target(recorder, target->target, &shared, sizeof(shared));
}

int
recorder_set_changes(struct recorder *recorder, uint32_t target, uint32_t changes)
{
	_Static_assert(offsetof(struct capture_target, changes) == 0, "it is written alone");

	return write_target(recorder, target, &changes, sizeof(changes));
}

void
recorder_set_paused(struct recorder *recorder, bool is_paused)
{
	recorder->is_paused = is_paused;
	spool_set_paused(&recorder->spool, is_paused);
}

void
recorder_end_recording(struct recorder *recorder)
{
	recorder->must_close = true;
}

/* A script that has started the program would not pass the signal on. */
void
recorder_end_command(struct recorder *recorder)
{
	if (recorder->pid)
		kill(recorder->pid, SIGTERM);
	array_for_each(child, &recorder->children.living) {
		if (child->pid != recorder->pid && !child->is_left_alone)
			kill(child->pid, SIGTERM);
	}
}
