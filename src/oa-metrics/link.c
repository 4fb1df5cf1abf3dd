#include "oa-metrics/link.h"

#include <errno.h>
#include <strings.h>

#include "oa-metrics/allowlist.h"
#include "oa-metrics/events.h"
#include "oa-metrics/uuid.h"
#include "util/nearest.h"

/* A counter of the set or of one of its bases, available or not. */
struct member {
	struct oa_counter counter;
	const char *name;
	const char *file;
	uint32_t line;
	bool is_linking;
	bool is_own;   /* of the set itself, not of a base */
	bool is_stale; /* later registers changed what it counts, so it is left out */
	uint8_t doubt; /* enum oa_reason: why it cannot be told whether the GPU has its unit */
};

#define CHAIN_COUNT 1024

struct linker {
	const struct oa_catalog *catalog;
	const struct oa_entry *entry;
	struct oa_set *set;
	struct oa_error *error;
	ARRAY_OF(struct member) members;
	/* Chains of nodes with one hash. A link is a node's index plus one. */
	uint16_t chain_heads[CHAIN_COUNT];
	ARRAY_OF(uint16_t) chain_links;
	const char *uuid; /* of the one set that gave registers, or "" if several did */
	unsigned int nesting, gathered;
	bool has_mux, has_stale, has_doubtful_registers;
};

/* The set that is being linked is what the user must mend, even if the fault shows in a base. */
static int
locate_error(const struct linker *linker, const struct member *member)
{
	const struct oa_entry *entry = linker->entry;
	struct oa_error *error = linker->error;

	oa_error_set(error, "%s:%u: %s: %s", member->file, member->line, member->name,
		     error->message);
	if (member->counter.tables != entry->tables)
		oa_error_set(error, "%s:%u: %s: in what it extends, %s",
			     oa_string(entry->tables, entry->def->file), entry->def->line,
			     entry->name, error->message);
	return -EINVAL;
}

#define fail_at(linker, member, ...)                                                               \
	(oa_error_set((linker)->error, __VA_ARGS__), locate_error(linker, member))

static int
link_code(struct linker *linker, const struct member *member, uint32_t code, bool variables_only,
	  uint32_t *result);

static int
add_node(struct linker *linker, const struct member *member, struct oa_node node, uint32_t *index)
{
	struct oa_set *set = linker->set;
	uint64_t key = ((node.bits * 31 + node.a) * 8191 + node.b) * 31 + node.opcode;
	uint16_t *head =
		&linker->chain_heads[(key * UINT64_C(0x9e3779b97f4a7c15) >> 40) % CHAIN_COUNT];

	for (uint16_t entry = *head; entry; entry = linker->chain_links.items[entry - 1]) {
		const struct oa_node *known = &set->nodes.items[entry - 1];
		if (known->opcode == node.opcode && known->a == node.a && known->b == node.b &&
		    known->bits == node.bits) {
			*index = entry - 1u;
			return 0;
		}
	}
	if (set->nodes.count == OA_SET_MAX_NODES)
		return fail_at(linker, member, "the set's equations have more than %d terms",
			       OA_SET_MAX_NODES);
	node.is_float = node.opcode == OA_OP_REAL || node.opcode >= OA_OP_FADD;
	if (!array_push(&set->nodes, node) || !array_push(&linker->chain_links, *head))
		return oa_fail_memory(linker->error);
	*head = set->nodes.count;
	*index = set->nodes.count - 1;
	return 0;
}

/* Adding zero turns a value into the counter's declared type, and passes on a doubt. */
static int
convert(struct linker *linker, const struct member *member, uint32_t *node)
{
	bool is_float = member->counter.def->is_float;
	struct oa_node sum = { .opcode = is_float ? OA_OP_FADD : OA_OP_UADD, .a = *node };

	if (linker->set->nodes.items[*node].is_float == is_float && !member->doubt)
		return 0;

	int ret = add_node(linker, member,
			   (struct oa_node){ .opcode = OA_OP_INTEGER, .a = member->doubt }, &sum.b);
	return ret ? ret : add_node(linker, member, sum, node);
}

