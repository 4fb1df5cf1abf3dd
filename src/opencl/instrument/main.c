/*
 * perfquery-instrument SELECTION parallel|turns|x86|x86-asm [PATH STANDARD]...
 *
 * Adds watch points to the preprocessed units of one program, in place. It is a process of its
 * own because drivers load other versions of LLVM. It prints what the layer must know:
 *
 *   file UNIT NAME                               files are numbered in this order
 *   kernel WAITS NAME                            followed by the points that it can reach
 *   point INDEX FILE LINE IS_LOOSE FUNCTION
 *   note TEXT                                    for the user
 */
#include "opencl/device/slot.h"
#include "opencl/instrument/watch.h"
#include "opencl/selection.h"

struct job {
	struct selection selection;
	struct syntax syntax;
	struct watched_function *watched; /* one for each function */
	bool *reached;			  /* the same, from the kernel last given to reach() */
	struct edits *edits;		  /* one for each unit */
};

struct places {
	ARRAY_OF(struct place) list;
};

static void *
allocate(size_t count, size_t size)
{
	void *memory = calloc(count + 1, size);

	if (!memory)
		give_up("out of memory");
	return memory;
}

/* A definition of @name, from @unit if it has one. */
static const struct function *
find_definition(const struct syntax *syntax, const char *name, size_t unit)
{
	const struct function *found = NULL;

	array_for_each(function, &syntax->functions) {
		if (is_defined(function) && strcmp(function->name, name) == 0 &&
		    (!found || function->unit == unit))
			found = function;
	}
	return found;
}

static const struct function *
find_callee(const struct syntax *syntax, const struct function *caller, const struct call *call)
{
	return call->is_builtin ? NULL : find_definition(syntax, call->callee, caller->unit);
}

static void
reach_from(struct job *job, const struct function *function)
{
	const struct function *all = job->syntax.functions.items;

	if (job->reached[function - all])
		return;
	job->reached[function - all] = true;
	array_for_each(call, &function->calls) {
		const struct function *callee = find_callee(&job->syntax, function, call);

		/* Overloads share a name. */
		for (size_t i = 0; callee && i < job->syntax.functions.count; i++) {
			if (is_defined(&all[i]) && all[i].unit == callee->unit &&
			    strcmp(all[i].name, callee->name) == 0)
				reach_from(job, &all[i]);
		}
	}
}

static void
reach(struct job *job, const struct function *kernel)
{
	memset(job->reached, 0, job->syntax.functions.count * sizeof(bool));
	reach_from(job, kernel);
}

static void
list_lines(const struct statement *statement, struct places *places)
{
	enum statement_kind kind = statement->kind;

	if (kind != STATEMENT_INERT && kind != STATEMENT_BLOCK && kind != STATEMENT_CASE &&
	    kind != STATEMENT_LABEL)
		push(&places->list, statement->place);
	if (kind == STATEMENT_DO)
		push(&places->list, statement->condition_place);
	array_for_each(child, &statement->children)
		list_lines(child, places);
}

/* Watches the lines in @range of the kernel's own file, or with no range, every line. */
static void
select_lines(struct job *job, const struct function *kernel, const struct line_range *range)
{
	uint32_t below = 0, above = UINT32_MAX;
	bool found = false, waits = waits_for_group(kernel, 0, SIZE_MAX);

	for (size_t i = 0; i < job->syntax.functions.count; i++) {
		struct places places = { 0 };

		if (job->reached[i])
			list_lines(&job->watched[i].function->body, &places);
		job->watched[i].is_reached |= job->reached[i];
		job->watched[i].keeps_flow |= job->reached[i] && waits && job->watched[i].is_x86;
		array_for_each(place, &places.list) {
			if (range && place->file != kernel->place.file)
				continue;
			if (range && place->line < range->first) {
				below = MAX(below, place->line);
			} else if (range && place->line > range->last) {
				above = MIN(above, place->line);
			} else {
				push(&job->watched[i].lines, *place);
				found = true;
			}
		}
		free(places.list.items);
	}
	if (found || !range)
		return;

	printf("note %s has no statement that starts on line %u", kernel->name, range->first);
	if (range->last != range->first)
		printf(" to %u", range->last);
	if (below)
		printf("; nearest: %u", below);
	if (above != UINT32_MAX)
		printf(below ? ", %u" : "; nearest: %u", above);
	putchar('\n');
}

static void
select_kernel(struct job *job, struct watched_function *watched)
{
	const struct function *kernel = watched->function;

	array_for_each(selector, &job->selection.selectors) {
		if (!selector_matches(selector, kernel->name))
			continue;
		watched->is_entry = true;
		reach(job, kernel);
		if (!selector->ranges.count)
			select_lines(job, kernel, NULL);
		array_for_each(range, &selector->ranges)
			select_lines(job, kernel, range);
	}
}

/* Adds @extra to the list in the parentheses that follow the name at @name. */
static void
extend_list(struct job *job, size_t unit, size_t name, bool is_empty, const char *extra)
{
	const char *text = job->syntax.units.items[unit];
	size_t first = text_find(text, name, "(") + 1, end = text_find(text, first, ")");

	if (is_empty || first + strspn(text + first, " \t\n") == end)
		edits_add(&job->edits[unit], first, end - first, extra);
	else
		edits_add(&job->edits[unit], end, 0, text_format(", %s", extra));
}

