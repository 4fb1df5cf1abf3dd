/* Reads what the instrumenter prints: see instrument/main.c. */
#pragma once

#include "opencl/twin.h"

/* Adds a profile to @twin for each kernel, and passes on the notes. Cuts up @text. */
bool
manifest_read(struct twin *twin, char *text, bool takes_turns);
