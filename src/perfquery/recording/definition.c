#include "perfquery/recording/definition.h"

/* Recordings keep these numbers for good. */
_Static_assert(OA_OP_UADD == 4 && OA_OP_FADD == 21 && OA_OP_FMAX == 26, "opcodes");
_Static_assert(OA_RAW_B == 66 && OA_RAW_STAT == 84 && OA_RAW_COUNT <= 128, "raw counters");
_Static_assert(OA_MAY_HAVE_WRAPPED == 4 && OA_NOT_MEASURED == 8 && OA_UNKNOWN_TOPOLOGY == 9,
	       "reasons");

/* Nodes, counters and the text follow. Strings are offsets into the text. */
struct stored_set {
	uint64_t id;
	uint64_t timestamp_hz, min_frequency_hz, max_frequency_hz;
	uint32_t pci_id, revision, eu_count, eu_count_in_first_four_slices;
	uint32_t compute_engine_count, copy_engine_count, l3_bank_count, lacks_routing;
	uint32_t subslice_masks[16];
	uint32_t platform, name, title, uuid;
	uint32_t node_count, value_node_count, counter_count, text_bytes;
};

struct stored_node {
	uint32_t opcode;
	uint16_t a, b;
	uint64_t bits;
};

struct stored_counter {
	uint32_t name, title, description, unit, group, equation;
	uint32_t node, max_node, is_float, semantic;
};

/* A value for each bit of `present` follows, then a reason for each. */
struct stored_totals {
	uint64_t set_id;
	uint32_t flags;
	uint8_t present[16];
	uint32_t pad;
};

_Static_assert(sizeof(struct stored_totals) + ALIGN_UP(OA_RAW_COUNT * 9, 8) <= PQ_TOTALS_MAX_BYTES,
	       "");

struct text {
	ARRAY_OF(char) bytes;
	bool failed;
};

static uint32_t
add_text(struct text *text, const char *string)
{
	size_t offset = text->bytes.count, size = strlen(string) + 1;

	if (!array_reserve(&text->bytes, size)) {
		text->failed = true;
		return 0;
	}
	memcpy(text->bytes.items + offset, string, size);
	text->bytes.count += size;
	return (uint32_t)offset;
}

static void
store_set(const struct pq_metric_set *set, struct stored_set *to, struct text *text)
{
	const struct oa_gpu *gpu = &set->catalog->sources.gpu;

	*to = (struct stored_set){
		.timestamp_hz = gpu->timestamp_hz,
		.min_frequency_hz = gpu->min_frequency_hz,
		.max_frequency_hz = gpu->max_frequency_hz,
		.pci_id = gpu->pci_id,
		.revision = gpu->revision,
		.eu_count = gpu->eu_count,
		.eu_count_in_first_four_slices = gpu->eu_count_in_first_four_slices,
		.compute_engine_count = gpu->compute_engine_count,
		.copy_engine_count = gpu->copy_engine_count,
		.l3_bank_count = gpu->l3_bank_count,
		.lacks_routing = set->linked.lacks_routing,
		.node_count = set->linked.nodes.count,
		.value_node_count = set->linked.value_node_count,
		.counter_count = set->info.counter_count,
	};
	memcpy(to->subslice_masks, gpu->subslice_masks, sizeof(to->subslice_masks));
	to->platform = add_text(text, gpu->platform.name);
	to->name = add_text(text, set->info.name);
	to->title = add_text(text, set->info.title);
	to->uuid = add_text(text, set->info.uuid);
}

static void
store_counter(const struct pq_metric_set *set, size_t index, struct stored_counter *to,
	      struct text *text)
{
	const struct pq_counter *counter = &set->counters[index];

	to->name = add_text(text, counter->name);
	to->title = add_text(text, counter->title);
	to->description = add_text(text, counter->description);
	to->unit = add_text(text, counter->unit);
	to->group = add_text(text, counter->group);
	to->equation = add_text(text, counter->equation);
	to->node = set->linked.counters.items[index].node;
	to->max_node = set->linked.counters.items[index].max_node;
	to->is_float = counter->type == PQ_COUNTER_DOUBLE;
	to->semantic = counter->semantic;
}

static size_t
text_offset(size_t node_count, size_t counter_count)
{
	return sizeof(struct stored_set) + node_count * sizeof(struct stored_node) +
	       counter_count * sizeof(struct stored_counter);
}

/* FNV-1a, never 0. */
static uint64_t
hash(const uint8_t *bytes, size_t size_bytes)
{
	uint64_t sum = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < size_bytes; i++)
		sum = (sum ^ bytes[i]) * UINT64_C(0x100000001b3);
	return sum | 1;
}

