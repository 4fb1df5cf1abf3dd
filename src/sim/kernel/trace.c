/* Settings are plain files. The buffers are read as the pages of ring_buffer.c. */
#include "sim/kernel/trace.h"

#include <limits.h>
#include <unistd.h>

/* Processes submit on the first, and interrupts come to the second. */
#define CPUS 2
#define MAX_ENTRIES 20000
#define FIRST_EVENT_ID 1500
#define COMMON_BYTES 8
#define DELTA_BITS 27
#define TIME_EXTEND 30
#define MISSED_EVENTS (UINT64_C(1) << 31)

/* Unless told otherwise the tracer uses the scheduler's clock, which is not CLOCK_MONOTONIC. */
#define LOCAL_CLOCK_LEAD_NS (7 * NS_PER_S)

struct entry {
	uint64_t time_ns;
	size_t size_bytes;
	uint8_t bytes[96];
};

struct buffer {
	ARRAY_OF(struct entry) entries;
	bool has_missed;
};

struct instance {
	char folder[128];
	struct buffer buffers[CPUS];
	unsigned int reader_count;
};

static ARRAY_OF(struct instance *) instances;

/* A string's field holds its length and place. */
static size_t
width_of(const struct sim_trace_field *field)
{
	return field->size_bytes ? field->size_bytes : 4;
}

static void
write_format(const struct sim *sim, const char *folder, const struct sim_trace_event *event)
{
	char fields[2048] = "", name[96];
	size_t offset = COMMON_BYTES;

	for (const struct sim_trace_field *field = event->fields; field->name; field++) {
		offset = ALIGN_UP(offset, width_of(field));
		snprintf(fields + strlen(fields), sizeof(fields) - strlen(fields),
			 "\tfield:%s %s;\toffset:%zu;\tsize:%zu;\tsigned:%d;\n", field->type,
			 field->name, offset, width_of(field), strcmp(field->type, "int") == 0);
		offset += width_of(field);
	}
	snprintf(name, sizeof(name), "events/%s/%s/format", event->system, event->name);
	sim_tree_write(
		sim, folder, name,
		"name: %s\nID: %td\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
		"%s\nprint fmt: \"pid=%%d\", REC->common_pid\n",
		event->name, FIRST_EVENT_ID + (event - sim_trace_events), fields);
	snprintf(name, sizeof(name), "events/%s/%s/enable", event->system, event->name);
	sim_tree_write(sim, folder, name, "0\n");
}

