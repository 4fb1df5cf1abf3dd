/*
 * Runs a command, or watches the whole GPU, and turns all that its sources give into one stream of
 * records. Every verb that measures is a caller of this. Causes go to the context's log.
 */
#pragma once

#include <perfquery/plan.h>
#include <perfquery/recording.h>

#include "capture/protocol.h"
#include "perfquery/recording/run-records.h"
#include "recorder/launcher.h"

enum recorder_output {
	RECORDER_TO_NOTHING,
	RECORDER_TO_PATH,   /* "-" is the standard output; an earlier file is set aside */
	RECORDER_TO_READER, /* of recorder_read() */
};

/* All is lent until the recorder is closed. Zero means not given. */
struct recorder_options {
	char **command;
	bool hides_output; /* the command's standard output goes to our standard error */

	/* Which parts of the run to keep, for RECORDER_TO_PATH. docs/on-demand.md has the rules. */
	uint64_t delay_ns, duration_ns, slower_than_ns;
	bool is_paused;
	const char *product; /* what `capture` tells the user to expect, if not `path` */

	enum recorder_output output;
	const char *path;
	uint64_t last_ns; /* keep only so much, in memory; SIGUSR2 writes it to PATH.N */
	/* A PQ_RECORD_INTERVAL this often. With no command, stop after so many. */
	uint64_t interval_ns, interval_limit;

	/*
	 * The GPU and the set, as objects or by name, or a set that has these counters. For draws,
	 * commas may separate several names: detailed frames take turns with those sets.
	 */
	struct pq_device *device;
	const struct pq_metric_set *set;
	const char *device_name, *set_name, *counters;
	bool is_system_wide;
	uint64_t period_ns;

	const char *calls;   /* globs of functions */
	uint32_t call_flags; /* enum capture_flag */
	bool wants_frames;   /* a program without frames or draws is told what to do */
	bool wants_stacks; /* with calls: their sites, and samples of the threads that end frames */
	bool may_download; /* debug files, from the servers in DEBUGINFOD_URLS */
	bool has_frames;
	uint32_t first_frame, last_frame;
	char *lines; /* an OpenCL selection in plain syntax */
	uint32_t most_items;
	bool keeps_batches;
	uint64_t units_hz;
	bool changes_draws; /* see "recorder/experiment.h" */
	/* May be NULL. Sees each record of the program's, on its way to the output. */
	void (*observe)(void *observer, const struct pq_record *record);
	void *observer;
	bool only_serves; /* the GL extensions: nothing is measured but what the program asks for */
};

enum recorder_state {
	RECORDER_RECORDING,
	RECORDER_WATCHING, /* for slow frames */
	RECORDER_DELAYED,
	RECORDER_PAUSED,
};

/* If only ranges are kept, it counts just those. */
struct recorder_progress {
	uint64_t elapsed_ns, size_bytes;
	uint64_t report_count, loss_count, record_count;
	uint64_t range_count, slow_count;
	enum recorder_state state;
	bool has_stream;
	bool is_whole; /* the file can be read until the next step, though more ranges may follow */
};

struct recorder_outcome {
	struct recorder_progress progress;
	int command_status;		/* as a shell gives it, also if it could not be started */
	struct pq_ending_record ending; /* of the command, for RECORDER_TO_PATH */
	/* It can be read, though it may say that it is not whole. The command may yet run on. */
	bool has_recording;
	bool has_failed;
	char kept_path[PATH_MAX];   /* where the earlier file went, or "" */
	char dumped_path[PATH_MAX]; /* what SIGUSR2 had the last step write, or "" */
};

struct recorder;

/* Starts the command. NULL on failure, with the outcome filled in. */
struct recorder *
recorder_start(struct launcher *launcher, const struct recorder_options *options,
	       struct recorder_outcome *outcome);

/*
 * Waits for up to 10 ms, moves the records along, and updates the outcome's progress. False once
 * the command and all its children have ended, or the user has stopped the wait.
 */
bool
recorder_step(struct recorder *recorder);

/* For a pq_reader: steps until there are records. */
ptrdiff_t
recorder_read(void *recorder, void *buffer, size_t size_bytes);

/* Completes the outcome. If the command still runs, recording stops, and this waits for its end. */
void
recorder_close(struct recorder *recorder);

/* All of it at once. */
void
recorder_run(struct launcher *launcher, const struct recorder_options *options,
	     struct recorder_outcome *outcome);
