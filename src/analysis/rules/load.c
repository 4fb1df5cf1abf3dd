/* Reads rule files. */
#include <fnmatch.h>
#include <math.h>

#include "analysis/rules/rules.h"
#include "oa-metrics/gpu.h"
#include "oa-metrics/xml.h"
#include "perfquery/context-private.h"
#include "util/id-map.h"
#include "util/nearest.h"

/* xml/rules.xml, embedded by the build. */
extern const unsigned char rules_builtin_xml[];

#define MAX_WARNINGS 10

struct loader {
	struct pq_context *context;
	struct rules *rules;
	struct oa_error error;
	unsigned int depth;
	struct rule *rule; /* the open <rule>, or NULL */
	const char *path;  /* of the user's file that is being read, or NULL */
	unsigned int line, warning_count;
	struct id_map checked_names; /* by their hashes */
};

#define fail(loader, ...) oa_fail(&(loader)->error, -EINVAL, __VA_ARGS__)

static const char *const fact_names[FACT_COUNT] = {
	[FACT_FRAME_TIME] = "FrameTime",
	[FACT_FRAME_GPU_TIME] = "FrameGpuTime",
	[FACT_FRAME_SWAP_TIME] = "FrameSwapTime",
	[FACT_FRAME_SYNC_TIME] = "FrameSyncTime",
	[FACT_FRAME_PROFILER_TIME] = "FrameProfilerTime",
	[FACT_FRAME_PACING] = "FramePacing",
};

static void
release_test(struct rule_test *test)
{
	array_for_each(input, &test->inputs) {
		free(input->name);
		free(input->counters.items);
	}
	free(test->inputs.items);
	free(test->nodes.items);
	free(test->numbers);
	free(test->title);
	free(test->unit);
	free(test->equation);
}

static void
release_rule(struct rule *rule)
{
	array_for_each(one, &rule->cases) {
		array_for_each(test, &one->tests)
			release_test(test);
		free(one->tests.items);
	}
	free(rule->cases.items);
	free(rule->name);
	free(rule->title);
	free(rule->advice);
	*rule = (struct rule){ 0 };
}

/* A misspelt attribute would otherwise change a rule in silence. */
static int
check_attributes(struct loader *loader, const struct oa_element *element, const char *known)
{
	for (const char **pair = element->attributes; *pair; pair += 2) {
		if (!oa_words_include(known, *pair))
			return fail(loader, "<%s> has no attribute \"%s\"; it takes: %s",
				    element->name, *pair, known);
	}
	return 0;
}

/* With no @fallback the attribute is required. */
static int
copy_attribute(struct loader *loader, const struct oa_element *element, const char *name,
	       const char *fallback, char **copy)
{
	const char *text = oa_element_get(element, name);

	if (!text && !fallback)
		return fail(loader, "<%s> needs the attribute \"%s\"", element->name, name);
	*copy = strdup(text ? text : fallback);
	return *copy ? 0 : oa_fail_memory(&loader->error);
}

/* The position of the attribute's value among the NULL-terminated @choices; 0 if it is absent. */
static int
choose(struct loader *loader, const struct oa_element *element, const char *name,
       const char *const *choices)
{
	const char *text = oa_element_get(element, name);

	for (int i = 0; choices[i]; i++) {
		if (!text || strcmp(text, choices[i]) == 0)
			return i;
	}
	return fail(loader, "%s cannot be \"%s\"", name, text);
}

static int
add_source(struct loader *loader, const struct oa_element *element)
{
	struct rule_source *source = calloc(1, sizeof(*source));

	if (!source || !array_push(&loader->rules->sources, source)) {
		free(source);
		return oa_fail_memory(&loader->error);
	}

	int ret = check_attributes(loader, element, "name title url");
	ret = ret ? ret : copy_attribute(loader, element, "name", NULL, &source->name);
	ret = ret ? ret : copy_attribute(loader, element, "title", NULL, &source->title);
	return ret ? ret : copy_attribute(loader, element, "url", NULL, &source->url);
}

