/* Events' fields are no stable interface, so each is found by name in its event's format file. */
#include <unistd.h>

#include "recorder/events/events.h"
#include "recorder/events/libtracefs.h"

#define MAX_FIELDS 5
#define MAX_EVENTS 5

/* xe_exec_queue_types.h: the queue is the kernel's own, or only changes bindings. */
#define XE_QUEUE_IS_INTERNAL (1u << 0 | 1u << 2)

struct tracefs_functions libtracefs;

struct event_kind {
	const char *kernel, *system, *name;
	enum step_kind step;
	const char *fields[MAX_FIELDS];
	/* @values follow `fields`. Returns false if the event is of no interest. */
	bool (*decode)(const uint64_t *values, struct step *step);
};

/* dma_fence's events have only the low half of the context. */
static bool
decode_fence(const uint64_t *values, struct step *step)
{
	step->key = values[0] << 32 | (uint32_t)values[1];
	return true;
}

static bool
decode_request(const uint64_t *values, struct step *step)
{
	step->context = values[0];
	step->engine_class = MIN(values[2], PQ_ENGINE_UNKNOWN);
	/* A request that may run on any engine of its class has no instance yet. */
	step->engine_instance = values[3] < JOIN_MAX_INSTANCES ? values[3] : 0;
	return decode_fence(values, step);
}

static bool
decode_job(const uint64_t *values, struct step *step)
{
	step->key = values[0];
	step->context = values[1];
	step->engine_class = PQ_ENGINE_UNKNOWN;
	return !(values[2] & XE_QUEUE_IS_INTERNAL);
}

/* Inside xe the classes have other numbers than in its interface. */
static bool
decode_queue(const uint64_t *values, struct step *step)
{
	static const uint8_t classes[] = { PQ_ENGINE_RENDER,	    PQ_ENGINE_VIDEO,
					   PQ_ENGINE_VIDEO_ENHANCE, PQ_ENGINE_COPY,
					   PQ_ENGINE_UNKNOWN,	    PQ_ENGINE_COMPUTE };

	step->context = values[0];
	step->engine_class =
		values[1] < ARRAY_SIZE(classes) ? classes[values[1]] : PQ_ENGINE_UNKNOWN;
	step->engine_instance = values[2] ? __builtin_ctzll(values[2]) : 0;
	return true;
}

static const struct event_kind kinds[] = {
	{ "i915",
	  "i915",
	  "i915_request_queue",
	  STEP_SUBMITTED,
	  { "ctx", "seqno", "class", "instance" },
	  decode_request },
	{ "i915",
	  "dma_fence",
	  "dma_fence_signaled",
	  STEP_FINISHED,
	  { "context", "seqno" },
	  decode_fence },
	{ "i915",
	  "i915",
	  "i915_request_retire",
	  STEP_FINISHED_AND_RETIRED,
	  { "ctx", "seqno" },
	  decode_fence },
	{ "xe",
	  "xe",
	  "xe_sched_job_exec",
	  STEP_SUBMITTED,
	  { "fence", "guc_id", "flags" },
	  decode_job },
	{ "xe", "xe", "xe_sched_job_run", STEP_READY, { "fence" }, decode_job },
	{ "xe",
	  "xe",
	  "xe_exec_queue_submit",
	  STEP_PLACED,
	  { "guc_id", "class", "logical_mask" },
	  decode_queue },
	{ "xe", "xe", "xe_hw_fence_signal", STEP_FINISHED, { "fence", "ctx" }, decode_job },
	{ "xe", "xe", "xe_sched_job_free", STEP_RETIRED, { "fence" }, decode_job },
};

struct event {
	const struct event_kind *kind;
	const struct tep_event *format;
	struct tep_format_field *fields[MAX_FIELDS];
	struct tep_format_field *device; /* or NULL */
};

struct tracer {
	const struct pq_device *device;
	struct tracefs_instance *instance;
	struct tep_handle *parser;
	struct event events[MAX_EVENTS];
	size_t event_count;
	ARRAY_OF(struct tracefs_cpu *) cpus;
	struct kbuffer *decoder;
	void *page;
	void (*take)(void *user, struct step *step);
	void *user;
};

