/* What /proc tells of open nodes: fdinfo (drm_file.c, drm-usage-stats.rst), and the modules. */
#include <sys/mman.h>
#include <unistd.h>

#include "sim/kernel/drm.h"

struct sim_context *
sim_drm_create_context(const struct sim_call *call, enum sim_engine_class engine)
{
	struct sim_context *context = sim_context_create(&call->device->gpu, engine, call->pid);

	sim_push(&sim_client_of(call)->contexts, sim_get(context));
	return context;
}

uint64_t
sim_drm_get_busy_ns(const struct sim_file *file, enum sim_engine_class engine)
{
	const struct sim_client *client = file->data;
	uint64_t ns = 0;

	array_for_each(context, &client->contexts) {
		if ((*context)->engine == engine)
			ns += sim_context_get_busy_ns(&file->device->gpu, *context);
	}
	return ns;
}

/* The kernel prints the largest unit that divides the size. */
void
sim_drm_show_memory(const struct sim_file *file, const char *region, FILE *out)
{
	static const char *const units[] = { "", " KiB", " MiB" };
	const struct sim_client *client = file->data;
	uint64_t size = 0;
	size_t unit = 0;

	array_for_each(buffer, &client->buffers)
		size += *buffer ? ((struct sim_buffer *)*buffer)->size_bytes : 0;
	for (; size && size % 1024 == 0 && unit + 1 < ARRAY_SIZE(units); unit++)
		size /= 1024;
	fprintf(out, "drm-total-%s:\t%" PRIu64 "%s\ndrm-shared-%s:\t0\n", region, size, units[unit],
		region);
	fprintf(out, "drm-resident-%s:\t%" PRIu64 "%s\n", region, size, units[unit]);
}

static int
write_link(const struct sim_file *file, char *text)
{
	if (file->minor >= 0)
		return snprintf(text, SIM_ARGUMENT_BYTES, "/dev/dri/%s%d",
				file->minor < SIM_RENDER_MINOR ? "card" : "renderD", file->minor);
	if (file->ops->inode_name)
		return snprintf(text, SIM_ARGUMENT_BYTES, "anon_inode:%s", file->ops->inode_name);
	return -ENOENT;
}

/* The reply carries a descriptor with what is written to this. */
static FILE *
begin_text(struct sim_call *call)
{
	call->reply_fd = memfd_create("proc", MFD_CLOEXEC);
	call->reply.fd_use = SIM_FD_RESULT;
	call->reply.is_cloexec = true;

	FILE *out = call->reply_fd < 0 ? NULL : fdopen(dup(call->reply_fd), "w");
	if (!out)
		sim_die("cannot make a file: %s", strerror(errno));
	return out;
}

static int64_t
end_text(const struct sim_call *call, FILE *out)
{
	fclose(out);
	lseek(call->reply_fd, 0, SEEK_SET);
	return 0;
}

int64_t
sim_drm_inspect(struct sim_call *call)
{
	const struct sim_call owner = { .pid = (pid_t)call->request.address };
	const struct sim_file *file = sim_file_from_fd(&owner, (int)call->request.number);

	if (file && call->request.operation == SIM_IDENTIFY)
		return write_link(file, sim_argument(call));
	if (!file || file->minor < 0)
		return -ENOENT;

	FILE *out = begin_text(call);
	fprintf(out, "pos:\t0\nflags:\t02100002\nmnt_id:\t26\nino:\t%d\n", 500 + file->minor);
	fprintf(out, "drm-driver:\t%s\ndrm-client-id:\t%u\ndrm-pdev:\t%s\n",
		file->device->driver->name, file->id, file->device->pci_address);
	file->device->driver->show_usage(file, out);
	return end_text(call, out);
}

/* An open node holds its driver's module, and so does a stream, which can outlive it. */
int64_t
sim_drm_list_modules(struct sim_call *call)
{
	const struct sim_driver *const drivers[] = { &sim_i915_driver, &sim_xe_driver };
	FILE *out = begin_text(call);

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		size_t references = 0;
		bool is_loaded = false;

		array_for_each(device, &call->sim->devices) {
			if ((*device)->driver != drivers[i])
				continue;
			is_loaded = true;
			references += sim_file_count_nodes(*device) + ((*device)->stream != NULL);
		}
		if (is_loaded)
			fprintf(out, "%s 4194304 %zu - Live 0x0000000000000000\n", drivers[i]->name,
				references);
	}
	return end_text(call, out);
}
