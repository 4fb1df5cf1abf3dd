/* The core GL calls whose answers the two extensions change, or that they must know of. */
#include "layer/gl/context.h"
#include "layer/gl/sink.h"
#include "perfquery/gl/portable.h"

static GLenum
layer_glGetError(void)
{
	struct layer_gl_context *context = layer_gl_held();
	GLenum error = context ? context->error : GL_NO_ERROR;

	if (!error)
		return LAYER_NEXT(glGetError)();
	context->error = GL_NO_ERROR;
	return error;
}

static const GLubyte *
layer_glGetString(GLenum name)
{
	const char *drivers = (const char *)LAYER_NEXT(glGetString)(name);
	struct layer_gl_context *context =
		drivers && name == GL_EXTENSIONS ? layer_gl_current() : NULL;

	if (!context)
		return (const GLubyte *)drivers;

	if (!context->extensions && (context->extensions = malloc(strlen(drivers) + 128))) {
		char *end = stpcpy(context->extensions, drivers);

		if (*drivers && end[-1] != ' ')
			end = stpcpy(end, " ");
		for (size_t i = 0; i < context->added_count; i++)
			end = stpcpy(stpcpy(end, context->added[i]), " ");
	}
	return (const GLubyte *)(context->extensions ? context->extensions : drivers);
}

static const GLubyte *
layer_glGetStringi(GLenum name, GLuint index)
{
	struct layer_gl_context *context = name == GL_EXTENSIONS ? layer_gl_current() : NULL;
	GLint count = 0;

	if (context && context->gl.version >= 30) {
		context->gl.GetIntegerv(GL_NUM_EXTENSIONS, &count);
		if (index - (GLuint)count < context->added_count)
			return (const GLubyte *)context->added[index - (GLuint)count];
	}
	return LAYER_NEXT(glGetStringi)(name, index);
}

/* Reading the driver's flag clears it, so the program and we each pass on what we saw. */
static bool
read_disjoint(struct layer_gl_context *context, bool is_for_us)
{
	bool was_unread = context->has_unread_disjoint[is_for_us];
	GLint is_disjoint = 0;

	LAYER_NEXT(glGetIntegerv)(PQ_GL_GPU_DISJOINT, &is_disjoint);
	context->has_unread_disjoint[is_for_us] = false;
	context->has_unread_disjoint[!is_for_us] |= is_disjoint != 0;
	return is_disjoint || was_unread;
}

static void
get_own_integer(GLenum name, GLint *value)
{
	struct layer_gl_context *context = name == PQ_GL_GPU_DISJOINT ? layer_gl_held() : NULL;

	if (context)
		*value = read_disjoint(context, true);
	else
		LAYER_NEXT(glGetIntegerv)(name, value);
}

pq_gl_function
layer_gl_get_own(const char *name)
{
	static const struct layer_hook own[] = {
		{ "glGetIntegerv", (pq_gl_function)get_own_integer },
		{ "glGenQueries", (pq_gl_function)layer_gl_generate_own_queries },
		{ "glGenQueriesEXT", (pq_gl_function)layer_gl_generate_own_queries },
		{ "glDeleteQueries", (pq_gl_function)layer_gl_delete_own_queries },
		{ "glDeleteQueriesEXT", (pq_gl_function)layer_gl_delete_own_es_queries },
		{ 0 },
	};
	pq_gl_function next = layer_gl_next(name), ours = layer_hooks_find(own, name);

	return next && ours ? ours : next;
}

