#include "recorder/stacks/table.h"

#include <fnmatch.h>
#include <pthread.h>
#include <unistd.h>

#include "perfquery/recording/stack-records.h"
#include "recorder/stacks/perf-map.h"
#include "recorder/stacks/symbols.h"

#define MOST_LOCATIONS 1024

/* A file of code; or all the generated code of one process. */
struct module {
	char *path; /* NULL for the latter */
	int fd;	    /* held from the first use on, since the file may be rebuilt; or -1 */
	pid_t pid;
	bool is_loaded;
	struct symbols *symbols;
	struct perf_map perf_map;
};

struct place {
	struct module *module;
	uint64_t offset; /* in the file, or the address of generated code */
};

struct pending_stack {
	uint64_t id;
	uint32_t flags, count;
	struct place places[];
};

/* What lies at one address: locations with ids in a row, the innermost first. */
struct resolved {
	uint32_t first, count;
	char function[]; /* the outermost */
};

struct tail_calls {
	size_t count;
	struct tail_call calls[SYMBOLS_MAX_TAIL_CALLS];
};

struct stack_table {
	pthread_mutex_t lock;
	time_t start_time;
	struct id_map modules, known;
	ARRAY_OF(struct pending_stack *) pending;

	struct id_map texts, resolved, tail_calls;
	uint32_t location_count;
	stack_record_sink sink;
	void *user;
	int error;
	struct source_frame frames[SYMBOLS_MAX_INLINED];
};

struct stack_table *
stack_table_create(void)
{
	struct stack_table *table = calloc(1, sizeof(*table));

	if (table) {
		pthread_mutex_init(&table->lock, NULL);
		table->start_time = time(NULL) - 1;
	}
	return table;
}

static void
unload_module(struct module *module)
{
	symbols_close(module->symbols);
	perf_map_clear(&module->perf_map);
	module->symbols = NULL;
	module->is_loaded = false;
}

static void
destroy_module(void *data)
{
	struct module *module = data;

	unload_module(module);
	if (module->fd >= 0)
		close(module->fd);
	free(module->path);
	free(module);
}

void
stack_table_destroy(struct stack_table *table)
{
	if (!table)
		return;
	array_for_each(stack, &table->pending)
		free(*stack);
	free(table->pending.items);
	id_map_destroy_all(&table->modules, destroy_module);
	id_map_destroy_all(&table->resolved, free);
	id_map_destroy_all(&table->tail_calls, free);
	id_map_clear(&table->known);
	id_map_clear(&table->texts);
	free(table);
}

/* @mapping is NULL for generated code. */
static struct module *
obtain_module(struct stack_table *table, const struct maps *maps, const struct mapping *mapping)
{
	uint64_t key = mapping ? hash_bytes(mapping->inode, mapping->path, strlen(mapping->path))
			       : (uint64_t)maps->pid;
	struct module *module = id_map_get_pointer(&table->modules, key);

	if (!module && (module = id_map_obtain(&table->modules, key, sizeof(*module))))
		*module =
			(struct module){ mapping ? strdup(mapping->path) : NULL,
					 mapping ? maps_open_file(maps, mapping) : -1, maps->pid };
	return module;
}

static struct place
find_place(struct stack_table *table, struct maps *maps, uint64_t address)
{
	struct mapping *mapping = maps_find(maps, address);

	if (!mapping || !*mapping->path)
		return (struct place){ obtain_module(table, maps, NULL), address };
	if (!mapping->module)
		mapping->module = obtain_module(table, maps, mapping);
	return (struct place){ mapping->module, address - mapping->start + mapping->file_offset };
}

