/*
 * At any moment one point is running, and is charged the time. A statement belongs to its own line
 * if that is watched, else to the statement around it, else to the function's caller. The walk
 * follows which point is running, and inserts a switch wherever that is not the owner.
 */
#include "opencl/instrument/watch.h"

#define CALLER UINT32_MAX
#define UNCERTAIN (UINT32_MAX - 1)

struct walk {
	struct watched_function *watched;
	const char *text;
	struct edits *edits;
	uint32_t *next_point;
	uint32_t running;
	struct place line;  /* of the statement before, in order of execution */
	size_t last_switch; /* its offset */
	size_t disturbances;
};

/* The statement around the one being walked. */
struct outer {
	uint32_t owner;
	struct place line;
	bool is_block;
};

bool
waits_for_group(const struct function *function, size_t start, size_t end)
{
	array_for_each(call, &function->calls) {
		if (call->waits && call->name >= start && call->name < end)
			return true;
	}
	return false;
}

static bool
is_watched(const struct walk *walk, struct place place)
{
	array_for_each(line, &walk->watched->lines) {
		if (same_place(*line, place))
			return true;
	}
	return false;
}

static uint32_t
point_at(struct walk *walk, struct place place, bool is_tally)
{
	array_for_each(point, &walk->watched->points) {
		if (!is_tally && !point->is_tally && same_place(point->place, place))
			return point->index;
	}
	push(&walk->watched->points, (struct point){ *walk->next_point, place, is_tally });
	return (*walk->next_point)++;
}

static bool
in_scope(const struct variable *variable, size_t at)
{
	return variable->scope_start <= at && at < variable->scope_end;
}

static bool
is_visible(const struct function *function, const struct variable *variable, size_t at)
{
	if (!in_scope(variable, at))
		return false;
	array_for_each(other, &function->variables) {
		if (other > variable && in_scope(other, at) &&
		    strcmp(other->name, variable->name) == 0)
			return false;
	}
	return true;
}

static bool
is_used(const struct variable *variable, size_t start, size_t end)
{
	array_for_each(use, &variable->uses) {
		if (*use >= start && *use < end)
			return true;
	}
	return variable->declared >= start && variable->declared < end;
}

/*
 * Whether @variable may decide if a barrier is reached: the head of a loop or branch around one
 * uses it, or it is passed down to one and never changes, as sizes do not and data does.
 */
static bool
steers_barrier(const struct function *function, const struct variable *variable,
	       const struct statement *statement)
{
	const struct statement *children = statement->children.items;
	size_t count = statement->children.count;

	if (!waits_for_group(function, statement->start, statement->end))
		return false;
	if (!count)
		return !variable->may_change && is_used(variable, statement->start, statement->end);
	if (is_used(variable, statement->start, children[0].start) ||
	    is_used(variable, children[count - 1].end, statement->end))
		return true;
	array_for_each(child, &statement->children) {
		if (steers_barrier(function, variable, child))
			return true;
	}
	return false;
}

static bool
may_hide(const struct watched_function *watched, const struct variable *variable)
{
	return !variable->is_const &&
	       !(watched->keeps_flow &&
		 steers_barrier(watched->function, variable, &watched->function->body));
}

/* What spares a work-item that is not timed the calls, which would return at once. */
static const char *
guard_of(const struct watched_function *watched)
{
	return watched->keeps_flow ? "" : "if (perfquery) ";
}

/* What goes before the clock stops, and after. */
struct holds {
	FILE *before, *after;
	size_t count;
};

/* Volatile memory works everywhere, but an empty `asm` takes far less time to compile. */
static void
hold(struct holds *holds, const struct part *part, bool takes_asm, bool hides)
{
	const char *value = part->expression;

	if (takes_asm && part->register_class != REGISTER_NONE) {
		char constraint = part->register_class == REGISTER_VECTOR ? 'x' : 'r';

		fprintf(holds->before, "__asm__ volatile(\"\" :: \"%c\"(%s)); ", constraint, value);
		if (hides)
			fprintf(holds->after, "__asm__ volatile(\"\" : \"+%c\"(%s)); ", constraint,
				value);
		return;
	}
	fprintf(holds->before, "volatile __typeof__(%s) perfquery_%zu = %s; ", value, holds->count,
		value);
	if (hides)
		fprintf(holds->after, "%s = perfquery_%zu; ", value, holds->count);
	holds->count++;
}

/*
 * A compiler moves arithmetic freely past a clock. So what the code since @since computed is used
 * before the clock stops, and what the code up to @until needs is hidden from it until after. The
 * result is an expression, to fit in the head of a loop.
 */
