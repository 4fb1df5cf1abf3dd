/* Cells of counters, and cells as text for people. */
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "analysis/format/pen.h"
#include "perfquery/result-private.h"

struct scale {
	const char *unit;
	double step;
	const char *names[5];
	size_t first; /* the name of the unit itself */
};

static const struct scale scales[] = {
	{ "ns", 1000, { "ns", "us", "ms", "s" } },
	{ "us", 1000, { "us", "ms", "s" } },
	{ "hz", 1000, { "Hz", "kHz", "MHz", "GHz" } },
	{ "bytes", 1024, { "B", "KiB", "MiB", "GiB", "TiB" } },
	{ "gbps", 1000, { "B/s", "kB/s", "MB/s", "GB/s", "TB/s" }, 3 },
	{ "percent", INFINITY, { "%" } },
};

bool
cell_get_number(const struct cell *cell, double *number)
{
	if (cell->type == CELL_UINT)
		*number = (double)cell->uint;
	else if (cell->type == CELL_INT)
		*number = (double)cell->sint;
	else if (cell->type == CELL_REAL && isfinite(cell->real))
		*number = cell->real;
	else
		return false;
	return true;
}

bool
column_is_identifier(const struct column *column)
{
	return !column->unit &&
	       (column->kind == COLUMN_KEY ||
		oa_words_include("process pid thread context window scene first_frame last_frame",
				 column->name));
}

bool
column_next_alias(const struct column *column, uint32_t *mask, char name[NAME_LIST_NAME_BYTES])
{
	const char *names = column->aliases.names;

	for (uint32_t bit = 1; *mask && name_list_next(&names, name); bit <<= 1) {
		if (*mask & bit) {
			*mask &= ~bit;
			return true;
		}
	}
	return false;
}

static bool
is_listed(const char *list, const char *wanted)
{
	for (char name[NAME_LIST_NAME_BYTES]; name_list_next(&list, name);) {
		if (strcasecmp(name, wanted) == 0)
			return true;
	}
	return false;
}

static struct column_aliases
find_aliases(const struct pq_metric_set *set, size_t index, const char *asked)
{
	const char *own = set->counters[index].name, *rest = asked;
	struct column_aliases aliases = { 0 };
	char name[NAME_LIST_NAME_BYTES];
	size_t found;

	while (!aliases.names && name_list_next(&rest, name))
		aliases.names = oa_find_aliases(&set->catalog->sources, name, own);
	rest = aliases.names;
	for (uint32_t bit = 1; bit && name_list_next(&rest, name); bit <<= 1) {
		if (pq_metric_set_find_counter(set, name, &found) || found != index)
			continue;
		aliases.all |= bit;
		aliases.asked |= is_listed(asked, name) ? bit : 0;
		aliases.own |= strcasecmp(name, own) == 0 ? bit : 0;
	}
	return aliases.asked && aliases.own ? aliases : (struct column_aliases){ 0 };
}

struct column
column_of_counter(const struct pq_metric_set *set, size_t index, const char *asked)
{
	return (struct column){ set->counters[index].name, set->counters[index].unit,
				COLUMN_COUNTER, .aliases = find_aliases(set, index, asked) };
}

struct cell
cell_of_counter(struct pq_result *result, size_t index)
{
	struct oa_value value = pq_result_get_value(result, index);

	if (value.reason)
		return cell_null(oa_reason_describe(value.reason));
	if (result->set->counters[index].type == PQ_COUNTER_DOUBLE)
		return cell_real(value.real);
	return cell_uint(value.integer);
}

static void
group_thousands(const char *digits, char *to)
{
	if (*digits == '-')
		*to++ = *digits++;
	for (size_t left = strlen(digits); left; left--) {
		*to++ = *digits++;
		if (left > 1 && left % 3 == 1)
			*to++ = ',';
	}
	*to = '\0';
}

static void
format_number(const struct cell *cell, double number, const char *unit, char text[64])
{
	char digits[DIGITS_MAX];

	for (const struct scale *scale = scales; unit && scale < scales + ARRAY_SIZE(scales);
	     scale++) {
		size_t step = 0;

		if (strcasecmp(unit, scale->unit) != 0)
			continue;
		for (size_t i = 0; i < scale->first; i++)
			number *= scale->step;
		for (; fabs(number) >= scale->step && step + 1 < ARRAY_SIZE(scale->names) &&
		       scale->names[step + 1];
		     step++)
			number /= scale->step;
		snprintf(text, 64, fabs(number) < 1e15 ? "%.*f %s" : "%.*e %s",
			 step || cell->type == CELL_REAL ? 2 : 0, number, scale->names[step]);
		return;
	}
	if (cell->type == CELL_REAL && (fabs(number) < 1000 || fabs(number) >= 1e18)) {
		snprintf(text, 64, "%.4g", number);
		return;
	}
	if (cell->type == CELL_UINT)
		snprintf(digits, sizeof(digits), "%" PRIu64, cell->uint);
	else
		snprintf(digits, sizeof(digits), "%" PRId64,
			 cell->type == CELL_INT ? cell->sint : (int64_t)llround(number));
	group_thousands(digits, text);
}

const char *
output_format_unit(const char *unit)
{
	return strcasecmp(unit, "gbps") == 0 ? "GB/s" : unit;
}

void
output_format_cell(const struct cell *cell, const char *unit, char *text, size_t size_bytes)
{
	char digits[64];
	const char *source = "n/a";
	double number;

	if (cell_get_number(cell, &number)) {
		format_number(cell, number, unit, digits);
		source = digits;
	} else if (cell->type == CELL_BOOL) {
		source = cell->uint ? "yes" : "no";
	} else if (cell->type >= CELL_TEXT && cell->text) {
		source = cell->text;
	} else if (cell->type == CELL_ABSENT) {
		source = "";
	}
	*text = '\0';
	escape_for_terminal(text, size_bytes, source);
}
