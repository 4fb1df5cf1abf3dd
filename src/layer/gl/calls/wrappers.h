/* What the generated wrappers and the profiler know of each other. */
#pragma once

#include "capture/call.h"

#define CALL_MAX_WRAPPERS 4096

typedef void (*call_pointer)(void);

/* What a function does to the state that the profiler follows. */
enum call_role {
	ROLE_NONE,
	ROLE_BEGIN,
	ROLE_END,
	ROLE_NEW_LIST,
	ROLE_END_LIST,
	ROLE_CALL_LIST,
	ROLE_CALL_LISTS,
	ROLE_LIST_BASE,
	ROLE_DELETE_LISTS,
	ROLE_BEGIN_FEEDBACK,
	ROLE_END_FEEDBACK,
	ROLE_BEGIN_QUERY,
	ROLE_END_QUERY,
	ROLE_GET_PROC_ADDRESS,
	ROLE_USE_PROGRAM,
	ROLE_LINK_PROGRAM,
	ROLE_PROGRAM_BINARY,
	ROLE_CREATE_PROGRAM,
	ROLE_CREATE_SHADER_PROGRAM,
	ROLE_DELETE_PROGRAM,
	ROLE_BIND_PIPELINE,
	ROLE_USE_STAGES,
	ROLE_DELETE_PIPELINES,
	ROLE_BIND_FRAMEBUFFER,
	ROLE_DELETE_FRAMEBUFFERS,
	ROLE_DELETE_TEXTURES,
	ROLE_DELETE_BUFFERS,
	ROLE_PUSH_GROUP,
	ROLE_POP_GROUP,
	ROLE_LABEL,
	ROLE_TEXTURE_STORAGE,
	ROLE_FLUSH,
	ROLE_SWAP,	     /* gets the surface. From here on, those of the window system */
	ROLE_CREATE_CONTEXT, /* this and the next two get the context, then the display */
	ROLE_MAKE_CURRENT,
	ROLE_DESTROY_CONTEXT,
	ROLE_TERMINATE,
};

struct call_function {
	const char *name;
	call_pointer wrapper;
	uint8_t kind;	 /* enum pq_call_kind */
	uint8_t role;	 /* enum call_role */
	bool has_object; /* it works on one texture or buffer, which its `upload` names */
	/*
	 * For a draw, clear, blit or dispatch, else NULL: what its call has in `values`. Each is an
	 * enum call_parameter and the registry's name, with spaces between them.
	 */
	const char *parameters;
};

enum call_parameter {
	CALL_PARAMETER_SIGNED = 'i',
	CALL_PARAMETER_UNSIGNED = 'u',
	CALL_PARAMETER_REAL = 'f',
	CALL_PARAMETER_ENUM = 'e',
	CALL_PARAMETER_PRIMITIVE = 'p',
	CALL_PARAMETER_BUFFERS = 'b', /* bits such as GL_COLOR_BUFFER_BIT */
	CALL_PARAMETER_INDICES = 'x',
};

union call_value {
	uintptr_t word;
	float real;
};

/* What the function does not take is 0, or 1 for the height and the depth. */
struct call_upload {
	uint32_t target;
	uint32_t object;
	uint32_t format;
	uint32_t pixel_format;
	uint32_t pixel_type;
	int32_t width;
	int32_t height;
	int32_t depth;
	int64_t size_bytes; /* negative if the function does not take it */
};

/* One call, on its wrapper's stack. */
struct call {
	/* The wrapper fills these, for an upload or for a function with a role. */
	union {
		struct call_upload upload;
		uintptr_t arguments[4];
	};
	uintptr_t result;
	union call_value values[17];

	struct capture_call timed; /* in a replay, perhaps as another API's function */
	struct call_context *context;
	struct capture_state state; /* in which it began; only on the long way */
	uint16_t function;
	bool ends_trace_frame;
};

/* Sorted by name. */
extern const struct call_function call_functions[];
extern const unsigned int call_function_count;

/* The real function, for those that are neither timed nor followed, once they have been called. */
extern __attribute__((visibility("hidden"))) call_pointer call_direct[CALL_MAX_WRAPPERS];

#define call_get_direct(function) __atomic_load_n(&call_direct[function], __ATOMIC_RELAXED)

/* The driver's functions, for those that have been called. */
extern __attribute__((visibility("hidden"))) call_pointer call_reals[CALL_MAX_WRAPPERS];

#define call_get_real(function) __atomic_load_n(&call_reals[function], __ATOMIC_RELAXED)

/* For a draw that was skipped, if it may have stalled. */
void
call_leave_stalled(unsigned int function);

/* Gives the function to call. Neither changes errno. */
call_pointer
call_enter(struct call *call, unsigned int function);
void
call_leave(struct call *call);