uint64_t
stack_table_add(struct stack_table *table, struct maps *maps, const uint64_t *addresses,
		size_t count, uint32_t flags, uint64_t id)
{
	struct pending_stack *stack = malloc(sizeof(*stack) + count * sizeof(struct place));
	uint64_t hash = hash_u64(0, flags);
	bool ok = stack;

	pthread_mutex_lock(&table->lock);
	for (size_t i = 0; ok && i < count; i++) {
		stack->places[i] = find_place(table, maps, addresses[i]);
		ok = stack->places[i].module;
		hash = hash_u64(hash_u64(hash, (uintptr_t)stack->places[i].module),
				stack->places[i].offset);
	}
	id = id ? id : hash | 1;
	if (ok && !id_map_get(&table->known, id)) {
		*stack = (struct pending_stack){ id, flags, (uint32_t)count };
		ok = id_map_set(&table->known, id, true) && array_push(&table->pending, stack);
		stack = ok ? NULL : stack;
	}
	pthread_mutex_unlock(&table->lock);
	free(stack);
	return ok ? id : 0;
}

static void
give(struct stack_table *table, uint32_t type, const void *payload, size_t size_bytes)
{
	if (!table->error)
		table->error = table->sink(table->user, type, payload, ALIGN_UP(size_bytes, 8));
}

static void *
check_memory(struct stack_table *table, void *memory)
{
	if (!memory && !table->error)
		table->error = -ENOMEM;
	return memory;
}

/* Gives its id. */
static uint32_t
write_text(struct stack_table *table, const char *text)
{
	size_t length = text ? strnlen(text, PATH_MAX) : 0;
	uint64_t key = hash_bytes(0, text, length);
	uint32_t id = (uint32_t)id_map_get(&table->texts, key);

	if (id || !length)
		return id;

	size_t size_bytes = sizeof(struct pq_stack_text_record) + length + 1;
	struct pq_stack_text_record *record = check_memory(table, calloc(1, size_bytes + 8));
	if (record && id_map_set(&table->texts, key, table->texts.count + 1)) {
		id = record->id = (uint32_t)table->texts.count;
		memcpy(record->text, text, length);
		give(table, PQ_RECORD_STACK_TEXT, record, size_bytes);
	}
	free(record);
	return id;
}

static uint32_t
write_path(struct stack_table *table, const struct source_frame *frame)
{
	char path[PATH_MAX];

	if (!frame->file || *frame->file == '/' || !frame->folder || *frame->folder != '/')
		return write_text(table, frame->file);
	snprintf(path, sizeof(path), "%s/%s", frame->folder, frame->file);
	return write_text(table, path);
}

/* Their debug files take long to unpack, and nobody looks for a fault in their lines. */
static bool
wants_lines(const char *path)
{
	static const char *const others[] = { "libc.so*",   "libm.so*",	     "ld-*.so*",
					      "libstdc++*", "libperfquery*", "lib*san.so*" };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (fnmatch(others[i], basename(path), 0) == 0)
			return false;
	}
	return true;
}

static uint64_t
get_address(const struct stack_table *table, struct place place)
{
	struct module *module = place.module;

	if (!module->is_loaded && !module->path)
		perf_map_read(&module->perf_map, module->pid, table->start_time);
	else if (!module->is_loaded && module->fd >= 0)
		module->symbols = symbols_open(module->path, module->fd, wants_lines(module->path));
	module->is_loaded = true;
	return module->symbols ? symbols_get_address(module->symbols, place.offset) : place.offset;
}

static size_t
look_up(struct stack_table *table, const struct module *module, uint64_t address, bool is_vague)
{
	struct source_frame *frames = table->frames;

	if (!module->symbols) {
		const char *name = perf_map_find(&module->perf_map, address);

		*frames = (struct source_frame){ "" };
		snprintf(frames->function, sizeof(frames->function), "%s", name ? name : "");
		return 1;
	}

	size_t count = symbols_look_up(module->symbols, address, frames);
	if (!is_vague)
		return count;
	memmove(frames, frames + count - 1, sizeof(*frames));
	frames->file = NULL;
	return 1;
}

