/*
 * faults allocation|ioctl XML: goes through the library again and again, failing each call in turn.
 * faults queries N: makes N queries.
 *
 * Prints a JSON line for each pass, with its outcome and what the process then held.
 */
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "inject.h"
#include "journey.h"

static char last_error[256];

static void
keep_error(void *user, enum pq_log_level level, const char *message)
{
	if (level == PQ_LOG_ERROR)
		snprintf(last_error, sizeof(last_error), "%s", message);
}

static void
print_pass(long number, const char *step, int ret)
{
	struct holdings held = holdings_now();

	printf("{\"pass\": %ld, \"step\": \"%s\", \"status\": %d, \"logged\": %d, \"heap\": %ld, "
	       "\"descriptors\": %ld, \"mappings\": %ld, \"configs\": %ld}\n",
	       number, step, ret, *last_error != '\0', held.heap_bytes, held.descriptors,
	       held.mappings, held.configs);
}

static int
query_with(struct pq_device *device, const char *set, size_t count)
{
	struct traveller traveller = { 0 };

	int ret = traveller_start(&traveller, device, set, 0);
	if (!ret)
		ret = traveller_measure(&traveller, count, 30);
	traveller_stop(&traveller);
	return ret;
}

static int
query(struct pq_context *context, struct pq_device *device)
{
	int ret = query_with(device, "Core", 2);

	return ret ? ret : query_with(device, "Geometry", 2);
}

static int
plan(struct pq_context *context, struct pq_device *device)
{
	static const char *const names[] = { "GpuTime", "VertexReuse" };
	struct pq_plan *made = NULL;

	int ret = pq_plan_create(pq_device_get_catalog(device), names, ARRAY_SIZE(names), &made);
	pq_plan_destroy(made);
	return ret;
}

static int
sample(struct pq_context *context, struct pq_device *device)
{
	struct pq_stream_options options = { .size = sizeof(options) };
	struct pq_stream *stream = NULL;
	struct pq_result *result = NULL;

	int ret = pq_catalog_find_set(pq_device_get_catalog(device), "Core", &options.set);
	if (!ret)
		ret = pq_result_create(options.set, &result);
	if (!ret)
		ret = pq_stream_open(device, &options, &stream);
	if (!ret)
		ret = pq_stream_sync(stream);
	if (!ret)
		ret = pq_stream_read(stream, result);
	pq_stream_close(stream);
	pq_result_destroy(result);
	return ret;
}

static int
write_recording(struct pq_context *context, struct pq_device *device, int fd)
{
	static const uint8_t large[100000];
	struct pq_writer_options options = { sizeof(options), device };
	struct pq_writer *writer = NULL;

	int ret = pq_catalog_find_set(pq_device_get_catalog(device), "Geometry", &options.set);
	if (!ret)
		ret = pq_writer_create(context, fd, &options, &writer);
	if (!ret)
		ret = pq_writer_add_fact(writer, "fruit", "pear");
	if (!ret)
		ret = pq_writer_add(writer, PQ_RECORD_LAST_USER, large, sizeof(large));
	if (!ret)
		ret = pq_writer_add_reports(writer, large, 2, 1024, 0);
	if (!ret)
		ret = pq_writer_finish(writer);
	pq_writer_destroy(writer);
	return ret;
}

static int
record(struct pq_context *context, struct pq_device *device)
{
	int fd = memfd_create("recording", 0);
	const struct pq_metric_set *set;
	struct pq_reader *reader = NULL;
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	int ret = write_recording(context, device, fd);
	if (!ret)
		ret = pq_reader_open(context, path, &reader);
	if (!ret)
		ret = pq_reader_get_set(reader, &set);
	if (!ret && (!pq_reader_get_fact(reader, "fruit") ||
		     strcmp(pq_metric_set_get_info(set)->name, "Geometry") != 0))
		ret = JOURNEY_WRONG_VALUE;
	pq_reader_close(reader);
	close(fd);
	return ret;
}

/* Sets *@step to where it stopped. */
static int
travel(const char *xml, const char **step)
{
	static const struct {
		const char *name;
		int (*run)(struct pq_context *context, struct pq_device *device);
	} steps[] = {
		{ "query", query }, { "plan", plan }, { "sample", sample }, { "record", record }
	};
	const struct pq_context_options options = { sizeof(options), keep_error };
	struct pq_context *context = NULL;
	struct pq_device *device = NULL;

	*last_error = '\0';
	*step = "context";

	int ret = pq_context_create(&options, &context);
	if (!ret) {
		*step = "xml";
		ret = pq_context_load_xml(context, xml);
	}
	if (!ret) {
		*step = "device";
		ret = pq_device_open(context, NULL, &device);
	}
	for (size_t i = 0; !ret && i < ARRAY_SIZE(steps); i++) {
		*step = steps[i].name;
		ret = steps[i].run(context, device);
	}
	pq_device_close(device);
	pq_context_destroy(context);
	return ret;
}

static void
fail_each(enum injection kind, const char *xml)
{
	const char *step;
	bool came = true;

	/* The first pass has no fault, and lets the C library make what it keeps. */
	for (long nth = -1; came; nth++) {
		inject_arm(kind, nth);

		int ret = travel(xml, &step);
		came = inject_disarm();
		print_pass(nth, step, ret);
	}
}

/* One sampler lives throughout. Others come and go with another set, which reopens the stream. */
static int
make_queries(long count)
{
	struct traveller traveller = { 0 };
	struct pq_context *context = NULL;
	struct pq_device *device = NULL;

	int ret = pq_context_create(NULL, &context);
	if (!ret)
		ret = pq_device_open(context, NULL, &device);
	if (!ret)
		ret = traveller_start(&traveller, device, "Core", 0);
	for (long done = 0; !ret && done < count; done += 1000) {
		ret = traveller_measure(&traveller, 990, 30);
		if (!ret)
			ret = query_with(device, "PipelineStatistics", 10);
		print_pass(done + 1000, "query", ret);
	}
	traveller_stop(&traveller);
	pq_device_close(device);
	pq_context_destroy(context);
	return ret;
}

int
main(int argc, char **argv)
{
	static char buffer[BUFSIZ];

	setvbuf(stdout, buffer, _IOLBF, sizeof(buffer));
	if (argc != 3)
		return 2;
	if (strcmp(argv[1], "queries") == 0)
		return make_queries(strtol(argv[2], NULL, 10)) ? EXIT_FAILURE : EXIT_SUCCESS;
	fail_each(strcmp(argv[1], "ioctl") == 0 ? INJECT_IOCTL : INJECT_ALLOCATION, argv[2]);
	return EXIT_SUCCESS;
}
