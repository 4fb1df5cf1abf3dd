/* What the libFuzzer targets share. */
#pragma once

#include <perfquery/perfquery.h>

#include "util/util.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Stops the fuzzer, which then keeps the input. */
#define require(condition) ((condition) ? (void)0 : abort())

/* The input with a NUL after it, for the caller to free. */
char *
fuzz_text(const uint8_t *data, size_t size);

/* A context that counts the errors that it logs. */
struct pq_context *
fuzz_context(unsigned int *error_count);

/* Loads metric XML, then links and evaluates its sets. Every refusal must come with a message. */
void
fuzz_metrics(const void *xml, size_t size, uint64_t raw_value);
