/* Drives libperfquery's public API from a script, with batches of its own and no GL. */
#include <perfquery/perfquery.h>
#include <stdio.h>

#include "support/script.h"
#include "util/util.h"

#define CONTEXTS 4
#define QUERIES 2048

static struct pq_context *context;
static struct pq_device *device;
static struct pq_batch *batches[CONTEXTS];
static struct pq_sampler *samplers[CONTEXTS];
static struct {
	struct pq_query *query;
	const struct pq_metric_set *set;
} queries[QUERIES];
static long current;

#define QUERY(words) queries[script_number((words)[0]) % QUERIES]

static long
load_xml(char **words)
{
	return pq_context_load_xml(context, words[0]);
}

/* open [DEVICE] */
static long
open_device(char **words)
{
	int ret = pq_device_open(context, *words[0] ? words[0] : NULL, &device);

	if (!ret)
		script_print("\"platform\": \"%s\", \"eus\": %u",
			     pq_device_get_info(device)->platform,
			     pq_device_get_info(device)->eu_count);
	return ret;
}

/* context N [thread]: later commands use this hardware context, made on first use. */
static long
use_context(char **words)
{
	current = script_number(words[0]) % CONTEXTS;
	if (batches[current])
		return 0;

	int ret = pq_batch_create(device, &batches[current]);
	if (ret)
		return ret;

	const struct pq_sampler_options options = { sizeof(options),
						    pq_batch_get_sink(batches[current]),
						    *words[1] ? PQ_SAMPLER_DRAIN_THREAD : 0 };
	return pq_sampler_create(device, &options, &samplers[current]);
}

/* draw VERTICES: a triangle list. It sets up no state, so only the simulator can run it. */
static long
draw(char **words)
{
	const uint32_t commands[] = { 0x784b0000, 4, 0x7b000005, 4, script_number(words[0]),
				      0,	  1, 0,		 0 };

	return pq_batch_emit(batches[current], commands, ARRAY_SIZE(commands));
}

/* emit DWORD... */
static long
emit(char **words)
{
	uint32_t dwords[30];
	size_t count = 0;

	for (; count < ARRAY_SIZE(dwords) && *words[count]; count++)
		dwords[count] = strtoul(words[count], NULL, 0);
	return pq_batch_emit(batches[current], dwords, count);
}

static long
flush(char **words)
{
	return pq_batch_flush(batches[current]);
}

static long
drain(char **words)
{
	int fd;

	return pq_sampler_drain(samplers[current], &fd) == 0;
}

static long
destroy(char **words)
{
	pq_query_destroy(QUERY(words).query);
	QUERY(words).query = NULL;
	return 0;
}

/* begin N [SET]: with a set, N becomes a new query. */
static long
begin(char **words)
{
	int ret = 0;

	if (*words[1]) {
		destroy(words);
		ret = pq_catalog_find_set(pq_device_get_catalog(device), words[1],
					  &QUERY(words).set);
		if (!ret)
			ret = pq_query_create(samplers[current], QUERY(words).set,
					      &QUERY(words).query);
	}
	return ret ? ret : pq_query_begin(QUERY(words).query);
}

static long
end(char **words)
{
	return pq_query_end(QUERY(words).query);
}

static long
read_with(char **words, int (*read)(struct pq_query *, struct pq_result *))
{
	struct pq_result *result = NULL;

	int ret = pq_result_create(QUERY(words).set, &result);
	if (!ret)
		ret = read(QUERY(words).query, result);
	if (!ret)
		script_print_result(QUERY(words).set, result);
	pq_result_destroy(result);
	return ret;
}

static long
poll_query(char **words)
{
	return read_with(words, pq_query_poll);
}

static long
wait_query(char **words)
{
	return read_with(words, pq_query_wait);
}

int
main(void)
{
	static const struct script_command commands[] = {
		{ "xml", load_xml },
		{ "open", open_device },
		{ "context", use_context },
		{ "draw", draw },
		{ "emit", emit },
		{ "flush", flush },
		{ "drain", drain },
		{ "begin", begin },
		{ "end", end },
		{ "poll", poll_query },
		{ "wait", wait_query },
		{ "destroy", destroy },
		{ 0 },
	};
	const struct pq_context_options options = { .size = sizeof(options), .log = script_log };

	if (pq_context_create(&options, &context))
		return 1;
	script_run(commands);
	for (size_t i = 0; i < QUERIES; i++)
		pq_query_destroy(queries[i].query);
	for (size_t i = 0; i < CONTEXTS; i++) {
		pq_sampler_destroy(samplers[i]);
		pq_batch_destroy(batches[i]);
	}
	pq_device_close(device);
	pq_context_destroy(context);
	return 0;
}
