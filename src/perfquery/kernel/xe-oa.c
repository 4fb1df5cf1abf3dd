/* xe: configurations and streams. */
#include <fcntl.h>
#include <unistd.h>

#include "perfquery/kernel/xe.h"

/* A unit that keeps raising status bits must not hold the reader for ever. */
#define MAX_READ_ATTEMPTS 4

/* A ring is to hold this long, so that a reader that was kept waiting loses nothing. */
#define RING_SECONDS 2
#define DEFAULT_RING_BYTES (UINT64_C(16) << 20)
#define MAX_RING_BYTES (UINT64_C(128) << 20)

static int
observe(struct pq_device *device, uint64_t operation, const void *argument)
{
	struct pq_xe_observation_param request = { .observation_op = operation,
						   .param = (uintptr_t)argument };

	return pq_ioctl(device->fd, PQ_IOCTL_XE_OBSERVATION, &request);
}

int
pq_xe_add_config(struct pq_device *device, const struct oa_set *set, uint64_t *id)
{
	ARRAY_OF(struct oa_register) all = { 0 };

	for (size_t kind = 0; kind < OA_REGISTER_KINDS; kind++) {
		array_for_each(item, &set->registers[kind]) {
			if (!array_push(&all, *item)) {
				free(all.items);
				return -ENOMEM;
			}
		}
	}

	struct pq_xe_oa_config config = { .n_regs = all.count, .regs_ptr = (uintptr_t)all.items };
	memcpy(config.uuid, set->uuid, sizeof(config.uuid));

	int ret = observe(device, PQ_XE_OBSERVATION_OP_ADD_CONFIG, &config);
	free(all.items);
	if (ret < 0)
		return ret;
	*id = ret;
	return 0;
}

int
pq_xe_remove_config(struct pq_device *device, uint64_t id)
{
	return observe(device, PQ_XE_OBSERVATION_OP_REMOVE_CONFIG, &id);
}

struct properties {
	struct pq_xe_ext_set_property chain[8];
	size_t count;
};

static void
add(struct properties *properties, uint32_t id, uint64_t value)
{
	struct pq_xe_ext_set_property *link = &properties->chain[properties->count];

	*link = (struct pq_xe_ext_set_property){ .property = id, .value = value };
	if (properties->count++)
		link[-1].base.next_extension = (uintptr_t)link;
}

static int
choose_unit(const struct pq_device *device, const struct pq_kernel_stream_config *config,
	    struct pq_xe_unit *unit)
{
	if (!config->format->is_media)
		return pq_xe_find_oa_unit(device, PQ_XE_OA_UNIT_TYPE_OAG, 0, unit);

	int ret = pq_xe_find_oa_unit(device,
				     config->media_unit == OA_MEDIA_SAG ? PQ_XE_OA_UNIT_TYPE_OAM_SAG
									: PQ_XE_OA_UNIT_TYPE_OAM,
				     config->media_unit == OA_MEDIA_SCMI1, unit);
	/* An older kernel has one media unit, and does not say which it is. */
	if (!ret && config->media_unit != OA_MEDIA_ANY && !(unit->capabilities & PQ_XE_OA_CAPS_OAM))
		return -ENODEV;
	return ret;
}

static uint64_t
choose_ring_bytes(const struct pq_kernel_stream_config *config, const struct pq_xe_unit *unit)
{
	uint64_t reports = RING_SECONDS * unit->timestamp_hz / (UINT64_C(2) << config->exponent);
	uint64_t bytes = DEFAULT_RING_BYTES;

	while (bytes < MIN(reports * config->format->size_bytes, MAX_RING_BYTES))
		bytes *= 2;
	return bytes;
}

