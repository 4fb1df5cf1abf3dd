/* The one tracker of GL contexts: follows which is current, sets its sampler up, and sees it go. */
#include "layer/gl/context.h"

#include <GL/perfquery.h>

#include "capture/config.h"
#include "layer/gl/sink.h"
#include "layer/variables.h"
#include "perfquery/gl/portable.h"

#define INTEL_EXTENSION "GL_INTEL_performance_query"
#define AMD_EXTENSION "GL_AMD_performance_monitor"

typedef void *(*get_current_function)(void);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct layer_gl_context *) contexts;
static pthread_key_t thread_end;

static _Thread_local struct {
	struct layer_gl_context *context; /* which the thread holds */
	bool is_glx, has_ended;
} last;

static void *
get_handle(bool is_glx)
{
	get_current_function get =
		is_glx ? LAYER_NEXT_AS(get_current_function, glXGetCurrentContext)
		       : LAYER_NEXT_AS(get_current_function, eglGetCurrentContext);

	return get ? get() : NULL;
}

/* Looking for an API that is not loaded is slow, so the one that answered last is asked first. */
static void *
current_handle(void)
{
	void *handle = get_handle(last.is_glx);

	if (!handle && (handle = get_handle(!last.is_glx)))
		last.is_glx = !last.is_glx;
	return handle;
}

/* A child has its parent's descriptors and memory, but none of its threads or GL contexts. */
static void
forget_contexts(void)
{
	pthread_mutex_init(&lock, NULL);
	contexts.count = 0;
	last.context = NULL;
}

/* Exiting closes the OA stream, and a snapshot that runs after that can hang the GPU. */
__attribute__((destructor)) static void
await_snapshots(void)
{
	/* From the last on, since other threads may take some away. Those that are held stay. */
	for (size_t i = SIZE_MAX; i;) {
		pthread_mutex_lock(&lock);
		i = MIN(i, contexts.count);

		struct layer_gl_context *context = i ? contexts.items[--i] : NULL;
		if (context)
			context->holders++;
		pthread_mutex_unlock(&lock);
		if (context)
			layer_sink_await_snapshots(context->sink);
	}
}

static void
destroy_context(struct layer_gl_context *context)
{
	bool is_current =
		context->is_loaded && !last.has_ended && context->handle == current_handle();

	if (context->destroy_user)
		context->destroy_user(context, is_current);
	if (context->sampler && !context->sink && !is_current)
		pq_portable_orphan(context->sampler);
	array_for_each(query, &context->queries)
		layer_query_destroy(*query);
	array_for_each(monitor, &context->monitors)
		layer_monitor_destroy(*monitor);
	array_for_each(set, &context->sets)
		free(set->layout);
	pq_gl_listing_destroy(context->listing);
	pq_sampler_destroy(context->sampler);
	layer_sink_destroy(context->sink);
	id_map_clear(&context->own_queries);
	id_map_clear(&context->program_queries);
	free(context->queries.items);
	free(context->monitors.items);
	free(context->sets.items);
	free(context->extensions);
	free(context);
}

/* Frees the contexts that the program has destroyed, and that no thread has current. */
static void
sweep(void)
{
	for (;;) {
		struct layer_gl_context *found = NULL;

		pthread_mutex_lock(&lock);
		for (size_t i = 0; !found && i < contexts.count; i++) {
			if (!contexts.items[i]->is_destroyed || contexts.items[i]->holders)
				continue;
			found = contexts.items[i];
			array_erase(&contexts, i, 1);
		}
		pthread_mutex_unlock(&lock);
		if (!found)
			return;
		destroy_context(found);
	}
}

static void
release(void)
{
	if (!last.context)
		return;
	pthread_mutex_lock(&lock);
	bool is_destroyed = last.context->is_destroyed;
	last.context->holders--;
	pthread_mutex_unlock(&lock);
	last.context = NULL;
	if (is_destroyed)
		sweep();
}

static void
end_thread(void *unused)
{
	last.has_ended = true;
	release();
}

__attribute__((constructor)) static void
watch_threads(void)
{
	pthread_key_create(&thread_end, end_thread);
	pthread_atfork(NULL, NULL, forget_contexts);
}

void
layer_gl_destroy(void *display, void *handle)
{
	pthread_mutex_lock(&lock);
	array_for_each(context, &contexts)
		(*context)->is_destroyed |= handle ? (*context)->handle == handle
						   : display && (*context)->display == display;
	pthread_mutex_unlock(&lock);
	sweep();
}

static struct layer_gl_context *
obtain_context(void *display, void *handle, bool holds)
{
	struct layer_gl_context *context = NULL;

	pthread_mutex_lock(&lock);
	array_for_each(known, &contexts) {
		if ((*known)->handle == handle && !(*known)->is_destroyed)
			context = *known;
	}
	if (!context && array_reserve(&contexts, 1) && (context = calloc(1, sizeof(*context)))) {
		*context = (struct layer_gl_context){ handle, display };
		contexts.items[contexts.count++] = context;
	}
	if (context)
		context->holders += holds;
	pthread_mutex_unlock(&lock);
	return context;
}

