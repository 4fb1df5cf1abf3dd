/* The stacks of calls. Each is unwound once, and known again by its return addresses. */
#pragma once

#include "util/util.h"

struct capture_thread;

/* The id of the calling thread's stack, or 0. */
uint64_t
capture_stack_take(struct capture_thread *thread);

/*
 * Records the calling thread's stack for its next call, which has this number. With @is_untimed,
 * the time that this takes is added to the thread's overhead.
 */
void
capture_stack_write(struct capture_thread *thread, uint64_t number, bool is_untimed);

void
capture_stack_release(struct capture_thread *thread);

/* Whether this is a Windows program's process. */
bool
capture_is_under_wine(void);
