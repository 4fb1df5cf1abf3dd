/* The file that -o names. */
#pragma once

#include "analysis/output.h"

/* For -o: the standard output if @path is NULL or "-". NULL, said, if it is one of @inputs. */
FILE *
cli_output_open(const char *path, const char *const *inputs, size_t input_count);

/* @ret is the 0 or negative errno of whatever wrote to it. Returns a status, said. */
int
cli_output_close(FILE *file, const char *path, int ret);

/* These accept NULL. */
bool
cli_output_has_suffix(const char *path, const char *suffix);
enum output_format
cli_output_guess_format(const char *path);
