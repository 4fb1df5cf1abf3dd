#include "perfquery/usage/own.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "oa-metrics/gpu.h"
#include "perfquery/sysfs.h"

/* As i915 and xe, amdgpu, msm and panfrost name them. */
#define SHADER_ENGINES "render compute gfx gpu fragment vertex-tiler"

static const struct pq_fdinfo *
find_client(const struct pq_own_usage *usage, const struct pq_fdinfo *info)
{
	for (size_t i = 0; i < usage->client_count; i++) {
		const struct pq_fdinfo *client = &usage->clients[i];

		if (client->client_id == info->client_id &&
		    strcmp(client->pci_address, info->pci_address) == 0)
			return client;
	}
	return NULL;
}

static void
add_descriptor(const struct pq_own_usage *last, struct pq_own_usage *next, int fd)
{
	struct pq_fdinfo info;
	uint64_t busy_ns[PQ_FDINFO_ENGINES];

	if (next->client_count == PQ_OWN_CLIENTS || !pq_is_drm_node(fd) ||
	    pq_fdinfo_read("/proc", 0, fd, &info) || !info.engine_count || find_client(next, &info))
		return;

	const struct pq_fdinfo *before = find_client(last, &info);
	struct pq_fdinfo *client = &next->clients[next->client_count++];
	if (before)
		*client = *before;
	next->has_gap |= !pq_fdinfo_advance(
		client, &info, last->read_at_ns ? next->read_at_ns - last->read_at_ns : 0, busy_ns);
	for (size_t i = 0; i < client->engine_count; i++) {
		if (oa_words_include(SHADER_ENGINES, client->engines[i].name))
			next->busy_ns += busy_ns[i];
	}
}

int
pq_own_usage_read(struct pq_own_usage *usage, uint64_t *busy_ns)
{
	struct pq_own_usage next = { .read_at_ns = monotonic_ns(), .busy_ns = usage->busy_ns };
	struct dirent64 entries[8];
	int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return -ENODATA;
	/* opendir() would allocate. */
	for (ssize_t size; (size = getdents64(folder, entries, sizeof(entries))) > 0;) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)((const char *)entries + at);

			if (entry->d_name[0] != '.')
				add_descriptor(usage, &next, (int)strtol(entry->d_name, NULL, 10));
			at += entry->d_reclen;
		}
	}
	close(folder);
	*usage = next;
	if (!usage->client_count || usage->has_gap)
		return -ENODATA;
	*busy_ns = usage->busy_ns;
	return 0;
}
