#include "analysis/model/passes.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/id-map.h"

struct pass
pass_of_call(const struct gl_call *call)
{
	if (call->kind == PQ_CALL_DISPATCH || !call->framebuffer)
		return (struct pass){ call->process, .is_compute = call->kind == PQ_CALL_DISPATCH };
	return (struct pass){ call->process, call->context, call->framebuffer, false,
			      call->framebuffer_label_key };
}

static uint64_t
get_target_key(const struct pass *pass)
{
	return hash_u64(hash_u64(hash_u64(0, pass->is_compute), pass->process),
			(uint64_t)pass->context << 32 | pass->framebuffer);
}

uint64_t
pass_get_key(const struct pass *pass)
{
	return hash_u64(get_target_key(pass), pass->label_key);
}

uint64_t
pass_get_final_key(const struct pass *pass, const struct call_log *log)
{
	const char *label = call_log_get_label(log, pass->label_key);

	return label ? hash_bytes(pass->process, label, strlen(label)) : get_target_key(pass);
}

const char *
pass_get_name(const struct pass *pass, const struct call_log *log, char text[PASS_NAME_BYTES])
{
	const char *label = call_log_get_label(log, pass->label_key);

	if (label || !pass->framebuffer)
		return label ? label : pass->is_compute ? "dispatches" : "window";
	snprintf(text, PASS_NAME_BYTES, "framebuffer %" PRIu32, pass->framebuffer);
	return text;
}