static const struct resolved *
resolve(struct stack_table *table, const struct module *module, uint64_t address, bool is_vague)
{
	uint64_t key = hash_u64(hash_u64(0, (uintptr_t)module + is_vague), address);
	struct resolved *resolved = id_map_get_pointer(&table->resolved, key);

	if (resolved)
		return resolved;

	size_t count = look_up(table, module, address, is_vague);
	const char *function = table->frames[count - 1].function;
	resolved = id_map_obtain(&table->resolved, key, sizeof(*resolved) + strlen(function) + 1);
	if (!check_memory(table, resolved))
		return NULL;
	*resolved = (struct resolved){ table->location_count + 1, (uint32_t)count };
	memcpy(resolved->function, function, strlen(function));
	for (const struct source_frame *frame = table->frames; count--; frame++) {
		struct pq_stack_location_record record = { ++table->location_count,
							   count ? PQ_LOCATION_INLINED : 0,
							   .offset = address };

		record.module = write_text(table, module->path);
		record.function = write_text(table, frame->function);
		record.file = write_path(table, frame);
		record.line = record.file ? frame->line : 0;
		give(table, PQ_RECORD_STACK_LOCATION, &record, sizeof(record));
	}
	return resolved;
}

static void
add_locations(struct pq_stack_record *record, const struct resolved *resolved)
{
	for (uint32_t i = 0; resolved && i < resolved->count; i++) {
		if (record->count < MOST_LOCATIONS)
			record->locations[record->count++] = resolved->first + i;
		else
			record->flags |= PQ_STACK_TRUNCATED;
	}
}

/* Those between a call and @inner, which is NULL for a function of the graphics API. */
static void
add_tail_calls(struct stack_table *table, struct pq_stack_record *record, struct place call,
	       const struct place *inner, const char *inner_name)
{
	uint64_t address = get_address(table, call);
	uint64_t key = hash_bytes(hash_u64(hash_u64(0, (uintptr_t)call.module), address),
				  inner_name, strlen(inner_name));
	struct tail_calls *found = id_map_get_pointer(&table->tail_calls, key);

	if (!found && call.module->symbols &&
	    (found = id_map_obtain(&table->tail_calls, key, sizeof(*found))))
		found->count = symbols_find_tail_calls(call.module->symbols, address, inner_name,
						       inner && inner->module == call.module
							       ? get_address(table, *inner)
							       : SYMBOLS_NO_ADDRESS,
						       found->calls);
	for (size_t i = found ? found->count : 0; i--;)
		add_locations(record, resolve(table, call.module, found->calls[i].address,
					      found->calls[i].is_vague));
}

static void
write_stack(struct stack_table *table, const struct pending_stack *stack,
	    struct pq_stack_record *record)
{
	const char *inner_name = "";

	*record = (struct pq_stack_record){ stack->id, stack->flags };
	for (const struct place *place = stack->places; place < stack->places + stack->count;
	     place++) {
		const struct place *inner = place > stack->places ? place - 1 : NULL;

		if (inner || (stack->flags & PQ_STACK_OF_CALL))
			add_tail_calls(table, record, *place, inner, inner_name);

		const struct resolved *resolved =
			resolve(table, place->module, get_address(table, *place), false);
		add_locations(record, resolved);
		inner_name = resolved ? resolved->function : "";
	}
	record->locations[record->count] = 0;
	give(table, PQ_RECORD_STACK, record, sizeof(*record) + record->count * sizeof(uint32_t));
}

int
stack_table_write(struct stack_table *table, stack_record_sink sink, void *user)
{
	struct pq_stack_record *record =
		malloc(sizeof(*record) + (MOST_LOCATIONS + 1) * sizeof(uint32_t));
	struct module *module;

	if (!record)
		return -ENOMEM;
	pthread_mutex_lock(&table->lock);
	table->sink = sink;
	table->user = user;
	array_for_each(stack, &table->pending) {
		write_stack(table, *stack, record);
		free(*stack);
	}
	table->pending.count = 0;
	for (size_t at = 0; (module = id_map_next_pointer(&table->modules, &at));)
		unload_module(module);
	pthread_mutex_unlock(&table->lock);
	free(record);
	return table->error;
}
