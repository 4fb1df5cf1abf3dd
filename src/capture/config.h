/* What the recorder wants of this process, and who the process is to it. errno is left alone. */
#pragma once

#include "capture/protocol.h"
#include "util/util.h"

/* NULL unless the process is being recorded. */
struct capture_block *
capture_get_block(void);

/* Whether it is, with any of these enum capture_flag. */
bool
capture_wants(uint32_t flags);

/* Whether the recorder still takes part, and so has its OA stream open. Three system calls. */
bool
capture_is_heard(void);

/* "" if there is none. It lives as long as the process. */
const char *
capture_get_text(enum capture_text text);

/* The value that CAPTURE_VARIABLE had when the process began. */
const char *
capture_get_path(void);

/*
 * For records, in place of getpid() and gettid(). No two of the command's are the same, whatever
 * PID namespaces it makes, and a process has the id under which the recorder sees it.
 */
uint32_t
capture_get_process_id(void);

uint32_t
capture_get_thread_id(void);

/*
 * Sends a request, with @fd unless that is -1. Only with @answer_fd does it wait, for a few seconds
 * at most. Returns the answer, 0 if none is awaited, or a negative errno.
 */
int
capture_ask(const struct capture_request *request, int fd, int *answer_fd);
