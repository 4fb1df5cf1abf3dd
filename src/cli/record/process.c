/* Tells the command's work from the rest of the GPU's: batch by batch, or summed by process. */
#include <poll.h>

#include "cli/follow/tally.h"
#include "cli/record/batches.h"
#include "cli/record/source.h"
#include "cli/record/units/units.h"
#include "layer/gl/calls/variables.h"
#include "perfquery/recording/spool.h"

#define TOTALS_PERIOD_NS (100 * NS_PER_MS)

static struct {
	struct record_session *session;
	struct follow *follow;
	uint64_t set_id;
	struct tallies tallies;
	uint64_t written_ns;
	ARRAY_OF(uint32_t) contexts;
	int error; /* the first, which has been said */
} state;

static void
write_record(uint32_t type, const void *head, size_t head_bytes, const struct pq_result *result)
{
	uint64_t payload[(sizeof(struct pq_batch_record) + PQ_TOTALS_MAX_BYTES) / 8 + 1];
	size_t size_bytes = head_bytes;

	memcpy(payload, head, head_bytes);
	if (result)
		size_bytes += pq_totals_encode(result, state.set_id, (char *)payload + head_bytes);
	if (!state.error)
		state.error = pq_writer_add(state.session->writer, type, payload, size_bytes);
}

static void
note_context(uint32_t id)
{
	const uint32_t payload[2] = { id };

	array_for_each(known, &state.contexts) {
		if (*known == id)
			return;
	}
	if (id != OA_NO_CONTEXT && array_push(&state.contexts, id))
		write_record(PQ_RECORD_OWN_CONTEXT | PQ_RECORD_KEEP, payload, sizeof(payload),
			     NULL);
}

static void
take_batch(void *user, const struct followed_batch *batch)
{
	struct pq_batch_record record = batch->record;

	note_context(batch->context_id);
	if (!record_batches_wanted()) {
		if (!tally_add_batch(tallies_get(&state.tallies, record.process), batch) &&
		    !state.error)
			state.error = pq_fail_memory(cli_context());
		return;
	}
	if (batch->is_uncounted)
		record.flags |= PQ_RESULT_INCOMPLETE;
	if (batch->is_divided)
		batch->result->flags |= PQ_RESULT_ESTIMATED;
	write_record(PQ_RECORD_BATCH, &record, sizeof(record), batch->result);
	record_units_add_batch(state.session, &record);
}

static void
write_totals(void)
{
	array_for_each(tally, &state.tallies.list) {
		const struct pq_process_totals_record totals = {
			tally->key,	    tally->flags,  tally->last_submitted_ns,
			tally->batch_count, tally->gpu_ns,
		};

		write_record(PQ_RECORD_PROCESS_TOTALS, &totals, sizeof(totals), tally->result);
	}
	tallies_release(&state.tallies);
	state.written_ns = monotonic_ns();
}

static bool
configure(struct record_session *session)
{
	return session->command;
}

static int
prepare(struct record_session *session)
{
	if (!record_batches_wanted() && (!session->set || session->is_system_wide))
		return CLI_DONE;

	struct pq_device *device = record_get_device(session);
	if (!device)
		return CLI_FAILED;

	/* The media engines' unit does not tell contexts apart. */
	bool has_counts = session->set &&
			  !oa_gpu_get_format(&device->gpu, session->set->linked.format)->is_media;
	const struct follow_options options = {
		.device = device,
		.set = has_counts ? session->set : NULL,
		.has_stream = session->has_stream,
		.folder = getenv(PQ_SPOOL_VARIABLE),
		.take = take_batch,
	};
	const struct pq_metric_set *described = session->set;

	/* A set's definition is also what tells readers which GPU this is. */
	state.session = session;
	if ((!described && pq_catalog_get_default_set(device->catalog, &described)) ||
	    pq_writer_define_set(session->writer, described, &state.set_id) ||
	    pq_writer_add_flags(session->writer, pq_device_get_result_flags(device)))
		return CLI_FAILED;
	/* The call recorder has the layer built in, and two would bracket each other's batches. */
	if (!getenv(CALLS_VARIABLE) && cli_use_layer())
		return CLI_FAILED;
	return follow_create(&options, &state.follow);
}

static void
observe(struct record_session *session, const struct pq_record *record)
{
	if (state.follow)
		follow_add_record(state.follow, record);
}

static void
observe_reports(struct record_session *session, const struct pq_kernel_reports *reports)
{
	if (state.follow)
		follow_add_reports(state.follow, reports);
}

static int
take_complete(struct record_session *session)
{
	if (!state.follow)
		return CLI_DONE;
	follow_poll(state.follow);
	if (monotonic_ns() - state.written_ns >= TOTALS_PERIOD_NS)
		write_totals();
	return state.error ? CLI_FAILED : CLI_DONE;
}

static int
finish(struct record_session *session)
{
	if (!state.follow)
		return CLI_DONE;

	/* A child that lives on may have snapshots in flight, which need the stream open. */
	follow_stop(state.follow);
	if (session->has_stream && follow_is_waiting(state.follow))
		poll(NULL, 0, FOLLOW_LAST_WAIT_MS);
	follow_finish(state.follow);
	write_totals();

	bool has_data = session->is_system_wide ||
			follow_explain_if_empty(state.follow, session->command[0]) ||
			session->has_stream || session->takes_counters;
	follow_destroy(state.follow);
	free(state.contexts.items);

	int status = state.error || !has_data ? CLI_FAILED : CLI_DONE;
	memset(&state, 0, sizeof(state));
	return status;
}

const struct record_source record_source_process = {
	.configure = configure,
	.prepare = prepare,
	.poll = take_complete,
	.observe = observe,
	.observe_reports = observe_reports,
	.finish = finish,
};