/* Left to itself, libtracefs would mount the file system. */
static int
find_tracefs(char path[64])
{
	static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	int ret = -ENOENT;

	for (size_t i = 0; ret == -ENOENT && i < ARRAY_SIZE(places); i++) {
		snprintf(path, 64, "%s/instances", places[i]);
		ret = access(path, W_OK)				      ? -errno
		      : libtracefs.tracefs_set_tracing_dir((char *)places[i]) ? -ENOMEM
									      : 0;
	}
	return ret;
}

static bool
add_event(struct tracer *tracer, const struct event_kind *kind)
{
	struct event *event = &tracer->events[tracer->event_count++];
	struct tep_event *format = NULL;
	int size = 0;

	char *text = libtracefs.tracefs_event_file_read(tracer->instance, kind->system, kind->name,
							"format", &size);
	if (text)
		libtracefs.tep_parse_format(tracer->parser, &format, text, size, kind->system);
	free(text);
	if (!format)
		return false;
	*event = (struct event){ kind, format, .device = libtracefs.tep_find_field(format, "dev") };
	for (size_t i = 0; i < MAX_FIELDS && kind->fields[i]; i++) {
		event->fields[i] = libtracefs.tep_find_field(format, kind->fields[i]);
		if (!event->fields[i])
			return false;
	}
	return libtracefs.tracefs_event_file_write(tracer->instance, kind->system, kind->name,
						   "enable", "1") > 0;
}

/* A CPU that the machine could have, but lacks, may have no buffer. */
static bool
open_cpus(struct tracer *tracer)
{
	for (int index = 0; index < sysconf(_SC_NPROCESSORS_CONF); index++) {
		struct tracefs_cpu *cpu =
			libtracefs.tracefs_cpu_open(tracer->instance, index, true);

		if (cpu && !array_push(&tracer->cpus, cpu)) {
			libtracefs.tracefs_cpu_close(cpu);
			return false;
		}
	}
	if (!tracer->cpus.count)
		return false;
	tracer->page = malloc(libtracefs.tracefs_cpu_read_size(tracer->cpus.items[0]));
	tracer->decoder = libtracefs.kbuffer_alloc(
		libtracefs.tep_get_header_page_size(tracer->parser) == 8 ? KBUFFER_LSIZE_8
									 : KBUFFER_LSIZE_4,
		KBUFFER_ENDIAN_LITTLE);
	return tracer->page && tracer->decoder;
}

static bool
set_up(struct tracer *tracer)
{
	int size = 0;
	char *header = libtracefs.tracefs_instance_file_read(tracer->instance, "events/header_page",
							     &size);
	bool is_ready =
		header &&
		libtracefs.tep_parse_header_page(tracer->parser, header, size, sizeof(long)) == 0 &&
		libtracefs.tracefs_trace_off(tracer->instance) == 0 &&
		libtracefs.tracefs_instance_file_write(tracer->instance, "trace_clock", "mono") > 0;

	free(header);
	/* It helps only with threads that end at once, so a kernel may lack it. */
	libtracefs.tracefs_instance_file_write(tracer->instance, "options/record-tgid", "1");
	for (size_t i = 0; is_ready && i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(kinds[i].kernel, tracer->device->kernel->name) == 0)
			is_ready = add_event(tracer, &kinds[i]);
	}
	return is_ready && open_cpus(tracer) && libtracefs.tracefs_trace_on(tracer->instance) == 0;
}

