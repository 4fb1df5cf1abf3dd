/* perfquery-cli sim: chooses the GL driver, and hands over to the simulator. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/cli.h"
#include "recorder/install.h"
#include "recorder/user.h"
#include "sim/common/protocol.h"
#include "util/array.h"

enum {
	PLATFORM = 256,
	DRIVER,
	MESA,
	CONTROL,
	PASSED_ON, /* to perfquery-sim, as it was given */
};

static const struct option options[] = {
	{ "platform", required_argument, NULL, PLATFORM },
	{ "driver", required_argument, NULL, DRIVER },
	{ "mesa", required_argument, NULL, MESA },
	{ "control", required_argument, NULL, CONTROL },
	{ "kernel", required_argument, NULL, PASSED_ON },
	{ "linux", required_argument, NULL, PASSED_ON },
	{ "ledger", required_argument, NULL, PASSED_ON },
	{ "ledger-reports", no_argument, NULL, PASSED_ON },
	{ "script", required_argument, NULL, PASSED_ON },
	{ "skip-waits", no_argument, NULL, PASSED_ON },
	{ "allow-faults", no_argument, NULL, PASSED_ON },
	{ "old-kernel", no_argument, NULL, PASSED_ON },
	{ "fuse", required_argument, NULL, PASSED_ON },
	{ "timestamp", required_argument, NULL, PASSED_ON },
	{ "drift", required_argument, NULL, PASSED_ON },
	{ 0 },
};

static int
control(const char *line)
{
	const char *root = getenv(SIM_ROOT_VARIABLE);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char answer[256] = "";

	if (!root)
		return cli_fail(
			"--control works only inside a command that `perfquery-cli sim` runs");
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SIM_CONTROL_SOCKET, root);

	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    send(fd, line, strlen(line) + 1, MSG_NOSIGNAL) < 0 ||
	    recv(fd, answer, sizeof(answer) - 1, 0) < 0)
		return cli_fail("cannot reach the simulator: %s", strerror(errno));
	close(fd);
	return strcmp(answer, "ok") == 0 ? CLI_DONE : cli_fail("\"%s\": %s", line, answer);
}

/* Mesa falls back to software without a word if the driver is missing, so look first. */
static int
use_driver(const char *driver, bool has_mesa)
{
	char path[PATH_MAX];

	setenv("MESA_LOADER_DRIVER_OVERRIDE", driver, 1);
	if (strcmp(driver, "i965") != 0 || has_mesa)
		return CLI_DONE;

	const char *deps = getenv("PERFQUERY_DEPS");
	if (deps)
		snprintf(path, sizeof(path), "%s/i965", deps);

	return deps || install_find_file(NULL, "deps/i965", path)
		       ? cli_use_mesa(path)
		       : cli_fail("i965 has left Mesa: `scripts/setup` unpacks Debian's, or name "
				  "one with --mesa");
}

static int
start(struct cli *cli, char **arguments, size_t count, char **command)
{
	char shim[PATH_MAX], simulator[PATH_MAX], shim_option[PATH_MAX + 8];
	struct user user;

	if (!install_find_file(cli->context, "src/sim/libperfquery-sim.so", shim) ||
	    !install_find_file(cli->context, "src/sim/perfquery-sim", simulator) ||
	    user_find(cli->context, NULL, &user))
		return CLI_FAILED;
	snprintf(shim_option, sizeof(shim_option), "--shim=%s", shim);
	arguments[count++] = shim_option;
	arguments[count++] = "--";
	while (*command)
		arguments[count++] = *command++;
	arguments[0] = simulator;
	/* It needs no privilege, and only its own user can reach it. */
	if (user_become(&user))
		execv(arguments[0], arguments);
	return cli_fail("cannot run %s: %s", arguments[0], strerror(errno));
}

static int
parse_and_start(struct cli *cli, int argc, char **argv, char **arguments)
{
	static const char *const drivers[] = { "i965", "crocus", "iris", NULL };
	const char *driver = NULL, *mesa = NULL;
	bool has_platform = false;
	size_t count = 1;

	for (int first = optind, option;
	     (option = cli_next_option(cli, argc, argv, "+", options)) != -1; first = optind) {
		if (option == CONTROL)
			return control(optarg);
		if (option == DRIVER)
			driver = drivers[cli_parse_choice("--driver", optarg, drivers)];
		else if (option == MESA)
			mesa = optarg;
		has_platform |= option == PLATFORM;
		while ((option == PLATFORM || option == PASSED_ON) && first < optind)
			arguments[count++] = argv[first++];
	}
	if (!has_platform)
		arguments[count++] = driver && strcmp(driver, "iris") == 0 ? "--platform=sklgt2"
									   : "--platform=hsw";

	char **command = cli_take_command(cli, argc, argv);
	if ((mesa && cli_use_mesa(mesa)) || (driver && use_driver(driver, mesa != NULL)))
		return CLI_FAILED;
	/* No display server knows the simulated GPU. */
	setenv("EGL_PLATFORM", "surfaceless", 0);
	return start(cli, arguments, count, command);
}

static int
run(struct cli *cli, int argc, char **argv)
{
	char **arguments = calloc(argc + 4, sizeof(*arguments));
	int status =
		arguments ? parse_and_start(cli, argc, argv, arguments) : cli_fail("out of memory");

	free(arguments);
	return status;
}

const struct cli_verb cli_verb_sim = {
	"sim",
	"run a command on a simulated GPU",
	"usage: perfquery-cli sim [OPTION...] -- COMMAND...\n"
	"       perfquery-cli sim --control LINE\n\n"
	"Runs COMMAND, and its children, with a simulated Intel GPU in /dev/dri. Real drivers run "
	"on\n"
	"it, but nothing is drawn, and its values say nothing of real performance.\n\n"
	"  --platform P[,P...]  the GPUs, named as `list --platform all` does (default hsw)\n"
	"  --driver NAME        the GL driver: i965, crocus or iris (default: Mesa's choice)\n"
	"  --kernel NAME        the kernel driver: i915 or xe (default: Linux's choice)\n"
	"  --linux RELEASE      6.12 or 7.2 (default: the older, if it drives the GPUs)\n"
	"  --old-kernel         for hsw: a kernel from before OA streams, whose batches load "
	"OACONTROL\n"
	"  --mesa PREFIX        use the Mesa installed there\n"
	"  --ledger FILE        write what truly happened, as JSON lines\n"
	"  --ledger-reports     also a line for each OA report\n"
	"  --script 'A; B'      control lines to run first, such as 'draw-time 2ms; paranoid 1'\n"
	"  --control LINE       from inside COMMAND: run a control line now, such as 'advance "
	"10s'\n"
	"  --skip-waits         jump the clock ahead whenever a program waits for the GPU\n"
	"  --allow-faults       do not fail for commands that would hang or be skipped on "
	"hardware\n"
	"  --fuse MASK          take these subslices away\n"
	"  --timestamp TICKS    start the GPU's timestamp here\n"
	"  --drift PPM          let the GPU's clock run fast, or slow\n\n"
	"examples:\n"
	"  perfquery-cli sim --platform tglgt2 -- perfquery-cli stat -- ./app\n"
	"  perfquery-cli sim --driver i965 --ledger truth.jsonl -- perfquery-cli run -- ./app\n",
	run,
};
