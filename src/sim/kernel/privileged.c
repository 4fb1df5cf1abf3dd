#include "sim/kernel/privileged.h"

#include <fcntl.h>
#include <limits.h>

#include "sim/gpu/ledger.h"
#include "sim/kernel/drm.h"
#include "sim/kernel/trace.h"

#define REGISTER_BYTES (2u << 20)
#define TIMESTAMP 0x2358
#define RENDER_INSTDONE 0x206c
#define SLICE_INSTDONE 0x7100

/* Registers read as 0 unless someone keeps the GPU awake. */
void
sim_device_show_registers(struct sim_device *device)
{
	if (!device->registers)
		return;

	volatile uint32_t *registers = (uint32_t *)device->registers->map;
	uint64_t done = device->forcewake_count ? ~sim_work_busy_units(&device->gpu) : 0;

	/* A reader that comes in between sees two timestamps that differ. */
	registers[TIMESTAMP / 4] = 0;
	registers[RENDER_INSTDONE / 4] = (uint32_t)done;
	registers[SLICE_INSTDONE / 4] = done >> 32;
	registers[TIMESTAMP / 4] =
		device->forcewake_count ? (uint32_t)sim_gpu_timestamp(&device->gpu) : 0;
}

static int64_t
map_registers(struct sim_call *call)
{
	return sim_drm_reply_memory(call, call->device->registers, call->request.address,
				    call->request.size);
}

static void
release_registers(struct sim_file *file)
{
	sim_ledger_event(&file->device->gpu, "registers-close", "\"pid\": %d", file->pid);
}

static int64_t
open_registers(struct sim_call *call)
{
	static const struct sim_file_ops ops = { .mmap = map_registers,
						 .release = release_registers };
	struct sim_device *device = call->device;

	if (!device->registers)
		device->registers = sim_buffer_create(REGISTER_BYTES);
	if (!device->registers)
		return -ENOMEM;
	if (device->gpu.model->version == 75)
		sim_ledger_fault(
			&device->gpu, call->pid, "forbidden",
			"on Haswell, reading registers beside the kernel can hang the machine");
	sim_ledger_event(&device->gpu, "registers-open", "\"pid\": %d, \"writable\": %s", call->pid,
			 (call->request.number & O_ACCMODE) == O_RDONLY ? "false" : "true");
	sim_file_create(call, &ops, NULL, -1);
	return 0;
}

static void
release_forcewake(struct sim_file *file)
{
	file->device->forcewake_count--;
}

static int64_t
open_forcewake(struct sim_call *call)
{
	static const struct sim_file_ops ops = { .release = release_forcewake };

	call->device->forcewake_count++;
	sim_device_set_asleep(call->device, false);
	sim_file_create(call, &ops, NULL, -1);
	return 0;
}

int64_t
sim_privileged_call(struct sim_call *call)
{
	char path[SIM_ARGUMENT_BYTES + 1] = "", known[PATH_MAX];

	memcpy(path, call->request.argument, SIM_ARGUMENT_BYTES);
	if (!call->request.is_capable)
		return -EACCES;
	if (call->request.operation != SIM_OPEN_PATH)
		return sim_trace_change_instance(call, path, call->request.operation == SIM_MKDIR);
	array_for_each(device, &call->sim->devices) {
		call->device = *device;
		snprintf(known, sizeof(known), "%s/resource0", (*device)->pci_address);
		if (strstr(path, known))
			return open_registers(call);
		snprintf(known, sizeof(known), "/sys/kernel/debug/dri/%u/%s", (*device)->gpu.index,
			 (*device)->driver->forcewake_file);
		if (strcmp(path, known) == 0)
			return open_forcewake(call);
	}
	return sim_trace_open(call, path);
}
