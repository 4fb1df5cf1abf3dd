/*
 * The OpenCL layer. The program's own objects are never changed: a selected kernel has a twin,
 * built from instrumented source, which is launched in its place.
 */
#pragma once

#include <CL/cl_layer.h>
#include <pthread.h>

#include "opencl/selection.h"
#include "util/id-map.h"

/* What lies below the layer. Our own calls go there too. */
extern cl_icd_dispatch next;

struct settings {
	struct selection selection;
	uint64_t most_items; /* to time in one launch; 0 leaves it to the layer */
	bool is_recording;
};

extern struct settings settings;

/* Reads the environment. False if there is nothing to do. */
bool
settings_load(void);

/* One line on stderr. The same line is never said twice. */
PRINTF_LIKE(1) void layer_say(const char *format, ...);

/* Notes a kernel's name, so that selectors which match nothing can be told of at exit. */
void
layer_note_kernel(const char *name);

/* The work at exit. Only the first call does it. */
void
layer_finish(void);

/* Registers that work. Call it once the driver is loaded, whose own must come later. */
void
layer_expect_exit(void);

/* Our records of the driver's objects. */
struct handles {
	pthread_mutex_t lock;
	struct id_map records;
};

void *
handles_find(struct handles *handles, const void *handle);

/* Replaces any record of the same handle. False if memory ran out. */
bool
handles_add(struct handles *handles, const void *handle, void *record);

void
handles_remove(struct handles *handles, const void *handle);

/* A string that clGet*Info() tells, for the caller to free, or NULL. */
#define info_string(get, ...)                                                                      \
	__extension__({                                                                            \
		size_t size_ = 0;                                                                  \
		char *text_ =                                                                      \
			next.get(__VA_ARGS__, 0, NULL, &size_) ? NULL : calloc(1, size_ + 1);      \
		if (text_ && size_)                                                                \
			next.get(__VA_ARGS__, size_, text_, NULL);                                 \
		text_;                                                                             \
	})

/* Answers a clGet*Info() call. */
cl_int
info_answer(const void *value, size_t size, size_t room, void *out, size_t *size_out);
