/* What the parts of the GL call profiler share. */
#pragma once

#include "layer/gl/calls/wrappers.h"
#include "layer/gl/context.h"

/* Contexts that share objects. */
struct call_group {
	uint32_t id;
	unsigned int references;
	pthread_mutex_t lock; /* for the maps. No GL function is called with it held */
	struct id_map programs;
	struct id_map recorded; /* the shaders that have their records */
	bool lists_use_programs;
	bool lists_use_queries;
	bool lists_split_primitives; /* a list has a glBegin without its glEnd, or the reverse */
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
	bool has_occlusion_query;
	enum pq_call_kind span_kind; /* of the work being measured; PQ_CALL_OTHER if none is */
	uint32_t program;
	uint32_t pipeline;
	uint64_t draw_shader;
	uint64_t compute_shader; /* differs only under a pipeline */
	uint32_t framebuffer;
	struct id_map pipelines;
	struct capture_scopes scopes;
	struct call_timer *timer;
	struct call_counters *counters;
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

/* roles.c */
void
call_follow_before(const struct call *call);
void
call_follow_after(struct call *call);

/* shaders.c */
void
call_program_prepare_link(struct call_context *context, uint32_t program);
void
call_program_finish_link(struct call_context *context, uint32_t program);
void
call_program_load_binary(struct call_context *context, uint32_t program, const char *binary,
			 int size_bytes);
void
call_program_create(struct call_context *context, uint32_t name);
void
call_program_create_linked(struct call_context *context, uint32_t program, GLenum type, int count,
			   const char *const *strings);
void
call_program_label(struct call_context *context, uint32_t name, const char *text, size_t length);
void
call_program_use(struct call_context *context, uint32_t program);
void
call_pipeline_bind(struct call_context *context, uint32_t pipeline);
void
call_pipeline_use_stages(struct call_context *context, uint32_t name, GLbitfield stage_bits,
			 uint32_t program);
void
call_pipeline_label(struct call_context *context, uint32_t name, const char *text, size_t length);
void
call_pipelines_delete(struct call_context *context, int count, const GLuint *names);
void
call_programs_destroy(struct call_group *group);

/* uploads.c. After the call. */
void
call_describe_upload(const struct call_context *context, const struct call_upload *upload,
		     struct pq_call_detail_record *detail);

/* timer.c. A span that ends with the number PQ_CALL_UNKNOWN is dropped. */
void
call_timer_begin(struct call_context *context, bool counts_pixels, uint64_t now_ns);
/* Returns the call's flags. */
uint16_t
call_timer_end(struct call_context *context, uint64_t number);
void
call_timer_collect(struct call_context *context, bool wait);
void
call_timer_destroy(struct call_timer *timer);

/* counters.c. As the timer's, for a metric set. */
void
call_counters_begin(struct call_context *context);
uint16_t
call_counters_end(struct call_context *context, uint64_t number);
void
call_counters_collect(struct call_context *context, bool wait);
void
call_counters_destroy(struct call_counters *counters);

/* replay.c. Whether @call stands for the trace's current call, whose number and name it then gets.
 */
bool
call_replay_match(struct call *call);
