/* The words for kinds of calls, missing times, shaders and costs. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/model/frame.h"

const char *
call_kind_get_name(enum pq_call_kind kind)
{
	static const char *const names[PQ_CALL_KIND_COUNT] = {
		[PQ_CALL_OTHER] = "other",
		[PQ_CALL_DRAW] = "draw",
		[PQ_CALL_CLEAR] = "clear",
		[PQ_CALL_BLIT] = "blit",
		[PQ_CALL_DISPATCH] = "dispatch",
		[PQ_CALL_TEXTURE_UPLOAD] = "texture-upload",
		[PQ_CALL_BUFFER_UPLOAD] = "buffer-upload",
		[PQ_CALL_BIND_FRAMEBUFFER] = "bind-framebuffer",
		[PQ_CALL_SWAP] = "swap",
		[PQ_CALL_COMPILE] = "compile",
		[PQ_CALL_WAIT] = "wait",
	};

	return names[kind];
}

const char *
call_gap_get_reason(enum pq_call_gap gap)
{
	static const char *const reasons[PQ_GAP_COUNT] = {
		[PQ_GAP_NONE] = "no work for the GPU was timed",
		[PQ_GAP_NO_TIMERS] = "the driver has no timer queries",
		[PQ_GAP_POOL_FULL] = "the GPU was too far behind, and every query was in use",
		[PQ_GAP_DISJOINT] = "the GPU's timer was disjoint or invalid, or it wrapped",
		[PQ_GAP_NOT_READ] = "the context or the program ended before the time was read",
		[PQ_GAP_IN_LIST] = "a display list was being compiled",
		[PQ_GAP_NOT_ASKED] = "it was recorded with --no-gpu-time",
		[PQ_GAP_NO_CONTEXT] = "no context was current",
	};

	return reasons[gap];
}

const char *
call_get_batch_reason(const struct gl_call *call)
{
	static const char *const reasons[PQ_CALL_BATCH_GAP_COUNT] = {
		[PQ_CALL_BATCH_NOT_SAID] =
			"the recording does not say which batch a call went into",
		[PQ_CALL_BATCH_NO_QUEUE] = "the context's batches could not be told from others; "
					   "that needs i965, crocus or iris",
		[PQ_CALL_BATCH_NO_BRACKETS] = "its batch was not timed",
		[PQ_CALL_BATCH_CLOCK] = "the driver's clock jumped around that time",
		[PQ_CALL_BATCH_SPLIT] = "the driver began another batch during the call, so its "
					"work may be in either",
		[PQ_CALL_BATCH_COMPUTE] = "the driver has separate batches for dispatches, and "
					  "more than one may hold this",
	};

	if (call->submitted_ns)
		return "its batch is not in the recording";
	return !call->batch_gap && call->gap ? call_gap_get_reason(call->gap)
					     : reasons[call->batch_gap];
}

uint64_t
call_shader_key(uint64_t shader, const char *label)
{
	return hash_bytes(shader, label, label ? strlen(label) : 0);
}

const char *
call_format_shader(uint64_t shader, char text[SHADER_NAME_BYTES])
{
	snprintf(text, SHADER_NAME_BYTES, "%016" PRIx64, shader);
	return shader ? text : "none";
}

const char *
frame_cost_describe(const struct frame_cost *cost, char *text, size_t size)
{
	char subject[32] = "";

	if (cost->object)
		snprintf(subject, sizeof(subject), " %s %" PRIu32,
			 cost->kind == PQ_CALL_BUFFER_UPLOAD ? "buffer" : "texture", cost->object);
	else if (cost->shader)
		snprintf(subject, sizeof(subject), " shader %08" PRIx64, cost->shader >> 32);
	snprintf(text, size, cost->label ? "%s%s \"%s\"" : "%s%s", cost->function, subject,
		 cost->label);
	return text;
}

int
frame_cost_compare(const void *left, const void *right)
{
	const struct frame_cost *a = left, *b = right;

	if (a->function != b->function)
		return strcmp(a->function, b->function);
	if (a->shader != b->shader)
		return ORDER(a->shader, b->shader);
	if (a->object != b->object)
		return ORDER(a->object, b->object);
	if (a->group != b->group)
		return ORDER(a->group, b->group);
	return strcmp(a->label ? a->label : "", b->label ? b->label : "");
}
