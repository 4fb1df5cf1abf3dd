/* Names the holder of a busy OA unit: by its stream in /proc, or else by its claim or loan. */
#include "perfquery/oa/holder.h"

#include <limits.h>
#include <unistd.h>

#include "perfquery/oa/claim.h"

/* Reading every descriptor can take longer than a frame, and a program may ask in each frame. */
#define FRUITLESS_SEARCH_PAUSE_NS (60 * NS_PER_S)

#define MAX_LOCKERS 8

struct search {
	const struct pq_device *device;
	struct pq_oa_holders found;
	bool has_this_gpu, has_other_gpu; /* open, in the process at hand */
};

/* Returns 1 or 0, or -EACCES. */
static int
is_stream(const struct pq_device *device, pid_t pid, int fd)
{
	char target[32];
	int ret = pq_procfs_read_link("/proc", pid, fd, target, sizeof(target));

	return ret == -EACCES ? ret : !ret && strcmp(target, device->kernel->stream_link) == 0;
}

static int
note_node(void *user, pid_t pid, int fd)
{
	struct search *search = user;
	char target[64], path[PATH_MAX];

	if (pq_procfs_read_link("/proc", pid, fd, target, sizeof(target)) ||
	    strncmp(target, PQ_NODE_PREFIX, strlen(PQ_NODE_PREFIX)) != 0)
		return 0;
	snprintf(path, sizeof(path), "%s/device/drm/%s", search->device->card_folder,
		 basename(target));
	*(access(path, F_OK) == 0 ? &search->has_this_gpu : &search->has_other_gpu) = true;
	return 0;
}

static int
note_stream(void *user, pid_t pid, int fd)
{
	struct search *search = user;
	struct pq_oa_holders *found = &search->found;

	int ret = is_stream(search->device, pid, fd);
	if (ret <= 0)
		return ret;
	if (found->count == PQ_OA_MAX_HOLDERS ||
	    (found->count && found->streams[found->count - 1].pid == pid))
		return 0;

	/* A stream outlives the node that it was opened on, so having no node proves nothing. */
	search->has_this_gpu = search->has_other_gpu = false;
	pq_procfs_visit_process("/proc", pid, note_node, search);
	if (search->has_this_gpu || !search->has_other_gpu) {
		found->streams[found->count].pid = pid;
		found->streams[found->count++].fd = fd;
	}
	return 0;
}

static bool
is_current(const struct pq_device *device, const struct pq_oa_holders *holders)
{
	if (!holders->searched_ns || strcmp(holders->pci_address, device->pci_address) != 0)
		return false;
	for (size_t i = 0; i < holders->count; i++) {
		if (is_stream(device, holders->streams[i].pid, holders->streams[i].fd) != 1)
			return false;
	}
	return holders->count || monotonic_ns() - holders->searched_ns < FRUITLESS_SEARCH_PAUSE_NS;
}

static struct pq_oa_holders
find_holders(const struct pq_device *device)
{
	struct pq_context *context = device->context;

	pthread_mutex_lock(&context->lock);
	struct search search = { device, context->oa_holders };
	pthread_mutex_unlock(&context->lock);
	if (is_current(device, &search.found))
		return search.found;

	search.found = (struct pq_oa_holders){ .searched_ns = monotonic_ns() };
	memcpy(search.found.pci_address, device->pci_address, sizeof(device->pci_address));
	pq_procfs_visit_all("/proc", 0, note_stream, &search, &search.found.hidden_count);
	pthread_mutex_lock(&context->lock);
	context->oa_holders = search.found;
	pthread_mutex_unlock(&context->lock);
	return search.found;
}

static bool
is_borrower(const struct pq_device *device, const struct pq_process *process)
{
	struct pq_process borrowers[MAX_LOCKERS];
	size_t count =
		pq_oa_list_processes(device->card_folder, PQ_OA_BORROWER, borrowers, MAX_LOCKERS);

	while (count && borrowers[count - 1].pid != process->pid)
		count--;
	return count;
}

/* Locks can be seen across users. A process whose descriptors show no stream is not the one. */
static bool
find_hidden_locker(const struct pq_device *device, enum pq_oa_role role, struct pq_process *out)
{
	struct pq_process lockers[MAX_LOCKERS];
	size_t count = pq_oa_list_processes(device->card_folder, role, lockers, MAX_LOCKERS);

	for (size_t i = 0; i < count; i++) {
		char path[32], target[1];

		/* The same permission guards this link and those of descriptors. */
		snprintf(path, sizeof(path), "/proc/%d/exe", lockers[i].pid);
		if (readlink(path, target, sizeof(target)) < 0) {
			*out = lockers[i];
			return true;
		}
	}
	return false;
}

static const char *
advise(const struct pq_device *device, const struct pq_process *holder)
{
	if (holder->is_stopped)
		return ", which is stopped; resume it with `fg` or `kill -CONT`, or end it";
	if (is_borrower(device, holder))
		return ", which gives way while it runs, but only to a verb that measures, such as "
		       "`perfquery-cli run -- PROGRAM`";
	return "; wait for it to finish, or end it";
}

#define fail_busy(device, format, ...)                                                             \
	pq_fail((device)->context, -EBUSY,                                                         \
		"the OA unit of %s is busy: it serves one program at a time, and " format,         \
		(device)->pci_address, __VA_ARGS__)

int
pq_oa_explain_busy(struct pq_device *device)
{
	const struct pq_oa_holders holders = find_holders(device);
	struct pq_process holder = { 0 };
	char list[PQ_OA_MAX_HOLDERS * (sizeof(holder.label) + 4)] = "";

	for (size_t i = 0; i < holders.count; i++) {
		holder = pq_procfs_describe(holders.streams[i].pid);
		snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s", i ? " or " : "",
			 holder.label);
	}
	if (holders.count)
		return fail_busy(device, "is held by %s%s", list,
				 holders.count == 1 ? advise(device, &holder) : "");
	if (find_hidden_locker(device, PQ_OA_BORROWER, &holder))
		return fail_busy(device, "is held by %s%s", holder.label, advise(device, &holder));
	if (find_hidden_locker(device, PQ_OA_CLAIMANT, &holder))
		return fail_busy(device, "is claimed by %s%s", holder.label,
				 advise(device, &holder));
	return fail_busy(device,
			 "its holder cannot be seen from here, since %s; close the other profiler, "
			 "which `sudo perfquery-cli doctor` names if run outside any container",
			 holders.hidden_count ? "you may not look into every process"
					      : "it is not among the processes in /proc");
}
