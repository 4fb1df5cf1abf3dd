/* No ioctl reads these registers, so the GPU's first PCI region is mapped, for reading only. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "oa-metrics/wrap.h"
#include "perfquery/stream/clock.h"
#include "recorder/units/units.h"
#include "util/thread.h"

#define MAPPED_BYTES 0x8000
#define TIMESTAMP 0x2358
#define RENDER_INSTDONE 0x206c
#define SLICE_INSTDONE 0x7100

/* If reading takes longer the thread was interrupted, and the sample's time is not known. */
#define LONGEST_READ_NS 20000

/* A recorder that cannot write for long must not fill the memory. */
#define MAX_WAITING_SAMPLES (1u << 20)

struct readings {
	struct reading {
		uint32_t ticks;
		uint32_t done[2];
	} * items;
	size_t count, capacity;
};

struct unit_sampler {
	struct pq_device *device;
	const struct instdone_layout *layout;
	uint64_t period_ns;
	int forcewake_fd;
	const volatile uint32_t *registers;
	struct pq_clock clock;

	pthread_t thread;
	bool has_thread, must_stop;
	pthread_mutex_t lock;
	struct readings waiting;
};

static bool
take_reading(const struct unit_sampler *sampler, struct reading *reading)
{
	const volatile uint32_t *registers = sampler->registers;

	reading->ticks = registers[TIMESTAMP / 4];
	reading->done[0] = registers[RENDER_INSTDONE / 4];
	reading->done[1] = sampler->layout->names[1] ? registers[SLICE_INSTDONE / 4] : 0;

	/* Registers read as 0 without power, and as all ones once the GPU is gone. */
	uint32_t ticks = registers[TIMESTAMP / 4] - reading->ticks;
	return reading->ticks && reading->ticks != UINT32_MAX &&
	       ticks <= scale_u64(LONGEST_READ_NS, sampler->device->command_timestamp_hz, NS_PER_S);
}

/* The pauses vary, so that sampling does not fall into step with periodic work. */
static void *
sample(void *data)
{
	struct unit_sampler *sampler = data;
	unsigned int seed = 1;
	uint32_t last_ticks = 0;

	while (!__atomic_load_n(&sampler->must_stop, __ATOMIC_RELAXED)) {
		uint64_t pause_ns = sampler->period_ns / 2 + rand_r(&seed) % sampler->period_ns;
		struct reading reading;

		if (take_reading(sampler, &reading) && reading.ticks != last_ticks) {
			last_ticks = reading.ticks;
			pthread_mutex_lock(&sampler->lock);
			if (sampler->waiting.count < MAX_WAITING_SAMPLES &&
			    array_reserve(&sampler->waiting, 1))
				sampler->waiting.items[sampler->waiting.count++] = reading;
			pthread_mutex_unlock(&sampler->lock);
		}
		nanosleep(&(struct timespec){ 0, (long)pause_ns }, NULL);
	}
	return NULL;
}

static int
map_registers(struct unit_sampler *sampler)
{
	char path[160];

	snprintf(path, sizeof(path), "%s/device/resource0", sampler->device->card_folder);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;

	void *map = mmap(NULL, MAPPED_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	int ret = map == MAP_FAILED ? -errno : 0;
	close(fd);
	if (!ret)
		sampler->registers = map;
	return ret;
}

/* The kernel keeps the GPU powered while this file is open. */
static int
keep_awake(struct unit_sampler *sampler)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/kernel/debug/dri/%u/%s",
		 pq_device_get_card_number(sampler->device),
		 sampler->device->kernel->forcewake_file);
	sampler->forcewake_fd = open(path, O_RDONLY | O_CLOEXEC);
	return sampler->forcewake_fd < 0 ? -errno : 0;
}

static int
start_thread(struct unit_sampler *sampler)
{
	int ret = thread_start_in_background(&sampler->thread, sample, sampler);

	sampler->has_thread = !ret;
	return ret;
}

static int
correlate(struct unit_sampler *sampler)
{
	struct pq_clock_point point;

	int ret = pq_clock_correlate(sampler->device, &point);
	return ret ? ret : pq_clock_add(&sampler->clock, point) ? 0 : -ENOMEM;
}

static const char *
explain(int error)
{
	if (error == -EACCES || error == -EPERM)
		return "reading the GPU's registers needs root, and a kernel that is not locked "
		       "down";
	if (error == -ENOENT)
		return "it needs debugfs; run `sudo mount -t debugfs none /sys/kernel/debug`";
	return strerror(-error);
}

int
unit_sampler_start(struct pq_device *device, const struct instdone_layout *layout, uint64_t rate_hz,
		   struct unit_sampler **out, const char **problem)
{
	struct unit_sampler *sampler = calloc(1, sizeof(*sampler));
	int ret = sampler ? 0 : -ENOMEM;

	if (!ret) {
		*sampler = (struct unit_sampler){ device, layout, NS_PER_S / rate_hz,
						  .clock.hz = device->command_timestamp_hz,
						  .lock = PTHREAD_MUTEX_INITIALIZER };
		ret = keep_awake(sampler);
	}
	if (!ret)
		ret = map_registers(sampler);
	if (!ret)
		ret = correlate(sampler);
	if (!ret)
		ret = start_thread(sampler);
	if (ret) {
		*problem = explain(ret);
		unit_sampler_stop(sampler);
	} else {
		*out = sampler;
	}
	return ret;
}

int
unit_sampler_drain(struct unit_sampler *sampler,
		   int (*take)(void *user, const struct unit_sample *sample), void *user)
{
	uint64_t now_ns = monotonic_ns();

	pthread_mutex_lock(&sampler->lock);
	struct readings readings = sampler->waiting;
	sampler->waiting = (struct readings){ 0 };
	pthread_mutex_unlock(&sampler->lock);

	int ret = correlate(sampler);
	uint64_t now_ticks = pq_clock_to_ticks(&sampler->clock, now_ns);
	for (size_t i = 0; !ret && i < readings.count; i++) {
		const struct reading *reading = &readings.items[i];
		uint64_t ticks = oa_extend_near(now_ticks, reading->ticks, UINT32_MAX);

		ret = take(user, &(struct unit_sample){ pq_clock_to_cpu_ns(&sampler->clock, ticks),
							{ reading->done[0], reading->done[1] } });
	}
	pq_clock_forget(&sampler->clock, now_ns);
	free(readings.items);
	return ret;
}

void
unit_sampler_stop(struct unit_sampler *sampler)
{
	if (!sampler)
		return;
	__atomic_store_n(&sampler->must_stop, true, __ATOMIC_RELAXED);
	if (sampler->has_thread)
		pthread_join(sampler->thread, NULL);
	if (sampler->registers)
		munmap((void *)sampler->registers, MAPPED_BYTES);
	if (sampler->forcewake_fd >= 0)
		close(sampler->forcewake_fd);
	free(sampler->waiting.items);
	free(sampler->clock.points.items);
	free(sampler);
}
