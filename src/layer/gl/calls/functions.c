/* Which function of the driver stands behind each wrapper, and which wrappers pass straight on. */
#include <fnmatch.h>

#include "layer/gl/calls/profiler.h"
#include "util/name-list.h"

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

call_pointer call_direct[CALL_MAX_WRAPPERS];
call_pointer call_reals[CALL_MAX_WRAPPERS];
_Thread_local const char *call_looked_up;

static bool is_selected[CALL_MAX_WRAPPERS];
static bool is_ignored[CALL_MAX_WRAPPERS]; /* direct for good */

/* For those that are direct during a pause. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_paused, has_lists;

static void
reset_lock(void)
{
	pthread_mutex_init(&lock, NULL);
}

LAYER_AT_FORK(reset_lock)

static int
compare_name(const void *name, const void *function)
{
	return strcmp(name, ((const struct call_function *)function)->name);
}

int
call_find_function(const char *name)
{
	const struct call_function *found =
		bsearch(name, call_functions, call_function_count, sizeof(*found), compare_name);

	return found ? (int)(found - call_functions) : -1;
}

static void
load_options(void)
{
	char glob[NAME_LIST_NAME_BYTES];

	capture_options_load();

	/* A trace may have another platform's functions. */
	for (const char *at = capture_options.globs;
	     !capture_options.is_replay && name_list_next(&at, glob);) {
		unsigned int function = 0;

		while (function < call_function_count &&
		       fnmatch(glob, call_functions[function].name, 0))
			function++;
		if (function == call_function_count && strncmp(glob, "vk", 2) != 0)
			layer_log("warning: no function of GL, EGL or GLX matches \"%s\"", glob);
	}
}

intptr_t
call_do_nothing(void)
{
	return 0;
}

/* A display list that is recorded goes to the programs that its draws have. */
static bool
is_followed(const struct call_function *about)
{
	return about->role != ROLE_NONE ||
	       (about->kind == PQ_CALL_DRAW &&
		(capture_options_include("glCallList") || capture_options_include("glCallLists")));
}

static void
set_real(unsigned int function, call_pointer real)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct call_function *about = &call_functions[function];

	pthread_once(&once, load_options);
	if (strcmp(about->name, "glFrameTerminatorGREMEDY") == 0)
		real = (call_pointer)call_do_nothing;
	STORE(is_selected[function], capture_options.is_on && capture_options_include(about->name));
	STORE(call_reals[function], real);
	if (!capture_options.is_on || (!LOAD(is_selected[function]) && !is_followed(about))) {
		STORE(is_ignored[function], true);
		STORE(call_direct[function], real);
	}
}

call_pointer
call_find_real(unsigned int function)
{
	if (LOAD(call_reals[function]))
		return LOAD(call_reals[function]);

	const char *name = call_functions[function].name;
	call_pointer real = layer_gl_find_hook(name);
	if (!real)
		real = layer_gl_next(name);
	if (!real || real == call_functions[function].wrapper)
		return (call_pointer)call_do_nothing;
	set_real(function, real);
	return LOAD(call_reals[function]);
}

/* By which a program that never swaps marks its frames. Drivers leave it to debuggers. */
const char *const layer_gl_extra_extension = "GL_GREMEDY_frame_terminator";

pq_gl_function
layer_gl_wrap(const char *name, pq_gl_function real)
{
	int function = call_find_function(name);

	/* What a driver looks up for itself is none of the program's. */
	if (function < 0 ||
	    (capture_this_thread && capture_this_thread->is_inside && call_looked_up != name))
		return real;

	if (real != call_functions[function].wrapper && !LOAD(call_reals[function]))
		set_real((unsigned int)function, real);
	return LOAD(is_ignored[function]) ? LOAD(call_reals[function])
					  : call_functions[function].wrapper;
}

bool
call_is_selected(unsigned int function)
{
	return LOAD(is_selected[function]);
}

/* Waits stay, to notice the end of the pause in a program that never swaps. */
void
call_pass_while_paused(unsigned int function)
{
	const struct call_function *about = &call_functions[function];

	if (about->role != ROLE_NONE || about->kind == PQ_CALL_WAIT ||
	    call_experiment_sees(about->kind))
		return;
	pthread_mutex_lock(&lock);
	if (capture_get_mode() == CAPTURE_PAUSED_FRAME && !(has_lists && is_followed(about))) {
		STORE(call_direct[function], LOAD(call_reals[function]));
		STORE(has_paused, true);
	}
	pthread_mutex_unlock(&lock);
}

void
call_stop_passing(bool for_list)
{
	if (for_list ? LOAD(has_lists) : !LOAD(has_paused))
		return;
	pthread_mutex_lock(&lock);
	STORE(has_lists, has_lists || for_list);
	for (size_t i = 0; has_paused && i < call_function_count; i++) {
		if (!LOAD(is_ignored[i]))
			STORE(call_direct[i], NULL);
	}
	STORE(has_paused, false);
	pthread_mutex_unlock(&lock);
}