static int
read_rule_options(struct loader *loader, const struct oa_element *element, struct rule *rule)
{
	const char *source = oa_element_get(element, "source");
	const char *clocks = oa_element_get(element, "min_clocks");
	int level = choose(loader, element, "level",
			   (const char *const[]){ "work", "frame", "run", NULL });
	int fallback =
		choose(loader, element, "fallback", (const char *const[]){ "false", "true", NULL });

	if (level < 0 || fallback < 0)
		return -EINVAL;
	rule->level = level;
	rule->is_fallback = fallback;
	if (clocks && !oa_parse_integer(clocks, &rule->min_clocks))
		return fail(loader, "min_clocks is a whole number, not \"%s\"", clocks);
	array_for_each(known, &loader->rules->sources) {
		if (source && strcmp(source, (*known)->name) == 0)
			rule->source = *known;
	}
	return source && !rule->source ? fail(loader, "no earlier <source> is named \"%s\"", source)
				       : 0;
}

/* A rule replaces an earlier one of the same name. */
static int
add_rule(struct loader *loader, const struct oa_element *element)
{
	struct rules *rules = loader->rules;
	const char *name = oa_element_get(element, "name");

	array_for_each(earlier, &rules->list) {
		if (name && strcmp(earlier->name, name) == 0)
			loader->rule = earlier;
	}
	if (!loader->rule) {
		if (rules->list.count == RULES_MAX)
			return fail(loader, "more than %d rules", RULES_MAX);
		if (!array_push(&rules->list, (struct rule){ 0 }))
			return oa_fail_memory(&loader->error);
		loader->rule = &rules->list.items[rules->list.count - 1];
	}

	struct rule *rule = loader->rule;
	release_rule(rule);

	int ret = check_attributes(loader, element,
				   "name title advice source level min_clocks fallback");
	ret = ret ? ret : copy_attribute(loader, element, "name", NULL, &rule->name);
	ret = ret ? ret : copy_attribute(loader, element, "title", NULL, &rule->title);
	ret = ret ? ret : copy_attribute(loader, element, "advice", "", &rule->advice);
	return ret ? ret : read_rule_options(loader, element, rule);
}

/* Whether @tables know the wanted name, or one that matches it. Offers the others, if asked to. */
static bool
has_counter(const struct oa_tables *tables, struct nearest *nearest, bool offers)
{
	const struct oa_list *sets = oa_list(tables, tables->sets);
	const struct oa_list *aliases = oa_list(tables, tables->aliases);

	for (uint32_t i = 0; i < sets->count; i++) {
		const struct oa_set_def *set = oa_record(tables, sets->items[i]);
		const struct oa_list *counters = oa_list(tables, set->counters);

		for (uint32_t j = 0; j < counters->count; j++) {
			const struct oa_counter_def *def = oa_record(tables, counters->items[j]);
			const char *name = oa_string(tables, def->name);

			if (fnmatch(nearest->wanted, name, FNM_CASEFOLD) == 0)
				return true;
			if (offers)
				pq_nearest_offer(nearest, name);
		}
	}
	for (uint32_t i = 0; i < aliases->count; i++) {
		if (oa_words_include(oa_string(tables, aliases->items[i]), nearest->wanted))
			return true;
	}
	return false;
}

static bool
is_counter(struct pq_context *context, struct nearest *nearest, bool offers)
{
	bool is_known = has_counter(&oa_builtin_tables, nearest, offers);

	pthread_mutex_lock(&context->lock);
	for (size_t i = 0; !is_known && i < context->files.count; i++)
		is_known = has_counter(&context->files.items[i]->tables, nearest, offers);
	pthread_mutex_unlock(&context->lock);
	return is_known;
}

/* It is no error, since a recording can bring a set of its own. */
static int
check_counter(struct loader *loader, const char *name)
{
	uint64_t hash = hash_bytes(0, name, strlen(name));
	struct nearest nearest = { .wanted = name };

	if (!loader->path || loader->warning_count == MAX_WARNINGS ||
	    id_map_get(&loader->checked_names, hash))
		return 0;
	if (!id_map_set(&loader->checked_names, hash, true))
		return oa_fail_memory(&loader->error);
	if (is_counter(loader->context, &nearest, false))
		return 0;
	for (size_t i = 0; i < FACT_COUNT; i++)
		pq_nearest_offer(&nearest, fact_names[i]);
	is_counter(loader->context, &nearest, true);
	pq_log(loader->context, PQ_LOG_WARNING,
	       "%s:%u: rule %s reads $%s, which no built-in or loaded set has on any GPU%s",
	       loader->path, loader->line, loader->rule->name, name, pq_nearest_format(&nearest));
	loader->warning_count++;
	return 0;
}

