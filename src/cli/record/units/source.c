/*
 * `record --units`. Samples wait in memory until their batch is known. Only each batch's counts
 * are written, so a sample outside every batch never reaches the disk.
 */
#include "cli/record/batches.h"
#include "cli/record/units/units.h"

#define DEFAULT_RATE_HZ 10000
#define MAX_KEPT_SAMPLES (1u << 20)

static struct {
	uint64_t rate_hz; /* 0 without --units */
	struct unit_sampler *sampler;
	uint8_t bits[PQ_MAX_UNITS]; /* of each unit, through both registers */
	size_t unit_count;
	ARRAY_OF(struct unit_sample) samples;
	uint64_t drained_ns, forgotten_ns;
	int error;
} state;

static const struct extra_option options[] = {
	{ "units", optional_argument,
	  "      --units[=HZ]       with --batches, as root: sample which units of the GPU are "
	  "busy\n"
	  "                         (about 10,000 times a second); see `report --by "
	  "process-units`\n" },
	{ 0 },
};

static void
set_option(const char *name, const char *value)
{
	state.rate_hz = value ? cli_parse_number("--units", value, 10, 1000000) : DEFAULT_RATE_HZ;
}

static bool
configure(struct record_session *session)
{
	if (state.rate_hz && !record_batches_wanted())
		cli_usage_error("--units counts for each batch, so it needs --batches");
	return state.rate_hz;
}

static int
write_names(struct pq_writer *writer, const struct instdone_layout *layout)
{
	struct pq_unit_name names[PQ_MAX_UNITS] = { 0 };

	for (uint8_t bit = 0; bit < PQ_MAX_UNITS; bit++) {
		const char *name =
			layout->names[bit / 32] ? layout->names[bit / 32][bit % 32] : NULL;

		if (!name)
			continue;
		snprintf(names[state.unit_count].text, sizeof(names[0].text), "%s", name);
		state.bits[state.unit_count++] = bit;
	}
	return pq_writer_add(writer, PQ_RECORD_UNIT_NAMES | PQ_RECORD_KEEP, names,
			     state.unit_count * sizeof(names[0]));
}

/* Without the sampler the rest of the recording is still of use. */
static int
prepare(struct record_session *session)
{
	struct pq_device *device = record_get_device(session);
	const char *problem = "on Haswell, reading the GPU's registers can hang the machine";

	if (!device)
		return CLI_FAILED;

	const struct instdone_layout *layout =
		instdone_find_layout(device->gpu.platform.generation);
	if (layout &&
	    unit_sampler_start(device, layout, state.rate_hz, &state.sampler, &problem) == 0)
		state.error = write_names(session->writer, layout);
	else
		cli_say("units are not sampled: %s", problem);
	return CLI_DONE;
}

static int
keep_sample(const struct unit_sample *sample)
{
	if (state.samples.count == MAX_KEPT_SAMPLES) {
		state.forgotten_ns = state.samples.items[MAX_KEPT_SAMPLES / 2].time_ns;
		array_erase(&state.samples, 0, MAX_KEPT_SAMPLES / 2);
	}
	return array_push(&state.samples, *sample) ? 0 : -ENOMEM;
}

static void
drain(void)
{
	state.drained_ns = monotonic_ns();
	if (!state.error)
		state.error = unit_sampler_drain(state.sampler, keep_sample);
}

static size_t
find_first_from(uint64_t time_ns)
{
	size_t low = 0, high = state.samples.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (state.samples.items[middle].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void
record_units_add_batch(struct record_session *session, const struct pq_batch_record *batch)
{
	if (!state.unit_count || batch->engine_class != PQ_ENGINE_RENDER || !batch->finished_ns)
		return;
	if (state.sampler && batch->finished_ns >= state.drained_ns)
		drain();

	struct {
		struct pq_batch_units_record head;
		uint32_t busy[PQ_MAX_UNITS];
	} record = { { batch->process, batch->source, batch->context, batch->started_ns,
		       batch->finished_ns,
		       batch->flags | PQ_RESULT_ESTIMATED |
			       (batch->started_ns < state.forgotten_ns ? PQ_RESULT_REPORTS_LOST
								       : 0) } };
	/* Its start and finish are outer bounds, so samples of the other context lie between. */
	if (batch->flags & PQ_RESULT_PREEMPTED)
		record.head.flags |= PQ_RESULT_SHARED_GPU;

	size_t end = find_first_from(batch->finished_ns);
	for (size_t i = find_first_from(batch->started_ns); i < end; i++) {
		const uint32_t *done = state.samples.items[i].done;

		record.head.sample_count++;
		for (size_t unit = 0; unit < state.unit_count; unit++)
			record.busy[unit] +=
				!(done[state.bits[unit] / 32] >> state.bits[unit] % 32 & 1);
	}
	if (!state.error)
		state.error = pq_writer_add(session->writer, PQ_RECORD_BATCH_UNITS, &record,
					    sizeof(record.head) +
						    (record.head.sample_count
							     ? state.unit_count * sizeof(uint32_t)
							     : 0));
}

static int
poll_samples(struct record_session *session)
{
	if (state.sampler)
		drain();
	return CLI_DONE;
}

/* The samples stay, because sources that finish later still bring batches. */
static int
finish(struct record_session *session)
{
	poll_samples(session);
	unit_sampler_stop(state.sampler);
	state.sampler = NULL;
	return state.error ? cli_fail("sampling the GPU's units failed: %s", strerror(-state.error))
			   : CLI_DONE;
}

const struct record_source record_source_units = {
	.options = options,
	.set_option = set_option,
	.configure = configure,
	.prepare = prepare,
	.poll = poll_samples,
	.finish = finish,
};
