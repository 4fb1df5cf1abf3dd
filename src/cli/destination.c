#include "cli/destination.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/cli.h"

bool
cli_output_has_suffix(const char *path, const char *suffix)
{
	const char *own = path ? strrchr(path, '.') : NULL;

	return own && strcasecmp(own, suffix) == 0;
}

enum output_format
cli_output_guess_format(const char *path)
{
	if (cli_output_has_suffix(path, ".csv"))
		return OUTPUT_CSV;
	return cli_output_has_suffix(path, ".json") ? OUTPUT_JSON : OUTPUT_TABLE;
}

static bool
is_same_file(const char *input, const char *output)
{
	struct stat first, second;

	return !stat(strcmp(input, "-") == 0 ? "/dev/stdin" : input, &first) &&
	       !stat(output, &second) && S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

FILE *
cli_output_open(const char *path, const char *const *inputs, size_t input_count)
{
	if (!path || strcmp(path, "-") == 0)
		return stdout;
	for (size_t i = 0; i < input_count; i++) {
		if (is_same_file(inputs[i], path)) {
			cli_say("-o %s would overwrite the recording", path);
			return NULL;
		}
	}

	FILE *file = fopen(path, "we");
	if (!file)
		cli_say("cannot write %s: %s", path, strerror(errno));
	return file;
}

int
cli_output_close(FILE *file, const char *path, int ret)
{
	bool has_failed = ferror(file);

	if (file != stdout && (fclose(file) || has_failed))
		return cli_fail("cannot write %s: %s", path,
				strerror(has_failed && ret ? -ret : errno));
	return cli_status_of(ret);
}
