/*
 * --delay, --duration, --paused and --when-slower-than. All records go through a flight recorder,
 * from which those of a range reach the file. The file is whole after each range.
 */
#pragma once

#include "recorder/session.h"

/* Of the options: whether only parts of the run are to be kept. */
bool
ranges_are_wanted(const struct recorder_options *options);

/* Takes over the recorder's writer. Those that return an int return 0 or a logged error. */
int
ranges_create(struct recorder *recorder);

/* The command is about to start. */
int
ranges_start(struct ranges *ranges);

void
ranges_keep_around(struct ranges *ranges, const struct slow_frame *frame);

/* After each drain: pauses, resumes, and writes what is due. */
int
ranges_step(struct ranges *ranges);

/* Whether the last range has ended. */
bool
ranges_are_over(const struct ranges *ranges);

/* Whether the program has been measured at all, and is at this time. */
bool
ranges_have_begun(const struct ranges *ranges);
bool
ranges_are_active(const struct ranges *ranges);

/* No more is to wait for a slow frame: writes all that belongs to a range. */
int
ranges_flush(struct ranges *ranges);

/* As gate_has_passed(). */
bool
ranges_have_frame(const struct ranges *ranges, uint32_t pid, uint32_t frame);

/* Says why nothing was kept, if so. Fails if that is a mistake in the options. */
int
ranges_explain(const struct ranges *ranges);

/* In place of pq_writer_finish(). */
int
ranges_finish(struct ranges *ranges);

/* With what has reached the file. */
void
ranges_get_progress(const struct ranges *ranges, struct recorder_progress *progress);

void
ranges_destroy(struct ranges *ranges);
