/* Tells the command's work from the rest of the GPU's: batch by batch, or summed by process. */
#include <inttypes.h>

#include "recorder/batches/tracker.h"
#include "recorder/session.h"
#include "recorder/units/units.h"

#define TOTALS_PERIOD_NS (100 * NS_PER_MS)

struct process_totals {
	struct pq_process_totals_record record;
	struct pq_result *result; /* NULL until something has been counted */
};

struct batches {
	struct recorder *recorder;
	struct tracker *tracker;
	uint64_t set_id;
	ARRAY_OF(struct process_totals) totals;
	uint64_t written_ns;
	ARRAY_OF(uint32_t) contexts;
	uint64_t gap_counts[PQ_BATCH_GAP_COUNT];
	uint64_t unprivileged_count; /* of batches that only the whole GPU's stream could count */
	bool has_batches, has_counts, needs_whole_gpu, lacks_memory;
	char other_gpu[16];
};

/* The writer keeps its first error. */
static void
write_record(struct batches *batches, uint32_t type, const void *head, size_t head_bytes,
	     const struct pq_result *result)
{
	uint64_t payload[(sizeof(struct pq_batch_record) + PQ_TOTALS_MAX_BYTES) / 8 + 1];
	size_t size_bytes = head_bytes;

	memcpy(payload, head, head_bytes);
	if (result)
		size_bytes +=
			pq_totals_encode(result, batches->set_id, (char *)payload + head_bytes);
	pq_writer_add(batches->recorder->writer, type, payload, size_bytes);
}

static void
note_context(struct batches *batches, uint32_t id)
{
	const uint32_t payload[2] = { id };

	array_for_each(known, &batches->contexts) {
		if (*known == id)
			return;
	}
	if (id < OA_UNKNOWN_CONTEXT && array_push(&batches->contexts, id))
		write_record(batches, PQ_RECORD_OWN_CONTEXT | PQ_RECORD_KEEP, payload,
			     sizeof(payload), NULL);
}

static bool
add_to_totals(struct batches *batches, const struct pq_batch_record *batch,
	      const struct pq_result *result)
{
	size_t i = 0;

	while (i < batches->totals.count &&
	       batches->totals.items[i].record.process != batch->process)
		i++;
	if (i == batches->totals.count &&
	    !array_push(&batches->totals, (struct process_totals){ { batch->process } }))
		return false;

	struct process_totals *totals = &batches->totals.items[i];
	totals->record.batch_count++;
	totals->record.gpu_ns += pq_batch_record_get_gpu_ns(batch);
	totals->record.time_ns = MAX(totals->record.time_ns, batch->submitted_ns);
	totals->record.flags |= batch->flags;
	return !result || ((totals->result || !pq_result_create(result->set, &totals->result)) &&
			   !pq_result_add(totals->result, result));
}

/* The stream has all that the GPU did, and so more than the command's work, but none too little. */
static void
fall_back_on_stream(struct batches *batches)
{
	struct recorder *recorder = batches->recorder;

	if (batches->needs_whole_gpu || !recorder->stream || recorder->options.is_system_wide)
		return;
	batches->needs_whole_gpu = true;
	pq_writer_add(recorder->writer, PQ_RECORD_WHOLE_GPU | PQ_RECORD_KEEP, NULL, 0);
}

static void
take_batch(void *user, const struct tracked_batch *batch)
{
	struct batches *batches = user;
	struct pq_batch_record record = batch->record;

	batches->has_batches = true;
	batches->has_counts |= batch->result != NULL;
	batches->gap_counts[record.gap]++;
	batches->unprivileged_count += batch->needs_privilege;
	note_context(batches, batch->context_id);
	if (batch->is_uncounted)
		record.flags |= PQ_RESULT_INCOMPLETE;
	if (batch->is_uncounted && record.gap != PQ_BATCH_NOT_COLLECTED &&
	    record.gap != PQ_BATCH_DROPPED)
		fall_back_on_stream(batches);
	if (!batches->recorder->options.keeps_batches) {
		batches->lacks_memory |= !add_to_totals(batches, &record, batch->result);
		return;
	}
	if (batch->result && batch->is_divided)
		batch->result->flags |= PQ_RESULT_ESTIMATED;
	write_record(batches, PQ_RECORD_BATCH, &record, sizeof(record), batch->result);
	units_add_batch(batches->recorder->units, &record);
}

static void
write_totals(struct batches *batches)
{
	array_for_each(totals, &batches->totals) {
		write_record(batches, PQ_RECORD_PROCESS_TOTALS, &totals->record,
			     sizeof(totals->record), totals->result);
		pq_result_destroy(totals->result);
	}
	batches->totals.count = 0;
	batches->written_ns = monotonic_ns();
}

