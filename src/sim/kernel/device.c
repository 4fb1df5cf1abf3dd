/* A device's place in the fake /dev, /sys and /proc. */
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/gpu/ledger.h"
#include "sim/kernel/kernel.h"

static void
make_path(const struct sim *sim, const char *folder, const char *name, char *path)
{
	snprintf(path, PATH_MAX, "%s/%s/%s", sim->root, folder, name);
	for (char *slash = path + strlen(sim->root) + 1; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
}

void
sim_tree_write(const struct sim *sim, const char *folder, const char *name, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	make_path(sim, folder, name, path);
	if (name[strlen(name) - 1] == '/')
		return;

	/* Not truncated first: a reader of sysfs never finds a file empty. */
	FILE *file = fopen(path, "r+e");
	if (!file)
		file = fopen(path, "we");
	if (!file)
		sim_die("cannot write %s: %s", path, strerror(errno));
	va_start(args, format);
	vfprintf(file, format, args);
	va_end(args);
	if (fflush(file) || ftruncate(fileno(file), ftell(file)))
		sim_die("cannot write %s: %s", path, strerror(errno));
	fclose(file);
}

static FILE *
open_in_tree(const struct sim *sim, const char *folder, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", sim->root, folder, name);
	return fopen(path, "re");
}

int
sim_tree_peek(const struct sim *sim, const char *folder, const char *name)
{
	FILE *file = open_in_tree(sim, folder, name);
	int first = file ? fgetc(file) : EOF;

	if (file)
		fclose(file);
	return first;
}

uint64_t
sim_tree_read_number(const struct sim *sim, const char *folder, const char *name)
{
	FILE *file = open_in_tree(sim, folder, name);
	char text[32];
	uint64_t number = file && fgets(text, sizeof(text), file) ? strtoull(text, NULL, 10) : 0;

	if (file)
		fclose(file);
	return number;
}

static void
link_to(const struct sim *sim, const char *folder, const char *name, const char *target)
{
	char path[PATH_MAX], absolute[PATH_MAX];

	make_path(sim, folder, name, path);
	snprintf(absolute, sizeof(absolute), "%s/%s", sim->root, target);
	if (symlink(absolute, path))
		sim_die("cannot make %s: %s", path, strerror(errno));
}

static int
remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	remove(path);
	return 0;
}