struct layer_gl_context *
layer_gl_find(void *display, void *handle)
{
	return obtain_context(display, handle, false);
}

void
layer_gl_hold(void *display, void *handle)
{
	release();
	last.context = handle ? obtain_context(display, handle, true) : NULL;
	pthread_setspecific(thread_end, last.context);
}

struct layer_gl_context *
layer_gl_held(void)
{
	return last.context;
}

bool
layer_gl_load(struct layer_gl_context *context)
{
	if (context->is_loaded)
		return true;

	const char *ours[] = { INTEL_EXTENSION, AMD_EXTENSION,
			       &layer_gl_extra_extension ? layer_gl_extra_extension : NULL };
	context->is_loaded = pq_gl_load(&context->gl, layer_gl_get_own);
	for (size_t i = 0; context->is_loaded && i < ARRAY_SIZE(ours); i++) {
		if (ours[i] && !pq_gl_has_extension(&context->gl, ours[i]))
			context->added[context->added_count++] = ours[i];
	}
	return context->is_loaded;
}

struct layer_gl_context *
layer_gl_current(void)
{
	void *handle = current_handle();

	if (!handle)
		return NULL;
	/* There are ways to make a context current that have no hook. */
	if (!last.context || last.context->handle != handle)
		layer_gl_hold(last.is_glx
				      ? LAYER_NEXT_AS(get_current_function, glXGetCurrentDisplay)()
				      : LAYER_NEXT_AS(get_current_function, eglGetCurrentDisplay)(),
			      handle);
	return last.context && layer_gl_load(last.context) ? last.context : NULL;
}

/* i965 has no AMD monitor, and is not asked: it would load every set into the kernel. */
static bool
is_patched(const struct layer_gl_context *context)
{
	GLuint query = 0, counters = 0, unused;
	GLuint64 maximum;
	char name[32] = "", description[1];

	if (!pq_gl_has_extension(&context->gl, INTEL_EXTENSION) ||
	    !pq_gl_has_extension(&context->gl, AMD_EXTENSION))
		return false;
	LAYER_NEXT(glGetFirstPerfQueryIdINTEL)(&query);
	if (!query) {
		LAYER_NEXT(glGetError)(); /* which is how the driver says that it has none */
		return false;
	}

	PFNGLGETPERFQUERYINFOINTELPROC describe_query = LAYER_NEXT(glGetPerfQueryInfoINTEL);
	PFNGLGETPERFCOUNTERINFOINTELPROC describe_counter = LAYER_NEXT(glGetPerfCounterInfoINTEL);
	describe_query(query, sizeof(name), name, &unused, &counters, &unused, &unused);
	if (counters)
		describe_counter(query, counters, sizeof(name), name, sizeof(description),
				 description, &unused, &unused, &unused, &unused, &maximum);
	return strcmp(name, GL_PERFQUERY_FLAGS_COUNTER_NAME) == 0;
}

void
layer_gl_set_up(struct layer_gl_context *context)
{
	const struct pq_gl_options options = { sizeof(options), layer_gl_get_own };

	if (context->is_set_up || !layer_context())
		return;
	context->is_set_up = true;

	/* Looking for a patched driver may raise an error of ours, behind one of the program's. */
	GLenum programs_error = LAYER_NEXT(glGetError)();
	if (programs_error)
		layer_gl_raise(context, programs_error, NULL);
	context->is_patched = is_patched(context);

	if (!getenv(LAYER_PORTABLE_VARIABLE) && !capture_wants(CAPTURE_PORTABLE))
		context->sink = layer_sink_create(&context->gl, &context->sampler);
	if (!context->sink && pq_sampler_create_gl(layer_context(), &options, &context->sampler))
		return;

	struct pq_catalog *catalog = pq_sampler_get_catalog(context->sampler);
	size_t count = pq_catalog_get_set_count(catalog);
	if (array_reserve(&context->sets, count))
		context->listing =
			pq_gl_listing_create(catalog, layer_sink_get_device(context->sink));
	if (!context->listing)
		return;
	memset(context->sets.items, 0, count * sizeof(*context->sets.items));
	context->sets.count = count;
}

void
layer_gl_raise(struct layer_gl_context *context, GLenum error, const char *why)
{
	if (!context->error)
		context->error = error;
	if (!why || context->gl.is_es || !pq_gl_has_extension(&context->gl, "GL_KHR_debug"))
		return;

	PFNGLDEBUGMESSAGEINSERTPROC tell = LAYER_NEXT(glDebugMessageInsert);
	tell(GL_DEBUG_SOURCE_THIRD_PARTY, GL_DEBUG_TYPE_ERROR, error, GL_DEBUG_SEVERITY_HIGH, -1,
	     why);
}
