#include "oa-metrics/reader.h"

#include <errno.h>
#include <strings.h>

#include "oa-metrics/equation.h"
#include "oa-metrics/events.h"
#include "oa-metrics/generation.h"
#include "oa-metrics/xml.h"
#include "util/nearest.h"

struct reader {
	struct oa_builder *builder;
	struct oa_error *error;
	const char *file;
	const struct oa_element *element;
	const struct element_type *open[OA_XML_MAX_DEPTH];
	unsigned int depth;
	int status; /* the first failure within the present element */

	struct oa_set_def set;
	struct oa_config_def config;
	struct oa_words counters, counter_lines, configs, registers, register_lines, events;
	unsigned int event_lines[OA_EVENTS]; /* 0 while the counter is free */
};

struct element_type {
	const char *name;
	const char *parent;
	const char *required;
	const char *optional;
	void (*start)(struct reader *reader);
	void (*end)(struct reader *reader);
};

#define fail(reader, ...)                                                                          \
	((reader)->status = (reader)->status ? (reader)->status                                    \
					     : oa_fail((reader)->error, -EINVAL, __VA_ARGS__))

static const char *
get(const struct reader *reader, const char *attribute)
{
	return oa_element_get(reader->element, attribute);
}

static uint32_t
get_string(struct reader *reader, const char *attribute)
{
	return oa_builder_add_string(reader->builder, get(reader, attribute));
}

static uint32_t
get_symbol(struct reader *reader, const char *attribute)
{
	const char *text = get(reader, attribute);
	size_t length =
		strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");

	if (!length || text[length] || length > 100)
		fail(reader, "%s=\"%s\" must be 1 to 100 letters, digits or underscores", attribute,
		     text);
	return get_string(reader, attribute);
}

static uint32_t
get_number(struct reader *reader, const char *attribute)
{
	uint64_t value = 0;
	const char *given = get(reader, attribute);

	if (given && (!oa_parse_integer(given, &value) || value > UINT32_MAX))
		fail(reader, "%s=\"%s\" is not a 32-bit number (decimal, or hex with 0x)",
		     attribute, given);
	return value;
}

/* The position of the attribute's value among the space-separated @choices; 0 if absent. */
static uint32_t
get_choice(struct reader *reader, const char *attribute, const char *choices)
{
	const char *text = get(reader, attribute);
	uint32_t position = 0;

	for (const char *choice = choices; text && *choice; position++) {
		size_t length = strcspn(choice, " ");
		char word[32];

		snprintf(word, sizeof(word), "%.*s", (int)length, choice);
		if (strcasecmp(text, word) == 0)
			return position;
		choice += length + (choice[length] == ' ');
	}
	if (text)
		fail(reader, "%s=\"%s\" must be one of: %s", attribute, text, choices);
	return 0;
}

static uint32_t
get_equation(struct reader *reader, const char *attribute)
{
	const char *text = get(reader, attribute);
	uint32_t code = 0;

	if (!text || reader->status)
		return 0;
	reader->status = oa_equation_compile(reader->builder, text, &code, reader->error);
	if (reader->status)
		oa_error_set(reader->error, "%s: %s", attribute, reader->error->message);
	return code;
}

#define append_record(reader, list, record)                                                        \
	oa_builder_append((reader)->builder, list,                                                 \
			  oa_builder_add_record((reader)->builder, record, sizeof(*(record))))

static void
start_platform(struct reader *reader)
{
	struct oa_words ids = { 0 };
	const char *generation = get(reader, "generation");
	const char *cursor = get(reader, "pci_ids");

	if (generation && !oa_generation_find(generation))
		fail(reader, "unknown generation \"%s\"", generation);
	for (char *end; cursor; cursor = end) {
		unsigned long id = strtoul(cursor, &end, 16);

		if (end == cursor)
			break;
		oa_builder_append(reader->builder, &ids, id);
	}

	struct oa_platform_def def = { 0 };
	def.name = get_symbol(reader, "name");
	def.title = get_string(reader, "title");
	def.generation = get_string(reader, "generation");
	def.pci_ids = oa_builder_add_list(reader->builder, &ids);
	def.threads_per_eu = get_number(reader, "threads_per_eu");
	def.max_eus = get_number(reader, "max_eus");
	def.has_llc = get_choice(reader, "llc", "false true");
	def.is_discrete = get_choice(reader, "discrete", "false true");
	append_record(reader, &reader->builder->platforms, &def);
	free(ids.items);
}

