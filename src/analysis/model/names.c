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
		[PQ_GAP_COMPUTE_QUEUE] = "the driver's queue for dispatches could not be timed",
		[PQ_GAP_UNTIMED_QUEUE] = ("its queue is protected or has no timestamps, or only "
					  "copies and may run it again"),
		[PQ_GAP_RECORDED_EARLIER] =
			"its command buffer was filled before the recording began",
		[PQ_GAP_TWO_QUEUES] = "a command buffer ran on two queues at once",
		[PQ_GAP_DEVICE_LOST] = "the device was lost",
	};

	return reasons[gap];
}

const char *
call_doubt_get_reason(enum pq_gpu_doubt doubt)
{
	static const char *const reasons[PQ_DOUBT_COUNT] = {
		[PQ_DOUBT_NONE] =
			"the GPU may have waited for the CPU in the middle of a run of draws",
		[PQ_DOUBT_TOO_SHORT] = "it is too short for the GPU's timer to resolve",
		[PQ_DOUBT_BATCH_ENDED] =
			"the driver ended a batch during the call, and the GPU may "
			"have waited for the next",
		[PQ_DOUBT_WHOLE_BATCH] = "a dispatch is timed with its batch, whose start and end "
					 "may be much of that",
		[PQ_DOUBT_DETAILED] =
			"draws of detailed frames count as much as those of light ones",
		[PQ_DOUBT_SHARED] = "it was timed together with other shaders or passes",
	};

	return reasons[doubt];
}

const char *
call_get_batch_reason(const struct gl_call *call)
{
	static const char *const reasons[PQ_CALL_BATCH_GAP_COUNT] = {
		[PQ_CALL_BATCH_NOT_SAID] =
			"the recording does not say which batch a call went into",
		[PQ_CALL_BATCH_NO_QUEUE] = "the context's batches could not be told from others; "
					   "that needs i965, crocus, iris or ANV",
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

const char *
frame_cost_name_pass(const struct frame_cost *cost, char *text, size_t size)
{
	if (cost->pass_label)
		snprintf(text, size, "%s", cost->pass_label);
	else if (cost->framebuffer)
		snprintf(text, size, "framebuffer %" PRIu32, cost->framebuffer);
	else
		snprintf(text, size, cost->kind == PQ_CALL_DISPATCH ? "dispatches" : "window");
	return text;
}

const char *
frame_cost_describe_pass(const struct frame_cost *cost, char *text, size_t size)
{
	if (cost->kind == PQ_CALL_DISPATCH)
		snprintf(text, size, "the compute pass");
	else if (cost->pass_label)
		snprintf(text, size, "pass \"%s\"", cost->pass_label);
	else if (cost->framebuffer)
		snprintf(text, size, "the pass to framebuffer %" PRIu32, cost->framebuffer);
	else
		snprintf(text, size, "the pass to the window");
	return text;
}

static const char *
describe_subject(const struct frame_cause *cause, char *text, size_t size)
{
	const struct frame_cost *cost = cause->cost;
	char what[200], pass[200];

	if (!cost) {
		snprintf(text, size,
			 cause->is_other_window ? "the frames of other windows"
						: "the program, between calls");
		return text;
	}
	if (!cause->on_gpu || !cost->is_in_pass)
		return frame_cost_describe(cost, text, size);
	if (cause->is_whole_pass)
		return frame_cost_describe_pass(cost, text, size);
	if (cost->shader)
		snprintf(what, sizeof(what),
			 cost->label ? "shader %08" PRIx64 " \"%s\"" : "shader %08" PRIx64,
			 cost->shader >> 32, cost->label);
	else
		frame_cost_describe(cost, what, sizeof(what));
	snprintf(text, size, "%s in %s", what, frame_cost_describe_pass(cost, pass, sizeof(pass)));
	return text;
}

/* The end of a long path tells the most. */
const char *
frame_scope_describe(const char *path, char text[FRAME_SCOPE_BYTES])
{
	size_t length = strlen(path);
	const char *start =
		path + length - MIN(length, FRAME_SCOPE_BYTES - sizeof("scope \"...\""));

	while ((*start & 0xc0) == 0x80)
		start++;
	snprintf(text, FRAME_SCOPE_BYTES, "scope \"%s%s\"", start == path ? "" : "...", start);
	return text;
}

const char *
frame_cause_describe(const struct frame_cause *cause, char *text, size_t size)
{
	char subject[400], own[FRAME_SCOPE_BYTES], other[FRAME_SCOPE_BYTES];

	snprintf(text, size, "%s%s%s%s%s",
		 !cause->lacks_calls ? describe_subject(cause, subject, sizeof(subject))
		 : cause->scope	     ? ""
				     : "the program",
		 cause->scope && !cause->lacks_calls ? ", in " : "",
		 cause->scope ? frame_scope_describe(cause->scope, own) : "",
		 cause->other_scope ? ", while another thread was in " : "",
		 cause->other_scope ? frame_scope_describe(cause->other_scope, other) : "");
	return text;
}

bool
frame_cause_is_same(const struct frame_cause *a, const struct frame_cause *b)
{
	if (!a->cost || !b->cost)
		return a->cost == b->cost && a->is_other_window == b->is_other_window &&
		       a->scope == b->scope;
	if (a->on_gpu != b->on_gpu || a->is_whole_pass != b->is_whole_pass)
		return false;
	return !(a->is_whole_pass ? frame_cost_compare_passes : frame_cost_compare)(a->cost,
										    b->cost);
}

int
frame_cost_compare_passes(const void *left, const void *right)
{
	const struct frame_cost *a = left, *b = right;
	bool a_computes = a->kind == PQ_CALL_DISPATCH, b_computes = b->kind == PQ_CALL_DISPATCH;

	if (a->is_in_pass != b->is_in_pass)
		return ORDER(a->is_in_pass, b->is_in_pass);
	if (a_computes != b_computes)
		return ORDER(a_computes, b_computes);
	if (a->pass_label || b->pass_label)
		return strcmp(a->pass_label ? a->pass_label : "",
			      b->pass_label ? b->pass_label : "");
	return a->context != b->context ? ORDER(a->context, b->context)
					: ORDER(a->framebuffer, b->framebuffer);
}

int
frame_cost_compare(const void *left, const void *right)
{
	const struct frame_cost *a = left, *b = right;
	int order = frame_cost_compare_passes(a, b);

	if (order)
		return order;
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
