/* The events of i915_trace.h, xe_trace.h and dma_fence.h that a job fires in Debian's 6.12. */
#include "sim/kernel/trace.h"

#define I915_REQUEST(last)                                                                         \
	{                                                                                          \
		{ "u32", "dev", 4 }, { "u64", "ctx", 8 }, { "u16", "class", 2 },                   \
			{ "u16", "instance", 2 }, { "u32", "seqno", 4 }, { "u32", last, 4 },       \
		{                                                                                  \
			0                                                                          \
		}                                                                                  \
	}

static const struct sim_trace_field i915_queue[] = I915_REQUEST("flags"),
				    i915_request[] = I915_REQUEST("tail");

static const struct sim_trace_field dma_fence[] = { { "__data_loc char[]", "driver" },
						    { "__data_loc char[]", "timeline" },
						    { "unsigned int", "context", 4 },
						    { "unsigned int", "seqno", 4 },
						    { 0 } };

static const struct sim_trace_field xe_job[] = {
	{ "__data_loc char[]", "dev" }, { "u32", "seqno", 4 },
	{ "u32", "lrc_seqno", 4 },	{ "u16", "guc_id", 2 },
	{ "u32", "guc_state", 4 },	{ "u32", "flags", 4 },
	{ "int", "error", 4 },		{ "struct dma_fence *", "fence", 8 },
	{ "u64", "batch_addr", 8 },	{ 0 }
};

static const struct sim_trace_field xe_queue[] = { { "__data_loc char[]", "dev" },
						   { "enum xe_engine_class", "class", 4 },
						   { "u32", "logical_mask", 4 },
						   { "u8", "gt_id", 1 },
						   { "u16", "width", 2 },
						   { "u16", "guc_id", 2 },
						   { "u32", "guc_state", 4 },
						   { "u32", "flags", 4 },
						   { 0 } };

static const struct sim_trace_field xe_fence[] = { { "__data_loc char[]", "dev" },
						   { "u64", "ctx", 8 },
						   { "u32", "seqno", 4 },
						   { "struct xe_hw_fence *", "fence", 8 },
						   { 0 } };

const struct sim_trace_event sim_trace_events[] = {
	{ "i915", "i915_request_queue", i915_queue },
	{ "i915", "i915_request_add", i915_request },
	{ "i915", "i915_request_retire", i915_request },
	{ "dma_fence", "dma_fence_signaled", dma_fence },
	{ "xe", "xe_sched_job_exec", xe_job },
	{ "xe", "xe_sched_job_run", xe_job },
	{ "xe", "xe_sched_job_free", xe_job },
	{ "xe", "xe_exec_queue_submit", xe_queue },
	{ "xe", "xe_hw_fence_signal", xe_fence },
	{ 0 },
};

/* Unique across GPUs. */
static uint64_t
fence_context(const struct sim_device *device, const struct sim_job *job)
{
	return (uint64_t)device->gpu.index << 24 | job->context->id;
}

void
sim_i915_trace_job(const struct sim_device *device, const struct sim_job *job,
		   enum sim_job_phase phase)
{
	const uint64_t request[] = {
		device->gpu.index, fence_context(device, job), job->context->engine, 0, job->id, 0
	};
	const uint64_t fence[] = { 0, 0, fence_context(device, job), job->id };

	if (phase == SIM_JOB_SUBMITTED) {
		sim_trace_write(device, "i915_request_queue", job->pid, request);
		sim_trace_write(device, "i915_request_add", job->pid, request);
	} else if (phase == SIM_JOB_FINISHED) {
		/* i915_request_retire() fires its event, and then signals what no one awaited. */
		if (job->fence->is_awaited)
			sim_trace_write(device, "dma_fence_signaled", 0, fence);
		sim_trace_write(device, "i915_request_retire", 0, request);
		if (!job->fence->is_awaited)
			sim_trace_write(device, "dma_fence_signaled", 0, fence);
	}
}

void
sim_xe_trace_job(const struct sim_device *device, const struct sim_job *job,
		 enum sim_job_phase phase)
{
	/* enum xe_engine_class is not numbered as the interface's classes are. */
	static const uint8_t classes[] = { [SIM_RENDER] = 0,
					   [SIM_VIDEO] = 1,
					   [SIM_VIDEO_ENHANCE] = 2,
					   [SIM_COPY] = 3,
					   [SIM_COMPUTE] = 5 };
	const uint64_t address = (uintptr_t)job->fence | UINT64_C(0xffff) << 48,
		       guc_id = job->context->id + 100;
	const uint64_t state[] = { 0, job->id, job->id, guc_id, 0, 0, 0, address, job->address };
	const uint64_t queue[] = { 0, classes[job->context->engine], 1, 0, 1, guc_id, 0, 0 };
	const uint64_t fence[] = { 0, fence_context(device, job), job->id, address };

	if (phase == SIM_JOB_SUBMITTED) {
		sim_trace_write(device, "xe_sched_job_exec", job->pid, state);
	} else if (phase == SIM_JOB_READY) {
		sim_trace_write(device, "xe_sched_job_run", 0, state);
		sim_trace_write(device, "xe_exec_queue_submit", 0, queue);
	} else {
		sim_trace_write(device, "xe_hw_fence_signal", 0, fence);
		sim_trace_write(device, "xe_sched_job_free", 0, state);
	}
}
