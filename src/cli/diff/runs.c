/* Records the rounds of `diff --run`. */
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
	struct runs *runs;
	int (*look)(void *user, const struct runs *runs);
	void *user;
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
	(*input)->is_transient = !folder;
	return CLI_DONE;
}

/* A first run of each fills the caches. Then chance decides who goes first in each round. */
static int
record_all(struct cli *cli, struct turns *turns)
{
	struct runs *runs = turns->runs;
	uint64_t start_ns = monotonic_ns();
	int status = make_folders(turns), ret = RUNS_GO_ON;

	pq_oa_claim_all(cli->context);
	for (size_t side = 0; !status && side < 2; side++)
		status = record_once(turns, side, NULL);
	while (!status && ret == RUNS_GO_ON) {
		size_t round = runs->count;
		unsigned char first;

		if (getrandom(&first, sizeof(first), 0) != sizeof(first))
			first = (unsigned char)round;
		if (isatty(STDERR_FILENO))
			cli_say("round %zu", round + 1);
		for (size_t turn = 0; !status && turn < 2; turn++) {
			size_t side = (first + turn) % 2;

			status = record_input(cli, turns, side, round, &runs->inputs[side][round],
					      &runs->names[side][round]);
		}
		runs->count += !status;
		runs->elapsed_ns = monotonic_ns() - start_ns;
		ret = status ? 0 : turns->look(turns->user, runs);
	}
	return ret ? CLI_FAILED : status;
}

int
runs_record(struct cli *cli, struct runs *runs, int (*look)(void *user, const struct runs *runs),
	    void *user)
{
	char *words[MAX_WORDS + 3] = { "record" };
	char *rest = strdupa(runs->record_options ? runs->record_options : "--calls");
	struct turns turns = { runs, look, user };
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
	if (!runs->record_options)
		turns.request.options.call_flags |= CAPTURE_LIGHT;

	int status = CLI_FAILED;
	if (!launcher_open(&turns.launcher, cli->context,
			   runs->user ? runs->user : turns.request.user)) {
		status = record_all(cli, &turns);
		launcher_close(&turns.launcher);
	}
	free(turns.request.options.lines);
	return status;
}

void
runs_release(struct runs *runs)
{
	for (size_t side = 0; side < 2; side++) {
		for (size_t round = 0; round < DIFF_MAX_RUNS; round++) {
			cli_input_close(runs->inputs[side][round]);
			free(runs->names[side][round]);
		}
	}
}
