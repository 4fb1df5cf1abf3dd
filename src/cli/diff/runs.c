#include "cli/diff/runs.h"

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/input.h"
#include "cli/record.h"
#include "perfquery/oa/claim.h"
#include "util/temporary.h"

#define MAX_WORDS 128

static const char *const side_names[] = { "before", "after" };

struct turns {
	const struct runs *runs;
	struct record_request request;
	struct launcher launcher;
};

static int
make_folders(const struct turns *turns)
{
	const struct user *user = &turns->launcher.user;
	char path[PATH_MAX];

	for (size_t i = 0; turns->runs->kept_folder && i < 3; i++) {
		snprintf(path, sizeof(path), "%s/%s", turns->runs->kept_folder,
			 i ? side_names[i - 1] : "");
		if (mkdir(path, 0777) ? i || errno != EEXIST
				      : user->is_other && lchown(path, user->uid, user->gid))
			return cli_fail("cannot make %s: %s", path, strerror(errno));
	}
	return CLI_DONE;
}

/* With @path NULL nothing is kept. */
static int
record_once(struct turns *turns, size_t side, const char *path)
{
	struct recorder_options options = turns->request.options;
	const char *command = turns->runs->commands[side];
	struct recorder_outcome outcome;

	options.command = (char *[]){ "sh", "-c", (char *)command, NULL };
	options.hides_output = true;
	options.output = path ? RECORDER_TO_PATH : RECORDER_TO_NOTHING;
	options.path = path;
	recorder_run(&turns->launcher, &options, &outcome);
	if (outcome.command_status)
		return cli_fail("`%s` ended with status %d, so nothing is compared", command,
				outcome.command_status);
	if (outcome.has_failed || turns->launcher.must_stop)
		return cli_fail("recording `%s` %s, so nothing is compared", command,
				outcome.has_failed ? "failed" : "was stopped");
	return CLI_DONE;
}

static int
record_input(struct cli *cli, struct turns *turns, size_t side, size_t round,
	     struct view_input **input, char **name)
{
	const char *folder = turns->runs->kept_folder;
	char unnamed[32];

	if (asprintf(name, "%s%s%s/%03zu.record", folder ? folder : "", folder ? "/" : "",
		     side_names[side], round) < 0) {
		*name = NULL;
		return cli_fail("out of memory");
	}

	int fd = folder ? -1 : pq_temporary_open_file();
	if (!folder && fd < 0)
		return cli_fail("cannot make a temporary file: %s; set TMPDIR", strerror(errno));
	snprintf(unnamed, sizeof(unnamed), "/proc/self/fd/%d", fd);
	if (record_once(turns, side, folder ? *name : unnamed) == CLI_DONE)
		*input = cli_input_open(cli, folder ? *name : unnamed, false);
	if (fd >= 0)
		close(fd);
	if (!*input)
		return CLI_FAILED;
	(*input)->name = *name;
	return CLI_DONE;
}

/* A first run of each fills the caches. Then chance decides who goes first in each round. */
static int
record_all(struct cli *cli, struct turns *turns, struct view_input **inputs, char **names)
{
	size_t count = turns->runs->count;
	int status = make_folders(turns);

	pq_oa_claim_all(cli->context);
	for (size_t side = 0; !status && side < 2; side++)
		status = record_once(turns, side, NULL);
	for (size_t round = 0; !status && round < count; round++) {
		unsigned char first;

		if (getrandom(&first, sizeof(first), 0) != sizeof(first))
			first = (unsigned char)round;
		if (isatty(STDERR_FILENO))
			cli_say("round %zu of %zu", round + 1, count);
		for (size_t turn = 0; !status && turn < 2; turn++) {
			size_t side = (first + turn) % 2, at = side * count + round;

			status = record_input(cli, turns, side, round, &inputs[at], &names[at]);
		}
	}
	return status;
}

int
runs_record(struct cli *cli, const struct runs *runs, struct view_input **inputs, char **names)
{
	char *words[MAX_WORDS + 3] = { "record" }, *rest = strdupa(runs->record_options);
	struct turns turns = { runs };
	int count = 1;

	while (count < MAX_WORDS && (words[count] = strsep(&rest, " \t\n")))
		count += *words[count] != '\0';
	if (rest)
		cli_usage_error("--record takes at most %d words", MAX_WORDS - 1);
	words[count++] = "--";
	words[count++] = "sh";
	record_parse(cli, &turns.request, count, words);
	if (turns.request.options.command != words + count - 1)
		cli_usage_error("--record takes options, not \"%s\"",
				*turns.request.options.command);

	int status = CLI_FAILED;
	if (!launcher_open(&turns.launcher, cli->context,
			   runs->user ? runs->user : turns.request.user)) {
		status = record_all(cli, &turns, inputs, names);
		launcher_close(&turns.launcher);
	}
	free(turns.request.options.lines);
	return status;
}