static int
link_member(struct linker *linker, struct member *member)
{
	if (member->counter.node != OA_NO_NODE)
		return 0;
	if (member->is_linking)
		return fail_at(linker, member, "%s",
			       "its equation is cyclic: it depends on itself");
	if (linker->nesting == OA_SET_MAX_NESTING)
		return fail_at(linker, member, "counters name each other more than %d deep",
			       OA_SET_MAX_NESTING);

	uint32_t node;
	member->is_linking = true;
	linker->nesting++;
	int ret = link_code(linker, member, member->counter.def->equation, false, &node);
	linker->nesting--;
	if (!ret)
		ret = convert(linker, member, &node);
	if (!ret)
		member->counter.node = node;
	return ret;
}

static struct member *
find_member(struct linker *linker, const char *name)
{
	array_for_each(member, &linker->members) {
		if (strcasecmp(member->name, name) == 0)
			return member;
	}
	return NULL;
}

static struct member *
find_alias(struct linker *linker, const char *name)
{
	array_for_each(member, &linker->members) {
		if (oa_names_are_aliases(linker->catalog, name, member->name))
			return member;
	}
	return NULL;
}

static int
link_name(struct linker *linker, const struct member *user, const char *name, bool variables_only,
	  uint32_t *node)
{
	struct member *member = variables_only ? NULL : find_member(linker, name);
	struct oa_node constant = { .opcode = OA_OP_INTEGER };
	struct nearest nearest = { .wanted = name };

	int ret =
		member ? -ENOENT : oa_gpu_get_variable(&linker->catalog->gpu, name, &constant.bits);
	if (ret != -ENOENT) {
		constant.a = ret ? OA_UNKNOWN_TOPOLOGY : OA_KNOWN;
		return add_node(linker, user, constant, node);
	}
	if (!member && !variables_only)
		member = find_alias(linker, name);
	for (size_t i = 0; !member && !variables_only && i < linker->members.count; i++)
		pq_nearest_offer(&nearest, linker->members.items[i].name);
	if (!member)
		return fail_at(linker, user, "unknown variable $%s on %s%s", name,
			       linker->catalog->gpu.platform.name, pq_nearest_format(&nearest));

	if (member->is_stale)
		return fail_at(linker, user,
			       "$%s is gone on %s: this set reprograms a counter that it reads",
			       name, linker->catalog->gpu.platform.name);

	ret = link_member(linker, member);
	*node = member->counter.node;
	return ret;
}

enum oa_media_unit
oa_set_get_media_unit(const struct oa_set *set, const struct oa_generation *generation)
{
	/* The first of each unit's MPES registers, which take 64 bytes (xe_oa.c). */
	static const uint32_t selectors[] = {
		[OA_MEDIA_SAG] = 0x393200, [OA_MEDIA_SCMI0] = 0x394200, [OA_MEDIA_SCMI1] = 0x394a00
	};
	unsigned int units = 0;

	if (generation->stream_format != &oa_format_pec64)
		return OA_MEDIA_ANY;
	for (size_t kind = 0; kind < OA_REGISTER_KINDS; kind++) {
		array_for_each(write, &set->registers[kind]) {
			for (size_t unit = OA_MEDIA_SAG; unit < ARRAY_SIZE(selectors); unit++)
				units |= (write->address - selectors[unit] < 64) << unit;
		}
	}
	return __builtin_popcount(units) == 1 ? __builtin_ctz(units) : OA_MEDIA_ANY;
}

static int
link_read(struct linker *linker, const struct member *member, uint32_t instruction,
	  struct oa_node *node)
{
	const struct oa_gpu *gpu = &linker->catalog->gpu;
	unsigned int raw = oa_read_get_raw(instruction);
	bool is_pec = instruction & OA_READ_PEC;

