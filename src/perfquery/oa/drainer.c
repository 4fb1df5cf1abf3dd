/* The thread that keeps the kernel's ring from filling, and releases an idle stream. */
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "perfquery/oa/sampler.h"
#include "util/thread.h"

#define DRAIN_PERIOD_MS 50

static void *
drain(void *user)
{
	struct pq_oa_sampler *sampler = user;
	struct pq_oa_unit *unit = sampler->unit;
	struct pollfd wake = { .fd = sampler->wake_fd, .events = POLLIN };

	pthread_mutex_lock(&unit->lock);
	while (!sampler->thread_must_stop) {
		int timeout_ms = unit->owner == sampler ? DRAIN_PERIOD_MS : -1;
		eventfd_t count;

		pthread_mutex_unlock(&unit->lock);
		bool was_woken = poll(&wake, 1, timeout_ms) > 0;
		if (was_woken && eventfd_read(wake.fd, &count))
			return NULL; /* the program closed our descriptor */
		pthread_mutex_lock(&unit->lock);
		if (!was_woken)
			pq_oa_collect(sampler);
	}
	pthread_mutex_unlock(&unit->lock);
	return NULL;
}

void
pq_oa_drainer_wake(struct pq_oa_sampler *sampler)
{
	if (sampler->has_thread)
		eventfd_write(sampler->wake_fd, 1);
	if (sampler->has_thread || !sampler->wants_thread)
		return;
	sampler->wake_fd = eventfd(0, EFD_CLOEXEC);
	if (sampler->wake_fd < 0)
		return;
	sampler->has_thread = !thread_start_in_background(&sampler->thread, drain, sampler);
	if (!sampler->has_thread)
		close(sampler->wake_fd);
}

void
pq_oa_drainer_stop(struct pq_oa_sampler *sampler)
{
	if (!sampler->has_thread)
		return;
	pthread_mutex_lock(&sampler->unit->lock);
	sampler->thread_must_stop = true;
	pthread_mutex_unlock(&sampler->unit->lock);
	eventfd_write(sampler->wake_fd, 1);
	pthread_join(sampler->thread, NULL);
	close(sampler->wake_fd);
}
