#pragma once

#include "cli/monitor.h"

/* Process names are labels, so their number is bounded. The rest share one that no process has. */
#define SERVE_MAX_NAMES 32
#define SERVE_OTHER_NAME "(all other processes)"

#define SERVE_FLAGS 32

/* All processes of one name on a GPU. */
struct serve_name {
	char name[4 * PQ_MONITOR_NAME_BYTES]; /* valid UTF-8; "" for a free place */
	double busy_seconds[PQ_FDINFO_ENGINES];
	double resident_bytes;
	uint64_t seen_ns;
};

struct serve_counter {
	const struct pq_counter *counter;
	bool is_sum;  /* `value` is a total since the start; else it is of the last interval */
	double value; /* NaN while unknown */
};

struct serve_gpu {
	struct serve_name names[SERVE_MAX_NAMES + 1];
	ARRAY_OF(struct serve_counter) counters;
	uint64_t flagged_intervals[SERVE_FLAGS];
	char trouble[sizeof(
		((struct pq_monitor_counters *)0)->reason)]; /* the last that was said */
};

struct serve {
	pthread_mutex_t lock; /* scrapes hold it only to copy the values out */
	struct http *http;    /* libmicrohttpd's functions */
	struct pq_monitor monitor;
	struct serve_gpu *gpus; /* one for each of the monitor's */
};

/* Call once the monitor has its GPUs and sets. @counters is as -e gave it, or NULL. */
int
serve_start_totals(struct serve *serve, const char *counters);

/* Adds the monitor's last interval. */
void
serve_add_interval(struct serve *serve);

void
serve_release_totals(struct serve *serve);

/* Writes OpenMetrics 1.0, or else Prometheus's older text format. */
void
serve_write_metrics(const struct serve *serve, bool is_open_metrics, FILE *file);