/* Returns false for state that is the driver's alone. */
static bool
get_state(GLenum name, GLint *value)
{
	bool is_ours = name == GL_NUM_EXTENSIONS || name == PQ_GL_GPU_DISJOINT ||
		       (name >= GL_PERFQUERY_QUERY_NAME_LENGTH_MAX_INTEL &&
			name <= GL_PERFQUERY_GPA_EXTENDED_COUNTERS_INTEL);
	struct layer_gl_context *context = is_ours ? layer_gl_current() : NULL;

	if (!context || (name == GL_NUM_EXTENSIONS && context->gl.version < 30) ||
	    (name == PQ_GL_GPU_DISJOINT && !(context->gl.is_es && context->gl.has_timers)))
		return false;
	if (name == PQ_GL_GPU_DISJOINT) {
		*value = read_disjoint(context, false);
	} else if (name == GL_NUM_EXTENSIONS) {
		context->gl.GetIntegerv(name, value);
		*value += (GLint)context->added_count;
	} else {
		*value = name == GL_PERFQUERY_GPA_EXTENDED_COUNTERS_INTEL     ? GL_FALSE
			 : name == GL_PERFQUERY_COUNTER_DESC_LENGTH_MAX_INTEL ? 1024
									      : 256;
	}
	return true;
}

#define DEFINE_GET(function, type, converted)                                                      \
	static void layer_##function(GLenum name, type *out)                                       \
	{                                                                                          \
		GLint value = 0;                                                                   \
		if (out && get_state(name, &value))                                                \
			*out = converted;                                                          \
		else                                                                               \
			LAYER_NEXT(function)(name, out);                                           \
	}

DEFINE_GET(glGetIntegerv, GLint, value)
DEFINE_GET(glGetInteger64v, GLint64, value)
DEFINE_GET(glGetBooleanv, GLboolean, value != 0)
DEFINE_GET(glGetFloatv, GLfloat, (GLfloat)value)
DEFINE_GET(glGetDoublev, GLdouble, value)

void
layer_gl_yield(GLenum target)
{
	bool is_statistic =
		(target >= GL_VERTICES_SUBMITTED && target <= GL_CLIPPING_OUTPUT_PRIMITIVES) ||
		target == GL_GEOMETRY_SHADER_INVOCATIONS;
	struct layer_gl_context *context = is_statistic ? layer_gl_current() : NULL;

	if (context && context->sampler && !context->sink)
		pq_portable_yield(context->sampler, target);
}

/* crocus and iris run these in a hardware context of their own, where snapshots must follow. */
static struct layer_sink *
begin_dispatch(void)
{
	struct layer_gl_context *context = layer_gl_current();
	struct layer_sink *sink = context ? context->sink : NULL;

	layer_sink_begin_dispatch(sink);
	return sink;
}

static void
layer_glDispatchCompute(GLuint x, GLuint y, GLuint z)
{
	struct layer_sink *sink = begin_dispatch();

	LAYER_NEXT(glDispatchCompute)(x, y, z);
	layer_sink_end_dispatch(sink);
}

static void
layer_glDispatchComputeIndirect(GLintptr offset)
{
	struct layer_sink *sink = begin_dispatch();

	LAYER_NEXT(glDispatchComputeIndirect)(offset);
	layer_sink_end_dispatch(sink);
}

static void
layer_glDispatchComputeGroupSizeARB(GLuint x, GLuint y, GLuint z, GLuint width, GLuint height,
				    GLuint depth)
{
	struct layer_sink *sink = begin_dispatch();

	LAYER_NEXT(glDispatchComputeGroupSizeARB)(x, y, z, width, height, depth);
	layer_sink_end_dispatch(sink);
}

static void
layer_glFinish(void)
{
	struct layer_gl_context *context = layer_gl_held();

	LAYER_NEXT(glFinish)();
	if (context)
		context->finish_count++;
}

#define ENTRY_POINTS(X)                                                                            \
	X(glGetError)                                                                              \
	X(glGetString)                                                                             \
	X(glGetStringi)                                                                            \
	X(glGetIntegerv)                                                                           \
	X(glGetInteger64v)                                                                         \
	X(glGetBooleanv)                                                                           \
	X(glGetFloatv)                                                                             \
	X(glGetDoublev)                                                                            \
	X(glDispatchCompute)                                                                       \
	X(glDispatchComputeIndirect)                                                               \
	X(glDispatchComputeGroupSizeARB)                                                           \
	X(glFinish)

LAYER_DEFINE_HOOKS(layer_state_hooks, ENTRY_POINTS);
