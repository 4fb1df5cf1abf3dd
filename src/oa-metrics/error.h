/* How this folder reports a failure: a message for the caller to pass on. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "util/util.h"

struct oa_error {
	char message[768];
};

PRINTF_LIKE(2) static inline void oa_error_set(struct oa_error *error, const char *format, ...)
{
	char message[sizeof(error->message)];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	memcpy(error->message, message, sizeof(message));
}

/* Sets the message and yields @code. The arguments may include the present message. */
#define oa_fail(error, code, ...) (oa_error_set(error, __VA_ARGS__), (code))
#define oa_fail_memory(error) oa_fail(error, -ENOMEM, "out of memory")
