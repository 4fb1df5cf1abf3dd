/*
 * Keeps the program's query names apart from ours. Old-style GL lets a program use any name without
 * glGenQueries, and the driver may have given that one to us. It then gets a stand-in.
 */
#include "layer/gl/context.h"

/* In own_queries: the program's name that a query stands in for, or 0, is stored with this. */
#define IS_OURS (UINT64_C(1) << 32)

static GLuint
generate(struct layer_gl_context *context, GLuint stands_in_for)
{
	PFNGLGENQUERIESPROC next = context->gl.is_es
					   ? LAYER_NEXT_AS(PFNGLGENQUERIESPROC, glGenQueriesEXT)
					   : LAYER_NEXT(glGenQueries);
	GLuint name;

	/* The driver does not know of a name that only a display list holds so far. */
	do {
		name = 0;
		next(1, &name);
	} while (id_map_get(&context->program_queries, name));
	if (name)
		id_map_set(&context->own_queries, name, IS_OURS | stands_in_for);
	return name;
}

/* While the program uses one of our names, the driver must not give that out again. */
static void
delete_own(struct layer_gl_context *context, PFNGLDELETEQUERIESPROC next, GLuint name)
{
	if (context && id_map_get(&context->program_queries, name))
		return;
	if (context)
		id_map_remove(&context->own_queries, name);
	if (name)
		next(1, &name);
}

void
layer_gl_generate_own_queries(GLsizei count, GLuint *names)
{
	struct layer_gl_context *context = layer_gl_held();

	for (GLsizei i = 0; i < count; i++)
		names[i] = context ? generate(context, 0) : 0;
}

void
layer_gl_delete_own_queries(GLsizei count, const GLuint *names)
{
	for (GLsizei i = 0; i < count; i++)
		delete_own(layer_gl_held(), LAYER_NEXT(glDeleteQueries), names[i]);
}

void
layer_gl_delete_own_es_queries(GLsizei count, const GLuint *names)
{
	for (GLsizei i = 0; i < count; i++)
		delete_own(layer_gl_held(),
			   LAYER_NEXT_AS(PFNGLDELETEQUERIESPROC, glDeleteQueriesEXT), names[i]);
}

/* The driver's name for one of the program's. GL treats 0 as it does a name that is not in use. */
static GLuint
find(GLuint name)
{
	const struct layer_gl_context *context = layer_gl_held();

	return context && id_map_get(&context->own_queries, name)
		       ? (GLuint)id_map_get(&context->program_queries, name)
		       : name;
}

/* The same, for a call that may create the query. */
static GLuint
claim(GLuint name)
{
	struct layer_gl_context *context = name ? layer_gl_held() : NULL;
	GLuint drivers = context ? (GLuint)id_map_get(&context->program_queries, name) : name;

	if (drivers || !context)
		return drivers;
	drivers = id_map_get(&context->own_queries, name) ? generate(context, name) : name;
	if (drivers)
		id_map_set(&context->program_queries, name, drivers);
	return drivers;
}

static bool
takes_any_name(const struct pq_gl *gl)
{
	GLint profile = GL_CONTEXT_COMPATIBILITY_PROFILE_BIT;

	if (!gl->is_es && gl->version >= 32)
		gl->GetIntegerv(GL_CONTEXT_PROFILE_MASK, &profile);
	return !gl->is_es && profile & GL_CONTEXT_COMPATIBILITY_PROFILE_BIT;
}

/* Where names must be generated, a stand-in would hide the program's error. */
static GLuint
begin(GLenum target, GLuint name)
{
	layer_gl_yield(target);
	return name && !find(name) && !takes_any_name(&layer_gl_held()->gl) ? 0 : claim(name);
}

static void
delete_programs(PFNGLDELETEQUERIESPROC next, GLsizei count, const GLuint *names)
{
	struct layer_gl_context *context = layer_gl_held();

	if (!context || count <= 0 || !names) {
		next(count, names);
		return;
	}
	for (GLsizei i = 0; i < count; i++) {
		GLuint drivers = find(names[i]);

		id_map_remove(&context->program_queries, names[i]);
		if (drivers == names[i])
			next(1, &drivers);
		else
			delete_own(context, next, drivers);
	}
}

static void
show_programs_name(GLenum parameter, GLint *value)
{
	const struct layer_gl_context *context = layer_gl_held();
	uint64_t own = context && value && parameter == GL_CURRENT_QUERY
			       ? id_map_get(&context->own_queries, (GLuint)*value)
			       : 0;

	if (own)
		*value = (GLint)(own & ~IS_OURS);
}

#define DEFINE(name, parameters, arguments)                                                        \
	static void layer_##name parameters                                                        \
	{                                                                                          \
		LAYER_REAL(name) arguments;                                                        \
	}

#define DEFINE_BEGIN(name) DEFINE(name, (GLenum target, GLuint id), (target, begin(target, id)))
#define DEFINE_USE(name) DEFINE(name, (GLuint id, GLenum how), (claim(id), how))
#define DEFINE_READ(name, type)                                                                    \
	DEFINE(name, (GLuint id, GLenum what, type * value), (find(id), what, value))