static char *
format_switch(struct walk *walk, uint32_t point, bool is_arrival, size_t since, size_t at,
	      size_t until)
{
	const struct watched_function *watched = walk->watched;
	char *before = NULL, *after = NULL;
	size_t sizes[2];
	struct holds holds = { open_memstream(&before, &sizes[0]),
			       open_memstream(&after, &sizes[1]) };

	if (!holds.before || !holds.after)
		give_up("out of memory");
	array_for_each(variable, &watched->function->variables) {
		bool is_needed = is_used(variable, at, until);

		if ((!is_needed && !is_used(variable, since, at)) ||
		    !is_visible(watched->function, variable, at))
			continue;

		bool hides = is_needed && may_hide(watched, variable);
		array_for_each(part, &variable->parts)
			hold(&holds, part, watched->takes_asm, hides);
	}
	fclose(holds.before);
	fclose(holds.after);
	walk->running = point;
	walk->disturbances++;

	const char *arguments = text_format(
		"perfquery, %s, %d",
		point == CALLER ? "perfquery_caller" : text_format("%u", point), is_arrival);
	if (watched->is_x86)
		return text_format("({ %s{ %sperfquery_switch(%s); %s} (void)0; })",
				   guard_of(watched), before, arguments, after);
	return text_format("({ if (perfquery) { %sperfquery_stop(perfquery); "
			   "%sperfquery_start(%s); } (void)0; })",
			   before, after, arguments);
}

/* The body of an `if` or a loop must stay one statement, and must not capture an `else`. */
static void
insert_before(struct walk *walk, const struct statement *statement, bool in_block,
	      const char *expression)
{
	edits_add(walk->edits, statement->start, 0,
		  in_block ? text_format(" %s;\n", expression)
			   : text_format(" if (%s, 0) {} else\n", expression));
}

static void
note_loose_variables(struct walk *walk, const struct statement *statement, uint32_t owner)
{
	array_for_each(variable, &walk->watched->function->variables) {
		if (!variable->is_too_large || !is_used(variable, statement->start, statement->end))
			continue;
		array_for_each(point, &walk->watched->points)
			point->is_loose |= point->index == owner;
	}
}

static void
add_tally(struct walk *walk, const struct statement *loop)
{
	const struct statement *body = loop->children.items, *first = body;

	while (first->kind == STATEMENT_BLOCK && first->children.count)
		first = first->children.items;
	if (is_watched(walk, loop->place) && same_place(first->place, loop->place))
		insert_before(
			walk, body, false,
			text_format("perfquery_turns_%u++", point_at(walk, loop->place, true)));
}

/* Gives the time of a loop's step and test back to the loop. */
static void
switch_each_turn(struct walk *walk, const struct statement *loop, uint32_t owner, bool is_arrival)
{
	const char *text = walk->text, *separator = ", ";
	size_t at = loop->condition, until = loop->end;

	if (loop->kind != STATEMENT_DO) {
		at = text_find(text, loop->keyword, "(") + 1;
		until = text_find(text, at, ")");
	}
	if (loop->kind == STATEMENT_FOR) {
		at = text_find(text, text_find(text, at, ";") + 1, ";") + 1;
		if (at + strspn(text + at, " \t\n") == until)
			separator = "";
	}
	/* The first stores what the body computed, though the body comes later in the text. */
	char *expression =
		format_switch(walk, owner, is_arrival, loop->start, at, MAX(until, loop->end));
	edits_add(walk->edits, at, 0, text_format("%s%s", expression, separator));
}

static void
walk_statement(struct walk *walk, const struct statement *statement, struct outer outer);

static void
walk_children(struct walk *walk, const struct statement *statement, uint32_t owner)
{
	size_t disturbances = walk->disturbances, last_switch = walk->last_switch;
	bool is_loop = statement->kind != STATEMENT_BRANCH;

	if (is_loop)
		add_tally(walk, statement);
	array_for_each(child, &statement->children) {
		walk->running = owner;
		walk->line = statement->place;
		walk->last_switch = last_switch;
		walk_statement(walk, child, (struct outer){ owner, statement->place, false });
	}

	struct place test = statement->condition_place;
	if (statement->kind == STATEMENT_DO && is_watched(walk, test) &&
	    !same_place(test, statement->place))
		switch_each_turn(walk, statement, point_at(walk, test, false),
				 !same_place(test, walk->line));
	else if (is_loop && walk->disturbances != disturbances)
		switch_each_turn(walk, statement, owner, false);

	walk->running = walk->disturbances == disturbances ? owner : UNCERTAIN;
	walk->line = statement->place;
	walk->last_switch = last_switch;
}

