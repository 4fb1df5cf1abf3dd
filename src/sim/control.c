/* The control language, with which tests script the GPU. docs/simulator.md describes it. */
#include <strings.h>

#include "sim/kernel/stream.h"
#include "sim/server.h"

/* A number with an optional unit of time; the result is in nanoseconds then. */
static bool
parse_amount(const char *text, double *amount)
{
	static const struct {
		const char *name;
		double factor;
	} units[] = { { "", 1 }, { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	char *unit;

	*amount = strtod(text, &unit);
	for (size_t i = 0; unit != text && i < ARRAY_SIZE(units); i++) {
		if (strcmp(unit, units[i].name) == 0) {
			*amount *= units[i].factor;
			return *amount >= 0 && *amount < 1e17;
		}
	}
	return false;
}

static const char *
set_rate(struct sim_gpu *gpu, const char *name, const char *text)
{
	for (unsigned int i = SIM_A; i < SIM_COUNTERS; i++) {
		if (strcasecmp(name, sim_counter_name(gpu, i)) != 0)
			continue;
		gpu->script.has_rate[i] = parse_amount(text, &gpu->script.rates[i]);
		return gpu->script.has_rate[i] || strcmp(text, "default") == 0
			       ? NULL
			       : "a rate is a number of events for each cycle, or \"default\"";
	}
	return "no such raw counter; they are named as in the ledger: A7, B0, PERFCNT1";
}

static const char *
inject(struct sim_device *device, const char *fault, const char *text)
{
	double count = 1;

	if (*text && !parse_amount(text, &count))
		return "a count is a number";
	if (strcmp(fault, "lost-report") == 0)
		device->gpu.oa->reports_to_lose = (unsigned int)count;
	else if (strcmp(fault, "lost-event") == 0)
		device->gpu.sim->events_to_lose = (unsigned int)count;
	else if (strcmp(fault, "overflow") == 0)
		device->gpu.oa->has_overflowed = true;
	else if (strcmp(fault, "busy") == 0)
		device->oa_is_held = count != 0;
	else if (strcmp(fault, "eintr") == 0)
		device->gpu.sim->interruptions = (unsigned int)count;
	else if (strcmp(fault, "hang") == 0)
		device->gpu.script.hangs_next_job = true;
	else if (strcmp(fault, "unplug") == 0)
		device->is_unplugged = true;
	else if (strcmp(fault, "wrong-layout") == 0)
		device->gpu.script.has_wrong_layout = count != 0;
	else if (strcmp(fault, "wrong-clock") == 0)
		device->gpu.script.has_wrong_clock = count != 0;
	else if (strcmp(fault, "wrong-id") == 0)
		device->gpu.script.has_wrong_id = count != 0;
	else if (strcmp(fault, "early-clock") == 0)
		device->gpu.script.early_clocks = count;
	else if (strcmp(fault, "wrong-source") == 0)
		device->gpu.script.has_wrong_source = count != 0;
	else if (strcmp(fault, "wrong-context-clock") == 0)
		device->gpu.script.has_wrong_context_clock = count != 0;
	else if (strcmp(fault, "unknown-mask") == 0)
		device->gpu.script.has_unknown_mask = count != 0;
	else if (strcmp(fault, "late-snapshot") == 0)
		device->gpu.script.late_bytes = *text ? (size_t)count : SIM_REPORT_MAX_BYTES;
	else
		return "the faults are: lost-report, lost-event, overflow, busy, eintr, hang, "
		       "unplug, wrong-layout, wrong-clock, wrong-id, wrong-source, early-clock, "
		       "wrong-context-clock, unknown-mask, late-snapshot";
	return NULL;
}

static const char *
set_number(struct sim_device *device, const char *setting, double amount)
{
	struct sim_gpu *gpu = &device->gpu;
	bool is_frequency = amount >= gpu->model->min_mhz && amount <= gpu->model->max_mhz;

	if (strcmp(setting, "draw-time") == 0)
		gpu->script.draw_ns = (uint64_t)amount;
	else if (strcmp(setting, "timeslice") == 0)
		gpu->script.timeslice_ns = (uint64_t)amount;
	else if (strcmp(setting, "eu-active") == 0 && amount <= 1)
		gpu->script.eu_active = amount;
	else if (strcmp(setting, "frequency") == 0 && is_frequency)
		sim_gpu_set_frequency(gpu, (unsigned int)amount);
	else if (strcmp(setting, "request") == 0 && is_frequency)
		device->requested_mhz = (unsigned int)amount;
	else if (strcmp(setting, "suspend") == 0)
		sim_device_set_asleep(device, amount != 0);
	else if (strcmp(setting, "paranoid") == 0)
		sim_tree_write(gpu->sim, ".", device->driver->paranoid_file, "%d\n", amount != 0);
	else
		return "unknown command, or a value out of range";
	sim_device_publish(device);
	return NULL;
}

static const char *
control_device(struct sim_device *device, const char *verb, const char *first, const char *second)
{
	double amount;

	if (strcmp(verb, "rate") == 0)
		return set_rate(&device->gpu, first, second);
	if (strcmp(verb, "inject") == 0)
		return inject(device, first, second);
	return parse_amount(first, &amount) ? set_number(device, verb, amount)
					    : "unknown command, or it lacks its number";
}

const char *
sim_control(struct sim *sim, const char *line)
{
	char verb[32] = "", first[32] = "", second[32] = "";
	unsigned long only = sim->devices.count;
	const char *problem = NULL;
	double ns;

	if (strncmp(line, "gpu", 3) == 0) {
		char *rest;

		only = strtoul(line + 3, &rest, 10);
		if (only >= sim->devices.count)
			return "no such GPU";
		line = rest;
	}
	sscanf(line, "%31s %31s %31s", verb, first, second);
	if (strcmp(verb, "advance") == 0) {
		if (!parse_amount(first, &ns))
			return "a time is a number with ns, us, ms or s";
		sim_advance(sim, (uint64_t)ns);
		array_for_each(device, &sim->devices)
			sim_device_run_until(*device, sim_now(sim));
		return NULL;
	}
	for (size_t i = 0; !problem && i < sim->devices.count; i++) {
		if (only == i || only == sim->devices.count)
			problem = control_device(sim->devices.items[i], verb, first, second);
	}
	return problem;
}
