/*
 * Watches the machine's Intel GPUs and the processes on them, for `top` and `serve`. Of a GPU that
 * sleeps it reads only that fact, since all else would wake it. Use it from one thread at a time.
 */
#pragma once

#include <perfquery/stream.h>

#include "perfquery/oa/claim.h"
#include "perfquery/usage/fdinfo.h"

#define PQ_MONITOR_NAME_BYTES 64

struct pq_monitor_engine {
	char name[24];
	uint64_t capacity;
	double busy_percent; /* of the last interval; 100 is all the class, all the time */
	double busy_seconds; /* since the start, on the same scale */
};

/* One GPU's OA counters. */
struct pq_monitor_counters {
	struct pq_catalog *catalog;	    /* the platform's, which wakes no GPU; or NULL */
	const struct pq_metric_set *wanted; /* from that catalog; NULL leaves the OA unit alone */
	struct pq_device *device;
	struct pq_stream *stream;
	int loan_fd; /* from pq_oa_borrow() while there is a stream, else -1 */
	struct pq_result *result;
	unsigned int samples_to_retry;
	bool is_measured; /* `result` covers the last interval; else `reason` says why not */
	bool has_gap;	  /* no stream ran through the last interval, so its counts are gone */
	bool is_kept_out; /* by a claim or an error, which `reason` tells */
	char reason[1024];
	struct pq_process claimant; /* that it gave way to; no label once it is back */
};

/* Numbers that are not known are NaN. */
struct pq_monitor_gpu {
	char pci_address[16], driver[16];
	char card[16], render_node[16];	  /* names in /dev/dri */
	dev_t card_number, render_number; /* of those nodes; 0 if unknown */
	char card_folder[48];		  /* in sysfs */
	const char *platform, *title;
	uint32_t unsettled_pci_id; /* not 0 while the platform can only be told once it wakes */
	bool is_simulated, is_asleep;
	double requested_hz, actual_hz; /* at the moment of the sample */
	double average_hz;		/* over the interval, by the OA unit */
	struct pq_monitor_engine engines[PQ_FDINFO_ENGINES];
	size_t engine_count;
	uint64_t scanned_ns; /* when its clients were last looked for, or 0 */
	bool is_incomplete;  /* the engines lack some client's time in the last interval */
	struct pq_monitor_counters counters;
};

/* A process on one GPU, with all its clients together. Arrays follow the GPU's engines. */
struct pq_monitor_process {
	size_t gpu;
	pid_t pid;
	char name[PQ_MONITOR_NAME_BYTES]; /* any bytes */
	double busy_percent[PQ_FDINFO_ENGINES];
	double busy_seconds[PQ_FDINFO_ENGINES]; /* newly counted in this interval; never NaN */
	double total_bytes, resident_bytes;
};

struct pq_monitor_client {
	size_t gpu;
	pid_t pid;
	int fd;
	char name[PQ_MONITOR_NAME_BYTES];
	struct pq_fdinfo info;
	uint64_t read_ns;
	uint64_t sample; /* the last one that found it */
};

struct pq_monitor {
	/* Settings, for the caller to change after pq_monitor_init(). */
	const char *proc; /* where procfs is mounted */
	uint64_t interval_ns;
	bool paces_scans; /* look for new clients only as often as 0.2 % of a core allows */

	struct pq_context *context;
	char message[1024]; /* the last error */
	ARRAY_OF(struct pq_monitor_gpu) gpus;
	ARRAY_OF(struct pq_monitor_process) processes; /* the busiest first */
	size_t hidden_processes;		       /* whose descriptors we may not see */
	uint64_t sample_count; /* the first sample only starts an interval */
	uint64_t sampled_ns, elapsed_ns;

	ARRAY_OF(struct pq_monitor_client) clients;
	uint64_t next_scan_ns, due_ns;
};

/* These return 0 or a negative errno, with the cause in `message`. The monitor must not move. */
int
pq_monitor_init(struct pq_monitor *monitor);
void
pq_monitor_release(struct pq_monitor *monitor);

/* Finds the GPU with this PCI address or node, or for NULL all. None is woken. */
int
pq_monitor_find_gpus(struct pq_monitor *monitor, const char *name);

/*
 * Asks each GPU for OA counters: the named set, else a set that has all the comma-separated
 * @counters, else the default one. Either may be NULL. Fails if no GPU has such a set.
 */
int
pq_monitor_choose_set(struct pq_monitor *monitor, const char *set, const char *counters);

/* Changes one GPU's set to another of its `counters.catalog`, or to none. */
void
pq_monitor_change_set(struct pq_monitor *monitor, struct pq_monitor_gpu *gpu,
		      const struct pq_metric_set *set);

/* Whether the comma-separated @counters name this counter of @set. NULL names them all. */
bool
pq_monitor_is_chosen(const struct pq_metric_set *set, size_t index, const char *counters);

/* A counter of the wanted set over the last interval. Returns NULL, or why it is unknown. */
const char *
pq_monitor_get_counter(const struct pq_monitor_gpu *gpu, const char *name, size_t *result_index);

/*
 * Milliseconds until there is work: 0 if a sample is due. Call pq_monitor_drain() after waiting. It
 * also gives the OA unit to whoever has claimed it, and changes nothing of the last interval.
 */
int
pq_monitor_get_timeout_ms(const struct pq_monitor *monitor);
void
pq_monitor_drain(struct pq_monitor *monitor);

/* Ends an interval. */
int
pq_monitor_sample(struct pq_monitor *monitor);

/* Why the GPU has no engines to show, or NULL. */
const char *
pq_monitor_explain_engines(const struct pq_monitor *monitor, const struct pq_monitor_gpu *gpu);

/* The parts of a sample, for monitor.c. */
int
pq_monitor_sample_clients(struct pq_monitor *monitor);
void
pq_monitor_drain_counters(struct pq_monitor_gpu *gpu);
void
pq_monitor_sample_counters(struct pq_monitor *monitor, struct pq_monitor_gpu *gpu);
