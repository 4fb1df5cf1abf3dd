/*
 * A trace's own call numbers. Run with -v, apitrace's replayer prints each call just before it
 * makes it: "12 @0 glClear(mask = ...)". We read that out of the buffer of its
 * standard output, before it is written anywhere.
 *
 * Each call of the trace gets one record. The replayer's own calls get none.
 */
#include <ctype.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "layer/gl/calls/profiler.h"

/* For all that is printed between two GL calls. Only what is used takes memory. */
#define BUFFER_BYTES (64 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
	pid_t process;
	char *buffer;
	ARRAY_OF(char) line;
	bool is_call; /* the line, of which only the start is then kept */
	bool is_quoted;
	bool is_escaped;
} input;

/* The call that the replayer is at. */
static struct {
	bool is_unmatched;
	uint64_t number;
	int function; /* -1 if there are too many names */
	enum call_role role;
} current;

static ARRAY_OF(char *) foreign_names; /* of WGL, CGL and apitrace's own made-up calls */

static int
find_function(const char *name)
{
	int function = call_find_function(name);
	if (function >= 0)
		return function;

	size_t i = 0;
	while (i < foreign_names.count && strcmp(foreign_names.items[i], name) != 0)
		i++;
	if (i == foreign_names.count) {
		char *copy = CALL_MAX_WRAPPERS + i < CAPTURE_MAX_FUNCTIONS ? strdup(name) : NULL;

		if (!copy || !array_push(&foreign_names, copy)) {
			free(copy);
			return -1;
		}
	}
	return CALL_MAX_WRAPPERS + (int)i;
}

static enum call_role
guess_role(const char *name)
{
	if (fnmatch("wglSwap*Buffers", name, 0) == 0 || strcmp(name, "CGLFlushDrawable") == 0)
		return ROLE_SWAP;
	if (fnmatch("wglMake*Current*", name, 0) == 0 || strcmp(name, "CGLSetCurrentContext") == 0)
		return ROLE_MAKE_CURRENT;
	return ROLE_NONE;
}

/* Whether the current call is to be recorded. */
static bool
declare(struct capture_thread *thread)
{
	if (current.function < 0 || capture_get_mode() < CAPTURE_LIGHT_FRAME)
		return false;

	bool is_foreign = current.function >= CALL_MAX_WRAPPERS;
	const char *name = is_foreign ? foreign_names.items[current.function - CALL_MAX_WRAPPERS]
				      : call_functions[current.function].name;
	enum pq_call_kind kind = current.role == ROLE_SWAP ? PQ_CALL_SWAP
				 : is_foreign		   ? PQ_CALL_OTHER
							   : call_functions[current.function].kind;

	return (!capture_options.is_filtered || capture_options_include(name)) &&
	       capture_thread_declare(thread, (unsigned int)current.function, name, kind);
}

static void
leave_current(struct capture_thread *thread)
{
	if (!current.is_unmatched)
		return;

	const struct capture_state state =
		call_context_get_state(call_context_get(), PQ_CALL_OTHER);
	const struct capture_call call = {
		.thread = thread,
		.function = (uint16_t)current.function,
		.flags = PQ_CALL_NOT_REPLAYED,
		.number = current.number,
		.start_ns = capture_clock_now_ns(&thread->clock),
	};
	if (!capture_options.is_earlier_pass && declare(thread) &&
	    capture_thread_write_state(thread, &state))
		capture_call_write(&call, call.start_ns);
	if (current.role == ROLE_SWAP)
		capture_frames_end(call.start_ns, 0, (struct capture_load){ 0 });
	current.is_unmatched = false;
}

