/* Follows contexts from creation to destruction, and saves their last GPU times. */
#include <dlfcn.h>
#include <stdio.h>

#include "layer/gl/calls/recorder.h"

static ARRAY_OF(struct call_context *) contexts;
static uint32_t last_id;

/* This and the next three need the lock. */
static struct call_context *
find(const void *handle)
{
	array_for_each(context, &contexts) {
		if ((*context)->handle == handle && !(*context)->is_destroyed)
			return *context;
	}
	return NULL;
}

static struct call_context *
add(void *display, void *handle, const struct call_context *shared_with)
{
	struct call_context *context = calloc(1, sizeof(*context));
	struct call_group *group = shared_with ? shared_with->group : calloc(1, sizeof(*group));

	if (!context || !group || !array_push(&contexts, context)) {
		free(context);
		free(shared_with ? NULL : group);
		return call_check_memory(NULL);
	}
	context->handle = handle;
	context->display = display;
	context->id = ++last_id;
	context->group = group;
	if (!group->references++)
		group->id = context->id;
	return context;
}

static void
free_context(struct call_context *context)
{
	if (!--context->group->references) {
		call_programs_destroy(context->group);
		free(context->group);
	}
	call_timer_destroy(context->timer);
	call_counters_release(context->counters);
	id_map_destroy_all(&context->pipelines, free);
	free(context->extensions);
	free(context);
}

/* A context that is destroyed lives on while some thread has it current. */
static void
sweep(void)
{
	for (size_t i = contexts.count; i--;) {
		if (contexts.items[i]->is_destroyed && !contexts.items[i]->is_current) {
			free_context(contexts.items[i]);
			array_erase(&contexts, i, 1);
		}
	}
}

static void
collect(struct call_context *context, bool wait)
{
	if (call_context_is_usable(context)) {
		call_timer_collect(context, wait);
		call_counters_collect(context, wait);
	}
}

void
call_context_create(void *display, void *handle, void *shared_with)
{
	pthread_mutex_lock(&call_lock);
	/* A driver reuses only the handle of a context that is gone, even if we missed that. */
	struct call_context *stale = find(handle);
	if (stale)
		stale->is_destroyed = true;
	add(display, handle, shared_with ? find(shared_with) : NULL);
	sweep();
	pthread_mutex_unlock(&call_lock);
}

static void
collect_at_exit(void)
{
	struct call_thread *thread = call_this_thread;
	if (!thread || !thread->context || thread->is_inside)
		return;

	const struct layer_gl_context *current = layer_gl_current();
	if (current && current->handle == thread->context->handle) {
		thread->is_inside = true;
		collect(thread->context, true);
		thread->is_inside = false;
	}
}

static void
announce_driver(const struct call_thread *thread, const struct call_context *context)
{
	const char *vendor = (const char *)context->gl.GetString(GL_VENDOR);
	const char *renderer = (const char *)context->gl.GetString(GL_RENDERER);
	const char *version = (const char *)context->gl.GetString(GL_VERSION);
	const struct pq_gl_driver_record record = {
		.process = thread->process,
		.context = context->id,
		.gap = context->gl.has_timers ? PQ_GAP_NONE : PQ_GAP_NO_TIMERS,
		.result_flags = context->gl.result_flags,
	};
	char text[768];

	vendor = vendor ? vendor : "";
	snprintf(text, sizeof(text), "%s\n%s\n%s", vendor, renderer, version);
	pq_spool_add(PQ_RECORD_GL_DRIVER | PQ_RECORD_KEEP, &record, sizeof(record), text,
		     strlen(text) + 1);
	pq_spool_add_fact("GL_VENDOR", vendor);
	pq_spool_add_fact("GL_RENDERER", renderer);
	pq_spool_add_fact("GL_VERSION", version);
	if (record.result_flags)
		pq_spool_add_flags(record.result_flags);
}

static void
load(const struct call_thread *thread, struct call_context *context)
{
	static bool has_exit_handler;

	context->is_loaded = pq_gl_load(&context->gl, layer_gl_get_own);
	if (!context->is_loaded)
		return;
	announce_driver(thread, context);
	call_cpu_find_display_server();

	/* Registered after the driver's own handlers, so it runs while the driver still works. */
	if (!__atomic_exchange_n(&has_exit_handler, true, __ATOMIC_RELAXED))
		atexit(collect_at_exit);
}

/*
 * A context that is put aside may never be current again, and its last times would be lost. So
 * this waits for them, unless the program has shown that it switches contexts all the time.
 */
void
call_context_prepare_switch(struct call_thread *thread, void *next_handle)
{
	struct call_context *context = thread->context;
	if (!context || context->handle == next_handle)
		return;

	collect(context, !context->was_released || context->swaps_while_current > 2);
	context->was_released = true;
	context->swaps_while_current = 0;
}

void
call_context_switch(struct call_thread *thread, void *display, void *handle)
{
	pthread_mutex_lock(&call_lock);
	struct call_context *context = handle ? find(handle) : NULL;
	if (handle && !context)
		context = add(display, handle, NULL);
	if (thread->context)
		thread->context->is_current = false;
	if (context)
		context->is_current = true;
	thread->has_stale_path |= context != thread->context;
	thread->context = context;
	sweep();
	pthread_mutex_unlock(&call_lock);

	if (context && !context->is_loaded)
		load(thread, context);
}

static bool
is_doomed(const struct call_context *context, const void *display, const void *handle)
{
	return handle ? context->handle == handle : context->display == display;
}

void
call_context_destroy(struct call_thread *thread, void *display, void *handle)
{
	if (thread->context && is_doomed(thread->context, display, handle))
		collect(thread->context, true);

	pthread_mutex_lock(&call_lock);
	array_for_each(context, &contexts)
		(*context)->is_destroyed |= is_doomed(*context, display, handle);
	sweep();
	pthread_mutex_unlock(&call_lock);
}

EXPORT int
XCloseDisplay(void *display);

/* Closing an X display destroys its contexts, and many programs end that way. */
EXPORT int
XCloseDisplay(void *display)
{
	struct call_thread *thread = call_this_thread;

	if (thread && !thread->is_inside && display) {
		thread->is_inside = true;
		call_context_destroy(thread, display, NULL);
		if (thread->context && thread->context->is_destroyed)
			call_context_switch(thread, NULL, NULL);
		thread->is_inside = false;
	}

	/* A library that was loaded with RTLD_LOCAL is not among the next ones. */
	void *next = layer_real_dlsym(RTLD_NEXT, "XCloseDisplay");
	void *library = next ? NULL : dlopen("libX11.so.6", RTLD_LAZY | RTLD_NOLOAD);
	if (library)
		next = layer_real_dlsym(library, "XCloseDisplay");
	return next ? LAYER_CAST(int (*)(void *), next)(display) : 0;
}

void
call_contexts_forget(void)
{
	array_for_each(context, &contexts)
		(*context)->handle = (*context)->display = NULL;
}
