/*
 * What `record` records. A source is NAME.c here, or a folder NAME/ whose meson.build adds to
 * cli_sources and cli_dependencies (and sets has_source to false if a feature is off). It defines
 * `const struct record_source record_source_NAME`, and keeps its state in static variables.
 */
#pragma once

#include "analysis/view.h"
#include "cli/cli.h"
#include "perfquery/kernel/kernel.h"

/* Spooled records of these types are messages to a source: it sees them, and the file does not. */
#define RECORD_FIRST_MESSAGE 0x20180u
#define RECORD_LAST_MESSAGE 0x201ffu

struct record_session {
	/* What the user asked for. */
	char **command; /* NULL for `-a` alone. A source may replace it in prepare(). */
	const char *device_name;
	const char *set_name; /* -s */
	const char *counters; /* -e */
	bool is_system_wide;  /* -a */
	struct view_range frames;

	/* Sources set these in configure(). */
	const char *default_view; /* what `report` shows without --by */
	bool takes_counters;	  /* the command counts -s or -e itself: leave the OA unit to it */
	bool needs_stream;	  /* record the OA stream even without -s, -e or -a */

	bool has_stream;		 /* from prepare() on: the OA stream is being recorded */
	const struct pq_metric_set *set; /* from prepare() on; NULL unless the recorder counts */
	struct pq_writer *writer;	 /* from prepare() on */
	pid_t pid;			 /* from start() on; 0 without a command */
};

/* Any function but configure() may be NULL. Those that return an int return a status, said. */
struct record_source {
	const struct extra_option *options;
	/* @value is NULL if there is none. Mistakes go to cli_usage_error(). */
	void (*set_option)(const char *name, const char *value);
	/* After the options: whether the source takes part. If not, nothing more is called. */
	bool (*configure)(struct record_session *session);
	/* Sets the command's environment, which already names the spool, and opens what it needs.
	 */
	int (*prepare)(struct record_session *session);
	/* The command has been started. */
	int (*start)(struct record_session *session);
	/* About every 10 ms. */
	int (*poll)(struct record_session *session);
	/* Sees each record of the spool, whole, on its way to the file. */
	void (*observe)(struct record_session *session, const struct pq_record *record);
	/* Sees the reports of each read of the OA stream. */
	void (*observe_reports)(struct record_session *session,
				const struct pq_kernel_reports *reports);
	/* The command has ended and the spool is drained. Not called if it never ran. */
	int (*finish)(struct record_session *session);
};

/* The GPU that --device names, opened on first use. NULL, said, if that fails. */
struct pq_device *
record_get_device(struct record_session *session);