static void
start_alias(struct reader *reader)
{
	oa_builder_append(reader->builder, &reader->builder->aliases, get_string(reader, "names"));
}

static void
start_set(struct reader *reader)
{
	struct oa_set_def *set = &reader->set;

	*set = (struct oa_set_def){ .line = reader->element->line };
	memset(reader->event_lines, 0, sizeof(reader->event_lines));
	set->name = get_symbol(reader, "symbol_name");
	set->title = get(reader, "name") ? get_string(reader, "name") : set->name;
	set->uuid = get_string(reader, "hw_config_guid");
	set->format = get_string(reader, "oa_format");
	set->file = oa_builder_add_string(reader->builder, reader->file);
	set->platforms = get_string(reader, "chipset");
	set->extends = get_string(reader, "extends");
	set->is_abstract = get_choice(reader, "abstract", "false true");
	if (!set->platforms)
		fail(reader, "chipset must name platforms or generations, or be \"all\"");
}

static void
end_set(struct reader *reader)
{
	reader->set.counters = oa_builder_add_list(reader->builder, &reader->counters);
	reader->set.counter_lines = oa_builder_add_list(reader->builder, &reader->counter_lines);
	reader->set.configs = oa_builder_add_list(reader->builder, &reader->configs);
	reader->set.events = oa_builder_add_list(reader->builder, &reader->events);
	append_record(reader, &reader->builder->sets, &reader->set);
}

/* Adds a counter whose equation is known, with what the element says to describe it. */
static void
add_counter(struct reader *reader, struct oa_counter_def def)
{
	def.name = get_symbol(reader, "symbol_name");
	def.title = get(reader, "name") ? get_string(reader, "name") : def.name;
	def.description = get_string(reader, "description");
	def.unit = get(reader, "units") ? get_string(reader, "units")
					: oa_builder_add_string(reader->builder, "number");
	def.group = get_string(reader, "mdapi_group");
	def.max_equation = get_equation(reader, "max_equation");
	def.availability = get_equation(reader, "availability");
	def.is_float = get_choice(reader, "data_type", "uint64 float");
	def.semantic = get_choice(reader, "semantic_type",
				  "event duration throughput ratio raw timestamp");
	append_record(reader, &reader->counters, &def);
	oa_builder_append(reader->builder, &reader->counter_lines,
			  reader->element->line - reader->set.line);
}

static void
start_counter(struct reader *reader)
{
	struct oa_counter_def def = { 0 };

	def.equation_text = get_string(reader, "equation");
	def.equation = get_equation(reader, "equation");
	add_counter(reader, def);
}

static uint32_t
get_field(struct reader *reader, const char *attribute, uint32_t most)
{
	uint32_t value = get_number(reader, attribute);

	if (value <= most)
		return value;
	fail(reader, "%s=\"%s\" is too large: the most is %u", attribute, get(reader, attribute),
	     most);
	return 0;
}

static void
start_event(struct reader *reader)
{
	struct oa_event_def event = { .line = reader->element->line };
	struct oa_counter_def def = { 0 };
	char equation[32];

	event.counter = get_field(reader, "counter", OA_EVENTS - 1);
	event.source = get_choice(reader, "source", OA_EVENT_SOURCES);
	event.comparison = get_choice(reader, "comparison", OA_EVENT_COMPARISONS);
	event.value = get_field(reader, "value", UINT16_MAX);
	event.mask = get_field(reader, "mask", UINT16_MAX);
	event.considerations = get_field(reader, "considerations", UINT16_MAX);
	if (reader->event_lines[event.counter])
		fail(reader, "B counter %u has an event already, at line %u", event.counter,
		     reader->event_lines[event.counter]);
	reader->event_lines[event.counter] = event.line;
	append_record(reader, &reader->events, &event);

	snprintf(equation, sizeof(equation), "B %u READ", event.counter);
	def.equation_text = oa_builder_add_string(reader->builder, equation);
	if (!reader->status)
		reader->status = oa_equation_compile(reader->builder, equation, &def.equation,
						     reader->error);
	add_counter(reader, def);
}

static void
start_config(struct reader *reader)
{
	reader->config.line = reader->element->line - reader->set.line;
	reader->config.kind = get_choice(reader, "type", "NOA OA FLEX");
	reader->config.availability = get_equation(reader, "availability");
}

static void
end_config(struct reader *reader)
{
	reader->config.registers = oa_builder_add_list(reader->builder, &reader->registers);
	reader->config.register_lines =
		oa_builder_add_list(reader->builder, &reader->register_lines);
	append_record(reader, &reader->configs, &reader->config);
}

