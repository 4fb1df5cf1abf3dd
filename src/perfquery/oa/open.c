#include "perfquery/oa/open.h"

#include "oa-metrics/wrap.h"
#include "perfquery/layer-hooks.h"
#include "perfquery/oa/holder.h"
#include "perfquery/sysfs.h"

/* The kernel's own ENOTSUPP, which leaks out of i915 when it has no OA support. */
#define KERNEL_ENOTSUPP 524

int
pq_oa_find_config(const struct pq_device *device, const struct pq_metric_set *set, uint64_t *id)
{
	char file[64];

	snprintf(file, sizeof(file), "metrics/%s/id", set->linked.uuid);
	return pq_sysfs_read_number(device->card_folder, file, id);
}

/* The sysctl is named only when its value is the obstacle. */
static int
explain_denial(struct pq_device *device, const char *what, const char *other_fix)
{
	uint64_t paranoid;

	if (pq_sysfs_read_number(device->kernel->paranoid_path, "", &paranoid))
		return pq_fail(device->context, -EACCES,
			       "%s needs privilege: give the program CAP_PERFMON%s", what,
			       other_fix);
	if (paranoid)
		return pq_fail(device->context, -EACCES,
			       "%s needs privilege: run `sudo sysctl %s=0`, or give the program "
			       "CAP_PERFMON%s",
			       what, device->kernel->paranoid_sysctl, other_fix);
	return pq_fail(device->context, -EACCES,
		       "%s was denied although the kernel is set to allow it: a sandbox or "
		       "security module is in the way, or the sampling rate needs CAP_PERFMON",
		       what);
}

static int
explain(struct pq_device *device, const struct pq_metric_set *set, const char *what, int error)
{
	const char *kernel = device->kernel->name;

	switch (-error) {
	case ENODEV:
	case KERNEL_ENOTSUPP:
		return pq_fail(
			device->context, -ENODEV,
			"%s offers no OA unit for set %s on %s: the kernel is too old for it, "
			"it is a virtual function, or it was unplugged",
			kernel, set->info.name, device->pci_address);
	case EINVAL:
		return pq_fail(device->context, error,
			       "%s refused %s for set %s as invalid: this kernel may be too old "
			       "for it; `sudo dmesg` with drm.debug=2 names the cause",
			       kernel, what, set->info.name);
	case EIO:
		return pq_fail(
			device->context, error,
			"%s cannot use the GPU at %s, probably after a hang; see `sudo dmesg`",
			kernel, device->pci_address);
	default:
		return pq_fail(device->context, error, "%s refused %s for set %s: %s", kernel, what,
			       set->info.name, strerror(-error));
	}
}

static int
explain_denied_config(struct pq_device *device, const struct pq_metric_set *set)
{
	const struct oa_entry *entry = oa_catalog_find(
		&set->catalog->sources, set->catalog->sources.entries.count, set->info.name);
	bool is_users = entry && entry->tables != &oa_builtin_tables;
	char what[160], other_fix[512] = "";

	snprintf(what, sizeof(what), "loading set %s into the kernel", set->info.name);
	/* Where counters are global, the stream would be denied next, so registering is no help. */
	if (device->gpu.platform.generation->scope != OA_SCOPE_GLOBAL)
		snprintf(other_fix, sizeof(other_fix),
			 "; for queries of a program's own work it is enough to run `sudo "
			 "perfquery-cli register %s%s%s%s` once after each boot",
			 is_users ? "--xml " : "",
			 is_users ? oa_string(entry->tables, entry->def->file) : "",
			 is_users ? " " : "", set->info.name);
	return explain_denial(device, what, other_fix);
}

static int
load_config(struct pq_device *device, const struct pq_metric_set *set, uint64_t *id)
{
	if (device->batches_control_oa)
		return -ENODEV;
	if (!pq_oa_find_config(device, set, id))
		return 0;

	int ret = device->kernel->add_config(device, &set->linked, id);
	/* Another process may have been quicker. */
	return ret == -EADDRINUSE && !pq_oa_find_config(device, set, id) ? 0 : ret;
}

static int
explain_config(struct pq_device *device, const struct pq_metric_set *set, int ret)
{
	if (device->batches_control_oa)
		return pq_fail(device->context, -ENODEV,
			       "this kernel has no i915-perf, so it takes no sets and gives no "
			       "streams; only a program that owns its batches can count. Update to "
			       "Linux 4.14 or later");
	if (ret == -EACCES)
		return explain_denied_config(device, set);
	return ret ? explain(device, set, "the registers", ret) : 0;
}

int
pq_oa_get_config(struct pq_device *device, const struct pq_metric_set *set, uint64_t *id)
{
	return explain_config(device, set, load_config(device, set, id));
}

int
pq_oa_explain_open(struct pq_device *device, const struct pq_metric_set *set, int error)
{
	if (error == -EACCES)
		return explain_denial(device, "reading this GPU's OA counters", "");
	if (error == -EBUSY)
		return pq_oa_explain_busy(device);
	return explain(device, set, "a stream", error);
}

/* The longest period that does not exceed @period_ns. A period is 2^(exponent + 1) ticks. */
static uint32_t
get_exponent(const struct oa_gpu *gpu, uint64_t period_ns)
{
	enum {
		MAX_EXPONENT = 31
	};
	uint64_t ticks = scale_u64(period_ns, gpu->timestamp_hz, NS_PER_S);
	uint32_t exponent = 0;

	while (exponent < MAX_EXPONENT && UINT64_C(4) << exponent <= ticks)
		exponent++;
	return exponent;
}

int
pq_oa_open(struct pq_device *device, struct pq_oa_request *request)
{
	const struct pq_metric_set *set = request->set;
	/* A query's result waits for the report after its end, so this bounds its delay. */
	uint64_t period_ns = request->has_context ? 10 * NS_PER_MS : request->period_ns;
	struct pq_kernel_stream_config config = {
		.format = oa_gpu_get_format(&device->gpu, set->linked.format),
		.media_unit = oa_set_get_media_unit(&set->linked, device->gpu.platform.generation),
		.has_context = request->has_context,
		.context = request->context,
		.is_sampling = true,
		.exponent = get_exponent(&device->gpu,
					 MIN(period_ns, oa_gpu_get_wrap_ns(&device->gpu) / 4)),
	};
	config.wake_count =
		scale_u64(request->wake_period_ns, device->gpu.timestamp_hz, NS_PER_S) >>
		(config.exponent + 1);

	int config_error = load_config(device, set, &config.config_id);
	int fd = config_error ? config_error : device->kernel->open_stream(device, &config);

	request->period_ticks = UINT64_C(2) << config.exponent;
	if (request->is_for_another)
		return fd;
	if (fd == -EACCES && request->has_context && perfquery_layer_open_stream)
		fd = perfquery_layer_open_stream(device->fd, request->context, set->info.name,
						 set->linked.uuid);
	if (config_error && fd == config_error)
		return explain_config(device, set, config_error);
	/* Anyone may use the per-context unit alone. */
	if (fd == -EACCES && request->has_context &&
	    device->gpu.platform.generation->scope == OA_SCOPE_CONTEXT) {
		config.is_sampling = false;
		request->period_ticks = 0;
		fd = device->kernel->open_stream(device, &config);
	}
	if (fd == -EACCES && request->is_optional)
		return -EPERM;
	return fd < 0 ? pq_oa_explain_open(device, set, fd) : fd;
}