void
sim_tree_remove(const struct sim *sim, const char *folder, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", sim->root, folder, name);
	nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static void
add_node(const struct sim *sim, const char *pci_folder, const char *prefix, unsigned int minor)
{
	char name[24], folder[128], number[24];

	snprintf(name, sizeof(name), "%s%u", prefix, minor);
	snprintf(folder, sizeof(folder), "%s/drm/%s", pci_folder, name);
	snprintf(number, sizeof(number), "%d:%u", SIM_DRM_MAJOR, minor);
	sim_tree_write(sim, "dev/dri", name, "%s", "");
	sim_tree_write(sim, folder, "dev", "%s\n", number);
	sim_tree_write(sim, folder, "uevent",
		       "MAJOR=%d\nMINOR=%u\nDEVNAME=dri/%s\nDEVTYPE=drm_minor\n", SIM_DRM_MAJOR,
		       minor, name);
	link_to(sim, folder, "device", pci_folder);
	link_to(sim, "sys/dev/char", number, folder);
	link_to(sim, "sys/class/drm", name, folder);
}

static void
add_pci_device(const struct sim *sim, const struct sim_device *device, const char *folder)
{
	const struct sim_model *model = device->gpu.model;
	char driver[64];

	sim_tree_write(sim, folder, "vendor", "0x8086\n");
	sim_tree_write(sim, folder, "device", "0x%04x\n", model->pci_id);
	sim_tree_write(sim, folder, "revision", "0x%02x\n", model->revision);
	sim_tree_write(sim, folder, "subsystem_vendor", "0x8086\n");
	sim_tree_write(sim, folder, "subsystem_device", "0x0000\n");
	sim_tree_write(sim, folder, "uevent",
		       "DRIVER=%s\nPCI_CLASS=30000\nPCI_ID=8086:%04X\nPCI_SLOT_NAME=%s\n",
		       device->driver->name, model->pci_id, device->pci_address);
	sim_tree_write(sim, folder, "resource0", "%s", "");
	sim_tree_write(sim, folder, "perfquery_simulated", "1\n");
	snprintf(driver, sizeof(driver), "sys/bus/pci/drivers/%s", device->driver->name);
	sim_tree_write(sim, driver, "/", "%s", "");
	link_to(sim, folder, "driver", driver);
	link_to(sim, folder, "subsystem", "sys/bus/pci");
}

void
sim_device_publish(const struct sim_device *device)
{
	const struct sim_gpu *gpu = &device->gpu;
	const unsigned int mhz[] = { gpu->model->min_mhz, gpu->model->max_mhz,
				     device->requested_mhz, device->is_asleep ? 0 : gpu->mhz };

	for (size_t i = 0; i < ARRAY_SIZE(mhz); i++)
		sim_tree_write(gpu->sim, device->card_folder, device->driver->frequency_files[i],
			       "%u\n", mhz[i]);
	sim_tree_write(gpu->sim, device->card_folder, "device/power/runtime_status", "%s\n",
		       device->is_asleep ? "suspended" : "active");
}

void
sim_device_set_asleep(struct sim_device *device, bool is_asleep)
{
	if (device->is_asleep == is_asleep)
		return;
	device->is_asleep = is_asleep;
	sim_device_publish(device);
	sim_ledger_event(&device->gpu, is_asleep ? "suspend" : "wake", "\"pci_address\": \"%s\"",
			 device->pci_address);
}

void
sim_device_write_user_fences(struct sim_device *device)
{
	size_t kept = 0;

	array_for_each(pending, &device->user_fences) {
		if (!sim_fence_await(pending->fence)) {
			device->user_fences.items[kept++] = *pending;
			continue;
		}
		sim_buffer_write(pending->place, 0, &pending->value, sizeof(pending->value));
		sim_buffer_put(pending->place);
		sim_fence_put(pending->fence);
	}
	device->user_fences.count = kept;
}

static void
tell_kernel(struct sim_gpu *gpu, const struct sim_job *job, enum sim_job_phase phase)
{
	struct sim_device *device = gpu->sim->devices.items[gpu->index];

	device->driver->trace_job(device, job, phase);
	sim_device_write_user_fences(device);
}

struct sim_device *
sim_device_create(struct sim *sim, const struct sim_model *model, const struct sim_driver *driver)
{
	struct sim_device *device = sim_alloc(sizeof(*device));
	unsigned int index = sim->devices.count;
	char folder[64];

	sim_gpu_init(&device->gpu, sim, index, model);
	device->gpu.tell_kernel = tell_kernel;
	device->gpu.has_guc = driver == &sim_xe_driver || sim_model_defaults_to_guc(model);
	device->driver = driver;
	device->next_mmap_offset = UINT64_C(1) << 32;
	if (index == 0 && model->memory != SIM_DISCRETE)
		snprintf(device->pci_address, sizeof(device->pci_address), "0000:00:02.0");
	else
		snprintf(device->pci_address, sizeof(device->pci_address), "0000:%02x:00.0",
			 (3 + index) & 0xff);
	snprintf(folder, sizeof(folder), "sys/devices/pci0000:00/%s", device->pci_address);
	snprintf(device->card_folder, sizeof(device->card_folder), "%s/drm/card%u", folder, index);
	sim_push(&sim->devices, device);

	add_pci_device(sim, device, folder);
	add_node(sim, folder, "card", index);
	add_node(sim, folder, "renderD", SIM_RENDER_MINOR + index);
	if (!sim->has_old_kernel)
		sim_tree_write(sim, device->card_folder, "metrics/", "%s", "");
	snprintf(folder, sizeof(folder), "sys/kernel/debug/dri/%u", index);
	sim_tree_write(sim, folder, "name", "%s dev=%s unique=%s\n", driver->name,
		       device->pci_address, device->pci_address);
	device->requested_mhz = model->max_mhz;
	sim_device_publish(device);
	if (driver->populate && !sim->has_old_kernel)
		driver->populate(device);
	return device;
}

/* The sysctl is its file, so a test changes it as an administrator would. */
bool
sim_call_is_denied(const struct sim_call *call)
{
	return !call->request.is_capable &&
	       sim_tree_peek(call->sim, ".", call->device->driver->paranoid_file) != '0';
}
