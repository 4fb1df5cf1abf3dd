/* Finds the current context, sets its sampler up, and sees it go. */
#include "layer/gl/context.h"

#include "layer/gl/sink.h"
#include "layer/variables.h"
#include "perfquery/gl/portable.h"

typedef void *(*get_current_function)(void);
typedef unsigned int (*egl_destroy_function)(void *display, void *handle);
typedef unsigned int (*egl_terminate_function)(void *display);
typedef void (*glx_destroy_function)(void *display, void *handle);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct layer_gl_context *) contexts;
static unsigned int generation; /* grows when a context goes, which makes `last` stale */
static unsigned int pending_errors;

static _Thread_local struct {
	struct layer_gl_context *context;
	void *handle;
	unsigned int generation;
	bool is_glx;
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
	generation++;
}

/* Exiting closes the OA stream, and a snapshot that runs after that can hang the GPU. */
__attribute__((destructor)) static void
await_snapshots(void)
{
	pthread_mutex_lock(&lock);
	array_for_each(context, &contexts)
		layer_sink_await_snapshots((*context)->sink);
	pthread_mutex_unlock(&lock);
}

static struct layer_gl_context *
create_context(void *handle)
{
	struct layer_gl_context *context = calloc(1, sizeof(*context));

	if (!contexts.capacity) {
		pthread_atfork(NULL, NULL, forget_contexts);
		layer_log(LAYER_LOG_USED);
	}
	if (!context || !pq_gl_load(&context->gl, layer_gl_next) ||
	    !array_push(&contexts, context)) {
		free(context);
		return NULL;
	}
	context->handle = handle;
	context->display =
		last.is_glx ? NULL : LAYER_NEXT_AS(get_current_function, eglGetCurrentDisplay)();
	context->has_intel = pq_gl_has_extension(&context->gl, "GL_INTEL_performance_query");
	context->has_amd = pq_gl_has_extension(&context->gl, "GL_AMD_performance_monitor");
	return context;
}

struct layer_gl_context *
layer_gl_current(void)
{
	void *handle = current_handle();

	if (!handle)
		return NULL;
	if (last.context && last.handle == handle &&
	    last.generation == __atomic_load_n(&generation, __ATOMIC_ACQUIRE))
		return last.context;

	pthread_mutex_lock(&lock);
	last.context = NULL;
	array_for_each(context, &contexts) {
		if ((*context)->handle == handle)
			last.context = *context;
	}
	if (!last.context)
		last.context = create_context(handle);
	last.handle = handle;
	last.generation = generation;
	pthread_mutex_unlock(&lock);
	return last.context;
}

/* i965 has no AMD monitor, and is not asked: it would load every set into the kernel. */
static bool
is_patched(const struct layer_gl_context *context)
{
	GLuint query = 0, counters = 0, unused;
	GLuint64 maximum;
	char name[32] = "", description[1];

	if (!context->has_intel || !context->has_amd)
		return false;
	LAYER_NEXT(glGetFirstPerfQueryIdINTEL)(&query);
	if (!query) {
		LAYER_NEXT(glGetError)(); /* which is how the driver says that it has none */
		return false;
	}
	LAYER_NEXT(glGetPerfQueryInfoINTEL)
	(query, sizeof(name), name, &unused, &counters, &unused, &unused);
	if (counters)
		LAYER_NEXT(glGetPerfCounterInfoINTEL)
	(query, counters, sizeof(name), name, sizeof(description), description, &unused, &unused,
	 &unused, &unused, &maximum);
	return strcmp(name, PQ_GL_FLAGS_COUNTER) == 0;
}

void
layer_gl_set_up(struct layer_gl_context *context)
{
	const struct pq_gl_options options = { sizeof(options), layer_gl_next };

	if (context->is_set_up || !layer_context())
		return;
	context->is_set_up = true;

	/* Looking for a patched driver may raise an error of ours, behind one of the program's. */
	GLenum programs_error = LAYER_NEXT(glGetError)();
	if (programs_error)
		layer_gl_raise(context, programs_error, NULL);
	context->is_patched = is_patched(context);

	if (!getenv(LAYER_PORTABLE_VARIABLE))
		context->sink = layer_sink_create(&context->gl, &context->sampler);
	if (!context->sink && pq_sampler_create_gl(layer_context(), &options, &context->sampler))
		return;

	size_t count = pq_catalog_get_set_count(pq_sampler_get_catalog(context->sampler));
	if (!array_reserve(&context->sets, count))
		return;
	memset(context->sets.items, 0, count * sizeof(*context->sets.items));
	context->sets.count = count;
}

void
layer_gl_raise(struct layer_gl_context *context, GLenum error, const char *why)
{
	if (!context->error) {
		context->error = error;
		__atomic_fetch_add(&pending_errors, 1, __ATOMIC_RELAXED);
	}
	if (why && !context->gl.is_es && pq_gl_has_extension(&context->gl, "GL_KHR_debug"))
		LAYER_NEXT(glDebugMessageInsert)
	(GL_DEBUG_SOURCE_THIRD_PARTY, GL_DEBUG_TYPE_ERROR, error, GL_DEBUG_SEVERITY_HIGH, -1, why);
}

bool
layer_gl_has_errors(void)
{
	return __atomic_load_n(&pending_errors, __ATOMIC_RELAXED);
}

GLenum
layer_gl_take_error(struct layer_gl_context *context)
{
	GLenum error = context->error;

	if (error)
		__atomic_fetch_sub(&pending_errors, 1, __ATOMIC_RELAXED);
	context->error = GL_NO_ERROR;
	return error;
}

static void
destroy_context(struct layer_gl_context *context)
{
	bool is_current = context->handle == current_handle();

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
	pq_sampler_destroy(context->sampler);
	layer_sink_destroy(context->sink);
	layer_gl_take_error(context);
	free(context->queries.items);
	free(context->monitors.items);
	free(context->sets.items);
	free(context->extensions);
	free(context);
}

/* Destroys the context with this handle or, if that is NULL, all those of the display. */
static void
destroy_matching(void *display, void *handle)
{
	for (;;) {
		struct layer_gl_context *found = NULL;

		pthread_mutex_lock(&lock);
		for (size_t i = 0; !found && i < contexts.count; i++) {
			if (handle ? contexts.items[i]->handle != handle
				   : !display || contexts.items[i]->display != display)
				continue;
			found = contexts.items[i];
			array_erase(&contexts, i, 1);
			__atomic_fetch_add(&generation, 1, __ATOMIC_RELEASE);
		}
		pthread_mutex_unlock(&lock);
		if (!found)
			return;
		destroy_context(found);
	}
}

static unsigned int
layer_eglDestroyContext(void *display, void *handle)
{
	destroy_matching(NULL, handle);
	return LAYER_NEXT_AS(egl_destroy_function, eglDestroyContext)(display, handle);
}

static unsigned int
layer_eglTerminate(void *display)
{
	destroy_matching(display, NULL);
	return LAYER_NEXT_AS(egl_terminate_function, eglTerminate)(display);
}

static void
layer_glXDestroyContext(void *display, void *handle)
{
	destroy_matching(NULL, handle);
	LAYER_NEXT_AS(glx_destroy_function, glXDestroyContext)(display, handle);
}

LAYER_EXPORT(eglDestroyContext);
LAYER_EXPORT(eglTerminate);
LAYER_EXPORT(glXDestroyContext);

const struct layer_hook layer_context_hooks[] = { LAYER_HOOK(eglDestroyContext),
						  LAYER_HOOK(eglTerminate),
						  LAYER_HOOK(glXDestroyContext),
						  { 0 } };
