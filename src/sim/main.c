/* perfquery-sim: runs a command on simulated GPUs. `perfquery-cli sim` is its front end. */
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/gpu/ledger.h"
#include "sim/kernel/stream.h"
#include "sim/kernel/trace.h"
#include "sim/server.h"
#include "util/nearest.h"
#include "util/preload.h"
#include "util/temporary.h"

#define EXIT_USAGE 2

static const struct sim_driver *const drivers[] = { &sim_i915_driver, &sim_xe_driver };

static struct sim sim;

struct options {
	ARRAY_OF(const char *) platforms;
	ARRAY_OF(const char *) script;
	const char *kernel;
	const char *release;
	const char *shim;
	uint64_t fused, timestamp;
	int drift_ppm;
	char **command;
};

#define usage_error(...)                                                                           \
	(fprintf(stderr, "perfquery-sim: " __VA_ARGS__), fputc('\n', stderr), exit(EXIT_USAGE))

static uint64_t
parse_number(const char *option, const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 0);

	if (end == text || *end)
		usage_error("--%s takes a number, not \"%s\"", option, text);
	return value;
}

static void
parse_options(int argc, char **argv, struct options *options)
{
	static const struct option known[] = {
		{ "platform", required_argument, NULL, 'p' },
		{ "kernel", required_argument, NULL, 'k' },
		{ "linux", required_argument, NULL, 'L' },
		{ "shim", required_argument, NULL, 'S' },
		{ "ledger", required_argument, NULL, 'l' },
		{ "ledger-reports", no_argument, NULL, 'r' },
		{ "script", required_argument, NULL, 's' },
		{ "skip-waits", no_argument, NULL, 'w' },
		{ "allow-faults", no_argument, NULL, 'a' },
		{ "old-kernel", no_argument, NULL, 'o' },
		{ "fuse", required_argument, NULL, 'f' },
		{ "timestamp", required_argument, NULL, 't' },
		{ "drift", required_argument, NULL, 'd' },
		{ 0 },
	};

	for (int letter; (letter = getopt_long(argc, argv, "+", known, NULL)) != -1;) {
		switch (letter) {
		case 'p':
			for (char *name = strtok(optarg, ","); name; name = strtok(NULL, ","))
				sim_push(&options->platforms, name);
			break;
		case 'k':
			options->kernel = optarg;
			break;
		case 'L':
			options->release = optarg;
			break;
		case 'S':
			options->shim = optarg;
			break;
		case 'l':
			sim.ledger = fopen(optarg, "we");
			if (!sim.ledger)
				sim_die("cannot write %s: %s", optarg, strerror(errno));
			break;
		case 'r':
			sim.ledger_has_reports = true;
			break;
		case 's':
			for (char *line = strtok(optarg, ";\n"); line; line = strtok(NULL, ";\n"))
				sim_push(&options->script, line + strspn(line, " "));
			break;
		case 'w':
			sim.skips_waits = true;
			break;
		case 'a':
			sim.faults_are_quiet = true;
			break;
		case 'o':
			sim.has_old_kernel = true;
			break;
		case 'f':
			options->fused = parse_number("fuse", optarg);
			break;
		case 't':
			options->timestamp = parse_number("timestamp", optarg);
			break;
		case 'd':
			options->drift_ppm = (int)parse_number("drift", optarg);
			break;
		default:
			exit(EXIT_USAGE);
		}
	}
	options->command = argv + optind;
	if (!options->shim || !options->platforms.count || !options->command[0])
		usage_error("run this through `perfquery-cli sim`");
}

static const struct sim_model *
find_model(const char *name)
{
	struct nearest nearest = { .wanted = name };

	for (size_t i = 0; sim_model_at(i); i++) {
		if (strcasecmp(name, sim_model_at(i)->name) == 0)
			return sim_model_at(i);
		pq_nearest_offer(&nearest, sim_model_at(i)->name);
	}
	usage_error("unknown platform \"%s\"%s", name, pq_nearest_format(&nearest));
}

