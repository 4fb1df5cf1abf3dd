/* What the parts of the call recorder share. */
#pragma once

#include "capture/spool.h"
#include "layer/gl/calls/clock.h"
#include "layer/gl/calls/wrappers.h"
#include "layer/gl/context.h"
#include "util/id-map.h"

/* Function numbers past the wrappers' are for names that only a trace has. */
#define CALL_MAX_FUNCTIONS (CALL_MAX_WRAPPERS + 512)

#define CALL_MAX_SCOPE_DEPTH 64
#define CALL_NO_FRAME UINT32_MAX

struct call_options {
	bool is_on;
	bool is_filtered;
	bool wants_gpu;
	bool wants_pixels;
	bool wants_thread_cpu;
	bool is_replay;
	bool is_earlier_pass; /* only counters are recorded */
	const char *globs;
	const char *set_name;
	bool may_fall_back; /* to the set Portable */
	uint32_t first_frame;
	uint32_t last_frame;
};

/* Contexts that share objects. */
struct call_group {
	uint32_t id;
	unsigned int references;
	struct id_map programs;
	struct id_map recorded; /* the shaders that have their records */
	bool lists_use_programs;
	bool lists_use_queries;
	bool lists_split_primitives; /* a list has a glBegin without its glEnd, or the reverse */
};

struct call_scopes {
	char path[1024];
	unsigned int depth; /* may be more than the stack holds */
	struct {
		size_t outer_length;
		uint64_t start_ns;
	} stack[CALL_MAX_SCOPE_DEPTH];
};

/* Only the thread that has it current touches it, but for what contexts.c guards. */
struct call_context {
	void *handle;
	void *display;
	uint32_t id;
	struct call_group *group;
	bool is_current;
	bool is_destroyed;
	bool was_released;
	unsigned int swaps_while_current;

	bool is_loaded;
	struct pq_gl gl;
	char *extensions;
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
	struct call_scopes scopes;
	struct call_timer *timer;
	struct call_counters *counters;
};

struct call_thread {
	uint32_t id;
	uint32_t process;
	bool is_inside; /* of a GL call; what that calls in turn is not the program's */
	bool is_dispatching;
	bool has_stale_path;
	const char *looked_up; /* the name that the program is asking GetProcAddress for */
	uint32_t ready_frame;  /* in which plain calls need no other record; or CALL_NO_FRAME */
	uint64_t overhead_ns;  /* ours, and not yet in a record */
	struct call_clock clock;
	struct call_context *context;
	struct pq_call_state_record state; /* as last written */
	/* For each function: 0, or 1 plus its gap if it can be recorded as a plain call. */
	uint8_t plain[CALL_MAX_WRAPPERS];
	bool is_declared[CALL_MAX_FUNCTIONS];
};

/* Guards contexts, groups and frames. No GL function is called with it held. */
extern pthread_mutex_t call_lock;

/* options.c. Valid after call_options_load(), which may be called again and again. */
extern struct call_options call_options;

void
call_options_load(void);
bool
call_options_include(const char *function);
bool
call_options_include_frame(uint32_t frame);

/* Logs each glob that can match nothing. */
void
call_options_check_globs(void);

/* The position in call_functions, or -1. */
int
call_find_function(const char *name);

/* call.c. This and the others that forget are for the child of a fork. */
void
call_numbers_forget(void);

/* thread.c. The library is preloaded, so its variables can have the fastest model. */
extern _Thread_local struct call_thread *call_this_thread
	__attribute__((tls_model("initial-exec")));

/* Returns @allocated. If that is NULL, the recording is flagged. */
void *
call_check_memory(void *allocated);

/* NULL if memory ran out. */
struct call_thread *
call_thread_obtain(void);

/* Each writes what has changed. False if a record was lost, so that calls would be misread. */
bool
call_thread_declare(struct call_thread *thread, unsigned int function, const char *name,
		    enum pq_call_kind kind);
bool
call_thread_write_state(struct call_thread *thread);

/* frames.c */
extern uint32_t call_frame_number;

static inline uint32_t
call_get_frame(void)
{
	return __atomic_load_n(&call_frame_number, __ATOMIC_RELAXED);
}

/* For each new thread: the first one starts frame 0. */
void
call_frames_start(void);
void
call_frames_end(struct call_thread *thread, uint64_t end_ns);
void
call_frames_forget(void);

/* cpu-time.c */
struct call_cpu_times {
	uint64_t gl_threads_ns;
	uint64_t driver_ns;
	uint64_t display_ns; /* or PQ_CALL_UNKNOWN */
};

uint64_t
call_thread_cpu_ns(void);
void
call_cpu_add_gl_thread(void);
void
call_cpu_find_display_server(void);
void
call_cpu_read(struct call_cpu_times *times);
void
call_cpu_forget(void);

/* contexts.c. These follow the calls of the same roles. */
void
call_context_create(void *display, void *handle, void *shared_with);
void
call_context_prepare_switch(struct call_thread *thread, void *next_handle);
void
call_context_switch(struct call_thread *thread, void *display, void *handle);
/* With no handle, all the display's. Before the driver does. */
void
call_context_destroy(struct call_thread *thread, void *display, void *handle);
void
call_contexts_forget(void);

/* Whether we may make GL calls of our own. */
static inline bool
call_context_is_usable(const struct call_context *context)
{
	return context && context->is_loaded && !context->is_in_primitive;
}

/* roles.c */
void
call_follow_before(struct call_thread *thread, const struct call *call);
void
call_follow_after(struct call_thread *thread, const struct call *call, uint64_t end_ns);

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

/*
 * Sleeps a moment while a GL query is awaited, and counts that. False once it is time to give up.
 * GL's own wait will not do: if the GPU has hung, some drivers end it by aborting the program.
 */
bool
call_nap(unsigned int *naps);

/* counters.c. As the timer's, for a metric set. */
void
call_counters_begin(struct call_context *context);
uint16_t
call_counters_end(struct call_context *context, uint64_t number);
void
call_counters_collect(struct call_context *context, bool wait);
void
call_counters_release(struct call_counters *counters);

/* terminator.c. Its own function for a name, else the layer's, else NULL. */
pq_gl_function
call_find_hook(const char *name);

/* replay.c */
void
call_replay_start(void);

/* Whether @call stands for the trace's current call. If so, it gets that one's number and name. */
bool
call_replay_match(struct call_thread *thread, struct call *call);