static void
write_page_header(const struct sim *sim, const char *folder)
{
	sim_tree_write(sim, folder, "events/header_page", "%s",
		       "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		       "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
		       "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		       "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n");
}

static void
populate(const struct sim *sim, const char *folder)
{
	write_page_header(sim, folder);
	sim_tree_write(sim, folder, "tracing_on", "1\n");
	sim_tree_write(sim, folder, "trace_clock", "[local] global counter mono boot\n");
	sim_tree_write(sim, folder, "options/record-tgid", "0\n");
	sim_tree_write(sim, folder, "per_cpu/cpu0/trace_pipe_raw", "%s", "");
	sim_tree_write(sim, folder, "per_cpu/cpu1/trace_pipe_raw", "%s", "");
	for (const struct sim_trace_event *event = sim_trace_events; event->name; event++)
		write_format(sim, folder, event);
}

void
sim_trace_populate(const struct sim *sim)
{
	write_page_header(sim, SIM_TRACE_FOLDER);
	sim_tree_write(sim, SIM_TRACE_FOLDER, "instances/", "%s", "");
}

int64_t
sim_trace_change_instance(struct sim_call *call, const char *name, bool is_create)
{
	struct instance wanted = { 0 };
	size_t index = 0;

	if (!*name || name[0] == '.' || strchr(name, '/') ||
	    snprintf(wanted.folder, sizeof(wanted.folder), SIM_TRACE_FOLDER "/instances/%s",
		     name) >= (int)sizeof(wanted.folder))
		return -EINVAL;
	while (index < instances.count &&
	       strcmp(instances.items[index]->folder, wanted.folder) != 0)
		index++;
	if (is_create == (index < instances.count))
		return is_create ? -EEXIST : -ENOENT;
	if (is_create) {
		sim_push(&instances, memcpy(sim_alloc(sizeof(wanted)), &wanted, sizeof(wanted)));
		populate(call->sim, wanted.folder);
		return 0;
	}

	struct instance *instance = instances.items[index];
	if (instance->reader_count)
		return -EBUSY;
	sim_tree_remove(call->sim, instance->folder, "");
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		free(instance->buffers[cpu].entries.items);
	free(instance);
	array_erase(&instances, index, 1);
	return 0;
}

struct reader {
	struct instance *instance;
	struct buffer *buffer;
};

static size_t
put_word(uint8_t *page, size_t at, uint32_t word)
{
	memcpy(page + at, &word, sizeof(word));
	return at + sizeof(word);
}

/* An entry's header has its length in words and, above that, the time since the one before. */
static int64_t
read_page(struct sim_call *call)
{
	struct buffer *buffer = ((struct reader *)call->file->data)->buffer;
	uint8_t page[SIM_PAGE_BYTES] = { 0 };
	uint64_t header[2];
	size_t at = sizeof(header), count = 0;

	if (!buffer->entries.count)
		return -EAGAIN;
	header[0] = buffer->entries.items[0].time_ns;
	for (uint64_t last_ns = header[0]; count < buffer->entries.count; count++) {
		const struct entry *entry = &buffer->entries.items[count];
		uint64_t delta_ns = entry->time_ns - MIN(last_ns, entry->time_ns);

		if (at + 12 + entry->size_bytes > sizeof(page))
			break;
		last_ns += delta_ns;
		if (delta_ns >> DELTA_BITS) {
			at = put_word(page, at, TIME_EXTEND | delta_ns << 5);
			at = put_word(page, at, delta_ns >> DELTA_BITS);
			delta_ns = 0;
		}
		at = put_word(page, at, entry->size_bytes / 4 | delta_ns << 5);
		memcpy(page + at, entry->bytes, entry->size_bytes);
		at += entry->size_bytes;
	}
	header[1] = (at - sizeof(header)) | (buffer->has_missed ? MISSED_EVENTS : 0);
	memcpy(page, header, sizeof(header));
	if (call->request.size < sizeof(page) ||
	    sim_copy_out(call, call->request.address, page, sizeof(page)))
		return -EINVAL;
	array_erase(&buffer->entries, 0, count);
	buffer->has_missed = false;
	return sizeof(page);
}

static bool
has_entries(const struct sim_file *file)
{
	return ((const struct reader *)file->data)->buffer->entries.count;
}

static void
release_reader(struct sim_file *file)
{
	((struct reader *)file->data)->instance->reader_count--;
	free(file->data);
}

int64_t
sim_trace_open(struct sim_call *call, const char *path)
{
	static const struct sim_file_ops ops = { .read = read_page,
						 .is_readable = has_entries,
						 .release = release_reader };

	for (size_t i = 0; i < CPUS * instances.count; i++) {
		struct reader reader = { instances.items[i / CPUS],
					 &instances.items[i / CPUS]->buffers[i % CPUS] };
		char known[PATH_MAX];

		snprintf(known, sizeof(known), "/%s/per_cpu/cpu%zu/trace_pipe_raw",
			 reader.instance->folder, i % CPUS);
		if (strcmp(path, known) != 0)
			continue;
		reader.instance->reader_count++;
		sim_file_create(call, &ops,
				memcpy(sim_alloc(sizeof(reader)), &reader, sizeof(reader)), -1);
		return 0;
	}
	return -ENOENT;
}

static struct entry
encode(const struct sim_device *device, const struct sim_trace_event *event, pid_t pid,
       const uint64_t *values)
{
	const uint32_t common[] = { FIRST_EVENT_ID + (event - sim_trace_events), pid };
	const size_t string_bytes = strlen(device->pci_address) + 1, string_at = 64;
	struct entry entry = { device->gpu.now_ns, ALIGN_UP(string_at + string_bytes, 4) };
	size_t at = COMMON_BYTES;

	memcpy(entry.bytes, common, sizeof(common));
	memcpy(entry.bytes + string_at, device->pci_address, string_bytes);
	for (const struct sim_trace_field *field = event->fields; field->name; field++, values++) {
		uint64_t value = field->size_bytes ? *values : string_bytes << 16 | string_at;

		at = ALIGN_UP(at, width_of(field));
		memcpy(entry.bytes + at, &value, width_of(field));
		at += width_of(field);
	}
	return entry;
}

/* saved_cmdlines keeps the names of threads that have ended. */
static void
save_name(const struct sim *sim, pid_t pid)
{
	static pid_t last_pid;
	char path[PATH_MAX], name[32];

	if (pid == last_pid)
		return;
	last_pid = pid;
	snprintf(path, sizeof(path), "/proc/%d/comm", pid);

	FILE *comm = fopen(path, "re");
	snprintf(path, sizeof(path), "%s/" SIM_TRACE_FOLDER "/saved_cmdlines", sim->root);

	FILE *saved = fopen(path, "ae");
	if (comm && saved && fgets(name, sizeof(name), comm))
		fprintf(saved, "%d %s", pid, name);
	if (comm)
		fclose(comm);
	if (saved)
		fclose(saved);
}

void
sim_trace_write(const struct sim_device *device, const char *name, pid_t pid,
		const uint64_t *values)
{
	const struct sim_trace_event *event = sim_trace_events;
	struct sim *sim = device->gpu.sim;
	char enable[96];

	if (!instances.count)
		return;
	while (strcmp(event->name, name) != 0)
		event++;
	snprintf(enable, sizeof(enable), "events/%s/%s/enable", event->system, event->name);
	array_for_each(instance, &instances) {
		struct buffer *buffer =
			&(*instance)->buffers[pid == 0 && sysconf(_SC_NPROCESSORS_CONF) > 1];
		struct entry entry = encode(device, event, pid, values);

		if (sim_tree_peek(sim, (*instance)->folder, enable) != '1' ||
		    sim_tree_peek(sim, (*instance)->folder, "tracing_on") != '1')
			continue;
		if (sim_tree_peek(sim, (*instance)->folder, "trace_clock") != 'm')
			entry.time_ns += LOCAL_CLOCK_LEAD_NS;
		if (pid)
			save_name(sim, pid);
		if (sim->events_to_lose || buffer->entries.count == MAX_ENTRIES) {
			buffer->has_missed = true;
			sim->events_to_lose -= sim->events_to_lose != 0;
		} else {
			sim_push(&buffer->entries, entry);
		}
	}
}
