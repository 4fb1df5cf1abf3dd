/*
 * `record --units`. Samples wait in memory until their batch is known. Only each batch's counts
 * are written, so a sample outside every batch never reaches the disk.
 */
#include "recorder/units/units.h"

#include "recorder/session.h"

#define MAX_KEPT_SAMPLES (1u << 20)

struct units {
	struct recorder *recorder;
	struct unit_sampler *sampler;
	uint8_t bits[PQ_MAX_UNITS]; /* of each unit, through both registers */
	size_t unit_count;
	ARRAY_OF(struct unit_sample) samples;
	uint64_t drained_ns, forgotten_ns;
	int error;
};

static int
write_names(struct units *units, const struct instdone_layout *layout)
{
	struct pq_unit_name names[PQ_MAX_UNITS] = { 0 };

	for (uint8_t bit = 0; bit < PQ_MAX_UNITS; bit++) {
		const char *name =
			layout->names[bit / 32] ? layout->names[bit / 32][bit % 32] : NULL;

		if (!name)
			continue;
		snprintf(names[units->unit_count].text, sizeof(names[0].text), "%s", name);
		units->bits[units->unit_count++] = bit;
	}
	return pq_writer_add(units->recorder->writer, PQ_RECORD_UNIT_NAMES | PQ_RECORD_KEEP, names,
			     units->unit_count * sizeof(names[0]));
}

/* Without the sampler the rest of the recording is still of use. */
static int
create(struct recorder *recorder, void **state)
{
	const char *problem = "on Haswell, reading the GPU's registers can hang the machine";
	struct unit_sampler *sampler;

	if (!recorder->options.units_hz)
		return 0;

	const struct instdone_layout *layout =
		instdone_find_layout(recorder->device->gpu.platform.generation);
	if (!layout || unit_sampler_start(recorder->device, layout, recorder->options.units_hz,
					  &sampler, &problem)) {
		recorder_warn(recorder, "units are not sampled: %s", problem);
		return 0;
	}
	*state = recorder->units = calloc(1, sizeof(*recorder->units));
	if (!recorder->units) {
		unit_sampler_stop(sampler);
		return pq_fail_memory(recorder->context);
	}
	*recorder->units = (struct units){ recorder, sampler };
	return write_names(recorder->units, layout);
}

static int
keep_sample(void *user, const struct unit_sample *sample)
{
	struct units *units = user;

	if (units->samples.count == MAX_KEPT_SAMPLES) {
		units->forgotten_ns = units->samples.items[MAX_KEPT_SAMPLES / 2].time_ns;
		array_erase(&units->samples, 0, MAX_KEPT_SAMPLES / 2);
	}
	return array_push(&units->samples, *sample) ? 0 : -ENOMEM;
}

static void
drain(struct units *units)
{
	units->drained_ns = monotonic_ns();
	if (!units->error)
		units->error = unit_sampler_drain(units->sampler, keep_sample, units);
}

static size_t
find_first_from(const struct units *units, uint64_t time_ns)
{
	size_t low = 0, high = units->samples.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (units->samples.items[middle].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void
units_add_batch(struct units *units, const struct pq_batch_record *batch)
{
	if (!units || batch->engine_class != PQ_ENGINE_RENDER || !batch->finished_ns)
		return;
	if (batch->finished_ns >= units->drained_ns)
		drain(units);

	struct {
		struct pq_batch_units_record head;
		uint32_t busy[PQ_MAX_UNITS];
	} record = { { batch->process, batch->source, batch->context, batch->started_ns,
		       batch->finished_ns,
		       batch->flags | PQ_RESULT_ESTIMATED |
			       (batch->started_ns < units->forgotten_ns ? PQ_RESULT_REPORTS_LOST
									: 0) } };
	/* Its start and finish are outer bounds, so samples of the other context lie between. */
	if (batch->flags & PQ_RESULT_PREEMPTED)
		record.head.flags |= PQ_RESULT_SHARED_GPU;

	size_t end = find_first_from(units, batch->finished_ns);
	for (size_t i = find_first_from(units, batch->started_ns); i < end; i++) {
		const uint32_t *done = units->samples.items[i].done;

		record.head.sample_count++;
		for (size_t unit = 0; unit < units->unit_count; unit++)
			record.busy[unit] +=
				!(done[units->bits[unit] / 32] >> units->bits[unit] % 32 & 1);
	}
	if (!units->error)
		units->error = pq_writer_add(
			units->recorder->writer, PQ_RECORD_BATCH_UNITS, &record,
			sizeof(record.head) + (record.head.sample_count
						       ? units->unit_count * sizeof(uint32_t)
						       : 0));
}

static int
poll_samples(void *state, bool is_due)
{
	drain(state);
	return 0;
}

static int
finish(void *state)
{
	const struct units *units = state;

	return units->error
		       ? pq_fail(units->recorder->context, units->error,
				 "sampling the GPU's units failed: %s", strerror(-units->error))
		       : 0;
}

static void
destroy(void *state)
{
	struct units *units = state;

	unit_sampler_stop(units->sampler);
	free(units->samples.items);
	free(units);
}

const struct source source_of_units = {
	.create = create,
	.poll = poll_samples,
	.finish = finish,
	.destroy = destroy,
};