/* @text is a line up to its first parenthesis. */
static bool
take_call(struct capture_thread *thread, const char *text)
{
	const uint64_t round = UINT64_C(1) << PQ_CALL_NUMBER_BITS;
	char *rest;
	uint64_t number = strtoull(text, &rest, 10);

	if (!isdigit((unsigned char)*text) || *rest != ' ' || number >= round)
		return false;
	if (rest[1] == '@')
		rest += 1 + strcspn(rest + 1, " ");
	if (*rest != ' ' || strchr(rest + 1, ' '))
		return false;

	leave_current(thread);

	/* Threads put numbers a little out of order. Only --loop goes back after a swap. */
	bool has_looped = current.role == ROLE_SWAP && number <= current.number % round;
	current.number = (current.number / round + has_looped) * round + number;
	current.function = find_function(rest + 1);
	current.role = current.function >= 0 && current.function < CALL_MAX_WRAPPERS
			       ? call_functions[current.function].role
			       : guess_role(rest + 1);
	current.is_unmatched = true;
	return true;
}

/* Passes on what the replayer would have printed without -v. */
static void
end_line(void)
{
	const char *line = input.line.items;
	size_t size = input.line.count;

	if (!input.is_call && line && size > 1 && !memmem(line, size, " <- ", 4) &&
	    !memmem(line, size, " -> ", 4) && strncmp(line, "region ", MIN(size, 7)) != 0)
		(void)!write(STDOUT_FILENO, line, size);
	input.line.count = 0;
	input.is_call = false;
}

static void
take_character(struct capture_thread *thread, char character)
{
	if (input.is_quoted) {
		/* Shader source runs over many lines, which may look like anything. */
		input.is_quoted = input.is_escaped || character != '"';
		input.is_escaped = !input.is_escaped && character == '\\';
		return;
	}

	if (input.is_call) {
		input.is_quoted = character == '"';
	} else if (array_push(&input.line, character) && character == '(') {
		input.line.items[input.line.count - 1] = '\0';
		input.is_call = take_call(thread, input.line.items);
		input.line.items[input.line.count - 1] = '(';
	}
	if (character == '\n')
		end_line();
}

static void
catch_up(struct capture_thread *thread)
{
	flockfile(stdout);
	for (size_t i = 0, size = __fpending(stdout); i < size; i++)
		take_character(thread, input.buffer[i]);
	__fpurge(stdout);
	funlockfile(stdout);
}

/* The replayer may use another window system than the trace did. */
static bool
stands_for_current(unsigned int function)
{
	enum call_role role = call_functions[function].role;

	return current.is_unmatched &&
	       ((int)function == current.function || (role >= ROLE_SWAP && role == current.role));
}

bool
call_replay_match(struct call *call)
{
	struct capture_thread *thread = call->timed.thread;
	bool is_recorded = false;

	pthread_mutex_lock(&lock);
	catch_up(thread);
	if (stands_for_current(call->function)) {
		current.is_unmatched = false;
		call->ends_trace_frame = current.role == ROLE_SWAP;
		call->timed.number = current.number;
		call->timed.function = (uint16_t)current.function;
		is_recorded = declare(thread);
	}
	pthread_mutex_unlock(&lock);
	return is_recorded;
}

/* A replayer prints its first call before it makes one. */
__attribute__((constructor)) static void
start(void)
{
	if (!capture_wants(CAPTURE_REPLAY) ||
	    fnmatch("*glretrace", program_invocation_short_name, 0))
		return;
	capture_options_load();
	input.process = getpid();
	input.buffer = malloc(BUFFER_BYTES);
	capture_options.is_replay =
		input.buffer && !setvbuf(stdout, input.buffer, _IOFBF, BUFFER_BYTES);
	if (!capture_options.is_replay)
		layer_log("out of memory: calls do not have the trace's numbers");
}

/* The replayer flushes after each call that it prints. */
EXPORT int
fflush(FILE *stream)
{
	return capture_options.is_replay && stream == stdout ? 0 : LAYER_NEXT(fflush)(stream);
}

__attribute__((destructor)) static void
finish(void)
{
	struct capture_thread *thread = capture_options.is_replay && input.process == getpid()
						? capture_thread_obtain()
						: NULL;
	if (!thread)
		return;

	pthread_mutex_lock(&lock);
	catch_up(thread);
	leave_current(thread);
	end_line();
	capture_options.is_replay = false;
	pthread_mutex_unlock(&lock);
}