static const struct sim_driver *
find_driver(const char *name, const struct sim_model *model)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		if (drivers[i]->supports(model) && (!name || strcmp(name, drivers[i]->name) == 0))
			return drivers[i];
	}
	usage_error("the kernel driver \"%s\" does not drive %s", name ? name : "", model->name);
}

/* One kernel drives all the GPUs, so by default it is the oldest that knows them all. */
static void
choose_release(const struct options *options)
{
	const char *release = options->release, *too_new = NULL;

	array_for_each(platform, &options->platforms) {
		if (find_model(*platform)->version >= 300)
			too_new = *platform;
	}
	sim.has_new_kernel = release ? strcmp(release, "7.2") == 0 : too_new != NULL;
	if (release && !sim.has_new_kernel && strcmp(release, "6.12") != 0)
		usage_error("--linux takes 6.12 or 7.2, not \"%s\"", release);
	if (release && sim.has_old_kernel)
		usage_error("--old-kernel is Linux 4.9, so it cannot go with --linux");
	if (too_new && !sim.has_new_kernel)
		usage_error("Linux 6.12 does not drive %s", too_new);
}

static void
remove_root(void)
{
	sim_tree_remove(&sim, "", "");
}

static void
make_root(void)
{
	char path[PATH_MAX];

	if (!pq_temporary_make_folder(TEMPORARY_SOCKETS, sim.root, sizeof(sim.root)))
		sim_die("cannot make %s: %s", sim.root, strerror(errno));
	atexit(remove_root);

	snprintf(path, sizeof(path), "%s/" SIM_CLOCK_FILE, sim.root);
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
	if (fd < 0 || ftruncate(fd, sizeof(*sim.lead_ns)))
		sim_die("cannot make %s: %s", path, strerror(errno));
	sim.lead_ns = mmap(NULL, sizeof(*sim.lead_ns), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (sim.lead_ns == MAP_FAILED)
		sim_die("cannot map %s: %s", path, strerror(errno));
	close(fd);
}

/* No shader runs here, so Mesa's drivers must leave queries and indirect draws to commands. */
static void
configure_mesa(void)
{
	sim_tree_write(&sim, "etc", "drirc",
		       "<driconf><device><application name=\"all\">\n"
		       "<option name=\"query_clear_with_blorp_threshold\" value=\"%d\"/>\n"
		       "<option name=\"query_copy_with_shader_threshold\" value=\"%d\"/>\n"
		       "<option name=\"generated_indirect_threshold\" value=\"%d\"/>\n"
		       "</application></device></driconf>\n",
		       INT_MAX, INT_MAX, INT_MAX);
}

static void
add_device(const struct options *options, const char *platform)
{
	const struct sim_model *model = find_model(platform);
	struct sim_device *device =
		sim_device_create(&sim, model, find_driver(options->kernel, model));
	struct sim_gpu *gpu = &device->gpu;

	gpu->subslice_mask &= ~options->fused;
	if (!gpu->subslice_mask)
		usage_error("--fuse leaves %s no subslice", platform);
	if (sim.has_old_kernel && model->version != 75)
		usage_error("--old-kernel is for hsw, not %s", platform);
	gpu->drift_ppm = options->drift_ppm;
	if (options->timestamp)
		gpu->epoch_ticks = options->timestamp;
	sim_ledger_event(gpu, "device",
			 "\"platform\": \"%s\", \"kernel\": \"%s\", \"pci_address\": \"%s\", "
			 "\"revision\": %u, \"slices\": %u, \"subslices_per_slice\": %u, "
			 "\"subslice_mask\": %" PRIu64
			 ", \"eus\": %u, \"timestamp_hz\": %u, \"oa_timestamp_hz\": %u, "
			 "\"min_mhz\": %u, \"max_mhz\": %u",
			 model->name, device->driver->name, device->pci_address, model->revision,
			 model->slices, model->subslices_per_slice, gpu->subslice_mask,
			 sim_gpu_count_eus(gpu), model->timestamp_hz,
			 model->timestamp_hz * sim_gpu_oa_tick_ratio(gpu), model->min_mhz,
			 model->max_mhz);
}

static pid_t
start_command(const struct options *options, const sigset_t *original)
{
	char *text;
	size_t size;
	pid_t pid = fork();

	if (pid < 0)
		sim_die("cannot fork: %s", strerror(errno));
	if (pid)
		return pid;
	sigprocmask(SIG_SETMASK, original, NULL);

	FILE *additions = open_memstream(&text, &size);
	if (additions && setenv(SIM_ROOT_VARIABLE, sim.root, 1) == 0) {
		pq_environment_note_preload(additions, options->shim, PRELOAD_LAST);
		if (fclose(additions) == 0)
			pq_environment_execute(options->command, text);
	}
	fprintf(stderr, "perfquery-sim: cannot run %s: %s\n", options->command[0], strerror(errno));
	_exit(errno == ENOENT ? 127 : 126);
}

/* Returns the command's status as a shell gives it. */
static int
serve(const struct options *options)
{
	sigset_t handled, original;
	struct rlimit limit;

	sigemptyset(&handled);
	sigaddset(&handled, SIGCHLD);
	sigaddset(&handled, SIGINT);
	sigaddset(&handled, SIGTERM);
	sigaddset(&handled, SIGHUP);
	sigaddset(&handled, SIGUSR1);
	sigaddset(&handled, SIGUSR2);
	sigprocmask(SIG_BLOCK, &handled, &original);
	/* Orphans must stay descendants, or their memory could not be read. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	int signals = signalfd(-1, &handled, SFD_CLOEXEC);
	pid_t command = start_command(options, &original);

	/* Each buffer takes a descriptor. */
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);

	for (;;) {
		struct signalfd_siginfo signal;
		int status;

		sim_server_run(&sim, signals);
		if (read(signals, &signal, sizeof(signal)) != sizeof(signal))
			sim_die("cannot read signals: %s", strerror(errno));
		/* The terminal signals the whole group itself. */
		if (signal.ssi_signo != SIGCHLD && signal.ssi_code != SI_KERNEL)
			kill(command, (int)signal.ssi_signo);
		for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
			if (ended == command)
				return WIFEXITED(status) ? WEXITSTATUS(status)
							 : 128 + WTERMSIG(status);
		}
	}
}

