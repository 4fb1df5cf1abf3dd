/* Steers a recorder whose options have `changes_draws`. These return 0 or a logged error. */
#pragma once

#include "perfquery/recording/experiment-records.h"
#include "recorder/recorder.h"

/* Records the target, and tells the program of it. Nothing is changed yet. */
int
recorder_add_target(struct recorder *recorder, const struct pq_experiment_target_record *target,
		    const char *name);

/* @changes has a bit for each enum pq_change that the program is to try while it is paused. */
int
recorder_set_changes(struct recorder *recorder, uint32_t target, uint32_t changes);

/* From its next frame on, the program's calls and frames are not recorded; or they are again. */
void
recorder_set_paused(struct recorder *recorder, bool is_paused);

/* The next step completes the recording, and later ones only wait for the command. */
void
recorder_end_recording(struct recorder *recorder);

/* Asks the command and its children to end, with SIGTERM. */
void
recorder_end_command(struct recorder *recorder);
