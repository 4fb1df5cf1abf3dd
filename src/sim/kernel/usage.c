/* What /proc/PID/fdinfo tells of an open node (drm_file.c, drm-usage-stats.rst). */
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

int64_t
sim_drm_inspect(struct sim_call *call)
{
	const struct sim_call owner = { .pid = (pid_t)call->request.address };
	const struct sim_file *file = sim_file_from_fd(&owner, (int)call->request.number);

	if (file && call->request.operation == SIM_IDENTIFY)
		return write_link(file, sim_argument(call));
	if (!file || file->minor < 0)
		return -ENOENT;

	int fd = memfd_create("fdinfo", MFD_CLOEXEC);
	FILE *out = fd < 0 ? NULL : fdopen(dup(fd), "w");
	if (!out)
		sim_die("cannot make a file: %s", strerror(errno));
	fprintf(out, "pos:\t0\nflags:\t02100002\nmnt_id:\t26\nino:\t%d\n", 500 + file->minor);
	fprintf(out, "drm-driver:\t%s\ndrm-client-id:\t%u\ndrm-pdev:\t%s\n",
		file->device->driver->name, file->id, file->device->pci_address);
	file->device->driver->show_usage(file, out);
	fclose(out);
	lseek(fd, 0, SEEK_SET);
	call->reply_fd = fd;
	call->reply.fd_use = SIM_FD_RESULT;
	call->reply.is_cloexec = true;
	return 0;
}
