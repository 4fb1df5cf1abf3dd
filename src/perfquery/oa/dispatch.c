/* A dispatch is four snapshots, of enum pq_dispatch_step. */
#include "perfquery/oa/dispatch.h"

#include "perfquery/oa/sampler.h"

/* Reports also count the loading and saving of the context, once for each of a few batches. */
#define SWITCHES_NS 60000

bool
pq_sampler_is_counting(const struct pq_sampler *base)
{
	return ((const struct pq_oa_sampler *)base)->open_queries;
}

bool
pq_query_lacks_dispatch(const struct pq_query *query)
{
	return ((const struct pq_oa_query *)query)->lacks_dispatch;
}

static enum pq_dispatch_method
choose_method(const struct pq_oa_sampler *sampler)
{
	const struct pq_oa_unit *unit = sampler->unit;
	const struct pq_device *device = sampler->device;
	const struct oa_generation *generation = device->gpu.platform.generation;

	if (unit->owner != sampler || !unit->open_queries || device->batches_control_oa ||
	    unit->context == PQ_OA_NO_STREAM)
		return PQ_DISPATCH_REGISTERS;
	if (unit->fold.separates_contexts)
		return PQ_DISPATCH_REPORTS;
	/* i915's unit follows a context's first render slot alone (oa_pin_context()). */
	return generation->scope == OA_SCOPE_GATED ||
			       (device->kernel == &pq_xe_ops &&
				(!sampler->compute.has_own_engine || generation->has_compute_unit))
		       ? PQ_DISPATCH_MOVES_UNIT
		       : PQ_DISPATCH_REGISTERS;
}

static void
emit_step(struct pq_oa_sampler *sampler, enum pq_dispatch_step step)
{
	const struct pq_oa_snapshot snapshot = {
		.step = step,
		.method = sampler->method,
		.has_own_engine = sampler->compute.has_own_engine,
		.uses_unit = sampler->method == PQ_DISPATCH_MOVES_UNIT
				     ? sampler->unit->context != PQ_OA_NO_STREAM
				     : sampler->method == PQ_DISPATCH_REPORTS &&
					       !pq_dispatch_step_is_on_compute(step),
	};

	if (pq_oa_emit(sampler, snapshot) ||
	    (sampler->method == PQ_DISPATCH_MOVES_UNIT && !snapshot.uses_unit))
		sampler->failed_steps++;
}

/* The snapshots at both sides write one buffer, which keeps them in order. */
static void
change_queue(struct pq_oa_sampler *sampler, bool is_compute)
{
	const struct pq_sink *sink = &sampler->sink;
	uint32_t context;

	/* This lets the driver's work go first. */
	int ret = sink->get_context(sink->user, &context);
	pthread_mutex_lock(&sampler->unit->lock);
	if (is_compute) {
		sampler->method = choose_method(sampler);
		sampler->render_context = context;
		/* After a hang the driver has a new context, and the open queries fail. */
		if (ret || context != sampler->unit->context)
			sampler->method = PQ_DISPATCH_REGISTERS;
	}
	sampler->failed_steps += ret || pq_oa_pair_slots(sampler);
	emit_step(sampler, is_compute ? PQ_STEP_LEAVE_RENDER : PQ_STEP_LEAVE_COMPUTE);
	if (sampler->method == PQ_DISPATCH_MOVES_UNIT)
		pq_oa_settle(sampler, NULL);
	sampler->compute.select(sink->user, is_compute);
	if (sampler->method == PQ_DISPATCH_MOVES_UNIT) {
		context = sampler->render_context;
		pthread_mutex_unlock(&sampler->unit->lock);
		if (is_compute && sink->get_context(sink->user, &context))
			context = PQ_OA_NO_STREAM;
		pthread_mutex_lock(&sampler->unit->lock);
		pq_oa_unit_move(sampler, context);
	}
	emit_step(sampler, is_compute ? PQ_STEP_ENTER_COMPUTE : PQ_STEP_ENTER_RENDER);
	pthread_mutex_unlock(&sampler->unit->lock);
}

void
pq_sampler_begin_dispatch(struct pq_sampler *base, const struct pq_compute_queue *queue)
{
	struct pq_oa_sampler *sampler = (struct pq_oa_sampler *)base;

	sampler->compute = *queue;
	change_queue(sampler, true);
}

void
pq_sampler_end_dispatch(struct pq_sampler *base)
{
	change_queue((struct pq_oa_sampler *)base, false);
}

/*
 * A filtered stream names no other context, and execlists reuse their ids. So the compute context's
 * own clock tells whether all that the reports have counted was its work.
 */
static void
check_owner(struct pq_oa_sampler *sampler)
{
	const struct pq_device *device = sampler->device;
	struct pq_fold *fold = &sampler->unit->fold;
	uint64_t hz = pq_device_get_context_hz(device);
	uint64_t counted_ns = scale_u64(fold->guest_ticks, NS_PER_S, device->gpu.timestamp_hz);
	int32_t excess_ticks =
		(int32_t)(scale_u64(counted_ns, hz, NS_PER_S) - sampler->dispatches.context_ticks);
	int64_t excess_ns = excess_ticks * (int64_t)NS_PER_S / (int64_t)hz;
	int64_t slack_ns = (int64_t)(SWITCHES_NS + counted_ns / 1000);

	fold->events.overlaps += excess_ns > slack_ns;
	fold->events.losses += excess_ns < -slack_ns;
}

void
pq_oa_take_step(struct pq_oa_sampler *sampler, const struct pq_oa_snapshot *snapshot)
{
	const struct pq_snapshot_slot *slot = pq_oa_snapshot_memory(snapshot);
	struct pq_dispatch_totals *totals = &sampler->dispatches;
	uint64_t invocations = slot->statistics[OA_STAT_CS_INVOCATIONS];

	if (snapshot->method == PQ_DISPATCH_REPORTS && snapshot->step == PQ_STEP_LEAVE_RENDER)
		pq_fold_begin_guest(&sampler->unit->fold, snapshot->has_own_engine);
	if (snapshot->method == PQ_DISPATCH_REPORTS && snapshot->step == PQ_STEP_ENTER_RENDER) {
		pq_fold_end_guest(&sampler->unit->fold);
		check_owner(sampler);
	}
	if (snapshot->is_dropped) {
		totals->lost++;
	} else if (snapshot->step == PQ_STEP_ENTER_COMPUTE) {
		totals->invocations_at_entry = invocations;
		totals->context_ticks = slot->context_ticks;
	} else if (snapshot->step == PQ_STEP_LEAVE_COMPUTE) {
		/* A reset clears the context's counters. */
		totals->lost += invocations < totals->invocations_at_entry;
		totals->invocations += invocations - MIN(totals->invocations_at_entry, invocations);
		totals->context_ticks = slot->context_ticks - totals->context_ticks;
		totals->uncounted += snapshot->method == PQ_DISPATCH_REGISTERS;
	}
}