	node->a = raw;
	if (raw < OA_RAW_A || raw >= OA_RAW_B || !gpu->platform.generation ||
	    is_pec == (gpu->platform.generation->stream_format == &oa_format_pec64))
		return 0;
	if (!is_pec && oa_gpu_get_format(gpu, linker->set->format)->is_media) {
		/* A stream reads one unit, which is not all that a set for several means. */
		if (oa_set_get_media_unit(linker->set, gpu->platform.generation) == OA_MEDIA_ANY)
			*node = (struct oa_node){ .opcode = OA_OP_INTEGER,
						  .a = OA_UNKNOWN_TOPOLOGY };
		return 0;
	}
	return fail_at(linker, member, "%s has no %s %u; its counters are in bank %s",
		       gpu->platform.name, is_pec ? "PEC" : "A", raw - OA_RAW_A,
		       is_pec ? "A" : "PEC");
}

static int
link_code(struct linker *linker, const struct member *member, uint32_t code, bool variables_only,
	  uint32_t *result)
{
	const struct oa_list *words = oa_list(member->counter.tables, code);
	uint32_t stack[OA_EQUATION_MAX_DEPTH] = { 0 };
	unsigned int depth = 0;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < words->count; i++) {
		struct oa_node node = { .opcode = words->items[i] & 0xff };

		if (node.opcode == OA_OP_NAME) {
			const char *name = oa_string(member->counter.tables, words->items[++i]);

			ret = link_name(linker, member, name, variables_only, &stack[depth++]);
			continue;
		}
		if (node.opcode == OA_OP_READ) {
			if (variables_only)
				return fail_at(linker, member, "%s",
					       "availability cannot READ a counter");
			ret = link_read(linker, member, words->items[i], &node);
			if (ret)
				return ret;
		} else if (node.opcode < OA_OP_READ) {
			node.bits = words->items[i + 1] | (uint64_t)words->items[i + 2] << 32;
			i += 2;
		} else if (depth >= 2) { /* the compiler saw to that */
			node.b = stack[--depth];
			node.a = stack[--depth];
		}
		ret = add_node(linker, member, node, &stack[depth++]);
	}
	*result = stack[0];
	return ret;
}

/*
 * Decided before any counter is linked, while no node reads a raw counter. If it cannot be, the
 * answer is no, and *doubt says why.
 */
static int
is_available(struct linker *linker, const struct member *member, uint32_t code, bool *available,
	     uint8_t *doubt)
{
	struct oa_set *set = linker->set;
	uint32_t node;

	*available = true;
	*doubt = OA_KNOWN;
	if (!code)
		return 0;

	int ret = link_code(linker, member, code, true, &node);
	if (ret || linker->catalog->gpu.is_generic)
		return ret;

	struct oa_number *numbers = calloc(set->nodes.count, sizeof(*numbers));
	if (!numbers)
		return oa_fail_memory(linker->error);
	oa_nodes_evaluate(set->nodes.items, set->nodes.count, NULL, numbers);
	*available = oa_number_to_value(&set->nodes.items[node], &numbers[node]).real != 0;
	if (numbers[node].reason == OA_UNKNOWN_TOPOLOGY)
		*doubt = OA_UNKNOWN_TOPOLOGY;
	free(numbers);
	return 0;
}

/* Whether @code reads a @changed raw counter or, if that is NULL, names a stale counter. */
static bool
is_affected(struct linker *linker, const struct oa_tables *tables, uint32_t code,
	    const bool *changed)
{
	const struct oa_list *words = oa_list(tables, code);

	for (uint32_t i = 0; i < words->count; i++) {
		uint32_t opcode = words->items[i] & 0xff;

		if (opcode == OA_OP_READ && changed && changed[oa_read_get_raw(words->items[i])])
			return true;
		if (opcode == OA_OP_NAME && !changed) {
			const char *name = oa_string(tables, words->items[i + 1]);
			const struct member *named = find_member(linker, name);

			named = named ? named : find_alias(linker, name);
			if (named && named->is_stale)
				return true;
		}
		i += opcode == OA_OP_NAME ? 1 : opcode < OA_OP_READ ? 2 : 0;
	}
	return false;
}

