#include "cli/diff/runs.h"

#include <errno.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "perfquery/oa/claim.h"

static const char *const side_names[] = { "before", "after" };

static void
name_recording(const struct runs *runs, size_t side, size_t index, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%03zu.record", runs->sides[side], index);
}

static int
make_folders(struct runs *runs)
{
	const char *parent = getenv("TMPDIR");

	if (runs->kept_folder)
		snprintf(runs->folder, sizeof(runs->folder), "%s", runs->kept_folder);
	else
		snprintf(runs->folder, sizeof(runs->folder), "%s/perfquery-XXXXXX",
			 parent ? parent : "/var/tmp");
	if (runs->kept_folder ? mkdir(runs->folder, 0777) && errno != EEXIST
			      : !mkdtemp(runs->folder))
		return cli_fail("cannot make %s: %s", runs->folder, strerror(errno));
	for (size_t side = 0; side < 2; side++) {
		snprintf(runs->sides[side], sizeof(runs->sides[side]), "%s/%s", runs->folder,
			 side_names[side]);
		if (mkdir(runs->sides[side], 0777))
			return cli_fail("cannot make %s: %s", runs->sides[side], strerror(errno));
	}
	return CLI_DONE;
}

/* The shell splits the options. What the command prints must stay out of our own output. */
static int
record_once(const struct runs *runs, size_t side, const char *path)
{
	static const char script[] =
		"set -f; exec \"$0\" record -q $1 -o \"$2\" -- sh -c \"$3\" >&2";
	char self[PATH_MAX];
	const char *words[] = {
		"sh", "-c", script, self, runs->record_options, path, runs->commands[side], NULL
	};
	pid_t pid;

	if (!realpath("/proc/self/exe", self))
		return cli_fail("cannot find this program: %s", strerror(errno));
	if (cli_spawn((char **)words, &pid))
		return CLI_FAILED;

	int status = cli_wait(pid, true);
	return status ? cli_fail("recording `%s` ended with status %d, so nothing is compared",
				 runs->commands[side], status)
		      : CLI_DONE;
}

/* A first run of each fills the caches. Then chance decides who goes first in each round. */
int
runs_record(struct runs *runs)
{
	int status = make_folders(runs);

	pq_oa_claim_all(cli_context());
	for (size_t side = 0; !status && side < 2; side++)
		status = record_once(runs, side, "/dev/null");
	for (size_t round = 0; !status && round < runs->count; round++) {
		unsigned char first;
		char path[PATH_MAX];

		if (getrandom(&first, sizeof(first), 0) != sizeof(first))
			first = (unsigned char)round;
		if (isatty(STDERR_FILENO))
			cli_say("round %zu of %zu", round + 1, runs->count);
		for (size_t turn = 0; !status && turn < 2; turn++) {
			name_recording(runs, (first + turn) % 2, round, path);
			status = record_once(runs, (first + turn) % 2, path);
		}
	}
	return status;
}

void
runs_clean(const struct runs *runs)
{
	char path[PATH_MAX];

	if (runs->kept_folder || !*runs->sides[0])
		return;
	for (size_t side = 0; side < 2 && *runs->sides[side]; side++) {
		for (size_t index = 0; index < runs->count; index++) {
			name_recording(runs, side, index, path);
			unlink(path);
		}
		rmdir(runs->sides[side]);
	}
	rmdir(runs->folder);
}
