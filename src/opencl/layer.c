#include "opencl/layer.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/spool.h"
#include "opencl/pending.h"
#include "opencl/print.h"
#include "opencl/words.h"
#include "util/nearest.h"

cl_icd_dispatch next;
struct settings settings;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct words said, kernels;
static pid_t process;

static void
load_selection(const char *variable, const char *text, enum selection_syntax syntax)
{
	char error[SELECTION_ERROR_BYTES];

	if (text && *text && !selection_parse(&settings.selection, text, syntax, error))
		layer_say("%s=%s", variable, error);
}

bool
settings_load(void)
{
	load_selection("--lines", capture_get_text(CAPTURE_LINES), SELECTION_PLAIN);
	load_selection(BEIGNET_VARIABLE, getenv(BEIGNET_VARIABLE), SELECTION_BEIGNET);
	settings.is_recording = pq_spool_is_active();
	settings.most_items = settings.is_recording ? capture_get_block()->settings.most_items : 0;
	return settings.selection.selectors.count;
}

void
layer_say(const char *format, ...)
{
	char line[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);

	pthread_mutex_lock(&lock);
	if (words_add_new(&said, line, strlen(line)))
		fprintf(stderr, "perfquery: %s\n", line);
	pthread_mutex_unlock(&lock);
}

void
layer_note_kernel(const char *name)
{
	pthread_mutex_lock(&lock);
	words_add_new(&kernels, name, strlen(name));
	pthread_mutex_unlock(&lock);
}

static void
tell_if_unmatched(const struct selector *selector)
{
	struct nearest nearest = { .wanted = selector->pattern };
	bool is_unmatched;

	pthread_mutex_lock(&lock);
	is_unmatched = kernels.count;
	array_for_each(name, &kernels) {
		is_unmatched &= !selector_matches(selector, *name);
		pq_nearest_offer(&nearest, *name);
	}
	pthread_mutex_unlock(&lock);
	if (is_unmatched)
		layer_say("no kernel matches \"%s\"%s", selector->pattern,
			  pq_nearest_format(&nearest));
}

void
layer_finish(void)
{
	static atomic_bool has_finished;

	/* A forked child has our records, but not the driver's threads. */
	if (getpid() != process || atomic_exchange(&has_finished, true))
		return;
	pending_finish();
	print_profiles();
	array_for_each(selector, &settings.selection.selectors)
		tell_if_unmatched(selector);
}

void
layer_expect_exit(void)
{
	pthread_mutex_lock(&lock);
	if (!process && atexit(layer_finish) == 0)
		process = getpid();
	pthread_mutex_unlock(&lock);
}

void *
handles_find(struct handles *handles, const void *handle)
{
	pthread_mutex_lock(&handles->lock);
	void *record = id_map_get_pointer(&handles->records, (uintptr_t)handle);
	pthread_mutex_unlock(&handles->lock);
	return record;
}

bool
handles_add(struct handles *handles, const void *handle, void *record)
{
	pthread_mutex_lock(&handles->lock);
	bool is_added = id_map_set(&handles->records, (uintptr_t)handle, (uintptr_t)record);
	pthread_mutex_unlock(&handles->lock);
	return is_added;
}

void
handles_remove(struct handles *handles, const void *handle)
{
	pthread_mutex_lock(&handles->lock);
	id_map_remove(&handles->records, (uintptr_t)handle);
	pthread_mutex_unlock(&handles->lock);
}

cl_int
info_answer(const void *value, size_t size, size_t room, void *out, size_t *size_out)
{
	if (out && room < size)
		return CL_INVALID_VALUE;
	if (out && size)
		memcpy(out, value, size);
	if (size_out)
		*size_out = size;
	return CL_SUCCESS;
}
