/* What the recorder's parts share. Those that return an int return 0 or a logged error. */
#pragma once

#include "perfquery/device-private.h"
#include "recorder/children.h"
#include "recorder/file.h"
#include "recorder/frames.h"
#include "recorder/recorder.h"
#include "recorder/spool.h"

/* Something that is recorded. Any function but create() may be NULL. */
struct source {
	/* Directs the layer and opens what it needs. Leaves *state NULL if it takes no part. */
	int (*create)(struct recorder *recorder, void **state);
	/* Sees each record of the spool, which may be of any size, on its way to the writer. */
	void (*observe)(void *state, const struct pq_record *record);
	void (*observe_reports)(void *state, const struct pq_kernel_reports *reports);
	/* After each drain. With @is_due, nothing that is known may be held back. */
	int (*poll)(void *state, bool is_due);
	/* The command has ended well. Returns whether it is to run again, with new settings. */
	bool (*repeats)(void *state);
	/* Whether a process that is still alive has work in flight. */
	bool (*is_waiting)(void *state);
	/* All is drained. Not called if the command never ran. */
	int (*finish)(void *state);
	void (*destroy)(void *state);
};

extern const struct source source_of_calls, source_of_lines, source_of_batches, source_of_events,
	source_of_units, source_of_stacks;

#define SOURCE_COUNT 6
extern const struct source *const recorder_sources[SOURCE_COUNT];

struct recorder {
	struct pq_context *context;
	struct launcher *launcher;
	struct recorder_options options;
	struct recorder_outcome *outcome;

	struct pq_device *device;
	const struct pq_metric_set *set; /* NULL unless the recorder counts */
	struct pq_stream *stream;
	uint64_t correlated_ns;
	bool follows_loss, has_stream_failed, is_clock_wrong;

	struct pq_writer *writer;
	struct record_file file;
	struct flight *flight;
	struct ranges *ranges; /* NULL if all of the run is kept */
	struct ending *ending;
	struct recorder_frames frames;
	uint32_t told_lost_count, told_refused_count;
	ARRAY_OF(uint8_t) unread;
	size_t read_bytes;

	/* For the command. Sources set these. */
	char **command;
	struct capture_settings settings;
	FILE *additions; /* to its environment */
	char *additions_text;
	size_t additions_bytes;
	bool needs_layer;

	struct spool spool;
	struct children children;
	struct helper janitor;
	char leftover[PATH_MAX]; /* an empty folder for the janitor to remove, or "" */
	ARRAY_OF(char *) messages;
	bool has_layer;

	void *states[SOURCE_COUNT];
	struct units *units;
	pid_t pid;	/* while the command runs */
	pid_t last_pid; /* also after that */
	uint64_t start_ns, ended_ns, due_ns, interval_count, record_count, polled_count;
	bool has_stopped;	    /* recording has, though the command may run on */
	bool is_closed;		    /* the recording is */
	bool is_paused, must_close; /* by an experiment */
	bool has_told_of_wait, has_advised, is_finished;
};

#define recorder_warn(recorder, ...) pq_log((recorder)->context, PQ_LOG_WARNING, __VA_ARGS__)

/* Starts the command, with the settings as they are now. */
int
recorder_launch(struct recorder *recorder);

void
recorder_destroy(struct recorder *recorder, bool has_run);

/* Frees the sources and the OA unit. */
void
recorder_close_sources(struct recorder *recorder);

/* Drains everything into the writer, and flushes that. See struct source for @is_due. */
void
recorder_collect(struct recorder *recorder, bool is_due);

void
recorder_note_lost_records(struct recorder *recorder);

/* Tells the user, and the recording's readers, why it lacks what was asked for, and what to do. */
PRINTF_LIKE(2) void recorder_advise(struct recorder *recorder, const char *format, ...);

/* These show what has been drained to the sources, and write it. @user is the recorder. */
void
recorder_take_record(void *user, const struct pq_record *record);

int
recorder_take_reports(void *user, const struct pq_kernel_reports *reports);

/* Flags the recording `incomplete`, with a fact "missing.@name" and a warning that say how. */
PRINTF_LIKE(3)
void
recorder_note_missing(struct recorder *recorder, const char *name, const char *format, ...);

/* Takes a record whose size is a multiple of 8, below 64 KiB. Returns 0 or a negative errno. */
typedef int (*stack_record_sink)(void *user, uint32_t type, const void *payload, size_t size_bytes);

/*
 * Looks up the symbols of the stacks that have come since the last time, which can take seconds.
 * The records go to @sink, or if that is NULL to the recorder's writer.
 */
int
recorder_write_stacks(struct recorder *recorder, stack_record_sink sink, void *user);

/* The view that suits what is recorded, or NULL for counters. */
const char *
recorder_get_view(const struct recorder_options *options);

/* Whether the command counts each draw itself, so that the OA unit must be left to it. */
bool
recorder_counts_draws(const struct recorder_options *options);

int
recorder_write_metadata(struct recorder *recorder);

/* The GPU that the options name, opened on first use. NULL, logged, if that fails. */
struct pq_device *
recorder_get_device(struct recorder *recorder);

/* Chooses the set and opens the OA stream, if counters are wanted. */
int
recorder_open_stream(struct recorder *recorder);

/* Sends the stream's reports to @observe and the writer from now on. */
int
recorder_tap_stream(struct recorder *recorder,
		    int (*observe)(void *recorder, const struct pq_kernel_reports *reports));

int
recorder_write_reports(struct recorder *recorder, const struct pq_kernel_reports *reports);

/* With @is_due, waits for all that the GPU has done. A stream that fails flags the recording. */
void
recorder_drain_stream(struct recorder *recorder, bool is_due);

/* Has every process of the command load one of our libraries, whose path is left in @found. */
int
recorder_preload(struct recorder *recorder, const char *in_build, char found[PATH_MAX]);

/* The same for the plain layer, unless the call profiler, which has it built in, is there. */
int
recorder_use_layer(struct recorder *recorder);

/* For the spool. */
void
recorder_answer(void *recorder, int connection, pid_t pid, const struct capture_request *request,
		int fd);

void
recorder_keep_message(struct recorder *recorder, const struct pq_record *record);

/* Passes the layer's messages on, and says what it has missed. Fails if it never loaded. */
int
recorder_judge_layer(struct recorder *recorder);