/* Every function that the program defines is passed the work-item's slot. */
static void
pass_slot(struct job *job, const struct function *function)
{
	const struct function *definition =
		find_definition(&job->syntax, function->name, function->unit);

	if (!definition)
		return;
	extend_list(job, function->unit, function->name_at, !function->has_parameters,
		    definition->is_kernel ? "perfquery_bytes perfquery, uint4 perfquery_plan"
					  : "perfquery_bytes perfquery");
	array_for_each(call, &function->calls) {
		const struct function *callee = find_callee(&job->syntax, function, call);

		if (callee)
			extend_list(job, function->unit, call->name, false,
				    callee->is_kernel ? "perfquery, (uint4)(0)" : "perfquery");
	}
}

static bool
is_called(const struct syntax *syntax, const struct function *function)
{
	array_for_each(caller, &syntax->functions) {
		array_for_each(call, &caller->calls) {
			if (strcmp(call->callee, function->name) == 0)
				return true;
		}
	}
	return false;
}

/* Kernels that nothing calls never run together, so their points share numbers: slots stay small.
 */
static void
watch_functions(struct job *job, bool called, uint32_t *next_point)
{
	for (size_t i = 0; i < job->syntax.functions.count; i++) {
		const struct function *function = job->watched[i].function;
		uint32_t own_next = *next_point;

		if (job->watched[i].is_reached && is_called(&job->syntax, function) == called)
			watch_function(&job->watched[i], job->syntax.units.items[function->unit],
				       called ? next_point : &own_next,
				       &job->edits[function->unit]);
	}
}

static void
print_kernel(struct job *job, const struct function *kernel)
{
	reach(job, kernel);
	printf("kernel %d %s\n", waits_for_group(kernel, 0, SIZE_MAX), kernel->name);
	for (size_t i = 0; i < job->syntax.functions.count; i++) {
		if (!job->reached[i])
			continue;
		array_for_each(point, &job->watched[i].points)
			printf("point %u %u %u %d %s\n", point->index, point->place.file,
			       point->place.line, point->is_loose, job->watched[i].function->name);
	}
}

static bool
may_wait(const struct syntax *syntax, const char *name)
{
	array_for_each(function, &syntax->functions) {
		if (strcmp(function->name, name) == 0 && waits_for_group(function, 0, SIZE_MAX))
			return true;
	}
	return false;
}

/* A call waits for the group if one does in its callee, or in any overload of that. */
static void
mark_waiting_calls(struct syntax *syntax)
{
	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		array_for_each(function, &syntax->functions) {
			array_for_each(call, &function->calls) {
				if (call->waits || call->is_builtin ||
				    !may_wait(syntax, call->callee))
					continue;
				call->waits = true;
				has_changed = true;
			}
		}
	}
}

static void
instrument(struct job *job, const char *device)
{
	size_t count = job->syntax.functions.count;
	const struct function *functions = job->syntax.functions.items;
	uint32_t next_point = PERFQUERY_POINT_FIRST;

	job->watched = allocate(count, sizeof(*job->watched));
	job->reached = allocate(count, sizeof(*job->reached));
	job->edits = allocate(job->syntax.units.count, sizeof(*job->edits));
	mark_waiting_calls(&job->syntax);
	for (size_t i = 0; i < count; i++)
		job->watched[i] = (struct watched_function){
			&functions[i],
			.takes_turns = strcmp(device, "parallel") != 0,
			.is_x86 = strncmp(device, "x86", 3) == 0,
			.takes_asm = strcmp(device, "x86-asm") == 0,
		};
	for (size_t i = 0; i < count; i++) {
		if (functions[i].is_kernel && is_defined(&functions[i]))
			select_kernel(job, &job->watched[i]);
	}
	watch_functions(job, true, &next_point);
	watch_functions(job, false, &next_point);

	array_for_each(file, &job->syntax.files)
		printf("file %zu %s\n", file->unit, file->name);
	for (size_t i = 0; i < count; i++) {
		pass_slot(job, &functions[i]);
		if (job->watched[i].is_entry)
			print_kernel(job, &functions[i]);
	}
}

int
main(int argc, char **argv)
{
	static struct job job;
	char error[SELECTION_ERROR_BYTES];

	if (argc < 5 || argc % 2 == 0)
		give_up("perfquery's OpenCL layer runs this; use perfquery-cli record --lines");
	if (!selection_parse(&job.selection, argv[1], SELECTION_PLAIN, error))
		give_up("%s", error);
	for (int i = 3; i < argc; i += 2)
		syntax_add_unit(&job.syntax, argv[i], argv[i + 1]);
	instrument(&job, argv[2]);

	for (size_t unit = 0; unit < job.syntax.units.count; unit++) {
		const char *path = argv[3 + 2 * unit];
		FILE *out = fopen(path, "w");

		if (out)
			edits_apply(&job.edits[unit], job.syntax.units.items[unit], out);
		if (!out || fclose(out))
			give_up("cannot write %s", path);
	}
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