static void
walk_executable(struct walk *walk, const struct statement *statement, struct outer outer)
{
	bool watched = is_watched(walk, statement->place);
	bool is_arrival = watched && !same_place(statement->place, walk->line);
	uint32_t owner = watched ? point_at(walk, statement->place, false) : outer.owner;

	if (is_arrival || walk->running != owner) {
		insert_before(walk, statement, outer.is_block,
			      format_switch(walk, owner, is_arrival, walk->last_switch,
					    statement->start,
					    watched ? statement->end : statement->start));
		walk->last_switch = statement->start;
	}
	walk->line = statement->place;

	if (statement->children.count) {
		walk_children(walk, statement, owner);
		return;
	}
	note_loose_variables(walk, statement, owner);
	if (walk->watched->takes_turns &&
	    waits_for_group(walk->watched->function, statement->start, statement->end)) {
		walk->running = UNCERTAIN;
		walk->disturbances++;
	}
}

static void
walk_statement(struct walk *walk, const struct statement *statement, struct outer outer)
{
	switch (statement->kind) {
	case STATEMENT_INERT:
		return;
	case STATEMENT_BLOCK:
		outer.is_block = true;
		break;
	case STATEMENT_CASE:
	case STATEMENT_LABEL:
		if (walk->running != outer.owner ||
		    (statement->kind == STATEMENT_LABEL && walk->watched->lines.count))
			walk->running = UNCERTAIN;
		walk->line = outer.line;
		outer.is_block = false;
		break;
	default:
		walk_executable(walk, statement, outer);
		return;
	}
	array_for_each(child, &statement->children)
		walk_statement(walk, child, outer);
}

static char *
format_prolog(const struct watched_function *watched)
{
	char *text = text_format(
		" %s uint perfquery_caller = perfquery_running(perfquery)",
		watched->is_entry ? "perfquery = perfquery_begin(perfquery, perfquery_plan);" : "");

	array_for_each(point, &watched->points) {
		if (point->is_tally)
			text = text_format("%s, perfquery_turns_%u = 0", text, point->index);
	}
	return text_format("%s;\n", text);
}

/* @held is stored first, which keeps the computing of a function's result inside the function. */
static char *
format_epilog(const struct watched_function *watched, const char *held)
{
	char *text = text_format(" %s{ %s perfquery_stop(perfquery);", guard_of(watched), held);

	array_for_each(point, &watched->points) {
		if (point->is_tally)
			text = text_format(
				"%s perfquery_add_turns(perfquery, %u, perfquery_turns_%u);", text,
				point->index, point->index);
	}
	return text_format("%s perfquery_leave(perfquery, perfquery_caller, %s); }", text,
			   watched->is_entry ? "perfquery_plan.x" : "0");
}

static void
add_epilogs(const struct watched_function *watched, const char *text, struct edits *edits)
{
	const struct function *function = watched->function;
	const char *plain = format_epilog(watched, "");
	const char *opening = "return ({ ", *closing = text_format(";%s (void)0; })", plain);

	if (function->result_type) {
		const char *held =
			"volatile __typeof__(perfquery_result) perfquery_held = perfquery_result;";

		opening = text_format("return ({ __typeof__(%s) perfquery_result = (",
				      function->result_type);
		closing = text_format(");%s perfquery_result; })", format_epilog(watched, held));
	}
	array_for_each(keyword, &function->returns) {
		edits_add(edits, *keyword, strlen("return"), opening);
		edits_add(edits, text_find(text, *keyword, ";"), 0, closing);
	}
	edits_add(edits, function->body.end - 1, 0, plain);
}

void
watch_function(struct watched_function *watched, const char *text, uint32_t *next_point,
	       struct edits *edits)
{
	const struct statement *body = &watched->function->body;
	struct walk walk = {
		.watched = watched,
		.text = text,
		.edits = edits,
		.next_point = next_point,
		.running = CALLER,
		.last_switch = body->start,
	};
	size_t prolog = edits->list.count;

	/* Not right after the brace, where a pragma may have to come first. */
	edits_add(edits, body->children.count ? body->children.items->start : body->end - 1, 0, "");
	walk_statement(&walk, body, (struct outer){ .owner = CALLER });
	if (!watched->is_entry && !walk.disturbances)
		return;
	edits->list.items[prolog].inserted = format_prolog(watched);
	add_epilogs(watched, text, edits);
}