void *
pq_definition_encode(const struct pq_metric_set *set, size_t *size_bytes)
{
	size_t offset = text_offset(set->linked.nodes.count, set->info.counter_count);
	struct stored_set *stored = calloc(1, offset);
	struct text text = { 0 };

	if (!stored)
		return NULL;
	store_set(set, stored, &text);

	struct stored_node *nodes = (struct stored_node *)(stored + 1);
	array_for_each(node, &set->linked.nodes)
		*nodes++ = (struct stored_node){ node->opcode, node->a, node->b, node->bits };
	for (size_t i = 0; i < set->info.counter_count; i++)
		store_counter(set, i, (struct stored_counter *)nodes + i, &text);
	stored->text_bytes = text.bytes.count;
	*size_bytes = offset + text.bytes.count;

	struct stored_set *whole = text.failed ? NULL : realloc(stored, *size_bytes);
	if (whole) {
		memcpy((char *)whole + offset, text.bytes.items, text.bytes.count);
		whole->id = hash((uint8_t *)whole, *size_bytes);
	} else {
		free(stored);
	}
	free(text.bytes.items);
	return whole;
}

static bool
is_valid_node(const struct stored_node *node, size_t index)
{
	if (node->opcode == OA_OP_READ)
		return node->a < OA_RAW_COUNT;
	if (node->opcode < OA_OP_READ)
		return node->a == OA_KNOWN || node->a == OA_UNKNOWN_TOPOLOGY;
	return node->opcode >= OA_OP_UADD && node->opcode <= OA_OP_FMAX && node->a < index &&
	       node->b < index;
}

static bool
is_valid_counter(const struct stored_set *set, const struct stored_counter *counter)
{
	return MAX(MAX(counter->name, counter->title), counter->description) < set->text_bytes &&
	       MAX(MAX(counter->unit, counter->group), counter->equation) < set->text_bytes &&
	       counter->node < set->value_node_count &&
	       (counter->max_node < set->node_count || counter->max_node == OA_NO_NODE) &&
	       counter->semantic <= PQ_SEMANTIC_TIMESTAMP;
}

static bool
is_valid(const struct stored_set *set, size_t size_bytes)
{
	if (size_bytes < sizeof(*set) || set->node_count > OA_SET_MAX_NODES ||
	    set->counter_count > OA_SET_MAX_COUNTERS || set->value_node_count > set->node_count ||
	    (uint64_t)text_offset(set->node_count, set->counter_count) + set->text_bytes !=
		    size_bytes ||
	    MAX(MAX(set->platform, set->name), MAX(set->title, set->uuid)) >= set->text_bytes ||
	    ((const char *)set)[size_bytes - 1] || set->timestamp_hz > NS_PER_S ||
	    set->max_frequency_hz > 10 * NS_PER_S || set->eu_count > UINT16_MAX)
		return false;

	const struct stored_node *nodes = (const void *)(set + 1);
	const struct stored_counter *counters = (const void *)(nodes + set->node_count);
	for (size_t i = 0; i < set->node_count; i++) {
		if (!is_valid_node(&nodes[i], i))
			return false;
	}
	for (size_t i = 0; i < set->counter_count; i++) {
		if (!is_valid_counter(set, &counters[i]))
			return false;
	}
	return true;
}

/* Totals from a platform that this build does not know still evaluate. */
static int
load_catalog(struct pq_context *context, const struct stored_set *stored, const char *text,
	     struct pq_catalog **out)
{
	struct oa_gpu gpu = {
		.pci_id = stored->pci_id,
		.revision = stored->revision,
		.eu_count = stored->eu_count,
		.eu_count_in_first_four_slices = stored->eu_count_in_first_four_slices,
		.compute_engine_count = stored->compute_engine_count,
		.copy_engine_count = stored->copy_engine_count,
		.l3_bank_count = stored->l3_bank_count,
		.timestamp_hz = stored->timestamp_hz,
		.min_frequency_hz = stored->min_frequency_hz,
		.max_frequency_hz = stored->max_frequency_hz,
	};

	memcpy(gpu.subslice_masks, stored->subslice_masks, sizeof(stored->subslice_masks));
	if (!oa_platform_by_name(&oa_builtin_tables, text + stored->platform, &gpu.platform)) {
		oa_platform_by_name(&oa_builtin_tables, "portable", &gpu.platform);
		gpu.platform.name = gpu.platform.title = text + stored->platform;
	}
	return pq_catalog_create(context, &gpu, out);
}

static void
load_counter(struct pq_definition *definition, const struct stored_counter *stored, size_t index)
{
	const char *text = definition->tables.strings;

	definition->defs[index] = (struct oa_counter_def){
		stored->name,
		stored->title,
		stored->description,
		stored->unit,
		stored->group,
		stored->equation,
		.is_float = stored->is_float != 0,
		.semantic = stored->semantic,
	};
	definition->set->linked.counters.items[index] = (struct oa_counter){
		.tables = &definition->tables,
		.def = &definition->defs[index],
		.node = stored->node,
		.max_node = stored->max_node,
	};
	definition->set->counters[index] = (struct pq_counter){
		.name = text + stored->name,
		.title = text + stored->title,
		.description = text + stored->description,
		.unit = text + stored->unit,
		.group = text + stored->group,
		.equation = text + stored->equation,
		.type = stored->is_float ? PQ_COUNTER_DOUBLE : PQ_COUNTER_UINT64,
		.semantic = (enum pq_counter_semantic)stored->semantic,
	};
}

