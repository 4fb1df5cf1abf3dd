/* The profiler's part of each context, and the saving of its last GPU times. */
#include <stdio.h>

#include "capture/cpu-time.h"
#include "layer/gl/calls/profiler.h"
#include "layer/gl/sink.h"

void
call_context_collect(struct call_context *context, bool wait)
{
	if (call_context_is_usable(context)) {
		call_timer_collect(context, wait);
		call_dispatches_collect(context->dispatches, wait);
		call_counters_collect(context, wait);
	}
}

void
call_context_finish(struct call_context *context, bool wait)
{
	if (call_context_is_usable(context) && !context->list_mode && capture_thread_obtain()) {
		call_gpu_end_run(context);
		call_dispatches_end_run(context);
		call_context_collect(context, wait);
	}
}

static void
leave_group(struct call_group *group)
{
	if (__atomic_sub_fetch(&group->references, 1, __ATOMIC_ACQ_REL))
		return;
	call_programs_destroy(&group->programs);
	call_objects_destroy(&group->textures);
	call_objects_destroy(&group->buffers);
	call_lists_destroy(&group->lists);
	call_flat_destroy_sources(&group->sources);
	free(group);
}

static void
destroy(struct layer_gl_context *layer, bool is_current)
{
	struct call_context *context = layer->user;

	/* OA results need no current context, and destroying the sampler waits for them anyway. */
	if (is_current)
		call_context_finish(context, true);
	else if (layer->sink)
		call_counters_collect(context, true);
	if (context->gl)
		capture_release(PQ_RECORD_GL_DRIVER,
				(uint32_t[]){ capture_get_process_id(), context->id },
				2 * sizeof(uint32_t));
	call_experiment_destroy(context);
	call_programs_leave(context);
	call_list_abandon(context);
	capture_combinations_end(&context->list_shaders);
	call_objects_destroy(&context->framebuffers);
	leave_group(context->group);
	call_inspector_destroy(context->inspector);
	call_batches_destroy(context->batches);
	call_dispatches_destroy(context->dispatches);
	if (call_light_context == context && capture_this_thread)
		capture_sums_end_grant(capture_this_thread);
	if (context->runs)
		capture_runs_release(context->runs);
	free(context->runs);
	if (call_light_context == context)
		call_light_context = NULL;
	call_timer_destroy(context->timer);
	call_counters_destroy(context->counters);
	free(context);
}

static struct call_context *
attach(struct layer_gl_context *layer, const struct call_context *shared_with)
{
	static uint32_t last_id;
	struct call_context *context = layer ? calloc(1, sizeof(*context)) : NULL;
	struct call_group *group = shared_with ? shared_with->group : calloc(1, sizeof(*group));

	if (!context || !group) {
		free(context);
		free(shared_with ? NULL : group);
		return capture_check_memory(NULL);
	}
	context->layer = layer;
	context->id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
	context->group = group;
	if (!__atomic_fetch_add(&group->references, 1, __ATOMIC_RELAXED)) {
		group->id = context->id;
		pthread_mutex_init(&group->lock, NULL);
	}
	layer->destroy_user = destroy;
	return layer->user = context;
}

void
call_context_create(void *display, void *handle, void *shared_with)
{
	const struct layer_gl_context *other =
		shared_with ? layer_gl_find(display, shared_with) : NULL;

	/* A driver reuses only the handle of a context that is gone, even if we missed that. */
	layer_gl_destroy(NULL, handle);
	attach(layer_gl_find(display, handle), other ? other->user : NULL);
}

static void
collect_at_exit(void)
{
	struct capture_thread *thread = capture_this_thread;
	const struct layer_gl_context *layer =
		thread && !thread->is_inside && layer_gl_held() ? layer_gl_current() : NULL;

	if (layer) {
		thread->is_inside = true;
		capture_sums_end_grant(thread);
		call_context_finish(layer->user, true);
		thread->is_inside = false;
	}
	if (thread && !thread->is_inside) {
		capture_sums_write(thread);
		call_light_context = NULL;
	}
}

static void
announce_driver(const struct call_context *context)
{
	const char *vendor = (const char *)context->gl->GetString(GL_VENDOR);
	const char *renderer = (const char *)context->gl->GetString(GL_RENDERER);
	const char *version = (const char *)context->gl->GetString(GL_VERSION);
	const struct pq_gl_driver_record record = {
		.process = capture_get_process_id(),
		.context = context->id,
		.gap = context->gl->has_timers ? PQ_GAP_NONE : PQ_GAP_NO_TIMERS,
		.result_flags = context->gl->result_flags,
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

struct call_context *
call_context_get(void)
{
	static bool has_exit_handler;
	struct layer_gl_context *layer = layer_gl_held();
	struct call_context *context = !layer	     ? NULL
				       : layer->user ? layer->user
						     : attach(layer, NULL);

	if (!context || context->gl)
		return context;
	if (!layer_gl_load(layer))
		return NULL;
	context->gl = &layer->gl;
	context->computes_aside = layer_gl_computes_aside(context->gl);
	announce_driver(context);
	capture_cpu_find_display_server();

	/* Registered after the driver's own handlers, so it runs while the driver still works. */
	if (!__atomic_exchange_n(&has_exit_handler, true, __ATOMIC_RELAXED))
		atexit(collect_at_exit);
	return context;
}

/*
 * A context that is put aside may never be current again, and its last times would be lost. So
 * this waits for them, unless the program has shown that it switches contexts all the time.
 */
void
call_context_put_aside(struct call_context *context)
{
	call_context_finish(context, !context->was_released || context->swaps_while_current > 2);
	call_timer_note_flush(context, monotonic_ns());
	context->was_released = true;
	context->swaps_while_current = 0;
}

struct capture_state
call_context_get_state(const struct call_context *context, enum pq_call_kind kind)
{
	if (!context)
		return (struct capture_state){ 0 };

	const struct call_shader *shader =
		kind == PQ_CALL_DISPATCH ? &context->compute_shader : &context->draw_shader;
	return (struct capture_state){
		.context = context->id,
		.group = context->group->id,
		.program = context->program_name,
		.framebuffer = context->framebuffer,
		.shader = shader->hash,
		.shader_object = shader->object,
		.framebuffer_object = context->framebuffer_object,
		.scopes = capture_scopes_get_current(&context->scopes),
	};
}
