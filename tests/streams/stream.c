/* Drives streams and plans from a script, with batches of its own. */
#include "perfquery/stream/stream.h"

#include <inttypes.h>
#include <perfquery/perfquery.h>
#include <poll.h>
#include <stdio.h>

#include "support/script.h"

#define CONTEXTS 4

static struct pq_context *context;
static struct pq_device *device;
static struct pq_batch *batches[CONTEXTS];
static struct pq_stream *stream;
static const struct pq_metric_set *set;
static struct pq_result *result;

/* The timestamps of the interval's two ends, by which a test finds them in the ledger. */
static uint32_t first_ticks, last_ticks;

static int
note_time(void *user, const struct pq_kernel_reports *reports)
{
	size_t offset = oa_gpu_get_format(&device->gpu, set->linked.format)->runs[0].offset_bytes;

	if (reports->count)
		memcpy(&last_ticks,
		       reports->first + (reports->count - 1) * reports->stride_bytes + offset,
		       sizeof(last_ticks));
	return 0;
}

static long
close_stream(char **words)
{
	pq_stream_close(stream);
	pq_result_destroy(result);
	stream = NULL;
	result = NULL;
	return 0;
}

/* open SET [PERIOD_NS [WAKE_PERIOD_NS]] */
static long
open_stream(char **words)
{
	close_stream(words);

	int ret = pq_catalog_find_set(pq_device_get_catalog(device), words[0], &set);
	const struct pq_stream_options options = { sizeof(options), set, script_number(words[1]),
						   script_number(words[2]) };
	if (!ret)
		ret = pq_stream_open(device, &options, &stream);
	if (ret)
		return ret;
	pq_stream_set_tap(stream, note_time, NULL);
	first_ticks = last_ticks;
	script_print("\"period_ns\": %" PRIu64, pq_stream_get_period_ns(stream));
	return pq_result_create(set, &result);
}

/* draw CONTEXT VERTICES: a batch with one triangle list. */
static long
draw(char **words)
{
	const uint32_t commands[] = { 0x784b0000, 4, 0x7b000005, 4, script_number(words[1]),
				      0,	  1, 0,		 0 };
	struct pq_batch **batch = &batches[script_number(words[0]) % CONTEXTS];

	int ret = *batch ? 0 : pq_batch_create(device, batch);
	if (!ret)
		ret = pq_batch_emit(*batch, commands, ARRAY_SIZE(commands));
	return ret ? ret : pq_batch_flush(*batch);
}

/* poll MS */
static long
poll_stream(char **words)
{
	struct pollfd readable = { .fd = pq_stream_get_fd(stream), .events = POLLIN };

	return poll(&readable, 1, (int)script_number(words[0]));
}

static long
drain(char **words)
{
	return pq_stream_drain(stream);
}

static long
sync_stream(char **words)
{
	return pq_stream_sync(stream);
}

static long
read_stream(char **words)
{
	int ret = pq_stream_read(stream, result);

	script_print("\"ticks\": [%u, %u]", first_ticks, last_ticks);
	script_print_result(set, result);
	first_ticks = last_ticks;
	return ret;
}

/* context INDEX */
static long
read_context(char **words)
{
	uint32_t id;

	int ret = pq_stream_read_context(stream, script_number(words[0]), &id, result);
	if (!ret) {
		script_print("\"who\": \"%s\"", id == PQ_HW_CONTEXT_IDLE      ? "idle"
						: id == PQ_HW_CONTEXT_UNKNOWN ? "unknown"
									      : "context");
		script_print_result(set, result);
	}
	return ret;
}

/* plan COUNTER...: gives the number of passes, and each counter's set and its name there. */
static long
make_plan(char **words)
{
	size_t count = 0, pass, index;
	struct pq_plan *plan;

	while (*words[count])
		count++;

	int ret = pq_plan_create(pq_device_get_catalog(device), (const char *const *)words, count,
				 &plan);
	if (ret)
		return ret;
	for (size_t i = 0; !pq_plan_locate(plan, i, &pass, &index); i++) {
		const struct pq_metric_set *holder = pq_plan_get_pass(plan, pass);

		script_print("\"%s\": [\"%s\", \"%s\"]", words[i],
			     pq_metric_set_get_info(holder)->name,
			     pq_metric_set_get_counter(holder, index)->name);
	}
	while (pq_plan_get_pass(plan, ret))
		ret++;
	pq_plan_destroy(plan);
	return ret;
}

int
main(void)
{
	static const struct script_command commands[] = {
		{ "open", open_stream }, { "close", close_stream },
		{ "draw", draw },	 { "poll", poll_stream },
		{ "drain", drain },	 { "sync", sync_stream },
		{ "read", read_stream }, { "context", read_context },
		{ "plan", make_plan },	 { 0 },
	};
	const struct pq_context_options options = { .size = sizeof(options), .log = script_log };

	if (pq_context_create(&options, &context) || pq_device_open(context, NULL, &device))
		return 1;
	script_run(commands);
	close_stream(NULL);
	for (size_t i = 0; i < CONTEXTS; i++)
		pq_batch_destroy(batches[i]);
	pq_device_close(device);
	pq_context_destroy(context);
	return 0;
}
