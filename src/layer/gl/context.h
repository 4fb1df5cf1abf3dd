/* What the layer keeps for each GL context. Only the thread that has it current touches it. */
#pragma once

#include "layer/gl/loader.h"
#include "perfquery/gl/functions.h"
#include "perfquery/gl/layout.h"
#include "perfquery/gl/listing.h"
#include "util/id-map.h"

/* An object behind a GL name. Names start at 1. */
struct layer_names {
	void **items;
	size_t count, capacity;
	size_t first_free;
};

struct layer_gl_context {
	void *handle;  /* an EGLContext or a GLXContext */
	void *display; /* an EGLDisplay, or X's */

	/* Any thread's, under a lock. A destroyed context works for as long as it is current. */
	unsigned int holders;
	bool is_destroyed;

	/* From layer_gl_load() on. */
	bool is_loaded;
	struct pq_gl gl;
	const char *added[3]; /* the extensions that we offer, and the driver does not */
	size_t added_count;
	char *extensions; /* its string with ours added, once asked for */
	GLenum error;
	bool has_unread_disjoint[2];   /* for the program, and for us */
	struct id_map own_queries;     /* by the driver's names */
	struct id_map program_queries; /* the driver's name for each that the program has used */

	/* From the first use of a sampler on. */
	bool is_set_up;
	bool is_patched; /* the driver runs on perfquery itself, and serves both extensions */
	struct layer_sink *sink;    /* NULL unless it is an Intel driver with OA counters */
	struct pq_sampler *sampler; /* NULL if nothing can be measured */
	ARRAY_OF(struct layer_set) sets;
	struct pq_gl_listing *listing; /* NULL if there are no sets */
	struct layer_names queries, monitors;
	bool has_active_monitor;
	uint64_t finish_count; /* of the program's calls of glFinish() */

	/* For whoever builds on the layer. Called before the context goes, current or not. */
	void *user;
	void (*destroy_user)(struct layer_gl_context *context, bool is_current);
};

struct layer_set {
	struct pq_gl_layout *layout; /* made on first use */
	unsigned int instances;
};

/* A query, with what both extensions keep beside it. */
struct layer_query {
	const struct pq_gl_layout *layout;
	struct pq_query *query;
	struct pq_result *result;
	uint32_t set_index;
	bool is_active, is_ready;
	bool was_refused; /* its last Begin */
	int error;	  /* why it has no result to read, if End has told */
	uint64_t side_submissions;
	uint64_t finish_count; /* the context's, when the query ended */
	uint32_t extra_flags;
};

/* The profiler's, if that is linked in. */
extern const char *const layer_gl_extra_extension __attribute__((weak));

extern const struct layer_hook layer_window_system_hooks[], layer_state_hooks[],
	layer_intel_hooks[], layer_amd_hooks[], layer_query_hooks[];

/* The context with this handle, which is added if it is new. NULL if memory ran out. */
struct layer_gl_context *
layer_gl_find(void *display, void *handle);

/*
 * The calling thread has made this context current or, with no handle, is about to give up the one
 * that it has.
 */
void
layer_gl_hold(void *display, void *handle);

/* The program destroys the context with this handle or, if that is NULL, all of the display's. */
void
layer_gl_destroy(void *display, void *handle);

/* As layer_gl_current(), but it makes no GL call, and so the context may not be loaded. */
struct layer_gl_context *
layer_gl_held(void);

/* For the held context. False if the driver does not answer. */
bool
layer_gl_load(struct layer_gl_context *context);

/* The calling thread's context, loaded, or NULL. Asking EGL clears its error. */
struct layer_gl_context *
layer_gl_current(void);

/* Makes the context's sampler, once: OA counters where they are to be had, else Portable. */
void
layer_gl_set_up(struct layer_gl_context *context);

/* The GetProcAddress for our own queries: they leave the program its names and disjoint flag. */
pq_gl_function
layer_gl_get_own(const char *name);

void
layer_gl_generate_own_queries(GLsizei count, GLuint *names);
void
layer_gl_delete_own_queries(GLsizei count, const GLuint *names);
void
layer_gl_delete_own_es_queries(GLsizei count, const GLuint *names);

/* The program begins a query. Its own statistics come before the Portable set's. */
void
layer_gl_yield(GLenum target);

/* Sets the error that glGetError() gives next, and tells KHR_debug why. */
void
layer_gl_raise(struct layer_gl_context *context, GLenum error, const char *why);

/* NULL if there is no such set, or memory ran out. */
const struct pq_gl_layout *
layer_gl_get_layout(struct layer_gl_context *context, size_t set_index);

/* NULL if there is no such set, or memory ran out. */
struct layer_query *
layer_query_create(struct layer_gl_context *context, size_t set_index);

void
layer_query_destroy(struct layer_query *query);

/* These return 0 or a negative errno, as the library's do. A refused Begin keeps the result. */
int
layer_query_begin(struct layer_gl_context *context, struct layer_query *query);
int
layer_query_end(struct layer_gl_context *context, struct layer_query *query);
int
layer_query_read(struct layer_query *query, bool wait);

/*
 * Whether a glFinish() has returned since the query ended. The program may then count on its
 * result, though our batch and the OA report after it can take a few milliseconds more.
 */
static inline bool
layer_query_is_due(const struct layer_gl_context *context, const struct layer_query *query)
{
	return query->finish_count != context->finish_count;
}

/* 0 if memory ran out. */
GLuint
layer_names_add(struct layer_names *names, void *object);

/* NULL for a name that is not in use. */
void *
layer_names_find(const struct layer_names *names, GLuint name);
void
layer_names_remove(struct layer_names *names, GLuint name);

void
layer_monitor_destroy(void *monitor);

/* Copies as much of @text as fits, always terminated. Returns how many characters that was. */
size_t
layer_copy_string(char *to, size_t size, const char *text);

/* Starts an extension's entry point: declares `context`, or leaves the call to the driver. */
#define LAYER_ENTER(name, ...)                                                                     \
	struct layer_gl_context *context = layer_gl_current();                                     \
	if (!context)                                                                              \
		return;                                                                            \
	layer_gl_set_up(context);                                                                  \
	if (context->is_patched) {                                                                 \
		LAYER_NEXT(name)(__VA_ARGS__);                                                     \
		return;                                                                            \
	}
