/* A function's name as its programmer wrote it. */
#pragma once

#include <stddef.h>

/* With its namespaces and classes, but no parameters, result or suffix such as ".cold". */
void
demangle(const char *symbol, char *name, size_t size_bytes);
