/*
 * Listens to Mesa's debug output for the length of one call. Between calls the program finds its
 * own settings, and it gets just the messages that it would have got.
 */
#include <stdio.h>

#include "layer/gl/calls/inspector.h"

#define MOST_MESSAGES 16
#define MESSAGE_BYTES 320

/* In a frame: for each function with no shader, and in all. Each makes the driver catch up. */
#define MOST_PER_FUNCTION 4
#define MOST_PER_FRAME 128

/*
 * While anyone listens, iris waits for shaders that it would compile in the background. That must
 * not slow a scene, so a light frame's links are heard only on what looks like a loading screen.
 */
#define MOST_LOADING_DRAWS 64

#define MOST_REMEMBERED 65536

struct call_listener {
	bool is_listening, was_enabled;
	GLDEBUGPROC callback; /* the program's */
	void *user;
	uint32_t frame, frame_count;
	struct id_map counts;	/* of the calls that it has listened to in that frame */
	struct id_map recorded; /* a compiler's messages */
	uint32_t count;		/* the driver's threads add to these */
	struct message {
		enum pq_message_kind kind;
		char text[MESSAGE_BYTES];
	} messages[MOST_MESSAGES];
};

static void
hear(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length, const GLchar *text,
     const void *data)
{
	struct call_listener *listener = (struct call_listener *)data;
	bool is_compiler = source == GL_DEBUG_SOURCE_SHADER_COMPILER && type == GL_DEBUG_TYPE_OTHER;
	uint32_t index = is_compiler || type == GL_DEBUG_TYPE_PERFORMANCE
				 ? __atomic_fetch_add(&listener->count, 1, __ATOMIC_RELAXED)
				 : MOST_MESSAGES;

	if (index < MOST_MESSAGES) {
		struct message *message = &listener->messages[index];
		const char *first = text + strspn(text, " ");

		message->kind = is_compiler ? PQ_MESSAGE_COMPILER : PQ_MESSAGE_PERFORMANCE;
		snprintf(message->text, MESSAGE_BYTES, "%.*s", (int)strcspn(first, "\n"), first);
	}
	if (listener->was_enabled)
		listener->callback(source, type, id, severity, length, text, listener->user);
}

static bool
is_link(const struct call_function *about)
{
	return about->role == ROLE_LINK_PROGRAM || about->role == ROLE_PROGRAM_BINARY ||
	       about->role == ROLE_CREATE_SHADER_PROGRAM;
}

static bool
is_loading(const struct call_context *context)
{
	return !context->runs ||
	       MAX(context->runs->last_draws, context->runs->load.draws) < MOST_LOADING_DRAWS;
}

/* A display list may hold anything, and glBegin leaves no moment to stop. */
static bool
is_worth_hearing(struct call_listener *listener, const struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	bool is_shaded = call_kind_is_shaded(about->kind);

	if (is_link(about))
		return !call->timed.thread->is_light || is_loading(call->context);
	if (capture_get_mode() != CAPTURE_DETAILED_FRAME || about->role != ROLE_NONE ||
	    about->kind == PQ_CALL_OTHER || about->kind == PQ_CALL_COMPILE)
		return false;
	if (listener->frame != capture_get_frame()) {
		listener->frame = capture_get_frame();
		listener->frame_count = 0;
		id_map_clear(&listener->counts);
	}

	uint64_t key = is_shaded ? hash_u64(call->state.shader, call->state.framebuffer)
				 : ~(uint64_t)call->function;
	uint64_t count = id_map_get(&listener->counts, key);
	if (listener->frame_count == MOST_PER_FRAME || count == (is_shaded ? 1 : MOST_PER_FUNCTION))
		return false;
	listener->frame_count++;
	return id_map_set(&listener->counts, key, count + 1);
}

/* Enabling or disabling it makes Mesa's threads catch up, so each message is of the right call. */
bool
call_messages_begin(struct call *call)
{
	struct call_inspector *inspector = call->context->inspector;
	void *callback = NULL;

	if (inspector->can.messages && !inspector->listener)
		inspector->listener = calloc(1, sizeof(*inspector->listener));

	struct call_listener *listener = inspector->listener;
	if (!listener || !is_worth_hearing(listener, call))
		return false;
	listener->was_enabled = GL(IsEnabled)(GL_DEBUG_OUTPUT);
	GL(GetPointerv)(GL_DEBUG_CALLBACK_FUNCTION, &callback);
	GL(GetPointerv)(GL_DEBUG_CALLBACK_USER_PARAM, &listener->user);
	listener->callback = LAYER_CAST(GLDEBUGPROC, callback);

	/* Then they go to its log, where we could not put them. */
	if (listener->was_enabled && !callback)
		return false;
	listener->count = 0;
	if (listener->was_enabled)
		GL(Enable)(GL_DEBUG_OUTPUT);
	GL(DebugMessageCallback)(hear, listener);
	if (!listener->was_enabled)
		GL(Enable)(GL_DEBUG_OUTPUT);
	return listener->is_listening = true;
}

static uint64_t
get_shader(const struct call *call)
{
	const struct call_function *about = &call_functions[call->function];

	if (!is_link(about))
		return call_kind_is_shaded(about->kind) ? call->state.shader : 0;
	return call_program_get_hash(call->context, about->role == ROLE_CREATE_SHADER_PROGRAM
							    ? (uint32_t)call->result
							    : (uint32_t)call->arguments[0]);
}

/* A flight recorder keeps those of a shader, so each is written once. */
static void
record(struct call_listener *listener, const struct call *call, const struct message *message)
{
	const struct pq_driver_message_record head = { call->timed.thread->id, message->kind,
						       call->timed.start_ns, get_shader(call) };
	size_t length = strlen(message->text);
	uint64_t key = hash_bytes(head.shader, message->text, length);
	bool is_kept = message->kind == PQ_MESSAGE_COMPILER && head.shader;

	if (is_kept &&
	    (listener->recorded.count == MOST_REMEMBERED || id_map_get(&listener->recorded, key) ||
	     !id_map_set(&listener->recorded, key, true)))
		return;
	pq_spool_add(PQ_RECORD_DRIVER_MESSAGE | (is_kept ? PQ_RECORD_KEEP : 0), &head, sizeof(head),
		     message->text, length + 1);
}

void
call_messages_end(const struct call *call)
{
	struct call_listener *listener = call->context->inspector->listener;

	if (!listener || !listener->is_listening)
		return;
	listener->is_listening = false;
	(listener->was_enabled ? GL(Enable) : GL(Disable))(GL_DEBUG_OUTPUT);
	GL(DebugMessageCallback)(listener->callback, listener->user);

	/* With mesa_glthread, only a question waits for those. */
	GL(IsEnabled)(GL_DEBUG_OUTPUT);
	for (uint32_t i = 0; i < MIN(listener->count, MOST_MESSAGES); i++)
		record(listener, call, &listener->messages[i]);
}

void
call_listener_destroy(struct call_listener *listener)
{
	if (!listener)
		return;
	id_map_clear(&listener->counts);
	id_map_clear(&listener->recorded);
	free(listener);
}
