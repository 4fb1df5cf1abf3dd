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

#include "layer/gl/calls/recorder.h"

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
		char *copy = CALL_MAX_WRAPPERS + i < CALL_MAX_FUNCTIONS ? strdup(name) : NULL;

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
declare(struct call_thread *thread)
{
	if (current.function < 0 || !call_options_include_frame(call_get_frame()))
		return false;

	bool is_foreign = current.function >= CALL_MAX_WRAPPERS;
	const char *name = is_foreign ? foreign_names.items[current.function - CALL_MAX_WRAPPERS]
				      : call_functions[current.function].name;
	enum pq_call_kind kind = current.role == ROLE_SWAP ? PQ_CALL_SWAP
				 : is_foreign		   ? PQ_CALL_OTHER
							   : call_functions[current.function].kind;

	return (!call_options.is_filtered || call_options_include(name)) &&
	       call_thread_declare(thread, (unsigned int)current.function, name, kind);
}

static void
leave_current(struct call_thread *thread)
{
	if (!current.is_unmatched)
		return;

	const struct pq_call_record record = {
		.thread = thread->id,
		.function = (uint16_t)current.function,
		.flags = PQ_CALL_NOT_REPLAYED,
		.number = current.number,
		.start_ns = call_clock_now_ns(&thread->clock),
	};
	if (!call_options.is_earlier_pass && declare(thread) && call_thread_write_state(thread))
		pq_spool_add(PQ_RECORD_CALL, &record, sizeof(record), NULL, 0);
	if (current.role == ROLE_SWAP)
		call_frames_end(thread, record.start_ns);
	current.is_unmatched = false;
}

/* @text is a line up to its first parenthesis. */
static bool
take_call(struct call_thread *thread, const char *text)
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
take_character(struct call_thread *thread, char character)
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
catch_up(struct call_thread *thread)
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
call_replay_match(struct call_thread *thread, struct call *call)
{
	bool is_recorded = false;

	pthread_mutex_lock(&lock);
	catch_up(thread);
	if (stands_for_current(call->function)) {
		current.is_unmatched = false;
		call->ends_trace_frame = current.role == ROLE_SWAP;
		call->number = current.number;
		call->recorded_as = (uint16_t)current.function;
		is_recorded = declare(thread);
	}
	pthread_mutex_unlock(&lock);
	return is_recorded;
}

void
call_replay_start(void)
{
	input.process = getpid();
	input.buffer = malloc(BUFFER_BYTES);
	if (!input.buffer || setvbuf(stdout, input.buffer, _IOFBF, BUFFER_BYTES)) {
		layer_log("out of memory: calls do not have the trace's numbers");
		call_options.is_replay = false;
	}
}

/* The replayer flushes after each call that it prints. */
EXPORT int
fflush(FILE *stream)
{
	static void *cached;
	void *next = __atomic_load_n(&cached, __ATOMIC_RELAXED);

	if (call_options.is_replay && stream == stdout)
		return 0;
	if (!next) {
		next = layer_real_dlsym(RTLD_NEXT, "fflush");
		__atomic_store_n(&cached, next, __ATOMIC_RELAXED);
	}
	return LAYER_CAST(int (*)(FILE *), next)(stream);
}

__attribute__((destructor)) static void
finish(void)
{
	struct call_thread *thread =
		call_options.is_replay && input.process == getpid() ? call_thread_obtain() : NULL;
	if (!thread)
		return;

	pthread_mutex_lock(&lock);
	catch_up(thread);
	leave_current(thread);
	end_line();
	call_options.is_replay = false;
	pthread_mutex_unlock(&lock);
}