static int
add_input(struct loader *loader, struct rule_test *test, const char *name)
{
	struct rule_input input = { .name = strdup(name), .node = test->nodes.count };

	if (!input.name || !array_push(&test->inputs, input)) {
		free(input.name);
		return oa_fail_memory(&loader->error);
	}

	struct rule_input *added = &test->inputs.items[test->inputs.count - 1];
	char *suffix = strchr(added->name, '.');
	if (suffix && strcmp(suffix, ".Peak") != 0)
		return fail(loader, "$%s: the only suffix is .Peak", name);
	if (suffix)
		*suffix = '\0';
	added->is_peak = suffix != NULL;
	while (added->fact < FACT_COUNT && strcmp(fact_names[added->fact], name) != 0)
		added->fact++;
	if (added->fact != FACT_COUNT && loader->rule->level != RULE_FRAME)
		return fail(loader, "$%s is known only to a rule with level=\"frame\"", name);
	return added->fact == FACT_COUNT ? check_counter(loader, added->name) : 0;
}

/* Names become constants, which take a new value for each subject. */
static int
link_code(struct loader *loader, const struct oa_tables *tables, const struct oa_list *code,
	  struct rule_test *test)
{
	uint32_t stack[OA_EQUATION_MAX_DEPTH] = { 0 };
	size_t depth = 0;

	for (const uint32_t *word = code->items; word < code->items + code->count; word++) {
		struct oa_node node = { .opcode = *word & 0xff };

		if (node.opcode == OA_OP_READ)
			return fail(loader, "a rule reads counters by $name, not raw counters");
		if (node.opcode == OA_OP_NAME) {
			int ret = add_input(loader, test, oa_string(tables, *++word));
			if (ret)
				return ret;
			node.opcode = OA_OP_REAL;
		} else if (node.opcode < OA_OP_READ) {
			node.bits = word[1] | (uint64_t)word[2] << 32;
			word += 2;
		} else if (depth >= 2) {
			node.b = stack[--depth];
			node.a = stack[--depth];
		}
		node.is_float = node.opcode == OA_OP_REAL || node.opcode >= OA_OP_FADD;
		stack[depth++] = test->nodes.count;
		if (!array_push(&test->nodes, node))
			return oa_fail_memory(&loader->error);
	}
	if (!test->inputs.count)
		return fail(loader, "the equation reads no $name");
	test->numbers = calloc(test->nodes.count, sizeof(*test->numbers));
	return test->numbers ? 0 : oa_fail_memory(&loader->error);
}

static int
compile(struct loader *loader, struct rule_test *test)
{
	struct oa_builder builder = { 0 };
	struct oa_tables tables;
	uint32_t code;

	int ret = oa_equation_compile(&builder, test->equation, &code, &loader->error);
	if (!ret && oa_builder_finish(&builder, &tables))
		ret = oa_fail_memory(&loader->error);
	if (!ret)
		ret = link_code(loader, &tables, oa_list(&tables, code), test);
	oa_builder_release(&builder);
	return ret;
}

static int
read_threshold(struct loader *loader, const struct oa_element *element, struct rule_test *test)
{
	const char *above = oa_element_get(element, "above");
	const char *below = oa_element_get(element, "below");
	const char *text = above ? above : below;
	char *end;

	if (!text || (above && below))
		return fail(loader, "<test> needs either \"above\" or \"below\"");
	test->is_above = above != NULL;
	test->threshold = strtod(text, &end);
	if (end == text || *end || !isfinite(test->threshold))
		return fail(loader, "the threshold \"%s\" is not a number", text);
	return 0;
}