/* Returns whether it found any. The set's own counters get an error when they are linked. */
static bool
mark_stale(struct linker *linker, const bool *changed)
{
	bool found = false;

	array_for_each(member, &linker->members) {
		const struct oa_counter *counter = &member->counter;

		if (!member->is_stale && !member->is_own &&
		    (is_affected(linker, counter->tables, counter->def->equation, changed) ||
		     is_affected(linker, counter->tables, counter->def->max_equation, changed)))
			member->is_stale = found = true;
	}
	linker->has_stale |= found;
	return found;
}

static int
check_registers(struct linker *linker, const struct oa_entry *entry,
		const struct oa_config_def *config, struct member place)
{
	const struct oa_list *registers = oa_list(entry->tables, config->registers);

	for (uint32_t i = 0; i < registers->count; i++) {
		const struct oa_register *write = oa_record(entry->tables, registers->items[i]);

		if (!oa_register_check(&linker->catalog->gpu.platform, config->kind, write->address,
				       linker->error))
			continue;
		place.line +=
			config->line + oa_list(entry->tables, config->register_lines)->items[i];
		return fail_at(linker, &place, "%s", linker->error->message);
	}
	return 0;
}

static int
gather_events(struct linker *linker, const struct oa_entry *entry, struct member place)
{
	const struct oa_platform *platform = &linker->catalog->gpu.platform;
	const struct oa_list *events = oa_list(entry->tables, entry->def->events);

	for (uint32_t i = 0; i < events->count; i++) {
		const struct oa_event_def *event = oa_record(entry->tables, events->items[i]);

		int ret = oa_event_program(platform->generation, event, linker->set);
		place.line = event->line;
		if (ret == -ENOTSUP)
			return fail_at(linker, &place,
				       "%s has no B counters for an <event>; leave it out of "
				       "chipset, or write its registers",
				       platform->name);
		if (ret)
			return oa_fail_memory(linker->error);
		linker->uuid = "";
	}
	return 0;
}

static int
gather_registers(struct linker *linker, const struct oa_entry *entry, const struct member *place)
{
	const struct oa_list *configs = oa_list(entry->tables, entry->def->configs);

	if (configs->count)
		linker->uuid = linker->uuid || !entry->tables->has_intel_sets
				       ? ""
				       : oa_string(entry->tables, entry->def->uuid);
	for (uint32_t i = 0; i < configs->count; i++) {
		const struct oa_config_def *config = oa_record(entry->tables, configs->items[i]);
		const struct oa_list *registers = oa_list(entry->tables, config->registers);
		bool available;
		uint8_t doubt;

		int ret = is_available(linker, place, config->availability, &available, &doubt);
		if (!ret && !entry->tables->has_intel_sets)
			ret = check_registers(linker, entry, config, *place);
		if (ret)
			return ret;
		linker->has_doubtful_registers |= doubt && registers->count;
		linker->has_mux |= config->kind == OA_REGISTERS_MUX && registers->count;
		for (uint32_t j = 0; available && j < registers->count; j++) {
			const struct oa_register *write =
				oa_record(entry->tables, registers->items[j]);

			if (!array_push(&linker->set->registers[config->kind], *write))
				return oa_fail_memory(linker->error);
		}
	}
	return 0;
}