static int
create(struct recorder *recorder, void **state)
{
	const struct pq_metric_set *set = recorder->set;

	if (!recorder->options.command ||
	    (!recorder->options.keeps_batches && (!set || recorder->options.is_system_wide)))
		return 0;

	struct pq_device *device = recorder_get_device(recorder);
	if (!device)
		return -ENODEV;

	struct batches *batches = *state = calloc(1, sizeof(*batches));
	if (!batches)
		return pq_fail_memory(recorder->context);
	batches->recorder = recorder;

	/* The media engines' unit does not tell contexts apart. */
	bool has_counts = set && !oa_gpu_get_format(&device->gpu, set->linked.format)->is_media;
	const struct tracker_options options = { device, has_counts ? set : NULL, recorder->stream,
						 take_batch, batches };

	/* A set's definition is also what tells readers which GPU this is. */
	int ret = set ? 0 : pq_catalog_get_default_set(device->catalog, &set);
	ret = ret ? ret : pq_writer_define_set(recorder->writer, set, &batches->set_id);
	ret = ret ? ret : pq_writer_add_flags(recorder->writer, pq_device_get_result_flags(device));
	ret = ret ? ret : recorder_use_layer(recorder);
	return ret ? ret : tracker_create(&options, &recorder->settings, &batches->tracker);
}

static void
observe(void *state, const struct pq_record *record)
{
	struct batches *batches = state;

	if (record->type == BRACKET_OTHER_GPU)
		snprintf(batches->other_gpu, sizeof(batches->other_gpu), "%.*s",
			 (int)MIN(record->size_bytes, sizeof(batches->other_gpu) - 1),
			 (const char *)record->data);
	batches->lacks_memory |= !tracker_add_record(batches->tracker, record);
}

static void
observe_reports(void *state, const struct pq_kernel_reports *reports)
{
	struct batches *batches = state;

	batches->lacks_memory |= !tracker_add_reports(batches->tracker, reports);
}

static int
take_complete(void *state, bool is_due)
{
	struct batches *batches = state;

	tracker_poll(batches->tracker);
	if (is_due || monotonic_ns() - batches->written_ns >= TOTALS_PERIOD_NS)
		write_totals(batches);
	return 0;
}

static bool
is_waiting(void *state)
{
	return tracker_is_waiting(((struct batches *)state)->tracker);
}

static void
explain(struct batches *batches)
{
	struct recorder *recorder = batches->recorder;
	const char *address = recorder->device->pci_address;

	for (unsigned int gap = PQ_BATCH_TIMED + 1; gap < PQ_BATCH_GAP_COUNT; gap++) {
		if (batches->gap_counts[gap])
			recorder_warn(recorder, "batches not measured: %" PRIu64 "; %s",
				      batches->gap_counts[gap], pq_batch_gap_describe(gap));
	}
	if (batches->unprivileged_count)
		recorder_warn(
			recorder,
			"batches not counted: %" PRIu64
			"; dispatches outside a context's first render "
			"queue need privilege: run `sudo sysctl %s=0`. CsInvocations needs none",
			batches->unprivileged_count, recorder->device->kernel->paranoid_sysctl);
	if (batches->other_gpu[0])
		recorder_warn(recorder,
			      "the command used the GPU at %s, but %s was measured; choose with "
			      "--device",
			      batches->other_gpu, address);
	if (batches->lacks_memory)
		recorder_note_missing(recorder, "batches",
				      "memory ran out, so some batches are missing");
	if (!batches->has_batches && recorder->has_layer && !recorder->children.unmeasured.count &&
	    !recorder->options.is_system_wide)
		pq_log(recorder->context, PQ_LOG_ERROR,
		       "%s gave the GPU at %s no work that could be seen. It may render in "
		       "software or "
		       "through a server: see `perfquery-cli doctor`, or count the whole GPU with "
		       "-a",
		       recorder->options.command[0], address);
	if (batches->needs_whole_gpu)
		recorder_warn(recorder,
			      "the command's work cannot be told from others', so its totals "
			      "are the whole GPU's counts");
}

static int
finish(void *state)
{
	struct batches *batches = state;
	const struct recorder *recorder = batches->recorder;

	tracker_finish(batches->tracker);
	write_totals(batches);
	if (!batches->has_counts)
		fall_back_on_stream(batches);
	explain(batches);
	return batches->has_batches || recorder->stream || recorder_counts_draws(&recorder->options)
		       ? 0
		       : -ENODATA;
}

static void
destroy(void *state)
{
	struct batches *batches = state;

	tracker_destroy(batches->tracker);
	free(batches->totals.items);
	free(batches->contexts.items);
	free(batches);
}

const struct source source_of_batches = {
	create, observe, observe_reports, take_complete, NULL, is_waiting, finish, destroy,
};