#define DEFINE_STORE(name)                                                                         \
	DEFINE(name, (GLuint id, GLuint buffer, GLenum what, GLintptr offset),                     \
	       (find(id), buffer, what, offset))

#define DEFINE_DELETE(name)                                                                        \
	static void layer_##name(GLsizei count, const GLuint *ids)                                 \
	{                                                                                          \
		delete_programs(LAYER_REAL(name), count, ids);                                     \
	}

#define DEFINE_IS(name)                                                                            \
	static GLboolean layer_##name(GLuint id)                                                   \
	{                                                                                          \
		return LAYER_REAL(name)(find(id));                                                 \
	}

#define DEFINE_GET(name)                                                                           \
	static void layer_##name(GLenum target, GLenum what, GLint *value)                         \
	{                                                                                          \
		LAYER_REAL(name)(target, what, value);                                             \
		show_programs_name(what, value);                                                   \
	}

static void
layer_glGetQueryIndexediv(GLenum target, GLuint index, GLenum what, GLint *value)
{
	LAYER_REAL(glGetQueryIndexediv)(target, index, what, value);
	show_programs_name(what, value);
}

/* clang-format off */
DEFINE_BEGIN(glBeginQuery)
DEFINE_BEGIN(glBeginQueryARB)
DEFINE_BEGIN(glBeginQueryEXT)
DEFINE(glBeginQueryIndexed, (GLenum target, GLuint index, GLuint id),
       (target, index, begin(target, id)))
DEFINE(glBeginOcclusionQueryNV, (GLuint id), (claim(id)))
DEFINE_USE(glQueryCounter)
DEFINE_USE(glQueryCounterEXT)
DEFINE_USE(glBeginConditionalRender)
DEFINE_USE(glBeginConditionalRenderNV)
DEFINE(glBeginConditionalRenderNVX, (GLuint id), (claim(id)))
DEFINE_READ(glGetQueryObjectiv, GLint)
DEFINE_READ(glGetQueryObjectivARB, GLint)
DEFINE_READ(glGetQueryObjectivEXT, GLint)
DEFINE_READ(glGetQueryObjectuiv, GLuint)
DEFINE_READ(glGetQueryObjectuivARB, GLuint)
DEFINE_READ(glGetQueryObjectuivEXT, GLuint)
DEFINE_READ(glGetQueryObjecti64v, GLint64)
DEFINE_READ(glGetQueryObjecti64vEXT, GLint64)
DEFINE_READ(glGetQueryObjectui64v, GLuint64)
DEFINE_READ(glGetQueryObjectui64vEXT, GLuint64)
DEFINE_READ(glGetOcclusionQueryivNV, GLint)
DEFINE_READ(glGetOcclusionQueryuivNV, GLuint)
DEFINE_STORE(glGetQueryBufferObjectiv)
DEFINE_STORE(glGetQueryBufferObjectuiv)
DEFINE_STORE(glGetQueryBufferObjecti64v)
DEFINE_STORE(glGetQueryBufferObjectui64v)
DEFINE_DELETE(glDeleteQueries)
DEFINE_DELETE(glDeleteQueriesARB)
DEFINE_DELETE(glDeleteQueriesEXT)
DEFINE_DELETE(glDeleteOcclusionQueriesNV)
DEFINE_IS(glIsQuery)
DEFINE_IS(glIsQueryARB)
DEFINE_IS(glIsQueryEXT)
DEFINE_IS(glIsOcclusionQueryNV)
DEFINE_GET(glGetQueryiv)
DEFINE_GET(glGetQueryivARB)
DEFINE_GET(glGetQueryivEXT)

#define ENTRY_POINTS(X) \
	X(glBeginQuery) X(glBeginQueryARB) X(glBeginQueryEXT) X(glBeginQueryIndexed) \
	X(glBeginOcclusionQueryNV) X(glQueryCounter) X(glQueryCounterEXT) \
	X(glBeginConditionalRender) X(glBeginConditionalRenderNV) X(glBeginConditionalRenderNVX) \
	X(glGetQueryObjectiv) X(glGetQueryObjectivARB) X(glGetQueryObjectivEXT) \
	X(glGetQueryObjectuiv) X(glGetQueryObjectuivARB) X(glGetQueryObjectuivEXT) \
	X(glGetQueryObjecti64v) X(glGetQueryObjecti64vEXT) \
	X(glGetQueryObjectui64v) X(glGetQueryObjectui64vEXT) \
	X(glGetOcclusionQueryivNV) X(glGetOcclusionQueryuivNV) \
	X(glGetQueryBufferObjectiv) X(glGetQueryBufferObjectuiv) \
	X(glGetQueryBufferObjecti64v) X(glGetQueryBufferObjectui64v) \
	X(glDeleteQueries) X(glDeleteQueriesARB) X(glDeleteQueriesEXT) X(glDeleteOcclusionQueriesNV) \
	X(glIsQuery) X(glIsQueryARB) X(glIsQueryEXT) X(glIsOcclusionQueryNV) \
	X(glGetQueryiv) X(glGetQueryivARB) X(glGetQueryivEXT) X(glGetQueryIndexediv)
/* clang-format on */

LAYER_DEFINE_HOOKS(layer_query_hooks, ENTRY_POINTS);
