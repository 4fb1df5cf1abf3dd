#include "cli/monitor.h"

#include "cli/options.h"

int
cli_monitor_set_option(struct cli *cli, struct pq_monitor *monitor,
		       struct cli_monitor_choices *choices, int letter, const char *value)
{
	if (letter == 's')
		choices->set = value;
	else if (letter == 'e')
		choices->counters = cli_parse_counters(cli, value);
	else if (letter == 'I')
		monitor->interval_ns = cli_parse_number("-I", value, 20, 3600000) * NS_PER_MS;
	else if (letter == 'd')
		choices->device = value;
	else if (letter == 'p')
		monitor->proc = value;
	else
		return pq_context_load_xml(monitor->context, value);
	return 0;
}
