/* What the parts of the GL call profiler share. */
#pragma once

#include "capture/runs.h"
#include "layer/gl/calls/wrappers.h"
#include "layer/gl/context.h"

/* Contexts that share objects. */
struct call_group {
	uint32_t id;
	unsigned int references;
	pthread_mutex_t lock; /* for the maps. No GL function is called with it held */
	struct id_map programs, textures, buffers, lists;
	struct id_map sources; /* of programs, only for an experiment */
	bool lists_bind;       /* one changes the program, or whether that can be changed */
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
	bool has_work;	     /* for the GPU, in the call or the primitive that is under way */
	uint16_t work_flags; /* for that call */
	enum pq_call_kind span_kind; /* if that has a span of its own; else PQ_CALL_OTHER */
	bool is_span_counted;
	bool is_call_unrecorded;      /* that of the last span, whose time must not come first */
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
	struct capture_toll asking; /* what is bound */
	struct call_timer *timer;
	struct call_counters *counters;
	struct call_batches *batches;
	struct call_inspector *inspector;
	bool must_time_alone; /* the work that is about to begin */
	struct call_experiment *experiment;
	bool computes_aside;
	bool is_dispatching;
	struct call_dispatches *dispatches; /* only then */
	struct capture_runs *runs;	    /* once a light or detailed frame has had work */
	struct capture_part *part; /* that the next draw goes to, if nothing has changed; or NULL */
	struct pq_call_sum_record *sum; /* of the last draw, while there is a part; or NULL */
	uint32_t watched_left;		/* draws to time, since one that was not has stalled */
};

/* functions.c. What the program is asking GetProcAddress for. */
extern _Thread_local const char *call_looked_up;

/* The position in call_functions, or -1. */
int
call_find_function(const char *name);

call_pointer
call_find_real(unsigned int function);

/* Like the stubs that GL's dispatch has for functions that the driver lacks. */
intptr_t
call_do_nothing(void);
bool
call_is_selected(unsigned int function);

/* Makes a function direct until the second: after the pause, or for a list, which must see draws.
 */
void
call_pass_while_paused(unsigned int function);
void
call_stop_passing(bool for_list);

/* light.c. The thread's context, unless its calls must take the long way. */
extern _Thread_local struct call_context *call_light_context;

/* For a ready thread in a light frame. False if the call must take the long way. */
bool
call_light_enter(struct call *call, struct capture_thread *thread, unsigned int function);
void
call_light_leave(struct call *call);

/* Records a call that began on a short way. @context may be NULL. */
void
call_light_record(struct capture_call *call, struct call_context *context, uint64_t end_ns);

/* gpu-work.c. These two go around a call on the long way. */
void
call_gpu_begin(struct call *call);
void
call_gpu_end(struct call *call);

/* For a thread's `plain`, as far as the GPU is concerned. */
uint8_t
call_gpu_get_plain(enum pq_call_kind kind);

/* Puts a job in a run, or begins a span for it. Returns flags for its call. */
uint16_t
call_gpu_plan(struct call_context *context, struct capture_job *job);
void
call_gpu_note_inline(struct call_context *context, const struct capture_call *call,
		     enum pq_call_kind kind);
void
call_gpu_end_run(struct call_context *context);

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

/* The same once the open run has ended, for a context that may get no more work. */
void
call_context_finish(struct call_context *context, bool wait);

/* For a call of this kind. Accepts NULL. */
struct capture_state
call_context_get_state(const struct call_context *context, enum pq_call_kind kind);

/* Whether we may make GL calls of our own. */
static inline bool
call_context_is_usable(const struct call_context *context)
{
	return context && !context->is_in_primitive;
}

/* roles.c. A display list changes the call's state. */
void
call_follow_before(struct call *call);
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

/* That of its source, or 0. */
uint64_t
call_program_get_hash(const struct call_context *context, uint32_t name);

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

