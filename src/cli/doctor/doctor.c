/* perfquery-cli doctor: its options, and the course of a self-test. */
#include "cli/doctor/doctor.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "analysis/view.h"
#include "recorder/file.h"

#define DEFAULT_RECORDING "perfquery-selftest.record"

static const struct column columns[] = {
	{ "pci_address", NULL, COLUMN_KEY },
	{ "check", NULL, COLUMN_KEY },
	{ "status" },
	{ "detail" },
};

/* The events differ from TestOa's in each place, so registers left over from it cannot pass. */
static void
write_events_set(struct doctor *doctor, FILE *xml)
{
	fprintf(xml,
		"<set symbol_name='" EVENTS_SET "' chipset='%s' extends='%s'>"
		"<event symbol_name='Counter0' counter='0' comparison='ge' value='0' "
		"mask='0xffff'/>"
		"<event symbol_name='Counter1' counter='1' comparison='lt' value='0' "
		"mask='0xffff'/>"
		"<event symbol_name='Counter2' counter='2' comparison='eq' value='0' "
		"mask='0xfffb' source='boolean'/></set>",
		doctor->device->info.platform,
		doctor_find_set(doctor, "RenderBasic") ? "RenderBasic" : "Core");
}

static int
load_own_sets(struct doctor *doctor, const char *name)
{
	char *xml = NULL;
	size_t size = 0;

	if (pq_device_open(doctor->context, name, &doctor->device))
		return 0; /* opening it again will say why */

	FILE *sets = open_memstream(&xml, &size);
	if (sets) {
		fputs("<metrics><set symbol_name='" TIMER_SET
		      "' chipset='all' extends='Time Stages'/>",
		      sets);
		if (doctor->device->gpu.platform.generation->stream_format == &oa_format_pec64)
			doctor_write_cores_set(sets);
		else
			write_events_set(doctor, sets);
		fputs("</metrics>", sets);
	}
	doctor_close(doctor);

	int ret = !sets || fclose(sets)
			  ? pq_fail_memory(doctor->context)
			  : pq_context_load_xml_data(doctor->context, "self-test", xml, size);
	free(xml);
	return ret;
}

static int
test_and_record(struct doctor *doctor, int fd)
{
	struct pq_writer_options options = { sizeof(options), doctor->device,
					     doctor_find_set(doctor, "TestOa") };
	struct utsname system;

	int ret =
		options.set ? 0 : pq_catalog_get_default_set(doctor->device->catalog, &options.set);
	if (!ret)
		ret = pq_writer_create(doctor->context, fd, &options, &doctor->writer);
	if (ret)
		return ret;
	if (!uname(&system))
		pq_writer_add_fact(doctor->writer, "kernel", system.release);
	doctor_test_stream(doctor, options.set);
	doctor_test_cores(doctor);
	doctor_test_queries(doctor);
	doctor_test_contexts(doctor);
	ret = pq_writer_finish(doctor->writer);
	pq_writer_destroy(doctor->writer);
	doctor->writer = NULL;
	return ret;
}

static int
run_selftest(struct cli *cli, struct doctor *doctor, const char *name, const char *path)
{
	if (load_own_sets(doctor, name))
		return cli_fail("%s", doctor->error.message);
	if (!doctor_open(doctor, name))
		return CLI_FAILED;

	struct record_file file;
	struct user user;
	if (user_find(cli->context, NULL, &user) ||
	    record_file_open(&file, cli->context, &user, path)) {
		doctor_close(doctor);
		return CLI_FAILED;
	}

	int ret = test_and_record(doctor, file.fd);
	doctor_close(doctor);
	if (record_file_close(&file, cli->context, !ret))
		return CLI_FAILED;
	if (ret)
		return cli_fail("cannot write %s: %s", path, strerror(-ret));

	size_t not_run = doctor->counts[VERDICT_LOCKED] + doctor->counts[VERDICT_ABSENT];
	if (doctor->counts[VERDICT_FAILED])
		return cli_fail("%zu of the checks failed: do not trust this GPU's values; please "
				"attach %s to a bug report",
				doctor->counts[VERDICT_FAILED], path);
	if (not_run)
		return cli_fail(
			"%zu checks could not run, so the self-test is not complete; wrote %s",
			not_run, path);
	cli_say("all checks passed; wrote %s", path);
	return CLI_DONE;
}

static int
examine(struct cli *cli, struct doctor *doctor, enum output_format format, const char *device,
	const char *recording)
{
	const struct table table = { columns, ARRAY_SIZE(columns) };

	if (format != OUTPUT_TABLE) {
		doctor->sink = output_open(stdout, format);
		if (!doctor->sink || doctor->sink->begin(doctor->sink, &table))
			return cli_fail("out of memory");
	}

	int status = recording			     ? run_selftest(cli, doctor, device, recording)
		     : doctor_survey(doctor, device) ? CLI_DONE
						     : CLI_FAILED;
	return doctor->sink && doctor->sink->end(doctor->sink, 0) ? CLI_FAILED : status;
}

static int
run(struct cli *cli, int argc, char **argv)
{
	static const struct option options[] = {
		{ "selftest", no_argument, NULL, 't' },
		{ "output", required_argument, NULL, 'o' },
		{ "device", required_argument, NULL, 'd' },
		{ "format", required_argument, NULL, 'f' },
		{ 0 },
	};
	enum output_format format = OUTPUT_TABLE;
	const char *device = NULL, *path = NULL;
	bool is_selftest = false;
	struct doctor doctor = { 0 };
	const struct pq_context_options logging = { sizeof(logging), view_keep_error,
						    &doctor.error };

	for (int option; (option = cli_next_option(cli, argc, argv, "o:", options)) != -1;) {
		if (option == 't')
			is_selftest = true;
		else if (option == 'o')
			path = optarg;
		else if (option == 'd')
			device = optarg;
		else
			format = cli_parse_choice("--format", optarg, output_format_names);
	}
	if (optind < argc)
		cli_usage_error("doctor takes only options, not \"%s\"", argv[optind]);
	if (path && !is_selftest)
		cli_usage_error("-o names the recording of --selftest");
	if (pq_context_create(&logging, &doctor.context))
		return cli_fail("out of memory");

	int status = examine(cli, &doctor, format, device,
			     is_selftest && !path ? DEFAULT_RECORDING : path);
	output_close(doctor.sink);
	pq_context_destroy(doctor.context);
	return status;
}

const struct cli_verb cli_verb_doctor = {
	"doctor",
	"say what works here, and how to fix the rest",
	"usage: perfquery-cli doctor [--selftest [-o FILE]] [OPTION...]\n\n"
	"Tries each kind of measurement on each Intel GPU. It fails if there is no GPU to use.\n\n"
	"  --selftest         check one GPU's counters against known answers; fails unless all "
	"hold\n"
	"  -o, --output FILE  the self-test's recording (default " DEFAULT_RECORDING ")\n"
	"  --device GPU       a PCI address or node\n"
	"  --format FORMAT    table, csv or json\n\n"
	"examples:\n"
	"  perfquery-cli doctor\n"
	"  sudo perfquery-cli doctor --selftest -o my-gpu.record\n",
	run,
};
