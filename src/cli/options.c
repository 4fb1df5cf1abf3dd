#include "cli/options.h"

#include <ctype.h>

#include "cli/cli.h"
#include "util/name-list.h"

/* Both consume what they parse. */
static bool
take_count(const char **text, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(*text, &end, 10);

	bool is_valid = isdigit((unsigned char)**text) && !errno;
	*text = end;
	return is_valid;
}

static bool
take_time(const char **text, uint64_t *ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = { { "ns", 1 },
		      { "us", 1000 },
		      { "ms", NS_PER_MS },
		      { "s", NS_PER_S },
		      { "", NS_PER_S } };
	const char *decimals = "";
	uint64_t whole = 0;
	size_t i = 0;

	if (**text == '.' ? !isdigit((unsigned char)(*text)[1]) : !take_count(text, &whole))
		return false;
	if (**text == '.') {
		decimals = *text + 1;
		*text = decimals + strspn(decimals, "0123456789");
	}
	while (strncmp(*text, units[i].name, strlen(units[i].name)) != 0)
		i++;
	*text += strlen(units[i].name);
	if (whole > INT64_MAX / units[i].ns)
		return false;
	*ns = whole * units[i].ns;
	for (uint64_t step = units[i].ns / 10; isdigit((unsigned char)*decimals); step /= 10)
		*ns += step * (*decimals++ - '0');
	return true;
}

static bool
parse_range(const char *text, bool (*take)(const char **text, uint64_t *value),
	    struct view_range *range)
{
	*range = (struct view_range){ .is_set = true, .last = UINT64_MAX };
	if (*text != '-' && !take(&text, &range->first))
		return false;
	if (*text != '-')
		range->last = range->first;
	else if (*++text && !take(&text, &range->last))
		return false;
	return !*text && range->first <= range->last;
}

struct view_range
cli_parse_frames(const char *option, const char *text)
{
	struct view_range range;

	if (!parse_range(text, take_count, &range))
		cli_usage_error("%s takes a range such as 200-260, 200- or 200, not \"%s\"", option,
				text);
	return range;
}

struct view_range
cli_parse_times(const char *option, const char *text)
{
	struct view_range range;

	if (!parse_range(text, take_time, &range) || range.first == range.last)
		cli_usage_error("%s takes a range such as 1.5-2, 10ms-20ms or 3-, not \"%s\"",
				option, text);
	return range;
}

uint64_t
cli_parse_duration(const char *option, const char *text)
{
	const char *rest = text;
	uint64_t ns;

	if (!take_time(&rest, &ns) || *rest || !ns)
		cli_usage_error("%s takes a time such as 2, 0.5s, 10ms or 100us, not \"%s\"",
				option, text);
	return ns;
}

const char *
cli_parse_counters(struct cli *cli, const char *text)
{
	char *all = cli->counters;
	char *joined;

	if (!text[strspn(text, NAME_LIST_SEPARATORS)])
		cli_usage_error("-e needs the names of counters; `perfquery-cli list` shows them");
	if (asprintf(&joined, "%s%s%s", all ? all : "", all ? "," : "", text) < 0)
		exit(cli_fail("out of memory"));
	free(all);
	return cli->counters = joined;
}