/* Such as `7 "atlas"`. Returns @text. */
#define CALL_OBJECT_NAME_BYTES 112
const char *
call_object_describe(struct call_context *context, GLenum type, uint32_t name,
		     char text[CALL_OBJECT_NAME_BYTES]);

/* What it has been seen to be bound to; 0 if it has not. */
void
call_texture_set_target(struct call_context *context, uint32_t name, GLenum target);
GLenum
call_texture_get_target(struct call_context *context, uint32_t name);

/*
 * inspector.c, where state is wanted. On the long way, and outside the call's span: before it,
 * before its record, and once its effects have been followed.
 */
void
call_inspect_before(struct call *call);
void
call_inspect_stop(const struct call *call);
void
call_inspect_after(struct call *call);

/* Before the record of a draw on the short way that is kept singly. */
void
call_inspect_slow_draw(const struct call *call, uint64_t end_ns);

/* These accept NULL. The first is for one draw's state; the second takes a call's GPU time. */
uint64_t
call_inspector_get_cost_ns(const struct call_inspector *inspector);
void
call_inspector_learn(struct call_inspector *inspector, uint64_t number, uint64_t gpu_ns);
void
call_inspector_destroy(struct call_inspector *inspector);

/* uploads.c. PQ_CALL_UNKNOWN if the arguments do not tell. */
uint64_t
call_upload_get_size_bytes(const struct call_upload *upload);

/* After a call that has an object. */
struct capture_subject
call_describe_object(const struct call *call);

/* timer.c. @key is that of the call's capture_work, or 0. */
void
call_timer_begin(struct call_context *context, enum pq_call_kind kind, uint64_t key);

/* Returns the call's flags. With the number PQ_CALL_UNKNOWN, the span is dropped. */
uint16_t
call_timer_end(struct call_context *context, uint64_t number);

/* False if it cannot be timed; the next then says why. */
bool
call_timer_begin_run(struct call_context *context, enum pq_call_kind kind, uint64_t now_ns);
uint16_t
call_timer_get_gap_flags(const struct call_context *context);
void
call_timer_end_run(struct call_context *context, uint32_t part_count);

/* To the open span, if there is one. */
void
call_timer_add_inline(struct call_context *context, uint64_t cpu_ns);

/* A call that began then has submitted the spans that have ended. */
void
call_timer_note_flush(struct call_context *context, uint64_t start_ns);

/* Accepts a NULL @timer. */
void
call_timer_tell_costs(const struct call_timer *timer, struct capture_runs *runs);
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

/* dispatches.c. In place of the timer where the driver computes aside; both give the call's flags.
 */
uint16_t
call_dispatches_begin(struct call_context *context, struct capture_job *job, bool is_counted);
uint16_t
call_dispatches_end(struct call_context *context, struct capture_call *call);
void
call_dispatches_end_run(struct call_context *context);

/* These accept NULL. */
void
call_dispatches_collect(struct call_dispatches *dispatches, bool wait);
void
call_dispatches_destroy(struct call_dispatches *dispatches);

/* counters.c. As the timer's, for a metric set. */
void
call_counters_begin(struct call_context *context);
uint16_t
call_counters_end(struct call_context *context, uint64_t number);
uint64_t
call_counters_get_cost_ns(const struct call_counters *counters);
void
call_counters_collect(struct call_context *context, bool wait);
void
call_counters_destroy(struct call_counters *counters);

/*
 * experiment.c, which does nothing under any other verb. The first two go around a call on the long
 * way; the call is to be left out if the first says so. The third follows a swap.
 */
bool
call_experiment_begin(const struct call *call);
void
call_experiment_end(const struct call *call);
void
call_experiment_end_frame(const struct call *call);

/* Whether such calls must take the long way in a pause. */
bool
call_experiment_sees(enum pq_call_kind kind);
void
call_experiment_destroy(struct call_context *context);
void
call_flat_destroy_sources(struct id_map *sources);

/* replay.c. Whether @call stands for the trace's current call, and gets its number and name. */
bool
call_replay_match(struct call *call);