static void
start_register(struct reader *reader)
{
	struct oa_register write = { 0 };

	write.address = get_number(reader, "address");
	write.value = get_number(reader, "value");
	append_record(reader, &reader->registers, &write);
	oa_builder_append(reader->builder, &reader->register_lines,
			  reader->element->line - reader->set.line - reader->config.line);
}

static const struct element_type element_types[] = {
	{ "metrics", "", "", "version merge_md5", NULL, NULL },
	{ "platform", "metrics", "name title",
	  "generation pci_ids threads_per_eu max_eus llc discrete", start_platform, NULL },
	{ "alias", "metrics", "names", "", start_alias, NULL },
	{ "set", "metrics", "symbol_name chipset",
	  "name extends abstract hw_config_guid oa_format underscore_name", start_set, end_set },
	{ "counter", "set", "symbol_name equation data_type",
	  "name description units semantic_type max_equation availability underscore_name "
	  "low_watermark high_watermark",
	  start_counter, NULL },
	{ "event", "set", "symbol_name counter comparison value mask",
	  "source considerations name description units", start_event, NULL },
	{ "register_config", "set", "type", "availability priority", start_config, end_config },
	{ "register", "register_config", "address value", "type", start_register, NULL },
};

/* In this letter case, as the schema has it. */
static bool
lists_attribute(const char *names, const char *name)
{
	for (size_t length; *names; names += length + strspn(names + length, " ")) {
		length = strcspn(names, " ");
		if (length == strlen(name) && memcmp(names, name, length) == 0)
			return true;
	}
	return false;
}

/* A misspelt attribute would otherwise fall back to its default, silently. */
static void
check_attributes(struct reader *reader, const struct element_type *type)
{
	for (const char **pair = reader->element->attributes; *pair; pair += 2) {
		const char *name = *pair;

		if (!lists_attribute(type->required, name) &&
		    !lists_attribute(type->optional, name) && strncmp(name, "mdapi_", 6) != 0 &&
		    strncmp(name, "xmlns", 5) != 0 && !strchr(name, ':'))
			fail(reader, "<%s> has no attribute \"%s\"; it takes: %s %s", type->name,
			     name, type->required, type->optional);
	}
	for (const char *required = type->required; *required; required += strspn(required, " ")) {
		size_t length = strcspn(required, " ");
		char name[32];

		snprintf(name, sizeof(name), "%.*s", (int)length, required);
		if (!get(reader, name))
			fail(reader, "<%s> needs the attribute %s", type->name, name);
		required += length;
	}
}

static int
finish_step(struct reader *reader)
{
	return reader->builder->failed ? oa_fail_memory(reader->error) : reader->status;
}

static int
on_start(void *user, const struct oa_element *element)
{
	struct reader *reader = user;
	const char *parent = reader->depth ? reader->open[reader->depth - 1]->name : "";
	struct nearest nearest = { .wanted = element->name };

	for (size_t i = 0; i < ARRAY_SIZE(element_types); i++) {
		const struct element_type *type = &element_types[i];

		if (strcmp(type->parent, parent) != 0)
			continue;
		if (strcmp(type->name, element->name) != 0) {
			pq_nearest_offer(&nearest, type->name);
			continue;
		}
		reader->open[reader->depth++] = type;
		reader->element = element;
		check_attributes(reader, type);
		if (type->start && !reader->status)
			type->start(reader);
		reader->element = NULL;
		return finish_step(reader);
	}
	if (!reader->depth)
		return fail(reader, "not a metric file: it starts with <%s>, not <metrics>",
			    element->name);
	return fail(reader, "<%s> does not belong in <%s>%s", element->name, parent,
		    pq_nearest_format(&nearest));
}

static int
on_end(void *user)
{
	struct reader *reader = user;
	const struct element_type *type = reader->open[--reader->depth];

	if (type->end)
		type->end(reader);
	return finish_step(reader);
}

int
oa_read_metrics(struct oa_builder *builder, const char *name, const void *data, size_t size_bytes,
		struct oa_error *error)
{
	struct reader reader = { .builder = builder, .error = error, .file = name };
	const struct oa_xml_handler handler = { on_start, on_end, &reader };

	int ret = oa_xml_parse(name, data, size_bytes, &handler, error);
	free(reader.counters.items);
	free(reader.counter_lines.items);
	free(reader.configs.items);
	free(reader.registers.items);
	free(reader.register_lines.items);
	free(reader.events.items);
	return ret;
}
