/*
 * Where dispatches run beside GL's timestamps, putting the two in order costs flushes. So each
 * frame has a query of compute invocations, and the timestamps wait for dispatches once one has
 * counted any.
 */
#include "perfquery/telemetry/telemetry.h"

#define GL_COMPUTE_SHADER_INVOCATIONS 0x82f5
#define GL_CURRENT_QUERY 0x8865

void
pq_telemetry_begin_probe(struct pq_telemetry *telemetry, struct pq_frame_slot *slot)
{
	const struct pq_gl *gl = &telemetry->gl;
	int others_query = 0;

	if (!telemetry->pool || !gl->computes_aside || telemetry->orders_stamps ||
	    (telemetry->options.flags & PQ_TELEMETRY_NO_DISPATCHES))
		return;
	if (gl->has_statistics)
		gl->GetQueryiv(GL_COMPUTE_SHADER_INVOCATIONS, GL_CURRENT_QUERY, &others_query);
	telemetry->orders_stamps = !gl->has_statistics || others_query ||
				   (telemetry->source && telemetry->source->takes_statistics) ||
				   (telemetry->options.flags & PQ_TELEMETRY_DISPATCHES);
	if (telemetry->orders_stamps)
		return;
	if (!slot->probe)
		gl->GenQueries(1, &slot->probe);
	gl->BeginQuery(GL_COMPUTE_SHADER_INVOCATIONS, slot->probe);
	slot->is_probed = true;
}

void
pq_telemetry_end_probe(struct pq_telemetry *telemetry, const struct pq_frame_slot *slot)
{
	if (slot->is_probed)
		telemetry->gl.EndQuery(GL_COMPUTE_SHADER_INVOCATIONS);
}

bool
pq_telemetry_read_probe(struct pq_telemetry *telemetry, struct pq_frame_slot *slot, bool wait)
{
	uint64_t invocations = 0;

	if (slot->is_probed && !pq_gl_read_query(&telemetry->gl, slot->probe, wait, &invocations))
		return false;
	slot->is_probed = false;
	if (!invocations)
		return true;
	telemetry->orders_stamps = true;
	slot->gpu_begin = 0;
	for (uint32_t i = 0; i < slot->gpu_scope_count; i++)
		slot->gpu_scopes[i].begin = 0;
	return true;
}

void
pq_telemetry_delete_probes(struct pq_telemetry *telemetry)
{
	if (telemetry->current)
		pq_telemetry_end_probe(telemetry, telemetry->current);
	for (size_t i = 0; i < PQ_FRAME_RING; i++) {
		if (telemetry->ring[i].probe)
			telemetry->gl.DeleteQueries(1, &telemetry->ring[i].probe);
	}
}
