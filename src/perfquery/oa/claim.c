/*
 * Claims and loans of the OA unit are read locks on the GPU's folder in sysfs. Every user can take
 * them, they never block, and they end with their process, however it ends. Each side locks first
 * and looks for the other then, so at least one of two sees the other.
 */
#include "perfquery/oa/claim.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

/*
 * The kernel tells no pid for a lock of an open file description, so its offset does. From the top
 * it has the role, the inode of the PID namespace, and the pid. Other releases must read it alike.
 */
#define ROLE_SHIFT 56
#define NAMESPACE_SHIFT 24

/* Waiting is counted in steps and not by the clock, so a stopped process does not time out. */
#define STEP_MS 5
#define MAX_STEPS 1000

#define MAX_BORROWERS 4

static int
open_folder(const char *card_folder)
{
	char path[PATH_MAX];

	/* All nodes of a GPU lead here. */
	snprintf(path, sizeof(path), "%s/device", card_folder);
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static off_t
get_own_offset(enum pq_oa_role role)
{
	return (off_t)role << ROLE_SHIFT | (off_t)pq_procfs_get_pid_namespace() << NAMESPACE_SHIFT |
	       getpid();
}

static int
take_lock(const char *card_folder, enum pq_oa_role role)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = get_own_offset(role), .l_len = 1 };
	int fd = open_folder(card_folder);

	if (fd < 0 || !fcntl(fd, F_OFD_SETLK, &lock))
		return fd;
	close(fd);
	return -1;
}

/* The first locked offset from @start on, or @end. The kernel tells any one lock in a range. */
static off_t
find_lock(int fd, off_t start, off_t end)
{
	while (start < end) {
		struct flock lock = { .l_type = F_WRLCK, .l_start = start, .l_len = end - start };

		if (fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK)
			break;
		end = MAX(lock.l_start, start);
	}
	return end;
}

static struct pq_process
describe_lock(off_t offset, off_t own)
{
	pid_t pid = offset & ((1 << NAMESPACE_SHIFT) - 1);
	struct pq_process process = { 0 };

	if (offset >> NAMESPACE_SHIFT == own >> NAMESPACE_SHIFT)
		return pq_procfs_describe(pid);
	snprintf(process.label, sizeof(process.label),
		 "perfquery-cli (pid %d in another PID namespace)", pid);
	return process;
}

size_t
pq_oa_list_processes(const char *card_folder, enum pq_oa_role role, struct pq_process *processes,
		     size_t limit)
{
	off_t at = (off_t)role << ROLE_SHIFT, end = (off_t)(role + 1) << ROLE_SHIFT;
	int fd = open_folder(card_folder);
	size_t count = 0;

	if (fd < 0)
		return 0;
	for (; count < limit && (at = find_lock(fd, at, end)) < end; at++) {
		off_t own = get_own_offset(role);

		if (at != own)
			processes[count++] = describe_lock(at, own);
	}
	close(fd);
	return count;
}

int
pq_oa_borrow(const char *card_folder)
{
	return take_lock(card_folder, PQ_OA_BORROWER);
}

static void
await_borrowers(struct pq_context *context, const char *card_folder, const char *pci_address)
{
	for (unsigned int steps = 0;; steps++) {
		struct pq_process borrowers[MAX_BORROWERS];
		size_t count =
			pq_oa_list_processes(card_folder, PQ_OA_BORROWER, borrowers, MAX_BORROWERS);

		while (count && borrowers[count - 1].is_stopped)
			count--;
		if (!count)
			return;
		if (steps == MAX_STEPS) {
			pq_log(context, PQ_LOG_WARNING,
			       "%s has not let go of the OA unit of %s in %d s",
			       borrowers[count - 1].label, pci_address, MAX_STEPS * STEP_MS / 1000);
			return;
		}
		poll(NULL, 0, STEP_MS);
	}
}

void
pq_oa_claim(struct pq_device *device)
{
	if (device->claim_fd >= 0)
		return;
	device->claim_fd = take_lock(device->card_folder, PQ_OA_CLAIMANT);
	if (device->claim_fd >= 0)
		await_borrowers(device->context, device->card_folder, device->pci_address);
}

static int
claim_gpu(void *user, const struct pq_device_address *gpu)
{
	struct pq_context *context = user;
	char folder[48];

	snprintf(folder, sizeof(folder), "/sys/class/drm/%s", basename(gpu->node));

	int fd = take_lock(folder, PQ_OA_CLAIMANT);
	if (fd < 0)
		return 0;
	pthread_mutex_lock(&context->lock);
	bool is_kept = array_push(&context->claim_fds, fd);
	pthread_mutex_unlock(&context->lock);
	if (is_kept)
		await_borrowers(context, folder, gpu->pci_address);
	else
		close(fd);
	return 0;
}

void
pq_oa_claim_all(struct pq_context *context)
{
	pq_device_for_each(claim_gpu, context);
}
