/* What the parts of the GL call profiler share. */
#pragma once

#include "capture/span.h"
#include "layer/gl/calls/wrappers.h"
#include "layer/gl/context.h"

/* Contexts that share objects. */
struct call_group {
	uint32_t id;
	unsigned int references;
	pthread_mutex_t lock; /* for the maps. No GL function is called with it held */
	struct id_map programs, textures, buffers, lists;
	bool lists_bind; /* one changes the program, or whether that can be changed */
	bool lists_use_queries;
	bool lists_split_primitives; /* a list has a glBegin without its glEnd, or the reverse */
};

/* As it was when it was bound: another thread may link or label its program anew. */
struct call_shader {
	uint64_t hash, object;
};

/* The profiler's part of a context. Only the thread that has it current touches it. */
struct call_context {
	struct layer_gl_context *layer;
	const struct pq_gl *gl; /* NULL until it has been current */
	uint32_t id;
	struct call_group *group;
	bool was_released;
	unsigned int swaps_while_current;
	GLenum list_mode; /* 0 unless a display list is being compiled */
	bool is_in_primitive;
	bool list_is_in_primitive;
	bool must_not_ask; /* the driver: a list is about to run, perhaps in a primitive of another
			    */
	bool has_occlusion_query;
	enum pq_call_kind span_kind;  /* of the work being measured; PQ_CALL_OTHER if none is */
	bool may_feed_back;	      /* transform feedback may be active */
	struct call_list *list;	      /* that is being compiled */
	struct id_map list_shaders;   /* of the lists that draw with several */
	struct call_program *program; /* held; or NULL */
	uint32_t program_name, pipeline, framebuffer;
	uint64_t framebuffer_object;
	struct call_shader draw_shader;
	struct call_shader compute_shader; /* differs only under a pipeline */
	struct id_map pipelines, framebuffers;
	struct capture_scopes scopes;
	struct call_timer *timer;
	struct call_counters *counters;
	struct call_batches *batches;
};

/* call.c. The position in call_functions, or -1. */
int
call_find_function(const char *name);

/* context.c. The thread's, or NULL. */
struct call_context *
call_context_get(void);

void
call_context_create(void *display, void *handle, void *shared_with);
void
call_context_put_aside(struct call_context *context);

/* Records the GPU's results that have come in. */
void
call_context_collect(struct call_context *context, bool wait);

/* For a call of this kind. Accepts NULL. */
struct capture_state
call_context_get_state(const struct call_context *context, enum pq_call_kind kind);

/* Whether we may make GL calls of our own. */
static inline bool
call_context_is_usable(const struct call_context *context)
{
	return context && !context->is_in_primitive;
}

/* roles.c. @state is that of the call, which a display list changes. */
void
call_follow_before(const struct call *call, struct capture_state *state);
void
call_follow_after(struct call *call);

/* One of the commands that a display list can hold, with its first arguments. */
struct call_command {
	enum call_role role; /* ROLE_NONE is a draw */
	uint32_t numbers[3];
};

/* The call must have a role. */
static inline struct call_command
call_get_command(const struct call *call)
{
	return (struct call_command){ call_functions[call->function].role,
				      { (uint32_t)call->arguments[0], (uint32_t)call->arguments[1],
					(uint32_t)call->arguments[2] } };
}

static inline bool
call_role_calls_lists(enum call_role role)
{
	return role == ROLE_CALL_LIST || role == ROLE_CALL_LISTS;
}

/* lists.c. The second takes each call after glNewList, up to glEndList. */
void
call_list_begin(struct call_context *context, uint32_t name, GLenum mode);
void
call_list_compile(const struct call *call);
void
call_list_abandon(struct call_context *context);
void
call_lists_delete(struct call_group *group, uint32_t first, int32_t count);
void
call_lists_destroy(struct id_map *lists);

/* Before glCallList or glCallLists: follows what they will bind, and says what they draw with. */
void
call_lists_run(const struct call *call, struct capture_state *state);

/* sources.c. What a program's shaders are made from. */
struct call_source {
	char *text; /* NULL if there is none; else for the caller to free */
	size_t size_bytes;
	GLbitfield stage_bits;
};

#define CALL_COMPUTE_STAGE 5 /* those before it are a draw's */

extern const struct call_stage {
	GLenum type;
	GLbitfield bit;
	const char *name;
} call_stages[];

struct call_source
call_source_from_shaders(const struct pq_gl *gl, uint32_t program);
struct call_source
call_source_from_binary(const char *binary, int size_bytes);
struct call_source
call_source_from_strings(GLenum type, int count, const char *const *strings);

/* programs.c. These follow the calls of their roles, and do nothing where GL refuses those. */
void
call_program_prepare_link(struct call_context *context, uint32_t name);
void
call_program_finish_link(struct call_context *context, uint32_t name);
void
call_program_load_binary(struct call_context *context, uint32_t name, const char *binary,
			 int size_bytes);
void
call_program_create(struct call_context *context, uint32_t name, struct call_source source);
void
call_program_delete(struct call_context *context, uint32_t name);
void
call_program_label(struct call_context *context, uint32_t name, const char *text, size_t length);
void
call_pipeline_bind(struct call_context *context, uint32_t name);
void
call_pipeline_label(struct call_context *context, uint32_t name, const char *text, size_t length);
void
call_pipeline_delete(struct call_context *context, uint32_t name);
void
call_programs_follow(struct call_context *context, const struct call_command *command);

/* A copy of the shader that draws now, whose label the caller frees. */
struct capture_shader
call_programs_copy_shader(struct call_context *context);

/* Lets go of what the context holds. */
void
call_programs_leave(struct call_context *context);
void
call_programs_destroy(struct id_map *programs);

/* objects.c: textures, buffers and framebuffers. @type is GL_TEXTURE or the like. */
uint64_t
call_object_get_id(struct call_context *context, GLenum type, uint32_t name);
void
call_object_label(struct call_context *context, GLenum type, uint32_t name, const char *text,
		  size_t length);
void
call_object_delete(struct call_context *context, GLenum type, uint32_t name);
void
call_objects_destroy(struct id_map *objects);
void
call_framebuffer_bind(struct call_context *context, GLenum target, uint32_t name);

/* uploads.c. After a call that has an object. */
struct capture_subject
call_describe_object(const struct call *call);

/* timer.c. A span that ends with the number PQ_CALL_UNKNOWN is dropped. */
void
call_timer_begin(struct call_context *context, enum pq_call_kind kind, uint64_t now_ns);
/* Returns the call's flags. */
uint16_t
call_timer_end(struct call_context *context, uint64_t number);
void
call_timer_collect(struct call_context *context, bool wait);
void
call_timer_destroy(struct call_timer *timer);

/* GL_TIMESTAMP, or 0. */
uint64_t
call_timer_read_clock(const struct pq_gl *gl);

/* batches.c. Prepare before each span; find once its timestamps have been read. */
void
call_batches_prepare(struct call_context *context);
struct capture_submission
call_batches_find(struct call_context *context, const struct capture_span *span,
		  enum pq_call_kind kind);
void
call_batches_destroy(struct call_batches *batches);

/* counters.c. As the timer's, for a metric set. */
void
call_counters_begin(struct call_context *context);
uint16_t
call_counters_end(struct call_context *context, uint64_t number);
void
call_counters_collect(struct call_context *context, bool wait);
void
call_counters_destroy(struct call_counters *counters);

/* replay.c. Whether @call stands for the trace's current call, and gets its number and name. */
bool
call_replay_match(struct call *call);
