/* `record --batches`. process.c follows the command's batches, and keeps each if this asks. */
#include "cli/record/batches.h"

#include "cli/record/source.h"

static bool is_wanted;

bool
record_batches_wanted(void)
{
	return is_wanted;
}

static void
set_option(const char *name, const char *value)
{
	is_wanted = true;
}

static bool
configure(struct record_session *session)
{
	if (is_wanted && !session->default_view)
		session->default_view = "process";
	return false;
}

static const struct extra_option options[] = {
	{ "batches", no_argument,
	  "      --batches          when each batch was submitted, started and finished; with -s,\n"
	  "                         its counters too; with -a, those of every process\n" },
	{ 0 },
};

const struct record_source record_source_batches = {
	.options = options,
	.set_option = set_option,
	.configure = configure,
};