static int
gather_programming(struct linker *linker, const struct oa_entry *entry, const struct member *place)
{
	size_t earlier[OA_REGISTER_KINDS];
	bool changed[OA_RAW_COUNT] = { false };

	for (size_t kind = 0; kind < OA_REGISTER_KINDS; kind++)
		earlier[kind] = linker->set->registers[kind].count;

	int ret = gather_registers(linker, entry, place);
	if (!ret)
		ret = gather_events(linker, entry, *place);
	if (ret || !linker->members.count)
		return ret;
	oa_find_reprogrammed(linker->catalog->gpu.platform.generation, linker->set, earlier,
			     changed);
	mark_stale(linker, changed);
	return 0;
}

/* A counter replaces a base's counter of the same name. */
static int
gather_counters(struct linker *linker, const struct oa_entry *entry, const struct member *place)
{
	const struct oa_list *counters = oa_list(entry->tables, entry->def->counters);
	const struct oa_list *lines = oa_list(entry->tables, entry->def->counter_lines);
	size_t inherited = linker->members.count;

	for (uint32_t i = 0; i < counters->count; i++) {
		const struct oa_counter_def *def = oa_record(entry->tables, counters->items[i]);
		struct member member = {
			.counter = { entry->tables, def, OA_NO_NODE, OA_NO_NODE },
			.name = oa_string(entry->tables, def->name),
			.file = place->file,
			.line = entry->def->line + lines->items[i],
			.is_own = entry == linker->entry,
		};
		struct member *same = find_member(linker, member.name);

		if (same && (size_t)(same - linker->members.items) >= inherited)
			return fail_at(linker, &member,
				       "the set has this counter already, at line %u", same->line);
		if (same)
			*same = member;
		else if (linker->members.count == OA_SET_MAX_COUNTERS)
			return fail_at(linker, place, "more than %d counters", OA_SET_MAX_COUNTERS);
		else if (!array_push(&linker->members, member))
			return oa_fail_memory(linker->error);
	}
	return 0;
}

/* A build may have them for some platforms only. */
static bool
has_intel_sets(const struct oa_catalog *catalog)
{
	array_for_each(entry, &catalog->entries) {
		if (entry->tables->has_intel_sets && entry->def->uuid)
			return true;
	}
	return !catalog->gpu.platform.generation;
}

static int
fail_unknown_base(struct linker *linker, const struct member *place, const char *name)
{
	struct nearest nearest = { .wanted = name };

	array_for_each(entry, &linker->catalog->entries)
		pq_nearest_offer(&nearest, entry->name);
	return fail_at(linker, place, "it extends %s, but no earlier set on %s has that name%s",
		       name, linker->catalog->gpu.platform.name,
		       has_intel_sets(linker->catalog)
			       ? pq_nearest_format(&nearest)
			       : "; this build lacks Intel's sets, see -Dmesa-source");
}

static struct member
place_of(const struct oa_entry *entry)
{
	return (struct member){
		.counter.tables = entry->tables,
		.name = entry->name,
		.file = oa_string(entry->tables, entry->def->file),
		.line = entry->def->line,
	};
}

/* Bases come first. They are earlier in the catalog, so sets cannot form a cycle. */
static int
gather(struct linker *linker, const struct oa_entry *entry)
{
	const struct oa_catalog *catalog = linker->catalog;
	const char *bases = oa_string(entry->tables, entry->def->extends);
	const struct member place = place_of(entry);
	int ret = 0;

	if (++linker->gathered > OA_SET_MAX_NESTING) {
		const struct member outermost = place_of(linker->entry);

		return fail_at(linker, &outermost,
			       "with its bases, and theirs, it is made of more than %d sets",
			       OA_SET_MAX_NESTING);
	}
	for (bases += strspn(bases, " "); !ret && *bases; bases += strspn(bases, " ")) {
		size_t length = strcspn(bases, " ");
		char name[128];

		snprintf(name, sizeof(name), "%.*s", (int)MIN(length, sizeof(name)), bases);
		bases += length;

		const struct oa_entry *base =
			oa_catalog_find(catalog, entry - catalog->entries.items, name);
		ret = base ? gather(linker, base) : fail_unknown_base(linker, &place, name);
	}
	if (entry->def->format)
		linker->set->format = oa_string(entry->tables, entry->def->format);
	if (!ret)
		ret = gather_programming(linker, entry, &place);
	return ret ? ret : gather_counters(linker, entry, &place);
}