int
tracer_open(const struct pq_device *device, struct tracer **out, char folder[PATH_MAX],
	    const char **problem)
{
	char instances[64], name[32];

	*problem = "libtracefs is not installed";
	if (ON_DEMAND_LOAD("libtracefs.so.1", TRACEFS_FUNCTIONS, libtracefs))
		return -ELIBACC;

	int ret = find_tracefs(instances);
	*problem = ret == -ENOENT ? "tracefs is not mounted; run `sudo mount -t tracefs nodev "
				    "/sys/kernel/tracing`"
				  : "the kernel's trace events need root, or write access to "
				    "/sys/kernel/tracing";
	if (ret)
		return ret;

	struct tracer *tracer = calloc(1, sizeof(*tracer));
	if (!tracer)
		return -ENOMEM;
	/* An instance of our own disturbs no other tracer. */
	snprintf(name, sizeof(name), "perfquery-%d", getpid());
	*tracer = (struct tracer){ device, libtracefs.tracefs_instance_create(name),
				   libtracefs.tep_alloc() };
	if (tracer->instance && tracer->parser && set_up(tracer)) {
		snprintf(folder, PATH_MAX, "%s/%s", instances, name);
		*out = tracer;
		return 0;
	}
	if (tracer->instance)
		*problem =
			"this kernel's trace events for the GPU are missing, or have other fields";
	tracer_close(tracer);
	return -ENOTSUP;
}

/* i915 names a GPU by the number of its card, and xe by its PCI address. */
static bool
is_of_device(const struct tracer *tracer, const struct event *event, struct tep_record *record)
{
	unsigned long long card;
	int length = 0;

	if (!event->device)
		return true;
	if (!(event->device->flags & TEP_FIELD_IS_DYNAMIC))
		return libtracefs.tep_read_number_field(event->device, record->data, &card) == 0 &&
		       card == pq_device_get_card_number(tracer->device);

	const char *address =
		libtracefs.tep_get_field_raw(NULL, event->device->event, "dev", record, &length, 0);
	return address && strncmp(address, tracer->device->pci_address, length) == 0;
}

static void
take_event(struct tracer *tracer, struct tep_record *record)
{
	int id = libtracefs.tep_data_type(tracer->parser, record);
	const struct event *event = tracer->events;
	uint64_t values[MAX_FIELDS] = { 0 };

	while (event < tracer->events + tracer->event_count && event->format->id != id)
		event++;
	if (event == tracer->events + tracer->event_count || !is_of_device(tracer, event, record))
		return;
	for (size_t i = 0; i < MAX_FIELDS && event->fields[i]; i++) {
		unsigned long long value = 0;

		libtracefs.tep_read_number_field(event->fields[i], record->data, &value);
		values[i] = value;
	}

	struct step step = { .kind = event->kind->step,
			     .time_ns = record->ts,
			     .thread = libtracefs.tep_data_pid(tracer->parser, record) };
	if (event->kind->decode(values, &step))
		tracer->take(tracer->user, &step);
}

static void
take_page(struct tracer *tracer)
{
	struct tep_record record = { 0 };

	libtracefs.kbuffer_load_subbuffer(tracer->decoder, tracer->page);
	if (libtracefs.kbuffer_missed_events(tracer->decoder))
		tracer->take(tracer->user, &(struct step){ .kind = STEP_LOST,
							   .time_ns = libtracefs.kbuffer_timestamp(
								   tracer->decoder) });
	for (record.data = libtracefs.kbuffer_read_event(tracer->decoder, &record.ts); record.data;
	     record.data = libtracefs.kbuffer_next_event(tracer->decoder, &record.ts)) {
		record.size = libtracefs.kbuffer_event_size(tracer->decoder);
		take_event(tracer, &record);
	}
}

int
tracer_read(struct tracer *tracer, void (*take)(void *user, struct step *step), void *user)
{
	tracer->take = take;
	tracer->user = user;
	array_for_each(cpu, &tracer->cpus) {
		int length;

		while ((length = libtracefs.tracefs_cpu_read(*cpu, tracer->page, true)) > 0)
			take_page(tracer);
		if (length < 0 && errno != EAGAIN && errno != EINTR)
			return -EIO;
	}
	return 0;
}

void
tracer_close(struct tracer *tracer)
{
	if (!tracer)
		return;
	array_for_each(cpu, &tracer->cpus)
		libtracefs.tracefs_cpu_close(*cpu);
	if (tracer->decoder)
		libtracefs.kbuffer_free(tracer->decoder);
	free(tracer->cpus.items);
	free(tracer->page);
	if (tracer->instance) {
		libtracefs.tracefs_instance_destroy(tracer->instance);
		libtracefs.tracefs_instance_free(tracer->instance);
	}
	libtracefs.tep_free(tracer->parser);
	free(tracer);
}
