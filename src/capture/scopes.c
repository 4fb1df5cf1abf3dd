#include "capture/scopes.h"

#include <sys/prctl.h>

#include "capture/thread.h"

#define NO_NAME "(unnamed)"

/* A scope in a thread's path. An engine's macro may open a debug group of the same name with it. */
struct level {
	struct {
		const struct capture_scopes *scopes; /* NULL once it has closed there */
		uint32_t depth;
	} owners[2];
	bool is_shared;
};

/* Of a thread on which an engine marks. What is pushed there goes to `joined`. */
struct engine_thread {
	uint32_t process, id;
	struct capture_scopes engines, joined;
	struct level levels[PQ_SCOPE_PATH_DEPTH];
};

static pthread_key_t key;
static _Thread_local struct engine_thread *this_thread __attribute__((tls_model("initial-exec")));

static void
record(const struct pq_scope_path *path, uint32_t process, uint32_t thread, uint64_t start_ns,
       uint64_t end_ns)
{
	const struct pq_scope_record scope = {
		.process = process,
		.thread = thread,
		.frame = capture_get_frame(),
		.start_ns = start_ns,
		.cpu_ns = end_ns - MIN(start_ns, end_ns),
		.gpu_start_ns = PQ_CALL_UNKNOWN,
		.gpu_ns = PQ_CALL_UNKNOWN,
	};

	if (capture_get_mode() >= CAPTURE_LIGHT_FRAME && !capture_options.is_earlier_pass)
		pq_spool_add(path->split_depth ? PQ_RECORD_SPLIT_SCOPE : PQ_RECORD_SCOPE, &scope,
			     sizeof(scope), path->text, path->size_bytes);
}

static bool
has_innermost_name(const struct pq_scope_path *path, const char *name, size_t length)
{
	uint32_t start = path->ends[path->depth - 1] + (path->depth > 1);

	return path->ends[path->depth] - start == length &&
	       !memcmp(path->text + start, name, length);
}

static void
push_joined(struct engine_thread *thread, const struct capture_scopes *owner, const char *name,
	    size_t length, uint64_t now_ns)
{
	struct capture_scopes *joined = &thread->joined;
	struct level *top = joined->depth ? &thread->levels[joined->depth - 1] : NULL;

	if (top && !top->is_shared && top->owners[0].scopes != owner &&
	    has_innermost_name(&joined->path, name, length)) {
		top->owners[1].scopes = owner;
		top->owners[1].depth = owner->depth;
		top->is_shared = true;
	} else if (pq_scope_path_push(&joined->path, name, length)) {
		thread->levels[joined->depth] = (struct level){ { { owner, owner->depth } } };
		joined->starts_ns[joined->depth++] = now_ns;
		joined->change_count++;
	}
}

void
capture_scopes_push(struct capture_scopes *scopes, const char *name, size_t length, uint64_t now_ns)
{
	if (!length)
		length = strlen(name = NO_NAME);
	if (this_thread)
		push_joined(this_thread, scopes, name, length, now_ns);
	else if (scopes->depth == scopes->path.depth &&
		 pq_scope_path_push(&scopes->path, name, length))
		scopes->starts_ns[scopes->depth] = now_ns;
	scopes->depth++;
	scopes->change_count++;
}

static bool
is_closed(const struct level *level)
{
	return !level->owners[0].scopes && !level->owners[1].scopes;
}

/* One that ends before those inside it stays in their path. */
static void
close_level(struct engine_thread *thread, uint32_t depth, uint64_t now_ns)
{
	struct capture_scopes *joined = &thread->joined;

	if (depth + 1 < joined->depth) {
		struct pq_scope_path path = joined->path;

		pq_scope_path_cut(&path, depth + 1);
		record(&path, thread->process, thread->id, joined->starts_ns[depth], now_ns);
		return;
	}
	record(&joined->path, thread->process, thread->id, joined->starts_ns[depth], now_ns);
	while (joined->depth && is_closed(&thread->levels[joined->depth - 1]))
		joined->depth--;
	pq_scope_path_cut(&joined->path, joined->depth);
	joined->change_count++;
}

static void
pop_joined(struct engine_thread *thread, const struct capture_scopes *owner, uint64_t now_ns)
{
	for (uint32_t depth = thread->joined.depth; depth--;) {
		struct level *level = &thread->levels[depth];

		for (size_t i = 0; i < ARRAY_SIZE(level->owners); i++) {
			if (level->owners[i].scopes != owner ||
			    level->owners[i].depth != owner->depth)
				continue;
			level->owners[i].scopes = NULL;
			if (is_closed(level))
				close_level(thread, depth, now_ns);
			return;
		}
	}
}

void
capture_scopes_pop(struct capture_scopes *scopes, uint32_t process, uint32_t thread,
		   uint64_t now_ns)
{
	if (!scopes->depth)
		return;
	if (--scopes->depth < scopes->path.depth) {
		record(&scopes->path, process, thread, scopes->starts_ns[scopes->depth], now_ns);
		pq_scope_path_cut(&scopes->path, scopes->depth);
		scopes->change_count++;
	} else if (this_thread) {
		pop_joined(this_thread, scopes, now_ns);
	}
}

void
capture_scopes_pop_engines(uint64_t now_ns)
{
	if (this_thread)
		capture_scopes_pop(&this_thread->engines, this_thread->process, this_thread->id,
				   now_ns);
}

const struct capture_scopes *
capture_scopes_get_current(const struct capture_scopes *scopes)
{
	return this_thread ? &this_thread->joined : scopes;
}

static void
destroy_thread(void *thread)
{
	capture_release(PQ_RECORD_THREAD_NAME, &this_thread->id, sizeof(this_thread->id));
	this_thread = NULL;
	free(thread);
}

static void
start_child(void)
{
	free(this_thread);
	this_thread = NULL;
	pthread_setspecific(key, NULL);
}

static void
set_up(void)
{
	pthread_key_create(&key, destroy_thread);
	pthread_atfork(NULL, NULL, start_child);
}

struct capture_scopes *
capture_scopes_obtain_engines(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char name[16] = "";

	if (this_thread)
		return &this_thread->engines;
	pthread_once(&once, set_up);
	if (!(this_thread = capture_check_memory(calloc(1, sizeof(*this_thread)))))
		return NULL;
	this_thread->process = capture_get_process_id();
	this_thread->id = capture_get_thread_id();
	/* Far from any stream's count, so that the thread's next call sees a change. */
	this_thread->joined.change_count = UINT32_MAX / 2;
	pthread_setspecific(key, this_thread);
	prctl(PR_GET_NAME, name);
	pq_spool_add(PQ_RECORD_THREAD_NAME | PQ_RECORD_KEEP, &this_thread->id,
		     sizeof(this_thread->id), name, strlen(name) + 1);
	return &this_thread->engines;
}
