#include "sim/kernel/stream.h"

#include <ctype.h>

#include "sim/gpu/ledger.h"

bool
sim_ranges_include(const struct sim_range *ranges, uint32_t address)
{
	for (; ranges->last; ranges++) {
		if (address >= ranges->first && address <= ranges->last)
			return true;
	}
	return false;
}

bool
sim_is_gen12_mux(const struct sim_model *model, uint32_t address)
{
	static const struct sim_range common[] = {
		{ 0xd00, 0xd04 }, { 0xd0c, 0xd2c }, { 0x9840, 0x9840 }, { 0x9884, 0x9888 }, { 0 }
	};

	return sim_ranges_include(common, address) ||
	       (model->version >= 127 ? address >= 0x38d100 && address <= 0x38d114
				      : address == 0x20cc);
}

bool
sim_uuid_is_valid(const char *uuid)
{
	for (int i = 0; i < 36; i++) {
		bool wants_dash = i == 8 || i == 13 || i == 18 || i == 23;

		if (wants_dash ? uuid[i] != '-' : !isxdigit((unsigned char)uuid[i]))
			return false;
	}
	return true;
}

int64_t
sim_config_add(struct sim_device *device, struct sim_config *config, uint64_t first_id)
{
	char name[64];

	array_for_each(known, &device->configs) {
		if (strcmp(known->uuid, config->uuid) == 0) {
			free(config->registers.items);
			return -EADDRINUSE;
		}
	}
	config->id = device->last_config_id = MAX(device->last_config_id + 1, first_id);
	sim_push(&device->configs, *config);
	snprintf(name, sizeof(name), "metrics/%s/id", config->uuid);
	sim_tree_write(device->gpu.sim, device->card_folder, name, "%" PRIu64 "\n", config->id);
	sim_ledger_event(&device->gpu, "config-add",
			 "\"id\": %" PRIu64 ", \"uuid\": \"%s\", \"registers\": %zu", config->id,
			 config->uuid, config->registers.count);
	return (int64_t)config->id;
}

const struct sim_config *
sim_config_find(const struct sim_device *device, uint64_t id)
{
	array_for_each(config, &device->configs) {
		if (config->id == id)
			return config;
	}
	return NULL;
}

int64_t
sim_config_remove(struct sim_device *device, uint64_t id)
{
	const struct sim_config *config = sim_config_find(device, id);
	char name[64];

	if (!config)
		return -ENOENT;
	snprintf(name, sizeof(name), "metrics/%s", config->uuid);
	sim_tree_remove(device->gpu.sim, device->card_folder, name);
	sim_ledger_event(&device->gpu, "config-remove", "\"id\": %" PRIu64, id);
	free(config->registers.items);
	array_erase(&device->configs, config - device->configs.items, 1);
	return 0;
}

struct control {
	uint32_t address, value;
	uint32_t timer; /* a register of its own from Gen8 on */
	uint32_t oar;	/* the per-context unit's, from Gen12 on */
};

/* As gen7_oa_enable(), gen8_oa_enable(), gen12_oa_enable() and xe_oa_enable() write them. */
static struct control
derive_control(const struct sim_oa_setup *setup, unsigned int version)
{
	const uint32_t enable = 1, resume = 1, wide_counters = 1u << 8, disaggregate = 0x3fu << 22;
	uint32_t timer = setup->is_periodic ? setup->exponent << 2 | 2 | resume : 0;

	if (version == 75)
		return (struct control){
			0x2360, 5 << 2 | enable |
					(setup->is_periodic ? setup->exponent << 6 | 1u << 5 : 0) |
					(setup->context ? setup->context->id << 12 | 2 : 0)
		};
	if (version < 120)
		return (struct control){ 0x2b00, 5 << 2 | enable, timer | resume };
	if (setup->is_media)
		return (struct control){ 0x393194, 2 << 1 | enable, timer };
	if (version < 200)
		return (struct control){ 0xdaf4, 5 << 2 | enable, timer,
					 setup->context ? 5 << 1 | enable : 0 };
	return (struct control){ 0xdaf4, disaggregate | wide_counters | 1 << 2 | enable, timer,
				 setup->context ? wide_counters | 1 << 1 | enable : 0 };
}