static int
add_test(struct loader *loader, const struct oa_element *element, struct rule_case *one)
{
	if (one->tests.count == RULE_MAX_TESTS)
		return fail(loader, "more than %d tests in one <when>", RULE_MAX_TESTS);
	if (!array_push(&one->tests, (struct rule_test){ 0 }))
		return oa_fail_memory(&loader->error);

	struct rule_test *test = &one->tests.items[one->tests.count - 1];
	int ret = check_attributes(loader, element, "title equation above below unit");
	ret = ret ? ret : copy_attribute(loader, element, "title", NULL, &test->title);
	ret = ret ? ret : copy_attribute(loader, element, "unit", "percent", &test->unit);
	ret = ret ? ret : copy_attribute(loader, element, "equation", NULL, &test->equation);
	ret = ret ? ret : read_threshold(loader, element, test);
	return ret ? ret : compile(loader, test);
}

static int
on_start(void *user, const struct oa_element *element)
{
	struct loader *loader = user;
	struct rule *rule = loader->rule;
	const char *name = element->name;
	unsigned int depth = loader->depth++;

	loader->line = element->line;
	if (depth == 0 && strcmp(name, "rules") == 0)
		return 0;
	if (depth == 1 && strcmp(name, "source") == 0)
		return add_source(loader, element);
	if (depth == 1 && strcmp(name, "rule") == 0)
		return add_rule(loader, element);
	if (depth == 2 && rule && strcmp(name, "when") == 0)
		return array_push(&rule->cases, (struct rule_case){ 0 })
			       ? 0
			       : oa_fail_memory(&loader->error);
	if (depth == 3 && rule && strcmp(name, "test") == 0)
		return add_test(loader, element, &rule->cases.items[rule->cases.count - 1]);
	return fail(loader, "<%s> does not belong here; the nesting is rules, rule, when, test",
		    name);
}

static int
on_end(void *user)
{
	struct loader *loader = user;
	const struct rule *rule = loader->rule;

	if (--loader->depth == 2 && rule && !rule->cases.items[rule->cases.count - 1].tests.count)
		return fail(loader, "<when> needs a <test>");
	if (loader->depth == 1)
		loader->rule = NULL;
	return 0;
}

static int
load_text(struct loader *loader, const char *name, const char *text, size_t size_bytes)
{
	const struct oa_xml_handler handler = { on_start, on_end, loader };

	return oa_xml_parse(name, text, size_bytes, &handler, &loader->error);
}

static int
load_file(struct loader *loader, const char *path)
{
	char *text = NULL;
	size_t size_bytes;

	loader->path = path;

	int ret = oa_xml_slurp(path, &text, &size_bytes, &loader->error);
	ret = ret ? ret : load_text(loader, path, text, size_bytes);
	free(text);
	return ret;
}

static int
load_listed_files(struct loader *loader)
{
	const char *listed = getenv(RULES_VARIABLE);
	char *paths = strdup(listed ? listed : "");
	int ret = paths ? 0 : oa_fail_memory(&loader->error);

	for (char *rest = paths, *path; !ret && (path = strsep(&rest, ":"));)
		ret = *path ? load_file(loader, path) : 0;
	free(paths);
	return ret;
}

int
rules_open(struct pq_context *context, const char *path, struct rules **out)
{
	struct loader loader = { .context = context, .rules = calloc(1, sizeof(*loader.rules)) };

	if (!loader.rules)
		return pq_fail_memory(context);

	const char *builtin = (const char *)rules_builtin_xml;
	int ret = load_text(&loader, "rules.xml", builtin, strlen(builtin));
	ret = ret ? ret : load_listed_files(&loader);
	if (!ret && path)
		ret = load_file(&loader, path);
	id_map_clear(&loader.checked_names);
	if (ret) {
		rules_close(loader.rules);
		return pq_fail(context, ret, "%s", loader.error.message);
	}
	*out = loader.rules;
	return 0;
}

void
rules_close(struct rules *rules)
{
	if (!rules)
		return;
	array_for_each(rule, &rules->list)
		release_rule(rule);
	array_for_each(source, &rules->sources) {
		free((*source)->name);
		free((*source)->title);
		free((*source)->url);
		free(*source);
	}
	free(rules->list.items);
	free(rules->sources.items);
	free(rules);
}