static int
link_counters(struct linker *linker)
{
	struct oa_set *set = linker->set;
	size_t count = linker->members.count;
	bool available[OA_SET_MAX_COUNTERS] = { false };
	int ret = 0;

	while (linker->has_stale && mark_stale(linker, NULL))
		continue;
	for (size_t i = 0; !ret && i < count; i++) {
		struct member *member = &linker->members.items[i];

		if (!member->is_stale)
			ret = is_available(linker, member, member->counter.def->availability,
					   &available[i], &member->doubt);
		available[i] |= member->doubt;
	}
	memset(linker->chain_heads, 0, sizeof(linker->chain_heads));
	set->nodes.count = linker->chain_links.count = 0;

	for (size_t i = 0; !ret && i < count; i++)
		ret = available[i] ? link_member(linker, &linker->members.items[i]) : 0;
	set->value_node_count = set->nodes.count;

	for (size_t i = 0; !ret && i < count; i++) {
		struct oa_counter *counter = &linker->members.items[i].counter;

		if (!available[i])
			continue;
		if (counter->def->max_equation)
			ret = link_code(linker, &linker->members.items[i],
					counter->def->max_equation, false, &counter->max_node);
		if (!ret && !array_push(&set->counters, *counter))
			ret = oa_fail_memory(linker->error);
	}
	return ret;
}

void
oa_set_summarize(struct oa_set *set)
{
	for (size_t i = 0; i < set->value_node_count; i++) {
		const struct oa_node *node = &set->nodes.items[i];

		if (node->opcode != OA_OP_READ)
			continue;
		set->reads[node->a] = true;
		set->reads_registers |= node->a >= OA_RAW_PERFCNT;
	}

	size_t busy = SIZE_MAX, active = SIZE_MAX;
	for (size_t i = 0; i < set->counters.count; i++) {
		struct oa_counter *counter = &set->counters.items[i];
		const char *name = oa_string(counter->tables, counter->def->name);

		counter->is_percent =
			strcmp(oa_string(counter->tables, counter->def->unit), "percent") == 0;
		if (counter->is_percent && oa_words_include("GpuBusy GPU_BUSY", name))
			busy = i;
		else if (counter->is_percent &&
			 oa_words_include("EuActive XveActive XVE_ACTIVE", name))
			active = i;
	}
	if (busy != SIZE_MAX && active != SIZE_MAX) {
		set->busy = busy;
		set->active = active;
	}
}

int
oa_set_link(const struct oa_catalog *catalog, const struct oa_entry *entry, struct oa_set *set,
	    struct oa_error *error)
{
	struct linker linker = { .catalog = catalog, .entry = entry, .set = set, .error = error };

	*set = (struct oa_set){ .format = "" };

	int ret = gather(&linker, entry);
	if (!ret)
		ret = link_counters(&linker);
	free(linker.chain_links.items);
	free(linker.members.items);
	if (ret) {
		oa_set_release(set);
		return ret;
	}

	oa_set_summarize(set);
	set->lacks_routing = linker.has_doubtful_registers ||
			     (linker.has_mux && !set->registers[OA_REGISTERS_MUX].count);
	if (linker.uuid && *linker.uuid)
		snprintf(set->uuid, sizeof(set->uuid), "%s", linker.uuid);
	else if (linker.uuid)
		oa_set_derive_uuid(set);
	return 0;
}

void
oa_set_release(struct oa_set *set)
{
	free(set->counters.items);
	free(set->nodes.items);
	for (size_t kind = 0; kind < OA_REGISTER_KINDS; kind++)
		free(set->registers[kind].items);
}