static int
load(struct pq_context *context, const struct stored_set *stored, struct pq_definition *definition)
{
	const struct stored_node *nodes = (const void *)(stored + 1);
	const struct stored_counter *counters = (const void *)(nodes + stored->node_count);
	struct pq_metric_set *set =
		calloc(1, sizeof(*set) + stored->counter_count * sizeof(set->counters[0]));
	char *text = malloc(stored->text_bytes);

	definition->id = stored->id;
	definition->set = set;
	definition->tables.strings = text;
	definition->defs = calloc(stored->counter_count + 1, sizeof(*definition->defs));
	if (!set || !text || !definition->defs ||
	    !array_reserve(&set->linked.nodes, stored->node_count) ||
	    !array_reserve(&set->linked.counters, stored->counter_count))
		return -ENOMEM;
	memcpy(text, counters + stored->counter_count, stored->text_bytes);

	for (size_t i = 0; i < stored->node_count; i++) {
		uint8_t opcode = nodes[i].opcode;

		set->linked.nodes.items[i] =
			(struct oa_node){ opcode, opcode == OA_OP_REAL || opcode >= OA_OP_FADD,
					  nodes[i].a, nodes[i].b, nodes[i].bits };
	}
	for (size_t i = 0; i < stored->counter_count; i++)
		load_counter(definition, &counters[i], i);
	set->linked.nodes.count = stored->node_count;
	set->linked.value_node_count = stored->value_node_count;
	set->linked.counters.count = stored->counter_count;
	set->linked.lacks_routing = stored->lacks_routing;
	set->linked.format = "";
	oa_set_summarize(&set->linked);
	strncpy(set->linked.uuid, text + stored->uuid, sizeof(set->linked.uuid) - 1);
	set->info = (struct pq_metric_set_info){ text + stored->name, text + stored->title,
						 set->linked.uuid, stored->counter_count };

	int ret = load_catalog(context, stored, text, &set->catalog);
	return ret ? ret : pq_result_create(set, &definition->result);
}

int
pq_definition_decode(struct pq_context *context, const void *data, size_t size_bytes,
		     struct pq_definition **out)
{
	if (!is_valid(data, size_bytes))
		return -EINVAL;

	struct pq_definition *definition = calloc(1, sizeof(*definition));
	int ret = definition ? load(context, data, definition) : -ENOMEM;
	if (ret)
		pq_definition_destroy(definition);
	else
		*out = definition;
	return ret;
}

void
pq_definition_destroy(struct pq_definition *definition)
{
	if (!definition)
		return;
	pq_result_destroy(definition->result);
	if (definition->set)
		pq_catalog_close(definition->set->catalog);
	pq_metric_set_destroy(definition->set);
	free(definition->defs);
	free((char *)definition->tables.strings);
	free(definition);
}

size_t
pq_totals_encode(const struct pq_result *result, uint64_t set_id, void *to)
{
	struct stored_totals head = { .set_id = set_id, .flags = result->flags };
	uint8_t reasons[OA_RAW_COUNT + 8] = { 0 };
	char *end = (char *)to + sizeof(head);
	size_t count = 0;

	for (unsigned int i = 0; i < OA_RAW_COUNT; i++) {
		if (!result->set->linked.reads[i] && i > OA_RAW_CLOCK)
			continue;
		head.present[i / 8] |= 1u << i % 8;
		end = mempcpy(end, &result->raw.values[i], sizeof(uint64_t));
		reasons[count++] = result->raw.reasons[i];
	}
	memcpy(to, &head, sizeof(head));
	return (char *)mempcpy(end, reasons, ALIGN_UP(count, 8)) - (char *)to;
}

bool
pq_definition_decode_totals(struct pq_definition *definition, const void *data, size_t size_bytes)
{
	const uint8_t *values = (const uint8_t *)data + sizeof(struct stored_totals);
	struct stored_totals head;
	struct oa_raw raw = { 0 };
	size_t count = 0;

	if (size_bytes < sizeof(head))
		return false;
	memcpy(&head, data, sizeof(head));
	for (size_t i = 0; i < sizeof(head.present); i++)
		count += __builtin_popcount(head.present[i]);
	if (size_bytes < sizeof(head) + count * 9)
		return false;

	const uint8_t *reasons = values + count * sizeof(uint64_t);
	oa_raw_mark(&raw, 0, OA_RAW_COUNT, OA_NOT_MEASURED);
	for (unsigned int i = 0; i < OA_RAW_COUNT; i++) {
		if (!(head.present[i / 8] >> i % 8 & 1))
			continue;
		memcpy(&raw.values[i], values, sizeof(uint64_t));
		raw.reasons[i] = MIN(*reasons, OA_NOT_MEASURED);
		values += sizeof(uint64_t);
		reasons++;
	}
	pq_result_set_raw(definition->result, &raw, head.flags);
	return true;
}
