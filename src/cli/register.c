/* perfquery-cli register: loads sets into the kernel, so that others need no privilege for that. */
#include "analysis/output.h"
#include "cli/cli.h"
#include "perfquery/oa/open.h"

struct job {
	struct pq_context *context;
	char **names; /* empty for every set */
	bool removes;
	struct row_sink *sink;
	size_t gpu_count;
	int status;
};

static const struct column columns[] = {
	{ "pci_address", NULL, COLUMN_KEY },
	{ "set", NULL, COLUMN_KEY },
	{ "uuid" },
	{ "state" },
};

static int
remove_set(struct pq_device *device, const struct pq_metric_set *set, uint64_t id)
{
	int ret = device->kernel->remove_config(device, id);

	if (ret == -EACCES)
		cli_say("removing set %s needs privilege: run this command with sudo",
			set->info.name);
	else if (ret && ret != -ENOENT)
		cli_say("cannot remove set %s: %s", set->info.name, strerror(-ret));
	return ret == -ENOENT ? 0 : ret;
}

static int
handle_set(struct job *job, struct pq_device *device, const struct pq_metric_set *set)
{
	const char *state;
	uint64_t id;
	int ret = 0;

	if (!*set->info.uuid) {
		state = "needs no loading";
	} else if (pq_oa_find_config(device, set, &id)) {
		state = job->removes ? "not loaded" : "loaded";
		ret = job->removes ? 0 : pq_oa_get_config(device, set, &id);
	} else {
		state = job->removes ? "removed" : "already loaded";
		ret = job->removes ? remove_set(device, set, id) : 0;
	}
	if (ret)
		return ret;

	const struct cell cells[] = { cell_text(device->pci_address), cell_text(set->info.name),
				      cell_text(set->info.uuid), cell_text(state) };
	return job->sink->row(job->sink,
			      &(struct row){ cells, pq_device_get_result_flags(device) });
}

static void
handle_device(struct job *job, const char *name)
{
	struct pq_device *device;

	job->gpu_count++;
	if (pq_device_open(job->context, name, &device)) {
		job->status = CLI_FAILED;
		return;
	}

	bool is_all = !job->names[0];
	for (size_t i = 0; is_all ? i < device->catalog->slots.count : job->names[i] != NULL; i++) {
		const struct pq_metric_set *set;

		int ret = is_all ? pq_catalog_get_set(device->catalog, i, &set)
				 : pq_catalog_find_set(device->catalog, job->names[i], &set);
		if (!ret)
			ret = handle_set(job, device, set);
		if (ret)
			job->status = CLI_FAILED;
		if (ret == -EACCES || ret == -ENODEV) /* every other set would fail the same way */
			break;
	}
	pq_device_close(device);
}

static int
visit(void *user, const struct pq_device_address *gpu)
{
	struct oa_platform platform;

	if (oa_platform_by_pci_id(&oa_builtin_tables, gpu->pci_id, 0, &platform))
		handle_device(user, gpu->pci_address);
	return 0;
}

static int
run(struct cli *cli, int argc, char **argv)
{
	static const struct option options[] = {
		{ "remove", no_argument, NULL, 'r' },
		{ "device", required_argument, NULL, 'd' },
		{ "xml", required_argument, NULL, 'x' },
		{ "format", required_argument, NULL, 'f' },
		{ 0 },
	};
	const struct table table = { columns, ARRAY_SIZE(columns) };
	enum output_format format = OUTPUT_TABLE;
	const char *device = NULL;
	struct job job = { cli->context };

	for (int option; (option = cli_next_option(cli, argc, argv, "", options)) != -1;) {
		if (option == 'r')
			job.removes = true;
		else if (option == 'd')
			device = optarg;
		else if (option == 'x')
			cli_load_xml(cli, optarg);
		else
			format = cli_parse_choice("--format", optarg, output_format_names);
	}
	job.names = argv + optind;
	job.sink = output_open(stdout, format);
	if (!job.sink || job.sink->begin(job.sink, &table)) {
		output_close(job.sink);
		return cli_fail("out of memory");
	}
	if (!device)
		pq_device_for_each(visit, &job);
	if (!job.gpu_count) /* with no name, this says why there is no GPU */
		handle_device(&job, device);
	if (job.sink->end(job.sink, 0))
		job.status = CLI_FAILED;
	output_close(job.sink);
	return job.status;
}

const struct cli_verb cli_verb_register = {
	"register",
	"load sets into the kernel, once, as root",
	"usage: perfquery-cli register [--remove] [SET...] [OPTION...]\n\n"
	"Loads the sets (default: all) into the kernel, where they stay until the next boot. On\n"
	"Haswell and from Tiger Lake on, programs can then query their own work with no "
	"privilege.\n\n"
	"  --remove         take the sets out again; streams that are open keep theirs\n"
	"  --device GPU     a PCI address or node (default: every Intel GPU)\n"
	"  --xml FILE       add the sets of your own file\n"
	"  --format FORMAT  table, csv or json\n\n"
	"examples:\n"
	"  sudo perfquery-cli register RenderBasic ComputeBasic\n"
	"  sudo perfquery-cli register --xml mine.xml MySet\n"
	"  sudo perfquery-cli register --remove\n",
	run,
};