/* A reader that is woken has three quarters of the ring's time left. */
static void
add_ring(struct properties *properties, const struct pq_kernel_stream_config *config,
	 const struct pq_xe_unit *unit)
{
	uint64_t bytes = DEFAULT_RING_BYTES;

	if (unit->capabilities & PQ_XE_OA_CAPS_OA_BUFFER_SIZE) {
		bytes = choose_ring_bytes(config, unit);
		add(properties, PQ_XE_OA_PROPERTY_OA_BUFFER_SIZE, bytes);
	}
	if (config->wake_count && unit->capabilities & PQ_XE_OA_CAPS_WAIT_NUM_REPORTS)
		add(properties, PQ_XE_OA_PROPERTY_WAIT_NUM_REPORTS,
		    MIN(config->wake_count, bytes / config->format->size_bytes / 4));
}

int
pq_xe_open_stream(struct pq_device *device, const struct pq_kernel_stream_config *config)
{
	struct properties properties = { 0 };
	struct pq_xe_unit unit;

	int ret = choose_unit(device, config, &unit);
	if (ret)
		return ret;
	/* Equations know one rate for the whole GPU. */
	if (unit.timestamp_hz != device->gpu.timestamp_hz)
		return -ENOTSUP;

	add(&properties, PQ_XE_OA_PROPERTY_OA_UNIT_ID, unit.id);
	add(&properties, PQ_XE_OA_PROPERTY_OA_METRIC_SET, config->config_id);
	add(&properties, PQ_XE_OA_PROPERTY_OA_FORMAT, config->format->xe_id);
	if (config->has_context)
		add(&properties, PQ_XE_OA_PROPERTY_EXEC_QUEUE_ID, config->context);
	if (config->is_sampling) {
		add(&properties, PQ_XE_OA_PROPERTY_SAMPLE_OA, true);
		add(&properties, PQ_XE_OA_PROPERTY_OA_PERIOD_EXPONENT, config->exponent);
		add_ring(&properties, config, &unit);
	}

	/* Unlike i915, xe takes no flags for the descriptor. */
	int fd = observe(device, PQ_XE_OBSERVATION_OP_STREAM_OPEN, properties.chain);
	if (fd >= 0 && (fcntl(fd, F_SETFD, FD_CLOEXEC) || fcntl(fd, F_SETFL, O_NONBLOCK))) {
		ret = -errno;
		close(fd);
		return ret;
	}
	return fd;
}

/* A read that fails with EIO has cleared the unit's status bits, and kept them for this call. */
static int
take_status(int fd, bool *lost)
{
	struct pq_xe_oa_stream_status status = { 0 };

	int ret = pq_ioctl(fd, PQ_XE_OBSERVATION_IOCTL_STATUS, &status);
	if (ret || !status.oa_status)
		return ret ? ret : -EIO;
	/* A counter's wrap loses nothing. */
	*lost |= status.oa_status != PQ_XE_OASTATUS_COUNTER_OVERFLOW;
	if (!(status.oa_status & PQ_XE_OASTATUS_BUFFER_OVERFLOW))
		return 0;

	/* The ring now mixes old reports with new ones. i915 restarts it; xe leaves that to us. */
	ret = pq_ioctl(fd, PQ_XE_OBSERVATION_IOCTL_DISABLE, NULL);
	return ret ? ret : pq_ioctl(fd, PQ_XE_OBSERVATION_IOCTL_ENABLE, NULL);
}

int
pq_xe_read_stream(int fd, const struct oa_format *format, void *buffer, size_t size_bytes,
		  struct pq_kernel_reports *reports)
{
	bool lost = false;
	ssize_t length;

	for (int attempt = 1;; attempt++) {
		length = TEMP_FAILURE_RETRY(read(fd, buffer, size_bytes));
		if (length >= 0)
			break;

		int ret = errno == EIO ? take_status(fd, &lost) : -errno;
		if (ret && ret != -EAGAIN)
			return ret;
		if (ret || attempt == MAX_READ_ATTEMPTS) {
			length = 0;
			break;
		}
	}
	if (!length && !lost)
		return -EAGAIN;
	if (length % format->size_bytes)
		return -EPROTO;
	*reports = (struct pq_kernel_reports){ buffer, length / format->size_bytes,
					       format->size_bytes, lost };
	return 0;
}