/* Jobs outlive their process. Their ledger lines and faults count too. */
static void
finish_jobs(struct sim_device *device)
{
	sim.ledger_has_reports = false;
	for (uint64_t ns; (ns = sim_gpu_next_command_ns(&device->gpu)) != SIM_NEVER;)
		sim_device_run_until(device, ns);
}

int
main(int argc, char **argv)
{
	static struct options options;

	parse_options(argc, argv, &options);
	choose_release(&options);
	make_root();
	configure_mesa();
	sim_trace_populate(&sim);
	array_for_each(platform, &options.platforms)
		add_device(&options, *platform);
	if (!sim.has_old_kernel)
		sim_control(&sim, "paranoid 0");
	array_for_each(line, &options.script) {
		const char *problem = sim_control(&sim, *line);

		if (problem)
			usage_error("--script \"%s\": %s", *line, problem);
	}
	if (sim.ledger)
		fflush(sim.ledger);
	sim_server_listen(&sim);

	int status = serve(&options);
	array_for_each(device, &sim.devices)
		finish_jobs(*device);
	if (sim.ledger && fclose(sim.ledger))
		sim_die("cannot write the ledger: %s", strerror(errno));
	if (sim.fault_count && !sim.faults_are_quiet) {
		fprintf(stderr, "perfquery-sim: %u faults that real hardware would not forgive\n",
			sim.fault_count);
		return status ? status : 1;
	}
	return status;
}
