/* The monitor's processes: finds the GPUs' clients in procfs, and sums their busy time. */
#include <limits.h>
#include <math.h>
#include <unistd.h>

#include "perfquery/procfs.h"
#include "perfquery/sysfs.h"
#include "perfquery/usage/monitor.h"

#define SCAN_COST_FACTOR 500
#define MOST_SAMPLES_PER_SCAN 12

static struct pq_monitor_client *
find_client(struct pq_monitor *monitor, size_t gpu, uint64_t id)
{
	array_for_each(client, &monitor->clients) {
		if (client->gpu == gpu && client->info.client_id == id)
			return client;
	}
	return NULL;
}

/* PQ_FDINFO_ENGINES if the GPU has no room for another. */
static size_t
get_engine_index(struct pq_monitor_gpu *gpu, const struct pq_fdinfo_engine *engine)
{
	size_t index = 0;

	while (index < gpu->engine_count && strcmp(gpu->engines[index].name, engine->name) != 0)
		index++;
	if (index == gpu->engine_count && index < PQ_FDINFO_ENGINES) {
		gpu->engines[gpu->engine_count++] =
			(struct pq_monitor_engine){ .capacity = engine->capacity };
		memcpy(gpu->engines[index].name, engine->name, sizeof(engine->name));
	}
	return index;
}

static struct pq_monitor_process *
get_process(struct pq_monitor *monitor, const struct pq_monitor_client *client)
{
	struct pq_monitor_process added = { .gpu = client->gpu, .pid = client->pid };

	array_for_each(process, &monitor->processes) {
		if (process->gpu == client->gpu && process->pid == client->pid)
			return process;
	}
	memcpy(added.name, client->name, sizeof(added.name));
	return array_push(&monitor->processes, added)
		       ? &monitor->processes.items[monitor->processes.count - 1]
		       : NULL;
}

/* Adds what the client did in @span_ns, which is 0 if that cannot be told. */
static int
charge(struct pq_monitor *monitor, const struct pq_monitor_client *client, const uint64_t *busy_ns,
       uint64_t span_ns)
{
	struct pq_monitor_gpu *gpu = &monitor->gpus.items[client->gpu];
	struct pq_monitor_process *process = get_process(monitor, client);
	const struct pq_fdinfo *info = &client->info;

	if (!process)
		return pq_fail_memory(monitor->context);
	process->total_bytes += info->has_total_bytes ? (double)info->total_bytes : NAN;
	process->resident_bytes += info->has_resident_bytes ? (double)info->resident_bytes : NAN;
	for (size_t i = 0; i < info->engine_count; i++) {
		size_t index = get_engine_index(gpu, &info->engines[i]);

		if (index == PQ_FDINFO_ENGINES)
			continue;
		if (!span_ns) {
			process->busy_percent[index] = NAN;
			gpu->is_incomplete = true;
			continue;
		}

		double share_ns = (double)busy_ns[i] / (double)info->engines[i].capacity;
		process->busy_seconds[index] += share_ns / NS_PER_S;
		process->busy_percent[index] += 100 * share_ns / (double)span_ns;
		gpu->engines[index].busy_seconds += share_ns / NS_PER_S;
		gpu->engines[index].busy_percent += 100 * share_ns / (double)span_ns;
	}
	return 0;
}

/*
 * A client that the last scan did not find started from zero since then, unless its counts are too
 * large for that. Cycles cannot be turned into time before a second reading.
 */
static bool
is_newborn(const struct pq_fdinfo *info, uint64_t span_ns)
{
	for (size_t i = 0; i < info->engine_count; i++) {
		const struct pq_fdinfo_engine *engine = &info->engines[i];

		if (engine->has_ns ? engine->busy_ns / engine->capacity > span_ns
				   : engine->busy_cycles > 0)
			return false;
	}
	return true;
}

/* Descriptors that were duplicated or inherited share a client, which counts once. */
static int
read_descriptor(struct pq_monitor *monitor, size_t gpu_index, pid_t pid, int fd)
{
	const struct pq_monitor_gpu *gpu = &monitor->gpus.items[gpu_index];
	uint64_t busy_ns[PQ_FDINFO_ENGINES];
	struct pq_fdinfo info;
	char folder[PATH_MAX];

	if (pq_fdinfo_read(monitor->proc, pid, fd, &info) ||
	    strcmp(info.pci_address, gpu->pci_address) != 0)
		return 0;

	uint64_t now = monotonic_ns();
	struct pq_monitor_client *client = find_client(monitor, gpu_index, info.client_id);
	if (client && client->sample == monitor->sample_count)
		return 0;

	uint64_t span_ns = client	     ? now - client->read_ns
			   : gpu->scanned_ns ? now - gpu->scanned_ns
					     : 0;
	if (!client) {
		if (!array_push(&monitor->clients, (struct pq_monitor_client){ .gpu = gpu_index }))
			return pq_fail_memory(monitor->context);
		client = &monitor->clients.items[monitor->clients.count - 1];
		span_ns = is_newborn(&info, span_ns) ? span_ns : 0;
	}
	if (!pq_fdinfo_advance(&client->info, &info, span_ns, busy_ns))
		span_ns = 0;
	client->pid = pid;
	client->fd = fd;
	client->read_ns = now;
	client->sample = monitor->sample_count;
	snprintf(folder, sizeof(folder), "%s/%d", monitor->proc, pid);
	pq_sysfs_read(folder, "comm", client->name, sizeof(client->name));
	return charge(monitor, client, busy_ns, span_ns);
}

