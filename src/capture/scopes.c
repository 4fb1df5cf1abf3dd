#include "capture/scopes.h"

#include "capture/frames.h"
#include "perfquery/recording/call-records.h"

#define NO_NAME "(unnamed)"

void
capture_scopes_push(struct capture_scopes *scopes, const char *name, size_t length, uint64_t now_ns)
{
	if (scopes->depth++ == scopes->path.depth &&
	    pq_scope_path_push(&scopes->path, length ? name : NO_NAME,
			       length ? length : strlen(NO_NAME)))
		scopes->starts_ns[scopes->depth - 1] = now_ns;
	scopes->change_count++;
}

void
capture_scopes_pop(struct capture_scopes *scopes, uint32_t process, uint32_t thread,
		   uint64_t now_ns)
{
	if (!scopes->depth || --scopes->depth >= scopes->path.depth)
		return;

	const struct pq_scope_record record = {
		.process = process,
		.thread = thread,
		.frame = capture_get_frame(),
		.start_ns = scopes->starts_ns[scopes->depth],
		.cpu_ns = now_ns - scopes->starts_ns[scopes->depth],
		.gpu_start_ns = PQ_CALL_UNKNOWN,
		.gpu_ns = PQ_CALL_UNKNOWN,
	};
	if (capture_get_mode() >= CAPTURE_LIGHT_FRAME && !capture_options.is_earlier_pass)
		pq_spool_add(scopes->path.split_depth ? PQ_RECORD_SPLIT_SCOPE : PQ_RECORD_SCOPE,
			     &record, sizeof(record), scopes->path.text, scopes->path.size_bytes);
	pq_scope_path_cut(&scopes->path, scopes->depth);
	scopes->change_count++;
}
