#pragma once

#include <stdbool.h>

/* Whether --batches was given. */
bool
record_batches_wanted(void);