/* A container may give a node any name, so the name counts only where no number can be had. */
static bool
is_node_of(const struct pq_monitor_gpu *gpu, dev_t number, const char *path)
{
	if (number && gpu->card_number)
		return number == gpu->card_number || number == gpu->render_number;
	if (strncmp(path, PQ_NODE_PREFIX, strlen(PQ_NODE_PREFIX)) != 0)
		return false;
	path += strlen(PQ_NODE_PREFIX);
	return strcmp(path, gpu->card) == 0 || strcmp(path, gpu->render_node) == 0;
}

/* The link tells whose the descriptor is without touching the GPU, which fdinfo might wake. */
static int
visit_descriptor(void *user, pid_t pid, int fd)
{
	struct pq_monitor *monitor = user;
	char target[64];

	if (pq_procfs_read_link(monitor->proc, pid, fd, target, sizeof(target)) == -EACCES)
		return -EACCES;
	if (target[0] != '/')
		return 0;

	dev_t number = pq_procfs_get_device_number(monitor->proc, pid, fd);
	array_for_each(gpu, &monitor->gpus) {
		if (!gpu->is_asleep && is_node_of(gpu, number, target))
			return read_descriptor(monitor, gpu - monitor->gpus.items, pid, fd);
	}
	return 0;
}

static int
scan(struct pq_monitor *monitor)
{
	uint64_t start_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	int ret = pq_procfs_visit_all(monitor->proc, getpid(), visit_descriptor, monitor,
				      &monitor->hidden_processes);
	if (ret)
		return pq_fail(monitor->context, ret, "cannot read %s: %s", monitor->proc,
			       strerror(-ret));
	array_for_each(gpu, &monitor->gpus) {
		if (!gpu->is_asleep)
			gpu->scanned_ns = monitor->sampled_ns;
	}

	uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
	if (monitor->paces_scans)
		monitor->next_scan_ns =
			monitor->sampled_ns + MIN(cost_ns * SCAN_COST_FACTOR,
						  MOST_SAMPLES_PER_SCAN * monitor->interval_ns);
	return 0;
}

static bool
is_missing(const struct pq_monitor *monitor, const struct pq_monitor_client *client)
{
	return client->sample != monitor->sample_count &&
	       !monitor->gpus.items[client->gpu].is_asleep;
}

static int
read_clients(struct pq_monitor *monitor)
{
	bool needs_scan = monitor->sampled_ns >= monitor->next_scan_ns;

	for (size_t i = 0, count = monitor->clients.count; !needs_scan && i < count; i++) {
		const struct pq_monitor_client *client = &monitor->clients.items[i];

		if (visit_descriptor(monitor, client->pid, client->fd) == -ENOMEM)
			return -ENOMEM;
		/* It may live on in another process, and must not be taken for a new one there. */
		needs_scan = is_missing(monitor, &monitor->clients.items[i]);
	}
	return needs_scan ? scan(monitor) : 0;
}

static double
get_load(const struct pq_monitor_process *process)
{
	double seconds = 0;

	for (size_t i = 0; i < PQ_FDINFO_ENGINES; i++)
		seconds += process->busy_seconds[i];
	return seconds;
}

static int
compare_processes(const void *first, const void *second)
{
	const struct pq_monitor_process *a = first, *b = second;

	if (get_load(a) != get_load(b))
		return get_load(a) > get_load(b) ? -1 : 1;
	return a->pid != b->pid ? a->pid - b->pid : (int)a->gpu - (int)b->gpu;
}

/* The kernel adds time in steps, so one interval can get a little of the previous one's. */
static void
limit(double *percent)
{
	if (*percent > 100)
		*percent = 100;
}

int
pq_monitor_sample_clients(struct pq_monitor *monitor)
{
	monitor->processes.count = 0;
	array_for_each(gpu, &monitor->gpus) {
		gpu->is_incomplete = false;
		for (size_t i = 0; i < gpu->engine_count; i++)
			gpu->engines[i].busy_percent = 0;
	}

	int ret = read_clients(monitor);
	for (size_t i = monitor->clients.count; i--;) {
		const struct pq_monitor_client *client = &monitor->clients.items[i];

		if (!is_missing(monitor, client))
			continue;
		/* What it did between the last sample and its end is gone with it. */
		monitor->gpus.items[client->gpu].is_incomplete |= client->info.engine_count > 0;
		array_erase(&monitor->clients, i, 1);
	}
	for (size_t i = 0; i < PQ_FDINFO_ENGINES; i++) {
		array_for_each(gpu, &monitor->gpus)
			limit(&gpu->engines[i].busy_percent);
		array_for_each(process, &monitor->processes)
			limit(&process->busy_percent[i]);
	}
	if (monitor->processes.count)
		qsort(monitor->processes.items, monitor->processes.count,
		      sizeof(monitor->processes.items[0]), compare_processes);
	return ret;
}