/* i915 leaves the global unit off unless it samples. xe does not. */
static void
note_control_registers(const struct sim_device *device)
{
	const struct sim_oa *oa = device->gpu.oa;
	struct control control = derive_control(&oa->setup, device->gpu.model->version);
	bool is_on = oa->is_enabled && (oa->setup.is_sampling || device->driver == &sim_xe_driver);

	sim_ledger_event(&device->gpu, "oacontrol",
			 "\"address\": %u, \"value\": %u, \"timer\": %u, \"oar\": %u",
			 control.address, is_on ? control.value : 0, control.timer, control.oar);
}

int64_t
sim_stream_configure(struct sim_stream *stream, uint64_t config_id)
{
	const struct sim_config *config = sim_config_find(stream->device, config_id);
	uint64_t previous = stream->config_id;

	if (!config)
		return -EINVAL;
	stream->config_id = config_id;
	sim_oa_load_registers(&stream->device->gpu, config->registers.items,
			      config->registers.count);
	return (int64_t)previous;
}

struct sim_stream *
sim_stream_open(struct sim_call *call, const struct sim_file_ops *ops,
		const struct sim_oa_setup *setup, uint64_t config_id, uint64_t poll_period_ns)
{
	struct sim_device *device = call->device;
	struct sim_stream *stream = sim_alloc(sizeof(*stream));

	stream->device = device;
	stream->poll_period_ns = poll_period_ns;
	stream->wake_count = 1;
	device->stream = stream;
	sim_oa_set_up(&device->gpu, setup);
	sim_stream_configure(stream, config_id);
	sim_file_create(call, ops, stream, -1);
	sim_ledger_event(&device->gpu, "stream-open",
			 "\"pid\": %d, \"uuid\": \"%s\", \"context\": %u, \"sampling\": %s, "
			 "\"exponent\": %d, \"unit\": %u, \"ring_bytes\": %u",
			 call->pid, sim_config_find(device, config_id)->uuid,
			 setup->context ? setup->context->id : 0,
			 setup->is_sampling ? "true" : "false",
			 setup->is_periodic ? (int)setup->exponent : -1, setup->unit,
			 device->gpu.oa->setup.ring_bytes);
	return stream;
}

void
sim_stream_enable(struct sim_stream *stream, bool is_enabled)
{
	struct sim_gpu *gpu = &stream->device->gpu;

	if (gpu->oa->is_enabled == is_enabled)
		return;
	sim_oa_enable(gpu, is_enabled);
	note_control_registers(stream->device);
	if (!is_enabled)
		return;
	stream->next_poll_ns = gpu->now_ns + stream->poll_period_ns;
	stream->seen_tail = 0;
	stream->is_readable = stream->ignores_lost_reports = false;
	stream->last_tag = UINT32_MAX;
}

bool
sim_stream_is_readable(const struct sim_file *file)
{
	const struct sim_stream *stream = file->data;

	return stream->is_readable;
}

void
sim_stream_release(struct sim_file *file)
{
	struct sim_device *device = file->device;

	sim_stream_enable(device->stream, false);
	sim_oa_set_up(&device->gpu, NULL);
	sim_ledger_event(&device->gpu, "stream-close", "\"pid\": %d", file->pid);
	free(device->stream);
	device->stream = NULL;
}

static bool
is_polling(const struct sim_device *device)
{
	return device->stream && device->gpu.oa->is_enabled && device->gpu.oa->setup.is_sampling &&
	       !device->is_unplugged;
}

/* Only the timer's last tick before @ns matters. */
void
sim_device_run_until(struct sim_device *device, uint64_t ns)
{
	struct sim_stream *stream = device->stream;
	const struct sim_oa *oa = device->gpu.oa;

	if (is_polling(device) && stream->next_poll_ns <= ns) {
		uint64_t tick_ns = ns - (ns - stream->next_poll_ns) % stream->poll_period_ns;

		sim_gpu_run_until(&device->gpu, tick_ns);
		stream->next_poll_ns = tick_ns + stream->poll_period_ns;
		stream->seen_tail = oa->tail;
		stream->is_readable |= oa->tail - oa->head >= stream->wake_count;
	}
	sim_gpu_run_until(&device->gpu, ns);
}

uint64_t
sim_device_next_event_ns(const struct sim_device *device)
{
	const struct sim_oa *oa = device->gpu.oa;
	uint64_t next_ns = sim_gpu_next_command_ns(&device->gpu);

	if (!is_polling(device) || device->stream->is_readable)
		return next_ns;
	return MIN(next_ns, MAX(device->stream->next_poll_ns,
				oa->tail - oa->head >= device->stream->wake_count
					? 0
					: sim_oa_next_timer_ns(&device->gpu)));
}
